"""The Methods on the protocols that ran. A setting that differed is stated with the sessions that had it."""

import json
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations, zip_longest
from typing import Any

import pandas as pd

from hazardlab.analysis.report.session_protocols import SESSION_KEY, SessionProtocols
from hazardlab.analysis.report.task_report import task_report
from hazardlab.analysis.results import Results
from hazardlab.analysis.units import level_name
from hazardlab.analysis.words import capitalised, count, either, sentences, spelled
from hazardlab.protocols.common import Protocol

MAX_LEVEL_COUNT = 24  # of a variable that may identify sessions
MAX_CELL_COUNT = 4  # that are listed to identify sessions
MAX_VARIABLE_COUNT = 12  # that are searched in pairs


class SessionSelector:
    """Identifies the sessions that ran some variants of the protocol, by their levels where possible."""

    def __init__(self, results: Results, protocols: SessionProtocols) -> None:
        self.sessions = protocols.sessions.dropna(subset="variant")
        self.variant_count = len(protocols.variants)
        self.levels = _get_session_levels(results, self.sessions)

    def describe_sessions(self, variants: Sequence[int]) -> str:
        """Such as "the 12 sessions with drug = verum". Empty for all sessions."""
        if len(variants) == self.variant_count:
            return ""
        is_selected = self.sessions["variant"].isin(variants)
        candidates = [names for size in (1, 2) for names in combinations(self.levels, size)]
        for names in candidates:
            shares = is_selected.groupby([self.levels[name] for name in names]).mean()
            cells = shares[shares == 1].index.to_frame().to_dict("records")
            if shares.isin([0, 1]).all() and len(cells) <= MAX_CELL_COUNT:
                return f"the {count(is_selected.sum(), 'session')} with {_format_cells(cells)}"
        return f"{is_selected.sum():,} of the {len(is_selected):,} sessions"

    def group_values(self, values: Sequence[str]) -> Iterator[tuple[str, str]]:
        """From a value for each variant, each distinct one that is not empty, with its sessions."""
        for value in filter(None, dict.fromkeys(values)):
            yield value, self.describe_sessions([index for index, own in enumerate(values) if own == value])


def _get_session_levels(results: Results, sessions: pd.DataFrame) -> pd.DataFrame:
    """The conditions, participant variables and session numbers that are known for every session."""
    dataset = results.dataset
    names = [name for name in dataset.conditions if name not in SESSION_KEY]
    trials = dataset.trials[[*SESSION_KEY, *names]].astype(dict.fromkeys(SESSION_KEY, "str"))
    conditions = trials.groupby(SESSION_KEY)[names]
    table = sessions[SESSION_KEY].join(conditions.first().where(conditions.nunique() == 1), on=SESSION_KEY)
    table = table.join(dataset.participants.drop(columns=table.columns, errors="ignore"), on="participant")
    table = table[[*table.columns[2:], "session"]].dropna(axis="columns")
    table = table.loc[:, table.nunique().between(2, MAX_LEVEL_COUNT)]
    # In a small study, a variable with many levels can match the sessions by coincidence.
    fewest_first = table.nunique().sort_values(kind="stable").index[:MAX_VARIABLE_COUNT]
    return table[fewest_first].astype(object).map(level_name)


def _format_cells(cells: Sequence[Mapping[Any, Any]]) -> str:
    if len(cells[0]) == 1:
        (name,) = cells[0]
        return f"{spelled(name)} = {either(cell[name] for cell in cells)}"
    return ", or ".join(
        " and ".join(f"{spelled(name)} = {level}" for name, level in cell.items()) for cell in cells
    )


def describe_protocols(results: Results, protocols: SessionProtocols) -> dict[str, str]:
    """Paragraphs by heading. There are none if no protocol was saved."""
    if not protocols.variants:
        return {}
    selector = SessionSelector(results, protocols)
    clauses = map(task_report(results).describe_protocol, protocols.variants)
    stimuli, procedure, payment = (_merge_clauses(own, selector) for own in zip(*clauses, strict=True))
    return {
        "Stimuli": sentences(stimuli, _describe_seeds(protocols)),
        "Procedure": procedure,
        "Payment": payment,
    }


def _merge_clauses(clauses_by_variant: Sequence[list[str]], selector: SessionSelector) -> str:
    return sentences(
        *(
            f"In {sessions}, {clause}." if sessions else f"{capitalised(clause)}."
            for alternatives in zip_longest(*clauses_by_variant, fillvalue="")
            for clause, sessions in selector.group_values(alternatives)
        )
    )


def _describe_seeds(protocols: SessionProtocols) -> str:
    seeds = protocols.sessions["seed"].dropna()
    if seeds.nunique() == 1:
        return f"The stimulus sequence was generated from the random seed {seeds.iloc[0]}."
    if seeds.is_unique:
        return "Each session had its own random seed for the stimulus sequence." if len(seeds) else ""
    return (
        f"The stimulus sequences of the {len(seeds):,} sessions came from {seeds.nunique():,} random seeds."
    )


def describe_missing_protocols(protocols: SessionProtocols) -> str:
    if not protocols.missing_count:
        return ""
    if not protocols.variants:
        return (
            "No saved protocol accompanied the data, so the display, timing, practice and payment are not "
            "described here."
        )
    return (
        f"The saved protocol was missing or unreadable for {protocols.missing_count:,} of the "
        f"{len(protocols.sessions):,} sessions, so the stimuli, procedure and payment below are those of the "
        "other sessions."
    )


def tabulate_settings(results: Results, protocols: SessionProtocols) -> pd.DataFrame:
    """Every setting in the schema but the seed, with a row for each value that it had."""
    if not protocols.variants:
        return pd.DataFrame()
    selector, settings = SessionSelector(results, protocols), list(map(_list_settings, protocols.variants))
    names = dict.fromkeys(name for own in settings for name in own)
    rows = [
        (name, value, sessions.removeprefix("the ") or "all")
        for name in sorted(names, key=lambda name: name.startswith("texts."))
        for value, sessions in selector.group_values([own.get(name, "") for own in settings])
    ]
    table = pd.DataFrame(rows, columns=["Setting", "Value", "Sessions"])
    return table.drop(columns="Sessions") if (table["Sessions"] == "all").all() else table


def _list_settings(protocol: Protocol) -> dict[str, str]:
    """Values by dotted name, without the texts of options that are off."""
    return dict(
        _flatten_settings(
            protocol.model_dump(mode="json", exclude={"seed": True, "texts": protocol.idle_texts})
        )
    )


def _flatten_settings(value: Any, name: str = "") -> Iterator[tuple[str, str]]:
    """Items of a list that are texts or mappings get a row each, numbered from 1."""
    if isinstance(value, list) and any(isinstance(item, dict) or " " in str(item) for item in value):
        value = dict(enumerate(value, 1))
    if isinstance(value, dict) and value:
        for key, item in value.items():
            yield from _flatten_settings(item, f"{name}.{key}".lstrip("."))
    else:
        yield name, value if isinstance(value, str) and value else json.dumps(value, ensure_ascii=False)
