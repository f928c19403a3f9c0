"""What `status` prints."""

import textwrap
from collections import Counter, defaultdict

import pandas as pd

from hazardlab.cli.payments import format_amounts
from hazardlab.experiment.studies.status import Status
from hazardlab.protocols.study_variables import BLOCK_ORDER, CONDITION_ORDER

WIDTH = 110


def status_text(state: Status) -> str:
    parts = {
        "Participants": _table(_people(state))
        if len(state.participants)
        else "Nobody has been enrolled yet.",
        "Cells": _table(state.cells.dropna(axis="columns")),
        "Orders": _table(state.orders),
        "Worth a look": "\n".join(_bullet(doubt) for doubt in state.suspect) or "Nothing.",
        "Unpaid": state.owed,
    }
    if state.bonuses:
        parts["Unpaid"] += "\nAdd --bonuses for a list to paste into the platform, which pays the base."
    title = [f"Study {state.study.study}"] if state.study else []
    return "\n\n".join(
        title + [f"{name}\n{textwrap.indent(text, '  ')}" for name, text in parts.items() if text]
    )


def _people(state: Status) -> pd.DataFrame:
    people = state.participants.drop(columns=[CONDITION_ORDER, BLOCK_ORDER, "payout_cents"], errors="ignore")
    earned: dict[str, Counter[str]] = defaultdict(Counter)  # by participant and currency
    unpaid: dict[str, Counter[str]] = defaultdict(Counter)
    for balance in state.balances:
        summary = balance.summary
        earned[summary.participant][summary.payment.currency] += summary.payout_cents
        if balance.category.is_owed:
            unpaid[summary.participant][summary.payment.currency] += balance.unpaid_cents
    for column, cents in (("payout", earned), ("unpaid", unpaid)):
        people[column] = [format_amounts(+cents[label]) for label in people["participant"]]
    if state.study:
        people["sessions"] = people["sessions"].astype(str) + f" of {state.study.sessions_each}"
    return people


def _table(table: pd.DataFrame) -> str:
    if table.empty:
        return ""
    rows = [list(map(str, table.columns)), *table.fillna("").astype(str).to_numpy().tolist()]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def _bullet(text: str) -> str:
    return textwrap.fill(
        text,
        WIDTH,
        initial_indent="- ",
        subsequent_indent="  ",
        break_long_words=False,
        break_on_hyphens=False,
    )
