"""One model fitted to one participant: the unit of work that is cached and sent to workers."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from hazardlab.analysis.fitting.intervals import Intervals, maximise_with_intervals
from hazardlab.analysis.fitting.monte_carlo import reported_estimate
from hazardlab.analysis.fitting.noisy_search import USUAL_TRIALS, NoisySearch
from hazardlab.analysis.fitting.peaks import find_peaks, joint_intervals
from hazardlab.analysis.fitting.scan import Scan
from hazardlab.analysis.fitting.search import maximise, refine
from hazardlab.analysis.fitting.space import Space
from hazardlab.analysis.model import Estimate, Floats, Model, MonteCarloModel, Predictions, Unidentified
from hazardlab.analysis.parameters import Values
from hazardlab.analysis.task import TaskAnalysis
from hazardlab.protocols.errors import UserError

MAX_PARAMETERS = 250
LEAST_STARTS, MOST_STARTS = 3, 6  # of an exact search
# A scan's evaluations: as many as the budget (in units of `cost_per_trial`) allows, within these limits.
# The upper one is per pair of free parameters.
SCAN_BUDGET, MIN_SCAN_EVALUATIONS, SCAN_EVALUATIONS_PER_PAIR = 1.5e7, 600, 600
HOPELESS = -1e12  # a log-likelihood that stands for -inf or NaN, which would derail an optimiser


@dataclass(frozen=True)
class Fit:
    values: Values  # of every parameter: free, fixed or held
    free: list[str]
    unidentified: dict[str, str]  # the reason for each
    narrowed: dict[str, str]  # where an estimate holds, if an unidentified parameter is folded into it
    at_bound: list[str]
    log_likelihood: float
    log_likelihood_se: float
    n_trials: int
    runs: int  # 0 if the likelihood is exact
    intervals: Intervals | None  # None until they have been worked out
    predictions: Predictions = field(repr=False)
    digest: str | None = None  # of all that went into it, if it is stored


@dataclass(frozen=True)
class Job:
    task: TaskAnalysis[Any]
    model: Model[Any]
    trials: pd.DataFrame = field(repr=False)
    fixed: Values
    seed: int
    runs: int | None = None
    effort: float = 1  # multiplies the search's budget
    has_regressors: bool = True
    fitted: Fit | None = None  # if given, the job adds its intervals, and adopts any higher peak they find

    @property
    def cost(self) -> float:
        """Very roughly, in seconds. It only orders jobs, and decides whether workers are worth starting."""
        is_search = any(parameter.name not in self.fixed for parameter in self.model.parameters)
        per_trial = 6e-4 if isinstance(self.model, MonteCarloModel) else 3e-5
        return (len(self.trials) + 2000) * per_trial * (1 if is_search else 0.1)

    def run(self) -> Fit:
        data, space, held = self._set_up()
        rng = np.random.default_rng(self.seed)
        intervals: Intervals | None = None
        searches: list[NoisySearch] = []
        if self.fitted:
            values, intervals = self._profile(data, space, self.fitted.values, rng)
            if values == self.fitted.values:
                return replace(self.fitted, intervals=intervals)
        else:
            values, searches = self._maximise(data, space, rng)
        if isinstance(self.model, MonteCarloModel):
            is_filter = self.model.has_true_likelihood
            intervals = joint_intervals(searches) if searches and is_filter else {}
            simulate = partial(_simulate, self.model, data, rng, values)
            estimate, error, runs = reported_estimate(simulate, len(self.trials), self.runs, is_filter)
            log_likelihood, predictions = float(estimate.log_probabilities.sum()), estimate.predictions
        else:
            error, runs = 0.0, 0
            log_likelihood = self.model.log_likelihood(data, values)
            predictions = self.model.predict(data, values)
        if not np.isfinite(log_likelihood):
            raise UserError("the log-likelihood is not a finite number at any parameters that were tried.")
        return Fit(
            values={one.name: float(values[one.name]) for one in self.model.parameters_for(data)},
            free=[parameter.name for parameter in space.free],
            unidentified={item.name: item.why for item in held},
            narrowed=dict(item.narrows for item in held if item.narrows),
            at_bound=[one.name for one in space.free if one.is_at_bound(values[one.name])],
            log_likelihood=log_likelihood,
            log_likelihood_se=error,
            n_trials=self._n_trials,
            runs=runs,
            intervals=intervals if self.model.has_true_likelihood else {},
            predictions=predictions | (self.model.regressors(data, values) if self.has_regressors else {}),
        )

    def estimates(self) -> Values:
        """The values that `run` finds for the free parameters, without the cost of all that it adds."""
        data, space, _ = self._set_up()
        values, _ = self._maximise(data, space, np.random.default_rng(self.seed))
        return {parameter.name: values[parameter.name] for parameter in space.free}

    @property
    def _n_trials(self) -> int:
        return int(self.model.answered(self.trials).sum())

    def _set_up(self) -> tuple[Any, Space, list[Unidentified]]:
        data = self.task.prepare(self.trials)
        parameters = self.model.parameters_for(data)
        held = [item for item in self.model.unidentified(data, self.fixed) if item.name not in self.fixed]
        known = {item.name: item.held_at for item in held} | self.fixed
        space = Space(
            [parameter for parameter in parameters if parameter.name not in known],
            {parameter.name: known[parameter.name] for parameter in parameters if parameter.name in known},
        )
        if self._n_trials <= len(space):
            raise UserError(f"{self._n_trials} responses are too few for {len(space)} free parameters.")
        if len(space) > MAX_PARAMETERS:
            raise UserError(
                f"{len(space)} parameters are past the limit of {MAX_PARAMETERS}. Fit fewer blocks."
            )
        return data, space, held

    def _maximise(
        self, data: Any, space: Space, rng: np.random.Generator
    ) -> tuple[Values, list[NoisySearch]]:
        model = self.model
        if not space.free:
            return space.held, []
        if not isinstance(model, MonteCarloModel):
            return self._maximise_exact(data, space, rng), []

        def evaluate(values: Values, runs: int) -> Floats:
            return _simulate(model, data, rng, values, runs).log_probabilities

        # The true likelihood comes from a particle filter, which needs more runs than the paper's average.
        most_runs = 2048 if model.has_true_likelihood else 1024
        searches = find_peaks(
            evaluate, space, len(self.trials), rng, self.effort, most_runs, model.starts(data)
        )
        return searches[0].best, searches

    def _maximise_exact(self, data: Any, space: Space, rng: np.random.Generator) -> Values:
        exact = partial(self._exact, data)
        # Little data is cheap to fit and has more local optima.
        starts = round(self.effort * np.clip(USUAL_TRIALS / self._n_trials, LEAST_STARTS, MOST_STARTS))
        best = maximise(exact, space, rng, starts, self.model.starts(data))
        scan = self._scan(data, space, best, rng)
        return max(best, refine(exact, space, scan.get_values(scan.points[0])), key=exact)

    def _profile(
        self, data: Any, space: Space, best: Values, rng: np.random.Generator
    ) -> tuple[Values, Intervals]:
        if not space.free:
            return best, {}
        scan = self._scan(data, space, best, rng)
        return maximise_with_intervals(partial(self._exact, data), space, best, scan)

    def _scan(self, data: Any, space: Space, best: Values, rng: np.random.Generator) -> Scan:
        def compute_log_likelihoods(columns: Mapping[str, Floats]) -> Floats:
            return np.fmax(self.model.log_likelihoods(data, columns), HOPELESS)

        affordable = SCAN_BUDGET / (self.model.cost_per_trial * len(self.trials))
        count = min(max(affordable, MIN_SCAN_EVALUATIONS), SCAN_EVALUATIONS_PER_PAIR * len(space) ** 2)
        return Scan(compute_log_likelihoods, space, [best], round(self.effort * count), rng)

    def _exact(self, data: Any, values: Values) -> float:
        total = self.model.log_likelihood(data, values)
        return total if total > HOPELESS else HOPELESS


def _simulate(
    model: MonteCarloModel[Any], data: Any, rng: np.random.Generator, values: Values, runs: int
) -> Estimate:
    return model.estimate(data, values, runs, int(rng.integers(2**63)))
