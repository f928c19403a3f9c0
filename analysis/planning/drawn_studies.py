"""Studies that are drawn from a pool, and whether each one finds its primary effect."""

import math

import numpy as np
import pandas as pd
from scipy.special import ndtr, softmax

from hazardlab.analysis.model import Floats
from hazardlab.analysis.planning.pool import PARTS, Kind, Pool
from hazardlab.analysis.population.design import make_design
from hazardlab.analysis.population.gaussians import Gaussian, tempering
from hazardlab.analysis.population.hierarchy import Hierarchy
from hazardlab.analysis.population.mixed_model import MixedModel

# At each point. One that was asked for gets more, since it is read by itself and not as part of a curve.
STUDIES, STUDIES_IF_ASKED = 400, 1000
TAIL = 0.025  # of the posterior, on each side of a 95% interval
NORMAL_LIMIT = 1.96
# An estimate that is this many SDs from 0 at the most probable spread may go either way, so its study is
# sampled. Uncertainty about the spread widens an interval more often than it narrows one.
DOUBTFUL = (1.75, 2.7)
DRAWS, KEPT_SHARE = 400, 0.1  # of the spread; the share that must stay effective
PROPOSAL_WIDTH = 1.15  # in SDs of Laplace's approximation
KNOWN_SPREAD_FROM = 200  # people, who tell the spread so well that the pool's stands in for theirs


class Lineup:
    """A study's places, each for a person of some kind."""

    def __init__(self, pool: Pool, kinds: list[Kind]) -> None:
        self.pool, self.kinds = pool, kinds
        rows = [pool.members[kind].cells for kind in kinds]
        labels = np.repeat(np.arange(len(kinds)), [len(own) for own in rows]).astype(str)
        cells = pd.concat(rows, ignore_index=True).assign(participant=labels)
        order = pd.concat([pool.members[kind].order for kind in kinds], ignore_index=True)
        self._hierarchy = Hierarchy(make_design(cells, pool.formulas, order), pool.parameters)
        self._term = self._hierarchy.terms.index((pool.primary.parameter, pool.primary.term))

    def findings(self, studies: int, seed: int) -> list[int]:
        """For each study, the side of 0 on which its 95% interval lies: 1, -1, or 0 if it includes 0."""
        rng = np.random.default_rng(seed)
        choices = [self.pool.members[kind].likelihoods for kind in self.kinds]
        picks = rng.integers(len(choices[0]), size=(studies, len(choices)))
        return [
            self._finding([own[index] for own, index in zip(choices, row, strict=True)], rng) for row in picks
        ]

    def estimate(self, likelihoods: list[Gaussian]) -> tuple[float, float]:
        """The mean and SD of the primary term, at the most probable spread."""
        model = MixedModel(self._hierarchy, likelihoods)
        return self._at(model, model.find_mode(self.pool.spread))

    def _at(self, model: MixedModel, spread: Floats) -> tuple[float, float]:
        _, mean, sd = self._condition(model, spread[None])
        return float(mean[0]), float(sd[0])

    def _condition(self, model: MixedModel, spreads: Floats) -> tuple[Floats, Floats, Floats]:
        """For each spread: its log posterior, and the primary term's mean and SD."""
        log_posterior, means, precisions = model.condition(spreads)
        variances = np.linalg.inv(precisions)[:, self._term, self._term]
        return log_posterior, means[:, self._term], np.sqrt(variances)

    def _finding(self, likelihoods: list[Gaussian], rng: np.random.Generator) -> int:
        model = MixedModel(self._hierarchy, likelihoods)
        spread = self.pool.spread
        mean, sd = self._at(model, spread)
        # A study's own spread is within this factor of the pool's, which matters only near the limit.
        leeway = math.exp(3 / math.sqrt(2 * len(likelihoods)))
        is_large = len(likelihoods) >= KNOWN_SPREAD_FROM
        if not is_large and NORMAL_LIMIT / leeway < abs(mean / sd) < DOUBTFUL[1] * leeway:
            spread = model.find_mode(spread)
            mean, sd = self._at(model, spread)
        if is_large or not DOUBTFUL[0] < abs(mean / sd) < DOUBTFUL[1]:
            return int(np.sign(mean)) if abs(mean / sd) > NORMAL_LIMIT else 0
        standard = rng.standard_normal((DRAWS, len(spread)))
        spreads = model.approximate_posterior(spread).spread(PROPOSAL_WIDTH * standard)
        log_posterior, means, sds = self._condition(model, spreads)
        log_weights = log_posterior + (standard**2).sum(axis=1) / 2
        weights = softmax(tempering(np.zeros(DRAWS), log_weights, KEPT_SHARE) * log_weights)
        other_side = weights @ ndtr(-np.sign(mean) * means / sds)
        return int(np.sign(mean)) if other_side < TAIL else 0


def estimates_by_part(pool: Pool) -> pd.DataFrame:
    """The primary term's `mean` and `sd` in each independent part of the pool, taken as one study."""
    each = pool.size // len(pool.members) // PARTS
    lineup = Lineup(pool, [kind for kind in pool.members for _ in range(each)])
    parts = [
        [likelihood for own in pool.members.values() for likelihood in own.likelihoods[part * each :][:each]]
        for part in range(PARTS)
    ]
    return pd.DataFrame(map(lineup.estimate, parts), columns=["mean", "sd"])
