"""How far the emulators' errors move the posterior and the evidence."""

import math
from typing import NamedTuple

import numpy as np

from hazardlab.analysis.model import Floats

MAX_ERROR = 2  # nats. The effect of a larger one is far from linear
NEARLY_WORST = 0.7
NOISE_SDS = 3  # by which a shift that all cells share must exceed the draws' noise


class EmulationError(NamedTuple):
    terms: Floats  # of each one's mean, in posterior SDs
    cells: Floats  # the most that each adds to the squared error of one of the worst terms
    log_evidence_shift: float
    log_evidence_se: float


def propagate_errors(errors: Floats, terms: Floats, is_exact: bool) -> EmulationError:
    """`errors` is cells × replicates × draws, and `terms` is draws × terms.

    The two halves of the draws are independent. Exact errors correct the evidence, while those of a simulated
    likelihood only show their plausible size.
    """
    levels = np.median(errors, axis=2, keepdims=True)
    shapes = np.clip(errors - levels, -MAX_ERROR, MAX_ERROR)
    # To first order, a change in a cell's log-likelihood shifts a mean by their covariance.
    first, second = (
        shape @ (half - half.mean(axis=0)) / terms.std(axis=0) / len(half)
        for shape, half in zip(np.split(shapes, 2, axis=2), np.split(terms, 2), strict=True)
    )
    # A product of the halves is free of the draws' noise. A bias that cells share adds up faster.
    by_cell = (first * second).mean(axis=1)
    independent = np.maximum(by_cell.sum(axis=0), 0)
    noise = np.sqrt(((first - second).mean(axis=1) ** 2).sum(axis=0)) / 2
    shared = np.maximum(np.abs((first + second).mean(axis=1).sum(axis=0)) / 2 - NOISE_SDS * noise, 0)
    of_terms, ratios = np.sqrt(np.maximum(independent, shared**2)), np.exp(shapes)
    shares = np.maximum(by_cell[:, of_terms >= NEARLY_WORST * of_terms.max()], 0).max(axis=1)
    shifts = levels[:, :, 0] + np.log(ratios.mean(axis=2))
    if is_exact:
        return EmulationError(
            of_terms, shares, float(shifts.sum()), math.sqrt(ratios.var(axis=2).sum() / len(terms))
        )
    return EmulationError(
        of_terms, shares, 0.0, math.sqrt((shifts**2).mean(axis=1).sum() + shifts.mean(axis=1).sum() ** 2)
    )
