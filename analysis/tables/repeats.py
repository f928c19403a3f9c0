"""Tables with several rows for each trial, in which one stimulus would count as evidence more than once."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import bdtrc

from hazardlab.analysis.tables.adapting import columns_of, stimulus_names
from hazardlab.analysis.tables.columns import SESSION
from hazardlab.analysis.tables.import_log import ImportLog
from hazardlab.analysis.tables.rows import Flags, Rows, place, record_skipped_rows
from hazardlab.analysis.task import TaskAnalysis
from hazardlab.analysis.words import listed
from hazardlab.protocols.errors import UserError, quoted

Ids = NDArray[np.intp]
SIGNIFICANCE = 1e-7  # for one session, so that a study of thousands raises no false alarm
MAX_ROW_TYPE_COUNT = 12  # of a column that tells the rows of a trial apart
MIN_PLACEHOLDER_SHARE = 0.25  # of the rows
MAX_LOST_RUN_LENGTH = 3  # more stimuli in a row than this are a block that was left out on purpose


def get_stimulus_ids(rows: Rows, task: TaskAnalysis[Any]) -> Ids:
    """Equal for rows with the same stimulus. All differ if the task declares no stimulus columns."""
    columns = [rows.columns[name] for name in stimulus_names(task)]
    if not columns:
        return np.arange(len(rows.places))
    return _combine([np.append(pd.factorize(cells.texts)[0], -1)[cells.codes] for cells in columns])


def find_lost_trials(stimulus_ids: Ids, trials: Flags, kept: Flags) -> Flags:
    """The `trials` that are not `kept`, unless they repeat an adjacent kept row or hold a placeholder."""
    ids, is_kept = stimulus_ids[trials], kept[trials]
    group = np.cumsum(np.diff(ids, prepend=-1) != 0)
    is_lost = np.bincount(group, is_kept)[group] == 0
    trials = trials.copy()
    trials[trials] = is_lost & ~_find_placeholders(ids, is_lost, is_kept)
    return trials


def check_lost_trials(
    rows: Rows, stimulus_ids: Ids, lost: Flags, kept: Flags, answered: Flags, import_log: ImportLog
) -> None:
    """For rows that are numbered as they come, where --where leaves no gap in the numbers."""
    selected = np.flatnonzero(lost | kept)
    runs = pd.Series(kept[selected]).groupby(rows.get_run_ids()[selected])
    kept_before = runs.cumsum()
    is_inside = lost[selected] & (kept_before > 0) & (kept_before < runs.transform("sum"))
    if not is_inside.any():
        return
    inside = selected[is_inside]
    gaps = pd.DataFrame({"row": inside, "stimulus": stimulus_ids[inside], "answered": answered[inside]})
    gaps = gaps.groupby(np.cumsum(kept)[inside]).agg(
        {"row": "last", "stimulus": "nunique", "answered": "any"}
    )
    misses = gaps.loc[(gaps["stimulus"] <= MAX_LOST_RUN_LENGTH) & ~gaps["answered"], "row"]
    if len(misses) > len(gaps) / 2:
        raise UserError(
            f"{place(rows.places[misses.iloc[0]])}: --where leaves out this trial, which has no response. "
            "Each trial shapes the next, so keep one of its rows too, as in --where COLUMN=VALUE,OTHER."
        )
    import_log.add_note(
        f"--where leaves out stimuli between the trials of a session, first at "
        f"{place(rows.places[inside[0]])}. The models take them as never shown."
    )


def find_original_rows(trials: pd.DataFrame, own_names: Sequence[str], import_log: ImportLog) -> Flags:
    """For rows that are numbered as they come. A measure of each trial tells a copy from a coincidence."""
    changes = {name: np.diff(pd.factorize(trials[name])[0]) != 0 for name in trials if name != "trial"}
    differs = np.any(list(changes.values()), axis=0)
    if differs.all():
        return np.ones(len(trials), bool)
    measures = [name for name in own_names if trials[name].nunique() > 0.5 * differs.sum() > 5]
    is_copy = np.r_[False, ~differs & trials[measures].notna().any(axis=1).to_numpy()[1:]]
    record_skipped_rows(trials.index[is_copy], "that copy the row before exactly", import_log)
    if (~differs).mean() < 0.02:  # any more, and the stimuli are so few that they recur
        for label in trials.index[np.r_[False, ~differs] & ~is_copy]:
            import_log.add_item(place(label), "A row repeats the one before, and counts as a trial: {}.")
    return np.asarray(~is_copy)


def check_repeated_stimuli(trials: pd.DataFrame, task: TaskAnalysis[Any], import_log: ImportLog) -> None:
    """The trials are in order. A design may repeat a stimulus, but then each row has its own response."""
    if not stimulus_names(task) or len(trials) < 2:
        return
    ids = _combine([pd.factorize(trials[name])[0] for name in stimulus_names(task)])
    answered = trials[list(task.responses)].notna().any(axis=1).to_numpy()
    row_types = dict(_find_row_types(trials, task))
    if (placeholders := _find_placeholders(ids, ~answered, answered)).any():
        raise UserError(
            f"{place(trials.index[int(placeholders.argmax())])}: has no response and the same stimulus as "
            f"{placeholders.sum() - 1:,} other such rows, so these are no trials. "
            f"{_suggest_filter(row_types, np.cumsum(~placeholders), answered)}"
        )
    repeats = np.diff(ids, prepend=-1) == 0
    if not repeats.any():
        return
    session = _combine([pd.factorize(trials[name])[0] for name in SESSION])
    repeats &= np.diff(session, prepend=-1) == 0
    excess = repeats & _has_excess_repeats(ids, session, repeats)[session]
    typed = np.zeros_like(repeats)
    for labels in row_types.values():
        typed |= _find_repeating_levels(pd.factorize(labels)[0], repeats)
    extra = _find_repeating_levels(answered.astype(np.intp), repeats) & ~answered
    if excess.any() and (typed.any() or not _have_own_responses(trials, task, excess, answered)):
        extra |= excess
    if typed.any() and answered[typed].mean() < 0.5:
        extra |= typed
    if extra.any():
        raise UserError(
            f"{place(trials.index[int(extra.argmax())])}: has the stimulus of the row before, as "
            "other rows do, so it would count as evidence twice. "
            f"{_suggest_filter(row_types, np.cumsum(~repeats), answered)}"
        )
    if excess.any():
        import_log.add_note(
            f"{excess.sum():,} rows have the stimulus of the row before and a response of their own, and "
            f"count as trials. The first is {place(trials.index[int(excess.argmax())])}."
        )


def _combine(columns: Sequence[NDArray[Any]]) -> Ids:
    """One ID for each combination of codes, which start at -1."""
    ids = columns[0] + 1
    for codes in columns[1:]:
        if codes.min() < codes.max():
            ids = pd.factorize(ids.astype(np.int64) * (codes.max() + 2) + codes + 1)[0]
    return np.asarray(ids, np.intp)


def _find_placeholders(ids: Ids, candidates: Flags, trials: Flags) -> Flags:
    """The candidates whose stimulus fills much of the table but is rare on `trials`, as x = 0 on pauses."""
    if candidates.sum() < max(5, MIN_PLACEHOLDER_SHARE * len(ids)) or not trials.any():
        return np.zeros_like(candidates)
    candidate_counts, trial_counts = (np.bincount(ids, flags) for flags in (candidates, trials))
    is_placeholder = (candidate_counts >= 5) & (candidate_counts > 10 * trial_counts)
    found = candidates & is_placeholder[ids]
    return found & (found.mean() >= MIN_PLACEHOLDER_SHARE)


def _has_excess_repeats(ids: Ids, session: Ids, repeats: Flags) -> Flags:
    """For each session, whether adjacent stimuli agree far more often than those a few trials apart."""
    distinct, distinct_session = ids[~repeats], session[~repeats]
    matches, comparisons = np.ones((2, session.max() + 1))
    for lag in range(2, 6):
        is_pair = distinct_session[lag:] == distinct_session[:-lag]
        is_match = is_pair & (distinct[lag:] == distinct[:-lag])
        comparisons += np.bincount(distinct_session[lag:], is_pair, len(matches))
        matches += np.bincount(distinct_session[lag:], is_match, len(matches))
    chance = np.minimum(1, 2 * matches / comparisons)  # adjacent trials tend to share their source
    repeat_counts = np.bincount(session[repeats], minlength=len(matches))
    return np.asarray(bdtrc(repeat_counts - 1, np.bincount(session), chance) < SIGNIFICANCE)


def _find_repeating_levels(codes: Ids, repeats: Flags) -> Flags:
    """The rows of each level that repeats the stimulus before it every time, beyond chance."""
    counts, repeat_counts = np.bincount(codes + 1), np.bincount(codes + 1, repeats)
    chance = (repeats.sum() - repeat_counts + 1) / (len(codes) - counts + 2)
    is_repeating = (repeat_counts >= 0.95 * counts) & (chance**repeat_counts < SIGNIFICANCE)
    return np.asarray(repeats & is_repeating[codes + 1])


def _have_own_responses(
    trials: pd.DataFrame, task: TaskAnalysis[Any], repeats: Flags, answered: Flags
) -> bool:
    """Whether the repeats are answered anew, or are the few second attempts after a miss."""
    rows = np.flatnonzero(repeats)
    responses = _combine([pd.factorize(trials[name])[0] for name in task.responses])
    both = answered[rows] & answered[rows - 1]
    if both.mean() >= 0.8:
        return bool((responses[rows] != responses[rows - 1])[both].mean() >= 0.02)
    return bool((~answered[rows - 1]).mean() >= 0.8 and repeats.sum() < answered.sum() / 3)


def _find_row_types(trials: pd.DataFrame, task: TaskAnalysis[Any]) -> Iterator[tuple[str, "pd.Series[Any]"]]:
    """The user's columns of a few labels."""
    known = columns_of(task)
    for name, labels in trials.items():
        is_label = isinstance(labels.dtype, pd.CategoricalDtype)
        if name not in known and is_label and 1 < len(labels.cat.categories) <= MAX_ROW_TYPE_COUNT:
            yield str(name), labels


def _suggest_filter(row_types: dict[str, "pd.Series[Any]"], trial_ids: Ids, answered: Flags) -> str:
    """A value is suggested only if it keeps every trial and every response."""
    is_pair = np.diff(trial_ids) == 0
    for name, labels in row_types.items():
        if (np.diff(pd.factorize(labels)[0]) != 0)[is_pair].mean() < 0.5:
            continue
        counts = labels.value_counts()
        values = listed(f"{value!r} ({row_count:,} rows)" for value, row_count in counts.items())
        value = labels[answered].iloc[0] if answered.any() else None
        is_kept = (labels == value).to_numpy()
        if is_kept[answered].all() and np.isin(trial_ids, trial_ids[is_kept]).all():
            return (
                f"The column {name} has {values}. Keep the trials with --where {quoted(f'{name}={value}')}."
            )
        return (
            f"The column {name} has {values}. Keep one row of each trial, that of the response or the "
            f"timeout, with --where {quoted(f'{name}=VALUE,OTHER')}."
        )
    return "Keep one row of each trial, that of the response or the timeout, with --where COLUMN=VALUE."
