"""R-hat and effective sample sizes (Vehtari, Gelman, Simpson, Carpenter and Bürkner 2021).

Draws are arrays of chains × iterations.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri
from scipy.stats import rankdata

from hazardlab.analysis.model import Floats


class Diagnostics(NamedTuple):
    r_hat: float  # the larger of the rank-normalised split R-hat and the folded one
    ess: float  # bulk
    ess_tail: float  # of the 5% and 95% quantiles
    mcse: float  # of the mean, in posterior SDs


def diagnose_draws(draws: Floats) -> Diagnostics:
    scores, folded = _normalise_ranks(draws), _normalise_ranks(np.abs(draws - np.median(draws)))
    tails = [compute_ess((draws <= quantile) * 1.0) for quantile in np.quantile(draws, [0.05, 0.95])]
    r_hat = max(_compute_r_hat(scores), _compute_r_hat(folded))
    return Diagnostics(r_hat, compute_ess(scores), min(tails), compute_ess(draws) ** -0.5)


def compute_ess(draws: Floats) -> float:
    """From the split chains' autocorrelations, summed by Geyer's initial monotone sequence."""
    chains = _split_chains(draws)
    length, means = chains.shape[1], chains.mean(axis=1, keepdims=True)
    power = np.abs(np.fft.rfft(chains - means, 2 * length)) ** 2
    autocovariance = np.fft.irfft(power.mean(axis=0))[:length] / length
    pooled = autocovariance[0] + means.var(ddof=1)
    if not pooled > 0:
        return 1.0  # the chains never moved
    autocorrelation = 1 - (autocovariance[0] * length / (length - 1) - autocovariance) / pooled
    autocorrelation[0] = 1
    pairs = autocorrelation[: length // 2 * 2].reshape(-1, 2).sum(axis=1)
    time = 2 * np.maximum(np.minimum.accumulate(pairs), 0).sum() - 1
    return float(chains.size / max(time, 1 / math.log10(chains.size)))


def _compute_r_hat(draws: Floats) -> float:
    chains = _split_chains(draws)
    length, within = chains.shape[1], chains.var(axis=1, ddof=1).mean()
    if not within > 0:
        return math.inf
    return math.sqrt((length - 1) / length + chains.mean(axis=1).var(ddof=1) / within)


def _split_chains(draws: Floats) -> Floats:
    half = draws.shape[1] // 2
    return np.vstack([draws[:, :half], draws[:, -half:]])


def _normalise_ranks(draws: Floats) -> Floats:
    return np.asarray(ndtri((rankdata(draws).reshape(draws.shape) - 3 / 8) / (draws.size + 1 / 4)))
