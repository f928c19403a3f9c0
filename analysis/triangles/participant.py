"""One participant's figure: hazard estimates, beliefs, and switch curves against each model's."""

import math

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hazardlab.analysis.figures import add_legend, style_axes
from hazardlab.analysis.report.shares import add_size_key, model_style
from hazardlab.analysis.results import Results, Unsupported
from hazardlab.analysis.triangles.behaviour import predictive_checks
from hazardlab.analysis.triangles.curve_plots import draw_predictive_checks, hazard_bins
from hazardlab.analysis.triangles.trials import Trials

BELIEF_TRIALS = 50
MOST_POINTS = 400
CAPTION = (
    "In each participant's figure, the top panel shows the hazard rate that each fitted model held, and the "
    f"next shows the models' beliefs over {BELIEF_TRIALS} trials. Where blocks are long enough, the bottom "
    "row sets the participant's switch curves against the models'. Larger points rest on more trials, and "
    "bars are 95% CIs."
)


def participant_figure(results: Results) -> Figure:
    try:
        checks = predictive_checks(results)
    except Unsupported:
        checks = None
    rows = 2 if checks is None else 3
    figure = Figure(figsize=(8.6, 2.05 * rows), layout="constrained")
    grid = figure.add_gridspec(rows, 1, height_ratios=[1, 1, 1.25][:rows])
    trials = Trials.from_table(pd.concat(results.units.values()).sort_index())
    _draw_hazards(figure.add_subplot(grid[0]), trials, results)
    _draw_beliefs(figure.add_subplot(grid[1]), trials, results)
    if checks is not None:
        axes = [figure.add_subplot(place) for place in grid[2].subgridspec(1, len(hazard_bins(checks)))]  # type: ignore[attr-defined]
        draw_predictive_checks(axes, checks, results)
        for number, ax in enumerate(axes):
            ax.set_ylabel("" if number else "Proportion switched")
        add_size_key(figure)
    for ax in figure.axes:
        style_axes(ax)
    add_legend(figure, columns=5)
    return figure


def _predicted(results: Results, column: str, trials: Trials) -> dict[str, np.ndarray]:
    """Each model's values on every trial, whichever condition's fit that trial belongs to."""
    parts: dict[str, list[pd.Series[float]]] = {}
    for (unit, model), fit in results.found.items():
        if column in fit.predictions:
            parts.setdefault(model, []).append(pd.Series(fit.predictions[column], results.units[unit].index))
    return {model: pd.concat(own).reindex(trials.table.index).to_numpy() for model, own in parts.items()}


def _draw_hazards(ax: Axes, trials: Trials, results: Results) -> None:
    shown = np.arange(0, len(trials.llr), math.ceil(len(trials.llr) / MOST_POINTS))
    for model, estimates in _predicted(results, "hazard_estimate", trials).items():
        ax.plot(shown + 1, estimates[shown], **model_style(results, model, width=1.1))
    if not np.isnan(trials.hazard).all():
        ax.plot(shown + 1, trials.hazard[shown], "k:", drawstyle="steps-post", label="True hazard rate")
    ax.set(xlabel="Trial (all sessions)", ylabel="Hazard rate", ylim=(-0.02, 1.02))


def _draw_beliefs(ax: Axes, trials: Trials, results: Results) -> None:
    """From the first trial without feedback, where beliefs differ most."""
    start = min(int(np.argmax(trials.revealed == 0)), max(len(trials.llr) - BELIEF_TRIALS, 0))
    shown = np.arange(start, min(start + BELIEF_TRIALS, len(trials.llr)))
    ax.vlines(shown + 1, 0, trials.llr[shown], "0.85", linewidth=6, label="The star's evidence", zorder=0)
    for model, beliefs in _predicted(results, "belief", trials).items():
        ax.plot(shown + 1, beliefs[shown], **model_style(results, model, width=1.1))
    answered = shown[trials.choice[shown] != 0]
    edge = 1.1 * max(map(abs, ax.get_ylim()))
    ax.plot(answered + 1, edge * trials.choice[answered], "kx", markersize=4, label="Choice (up is right)")
    ax.set(xlabel="Trial", ylabel="Belief in right\n(log-odds)")
