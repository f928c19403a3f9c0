"""What the triangles analyses found, in words. Each sentence has a condition under which it is true."""

import numpy as np
import pandas as pd

from hazardlab.analysis.report.estimates import interval_words
from hazardlab.analysis.report.medians import describe_bounds, group_medians, typical
from hazardlab.analysis.report.shares import SHIFTED
from hazardlab.analysis.report.support import across_groups
from hazardlab.analysis.results import Results
from hazardlab.analysis.statistics import ALPHA, median_interval
from hazardlab.analysis.summaries.limits import person_estimates
from hazardlab.analysis.summaries.splits import cells
from hazardlab.analysis.triangles import relations
from hazardlab.analysis.triangles.curve_plots import SORTED, adaptivity_groups
from hazardlab.analysis.triangles.trials import Trials
from hazardlab.analysis.words import (
    capitalised,
    correlation,
    either,
    listed,
    people,
    sentences,
)

PAPER_BLOCK_LENGTHS = (400, 1000)


def block_lengths(results: Results) -> "pd.Series[int]":
    return pd.Series(
        np.concatenate([np.bincount(Trials.from_table(own).block) for own in results.units.values()])
    )


def has_paper_blocks(results: Results) -> bool:
    """A learner's adaptivity grows with the length of the blocks, so only like designs are comparable."""
    lengths = block_lengths(results).to_numpy()
    is_like = np.isclose(lengths[:, None], PAPER_BLOCK_LENGTHS, rtol=0.1).any(axis=1)
    return bool(lengths[is_like].sum() >= 0.9 * lengths.sum())


def has_one_difficulty(results: Results) -> bool:
    trials = results.dataset.trials
    d_prime = trials["separation"] / trials["sigma"]
    return bool(np.isclose(d_prime.min(), d_prime.max(), rtol=1e-3))


def control(table: pd.DataFrame, results: Results) -> str:
    best, beats_control = table["credited"].sum(), table["beats_control"].sum()
    if len(table) == 1:
        if best:
            return "The sampling model fitted clearly better than every other model, including noisy-fixed."
        return "The sampling model did not fit clearly better than every other model."
    return (
        f"The sampling model fitted clearly better than noisy-fixed for {beats_control} of "
        f"{people(len(table))}, and better than all the other models for {best}."
    )


def hazard(table: pd.DataFrame, results: Results) -> str:
    if results.options.fix.keys() & {"adaptivity", "default_hazard"}:
        return ""  # a value that was held is no finding
    estimates = person_estimates(results, "descriptive")
    known = estimates.dropna(subset="adaptivity")
    if known.empty:
        why = _why_unknown(results, estimates)
        return sentences(f"Adaptivity could not be estimated, because {why}.", _one_rate(estimates))
    adaptivity, default = known["adaptivity"], known["default_hazard"].dropna()
    unknown = estimates.drop(known.index)
    return sentences(
        f"In the descriptive model, {typical('adaptivity', adaptivity)}{_interval(results, 'adaptivity')}.",
        group_medians(adaptivity, results),
        f"{capitalised(typical('default hazard rate', default, 'the '))}"
        f"{_interval(results, 'default_hazard')}."
        if len(default)
        else "",
        describe_bounds(results, "descriptive", ["adaptivity", "default_hazard"]),
        f"This excludes {people(len(unknown))}, because {_why_unknown(results, unknown)}."
        if len(unknown)
        else "",
        _beside_the_paper(adaptivity, results),
    )


def _interval(results: Results, parameter: str) -> str:
    """Of the estimate, where there is only one fit."""
    rows = results.parameters.query("model == 'descriptive' and parameter == @parameter").dropna(subset="low")
    if len(results.units) > 1 or rows.empty:
        return ""
    return f" (95% CI {interval_words(rows['low'].iloc[0], rows['high'].iloc[0])})"


def _one_rate(estimates: pd.DataFrame) -> str:
    """Those who met one hazard rate still show which rate they assumed."""
    assumed = estimates.filter(like="default_hazard").bfill(axis="columns").iloc[:, 0].dropna()
    return (
        f"In the descriptive model, {typical('subjective hazard rate', assumed, 'the ')}."
        if len(assumed)
        else ""
    )


def _why_unknown(results: Results, unknown: pd.DataFrame) -> str:
    fits = [fit for unit, fit in results.of("descriptive").items() if unit[0] in unknown.index]
    one_rate = ["adaptivity" in fit.unidentified for fit in fits]
    reasons = ["only one hazard rate was presented"] if any(one_rate) else []
    if not all(one_rate):
        reasons.append("the choices did not constrain adaptivity")
    return " or ".join(reasons)


def _beside_the_paper(adaptivity: "pd.Series[float]", results: Results) -> str:
    caution = "An observer who learns the hazard rate shows more adaptivity in longer blocks"
    if not has_paper_blocks(results):
        return (
            f"{caution}, so these estimates are not comparable with those of Glaze et al. (2018), whose "
            "blocks had 400 or 1,000 trials."
        )
    highs = results.parameters.query("model == 'descriptive' and parameter == 'adaptivity'")["high"]
    is_negative = median_interval(adaptivity)[1] < 0 or (highs < 0).all()
    sign = " The adaptivity here has the opposite sign to theirs." if is_negative else ""
    return (
        f"{caution}. With blocks of 400 or 1,000 trials, as here, Glaze et al. (2018) found a median "
        f"adaptivity of 0.29 and a median default hazard rate of 0.44.{sign}"
    )


def trade_off(table: pd.DataFrame, results: Results) -> str:
    test = table.to_dict("records")[0]
    if pd.isna(test["p"]):
        return "The relation between adaptivity and choice noise could not be tested on split halves."
    is_positive, is_established = test["rho_disjoint"] > 0, test["p"] < ALPHA
    if is_established:
        claim = (
            f"participants who adapted more chose {'more' if is_positive else 'less'} noisily, by the "
            "descriptive model"
        )
    else:
        claim = "the descriptive model's adaptivity and choice noise were not significantly correlated"
    return sentences(
        capitalised(f"{across_groups(results)}{claim} ({relations.support(test)})."),
        relations.within_groups(test, results),
        f"From all choices, {correlation(test['rho'])} here and 0.73 in Glaze et al. (2018).",
        "The relation here has the opposite sign to theirs." if is_established and not is_positive else "",
    )


def sampling_trade_off(table: pd.DataFrame, results: Results) -> str:
    """There are too many pairs to name those without a relation."""
    established = table[(table["p_bonferroni"] < ALPHA) | (table["p_within_bonferroni"] < ALPHA)]
    signs = {("prior_precision", "adaptivity"): -1, ("prior_precision", "choice_noise"): -1}
    measures = either(relations.measure_words(results, name) for name in table["second"].unique())
    return relations.findings(established, results, signs) or (
        f"No parameter of the sampling model was significantly correlated with {measures}."
    )


def sorting_remark(table: pd.DataFrame, results: Results) -> str:
    """For a figure that, without the user's own groups, sorts people by their adaptivity."""
    is_sorted = len(cells(table, results)) < 2 and len(adaptivity_groups(table, results)) > 1
    return SORTED if is_sorted else ""


def accuracy_caption(table: pd.DataFrame, results: Results) -> str:
    shown = set(table["participant"])
    left_out = dict.fromkeys(unit[0] for unit in results.of("descriptive") if unit[0] not in shown)
    return sentences(
        "Each participant's descriptive fit was evaluated, without lapses, on the same simulated stars at "
        "each hazard rate.",
        ""
        if has_one_difficulty(results)
        else "Every hazard rate was given the same mix of difficulties (d′).",
        "Points are medians, and bars span the interquartile range." if len(shown) > 1 else "",
        SHIFTED if len(cells(table, results)) > 1 or sorting_remark(table, results) else "",
        sorting_remark(table, results),
        f"Predicted accuracy excludes {listed(left_out)}, whose adaptivity is unknown." if left_out else "",
    )
