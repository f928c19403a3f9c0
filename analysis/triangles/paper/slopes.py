"""Whether the switch curves of people who adapt more are shallower (the paper's Fig. 3c to 3e)."""

import math

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy import stats
from scipy.optimize import minimize

from hazardlab.analysis.figures import new_panels, scale_axis, set_title
from hazardlab.analysis.fits import with_intervals
from hazardlab.analysis.model import Floats
from hazardlab.analysis.report.analysis import Analysis
from hazardlab.analysis.report.groups import draw_groups
from hazardlab.analysis.results import Results, Unsupported
from hazardlab.analysis.summaries.further import with_failures
from hazardlab.analysis.summaries.halves import split_halves
from hazardlab.analysis.summaries.limits import person_estimates
from hazardlab.analysis.triangles import behaviour, relations
from hazardlab.analysis.triangles.behaviour import HAZARD_BINS, each_curve, switch_curves
from hazardlab.analysis.triangles.curve_plots import (
    ADAPTIVITY_GROUPS,
    adaptivity_groups,
    hazard_bins,
    hazard_words,
)
from hazardlab.analysis.triangles.logistic import FLOORS, MIDPOINTS, SLOPES, logistic_curve
from hazardlab.analysis.triangles.paper import correlations
from hazardlab.analysis.words import sentences

PAPER_SIGNS = {("adaptivity", "slope"): -1}
EVIDENCE_STEP = 0.02  # pooled trials are counted in steps this fine, so that more people cost no more time


def slope_tests(results: Results) -> pd.DataFrame:
    """Compare the slopes of the switch curves between people who adapt more and less.

    Parameters
    ----------
    results
        What `fit` returned, with the descriptive model.

    Returns
    -------
    DataFrame
        For each `hazard_bin`, the columns of `complexity_correlations` for adaptivity and each participant's
        slope. `chi_squared`, `df` and `p_pooled` are the paper's likelihood-ratio test between the adaptivity
        groups. It treats all of a group's trials as one person's, so it overstates the evidence.

    Examples
    --------
    >>> triangles.slope_tests(results).groupby("hazard_bin")[["rho_disjoint", "p", "p_pooled"]].first()
    """
    correlations.require_people(results)
    results = with_intervals(results)
    counts = _switch_counts(results)
    halves = split_halves(results, ["descriptive"])
    table = correlations.correlate(results, halves, _measures, [("adaptivity", name) for name in HAZARD_BINS])
    table = table.assign(hazard_bin=table["second"], second="slope")
    pooled = {name: _likelihood_ratio(rows, results) for name, rows in hazard_bins(counts)}
    return with_failures(table.join(pd.DataFrame(pooled).T, on="hazard_bin"), halves.failures)


def _measures(results: Results) -> pd.DataFrame:
    slopes = switch_curves(results).groupby(["participant", "hazard_bin"])["slope"].mean().unstack()
    return person_estimates(results, "descriptive").join(slopes.reindex(columns=list(HAZARD_BINS)))


def _switch_counts(results: Results) -> pd.DataFrame:
    tables = []
    for unit, _, trials in each_curve(results):
        bins, evidence, switched = behaviour.switch_trials(trials)
        own = {"hazard_bin": np.take(HAZARD_BINS, bins), "step": np.round(evidence / EVIDENCE_STEP)}
        tables.append(pd.DataFrame(own).assign(switched=switched, participant=unit[0]))
    if not tables:
        raise Unsupported(behaviour.TOO_SHORT)
    return pd.concat(tables, ignore_index=True)


def _likelihood_ratio(trials: pd.DataFrame, results: Results) -> dict[str, float]:
    """A slope for each adaptivity group, against one for all. Each has its own midpoint and floor."""
    groups = [
        rows.groupby("step")["switched"].agg(["sum", "size"]).reset_index().to_numpy(float).T
        for name, rows in adaptivity_groups(trials, results)
        if name in ADAPTIVITY_GROUPS
    ]
    if len(groups) < 2:
        return dict.fromkeys(["chi_squared", "df", "p_pooled"], math.nan)
    apart = [_fit_with_one_slope([group], np.array([1, 0, 0.05])) for group in groups]
    start = np.concatenate([[np.mean([best[0] for _, best in apart])], *(best[1:] for _, best in apart)])
    together, _ = _fit_with_one_slope(groups, start)
    chi_squared, df = max(2 * (sum(own for own, _ in apart) - together), 0), len(groups) - 1
    return {"chi_squared": chi_squared, "df": df, "p_pooled": float(stats.chi2.sf(chi_squared, df))}


def _fit_with_one_slope(groups: list[Floats], start: Floats) -> tuple[float, Floats]:
    """The log-likelihood and its peak: the slope, then each group's midpoint and floor."""

    def loss(curves: Floats) -> float:
        total = 0.0
        for (steps, switches, trials), (midpoint, floor) in zip(
            groups, curves[1:].reshape(-1, 2), strict=True
        ):
            p_switch = logistic_curve(steps * EVIDENCE_STEP, midpoint, curves[0], floor)
            total -= switches @ np.log(p_switch) + (trials - switches) @ np.log(1 - p_switch)
        return total

    found = minimize(loss, start, bounds=[SLOPES, *[MIDPOINTS, FLOORS] * len(groups)], tol=1e-12)
    return -float(found.fun), found.x


def _figure(table: pd.DataFrame, results: Results) -> Figure:
    figure, axes = new_panels(len(hazard_bins(table)), panel=(3.4, 3.2))
    for ax, (name, rows) in zip(axes, hazard_bins(table), strict=True):
        groups = adaptivity_groups(rows, results)
        draw_groups(
            ax,
            {group.removeprefix("Adaptivity "): own.set_index("participant")["y"] for group, own in groups},
        )
        ax.set_ylim(table["y"].min() / 1.2, table["y"].max() * 1.2)
        ax.set(xlabel="Adaptivity", ylabel="Slope of the switch curve")
        scale_axis(ax, "y", table["y"], prefer_log=True)
        set_title(ax, hazard_words(results)[name])
    return figure


def _finding(table: pd.DataFrame, results: Results) -> str:
    return sentences(
        *(
            relations.findings(rows, results, PAPER_SIGNS, f"at a {hazard_words(results)[name].lower()}, ")
            for name, rows in hazard_bins(table)
        )
    )


def _shown(table: pd.DataFrame, results: Results) -> pd.DataFrame:
    parts = [
        relations.shown(rows, results).assign(
            **{
                "Measures": hazard_words(results)[name],
                "Pooled χ²": rows["chi_squared"].iloc[0],
                "Degrees of freedom": rows["df"].astype("Int64").iloc[0],
                "Pooled p": rows["p_pooled"].iloc[0],
            }
        )
        for name, rows in hazard_bins(table)
    ]
    return pd.concat(parts).rename(columns={"Measures": "Blocks"})


SECTION = Analysis(
    "Slopes of the switch curves",
    slope_tests,
    _figure,
    "Each dot is a participant's slope, per unit of log-likelihood ratio. The fit allows at most "
    f"{SLOPES[1]}. Diamonds are medians, and bars their 95% CIs. {relations.TESTS} "
    f"{relations.CORRECTION} The pooled likelihood-ratio test between the groups is that of Glaze et al. "
    "(2018). It treats trials as independent, so it is not used for inference. Their slopes fell with "
    "adaptivity. They were per unit of star position, and cannot be compared with these in size.",
    _finding,
    _shown,
    option="full",
)
