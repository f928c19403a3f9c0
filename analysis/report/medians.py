"""Medians and signed-rank tests across participants, as text."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from hazardlab.analysis.report.support import wilcoxon, with_interval
from hazardlab.analysis.report.task_report import parameter_words
from hazardlab.analysis.results import Results
from hazardlab.analysis.statistics import median_interval
from hazardlab.analysis.summaries.limits import informative_estimates
from hazardlab.analysis.summaries.signed_rank import SignedRank
from hazardlab.analysis.summaries.within_groups import groups_of
from hazardlab.analysis.words import capitalised, count, listed, p_value, people, rounded, sentences


def typical(name: str, values: "pd.Series[float]", article: str = "", unit: str = "") -> str:
    """A clause, from one value for each participant."""
    if len(values) == 1:
        return f"{article}{name} was {rounded(values.iloc[0])}{unit}"
    low, high = median_interval(values)
    interval = "" if np.isnan(low) else f"95% CI {rounded(low)} to {rounded(high)}; "
    return (
        f"the median {name} of {people(len(values))} was {rounded(values.median())}{unit} ({interval}range "
        f"{rounded(values.min())} to {rounded(values.max())})"
    )


def describe_signed_rank(
    test: SignedRank, quantity: str, unit: str = "", corrected_p: float | None = None
) -> str:
    """The estimate, interval and test of one `quantity`, such as "fast minus slow"."""
    estimate = with_interval(
        f"{quantity}: Hodges–Lehmann estimate {rounded(test.pseudomedian)}{unit}",
        test.pseudomedian_low,
        test.pseudomedian_high,
    )
    correction = "" if corrected_p is None else f", corrected {p_value(corrected_p)}"
    return f"{estimate}; {wilcoxon(test.w, test.p)}{correction}, {people(test.n)}"


def describe_bounds(results: Results, model: str, parameters: Collection[str]) -> str:
    """A sentence for each of the `parameters` whose statistics include estimates at a bound."""
    estimates = informative_estimates(results, model)
    parts = []
    for name, rows in estimates[estimates["parameter"].isin(parameters)].groupby("parameter", sort=False):
        if bound_count := (rows["status"] == "at bound").sum():
            parts.append(
                f"{capitalised(parameter_words(results, str(name)))} was at a bound of its range in "
                f"{bound_count} of {count(len(rows), 'fit')} of the {model} model."
            )
    return sentences(*parts)


def group_medians(values: "pd.Series[float]", results: Results, unit: str = "") -> str:
    """A sentence, if the participants fall into groups. It describes, and tests nothing."""
    groups = groups_of(results)
    medians = [] if groups is None else values.groupby(groups, observed=True).median().items()
    parts = [f"{rounded(median)}{unit} ({group})" for group, median in medians]
    return f"By group, the medians were {listed(parts)}." if len(parts) > 1 else ""
