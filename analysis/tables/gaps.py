"""Refusing trials that are missing from a task in which each trial shapes the next."""

from bisect import bisect
from typing import Any

import numpy as np
import pandas as pd

from hazardlab.analysis.tables.adapting import ROW_NUMBER
from hazardlab.analysis.tables.rows import place
from hazardlab.protocols.errors import UserError


def who(trials: pd.DataFrame, row: int) -> str:
    return f"participant {trials['participant'].iloc[row]}, session {trials['session'].iloc[row]}"


def refuse_gaps(trials: pd.DataFrame, session: Any, block: Any, between: pd.DataFrame) -> None:
    """The trials are in order. `block` changes only where the trial numbers start again."""
    same_session, same_block = np.diff(session) == 0, np.diff(block) == 0
    number = trials["trial"].to_numpy()
    _refuse(trials, "trial", number, same_session & same_block & (np.diff(number) != 1), between)
    if block.any() and trials["block"].dropna().str.isdigit().all():
        number = trials["block"].astype(float).to_numpy()
        _refuse(trials, "block", number, same_session & (np.diff(number) > 1), between)


def _refuse(trials: pd.DataFrame, name: str, number: Any, gaps: Any, between: pd.DataFrame) -> None:
    """A number that a rest or an instruction took up is no gap."""
    if not gaps.any():
        return
    files, lines = (trials.index.get_level_values(level).tolist() for level in (0, 1))
    passed = {
        file: (rows.index.get_level_values(1).tolist(), rows[name].tolist(), rows["was_trial"].tolist())
        for file, rows in between.groupby(level=0)
    }
    for row in np.flatnonzero(gaps).tolist():
        before, after = number[row : row + 2].tolist()
        at, numbers, was_trial = passed.get(files[row], ([], [], []))
        near = range(bisect(at, lines[row]), bisect(at, lines[row + 1]))
        missing = [other for other in near if before < numbers[other] < after]
        taken_up = {numbers[other] for other in missing if not was_trial[other]}
        # A fixation that bears the number of the next trial shows that these rows are parts of trials.
        are_parts = name == "trial" and any(numbers[other] in (before, after) for other in near)
        if len(taken_up) == after - before - 1 and not are_parts:
            continue
        remedy = (
            "put the missing rows back, with an empty response to leave them unscored. If no trial was shown "
            f"in between, and the rows are in order, add --column trial={ROW_NUMBER}"
        )
        if filtered := [at[other] for other in missing if was_trial[other]]:
            remedy = (
                f"keep {files[row].rpartition(' ')[2]} {filtered[-1]} too, as in --where COLUMN=VALUE,OTHER"
            )
        raise UserError(
            f"{place(trials.index[row + 1])}: {who(trials, row)} goes from {name} {before:.0f} to "
            f"{after:.0f}. Each trial shapes the next, so {remedy}."
        )
