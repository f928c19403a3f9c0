"""Changes to cells before they are parsed: the user's own codes, lists of keys, and labels."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from hazardlab.analysis.tables.adapting import Reading, columns_of
from hazardlab.analysis.tables.columns import plain_code
from hazardlab.analysis.tables.import_log import ImportLog
from hazardlab.analysis.tables.labels import tidy
from hazardlab.analysis.tables.rows import ABSENT, Cells, Rows
from hazardlab.analysis.tables.sheets import plain_name
from hazardlab.analysis.task import TaskAnalysis

DEFAULTS = {"session": "1", "phase": "main"}  # for tables that lack these columns
KEY_LIST = r"""^\[\s*['"]?([^'",\]]*).*\]$"""


def normalize_cells(rows: Rows, task: TaskAnalysis[Any], reading: Reading, import_log: ImportLog) -> Rows:
    columns, in_tables, known = dict(rows.columns), ~rows.is_logged, columns_of(task)
    for name, cells in columns.items():
        is_response = (
            known[name].is_side or name in task.responses if name in known else name in reading.renamed
        )
        if is_response and (is_list := cells.texts.str.fullmatch(KEY_LIST)).any():
            if (is_list & cells.texts.str.contains(",")).any():
                import_log.add_note(f"Where {name} is a list of several entries, the first was taken.")
            columns[name] = cells.changed(
                lambda texts: texts.str.replace(KEY_LIST, r"\1", regex=True), in_tables
            )
    for name, meanings in reading.recode.items():
        if (name := plain_name(name)) in columns:
            columns[name] = columns[name].changed(partial(recode_texts, meanings=meanings), in_tables)
    for name, default in DEFAULTS.items():
        columns[name] = _with_default(columns.get(name), default, len(in_tables))
    columns["participant"] = _participants(rows, columns["participant"], import_log)
    return replace(rows, columns=columns)


def recode_texts(texts: "pd.Series[str]", meanings: Mapping[object, object]) -> "pd.Series[str]":
    theirs = plain_code(pd.Series(map(str, meanings), dtype="str").str.strip())
    ours = dict(zip(theirs, map(str, meanings.values()), strict=True))
    return plain_code(texts).map(ours).astype("str").fillna(texts)


def _with_default(cells: Cells | None, default: str, length: int) -> Cells:
    if cells is None:
        return Cells(np.zeros(length, np.int32), pd.Series([default], dtype="str"))
    if (cells.codes != ABSENT).all():
        return cells
    codes = np.where(cells.codes == ABSENT, len(cells.texts), cells.codes)
    return Cells(codes, pd.Series([*cells.texts, default], dtype="str"))


def _participants(rows: Rows, cells: Cells, import_log: ImportLog) -> Cells:
    """A file that names one participant, on only some of its rows, is all theirs."""
    texts = cells.texts.map(tidy).astype("str")
    named = cells.rows_with(texts != "")
    if named.all():
        return Cells(cells.codes, texts)
    file = np.asarray(rows.places.codes[0])
    labels = pd.Series(cells.codes[named]).groupby(file[named]).agg(["first", "nunique"])
    sole = labels.loc[labels["nunique"] == 1, "first"].reindex(file).to_numpy(float)
    filled_in = ~named & ~np.isnan(sole)
    for where in rows.places[filled_in].get_level_values(0).unique():
        import_log.add_item(
            where.rpartition(", ")[0], "Rows without a participant were given the only one in their file: {}."
        )
    return Cells(np.where(filled_in, sole, cells.codes).astype(np.int32), texts).only(slice(None))
