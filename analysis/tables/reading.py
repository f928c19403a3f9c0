"""Logs, trial tables and DataFrames as one dataset."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from hazardlab.analysis.tables.adapting import Reading, columns_of
from hazardlab.analysis.tables.columns import SESSION
from hazardlab.analysis.tables.copies import check_copies, note_twins
from hazardlab.analysis.tables.descriptions import declared_levels, read_statements
from hazardlab.analysis.tables.import_log import ImportLog
from hazardlab.analysis.tables.limits import MAX_TRIALS_PER_FIT, check_limit
from hazardlab.analysis.tables.loading import NO_TRIALS, Loaded, load, sha256
from hazardlab.analysis.tables.logs import PLAYER, STATUS
from hazardlab.analysis.tables.normalizing import normalize_cells
from hazardlab.analysis.tables.ordering import number_rows, put_in_order
from hazardlab.analysis.tables.parsing import parse_columns
from hazardlab.analysis.tables.recognising import check_recoded_names, recognise_task, sheets_of_trials
from hazardlab.analysis.tables.repeats import check_repeated_stimuli, find_original_rows
from hazardlab.analysis.tables.rows import join
from hazardlab.analysis.tables.selecting import select_trials
from hazardlab.analysis.tables.sheets import plain_name
from hazardlab.analysis.tables.sources import Source
from hazardlab.analysis.tables.variables import find_variables
from hazardlab.analysis.task import TaskAnalysis
from hazardlab.protocols.errors import UserError, suggest


@dataclass(frozen=True)
class Dataset:
    task: TaskAnalysis[Any]
    trials: pd.DataFrame  # in order, practice included, with every column of the input
    sessions: pd.DataFrame  # participant, session, STATUS and PLAYER, which are missing where unknown
    participants: pd.DataFrame  # a column for each participant variable, indexed by label
    inputs: dict[str, str]  # each file's SHA-256
    notes: list[str]  # whatever was left out or mended
    conditions: Sequence[str] = ()  # the columns of `trials` that say under which condition a trial was
    variable_errors: Mapping[str, str] = field(default_factory=dict)  # raised when the variable is used

    def check_variable(self, name: str) -> None:
        """Refuse a name that is no usable participant variable or condition, and say why."""
        if error := self.variable_errors.get(plain_name(name)):
            raise UserError(error)
        known = [*self.participants.columns, *self.conditions]
        if name in known:
            return
        if name not in self.trials:
            raise UserError(f"There is no participant variable or condition '{name}'. {suggest(name, known)}")
        if self.trials[name].nunique() < 2:
            raise UserError(f"The column {name} is the same on every trial, so there is nothing to compare.")
        choices = f"Use one of: {', '.join(known)}."
        if name in columns_of(self.task) or self.sessions["simulated"].notna().any():
            raise UserError(
                f"The column {name} is part of the {self.task.name} task, and no participant variable or "
                f"condition. {choices}"
            )
        if "block" in self.trials and self.trials.groupby([*SESSION, "block"])[name].nunique().max() == 1:
            raise UserError(
                f"The column {name} changes between the blocks of a session, and each trial shapes the "
                "next, so it is no condition. If people start afresh in each block, add --column "
                "session=session+block."
            )
        raise UserError(f"The column {name} changes within a session, so it is no condition. {choices}")


def read_dataset(sources: Source | Iterable[Source], reading: Reading) -> Dataset:
    import_log = ImportLog()
    loaded = load([sources] if isinstance(sources, Source) else list(sources), reading, import_log)
    if not loaded.sheets:
        raise _nothing_left(loaded, import_log)
    task = recognise_task(loaded.sheets, reading)
    trials, own_columns = _checked_trials(loaded, task, reading, import_log)
    known = pd.DataFrame(loaded.statuses, columns=[*SESSION, *STATUS, PLAYER]).groupby(SESSION).first()
    sessions = trials[SESSION].drop_duplicates(ignore_index=True).join(known, on=SESSION)
    sessions = sessions.astype(dict.fromkeys(STATUS, "boolean"))
    note_twins(list(sessions["participant"].unique()), import_log)
    statements = read_statements(loaded.describing, sessions, reading, import_log)
    levels = declared_levels(loaded.folders)
    trials, participants, conditions, errors = find_variables(
        trials, own_columns, statements, task, levels, reading.recode, import_log
    )
    inputs = loaded.inputs | {str(file): sha256(file) for file in loaded.describing}
    notes = import_log.format_notes()
    return Dataset(
        task, trials.reset_index(drop=True), sessions, participants, inputs, notes, conditions, errors
    )


def _checked_trials(
    loaded: Loaded, task: TaskAnalysis[Any], reading: Reading, import_log: ImportLog
) -> tuple[pd.DataFrame, list[str]]:
    """The trials, labelled by file and line, and the names of the columns that are the user's own."""
    known = columns_of(task)
    sheets = sheets_of_trials(loaded.sheets, task, reading, import_log)
    check_recoded_names(sheets, loaded.describing, reading, import_log)
    loaded.sheets.clear()
    in_tables = dict.fromkeys(name for sheet in sheets if not sheet.task for name in sheet.columns)
    lacks_phase = np.concatenate(
        [np.full(len(sheet.lines), "phase" not in sheet.columns) for sheet in sheets]
    )
    rows = normalize_cells(join(sheets), task, reading, import_log)
    rows, between = select_trials(rows, task, reading, lacks_phase, import_log)
    if rows.places.empty:
        raise _nothing_left(loaded, import_log)
    for where in between.index.unique(level=0).difference(rows.places.unique(level=0)):
        import_log.add_item(where.rpartition(", ")[0], NO_TRIALS)
    trials = parse_columns(rows, known, reading.right)
    own_columns = [name for name in in_tables if name in trials and name not in known]
    if reading.numbers_rows:
        is_original = find_original_rows(trials, own_columns, import_log)
        trials = number_rows(trials[is_original], rows.is_logged[is_original])
    trials = put_in_order(trials, between, task, import_log)
    if in_tables:
        check_repeated_stimuli(trials, task, import_log)
    check_limit("One participant", trials["participant"].value_counts().max(), MAX_TRIALS_PER_FIT, "trials")
    task.check(trials)
    check_copies(trials, task, reading.numbers_rows, import_log)
    import_log.add_note(*task.doubts(trials))
    return trials, own_columns


def _nothing_left(loaded: Loaded, import_log: ImportLog) -> UserError:
    files = list(loaded.inputs)
    where = files[0] if len(files) == 1 else "The input"
    return UserError(" ".join([f"{where}: no trials are left to read.", *import_log.format_notes()]))
