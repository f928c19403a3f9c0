"""Maximising an exact likelihood: screen many points, then optimise from the most promising."""

from collections.abc import Callable, Sequence

import numpy as np

from hazardlab.analysis.fitting.space import Space, optimise
from hazardlab.analysis.parameters import Values

LogLikelihood = Callable[[Values], float]
SCREENED_PER_START = 12
SAME_OPTIMUM = 0.02  # nats
LEVELS_REFINED = 3  # of a parameter with levels, after a rough search at each


def maximise(
    log_likelihood: LogLikelihood,
    space: Space,
    rng: np.random.Generator,
    starts: int,
    known: Sequence[Values] = (),
) -> Values:
    """Starts from the `known` points and `starts` others: up to twice as many if the optima disagree."""
    stepped = next((parameter for parameter in space.free if parameter.levels), None)
    if stepped:
        spaces = [space.holding(stepped.name, level) for level in stepped.levels]
        rough = [log_likelihood(maximise(log_likelihood, level, rng, 1, known)) for level in spaces]
        promising = np.argsort(rough)[-LEVELS_REFINED:]
        best = (maximise(log_likelihood, spaces[index], rng, starts, known) for index in promising)
        return max(best, key=log_likelihood)
    if not space.free:
        return space.held

    def surface(point: np.ndarray) -> float:
        return log_likelihood(space.values(point))

    optima = []
    for attempt in range(2 * starts if starts > 1 else 1):
        screen = space.anywhere if attempt % 2 else space.typical
        optima.append(optimise(surface, max(screen(SCREENED_PER_START, rng), key=surface)))
        optima.sort(key=lambda optimum: -optimum[0])
        if len(optima) >= max(starts, 2) and optima[0][0] - optima[1][0] < SAME_OPTIMUM:
            break
    optima += [optimise(surface, space.point(values)) for values in known]
    return space.values(max(optima, key=lambda optimum: optimum[0])[1])


def refine(log_likelihood: LogLikelihood, space: Space, start: Values) -> Values:
    """The local maximum nearest to `start`. A parameter with levels keeps its level."""
    for parameter in space.free:
        if parameter.levels:
            space = space.holding(parameter.name, start[parameter.name])
    point = optimise(lambda point: log_likelihood(space.values(point)), space.point(start).clip(0, 1))[1]
    return space.values(point)
