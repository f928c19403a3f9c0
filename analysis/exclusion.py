"""Leaving participants and sessions out by the rules that a study declared."""

from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

import pandas as pd

from hazardlab.analysis.tables.reading import Dataset
from hazardlab.analysis.words import count
from hazardlab.protocols.study_analysis import Exclusion

SESSION = ["participant", "session"]
COLUMNS = [*SESSION, "rule", "reason"]  # an empty session stands for the whole participant


class _Share(NamedTuple):
    rule: str
    what: str  # of which it is the share
    limit: float

    @property
    def side(self) -> str:
        return "below" if self.rule.startswith("min") else "above"


def _shares(rules: Exclusion) -> list[_Share]:
    meanings = {
        "min_accuracy": "correct answers",
        "max_missed": "trials without an answer",
        "max_one_sided": "choices on one side",
        "max_fast": f"responses faster than {rules.fast_s:g} s",
    }
    limits = {rule: getattr(rules, rule) for rule in meanings}
    return [_Share(rule, meanings[rule], limit) for rule, limit in limits.items() if limit is not None]


def rules_in_words(rules: Exclusion) -> list[str]:
    """What is left out, in the order in which the rules are applied."""
    words = ["participants who were marked as dropouts"] if rules.dropouts else []
    if rules.unfinished_sessions:
        words.append("unfinished sessions")
    for share in _shares(rules):
        words.append(f"{rules.per}s whose share of {share.what} is {share.side} {100 * share.limit:g}%")
    if rules.min_sessions:
        words.append(f"participants who are left with fewer than {count(rules.min_sessions, 'session')}")
    return words


def apply_rules(
    dataset: Dataset, rules: Exclusion, dropouts: Collection[str]
) -> tuple[Dataset, pd.DataFrame]:
    """What is left of the dataset, and a row for each exclusion. Each rule sees what earlier ones left."""
    main = dataset.trials[dataset.trials["phase"] == "main"]
    people = dataset.sessions["participant"].unique()
    found: list[tuple[str, str, str, str]] = []
    if rules.dropouts:
        found += [(label, "", "dropouts", "was marked as a dropout") for label in people if label in dropouts]
    if rules.unfinished_sessions:
        sessions = _without(dataset.sessions, found)
        unfinished = sessions.loc[~sessions["complete"].fillna(True).astype(bool), SESSION]
        found += [
            (who, session, "unfinished_sessions", "was not finished")
            for who, session in unfinished.to_numpy()
        ]
    found += _broken_shares(dataset, _without(main, found), rules)
    if rules.min_sessions:
        left = _without(main, found).groupby("participant")["session"].nunique()
        gone = {label for label, session, _, _ in found if not session}
        found += [
            (label, "", "min_sessions", f"has {count(left.get(label, 0), 'usable session')}")
            for label in people
            if label not in gone and left.get(label, 0) < rules.min_sessions
        ]
    exclusions = pd.DataFrame(found, columns=COLUMNS, dtype="str")
    return remove_excluded(dataset, exclusions), exclusions


def remove_excluded(dataset: Dataset, exclusions: pd.DataFrame) -> Dataset:
    """The dataset without the participants and sessions in `exclusions`."""
    found = list(exclusions.itertuples(index=False, name=None))
    sessions = _without(dataset.sessions, found).reset_index(drop=True)
    return replace(
        dataset,
        trials=_without(dataset.trials, found).reset_index(drop=True),
        sessions=sessions,
        participants=dataset.participants[dataset.participants.index.isin(sessions["participant"])],
    )


def _broken_shares(
    dataset: Dataset, trials: pd.DataFrame, rules: Exclusion
) -> list[tuple[str, str, str, str]]:
    if not _shares(rules):
        return []
    given = trials.reindex(columns=["choice", "outcome", "response_time"])
    correct_side = dataset.task.correct_sides(trials)
    is_scored, is_answered = given["outcome"] != "interrupted", given["choice"].notna()
    # What does not count towards a share is missing. As in the payment, a missed trial is an error.
    marks = pd.DataFrame(
        {
            "min_accuracy": (given["choice"] == correct_side).where(is_scored & correct_side.notna()),
            "max_missed": (~is_answered).where(is_scored),
            "max_one_sided": (given["choice"] == "right").where(is_answered),
            "max_fast": (given["response_time"] < rules.fast_s).where(given["response_time"].notna()),
        },
        dtype=float,
    )
    sessions = trials["session"] if rules.per == "session" else pd.Series("", index=trials.index)
    shares = marks.groupby([trials["participant"], sessions], sort=False, observed=True).mean()
    shares["max_one_sided"] = 0.5 + (shares["max_one_sided"] - 0.5).abs()
    found = []
    for share in _shares(rules):
        values = shares[share.rule].round(12)  # so that a share just at the limit is not past it
        broken = values[values < share.limit if share.side == "below" else values > share.limit]
        for (label, session), value in zip(broken.index, broken, strict=True):
            reason = f"has {value:.1%} {share.what}, which is {share.side} {100 * share.limit:g}%"
            found.append((label, session, share.rule, reason))
    return found


def _without(table: pd.DataFrame, found: list[tuple[str, str, str, str]]) -> pd.DataFrame:
    if not found:
        return table
    people = [label for label, session, _, _ in found if not session]
    sessions = [(label, session) for label, session, _, _ in found]
    is_out = table["participant"].isin(people) | pd.MultiIndex.from_frame(table[SESSION]).isin(sessions)
    return table[~is_out]
