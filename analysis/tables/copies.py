"""Refusing a session that is in the input twice, and noting participants who may be one person."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from hazardlab.analysis.tables.adapting import columns_of, stimulus_names
from hazardlab.analysis.tables.columns import SESSION
from hazardlab.analysis.tables.import_log import ImportLog
from hazardlab.analysis.tables.labels import loose_label
from hazardlab.analysis.tables.rows import place
from hazardlab.analysis.task import TaskAnalysis
from hazardlab.protocols.errors import UserError

SHORTEST = 10  # trials; fewer can agree by chance
BEYOND_CHANCE = 200  # trials on all of which two people who saw the same stimuli never agree
HASH_BYTES = 8
RESPONSE_TIME = re.compile(r"(^|[._])(rt|(response|reaction)_?time)($|[._])")


class _Run(NamedTuple):
    """The trials of a session, as one hash after another."""

    trials: bytes
    stimuli: bytes  # of the first trials only
    rows: Any


def check_copies(
    trials: pd.DataFrame, task: TaskAnalysis[Any], numbered_by_row: bool, import_log: ImportLog
) -> None:
    """The trials are in order. A copy has the same stimuli and responses for as long as both last."""
    own = [str(name) for name in trials if name not in columns_of(task)]
    shown = _hashes(trials, stimulus_names(task) or own)
    answered = _hashes(trials, task.responses)
    runs = sorted(_runs(trials, shown, shown * np.uint64(31) + answered), key=lambda run: run.trials)
    by_stimuli = defaultdict(list)
    for run in runs:
        by_stimuli[run.stimuli].append(run)
    for short, long in pairwise(runs):
        if not long.trials.startswith(short.trials):
            continue
        first, second = sorted((short.rows, long.rows[: len(short.rows)]), key=lambda rows: rows[0])
        same_times = _same_times(trials, own, first, second)
        if same_times is False and len(first) < BEYOND_CHANCE:
            continue
        names = [
            f"{trials['participant'].iloc[rows[0]]}/{trials['session'].iloc[rows[0]]}"
            for rows in (first, second)
        ]
        found = (
            f"{place(trials.index[second[0]])}: the {len(first):,} trials of {names[1]} from here on have "
            f"the same stimuli and responses as those of {names[0]} from {place(trials.index[first[0]])}."
        )
        # People who were shown one sequence on purpose can agree for a while, or all press one key.
        others = [run for run in by_stimuli[short.stimuli] if not run.trials.startswith(short.trials)]
        is_repeated_list = names[0] == names[1] and not numbered_by_row
        by_design = bool(others) or is_repeated_list or len(set(shown[first])) < SHORTEST
        by_chance = len(set(answered[first])) == 1 or (by_design and len(first) < BEYOND_CHANCE)
        if same_times is False or (same_times is None and by_chance):
            import_log.add_note(f"{found} Both count. If one is a copy, remove it.")
        elif names[0] == names[1]:
            raise UserError(f"{found} No trial may count twice, so remove the copy.")
        else:
            raise UserError(
                f"{found} No session may count twice, so remove the copy, or leave it out with "
                "--exclude PARTICIPANT/SESSION."
            )


def note_twins(participants: Sequence[str], import_log: ImportLog) -> None:
    alike = defaultdict(list)
    for label in participants:
        alike[loose_label(label)].append(label)
    for twins in alike.values():
        if len(twins) > 1:
            import_log.add_note(
                f"Participants {', '.join(twins)} differ only in letter case, leading zeros or the like, but "
                "count as different people."
            )


def _hashes(trials: pd.DataFrame, names: Sequence[str]) -> Any:
    if not names:
        return np.zeros(len(trials), np.uint64)
    return pd.util.hash_pandas_object(trials[list(names)].round(4), index=False).to_numpy()


def _runs(trials: pd.DataFrame, shown: Any, hashes: Any) -> Iterator[_Run]:
    """A session that starts all over again, as when it was pasted twice, makes two runs."""
    is_main = (trials["phase"] == "main").to_numpy()
    for rows in trials.groupby(SESSION, sort=False).indices.values():
        rows = np.asarray(rows)[is_main[rows]]
        if len(rows) < SHORTEST:
            continue
        whole = hashes[rows].tobytes()
        again = whole.find(whole[: 2 * SHORTEST * HASH_BYTES], SHORTEST * HASH_BYTES)
        is_varied = len(set(shown[rows[:SHORTEST]])) > 2
        for part in np.split(rows, [again // HASH_BYTES]) if again > 0 and is_varied else [rows]:
            yield _Run(hashes[part].tobytes(), shown[part[:SHORTEST]].tobytes(), part)


def _same_times(trials: pd.DataFrame, own: Sequence[str], first: Any, second: Any) -> bool | None:
    """Whether response times agree too, or None if there is no such column to tell."""
    verdicts = []
    for name in own:
        if trials[name].dtype == float and RESPONSE_TIME.search(name):
            one, other = (trials[name].to_numpy()[rows] for rows in (first, second))
            if np.isfinite(one + other).sum() >= SHORTEST / 2 and np.nanstd(one) > 1e-9:
                verdicts.append(np.allclose(one, other, rtol=0.02, equal_nan=True))
    return all(verdicts) if verdicts else None
