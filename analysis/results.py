"""What `fit` returns, and what every analysis starts from."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import pandas as pd

from hazardlab.analysis.fitting.job import Fit
from hazardlab.analysis.model import Model, rivals
from hazardlab.analysis.options import Options
from hazardlab.analysis.tables.reading import Dataset
from hazardlab.analysis.task import TaskAnalysis
from hazardlab.analysis.units import Unit as Unit
from hazardlab.analysis.units import unit_columns
from hazardlab.protocols.errors import UserError, as_called

if TYPE_CHECKING:
    from hazardlab.analysis.declared import Declaration
    from hazardlab.analysis.population.summary import Population

TRIAL_LABELS = ("session", "phase", "block", "trial")


class Unsupported(UserError):
    """The data or the fitted models do not allow this analysis. The report prints the reason and goes on."""


@dataclass(frozen=True, repr=False)
class Results:
    """What `fit` returns.

    Attributes
    ----------
    fits, trials
        A row per fit, and a row per trial and model.
    effects, cells, pooled, draws, evidence
        The population's tables. They are empty without a formula.
    notes, failures
        What was left out or mended, and the fits that failed.
    """

    dataset: Dataset
    options: Options
    units: dict[Unit, pd.DataFrame]  # the trials that were fitted
    models: dict[str, Model[Any]]
    found: dict[tuple[Unit, str], Fit]
    failures: list[str]
    notes: list[str]
    populations: dict[str, "Population"] = field(default_factory=dict)  # by model, given a formula
    declaration: "Declaration | None" = None  # from `analyze` on a study's folder
    chance_sessions: pd.DataFrame | None = None  # excluded from the populations, and still fitted separately

    @property
    def task(self) -> TaskAnalysis[Any]:
        return self.dataset.task

    @property
    def per(self) -> tuple[str, ...]:
        """The columns that name a unit: the participant, then any conditions that are fitted apart."""
        return unit_columns(self.task, self.options)

    @property
    def ranked(self) -> list[str]:
        """The models that may be compared, because they score the same responses."""
        return rivals(self.models)

    @property
    def simulated(self) -> bool:
        return bool(self.dataset.sessions["simulated"].fillna(False).all())

    @property
    def exclusions(self) -> pd.DataFrame:
        """The study's exclusions, then those by the rule `chance`, which only hierarchical models apply."""
        tables = [self.declaration.exclusions if self.declaration else None, self.chance_sessions]
        empty = pd.DataFrame(columns=["participant", "session", "rule", "reason"], dtype="str")
        return pd.concat([empty, *(table for table in tables if table is not None)], ignore_index=True)

    @cached_property
    def participants(self) -> list[str]:
        return list(dict.fromkeys(unit[0] for unit in self.units))

    def identify(self, unit: Unit) -> dict[str, str]:
        """The columns that name a unit in a table."""
        return dict(zip(self.per, unit, strict=True))

    def of(self, model: str) -> dict[Unit, Fit]:
        fits = {unit: fit for (unit, name), fit in self.found.items() if name == model}
        if not fits:
            raise Unsupported(f"It needs the {model} model, which was not fitted.")
        return fits

    def require(self, *columns: str) -> None:
        trials = self.dataset.trials
        if missing := [name for name in columns if name not in trials or trials[name].isna().all()]:
            raise Unsupported(f"It needs the column {' and '.join(missing)}, which the data lack.")

    def __repr__(self) -> str:
        counts = f"participants: {len(self.participants)}; failures: {len(self.failures)}"
        return f"<Results of {', '.join(self.models)}; {counts}>"

    def only(self, participant: str) -> "Results":
        units = {unit: trials for unit, trials in self.units.items() if unit[0] == participant}
        sessions = self.dataset.sessions
        dataset = replace(
            self.dataset,
            trials=pd.concat(units.values()),
            sessions=sessions[sessions["participant"] == participant],
            inputs={},
        )
        found = {
            (unit, name): self.found[unit, name]
            for unit in units
            for name in self.models
            if (unit, name) in self.found
        }
        return replace(self, dataset=dataset, units=units, found=found)

    @cached_property
    def fits(self) -> pd.DataFrame:
        """The table in fits.csv."""
        front, parameters, flags = [], [], []
        simulated = self.dataset.sessions.groupby("participant")["simulated"].max()
        for (unit, model), fit in self.found.items():
            k, n, deviance = len(fit.free), fit.n_trials, -2 * fit.log_likelihood
            front.append(
                self.identify(unit)
                | {"model": model, "n_trials": n, "n_parameters": k, "log_likelihood": fit.log_likelihood}
                | {"log_likelihood_se": fit.log_likelihood_se, "aic": deviance + 2 * k}
                | {"bic": deviance + k * math.log(n)}
            )
            parameters.append(fit.values | dict.fromkeys(fit.unidentified, math.nan))
            flags.append(
                {
                    "aicc": deviance + 2 * k + (2 * k * (k + 1) / (n - k - 1) if n > k + 1 else math.nan),
                    "likelihood": self.models[model].likelihood or "exact",
                    "runs": fit.runs,
                    "fixed": " ".join(
                        name for name in fit.values if name not in {*fit.free, *fit.unidentified}
                    ),
                    "at_bound": " ".join(fit.at_bound),
                    "unidentified": " ".join(fit.unidentified),
                    "simulated": simulated[unit[0]],
                    "scores": " ".join(self.models[model].scores),
                }
            )
        table = pd.concat([pd.DataFrame(part) for part in (front, parameters, flags)], axis="columns")
        return self.with_groups(table.astype({"simulated": "boolean"}))

    @cached_property
    def parameters(self) -> pd.DataFrame:
        """A row per fit and parameter, with its 95% interval if that has been worked out."""
        rows = []
        for (unit, model), fit in self.found.items():
            for name, value in fit.values.items():
                low, high = (fit.intervals or {}).get(name, (math.nan, math.nan))
                parameter = self.models[model].parameter(name)
                bounds = parameter.bounds if parameter else (-math.inf, math.inf)
                ends = {"below": low <= bounds[0], "above": high >= bounds[1]}
                rows.append(
                    self.identify(unit)
                    | {
                        "model": model,
                        "parameter": name,
                        "estimate": math.nan if name in fit.unidentified else value,
                    }
                    | {"low": low, "high": high, "open": " and ".join(end for end in ends if ends[end])}
                    | {"status": _status(fit, name), "only": fit.narrowed.get(name, "")}
                )
        return pd.DataFrame(rows)

    def with_groups(self, table: pd.DataFrame) -> pd.DataFrame:
        """Adds the columns of participants.tsv."""
        groups = self.dataset.participants
        renamed = groups.rename(columns={name: f"participant_{name}" for name in table.columns})
        return table if groups.empty else table.join(renamed, on="participant")

    def predictions(self, unit: Unit, model: str) -> pd.DataFrame:
        """One fit's rows of trials.csv: the trial's labels, the models' columns, then the input's others."""
        trials, predicted = self.units[unit].reset_index(drop=True), self.found[unit, model].predictions
        labels = trials.filter(list(dict.fromkeys([*self.per, *TRIAL_LABELS])))
        own = {"model": model} | {name: predicted.get(name, math.nan) for name in self._predicted}
        others = trials.drop(columns=labels.columns).rename(columns={name: f"input_{name}" for name in own})
        return pd.concat([labels, pd.DataFrame(own, index=trials.index), others], axis="columns")

    @cached_property
    def _predicted(self) -> list[str]:
        return list(dict.fromkeys(name for fit in self.found.values() for name in fit.predictions))

    @property
    def trials(self) -> pd.DataFrame:
        """The table in trials.csv."""
        return pd.concat([self.predictions(*key) for key in self.found], ignore_index=True)

    @property
    def effects(self) -> pd.DataFrame:
        """The posterior of each term, on its parameter's link scale."""
        return _stacked([population.effects for population in self.populations.values()])

    @property
    def cells(self) -> pd.DataFrame:
        """Each cell of the design, in its parameter's own units."""
        return _stacked([population.cells for population in self.populations.values()])

    @property
    def pooled(self) -> pd.DataFrame:
        """Each participant's partly pooled estimates."""
        return _stacked([population.pooled for population in self.populations.values()])

    @property
    def draws(self) -> pd.DataFrame:
        """The Markov chains' draws, with a column for each model, parameter and term."""
        drawn = [one.draws for one in self.populations.values() if not one.draws.empty]
        if not drawn:
            return pd.DataFrame()
        tables = [table.drop(columns=".draw").set_index([".chain", ".iteration"]) for table in drawn]
        joined = pd.concat(tables, axis="columns", join="inner").reset_index()
        joined.insert(2, ".draw", range(1, len(joined) + 1))
        return joined

    @property
    def evidence(self) -> pd.DataFrame:
        """The log evidence of each model for the whole population, best first.

        `below_best` compares the `ranked`. It is empty if one of them failed, since that may be the best.
        """
        rows = [(name, one.log_evidence, one.log_evidence_se) for name, one in self.populations.items()]
        rows += [(name, math.nan, math.nan) for name in self.failed_populations if self.populations]
        table = pd.DataFrame(rows, columns=["model", "log_evidence", "log_evidence_se"])
        comparable = table["log_evidence"].where(table["model"].isin(self.ranked))
        is_complete = not set(self.failed_populations) & set(self.ranked)
        table = table.assign(below_best=comparable.max() - comparable if is_complete else math.nan)
        return table.loc[comparable.sort_values(ascending=False).index].reset_index(drop=True)

    @property
    def failed_populations(self) -> list[str]:
        """The models that were to have a population, and have none."""
        return [name for name in self.models if name not in self.populations] if self.options.formulas else []


def describe_failures(reasons: Mapping[Any, str], purpose: str = "") -> list[str]:
    """A line for each failed fit. The keys start with a unit and a model's name."""
    aside = f" ({purpose})" if purpose else ""
    return [as_called(f"{', '.join(key[0])}, {key[1]}{aside}: {why}") for key, why in reasons.items()]


def _stacked(tables: list[pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()


def _status(fit: Fit, name: str) -> str:
    if name in fit.unidentified:
        return f"not identified: {fit.unidentified[name]}"
    return "at bound" if name in fit.at_bound else "fitted" if name in fit.free else "fixed"
