"""`status`: who has done what, who is due, how the cells stand, what looks wrong and what is owed."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from hazardlab.experiment.payments.balances import Balance, Category, compute_balances, format_unpaid_totals
from hazardlab.experiment.records.data_kind import format_separation_advice
from hazardlab.experiment.records.dataset import SessionFiles
from hazardlab.experiment.records.lookalikes import spelling
from hazardlab.experiment.records.summary import SIMULATED, Summary, summarise_readable
from hazardlab.experiment.studies.attendance import (
    Attended,
    Enrolled,
    bids_cells,
    has_lapsed,
    read_enrolled,
    steps_left,
    unknown_condition,
)
from hazardlab.experiment.studies.enrolment import disagreement
from hazardlab.experiment.studies.study_copy import edit_message, study_in_force
from hazardlab.experiment.task import Row
from hazardlab.protocols.errors import UserError, as_called
from hazardlab.protocols.study import Study, StudySource, load_study
from hazardlab.protocols.study_folder import PARTICIPANT_ID, PARTICIPANTS, read_keyed_rows
from hazardlab.protocols.study_variables import BLOCK_ORDER, CONDITION_ORDER, combinations, in_words

COPIES = "Copies of another session, which is paid only once"
FINISHED, DROPPED_OUT, LAPSED = "finished", "dropped out", "stayed away"


@dataclass(frozen=True)
class Status:
    """The state of a data folder."""

    study: Study | None
    participants: pd.DataFrame  # a row each: groups, orders, finished sessions, state, what is due, payout
    cells: pd.DataFrame  # for each combination of groups: places, enrolled, finished and dropouts
    orders: pd.DataFrame  # how many of each cell's enrolled people have each order
    suspect: list[str]
    sessions: list[Summary]
    owed: str  # the unpaid totals, by category and currency
    bonuses: dict[str, int]  # of unpaid finished sessions, in cents, by platform ID
    balances: list[Balance]  # one for each of `sessions`


def status(study: StudySource | None = None, *, data: str | Path = "data") -> Status:
    """Who has done what and who is due, the balance of the cells, anything suspect, and what is owed.

    It changes nothing, and can be asked while sessions run.

    Parameters
    ----------
    study
        By default the one that the data folder holds. A folder without a study has no cells or schedules.
    data
        The data folder.

    Examples
    --------
    >>> experiment.status(data="data").participants.query("state == 'due'")
    """
    given, data = None if study is None else load_study(study), Path(data)
    suspect = [as_called(edit)] if given and (edit := edit_message(given, data)) else []
    in_force = study_in_force(data) if suspect or given is None else given
    sessions, unreadable = summarise_readable(data)
    suspect += [f"{why} Until then it is missing from what is owed." for why in unreadable.values()]
    if in_force is None and not sessions and not suspect:
        raise UserError(f"{data}: holds no session and no study. Give the data folder with --data.")
    of_person: dict[str, list[Summary]] = defaultdict(list)
    for summary in sessions:
        of_person[summary.participant].append(summary)
    everyone = read_enrolled(in_force, data) if in_force else {}
    listed = read_keyed_rows(data / PARTICIPANTS, PARTICIPANT_ID) if everyone else {}
    rows = []
    for label in sorted({*everyone, *of_person}):
        own = of_person[label]
        row: Row = {"participant": label}
        if in_force and (person := everyone.get(label)):
            if problem := disagreement(person, listed.get(label, {}), data):
                suspect.append(problem)
            row |= bids_cells(person.assignment) | _progress(in_force, data, person, own, suspect)
            if any(files.participant == label for files in unreadable):
                row |= {"state": "unreadable", "due": ""}
        else:
            state = "not enrolled" if in_force else FINISHED if own[-1].complete else "unfinished"
            row |= {"sessions": sum(summary.complete for summary in own), "state": state, "due": ""}
            if in_force:
                suspect.append(f"{label} has sessions but is not enrolled, and so has no group.")
        rows.append(row | {"payout_cents": sum(summary.payout_cents for summary in own)})
    if len({summary.simulated for summary in sessions}) > 1:
        suspect.append(f"{data} has both real and simulated participants. {format_separation_advice(data)}")
    suspect += _across_sessions(sessions, [str(row["participant"]) for row in rows])
    cells, orders = _balance(in_force, [row for row in rows if row["participant"] in everyone])
    balances, bonuses = compute_balances(sessions), Counter[str]()
    for balance in balances:
        if balance.platform_id and balance.category is Category.FINISHED:
            bonuses[balance.platform_id] += balance.bonus_list_cents
    owed = format_unpaid_totals(balances)
    return Status(
        in_force, pd.DataFrame(rows), cells, orders, suspect, sessions, owed, dict(+bonuses), balances
    )


def _progress(
    study: Study, data: Path, person: Enrolled, summaries: list[Summary], suspect: list[str]
) -> Row:
    sessions = [
        Attended(files, {name: summary.conditions.get(name, "") for name in study.within}, summary.complete)
        for summary in summaries
        if (files := SessionFiles.named(data, summary.log)) and files.task == study.protocol.task
    ]
    left = steps_left(person.schedule, sessions)
    suspect += _off_schedule(study, person, sessions, len(person.schedule) - len(left))
    due = ""
    if not left:
        state = FINISHED
    elif person.dropped_out:
        state = DROPPED_OUT
    elif study.dropout_after_hours and has_lapsed(study, data, person):
        state = LAPSED
    elif sessions and not sessions[-1].is_complete:
        state, due = "unfinished", _session_in_words(sessions[-1].files.session, sessions[-1].conditions)
    else:
        number = sessions[-1].files.session + 1 if sessions else 1
        state, due = "due", _session_in_words(number, person.schedule[left[0]])
    return {"sessions": sum(session.is_complete for session in sessions), "state": state, "due": due}


def _session_in_words(number: int, conditions: dict[str, str]) -> str:
    return f"session {number}" + (f" ({in_words(conditions)})" if conditions else "")


def _off_schedule(study: Study, person: Enrolled, sessions: list[Attended], counted: int) -> Iterator[str]:
    done = [session.conditions for session in sessions if session.is_complete]
    for session in sessions[:-1]:
        if not session.is_complete:
            yield f"{person.participant}/{session.files.session} was given up for a later session."
    if problem := unknown_condition(study, sessions):
        yield problem
    elif len(done) > counted:
        yield f"{person.participant} has more finished sessions of some kind than the study plans."
    elif done != person.schedule[: len(done)]:
        yield f"{person.participant} met the conditions in another order than the one assigned."


def _across_sessions(sessions: list[Summary], labels: list[str]) -> Iterator[str]:
    alike: dict[str, list[str]] = defaultdict(list)
    for label in labels:
        alike[spelling(label)].append(label)
    for first, *others in alike.values():
        for other in others:
            yield f"{first} and {other} look alike. If they are one person, use `hazardlab relabel`."
    copy_counts = Counter(summary.uid for summary in sessions)
    # A doubt that many sessions share, such as a display without vsync, is said once.
    places: dict[str, list[str]] = defaultdict(list)
    for summary in sessions:
        is_copy = copy_counts[summary.uid] > 1
        for doubt in [*summary.suspect, *([COPIES] if is_copy else [])]:
            counted = re.fullmatch(r"(.*): ([0-9,]+)", doubt)
            place = f"{summary.participant}/{summary.session}"
            places[counted[1] if counted else doubt].append(f"{place} ({counted[2]})" if counted else place)
    places.pop(SIMULATED, None)
    for doubt, where in places.items():
        shown = ", ".join(where[:20]) + (f" and {len(where) - 20:,} more" if len(where) > 20 else "")
        yield f"{doubt if doubt.endswith(('.', '?')) else doubt + '.'} See {shown}."


def _balance(study: Study | None, enrolled: list[Row]) -> tuple[pd.DataFrame, pd.DataFrame]:
    if study is None:
        return pd.DataFrame(), pd.DataFrame()
    varied = {CONDITION_ORDER: list(study.condition_orders), BLOCK_ORDER: list(study.block_orders)}
    varied = {name: orders for name, orders in varied.items() if len(orders) > 1}
    cells, orders = [], []
    for groups in combinations(study.groups):
        own = [row for row in enrolled if all(row[name] == level for name, level in groups.items())]
        holding = [row for row in own if row["state"] not in (DROPPED_OUT, LAPSED)]
        finished = sum(row["state"] == FINISHED for row in own)
        counts = {"enrolled": len(holding), "finished": finished, "dropouts": len(own) - len(holding)}
        cells.append(groups | {"places": study.participants} | counts)
        taken = Counter(tuple(row[name] for name in varied) for row in holding)
        for pair in combinations(varied) if varied else ():
            orders.append(groups | pair | {"enrolled": taken[tuple(pair.values())]})
    return pd.DataFrame(cells), pd.DataFrame(orders)
