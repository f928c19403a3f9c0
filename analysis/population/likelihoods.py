"""One cell's log-likelihood on the link scale: the model's own, and the emulator that is trained on it."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

from hazardlab.analysis.fitting.monte_carlo import LEAST_RUNS, STRETCH, round_runs
from hazardlab.analysis.model import Floats, Model, MonteCarloModel
from hazardlab.analysis.parameters import Parameter, Values
from hazardlab.analysis.population.emulator import NEAR_MAXIMUM, Emulator, ScaleTables, Settings, fit_emulator
from hazardlab.analysis.population.gaussians import moments
from hazardlab.analysis.population.levels import sum_over_levels

IMPOSSIBLE = -1e9  # in place of NaN and minus infinity, which would derail the weights
CANDIDATE_WIDTHS, SIMULATED_WIDTHS = (1, 1.5, 1, 2.2), (1.2, 1.8)  # of training points, in posterior SDs
# An emulator may be off by so many nats at this share of the points. Each training halves the tolerance.
TOLERANCE, MIN_TOLERANCE, TOLERATED_SHARE = 0.1, 0.02, 0.05
MAX_PRIORITY = 1  # nats of error
# A false peak's points enter at most this far below the floor, as the emulator discounts lower values.
FALSE_PEAK_DEPTH = 6
PROBE_COUNT, PROBE_WIDTH, MAX_CHECKED_PROBES, MAX_FALSE_POINTS, MAX_PEAK_SEARCHES = 2000, 3, 256, 16, 4
# Of a simulated likelihood, which is evaluated in two replicates at each point:
NOISE_SD, NOISE_GROWTH = 0.6, 0.4  # the aim in nats, and the power of the stretches with which it grows
EXPLORING_NOISE_FACTOR = 3
PILOT_POINT_COUNT = 8
MIN_TRAINING_RUNS = 768  # over all stretches. Where the noise is small, precision is cheap
MAX_RUN_COUNT = 2048  # in a replicate, before effort multiplies it
MAX_POINTS_PER_PARAMETER = 96  # in one batch. Further effort goes into the runs
MAX_BIAS, MAX_VARIANCE = 0.5, 6  # of a stretch's log-likelihood
RESIDUAL_BIAS = 0.3  # the part of the bias that its correction may miss, as the noise is not Gaussian
SPLIT_COUNT = 3  # into halves, to measure the emulator's error
NEIGHBOUR_COUNT = 10  # points over which the noise is estimated


class ExactLikelihood:
    def __init__(
        self, model: Model[Any], data: Any, free: Sequence[Parameter], held: Values, tables: ScaleTables
    ) -> None:
        self.model, self.data, self.free, self.held, self.tables = model, data, free, held, tables
        self.emulator: Emulator | None = None
        self._evaluations = np.empty((0, len(free) + 2))  # each point, its log-likelihood and that one's SD
        self._settings: Settings = (1, 2, 0)
        self._training_count = 0

    def __call__(self, points: Floats) -> Floats:
        return self.emulator.predict(self.tables, points) if self.emulator else self._evaluate(points)

    def train(self, draws: Floats, count: int, rng: np.random.Generator) -> None:
        """Evaluate the model around these posterior draws, and give the emulator up to `count` more points:
        mostly those where it is wrong, which include false peaks and peaks that it lacks."""
        self._training_count += 1
        if self.emulator:
            self._correct_errors(draws, count, rng)
        else:
            points = _widen_draws(draws, CANDIDATE_WIDTHS, count, rng)
            self._refit(points, self._evaluate(points), np.zeros(count), draws)
        for _ in range(MAX_PEAK_SEARCHES):
            if not self._remove_false_peaks(rng):
                break

    def _correct_errors(self, draws: Floats, count: int, rng: np.random.Generator) -> None:
        tolerance = max(TOLERANCE * 2 ** (2 - self._training_count), MIN_TOLERANCE)
        points = np.unique(_widen_draws(draws, CANDIDATE_WIDTHS, len(draws), rng), axis=0)
        floor, exact, emulated = self._find_floor(draws), self._evaluate(points), self(points)
        errors = np.abs(np.maximum(exact, floor) - np.maximum(emulated, floor))
        if np.mean(errors > tolerance) < TOLERATED_SHARE:
            return
        priorities = np.minimum(errors, MAX_PRIORITY) / rng.exponential(size=len(errors))
        chosen = np.argsort(-priorities)[: min(count, np.sum(errors > tolerance))]
        values, region = self._mark_false_peaks(points, exact, draws)
        self._refit(points[chosen], values[chosen], np.zeros(len(chosen)), region)

    def _mark_false_peaks(self, points: Floats, values: Floats, draws: Floats) -> tuple[Floats, Floats]:
        """The values to train on, and the region. Draws that are partly from a false peak cannot be that."""
        floor = self._find_floor(draws)
        is_false = (self(points) > floor + NEAR_MAXIMUM / 2) & (values < floor)
        values = np.where(is_false, np.maximum(values, floor - FALSE_PEAK_DEPTH), values)
        return values, self._region if is_false.mean() > TOLERATED_SHARE else draws

    def _remove_false_peaks(self, rng: np.random.Generator) -> bool:
        """Searches the emulator widely, before a chain does. Returns whether it found one."""
        floor, (centre, covariance) = (
            self._find_floor(self._region),
            moments(self._region, np.zeros(len(self._region))),
        )
        probes = rng.multivariate_normal(centre, PROBE_WIDTH**2 * covariance, PROBE_COUNT, method="eigh")
        probes = probes[self(probes) > floor + NEAR_MAXIMUM / 2][:MAX_CHECKED_PROBES]
        exact = self._evaluate(probes) if len(probes) else np.empty(0)
        chosen = np.flatnonzero(exact < floor)[:MAX_FALSE_POINTS]
        if len(chosen):
            values = np.maximum(exact[chosen], floor - FALSE_PEAK_DEPTH)
            self._refit(probes[chosen], values, np.zeros(len(chosen)), self._region)
        return len(chosen) > 0

    def _find_floor(self, draws: Floats) -> float:
        """The log-likelihood below which the posterior has no mass."""
        return float(np.quantile(self(draws), 0.25)) - NEAR_MAXIMUM

    def measure_errors(self, points: Floats, rng: np.random.Generator) -> Floats:
        """The true log-likelihood less the emulator's, as one row."""
        return np.array([self._evaluate(points) - self(points)])

    def _evaluate(self, points: Floats) -> Floats:
        for index, parameter in enumerate(self.free):
            if parameter.levels:
                return sum_over_levels(self._evaluate_model, points, index, parameter)
        return self._evaluate_model(points)

    def _evaluate_model(self, points: Floats) -> Floats:
        return np.fmax(self.model.log_likelihoods(self.data, self._convert_points(points)), IMPOSSIBLE)

    def _refit(self, points: Floats, log_likelihoods: Floats, noise_sd: Floats, region: Floats) -> None:
        added = np.column_stack([self.tables.convert(points), log_likelihoods, noise_sd])
        self._evaluations, self._region = np.vstack([self._evaluations, added]), region
        self.emulator, self._settings = self._fit(self._evaluations, region)

    def _fit(self, rows: Floats, region: Floats) -> tuple[Emulator, Settings]:
        return fit_emulator(rows, self.tables.convert(region), self._training_count > 0, self._settings)

    def _convert_points(self, points: Floats) -> dict[str, Floats]:
        held = {name: np.full(len(points), value) for name, value in self.held.items()}
        return held | {p.name: p.from_link(column) for p, column in zip(self.free, points.T, strict=True)}


class SimulatedLikelihood(ExactLikelihood):
    """Too noisy to be used as it is, so even the search for its peak goes through the emulator."""

    model: MonteCarloModel[Any]
    _runs = LEAST_RUNS
    _stretch_count = 1

    def explore(self, points: Floats, region: Floats, rng: np.random.Generator, is_first: bool) -> None:
        """As `train`, with more noise. The first explorations, far from the peak, have the fewest runs."""
        if not is_first:
            self._adapt_runs(region, EXPLORING_NOISE_FACTOR, rng)
        self._refit(points, *self._simulate(points, self._runs, rng), region)

    def train(self, draws: Floats, count: int, rng: np.random.Generator) -> None:
        self._runs = max(self._runs, MIN_TRAINING_RUNS // self._stretch_count)
        self._adapt_runs(draws, 1, rng)
        # Where few runs are enough, the emulator's error is mostly misfit, which takes more points.
        count *= 2 if self._runs * self._stretch_count < 2 * MIN_TRAINING_RUNS else 1
        point_count = min(count, MAX_POINTS_PER_PARAMETER * len(self.free))
        points = _widen_draws(draws, SIMULATED_WIDTHS, point_count, rng)
        values, noise_sd = self._simulate(points, round_runs(self._runs * count / point_count), rng)
        if self._training_count:
            values, draws = self._mark_false_peaks(points, values, draws)
        else:  # the exploration's points are too noisy, and so too low, to keep
            self._evaluations = self._evaluations[:0]
        self._training_count += 1
        self._refit(points, values, noise_sd, draws)

    def measure_errors(self, points: Floats, rng: np.random.Generator) -> Floats:
        """Plausible errors. An emulator of half of the evaluations differs from that of all by as much as
        that one differs from the truth."""
        orders = (rng.permutation(self._evaluations) for _ in range(SPLIT_COUNT))
        halves = [half for order in orders for half in np.array_split(order, 2)]
        emulators = [self._fit(half, self._region)[0] for half in halves]
        bias = RESIDUAL_BIAS * float(np.median(self._evaluations[:, -1])) ** 2
        return np.array([each.predict(self.tables, points) for each in emulators]) - self(points) + bias

    def _adapt_runs(self, region: Floats, noise_factor: float, rng: np.random.Generator) -> None:
        """A particle filter's noise falls at no fixed rate, so the runs double until it is small enough."""
        noise_aim = noise_factor * NOISE_SD * self._stretch_count**NOISE_GROWTH
        while self._runs < MAX_RUN_COUNT:
            pilot = region[rng.choice(len(region), PILOT_POINT_COUNT)]
            if np.median(self._simulate(pilot, round_runs(self._runs), rng)[1]) <= noise_aim:
                break
            self._runs *= 2

    def _simulate(self, points: Floats, runs: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """Log-likelihoods, and their SDs."""
        columns, replicates = self._convert_points(points), []
        for row, seeds in enumerate(rng.integers(2**63, size=(len(points), 2)).tolist()):
            values = {name: float(column[row]) for name, column in columns.items()}
            replicates.append([self.model.estimate(self.data, values, runs, seed)[0] for seed in seeds])
        trials = np.fmax(replicates, IMPOSSIBLE)
        first, second = np.add.reduceat(trials, np.arange(0, trials.shape[2], STRETCH), axis=2).swapaxes(0, 1)
        self._stretch_count = first.shape[1]
        # The log of an unbiased estimate is too low by half its variance, which the replicates estimate. A
        # large difference means that one of them has collapsed, and then only the other one counts.
        variances = (first - second) ** 2 / 4
        log_mean = np.logaddexp(first, second) - math.log(2)
        log_likelihoods = np.minimum((first + second) / 2 + variances, log_mean + MAX_BIAS).sum(axis=1)
        scaled = points / (points.std(axis=0) + 1e-9)
        neighbours = np.argsort(cdist(scaled, scaled), axis=1)[:, :NEIGHBOUR_COUNT]
        return log_likelihoods, np.sqrt(
            np.minimum(variances, MAX_VARIANCE).sum(axis=1)[neighbours].mean(axis=1)
        )


def _widen_draws(draws: Floats, widths: Sequence[float], count: int, rng: np.random.Generator) -> Floats:
    """A sample of them, with some moved outwards into what the emulator may underestimate."""
    centre, points = draws.mean(axis=0), rng.choice(draws, count, replace=count > len(draws))
    return np.asarray(centre + (points - centre) * np.resize(widths, count)[:, None])
