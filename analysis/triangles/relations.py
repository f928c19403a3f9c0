"""Correlations across participants, as the report words, draws and lists them."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd
from matplotlib.axes import Axes

from hazardlab.analysis.figures import MARKERS, draw_dots, group_colour, plain, scale_axis, set_title
from hazardlab.analysis.report.support import across_groups, rho_range, rho_words
from hazardlab.analysis.report.task_report import parameter_words
from hazardlab.analysis.results import Results
from hazardlab.analysis.statistics import ALPHA
from hazardlab.analysis.summaries.splits import cells
from hazardlab.analysis.summaries.within_groups import group_variables, groups_of
from hazardlab.analysis.words import (
    capitalised,
    correlation,
    p_value,
    people,
    sentences,
    two_decimals,
)

Signs = Mapping[tuple[str, str], int]  # of each pair's correlation in Glaze et al. (2018)
Test = dict[Any, Any]  # a row of `tests_of`

WORDS = {
    "accuracy": "predicted accuracy",
    "observed_accuracy": "observed accuracy",
    "slope": "switch-curve slope",
}
UNITS = {"complexity": " (bits)", "accuracy": " (%)", "observed_accuracy": " (%)"}
TESTS = (
    "Estimates from the same choices have correlated errors, so the test uses the split-half ρ, which takes "
    "each measure from a different half of the choices."
)
CORRECTION = "The p-values are Bonferroni-corrected for the number of rows, and the intervals are not."
CAPTION = f"{TESTS} {CORRECTION}"
OPPOSITE = "the opposite sign to that in Glaze et al., 2018"


def measure_words(results: Results, name: str) -> str:
    return WORDS.get(name) or parameter_words(results, name)


def tests_of(table: pd.DataFrame) -> list[Test]:
    return table.drop_duplicates(["first", "second"]).to_dict("records")


def each_pair(table: pd.DataFrame) -> list[pd.DataFrame]:
    return [rows for _, rows in table.groupby(["first", "second"], sort=False)]


def _p_words(test: Test, column: str) -> str:
    corrected = test[f"{column}_bonferroni"]
    return p_value(corrected) if corrected == test[column] < 1 else f"corrected {p_value(corrected)}"


def support(test: Test) -> str:
    sample = people(test["n"])
    if bound_count := test.get("at_bound"):
        sample += f", {bound_count:.0f} with an estimate at a bound"
    return f"split-half {rho_words(test['rho_disjoint'], test['n'])}; {_p_words(test, 'p')}, {sample}"


def _n_within(n: int, results: Results) -> int:
    """Each further group's mean uses up one participant."""
    groups = groups_of(results)
    return n if groups is None else n - groups.nunique() + 1


def within_groups(test: Test, results: Results) -> str:
    """What is left of a correlation within the groups, if there are any."""
    if not group_variables(results):
        return ""
    if math.isnan(test["p_within"]):
        return "The groups were too small for a within-group test."
    found = f"{rho_words(test['rho_within'], _n_within(test['n'], results))}; {_p_words(test, 'p_within')}"
    is_overall = test["p_bonferroni"] < ALPHA
    if test["p_within_bonferroni"] >= ALPHA:
        doubt = ", so a difference between the groups may account for the pooled correlation" * is_overall
        return f"Within groups, the correlation was not significant ({found}){doubt}."
    if is_overall and test["rho_within"] * test["rho_disjoint"] > 0:
        return f"Within groups, the correlation was also significant ({found})."
    sign = "positive" if test["rho_within"] > 0 else "negative"
    return f"Within groups, the correlation was {sign} ({found})."


def findings(table: pd.DataFrame, results: Results, paper_signs: Signs, where: str = "") -> str:
    """A sentence for each relation, and one on it within groups if it is established in either way."""
    claims = []
    for test in tests_of(table.dropna(subset="p")):
        first, second = (measure_words(results, test[side]) for side in ("first", "second"))
        rho, found, is_overall = test["rho_disjoint"], support(test), test["p_bonferroni"] < ALPHA
        if is_overall:
            claim = f"higher {first} was associated with {'higher' if rho > 0 else 'lower'} {second}"
            if paper_signs.get((test["first"], test["second"]), 0) * rho < 0:
                found += f"; {OPPOSITE}"
        else:
            claim = f"{first} and {second} were not significantly correlated"
        claims.append(capitalised(f"{where}{across_groups(results)}{claim} ({found})."))
        if is_overall or test["p_within_bonferroni"] < ALPHA:
            claims.append(within_groups(test, results))
    return sentences(*claims)


def draw_pair(ax: Axes, rows: pd.DataFrame, results: Results, heading: str = "") -> None:
    """`rows` has the `x` and `y` of each `participant`, for one pair of measures."""
    (test,) = tests_of(rows)
    groups = cells(rows, results, group_variables(results))
    others = rows.drop([place for _, own in groups for place in own.index])
    if len(others):
        draw_dots(ax, others["x"], others["y"], "0.6", others["participant"], label="Group unknown")
    for number, (group, own) in enumerate(groups):
        label = plain(capitalised(group), 60)
        draw_dots(
            ax,
            own["x"],
            own["y"],
            group_colour(number, len(groups)),
            own["participant"],
            marker=MARKERS[number],
            label=label,
        )
    for axis, name in (("x", test["first"]), ("y", test["second"])):
        ax.set(**{f"{axis}label": plain(capitalised(measure_words(results, name)) + UNITS.get(name, ""), 24)})
        scale_axis(ax, axis, rows[axis], prefer_log=rows[axis].max() > 5)
    lines = [f"{heading}{people(len(rows))}", f"All choices (dots): {correlation(test['rho'])}"]
    if not math.isnan(test["rho_disjoint"]):
        lines.append(f"Split-half (tested): {correlation(test['rho_disjoint'])}")
    set_title(ax, "\n".join(lines))


def shown(table: pd.DataFrame, results: Results, p: str = "Corrected p") -> pd.DataFrame:
    """`p` is the heading of the p-values."""
    tests = pd.DataFrame(tests_of(table))
    names = [
        capitalised(f"{measure_words(results, first)} and {measure_words(results, second)}")
        for first, second in zip(tests["first"], tests["second"], strict=True)
    ]
    columns = {
        "Measures": names,
        "Participants tested": tests["n"],
        "ρ from all choices": _with_intervals(tests["rho"], tests["n"]),
        "Split-half ρ (95% CI)": _with_intervals(tests["rho_disjoint"], tests["n"]),
        p: tests["p_bonferroni"],
    }
    if tests["at_bound"].any():
        columns["Participants with an estimate at a bound"] = tests["at_bound"].astype("Int64")
    if group_variables(results):
        n_within = [_n_within(n, results) for n in tests["n"]]
        columns["Split-half ρ within groups"] = _with_intervals(tests["rho_within"], n_within)
        columns[f"{p} within groups"] = tests["p_within_bonferroni"]
    return pd.DataFrame(columns)


def _with_intervals(correlations: Iterable[float], counts: Iterable[int]) -> list[str]:
    texts = []
    for rho, n in zip(correlations, counts, strict=True):
        interval = f" ({ends})" if (ends := rho_range(rho, n)) else ""
        texts.append("–" if math.isnan(rho) else two_decimals(rho) + interval)
    return texts
