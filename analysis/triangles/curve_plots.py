"""Figures of choices: switch curves, choices after a change, and what the models predict for them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.transforms import Transform

from hazardlab.analysis.figures import (
    COLOURS,
    MARKERS,
    add_legend,
    new_figure,
    new_panels,
    plain,
    set_title,
    sideways,
)
from hazardlab.analysis.report.shares import add_size_key, draw_shares, model_style, pooled_shares
from hazardlab.analysis.results import Results
from hazardlab.analysis.summaries.limits import person_estimates
from hazardlab.analysis.summaries.splits import cells
from hazardlab.analysis.triangles.behaviour import HAZARD_BINS, OBSERVED, hazard_bin
from hazardlab.analysis.triangles.logistic import logistic_curve
from hazardlab.analysis.words import capitalised, either, people

ADAPTIVITY_GROUPS = {
    "Adaptivity below 0.1": 0.1,
    "Adaptivity 0.1 to 0.3": 0.3,
    "Adaptivity above 0.3": np.inf,
}
HAZARD_WORDS = {
    "low": "Hazard rate below 0.2",
    "medium": "Hazard rate of 0.2 to 0.8",
    "high": "Hazard rate above 0.8",
}
MOST_RATES_NAMED = 2
SORTED = "Participants are grouped by an estimate from the same choices, so differences are descriptive."
EVIDENCE = "Evidence for a switch\n(log-likelihood ratio)"
SWITCHED = "Proportion of choices\nthat switched"
MOST_EVIDENCE = 8
# Points on the page between series. A switch curve's place along its axis is the result, so it hardly moves.
SWITCH_STEP, CHANGE_STEP = 0.8, 4.5
LEAST_JOINED = 10  # trials; a line through a point with fewer would suggest a trend that is only noise


class Curve(NamedTuple):
    ax: Axes
    rows: pd.DataFrame
    number: int  # chooses its colour and its marker
    label: str
    shift: Transform


def adaptivity_groups(table: pd.DataFrame, results: Results) -> list[tuple[str, pd.DataFrame]]:
    """The paper's three groups, those that have members, and then anyone whose adaptivity is unknown."""
    if len(results.participants) == 1 or "descriptive" not in set(results.fits["model"]):
        return [("", table)]
    adaptivity = table["participant"].map(person_estimates(results, "descriptive")["adaptivity"])
    group = pd.cut(
        adaptivity.astype(float), [-np.inf, *ADAPTIVITY_GROUPS.values()], labels=list(ADAPTIVITY_GROUPS)
    )
    group = group.cat.add_categories("Adaptivity unknown").fillna("Adaptivity unknown")
    return [(str(name), rows) for name, rows in table.groupby(group, observed=True)]


def hazard_words(results: Results) -> dict[str, str]:
    """Each bin's name, which is its rates if it has few."""
    rates = np.unique(np.concatenate([own["hazard"].dropna().unique() for own in results.units.values()]))
    words = dict(HAZARD_WORDS)
    for number, name in enumerate(HAZARD_BINS):
        own = rates[hazard_bin(rates) == number]
        if 0 < len(own) <= MOST_RATES_NAMED:
            words[name] = f"Hazard rate of {either(f'{rate:.3g}' for rate in own)}"
    return words


def panel_title(name: str, rows: pd.DataFrame) -> str:
    return f"{plain(capitalised(name))}\n{people(rows['participant'].nunique())}".lstrip()


def hazard_bins(table: pd.DataFrame) -> list[tuple[str, pd.DataFrame]]:
    return [(name, rows) for name in HAZARD_BINS if len(rows := table[table["hazard_bin"] == name])]


def _curves(table: pd.DataFrame, results: Results, step: float) -> tuple[Figure, list[Curve]]:
    """The user's groups and conditions share a panel. Without any, the panels are the paper's."""
    design, curves, words = cells(table, results), [], hazard_words(results)
    if len(design) > 1:
        figure, axes = new_panels(len(hazard_bins(table)), panel=(3.5, 3.2))
        for ax, (name, _) in zip(axes, hazard_bins(table), strict=True):
            set_title(ax, words[name])
            for number, (cell, own) in enumerate(design):
                label = plain(f"{capitalised(cell)} (n = {own['participant'].nunique()})", 60)
                shift = sideways(ax, number, len(design), step)
                curves.append(Curve(ax, own[own["hazard_bin"] == name], number, label, shift))
    else:
        groups = adaptivity_groups(table, results)
        figure, axes = new_panels(len(groups), panel=(3.2, 3))
        for ax, (group, rows) in zip(axes, groups, strict=True):
            set_title(ax, group)
            for place, (name, own) in enumerate(bins := hazard_bins(rows)):
                shift = sideways(ax, place, len(bins), step)
                curves.append(Curve(ax, own, HAZARD_BINS.index(name), words[name], shift))
    curves = [curve for curve in curves if len(curve.rows)]
    for ax in axes if len(results.participants) > 1 else ():
        _count_participants(ax, [curve for curve in curves if curve.ax is ax])
    return figure, curves


def _count_participants(ax: Axes, curves: list[Curve]) -> None:
    """Under the title, in each curve's colour, because not everyone met every hazard rate."""
    ax.set_title(ax.get_title(), fontsize=10, pad=17)
    for place, curve in enumerate(curves):
        label = f"{'n = ' if len(curves) <= 4 or not place else ''}{curve.rows['participant'].nunique()}"
        x, colour = (place + 1) / (len(curves) + 1), COLOURS[curve.number]
        ax.text(x, 1.02, label, color=colour, fontsize=9, ha="center", transform=ax.transAxes)


def switch_curves_figure(table: pd.DataFrame, results: Results) -> Figure:
    figure, curves = _curves(table, results, SWITCH_STEP)
    evidence = np.linspace(-MOST_EVIDENCE, MOST_EVIDENCE, 100)
    for ax, rows, number, label, shift in curves:
        _draw_switches(ax, rows, COLOURS[number], MARKERS[number], label, shift)
        fits = rows[["participant", "midpoint", "slope", "floor"]].dropna().drop_duplicates()
        if len(fits):
            lines = logistic_curve(evidence, *fits.iloc[:, 1:].to_numpy().T[:, :, None])
            ax.plot(evidence, lines.mean(axis=0), color=COLOURS[number], linewidth=1.2)
    return _finished(figure)


def _draw_switches(
    ax: Axes, rows: pd.DataFrame, colour: str, marker: str, label: str, shift: Transform | None = None
) -> None:
    shares = pooled_shares(rows, "llr_bin", "p_switch", place="llr")
    draw_shares(ax, shares.assign(place=_within_axis(shares["place"])), colour, marker, label, shift)
    label_switch_axes(ax)


def label_switch_axes(ax: Axes) -> None:
    ax.set(xlabel=EVIDENCE, ylabel=SWITCHED, xlim=(-MOST_EVIDENCE - 1, MOST_EVIDENCE + 1))
    ax.set_xticks([-8, -4, 0, 4, 8], ["≤ −8", "−4", "0", "4", "≥ 8"])


def label_change_axes(ax: Axes) -> None:
    ax.set(
        xlabel="Trial, counted from the switch", ylabel="Proportion choosing\nthe new source", xlim=(0.6, 4.4)
    )
    ax.set_xticks([1, 2, 3, 4], ["1", "2", "3", "4+"])


def _within_axis(evidence: "pd.Series[float]") -> "pd.Series[float]":
    return evidence.clip(-MOST_EVIDENCE, MOST_EVIDENCE)


def after_change_figure(table: pd.DataFrame, results: Results) -> Figure:
    figure, curves = _curves(table, results, CHANGE_STEP)
    for ax, rows, number, label, shift in curves:
        shares = pooled_shares(rows, "position", "p_new_source")
        draw_shares(ax, shares, COLOURS[number], MARKERS[number], label, shift)
        joined = shares["share"].where(shares["n"] >= LEAST_JOINED)
        ax.plot(shares["place"], joined, color=COLOURS[number], linewidth=1, transform=shift)
        label_change_axes(ax)
    return _finished(figure)


def draw_predictive_checks(axes: Sequence[Axes], table: pd.DataFrame, results: Results) -> None:
    """`axes` has a panel for each of the table's `hazard_bins`."""
    words = hazard_words(results)
    for ax, (name, rows) in zip(axes, hazard_bins(table), strict=True):
        for model, own in rows.groupby("model", sort=False):
            if model == OBSERVED:
                _draw_switches(ax, own, "black", "o", "Observed")
            else:
                totals = own[["llr", "p_switch"]].mul(own["n"], axis="index").groupby(own["llr_bin"]).sum()
                means = totals.div(own.groupby("llr_bin")["n"].sum(), axis="index")
                ax.plot(_within_axis(means["llr"]), means["p_switch"], **model_style(results, str(model)))
        set_title(ax, words[name])


def predictive_checks_figure(table: pd.DataFrame, results: Results) -> Figure:
    design, words = cells(table, results) or [("", table)], hazard_words(results)
    across = max(len(hazard_bins(rows)) for _, rows in design)
    if across == 1:
        figure, axes = new_panels(len(design), panel=(3.2, 3))
    else:
        figure, axes = new_figure(len(design), across, panel=(3.2, 3 if len(design) == 1 else 2.7))
    for (cell, rows), row in zip(design, axes.reshape(-1, across), strict=True):
        bins = hazard_bins(rows)
        draw_predictive_checks(row[: len(bins)], rows, results)
        for ax, (name, own) in zip(row, bins, strict=False):
            who = f"{plain(capitalised(cell), 40)}\n" if cell else ""
            set_title(ax, f"{who}{words[name]} (n = {own['participant'].nunique()})")
        for unused in row[len(bins) :]:
            unused.remove()
    return _finished(figure)


def _finished(figure: Figure) -> Figure:
    for ax in figure.axes:
        if not ax.get_subplotspec().is_first_col():  # type: ignore[union-attr]
            ax.set_ylabel("")
    add_size_key(figure)
    add_legend(figure)
    return figure
