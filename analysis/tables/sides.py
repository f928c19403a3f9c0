"""Translating the codes of a column of sides. A code is never given a side by its frequency."""

from itertools import islice

import numpy as np
import pandas as pd

from hazardlab.analysis.tables.columns import Column, plain_code
from hazardlab.analysis.tables.rows import ABSENT, Cells, Flags, Rows, place
from hazardlab.analysis.words import count
from hazardlab.protocols.errors import UserError

WORDS = {"left", "right"}
NAMED_SIDES = {*WORDS, "l", "r"}
MAX_LISTED_CODES = 8


def name_sides(
    texts: "pd.Series[str]", cells: Cells, column: Column, rows: Rows, right: str | int | None
) -> "pd.Series[str]":
    """The filled `texts` of `cells` as codes that `column` parses. `right` is the user's code for right."""
    codes = plain_code(texts)
    right_code = None if right is None else plain_code(pd.Series([str(right).strip()], dtype="str"))[0]
    if right_code == "left":
        raise UserError(
            "--right cannot be 'left'. Swap the sides with --recode COLUMN:left=right and its mirror."
        )
    others = set(codes) - WORDS
    if not others:
        return codes
    files = np.asarray(rows.places.codes[0])

    def find_rows(chosen: set[str]) -> Flags:
        return cells.rows_with(codes.isin(chosen).reindex(cells.texts.index, fill_value=False))

    def share_file(first: set[str], second: set[str]) -> bool:
        return bool(np.isin(files[find_rows(first)], np.unique(files[find_rows(second)])).any())

    name = column.name
    miss = f"For {'a miss' if name == 'choice' else 'an unknown side'}, add --recode {name}:THEIRS=n/a."
    if right_code in others:
        unknown = others - {right_code}
        if len(unknown) <= 1 and not share_file(unknown, {"left"}):
            return codes.replace({right_code: "right"} | dict.fromkeys(unknown, "left"))
        problem = f"must have one code for left beside {right_code!r} for right, and no third code"
        remedy = (
            f"For another code of a side, add --recode {name}:THEIRS=left or --recode {name}:THEIRS=right."
        )
    else:
        unknown, numbers = others - NAMED_SIDES - {"-1", "1"}, others & {"-1", "1"}
        if share_file(numbers, NAMED_SIDES) or numbers == {"1"}:  # -1 can be a miss, and a lone 1 either side
            unknown |= numbers
        if not unknown:
            return codes
        problem = f"must be {column.expected}"
        remedy = f"For a side, add --recode {name}:THEIRS=left or --recode {name}:THEIRS=right."
        if right_code not in (None, "right"):
            remedy = (
                f"No {name} is '{right}', which was given as the code for right. Check that code. {remedy}"
            )
        elif not share_file(unknown, WORDS):
            remedy = "For two other codes, say which one means right with --right CODE."
    row = int(find_rows(unknown).argmax())
    where = str(rows.places[row][0])
    subject = f"{place(rows.places[row])}: {name} is {cells.text_at(row)[:40]!r}, but"
    if rows.is_logged[row]:
        raise UserError(f"{subject} {problem}. Correct it.")
    if len(unknown) > 1:  # the first of these can be the code for left
        subject = f"{where.rpartition(', ')[0]}: {name}"
    summary = []
    for code, row_count in islice(_count_codes(codes, cells).items(), MAX_LISTED_CODES):
        location = place(rows.places[int(find_rows({code}).argmax())]).replace(
            where, where.rpartition(" ")[2]
        )
        summary.append(f"{code[:40]!r} ({count(row_count, 'row')}, from {location})")
    raise UserError(
        f"{subject} {problem}. It has {count(codes.nunique(), 'code')}: {', '.join(summary)}. {miss} "
        f"{remedy} If some rows are no trials, select the trials with --where COLUMN=VALUE."
    )


def _count_codes(codes: "pd.Series[str]", cells: Cells) -> dict[str, int]:
    """The most frequent first."""
    text_counts = np.bincount(cells.codes[cells.codes != ABSENT], minlength=len(cells.texts))
    counts = pd.Series(text_counts[codes.index], codes.index).groupby(codes).sum()
    return {
        str(code): int(total) for code, total in counts.sort_values(ascending=False, kind="stable").items()
    }
