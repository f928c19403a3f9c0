"""The log evidence, by bridge sampling between the chains' draws and their reference Gaussian.

People's values are integrated out by importance sampling. At a draw from the posterior, the chain's own
values are one of the particles, which makes the bridge exact for any number of particles.
"""

import math

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit

from hazardlab.analysis.model import Floats
from hazardlab.analysis.population.density import Target, evaluate_people, evaluate_population
from hazardlab.analysis.population.diagnostics import compute_ess
from hazardlab.analysis.population.hamiltonian import Trace, draw_normals
from hazardlab.analysis.population.linear_algebra import compiled, copy_into

POINTS_PER_CHAIN = 64
MIN_PARTICLE_COUNT, CELLS_PER_PARTICLE = 16, 16


def estimate_evidence(target: Target, traces: Trace, rng: np.random.Generator) -> tuple[float, float]:
    """With its Monte Carlo SE. The arrays of `traces` have a first axis of chains."""
    particle_count = max(MIN_PARTICLE_COUNT, len(target.cell_person) // CELLS_PER_PARTICLE)

    def compute_log_weight(point: Floats, *known: Floats) -> float:
        log_weight, drawn = draw_particles(target, point, particle_count - len(known), rng)
        if not log_weight > -np.inf:
            return -np.inf
        return float(log_weight + (np.logaddexp.reduce([*known, *drawn]) - math.log(particle_count)).sum())

    stride = traces.points.shape[1] // POINTS_PER_CHAIN
    posterior = np.array(
        [
            list(map(compute_log_weight, points[::stride], log_ratios[::stride]))
            for points, log_ratios in zip(traces.points, traces.log_ratios, strict=True)
        ]
    )
    points = rng.standard_normal((posterior.size, traces.points.shape[2]))
    return solve_bridge(posterior, np.array(list(map(compute_log_weight, points))))


@compiled
def draw_particles(
    target: Target, point: Floats, count: int, rng: np.random.Generator
) -> tuple[float, Floats]:
    """The point's log weight, and the log ratios of fresh draws of people's values."""
    population, (size, person_count) = evaluate_population(target, point), target.model.mean.shape
    log_ratios, row_count = np.zeros((count, person_count)), 2 * size + len(target.model.has_conditions)
    for index in range(count if population.log_weight > -np.inf else 0):
        noise = draw_normals(row_count * person_count, rng).reshape(row_count, person_count)
        copy_into(log_ratios[index], evaluate_people(target, population, noise, False).log_ratios)
    return population.log_weight, log_ratios


def solve_bridge(posterior: Floats, reference: Floats) -> tuple[float, float]:
    """The optimal bridge (Meng and Wong 1996), from equally many log-weights of draws from each side.

    `posterior` is chains × draws.
    """

    def compute_imbalance(log_evidence: float) -> float:
        return float(expit(reference - log_evidence).mean() - expit(log_evidence - posterior).mean())

    log_evidence = brentq(compute_imbalance, min(posterior.min(), reference.max()) - 50, posterior.max() + 50)
    first, second = expit(reference - log_evidence), expit(log_evidence - posterior)
    variance = first.var() / first.mean() ** 2 / first.size
    variance += second.var() / second.mean() ** 2 / min(compute_ess(second), second.size)
    return float(log_evidence), math.sqrt(variance)
