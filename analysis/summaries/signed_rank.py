"""The Wilcoxon signed-rank test, with the Hodges-Lehmann estimate and the interval that inverts the test."""

import math
from collections.abc import Mapping
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from hazardlab.analysis.model import Floats
from hazardlab.analysis.statistics import ALPHA, median_interval

MAX_EXACT_COUNT = 50  # larger samples use the normal approximation


class SignedRank(NamedTuple):
    direction: int  # 1 if the values tend to lie above 0, and -1 if below
    p: float
    n: int
    w: float  # the smaller of the two sums of ranks
    median: float
    median_low: float  # the median's 95% interval, which does not correspond to `p`
    median_high: float
    pseudomedian: float  # the Hodges-Lehmann estimate
    pseudomedian_low: float  # its 95% interval, which excludes 0 exactly if p < 0.05
    pseudomedian_high: float

    @classmethod
    def from_row(cls, row: Mapping[Any, Any], prefix: str = "") -> "SignedRank":
        """From a table's row that has a column for each field."""
        return cls(*(row[prefix + name] for name in cls._fields))


def signed_rank(values: ArrayLike) -> SignedRank:
    """Wilcoxon's two-sided test, on one value per participant. Missing values are ignored.

    W is the number of Walsh averages on the minority side of 0. Averages equal to 0 count against the effect,
    so the test is conservative under ties and always agrees with the interval.
    """
    known = np.asarray(values, float)
    known = known[~np.isnan(known)]
    if not len(known):
        return SignedRank(0, 1.0, 0, 0.0, *[math.nan] * 6)
    averages = np.sort(np.concatenate([known[index] + known[index:] for index in range(len(known))])) / 2
    positive_count, negative_count = int((averages > 0).sum()), int((averages < 0).sum())
    w = len(averages) - max(positive_count, negative_count)
    p_values = _compute_p_values(len(known))
    tail_count = int((p_values < ALPHA).sum())
    interval = (averages[tail_count - 1], averages[-tail_count]) if tail_count else (math.nan, math.nan)
    return SignedRank(
        int(np.sign(positive_count - negative_count)),
        float(p_values[w]),
        len(known),
        float(w),
        float(np.median(known)),
        *median_interval(known),
        float(np.median(averages)),
        *interval,
    )


@cache
def _compute_p_values(sample_size: int) -> Floats:
    """The two-sided p-value of each possible W."""
    rank_sum = sample_size * (sample_size + 1) // 2
    if sample_size > MAX_EXACT_COUNT:
        sd = math.sqrt(rank_sum * (2 * sample_size + 1) / 12)
        cumulative = stats.norm.cdf(np.arange(rank_sum + 1), rank_sum / 2, sd)
    else:
        probabilities = np.ones(1)
        for rank in range(1, sample_size + 1):
            probabilities = (np.pad(probabilities, (0, rank)) + np.pad(probabilities, (rank, 0))) / 2
        cumulative = probabilities.cumsum()
    return np.minimum(2 * cumulative, 1)
