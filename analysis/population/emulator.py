"""An emulator of one cell's log-likelihood: Gaussian process regression, with a compiled mean.

A chain needs tens of thousands of evaluations, one after another. With an emulator they cost the same for
every model and every number of trials, and the model itself is evaluated a few hundred times, in batches.

The regression is on the parameters' search scales, from 0 to 1. There a log-likelihood is nearly quadratic,
and the plateaus of the link scales, such as ever smaller lapse rates, are single points.
"""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cho_factor, cho_solve
from scipy.spatial.distance import cdist

from hazardlab.analysis.model import Floats
from hazardlab.analysis.parameters import Parameter
from hazardlab.analysis.population.gaussians import stack_padded
from hazardlab.analysis.population.linear_algebra import compiled

TABLE_SIZE, TABLE_REACH = 4096, 16  # from the link scale to the search scale; in scales of the prior
# The kernel is a quadratic plus amplitude² / (1 + distance² / length²). Distances are in posterior SDs.
QUADRATIC_LEVEL, QUADRATIC_VARIANCE = 5.0, 1.0
AMPLITUDES, LENGTHS = (1.0, 4.0, 16.0, 64.0), (1.5, 3.0, 6.0, 12.0)
ROUGHNESS_SDS = (0.02, 0.1, 0.5)  # nats that no smooth surface explains
# The shape far below the maximum matters little, and must not bend the fit near it. Each nat beyond
# NEAR_MAXIMUM adds FAR_DISCOUNT to an evaluation's SD.
NEAR_MAXIMUM, FAR_DISCOUNT = 6, 0.25
MIN_REGION_SD = 0.002  # on the search scale, for a posterior that lies at a bound
PRIOR_CURVATURE = 0.5  # of the mean function. A likelihood's lies between 0 and the posterior's, which is 1
CEILING_MARGIN = 2  # nats above the best evaluation
TRUSTED_DISTANCE = 3  # from the nearest evaluation. Beyond it the surface falls, so that it has no false peak

Settings = tuple[int, int, int]  # indices into AMPLITUDES, LENGTHS and ROUGHNESS_SDS


class ScaleTables(NamedTuple):
    """For each parameter, its search scale at evenly spaced values of its link scale."""

    start: Floats
    step: Floats
    unit: Floats

    def convert(self, points: Floats) -> Floats:
        positions, knots = (points - self.start) / self.step, np.arange(TABLE_SIZE)
        return np.column_stack([np.interp(x, knots, y) for x, y in zip(positions.T, self.unit, strict=True)])


def build_scale_tables(parameters: Sequence[Parameter]) -> ScaleTables:
    reach = np.linspace(-TABLE_REACH, TABLE_REACH, TABLE_SIZE)
    linked = np.array([p.population_prior.centre + p.population_prior.scale * reach for p in parameters])
    unit = [
        [parameter.to_unit(value) for value in parameter.from_link(row).tolist()]
        for parameter, row in zip(parameters, linked, strict=True)
    ]
    return ScaleTables(linked[:, 0].copy(), linked[:, 1] - linked[:, 0], np.array(unit))


class Emulator(NamedTuple):
    """Each array has a first axis of cells, so that one call can evaluate a whole study."""

    centre: Floats
    whitening: Floats  # from the search scales to posterior SDs about the centre
    quadratic: Floats  # a form in those coordinates, followed by 1
    knots: Floats  # parameters × evaluations, in the same coordinates
    weights: Floats
    knot_count: NDArray[np.int64]
    squared_length: Floats
    ceiling: Floats

    def predict(self, tables: ScaleTables, points: Floats) -> Floats:
        """At many points of the first cell."""
        return np.asarray(
            evaluate_emulator(self, tables, np.zeros(len(points), np.int64), points.copy(), False)[0]
        )


def stack_emulators(emulators: Sequence[Emulator]) -> Emulator:
    return Emulator(*(stack_padded([array[0] for array in field]) for field in zip(*emulators, strict=True)))


def fit_emulator(
    evaluations: Floats, region: Floats, is_posterior: bool, start: Settings
) -> tuple[Emulator, Settings]:
    """A row of `evaluations` is a point, its log-likelihood and that one's SD.

    The points are on the search scales, as are the draws in `region`, which are from the posterior or else
    from a search for it. The kernel's settings climb from `start` to a maximum of the marginal likelihood.
    """
    points, log_likelihoods, noise_sd = evaluations[:, :-2], evaluations[:, -2], evaluations[:, -1]
    centre, covariance = region.mean(axis=0), np.atleast_2d(np.cov(region.T))
    covariance += 1e-4 * np.diag(np.diag(covariance)) + MIN_REGION_SD**2 * np.eye(len(centre))
    whitening = np.linalg.inv(np.linalg.cholesky(covariance))
    knots = (points - centre) @ whitening.T
    best = float(np.max(log_likelihoods - noise_sd))
    residuals = np.maximum(log_likelihoods - best, -1e4)
    squared_norms, floor = (knots**2).sum(axis=1), -float(NEAR_MAXIMUM)
    if is_posterior:  # the population can hold it far below the likelihood's maximum
        floor = min(floor, np.quantile(residuals[squared_norms <= np.median(squared_norms)], 0.1) - 2)
    variances = noise_sd**2 + (FAR_DISCOUNT * np.minimum(residuals + noise_sd - floor, 0)) ** 2
    residuals += PRIOR_CURVATURE * squared_norms / 2
    features = np.column_stack([knots, np.full(len(knots), QUADRATIC_LEVEL)])
    quadratic, distances = (
        QUADRATIC_VARIANCE * (features @ features.T) ** 2,
        cdist(knots, knots, "sqeuclidean"),
    )
    solutions: dict[Settings, tuple[float, Floats]] = {}

    def compute_loss(settings: Settings) -> float:
        if settings not in solutions:
            amplitude, length, roughness = _decode_settings(settings)
            kernel = (amplitude * length) ** 2 / (length**2 + distances)
            kernel += quadratic
            kernel.flat[:: len(kernel) + 1] += variances + roughness**2 + 1e-10 * np.diag(quadratic)
            factor = cho_factor(kernel.T, lower=True, overwrite_a=True, check_finite=False)
            weights = cho_solve(factor, residuals, check_finite=False)
            solutions[settings] = residuals @ weights / 2 + np.log(np.diag(factor[0])).sum(), weights
        return solutions[settings][0]

    settings = start
    while (better := min(_list_neighbours(settings), key=compute_loss)) != settings:
        settings = better
    (amplitude, length, _), weights = _decode_settings(settings), solutions[settings][1]
    form = QUADRATIC_VARIANCE * (features.T * weights) @ features
    form[-1] *= QUADRATIC_LEVEL
    form[:, -1] *= QUADRATIC_LEVEL
    form += np.diag([*[-PRIOR_CURVATURE / 2] * len(centre), best])
    ceiling = best + CEILING_MARGIN
    fields = (
        centre,
        whitening,
        form,
        knots.T,
        weights * (amplitude * length) ** 2,
        len(knots),
        length**2,
        ceiling,
    )
    return Emulator(*(np.array([field], order="C") for field in fields)), settings


def _decode_settings(settings: Settings) -> tuple[float, float, float]:
    return AMPLITUDES[settings[0]], LENGTHS[settings[1]], ROUGHNESS_SDS[settings[2]]


def _list_neighbours(settings: Settings) -> list[Settings]:
    """It comes first, so that a tie ends the climb."""
    grid = product(range(len(AMPLITUDES)), range(len(LENGTHS)), range(len(ROUGHNESS_SDS)))
    steps = {(1, 0, 0), (0, 1, 0), (0, 0, 1), (1, 1, 0)}
    steps |= {(-a, -b, -c) for a, b, c in steps}
    a, b, c = settings
    return [settings, *(other for other in grid if (other[0] - a, other[1] - b, other[2] - c) in steps)]


@compiled
def evaluate_emulator(
    emulator: Emulator, tables: ScaleTables, cells: NDArray[np.int64], points: Floats, with_gradient: bool
) -> tuple[Floats, Floats]:
    """The log-likelihood and its gradient at each row of `points`, which are on the link scales, in the
    matching one of `cells`."""
    size, knots, weights, whitening = points.shape[1], emulator.knots, emulator.weights, emulator.whitening
    values, gradients = np.empty(len(cells)), np.zeros(points.shape)
    # Sums over knots go to BLAS. Without fastmath, a loop that sums would not vectorise.
    distances, pulls, ones = np.empty(weights.shape[1]), np.empty(weights.shape[1]), np.ones(weights.shape[1])
    inverses = np.empty(weights.shape[1])
    offsets, slopes, position, gradient = (
        np.empty(size),
        np.empty(size),
        np.ones(size + 1),
        np.empty(size + 1),
    )
    for row in range(len(cells)):
        cell = cells[row]
        for k in range(size):
            knot = min(max((points[row, k] - tables.start[k]) / tables.step[k], 0.0), TABLE_SIZE - 1.001)
            low, high = tables.unit[k, int(knot)], tables.unit[k, int(knot) + 1]
            offsets[k] = low + (knot - int(knot)) * (high - low) - emulator.centre[cell, k]
            slopes[k] = (high - low) / tables.step[k]
            position[k] = 0.0
            for j in range(k + 1):
                position[k] += whitening[cell, k, j] * offsets[j]
        value = 0.0
        for k in range(size + 1):
            gradient[k] = 0.0
            for j in range(size + 1):
                gradient[k] += 2 * emulator.quadratic[cell, k, j] * position[j]
            value += gradient[k] * position[k] / 2
        count, squared_length = emulator.knot_count[cell], emulator.squared_length[cell]
        for j in range(count):
            distances[j] = squared_length
        for k in range(size):
            coordinate = position[k]
            for j in range(count):
                distances[j] += (coordinate - knots[cell, k, j]) ** 2
        near_count = 0
        for j in range(count):
            inverses[j] = 1 / distances[j]
            pulls[j] = weights[cell, j] * inverses[j] * inverses[j]
            near_count += distances[j] < squared_length + TRUSTED_DISTANCE**2
        value += np.dot(weights[cell, :count], inverses[:count])
        values[row] = min(value, emulator.ceiling[cell])
        if value > emulator.ceiling[cell]:
            gradient[:], pulls[:] = 0.0, 0.0
        if near_count == 0:
            nearest = np.argmin(distances[:count])
            distance = np.sqrt(distances[nearest] - squared_length)
            values[row] -= (distance - TRUSTED_DISTANCE) ** 2
            pulls[nearest] += 1 - TRUSTED_DISTANCE / distance
        if not with_gradient:
            continue
        total_pull = np.dot(pulls[:count], ones[:count])
        for k in range(size):
            total = gradient[k] - 2 * (
                position[k] * total_pull - np.dot(pulls[:count], knots[cell, k, :count])
            )
            for j in range(k + 1):
                gradients[row, j] += total * whitening[cell, k, j] * slopes[j]
    return values, gradients
