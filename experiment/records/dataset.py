"""A BIDS data folder: where a participant's sessions lie, and who may write to them."""

import contextlib
import hashlib
import json
import os
import re
import uuid
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from pathlib import Path

from hazardlab.experiment.records.data_kind import DataKind, reserve_directory
from hazardlab.experiment.records.locks import participant_lock, tables_lock, unwritable
from hazardlab.experiment.task import Row
from hazardlab.protocols.errors import UserError, quoted
from hazardlab.protocols.log_format import FORMAT_VERSION, SIDECAR_KEY
from hazardlab.protocols.replacing import replacing
from hazardlab.protocols.study_folder import refuse_half_relabelled

MAX_SESSION = 9999
SESSION_UID = "SessionUID"  # a key of the sidecar
LABEL = "[A-Za-z0-9]{1,40}"
STEM = re.compile(f"sub-({LABEL})_ses-([1-9][0-9]*)_task-({LABEL})_")
README = """Behavioural sessions written by hazardlab.

Each events file has one row per trial. The JSON file beside it describes the columns, and says whether
the session was simulated, uncalibrated or cut short. sourcedata/ holds each session's resolved protocol
and its journal of starts, pauses, unscored key presses and endings.
"""


@dataclass(frozen=True, order=True)
class SessionFiles:
    data: Path
    participant: str
    session: int
    task: str

    @classmethod
    def named(cls, data: Path, path: Path) -> "SessionFiles | None":
        found = STEM.match(path.name)
        return cls(data, found[1], int(found[2]), found[3]) if found else None

    def _path(self, root: str, suffix: str) -> Path:
        subject, session = f"sub-{self.participant}", f"ses-{self.session}"
        return self.data / f"{root}/{subject}/{session}/beh/{subject}_{session}_task-{self.task}_{suffix}"

    def source_file(self, suffix: str) -> Path:
        return self._path("sourcedata", suffix)

    @cached_property
    def events(self) -> Path:
        return self._path(".", "events.tsv")

    @cached_property
    def sidecar(self) -> Path:
        return self._path(".", "events.json")

    @cached_property
    def protocol(self) -> Path:
        return self.source_file("protocol.yaml")

    @cached_property
    def journal(self) -> Path:
        return self.source_file("journal.jsonl")

    def read_sidecar(self) -> Row:
        try:
            sidecar: Row = json.loads(self.sidecar.read_bytes())
            written_as = sidecar[SIDECAR_KEY]["FormatVersion"]
        except (ValueError, KeyError, TypeError):
            raise UserError(f"{self.sidecar}: not a hazardlab sidecar. Restore it from a backup.") from None
        if written_as != FORMAT_VERSION:
            raise UserError(f"{self.sidecar}: has log format {written_as}. Upgrade hazardlab to use it.")
        return sidecar

    def status(self) -> Row:
        """Empty for a session that was killed while its files were being made."""
        return self.read_sidecar()[SIDECAR_KEY] if self.sidecar.exists() else {}


def get_session_uid(status: Row) -> str:
    """Identifies a session under any label. Sidecars of 0.2.0 have none, so it is derived for them."""
    start_and_seed = f"{status.get('Started')}/{status.get('Seed')}".encode()
    return str(status.get(SESSION_UID) or uuid.UUID(bytes=hashlib.sha256(start_and_seed).digest()[:16]))


def check_label(participant: str) -> None:
    if not isinstance(participant, str) or not re.fullmatch(LABEL, participant):
        raise UserError(
            f"The participant {participant!r} is not a BIDS label. "
            "Use 1 to 40 of the letters A-Z, a-z and digits, such as 007, without 'sub-'."
        )


def sessions_of(data: Path, participant: str) -> list[SessionFiles]:
    """Every session of which any data file is left, in order."""
    folder = f"sub-{participant}"
    paths = [
        *(data / folder).glob("ses-*/beh/*_events.*"),
        *(data / "sourcedata" / folder).glob("ses-*/beh/*_protocol.yaml"),
    ]
    return sorted({files for path in paths if (files := session_at(data, path))})


def session_at(data: Path, path: Path) -> SessionFiles | None:
    """The session that a file in a beh/ folder is of. One that was moved there by hand is refused."""
    files = SessionFiles.named(data, path)
    subject, session = path.parts[-4:-2]
    if files and (subject, session) != (f"sub-{files.participant}", f"ses-{files.session}"):
        named = f"{files.participant}/{files.session}"
        raise misplaced(path, named, f"{subject.removeprefix('sub-')}/{session.removeprefix('ses-')}", data)
    return files


def misplaced(path: Path, named: str, lies_in: str, data: Path) -> UserError:
    return UserError(
        f"{path}: its name and its folder disagree, so settle that first. If the folder is right: "
        f"hazardlab relabel {named} {lies_in} --data {quoted(str(data))}. If the name is right, give "
        f"{named} twice."
    )


@contextlib.contextmanager
def claim(data: Path, participant: str, kind: DataKind = "real") -> Iterator[None]:
    """Be the only writer of a participant's sessions, in a directory of this `kind`."""
    check_label(participant)
    folder = f"sub-{participant}"
    with contextlib.ExitStack() as stack:
        with tables_lock(data):  # waits for a relabelling that is under way
            refuse_half_relabelled(data)
            refuse_other_case(
                data, participant, (path.name.removeprefix("sub-") for path in data.glob("sub-*"))
            )
            try:
                reserve_directory(data, kind, [participant])
                prepare(data)
                stack.enter_context(participant_lock(data, participant))
                # Not `tempfile`, which on Windows retries almost for ever in a folder that it may not write.
                probe = (data / folder if (data / folder).exists() else data) / f".{folder}.probe"
                probe.touch()
                probe.unlink()
            except OSError as error:
                raise unwritable(data, error) from None
        yield


def refuse_other_case(data: Path, participant: str, others: Iterable[str]) -> None:
    for other in others:
        if other != participant and other.lower() == participant.lower():
            raise UserError(
                f"{data}: sub-{other} differs from sub-{participant} only in case, so Windows and macOS "
                f"would merge them. Use {other} or another label."
            )


def prepare(data: Path) -> None:
    """Make the files that every BIDS dataset has."""
    description = data / "dataset_description.json"
    if not description.exists():
        about = {
            "Name": "Decisions in changing environments",
            "BIDSVersion": "1.10.0",
            "DatasetType": "raw",
            "GeneratedBy": [{"Name": "hazardlab", "Version": version("hazardlab")}],
        }
        if not any(data.glob("README*")):
            write_whole(data / "README", README)
        write_whole(description, json.dumps(about, indent=2) + "\n")


def write_whole(path: Path, text: str, durable: bool = True) -> None:
    """Whenever the process dies, the file is either as it was or complete."""
    with replacing(path) as draft, draft.open("wb") as file:
        file.write(text.encode())
        file.flush()
        if durable:
            os.fsync(file.fileno())
