"""What reading and fitting need to know about a task."""

from __future__ import annotations

import copy
from collections.abc import Iterable, Sequence
from typing import Any, Generic, cast

import pandas as pd

from hazardlab.analysis.model import Data, Model
from hazardlab.analysis.model_files import load_model, names_a_file
from hazardlab.analysis.tables.columns import Column
from hazardlab.protocols.errors import UserError, suggest
from hazardlab.protocols.registry import bundled_part, own_task


class TaskAnalysis(Generic[Data]):
    """What reading and fitting need to know about a task. For a task of your own, its models are enough.

    Subclass it to check the task's columns, or to `prepare` arrays once for all of a fit's evaluations.

    Parameters
    ----------
    models
        Instances of `Model`. All are fitted unless others are asked for.

    Examples
    --------
    >>> class DiscsTask(experiment.Task):
    ...     analysis = TaskAnalysis(models=[Weber()])
    """

    name: str  # a user's task takes the name under which it is registered
    models: Sequence[Model[Data]] = ()
    columns: Sequence[Column] = ()  # those whose cells are checked; any others are kept as they come
    fitted_per: Sequence[str] = ("participant",)
    criterion: str = "bic"  # the column of fits.csv by which models are ranked
    reference_model: str | None = None  # from which differences are reported; else the best overall
    carries_over: bool = True  # whether one trial affects the next, so that none may be missing

    def __init__(self, models: Sequence[Model[Data]] = ()) -> None:
        if models:
            self.models = tuple(models)

    @property
    def default_models(self) -> Sequence[str]:
        return [model.name for model in self.models]

    @property
    def responses(self) -> tuple[str, ...]:
        """The columns that its models score."""
        return tuple(dict.fromkeys(name for model in self.models for name in model.scores))

    def prepare(self, trials: pd.DataFrame) -> Data:
        """What models work on. Simulation passes trials that have no responses yet."""
        return cast(Data, trials)

    def check(self, trials: pd.DataFrame) -> None:
        """Refuse what no single cell shows. `rows.place(row label)` names a row's file and line."""

    def doubts(self, trials: pd.DataFrame) -> Iterable[str]:
        """Notes on what looks like a mistake but could be a design."""
        return ()

    def model(self, name: str) -> Model[Data]:
        """One of `models` by its name, or a user's own as FILE.py:CLASS, which runs that file."""
        if names_a_file(name):
            return load_model(name)
        known = {model.name: model for model in self.models}
        if name not in known:
            raise UserError(f"The {self.name} task has no model '{name}'. {suggest(name, known)}")
        return known[name]

    def correct_sides(self, trials: pd.DataFrame) -> pd.Series[str]:
        """Missing where unknown."""
        return trials.reindex(columns=["source"])["source"]

    def find_expected_sides(self, trials: pd.DataFrame) -> pd.Series[str]:
        """Those that anyone who does the task chooses more often than not."""
        return self.correct_sides(trials)

    def ideal_accuracy(self, trials: pd.DataFrame) -> float:
        """The share correct that the best observer would have reached on these trials."""
        return float("nan")


def find_task(name: str) -> TaskAnalysis[Any]:
    task = own_task(name)
    if task is None:
        return cast(TaskAnalysis[Any], bundled_part(name, "hazardlab.analysis.{task}.task", "TASK"))
    analysis = getattr(task, "analysis", None)
    if not (isinstance(analysis, TaskAnalysis) and analysis.models):
        raise UserError(
            f"The {name} task has no models. In its class, set analysis = TaskAnalysis(models=[MyModel()])."
        )
    for model in analysis.models:
        check_is_model(model)
    named = copy.copy(analysis)
    named.name = name
    return named


def check_is_model(model: object) -> None:
    if not isinstance(model, Model):
        raise UserError(f"{model!r} is not a model. Give a name, or an instance such as MyModel().")
