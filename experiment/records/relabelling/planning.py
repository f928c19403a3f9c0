"""Working out which files and rows a relabelling moves, and refusing one that would mix or lose data."""

import filecmp
import functools
from collections import defaultdict
from pathlib import Path
from typing import Any

from hazardlab.experiment.records.data_kind import DataKind, classify_participants, read_status
from hazardlab.experiment.records.dataset import get_session_uid
from hazardlab.experiment.records.keyed_tables import sessions_table
from hazardlab.experiment.records.relabelling.inventory import (
    Held,
    Place,
    inventory,
    refuse_misplaced,
    select,
)
from hazardlab.experiment.records.relabelling.plan import Plan
from hazardlab.experiment.records.relabelling.rows import Rows
from hazardlab.protocols.errors import UserError
from hazardlab.protocols.study_folder import SESSION_ID, Cells, read_keyed_rows


class Planner:
    """Adds to `plan` what takes participants from `source` to `data`, which may be the same folder."""

    def __init__(self, plan: Plan, data: Path, source: Path, renumber: bool) -> None:
        self.plan, self.data, self.source, self.renumber = plan, data, source, renumber
        self.is_merge = source != data
        self.here = inventory(data)
        self.there = inventory(source) if self.is_merge else self.here
        self.rows = Rows(plan, data, source)
        self.session_uids: set[str] = set()  # of the selected sessions, whether copied now or earlier
        self.merged_labels: dict[DataKind, list[str]] = defaultdict(list)
        self._source_kinds = classify_participants(source) if self.is_merge else {}
        self._here_of = _by_participant(self.here)

    def add_everyone(self) -> None:
        refuse_misplaced(self.there, self.source)
        files_of = _by_participant(self.there)
        simulated = {label for label, kind in self._source_kinds.items() if kind == "simulated"}
        skipped = simulated if "real" in self._source_kinds.values() else set()
        if skipped:
            self.plan.notes.append(
                f"{self.source} has both real and simulated participants. Only the real ones were copied."
            )
        for label in dict.fromkeys([*files_of, *self.rows.labels()]):
            if label not in skipped:
                self._add(Place(label), Place(label), files_of[label])

    def add(self, old: Place, new: Place) -> bool:
        """Returns whether there is any such participant or session."""
        old, files = select(self.there, old, new)
        if not files and (old.session or old.participant not in self.rows.labels()):
            return False
        chosen = set(files)
        if not old.session:
            strangers = [file for file in self.there if old.holds(file.lies_in) and not old.holds(file.named)]
            renumbered = [file for file in files if file.lies_in.session != file.named.session]
            refuse_misplaced(strangers + renumbered, self.source)
        is_whole = all(file in chosen for file in self.there if old.holds(file.named))
        self._add(old, new, files, with_rows=is_whole)
        return True

    def _add(self, old: Place, new: Place, files: list[Held], with_rows: bool = True) -> None:
        chosen = set(files)
        if kind := self._source_kinds.get(files[0].lies_in.participant if files else old.participant):
            self.merged_labels[kind].append(new.participant)
        self.session_uids |= {_identity(file) for file in files if file.is_log}
        staying = [file for file in self._here_of[new.participant] if file not in chosen]
        tables = [file.path for file in files if file.is_sessions_table]
        if old.session and with_rows:
            tables = [sessions_table(self.source, old.participant)]
        conditions = {
            session: (table, row)
            for table in tables
            for session, row in read_keyed_rows(table, SESSION_ID).items()
            if old.session in ("", session)
        }
        sessions: dict[str, list[Held]] = defaultdict(list)
        for file in files:
            if not file.is_sessions_table:
                sessions[file.named.session].append(file)
        known = [name for name, own in sessions.items() if self.is_merge and self._is_here_already(own)]
        coming = {name: own for name, own in sessions.items() if name not in known}
        self._refuse_simulated_with_real([file for own in coming.values() for file in own], staying)
        numbers = self._numbers(old, new, coming, staying)
        for name, own in coming.items():
            self._add_files(own, Place(new.participant, numbers[name]), staying)
        self._add_conditions(conditions, new, numbers, known)
        if not old.session and with_rows and (not known or any(coming)):
            self.rows.add_participant(old.participant, new.participant)

    def _numbers(self, old: Place, new: Place, coming: dict[str, list[Held]], staying: list[Held]) -> Cells:
        """Each session's new number. The files of the participant as a whole are under the empty one."""
        numbers = {name: new.session or name for name in coming}
        clashes = [
            clash
            for name, own in coming.items()
            if name and (clash := self._clash(own, Place(new.participant, numbers[name]), staying))
        ]
        if not clashes:
            return numbers
        used = [name for file in staying for name in (file.named.session, file.lies_in.session)]
        free = max((int(name) for name in used if name.isdecimal()), default=0) + 1
        if not self.renumber:
            raise UserError(
                f"{clashes[0]}: exists, and is never overwritten. If {old} is a further visit of this "
                f"participant, add --renumber, and it follows from session {free}. If it is someone else, "
                "relabel them with a label of their own."
            )
        in_order = sorted(filter(None, coming), key=lambda name: (len(name), name))
        return numbers | {name: str(number) for number, name in enumerate(in_order, start=free)}

    def _clash(self, files: list[Held], place: Place, staying: list[Held]) -> Path | None:
        others = {file.as_of(place): file for file in staying if file.named == place}
        for file in files:
            other = others.get(file.as_of(place))
            if other and not file.is_hidden and not self._is_copy(file, other):
                return other.path
        halves = [*files, *others.values()]  # a log must not be put with another session's protocol
        for log in (
            file for file in halves if file.is_log and (seed := _status(file).get("Seed")) is not None
        ):
            name = log.as_of(place).name.replace("_events.tsv", "_protocol.yaml")
            for protocol in (file for file in halves if file.as_of(place).name == name):
                if f"seed: {seed}".encode() not in protocol.path.read_bytes().splitlines():
                    return next(iter(others.values())).path if others else None
        return None

    def _is_copy(self, file: Held, other: Held) -> bool:
        return self.is_merge and filecmp.cmp(file.path, other.path, shallow=False)

    def _add_files(self, files: list[Held], place: Place, staying: list[Held]) -> None:
        if place.session:
            strangers = [file for file in self.here if file.lies_in == place and file not in files]
            refuse_misplaced(strangers, self.data)
        taken = {file.path: file for file in staying}
        targets = set()
        for file in files:
            target = file.as_of(place)
            other = taken.get(self.data / target)
            is_blocked = other is not None or target in targets
            if is_blocked and (file.is_hidden or (other and self._is_copy(file, other))):
                continue
            if is_blocked:
                raise UserError(f"{file.path}: would replace {self.data / target}. Rename one.")
            targets.add(target)
            if self.is_merge:
                self.plan.copies.append((str(file.path.absolute()), target.as_posix()))
            elif (source := file.path.relative_to(self.data)).parts != target.parts:
                self.plan.moves.append((source.as_posix(), target.as_posix()))
        if place.session and (
            self.is_merge or any((file.named, file.lies_in) != (place, place) for file in files)
        ):
            self.plan.relabelled.append((str(files[0].named), str(place)))

    def _add_conditions(
        self, conditions: dict[str, tuple[Path, Cells]], new: Place, numbers: Cells, known: list[str]
    ) -> None:
        target = sessions_table(self.data, new.participant)
        for session, (table, row) in conditions.items():
            # The row of a session that has no files yet gives way to one that has.
            if session in numbers or (session not in known and session not in numbers.values()):
                self.rows.add(table, target, SESSION_ID, session, numbers.get(session, session), row)
            elif not self.is_merge:
                self.rows.drop(table, SESSION_ID, session)

    @functools.cached_property
    def _logs_here(self) -> dict[str, Path]:
        return {_identity(file): file.path for file in self.here if file.is_log and _status(file)}

    def _is_here_already(self, files: list[Held]) -> bool:
        """Under whatever label, so that two folders can be merged again and again."""
        logs = {file.path: self._logs_here.get(_identity(file)) for file in files if file.is_log}
        for theirs, ours in logs.items():
            if ours and not ours.read_bytes().startswith(theirs.read_bytes()):
                raise UserError(
                    f"{theirs} is the same session as {ours}, but has trials that the other lacks. "
                    f"To take it, first move that session out of {self.data} and of its sourcedata folder."
                )
        return bool(logs) and all(logs.values())

    def _refuse_simulated_with_real(self, coming: list[Held], staying: list[Held]) -> None:
        logs = [file for file in (*coming, *staying) if file.is_log]
        kinds = {bool(status.get("Simulated")): file.path for file in logs if (status := _status(file))}
        if len(kinds) > 1:
            raise UserError(
                f"{kinds[True]} is simulated and {kinds[False]} is not, so they cannot be one participant's. "
                "Use another label."
            )


def _by_participant(held: list[Held]) -> dict[str, list[Held]]:
    files: dict[str, list[Held]] = defaultdict(list)
    for file in held:
        files[file.named.participant].append(file)
    return files


def _status(log: Held) -> dict[str, Any]:
    return read_status(log.path.with_suffix(".json"))


def _identity(log: Held) -> str:
    return get_session_uid(_status(log))
