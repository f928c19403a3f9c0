"""The section on parameter estimates."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from hazardlab.analysis.figures import (
    COLOURS,
    NEUTRAL,
    add_legend,
    new_figure,
    plain,
    scale_axis,
    set_participants,
    set_title,
)
from hazardlab.analysis.parameters import Parameter
from hazardlab.analysis.report.task_report import parameter_words
from hazardlab.analysis.results import Results
from hazardlab.analysis.statistics import median_interval
from hazardlab.analysis.summaries.limits import MAX_WIDE_SHARE, by_meaning
from hazardlab.analysis.summaries.splits import cells
from hazardlab.analysis.words import capitalised, count, format_percent, listed, rounded, sentences

MOST_ACROSS = 5


def prefers_log(parameter: Parameter | None) -> bool:
    return parameter is not None and (parameter.typical_is_log or parameter.scale.name.split()[0] == "log")


def parameter_panels(
    table: pd.DataFrame, results: Results, height: float = 1.9
) -> tuple[Figure, list[tuple[Any, Parameter, pd.DataFrame]]]:
    """A row of panels per model: each panel's axes, parameter and rows. One without rows gets no panel."""
    own = dict(iter(table.groupby(["model", "parameter"])))
    rows = []
    for name, model in results.models.items():
        drawn = [parameter for parameter in model.parameters if (name, parameter.name) in own]
        rows += [(name, drawn[at : at + MOST_ACROSS]) for at in range(0, len(drawn), MOST_ACROSS)]
    width = max(len(parameters) for _, parameters in rows)
    figure, axes = new_figure(len(rows), width, panel=(max(2.0, 4 / width), height))
    panels = []
    for (name, parameters), row in zip(rows, axes.reshape(-1, width), strict=True):
        for ax, parameter in zip(row, parameters, strict=False):
            set_title(ax, plain(capitalised(parameter_words(results, parameter.name)), 22))
            panels.append((ax, parameter, own[name, parameter.name]))
        row[0].set_ylabel(plain(name, 18), fontweight="bold")
        for unused in row[len(parameters) :]:
            unused.remove()
    return figure, panels


def scale_both_axes(ax: Axes, values: ArrayLike, parameter: Parameter) -> None:
    """For one of the `parameter_panels` that sets two values of its parameter against each other."""
    for axis in "xy":
        scale_axis(ax, axis, values, prefers_log(parameter), in_title=True)
    ax.tick_params(axis="x", labelrotation=45)  # the panels are too narrow for small numbers side by side


def figure(table: pd.DataFrame, results: Results) -> Figure | None:
    declared = {
        (name, parameter.name) for name, model in results.models.items() for parameter in model.parameters
    }
    is_declared = [key in declared for key in zip(table["model"], table["parameter"], strict=True)]
    fitted = table[table["estimate"].notna() & (table["status"] != "fixed") & np.array(is_declared)]
    if fitted.empty or len(results.units) == 1:
        return None
    drawing, panels = parameter_panels(fitted, results)
    for ax, parameter, rows in panels:
        _draw_estimates(ax, rows.sort_values("estimate"))
        scale_axis(ax, "y", rows[["low", "estimate", "high"]], prefers_log(parameter), in_title=True)
    add_legend(drawing)
    return drawing


def _draw_estimates(ax: Axes, rows: pd.DataFrame) -> None:
    places, is_many = np.arange(len(rows)), len(rows) > 100
    for informative, colour, line, label in (
        (True, NEUTRAL, "0.55", "Estimate and 95% CI"),
        (False, "0.7", "0.88", "Excluded from statistics"),
    ):
        chosen = (rows["informative"] == informative).to_numpy()
        if chosen.any():
            own = rows[chosen]
            intervals = ax.vlines(
                places[chosen], own["low"], own["high"], line, linewidth=0.3 if is_many else 1
            )
            (dots,) = ax.plot(
                places[chosen],
                own["estimate"],
                ".",
                color=colour,
                markersize=2 if is_many else 5,
                label=label,
            )
            for artist in (intervals, dots):
                set_participants(artist, own["participant"])
    at_bound = (rows["status"] == "at bound").to_numpy()
    if at_bound.any():
        style: dict[str, Any] = {"color": COLOURS[5], "markersize": 2 if is_many else 4}
        (crosses,) = ax.plot(places[at_bound], rows["estimate"][at_bound], "x", label="At a bound", **style)
        set_participants(crosses, rows["participant"][at_bound])
    ax.set(xticks=[], xlim=(-1, len(rows)))
    ax.set_xlabel(count(len(rows), "fit"), fontsize=9)


def caption(table: pd.DataFrame, results: Results) -> str:
    drawn = (
        "Each dot is one fit, in ascending order. Medians include poorly constrained estimates and those at "
        "a bound. "
        if len(results.units) > 1
        else ""
    )
    return (
        f"{drawn}The Methods define each parameter, and when an estimate is poorly constrained or excluded."
    )


def shown(table: pd.DataFrame, results: Results) -> pd.DataFrame:
    table = by_meaning(table[table["status"] != "fixed"])
    rows = []
    for (model, parameter), own in table.groupby(["model", "parameter"], sort=False):
        for condition, part in cells(own, results, results.per[1:]):
            names = {"Model": model, "Parameter": capitalised(parameter_words(results, str(parameter)))}
            names |= {"Condition": condition.removeprefix("condition: ")} if condition else {}
            rows.append(
                names | (_one_estimate(part.iloc[0]) if len(results.participants) == 1 else _summary(part))
            )
    return (
        pd.DataFrame(rows).sort_values("Model", key=_model_order(results), kind="stable")
        if rows
        else pd.DataFrame()
    )


def _model_order(results: Results) -> Any:
    return lambda names: names.map(list(results.models).index)


def _summary(rows: pd.DataFrame) -> dict[str, object]:
    values = rows.loc[rows["informative"], "estimate"]
    low, high = median_interval(values)
    return {
        "Participants": len(values),
        "Median": values.median() if len(values) else np.nan,
        "95% CI of the median": interval_words(low, high),
        "Minimum": values.min(),
        "Maximum": values.max(),
        "At a bound": int((rows["status"] == "at bound").sum()),
        "Poorly constrained": int(rows["wide_interval"].sum()),
        "Excluded": len(rows) - len(values),
    }


def _one_estimate(row: "pd.Series[Any]") -> dict[str, object]:
    return {
        "Estimate": row["estimate"],
        "95% CI": interval_words(row["low"], row["high"]),
        "Remark": remark(row),
    }


def interval_words(low: float, high: float, format_number: Callable[[float], str] = rounded) -> str:
    return "–" if np.isnan(low) else f"{format_number(low)} to {format_number(high)}"


def remark(row: Any) -> str:
    """What a reader must know before using this estimate."""
    if row["status"] == "fixed":
        return "fixed"
    if pd.isna(row["estimate"]):
        return str(row["status"])
    if row["wide_interval"]:
        return "poorly constrained"
    if not row["informative"]:
        return "excluded from statistics"
    return {"below": "interval reaches the lower bound", "above": "interval reaches the upper bound"}.get(
        row["open"], ""
    )


def finding(table: pd.DataFrame, results: Results) -> str:
    fitted = by_meaning(table[table["estimate"].notna() & (table["status"] != "fixed")])
    wide_count = fitted["wide_interval"].sum()
    if not wide_count and fitted["informative"].all():
        return ""
    if not fitted["informative"].any():
        return (
            "No parameter was sufficiently constrained by the data, so no estimate entered a median or test."
        )
    is_used = fitted.groupby(["model", "parameter"], sort=False)["informative"].any()
    unused: dict[str, list[str]] = {}
    for model, name in is_used.index[~is_used]:
        unused.setdefault(model, []).append(parameter_words(results, name))
    named = "; ".join(f"{listed(names)} in the {model} model" for model, names in unused.items())
    return sentences(
        f"Of {count(len(fitted), 'parameter estimate')}, {wide_count:,} "
        f"{'was' if wide_count == 1 else 'were'} poorly constrained."
        if wide_count
        else "",
        f"No medians or tests are reported where this applied to more than {format_percent(MAX_WIDE_SHARE)} "
        f"of the estimates: {named}."
        if unused and len(results.units) > 1
        else "",
    )
