"""What the curves of choices, predicted accuracy and complexity show, in words."""

import math

import pandas as pd

from hazardlab.analysis.report.medians import describe_signed_rank, group_medians, typical
from hazardlab.analysis.report.methods import span
from hazardlab.analysis.report.support import across_groups, wilcoxon
from hazardlab.analysis.results import Results
from hazardlab.analysis.statistics import ALPHA, median_interval
from hazardlab.analysis.summaries.signed_rank import signed_rank
from hazardlab.analysis.summaries.splits import cells
from hazardlab.analysis.summaries.within_groups import groups_of
from hazardlab.analysis.triangles.behaviour import HAZARD_BINS, OBSERVED, STRONG
from hazardlab.analysis.triangles.curve_plots import hazard_words
from hazardlab.analysis.words import capitalised, listed, people, rounded, sentences, two_decimals

LEAST_SWITCHES = 5  # trials behind a participant's share of choices after a switch


def switch_curves(table: pd.DataFrame, results: Results) -> str:
    fits = table.drop_duplicates(["participant", "hazard_bin", "midpoint"])
    paired = _lowest_and_highest(fits.groupby(["participant", "hazard_bin"])["midpoint"].mean())
    if paired.empty:
        return ""
    among = f"Among the {people(len(paired))} with both curves, the median" if len(paired) > 1 else "The"
    words = hazard_words(results)
    medians = (f"{rounded(own.median())} at a {words[str(name)].lower()}" for name, own in paired.items())
    described = f"{among} midpoint of the switch curve (LLR) was {listed(medians)}."
    claims = {
        0: "the evidence needed to switch did not differ significantly between hazard rates",
        -1: "participants needed less evidence to switch when the hazard rate was higher",
        1: (
            "participants needed more evidence to switch when the hazard rate was higher, contrary to "
            "adaptation"
        ),
    }
    return sentences(_paired_claim(paired, claims, results), described)


def predictive_checks(table: pd.DataFrame, results: Results) -> str:
    """How far each model's line lies from the points. Strong evidence is left out, as any model fits it."""
    weak = table[table["llr"].abs() < STRONG]
    keys = [name for name in table.columns if name not in ("model", "n", "llr", "p_switch")]
    is_observed = weak["model"] == OBSERVED
    both = weak[is_observed].drop(columns="model").merge(weak[~is_observed], on=keys, suffixes=("", "_model"))
    if both.empty:
        return ""
    both["excess"] = both["n"] * (both["p_switch_model"] - both["p_switch"])
    points = pd.concat(
        rows.groupby(["model", "hazard_bin", "llr_bin"])[["excess", "n"]].sum()
        for _, rows in cells(both, results) or [("", both)]
    )
    totals = points.abs().groupby("model").sum()
    misses = (100 * totals["excess"] / totals["n"]).sort_values()
    parts = listed((f"{miss:.1f} percentage points for {model}" for model, miss in misses.items()), most=30)
    return f"With weak evidence, the mean absolute error of the simulated proportion of switches was {parts}."


def after_change(table: pd.DataFrame, results: Results) -> str:
    first = table[table["position"] == 1]
    first = first.assign(followed=first["n"] * first["p_new_source"])
    totals = first.groupby(["participant", "hazard_bin"])[["n", "followed"]].sum()
    paired = _lowest_and_highest((totals["followed"] / totals["n"])[totals["n"] >= LEAST_SWITCHES])
    enough = f"at least {LEAST_SWITCHES} switches with weak evidence"
    if paired.empty:
        has_rates = first["hazard_bin"].nunique() > 1
        return f"No participant had {enough} at both hazard rates." if has_rates else ""
    shares, words = [], hazard_words(results)
    for name, own in paired.items():
        low, high = median_interval(own)
        interval = "" if math.isnan(low) else f"95% CI {two_decimals(low)} to {two_decimals(high)}; "
        trials = span(totals["n"].unstack()[str(name)][own.index], "trial") + " each" * (len(own) > 1)
        shares.append(f"{two_decimals(own.median())} at a {words[str(name)].lower()} ({interval}{trials})")
    described = (
        f"Among the {people(len(paired))} with {enough} at both rates, the median proportion"
        if len(paired) > 1
        else "At a switch with weak evidence, the proportion"
    ) + f" of choices for the new source was {listed(shares)}."
    claims = {
        0: "choices after a switch did not differ significantly between hazard rates",
        1: "participants followed a switch more readily when the hazard rate was higher",
        -1: (
            "participants followed a switch less readily when the hazard rate was higher, contrary to "
            "adaptation"
        ),
    }
    return sentences(_paired_claim(paired, claims, results), described)


def _lowest_and_highest(by_participant_and_bin: "pd.Series[float]") -> pd.DataFrame:
    """A column for the lowest and for the highest bin of hazard rates, and a row for those who have both."""
    values = by_participant_and_bin.dropna().unstack()
    met = [name for name in HAZARD_BINS if name in values]
    return values[[met[0], met[-1]]].dropna() if len(met) > 1 else pd.DataFrame()


def _paired_claim(paired: pd.DataFrame, claims: dict[int, str], results: Results) -> str:
    """`claims` has the words for a rise with the hazard rate (1), for a fall (-1) and for neither (0)."""
    if len(paired) < 2:
        return ""
    test = signed_rank(paired.iloc[:, 1] - paired.iloc[:, 0])
    claim = claims[test.direction if test.p < ALPHA else 0]
    support = describe_signed_rank(test, "higher minus lower rate")
    return capitalised(f"{across_groups(results)}{claim} ({support}).")


def predicted_accuracy(table: pd.DataFrame, results: Results) -> str:
    """Descriptive only: the differences between hazard rates follow from the fitted model."""
    overall = 100 * table[table["hazard"].isna()].groupby("participant")["accuracy"].mean()
    rates = 100 * table.groupby(["hazard", "participant"])["accuracy"].mean().groupby("hazard").median()
    by_rate = listed((f"{rounded(value)}% at {rate:.3g}" for rate, value in rates.items()), most=len(rates))
    return sentences(
        f"Without lapses, {typical('predicted accuracy', overall, unit='%')}.",
        f"By hazard rate, on simulated stars, {'it' if len(overall) == 1 else 'the median'} was {by_rate}."
        if len(rates) > 1
        else "",
        group_medians(overall, results, "%"),
    )


def complexity(table: pd.DataFrame, results: Results) -> str:
    values = table.groupby("participant")["complexity"].mean()
    if len(values) == 1:
        return f"{capitalised(typical('complexity', values, unit=' bits'))}."
    positive = f"above 0 in {(values > 0).sum()} of {people(len(values))}"
    described = f"Median complexity was {rounded(values.median())} bits ({positive})."
    test = signed_rank(values)
    support = describe_signed_rank(test, "complexity", " bits")
    told = "information about an earlier star's side and the hazard rate than the stars' sides did"
    if test.p >= ALPHA:
        claim = "it did not differ significantly from 0"
    elif test.direction > 0:
        claim = f"choices carried more {told}"
    else:
        claim = f"choices carried less {told}, consistent with choice noise"
    return sentences(
        described,
        capitalised(f"{across_groups(results)}{claim} ({support})."),
        group_medians(values, results, " bits"),
        _groups_without_it(values, test.direction, results) if test.p < ALPHA else "",
    )


def _groups_without_it(values: "pd.Series[float]", direction: int, results: Results) -> str:
    """A result over everyone need not hold in each group."""
    groups = groups_of(results)
    if groups is None:
        return ""
    tests = {group: signed_rank(own) for group, own in values.groupby(groups, observed=True)}
    lacking = [
        f"{group} ({wilcoxon(test.w, test.p)})"
        for group, test in tests.items()
        if test.p >= ALPHA or test.direction != direction
    ]
    return f"Within groups, this effect was not significant for {listed(lacking)}." if lacking else ""
