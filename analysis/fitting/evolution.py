"""Evolutionary search, for likelihoods whose steps and local maxima stop a gradient method."""

import numpy as np

from hazardlab.analysis.fitting.space import BatchSurface
from hazardlab.analysis.model import Floats

MIN_STEP_SD, MAX_STEP_SD = 0.004, 0.3  # as shares of a parameter's range
DIFFERENTIAL_SHARE = 0.5
GENERATION_SIZE = 28
BEST_COUNT, BEST_RANGE = 10, 2  # the best points are at most this many, within this many nats of the highest


class Population:
    """Every point evaluated so far, in descending order of log-likelihood."""

    def __init__(self, surface: BatchSurface, points: Floats) -> None:
        self._surface = surface
        self.points, self.log_likelihoods = points[:0], np.empty(0)
        self._add_points(points)

    def evolve(self, generation_count: int, parent_count: int, rng: np.random.Generator) -> None:
        for _ in range(generation_count):
            self._add_points(mutate_points(rng.choice(self.points[:parent_count], GENERATION_SIZE), rng))

    def get_best_points(self) -> Floats:
        count = int(np.sum(self.log_likelihoods >= self.log_likelihoods[0] - BEST_RANGE))
        return self.points[: min(count, BEST_COUNT)]

    def _add_points(self, points: Floats) -> None:
        log_likelihoods = np.append(self.log_likelihoods, self._surface(points))
        order = np.argsort(-log_likelihoods, kind="stable")
        self.points, self.log_likelihoods = np.vstack([self.points, points])[order], log_likelihoods[order]


def mutate_points(parents: Floats, rng: np.random.Generator) -> Floats:
    """One child per parent, in the unit cube.

    Some children move along the difference between two parents, which follows a ridge. The others take a
    Gaussian step in a random subset of coordinates, with a log-uniform SD because peaks differ in width.
    """
    count, dimension = parents.shape
    differences = rng.random((count, 1)) * (rng.permutation(parents) - rng.permutation(parents))
    step_sds = np.exp(rng.uniform(np.log(MIN_STEP_SD), np.log(MAX_STEP_SD), parents.shape))
    is_moved = rng.random(parents.shape) < min(0.5, 3 / dimension)
    is_moved[np.arange(count), rng.integers(dimension, size=count)] = True
    is_differential = (rng.random((count, 1)) < DIFFERENTIAL_SHARE) & differences.any(axis=1, keepdims=True)
    steps = np.where(is_differential, differences, is_moved * rng.normal(0, step_sds))
    return np.clip(parents + steps, 0, 1)
