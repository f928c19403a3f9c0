"""Words and numbers that stand for a missing value in a participant variable or a condition."""

import re
from collections.abc import Collection

import pandas as pd

from hazardlab.analysis.tables.columns import number
from hazardlab.analysis.tables.labels import get_level_keys

# Both patterns match level keys, which have no spaces or underscores between words.
MISSING_PHRASE = re.compile(
    r"(data|consent)(expired|revoked|withdrawn|missing|unavailable)|missing(data|value)|no(answer|data)"
    r"|not(available|applicable|recorded|reported|collected|given|provided|specified|stated|answered)"
    r"|(i'?d|iwould|i)?(prefer|rather)not(to)?(say|answer|disclose)|#(value!|div/0!|ref!|null!|num!|name\?|nv)"
    r"|--+|\?\?+|\.[a-z]"
)
AMBIGUOUS_WORD = re.compile(r"unknown|missing|refused|declined|undisclosed|unspecified|do(n'?t|not)know|tbd")
NINES = (-99, -999, -9999, -99999, 999, 9999, 99999)
AMBIGUOUS_NUMBERS = (-1, -2, -7, -8, -9, -77, -88, -98, -777, -888, 9, 77, 88, 98, 99, 777, 888, 997, 998)
MAX_AMBIGUOUS_SHARE = 0.3  # below that of a level in a balanced design with three levels
MIN_NEGATIVE_DISTANCE = 5  # from a negative code to the lowest value of a scale


def find_missing_codes(cells: "pd.Series[str]", trusted_values: Collection[str]) -> "pd.Series[bool]":
    """True for each cell that is such a code. The `trusted_values` are never codes."""
    keys = get_level_keys(cells).dropna()
    shares = keys.value_counts(normalize=True)
    trusted = set(get_level_keys(pd.Series(list(trusted_values), dtype="str")))
    codes = {key for key in keys.unique() if MISSING_PHRASE.fullmatch(key)}
    words = {key for key in keys.unique() if AMBIGUOUS_WORD.fullmatch(key)}
    others = pd.Series([key for key in keys.unique() if key not in codes | words], dtype="str")
    numbers = number()(others).set_axis(pd.Index(others))
    rare = set(shares.index[shares < MAX_AMBIGUOUS_SHARE])
    if len(others) >= 2 and "known" not in numbers:
        codes |= words if numbers.notna().all() and len(others) > 2 else words & rare
    if numbers.notna().all():
        codes |= _find_outlying_codes(numbers, rare)
    elif numbers.dropna().isin([*NINES, -9, 99]).all():
        codes |= set(numbers.dropna().index)  # among labels
    return keys.isin(codes - trusted).reindex(cells.index, fill_value=False)


def _find_outlying_codes(numbers: "pd.Series[float]", rare: Collection[str]) -> set[str]:
    """The keys of conventional codes that lie far from every other number."""
    is_candidate = numbers.isin(NINES) | (numbers.isin(AMBIGUOUS_NUMBERS) & numbers.index.isin(rare))
    values = numbers[~is_candidate]
    codes = set()
    # The nearest come first, so that a real 77 extends the range against which an 88 is judged.
    for key, value in sorted(numbers[is_candidate].items(), key=lambda item: abs(item[1] - values.median())):
        if len(values) and _is_outlying(value, values):
            codes.add(str(key))
        else:
            values = pd.concat([values, pd.Series([value])])
    return codes


def _is_outlying(value: float, values: "pd.Series[float]") -> bool:
    low, high = float(values.min()), float(values.max())
    distance = max(low - value, value - high)
    if value in NINES:
        return abs(value) > 3 * max(abs(low), abs(high)) or value < 0 <= low
    if value == 9:  # beside the codes of a scale, and not in a series of doses such as 1, 3, 9
        return len(values) == high - low + 1 and distance >= max(4, high - low)
    if value < 0:
        is_scale = len(values) > 5 and distance >= MIN_NEGATIVE_DISTANCE
        return low >= 0 and len(values) > 1 and (is_scale or distance > high - low)
    return len(values) > 1 and value - high > (high - low) * (1 if len(values) > 5 else 10)
