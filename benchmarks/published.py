"""The sampling model as Glaze et al. (2018) evaluate it: one run after another, in plain compiled loops.

Its cost defines B, the unit of every speed target: one 10,000-run evaluation of 8,000 trials.
"""

import math
import time

import numpy as np
from numba import njit

RUN_TRIALS_IN_B = 10_000 * 8_000


@njit(fastmath=True, forceinline=True)
def accumulate(bank, stay, edges):
    total = 0.0
    for slot in range(len(bank)):
        total += (1 - bank[slot]) * stay + bank[slot] * (1 - stay)
        edges[slot] = total


@njit(fastmath=True, forceinline=True)
def pick(edges):
    point = np.random.random() * edges[-1]
    for slot in range(len(edges) - 1):
        if point < edges[slot]:
            return slot
    return len(edges) - 1


@njit(fastmath=True, error_model="numpy")
def beliefs_of_one_run(llr, shown, noise_sd, prior, volatility, size):
    bank, edges, spare = np.random.choice(prior, size), np.empty(size), np.empty(size)
    beliefs, right = np.empty(len(llr)), 0.5
    for trial in range(len(llr)):
        seen = np.random.normal(llr[trial], noise_sd)
        likely = 1 / (1 + math.exp(-seen))
        accumulate(bank, likely * right + (1 - likely) * (1 - right), edges)
        expected = right + bank[pick(edges)] * (1 - 2 * right)
        beliefs[trial] = seen + math.log(expected / (1 - expected))
        if shown[trial] == 0:
            right = 1 / (1 + math.exp(-beliefs[trial]))
        else:
            accumulate(bank, right if shown[trial] > 0 else 1 - right, edges)
            right = (1 + shown[trial]) / 2
        for slot in range(size):
            fresh = np.random.random() < volatility
            spare[slot] = prior[np.random.randint(len(prior))] if fresh else bank[pick(edges)]
        for slot in range(size):
            bank[slot] = spare[slot]
    return beliefs


def seconds_per_evaluation(runs=500):
    """B in CPU seconds, scaled up from `runs` runs of one session with mixed feedback at d' = 3."""
    rng = np.random.default_rng(1)
    source = np.cumprod(np.where(rng.random(2000) < np.repeat([0.1, 0.7], 1000), -1, 1))
    shown = source * np.tile(np.repeat([1, 0, 1], [400, 400, 200]), 2)
    prior = rng.beta(1.8, 2.2, 10_000).clip(0.001, 0.999)
    arguments = (rng.normal(4.5 * source, 3), shown, 0.45, prior, 0.01, 20)
    beliefs_of_one_run(*arguments)
    start = time.process_time()
    for _ in range(runs):
        beliefs_of_one_run(*arguments)
    return (time.process_time() - start) / (runs * len(source)) * RUN_TRIALS_IN_B


if __name__ == "__main__":
    print(f"B = {seconds_per_evaluation():.1f} s")
