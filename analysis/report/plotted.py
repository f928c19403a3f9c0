"""What a figure shows, as a table. It is read from the figure itself, so the two cannot differ."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.collections import LineCollection, PathCollection, PolyCollection
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle, StepPatch
from matplotlib.ticker import FixedLocator

from hazardlab.analysis.figures import PARTICIPANT_IDS, save_figure
from hazardlab.analysis.output import write_csv

PLACES = ["x", "y", "x_end", "y_end"]
Mark = tuple[str, Any, Any]  # its kind, its colour, and rows of up to four PLACES


def save_with_values(figure: Figure, stem: Path) -> Path:
    """Write the figure's PNG and PDF, and STEM.csv with what it shows. Return the first."""
    png = save_figure(figure, stem)
    write_csv(plotted(figure), png.with_suffix(".csv"))
    return png


def plotted(figure: Figure) -> pd.DataFrame:
    """A row for each point, interval and bar, and for each vertex of a line or a band."""
    names = {
        _colour(mark[1]): label
        for ax in figure.axes
        for handle, label in zip(*ax.get_legend_handles_labels(), strict=True)
        if isinstance(handle, Artist) and (mark := _mark(handle))
    }
    rows = [{"panel": number, **row} for number, ax in enumerate(figure.axes, 1) for row in _rows(ax, names)]
    return pd.DataFrame(rows).dropna(axis="columns", how="all")


def _rows(ax: Axes, names: dict[str, str]) -> Iterator[dict[str, Any]]:
    """`names` has the legend's label for each colour."""
    texts = {"title": ax.get_title(), "x_axis": ax.get_xlabel(), "y_axis": ax.get_ylabel()}
    about = {name: _text(text) for name, text in texts.items()}
    guides = (ax.get_xaxis_transform(), ax.get_yaxis_transform())
    x_names, y_names = _categories(ax.xaxis), _categories(ax.yaxis)
    artists = [own for own in (*ax.collections, *ax.lines, *ax.patches) if own.get_transform() not in guides]
    for element, artist in enumerate(artists, 1):
        if (mark := _mark(artist)) is None:
            continue
        kind, colour, places = mark[0], _colour(mark[1]), np.asarray(mark[2], float)
        label = str(artist.get_label())
        series = names.get(colour, "") if label.startswith("_") else label
        own = about | {"element": element, "mark": kind, "series": _text(series), "colour": colour}
        participants = np.broadcast_to(np.array(PARTICIPANT_IDS.get(artist), object), len(places))
        for place, participant in zip(places.tolist(), participants, strict=True):
            if all(map(math.isfinite, place)):
                categories = {"x_name": x_names.get(round(place[0])), "y_name": y_names.get(round(place[1]))}
                values = dict.fromkeys(PLACES) | dict(zip(PLACES, place, strict=False))
                yield own | {"participant": participant} | categories | values


def _mark(artist: Artist) -> Mark | None:
    if isinstance(artist, Line2D):
        return (
            "point" if artist.get_linestyle() == "None" else "line",
            artist.get_color(),
            artist.get_xydata(),
        )
    if isinstance(artist, PathCollection):
        fill = artist.get_facecolor()
        return "point", fill if len(fill) else artist.get_edgecolor(), artist.get_offsets()
    if isinstance(artist, LineCollection):
        return (
            "interval",
            artist.get_color(),
            [ends.ravel() if len(ends) == 2 else [np.nan] * 4 for ends in artist.get_segments()],
        )
    if isinstance(artist, PolyCollection):
        return (
            "band",
            artist.get_facecolor(),
            [place for path in artist.get_paths() for place in np.asarray(path.vertices)],
        )
    if isinstance(artist, StepPatch):
        heights, edges, _ = artist.get_data()
        return "bar", artist.get_facecolor(), np.column_stack([(edges[:-1] + edges[1:]) / 2, heights])
    if isinstance(artist, Rectangle):  # the report's bars all lie on their side
        left, bottom, right, top = artist.get_bbox().extents
        return "bar", artist.get_facecolor(), [(left, (bottom + top) / 2, right, (bottom + top) / 2)]
    return None


def _colour(colour: Any) -> str:
    if np.ndim(colour) == 2:
        return to_hex(colour[0]) if len(colour) else ""
    return to_hex(colour)


def _categories(axis: Axis) -> dict[int, str]:
    """The names along an axis whose places 0, 1, 2 and so on stand for groups or models."""
    places = axis.get_majorticklocs() if isinstance(axis.get_major_locator(), FixedLocator) else np.zeros(0)
    if not np.array_equal(places, np.arange(len(places))):
        return {}
    return dict(enumerate(map(_text, axis.get_major_formatter().format_ticks(list(places)))))


def _text(label: str) -> str:
    return " ".join(label.replace(r"\$", "$").split())
