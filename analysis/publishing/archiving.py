"""Subdirectories of an output directory that hold a complete set of results besides the current one."""

import shutil
from collections.abc import Iterable
from datetime import datetime
from itertools import count
from pathlib import Path

from hazardlab.analysis.publishing.swapping import WORKSPACE
from hazardlab.protocols.replacing import move


def archive_results(output_directory: Path, names: Iterable[str], record: str) -> Path:
    """Copy the files `names` into a new subdirectory, which appears complete or not at all."""
    staging_directory = output_directory / WORKSPACE / "archive"
    for name in names:
        (staging_directory / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(output_directory / name, staging_directory / name)
    return move_to_subdirectory(staging_directory, output_directory, "previous", record)


def move_to_subdirectory(source: Path, output_directory: Path, prefix: str, record: str) -> Path:
    """Rename `source` to PREFIX-TIMESTAMP, with the time at which its `record` was written."""
    stem = f"{prefix}-{datetime.fromtimestamp((source / record).stat().st_mtime):%Y%m%d-%H%M%S}"
    candidates = (output_directory / (f"{stem}-{number}" if number > 1 else stem) for number in count(1))
    target = next(path for path in candidates if not path.exists())
    move(source, target)
    return target
