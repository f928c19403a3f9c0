"""One Markov chain: split Hamiltonian Monte Carlo (Shahbaba, Lan, Johnson and Neal 2014).

The target is nearly a standard normal, whose Hamiltonian flow is a rotation. The integrator rotates exactly,
and applies only the remainder as a force, so a few long steps make a nearly independent draw.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hazardlab.analysis.model import Floats
from hazardlab.analysis.population.density import (
    Target,
    compute_gradients,
    evaluate_people,
    evaluate_population,
)
from hazardlab.analysis.population.linear_algebra import compiled, copy_into

ACCEPTANCE_RATE = 0.7  # to which the warm-up tunes the step
MIN_ANGLE, MAX_ANGLE = 1.2, 2.4  # of a trajectory. A quarter turn is independent
MIN_STEP_SHARE = 0.35  # half of the steps are shortened by up to this factor, to get into narrow regions
MIN_STEP, MAX_STEP, MAX_STEP_COUNT = 1e-3, 1.0, 48
MAX_ENERGY_ERROR = 1000  # past which a trajectory has diverged, and is abandoned
JUMP_INTERVAL, MAX_JUMP_COUNT = 4, 16  # iterations between jumps at most, and jumps in one iteration


class ChainState(NamedTuple):
    """Updated in place."""

    point: Floats
    noise: Floats
    step: Floats  # one number


class Trace(NamedTuple):
    points: Floats
    values: NDArray[np.float32]  # draws × values × people
    log_ratios: Floats  # draws × people


@compiled
def run_chain(
    target: Target,
    state: ChainState,
    trace: Trace,
    warm_up_count: int,
    thinning: int,
    rng: np.random.Generator,
) -> None:
    """Fills `trace`."""
    point, noise, step = state
    for iteration in range(-warm_up_count, len(trace.points) * thinning):
        # Short steps mean that some likelihood is far from Gaussian, and then jumps get more time.
        jump_count = int(min(0.5 / step[0] ** 2, MAX_JUMP_COUNT))
        if jump_count > 1 or iteration % JUMP_INTERVAL == 0:
            jump_people(target, point, noise, max(jump_count, 1), rng)
        own_step = step[0] * MIN_STEP_SHARE ** max(2 * rng.random() - 1, 0.0)
        angle = MIN_ANGLE + (MAX_ANGLE - MIN_ANGLE) * rng.random()
        step_count = min(math.ceil(angle / own_step), MAX_STEP_COUNT)
        acceptance, values, log_ratios = follow_trajectory(target, point, noise, own_step, step_count, rng)
        if iteration < 0:
            change = (acceptance - ACCEPTANCE_RATE) * 4 / (warm_up_count + iteration + 10) ** 0.85
            step[0] = min(max(step[0] * math.exp(change), MIN_STEP), MAX_STEP)
        elif iteration % thinning == 0:
            copy_into(trace.points[iteration // thinning], point)
            copy_into(trace.values[iteration // thinning], values)
            copy_into(trace.log_ratios[iteration // thinning], log_ratios)


@compiled
def follow_trajectory(
    target: Target, point: Floats, noise: Floats, step: float, step_count: int, rng: np.random.Generator
) -> tuple[float, Floats, Floats]:
    """Moves `point` and `noise` if it is accepted. Returns the probability of that, and then people's values
    and log ratios."""
    position = np.concatenate((point, noise.ravel()))
    new_point, new_noise = position[: len(point)], position[len(point) :].reshape(noise.shape)
    momentum, cosine, sine = draw_normals(len(position), rng), math.cos(step), math.sin(step)
    gain = 0.0
    for index in range(step_count + 1):
        population = evaluate_population(target, new_point)
        if index and not population.log_weight > -np.inf:
            gain = -np.inf
            break
        people = evaluate_people(target, population, new_noise, True)
        by_point, by_noise = compute_gradients(target, new_point, new_noise, population, people)
        force, log_density = (
            np.concatenate((by_point, by_noise.ravel())),
            population.log_weight + people.log_ratios.sum(),
        )
        if index == 0:
            start, start_density = people, log_density
        # A rotation conserves the standard normal's energy, so only the kicks change it.
        kick, energy = step if 0 < index < step_count else step / 2, np.dot(momentum, momentum) / 2
        momentum += kick * force
        gain += energy - np.dot(momentum, momentum) / 2
        if not gain + log_density - start_density > -MAX_ENERGY_ERROR:
            gain = -np.inf
            break
        for i in range(len(position) if index < step_count else 0):
            position[i], momentum[i] = (
                cosine * position[i] + sine * momentum[i],
                cosine * momentum[i] - sine * position[i],
            )
    acceptance = math.exp(min(gain + log_density - start_density, 0.0)) if gain > -np.inf else 0.0
    if not rng.random() < acceptance:
        return acceptance, start.values, start.log_ratios
    copy_into(point, new_point)
    copy_into(noise, new_noise)
    return acceptance, people.values, people.log_ratios


@compiled
def jump_people(target: Target, point: Floats, noise: Floats, count: int, rng: np.random.Generator) -> None:
    """Independent proposals for each person, which can cross between the modes of a likelihood."""
    population = evaluate_population(target, point)
    log_ratios = evaluate_people(target, population, noise, False).log_ratios
    for _ in range(count):
        proposal = draw_normals(noise.size, rng).reshape(noise.shape)
        proposed = evaluate_people(target, population, proposal, False).log_ratios
        for person in range(len(log_ratios)):
            if rng.random() < math.exp(min(proposed[person] - log_ratios[person], 0.0)):
                log_ratios[person] = proposed[person]
                for row in range(len(noise)):
                    noise[row, person] = proposal[row, person]


@compiled
def draw_normals(count: int, rng: np.random.Generator) -> Floats:
    normals = np.empty(count)
    for index in range(count):
        normals[index] = rng.standard_normal()
    return normals
