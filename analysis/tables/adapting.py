"""The options for reading, and how they give other people's tables our column names."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pyarrow.compute

from hazardlab.analysis.tables.columns import COMMON, SIDES, Column, numbers_or_text
from hazardlab.analysis.tables.import_log import ImportLog
from hazardlab.analysis.tables.logs import named_identity
from hazardlab.analysis.tables.sheets import Sheet, Texts, plain_name, repeated
from hazardlab.analysis.task import TaskAnalysis

# Columns that every table has. Rows can be numbered only once it is known which of them are trials.
FILE_NAME, FOLDER_NAME, ROW_NUMBER = "file_name", "folder_name", "row_number"
REPLACED_TRIAL = "replaced trial"  # the table's own numbers under trial=row_number; no plain name has a space


@dataclass(frozen=True)
class Reading:
    """How to read the input. The first three never apply to the rows of hazardlab's own logs."""

    columns: Mapping[str, str] = field(default_factory=dict)  # our name: theirs
    values: Mapping[str, object] = field(default_factory=dict)  # our name: a constant
    recode: Mapping[str, Mapping[object, object]] = field(default_factory=dict)  # our name: {theirs: ours}
    right: str | int | None = None  # the code that means right
    exclude: Sequence[str] = ()  # PARTICIPANT or PARTICIPANT/SESSION
    task: str | None = None
    where: Mapping[str, object] = field(
        default_factory=dict
    )  # column: the value or values of the rows to keep
    encoding: str | None = None  # of text files that are not Unicode

    @property
    def renamed(self) -> dict[str, str]:
        return {plain_name(ours): plain_name(theirs) for ours, theirs in self.columns.items()}

    @property
    def numbers_rows(self) -> bool:
        return self.renamed.get("trial") == ROW_NUMBER

    @property
    def response_name(self) -> str:
        return self.renamed.get("choice", "choice")

    @property
    def header_words(self) -> set[str]:
        ours = {column.name for column in (*COMMON, *SIDES)}
        return ours | set(self.renamed.values()) | set(map(plain_name, self.where))


def columns_of(task: TaskAnalysis[Any]) -> dict[str, Column]:
    """Those that are checked. Any other column is kept as it comes."""
    responses = [
        Column(name, numbers_or_text, "a response", required=True, may_be_empty=True)
        for name in task.responses
    ]
    sides = SIDES if "choice" in task.responses else ()
    return {column.name: column for column in (*COMMON, *responses, *sides, *task.columns)}


def stimulus_names(task: TaskAnalysis[Any]) -> list[str]:
    """The task's columns that every trial must fill."""
    return [column.name for column in task.columns if column.required and not column.may_be_empty]


def adapt(sheet: Sheet, reading: Reading, import_log: ImportLog, file: Path | None = None) -> Sheet:
    """A column that should be renamed but is not there is left for the caller to miss."""
    offered = {ROW_NUMBER: "0"}
    if file:
        offered |= {FILE_NAME: file.stem, FOLDER_NAME: file.absolute().parent.name}
    named = named_identity(file) if file else {}
    sheet = sheet.with_constants({name: label for name, label in named.items() if name not in sheet.columns})
    columns = {name: cells for name, cells in sheet.columns.items() if name not in reading.renamed}
    for ours, theirs in reading.renamed.items():
        if (cells := _their_column(sheet, theirs, offered)) is not None:
            columns[ours] = cells
    if reading.numbers_rows and "trial" in sheet.columns:
        columns[REPLACED_TRIAL] = sheet.columns["trial"]
    doubled = {name: cells for name, cells in sheet.doubled.items() if name not in reading.renamed}
    doubled |= {ours: doubled.pop(theirs) for ours, theirs in reading.renamed.items() if theirs in doubled}
    constants = {plain_name(name): str(value) for name, value in reading.values.items()}
    for name in constants.keys() & columns.keys():
        import_log.add_note(f"The column {name} was replaced by {constants[name]} on request.")
    return replace(sheet, columns=columns, doubled=doubled).with_constants(constants)


def _their_column(sheet: Sheet, name: str, offered: Mapping[str, str]) -> Texts | None:
    """`a+b` joins the cells of two columns, as for sessions that are told apart by both."""
    if name in sheet.columns:
        return sheet.columns[name]
    if name in offered:
        return repeated(offered[name], len(sheet.lines))
    if "+" not in name:
        return None
    parts = [_their_column(sheet, part.strip("_"), {"session": "1", **offered}) for part in name.split("+")]
    if any(part is None for part in parts):
        return None
    return pyarrow.compute.binary_join_element_wise(*map(pyarrow.compute.utf8_trim_whitespace, parts), "-")
