"""Cells that describe people and sessions: one label is one level, and missing is missing."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

import pandas as pd

from hazardlab.analysis.tables.columns import EMPTY, is_one_of, number, plain_code

# "none" is left out, because it is a common level of a drug or of feedback.
MISSING_LABELS = {*EMPTY, "?", ".", "-", "–", "—", "n.a.", "n.a"} - {"none"}
ABBREVIATED_WORDS = ("male", "female", "yes", "no", "true", "false", "left", "right")
# The hyphens of "day-1" and "CS-" are signs, and stay.
IGNORED_CHARACTERS = re.compile(
    r"""[\u0300-\u036f]|^["']+|(?<=\w)["'.,;:]+$|(?<=[^\W\d])(?:[ _]+(?=\w)|-(?=[^\W\d]))"""
)


def natural_key(label: str) -> list[Any]:
    """Sorts s2 before s10."""
    parts = re.split(r"([0-9]{1,18})", label)
    return [[int(part) if index % 2 else part for index, part in enumerate(parts)], label]


def tidy(label: str) -> str:
    """Without what cannot be seen: spare spaces, zero-width marks, and how an accent is stored."""
    if label.isascii() and label.isprintable():
        return " ".join(label.split())
    visible = "".join(letter for letter in label if letter.isprintable() or letter.isspace())
    return " ".join(unicodedata.normalize("NFC", visible).split())


def loose_label(label: str) -> str:
    """Equal for labels of people or sessions that a slip or a spreadsheet could turn into each other."""
    bare = re.sub(r"^(sub|ses)-|(?<=\d)\.0$", "", label.casefold())
    return re.sub(r"(^|\D)0+(\d)", r"\1\2", bare)


def label_keys(labels: "pd.Series[Any]") -> "pd.Series[str]":
    """Equal for two spellings of one label, and missing where there is no label."""
    folded = [
        unicodedata.normalize("NFKC", tidy(label)).casefold() for label in labels.astype("str").fillna("")
    ]
    keys = plain_code(pd.Series(folded, index=labels.index, dtype="str"))
    return keys.mask(is_one_of(keys, MISSING_LABELS))


def get_level_keys(labels: "pd.Series[Any]") -> "pd.Series[str]":
    """As `label_keys`, and also equal across accents, punctuation and conventional initials."""
    keys = label_keys(labels)
    levels = {
        key: IGNORED_CHARACTERS.sub("", unicodedata.normalize("NFD", key)) for key in keys.dropna().unique()
    }
    initials = {word[0]: word for word in ABBREVIATED_WORDS if word in levels.values()}
    keys = keys.map({key: initials.get(level, level) for key, level in levels.items()}).astype("str")
    return keys.mask(is_one_of(keys, MISSING_LABELS))


def as_variable(cells: "pd.Series[Any]", levels: Sequence[str] = ()) -> "pd.Series[Any]":
    """Floats if every cell is a number, or else categories that start with the given `levels`."""
    all_keys = get_level_keys(pd.Series([*cells, *levels], dtype="str"))
    keys = all_keys[: len(cells)].set_axis(cells.index)
    numbers = number()(keys.dropna())
    if numbers.notna().all():
        return numbers.reindex(cells.index)
    spellings = defaultdict(list)
    for key, cell in zip(keys.dropna(), cells[keys.notna()], strict=True):
        spellings[key].append(tidy(str(cell)))
    usual = {key: _choose_spelling(texts) for key, texts in spellings.items()}
    declared = dict(zip(all_keys[len(cells) :], levels, strict=True))
    order = [key for key in declared if key in usual]
    order += sorted(set(usual) - set(order), key=lambda key: natural_key(usual[key].casefold()))
    names = usual | declared
    return keys.map(names).astype(pd.CategoricalDtype([names[key] for key in order]))


def _choose_spelling(spellings: Sequence[str]) -> str:
    """The most frequent that is no initial."""
    counts = Counter(spellings)
    return min(counts, key=lambda text: (len(text) == 1, -counts[text], text))
