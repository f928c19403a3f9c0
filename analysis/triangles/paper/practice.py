"""Whether the trade-off is there in practice already, or only in the main trials (Supplementary Fig. 6)."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from hazardlab.analysis.figures import add_legend, new_figure
from hazardlab.analysis.fits import with_intervals
from hazardlab.analysis.report.analysis import Analysis
from hazardlab.analysis.results import Results, Unsupported
from hazardlab.analysis.statistics import LEAST_PAIRS
from hazardlab.analysis.summaries.further import with_failures
from hazardlab.analysis.summaries.halves import Parts, refit_parts, split_halves
from hazardlab.analysis.summaries.limits import person_estimates
from hazardlab.analysis.triangles import relations
from hazardlab.analysis.triangles.paper import correlations
from hazardlab.analysis.triangles.trials import Trials
from hazardlab.analysis.words import capitalised, sentences

PARTS = {"practice": "practice trials", "test": "matched main trials"}
PAPER_SIGNS = {
    ("adaptivity", "choice_noise"): 1,
    ("prior_precision", "adaptivity"): -1,
    ("prior_precision", "choice_noise"): -1,
}


def practice_against_test(results: Results) -> pd.DataFrame:
    """Look for the trade-off in the practice trials, and in main trials that match them.

    Every parameter is refitted to each part: those of the descriptive model and, if it was fitted, of the
    sampling model. `matched_trials` says how the main trials are chosen. A parameter that is not
    informative in the fit to all trials is omitted.

    Parameters
    ----------
    results
        What `fit` returned, with the descriptive model, for sessions that had practice.

    Returns
    -------
    DataFrame
        The columns of `complexity_correlations`, for the `part` "practice" and the part "test".

    Examples
    --------
    >>> triangles.practice_against_test(results).groupby(["part", "first", "second"])["rho"].first()
    """
    correlations.require_people(results)
    models = [name for name in ("descriptive", "sampling") if name in set(results.fits["model"])]
    pairs = [pair for pair in PAPER_SIGNS if "sampling" in models or "prior_precision" not in pair]
    refitted = refit_parts(results, models, *_parts(results))
    is_measured = _measures(with_intervals(results)).notna()
    tables, failures = [], list(refitted.failures)
    for name, part in zip(PARTS, (refitted.first, refitted.second), strict=True):
        halves = split_halves(part, models)
        found = correlations.correlate(part, halves, lambda own: _measures(own).where(is_measured), pairs)
        tables.append(found.assign(part=name))
        failures += halves.failures
    return with_failures(correlations.corrected(pd.concat(tables, ignore_index=True), ["part"]), failures)


def _measures(results: Results) -> pd.DataFrame:
    estimates = person_estimates(results, "descriptive")
    if "sampling" not in set(results.fits["model"]):
        return estimates
    return estimates.assign(prior_precision=person_estimates(results, "sampling")["prior_precision"])


def _parts(results: Results) -> tuple[Parts, Parts]:
    practice, test, fitted = {}, {}, results.of("descriptive")
    everything = results.dataset.trials
    for key, trials in everything.groupby(list(results.per), sort=False, observed=True):
        unit, is_practice = tuple(map(str, key)), trials["phase"] == "practice"
        if unit in fitted and is_practice.any() and trials["hazard"].notna().all():
            practice[unit], test[unit] = (
                trials[is_practice],
                matched_trials(trials[is_practice], trials[~is_practice]),
            )
    usable = [unit for unit in practice if len(test[unit]) == len(practice[unit])]
    if len(usable) < LEAST_PAIRS:
        raise Unsupported("It needs at least three participants with practice trials and more main trials.")
    return {unit: practice[unit] for unit in usable}, {unit: test[unit] for unit in usable}


def matched_trials(practice: pd.DataFrame, main: pd.DataFrame) -> pd.DataFrame:
    """For each block of practice, as many main trials in a row at the same hazard rate, or else the nearest.

    They come from the same session if it has that rate, and from the end of a block, where a learner has
    settled. None is used twice. Each stretch counts as a session, because it does not follow the one before.
    """
    if main.empty:
        return main
    blocks = main.assign(row=np.arange(len(main))).groupby(Trials.from_table(main).block)
    unused = blocks.agg(
        session=("session", "first"), hazard=("hazard", "mean"), start=("row", "min"), length=("row", "size")
    ).to_dict("records")
    stretches: list[pd.DataFrame] = []
    for _, block in practice.groupby(Trials.from_table(practice).block):
        rate, session = block["hazard"].mean(), block["session"].iloc[0]
        candidates = [
            (round(abs(own["hazard"] - rate), 6), own["session"] != session, -own["length"], index)
            for index, own in enumerate(unused)
            if own["length"] >= len(block)
        ]
        if candidates:
            chosen = unused[min(candidates)[-1]]
            chosen["length"] -= len(block)
            start = chosen["start"] + chosen["length"]
            stretches.append(main.iloc[start : start + len(block)].assign(session=str(len(stretches) + 1)))
    return pd.concat(stretches) if stretches else main.head(0)


def _figure(table: pd.DataFrame, results: Results) -> Figure:
    across = max(len(relations.each_pair(rows)) for _, rows in table.groupby("part"))
    shape = (1, 2) if across == 1 else (2, across)
    figure, axes = new_figure(*shape, panel=(3.5, 3.5))
    for row, (part, words) in zip(axes.reshape(2, -1), PARTS.items(), strict=True):
        pairs = relations.each_pair(table[table["part"] == part])
        for ax, rows in zip(row, pairs, strict=False):
            relations.draw_pair(ax, rows, results, f"{capitalised(words)}\n")
        for unused in row[len(pairs) :]:
            unused.remove()
    add_legend(figure)
    return figure


def _finding(table: pd.DataFrame, results: Results) -> str:
    parts = []
    for part, words in PARTS.items():
        found = relations.findings(table[table["part"] == part], results, PAPER_SIGNS, f"in the {words}, ")
        parts.append(found or f"The {words} were too few for a test.")
    return sentences(*parts)


def _shown(table: pd.DataFrame, results: Results) -> pd.DataFrame:
    parts = {
        capitalised(words): relations.shown(table[table["part"] == part], results)
        for part, words in PARTS.items()
    }
    return pd.concat(parts, names=["Trials"]).reset_index(level=0)


SECTION = Analysis(
    "The trade-off in practice and in the main trials",
    practice_against_test,
    _figure,
    "Each dot is a participant. The models were refitted to the practice trials, and to as many main trials "
    "at the same hazard rates, or the nearest presented. These estimates are imprecise, and often "
    "at a bound. A correlation that is significant in one part only need not differ between the "
    f"two. {relations.CAPTION} From all choices, Glaze et al. (2018) found that prior precision had ρ = "
    "−0.52 with adaptivity and ρ = −0.80 with choice noise in testing, against −0.21 and −0.25 in practice.",
    _finding,
    _shown,
    methods="Each block of practice was matched with as many consecutive main trials, from the end of a "
    "block with the same or the nearest hazard rate, and all parameters were refitted to each part.",
    option="full",
)
