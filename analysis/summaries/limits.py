"""Which estimates enter medians, tests and correlations.

The width of an interval depends on the estimate, so dropping single estimates with wide intervals would bias
every statistic. A parameter's estimates are therefore used all together or not at all.
"""

import math
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from hazardlab.analysis.parameters import Parameter
from hazardlab.analysis.results import Results, Unit

ONE_KEY_SHARE = 0.95
ONE_KEY = "nearly always the same response"
GUESSING = "no model predicts the choices better than guessing"
MAX_WIDE_SHARE = 0.25  # with more, the bias of poorly constrained estimates shifts the median


@dataclass(frozen=True, repr=False)
class PartialResults(Results):
    """Fits to a subset of the trials, which exclude the same units as the fits to all trials."""

    unexplained_units: dict[Unit, str] = field(default_factory=dict)


def main_response(results: Results) -> str:
    """The column that says what the participant chose."""
    return results.task.responses[0]


def unexplained(results: Results) -> dict[Unit, str]:
    """The units whose choices tell nothing about any model or parameter, with the reason."""
    if isinstance(results, PartialResults):
        return results.unexplained_units
    response, best_bic = main_response(results), dict[Unit, float]()
    for (unit, name), fit in results.found.items():
        if tuple(results.models[name].scores) == (response,):
            bic = -2 * fit.log_likelihood + len(fit.free) * math.log(fit.n_trials)
            best_bic[unit] = min(bic, best_bic.get(unit, math.inf))
    reasons = {}
    for unit, trials in results.units.items():
        codes = pd.factorize(trials[response])[0] if response in trials else np.zeros(0, int)
        counts = np.bincount(codes[codes >= 0])
        if not len(counts):
            continue
        # Guessing, with whatever preference the participant has, is a model too, but not of a quantity.
        guessing_bic = -2 * counts @ np.log(counts / counts.sum()) + (len(counts) - 1) * np.log(counts.sum())
        if counts.max() >= ONE_KEY_SHARE * counts.sum():
            reasons[unit] = ONE_KEY
        elif trials[response].dtype.kind != "f" and best_bic.get(unit, -math.inf) >= guessing_bic:
            reasons[unit] = GUESSING
    return reasons


def is_wide_interval(parameter: Parameter | None, low: float, high: float) -> bool:
    """Whether the interval contains the typical value and covers over half of the allowed range.

    It must do so in the parameter's own units too: on a log scale, a precise estimate near 0 spans decades.
    """
    if parameter is None or math.isnan(low):
        return False
    scaled_share = parameter.to_unit(high) - parameter.to_unit(low)
    linear_share = (high - low) / (parameter.bounds[1] - parameter.bounds[0])
    return min(scaled_share, linear_share) > 0.5 and low <= parameter.typical_value() <= high


def judged_estimates(results: Results) -> pd.DataFrame:
    """`results.parameters`, with `wide_interval`, and `informative` for the estimates that enter statistics.

    Those are all the fitted estimates of a model's parameter, except for `unexplained` units. If more than
    MAX_WIDE_SHARE of them have a wide interval, none is informative.
    """
    table, excluded_units = results.parameters, unexplained(results)
    units = table[list(results.per)].astype("str").itertuples(index=False, name=None)
    is_explained = np.array([unit not in excluded_units for unit in units])
    intervals = table[["model", "parameter", "low", "high"]].itertuples(index=False)
    is_wide = [
        is_wide_interval(results.models[model].parameter(name), low, high)
        for model, name, low, high in intervals
    ]
    table = table.assign(wide_interval=is_wide)
    is_candidate = table["estimate"].notna() & (table["status"] != "fixed") & is_explained
    candidates = table[is_candidate].groupby(["model", "parameter", "only"])
    wide_share = candidates["wide_interval"].transform("mean").reindex(table.index)
    return table.assign(informative=wide_share <= MAX_WIDE_SHARE)


def by_meaning(parameters: pd.DataFrame) -> pd.DataFrame:
    """Renames estimates that hold only somewhere, so that no statistic pools them with the others."""
    return parameters.assign(parameter=(parameters["parameter"] + " " + parameters["only"]).str.strip())


def informative_estimates(results: Results, model: str) -> pd.DataFrame:
    """One model's informative estimates, a row for each unit and parameter."""
    results.of(model)
    table = by_meaning(judged_estimates(results))
    return table[table["informative"] & (table["model"] == model)]


def person_estimates(results: Results, model: str) -> pd.DataFrame:
    """A row per participant and a column per parameter. An estimate that is not informative is missing."""
    columns = {parameter.name: pd.Series(dtype=float) for parameter in results.models[model].parameters}
    for name, rows in informative_estimates(results, model).groupby("parameter", sort=False):
        columns[str(name)] = per_person(rows, results)
    participants = dict.fromkeys(unit[0] for unit in results.of(model))
    return pd.DataFrame(columns).reindex(list(participants)).rename_axis("participant")


def per_person(rows: pd.DataFrame, results: Results) -> "pd.Series[float]":
    """One value a participant, from one parameter's estimates in each condition.

    They are averaged as departures from each condition's mean, so a missing condition shifts nobody.
    """
    conditions = [rows[name] for name in results.per[1:]]
    parameter = results.models[rows["model"].iloc[0]].parameter(rows["parameter"].iloc[0].split()[0])
    if not conditions or parameter is None:
        return rows.groupby("participant", sort=False)["estimate"].mean()
    scaled = rows["estimate"].map(parameter.to_unit)
    departures = scaled - scaled.groupby(conditions).transform("mean")
    means: pd.Series[float] = departures.groupby(rows["participant"], sort=False).mean() + scaled.mean()
    return means.map(parameter.from_unit)
