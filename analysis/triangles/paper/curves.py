"""The fitted sampling model's choices beside the participants', by prior precision (the paper's Fig. 7)."""

from dataclasses import replace

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hazardlab.analysis.figures import COLOURS, MARKERS, add_legend, new_figure, set_title, sideways
from hazardlab.analysis.fitting.batch import derive_seed
from hazardlab.analysis.report import shares
from hazardlab.analysis.report.analysis import Analysis
from hazardlab.analysis.results import Results, Unsupported
from hazardlab.analysis.summaries.limits import person_estimates
from hazardlab.analysis.triangles.behaviour import (
    HAZARD_BINS,
    OBSERVED,
    SIMULATIONS,
    after_change,
    switch_curves,
)
from hazardlab.analysis.triangles.curve_plots import (
    CHANGE_STEP,
    MOST_EVIDENCE,
    SORTED,
    SWITCH_STEP,
    hazard_bins,
    hazard_words,
    label_change_axes,
    label_switch_axes,
)
from hazardlab.analysis.triangles.trials import Trials
from hazardlab.analysis.words import people, rounded

GROUPS = 3
CURVES = {  # each one's function, and its columns for the bin, the place on the axis and the share
    "switch": (switch_curves, "llr_bin", "llr", "p_switch"),
    "after_change": (after_change, "position", "position", "p_new_source"),
}


def sampling_curves(results: Results) -> pd.DataFrame:
    """The switch and after-change curves of each fitted sampling observer, and of the participant.

    Parameters
    ----------
    results
        What `fit` returned, with the sampling model.

    Returns
    -------
    DataFrame
        A row per `curve`, `model` ("observed" or "sampling"), simulation, participant, `hazard_bin` and
        `bin`, with `n` trials and their `share`. `precision_group` 0 is the third with the lowest precision.

    Examples
    --------
    >>> triangles.sampling_curves(results).query("curve == 'switch' and model == 'sampling'")
    """
    results.of("sampling")
    precision = person_estimates(results, "sampling")["prior_precision"].dropna()
    if precision.empty:
        raise Unsupported("It needs a participant whose prior precision could be measured.")
    units = {unit: results.units[unit] for unit in results.of("sampling") if unit[0] in precision.index}
    observed = replace(results, units=units)
    tables = [_curves(observed).assign(model=OBSERVED, simulation=0)]
    for number in range(1, SIMULATIONS + 1):
        tables.append(_curves(_played(observed, number)).assign(model="sampling", simulation=number))
    table = pd.concat(tables, ignore_index=True)
    group = (precision.rank(method="min") - 1) * min(GROUPS, len(precision)) // len(precision)
    about = pd.DataFrame({"prior_precision": precision, "precision_group": group.astype(int)})
    return table.join(about, on="participant")


def _played(results: Results, number: int) -> Results:
    """As if each fitted observer had taken its participant's place. A miss stays a miss."""
    units, model = {}, results.models["sampling"]
    for unit, trials in results.units.items():
        rng = np.random.default_rng(derive_seed(results.options.seed, *unit, number))
        played = model.play(Trials.from_table(trials), results.found[unit, "sampling"].values, rng)
        units[unit] = trials.assign(
            choice=played["choice"].set_axis(trials.index).where(trials["choice"].notna())
        )
    return replace(results, units=units)


def _curves(results: Results) -> pd.DataFrame:
    tables, reasons = [], []
    for name, (function, bin_column, place, share) in CURVES.items():
        try:
            found = function(results)
        except Unsupported as reason:
            reasons.append(reason)
            continue
        columns = {"bin": found[bin_column], "place": found[place], "share": found[share]}
        tables.append(found[["participant", "hazard_bin", "n"]].assign(curve=name, **columns))
    if not tables:
        raise reasons[0]
    return pd.concat(tables)


def _figure(table: pd.DataFrame, results: Results) -> Figure:
    curves, groups = table["curve"].unique(), sorted(table["precision_group"].unique())
    figure, axes = new_figure(len(curves), len(groups), panel=(3.2, 3))
    panels, words = iter(axes), hazard_words(results)
    for curve in curves:
        for group in groups:
            ax, rows = next(panels), table[(table["curve"] == curve) & (table["precision_group"] == group)]
            if rows.empty:
                ax.remove()
                continue
            for name, own in hazard_bins(rows):
                _draw(ax, own, HAZARD_BINS.index(name), curve, words[name])
            if group != groups[0]:
                ax.set_ylabel("")
            ends = dict.fromkeys(rounded(end) for end in rows["prior_precision"].agg(["min", "max"]))
            set_title(ax, f"Prior precision {' to '.join(ends)}\n{people(rows['participant'].nunique())}")
    shares.add_size_key(figure)
    add_legend(figure)
    return figure


def _draw(ax: Axes, rows: pd.DataFrame, number: int, curve: str, label: str) -> None:
    colour = COLOURS[number]
    shift = sideways(ax, number, len(HAZARD_BINS), SWITCH_STEP if curve == "switch" else CHANGE_STEP)
    for model, own in rows.groupby("model"):
        points = shares.pooled_shares(own, "bin", "share", place="place")
        points["place"] = points["place"].clip(-MOST_EVIDENCE, MOST_EVIDENCE)
        if model == OBSERVED:
            shares.draw_shares(ax, points, colour, MARKERS[number], label, shift)
        else:
            ax.plot(points["place"], points["share"], color=colour, linewidth=1.2, transform=shift)
    (label_switch_axes if curve == "switch" else label_change_axes)(ax)


SECTION = Analysis(
    "The sampling model's choices, by prior precision",
    sampling_curves,
    _figure,
    lambda table, results: (
        "Points are the participants' choices. Lines are their fitted sampling observers, simulated on the "
        f"same stars {SIMULATIONS} times. {shares.caption(results)} {SORTED} In Glaze et al. (2018), the "
        "model's curves resembled the participants'."
    ),
    option="full",
)
