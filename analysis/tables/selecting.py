"""Telling trials from the other rows of an export, and leaving out what the user asks to."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from hazardlab.analysis.tables.adapting import REPLACED_TRIAL, Reading, columns_of, stimulus_names
from hazardlab.analysis.tables.columns import counter, is_one_of, number
from hazardlab.analysis.tables.import_log import ImportLog
from hazardlab.analysis.tables.labels import label_keys, tidy
from hazardlab.analysis.tables.practice import find_practice
from hazardlab.analysis.tables.repeats import check_lost_trials, find_lost_trials, get_stimulus_ids
from hazardlab.analysis.tables.restarts import check_restarts
from hazardlab.analysis.tables.rows import ABSENT, Flags, Rows, place
from hazardlab.analysis.tables.sheets import plain_name
from hazardlab.analysis.task import TaskAnalysis
from hazardlab.analysis.words import listed
from hazardlab.protocols.errors import UserError, suggest


def select_trials(
    rows: Rows, task: TaskAnalysis[Any], reading: Reading, lacks_phase: Flags, import_log: ImportLog
) -> tuple[Rows, pd.DataFrame]:
    """The trials, and the numbers on the rows between them, which can explain a gap."""
    is_trial, exclusions = _are_trials(rows, task, reading), _find_exclusions(rows, reading.exclude)
    included = np.ones_like(is_trial)
    for excluded in exclusions.values():
        included &= ~excluded
    filtered = _apply_filters(rows, included & is_trial, reading, import_log)
    matching = is_trial & ~np.any([np.zeros_like(is_trial), *filtered.values()], axis=0)
    practice = _find_all_practice(rows, matching, task, reading, lacks_phase, import_log)
    keep = matching & ~np.any([np.zeros_like(is_trial), *practice.values()], axis=0)
    for item, excluded in exclusions.items():
        import_log.add_note(f"Excluded {item} on request: {(excluded & keep).sum():,} trials.")
    keep &= included
    _record_non_trials(rows, included & ~is_trial, task, reading, import_log)
    remaining = included & is_trial
    for reason, skipped in (filtered | practice).items():
        rows.record_skipped_rows(remaining & skipped, reason, import_log)
        remaining &= ~skipped
    lost = _check_sequence(rows, included & is_trial & (keep | ~matching), keep, task, reading, import_log)
    left_out = included & ~keep
    between = pd.DataFrame({"was_trial": lost[left_out]}, index=rows.places[left_out])
    for name in {"trial", "block"} & rows.columns.keys():
        cells = rows.columns[name].only(left_out)
        between[name] = cells.spread(number()(cells.texts))
    # What was renamed would otherwise be there twice, and a participant's label would pass for a variable.
    spent = {theirs for ours, theirs in reading.renamed.items() if ours not in ("session", "block")}
    spent = (spent - {*columns_of(task), *reading.renamed}) | {REPLACED_TRIAL}
    columns = {name: cells for name, cells in rows.columns.items() if name not in spent}
    return replace(rows, columns=columns).only(keep), between


def _record_non_trials(
    rows: Rows, skipped: Flags, task: TaskAnalysis[Any], reading: Reading, import_log: ImportLog
) -> None:
    rows.record_skipped_rows(skipped & rows.is_logged, "of a phase that no model describes", import_log)
    if (others := skipped & ~rows.is_logged).any():
        names = [
            name
            for name in (*stimulus_names(task), "trial")
            if not rows.columns[name].is_filled[others].all()
        ]
        named = " or ".join(reading.renamed.get(name, name) for name in names)
        rows.record_skipped_rows(
            others, f"with no trial (no {named})" if names else "with no trial", import_log
        )


def _find_all_practice(
    rows: Rows,
    trials: Flags,
    task: TaskAnalysis[Any],
    reading: Reading,
    lacks_phase: Flags,
    import_log: ImportLog,
) -> dict[str, Flags]:
    """By the reason for skipping them."""
    found = {}
    if not reading.numbers_rows:
        reason = "without a trial number, before the first trial that has one"
        found[reason] = _unnumbered_lead_in(rows, trials)
    if lacks_phase.any():
        ignored = {*columns_of(task), *map(plain_name, reading.where)} - {"session", "block"}
        for marker, marked in find_practice(rows, trials & lacks_phase, ignored, import_log).items():
            found[f"of practice ({marker})"] = marked
    return found


def _check_sequence(
    rows: Rows, trials: Flags, keep: Flags, task: TaskAnalysis[Any], reading: Reading, import_log: ImportLog
) -> Flags:
    """Refuse restarts and lost trials that no trial number shows. Returns the `trials` that --where lost."""
    lost = trials & ~keep
    if not task.carries_over or not (in_tables := keep & ~rows.is_logged).any():
        return lost
    own_names = [name for name in rows.columns if name not in columns_of(task)]
    is_main = rows.columns["phase"].rows_with(~is_one_of(rows.columns["phase"].texts, ["practice"]))
    stimulus_ids = get_stimulus_ids(rows, task) if reading.numbers_rows or lost.any() else None
    check_restarts(
        rows, in_tables & is_main, own_names, stimulus_ids if reading.numbers_rows else None, import_log
    )
    if stimulus_ids is not None and lost.any():
        lost = find_lost_trials(stimulus_ids, trials, keep)
        if reading.numbers_rows:
            answered = np.any([rows.columns[name].is_filled for name in task.responses], axis=0)
            check_lost_trials(rows, stimulus_ids, lost & ~rows.is_logged, keep, answered, import_log)
    return lost


def _are_trials(rows: Rows, task: TaskAnalysis[Any], reading: Reading) -> Flags:
    """A row with a number and a response but no stimulus is a damaged trial, and is refused later."""
    columns, known = rows.columns, columns_of(task)
    trial, phase = columns["trial"], columns["phase"]
    has_number = trial.rows_with(number()(trial.texts).notna())
    has_stimulus = np.ones(len(has_number), bool)
    for name in stimulus_names(task):
        has_stimulus &= columns[name].rows_with(~known[name].is_empty(columns[name].texts))
    responded, as_in_trials = np.zeros_like(has_number), np.zeros_like(has_number)
    for name, cells in columns.items():
        if name in task.responses or (name in known and known[name].is_side):
            responded |= cells.is_filled
            if not has_stimulus.all():
                as_in_trials |= cells.is_filled & np.isin(cells.codes, cells.codes[has_stimulus & has_number])
    is_trial = np.where(has_stimulus, has_number | responded, has_number & as_in_trials)
    # A log may hold further phases, such as simple reactions, whose rows show no stimulus of the task.
    other_phase = phase.is_filled & phase.rows_with(~is_one_of(phase.texts, ["practice", "main"]))
    other_phase &= ~has_stimulus if stimulus_names(task) else rows.is_logged
    is_trial = (is_trial | rows.is_logged) & ~other_phase
    return np.asarray(is_trial & ~_repeats_header(rows, task, reading))


def _repeats_header(rows: Rows, task: TaskAnalysis[Any], reading: Reading) -> Flags:
    """In a DataFrame that was read from joined files. In a file, such a line starts a new table."""
    names = [name for name in ("trial", *task.responses, *stimulus_names(task))[:3] if name in rows.columns]
    same = np.ones(len(rows.is_logged), bool)
    for name in names:
        if same.any():
            cells = rows.columns[name]
            same &= cells.rows_with(is_one_of(cells.texts, [reading.renamed.get(name, name)]))
    return same


def _unnumbered_lead_in(rows: Rows, keep: Flags) -> Flags:
    """Such as practice in a loop of its own. Any later trial without a number is refused."""
    numbered = keep & rows.columns["trial"].is_filled
    if (numbered == keep).all():
        return np.zeros_like(keep)
    run = rows.get_run_ids()
    runs = pd.Series(numbered).groupby(run)
    lead_in = keep & (runs.cumsum().to_numpy() == 0)
    length = pd.Series(lead_in).groupby(run).transform("sum").to_numpy()
    # One such row is a slip, and a whole session of them has lost its numbers.
    return np.asarray(lead_in & (length > 1) & (length < runs.sum().max()))


def _apply_filters(rows: Rows, trials: Flags, reading: Reading, import_log: ImportLog) -> dict[str, Flags]:
    """The rows that each --where leaves out, by the reason."""
    filtered = {}
    for given, asked in reading.where.items():
        name = plain_name(given)
        if name not in rows.columns:
            raise UserError(
                f"The trials have no column '{name}' for --where. {suggest(name, rows.columns)} "
                "To leave people out, use --exclude."
            )
        cells = rows.columns[name]
        if (lacking := trials & (cells.codes == ABSENT)).any():
            raise UserError(
                f"{place(rows.places[lacking.argmax()])}: has no column {name}, which --where needs."
            )
        keys, values = label_keys(cells.texts).fillna(""), _values(asked, cells.texts)
        match = np.zeros_like(trials)
        for value, key in zip(values, label_keys(pd.Series(values, dtype="str")).fillna(""), strict=True):
            has_value = cells.rows_with(keys == key)
            if not (trials & has_value).any():
                present = listed(map(repr, cells.only(trials).texts.str[:40]), most=12) or "no trials"
                import_log.add_note(message := f"No trial has {name} {value!r}. The column has {present}.")
                if len(values) == 1:
                    raise UserError(message)
            match |= has_value
        filtered[f"whose {name} is not {' or '.join(values)}"] = ~match
    return filtered


def _values(asked: object, texts: "pd.Series[str]") -> list[str]:
    """A list, or values with commas between them, unless the comma is part of one."""
    if isinstance(asked, Iterable) and not isinstance(asked, str):
        return [value for item in asked for value in _values(item, texts)]
    return [str(asked)] if (texts == str(asked)).any() else str(asked).split(",")


def _find_exclusions(rows: Rows, exclude: Sequence[str]) -> dict[str, Flags]:
    people, sessions = rows.columns["participant"], rows.columns["session"]
    exclusions = {}
    for item in [exclude] if isinstance(exclude, str) else exclude:
        label, _, session = tidy(str(item)).partition("/")
        chosen = people.rows_with(people.texts.isin([label, label.removeprefix("sub-")]))
        if session:
            chosen &= sessions.rows_with(
                counter(sessions.texts).isin([session, session.removeprefix("ses-")])
            )
        chosen |= people.rows_with(people.texts == item)
        if not chosen.any():
            raise UserError(
                f"'{item}' matches no trial. Give --exclude a PARTICIPANT or PARTICIPANT/SESSION."
            )
        exclusions[item] = chosen
    return exclusions
