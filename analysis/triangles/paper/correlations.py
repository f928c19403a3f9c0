"""Testing correlations across participants between measures of the same choices."""

import math
from collections.abc import Callable, Sequence

import pandas as pd

from hazardlab.analysis.results import Results, Unsupported
from hazardlab.analysis.statistics import LEAST_PAIRS, spearman
from hazardlab.analysis.summaries.halves import Halves, disjoint_correlation, with_corrections
from hazardlab.analysis.summaries.within_groups import groups_of
from hazardlab.analysis.triangles.trade_offs import count_at_bound

Pair = tuple[str, str]
CORRECTED = ["p_bonferroni", "p_within_bonferroni"]


def require_people(results: Results) -> None:
    """Before any further fits are spent on too few."""
    if len({unit[0] for unit in results.of("descriptive")}) < LEAST_PAIRS:
        raise Unsupported("It needs at least three participants.")


def correlate(
    results: Results, halves: Halves, measures: Callable[[Results], pd.DataFrame], pairs: Sequence[Pair]
) -> pd.DataFrame:
    """A row per pair and participant, with their values `x` and `y` and the pair's test.

    `measures` gives a row per participant and a column per measure.
    """
    measured = {id(part): measures(part) for part in (results, halves.first, halves.second)}

    def column(name: str) -> Callable[[Results], "pd.Series[float]"]:
        return lambda part: measured[id(part)][name]

    tables, groups = [], groups_of(results)
    for first, second in pairs:
        both = measured[id(results)][[first, second]].dropna().set_axis(["x", "y"], axis="columns")
        rho = spearman(both["x"], both["y"]).rho
        if not math.isnan(rho):
            test = disjoint_correlation(results, halves, column(first), column(second), groups)
            bound_count = count_at_bound(results, (first, second))
            rows = both.rename_axis("participant").reset_index()
            tables.append(
                rows.assign(first=first, second=second, rho=rho, **test.columns, at_bound=bound_count)
            )
    if not tables:
        raise Unsupported("It needs at least three participants in whom both quantities could be measured.")
    return corrected(pd.concat(tables, ignore_index=True))


def corrected(table: pd.DataFrame, by: Sequence[str] = ()) -> pd.DataFrame:
    """With p-values corrected for as many tests as there are pairs within the columns `by`."""
    keys = [*by, "first", "second"]
    tests = with_corrections(table.drop_duplicates(keys))[[*keys, *CORRECTED]]
    return table.drop(columns=CORRECTED, errors="ignore").merge(tests, on=keys)
