"""The section that explores groups, scores and conditions where no formula was given."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hazardlab.analysis.figures import (
    COLOURS,
    draw_dots,
    draw_paired,
    group_colour,
    new_panels,
    plain,
    scale_axis,
    set_title,
    spread,
)
from hazardlab.analysis.report.estimates import prefers_log
from hazardlab.analysis.report.support import rho_range, rho_words, wilcoxon
from hazardlab.analysis.report.task_report import parameter_words
from hazardlab.analysis.results import Results
from hazardlab.analysis.statistics import ALPHA, median_interval
from hazardlab.analysis.summaries.limits import informative_estimates, per_person
from hazardlab.analysis.summaries.splits import levels, participant_variables
from hazardlab.analysis.summaries.variables import condition_estimates, why_untestable
from hazardlab.analysis.units import level_name
from hazardlab.analysis.words import (
    capitalised,
    count,
    listed,
    p_value,
    people,
    sentences,
    spelled,
)

MOST_PANELS = 6
MAX_ROW_COUNT = 20


def figure(table: pd.DataFrame, results: Results) -> Figure:
    tests = table.nsmallest(MOST_PANELS, "p").sort_index().to_dict("records")
    model = tests[0]["model"]
    estimates = informative_estimates(results, model)
    drawing, axes = new_panels(len(tests))
    for ax, test in zip(axes, tests, strict=True):
        rows, name = estimates[estimates["parameter"] == test["parameter"]], test["column"]
        if name in results.per:
            paired = condition_estimates(rows, name, results).reindex(columns=levels(results, name)).dropna()
            draw_groups(ax, {str(level): values for level, values in paired.items()}, is_paired=True)
        else:
            values = per_person(rows, results)
            labels = results.dataset.participants[name].reindex(values.index)
            if test["test"] == "Spearman":
                draw_dots(ax, labels, values)
            else:
                groups = values.groupby(labels, observed=True)
                draw_groups(ax, {level_name(level): own for level, own in groups})
        ax.set_xlabel(plain(capitalised(spelled(name))))
        ax.set_ylabel(plain(capitalised(parameter_words(results, test["parameter"])), 28))
        scale_axis(ax, "y", rows["estimate"], prefers_log(results.models[model].parameter(test["parameter"])))
        set_title(ax, f"Corrected {p_value(test['p_bonferroni'])}, n = {test['n']}")
    return drawing


def draw_groups(ax: Axes, groups: dict[str, "pd.Series[float]"], is_paired: bool = False) -> None:
    """If `is_paired`, the groups hold the same people, and a line joins each one's dots."""
    if is_paired:
        draw_paired(ax, pd.DataFrame(groups), COLOURS[:6])
    for place, values in enumerate(groups.values()):
        if not is_paired:
            colour = group_colour(place % 6, len(groups))
            draw_dots(ax, place + spread(len(values), 0.18), values.sort_values(), colour)
        ax.plot([place + 0.3] * 2, median_interval(values), color="black")
        ax.plot(place + 0.3, values.median(), "D", color="black", markersize=4)
    names = [f"{plain(name, 40 // len(groups))}\nn = {len(values)}" for name, values in groups.items()]
    ax.set_xticks(np.arange(len(groups)), names)
    ax.set_xlim(-0.5, len(groups) - 0.4)


def caption(table: pd.DataFrame, results: Results) -> str:
    return sentences(
        f"Estimates of the {table['model'].iloc[0]} model. Each dot is a participant. Diamonds are medians, "
        "and bars their 95% CIs.",
        f"The figure shows the {MOST_PANELS} smallest p-values of {len(table)}."
        if len(table) > MOST_PANELS
        else "",
        f"The table shows the {MAX_ROW_COUNT} smallest." if len(table) > MAX_ROW_COUNT else "",
        "The tests are not adjusted for other variables or weighted by the precision of the estimates.",
    )


def finding(table: pd.DataFrame, results: Results) -> str:
    model, tested = table["model"].iloc[0], table["column"].unique()
    best = ", which fitted best overall," if len(results.models) > 1 else ""
    opening = (
        f"In an exploratory analysis, the parameters of the {model} model{best} were tested against "
        f"{listed(map(spelled, tested))}, with a correction for {count(len(table), 'test')}."
    )
    found = table[table["p_bonferroni"] < ALPHA].sort_values("p").to_dict("records")
    claims = [_claim(test, results) for test in found]
    untested = [
        f"{name} ({why_untestable(results, name)})"
        for name in [*participant_variables(results), *results.per[1:]]
        if name not in tested
    ]
    return sentences(
        opening,
        *(claims or ["No test was significant, which is not evidence of absence."]),
        f"These could not be tested: {listed(untested, most=30)}." if untested else "",
    )


def _claim(test: dict[Any, Any], results: Results) -> str:
    parameter, variable = capitalised(parameter_words(results, test["parameter"])), spelled(test["column"])
    support = f"corrected {p_value(test['p_bonferroni'])}, {people(test['n'])}"
    if test["test"] == "Spearman":
        direction = "increased" if test["statistic"] > 0 else "decreased"
        return (
            f"{parameter} {direction} with {variable} ({rho_words(test['statistic'], test['n'])}; "
            f"{support}{_describe_bounds(test)})."
        )
    if test["test"].startswith("Wilcoxon"):
        support = f"{wilcoxon(test['statistic'], test['p_bonferroni'], True)}, {people(test['n'])}"
    support += _describe_bounds(test)
    medians = test["medians"].replace(": ", " ").replace("; ", ", ")
    return f"{parameter} differed with {variable} (medians: {medians}; {support})."


def _describe_bounds(test: dict[Any, Any]) -> str:
    return f"; {count(test['at_bound'], 'estimate')} at a bound" if test["at_bound"] else ""


def shown(table: pd.DataFrame, results: Results) -> pd.DataFrame:
    strongest = table.sort_values("p").head(MAX_ROW_COUNT)
    columns = {
        "Parameter": [capitalised(parameter_words(results, name)) for name in strongest["parameter"]],
        "Variable": [capitalised(spelled(name)) for name in strongest["column"]],
        "Participants": strongest["n"],
        "Test": strongest["test"],
        "Medians": strongest["medians"].where(strongest["medians"] != ""),
        "ρ": strongest["statistic"].where(strongest["test"] == "Spearman"),
        "95% CI of ρ": [
            rho_range(test["statistic"], test["n"]) or None if test["test"] == "Spearman" else None
            for test in strongest.to_dict("records")
        ],
        "W": strongest["statistic"].where(strongest["test"].str.startswith("Wilcoxon")),
        "p": strongest["p"],
        "Corrected p": strongest["p_bonferroni"],
        "Estimates at a bound": strongest["at_bound"] if strongest["at_bound"].any() else None,
    }
    return pd.DataFrame(columns).dropna(axis="columns", how="all")


def methods(table: pd.DataFrame, results: Results) -> str:
    return (
        f"In an exploratory analysis we tested the estimates of the {table['model'].iloc[0]} model against "
        f"{listed(map(spelled, table['column'].unique()), most=30)} with two-sided "
        f"{listed(table['test'].unique())} tests, Bonferroni-corrected for {count(len(table), 'test')}. "
        "Each participant contributed one observation per test."
    )
