"""Exploratory tests of the best model's estimates against the user's groups, scores and conditions."""

from collections.abc import Iterator
from typing import Any

import pandas as pd
from scipy import stats

from hazardlab.analysis.fits import with_intervals
from hazardlab.analysis.results import Results, Unsupported
from hazardlab.analysis.statistics import spearman, with_bonferroni
from hazardlab.analysis.summaries.comparison import best_model
from hazardlab.analysis.summaries.limits import informative_estimates, per_person
from hazardlab.analysis.summaries.signed_rank import signed_rank
from hazardlab.analysis.summaries.splits import levels, participant_variables
from hazardlab.analysis.summaries.variables import condition_estimates, is_score, stray_text, why_untestable
from hazardlab.analysis.units import level_name
from hazardlab.analysis.words import listed, rounded, sentences

LEAST_IN_GROUP = 2
Test = dict[str, Any]


def group_differences(results: Results) -> pd.DataFrame:
    """Explore how the best model's parameters vary with participant variables and with conditions.

    Each participant counts once in each test. To test a hypothesis, give `fit` a formula instead.

    Parameters
    ----------
    results
        What `fit` returned. Conditions are tested if it fitted them apart, with `per`.

    Returns
    -------
    DataFrame
        A row per parameter and variable (`column`), with the `test`, its `p` and `p_bonferroni`.
        `at_bound` counts the parameter's estimates that lie at a bound, which the test ranks as ties.

    Examples
    --------
    >>> analysis.group_differences(results).sort_values("p")
    """
    variables = [*participant_variables(results), *results.per[1:]]
    if not variables:
        raise Unsupported("It needs participant variables, such as group or age, or conditions with --per.")
    model = best_model(results)
    estimates = informative_estimates(with_intervals(results), model)
    rows = [
        {"model": model, "parameter": parameter, "column": variable}
        | test
        | {"at_bound": (own["status"] == "at bound").sum()}
        for parameter, own in estimates.groupby("parameter", sort=False)
        for variable, test in _tests(own, results)
    ]
    if not rows:
        reasons = listed((f"{name} ({why_untestable(results, name)})" for name in variables), most=30)
        raise Unsupported(sentences("No variable could be tested:", f"{reasons}."))
    return with_bonferroni(pd.DataFrame(rows))


def _tests(estimates: pd.DataFrame, results: Results) -> Iterator[tuple[str, Test]]:
    values = per_person(estimates, results)
    for name in participant_variables(results):
        labels = results.dataset.participants[name].reindex(values.index).dropna()
        if stray_text(results, name):
            continue
        if test := (_correlation if is_score(results, name) else _between)(values[labels.index], labels):
            yield name, test
    for name in results.per[1:]:
        paired = condition_estimates(estimates, name, results).reindex(columns=levels(results, name))
        if test := _within(paired.dropna()):
            yield name, test


def _correlation(values: "pd.Series[float]", scores: "pd.Series[Any]") -> Test | None:
    rho, p, n = spearman(scores, values)
    return None if pd.isna(rho) else {"n": n, "test": "Spearman", "statistic": rho, "p": p, "medians": ""}


def _between(values: "pd.Series[float]", labels: "pd.Series[Any]") -> Test | None:
    groups = {
        level_name(label): own
        for label, own in values.groupby(labels, observed=True)
        if len(own) >= LEAST_IN_GROUP
    }
    if len(groups) < 2 or pd.concat(groups).nunique() < 2:
        return None
    name, found = "Kruskal-Wallis", stats.kruskal(*groups.values())
    statistic, p = found.statistic, found.pvalue
    if len(groups) == 2:  # exact in small groups
        first, second = groups.values()
        name, (statistic, p) = "Mann-Whitney", stats.mannwhitneyu(first, second)
    test = {"test": name, "statistic": statistic, "p": p, "medians": _medians(groups)}
    return {"n": sum(map(len, groups.values()))} | test


def _within(paired: pd.DataFrame) -> Test | None:
    columns = {str(level): values for level, values in paired.items()}
    if len(paired) < LEAST_IN_GROUP or len(columns) < 2 or paired.nunique(axis="columns").max() < 2:
        return None
    if len(columns) == 2:
        wilcoxon = signed_rank(paired.iloc[:, 1] - paired.iloc[:, 0])
        test = {"test": "Wilcoxon signed-rank", "statistic": wilcoxon.w, "p": wilcoxon.p}
    else:
        friedman = stats.friedmanchisquare(*columns.values())
        test = {"test": "Friedman", "statistic": friedman.statistic, "p": friedman.pvalue}
    return {"n": len(paired), **test, "medians": _medians(columns)}


def _medians(groups: dict[str, "pd.Series[float]"]) -> str:
    return "; ".join(f"{label}: {rounded(values.median())}" for label, values in groups.items())
