"""The few threshold curves that an optimal player of the tokens task can have."""

import functools
from dataclasses import dataclass

import numpy as np

from hazardlab.analysis.thresholds.tokens import Floats, log_odds_thresholds, max_waiting_leads, motifs

HIGHEST_COST = 0.5  # no jump can add more than this to the chance of being right
RESOLUTION = 1e-9


@dataclass(frozen=True)
class Curve:
    """Every waiting cost from `lowest_cost` up to `highest_cost` gives this threshold."""

    lowest_cost: float
    highest_cost: float
    motif: str
    threshold: Floats

    @property
    def cost(self) -> float:
        """A round value that stands for the range."""
        return float(f"{(self.lowest_cost + self.highest_cost) / 2:.3g}")


def threshold_for(waiting_cost: float) -> Floats:
    """Zero from its first zero on, because no trial lasts beyond that."""
    threshold = log_odds_thresholds(max_waiting_leads(waiting_cost))
    return np.where(np.logical_and.accumulate(threshold > 0), threshold, 0.0)


@functools.cache
def curves() -> tuple[Curve, ...]:
    """From the most patient to the least. Thresholds only fall as the cost rises, so bisection finds all."""
    found, start = [], 0.0
    while start < HIGHEST_COST:
        threshold, same, other = threshold_for(start), start, HIGHEST_COST
        while other - same > RESOLUTION:
            middle = (same + other) / 2
            same, other = (
                (middle, other) if np.array_equal(threshold_for(middle), threshold) else (same, middle)
            )
        found.append(Curve(start, other, str(motifs(max_waiting_leads(start)[None])[0]), threshold))
        start = other
    return tuple(found)


def curve_for(waiting_cost: float) -> Curve:
    return next((curve for curve in curves() if waiting_cost < curve.highest_cost), curves()[-1])
