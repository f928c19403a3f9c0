"""Fits beyond those in `Results`. One that fails is named, and stops nothing."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, TypeVar

import pandas as pd

from hazardlab.analysis.fitting.batch import run_jobs
from hazardlab.analysis.fitting.job import Fit, Job
from hazardlab.analysis.model import MonteCarloModel
from hazardlab.analysis.options import Options
from hazardlab.analysis.results import Unsupported

Key = TypeVar("Key", bound=tuple[Any, ...])  # starts with a unit and a model's name


class FailedFitsError(Unsupported):
    """An analysis has no table because further fits failed. They count among the run's failures."""

    def __init__(self, message: str, failures: Iterable[str] = ()) -> None:
        super().__init__(message)
        self.failures = list(failures)


def fit_further(jobs: Mapping[Key, Job], options: Options, title: str) -> tuple[dict[Key, Fit], list[str]]:
    """The fits, and a line for each failure."""
    lean = {key: replace(job, has_regressors=False) for key, job in jobs.items()}
    fits, reasons = run_jobs(lean, options, title)
    return fits, [f"{', '.join(key[0])}, {key[1]} ({title.lower()}): {why}" for key, why in reasons.items()]


def quickly(job: Job) -> Job:
    """With a third of the usual starting points, if its likelihood is exact. For fits that rank nothing."""
    return job if isinstance(job.model, MonteCarloModel) else replace(job, effort=job.effort / 3)


def with_failures(table: pd.DataFrame, failures: Iterable[str]) -> pd.DataFrame:
    """The table, with the failed fits in its `attrs`, where the report looks for them."""
    table.attrs["failures"] = list(failures)
    return table
