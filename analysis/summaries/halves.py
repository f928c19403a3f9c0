"""Correlations between two measures that come from the same choices.

Chance that raises one estimate tends to raise or lower another, so estimates correlate even among identical
people. Taking the two measures from different choices removes that shared error.
"""

import math
import weakref
from collections.abc import Callable, Sequence
from dataclasses import fields, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from hazardlab.analysis.fitting.batch import make_job
from hazardlab.analysis.fitting.monte_carlo import LEAST_RUNS
from hazardlab.analysis.results import Results, Unit, Unsupported
from hazardlab.analysis.statistics import rank_p_value, spearman, with_bonferroni
from hazardlab.analysis.summaries.further import fit_further, quickly
from hazardlab.analysis.summaries.limits import PartialResults, unexplained
from hazardlab.analysis.summaries.within_groups import within_correlation

# Few, so that a learner's passing state seldom reaches from one half into the other. No usual number of
# blocks is a multiple of this, so the stretches do not keep step with the blocks.
STRETCHES = 22

Parts = dict[Unit, pd.DataFrame]
Measure = Callable[[Results], "pd.Series[float]"]  # a number for each participant


class Halves(NamedTuple):
    first: Results
    second: Results
    failures: list[str]


# Several analyses ask for the same halves. They are kept for as long as their results exist.
_remembered: dict[tuple[int | str, ...], Halves] = {}


def split_halves(results: Results, models: Sequence[str]) -> Halves:
    """The results again for each of two halves of the choices, with these models refitted.

    Stretches of trials go to the halves in turn. A half keeps every stimulus, so beliefs carry on, and the
    other half's choices count as missed.
    """
    key: tuple[int | str, ...] = (id(results), *models)
    if key not in _remembered:
        _remembered[key] = _fit_halves(results, models)
        weakref.finalize(results, _remembered.pop, key)
    return _remembered[key]


def _fit_halves(results: Results, models: Sequence[str]) -> Halves:
    responses = results.task.responses
    first, second = (
        {unit: _keep_half(trials, half, responses) for unit, trials in results.units.items()}
        for half in (0, 1)
    )
    return refit_parts(results, models, first, second)


def refit_parts(results: Results, models: Sequence[str], first: Parts, second: Parts) -> Halves:
    """The results again for each of two parts of the trials, with every free parameter refitted."""
    options = replace(results.options, runs=LEAST_RUNS)  # no likelihood is reported
    chosen = {name: results.models[name] for name in models}
    jobs = {
        (unit, name, number): quickly(make_job(results.task, chosen[name], part[unit], options))
        for number, part in enumerate((first, second))
        for unit, name in results.found
        if name in chosen and unit in part
    }
    fits, failures = fit_further(jobs, options, "Parts of the data")

    def results_of(number: int, units: Parts) -> Results:
        found = {(unit, name): fit for (unit, name, part), fit in fits.items() if part == number}
        if {name for _, name in found} != set(chosen):
            raise Unsupported("It needs more trials, because a model could not be fitted to a part of them.")
        inherited = {field.name: getattr(results, field.name) for field in fields(Results)}
        partial = PartialResults(**inherited, unexplained_units=unexplained(results))
        return replace(partial, units=units, models=chosen, found=found)

    return Halves(results_of(0, first), results_of(1, second), failures)


class Disjoint(NamedTuple):
    rho: float
    p: float
    n: int
    rho_within: float = math.nan  # within the groups, if there are any
    p_within: float = math.nan

    @property
    def columns(self) -> dict[str, float]:
        """As a table names them, where `rho` is the correlation from all choices."""
        return {"rho_disjoint" if name == "rho" else name: value for name, value in self._asdict().items()}


def disjoint_correlation(
    results: Results, halves: Halves, first: Measure, second: Measure, groups: "pd.Series[str] | None" = None
) -> Disjoint:
    """Spearman's ρ between one measure in one half and the other in the other, averaged over both ways.

    Those who lack either measure in `results` are left out. The mean is tested as if it were a single ρ,
    which errs on the safe side.
    """
    columns = [
        measure(part) for part in (halves.first, halves.second, results) for measure in (first, second)
    ]
    table = pd.concat(columns, axis="columns", ignore_index=True).dropna()
    ranks = table.rank().to_numpy(float).T
    one_way, other_way = spearman(ranks[0], ranks[3]), spearman(ranks[2], ranks[1])
    rho = (one_way.rho + other_way.rho) / 2
    if math.isnan(rho):
        return Disjoint(rho, math.nan, one_way.n)
    overall = rho, rank_p_value(rho, ranks[0], ranks[3]), one_way.n
    if groups is None:
        return Disjoint(*overall)
    within = within_correlation([table[[0, 3]], table[[2, 1]]], groups)
    return Disjoint(*overall, within.rho, within.p)


def with_corrections(tests: pd.DataFrame) -> pd.DataFrame:
    """Adds Bonferroni's correction of `p` and of `p_within`, for rows that hold a `Disjoint` each."""
    return with_bonferroni(with_bonferroni(tests), "p_within")


def _keep_half(trials: pd.DataFrame, half: int, responses: Sequence[str]) -> pd.DataFrame:
    is_kept = np.arange(len(trials)) * STRETCHES // len(trials) % 2 == half
    return trials.assign(**{name: trials[name].where(is_kept) for name in responses if name in trials})
