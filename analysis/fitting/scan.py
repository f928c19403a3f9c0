"""A global scan of an exact likelihood, which keeps the best point in each bin of each parameter.

With few errors and little noise a likelihood has steps, plateaus and separate modes, which a gradient method
cannot cross. The kept points bound every profile from below, and local searches restart from them.
"""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from hazardlab.analysis.fitting.evolution import mutate_points
from hazardlab.analysis.fitting.space import Space
from hazardlab.analysis.model import Floats
from hazardlab.analysis.parameters import Parameter, Values

BatchLogLikelihood = Callable[[Mapping[str, Floats]], Floats]  # as `Model.log_likelihoods`
BIN_COUNT = 64
GENERATION_COUNT = 24
FIRST_TEMPERATURE, LAST_TEMPERATURE = 8, 1  # nats, for the choice of parents
BOUND_RATE = 0.03  # of coordinates that are set to a bound, where noise and lapse often peak


class Scan:
    def __init__(
        self,
        log_likelihoods: BatchLogLikelihood,
        space: Space,
        known: Sequence[Values],
        evaluation_count: int,
        rng: np.random.Generator,
    ) -> None:
        self._log_likelihoods, self._space = log_likelihoods, space
        self.points, self.heights = np.empty((0, len(space))), np.empty(0)  # in descending order of height
        size = max(evaluation_count // (GENERATION_COUNT + 4), 1)
        first = [space.typical(size, rng), space.anywhere(3 * size, rng), *map(space.point, known)]
        self._add_points(np.vstack(first).clip(0, 1))
        for temperature in np.geomspace(FIRST_TEMPERATURE, LAST_TEMPERATURE, GENERATION_COUNT):
            weights = np.exp((self.heights - self.heights[0]) / temperature)
            children = mutate_points(rng.choice(self.points, size, p=weights / weights.sum()), rng)
            is_at_bound = rng.random(children.shape) < BOUND_RATE
            self._add_points(np.where(is_at_bound, children.round(), children))

    def get_values(self, point: Floats) -> Values:
        columns = self._to_columns(point[None])
        return {name: float(column[0]) for name, column in columns.items()}

    def find_best_at(self, parameter: Parameter, value: float) -> Values:
        """The best of the kept points once `parameter` is moved to `value`."""
        points = self.points[: BIN_COUNT * 2].copy()
        points[:, self._space.free.index(parameter)] = parameter.to_unit(value)
        return self.get_values(points[self._evaluate_points(points).argmax()]) | {parameter.name: value}

    def _to_columns(self, points: Floats) -> dict[str, Floats]:
        columns = {name: np.full(len(points), value, float) for name, value in self._space.held.items()}
        for parameter, coordinates in zip(self._space.free, points.T, strict=True):
            columns[parameter.name] = parameter.from_units(coordinates)
        return columns

    def _evaluate_points(self, points: Floats) -> Floats:
        return self._log_likelihoods(self._to_columns(points))

    def _add_points(self, points: Floats) -> None:
        heights = np.append(self.heights, self._evaluate_points(points))
        order = np.argsort(-heights, kind="stable")
        points = np.vstack([self.points, points])[order]
        bins = (points * BIN_COUNT).astype(int) + (BIN_COUNT + 1) * np.arange(len(self._space))
        first_in_bin = np.unique(bins, return_index=True)[1]
        kept = np.unique(first_in_bin // len(self._space))
        self.points, self.heights = points[kept], heights[order][kept]
