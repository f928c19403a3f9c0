"""The figure of one parameter's effects: people and cells, slopes, and the effects with their intervals."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hazardlab.analysis.figures import (
    GREY,
    NEUTRAL,
    add_legend,
    draw_dots,
    group_colour,
    new_panels,
    plain,
    scale_axis,
    set_participants,
    set_title,
    spread,
)
from hazardlab.analysis.report.estimates import prefers_log
from hazardlab.analysis.report.task_report import parameter_words
from hazardlab.analysis.report.terms import cells_of, effects_of, factors_of, ratio_of, scale_of, term_label
from hazardlab.analysis.results import Results
from hazardlab.analysis.summaries.limits import informative_estimates
from hazardlab.analysis.units import level_name
from hazardlab.analysis.words import capitalised, people, spelled

if TYPE_CHECKING:  # the population model is slow to import, and most reports have none
    from hazardlab.analysis.population.summary import Population


def has_cells(population: Population, parameter: str) -> bool:
    """False for a formula of slopes alone."""
    return len(cells_of(population, parameter)) > 1 or not population.variables[parameter]


def effects_figure(population: Population, parameter: str, results: Results) -> Figure:
    cells, effects = cells_of(population, parameter), effects_of(population, parameter)
    variables = population.variables[parameter]
    slopes = [name for name in variables if cells[name].nunique() == 1]  # a cell holds these at their mean
    labels = [name for name in variables if name not in slopes]
    panels_of = [*([None] if has_cells(population, parameter) else []), *slopes]
    panel = (max(4.2, 0.8 * len(cells)), max(3.3, 1.2 + 0.55 * len(effects)))
    figure, axes = new_panels(len(panels_of) + int(len(effects) > 0), across=2, panel=panel)
    persons, panels = participant_estimates(population, parameter, results), iter(axes)
    persons = persons.set_index("participant")  # `draw_dots` takes the IDs from the index
    declared = results.models[population.model].parameter(parameter)
    for slope in panels_of:
        ax = next(panels)
        if slope is None:
            _draw_cells(ax, cells, persons, labels)
        else:
            draw_dots(ax, persons[slope].astype(float), persons["estimate"])
            _draw_separate(ax, persons[slope].astype(float), persons["separate"], NEUTRAL)
            ax.set_xlabel(plain(capitalised(spelled(slope))))
        ax.set_ylabel(plain(capitalised(parameter_words(results, parameter))))
        scale_axis(ax, "y", persons[["estimate", "separate"]], prefers_log(declared))
        set_title(ax, people(population.n_participants))
    if len(effects):
        _draw_effects(next(panels), effects, population, parameter, parameter_words(results, parameter))
    if persons["separate"].notna().any():
        axes[0].plot([], [], "o", color=NEUTRAL, fillstyle="none", markersize=5, label="Fitted separately")
        axes[0].plot([], [], "o", color=NEUTRAL, markersize=5, label="In the hierarchical model")
        add_legend(figure)
    return figure


def participant_estimates(population: Population, parameter: str, results: Results) -> pd.DataFrame:
    """For each participant and cell, the hierarchical model's `estimate` and the `separate` one."""
    pooled, dataset = population.pooled[population.pooled["parameter"] == parameter], results.dataset
    variables = population.variables[parameter]
    for name in variables:
        if name in pooled and pooled[name].notna().any():
            continue
        if name in dataset.participants:
            values = dataset.participants[name]
        else:  # a condition of which each participant met one level
            values = dataset.trials.groupby("participant")[name].first()
        pooled = pooled.assign(**{name: pooled["participant"].map(values)})
    persons = pooled.groupby(["participant", *variables], observed=True)["estimate"].mean().reset_index()
    within = [name for name in variables if persons.groupby("participant")[name].nunique().max() > 1]
    if not set(within) <= set(results.per) or population.model not in set(results.fits["model"]):
        return persons.assign(separate=np.nan)  # nobody was fitted separately in these cells
    keys, fits = ["participant", *within], informative_estimates(results, population.model)
    separate = fits[fits["parameter"] == parameter].groupby(keys)["estimate"].mean()
    named = persons[keys].astype(object).map(level_name)
    return persons.assign(separate=named.join(separate, on=keys)["estimate"])


def _draw_separate(ax: Axes, x: pd.Series[float], separate: pd.Series[float], colour: str) -> None:
    if separate.notna().any():
        draw_dots(ax, x, separate, "none", edgecolors=colour, linewidths=0.9, alpha=None)


def _draw_cells(ax: Axes, cells: pd.DataFrame, persons: pd.DataFrame, labels: list[str]) -> None:
    def named(table: pd.DataFrame) -> list[tuple[str, ...]]:
        return [tuple(level_name(row[name]) for name in labels) for row in table.to_dict("records")]

    place_of = {cell: place for place, cell in enumerate(named(cells))}
    persons = persons.assign(place=[place_of[cell] for cell in named(persons)]).sort_values("estimate")
    # A person has the same offset in each of their cells, so that their line is not bent by it.
    participant_indices, everyone = persons.index.factorize()
    offsets = spread(len(everyone), 0.14)[participant_indices]
    if persons["separate"].notna().any():  # they go to the left, so each set of dots is half as wide
        persons = persons.assign(x=persons["place"] + 0.03 + offsets / 2)
    else:
        persons = persons.assign(x=persons["place"] - 0.08 + offsets)
    for participant, own in persons.sort_values("x").groupby("participant"):
        if len(own) > 1:
            (line,) = ax.plot(own["x"], own["estimate"], color=GREY, linewidth=0.5, zorder=1)
            set_participants(line, [participant])
    for _, own in persons.groupby("place"):
        colour = group_colour(own["place"].iloc[0] % 6, len(cells))
        draw_dots(ax, own["x"], own["estimate"], colour)
        _draw_separate(ax, own["x"] - 0.27, own["separate"], colour)
    places = np.arange(len(cells))
    ax.vlines(places + 0.24, cells["lower"], cells["upper"], "black", zorder=3)
    ax.plot(places + 0.24, cells["estimate"], "D", color="black", markersize=5)
    ticks = [
        "\n".join([*(plain(level, 12) for level in cell), f"n = {n}"])
        for cell, n in zip(place_of, cells["n"], strict=True)
    ]
    ax.set_xticks(places, ticks)
    ax.set(xlim=(-0.5, len(cells) - 0.5), xlabel=plain(capitalised(" and ".join(map(spelled, labels)))))


def _draw_effects(ax: Axes, effects: pd.DataFrame, population: Population, parameter: str, name: str) -> None:
    places, ratio = np.arange(len(effects)), ratio_of(population, parameter)
    sizes = effects[["mean", "lower", "upper"]].to_numpy().T
    middle, low, high = np.exp(sizes) if ratio else sizes
    ax.axvline(1 if ratio else 0, color=GREY, linewidth=1, zorder=0)
    ax.hlines(places, low, high, "black")
    ax.plot(middle, places, "o", color="black", markersize=5)
    labels = [term_label(term, population, parameter) for term in effects["term"]]
    ax.set_yticks(places, ["\n× ".join(_wrap_label(part) for part in label.split(" × ")) for label in labels])
    label = _effect_axis(effects["term"].tolist(), population, parameter, name)
    ax.set(ylim=(len(effects) - 0.4, -0.6), xlabel=plain(capitalised(label), 30))
    ax.locator_params(axis="x", nbins=4)
    scale_axis(ax, "x", [*low, *high, 1], prefer_log=bool(ratio))
    set_title(ax, "Effects" if len(effects) > 1 else "Effect")


def _wrap_label(label: str) -> str:
    """Where an effect holds goes on a line of its own, so that it is never shortened away."""
    return ",\nat ".join(plain(part, 26) for part in label.split(", at ", 1))


def _effect_axis(terms: list[str], population: Population, parameter: str, name: str) -> str:
    """Such as "adaptivity, patient − control", where one comparison is all that the axis shows."""
    ratio, scale = ratio_of(population, parameter), scale_of(population, parameter)
    factors = factors_of(terms[0], population, parameter)
    unit = f" ({ratio or scale})" if ratio or scale else ""
    if len(terms) == len(factors) == 1 and factors[0].level:
        return f"{name}, {factors[0].level} {'/' if ratio else '−'} {factors[0].reference}{unit}"
    return f"effect on {name}{unit}"
