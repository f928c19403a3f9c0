"""`publishing`: lock a results folder, write into a staging folder, and swap that in."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from filelock import FileLock, Timeout

from hazardlab.analysis.publishing.archiving import archive_results, move_to_subdirectory
from hazardlab.analysis.publishing.records import Record, checksum, read_record, write_record
from hazardlab.analysis.publishing.swapping import WORKSPACE, Swap, files_in
from hazardlab.protocols.errors import UserError

LOCK = ".hazardlab.lock"


@dataclass
class Draft:
    folder: Path  # whatever is written here is published
    destination: Path  # where it was published, once the block has ended
    is_incomplete: bool = False  # if set, earlier results without failures stay where they are
    notes: list[str] = field(default_factory=list)  # on where earlier results are, once the block has ended
    about: dict[str, object] = field(default_factory=dict)  # goes into the record
    made_from: dict[str, str] = field(default_factory=dict)
    earlier: dict[tuple[str, str], Path] = field(default_factory=dict)  # by name and what it was made from

    def reuse(self, name: str, made_from: str) -> bool:
        """Take over the earlier file of this name if it was made from the same, and say whether it was."""
        self.made_from[name] = made_from
        earlier = self.earlier.get((name, made_from))
        if earlier is None or not earlier.exists():
            return False
        shutil.copyfile(earlier, self.folder / name)
        return True


@contextmanager
def publishing(
    out: str | Path,
    command: str,
    names: Iterable[str] = (),
    *,
    inputs: Iterable[str | Path] = (),
    record: str = "provenance.json",
) -> Iterator[Draft]:
    """Replace a command's earlier results in `out` if the block ends well, and change nothing otherwise.

    Do the work inside the block, so that a refusal comes before it. Earlier results are archived in a
    subdirectory if the new ones lack one of their files, or list "failures" in the draft's `about`.

    Parameters
    ----------
    out
        The results folder. Files in it that hazardlab did not write are never touched.
    command
        Only this command's results are replaced.
    names
        The files that will certainly be written. The others are checked at the end.
    inputs
        Files that were read, and so must not be replaced.
    record
        The JSON file that lists the results, with all that is put into the draft's `about`.

    Examples
    --------
    >>> with publishing("results", "power", ["power.csv"]) as draft:
    ...     write_csv(table, draft.folder / "power.csv")
    """
    out, inputs = Path(out), list(inputs)
    with reserving(out, command, names, inputs=inputs, record=record) as swap:
        try:
            swap.new.mkdir(parents=True)
            earlier = read_record(out / record) or Record(command, {})
            reusable = {(name, key): out / name for name, key in earlier.made_from.items()}
            draft = Draft(swap.new, out, earlier=reusable)
            yield draft
            outputs = {name: checksum(swap.new / name) for name in files_in(swap.new)}
            write_record(swap.new / record, Record(command, outputs, draft.made_from), draft.about)
            if draft.is_incomplete and earlier.outputs and not earlier.has_failures:
                draft.destination = move_to_subdirectory(swap.new, out, "incomplete", record)
                draft.notes.append(
                    f"This run had failures, so the earlier results in {out} are unchanged. Its own results "
                    f"are in {draft.destination}."
                )
            else:
                replaced = _replaceable(out, command, outputs, record, inputs)
                _archive_if_lost(draft, [name for name in replaced if (out / name).exists()], record)
                _commit(swap, out, replaced)
        finally:
            swap.settle()


@contextmanager
def reserving(
    out: Path,
    command: str,
    names: Iterable[str] = (),
    *,
    inputs: Iterable[str | Path] = (),
    record: str = "provenance.json",
) -> Iterator[Swap]:
    """Lock the folder, mend what a killed command left, and refuse it if `publishing` would."""
    names, inputs, swap = list(names), list(inputs), Swap(out, record)
    if out.exists() and not out.is_dir():
        raise UserError(f"{out} is a file, and results need a folder. Choose another --out.")
    if not (out / LOCK).exists() and not (out / WORKSPACE).exists():
        _replaceable(out, command, names, record, inputs)  # so that a refusal leaves no lock file behind
    with _locked(out):
        swap.settle()
        _replaceable(out, command, names, record, inputs)
        yield swap


@contextmanager
def _locked(out: Path) -> Iterator[None]:
    """The system releases the lock when its process ends, however that happens."""
    try:
        out.mkdir(parents=True, exist_ok=True)
        held = FileLock(out / LOCK, timeout=0).acquire()
    except Timeout:
        raise UserError(
            f"Another hazardlab command is writing to {out}. Wait for it to finish, or choose another --out."
        ) from None
    except OSError as error:
        raise UserError(f"{out}: cannot write here ({error.strerror}). Choose another --out.") from None
    with held:
        yield


def _replaceable(
    out: Path, command: str, names: Iterable[str], record: str, inputs: Iterable[str | Path]
) -> list[str]:
    """The earlier results. Refuses if writing `names` in their place would lose anything else."""
    earlier = read_record(out / record) or Record(command, {})
    if earlier.command != command:
        raise UserError(
            f"{out} holds the results of `hazardlab {earlier.command}`, which would be overwritten. "
            "Choose another --out."
        )
    read = {Path(name).resolve() for name in inputs}
    for name in dict.fromkeys([record, *names, *earlier.outputs]):
        path = out / name
        for folder in (out / parent for parent in Path(name).parents):
            if os.path.lexists(folder) and not folder.is_dir():
                raise UserError(f"{folder} is in the way of a folder. Move it, or choose another --out.")
        if not os.path.lexists(path):
            continue
        if path.resolve() in read:
            raise UserError(f"{path} would be overwritten, and is an input. Choose another --out.")
        if name not in earlier.outputs or path.is_symlink() or not path.is_file():
            raise UserError(
                f"{path} would be overwritten, and is not an earlier result. "
                "Move it, or choose another --out."
            )
        if earlier.outputs[name] and earlier.outputs[name] != checksum(path):
            raise UserError(
                f"{path} would be overwritten, and has been edited since hazardlab wrote it. "
                "Rename or delete it, or choose another --out."
            )
    return list(earlier.outputs)


def _archive_if_lost(draft: Draft, replaced: list[str], record: str) -> None:
    lost = [name for name in replaced if not (draft.folder / name).exists()]
    if lost or (replaced and draft.about.get("failures")):
        archive = archive_results(draft.destination, replaced, record)
        reason = (
            f"does not write {min(lost, key=lambda name: ('/' in name, name))}" if lost else "had failures"
        )
        draft.notes.append(f"This run {reason}, so the earlier results were moved to {archive}.")


def _commit(swap: Swap, out: Path, earlier: list[str]) -> None:
    try:
        swap.commit(earlier)
    except PermissionError as error:
        named = [str(name) for name in (error.filename, error.filename2) if name]
        blocked = next((name for name in named if WORKSPACE not in name), out)
        raise UserError(
            f"{blocked} cannot be replaced, so the earlier results were kept. "
            "If it is open in another program, close it and run the same command again."
        ) from None
