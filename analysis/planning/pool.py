"""A pool of simulated people, from which any number of studies can be drawn.

Each member is simulated once, and their likelihood is matched by a Gaussian, as in the first step of the
population model. A study is then a handful of those Gaussians, whose posterior takes milliseconds.

A pool's own luck would shift every study that is drawn from it. So the sides of the primary comparison get
the same people: the same deviations, stimuli and random numbers, with nothing changed but the effects.
"""

import math
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri
from scipy.stats.qmc import Sobol

from hazardlab.analysis.choosing import find_model
from hazardlab.analysis.declared import PrimaryTest, matching_term
from hazardlab.analysis.fitting.batch import derive_seed
from hazardlab.analysis.model import Floats
from hazardlab.analysis.options import Options
from hazardlab.analysis.parameters import Parameter
from hazardlab.analysis.planning.people import ExpectedPeople
from hazardlab.analysis.planning.planned import as_dataset, played_sessions
from hazardlab.analysis.population.chance import find_chance_sessions, is_in_sessions
from hazardlab.analysis.population.design import Design, split_into_cells
from hazardlab.analysis.population.formulas import Formula
from hazardlab.analysis.population.gaussians import Gaussian
from hazardlab.analysis.population.posterior import matched_people
from hazardlab.analysis.task import find_task
from hazardlab.protocols.errors import UserError
from hazardlab.protocols.study import Study
from hazardlab.protocols.study_analysis import factors_of
from hazardlab.protocols.study_variables import combinations
from hazardlab.stimuli.assignment import Assignment, Cell, Orders, schedule

PARTS = 8  # independent ones, whose differences show the pool's own error
FEWEST_MEMBERS, MOST_MEMBERS = 128, 1024
# Between those limits, a pool takes about a minute. Both numbers count trials of the cheapest model.
POOL_COST, SESSION_COST = 10_000_000, 6000
MOST_KINDS = 256

Kind = tuple[Cell, Orders]  # all that the study tells apart


class Members(NamedTuple):
    """Those of one kind."""

    cells: pd.DataFrame  # the rows of the design that each of them has
    order: pd.DataFrame  # and their terms of `session`
    likelihoods: list[Gaussian]


@dataclass(frozen=True)
class Pool:
    members: dict[Kind, Members]
    formulas: dict[str, Formula]
    parameters: list[Parameter]
    primary: PrimaryTest
    spread: Floats  # the most probable one, given all members
    true_effect: float | None  # of the primary term; None if another model made the data

    @property
    def size(self) -> int:
        return sum(len(own.likelihoods) for own in self.members.values())


def kind_of(assignment: Assignment) -> Kind:
    return assignment.cell, assignment.orders


def simulate_pool(
    people: ExpectedPeople, formulas: list[str], primary: PrimaryTest, options: Options
) -> Pool:
    study = people.study
    task = find_task(study.protocol.task)
    model = find_model(task, primary.model)
    kinds = [
        Assignment(groups, *orders)
        for groups in combinations(study.groups)
        for orders in product(study.condition_orders, study.block_orders)
    ]
    if len(kinds) > MOST_KINDS:
        raise UserError(
            f"The study has {len(kinds):,} combinations of groups and orders, and `power` takes up to "
            f"{MOST_KINDS}. Plan with fewer levels."
        )
    each = _members_of_a_kind(people, kinds, model.cost_per_trial)
    assignments, sessions = {}, {}
    for number, kind in enumerate(kinds):
        seed = derive_seed(options.seed, "pool", *_apart_from_comparison(study, kind, primary.term))
        for index, standard in enumerate(_evenly_normal(each, people.dimensions, seed)):
            label = f"{number}x{index}"
            assignments[label] = kind
            sessions[label] = _play(people, kind, standard, derive_seed(seed, index))
    dataset = as_dataset(study, assignments, sessions)
    del sessions
    # A session at chance enters no hierarchical model. Without its responses, it keeps its row of the design.
    is_at_chance = is_in_sessions(dataset.trials, find_chance_sessions(task, dataset.trials))
    dataset.trials.loc[is_at_chance, list(model.scores)] = None
    design, parts = split_into_cells(dataset, dataset.trials, formulas)
    primary = primary._replace(term=matching_term(primary.term, design.matrix(primary.parameter).columns))
    with matched_people(task, model, design, parts, options) as (sampler, _):
        hierarchy, gaussians = sampler.hierarchy, [person.gaussian for person in sampler.people]
    members = {}
    for number, kind in enumerate(kinds):
        is_first = design.cells["participant"] == f"{number}x0"
        likelihoods = gaussians[number * each :][:each]
        members[kind_of(kind)] = Members(design.cells[is_first], design.order[is_first], likelihoods)
    is_own_model = people.model.name == model.name
    return Pool(
        members,
        design.formulas,
        hierarchy.parameters,
        primary,
        sampler.mode,
        _true_effect(people, primary, design, parts, assignments) if is_own_model else None,
    )


def _members_of_a_kind(people: ExpectedPeople, kinds: list[Assignment], cost_per_trial: float) -> int:
    sessions = _play(people, kinds[0], np.zeros(people.dimensions), 0)
    cost_each = sum(SESSION_COST + cost_per_trial * len(trials) for trials in sessions)
    wanted = min(max(POOL_COST / cost_each, FEWEST_MEMBERS), MOST_MEMBERS)
    return PARTS * math.ceil(wanted / len(kinds) / PARTS)


def _play(people: ExpectedPeople, kind: Assignment, standard: Floats, seed: int) -> list[pd.DataFrame]:
    levels = [kind.groups | conditions for conditions in schedule(people.study, kind)]
    return played_sessions(people.study, kind, people.person(levels, standard), seed)


def _apart_from_comparison(study: Study, kind: Assignment, term: str) -> list[str]:
    """Kinds that agree in this get the same people."""
    compared = {name for name, _ in factors_of(term)}
    groups = [level for name, level in kind.groups.items() if name not in compared]
    if compared & set(study.groups):
        return [*groups, *kind.orders]
    return [*groups, kind.block_order]  # in another order, the same session falls under another condition


def _evenly_normal(count: int, dimensions: int, seed: int) -> Floats:
    uniform = Sobol(dimensions, rng=np.random.default_rng(seed)).random_base2(math.ceil(math.log2(count)))
    return np.asarray(ndtri(uniform[:count].clip(1e-9, 1 - 1e-9)))


def _true_effect(
    people: ExpectedPeople,
    primary: PrimaryTest,
    design: Design,
    parts: list[pd.DataFrame],
    assignments: dict[str, Assignment],
) -> float:
    """What the declared formula makes of the expected means. It may lack a term that they have."""
    parameter = next(each for each in people.parameters if each.name == primary.parameter)
    schedules, means = people.study.condition_orders, []
    for label, trials in zip(design.cells["participant"], parts, strict=True):
        own = assignments[label]
        conditions = [
            schedules[own.condition_order][int(number) - 1] for number in trials["session"].unique()
        ]
        means.append(np.mean([people.mean(parameter, own.groups | levels) for levels in conditions]))
    matrix = design.matrix(primary.parameter)
    effects = dict(zip(matrix.columns, np.linalg.lstsq(matrix, means)[0], strict=True))
    return round(float(effects[primary.term]), 9) + 0.0  # never minus zero
