"""Which task the sheets hold, and which of them hold trials at all."""

import difflib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import median
from typing import Any

from hazardlab.analysis.tables.adapting import (
    FILE_NAME,
    FOLDER_NAME,
    REPLACED_TRIAL,
    ROW_NUMBER,
    Reading,
    columns_of,
)
from hazardlab.analysis.tables.descriptions import read_variable_names
from hazardlab.analysis.tables.import_log import ImportLog
from hazardlab.analysis.tables.sheets import Sheet, plain_name
from hazardlab.analysis.task import TaskAnalysis, find_task
from hazardlab.analysis.words import listed
from hazardlab.protocols.errors import UserError, suggest
from hazardlab.protocols.registry import own_task, task_names

Task = TaskAnalysis[Any]


def recognise_task(sheets: Sequence[Sheet], reading: Reading) -> Task:
    if reading.task:
        return find_task(reading.task)
    found = {sheet.task for sheet in sheets}
    headers = {tuple(sheet.columns): sheet for sheet in sheets if not sheet.task}
    found |= {_task_of(sheet, reading) for sheet in headers.values()}
    names = sorted(name for name in found if name)
    if len(names) > 1:
        raise UserError(f"The input holds the tasks {listed(names)}. Choose one with --task.")
    if names:
        return find_task(names[0])
    given = {name for header in headers for name in header}
    return max(_tasks(), key=lambda task: len(given & {column.name for column in task.columns}))


def holds_trials(sheet: Sheet, reading: Reading) -> bool:
    return _task_of(sheet, reading) is not None


def sheets_of_trials(
    sheets: Sequence[Sheet], task: Task, reading: Reading, import_log: ImportLog
) -> list[Sheet]:
    """Beside complete sheets, one that lacks columns is a list of conditions or an aborted session."""
    lacking = [_lacking(sheet, task, reading) for sheet in sheets]
    complete = [sheet for sheet, missing in zip(sheets, lacking, strict=True) if not missing]
    if not complete:
        nearest = min(range(len(sheets)), key=lambda number: len(lacking[number]))
        raise UserError(_missing_columns(sheets[nearest], lacking[nearest], reading, sheets))
    usual_length = median(len(sheet.lines) for sheet in complete)
    for sheet, missing in zip(sheets, lacking, strict=True):
        if not missing:
            continue
        theirs = listed(reading.renamed.get(name, name) for name in missing)
        if sheet.task or (len(missing) == 1 and len(sheet.lines) > usual_length / 2):
            raise UserError(
                f"{sheet.where} {sheet.lines[0]}: the header above has no column {theirs}, which the other "
                "tables have. Give it the same name or, if this is no table of trials, move it away."
            )
        import_log.add_item(
            f"{sheet.where} {sheet.lines[0]}", f"Not read, for lack of {theirs}: the table at {{}}."
        )
    _check_names(complete, task, reading, import_log)
    return [_without_doubles(sheet, task, import_log) for sheet in complete]


def check_recoded_names(
    sheets: Sequence[Sheet], describing: Sequence[Path], reading: Reading, import_log: ImportLog
) -> None:
    """--recode applies to trial tables, and to the `describing` files of participants and sessions."""
    recoded = set(map(plain_name, reading.recode))
    available = {name for sheet in sheets if not sheet.task for name in sheet.columns}
    if recoded - available:
        available |= read_variable_names(describing, reading)
    for name in sorted(recoded - available):
        if not all(sheet.task for sheet in sheets):
            raise UserError(f"There is no column '{name}' to recode. {suggest(name, sorted(available))}")
        import_log.add_item(name, "Logs are read as they are, so --recode changed nothing in {}.")


def _tasks() -> Iterator[Task]:
    for name in task_names():
        if own_task(name) is None or getattr(own_task(name), "analysis", None) is not None:
            yield find_task(name)


def _task_of(sheet: Sheet, reading: Reading) -> str | None:
    return next((task.name for task in _tasks() if not _lacking(sheet, task, reading)), None)


def _lacking(sheet: Sheet, task: Task, reading: Reading) -> list[str]:
    required = [name for name, column in columns_of(task).items() if column.required]
    asked = [] if sheet.task else list(reading.renamed)
    return [name for name in dict.fromkeys([*asked, *required]) if name not in sheet.columns]


def _missing_columns(sheet: Sheet, missing: list[str], reading: Reading, sheets: Sequence[Sheet]) -> str:
    name = missing[0]
    if sheet.task:
        return f"{sheet.file}: has lost its column {listed(missing)}. Restore the log from a copy."
    if name in reading.renamed:
        theirs = reading.renamed[name]
        return f"{sheet.file}: has no column '{theirs}'. {suggest(theirs, sheet.columns)}"
    remedies = [f"Name yours with --column {name}=THEIRS."]
    if "participant" in missing:
        names = {other.file.replace("\\", "/").rpartition("/")[2] for other in sheets}
        holder = FILE_NAME if len(names) == len({other.file for other in sheets}) else FOLDER_NAME
        if sheet.file.startswith("DataFrame"):
            remedies.append("For one person, add --value participant=LABEL.")
        else:
            remedies.append(f"If no file holds more than one person, add --column participant={holder}.")
    if "trial" in missing:
        remedies.append(f"If the rows are in the order of the trials, add --column trial={ROW_NUMBER}.")
    task = recognise_task(sheets, reading)
    if settings := [column.name for column in task.columns if column.name in missing and column.is_setting]:
        remedies.append(f"For a setting that never changed, add --value {settings[-1]}=CONSTANT.")
    return (
        f"{sheet.file}: has no column {', '.join(missing)}. {' '.join(remedies)} "
        f"Its columns are {listed((name for name in sheet.columns if name != REPLACED_TRIAL), most=40)}."
    )


def _check_names(sheets: Sequence[Sheet], task: Task, reading: Reading, import_log: ImportLog) -> None:
    """An optional column with a slip in its name would otherwise count as absent."""
    known, tables = columns_of(task), [sheet for sheet in sheets if not sheet.task]
    if not tables and (reading.columns or reading.values):
        import_log.add_note("Logs are read as they are, so --column and --value changed nothing.")
    anywhere = {name for sheet in tables for name in sheet.columns} - {REPLACED_TRIAL}
    asked = set(map(plain_name, (*reading.columns, *reading.values)))
    for name in sorted(anywhere - known.keys() - set(reading.renamed.values())):
        for meant in difflib.get_close_matches(name, known, n=1, cutoff=0.8):
            if name in asked and meant not in name:
                raise UserError(f"A {task.name} table has no column '{name}'. Did you mean '{meant}'?")
            if meant not in anywhere:
                import_log.add_note(
                    f"There is no column {meant}. If {name} stands for it, add --column {meant}=THEIRS."
                )
    for sheet in tables:
        for name in sorted(anywhere & known.keys() - sheet.columns.keys()):
            import_log.add_item(sheet.file, f"Other tables have the column {name}, but not {{}}.")


def _without_doubles(sheet: Sheet, task: Task, import_log: ImportLog) -> Sheet:
    for name in sheet.doubled:
        if name in columns_of(task):
            raise UserError(f"{sheet.file}: has two columns named {name}. Remove or rename one.")
        import_log.add_item(
            sheet.file, f"Two columns are named {name} in {{}}. The second is called {name}_2 here."
        )
    return replace(
        sheet, columns=sheet.columns | {f"{name}_2": cells for name, cells in sheet.doubled.items()}
    )
