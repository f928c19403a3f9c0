"""The tokens task, as reading and fitting see it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

import pandas as pd

from hazardlab.analysis.tables.columns import Column, number, one_of
from hazardlab.analysis.task import TaskAnalysis
from hazardlab.analysis.tokens.models import Constant, Normative, Urgency
from hazardlab.analysis.tokens.trials import Trials, check, doubts, prepare
from hazardlab.analysis.words import listed
from hazardlab.protocols.tokens import TOKENS

MOST_EARLY_SHARE, LEAST_RESPONSES = 0.25, 10  # of a session, for responses before the baseline to be noted


def _jumps(cells: pd.Series[str]) -> pd.Series[str]:
    capitals = cells.str.upper().str.replace(r"[\s,]", "", regex=True)
    return capitals.where(capitals.str.fullmatch(f"[LR]{{{TOKENS}}}"))


def _faster_than_baseline(trials: pd.DataFrame) -> Iterator[str]:
    times = trials.reindex(columns=["response_time", "baseline_s"]).apply(pd.to_numeric, errors="coerce")
    times = times[trials["choice"].notna() & (trials["phase"] == "main")].dropna()
    is_early = times["response_time"] < times["baseline_s"]
    early = is_early.groupby([trials["participant"], trials["session"]], sort=False).agg(["mean", "size"])
    sessions = early.index[(early["mean"] > MOST_EARLY_SHARE) & (early["size"] >= LEAST_RESPONSES)]
    if len(sessions):
        names = listed("/".join(session) for session in sessions)
        yield (
            f"In {names}, over {MOST_EARLY_SHARE:.0%} of responses were faster than the baseline. "
            "Either they were guesses, or every decision_token is too low."
        )


class Tokens(TaskAnalysis[Trials]):
    name = "tokens"
    columns = (
        Column(
            "condition",
            one_of({"slow": "slow", "fast": "fast"}),
            "slow or fast",
            required=True,
            is_setting=True,
        ),
        Column("jumps", _jumps, f"{TOKENS} letters, each L or R", required=True),
        Column(
            "decision_token",
            number(0, TOKENS, whole=True),
            f"a whole number from 0 to {TOKENS}",
            required=True,
            may_be_empty=True,
        ),
        Column("jump_s", number(0.001, 10), "from 0.001 to 10 seconds", may_be_empty=True),
    )
    fitted_per = ("participant", "condition")
    models = (Normative(), Constant(), Urgency())
    criterion = "aicc"
    carries_over = False

    def prepare(self, trials: pd.DataFrame) -> Trials:
        return prepare(trials)

    def check(self, trials: pd.DataFrame) -> None:
        check(trials)

    def doubts(self, trials: pd.DataFrame) -> Iterable[str]:
        return [*doubts(trials), *_faster_than_baseline(trials)]

    def correct_sides(self, trials: pd.DataFrame) -> pd.Series[str]:
        return (trials["jumps"].str.count("R") > TOKENS / 2).map({True: "right", False: "left"})


TASK = Tokens()
