"""Drawing shares of trials, so that a reader sees how much stands behind each point."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.transforms import Transform
from numpy.typing import ArrayLike

from hazardlab.analysis.figures import COLOURS, plain
from hazardlab.analysis.results import Results
from hazardlab.analysis.statistics import pooled_share
from hazardlab.analysis.words import sentences

SHIFTED = "Series are offset horizontally for visibility."
POINTS = "shares"  # marks the points that `add_size_key` scales
LINE_STYLES = ("-", (0, (4, 2)), (0, (1, 1.2)), (0, (5, 1.5, 1, 1.5)), (0, (2, 2)), (0, (7, 3)))
MODEL_COLOURS = [COLOURS[number] for number in (2, 5, 3, 4, 1, 0, 7)]  # the first groups' colours come late


def caption(results: Results) -> str:
    allowance = ", adjusted for between-participant variance" if len(results.participants) > 1 else ""
    return f"Point size indicates the number of trials. Error bars are 95% confidence intervals{allowance}."


def methods(results: Results) -> str:
    return sentences(
        "Error bars of proportions are Wilson intervals.",
        "Their effective number of trials was reduced until the binomial variance matched the variance "
        "between participants, widened by Student's t, but not below the number of participants."
        if len(results.participants) > 1
        else "",
    )


def pooled_shares(rows: pd.DataFrame, by: str, share: str, place: str | None = None) -> pd.DataFrame:
    """A row per value of `by`, from rows that have a `participant`, `n` trials and a share of them."""
    weighted = (
        rows[[share, place or by]].mul(rows["n"], axis="index").set_axis(["hits", "place"], axis="columns")
    )
    totals = weighted.assign(n=rows["n"]).groupby([rows[by], rows["participant"]]).sum()
    points = []
    for _, own in totals.groupby(level=0):
        n = own["n"].sum()
        points.append((own["place"].sum() / n, *pooled_share(own["hits"] / own["n"], own["n"]), n))
    return pd.DataFrame(points, columns=["place", "share", "low", "high", "n"])


def draw_shares(
    ax: Axes, shares: pd.DataFrame, colour: str, marker: str, label: str, shift: Transform | None = None
) -> None:
    """`shift` is from `sideways`, where several series share a panel. Finish with `add_size_key`."""
    style: dict[str, Any] = {"transform": shift or ax.transData, "zorder": 3}
    ax.vlines(shares["place"], shares["low"], shares["high"], colour, linewidth=0.7, **style)
    # Outlines, so that a point which lies behind another still shows.
    ax.scatter(
        shares["place"],
        shares["share"],
        shares["n"],
        gid=POINTS,
        facecolors="none",
        edgecolors=colour,
        marker=marker,
        linewidths=0.9,
        **style,
    )
    ax.plot([], [], marker, color=colour, markersize=5, fillstyle="none", label=label)
    ax.set_ylim(-0.05, 1.05)


def add_size_key(figure: Figure) -> None:
    """Scales the points of `draw_shares` to the most trials in the figure, and adds a key to their sizes."""
    drawn = [
        own
        for ax in figure.axes
        for own in ax.collections
        if isinstance(own, PathCollection) and own.get_gid() == POINTS
    ]
    if not drawn:
        return
    trials = np.concatenate([points.get_sizes() for points in drawn])
    most = trials.max()
    for points in drawn:
        points.set_sizes(_diameter(points.get_sizes() / most) ** 2)
    evenly_sized = np.linspace(np.sqrt(trials.min()), np.sqrt(most), 3) ** 2
    key = sorted({round(float(f"{n:.1g}")) for n in evenly_sized})
    dots = [
        Line2D([], [], marker="o", linestyle="", color="0.3", fillstyle="none", ms=_diameter(n / most))
        for n in key
    ]
    labels = [f"{n:,}" for n in key]
    width, height = figure.get_size_inches()
    figure.set_size_inches(width + 0.7, height)
    figure.legend(
        dots, labels, loc="outside right center", title="Trials", frameon=False, fontsize=8, title_fontsize=9
    )


def _diameter(share_of_most: ArrayLike) -> Any:
    return 2 + 8 * np.sqrt(share_of_most)


def model_style(results: Results, model: str, width: float = 1.2) -> dict[str, Any]:
    """The same line for a model in every figure, dashed so that it hides no other. Black is for the data."""
    number = list(results.models).index(model)
    return {
        "color": MODEL_COLOURS[number % len(MODEL_COLOURS)],
        "linestyle": LINE_STYLES[number % len(LINE_STYLES)],
        "linewidth": width,
        "label": plain(model),
    }
