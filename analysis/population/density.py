"""The joint posterior of the population and every person's values, and its gradient.

Its coordinates would be standard normal if each likelihood equalled its Gaussian. That serves people whose
data say much and people whose data say little alike, where a centred or a non-centred model serves only one.

- A `point` is the spread and the coefficients, whitened by a reference Gaussian.
- Each person's `noise` makes a draw a of their deviations from the prior, and a draw b of their Gaussian's
  error. With y and E that Gaussian's mean and covariance, and C the sum of E and the population's
  covariance, their values are y − b − E·w, where w = C⁻¹(y − b − x·β − a). That is Matheron's rule.

The posterior is then the Gaussian model's, times each person's ratio of emulated to Gaussian likelihood. So
the Gaussians decide how quickly a chain mixes, and not what it converges to.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hazardlab.analysis.model import Floats
from hazardlab.analysis.population.emulator import Emulator, ScaleTables, evaluate_emulator
from hazardlab.analysis.population.linear_algebra import compiled, copy_into, factorise, invert, multiply
from hazardlab.analysis.population.marginal import ModelArrays, build_covariances
from hazardlab.analysis.population.spread import (
    LOG_ROOT_TWO_PI,
    Variances,
    compute_log_prior,
    compute_spread_gradient,
    unpack_spread,
)


class Target(NamedTuple):
    model: ModelArrays
    emulator: Emulator
    tables: ScaleTables
    cell_person: NDArray[np.int64]
    cell_values: NDArray[np.int64]  # cells × parameters: which of the person's values hold there
    reference_mean: Floats
    reference_root: Floats


class PopulationState(NamedTuple):
    """All that follows from a point. Arrays of people's values have a last axis of people."""

    log_weight: float  # the Gaussian model's posterior density, over the reference's
    spread: Floats
    offsets: Floats  # the coefficients, less their prior means
    variances: Variances
    scales: Floats  # r
    inverse: Floats  # C⁻¹
    residual: Floats  # y − x·β
    solved: Floats  # C⁻¹(y − x·β)


class PeopleState(NamedTuple):
    log_ratios: Floats
    values: Floats
    deviations: Floats  # r·u
    solved: Floats  # w
    gradients: Floats  # of the log ratios, with respect to the values


@compiled
def evaluate_population(target: Target, point: Floats) -> PopulationState:
    model, unwhitened = target.model, target.reference_mean + np.dot(target.reference_root, point)
    count = len(model.prior_sd)
    spread, offsets = unwhitened[:-count].copy(), unwhitened[-count:] - model.prior_mean
    variances = unpack_spread(spread, model.sd_scales, model.has_conditions)
    scales, factor = build_covariances(model, variances)
    log_weight = model.constant - factorise(factor) / 2 + len(spread) * LOG_ROOT_TWO_PI
    log_weight += compute_log_prior(spread, len(model.sd_scales), len(model.has_conditions))
    inverse = invert(factor)
    predicted = np.dot(offsets, model.data[:count].reshape(count, -1))
    residual = model.data[count] - predicted.reshape(model.mean.shape)
    solved = multiply(inverse, residual)
    log_weight -= np.dot(residual.ravel(), solved.ravel()) / 2
    for i in range(count):
        log_weight -= (offsets[i] / model.prior_sd[i]) ** 2 / 2
    for i in range(len(point)):
        log_weight += point[i] ** 2 / 2 + math.log(target.reference_root[i, i])
    return PopulationState(log_weight, spread, offsets, variances, scales, inverse, residual, solved)


@compiled
def evaluate_people(
    target: Target, population: PopulationState, noise: Floats, with_gradient: bool
) -> PeopleState:
    """`noise` has a row for each value's error b, then for each value's e, then for each parameter's u."""
    model, cell_person, cell_values = target.model, target.cell_person, target.cell_values
    parameter, is_present, (size, person_count) = model.parameter, model.is_present, model.mean.shape
    scales, sd_condition = population.scales, population.variances.sd_condition
    error, own = multiply(model.root, noise[:size]), np.dot(population.variances.factor, noise[2 * size :])
    deviations, rest = np.empty(error.shape), population.residual - error
    for i in range(size):
        for person in range(person_count):
            k = parameter[i, person]
            deviations[i, person] = scales[i, person] * own[k, person]
            of_condition = is_present[i, person] * sd_condition[k] * noise[size + i, person]
            rest[i, person] -= deviations[i, person] + of_condition
    solved = multiply(population.inverse, rest)
    offsets = -error - multiply(model.covariance, solved)
    values, gradients = model.mean + offsets, multiply(model.precision, offsets)
    log_ratios, points = np.zeros(person_count), np.empty(cell_values.shape)
    for i in range(size):
        for person in range(person_count):
            log_ratios[person] += offsets[i, person] * gradients[i, person] / 2
    cells = np.arange(len(cell_person))
    for cell in cells:
        for k in range(points.shape[1]):
            points[cell, k] = values[cell_values[cell, k], cell_person[cell]]
    log_likelihoods, slopes = evaluate_emulator(target.emulator, target.tables, cells, points, with_gradient)
    for cell in cells:
        log_ratios[cell_person[cell]] += log_likelihoods[cell]
        for k in range(points.shape[1]):
            gradients[cell_values[cell, k], cell_person[cell]] += slopes[cell, k]
    return PeopleState(log_ratios, values, deviations, solved, gradients)


@compiled
def compute_gradients(
    target: Target, point: Floats, noise: Floats, population: PopulationState, people: PeopleState
) -> tuple[Floats, Floats]:
    """Of the log weight plus the log ratios, with respect to the point and to the noise."""
    model, scales, inverse = target.model, population.scales, population.inverse
    parameter, is_present, loadings = model.parameter, model.is_present, model.loadings
    (size, person_count), (factor, sd_condition, contrasts) = parameter.shape, population.variances
    # `pull` is the gradient with respect to a, and v and w are as in the states.
    pull = multiply(inverse, multiply(model.covariance, people.gradients))
    v, w, deviations, between = population.solved, people.solved, people.deviations, np.dot(factor, factor.T)
    by_noise, by_own = np.empty(noise.shape), np.zeros((len(factor), person_count))
    by_between, by_log_scale = np.zeros(factor.shape), pull * deviations
    by_condition = np.zeros(len(factor))
    copy_into(by_noise[:size], multiply(model.root, pull - people.gradients, True))
    for person in range(person_count):
        for i in range(size):
            k = parameter[i, person]
            by_own[k, person] += pull[i, person] * scales[i, person]
            by_noise[size + i, person] = pull[i, person] * sd_condition[k]
            by_condition[k] += pull[i, person] * noise[size + i, person]
            for j in range(i + 1):
                # Twice the gradient with respect to one entry of the population's covariance.
                entry = pull[i, person] * w[j, person] + pull[j, person] * w[i, person]
                entry += v[i, person] * v[j, person] - inverse[i, j, person]
                if j == i:
                    by_condition[k] += is_present[i, person] * entry * sd_condition[k]
                entry *= scales[i, person] * scales[j, person] * (0.5 if j == i else 1.0)
                by_between[k, parameter[j, person]] += entry
                by_log_scale[i, person] += entry * between[k, parameter[j, person]]
                by_log_scale[j, person] += entry * between[k, parameter[j, person]]
    copy_into(by_noise[2 * size :], np.dot(factor.T, by_own))
    by_factor = (
        np.dot(by_between, factor) + np.dot(by_between.T, factor) + np.dot(by_own, noise[2 * size :].T)
    )
    by_contrast = np.empty(len(contrasts))
    for index in range(len(contrasts)):
        by_contrast[index] = np.dot(loadings[index].ravel(), by_log_scale.ravel())
    by_variances = Variances(by_factor, by_condition, by_contrast)
    by_spread = compute_spread_gradient(
        population.spread, model.has_conditions, population.variances, by_variances
    )
    count = len(model.prior_sd)
    by_coefficient = np.dot(model.data[:count].reshape(count, -1), (pull + v).ravel())
    by_coefficient -= population.offsets / model.prior_sd**2
    return point + np.dot(np.concatenate((by_spread, by_coefficient)), target.reference_root), by_noise
