"""Gaussians, weighted draws, and the measures of them that matching a likelihood needs."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import chdtri, gammaln, ndtri, softmax
from scipy.stats.qmc import Sobol

from hazardlab.analysis.model import Floats


class Gaussian(NamedTuple):
    mean: Floats
    covariance: Floats

    @property
    def precision(self) -> Floats:
        return np.asarray(np.linalg.inv(self.covariance), float)

    def log_shape(self, points: Floats) -> Floats:
        """The log-density, less its value at the mean."""
        offsets = points - self.mean
        return np.asarray(-0.5 * ((offsets @ self.precision) * offsets).sum(axis=1))

    def times(self, other: "Gaussian") -> "Gaussian":
        """The posterior, if one is a prior and the other a likelihood."""
        gain = np.linalg.solve(self.covariance + other.covariance, self.covariance).T
        covariance = gain @ other.covariance
        return Gaussian(self.mean + gain @ (other.mean - self.mean), (covariance + covariance.T) / 2)

    def spread(self, standard: Floats) -> Floats:
        """Moves draws from round the origin, on a unit scale, to this mean and covariance."""
        return np.asarray(self.mean + standard @ np.linalg.cholesky(self.covariance).T)


def moments(points: Floats, log_weights: Floats) -> Gaussian:
    weights = softmax(log_weights)
    mean = weights @ points
    offsets = points - mean
    return Gaussian(mean, (offsets.T * weights) @ offsets)


def effective_size(log_weights: Floats) -> float:
    """How many independent draws these weighted ones are worth."""
    weights = np.exp(log_weights - log_weights.max())
    return float(weights.sum() ** 2 / (weights @ weights))


def tempering(log_weights: Floats, log_ratio: Floats, kept_share: float) -> float:
    """The largest power of the ratio, up to 1, that leaves this share of the draws effective."""
    least, power = kept_share * effective_size(log_weights), 1.0
    while effective_size(log_weights + power * log_ratio) < least and power > 1e-12:
        power *= 0.7
    return power


def stack_padded(arrays: Sequence[NDArray[Any]]) -> NDArray[Any]:
    """One array for compiled code, with zeros where one of them is shorter than another."""
    shape = [max(lengths) for lengths in zip(*(array.shape for array in arrays), strict=True)]
    stacked = np.zeros((len(arrays), *shape), arrays[0].dtype)
    for index, array in enumerate(arrays):
        stacked[index, ...][tuple(slice(length) for length in array.shape)] = array
    return stacked


def student_draws(count: int, size: int, freedom: float, rng: np.random.Generator) -> Floats:
    """Evenly spread draws of a multivariate t, whose heavy tails cover what a Gaussian would miss."""
    uniform = Sobol(size + 1, rng=rng).random_base2(math.ceil(math.log2(count)))[:count].clip(1e-9, 1 - 1e-9)
    return np.asarray(ndtri(uniform[:, :-1]) * np.sqrt(freedom / chdtri(freedom, uniform[:, -1:])))


def student_log_density(standard: Floats, freedom: float) -> Floats:
    size = standard.shape[1]
    constant = gammaln((freedom + size) / 2) - gammaln(freedom / 2) - size / 2 * math.log(freedom * math.pi)
    return np.asarray(constant - (freedom + size) / 2 * np.log1p((standard**2).sum(axis=1) / freedom))
