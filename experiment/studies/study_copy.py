"""The data folder's copy of its study, which changes only by a recorded amendment."""

import functools
import json
from pathlib import Path

from hazardlab.experiment.records.conditions import log_columns_of, refuse_log_columns
from hazardlab.experiment.records.data_kind import DataKind, reserve_directory
from hazardlab.experiment.records.dataset import write_whole
from hazardlab.experiment.records.locks import tables_lock
from hazardlab.experiment.task import Row
from hazardlab.protocols.errors import UserError
from hazardlab.protocols.study import Study, StudySource, load_study
from hazardlab.protocols.study_folder import (
    ASSIGNMENTS,
    PARTICIPANT_ID,
    STUDY_COPY,
    TRUE_PARAMETERS,
    read_keyed_rows,
    refuse_half_relabelled,
)
from hazardlab.protocols.study_history import changed_settings, next_version, versions
from hazardlab.protocols.study_variables import BLOCK_ORDER, CONDITION_ORDER
from hazardlab.protocols.yaml_file import to_yaml

# The assignments that were made would mean something else.
UNAMENDABLE = ("between", "assign", "within", "yoke", "protocol.task")
MOST_NAMED = 6


def study_in_force(data: Path) -> Study | None:
    """The last recorded version, so that an edit of the copy changes no session."""
    history = versions(data)
    path = history[-1].path if history else data / STUDY_COPY
    return _loaded(path, path.read_bytes()) if path.is_file() else None


@functools.lru_cache(maxsize=8)
def _loaded(path: Path, _content: bytes) -> Study:
    """A server asks at each arrival, and parsing takes longer than all the rest of an enrolment."""
    return load_study(path)


def check_variable_names(study: Study) -> None:
    for protocol in study.protocols():
        refuse_log_columns(study.levels, log_columns_of(protocol))


def edit_message(study: Study, data: Path) -> str | None:
    """Says how this study differs from the one under which the folder's participants were enrolled."""
    saved = study_in_force(data)
    changed = changed_settings(saved, study) if saved else []
    if saved is None or not changed or not _enrolled(data):
        return None
    named = ", ".join(changed[:MOST_NAMED]) + (" and more" if len(changed) > MOST_NAMED else "")
    start = f"The study file or its protocol differs from {data / STUDY_COPY} in: {named}. "
    if (data / TRUE_PARAMETERS).exists():
        start += "To rehearse the edited study, or to run it, choose a new directory with --data. "
    if fixed := _unamendable(saved, study):
        return start + (
            f"People have been enrolled, so {fixed} cannot change. Undo the edit, or start a new study in "
            "another --data folder."
        )
    return (
        start + f'Undo the edit or, if you mean it, put it on record: hazardlab amend STUDY --data "{data}"'
    )


def refuse_edited(study: Study, data: Path) -> None:
    if message := edit_message(study, data):
        raise UserError(message)


def refuse_outside_study(data: Path, task: str) -> None:
    study = study_in_force(data)
    if study and study.protocol.task == task:
        raise UserError(
            f"{data} holds the study {study.study}, and a session outside it would be analysed with it. "
            "Give the study file in place of the protocol, or another --data folder."
        )


def adopt(study: Study, data: Path, kind: DataKind = "real") -> None:
    """Before an enrolment, and under `tables_lock`."""
    refuse_half_relabelled(data)
    refuse_edited(study, data)
    reserve_directory(data, kind)
    if not (_enrolled(data) and (data / STUDY_COPY).exists()):
        _save(study, data)


def amend(study: StudySource, *, data: str | Path = "data") -> list[str]:
    """Put an edited study file in force, and return the names of the settings that changed.

    The earlier version is kept, and the report of `analyze` says what changed after how many participants.
    Groups, conditions and orders cannot change once someone is enrolled.

    Parameters
    ----------
    study
        The edited study file.
    data
        The study's data folder.

    Examples
    --------
    >>> experiment.amend("drug-trial.yaml", data="data")
    ['participants']
    """
    study, data = load_study(study), Path(data)
    if study_in_force(data) is None:
        raise no_study(data)
    with tables_lock(data):
        refuse_half_relabelled(data)
        saved = study_in_force(data) or study
        if _unamendable(saved, study):
            refuse_edited(study, data)
        _save(study, data)
    return changed_settings(saved, study)


def no_study(data: Path) -> UserError:
    return UserError(f"{data}: nobody has been enrolled in a study here. Give its data folder with --data.")


def _enrolled(data: Path) -> int:
    return len(read_keyed_rows(data / ASSIGNMENTS, PARTICIPANT_ID))


def _unamendable(saved: Study, study: Study) -> str | None:
    changed = changed_settings(saved, study)
    for key in UNAMENDABLE:
        if any(name == key or name.startswith(f"{key}.") for name in changed):
            return key
    return None if set(saved.block_orders) == set(study.block_orders) else "the orders of the blocks"


def _save(study: Study, data: Path) -> None:
    check_variable_names(study)
    text, saved = to_yaml(study), study_in_force(data)
    if saved is None or not versions(data) or changed_settings(saved, study):
        write_whole(next_version(data, _enrolled(data)), text)
    write_whole(data / STUDY_COPY, text)
    of_people = {name: _column("Given at enrolment", levels) for name, levels in study.between.items()}
    of_people |= {name: _column("Drawn at enrolment", levels) for name, levels in study.assign.items()}
    if study.within:
        of_people[CONDITION_ORDER] = _column("The order of the conditions", list(study.condition_orders))
    if len(study.block_orders) > 1:
        of_people[BLOCK_ORDER] = _column("The order of the blocks in each session", list(study.block_orders))
    of_sessions = {name: _column("The session's condition", levels) for name, levels in study.within.items()}
    for name, columns in (("participants.json", of_people), ("sessions.json", of_sessions)):
        if columns and not (data / name).exists():
            write_whole(data / name, json.dumps(columns, indent=2) + "\n")


def _column(description: str, levels: list[str]) -> Row:
    return {"Description": description, "Levels": {level: level for level in levels}}
