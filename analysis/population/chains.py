"""The Markov chains of one posterior, and the reference Gaussian that each run tunes for the next."""

import math
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import loky
import numpy as np

from hazardlab.analysis.model import Floats
from hazardlab.analysis.population.density import Target
from hazardlab.analysis.population.diagnostics import compute_ess
from hazardlab.analysis.population.emulator import stack_emulators
from hazardlab.analysis.population.gaussians import Gaussian
from hazardlab.analysis.population.hamiltonian import ChainState, Trace, run_chain
from hazardlab.analysis.population.hierarchy import Hierarchy
from hazardlab.analysis.population.mixed_model import MixedModel
from hazardlab.analysis.population.person import Person

CHAIN_COUNT = 4
WARM_UP_COUNT = 60  # iterations of each chain, before every run
FIRST_STEP = 0.15


class Chains:
    """After `advance`, these describe the last run. Their arrays have a first axis of chains."""

    target: Target
    traces: Trace
    points: Floats  # the spread and the coefficients, no longer whitened

    def __init__(
        self, hierarchy: Hierarchy, reference: Gaussian, rng: np.random.Generator, jobs: int | None
    ) -> None:
        """They start at independent draws from `reference`."""
        self._reference, self._rng, self._jobs = reference, rng, jobs or loky.cpu_count()
        self._positions = reference.spread(rng.standard_normal((CHAIN_COUNT, len(reference.mean))))
        roots = self._positions[:, : len(hierarchy.sd_scales)]
        roots[:] = np.abs(roots)
        size = max(len(layout.parameter) for layout in hierarchy.layouts.values())
        shape = 2 * size + len(hierarchy.parameters), len(hierarchy.layouts)
        self._states = [
            ChainState(position.copy(), rng.standard_normal(shape), np.full(1, FIRST_STEP))
            for position in self._positions
        ]

    def advance(self, model: MixedModel, people: Sequence[Person], draw_count: int, thinning: int) -> None:
        cells = [cell for person in people for cell in person.cells]
        mean, root = self._reference.mean, np.linalg.cholesky(self._reference.covariance)
        self.target = Target(
            model.arrays,
            stack_emulators([cell.emulator for cell in cells if cell.emulator]),
            cells[0].tables,
            np.arange(len(people)).repeat([len(person.cells) for person in people]),
            np.vstack([person.layout.of_cell for person in people]),
            mean,
            root,
        )
        self.traces = Trace(
            np.empty((CHAIN_COUNT, draw_count, len(mean))),
            np.empty((CHAIN_COUNT, draw_count, *model.arrays.mean.shape), np.float32),
            np.empty((CHAIN_COUNT, draw_count, len(people))),
        )

        def run(index: int, rng: np.random.Generator) -> Floats:
            state, trace = self._states[index], Trace(*(array[index] for array in self.traces))
            state.point[:] = np.linalg.solve(root, self._positions[index] - mean)
            run_chain(self.target, state, trace, WARM_UP_COUNT, thinning, rng)
            return np.asarray(mean + root @ state.point)

        with ThreadPoolExecutor(self._jobs) as threads:
            self._positions = np.array(
                list(threads.map(run, range(CHAIN_COUNT), self._rng.spawn(CHAIN_COUNT)))
            )
        self.points = mean + self.traces.points @ root.T
        whitened = fit_standard_normal(self.traces.points)
        self._reference = Gaussian(mean + root @ whitened.mean, root @ whitened.covariance @ root.T)


def fit_standard_normal(points: Floats) -> Gaussian:
    """To chains × draws × coordinates. The covariance leaves the identity only by what exceeds its noise."""
    ess = np.median([compute_ess(coordinate) for coordinate in points.transpose(2, 0, 1)])
    identity = np.eye(points.shape[2])
    change = np.cov(np.concatenate(points).T) - identity
    change = np.sign(change) * np.maximum(np.abs(change) - 1.5 / math.sqrt(ess), 0)
    strengths, directions = np.linalg.eigh(identity + change)
    return Gaussian(points.mean(axis=(0, 1)), (directions * np.maximum(strengths, 0.1)) @ directions.T)
