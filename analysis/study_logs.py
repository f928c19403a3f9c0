"""Finding the study that a set of logs belongs to, and the study's other logs."""

from collections.abc import Iterable
from pathlib import Path

from hazardlab.analysis.tables.logs import bids_folders, logged_task
from hazardlab.analysis.tables.reading import Dataset
from hazardlab.protocols.errors import UserError
from hazardlab.protocols.study import Study, saved_study
from hazardlab.protocols.study_folder import ASSIGNMENTS, STUDY_COPY


def find_studies(sources: Iterable[object], dataset: Dataset) -> dict[Path, Study]:
    """The study of each data directory that is one of the `sources` or contains a log of the `dataset`."""
    candidates = [Path(source) for source in sources if isinstance(source, str | Path)]
    for log in (Path(name) for name in dataset.inputs if logged_task(Path(name))):
        candidates += [bids_folders(log)[-1], bids_folders(log.resolve())[-1]]
    studies = {}
    for directory in dict.fromkeys(path.resolve() for path in dict.fromkeys(candidates)):
        if study := saved_study(directory):
            studies[directory] = study
        elif (directory / ASSIGNMENTS).is_file():
            raise UserError(
                f"{directory / STUDY_COPY} is missing, so the study's declared analysis and exclusion rules "
                "are unknown. Restore the file, or add --no-declared."
            )
    return studies


def find_unread_logs(study_directories: Iterable[Path], dataset: Dataset) -> list[Path]:
    """The logs in these data directories that are not among the inputs of the `dataset`."""
    inputs = {Path(name).resolve() for name in dataset.inputs}
    return [
        log
        for directory in study_directories
        for log in sorted(directory.glob("sub-*/ses-*/beh/*_events.tsv"))
        if logged_task(log) == dataset.task.name and log.resolve() not in inputs
    ]
