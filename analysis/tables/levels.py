"""Finding the cells that would give a variable a wrong level or value: stray text and misspellings."""

import difflib
import re
from collections.abc import Collection
from itertools import permutations

import pandas as pd

from hazardlab.analysis.tables.columns import number
from hazardlab.analysis.tables.labels import ABBREVIATED_WORDS, tidy
from hazardlab.protocols.errors import quoted

MAX_FACTOR_LEVELS = 6  # of a factor that mixes numbers and words, such as 5, 10, 20 and placebo
MAX_COMPARED_LEVELS = 20
MIN_SIMILARITY = 0.8
QUANTITY = r"[<>≤≥~$€£]?=?\s*[-−+]?\d[\d., ]*\D{0,10}"  # such as 89+ or 40 years, but no date


def describe_spurious_level(
    statements: pd.DataFrame, name: str, trusted_values: Collection[str]
) -> str | None:
    """The problem with its location and remedy, if there is one. `value` holds the statements' levels."""
    first = statements.drop_duplicates("value")
    locations = dict(zip(first["value"].astype("str"), first["place"], strict=True))
    counts = statements.drop_duplicates(["participant", "value"])["value"].astype("str").value_counts()
    trusted = {tidy(value).casefold() for value in trusted_values}
    suspects = [level for level in locations if level.casefold() not in trusted]

    def format_option(level: str, replacement: str) -> str:
        return f"--recode {quoted(f'{name}:{level}={replacement}')}"

    for level in _find_text_among_numbers(counts, suspects):
        message = (
            f"{locations[level]}: {name} is {level[:40]!r}, which is not a plain number. Write a number or "
            f"n/a there, or add {format_option(level, 'NUMBER')}."
        )
        if len(counts) > counts.sum() / 2:
            return message
        return f"{message} If the values are categories, add {format_option(level, level)}."
    if 2 < len(counts) <= MAX_COMPARED_LEVELS:
        for level, other in permutations(locations, 2):
            if level in suspects and _is_variant(level, other, counts):
                return (
                    f"{locations[level]}: {name} is {level!r}, but {other!r} at {locations[other]}. If they "
                    f"are one level, add {format_option(level, other)}. If they are two, add "
                    f"{format_option(level, level)}."
                )
    if len({level.casefold() for level in locations} & set(ABBREVIATED_WORDS)) > 1:
        for level in filter(str.isdigit, suspects):
            return (
                f"{locations[level]}: {name} is {level}, where other rows have words. Translate it with "
                f"{format_option(level, 'WORD')}."
            )
    return None


def describe_ambiguous_number(statements: pd.DataFrame, name: str) -> str | None:
    """The problem with 1.200 beside 950, where no other cell shows that the point is a decimal mark."""
    cells = statements["cell"].str.strip()
    has_point = cells.str.contains(".", regex=False)
    may_be_grouped = has_point.any() and cells[has_point].str.fullmatch(r"[-−+]?[1-9]\d{0,2}\.\d{3}").all()
    if not may_be_grouped or not (statements.loc[~has_point, "value"].abs() >= 100).any():
        return None
    cell, location = statements.loc[has_point, ["cell", "place"]].iloc[0]
    return (
        f"{location}: {name} is {cell.strip()!r}, where the point can separate thousands or decimals. "
        "Save the column without thousands separators, or with another number of decimals."
    )


def _find_text_among_numbers(counts: "pd.Series[int]", suspects: list[str]) -> list[str]:
    """`counts` has the number of participants with each level."""
    levels = pd.Series(counts.index, index=counts.index, dtype="str")
    is_text = number()(levels).isna()
    is_quantity = is_text & levels.str.fullmatch(QUANTITY)
    number_count = int((~is_text).sum())
    is_continuous = len(levels) > max(MAX_FACTOR_LEVELS, counts.sum() / 2)
    if is_continuous and (is_quantity | ~is_text).mean() > 0.5:
        is_stray = is_text
    elif number_count > max(2, is_text.sum()):
        is_stray = is_text & (is_quantity | (counts < 2) | (len(levels) > MAX_FACTOR_LEVELS))
    else:
        is_stray = is_quantity & (number_count > 1)
    return [level for level in suspects if is_stray[level]]


def _is_variant(level: str, other: str, counts: "pd.Series[int]") -> bool:
    """Whether `level` looks like an abbreviation, the plural or a misspelling of `other`."""
    word, other_word = level.casefold(), other.casefold()
    if word[0] != other_word[0] or re.findall(r"\d+", word) != re.findall(r"\d+", other_word):
        return False
    if word.startswith(f"{other_word} ") and counts[level] == 1 < counts[other] / 2:
        return True  # a remark after the label
    if word == f"{other_word}s" and len(other_word) > 3:
        return True
    if other_word.isalpha() and not other.isupper() and len(word) <= min(4, len(other_word) - 3):
        if other_word.startswith(word):
            return len(word) == 1 or counts[level] < counts[other]  # "pre" and "pretest" can be a design
        return not level.isupper() and re.match(".*".join(map(re.escape, word)), other_word) is not None
    # Labels such as "groupA" and "groupB", or "type I" and "type II", differ only in a suffix.
    stem, other_stem = (re.sub(r"([\s_-]\w{1,3}|(?<=[a-z])[A-Z]|[-+])$", "", text) for text in (level, other))
    is_rare = counts[level] <= counts[other] / 2
    similarity = difflib.SequenceMatcher(None, word, other_word).ratio()
    return bool(is_rare and stem != other_stem and len(word) > 3 and similarity >= MIN_SIMILARITY)
