"""Who is enrolled in a study, and which of their sessions they have done."""

import time
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from hazardlab.experiment.records.conditions import conditions_of
from hazardlab.experiment.records.dataset import SessionFiles, sessions_of
from hazardlab.experiment.records.keyed_tables import sessions_table
from hazardlab.protocols.errors import UserError, suggest
from hazardlab.protocols.study import Study
from hazardlab.protocols.study_folder import ASSIGNMENTS, PARTICIPANT_ID, Cells, read_keyed_rows
from hazardlab.protocols.study_variables import BLOCK_ORDER, CONDITION_ORDER, Levels
from hazardlab.stimuli.assignment import Assignment

SECONDS_PER_HOUR = 3600


@dataclass(frozen=True)
class Enrolled:
    """A participant of a study."""

    participant: str
    assignment: Assignment
    schedule: list[Levels]  # the conditions of each session, in turn
    enrolled: datetime
    dropped_out: bool = False
    reason: str = ""


class Attended(NamedTuple):
    files: SessionFiles
    conditions: Levels  # of the study's `within`
    is_complete: bool


@dataclass(frozen=True)
class Absences:
    """Online participants who have finished no session, and whose places a new participant may take."""

    absent: frozenset[str] = frozenset()  # they hold no place
    replaceable: tuple[str, ...] = ()  # while a cell is full, these give up their places in turn


def bids_cells(assignment: Assignment) -> Cells:
    """What participants.tsv says of an assignment."""
    orders = {CONDITION_ORDER: assignment.condition_order, BLOCK_ORDER: assignment.block_order}
    return assignment.groups | {name: order for name, order in orders.items() if order}


def read_enrolled(study: Study, data: Path) -> dict[str, Enrolled]:
    path, schedules, everyone = data / ASSIGNMENTS, study.condition_orders, {}
    allowed = study.groups | {CONDITION_ORDER: list(schedules), BLOCK_ORDER: list(study.block_orders)}
    for label, row in read_keyed_rows(path, PARTICIPANT_ID).items():
        cells = {name: row.get(name, "") for name in allowed}
        for name, cell in cells.items():
            if cell not in allowed[name]:
                raise UserError(
                    f"{path}: the study has no {name} '{cell}', which {label} has here. "
                    f"{suggest(cell, allowed[name])}"
                )
        try:
            seed = int(row["stimulus_seed"]) if study.yoke else None
            enrolled = datetime.fromisoformat(row["enrolled"])
        except (KeyError, ValueError):
            raise UserError(
                f"{path}: the row of {label} has been edited. Restore it from a backup."
            ) from None
        groups = {name: cells[name] for name in study.groups}
        assignment = Assignment(groups, cells[CONDITION_ORDER], cells[BLOCK_ORDER], seed)
        everyone[label] = Enrolled(
            label,
            assignment,
            schedules[assignment.condition_order],
            enrolled,
            bool(row.get("dropped_out")),
            row.get("reason", ""),
        )
    return everyone


def attended(study: Study, data: Path, participant: str) -> list[Attended]:
    recorded = conditions_of(data, participant)
    found = []
    for files in sessions_of(data, participant):
        if files.task == study.protocol.task:
            row = recorded.get(str(files.session), {})
            conditions = {name: row.get(name, "") for name in study.within}
            found.append(Attended(files, conditions, bool(files.status().get("Complete"))))
    return found


def unknown_condition(study: Study, sessions: list[Attended]) -> str | None:
    """Says which finished session has no level that the study knows, and so cannot be counted."""
    for files, conditions, is_complete in sessions:
        for name, level in conditions.items():
            if is_complete and level not in study.within[name]:
                return (
                    f"{sessions_table(files.data, files.participant)}: session {files.session} has "
                    f"{f'the {name} {level!r}' if level else f'no {name}'}. Give it one of: "
                    f"{', '.join(study.within[name])}."
                )
    return None


def steps_left(schedule: list[Levels], sessions: list[Attended]) -> list[int]:
    """The places in the schedule, from 0, that no finished session has filled."""
    left = list(range(len(schedule)))
    for session in sessions:
        filled = [step for step in left if schedule[step] == session.conditions]
        if session.is_complete and filled:
            left.remove(filled[0])
    return left


def has_lapsed(study: Study, data: Path, person: Enrolled) -> bool:
    """Whether someone with sessions to do has stayed away for longer than `dropout_after_hours`."""
    if study.dropout_after_hours is None:
        return False
    long_ago = time.time() - study.dropout_after_hours * SECONDS_PER_HOUR
    if person.enrolled.timestamp() > long_ago:
        return False
    sessions = attended(study, data, person.participant)
    logs = [session.files.events for session in sessions if session.files.events.exists()]
    return bool(steps_left(person.schedule, sessions)) and all(
        log.stat().st_mtime <= long_ago for log in logs
    )
