"""Putting trials in the order in which they were seen, and refusing a table whose order is unknown."""

from typing import Any

import numpy as np
import pandas as pd

from hazardlab.analysis.tables.adapting import FILE_NAME, ROW_NUMBER, columns_of
from hazardlab.analysis.tables.columns import SESSION
from hazardlab.analysis.tables.gaps import refuse_gaps, who
from hazardlab.analysis.tables.import_log import ImportLog
from hazardlab.analysis.tables.labels import natural_key
from hazardlab.analysis.tables.logs import BIDS_NAME
from hazardlab.analysis.tables.rows import place
from hazardlab.analysis.task import TaskAnalysis
from hazardlab.protocols.errors import UserError, quoted

IN_FILE_ORDER = f"If the rows are in the order of the trials, add --column trial={ROW_NUMBER}."


def number_rows(trials: pd.DataFrame, is_logged: Any) -> pd.DataFrame:
    """Each file counts on its own, because nothing says in which order two files were run."""
    runs = trials.groupby([_files(trials), *SESSION, "phase"], sort=False)
    return trials.assign(trial=np.where(is_logged, trials["trial"], runs.cumcount() + 1))


def put_in_order(
    trials: pd.DataFrame, between: pd.DataFrame, task: TaskAnalysis[Any], import_log: ImportLog
) -> pd.DataFrame:
    """`between` holds the trial and block numbers of the rows that were passed over."""
    stretch = pd.DataFrame({name: _ranks(trials[name]) for name in (*task.fitted_per, "session")})
    stretch["main"] = (trials["phase"] == "main").to_numpy()
    session = stretch.groupby(list(stretch.columns)).ngroup().to_numpy()
    number, block = trials["trial"].to_numpy(), np.zeros(len(trials), int)
    if _repeats(session, number).any():
        # A measure may have been rounded in the copy, but a label that differs is a contradiction.
        compared = [name for name in trials if name in columns_of(task) or trials[name].dtype != float]
        if (copies := trials.duplicated(compared).to_numpy()).any():
            import_log.add_note(
                f"{copies.sum():,} rows are exact copies of others and count once. "
                f"The first is {place(trials.index[int(copies.argmax())])}."
            )
            return put_in_order(trials[~copies], between, task, import_log)
        if "block" in trials and _restarts(session, _ranks(trials["block"]), number):
            block = _ranks(trials["block"])
        _refuse_repeats(trials, session, block, task)
        if task.carries_over:
            block = _block_order(trials, session, block, import_log)
    order = np.lexsort((number, block, session))
    if (order != np.arange(len(order))).any():
        trials, session, block = trials.take(order), session[order], block[order]
    if task.carries_over:
        refuse_gaps(trials, session, block, between)
        moved = (np.diff(session) == 0) & (np.diff(_files(trials)) == 0) & (np.diff(order) < 0)
        if moved.any():
            import_log.add_note(
                "Rows were not in the order of their trial numbers, and were sorted. The first is "
                f"{place(trials.index[int(moved.argmax()) + 1])}. {IN_FILE_ORDER}"
            )
    return trials.astype({"trial": int})


def _files(trials: pd.DataFrame) -> Any:
    return np.asarray(trials.index.codes[0], int)  # type: ignore[attr-defined]


def _ranks(labels: "pd.Series[Any]") -> Any:
    """-1 where there is no label."""
    codes, distinct = pd.factorize(labels)
    ordered = sorted(distinct, key=lambda label: natural_key(str(label)))
    rank = {label: index for index, label in enumerate(ordered)}
    return np.array([*(rank[label] for label in distinct), -1])[codes]


def _repeats(*keys: Any) -> Any:
    """True for each row that has the same keys as an earlier one."""
    order = np.lexsort(keys[::-1])
    repeats = np.zeros(len(order), bool)
    repeats[order[1:]] = np.all([np.diff(key[order]) == 0 for key in keys], axis=0)
    return repeats


def _restarts(session: Any, block: Any, number: Any) -> bool:
    """Only counts that all start at 0 or 1 have restarted."""
    return bool((pd.Series(number).groupby([session, block]).min() <= 1).all())


def _block_order(trials: pd.DataFrame, session: Any, block: Any, import_log: ImportLog) -> Any:
    """Numbered blocks follow their numbers, and named ones the file."""
    file = _files(trials)
    rows = pd.DataFrame(
        {"session": session, "block": block, "file": file, "trial": trials["trial"].to_numpy()}
    )
    step = rows.groupby(["session", "file"])[["block", "trial"]].diff()
    # Rows that someone has sorted or shuffled no longer say anything about the order of the blocks.
    reenters = (step["block"] != 0) & rows.duplicated(["session", "block"])
    mixed = reenters | ((step["block"] == 0) & (step["trial"] < 0))
    in_order = ~mixed.groupby(session).transform("any").to_numpy()
    if trials["block"].dropna().str.isdigit().all():
        if (backward := in_order & (step["block"] < 0).to_numpy()).any():
            row = int(backward.argmax())
            raise UserError(
                f"{place(trials.index[row])}: {who(trials, row)} has block {trials['block'].iloc[row]} "
                f"after one with a higher number, so their order is unclear. {IN_FILE_ORDER} If the numbers "
                "give the order, sort the rows by block."
            )
        return block
    in_one_file = rows.groupby("session")["file"].transform("nunique").to_numpy() == 1
    if (unknown := ~(in_order & in_one_file)).any():
        row = int((mixed.to_numpy() if mixed.any() else unknown).argmax())
        raise UserError(
            f"{place(trials.index[row])}: the blocks of {who(trials, row)} have names, and their rows are "
            "mixed or in several files, so their order is unknown. Number the blocks as they were shown."
        )
    import_log.add_note("Blocks that have names were taken in the order of their rows.")
    return rows.groupby(["session", "block"], sort=False).ngroup().to_numpy()


def _refuse_repeats(trials: pd.DataFrame, session: Any, block: Any, task: TaskAnalysis[Any]) -> None:
    number = trials["trial"].to_numpy()
    repeated = _repeats(session, block, number)
    if not repeated.any():
        return
    row = int(repeated.argmax())
    first = int(((session == session[row]) & (block == block[row]) & (number == number[row])).argmax())
    raise UserError(
        f"{place(trials.index[row])}: {who(trials, row)} has trial {number[row]:.0f} twice, with other "
        f"values at {place(trials.index[first])}. {_remedy_for_repeats(trials, session, first, row, task)}"
    )


def _remedy_for_repeats(
    trials: pd.DataFrame, session: Any, first: int, row: int, task: TaskAnalysis[Any]
) -> str:
    files, number = _files(trials), trials["trial"].to_numpy()
    if files[first] != files[row]:
        if all(BIDS_NAME.search(trials.index[one][0]) for one in (first, row)) and "timestamp" in trials:
            return "Remove one, or merge two rigs' folders with: hazardlab relabel --from OTHER --data DIR"
        return (
            "If one file is a copy or an abandoned run, move it away. If each file is a session, add "
            f"--column session={FILE_NAME}."
        )
    own = [str(name) for name in trials if name not in columns_of(task)]
    codes = {name: pd.factorize(trials[name])[0] for name in own}
    telling = [name for name in own if not _repeats(session, codes[name], number).any()]
    name = min(telling, key=lambda name: codes[name].max(), default=None)
    if name and codes[name].max() > len(trials) / 4:
        name = None  # a clock or a count of rows
    if (number[first:row] == number[row]).all():
        choice = quoted(f"{name or 'COLUMN'}=VALUE")
        return (
            "Remove one or, if each trial has several rows, keep that of the response or the timeout with "
            f"--where {choice}."
        )
    rows = np.flatnonzero(session == session[row])
    starts = np.flatnonzero(np.diff(number[rows], prepend=np.inf) < 0)
    lengths = np.diff(starts, append=len(rows))
    remedy = "Correct the number, or remove one of the rows."
    if 1 < len(starts) < len(rows) / 3:
        remedy = (
            f"The numbers start again at {place(trials.index[rows[starts[1]]])}. If the task was restarted, "
            "delete the abandoned rows, or give them a session label of their own."
        )
    # An abandoned run is shorter than the one that follows it, and is no block.
    may_be_blocks = len(starts) > 1 and (lengths[:-1] == lengths.max()).all()
    if name:
        as_session = quoted(
            f"session=session+{name}" if trials["session"].nunique() > 1 else f"session={name}"
        )
        remedy += f" The column {name} tells the rows apart. If it marks sessions, add --column {as_session}."
        if _restarts(session, codes[name], number):
            remedy += f" If it marks the blocks of one session, add --column {quoted(f'block={name}')}."
    elif may_be_blocks:
        remedy += (
            " If a new session starts there, name the column of sessions with --column session=THEIRS. If a "
            f"new block starts there, add --column trial={ROW_NUMBER}."
        )
    return remedy
