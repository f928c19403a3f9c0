"""Writing one session's files, and reading them back to resume it."""

import csv
import io
import json
import os
import platform
import uuid
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from hazardlab.experiment.records.dataset import SESSION_UID, SessionFiles, write_whole
from hazardlab.experiment.task import Row, Task
from hazardlab.protocols.errors import UserError
from hazardlab.protocols.log_format import FORMAT_VERSION, MISSING, SIDECAR_KEY
from hazardlab.protocols.yaml_file import to_yaml


def utc_text(moment: datetime | None = None) -> str:
    return (moment or datetime.now(UTC)).strftime("%Y-%m-%dT%H:%M:%S.%fZ")


class SessionLog:
    """No file stays open: each write is whole and, unless `durable` is off, on the disk when it returns."""

    def __init__(self, files: SessionFiles, task: Task[Any], durable: bool = True) -> None:
        self.files = files
        self._protocol = task.protocol
        self._columns = task.log_columns()
        self._durable = durable
        self._notes: list[Row] = []

    def create(self, **status: Any) -> None:
        self.files.protocol.parent.mkdir(parents=True, exist_ok=True)
        self.files.events.parent.mkdir(parents=True, exist_ok=True)
        # The protocol comes first, because with it a session can be resumed from any later point.
        if not self.files.protocol.exists():
            write_whole(self.files.protocol, to_yaml(self._protocol), self._durable)
        header = _tsv([list(self._columns)])
        if self.files.events.exists() and header.encode().startswith(self.files.events.read_bytes()):
            self.files.events.unlink()  # a run died just here, before any trial
        self._add(self.files.events, header, mode="xb")
        about = {
            "FormatVersion": FORMAT_VERSION,
            SESSION_UID: str(uuid.uuid4()),
            "Simulated": False,
            "Calibrated": False,
            "Complete": False,
            "Seed": self._protocol.seed,
            "Simulation": None,
            "Protocol": self._protocol.name,
            "Started": utc_text(),
            "Software": _software(),
        }
        self._write_sidecar({"TaskName": self.files.task, **self._columns, SIDECAR_KEY: about | status})

    def update(self, **status: Any) -> None:
        sidecar = self.files.read_sidecar()
        sidecar[SIDECAR_KEY] |= status
        self._write_sidecar(sidecar)

    def append(self, rows: Iterable[Row]) -> None:
        self._add(self.files.events, _tsv(map(row.get, self._columns) for row in rows))

    def append_details(self, name: str, rows: Sequence[Row]) -> None:
        """Add to a table under sourcedata/, for what happens several times in a trial.

        They are no part of a resume, so this does not wait for the disk.
        """
        if not rows:
            return
        path = self.files.source_file(f"{name}.tsv")
        header = [] if path.exists() and path.stat().st_size else [list(rows[0])]
        self._add(path, _tsv([*header, *(row.values() for row in rows)]), sync=False)

    def note(self, event: str, **details: Any) -> None:
        """Keep a journal entry in memory until `save_notes`, so that it can be made at any moment."""
        self._notes.append({"time": utc_text(), "event": event, **details})

    def save_notes(self) -> None:
        if self._notes:
            self._add(self.files.journal, "".join(json.dumps(note) + "\n" for note in self._notes))
            self._notes.clear()

    def mend(self) -> None:
        """Move any half-written last line into the journal, so that appending can go on."""
        details = self.files.journal.parent.glob(self.files.source_file("*.tsv").name)
        for path in (self.files.journal, self.files.events, *details):
            whole, torn = _split_torn(path)
            if path == self.files.events and _is_whole_row(torn, len(self._columns)):
                self._add(path, "\n")
            elif torn:
                self.note("torn_line", file=path.name, text=torn)
                os.truncate(path, len(whole.encode(errors="surrogateescape")))
        self.save_notes()

    def _write_sidecar(self, sidecar: Row) -> None:
        write_whole(self.files.sidecar, json.dumps(sidecar, indent=2) + "\n", self._durable)

    def _add(self, path: Path, text: str, mode: str = "ab", sync: bool = True) -> None:
        with path.open(mode) as file:
            file.write(text.encode())
            file.flush()
            if self._durable and sync:
                os.fsync(file.fileno())


def read_rows(files: SessionFiles, task: Task[Any]) -> list[Row]:
    """The finished trials of a log that is still as it was written."""
    names = list(task.log_columns())
    whole, torn = _split_torn(files.events)
    lines = [*whole.splitlines(), *([torn] if _is_whole_row(torn, len(names)) else [])]
    table = [line.split("\t") for line in lines]
    for number, cells in enumerate(table, start=1):
        if len(cells) != len(names) or (number == 1 and cells != names):
            raise edited(files, number)
    return [dict(zip(names, map(_value, cells), strict=True)) for cells in table[1:]]


def reads_back_as(written: Any, read: Any) -> bool:
    """Types can change on the way: the text "07" comes back as 7, and True as text."""
    return bool(read == written or read == _value(str(written)))


def read_journal(files: SessionFiles) -> list[Row]:
    try:
        return [json.loads(line) for line in _split_torn(files.journal)[0].splitlines()]
    except ValueError:
        raise UserError(f"{files.journal}: has been edited. Restore it, or move it away.") from None


def edited(files: SessionFiles, line: int) -> UserError:
    return UserError(
        f"{files.events}, line {line}: not what this session's protocol would have written. "
        "If the log or its protocol was edited, restore the original, or start a new session with --session."
    )


def _tsv(table: Iterable[Iterable[Any]]) -> str:
    text = io.StringIO()
    rows = ([MISSING if cell is None else cell for cell in cells] for cells in table)
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(rows)
    return text.getvalue()


def _value(cell: str) -> int | float | str | None:
    if cell == MISSING:
        return None
    try:
        return int(cell) if cell.removeprefix("-").isdigit() else float(cell)
    except ValueError:
        return cell


def _split_torn(path: Path) -> tuple[str, str]:
    text = path.read_bytes().decode(errors="surrogateescape") if path.exists() else ""
    whole, newline, torn = text.rpartition("\n")
    return whole + newline, torn


def _is_whole_row(line: str, columns: int) -> bool:
    return line.count("\t") == columns - 1 and line.endswith(("Z", MISSING))


@cache
def _software() -> dict[str, str]:
    packages = {name: version(name) for name in ("hazardlab", "numpy")}
    return {**packages, "python": platform.python_version(), "system": platform.platform()}
