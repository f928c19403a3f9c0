"""The figures of the tokens task."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy import stats

from hazardlab.analysis.figures import (
    add_legend,
    draw_paired,
    new_figure,
    new_panels,
    plain,
    set_participants,
    set_title,
)
from hazardlab.analysis.report.shares import model_style
from hazardlab.analysis.results import Results
from hazardlab.analysis.summaries.limits import judged_estimates
from hazardlab.analysis.summaries.splits import cells
from hazardlab.analysis.thresholds.tokens import JUMPS
from hazardlab.analysis.tokens.summaries import OBSERVED, fitted_thresholds, per_participant, response_times
from hazardlab.analysis.words import capitalised, count, people


def by_speed(table: pd.DataFrame) -> dict[str, pd.DataFrame]:
    return {name: rows for name in ("slow", "fast") if len(rows := table[table["condition"] == name])}


def _panels(table: pd.DataFrame, results: Results) -> list[tuple[str, pd.DataFrame]]:
    """Slow and fast blocks, within each of the user's groups and conditions."""
    others = cells(table.drop(columns="condition"), results)
    return [
        (", ".join(filter(None, [f"{speed} blocks", cell])), rows)
        for cell, own in others or [("", table)]
        for speed, rows in by_speed(table.loc[own.index]).items()
    ]


def participant_figure(results: Results) -> Figure:
    times, thresholds = (_panels(table(results), results) for table in (response_times, fitted_thresholds))
    figure, axes = new_figure(2, len(times), panel=(3.6, 2.3))
    for (title, shares), (_, curves), (top, bottom) in zip(
        times, thresholds, axes.reshape(2, -1).T, strict=True
    ):
        _draw_times(top, shares, results)
        set_title(top, plain(f"{capitalised(title)} ({count(_choices(shares), 'choice')})", 44))
        for model, curve in curves.groupby("model", sort=False):
            bottom.plot(curve.groupby("jumps_seen")["threshold"].mean(), **model_style(results, str(model)))
        _label_thresholds(bottom)
    add_legend(figure)
    return figure


def times_figure(table: pd.DataFrame, results: Results) -> Figure:
    panels = _panels(table, results)
    figure, axes = new_panels(len(panels), across=2, panel=(4.3, 3))
    for ax, (title, rows) in zip(axes, panels, strict=True):
        _draw_times(ax, rows, results)
        size = f"{people(rows['participant'].nunique())}, {count(_choices(rows), 'choice')}"
        set_title(ax, f"{plain(capitalised(title), 44)}\n{size}")
    tallest = max(ax.get_ylim()[1] for ax in axes)
    for ax in axes:
        ax.set_ylim(0, tallest)
    add_legend(figure)
    return figure


def _choices(rows: pd.DataFrame) -> int:
    return int(rows.loc[(rows["model"] == OBSERVED) & (rows["decision_token"] == 0), "n"].sum())


def _draw_times(ax: Axes, rows: pd.DataFrame, results: Results) -> None:
    for model, own in rows.groupby("model", sort=False):
        shares = own.pivot_table("share", "participant", "decision_token")
        if model != OBSERVED:
            ax.plot(JUMPS, shares.mean(), marker=".", **model_style(results, str(model)))
            continue
        ax.stairs(shares.mean(), np.arange(len(JUMPS) + 1) - 0.5, fill=True, color="0.85", label="Observed")
        if len(shares) > 2:
            margin = stats.t.isf(0.025, len(shares) - 1) * shares.sem()
            ax.vlines(
                JUMPS, (shares.mean() - margin).clip(lower=0), shares.mean() + margin, "0.4", linewidth=1
            )
    ax.locator_params("y", nbins=4)
    ax.set(xlabel="Jumps seen at the decision", ylabel="Proportion of choices", xticks=JUMPS[::5])


def limited_thresholds(table: pd.DataFrame, results: Results) -> pd.DataFrame:
    """The rows of the fits whose first parameter, which sets the threshold, is informative or fixed."""
    keys = [*results.per, "model"]
    first = judged_estimates(results).drop_duplicates(keys)
    return table.merge(first.loc[first["informative"] | (first["status"] == "fixed"), keys], on=keys)


def thresholds_figure(table: pd.DataFrame, results: Results) -> Figure | None:
    table = limited_thresholds(table, results)
    panels = [
        (title, str(model), own)
        for title, rows in _panels(table, results)
        for model, own in rows.groupby("model", sort=False)
    ]
    if not panels:
        return None
    figure, axes = new_panels(len(panels), across=max(table["model"].nunique(), 2), panel=(3.1, 2.6))
    for ax, (title, model, rows) in zip(axes, panels, strict=True):
        curves = rows.pivot_table("threshold", "participant", "jumps_seen")
        lines = ax.plot(
            JUMPS, curves.to_numpy().T, color=model_style(results, model)["color"], alpha=0.35, linewidth=1
        )
        for line, participant in zip(lines, curves.index, strict=True):
            set_participants(line, [participant])
        ax.plot(JUMPS, curves.median(), color="black")
        _label_thresholds(ax)
        set_title(ax, f"{plain(capitalised(title))}\n{plain(model)} model (n = {len(curves)})")
    return figure


def _label_thresholds(ax: Axes) -> None:
    ax.set(xlabel="Jumps seen", ylabel="Threshold\n(probability correct)")
    ax.set(ylim=(0.48, 1.02), xticks=JUMPS[::5], yticks=[0.5, 0.75, 1])


def errors_figure(table: pd.DataFrame, results: Results) -> Figure | None:
    speeds = by_speed(per_participant(table).dropna(subset="rmse"))
    if not speeds:
        return None
    figure, axes = new_panels(len(speeds), panel=(4.2, 2.9))
    for ax, (speed, rows) in zip(axes, speeds.items(), strict=True):
        errors = rows.pivot_table("rmse", "model", "participant", sort=False)
        draw_paired(ax, errors.T, [model_style(results, str(model))["color"] for model in errors.index])
        if ax is not axes[0]:
            ax.sharey(axes[0])
            ax.autoscale_view()
        ax.set_xticks(range(len(errors)), [plain(model, 14) for model in errors.index])
        ax.set(ylabel="Error of the predicted\ndecision time (jumps)", xlim=(-0.4, len(errors) - 0.6))
        set_title(ax, f"{speed.capitalize()} blocks\n{people(errors.shape[1])}")
    return figure
