"""Maximising a simulated likelihood with few evaluations.

Each round fits a smooth surrogate to the evaluations so far. Walkers spread over wherever its log-likelihood
may be high, and the next evaluations are made where they stand. Early rounds use few runs. SciPy then finds
the maximum of the surrogate, and not that of the noise.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from hazardlab.analysis.fitting.evolution import Population
from hazardlab.analysis.fitting.intervals import DROP, ROUGH_TOLERANCE, Intervals, profile_intervals
from hazardlab.analysis.fitting.monte_carlo import LEAST_RUNS, round_runs, spread
from hazardlab.analysis.fitting.space import Space, Surface, optimise_batched
from hazardlab.analysis.fitting.surrogate import Surrogate
from hazardlab.analysis.model import Floats
from hazardlab.analysis.parameters import Values

Evaluation = Callable[[Values, int], Floats]  # per-trial log-probabilities from a number of runs


class Stage(NamedTuple):
    share_of_runs: float  # of the last stage's
    least_rounds: int
    most_rounds: int


STAGES = (Stage(0, 8, 16), Stage(1 / 4, 4, 6), Stage(1, 3, 5))
NOISE_WANTED = 0.8  # nats per evaluation in the last stage, as far as `most_runs` allows
# Before each stage, the noise is measured by repeating the best point with a share of the final runs.
NOISE_REPEATS, NOISE_SHARE_OF_RUNS = 3, 1 / 4
SETTLED = 0.3  # nats that a stage's last round may still gain; more if a third of the noise is more
# A session with fewer trials than usual leaves time for more runs, up to the root of this factor.
USUAL_TRIALS, MOST_SCARCITY = 8000, 16

WALKERS, STEPS = 100, 15
TEMPERATURE = 1  # any warmer, and the walkers leave a narrow high ridge for a broad low one
FIRST_VARIANCE = 1 / 25  # of the region of interest, along each axis of the unit cube
REGION_RENEWAL = 0.6  # the weight of the walkers' latest spread in that region
BATCHES_KEPT = 22  # the surrogate's cost is cubic in its points, so it sees only the nearest

# Posterior SDs added to the surrogate's mean: explore boldly, choose with care, and widen the intervals.
EXPLORING, CHOOSING, BOUNDING = 2, -0.5, 1
# Past this many nats, a posterior SD counts against a place: the walkers left it alone, so it is a guess.
MOST_POSTERIOR_SD = 3

# For a search that stays near a population's best points.
LOCAL_STAGES = (Stage(1, 4, 7),)
LOCAL_SD, LOCAL_RADIUS, LOCAL_TEMPERATURE = 0.015, 0.25, 0.4


def compute_scarcity(trial_count: int) -> float:
    return min(max(USUAL_TRIALS / trial_count, 1), MOST_SCARCITY)


class NoisySearch:
    def __init__(
        self,
        evaluate: Evaluation,
        space: Space,
        trials: int,
        rng: np.random.Generator,
        effort: float = 1,
        most_runs: int = 2048,
        population: Population | None = None,
    ) -> None:
        """Given a `population`, the search reuses its evaluations and stays near its best points."""
        self._around = population.get_best_points() if population else None
        self._evaluate, self._space, self._rng, self._most_runs = evaluate, space, rng, most_runs
        self._batch = round((2 * len(space) + 2) * math.sqrt(effort))  # evaluations per round
        self._run_factor = math.sqrt(effort)
        self._least_runs = round_runs(LEAST_RUNS * math.sqrt(compute_scarcity(trials)) * self._run_factor)
        self._points, self._log_likelihoods, self._runs = np.empty((0, len(space))), np.empty(0), np.empty(0)
        self._walkers = self._scatter(WALKERS)
        self._covariance = np.eye(len(space)) * FIRST_VARIANCE
        self._stages: tuple[Stage, ...] = STAGES
        self._temperature: float = TEMPERATURE
        if population:
            # A distant point may lie on another peak, which would attract the search.
            is_near = cdist(population.points, population.get_best_points()).min(axis=1) < LOCAL_RADIUS
            self._points = population.points[is_near]
            self._log_likelihoods = population.log_likelihoods[is_near]
            self._runs = np.full(len(self._points), float(LEAST_RUNS))
            self._covariance = np.atleast_2d(np.cov(self._walkers.T))
            self._stages, self._temperature = LOCAL_STAGES, LOCAL_TEMPERATURE

    def run(self) -> Values:
        self._add(self._scatter(2 * self._batch), self._least_runs)
        self._best = self._points[self._log_likelihoods.argmax()]
        self._one_run_sd = 0.0
        for stage in self._stages:
            self._measure_noise(self._runs_for(NOISE_SHARE_OF_RUNS))
            runs = self._runs_for(stage.share_of_runs)
            negligible = max(SETTLED, self._one_run_sd / math.sqrt(runs) / 3)
            self._update()
            for rounds in range(1, stage.most_rounds + 1):
                self._add(self._propose(), runs)
                gain = self._update()
                if gain < negligible and rounds >= stage.least_rounds:
                    break
        self._verify_best()
        return self.best

    @property
    def best(self) -> Values:
        return self._space.values(self._best)

    def intervals(self) -> Intervals:
        space = self._space

        def generous(values: Values) -> float:
            (mean,), (sd,) = self._surrogate.predict(space.point(values)[None])
            return float(mean + MOST_POSTERIOR_SD - abs(BOUNDING * sd - MOST_POSTERIOR_SD))

        return profile_intervals(generous, space, self.best, self._surface(0)(self._best))

    def _verify_best(self) -> None:
        """Set `height` from fresh evaluations, and replace the surrogate's maximum if a rival is higher.

        A surrogate can smooth a sharp peak away, or extrapolate to a maximum that does not exist.
        """
        ranked = self._points[np.argsort(-self._log_likelihoods)]
        candidates, runs = [self._best, ranked[0]], self._runs_for(1)
        if self._around is not None:
            candidates.append(self._around.mean(axis=0))
        repeats = (self._add(np.tile(point, (NOISE_REPEATS, 1)), runs) for point in candidates)
        heights = np.array([np.sum(evaluations) / NOISE_REPEATS for evaluations in repeats])
        gain, standard_error = (
            heights.max() - heights[0],
            self._one_run_sd * math.sqrt(2 / NOISE_REPEATS / runs),
        )
        index = int(heights.argmax()) if gain > min(standard_error, DROP) else 0
        self._best, self.height = candidates[index], float(heights[index])
        if gain > DROP:  # the surrogate has left the peak, so it cannot give the intervals
            spread_of_best = np.cov(ranked[: 3 * self._batch].T)
            self._covariance = spread_of_best + LOCAL_SD**2 * np.eye(len(self._space))
            self._fit_surrogate(self._best)

    def _scatter(self, count: int) -> Floats:
        if self._around is not None:
            return _reflected(self._rng.normal(self._rng.choice(self._around, count), LOCAL_SD))
        return np.vstack(
            [draw(count // 2, self._rng) for draw in (self._space.typical, self._space.anywhere)]
        )

    def _surface(self, sds: float) -> Surface:
        return lambda point: float(self._surrogate.confidence_bound(point[None], sds)[0])

    def _runs_for(self, share: float) -> int:
        final = min((self._one_run_sd / NOISE_WANTED) ** 2, self._most_runs) * self._run_factor
        return max(self._least_runs, round_runs(share * final))

    def _add(self, points: Floats, runs: int) -> list[Floats]:
        evaluations = [self._evaluate(self._space.values(point), runs) for point in points]
        self._points = np.vstack([self._points, points])
        self._log_likelihoods = np.append(self._log_likelihoods, [one.sum() for one in evaluations])
        self._runs = np.append(self._runs, [runs] * len(points))
        return evaluations

    def _measure_noise(self, runs: int) -> None:
        repeats = self._add(np.tile(self._best, (NOISE_REPEATS, 1)), runs)
        self._one_run_sd = spread(repeats) * math.sqrt(runs)

    def _update(self) -> float:
        """Refit the surrogate, and move the walkers and the best point. Returns what that point gained."""
        centre = self._walkers.mean(axis=0)
        self._covariance = (1 - REGION_RENEWAL) * self._covariance + REGION_RENEWAL * np.cov(self._walkers.T)
        self._fit_surrogate(centre)
        self._walk()
        before = self._surface(CHOOSING)(self._best)
        after, self._best = self._maximum(CHOOSING, np.vstack([self._best, self._walkers, self._points]))
        return after - before

    def _fit_surrogate(self, centre: Floats) -> None:
        offsets = self._points - centre
        distances = (np.linalg.solve(self._covariance, offsets.T).T * offsets).sum(axis=1)
        near = np.argsort(distances)[: BATCHES_KEPT * self._batch]
        noise_sd = self._one_run_sd / np.sqrt(self._runs[near])
        self._surrogate = Surrogate(
            self._points[near], self._log_likelihoods[near], noise_sd, centre, self._covariance
        )

    def _maximum(self, sds: float, starts: Floats) -> tuple[float, Floats]:
        start = starts[self._surrogate.confidence_bound(starts, sds).argmax()]
        return optimise_batched(partial(self._surrogate.confidence_bound, sds=sds), start, ROUGH_TOLERANCE)

    def _walk(self) -> None:
        """Metropolis steps along the differences between walkers, which follow a ridge of any direction."""
        rng, walkers = self._rng, self._walkers
        current = self._surrogate.confidence_bound(walkers, EXPLORING)
        for _ in range(STEPS):
            moved = walkers + rng.random((WALKERS, 1)) * (rng.permutation(walkers) - rng.permutation(walkers))
            moved = _reflected(moved)
            proposed = self._surrogate.confidence_bound(moved, EXPLORING)
            accepted = proposed - current > -self._temperature * rng.exponential(size=WALKERS)
            walkers[accepted], current[accepted] = moved[accepted], proposed[accepted]

    def _propose(self) -> Floats:
        """The best point, the most promising one, and where some walkers stand."""
        drawn = self._rng.choice(self._walkers, self._batch - 2, replace=False)
        return np.vstack([self._best, self._maximum(EXPLORING, self._walkers)[1], drawn])


def _reflected(points: Floats) -> Floats:
    """At the bounds."""
    return np.asarray(1 - np.abs(1 - np.abs(points)))
