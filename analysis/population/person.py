"""One person's likelihood: an emulator for each cell, and a Gaussian that approximates their product."""

import copy
from collections.abc import Sequence
from typing import Self

import numpy as np
from scipy.linalg import eigvalsh

from hazardlab.analysis.model import Floats
from hazardlab.analysis.population.gaussians import (
    Gaussian,
    moments,
    student_draws,
    student_log_density,
    tempering,
)
from hazardlab.analysis.population.hierarchy import Layout
from hazardlab.analysis.population.likelihoods import ExactLikelihood, SimulatedLikelihood

KEPT_SHARE = 0.25  # of the draws that must stay effective in one step towards the likelihood
WEAKEST = 1e-3  # the least precision of a Gaussian likelihood, relative to the population's
MAX_PEAK_GAIN = 2  # nats by which a weak Gaussian's peak may lie above its value at the posterior mean
MAX_VARIANCE_RATIO = 3  # of the chains' draws to the Gaussian posterior, in any direction
DRAWS_PER_VALUE = 48
FIRST_STEPS, LATER_STEPS = 40, 3  # at most, in one round
EXPLORED_POINTS_PER_PARAMETER = 7  # of a simulated likelihood, in one step
FIRST_EXPLORATIONS, LEAST_FIRST_EXPLORATIONS = 9, 4
SAMPLED_WIDTH, EXPLORED_WIDTH = 1.15, 1.3  # in posterior SDs


class Person:
    def __init__(self, layout: Layout, cells: Sequence[ExactLikelihood], seed: int) -> None:
        self.layout, self.cells, self._rng = layout, cells, np.random.default_rng(seed)
        self._size = len(layout.parameter)
        self._freedom = max(1 + self._size, 5)  # of the t distribution from which points are drawn
        # The same draws serve every round, so that the rounds settle instead of jittering.
        self._standard = student_draws(DRAWS_PER_VALUE * self._size, self._size, self._freedom, self._rng)
        self._simulated = [cell for cell in cells if isinstance(cell, SimulatedLikelihood)]
        self._rounds = 0
        self.gaussian = Gaussian(np.zeros(self._size), 1e6 * np.eye(self._size))

    @property
    def is_simulated(self) -> bool:
        return bool(self._simulated)

    def match(self, population: Gaussian, explore: bool = False) -> Self:
        """Fit the Gaussian so that, under this population, it gives the posterior mean and covariance of
        the true likelihood (expectation propagation). Far from that it moves in tempered steps."""
        is_first, self._rounds = self._rounds == 0, self._rounds + 1
        if self._simulated and is_first:
            self._find_simulated_peak(population)
        elif self._simulated and explore:
            self._explore(population, is_first=False)
        for _ in range(FIRST_STEPS if is_first and not self._simulated else LATER_STEPS):
            if self._step(population):
                break
        return self

    def train(self, population: Gaussian, draws: Floats, point_count: int, is_from_chains: bool) -> Self:
        """Train each cell's emulator around these posterior draws, and match the Gaussian to the result."""
        for cell, own in zip(self.cells, self.layout.of_cell, strict=True) if point_count else ():
            cell.train(draws[:, own], point_count, self._rng)
        self.match(population)
        drawn, matched = moments(draws, np.zeros(len(draws))), population.times(self.gaussian)
        # Matching only sees near its own Gaussian, and can miss a bend or a plateau that the chains found.
        if is_from_chains and eigvalsh(drawn.covariance, matched.covariance).max() > MAX_VARIANCE_RATIO:
            self._set_gaussian(population, drawn.mean, drawn.precision - population.precision)
        return self

    def measure_errors(self, draws: Floats) -> Floats:
        """Of the emulators, as cells × replicates × draws."""
        rng = copy.deepcopy(self._rng)  # a worker does not return the person, so neither may change here
        cells = zip(self.cells, self.layout.of_cell, strict=True)
        return np.array([cell.measure_errors(draws[:, own], rng) for cell, own in cells])

    def _step(self, population: Gaussian) -> bool:
        """Returns whether the step went the whole way."""
        posterior = population.times(self.gaussian)
        points = posterior.spread(SAMPLED_WIDTH * self._standard)
        by_cell = [cell(points[:, own]) for cell, own in zip(self.cells, self.layout.of_cell, strict=True)]
        approximate = self.gaussian.log_shape(points)
        log_density = student_log_density(self._standard, self._freedom)
        log_weights = population.log_shape(points) + approximate - log_density
        log_ratio = np.sum(by_cell, axis=0) - approximate
        power = tempering(log_weights, log_ratio, KEPT_SHARE)
        # Both sets of moments come from the same points, so most of their error cancels.
        before, after = moments(points, log_weights), moments(points, log_weights + power * log_ratio)
        mean = posterior.mean + after.mean - before.mean
        self._set_gaussian(population, mean, self.gaussian.precision + after.precision - before.precision)
        return power == 1

    def _set_gaussian(self, population: Gaussian, mean: Floats, precision: Floats) -> None:
        """To one with about this precision, which gives this posterior mean."""
        root = np.linalg.cholesky(population.covariance)
        strengths, directions = np.linalg.eigh(root.T @ precision @ root)
        # A flat Gaussian with a slope has a distant peak, which would pull a wider population after it.
        shifts = np.abs(directions.T @ np.linalg.solve(root, mean - population.mean))
        strengths = np.maximum(strengths, np.minimum(shifts**2 / (2 * MAX_PEAK_GAIN), 1) + WEAKEST)
        covariance = (root @ directions / strengths) @ (root @ directions).T
        self.gaussian = Gaussian(
            mean + covariance @ population.precision @ (mean - population.mean), covariance
        )

    def _find_simulated_peak(self, population: Gaussian) -> None:
        for done in range(1, FIRST_EXPLORATIONS + 1):
            self._explore(population, is_first=True)
            if self._step(population) and done >= LEAST_FIRST_EXPLORATIONS:
                return
            self._step(population)

    def _explore(self, population: Gaussian, is_first: bool) -> None:
        posterior = population.times(self.gaussian)
        count = EXPLORED_POINTS_PER_PARAMETER * max(self.layout.of_cell.shape[1], 3)
        standard = student_draws(count, self._size, self._freedom, self._rng)
        points, region = (posterior.spread(EXPLORED_WIDTH * draws) for draws in (standard, self._standard))
        for cell, own in zip(self._simulated, self.layout.of_cell, strict=True):
            cell.explore(points[:, own], region[:, own], self._rng, is_first)
