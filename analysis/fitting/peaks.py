"""The peaks of a simulated likelihood.

A noisy search favours a broad hill over a narrow peak, even a higher one. A model names the places where it
has such peaks. An evolutionary search with few runs starts from those, and a small noisy search refines its
result.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np

from hazardlab.analysis.fitting.evolution import Population
from hazardlab.analysis.fitting.intervals import DROP, Intervals
from hazardlab.analysis.fitting.monte_carlo import LEAST_RUNS
from hazardlab.analysis.fitting.noisy_search import Evaluation, NoisySearch, compute_scarcity
from hazardlab.analysis.fitting.space import Space
from hazardlab.analysis.parameters import Values

PROMISING = 4  # nats by which a named place may be behind the broad search's best
SCREENING_PARENT_COUNT, REFINING_PARENT_COUNT = 20, 12


def find_peaks(
    evaluate: Evaluation,
    space: Space,
    trials: int,
    rng: np.random.Generator,
    effort: float,
    most_runs: int,
    starts: Sequence[Values],
) -> list[NoisySearch]:
    """Finished searches, the highest first, without those that the data reject."""
    new_search = partial(NoisySearch, evaluate, space, trials, rng, effort, most_runs)
    broad = new_search()
    best = broad.run()
    if not starts:
        return [broad]
    population = Population(
        lambda points: np.array([evaluate(space.values(point), LEAST_RUNS).sum() for point in points]),
        np.array([space.point(best | start).clip(0, 1) for start in starts]),
    )
    # Short sessions have the most rugged peaks, and the cheapest evaluations.
    generation_count = round(compute_scarcity(trials) * effort)
    population.evolve(generation_count // 3, SCREENING_PARENT_COUNT, rng)
    if population.log_likelihoods.max() < broad.height - PROMISING:
        return [broad]
    population.evolve(generation_count * 2 // 3, REFINING_PARENT_COUNT, rng)
    local = new_search(population)
    local.run()
    lead = local.height - broad.height
    ranked = [local, broad] if lead > 0 else [broad, local]
    return ranked if abs(lead) < DROP else ranked[:1]


def joint_intervals(searches: Sequence[NoisySearch]) -> Intervals:
    """Wide enough for every search's own."""
    each = [search.intervals() for search in searches]
    return {name: (min(own[name][0] for own in each), max(own[name][1] for own in each)) for name in each[0]}
