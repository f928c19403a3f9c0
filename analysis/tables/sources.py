"""Finding the files behind the paths that a user gives."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import pandas as pd

from hazardlab.analysis.tables.files import SUFFIXES
from hazardlab.analysis.tables.import_log import ImportLog
from hazardlab.analysis.tables.labels import natural_key
from hazardlab.analysis.tables.logs import bids_folders, logged_task
from hazardlab.protocols.errors import UserError
from hazardlab.protocols.study_folder import refuse_half_relabelled

Source = str | Path | pd.DataFrame
FileTest = Callable[[Path], bool]
DESCRIBING = re.compile(r"(participants|sub-.+_sessions)\.(tsv|csv|xlsx)", re.IGNORECASE)
SESSIONS_TABLE = re.compile(r"sessions\.(tsv|csv|xlsx)", re.IGNORECASE)  # a trial table can have this name
BACKUP = re.compile(r".*(~|\.(bak|backup|old|orig|tmp))", re.IGNORECASE)
BIDS_METADATA = re.compile("dataset_description|participants|sessions|task-.+_(events|beh)")
HIDDEN = (".", "~$", "$", "__")  # also Excel's locks, the recycle bin, and what a Mac adds to a zip file
NO_RAW_DATA = ("sourcedata", "derivatives")


def find_files(
    paths: Sequence[Path], holds_trials: FileTest, looks_like_table: FileTest, import_log: ImportLog
) -> list[Path]:
    """Each file once. A folder gives its logs, or else the tables in it, or else those in its subfolders."""
    files: dict[Path, Path] = {}
    skipped_tables, other_files = [], []
    for path in paths:
        if not path.exists():
            raise UserError(f"{path}: no such file or folder.")
        if path.suffix.lower() in (".yaml", ".yml") and path.is_file():
            raise UserError(f"{path} holds settings, and no trials. Give the data folder, such as data.")
        if not path.is_dir():
            if len(paths) == 1 or not _is_describing(path, holds_trials):
                files.setdefault(path.resolve(), path)
            continue
        refuse_half_relabelled(path)
        candidates = [file for file in _list_files(path) if not DESCRIBING.fullmatch(file.name)]
        candidates = [file for file in candidates if not _is_describing(file, holds_trials)] or candidates
        tables = [file for file in candidates if file.suffix.lower() in SUFFIXES]
        found = [file for file in tables if logged_task(file)]
        if not found:
            tables = [
                file
                for file in candidates
                if file.suffix.lower() in SUFFIXES
                or (not BACKUP.fullmatch(file.name) and looks_like_table(file))
            ]
            nearest = [file for file in tables if file.parent == path]
            found = nearest if nearest == tables or any(map(holds_trials, nearest)) else tables
            # Such as the .log and .psydat that PsychoPy saves beside each table.
            stems = {file.with_suffix("") for file in tables}
            other_files += [file for file in candidates if file.with_suffix("") not in stems]
        if not tables:
            raise UserError(
                f"{path}: holds no session log and no trial table. Give the data folder or a file."
            )
        files |= {file.resolve(): file for file in found}
        skipped_tables += sorted(set(tables) - set(found))
    for skipped, note in (
        (skipped_tables, "Not read: {}. To read such a file, give its own path."),
        (other_files, "Not read, as backups or files without a table of trials: {}."),
    ):
        for file in skipped:
            if file.resolve() not in files:
                import_log.add_item(file, note)
    return list(files.values())


def surrounding_folders(files: Sequence[Path], paths: Sequence[Path]) -> list[Path]:
    """Where files that describe the participants, the sessions or the study may lie."""
    folders = {folder for file in files for folder in bids_folders(file)}
    folders |= {path if path.is_dir() else path.parent for path in paths}
    return sorted({folder.resolve() for folder in folders})


def describing_files(
    directories: Sequence[Path], files: Sequence[Path], holds_trials: FileTest
) -> list[Path]:
    """The participants and sessions tables in these directories, and in those of their participants."""
    found = {path for directory in directories for path in directory.glob("*")}
    if not all(map(logged_task, files)):  # a log's own directories are among those given
        found |= {path for directory in directories for path in directory.glob("sub-*/sub-*")}
    trial_files = {file.resolve() for file in files if SESSIONS_TABLE.fullmatch(file.name)}
    return sorted(path for path in found - trial_files if _is_describing(path, holds_trials))


def _is_describing(path: Path, holds_trials: FileTest) -> bool:
    if SESSIONS_TABLE.fullmatch(path.name):
        return not holds_trials(path)
    return DESCRIBING.fullmatch(path.name) is not None


def _list_files(top: Path) -> Iterator[Path]:
    """Without hidden files, results and JSON sidecars."""

    def refuse(error: OSError) -> None:
        raise UserError(f"{error.filename}: cannot be opened ({error.strerror}). Check its permissions.")

    seen = set()
    for name, subfolders, names in os.walk(top, onerror=refuse, followlinks=True):
        folder = Path(name)
        if folder.resolve() in seen or (folder != top and _holds_results(folder, names)):
            subfolders.clear()
            continue
        seen.add(folder.resolve())
        included = [sub for sub in subfolders if not sub.startswith(HIDDEN) and sub not in NO_RAW_DATA]
        subfolders[:] = sorted(included, key=natural_key)  # the order of the trials, which saves copying them
        files = [folder / name for name in sorted(names) if not name.startswith((".", "~$"))]
        described = {
            file.stem for file in files if file.suffix != ".json" and file.suffix.lower() in SUFFIXES
        }
        for file in files:
            if file.suffix != ".json" or not (file.stem in described or BIDS_METADATA.fullmatch(file.stem)):
                yield file


def _holds_results(folder: Path, names: list[str]) -> bool:
    return "provenance.json" in names and b"hazardlab" in (folder / "provenance.json").read_bytes()
