"""The posterior of the population, by Markov chain Monte Carlo.

1. Each person's likelihood is matched by a Gaussian, in rounds with the population that they suggest.
2. Each cell's likelihood is evaluated where that posterior lies, and an emulator is trained on it.
3. Four chains run on the emulators, with proposals that the Gaussians shape.
4. The emulators are trained again at the chains' draws, until their error is small, and the chains are
   lengthened, until they have converged.

No step needs a gradient of the likelihood.
"""

import math
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.linalg import block_diag

from hazardlab.analysis.model import Floats
from hazardlab.analysis.population.chains import CHAIN_COUNT, Chains
from hazardlab.analysis.population.diagnostics import diagnose_draws
from hazardlab.analysis.population.emulation_error import propagate_errors
from hazardlab.analysis.population.evidence import estimate_evidence
from hazardlab.analysis.population.gaussians import Gaussian
from hazardlab.analysis.population.hierarchy import TYPICAL_SD_ROOT, Draws, Hierarchy
from hazardlab.analysis.population.mixed_model import MixedModel
from hazardlab.analysis.population.person import Person
from hazardlab.analysis.population.workers import Workers

MAX_MATCHING_ROUNDS = 12
EXPLORING_ROUNDS = 2  # in which a simulated likelihood is evaluated afresh
SETTLED_SDS, SETTLED_NATS = 0.4, 0.5  # how far a last round may move the coefficients and the spread
MIN_MATCHING_SD_ROOT = 0.4  # a Gaussian that is matched within a very narrow population holds only there
TYPICAL_STATES, TYPICAL_STRIDE = 256, 4
DRAW_COUNT, PILOT_DRAW_COUNT, CHECKED_DRAW_COUNT = 1000, 125, 250  # per chain
PEOPLE_PER_JOB = 8  # with an exact likelihood
POINTS_PER_PARAMETER = 16  # in the first training, and in the second
LONG_THINNING = 4
MARGIN, MAX_GROWTH = 1.4, 6  # more work than a diagnostic suggests, as it is noisy; and the most at once


class Standard(NamedTuple):
    """What every term must reach, and how much work may go into that."""

    max_r_hat: float
    min_ess: float  # bulk and tail
    max_emulation_error: float  # of the mean, in posterior SDs
    max_thinning: int = 64
    max_trainings: int = 10
    max_point_factor: float = 16  # a cell's training points, over those of its first training

    def relax(self, thinning: int) -> "Standard":
        """Chains that are long already need only half of the ESS."""
        return self._replace(min_ess=self.min_ess / 2) if thinning >= LONG_THINNING else self


class Posterior(NamedTuple):
    draws: Draws  # one chain after another
    values: NDArray[np.float32]  # draws × values × people
    diagnostics: pd.DataFrame  # by parameter and term: the fields of `Diagnostics`, and `emulation_error`
    log_evidence: float
    log_evidence_se: float

    @property
    def min_ess(self) -> float:
        return float(self.diagnostics[["ess", "ess_tail"]].to_numpy().min())

    def has_converged(self, standard: Standard) -> bool:
        is_mixed = (self.diagnostics["r_hat"] <= standard.max_r_hat).all()
        return bool(is_mixed and self.min_ess >= standard.min_ess)

    def is_emulated_well(self, standard: Standard) -> bool:
        return bool((self.diagnostics["emulation_error"] <= standard.max_emulation_error).all())

    def meets(self, standard: Standard) -> bool:
        return self.has_converged(standard) and self.is_emulated_well(standard)


class Sampler:
    def __init__(
        self, hierarchy: Hierarchy, people: Sequence[Person], workers: Workers, rng: np.random.Generator
    ) -> None:
        self.hierarchy, self.people, self._workers, self._rng = hierarchy, people, workers, rng
        self._chunk = 1 if people[0].is_simulated else PEOPLE_PER_JOB
        self.mode = self._match_people()

    def run(self, standard: Standard) -> Posterior:
        """Works until the posterior meets the standard, or the standard's limits on work are reached."""
        first_counts = np.full(
            len(self.people), POINTS_PER_PARAMETER * max(len(self.hierarchy.parameters), 2)
        )
        self._train(None, first_counts)
        chains = Chains(self.hierarchy, self._approximate_posterior(), self._rng, self._workers.options.jobs)
        self._advance(chains, PILOT_DRAW_COUNT, 1)
        self._train(chains, first_counts)
        self._advance(chains, PILOT_DRAW_COUNT, 1)
        thinning, training_count, total_counts = 1, 2, 2 * first_counts
        while True:
            self._advance(chains, DRAW_COUNT, thinning)
            posterior = self._diagnose(chains)
            excess = posterior.diagnostics["emulation_error"].max() / standard.max_emulation_error
            counts = total_counts * min(MARGIN * excess**2 - 1, 1) * self._select_people()
            counts = np.minimum(counts, standard.max_point_factor * first_counts - total_counts).astype(int)
            if excess > 1 and training_count < standard.max_trainings and counts.max() >= first_counts[0] / 2:
                counts[counts < first_counts / 2] = 0
                training_count, total_counts = training_count + 1, total_counts + counts
                self._train(chains, counts)
            elif not posterior.has_converged(standard.relax(thinning)) and thinning < standard.max_thinning:
                growth = np.clip(MARGIN * standard.min_ess / posterior.min_ess, 2, MAX_GROWTH)
                thinning = min(math.ceil(thinning * growth), standard.max_thinning)
                self._train(chains, 0 * counts)  # only the Gaussians
            else:
                break
        log_evidence, error = estimate_evidence(chains.target, chains.traces, self._rng)
        return posterior._replace(
            log_evidence=log_evidence + posterior.log_evidence,
            log_evidence_se=math.hypot(error, posterior.log_evidence_se),
        )

    def _match_people(self) -> Floats:
        """Returns the most probable spread."""
        hierarchy = self.hierarchy
        spread = hierarchy.typical_spread
        standard = self._rng.standard_normal((TYPICAL_STATES, len(hierarchy.terms)))
        coefficients = hierarchy.prior_mean + hierarchy.prior_sd / 2 * standard
        self._typical = hierarchy.unpack(spread[None], coefficients)
        min_rounds = EXPLORING_ROUNDS if self.people[0].is_simulated else 2
        for done in range(1, MAX_MATCHING_ROUNDS + 1):
            match = partial(_match, explore=done <= EXPLORING_ROUNDS)
            work = list(zip(self.people, self._typical.predict(hierarchy.layouts.values()), strict=True))
            self.people = self._workers.map(f"round {done}", match, work, self._chunk)
            model, last_spread, last_mean = self._build_mixed_model(), spread, coefficients.mean(axis=0)
            spread = model.find_mode(last_spread)
            (before, after), means, precisions = model.condition(np.array([last_spread, spread]))
            coefficients = Gaussian(means[1], np.linalg.inv(precisions[1])).spread(standard)
            self._typical = hierarchy.unpack(self._widen_spread(spread, MIN_MATCHING_SD_ROOT), coefficients)
            moved = np.abs(coefficients.mean(axis=0) - last_mean) / coefficients.std(axis=0)
            if done >= min_rounds and moved.max() < SETTLED_SDS and after - before < SETTLED_NATS:
                break
        return spread

    def _train(self, chains: Chains | None, point_counts: NDArray[np.int64]) -> None:
        """At the chains' draws or, before there are any, at draws from the Gaussians."""
        layouts = self.hierarchy.layouts.values()
        if chains:
            self._typical = self._unpack(chains.points[:, ::TYPICAL_STRIDE])
            draws = self._get_draws(chains, PILOT_DRAW_COUNT)
        else:
            # The most probable SDs understate how far the chains will take people.
            spread = self._widen_spread(self.mode, TYPICAL_SD_ROOT)
            wide = self.hierarchy.unpack(spread, self._typical.coefficients).predict(layouts)
            draws = [
                each.times(person.gaussian).spread(
                    self._rng.standard_normal((4 * point_counts[0], len(each.mean)))
                )
                for person, each in zip(self.people, wide, strict=True)
            ]
        work = list(
            zip(self.people, self._typical.predict(layouts), draws, point_counts.tolist(), strict=True)
        )
        self.people = self._workers.map(
            "likelihoods", partial(_train, is_from_chains=bool(chains)), work, self._chunk
        )

    def _select_people(self) -> NDArray[np.bool_]:
        """For further training. Simulated likelihoods are costly, so only those that add much error."""
        starts = np.cumsum([0, *(len(person.cells) for person in self.people[:-1])])
        errors = np.add.reduceat(self._cell_errors, starts)
        return np.asarray(errors >= (errors.mean() / 2 if self.people[0].is_simulated else 0))

    def _widen_spread(self, spread: Floats, min_sd_root: float) -> Floats:
        """As one row."""
        sd_roots, rest = np.split(spread, [len(self.hierarchy.sd_scales)])
        return np.append(np.maximum(sd_roots, min_sd_root), rest)[None]

    def _approximate_posterior(self) -> Gaussian:
        """Of the spread and the coefficients, under the Gaussian model."""
        model = self._build_mixed_model()
        spread, (_, means, precisions) = (
            model.approximate_posterior(self.mode),
            model.condition(self.mode[None]),
        )
        covariance = block_diag(spread.covariance, np.linalg.inv(precisions[0]))
        return Gaussian(np.append(spread.mean, means[0]), covariance)

    def _advance(self, chains: Chains, draw_count: int, thinning: int) -> None:
        self._workers.show("chains")
        chains.advance(self._build_mixed_model(), self.people, draw_count, thinning)

    def _unpack(self, points: Floats) -> Draws:
        return self.hierarchy.unpack(*np.split(np.concatenate(points), [len(self.mode)], axis=1))

    def _diagnose(self, chains: Chains) -> Posterior:
        """Its log evidence is only the emulators' part, to which `run` adds the chains'."""
        draws, values = self._unpack(chains.points), chains.traces.values
        terms, values = self.hierarchy.named(draws), values.reshape(-1, *values.shape[2:])
        table = pd.DataFrame(
            [diagnose_draws(each.reshape(CHAIN_COUNT, -1)) for each in terms.values()],
            pd.MultiIndex.from_tuples(terms, names=["parameter", "term"]),
        )
        work = list(zip(self.people, self._get_draws(chains, CHECKED_DRAW_COUNT), strict=True))
        errors = np.vstack(self._workers.map("checking", _measure_errors, work, self._chunk))
        checked = np.column_stack(list(terms.values()))[:: DRAW_COUNT // CHECKED_DRAW_COUNT]
        of_terms, self._cell_errors, *of_evidence = propagate_errors(
            errors, checked, is_exact=not self.people[0].is_simulated
        )
        return Posterior(draws, values, table.assign(emulation_error=of_terms), *of_evidence)

    def _get_draws(self, chains: Chains, count: int) -> list[Floats]:
        """So many of each person's values from each chain."""
        values = np.concatenate(chains.traces.values[:, :: chains.points.shape[1] // count])
        return [values[:, : len(p.layout.parameter), i].astype(float) for i, p in enumerate(self.people)]

    def _build_mixed_model(self) -> MixedModel:
        return MixedModel(self.hierarchy, [person.gaussian for person in self.people])


def _match(work: Sequence[tuple[Person, Gaussian]], explore: bool) -> list[Person]:
    return [person.match(expected, explore) for person, expected in work]


def _train(work: Sequence[tuple[Person, Gaussian, Floats, int]], is_from_chains: bool) -> list[Person]:
    return [
        person.train(expected, draws, point_count, is_from_chains)
        for person, expected, draws, point_count in work
    ]


def _measure_errors(work: Sequence[tuple[Person, Floats]]) -> list[Floats]:
    return [person.measure_errors(draws) for person, draws in work]
