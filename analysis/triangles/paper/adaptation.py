"""Whether people adapt at all, and whether they do so more in later sessions (from the paper's text)."""

import math

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from hazardlab.analysis.figures import (
    GREY,
    NEUTRAL,
    draw_dots,
    new_panels,
    scale_axis,
    set_participants,
    set_title,
)
from hazardlab.analysis.fits import with_intervals, with_models
from hazardlab.analysis.report.analysis import Analysis
from hazardlab.analysis.report.medians import describe_bounds, describe_signed_rank
from hazardlab.analysis.report.support import across_groups, with_interval
from hazardlab.analysis.report.task_report import parameter_words
from hazardlab.analysis.results import Results, Unsupported
from hazardlab.analysis.statistics import ALPHA, with_bonferroni
from hazardlab.analysis.summaries.further import with_failures
from hazardlab.analysis.summaries.limits import informative_estimates, person_estimates
from hazardlab.analysis.summaries.signed_rank import SignedRank, signed_rank
from hazardlab.analysis.triangles.findings import has_paper_blocks
from hazardlab.analysis.triangles.individuals import MOST_IN_REPORT, subjective_hazard
from hazardlab.analysis.triangles.paper.null_adaptivity import compute_excess_adaptivity
from hazardlab.analysis.triangles.reliability import side_by_side
from hazardlab.analysis.words import capitalised, count, p_value, people, rounded, sentences

RESAMPLES = 2000
COMPARED = ["default_hazard", "adaptivity", "choice_noise"]


def adaptation(results: Results) -> pd.DataFrame:
    """Test whether adaptivity is above 0, and correlate subjective with true hazard rates over all blocks.

    Parameters
    ----------
    results
        What `fit` returned, with the descriptive model.

    Returns
    -------
    DataFrame
        One row. `p` is a signed-rank test of the `participants`' adaptivity against 0, whose `direction` is
        1 or -1. `excess_p` tests it against simulated non-adaptive observers, and a claim needs both.
        `above_zero` counts estimates, and `intervals_above_zero` their whole 95% intervals. `r` is
        Pearson's over their `blocks`, with a 95% interval from resampling participants. In a large study the
        blocks are from a random sample of `blocks_from` participants.

    Examples
    --------
    >>> triangles.adaptation(results).iloc[0]
    """
    results.of("descriptive")
    results = with_intervals(results)
    adaptivity = person_estimates(results, "descriptive")["adaptivity"].dropna()
    if len(adaptivity) < 2:
        raise Unsupported("It needs at least two participants whose adaptivity could be measured.")
    blocks = subjective_hazard(results, most=MOST_IN_REPORT)
    estimates = informative_estimates(results, "descriptive").query("parameter == 'adaptivity'")
    excess, failures = compute_excess_adaptivity(results)
    test, excess_test = signed_rank(adaptivity), signed_rank(excess)
    row: dict[str, float] = {
        "participants": len(adaptivity),
        "above_zero": (adaptivity > 0).sum(),
        "intervals_above_zero": (estimates.groupby("participant")["low"].min() > 0).sum(),
    }
    row |= test._asdict() | _over_blocks(blocks, results)
    row |= {f"excess_{name}": value for name, value in excess_test._asdict().items()}
    return with_failures(pd.DataFrame([row]), [*blocks.attrs.get("failures", []), *failures])


def _over_blocks(blocks: pd.DataFrame, results: Results) -> dict[str, float]:
    measured = person_estimates(results, "descriptive")["adaptivity"].dropna().index
    known = blocks[blocks["participant"].isin(measured)].dropna(subset=["hazard", "blockwise"])
    return {"blocks": len(known), "blocks_from": known["participant"].nunique(), **_pearson(known)}


def block_correlation(blocks: pd.DataFrame, results: Results) -> str:
    """For the caption of the figure that shows these blocks, the table of `subjective_hazard`."""
    found = _over_blocks(blocks, results)
    if found["blocks_from"] < 2 or not math.isfinite(found["r"]):
        return ""
    r = with_interval(f"r = {rounded(found['r'])}", found["r_low"], found["r_high"])
    return sentences(
        capitalised(
            f"{across_groups(results)}the subjective and the true rates of "
            f"{count(int(found['blocks']), 'block')} had {r}."
        ),
        "Glaze et al. (2018) found r = 0.72." if has_paper_blocks(results) else "",
    )


def _pearson(blocks: pd.DataFrame) -> dict[str, float]:
    """A person's blocks are not independent, so it is people who are resampled."""
    if blocks.empty:
        return dict.fromkeys(["r", "r_low", "r_high"], math.nan)
    x, y = blocks["hazard"], blocks["blockwise"]
    terms = pd.DataFrame({"n": 1.0, "x": x, "y": y, "xx": x * x, "yy": y * y, "xy": x * y})
    sums = terms.groupby(blocks["participant"]).sum().to_numpy()
    drawn = np.random.default_rng(0).multinomial(len(sums), np.full(len(sums), 1 / len(sums)), RESAMPLES)
    totals = np.vstack([np.ones(len(sums)), drawn]) @ sums
    _, mean_x, mean_y, xx, yy, xy = (totals / totals[:, :1]).T
    with np.errstate(invalid="ignore", divide="ignore"):
        r = (xy - mean_x * mean_y) / np.sqrt((xx - mean_x**2) * (yy - mean_y**2))
    low, high = pd.Series(r[1:]).quantile([0.025, 0.975]) if len(sums) >= 6 else (math.nan, math.nan)
    return {"r": r[0], "r_low": low, "r_high": high}


def _figure(table: pd.DataFrame, results: Results) -> Figure:
    estimates = informative_estimates(results, "descriptive").query("parameter == 'adaptivity'")
    estimates, places = estimates.sort_values("estimate"), np.arange(len(estimates)) + 1
    figure, (ax,) = new_panels(1, panel=(5, 2.8))
    ax.axhline(0, color=GREY, linewidth=1, zorder=0)
    intervals = ax.vlines(places, estimates["low"], estimates["high"], NEUTRAL, linewidth=0.8, alpha=0.6)
    set_participants(intervals, estimates["participant"])
    draw_dots(ax, places, estimates["estimate"], participants=estimates["participant"])
    fitted = "Participants" if len(results.per) == 1 else "Participants in each condition"
    ax.set(xlabel=f"{fitted}, in ascending order", ylabel="Adaptivity", xticks=[])
    set_title(ax, people(table["participants"].iloc[0]))
    return figure


def _finding(table: pd.DataFrame, results: Results) -> str:
    row = table.to_dict("records")[0]
    test, excess_test = SignedRank.from_row(row), SignedRank.from_row(row, "excess_")
    support = describe_signed_rank(test, "adaptivity")
    if test.p >= ALPHA:
        claim = "adaptivity did not differ significantly from 0"
    elif excess_test.p >= ALPHA or excess_test.direction != test.direction:
        claim = "adaptivity did not significantly exceed the bias of its estimator"
        support = describe_signed_rank(excess_test, "adaptivity minus its null estimate")
    elif row["direction"] > 0:
        claim = "participants adapted to the hazard rate"
    else:
        claim = (
            "participants assumed lower hazard rates where the true ones were higher, which "
            "is the opposite sign to the finding of Glaze et al. (2018)"
        )
    return sentences(
        capitalised(f"{across_groups(results)}{claim} ({support})."),
        f"The descriptive model's adaptivity was above 0 in {row['above_zero']} of "
        f"{people(row['participants'])}, with a 95% CI entirely above 0 in {row['intervals_above_zero']}.",
        describe_bounds(results, "descriptive", ["adaptivity"]),
    )


def early_against_late(results: Results) -> pd.DataFrame:
    """Refit the descriptive model to the first and to the second half of each participant's sessions.

    Parameters
    ----------
    results
        What `fit` returned, with the descriptive model. Sessions count in the order of their numbers.

    Returns
    -------
    DataFrame
        A row per participant and parameter, with its `early` and `late` estimate. `p` is a signed-rank test
        of the change, whose `direction` is 1 or -1.

    Examples
    --------
    >>> triangles.early_against_late(results).groupby("parameter")[["early", "late"]].median()
    """
    fits, early, late = results.of("descriptive"), {}, {}
    for unit in fits:
        trials = results.units[unit]
        sessions = pd.Series(trials["session"].unique())
        numbers = pd.to_numeric(sessions.astype(str), errors="coerce")
        if len(sessions) > 1 and numbers.notna().all():
            is_early = trials["session"].isin(sessions[numbers.rank() <= len(sessions) // 2])
            early[unit], late[unit] = trials[is_early], trials[~is_early]
    if len(early) < 2:
        raise Unsupported(
            "It needs at least two participants with two or more numbered sessions in each fit."
        )
    both = side_by_side(with_models(results, ["descriptive"]), {"early": early, "late": late})
    table = both.loc[both["parameter"].isin(COMPARED), ["participant", "parameter", "early", "late"]]
    if table.empty:
        raise Unsupported("It needs parameters that could be measured.")
    changes = (table["late"] - table["early"]).groupby(table["parameter"])
    tests = pd.DataFrame([{"parameter": name} | signed_rank(own)._asdict() for name, own in changes])
    return with_failures(table.merge(with_bonferroni(tests)), both.attrs["failures"])


def _change_figure(table: pd.DataFrame, results: Results) -> Figure:
    parameters = table.groupby("parameter", sort=False)
    figure, axes = new_panels(len(parameters), panel=(3.1, 3.2))
    for ax, (name, rows) in zip(axes, parameters, strict=True):
        both, words = rows[["early", "late"]].to_numpy(), capitalised(parameter_words(results, str(name)))
        ax.plot([both.min(), both.max()], [both.min(), both.max()], color=GREY, linewidth=1, zorder=0)
        draw_dots(ax, rows["early"], rows["late"], participants=rows["participant"])
        ax.set(xlabel=f"{words}, earlier sessions", ylabel=f"{words}, later sessions")
        for axis in "xy":
            scale_axis(ax, axis, both, prefer_log=name == "choice_noise")
        set_title(ax, f"{people(len(rows))}\nChange: corrected {p_value(rows['p_bonferroni'].iloc[0])}")
    return figure


def _change_finding(table: pd.DataFrame, results: Results) -> str:
    claims = []
    for test in table[table["p_bonferroni"] < ALPHA].drop_duplicates("parameter").to_dict("records"):
        support = describe_signed_rank(
            SignedRank.from_row(test), "later minus earlier", corrected_p=test["p_bonferroni"]
        )
        claims.append(
            f"The descriptive model's {parameter_words(results, test['parameter'])} was "
            f"{'higher' if test['direction'] > 0 else 'lower'} in later sessions ({support})."
        )
    return sentences(*claims) or "No parameter differed significantly between earlier and later sessions."


SECTION = Analysis(
    "Adaptation to the hazard rate",
    adaptation,
    _figure,
    "Dots are estimates of the descriptive model, with their 95% CIs. An adaptivity of 0 means no dependence "
    "on the true hazard rate.",
    _finding,
    methods=(
        "Adaptivity was tested against 0 and, because it is biased upwards if few trials are ambiguous, also "
        "against a null estimate. Both Wilcoxon signed-rank tests had to be significant. For the null "
        "estimate, the model was fitted with adaptivity fixed at 0, simulated once on the same trials, and "
        "refitted. Subjective hazard rates were also "
        "fitted freely in each block, and the interval of their Pearson correlation with the true rates "
        f"came from {RESAMPLES:,} resamples of participants."
    ),
)
CHANGE_SECTION = Analysis(
    "Earlier against later sessions",
    early_against_late,
    _change_figure,
    "Each dot is a participant, whose first and second halves of the sessions were fitted separately by the "
    "descriptive model. A dot above the line indicates an increase.",
    _change_finding,
    methods=(
        "Estimates from the earlier and the later sessions were compared by Bonferroni-corrected Wilcoxon "
        "signed-rank tests."
    ),
    option="full",
)
