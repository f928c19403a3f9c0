"""The columns of a trial table, and how their cells are read."""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow
import pyarrow.compute
from numpy.typing import NDArray

# A parser gets distinct cells as trimmed text, and returns their values: missing for those it cannot read.
Parser = Callable[["pd.Series[str]"], "pd.Series[Any]"]

EMPTY = ("", "n/a", "na", "nan", "none", "null", "#n/a", "<na>", "undefined")
DECIMAL = r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?"
WHOLE_NUMBER = re.compile(r"^\+?(-?\d+)([.,]0*)?$")
SESSION = ["participant", "session"]


@dataclass(frozen=True)
class Column:
    name: str
    parse: Parser
    expected: str  # completes "… must be"
    required: bool = False
    may_be_empty: bool = False
    is_side: bool = False
    is_setting: bool = (
        False  # whether it can be the same on all trials, so that a message may suggest --value
    )

    def is_empty(self, cells: "pd.Series[str]") -> "pd.Series[bool]":
        if self.name == "participant":  # "NA" and "Nan" are people's initials and names too
            return cells.isin(["", "n/a"])
        empty, is_none = is_one_of(cells, EMPTY), is_one_of(cells, ["none"])
        # Python writes None for a miss, but in a column that is always filled it can be a level.
        if is_none.any() and not self.may_be_empty and self.parse(cells[is_none]).notna().all():
            return empty & ~is_none
        return empty


def text(cells: "pd.Series[str]") -> "pd.Series[str]":
    return cells


def number(low: float = -np.inf, high: float = np.inf, whole: bool = False) -> Parser:
    def parse(cells: "pd.Series[str]") -> "pd.Series[float]":
        try:
            values = _as_floats(cells)
        except pyarrow.ArrowInvalid:
            spelt = cells.str.replace("−", "-").str.replace(",", ".")
            values = _as_floats(spelt.where(spelt.str.fullmatch(DECIMAL)))
            values = np.where(_may_group_thousands(cells, values), np.nan, values)
        valid = np.isfinite(values) & (values >= low) & (values <= high)
        if whole:  # "1,000" is never read as trial 1
            valid &= (values == np.floor(values)) & ~cells.str.contains(r"[.,]\d{3}$").to_numpy(bool)
        return pd.Series(np.where(valid, values, np.nan), index=cells.index)

    return parse


def _as_floats(cells: "pd.Series[str]") -> NDArray[np.float64]:
    return np.asarray(pyarrow.array(cells, pyarrow.large_string()).cast(pyarrow.float64()), float)


def _may_group_thousands(cells: "pd.Series[str]", values: NDArray[np.float64]) -> NDArray[np.bool_]:
    """1,200 beside 950, where no other cell shows that the comma is a decimal mark."""
    commas = cells.str.contains(",", regex=False).to_numpy(bool)
    all_may = cells[commas].str.fullmatch(r"[-−+]?[1-9]\d{0,2},\d{3}").all()
    return commas & bool(all_may and (np.abs(values[~commas]) >= 100).any())


def numbers_or_text(cells: "pd.Series[str]") -> "pd.Series[Any]":
    numbers = number()(cells)
    return numbers if numbers.notna().all() else cells


def counter(cells: "pd.Series[str]") -> "pd.Series[str]":
    """A label that is often a number, which a column of floats saves as 1.0."""
    return cells.str.replace(r"^(\d+)[.,]0$", r"\1", regex=True)


def one_of(meanings: Mapping[str, Any]) -> Parser:
    return lambda cells: plain_code(cells).map(meanings)


def plain_code(cells: "pd.Series[str]") -> "pd.Series[str]":
    """Lower case, with 1.0 and +1 as 1."""
    codes = [WHOLE_NUMBER.sub(r"\1", cell.lower().replace("−", "-")) for cell in cells.tolist()]
    return pd.Series(codes, index=cells.index, dtype="str")


def is_one_of(cells: "pd.Series[str]", words: Collection[str]) -> "pd.Series[bool]":
    """In any letter case."""
    lowered = pyarrow.compute.ascii_lower(pyarrow.array(cells, pyarrow.large_string()))
    found = pyarrow.compute.is_in(lowered, pyarrow.array(words, pyarrow.large_string()))
    return pd.Series(np.asarray(found), index=cells.index, dtype=bool)


def side(name: str, required: bool = False, may_be_empty: bool = False) -> Column:
    sides = {"left": "left", "l": "left", "-1": "left", "right": "right", "r": "right", "1": "right"}
    return Column(
        name, one_of(sides), "left or right, L or R, or -1 or 1", required, may_be_empty, is_side=True
    )


def flag(name: str) -> Column:
    meanings = dict.fromkeys(("1", "true", "yes"), 1.0) | dict.fromkeys(("0", "false", "no"), 0.0)
    return Column(name, one_of(meanings), "1 or 0", is_setting=True)


# The responses of a task in which one of two sides is chosen, and the side that was correct.
SIDES = (side("choice", required=True, may_be_empty=True), side("source", may_be_empty=True))
COMMON = (
    Column("participant", text, "text", required=True),
    Column("session", counter, "text"),
    Column("trial", number(whole=True), "a whole number", required=True),
    Column("phase", one_of({"practice": "practice", "main": "main"}), "practice or main"),
    Column("block", counter, "text", may_be_empty=True),
    *(Column(name, number(), "a number", may_be_empty=True) for name in ("anticipations", "dropped_frames")),
)
