"""The look that all figures share. No pyplot, so a user's own figures and backend are left alone."""

import math
import textwrap
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

import matplotlib
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator
from matplotlib.transforms import ScaledTranslation, Transform
from numpy.typing import ArrayLike, NDArray

if TYPE_CHECKING:
    import pandas as pd

# Okabe and Ito's palette, which stays distinct under the common kinds of colour blindness.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#000000", "#999999")
MARKERS = "os^DvP<X"
GREY = "#bbbbbb"
NEUTRAL = "#404040"  # for everyone, because colours stand for groups
LOG_SCALE = "\n(log scale)"
DPI = 300

# For the table of plotted values: whose data an artist shows.
PARTICIPANT_IDS: WeakKeyDictionary[Artist, list[str]] = WeakKeyDictionary()


def new_figure(
    rows: int = 1, columns: int = 1, panel: tuple[float, float] = (3.4, 2.8)
) -> tuple[Figure, Any]:
    """A figure and its axes as a flat array. `panel` is each one's width and height in inches."""
    figure = Figure(figsize=(panel[0] * columns, panel[1] * rows), layout="constrained")
    axes = figure.subplots(rows, columns, squeeze=False).ravel()
    for ax in axes:
        style_axes(ax)
    return figure, axes


def new_panels(count: int, across: int = 3, panel: tuple[float, float] = (3.1, 2.8)) -> tuple[Figure, Any]:
    """Exactly `count` panels, in as few rows as hold them."""
    rows = math.ceil(count / across)
    width = max(panel[0], 4.4) if count == 1 else panel[0]
    figure, axes = new_figure(rows, math.ceil(count / rows), (width, panel[1]))
    for unused in axes[count:]:
        unused.remove()
    return figure, axes[:count]


def style_axes(ax: Axes) -> None:
    ax.spines[["top", "right"]].set_visible(False)
    ax.set_prop_cycle(color=COLOURS)
    ax.tick_params(labelsize=9)


def set_title(ax: Axes, title: str) -> None:
    ax.set_title(title, fontsize=10)


def plain(text: object, width: int = 34) -> str:
    """A user's text as a label: wrapped, cut to three lines, and never read as mathematics."""
    return textwrap.fill(str(text), width, max_lines=3, placeholder="…").replace("$", r"\$")


def group_colour(number: int, count: int) -> str:
    return COLOURS[number] if count > 1 else NEUTRAL


def scale_axis(ax: Axes, axis: str, values: ArrayLike, prefer_log: bool, in_title: bool = False) -> None:
    """Logarithmic if that is preferred and the values span a wide range, with plain numbers as ticks.

    It then says so after the axis's label, or after the panel's title.
    """
    known = np.asarray(values, float)
    known = known[np.isfinite(known)]
    if not (prefer_log and len(known) and known.min() > 0 and known.max() > 10 * known.min()):
        return
    ax.set(**{f"{axis}scale": "log"})
    ticks = ax.xaxis if axis == "x" else ax.yaxis
    text = ax.title if in_title else ticks.label
    text.set_text(f"{text.get_text().removesuffix(LOG_SCALE)}{LOG_SCALE}".lstrip())
    # Numbers have more room above one another than side by side.
    most_ticks, widest_with_threes = (12, 1000) if axis == "y" else (4, 100)
    if known.max() > widest_with_threes * known.min():
        ticks.set_major_locator(LogLocator(numticks=most_ticks))
    else:
        has_room = axis == "y" and known.max() < 50 * known.min()
        ticks.set_major_locator(LogLocator(subs=(1, 2, 5) if has_room else (1, 3), numticks=12))
    ticks.set_major_formatter(FuncFormatter(lambda value, _: np.format_float_positional(value, 8, trim="-")))
    ticks.set_minor_locator(NullLocator())


def spread(count: int, width: float = 0.25) -> NDArray[np.float64]:
    """Sideways offsets that keep dots of like value from hiding one another, if they come in sorted order."""
    golden_ratio = (math.sqrt(5) - 1) / 2
    return np.asarray(width * (2 * ((0.5 + golden_ratio * np.arange(count)) % 1) - 1))


def sideways(ax: Axes, number: int, count: int, step: float = 4.5) -> Transform:
    """Shifts one of several series by `step` points on the page, so that it hides none. Its data stay true.

    What is drawn with it does not widen the axes' limits.
    """
    points = step * min(1, 4 / count) * (number - (count - 1) / 2)
    return ax.transData + ScaledTranslation(points / 72, 0, ax.figure.dpi_scale_trans)


def set_participants(artist: Artist, participants: Iterable[object]) -> None:
    """Record an ID for each point or interval of `artist`, or a single ID for all of it."""
    PARTICIPANT_IDS[artist] = list(map(str, participants))


def draw_dots(
    ax: Axes,
    x: ArrayLike,
    y: ArrayLike,
    colour: str = NEUTRAL,
    participants: Iterable[object] | None = None,
    **style: Any,
) -> None:
    """One dot a person: translucent and outlined, so that those which overlap still show.

    `participants` has each dot's ID. It defaults to the index level "participant" of `x` or `y`.
    """
    size = 22 if np.size(x) <= 100 else 9
    defaults: dict[str, Any] = {
        "s": size,
        "alpha": 0.7,
        "edgecolors": "white",
        "linewidths": 0.4,
        "zorder": 2,
    }
    dots = ax.scatter(x, y, color=colour, **(defaults | style))
    for values in (x, y):
        index: Any = getattr(values, "index", None)
        if participants is None and "participant" in getattr(index, "names", ()):
            participants = index.get_level_values("participant")
    if participants is not None:
        set_participants(dots, participants)


def draw_paired(ax: Axes, values: "pd.DataFrame", colours: Sequence[str]) -> None:
    """A row per person and a column per place. A person's dots share one offset, and a line joins them."""
    values = values.sort_values(values.columns[0])
    ordered, participants = values.to_numpy(float), values.index.get_level_values(0)
    places = np.arange(values.shape[1]) + spread(len(values), 0.14)[:, None]
    lines = ax.plot(places.T, ordered.T, color=GREY, linewidth=0.6, zorder=1)
    for line, participant in zip(lines, participants, strict=True):
        set_participants(line, [participant])
    for number in range(values.shape[1]):
        draw_dots(ax, places[:, number], ordered[:, number], colours[number % len(colours)], participants)


def add_legend(figure: Figure, columns: int = 4) -> None:
    """One legend for all panels, below them, where it hides nothing."""
    handles = {
        label: handle
        for ax in figure.axes
        for handle, label in zip(*ax.get_legend_handles_labels(), strict=True)
    }
    if not handles:
        return
    width, height = figure.get_size_inches()
    inches_per_entry = 0.6 + 0.07 * max(len(line) for label in handles for line in label.splitlines())
    columns = max(1, min(columns, len(handles), int(width / inches_per_entry)))
    figure.set_size_inches(width, height + 0.22 * math.ceil(len(handles) / columns))
    figure.legend(
        handles.values(), handles, loc="outside lower center", ncols=columns, frameon=False, fontsize=9
    )


def save_figure(figure: Figure, stem: Path, pdf: bool = True) -> Path:
    """Write STEM.png at 300 dpi and STEM.pdf with editable text, and return the first."""
    stem.parent.mkdir(parents=True, exist_ok=True)
    png = stem.with_name(f"{stem.name}.png")
    figure.savefig(png, dpi=DPI, pil_kwargs={"compress_level": 3})
    if pdf:
        figure.set_layout_engine("none")  # the layout is solved, and solving it is half the cost of a save
        with matplotlib.rc_context({"pdf.fonttype": 42}):  # TrueType, in place of outlines
            figure.savefig(png.with_suffix(".pdf"), metadata={"CreationDate": None})
    return png
