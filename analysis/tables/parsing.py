"""From cells of text to typed columns, or to an error that names the file, the line and the remedy."""

import re
from collections.abc import Mapping
from typing import Any

import pandas as pd
import pyarrow

from hazardlab.analysis.tables.adapting import FILE_NAME, ROW_NUMBER
from hazardlab.analysis.tables.columns import Column, is_one_of, number
from hazardlab.analysis.tables.labels import MISSING_LABELS
from hazardlab.analysis.tables.rows import Cells, Rows, place
from hazardlab.analysis.tables.sides import name_sides
from hazardlab.protocols.errors import UserError

FEW_LEVELS = 10


def parse_columns(rows: Rows, known: Mapping[str, Column], right: str | int | None) -> pd.DataFrame:
    """Empties `rows` as it goes, so that a large study is never held twice."""
    parsed = {
        name: _parse(rows.columns.pop(name), column, rows, right)
        for name, column in known.items()
        if name in rows.columns
    }
    for name in list(rows.columns):
        pyarrow.default_memory_pool().release_unused()  # or the text's memory stays out of NumPy's reach
        parsed[name] = _parse_own(rows.columns.pop(name))
    pyarrow.default_memory_pool().release_unused()
    return pd.DataFrame(parsed, index=rows.places, copy=False)


def _parse_own(cells: Cells) -> Any:
    """Floats if a column holds only numbers. Text is stored as categories, unless it hardly repeats."""
    # Among a few doses "none" is a level, and among response times it is a miss.
    no_number = MISSING_LABELS | {"none"} if len(cells.texts) > FEW_LEVELS else MISSING_LABELS
    filled = _without(cells.texts, is_one_of(cells.texts, no_number))
    if number()(filled.head(FEW_LEVELS)).notna().all() and (numbers := number()(filled)).notna().all():
        return cells.spread(numbers.reindex(cells.texts.index))
    texts = cells.texts.mask(is_one_of(cells.texts, MISSING_LABELS))
    return cells.spread(texts.astype("category") if len(texts) <= len(cells.codes) / 2 else texts)


def _without(texts: "pd.Series[str]", empty: "pd.Series[bool]") -> "pd.Series[str]":
    return texts[~empty] if empty.any() else texts


def _parse(cells: Cells, column: Column, rows: Rows, right: str | int | None) -> Any:
    empty = column.is_empty(cells.texts)
    filled = _without(cells.texts, empty)
    if column.is_side:
        filled = name_sides(filled, cells, column, rows, right)
    values = column.parse(filled).reindex(cells.texts.index)
    unreadable = values.isna() & ~empty if column.may_be_empty else values.isna()
    if unreadable.any():
        row = int(cells.rows_with(unreadable).argmax())
        cell = "" if empty[cells.codes[row]] else cells.text_at(row)[:40]
        remedy = "Correct it." if rows.is_logged[row] else _suggest_remedy(column, cell, values)
        raise UserError(
            f"{place(rows.places[row])}: {column.name} is {repr(cell) if cell else 'empty'}, "
            f"but must be {column.expected}. {remedy}"
        )
    return cells.spread(values)


def _suggest_remedy(column: Column, cell: str, values: "pd.Series[Any]") -> str:
    others = "If such rows are no trials, pick those that are with --where COLUMN=VALUE."
    if column.name == "participant":
        return f"Fill it in or, if no file holds more than one person, add --column participant={FILE_NAME}."
    if column.name == "trial":
        return f"If the rows are in the order of the trials, add --column trial={ROW_NUMBER}. {others}"
    if not cell and column.is_setting and values.isna().all():
        return f"If it never changed, add --value {column.name}=CONSTANT."
    if not cell:
        return f"Fill it in. {others}"
    if re.fullmatch(r".?[\d,. ']+[, ']\d{3}([.,]\d*)?", cell):
        return "Save it without thousands separators."
    return f"Correct it, or translate it with --recode {column.name}:THEIRS=OURS."
