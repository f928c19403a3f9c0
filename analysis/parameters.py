"""A parameter is declared once: its bounds, its typical values, and its scales for searching and pooling."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit, logit

from hazardlab.protocols.errors import UserError

Values = dict[str, float]


class Scale(NamedTuple):
    """A scale is good if the log-likelihood is roughly quadratic on it."""

    name: str
    forward: Callable[[float], float]
    back: Callable[[float], float]


LINEAR = Scale("linear", float, float)
LOG = Scale("log", math.log, math.exp)
ROOT = Scale("square root", math.sqrt, lambda root: root * root)
LOGIT = Scale("logit", lambda p: math.log(p / (1 - p)), lambda x: 1 / (1 + math.exp(-x)))


def log_above(floor: float) -> Scale:
    """Logarithmic above `floor` and linear below it, where further decades make no difference."""
    return Scale(f"log above {floor}", lambda x: math.log(x + floor), lambda y: math.exp(y) - floor)


class Link(NamedTuple):
    """A scale on which people's values are roughly normal, and on which effects add up."""

    name: str
    forward: Callable[[Any], Any]  # of a number or an array
    back: Callable[[Any], Any]


NO_LINK = Link("none", np.asarray, np.asarray)
LOG_LINK = Link("log", np.log, np.exp)
LOGIT_LINK = Link("logit", logit, expit)
HALF_LOGIT_LINK = Link("logit of twice the value", lambda p: logit(2 * p), lambda z: expit(z) / 2)


class Prior(NamedTuple):
    """What is plausible for a population: its centre, and the size of a large difference, after the link."""

    link: Link
    centre: float
    scale: float


@dataclass(frozen=True)
class Parameter:
    name: str
    bounds: tuple[float, float]
    typical: tuple[float, float]
    scale: Scale = LINEAR
    typical_is_log: bool = False
    levels: tuple[float, ...] = ()  # if given, the only values that a search needs to try
    prior: Prior | None = None  # for the population model; by default it follows from `scale` and `typical`

    @property
    def population_prior(self) -> Prior:
        if self.prior:
            return self.prior
        is_logarithmic = self.typical[0] > 0 and (self.typical_is_log or self.scale.name.startswith("log"))
        link = LOGIT_LINK if self.scale.name == LOGIT.name else LOG_LINK if is_logarithmic else NO_LINK
        low, high = (float(link.forward(end)) for end in self.typical)
        return Prior(link, (low + high) / 2, (high - low) / 2)

    def from_link(self, linked: ArrayLike) -> Any:
        """Values in the parameter's own units. Those past a bound count as the bound."""
        with np.errstate(over="ignore"):
            return np.clip(self.population_prior.link.back(linked), *self.bounds)

    @cached_property
    def _scaled_bounds(self) -> tuple[float, float]:
        return self.scale.forward(self.bounds[0]), self.scale.forward(self.bounds[1])

    def to_unit(self, value: float) -> float:
        """Where a value lies between the bounds, from 0 to 1."""
        low, high = self._scaled_bounds
        return (self.scale.forward(value) - low) / (high - low)

    def from_unit(self, place: float) -> float:
        if not 0 < place < 1:
            return float(self.bounds[int(place >= 1)])
        low, high = self._scaled_bounds
        return self.scale.back(low + float(place) * (high - low))

    def from_units(self, coordinates: NDArray[np.float64]) -> NDArray[np.float64]:
        """`from_unit` for an array. A parameter with `levels` takes the nearest level."""
        if self.levels:
            distances = np.abs(coordinates[:, None] - [self.to_unit(level) for level in self.levels])
            return np.asarray(np.array(self.levels, float)[distances.argmin(axis=1)])
        low, high = self._scaled_bounds
        values: NDArray[np.float64] = np.where(coordinates < 1, *np.array(self.bounds, float))
        is_inside = (coordinates > 0) & (coordinates < 1)
        values[is_inside] = list(map(self.scale.back, (low + coordinates[is_inside] * (high - low)).tolist()))
        return values

    def typical_value(self, quantile: float = 0.5) -> float:
        low, high = self.typical
        return float(low * (high / low) ** quantile if self.typical_is_log else low + (high - low) * quantile)

    def draw(self, rng: np.random.Generator) -> float:
        return self.typical_value(rng.random())

    def span(self, level: float) -> tuple[float, float]:
        """The range of values for which one of the `levels` stands."""
        return level, level

    def is_at_bound(self, value: float) -> bool:
        return not 1e-3 < self.to_unit(value) < 1 - 1e-3

    def check(self, value: float, model: str) -> None:
        low, high = self.bounds
        if not low <= value <= high:
            raise UserError(f"{self.name}={value:g} is out of bounds for {model}. Give {low:g} to {high:g}.")
