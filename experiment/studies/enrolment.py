"""Giving a participant their place in a study, and freeing it when they drop out."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np

from hazardlab.experiment.records.dataset import check_label, prepare, refuse_other_case
from hazardlab.experiment.records.keyed_tables import free_text, put_rows
from hazardlab.experiment.records.locks import tables_lock
from hazardlab.experiment.records.log import utc_text
from hazardlab.experiment.records.lookalikes import refuse_lookalike
from hazardlab.experiment.studies.attendance import (
    Absences,
    Enrolled,
    attended,
    bids_cells,
    has_lapsed,
    read_enrolled,
    steps_left,
)
from hazardlab.experiment.studies.study_copy import adopt, no_study, refuse_edited, study_in_force
from hazardlab.protocols.errors import UserError, suggest
from hazardlab.protocols.study import Study, StudySource, load_study
from hazardlab.protocols.study_folder import (
    ASSIGNMENTS,
    PARTICIPANT_ID,
    PARTICIPANTS,
    TRUE_PARAMETERS,
    Cells,
    read_keyed_rows,
    refuse_half_relabelled,
)
from hazardlab.protocols.study_variables import Levels, combinations, in_words
from hazardlab.stimuli.assignment import Allocation, Assignment


class CellFull(UserError):
    """The study has all the participants that it wants of this kind."""


def enrol(
    study: StudySource,
    participant: str,
    *,
    data: str | Path = "data",
    conditions: Mapping[str, object] | None = None,
    new_participant: bool = False,
) -> Enrolled:
    """Give a participant their groups and orders, or look up those that they have.

    `run` does this itself. Call it to learn a person's schedule before their first session. Any number of
    threads and processes may enrol people at once.

    Parameters
    ----------
    study
        A study, its YAML file, or the name of a bundled one.
    participant
        1 to 40 letters and digits.
    data
        The study's data folder.
    conditions
        The person's level of each variable under `between`, unless participants.tsv has it already.
    new_participant
        Accept a label such as 7 although there is a 007.

    Examples
    --------
    >>> experiment.enrol("crossover", "007", conditions={"group": "patient"}).schedule
    [{'drug': 'verum'}, {'drug': 'placebo'}]
    """
    study, data = load_study(study), Path(data)
    check_label(participant)
    given = known_levels(study, conditions)
    if unasked := [name for name in given if name in study.within]:
        raise UserError(f"The study draws the order of {unasked[0]}. Leave it out of --condition.")
    with tables_lock(data):
        refuse_half_relabelled(data)
        refuse_edited(study, data)
        everyone = read_enrolled(study, data)
        listed = read_keyed_rows(data / PARTICIPANTS, PARTICIPANT_ID)
        if person := everyone.get(participant):
            _check_known(person, given, listed.get(participant, {}), data)
            return person
        refuse_other_case(data, participant, [*everyone, *listed])
        if not new_participant:
            refuse_lookalike(data, participant)
        between = _between(study, participant, given, listed.get(participant, {}), data)
        _assign(study, data, participant, between, Absences())
        return read_enrolled(study, data)[participant]


def enrol_replacing(
    study: Study, data: Path, participant: str, between: Levels, absences: Absences
) -> list[str]:
    """Enrol a new online participant. Returns those of `absences.replaceable` who gave up their place."""
    with tables_lock(data):
        return _assign(study, data, participant, between, absences)


def _assign(study: Study, data: Path, participant: str, between: Levels, absences: Absences) -> list[str]:
    allocation, replaced = _find_place(study, data, between, absences)
    assignment = allocation.draw(between, np.random.default_rng(), _open_orders(study, data, participant))
    adopt(study, data)
    record(data, {participant: assignment})
    return replaced


def dropout(participant: str, *, data: str | Path = "data", reason: str = "", undo: bool = False) -> None:
    """Mark someone who will not come back, so that the next person of their kind gets their place.

    Their sessions stay, and are analysed unless the study excludes dropouts.

    Parameters
    ----------
    participant
        Their label.
    data
        The study's data folder.
    reason
        For the record.
    undo
        Take the mark away, for someone who does come back. They keep their assignment.

    Examples
    --------
    >>> experiment.dropout("007", reason="moved away")
    """
    data, participant = Path(data), participant.removeprefix("sub-")
    if study_in_force(data) is None:
        raise no_study(data)
    with tables_lock(data):
        refuse_half_relabelled(data)
        rows = read_keyed_rows(data / ASSIGNMENTS, PARTICIPANT_ID)
        if participant not in rows:
            raise UserError(f"{data}: {participant} is not enrolled. `hazardlab status` lists those who are.")
        before = rows[participant]
        mark = {
            "dropped_out": before.get("dropped_out") or utc_text(),
            "reason": free_text(reason) or before.get("reason", ""),
        }
        put_rows(data / ASSIGNMENTS, PARTICIPANT_ID, {participant: dict.fromkeys(mark, "") if undo else mark})


def known_levels(study: Study, conditions: Mapping[str, object] | None) -> Levels:
    given = {name: str(level) for name, level in (conditions or {}).items()}
    for name, level in given.items():
        if name not in study.levels:
            remedy = suggest(name, study.levels) if study.levels else "Leave out --condition."
            raise UserError(f"The study {study.study} has no variable {name!r}. {remedy}")
        if level not in study.levels[name]:
            raise UserError(
                f"The study {study.study} has no {name} {level!r}. {suggest(level, study.levels[name])}"
            )
    return given


def groups_to_ask(study: Study, participant: str, data: Path) -> list[str]:
    """The variables under `between` that the data folder does not have for this person."""
    if participant in read_keyed_rows(data / ASSIGNMENTS, PARTICIPANT_ID):
        return []
    row = read_keyed_rows(data / PARTICIPANTS, PARTICIPANT_ID).get(participant, {})
    return [name for name in study.between if not row.get(name)]


def places_held(study: Study, data: Path, everyone: Iterable[Enrolled]) -> Allocation:
    return Allocation(study, (person.assignment for person in everyone if _holds_place(study, data, person)))


def _holds_place(study: Study, data: Path, person: Enrolled) -> bool:
    return not (person.dropped_out or has_lapsed(study, data, person))


def refuse_if_full(study: Study, data: Path, between: Levels, absences: Absences) -> None:
    """Raises `CellFull` if a newcomer with these levels of `between` would find no place. Writes nothing."""
    _find_place(study, data, between, absences)


def _find_place(
    study: Study, data: Path, between: Levels, absences: Absences
) -> tuple[Allocation, list[str]]:
    """The allocation to draw from, and who was taken out of it to make room."""
    holders = {
        label: person.assignment
        for label, person in read_enrolled(study, data).items()
        if label not in absences.absent and _holds_place(study, data, person)
    }
    replaceable = [
        label
        for label in absences.replaceable
        if label in holders and between.items() <= holders[label].groups.items()
    ]
    for count in range(len(replaceable) + 1):
        replaced = replaceable[:count]
        allocation = Allocation(study, (holders[label] for label in holders if label not in replaced))
        fewest = min(allocation.size(between | drawn) for drawn in combinations(study.assign))
        if study.participants is None or fewest < study.participants:
            return allocation, replaced
    remedy = (
        "It holds simulated participants, so give real ones another folder with --data."
        if (data / TRUE_PARAMETERS).exists()
        else "If someone will not come back, free their place with `hazardlab dropout`. To take more people, "
        "raise `participants` in the study file and run `hazardlab amend`."
    )
    raise CellFull(
        f"{data}: the study is full{f' for {in_words(between)}' if between else ''}, with "
        f"{study.participants:,} in each cell, so nobody was enrolled. {remedy}"
    )


def record(data: Path, assignments: Mapping[str, Assignment]) -> None:
    """Under `tables_lock`. Someone is enrolled once the second table has them, so a kill leaves no half."""
    prepare(data)
    rows = {label: bids_cells(assignment) for label, assignment in assignments.items()}
    put_rows(data / PARTICIPANTS, PARTICIPANT_ID, rows)
    for label, assignment in assignments.items():
        yoke = {} if assignment.stimulus_seed is None else {"stimulus_seed": str(assignment.stimulus_seed)}
        rows[label] = {"enrolled": utc_text(), **rows[label], **yoke, "dropped_out": "", "reason": ""}
    put_rows(data / ASSIGNMENTS, PARTICIPANT_ID, rows)


def disagreement(person: Enrolled, listed: Cells, data: Path) -> str | None:
    """Says where participants.tsv, which the analysis reads, has come to differ from the assignment."""
    for name, level in bids_cells(person.assignment).items():
        if listed.get(name) != level:
            found = f"the {name} '{listed[name]}'" if listed.get(name) else f"no {name}"
            return (
                f"{data / PARTICIPANTS} gives {person.participant} {found}, but they were enrolled with "
                f"'{level}'. Put that back or, if the enrolment was wrong, correct {data / ASSIGNMENTS} too."
            )
    return None


def _check_known(person: Enrolled, given: Levels, listed: Cells, data: Path) -> None:
    if message := disagreement(person, listed, data):
        raise UserError(message)
    for name, level in given.items():
        if level != person.assignment.groups[name]:
            raise UserError(
                f"{person.participant} was enrolled with {name}={person.assignment.groups[name]}, not "
                f"{level}. Check the participant's label. If the enrolment was wrong, correct it in "
                f"{data / PARTICIPANTS} and {data / ASSIGNMENTS}."
            )


def _between(study: Study, participant: str, given: Levels, listed: Cells, data: Path) -> Levels:
    if drawn := [name for name in given if name in study.assign]:
        raise UserError(f"The study draws {drawn[0]} at random. Leave it out of --condition.")
    levels = {}
    for name, known in study.between.items():
        level = listed.get(name) or given.get(name)
        if level is None:
            raise UserError(
                f"{participant} is new, so the study needs their {name}, which is one of: "
                f"{', '.join(known)}. Add, for example, --condition {name}={known[0]}."
            )
        if level not in known or level != given.get(name, level):
            remedy = (
                f"not '{given[name]}'. Correct one."
                if name in given
                else f"which the study lacks. {suggest(level, known)}"
            )
            raise UserError(f"{data / PARTICIPANTS} gives {participant} the {name} '{level}', {remedy}")
        levels[name] = level
    return levels


def _open_orders(study: Study, data: Path, participant: str) -> list[str]:
    """Those that start with the sessions which the person has already, as after a relabelling."""
    sessions = attended(study, data, participant)
    done = sum(session.is_complete for session in sessions)
    return [
        name
        for name, schedule in study.condition_orders.items()
        if steps_left(schedule, sessions) == list(range(done, len(schedule)))
    ]
