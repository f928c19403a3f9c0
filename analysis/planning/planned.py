"""The data that a study will give, before there are any: its people, their trials and its design."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from hazardlab.analysis.choosing import choose_models
from hazardlab.analysis.declared import matching_term
from hazardlab.analysis.exclusion import rules_in_words
from hazardlab.analysis.model import Model
from hazardlab.analysis.options import Options
from hazardlab.analysis.planning.people import expected_people
from hazardlab.analysis.players import Player, make_player
from hazardlab.analysis.population.design import check_formulas, split_into_cells
from hazardlab.analysis.population.formulas import parse_formulas
from hazardlab.analysis.tables.reading import Dataset
from hazardlab.analysis.task import find_task
from hazardlab.analysis.words import listed
from hazardlab.protocols.errors import UserError
from hazardlab.protocols.study import Study, StudySource, load_study
from hazardlab.protocols.study_analysis import factors_of
from hazardlab.protocols.study_variables import BLOCK_ORDER, CONDITION_ORDER, are_numbers, combinations
from hazardlab.stimuli.assignment import Allocation, Assignment, resolved_protocols, schedule
from hazardlab.stimuli.study import planners

CHECKED_PER_CELL = 12  # more people answer no formula that these cannot


def assignments_of(study: Study, per_cell: int, rng: np.random.Generator) -> list[Assignment]:
    """Of a study that everyone finishes."""
    allocation, assignments = Allocation(study), []
    for groups in combinations(study.groups) * per_cell:
        assignments.append(allocation.draw(groups, rng))
        allocation.add(assignments[-1])
    return assignments


def played_sessions(
    study: Study, assignment: Assignment, players: Sequence[Player], seed: int
) -> list[pd.DataFrame]:
    """The main trials of each of a person's sessions, with the responses of that session's player."""
    resolve, typical_session = planners(study.protocol.task)
    protocols = resolved_protocols(study, assignment, seed, resolve)
    sessions = []
    for number, (protocol, player) in enumerate(zip(protocols, players, strict=True), start=1):
        trials = typical_session(protocol)
        trials = trials[trials["phase"] == "main"]
        responses = player(
            trials.assign(participant="", session=number), np.random.default_rng([seed, number])
        )
        sessions.append(trials.join(responses))
    return sessions


def as_dataset(
    study: Study, assignments: Mapping[str, Assignment], sessions: Mapping[str, Sequence[pd.DataFrame]]
) -> Dataset:
    """With the variables that reading the study's data folder would give."""
    task = find_task(study.protocol.task)
    held = pd.DataFrame(
        {"participant": label, "session": str(number), **conditions}
        for label, assignment in assignments.items()
        for number, conditions in enumerate(schedule(study, assignment), start=1)
    )
    held = _typed(held, study)
    tables = [table for label in assignments for table in sessions[label]]
    of_trial = held.loc[held.index.repeat([len(table) for table in tables])].reset_index(drop=True)
    trials = pd.concat([of_trial, pd.concat(tables, ignore_index=True)], axis="columns")
    # In one piece, or every look-up would join the sessions' anew.
    for name in map(str, trials.select_dtypes("str").columns):
        trials[name] = trials[name].array.take(np.arange(len(trials)))
    people = pd.DataFrame(
        [
            own.groups | {CONDITION_ORDER: own.condition_order, BLOCK_ORDER: own.block_order}
            for own in assignments.values()
        ],
        index=list(assignments),
    )
    status = held[["participant", "session"]].assign(simulated=True, calibrated=False, complete=True)
    conditions = [*study.within, *task.fitted_per[1:], "session"]
    return Dataset(task, trials, status, _typed(people, study), {}, [], conditions)


def _typed(table: pd.DataFrame, study: Study) -> pd.DataFrame:
    kinds = {
        name: float if are_numbers(levels) else pd.CategoricalDtype(levels)
        for name, levels in study.levels.items()
        if name in table
    }
    return table.astype(kinds)


def plannable_formulas(study: Study) -> tuple[list[str], list[str]]:
    """The declared formulas without the variables that only real participants have, and those variables."""
    task = find_task(study.protocol.task)
    known = {*study.levels, *task.fitted_per, "session", CONDITION_ORDER, BLOCK_ORDER}
    texts, others = [], []
    for name, formula in parse_formulas(study.analysis.formulas).items():
        unknown = [variable for variable in formula.variables if variable not in known]
        terms = formula.format_terms(term for term in formula.terms if known.issuperset(term))
        texts.append(f"{name} ~ {terms}" if unknown else formula.text)
        others += unknown
    return texts, list(dict.fromkeys(others))


def check_study(study: StudySource) -> dict[str, str]:
    """Refuse a study whose models, formulas or expectations cannot work, and describe its analysis.

    Parameters
    ----------
    study
        A study, its YAML file, or the name of a bundled one.

    Examples
    --------
    >>> analysis.check_study("crossover")["Primary test"]
    'group[T.patient] of adaptivity'
    """
    study = load_study(study)
    plan, lines = study.analysis, {}
    if study.expect or study.simulate_with:
        lines["Simulated with"] = expected_people(study).model.name
    if plan.model or plan.formulas:
        task = find_task(study.protocol.task)
        models = choose_models(task, plan.model, "sequential")
        lines["Fitted with"] = ", ".join(models)
        if plan.formulas:
            lines["Formulas"] = "\n".join([*plan.formulas, *_check_formulas(study, list(models.values()))])
    if plan.primary:
        lines["Primary test"] = f"{plan.primary.term} of {plan.primary.parameter}"
    return lines | {"Excluded": "\n".join(rules_in_words(plan.exclude)) or "nobody"}


def _check_formulas(study: Study, models: list[Model[Any]]) -> list[str]:
    formulas, others = plannable_formulas(study)
    orders = len(study.condition_orders) * len(study.block_orders)
    per_cell = min(study.participants or np.inf, max(CHECKED_PER_CELL, 3 * orders))
    people = assignments_of(study, int(per_cell), np.random.default_rng(0))
    assignments = {str(number): assignment for number, assignment in enumerate(people)}
    players = [make_player(models[0], task=study.protocol.task)] * study.sessions_each
    sessions = {label: played_sessions(study, own, players, int(label)) for label, own in assignments.items()}
    dataset = as_dataset(study, assignments, sessions)
    try:
        check_formulas(dataset, dataset.trials, models, formulas, Options())
        primary = study.analysis.primary
        if primary and not {name for name, _ in factors_of(primary.term)} & set(others):
            design, _ = split_into_cells(dataset, dataset.trials, formulas)
            matching_term(primary.term, design.matrix(primary.parameter).columns)
    except UserError as error:
        raise UserError(f"The analysis of the study {study.study} would fail. {error}") from None
    if not others:
        return []
    return [f"The study does not define {listed(others)}: check the spelling, or add it to participants.tsv."]
