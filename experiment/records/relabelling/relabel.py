"""`relabel`: the safe way to correct a participant's ID or a session's number, and to merge data folders."""

import contextlib
from dataclasses import dataclass
from pathlib import Path

from hazardlab.experiment.records.data_kind import reserve_directory
from hazardlab.experiment.records.dataset import MAX_SESSION, check_label, refuse_other_case
from hazardlab.experiment.records.keyed_tables import free_text
from hazardlab.experiment.records.ledger import LEDGER, PAYMENT_ID, get_rows_to_merge
from hazardlab.experiment.records.locks import refuse_if_running, tables_lock
from hazardlab.experiment.records.log import utc_text
from hazardlab.experiment.records.lookalikes import spelling
from hazardlab.experiment.records.relabelling.inventory import Place
from hazardlab.experiment.records.relabelling.plan import Plan, begin, finish, tidy, unfinished_plan
from hazardlab.experiment.records.relabelling.planning import Planner
from hazardlab.protocols.errors import UserError
from hazardlab.protocols.study import saved_study
from hazardlab.protocols.study_folder import (
    STUDY_COPY,
    STUDY_HISTORY,
    read_keyed_rows,
    refuse_half_relabelled,
)

RECORD = Path("sourcedata/relabelled.tsv")
SHARED_FILES = ("dataset_description.json", "README", "participants.json", "sessions.json")
OUT_OF_REACH = ("participants.csv", "participants.xlsx", "derivatives")


@dataclass(frozen=True)
class Relabelled:
    """What `relabel` did."""

    moved: list[tuple[str, str]]  # the old and the new label of each, as PARTICIPANT or PARTICIPANT/SESSION
    files: int
    notes: list[str]


def relabel(
    old: str | None = None,
    new: str | None = None,
    *,
    data: str | Path = "data",
    source: str | Path | None = None,
    renumber: bool = False,
    reason: str = "",
) -> Relabelled:
    """Give a participant or a session another label, with all their files and rows.

    Nothing is overwritten, and sourcedata/relabelled.tsv records the change. If the process is killed,
    the next call finishes its work first.

    Parameters
    ----------
    old, new
        `PARTICIPANT` or `PARTICIPANT/SESSION`. Files that were moved by hand are found by their names.
    data
        The data folder.
    source
        Another data folder to copy from, which stays as it is. Without `old`, everyone in it is copied.
        Sessions that were copied before are passed over.
    renumber
        If a session's number is taken, number the moved sessions on from the participant's last.
    reason
        For the record.

    Examples
    --------
    >>> experiment.relabel("7", "007", renumber=True, reason="typed without zeros").moved
    [('7/1', '007/2')]
    >>> experiment.relabel(source="rig2/data", data="data")
    """
    data, origin = Path(data), Path(data if source is None else source)
    request = [old or "", new or "", "" if source is None else str(origin.absolute())]
    if source is None and not data.is_dir():
        raise UserError(f"{data}: no such data folder. Give it with --data.")
    with tables_lock(data):
        if earlier := unfinished_plan(data):
            finish(earlier, data)
            if earlier.request == request or not any(request):
                return _outcome(earlier, "This finished a relabelling that had been interrupted.")
        tidy(data)
        if not any(request):
            raise UserError(
                f"{data}: no relabelling is unfinished. To start one give the old and the new label, as in: "
                "hazardlab relabel 7 007"
            )
        plan = _plan(Plan(request), old, new, data, origin, renumber)
        _record(plan, data, reason)
        begin(plan, data)
        finish(plan, data)
    return _outcome(plan, *(["An interrupted relabelling was finished first."] if earlier else []))


def _outcome(plan: Plan, *notes: str) -> Relabelled:
    moved = [(old, new) for old, new in plan.relabelled]
    return Relabelled(moved, len(plan.moves) + len(plan.copies), [*notes, *plan.notes])


def _plan(plan: Plan, old: str | None, new: str | None, data: Path, source: Path, renumber: bool) -> Plan:
    if plan.request[-1]:
        _add_shared_files(plan, data, source)
    planner = Planner(plan, data, source, renumber)
    if old is None and new is None:
        planner.add_everyone()
    else:
        before, after = _places(old, new)
        if not planner.add(before, after):
            raise _not_found(before, source)
        if not plan.relabelled and (plan.drops or plan.moves):
            plan.relabelled.append((str(before), str(after)))
        plan.notes += _left_behind(planner, before, after)
    if planner.is_merge:
        plan.puts.append(
            (LEDGER.as_posix(), PAYMENT_ID, get_rows_to_merge(source, data, planner.session_uids))
        )
    _check_participants(planner)
    for kind, labels in planner.merged_labels.items():
        reserve_directory(data, kind, labels)
    return plan


def _places(old: str | None, new: str | None) -> tuple[Place, Place]:
    if not old or not new:
        raise UserError("Give the old and the new label, as in: hazardlab relabel 7 007")
    before, after = Place.parse(old), Place.parse(new)
    check_label(after.participant)
    if after.session and not before.session:
        raise UserError(f"Only a session can become {after}. Name it, as in {before}/1.")
    if after.session:
        if not after.session.isdecimal() or not 1 <= int(after.session[:9]) <= MAX_SESSION:
            raise UserError(f"There is no session {after.session}. Give a number from 1 to {MAX_SESSION}.")
        after = Place(after.participant, str(int(after.session)))
    return before, after


def _not_found(old: Place, source: Path) -> UserError:
    for row in reversed(read_keyed_rows(source / RECORD, "number").values()):
        if old.holds(Place.parse(row.get("old", ""))) and not row.get("copied_from"):
            return UserError(f"{source}: {row['old']} became {row['new']} at {row['time']}, so that is done.")
    return UserError(f"{source}: holds no {'session' if old.session else 'participant'} {old}. Check --data.")


def _add_shared_files(plan: Plan, data: Path, source: Path) -> None:
    if not any(source.glob("sub-*")) and not (source / STUDY_COPY).exists():
        raise UserError(f"{source}: is not a data folder. Give the one that holds the folders sub-*.")
    if source.samefile(data):
        raise UserError(f"{source}: is the data folder itself. Leave out the folder to copy from.")
    refuse_half_relabelled(source)
    paths = [source / name for name in SHARED_FILES]
    if not (data / STUDY_COPY).exists():
        paths += [source / STUDY_COPY, *source.glob(f"{STUDY_HISTORY.as_posix()}/*.yaml")]
    elif saved_study(source) not in (None, saved_study(data)):
        raise UserError(
            f"{source / STUDY_COPY} differs from {data / STUDY_COPY}. If they are one study, bring both "
            "folders to the same version with `hazardlab amend`."
        )
    for path in paths:
        if path.exists() and not (data / path.relative_to(source)).exists():
            plan.copies.append((str(path.absolute()), path.relative_to(source).as_posix()))


def _left_behind(planner: Planner, old: Place, new: Place) -> list[str]:
    if planner.is_merge or old.participant == new.participant:
        return []
    notes = [
        f"{planner.data / name} was not changed. Correct the label there yourself."
        for name in OUT_OF_REACH
        if (planner.data / name).exists()
    ]
    sessions = {file.named.session for file in planner.here if file.named.participant == old.participant}
    if old.session and sessions - {""} == {old.session} and old.participant in planner.rows.labels():
        notes.append(
            f"{old.participant} has no session left, but is still listed as a participant. If that is the "
            f"same person, join the rows too: hazardlab relabel {old.participant} {new.participant}"
        )
    return notes


def _check_participants(planner: Planner) -> None:
    """Nobody concerned is in a session, and no two of the labels that result are easily confused."""
    plan = planner.plan
    gone = {Path(source) for source, _ in plan.moves} | {Path(table) for table, _, _ in plan.drops}
    labels = {
        file.lies_in.participant for file in planner.here if file.path.relative_to(planner.data) not in gone
    }
    by_spelling: dict[str, set[str]] = {}
    arriving = {Place.parse(new).participant for _, new in plan.relabelled}
    for label in labels | arriving:
        by_spelling.setdefault(spelling(label), set()).add(label)
    for label in sorted(arriving):
        refuse_if_running(planner.data, label)
        alike = sorted(by_spelling[spelling(label)] - {label})
        refuse_other_case(planner.data, label, alike)
        plan.notes += [f"{label} and {other} look alike, but count as two people." for other in alike]
    for label in {Place.parse(old).participant for old, _ in plan.relabelled}:
        with contextlib.suppress(OSError):  # the other folder may be on a disk that cannot be written
            refuse_if_running(planner.source, label)


def _record(plan: Plan, data: Path, reason: str) -> None:
    first = len(read_keyed_rows(data / RECORD, "number")) + 1
    about = {"copied_from": free_text(plan.request[-1]), "reason": free_text(reason)}
    rows = {
        str(number): {"time": utc_text(), "old": old, "new": new, **about}
        for number, (old, new) in enumerate(plan.relabelled, start=first)
    }
    plan.puts.append((RECORD.as_posix(), "number", rows))
