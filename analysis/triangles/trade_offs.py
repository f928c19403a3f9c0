"""Whether people who adapt more also choose more noisily, and whether the sampling model says why."""

from collections.abc import Sequence
from functools import partial
from itertools import product

import numpy as np
import pandas as pd

from hazardlab.analysis.fits import with_intervals
from hazardlab.analysis.results import Results, Unsupported
from hazardlab.analysis.statistics import spearman
from hazardlab.analysis.summaries.further import with_failures
from hazardlab.analysis.summaries.halves import Halves, disjoint_correlation, split_halves, with_corrections
from hazardlab.analysis.summaries.limits import judged_estimates, person_estimates
from hazardlab.analysis.summaries.within_groups import groups_of
from hazardlab.analysis.triangles.behaviour import complexity

TRADE_OFF = ("adaptivity", "choice_noise")
Pair = tuple[str, str]


def measure(results: Results, name: str) -> "pd.Series[float]":
    """By participant: complexity, adaptivity, choice noise or one of the sampling model's parameters."""
    if name == "complexity":
        return complexity(results).groupby("participant")["complexity"].mean()
    return person_estimates(results, _get_model(name))[name]


def trade_off(results: Results) -> pd.DataFrame:
    """Test whether adaptivity and choice noise go together across participants.

    The test refits the descriptive model to two halves of the choices, and takes one measure from each.

    Parameters
    ----------
    results
        What `fit` returned, with the descriptive model.

    Returns
    -------
    DataFrame
        A row per pair of measures. `rho` is Spearman's ρ from all choices, which shared error can inflate,
        and `p` tests `rho_disjoint`, from the halves. `rho_within` and `p_within` are the same within
        the participants' groups. Rows with a sampling parameter have only `rho`: `sampling_trade_off` tests
        them.

    Examples
    --------
    >>> triangles.trade_off(results).iloc[0]
    """
    results.of("descriptive")
    results = with_intervals(results)
    table = correlations(results, [TRADE_OFF])
    halves = split_halves(results, ["descriptive"])
    table = tested_between_halves(table, results, halves)
    if "sampling" in set(results.fits["model"]):
        described = correlations(results, sampling_pairs(results), may_be_empty=True)
        table = pd.concat([table, described], ignore_index=True) if len(described) else table
    return with_failures(table, halves.failures)


def sampling_trade_off(results: Results) -> pd.DataFrame:
    """Test each sampling parameter against adaptivity and choice noise, and precision against complexity.

    This refits the sampling model twice for everyone, so it takes longer than the first fit did.

    Parameters
    ----------
    results
        What `fit` returned, with the descriptive and sampling models.

    Returns
    -------
    DataFrame
        The columns of `trade_off`.

    Examples
    --------
    >>> triangles.sampling_trade_off(results).query("p_bonferroni < 0.05")
    """
    results.of("descriptive"), results.of("sampling")
    results = with_intervals(results)
    table = correlations(results, sampling_pairs(results))
    halves = split_halves(results, ["descriptive", "sampling"])
    return with_failures(tested_between_halves(table, results, halves), halves.failures)


def sampling_pairs(results: Results) -> list[Pair]:
    parameters = [parameter.name for parameter in results.models["sampling"].parameters]
    return [*product(parameters, TRADE_OFF), ("prior_precision", "complexity")]


def correlations(results: Results, pairs: Sequence[Pair], may_be_empty: bool = False) -> pd.DataFrame:
    values = pd.DataFrame({name: measure(results, name) for name in dict.fromkeys(np.ravel(pairs).tolist())})
    found = [(first, second, spearman(values[first], values[second])) for first, second in pairs]
    rows = [(first, second, own.rho, own.n) for first, second, own in found]
    table = pd.DataFrame(rows, columns=["first", "second", "rho", "n"]).dropna(ignore_index=True)
    if table.empty and not may_be_empty:
        raise Unsupported("It needs at least three participants in whom both quantities could be measured.")
    return table


def tested_between_halves(table: pd.DataFrame, results: Results, halves: Halves) -> pd.DataFrame:
    groups = groups_of(results)
    found = [
        disjoint_correlation(
            results, halves, partial(measure, name=first), partial(measure, name=second), groups
        ).columns
        for first, second in zip(table["first"], table["second"], strict=True)
    ]
    bound_counts = [
        count_at_bound(results, pair) for pair in zip(table["first"], table["second"], strict=True)
    ]
    return with_corrections(table.assign(**pd.DataFrame(found), at_bound=bound_counts))


def count_at_bound(results: Results, pair: Pair) -> int:
    """The participants with an estimate of either measure at a bound of its range."""
    estimates = judged_estimates(results).query("informative and status == 'at bound'")
    models = [_get_model(name) for name in pair]
    is_measure = pd.MultiIndex.from_frame(estimates[["model", "parameter"]]).isin(
        list(zip(models, pair, strict=True))
    )
    return estimates.loc[is_measure, "participant"].nunique()


def _get_model(parameter: str) -> str:
    return "descriptive" if parameter in (*TRADE_OFF, "default_hazard") else "sampling"
