"""From the paths and DataFrames that a user gives to sheets under our column names."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from hazardlab.analysis.tables.adapting import Reading, adapt
from hazardlab.analysis.tables.files import looks_like_table, read_sheets
from hazardlab.analysis.tables.import_log import ImportLog
from hazardlab.analysis.tables.logs import logged_task, named_identity, refuse_misplaced, session_status
from hazardlab.analysis.tables.recognising import holds_trials
from hazardlab.analysis.tables.sheets import Sheet, frame_sheet
from hazardlab.analysis.tables.sources import Source, describing_files, find_files, surrounding_folders
from hazardlab.protocols.errors import UserError
from hazardlab.protocols.study_folder import refuse_half_relabelled

NO_TRIALS = "Not read, because it holds no trials: {}."


@dataclass
class Loaded:
    folders: list[Path]  # in which participants and sessions may be described
    describing: list[Path]  # the files that describe them
    sheets: list[Sheet] = field(default_factory=list)
    statuses: list[dict[str, Any]] = field(default_factory=list)  # what the logs' sidecars say
    inputs: dict[str, str] = field(default_factory=dict)  # each file's SHA-256


def load(sources: Sequence[Source], reading: Reading, import_log: ImportLog) -> Loaded:
    paths = [Path(source) for source in sources if not isinstance(source, pd.DataFrame)]

    def is_trial_table(file: Path) -> bool:
        return any(holds_trials(sheet, reading) for sheet in _read_table(file, reading, ImportLog(), True))

    files = find_files(
        paths, is_trial_table, partial(looks_like_table, known=reading.header_words), import_log
    )
    directories = surrounding_folders(files, paths)
    loaded = Loaded(directories, describing_files(directories, files, is_trial_table))
    for folder in loaded.folders:
        refuse_half_relabelled(folder)
    for number, frame in enumerate((source for source in sources if isinstance(source, pd.DataFrame)), 1):
        loaded.sheets.append(adapt(frame_sheet(f"DataFrame {number}, row", frame), reading, import_log))
        loaded.inputs[f"DataFrame {number}"] = hashlib.sha256(frame.to_csv().encode()).hexdigest()
    headless = []
    for file in files:
        task = logged_task(file)
        if task and reading.task and task != reading.task:
            import_log.add_item(task, "The logs of another task were not read: {}.")
            continue
        refuse_misplaced(file)
        if task:
            sheets = _read_log(file, task, reading, import_log, loaded.statuses)
        else:
            sheets = _read_table(file, reading, import_log, among_others=len(files) > 1)
        if not sheets and file.stat().st_size:
            headless.append(file)
            import_log.add_item(file, "Not read, because no table of trials was found in it: {}.")
        elif not any(len(sheet.lines) for sheet in sheets):
            import_log.add_item(file, NO_TRIALS)
        loaded.sheets += sheets
        loaded.inputs[str(file)] = sha256(file)
    loaded.sheets = [sheet for sheet in loaded.sheets if len(sheet.lines)]
    if headless and not loaded.sheets:
        raise UserError(
            f"{headless[0]}: found no header that names a trial table's columns, such as participant and "
            "trial. If yours have other names, give each as --column NAME=THEIRS. If this is a program's "
            "own log, export it as a table first."
        )
    return loaded


def sha256(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()


def _read_table(file: Path, reading: Reading, import_log: ImportLog, among_others: bool) -> list[Sheet]:
    """A session that crashed must not stop a study. But a study's only table, cut short, has lost rows."""
    sheets = read_sheets(
        file, reading.header_words, reading.encoding, import_log, among_others, reading.response_name
    )
    return [adapt(sheet, reading, import_log, file) for sheet in sheets]


def _read_log(
    file: Path, task: str, reading: Reading, import_log: ImportLog, statuses: list[dict[str, Any]]
) -> list[Sheet]:
    identity, status, sheets = named_identity(file), session_status(file), []
    for sheet in read_sheets(file, reading.header_words, reading.encoding, import_log, may_be_torn=True):
        if "timestamp" not in sheet.columns:  # another program's BIDS file
            sheets.append(adapt(sheet, reading, import_log, file).with_constants(identity))
            continue
        if len(sheet.lines) and "phase" not in sheet.columns:
            raise UserError(f"{file}: has lost its phase column, which marks the practice. Restore it.")
        if not status and set(sheet.columns["timestamp"].unique().to_pylist()) <= {"n/a", ""}:
            status = {"simulated": True}  # only a simulated session happened at no time
        sheets.append(replace(sheet, task=task).with_constants(identity))
    statuses.append(identity | status)
    return sheets
