"""Which trial comes next and what has been earned, in live, resumed and simulated sessions alike."""

from typing import Any

import numpy as np
import pandas as pd

from hazardlab.experiment.task import Past, Row, Task


def to_rows(table: pd.DataFrame) -> list[Row]:
    columns = [
        np.where(table[name].isna(), np.array(None), table[name].astype(object)).tolist() for name in table
    ]
    names = [str(name) for name in table]
    return [dict(zip(names, values, strict=True)) for values in zip(*columns, strict=True)]


class Progress:
    def __init__(self, task: Task[Any]) -> None:
        self.table = task.full_plan()
        self.planned = to_rows(self.table)
        self.position = 0  # in `planned`, which can run ahead of `finished` when blocks end early
        self.finished = self.main_trials = self.main_correct = 0
        self.previous: Row | None = None
        self.bonus_cents: int = task.protocol.payment.starting_bonus_cents
        self.shown_bonus_cents = self.bonus_cents  # stands still while there is no feedback
        self._task = task
        self._gain, self._cost = task.correct_gain_cents, task.protocol.payment.error_cost_cents
        self._block_correct = 0

    @property
    def upcoming(self) -> Row | None:
        return self.planned[self.position] if self.position < len(self.planned) else None

    def compute_completed_share(self) -> float:
        """Of the planned trials. A block that ends at a score counts by the score, if that is further on."""
        position: float = self.position
        trial, previous = self.upcoming, self.previous
        if trial and previous and previous["block"] == trial["block"]:
            indices = np.flatnonzero(self.table["block"] == trial["block"])
            if target_count := self._task.correct_to_end(trial["phase"]):
                position = max(position, indices[0] + len(indices) * self._block_correct / target_count)
        return float(position / len(self.planned))

    def past(self) -> Past:
        return Past(self.planned[self.position], self.previous, self.main_trials)

    def describe(self) -> str:
        """For the experimenter's eyes only: it counts the trials without feedback too."""
        place = f"{self.upcoming['phase']}, block {self.upcoming['block']}" if self.upcoming else "done"
        accuracy = f"{self.main_correct / self.main_trials:.0%}" if self.main_trials else "-"
        return (
            f"{self.finished:,} trials ({self.position / len(self.planned):.0%}) | {place} | "
            f"accuracy {accuracy} | bonus {self._task.protocol.payment.amount(self.bonus_cents)}"
        )

    def record(self, response: Row) -> Row:
        """Score the response to the upcoming trial, move on, and return the trial's log row."""
        trial, answered = self.planned[self.position], response["choice"] is not None
        outcome = "response" if answered else response.get("outcome", "timeout")
        correct = None if outcome == "interrupted" else self._task.score(trial, response)
        if self.previous is None or self.previous["block"] != trial["block"]:
            self._block_correct = 0
        if correct:
            self._block_correct += 1
        if trial["phase"] == "main" and correct is not None:
            self._pay(correct, is_told=bool(trial.get("feedback")))
        self.finished += 1
        self.previous = row = trial | response
        if outcome == "interrupted":
            row |= self._task.void_columns
        row["trial"] = self.finished
        row["outcome"] = outcome
        row["correct"] = int(correct) if answered and correct is not None else None
        row["bonus"] = self.bonus_cents
        self._task.recall(row)
        self._move_on(row)
        return row

    def _pay(self, correct: bool, is_told: bool) -> None:
        self.main_trials += 1
        if correct:
            self.main_correct += 1
        self.bonus_cents = max(0, self.bonus_cents + (self._gain if correct else -self._cost))
        if is_told:
            self.shown_bonus_cents = self.bonus_cents

    def _move_on(self, row: Row) -> None:
        block_is_over = self._block_correct == self._task.correct_to_end(row["phase"])
        self.position += 1
        while trial := self.upcoming:
            if not (block_is_over and trial["block"] == row["block"]) and not self._task.skips(trial):
                return
            self.position += 1
