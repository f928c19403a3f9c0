"""Which model explains whom best."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from hazardlab.analysis.results import Results, Unit, Unsupported
from hazardlab.analysis.statistics import median_interval, select_models
from hazardlab.analysis.summaries.limits import unexplained
from hazardlab.analysis.summaries.signed_rank import signed_rank
from hazardlab.analysis.words import listed

TIE_ERRORS = 2  # a difference within this many standard errors is a tie
NARROW = 2  # a lead in the criterion that is no tie, but is weak evidence
# How far short of the peak a search typically ends, in log-likelihood.
EXACT_SEARCH_ERROR, SIMULATED_SEARCH_ERROR = 0.05, 1.0
SELECTION_COLUMNS = ["best", "tied_best", "narrowly_best", "frequency", "protected_exceedance"]
SIGNED_RANK_FIELDS = ["w", "p", "pseudomedian", "pseudomedian_low", "pseudomedian_high"]


class Scores(NamedTuple):
    """A row per participant (and condition of the task), and a column per model. Lower is better."""

    values: pd.DataFrame
    errors: pd.DataFrame

    def part(self, rows: "pd.Index[str]") -> "Scores":
        return Scores(self.values.loc[rows], self.errors.loc[rows])

    def behind(self, model: str) -> pd.DataFrame:
        """How much worse each model is than this one, and 0 where that is a tie."""
        differences = self.values.sub(self.values[model], axis="index")
        variance = (self.errors**2).add(self.errors[model] ** 2, axis="index")
        return differences.where(differences.abs() > TIE_ERRORS * variance**0.5, 0.0)

    def leaders(self) -> pd.DataFrame:
        """True for each row's best model, and for any that ties with it."""
        best = self.values.to_numpy().argmin(axis=1)[:, None]
        best_error = np.take_along_axis(self.errors.to_numpy(), best, axis=1)
        behind = self.values.sub(self.values.min(axis="columns"), axis="index")
        return behind.le(TIE_ERRORS * (self.errors**2 + best_error**2) ** 0.5)

    def narrow_wins(self) -> "pd.Series[int]":
        """For how many each model is best, by more than a tie but less than NARROW."""
        leading, behind = self.leaders(), self.values.sub(self.values.min(axis="columns"), axis="index")
        is_narrow = (leading.sum(axis="columns") == 1) & ((behind < NARROW).sum(axis="columns") > 1)
        return leading[is_narrow].sum()

    def tie_margins(self) -> tuple[float, float]:
        """The smallest and the largest margin of a tie between two models, at their median errors."""
        errors = np.sort(self.errors.median())
        return TIE_ERRORS * math.hypot(*errors[:2]), TIE_ERRORS * math.hypot(*errors[-2:])

    def wins(self) -> pd.DataFrame:
        leading = self.leaders()
        alone = leading.sum(axis="columns") == 1
        return pd.DataFrame({"best": leading[alone].sum(), "tied_best": leading[~alone].sum()})


def ranked_models(results: Results) -> list[str]:
    """The fitted models that score the same responses as the first. No others can be ranked with them."""
    fitted = {name for _, name in results.found}
    return [name for name in results.ranked if name in fitted]


def find_failed_fits(results: Results) -> dict[str, list[Unit]]:
    """For each ranked model with a failed fit, the units that lack it. Each might favour that model."""
    failed = {
        name: [unit for unit in results.units if (unit, name) not in results.found] for name in results.ranked
    }
    return {name: units for name, units in failed.items() if units}


def require_complete_fits(results: Results) -> None:
    """Raise `Unsupported` if a failed fit leaves the best model undetermined."""
    failed = find_failed_fits(results)
    if failed and len(results.ranked) > 1:
        fits = (f"{name} (for {listed(map(' '.join, units))})" for name, units in failed.items())
        raise Unsupported(f"It needs every model's fit to every participant, and {listed(fits)} failed.")


def task_conditions(results: Results) -> list[str]:
    """Conditions that the task always fits apart. Each has a comparison of its own."""
    return list(results.task.fitted_per[1:])


def fit_errors(fits: pd.DataFrame) -> "pd.Series[float]":
    """The error of each log-likelihood: that of its simulation and that of the search for its peak."""
    search = np.where(fits["runs"] > 0, SIMULATED_SEARCH_ERROR, EXACT_SEARCH_ERROR)
    return (fits["log_likelihood_se"] ** 2 + np.where(fits["n_parameters"] > 0, search, 1e-6) ** 2) ** 0.5


def scores(results: Results, column: str | None = None, by: Sequence[str] | None = None) -> Scores:
    """A criterion and its error, summed over a participant's fits within the conditions `by`.

    A fit counts if some model explains its choices. A participant who lacks a fit has no row, because a sum
    over the remaining fits could favour another model.
    """
    models, per = ranked_models(results), list(results.per)
    fits = results.fits.assign(variance=(2 * fit_errors(results.fits)) ** 2)
    useless = unexplained(results)
    fits = fits[[unit not in useless for unit, _ in results.found]].set_index([*per, "model"])
    units = pd.DataFrame([unit for unit in results.units if unit not in useless], columns=per).set_index(per)
    values = pd.DataFrame(fits[column or results.task.criterion].unstack()).reindex(
        units.index, columns=models
    )
    variances = pd.DataFrame(fits["variance"].unstack()).reindex(index=values.index, columns=models)
    person = ["participant", *(task_conditions(results) if by is None else by)]
    totals = values.groupby(person).sum(skipna=False).dropna()
    return Scores(totals, variances.groupby(person).sum().reindex(totals.index) ** 0.5)


def by_condition(found: Scores) -> list[tuple[dict[str, str], Scores]]:
    """Each part has one row a participant."""
    conditions = [str(name) for name in found.values.index.names[1:]]
    if not conditions:
        return [({}, found)]
    return [
        (dict(zip(conditions, map(str, levels), strict=True)), found.part(rows.index))
        for levels, rows in found.values.groupby(conditions, sort=False)
    ]


def model_comparison(results: Results) -> pd.DataFrame:
    """Compare the models across participants, each of whom counts once.

    Parameters
    ----------
    results
        What `fit` returned, with at least two models that score the same responses.

    Returns
    -------
    DataFrame
        A row per model, and per condition if the task has its own: for how many it was `best` or
        `tied_best`, how far it is behind the `reference` model, and its estimated `frequency` in the
        population with its `protected_exceedance` probability. `narrowly_best` counts wins by less than 2.
        `pseudomedian` is the Hodges-Lehmann estimate of the difference, whose interval matches `wilcoxon_p`.
        If any fit failed, the counts of wins, `frequency` and `protected_exceedance` are missing.

    Examples
    --------
    >>> analysis.model_comparison(results).set_index("model")["best"]
    """
    if len(ranked_models(results)) < 2:
        require_complete_fits(results)
        raise Unsupported("It needs at least two models that score the same responses.")
    found, aic = scores(results), scores(results, "aic").values
    if found.values.empty:
        raise Unsupported("It needs a participant who has every model's fit, and whom some model explains.")
    usual, criterion = results.task.reference_model, results.task.criterion
    reference = usual if usual and usual in found.values else str(found.values.sum().idxmin())
    tables = []
    for condition, part in by_condition(found):
        differences = part.values.sub(part.values[reference], axis="index")
        columns = {
            "n": len(differences),
            **part.wins(),
            "narrowly_best": part.narrow_wins(),
            "reference": reference,
            f"median_{criterion}_difference": differences.median(),
            "median_low": differences.apply(lambda own: median_interval(own)[0]),
            "median_high": differences.apply(lambda own: median_interval(own)[1]),
            "lower_quartile": differences.quantile(0.25),
            "upper_quartile": differences.quantile(0.75),
            "median_aic_difference": aic.sub(aic[reference], axis="index").loc[differences.index].median(),
            **_signed_ranks(part.behind(reference)),
            **_frequencies(part),
        }
        table = pd.DataFrame(columns).rename_axis("model").reset_index()
        tables.append(table.assign(**condition)[[*condition, *table.columns]])
    table = pd.concat(tables, ignore_index=True)
    return table.assign(**dict.fromkeys(SELECTION_COLUMNS, math.nan)) if find_failed_fits(results) else table


def best_model(results: Results) -> str:
    """The model that is most common among the participants, over all conditions."""
    require_complete_fits(results)
    found = scores(results, by=[])
    if found.values.empty:
        raise Unsupported("It needs a participant whom some model explains.")
    return str(_frequencies(found)["frequency"].idxmax())


def best_models(results: Results) -> dict[tuple[str, ...], list[str]]:
    """The best model, or those that tie, by participant and the task's conditions.

    A participant with a failed fit has none.
    """
    found = scores(results)
    if found.values.empty or ranked_models(results) != results.ranked:
        return {}
    keys = found.values.index.to_frame().itertuples(index=False, name=None)
    leading = found.leaders().to_numpy()
    return {key: list(found.values.columns[row]) for key, row in zip(keys, leading, strict=True)}


def _signed_ranks(differences: pd.DataFrame) -> pd.DataFrame:
    """A row per model, which is empty if it ties with the reference for everyone."""
    tests = {name: signed_rank(own)._asdict() for name, own in differences.items() if own.any()}
    table = pd.DataFrame(list(tests.values()), list(tests), SIGNED_RANK_FIELDS, dtype=float)
    return table.rename(columns={"w": "wilcoxon_w", "p": "wilcoxon_p"}).reindex(differences.columns)


def _frequencies(found: Scores) -> pd.DataFrame:
    behind = found.values.sub(found.values.min(axis="columns"), axis="index").mask(found.leaders(), 0.0)
    selection = select_models(-behind.to_numpy() / 2)
    columns = {"frequency": selection.frequency, "protected_exceedance": selection.protected_exceedance}
    return pd.DataFrame(columns, index=behind.columns)
