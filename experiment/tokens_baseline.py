"""The tokens task's test of reaction time. Its median is taken off every response, so it has to be sound."""

import statistics
from collections import defaultdict

from hazardlab.experiment.columns import Row
from hazardlab.protocols.errors import UserError

# Ours. A sound attempt has this share of correct answers, and a median of at most this.
LEAST_CORRECT = 0.5
SLOWEST_MEDIAN_S = 1.0
MOST_OUTRUN = 0.25  # the share of main responses that may be faster than the baseline without a warning
ENOUGH_RESPONSES = 10

FAILED_BASELINE = "failed baseline"  # the sidecar's `Ending`


class BaselineError(UserError):
    """No attempt had a correct response, so the session can be neither continued nor resumed."""


class Baseline:
    def __init__(self) -> None:
        self._attempts: dict[int, list[Row]] = defaultdict(list)
        self._main_s: list[float] = []

    def recall(self, row: Row) -> None:
        if row["phase"] == "baseline":
            self._attempts[row["attempt"]].append(row)
        elif row["phase"] == "main" and row.get("response_time") is not None:
            self._main_s.append(row["response_time"])

    def was_sound_before(self, attempt: int) -> bool:
        return any(_is_sound(rows) for number, rows in self._attempts.items() if number < attempt)

    def require_a_reaction(self) -> None:
        if not _reactions_s(self._best()):
            raise BaselineError(
                "No baseline trial was answered correctly, so no decision could be timed. "
                "Explain the reaction test again, and start a new session with --session."
            )

    def median_s(self) -> float:
        return float(round(statistics.median(_reactions_s(self._best())), 6))

    def doubts(self) -> list[str]:
        best = self._best()
        if not self._main_s or not _reactions_s(best):
            return []
        doubts, median_s = [], self.median_s()
        if not _is_sound(best):
            doubts.append(
                f"The baseline is poor ({len(_reactions_s(best))} of {len(best)} correct, with a median of "
                f"{median_s:.2f} s), so every decision_token may be off."
            )
        outrun = statistics.mean(time_s < median_s for time_s in self._main_s)
        if len(self._main_s) >= ENOUGH_RESPONSES and outrun > MOST_OUTRUN:
            doubts.append(
                f"Over {MOST_OUTRUN:.0%} of the responses were faster than the baseline of {median_s:.2f} s. "
                "Either those were guesses, or the baseline is too slow and every decision_token too low."
            )
        return doubts

    def _best(self) -> list[Row]:
        """The sound attempt, or else the one with the most correct answers."""
        attempts = self._attempts.values()
        return max(attempts, key=lambda rows: (_is_sound(rows), len(_reactions_s(rows))), default=[])


def _reactions_s(rows: list[Row]) -> list[float]:
    return [row["response_time"] for row in rows if row["correct"] and row.get("response_time") is not None]


def _is_sound(rows: list[Row]) -> bool:
    if statistics.mean(bool(row["correct"]) for row in rows) < LEAST_CORRECT:
        return False
    reactions_s = _reactions_s(rows)  # a simulated player has none
    return not reactions_s or statistics.median(reactions_s) <= SLOWEST_MEDIAN_S
