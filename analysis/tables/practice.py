"""Finding the practice trials of a table that has no `phase` column."""

import re
from collections.abc import Collection, Iterator
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hazardlab.analysis.tables.columns import is_one_of, plain_code
from hazardlab.analysis.tables.import_log import ImportLog
from hazardlab.analysis.tables.rows import Cells, Flags, Rows
from hazardlab.analysis.words import listed
from hazardlab.protocols.errors import quoted

PRACTICE = r"(?:practi[cs]e|pract?)"
SYNONYM = rf"(?:{PRACTICE}|train(?:ing)?|warm[ _-]?up|tutorial|demo|familiari[sz]ation)"
KIND = r"(?:[ _-]?(?:trials?|block|phase|mode|flag|round|run|proc|list|loop))?"
FLAG_NAME = re.compile(rf"(?:.*\.)?(?:is_?)?{SYNONYM}{KIND}")
NEGATION = r"(?:^|[^a-z])(?:no|non|not|post|after|without|skip)"
TRUE_CODES = ("1", "true", "yes", "y", "t")
MAX_LABEL_COUNT, MAX_LABEL_LENGTH = 1000, 60  # of a column that names kinds of trial


class _Marker(NamedTuple):
    name: str
    description: str
    rows: Flags
    is_explicit: bool  # the word is "practice", and none that can name a condition, such as "training"


def find_practice(
    rows: Rows, trials: Flags, ignored_names: Collection[str], import_log: ImportLog
) -> dict[str, Flags]:
    """The practice among `trials`, by the description of what marks it."""
    found = {}
    for name in (name for name in rows.columns if name not in ignored_names):
        for marker in _find_markers(name, rows.columns[name]):
            marked = marker.rows & trials
            if not marked.any() or not _varies_within(rows.columns["participant"].codes, marked, trials):
                continue  # such as a group that had training
            is_minority = bool(marked.sum() < trials.sum() / 2)
            # Any one of these can hold for a condition too.
            if marker.is_explicit + is_minority + _is_lead_in(rows.get_run_ids(), marked, trials) >= 2:
                found[marker.description] = marked
            elif not marker.description.endswith("filled"):
                import_log.add_note(
                    f"The {marked.sum():,} trials whose {marker.description} count as main trials. If they "
                    f"are practice, select the others with --where {quoted(f'{name}=VALUE')}."
                )
    return dict(sorted(found.items(), key=lambda item: item[0].endswith("filled")))


def _find_markers(name: str, cells: Cells) -> Iterator[_Marker]:
    texts = cells.texts
    if len(texts) <= MAX_LABEL_COUNT and (
        FLAG_NAME.fullmatch(name) or texts.str.contains(SYNONYM, case=False).any()
    ):
        if FLAG_NAME.fullmatch(name):
            codes = plain_code(texts)
            is_true, is_higher = is_one_of(codes, TRUE_CODES), codes.str.fullmatch(r"[2-9]|[1-9]\d+")
            if is_higher.any():  # rounds of practice that count from 1
                yield _make_marker(name, cells, is_true | is_higher, is_explicit=False)
            if is_true.any():
                is_explicit = re.search(PRACTICE, name) is not None and not is_higher.any()
                yield _make_marker(name, cells, is_true, is_explicit)
                return
        # A camel-case label has its words set apart.
        labels = [re.sub("(?<=[a-z])(?=[A-Z])", " ", text).lower() for text in texts.tolist()]
        is_match = pd.Series([_is_practice_label(label) for label in labels], dtype=bool)
        if is_match.any():
            is_explicit = all(re.search(PRACTICE, label) for label in compress(labels, is_match))
            is_comment = cells.is_filled.mean() < 0.25
            yield _make_marker(name, cells, is_match, is_explicit and not is_comment)
    if re.search(rf"(^|[._]){SYNONYM}{KIND}([._\d]|$)", name):  # such as the counter of a practice loop
        yield _Marker(name, f"{name} is filled", cells.is_filled, is_explicit=False)


def _make_marker(name: str, cells: Cells, is_match: "pd.Series[bool]", is_explicit: bool) -> _Marker:
    values = listed(sorted(set(cells.texts[is_match])), most=4)
    return _Marker(name, f"{name} is {values}", cells.rows_with(is_match), is_explicit)


def _is_practice_label(label: str) -> bool:
    has_word = re.search(rf"(?<![a-z]){SYNONYM}{KIND}(?![a-z])", label)
    return (
        len(label) <= MAX_LABEL_LENGTH and has_word is not None and not re.search(rf"{NEGATION}[ _-]", label)
    )


def _varies_within(groups: NDArray[Any], marked: Flags, trials: Flags) -> bool:
    """Whether at least half of the groups with marked rows also have other trials."""
    return bool(np.isin(np.unique(groups[marked]), groups[trials & ~marked]).mean() >= 0.5)


def _is_lead_in(run_ids: NDArray[Any], marked: Flags, trials: Flags) -> bool:
    """Whether most runs that have marked rows start with several, and go on to other trials."""
    runs = pd.Series(marked[trials]).groupby(run_ids[trials]).agg(["first", "sum", "mean"])
    runs = runs[runs["sum"] > 0]
    return bool((runs["first"] & (runs["sum"] > 1) & (runs["mean"] < 1)).mean() >= 0.5)
