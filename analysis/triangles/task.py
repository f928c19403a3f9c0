"""The triangles task, as reading and fitting see it."""

from __future__ import annotations

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from hazardlab.analysis.model import Model
from hazardlab.analysis.tables.columns import Column, flag, number
from hazardlab.analysis.task import TaskAnalysis
from hazardlab.analysis.triangles.checks import check_trials, doubts
from hazardlab.analysis.triangles.choice_terms import with_terms
from hazardlab.analysis.triangles.models import (
    Blockwise,
    Delta,
    Descriptive,
    Ideal,
    Memoryless,
    beliefs_given,
)
from hazardlab.analysis.triangles.rivals import Bounded, Fixed, Hgf, Leaky
from hazardlab.analysis.triangles.sampling import MAX_SAMPLES, NoisyFixed, Sampling
from hazardlab.analysis.triangles.trials import Trials
from hazardlab.protocols.errors import UserError


class TrianglesTask(TaskAnalysis[Trials]):
    name = "triangles"
    columns = (
        Column("x", number(-1e9, 1e9), "a number", required=True),
        Column("separation", number(1e-6, 1e9), "a positive number", required=True, is_setting=True),
        Column("sigma", number(1e-6, 1e9), "a positive number", required=True, is_setting=True),
        Column("hazard", number(0, 1), "a number from 0 to 1", is_setting=True),
        flag("feedback"),
    )
    models = (
        Descriptive(),
        Ideal(),
        Sampling(),
        Delta(),
        Memoryless(),
        NoisyFixed(),
        Blockwise(),
        Fixed(),
        Leaky(),
        Bounded(),
        Hgf(),
    )
    reference_model = "sampling"
    default_models = ("descriptive", "ideal", "sampling", "delta", "memoryless", "noisy-fixed")

    def prepare(self, trials: pd.DataFrame) -> Trials:
        return Trials.from_table(trials)

    def check(self, trials: pd.DataFrame) -> None:
        check_trials(self.prepare(trials))

    def doubts(self, trials: pd.DataFrame) -> Iterable[str]:
        return doubts(self.prepare(trials))

    def model(self, name: str) -> Model[Trials]:
        """Any name may end in terms, as `delta+bias+stickiness` does."""
        extended = re.fullmatch(r"(.+?)((?:\+\w*)+)", name)
        if extended:
            return with_terms(self.model(extended[1]), extended[2].split("+")[1:])
        bank = re.fullmatch(r"sampling-([0-9]{1,9})", name)
        if bank and not 1 <= int(bank[1]) <= MAX_SAMPLES:
            raise UserError(f"{name}: a bank holds 1 to {MAX_SAMPLES} samples.")
        return Sampling(int(bank[1])) if bank else super().model(name)

    def find_expected_sides(self, trials: pd.DataFrame) -> pd.Series[str]:
        """The star's side, where the source is unknown."""
        sides = (trials["x"] > 0).map({True: "right", False: "left"})
        return self.correct_sides(trials).astype("str").fillna(sides)

    def ideal_accuracy(self, trials: pd.DataFrame) -> float:
        """Of an observer who is told the hazard rate."""
        data = self.prepare(trials)
        scored = (data.choice != 0) & (data.source != 0)
        if np.isnan(data.hazard).any() or not scored.any():
            return np.nan
        return float(np.mean((beliefs_given(data, data.hazard).log_odds * data.source > 0)[scored]))


TASK = TrianglesTask()
