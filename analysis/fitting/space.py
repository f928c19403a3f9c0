"""The free parameters of one fit, as a unit cube."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import minimize

from hazardlab.analysis.model import Floats
from hazardlab.analysis.parameters import Parameter, Values

Surface = Callable[[Floats], float]  # a log-likelihood over the cube
BatchSurface = Callable[[Floats], Floats]  # the same for each row of a matrix of points
GRADIENT_STEP = 1e-6
STRETCH = 30  # L-BFGS-B's first step has length 1, which would otherwise cross the whole cube


@dataclass(frozen=True)
class Space:
    free: Sequence[Parameter]
    held: Values

    def __len__(self) -> int:
        return len(self.free)

    def values(self, point: Floats) -> Values:
        places = zip(self.free, point.tolist(), strict=True)
        return self.held | {parameter.name: parameter.from_unit(place) for parameter, place in places}

    def point(self, values: Values) -> Floats:
        return np.array([parameter.to_unit(values[parameter.name]) for parameter in self.free])

    def holding(self, name: str, value: float) -> "Space":
        return Space(
            [parameter for parameter in self.free if parameter.name != name], self.held | {name: value}
        )

    def anywhere(self, count: int, rng: np.random.Generator) -> Floats:
        """A Latin hypercube: evenly spread along every axis."""
        strata = rng.permuted(np.tile(np.arange(count), (len(self), 1)), axis=1).T
        return np.asarray((strata + rng.random(strata.shape)) / count)

    def typical(self, count: int, rng: np.random.Generator) -> Floats:
        low, high = (self.point({p.name: p.typical[end] for p in self.free}) for end in (0, 1))
        return np.asarray(low + self.anywhere(count, rng) * (high - low))


def optimise(surface: Surface, start: Floats, tolerance: float = 1e-5) -> tuple[float, Floats]:
    """The nearest local maximum's log-likelihood and place. Stops when a step gains about `tolerance`."""
    return optimise_batched(lambda points: np.array([surface(point) for point in points]), start, tolerance)


def optimise_batched(surface: BatchSurface, start: Floats, tolerance: float) -> tuple[float, Floats]:
    """As `optimise`, with one call of `surface` for each point and its finite differences."""
    (at_start,) = surface(start[None])
    if not len(start):
        return float(at_start), start
    stop: Any = {"ftol": tolerance / 100, "gtol": 10 * tolerance, "maxcor": 20, "maxfun": 10**6}

    def compute_loss_and_gradient(stretched: Floats) -> tuple[float, Floats]:
        steps = np.where(stretched > STRETCH / 2, -GRADIENT_STEP, GRADIENT_STEP)
        heights = surface(np.vstack([stretched, stretched + np.diag(steps)]) / STRETCH)
        return at_start - heights[0], (heights[0] - heights[1:]) / steps

    found = minimize(
        compute_loss_and_gradient,
        start * STRETCH,
        jac=True,
        method="L-BFGS-B",
        bounds=[(0, STRETCH)] * len(start),
        options=stop,
    )
    return float(at_start - found.fun), found.x / STRETCH
