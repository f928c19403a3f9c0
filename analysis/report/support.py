"""The numbers that stand behind a claim, in words."""

import math

from hazardlab.analysis.results import Results
from hazardlab.analysis.statistics import rho_interval
from hazardlab.analysis.summaries.within_groups import group_variables, groups_of
from hazardlab.analysis.words import correlation, exact, listed, p_value, rounded, spelled, two_decimals


def with_interval(estimate: str, low: float, high: float) -> str:
    return estimate if math.isnan(low) else f"{estimate}, 95% CI {rounded(low)} to {rounded(high)}"


def rho_range(rho: float, n: int) -> str:
    """Empty if there is no interval."""
    low, high = rho_interval(rho, n)
    return "" if math.isnan(low) else f"{two_decimals(low)} to {two_decimals(high)}"


def rho_words(rho: float, n: int) -> str:
    interval = rho_range(rho, n)
    return f"{correlation(rho)}, 95% CI {interval}" if interval else correlation(rho)


def wilcoxon(w: float, p: float, is_corrected: bool = False) -> str:
    return f"Wilcoxon W = {exact(w)}, {'corrected ' if is_corrected else ''}{p_value(p)}"


def across_groups(results: Results) -> str:
    """Opens a claim about everyone, if they fall into groups."""
    groups = groups_of(results)
    if groups is None:
        return ""
    variables = listed(map(spelled, group_variables(results)))
    by = "" if variables == "group" else f" by {variables}"
    return f"with the groups{by} pooled, "
