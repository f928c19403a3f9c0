"""Refusing a session that starts again, as after a reload, where no trial number shows it."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hazardlab.analysis.tables.adapting import REPLACED_TRIAL
from hazardlab.analysis.tables.columns import number
from hazardlab.analysis.tables.import_log import ImportLog
from hazardlab.analysis.tables.rows import Cells, Flags, Rows, place
from hazardlab.analysis.words import count
from hazardlab.protocols.errors import UserError

Indices = NDArray[np.intp]
CLOCK_NAME = re.compile("time|clock|onset|elapsed|start|stop")
LOCAL_COUNTER_NAME = re.compile("block|since|streak")  # these fall back by design
SAMPLE_ROW_COUNT = 200
MIN_RISING_SHARE = 0.8  # of a counter's steps
MAX_RESTARTS_PER_RUN = 3  # a column that falls back more often counts something else
OPENING_LENGTH = 5  # stimuli that do not recur in this order by chance
MIN_DESIGN_RUN_COUNT = 5  # runs whose clocks do not fall back on the same trial by chance


class _Resets(NamedTuple):
    """Where a counter falls back."""

    name: str | None  # None for the sequence of stimuli
    indices: Indices  # into the trials, which are sorted by run
    values: NDArray[np.float64]  # of all rows

    @property
    def is_clock(self) -> bool:
        return CLOCK_NAME.search(self.name or "") is not None


_Classified = tuple[_Resets, Indices, Indices]  # with the restarts among them, and the doubtful ones


def check_restarts(
    rows: Rows, trials: Flags, own_names: Collection[str], stimulus_ids: Indices | None, import_log: ImportLog
) -> None:
    """`stimulus_ids` is given if, and only if, the rows are numbered as they come."""
    run_ids, selected = rows.get_run_ids(), np.flatnonzero(trials)
    selected = selected[np.argsort(run_ids[selected], kind="stable")]
    starts = np.flatnonzero(np.diff(run_ids[selected], prepend=-1))
    names = [name for name in own_names if not LOCAL_COUNTER_NAME.search(name)]
    found = [resets for name in names for resets in _find_resets(name, rows.columns[name], selected, starts)]
    if stimulus_ids is not None:
        found += _find_repeated_openings(stimulus_ids, selected, starts)
    if not found:
        return
    is_new_block = _find_new_blocks(rows, selected, starts)
    classified = [(resets, *_classify_resets(resets, starts, is_new_block)) for resets in found]
    classified = [item for item in classified if len(item[1]) <= MAX_RESTARTS_PER_RUN * len(starts)]
    if stimulus_ids is None:
        classified = _weigh_against_trial_numbers(classified, _parse_numbers(rows.columns["trial"])[selected])
    for resets, restarts, doubts in classified:
        if len(restarts):
            raise UserError(_describe_restart(rows, resets, selected, starts, int(restarts[0])))
        for index in doubts:
            import_log.add_item(
                place(rows.places[int(selected[index])]),
                "A clock or counter starts again at {}, where the session was taken to go on. If a new "
                "session starts there, name the column of sessions with --column session=THEIRS.",
            )


def _weigh_against_trial_numbers(
    classified: list[_Classified], numbers: NDArray[np.float64]
) -> list[_Classified]:
    """Where the numbers go on, a clock that falls can mean a resume. With a counter, it means a restart."""
    goes_on = np.diff(numbers, prepend=np.nan) > 0  # numbers that fall are checked when the trials are sorted
    counter_restarts = [
        index for resets, restarts, _ in classified if not resets.is_clock for index in restarts
    ]
    weighed = []
    for resets, restarts, doubts in classified:
        if resets.is_clock:
            indices = np.union1d(restarts, doubts)
            indices = indices[goes_on[indices]]
            weighed.append((resets, indices[np.isin(indices, counter_restarts)], indices))
    return weighed


def _parse_numbers(cells: Cells) -> NDArray[np.float64]:
    return np.asarray(cells.spread(number()(cells.texts)), float)


def _find_resets(name: str, cells: Cells, selected: Indices, starts: Indices) -> Iterator[_Resets]:
    """Nothing unless the column rises from trial to trial."""
    codes = cells.codes[selected[:SAMPLE_ROW_COUNT]]
    sample = number()(cells.texts.iloc[codes[codes >= 0]]).dropna().to_numpy()
    if len(sample) < 2 * OPENING_LENGTH or (np.diff(sample) > 0).mean() < MIN_RISING_SHARE:
        return
    values = _parse_numbers(cells)
    own = pd.Series(values[selected])
    runs = own.groupby(np.searchsorted(starts, np.arange(len(own)), "right"))
    previous = runs.ffill().shift().mask(own.index.isin(starts))
    # A score can drop a little, but a counter that starts again returns to near its first value.
    is_reset = (own < previous) & (own < (runs.transform("first") + previous) / 2)
    if is_reset.any():
        yield _Resets(name, np.flatnonzero(is_reset), values)


def _find_repeated_openings(stimulus_ids: Indices, selected: Indices, starts: Indices) -> Iterator[_Resets]:
    """A task with a fixed sequence shows its first stimuli again."""
    indices: list[int] = []
    for start, ids in zip(starts, np.split(stimulus_ids[selected], starts[1:]), strict=True):
        if len(set(ids[:OPENING_LENGTH])) == OPENING_LENGTH and len(np.unique(ids)) > 4 * OPENING_LENGTH:
            windows = np.lib.stride_tricks.sliding_window_view(ids, OPENING_LENGTH)
            indices.extend(start + np.flatnonzero((windows == windows[0]).all(axis=1))[1:])
    if indices:
        yield _Resets(None, np.array(indices), np.full(len(stimulus_ids), np.nan))


def _find_new_blocks(rows: Rows, selected: Indices, starts: Indices) -> Flags:
    """True on the first trial of each block that its run has not had before."""
    run = np.searchsorted(starts, np.arange(len(selected)), "right")
    is_new = np.zeros(len(selected), bool)
    for name, cells in rows.columns.items():
        if "block" in name and not CLOCK_NAME.search(name):
            is_first = ~pd.DataFrame({"run": run, "label": cells.codes[selected]}).duplicated().to_numpy()
            if is_first.mean() < 1 - MIN_RISING_SHARE:
                is_new |= is_first
    return is_new


def _classify_resets(resets: _Resets, starts: Indices, is_new_block: Flags) -> tuple[Indices, Indices]:
    """The resets that no design explains, and those that only their regularity explains."""
    bounds = np.union1d(starts, resets.indices)
    lengths, run = np.diff(bounds, append=len(is_new_block)), np.searchsorted(starts, bounds, "right")
    preceding = np.searchsorted(bounds, resets.indices) - 1  # the segment that each reset ends
    is_common = len(set(run[preceding])) > len(starts) / 2
    frequencies = Counter(lengths.tolist())
    frequency = np.array([frequencies[length] for length in lengths[preceding].tolist()])
    # An abandoned run is shorter than the one that follows it. Blocks are alike, or the same for everyone.
    is_longest = (lengths == pd.Series(lengths).groupby(run).transform("max").to_numpy())[preceding]
    is_full_block = is_longest & (frequency >= (3 if resets.is_clock else 2))
    is_shared = frequency >= max(MIN_DESIGN_RUN_COUNT if resets.is_clock else 2, len(starts) / 2)
    is_regular = is_common & (is_full_block | is_shared)
    is_open = ~is_new_block[resets.indices]
    is_doubtful = is_regular & (resets.is_clock | ~is_full_block)
    return resets.indices[is_open & ~is_regular], resets.indices[is_open & is_doubtful]


def _describe_restart(rows: Rows, resets: _Resets, selected: Indices, starts: Indices, index: int) -> str:
    start, end = int(starts[starts < index][-1]), int(np.r_[starts[starts > index], len(selected)][0])
    last, row = int(selected[index - 1]), int(selected[index])
    people, sessions = rows.columns["participant"], rows.columns["session"]
    # The new run can start before its first trial, with the instructions.
    has_fallen = (resets.values[last:row] < resets.values[last]) & (
        people.codes[last:row] == people.codes[row]
    )
    row = last + int(has_fallen.argmax()) if has_fallen.any() else row
    if resets.name is None:
        evidence = "its first stimuli are shown again"
    else:
        name, cells = "trial" if resets.name == REPLACED_TRIAL else resets.name, rows.columns[resets.name]
        evidence = f"{name} falls from {cells.text_at(last)} to {cells.text_at(row)}"

    def describe_run(first: int, stop: int) -> str:
        (where, first_line), (_, last_line) = (rows.places[int(selected[one])] for one in (first, stop - 1))
        return (
            f"{count(stop - first, 'trial')} from {str(where).rpartition(' ')[2]} {first_line} to {last_line}"
        )

    return (
        f"{place(rows.places[row])}: participant {people.text_at(row)}, session {sessions.text_at(last)} "
        f"starts again: {evidence}. There are {describe_run(start, index)}, and {describe_run(index, end)}. "
        "If the task was restarted, delete the rows of the abandoned run, or give them a session label of "
        "their own. If rows were pasted twice, remove the copy. If a column tells sessions or blocks apart, "
        "name it with --column session=THEIRS or --column block=THEIRS."
    )
