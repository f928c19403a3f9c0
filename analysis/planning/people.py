"""The population that a study expects, as simulated people."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.special import ndtr

from hazardlab.analysis.model import Floats, Model
from hazardlab.analysis.parameters import Parameter
from hazardlab.analysis.players import Player, make_player
from hazardlab.analysis.population.formulas import list_variables
from hazardlab.protocols.errors import UserError, suggest
from hazardlab.protocols.study import Study, StudySource, load_study
from hazardlab.protocols.study_analysis import (
    CORRELATION,
    GROUP_SD,
    INTERCEPT,
    SD_CONDITION,
    SD_PARTICIPANT,
    effects_in,
    factors_of,
)
from hazardlab.protocols.study_variables import Levels, combinations


class ExpectedPeople:
    """Draws one person at each call: a player for each of their sessions."""

    def __init__(self, study: Study, typical: Player, held: Mapping[str, float]) -> None:
        self.study, self.model, self.held = study, typical.model, dict(held)
        self.parameters = list(self.model.parameters)
        self._task = typical.task
        self._factor = self._correlation_factor()
        # As in the hierarchical model, a repeated visit is a condition of its own if a formula names it.
        self._is_by_session = not study.within or "session" in list_variables(study.analysis.formulas)

    @property
    def dimensions(self) -> int:
        """How many standard normal numbers make a person: their own deviations, then each condition's."""
        study = self.study
        condition_count = study.sessions_each if self._is_by_session else len(combinations(study.within))
        return len(self.parameters) * (1 + condition_count)

    def __call__(self, sessions: list[Levels], rng: np.random.Generator) -> list[Player]:
        return self.person(sessions, rng.standard_normal(self.dimensions))

    def person(self, sessions: list[Levels], standard: Floats) -> list[Player]:
        """`sessions` has the levels of all of the study's variables in each."""
        own, *of_conditions = standard.reshape(-1, len(self.parameters))
        deviations = self._factor @ own
        met = list(dict.fromkeys(tuple(levels.values()) for levels in sessions))
        players = []
        for index, levels in enumerate(sessions):
            here = of_conditions[index if self._is_by_session else met.index(tuple(levels.values()))]
            values = {
                parameter.name: self._value(parameter, levels, deviation, of_condition)
                for parameter, deviation, of_condition in zip(self.parameters, deviations, here, strict=True)
            }
            players.append(Player(self.model, values | self.held, self._task))
        return players

    def mean(self, parameter: Parameter, levels: Levels) -> float:
        """Of the people with these levels, on the link scale."""
        terms = self.study.expect.get(parameter.name, {}) if parameter.name not in self.held else {}
        mean = terms.get(INTERCEPT, float(parameter.population_prior.link.forward(parameter.typical_value())))
        for term, size in effects_in(terms).items():
            codes = [
                float(levels[name] == level if level else levels[name]) for name, level in factors_of(term)
            ]
            mean += size * math.prod(codes)
        return mean

    def _value(self, parameter: Parameter, levels: Levels, deviation: float, of_condition: float) -> float:
        terms = self.study.expect.get(parameter.name)
        if terms is None:
            return parameter.typical_value(float(ndtr(deviation)))
        low, high = parameter.population_prior.link.forward(np.array(parameter.typical))
        sd = terms.get(SD_PARTICIPANT, (high - low) / math.sqrt(12))  # as if spread evenly over that range
        for term, group_sd in terms.items():
            if (match := GROUP_SD.fullmatch(term)) and levels[match[1]] == match[2]:
                sd = group_sd
        linked = self.mean(parameter, levels) + sd * deviation + terms.get(SD_CONDITION, 0) * of_condition
        return float(parameter.from_link(linked))

    def _correlation_factor(self) -> Floats:
        names = [parameter.name for parameter in self.parameters]
        given: dict[tuple[str, str], float] = {}
        for name, terms in self.study.expect.items():
            others = {
                found[1]: size for term, size in terms.items() if (found := CORRELATION.fullmatch(term))
            }
            for unknown in {name, *others} - set(names):
                raise UserError(
                    f"The study expects something of {unknown}, but simulates with {self.model.name}, which "
                    f"has no such parameter. {suggest(unknown, names)} `simulate_with` names another model."
                )
            for other, size in others.items():
                if other == name or given.get((name, other), size) != size:
                    raise UserError(
                        f"Under expect, give the correlation of {name} with another parameter once."
                    )
                given[name, other] = given[other, name] = size
        matrix = [[given.get((row, column), float(row == column)) for column in names] for row in names]
        try:
            return np.asarray(np.linalg.cholesky(matrix), float)
        except np.linalg.LinAlgError:
            raise UserError("The correlations under expect cannot all hold at once. Weaken one.") from None


def expected_people(
    study: StudySource, model: str | Model[Any] | None = None, values: Mapping[str, float] | None = None
) -> ExpectedPeople:
    """The population under a study's `expect`, to play it in `experiment.simulate_study`.

    A parameter without an expectation varies evenly over its typical range.

    Parameters
    ----------
    study
        A study, its YAML file, or the name of a bundled one.
    model
        In place of the study's `simulate_with` or, without that, of the model that it fits.
    values
        Parameters that are the same for everyone, whatever the study expects.

    Examples
    --------
    >>> people = analysis.expected_people("crossover", values={"lapse": 0.02})
    >>> experiment.simulate_study("crossover", people, data="simulated")
    """
    study = load_study(study)
    model = model or study.simulate_with or study.analysis.model
    if model is None:
        raise UserError(f"The study {study.study} names no model. Add simulate_with to it, or give --model.")
    people = ExpectedPeople(study, make_player(model, values, study.protocol.task), values or {})
    _refuse_means_out_of_bounds(people)
    return people


def _refuse_means_out_of_bounds(people: ExpectedPeople) -> None:
    """They would put most people at a bound, and come from taking the link scale for the parameter's own."""
    for parameter in people.parameters:
        link, (low, high) = parameter.population_prior.link, parameter.bounds
        for levels in combinations(people.study.levels) if parameter.name in people.study.expect else ():
            with np.errstate(over="ignore"):
                value = float(link.back(people.mean(parameter, levels)))
            if not low <= value <= high:
                raise UserError(
                    f"Under expect, {parameter.name} comes to {value:.3g} on average, outside its bounds of "
                    f"{low:g} to {high:g}. Give its terms on the link scale, which is: {link.name}."
                )
