"""The logistic fit to a switch curve."""

import math
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from hazardlab.analysis.model import Floats
from hazardlab.analysis.triangles.trials import Flags

MIDPOINTS, SLOPES, FLOORS = (-20, 20), (0.01, 20), (1e-4, 0.45)
MIN_TRIALS_PER_SIDE = 3  # with evidence for a switch, and against one
WITHIN_INTERVAL = 1.92  # the fall in log-likelihood at the end of a 95% interval

# The likelihood has several peaks and long plateaus, so a grid of curves shows where to start.
STEP, FARTHEST_MIDPOINT = 0.25, 10
EVIDENCE = np.arange(-20, 20 + STEP, STEP)
GRID = (
    np.arange(-FARTHEST_MIDPOINT, FARTHEST_MIDPOINT + STEP, STEP),
    np.array([0.01, 0.1, 0.25, 0.5, 0.8, 1.3, 2, 4, 8]),
    np.array([0.002, 0.02, 0.05, 0.09, 0.14, 0.2, 0.3, 0.4]),
)


class LogisticFit(NamedTuple):
    midpoint: float = math.nan
    slope: float = math.nan
    floor: float = math.nan
    open_interval: bool = False  # the midpoint's 95% interval reaches an end of the observed evidence


def logistic_curve(evidence: Floats, midpoint: Floats, slope: Floats, floor: Floats) -> Floats:
    """The floor takes up errors on the last trial, which would otherwise flatten and shift the curve."""
    return np.asarray(floor + (1 - 2 * floor) * expit(slope * (evidence - midpoint)))


def logistic_fit(evidence: Floats, switched: Flags) -> LogisticFit:
    """Whether there is a fit depends on the evidence alone, so the choices cannot select the estimates."""
    if min((evidence > 0).sum(), (evidence < 0).sum()) < MIN_TRIALS_PER_SIDE:
        return LogisticFit()
    curves, log_chances = _grid()
    cell = np.digitize(evidence, EVIDENCE[:-1] + STEP / 2) + len(EVIDENCE) * switched
    log_likelihood = np.bincount(cell, minlength=len(log_chances)).astype(np.float32) @ log_chances
    plausible = curves[log_likelihood > log_likelihood.max() - WITHIN_INTERVAL, 0]
    low, high = np.clip([evidence.min(), evidence.max()], -FARTHEST_MIDPOINT, FARTHEST_MIDPOINT)
    start, sign = curves[log_likelihood.argmax()], np.where(switched, 1, -1)
    midpoint, slope, floor = minimize(
        _loss_and_gradient, start, (evidence, sign), jac=True, bounds=[MIDPOINTS, SLOPES, FLOORS]
    ).x
    return LogisticFit(midpoint, slope, floor, bool(plausible.min() <= low or plausible.max() >= high))


@cache
def _grid() -> tuple[Floats, Floats]:
    """A row per curve, and each curve's log chance of a stay at each evidence, and then of a switch."""
    curves = np.stack(np.meshgrid(*GRID), axis=-1).reshape(-1, 3)
    p_switch = logistic_curve(EVIDENCE[:, None], *curves.T)
    return curves, np.log(np.vstack([1 - p_switch, p_switch])).astype(np.float32)


def _loss_and_gradient(curve: Floats, evidence: Floats, sign: Floats) -> tuple[float, Floats]:
    midpoint, slope, floor = curve
    core = expit(sign * slope * (evidence - midpoint))
    chance = floor + (1 - 2 * floor) * core  # of what the participant did
    pull = sign * (1 - 2 * floor) * core * (1 - core) / chance
    gradient = [slope * pull.sum(), -(pull * (evidence - midpoint)).sum(), ((2 * core - 1) / chance).sum()]
    return float(-np.log(chance).sum()), np.array(gradient)
