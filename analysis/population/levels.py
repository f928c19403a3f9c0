"""A smooth likelihood for a parameter that acts only through discrete levels, such as `waiting_cost`.

Its own likelihood is a step function, which neither an emulator nor a gradient can follow. In the
hierarchical model, a small normal error is therefore added to a person's value before it selects a level.
"""

from collections.abc import Callable

import numpy as np
from scipy.special import log_ndtr

from hazardlab.analysis.model import Floats
from hazardlab.analysis.parameters import Parameter

ERROR_SD = 0.1  # in scales of the parameter's prior
NEGLIGIBLE = 12  # nats below the likeliest level, judged at typical values of the other parameters


def sum_over_levels(
    evaluate: Callable[[Floats], Floats], points: Floats, index: int, parameter: Parameter
) -> Floats:
    """`evaluate` gives log-likelihoods of points on the link scale. Column `index` is `parameter`."""
    prior, levels = parameter.population_prior, np.array(sorted(parameter.levels), float)
    spans = np.array([parameter.span(level) for level in levels])
    with np.errstate(divide="ignore"):
        linked, edges = prior.link.forward(levels), prior.link.forward((spans[:-1, 1] + spans[1:, 0]) / 2)
    scores = (np.r_[-np.inf, edges, np.inf] - points[:, [index]]) / (ERROR_SD * prior.scale)
    # Each level's probability, from the nearer tail, where it does not cancel.
    low, high = np.minimum(scores[:, :-1], -scores[:, 1:]), np.minimum(scores[:, 1:], -scores[:, :-1])
    log_weights = log_ndtr(high) + np.log(-np.expm1(log_ndtr(low) - log_ndtr(high)))

    def evaluate_levels(rows: Floats, values: Floats) -> Floats:
        rows[:, index] = values
        return evaluate(rows)

    guesses = log_weights + evaluate_levels(np.tile(np.median(points, axis=0), (len(levels), 1)), linked)
    rows, columns = np.nonzero(guesses >= guesses.max(axis=1, keepdims=True) - NEGLIGIBLE)
    terms = np.full(guesses.shape, -np.inf)
    terms[rows, columns] = log_weights[rows, columns] + evaluate_levels(points[rows], linked[columns])
    return np.asarray(np.logaddexp.reduce(terms, axis=1))
