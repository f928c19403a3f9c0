"""The linear mixed model that results from Gaussian likelihoods, compiled for one spread at a time.

Someone with fewer values than the others is padded with values that no data inform.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hazardlab.analysis.model import Floats
from hazardlab.analysis.population.linear_algebra import compiled, copy_into, factorise, solve_lower
from hazardlab.analysis.population.spread import Variances, compute_log_prior, unpack_spread


class ModelArrays(NamedTuple):
    sd_scales: Floats
    has_conditions: NDArray[np.bool_]
    prior_mean: Floats
    prior_sd: Floats
    constant: float  # the part of the log marginal likelihood that no spread changes
    # With a last axis of people:
    parameter: NDArray[np.uint64]  # of each value
    is_present: Floats  # 0 for padding
    loadings: Floats  # contrasts × values: from the contrasts to the log of the group's factor
    data: Floats  # columns × values: the design matrix, then the likelihood's mean less the prior prediction
    mean: Floats  # of the likelihood
    covariance: Floats
    root: Floats  # the Cholesky factor of that covariance
    precision: Floats


@compiled
def build_covariances(model: ModelArrays, variances: Variances) -> tuple[Floats, Floats]:
    """The factor r of each value, and the covariance of the likelihood's mean about the prediction."""
    parameter, loadings, is_present = model.parameter, model.loadings, model.is_present
    (size, person_count), (factor, sd_condition, contrasts) = parameter.shape, variances
    between, scales, covariance = np.dot(factor, factor.T), is_present.copy(), model.covariance.copy()
    for i in range(size):
        for person in range(person_count):
            log_scale = 0.0
            for index in range(len(contrasts)):
                log_scale += loadings[index, i, person] * contrasts[index]
            if log_scale:
                scales[i, person] = math.exp(log_scale)
            covariance[i, i, person] += is_present[i, person] * sd_condition[parameter[i, person]] ** 2
        for j in range(i + 1):  # only the lower triangle is read
            for person in range(person_count):
                shared = between[parameter[i, person], parameter[j, person]]
                covariance[i, j, person] += shared * scales[i, person] * scales[j, person]
    return scales, covariance


@compiled
def compute_normal_equations(model: ModelArrays, spreads: Floats) -> tuple[Floats, Floats]:
    """For each spread, with C a person's total covariance: the log prior less half the sum of log |C|, and
    the sum of dataᵀ C⁻¹ data."""
    count = len(model.data)
    log_weights, products = np.empty(len(spreads)), np.empty((len(spreads), count, count))
    for index in range(len(spreads)):
        spread = spreads[index]
        factor = build_covariances(model, unpack_spread(spread, model.sd_scales, model.has_conditions))[1]
        log_prior = compute_log_prior(spread, len(model.sd_scales), len(model.has_conditions))
        log_weights[index] = log_prior - factorise(factor) / 2
        columns = solve_lower(factor, model.data).reshape(count, -1)
        copy_into(products[index], np.dot(columns, columns.T))
    return log_weights, products
