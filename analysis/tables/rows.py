"""The rows of all sheets as one table of text, in which a cell that recurs is stored and examined once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow
import pyarrow.compute
from numpy.typing import NDArray

from hazardlab.analysis.tables.columns import EMPTY, SESSION, is_one_of
from hazardlab.analysis.tables.import_log import ImportLog
from hazardlab.analysis.tables.limits import MAX_ROWS, check_limit
from hazardlab.analysis.tables.sheets import Sheet, Texts, repeated

Flags = NDArray[np.bool_]
ABSENT = -1  # the code of a row whose file lacks the column
SAMPLE = 10_000  # cells that show whether a column repeats itself


@dataclass(frozen=True)
class Cells:
    """One column. A row's cell is `texts[codes[row]]`."""

    codes: NDArray[np.int32]
    texts: "pd.Series[str]"

    @cached_property
    def is_filled(self) -> Flags:
        return self.rows_with(~is_one_of(self.texts, EMPTY))

    def rows_with(self, flags: "pd.Series[bool]") -> Flags:
        """From a flag for each distinct text to one for each row."""
        return np.asarray(np.append(flags.to_numpy(bool), False)[self.codes])

    def spread(self, values: "pd.Series[Any]") -> Any:
        """From a value for each distinct text to one for each row."""
        return values.array.take(self.codes, allow_fill=True)

    def text_at(self, row: int) -> str:
        return "" if self.codes[row] == ABSENT else str(self.texts.iloc[int(self.codes[row])])

    def changed(self, change: Callable[["pd.Series[str]"], "pd.Series[str]"], rows: Flags) -> "Cells":
        """With the texts of these rows changed."""
        texts = pd.concat([self.texts, change(self.texts)], ignore_index=True)
        codes = np.where(rows & (self.codes != ABSENT), self.codes + len(self.texts), self.codes)
        return Cells(codes, texts).only(slice(None))

    def only(self, rows: Flags | slice) -> "Cells":
        """Texts that no row has any longer are dropped, so that they cannot be blamed."""
        codes = self.codes[rows]
        used = np.bincount(codes + 1, minlength=len(self.texts) + 1)[1:] > 0
        renumbered = np.append(np.cumsum(used) - 1, ABSENT).astype(np.int32)
        return Cells(renumbered[codes], self.texts[used].reset_index(drop=True))


@dataclass(frozen=True)
class Rows:
    columns: dict[str, Cells]
    places: pd.MultiIndex  # of each row: the words that lead to its table, and its line
    is_logged: Flags  # whether a row is from one of hazardlab's own logs

    def only(self, rows: Flags) -> "Rows":
        if rows.all():
            return self
        columns = {name: cells.only(rows) for name, cells in self.columns.items()}
        return Rows(columns, self.places[rows], self.is_logged[rows])

    def get_run_ids(self) -> NDArray[np.int64]:
        """Equal for the rows that one file has of one session."""
        keys = [self.places.codes[0], *(self.columns[name].codes for name in SESSION)]
        codes = [np.asarray(key, np.int64) + 1 for key in keys]
        return np.asarray(np.ravel_multi_index(codes, [key.max() + 1 for key in codes]))

    def record_skipped_rows(self, rows: Flags, reason: str, import_log: ImportLog) -> None:
        record_skipped_rows(self.places[rows], reason, import_log)


def place(label: Any) -> str:
    """A row's file and line, from its label in a trial table that is being read."""
    return f"{label[0]} {label[1]}"


def record_skipped_rows(places: pd.Index, reason: str, import_log: ImportLog) -> None:
    if len(places):
        for where, lines in pd.Series(places.get_level_values(1)).groupby(
            places.get_level_values(0), sort=False
        ):
            import_log.record_skipped_rows(str(where), lines.to_numpy(), reason)


def join(sheets: Sequence[Sheet]) -> Rows:
    """Empties the sheets as it goes, so that a large study is never held twice."""
    lengths = [len(sheet.lines) for sheet in sheets]
    check_limit("The input", sum(lengths), MAX_ROWS, "rows")
    columns = {}
    for name in dict.fromkeys(name for sheet in sheets for name in sheet.columns):
        parts = [
            sheet.columns.pop(name) if name in sheet.columns else repeated(None, len(sheet.lines))
            for sheet in sheets
        ]
        columns[name] = _as_cells(pyarrow.chunked_array([chunk for part in parts for chunk in part.chunks]))
        pyarrow.default_memory_pool().release_unused()
    codes, wheres = pd.factorize(pd.Index([sheet.where for sheet in sheets]))
    lines = np.concatenate([sheet.lines for sheet in sheets])
    levels: Any = [wheres, pd.RangeIndex(int(lines.max()) + 1)]
    labels: Any = [np.repeat(codes, lengths), lines]
    places = pd.MultiIndex(levels, labels, verify_integrity=False)
    return Rows(columns, places, np.repeat([sheet.task is not None for sheet in sheets], lengths))


def _as_cells(column: Texts) -> Cells:
    sample = column[-SAMPLE:]
    if len(column) > SAMPLE and not column.null_count and len(sample.unique()) > 0.9 * SAMPLE:
        codes = np.arange(len(column), dtype=np.int32)  # measurements hardly ever recur
    else:
        coded = column.dictionary_encode().combine_chunks()
        codes, column = coded.indices.fill_null(ABSENT).to_numpy(), coded.dictionary
    return Cells(codes, pd.Series(pyarrow.compute.utf8_trim_whitespace(column), dtype="str"))
