"""The notes on what reading skipped, changed or assumed."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from hazardlab.analysis.words import count, listed

FILES_NAMED = 3  # in a note on rows; a folder of exports has the same rows in every file


class ImportLog:
    """Notes in the order in which they arose. What recurs in many files makes one note."""

    def __init__(self) -> None:
        self._items: dict[str, list[str]] = {}
        self._rows: dict[str, int] = {}

    def add_note(self, *sentences: str) -> None:
        for sentence in sentences:
            self._items.setdefault(sentence, [])

    def add_item(self, item: object, sentence: str) -> None:
        """Add a file or a person to the list that stands for `{}` in the sentence."""
        self._items.setdefault(sentence, []).append(str(item))

    def record_skipped_rows(self, where: str, lines: ArrayLike, reason: str) -> None:
        """`where` ends in the word for a line, as in "a.csv, line"."""
        numbers = np.atleast_1d(lines)
        if len(numbers):
            self._rows[reason] = self._rows.get(reason, 0) + len(numbers)
            self.add_item(
                f"{where}{'s' if len(numbers) > 1 else ''} {listed(_format_ranges(numbers), most=5)}", reason
            )

    def format_notes(self) -> list[str]:
        return [self._format_note(text, items) for text, items in self._items.items()]

    def _format_note(self, text: str, items: list[str]) -> str:
        if text not in self._rows:
            return text.replace("{}", listed(dict.fromkeys(items), most=30), 1) if items else text
        locations = items[:FILES_NAMED]
        if len(items) > FILES_NAMED:
            locations.append(f"and rows of {count(len(items) - FILES_NAMED, 'more file')}")
        return f"Passed over {count(self._rows[text], 'row')} {text}: {'; '.join(locations)}."


def _format_ranges(lines: ArrayLike) -> Iterable[str]:
    ordered = np.unique(lines)
    breaks = np.diff(ordered) > 1
    for first, last in zip(ordered[np.r_[True, breaks]], ordered[np.r_[breaks, True]], strict=True):
        yield str(first) if first == last else f"{first} to {last}"
