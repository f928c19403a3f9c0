"""Sessions at or below chance, which say nothing about learning and so enter no hierarchical model."""

from collections.abc import Sequence
from typing import Any

import pandas as pd
from scipy.special import bdtrc

from hazardlab.analysis.tables.reading import Dataset
from hazardlab.analysis.task import TaskAnalysis
from hazardlab.analysis.units import level_name
from hazardlab.analysis.words import count, listed

SESSION = ["participant", "session"]
CHANCE_RULE = "chance"
# A shorter session often misses significance by luck, so it only has to exceed the chance level.
MIN_TRIALS_FOR_TEST = 100
SIGNIFICANCE_LEVEL = 0.05
MAX_LEVELS_COUNTED = 12


def select_scored_trials(task: TaskAnalysis[Any], trials: pd.DataFrame) -> pd.DataFrame:
    """Those with a `response` and a `correct` one. A quantity has no chance level, so then there are none."""
    response = trials.reindex(columns=task.responses[:1]).iloc[:, 0]
    scored = trials[SESSION].assign(response=response, correct=task.find_expected_sides(trials)).dropna()
    return scored.head(0 if response.dtype.kind == "f" else len(scored)).astype("str")


def find_chance_sessions(task: TaskAnalysis[Any], trials: pd.DataFrame) -> pd.DataFrame:
    """A row for each, with `participant`, `session`, `rule` and `reason`."""
    scored = select_scored_trials(task, trials)
    chance = 1 / max(len({*scored["response"].unique(), *scored["correct"].unique()}), 2)
    is_correct = scored["response"] == scored["correct"]
    totals = is_correct.groupby([scored[name] for name in SESSION], sort=False).agg(["sum", "size"])
    rows = []
    for (participant, session), (correct_count, trial_count) in zip(
        totals.index, totals.to_numpy(int), strict=True
    ):
        is_tested = trial_count >= MIN_TRIALS_FOR_TEST
        if correct_count <= chance * trial_count:
            verdict = "not above chance"
        elif is_tested and bdtrc(correct_count - 1, trial_count, chance) > SIGNIFICANCE_LEVEL:
            verdict = "not significantly above chance"
        else:
            continue
        reason = (
            f"has {correct_count / trial_count:.1%} correct answers in {count(trial_count, 'trial')}, "
            f"which is {verdict}"
        )
        rows.append((participant, session, CHANCE_RULE, reason))
    return pd.DataFrame(rows, columns=[*SESSION, "rule", "reason"], dtype="str")


def is_in_sessions(trials: pd.DataFrame, sessions: pd.DataFrame) -> "pd.Series[bool]":
    keys = pd.MultiIndex.from_frame(trials[SESSION].astype("str"))
    return pd.Series(keys.isin(pd.MultiIndex.from_frame(sessions[SESSION])), trials.index)


def describe_chance_sessions(dataset: Dataset, sessions: pd.DataFrame, variables: Sequence[str]) -> str:
    """Names them, with their counts for each level of the categorical `variables`."""
    if sessions.empty:
        return ""
    conditions = [name for name in variables if name in dataset.conditions and name not in SESSION]
    table = dataset.trials[[*SESSION, *conditions]].drop_duplicates()
    table = table.join(
        dataset.participants.filter([name for name in variables if name not in table]), on="participant"
    )
    is_excluded, tallies = is_in_sessions(table, sessions), []
    for name in table.columns.intersection(list(variables)):
        if table[name].nunique() <= MAX_LEVELS_COUNTED:
            totals = is_excluded.groupby(table[name], observed=True).agg(["sum", "size"])
            levels = (f"{level_name(level)} {row[0]} of {row[1]}" for level, *row in totals.itertuples())
            tallies.append(f"by {name}: {', '.join(levels)}")
    by_level = f" ({'; '.join(tallies)})" if tallies else ""
    labels = listed(sessions["participant"] + "/" + sessions["session"], most=30)
    return (
        f"The hierarchical model excludes {count(len(sessions), 'session')} at or below chance"
        f"{by_level}: {labels}."
    )
