"""Who may write what in a data folder. The system frees a lock when its process dies."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from filelock import FileLock, Timeout

from hazardlab.protocols.errors import UserError

LOCKS = Path("sourcedata/locks")
LONGEST_WAIT_S = 120


@contextlib.contextmanager
def tables_lock(data: Path) -> Iterator[None]:
    """Be the only one who changes what participants share. It is held briefly, so others wait for it."""
    lock = FileLock(data / LOCKS / "tables.lock")
    try:
        (data / LOCKS).mkdir(parents=True, exist_ok=True)
        lock.acquire(timeout=LONGEST_WAIT_S, poll_interval=0.005)
    except Timeout:
        raise UserError(f"{data}: another command is changing this folder. Wait until it ends.") from None
    except OSError as error:
        raise unwritable(data, error) from None
    try:
        yield
    finally:
        lock.release()


@contextlib.contextmanager
def participant_lock(data: Path, participant: str) -> Iterator[None]:
    lock = FileLock(data / LOCKS / f"sub-{participant}.lock", blocking=False)
    try:
        lock.acquire()
    except Timeout:
        raise UserError(f"{data}: another run is writing participant {participant}. End it first.") from None
    try:
        yield
    finally:
        lock.release()


def refuse_if_running(data: Path, participant: str) -> None:
    """While you hold `tables_lock`, the answer stands: a run that starts has to wait for that too."""
    if (data / LOCKS / f"sub-{participant}.lock").exists():
        with participant_lock(data, participant):
            pass


def is_running(data: Path, participant: str) -> bool:
    try:
        refuse_if_running(data, participant)
    except UserError:
        return True
    return False


def unwritable(data: Path, error: OSError) -> UserError:
    return UserError(
        f"{data}: cannot write to this data folder ({error.strerror}). Choose another with --data."
    )
