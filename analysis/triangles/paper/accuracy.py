"""What adapting gains in accuracy, and what choice noise takes back (the paper's Supplementary Fig. 1)."""

from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.special import expit

from hazardlab.analysis.figures import COLOURS, GREY, NEUTRAL, add_legend, draw_dots, new_panels, set_title
from hazardlab.analysis.fits import with_intervals
from hazardlab.analysis.report.analysis import Analysis
from hazardlab.analysis.results import Results
from hazardlab.analysis.statistics import spearman
from hazardlab.analysis.summaries.further import with_failures
from hazardlab.analysis.summaries.halves import split_halves
from hazardlab.analysis.summaries.limits import person_estimates
from hazardlab.analysis.triangles import relations
from hazardlab.analysis.triangles.individuals import p_correct, support
from hazardlab.analysis.triangles.paper import correlations
from hazardlab.analysis.triangles.paper.stars import sample_of_stars
from hazardlab.analysis.triangles.trials import Trials
from hazardlab.analysis.words import people, sentences, two_decimals

POOLED_TRIALS = 40_000
DONORS = 8  # evenly spaced quantiles of choice noise, which stand for everyone's
MOST_SUPPORT = 200  # log-odds for the true source, beyond which any observer is right
PAPER_SIGNS = {
    ("adaptivity", "accuracy"): 1,
    ("default_hazard", "accuracy"): -1,
}
OBSERVED = ("adaptivity", "observed_accuracy")
TESTED = [OBSERVED, *PAPER_SIGNS]
# These follow so closely from adaptivity and choice noise that a test would only repeat the trade-off's.
SIZES = {"adapting_gain": "Gain from adapting", "noise_cost": "Cost of choice noise"}


def accuracy_correlations(results: Results) -> pd.DataFrame:
    """Relate accuracy to adaptivity and the default hazard rate, and set what noise costs beside the gain.

    Everyone's descriptive fit plays the same sample of the study's stars, without lapses. It then plays them
    again without adaptivity, and again with each level of choice noise that the participants have.

    Parameters
    ----------
    results
        What `fit` returned, with the descriptive model.

    Returns
    -------
    DataFrame
        The columns of `complexity_correlations`. `accuracy`, as predicted, and `observed_accuracy` are in per
        cent. `adapting_gain` is the predicted accuracy less that with an adaptivity of 0, and `noise_cost` is
        the accuracy with the noise exchanged, less that with the participant's own. These two have no test.

    Examples
    --------
    >>> triangles.accuracy_correlations(results).groupby(["first", "second"])["rho_disjoint"].first()
    """
    results.require("source")
    correlations.require_people(results)
    results = with_intervals(results)
    stars = Trials.from_table(_stars(results))
    halves = split_halves(results, ["descriptive"])
    tested = correlations.correlate(results, halves, partial(_measures, stars), TESTED)
    return with_failures(pd.concat([tested, *_sizes(stars, results)], ignore_index=True), halves.failures)


def _stars(results: Results) -> pd.DataFrame:
    return sample_of_stars([results.units[unit] for unit in results.of("descriptive")], POOLED_TRIALS)


def _observers(stars: Trials, results: Results) -> dict[str, dict[str, float]]:
    """The values of each participant for whom all are known."""
    estimates = person_estimates(results, "descriptive")
    held = {name: value for name, value in results.options.fix.items() if name in estimates}
    if len(stars.hazard_rates[0]) == 1:
        held.setdefault("adaptivity", 0.0)
    complete = estimates.assign(**held)[["default_hazard", "adaptivity", "choice_noise"]].dropna()
    return {
        str(participant): {str(name): float(value) for name, value in row.items()}
        for participant, row in complete.iterrows()
    }


def _measures(stars: Trials, results: Results) -> pd.DataFrame:
    predicted = {who: p_correct(stars, values).mean() for who, values in _observers(stars, results).items()}
    return person_estimates(results, "descriptive").assign(
        accuracy=100 * pd.Series(predicted, dtype=float), observed_accuracy=100 * _observed(results)
    )


def _observed(results: Results) -> "pd.Series[float]":
    counts = []
    for unit, table in results.units.items():
        trials = Trials.from_table(table)
        agreement = trials.choice * trials.source
        counts.append((unit[0], (agreement > 0).sum(), (agreement != 0).sum()))
    totals = pd.DataFrame(counts, columns=["participant", "correct", "scored"]).groupby("participant").sum()
    return totals["correct"] / totals["scored"]


def _sizes(stars: Trials, results: Results) -> list[pd.DataFrame]:
    """The rows of each of the SIZES, in percentage points."""
    observers, adaptivity = _observers(stars, results), person_estimates(results, "descriptive")["adaptivity"]
    measured = adaptivity[adaptivity.index.isin(list(observers))].dropna()
    if measured.empty:
        return []
    donors = np.quantile(
        [own["choice_noise"] for own in observers.values()], (np.arange(DONORS) + 0.5) / DONORS
    )
    # Accuracy with the noise exchanged depends on the support alone, so it is worked out once.
    supports = np.sinh(np.linspace(-1, 1, 2001) * np.arcsinh(MOST_SUPPORT * 100)) / 100
    with_donors = expit(supports / donors[:, None]).mean(axis=0)
    gains, costs = [], []
    for values in map(observers.__getitem__, measured.index):
        own = np.sort(support(stars, values))
        accuracy = expit(own / values["choice_noise"]).mean()
        gains.append(accuracy - p_correct(stars, values | {"adaptivity": 0.0}).mean())
        costs.append(np.interp(own, supports, with_donors).mean() - accuracy)
    rows = measured.rename("x").reset_index().assign(first="adaptivity", n=len(measured))
    return [
        rows.assign(second=name, y=100 * np.array(sizes), rho=spearman(measured, sizes).rho)
        for name, sizes in zip(SIZES, (gains, costs), strict=True)
    ]


def _tested(table: pd.DataFrame) -> pd.DataFrame:
    return table[~table["second"].isin(SIZES)]


def _figure(table: pd.DataFrame, results: Results) -> Figure:
    pairs, has_sizes = relations.each_pair(_tested(table)), table["second"].isin(SIZES).any()
    figure, axes = new_panels(len(pairs) + int(has_sizes), across=2, panel=(3.6, 3.3))
    for ax, rows in zip(axes, pairs, strict=False):
        relations.draw_pair(ax, rows, results)
    if has_sizes:
        ax = axes[-1]
        ax.axhline(0, color=GREY, linewidth=1, zorder=0)
        for (name, label), colour, marker in zip(SIZES.items(), (NEUTRAL, COLOURS[5]), "^v", strict=True):
            rows = table[table["second"] == name]
            draw_dots(ax, rows["x"], rows["y"], colour, rows["participant"], marker=marker, label=label)
        ax.set(xlabel="Adaptivity", ylabel="Predicted accuracy\n(percentage points)")
        set_title(ax, f"{people(len(rows))}\nGain and cost")
    add_legend(figure)
    return figure


def _finding(table: pd.DataFrame, results: Results) -> str:
    observed, predicted = (
        relations.findings(table[table["second"] == name], results, PAPER_SIGNS)
        for name in ("observed_accuracy", "accuracy")
    )
    implied = "Predicted accuracy is computed from the fits, so its correlations follow from the model."
    return "\n".join(filter(None, [observed, predicted and f"{implied} {predicted}", _gain_and_cost(table)]))


def _gain_and_cost(table: pd.DataFrame) -> str:
    """Over everyone the costs average about 0, so it is the more adaptive half that tells."""
    sizes = table[table["second"].isin(SIZES)]
    upper = sizes[sizes["x"] > sizes["x"].median()]
    if upper.empty:
        return ""
    gain, cost = upper.groupby("second")["y"].median()[list(SIZES)]
    return (
        f"In the more adaptive half ({people(upper['participant'].nunique())}), the median gain from "
        f"adapting was {two_decimals(gain)} percentage points, and the median cost of choice noise was "
        f"{two_decimals(cost)}."
    )


def _caption(table: pd.DataFrame, results: Results) -> str:
    return sentences(
        "Each dot is a participant. Observed accuracy also depends on the blocks presented, whereas "
        "predicted accuracy does not.",
        "The last panel is not tested. A negative cost indicates below-average choice noise."
        if table["second"].isin(SIZES).any()
        else "",
        relations.CAPTION,
        "From all choices, Glaze et al. (2018) found that accuracy had ρ = 0.54 with adaptivity and ρ = "
        "−0.11 with the default hazard rate.",
    )


def _methods(table: pd.DataFrame, results: Results) -> str:
    used, available = (
        len(_stars(results)),
        sum(len(results.units[unit]) for unit in results.of("descriptive")),
    )
    return sentences(
        f"Every descriptive fit was evaluated, without lapses, on the same {used:,} trials, drawn as whole "
        f"sessions from the study's {available:,}.",
        "Trials were therefore used more than once." if used > available else "",
        "The gain from adapting was a fit's accuracy minus that with an adaptivity of 0. The cost of choice "
        f"noise was its mean accuracy with each of {DONORS} evenly spaced quantiles of all participants' "
        "choice noise, minus that with its own."
        if table["second"].isin(SIZES).any()
        else "",
    )


SECTION = Analysis(
    "Accuracy, adaptivity and choice noise",
    accuracy_correlations,
    _figure,
    _caption,
    _finding,
    lambda table, results: relations.shown(_tested(table), results),
    _methods,
)
