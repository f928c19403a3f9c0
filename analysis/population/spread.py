"""The spread: a population's variance parameters as one vector, and its prior.

The vector holds, in this order:

1. For each SD, participants' first, the square root of its ratio to the prior's scale. On that scale the
   posterior is nearly Gaussian, whether or not the SD is close to 0.
2. The inverse hyperbolic tangents of the partial correlations, row by row.
3. The contrasts between the groups' log SDs, in units of their prior SD.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hazardlab.analysis.model import Floats
from hazardlab.analysis.population.linear_algebra import compiled

LKJ_SHAPE = 2
GROUP_LOG_SD_SCALE = 0.71  # so that the log of the ratio of two groups' SDs has a prior SD of 1
LOG_ROOT_TWO_PI = math.log(2 * math.pi) / 2


class Variances(NamedTuple):
    factor: Floats  # the Cholesky factor of the covariance of participants' deviations
    sd_condition: Floats
    contrasts: Floats


@compiled
def unpack_spread(spread: Floats, sd_scales: Floats, has_conditions: NDArray[np.bool_]) -> Variances:
    size = len(has_conditions)
    factor, sd_condition = np.zeros((size, size)), np.zeros(size)
    condition_index, index = size, len(sd_scales)
    for row in range(size):
        if has_conditions[row]:
            sd_condition[row] = sd_scales[condition_index] * spread[condition_index] ** 2
            condition_index += 1
        remainder = sd_scales[row] * spread[row] ** 2  # the row's length, which its entries use up in turn
        for column in range(row):
            factor[row, column] = remainder * math.tanh(spread[index])
            remainder /= math.cosh(spread[index])
            index += 1
        factor[row, row] = remainder
    return Variances(factor, sd_condition, spread[index:].copy())


@compiled
def compute_log_prior(spread: Floats, sd_count: int, parameter_count: int) -> float:
    """Half-normal SDs, LKJ correlations and normal contrasts, as a density of the vector."""
    total, index = 0.0, sd_count
    for root in spread[:sd_count]:
        if not root > 0:
            return -np.inf
        total += math.log(4 * root) - root**4 / 2 - LOG_ROOT_TWO_PI
    for row in range(parameter_count):
        for column in range(row):
            shape = get_beta_shape(parameter_count, column)
            log_beta = 2 * math.lgamma(shape) - math.lgamma(2 * shape)
            total -= 2 * shape * math.log(math.cosh(spread[index])) + (2 * shape - 1) * math.log(2) + log_beta
            index += 1
    for contrast in spread[index:]:
        total -= contrast**2 / 2 + LOG_ROOT_TWO_PI
    return total


@compiled
def compute_spread_gradient(
    spread: Floats, has_conditions: NDArray[np.bool_], variances: Variances, gradients: Variances
) -> Floats:
    """Of the log prior plus a function whose `gradients` are given with respect to the `variances`."""
    size, factor, gradient = len(has_conditions), variances.factor, np.empty(len(spread))
    condition_index, index = size, size + has_conditions.sum()
    for sd_index in range(index):
        gradient[sd_index] = 1 / spread[sd_index] - 2 * spread[sd_index] ** 3
    for row in range(size):
        if has_conditions[row]:
            effect = gradients.sd_condition[row] * variances.sd_condition[row]
            gradient[condition_index] += 2 * effect / spread[condition_index]
            condition_index += 1
        # From the diagonal backwards: the effect of scaling all later entries, and their squared length.
        later, squared_length = gradients.factor[row, row] * factor[row, row], factor[row, row] ** 2
        for column in range(row - 1, -1, -1):
            partial, own = math.tanh(spread[index + column]), gradients.factor[row, column]
            gradient[index + column] = own * math.sqrt(squared_length * (1 - partial**2))
            gradient[index + column] -= partial * (later + 2 * get_beta_shape(size, column))
            later += own * factor[row, column]
            squared_length += factor[row, column] ** 2
        gradient[row] += 2 * later / spread[row]
        index += row
    for offset in range(len(spread) - index):
        gradient[index + offset] = gradients.contrasts[offset] - spread[index + offset]
    return gradient


@compiled
def get_beta_shape(parameter_count: int, column: int) -> float:
    """Under LKJ the partial correlations are independent betas (Lewandowski, Kurowicka and Joe 2009)."""
    return LKJ_SHAPE + (parameter_count - 2 - column) / 2
