"""What the report says about exclusions, and about a study's prespecified analysis."""

import re
from collections.abc import Iterator

import pandas as pd

from hazardlab.analysis.exclusion import COLUMNS
from hazardlab.analysis.population.chance import CHANCE_RULE
from hazardlab.analysis.results import Results, Unsupported
from hazardlab.analysis.summaries.limits import unexplained
from hazardlab.analysis.words import capitalised, count, listed, people, sentences, spelled

CAPTION = "A participant or session that meets several criteria can have several rows."
MANUAL_RULE = "manual"
RULE_LABELS = {
    "dropouts": "dropout",
    "unfinished_sessions": "unfinished session",
    "min_accuracy": "low accuracy",
    "max_missed": "missed responses",
    "max_one_sided": "one-sided responding",
    "max_fast": "fast responses",
    "min_sessions": "too few sessions",
    MANUAL_RULE: "manual exclusion",
    CHANCE_RULE: "chance performance",
}
# The reader's notes on --exclude and --where, which remove trials before a dataset exists.
MANUAL_NOTE = re.compile(r"Excluded (?P<label>.+) on request: (?P<trials>.+)\.")
FILTER_NOTE = re.compile(r"\D*(?P<rows>[\d,]+ rows? whose .+? is not .+?): ")
MAX_LISTED = 30


def get_exclusions(results: Results) -> pd.DataFrame:
    """A row for each exclusion, whether manual or by a rule. `session` is empty for a whole participant."""
    rows = []
    for match in filter(None, map(MANUAL_NOTE.fullmatch, results.dataset.notes)):
        participant, _, session = match["label"].partition("/")
        labels = participant.removeprefix("sub-"), session.removeprefix("ses-")
        rows.append((*labels, MANUAL_RULE, f"was excluded with --exclude ({match['trials']})"))
    manual = pd.DataFrame(rows, columns=COLUMNS, dtype="str")
    return pd.concat([manual, results.exclusions], ignore_index=True)


def exclusions(results: Results) -> pd.DataFrame:
    table = get_exclusions(results)
    if table.empty and not (results.declaration and results.declaration.rules):
        raise Unsupported("No data were excluded, and no exclusion criteria were prespecified.")
    return table


def finding(table: pd.DataFrame, results: Results) -> str:
    rules = results.declaration.rules if results.declaration else []
    removed, at_chance = table[table["rule"] != CHANCE_RULE], table[table["rule"] == CHANCE_RULE]
    by_rule = (
        f"{_get_rule_label(str(rule))}: {_list_exclusions(rows)}"
        for rule, rows in removed.groupby("rule", sort=False)
    )
    return sentences(
        f"The study prespecified the exclusion of {listed(rules, MAX_LISTED)}." if rules else "",
        "No participant or session met these criteria."
        if rules and (removed["rule"] == MANUAL_RULE).all()
        else "",
        f"In total, we excluded {_count_exclusions(removed)} ({'; '.join(by_rule)})." if len(removed) else "",
        f"We excluded {_count_exclusions(at_chance)} from the hierarchical models only, for performance at "
        f"or below chance ({_list_exclusions(at_chance)})."
        if len(at_chance)
        else "",
    )


def _get_rule_label(rule: str) -> str:
    return RULE_LABELS.get(rule, spelled(rule))


def _count_exclusions(table: pd.DataFrame) -> str:
    whole = table.loc[table["session"] == "", "participant"].unique()
    sessions = table[~table["participant"].isin(whole)].drop_duplicates(["participant", "session"])
    parts = [people(len(whole))] if len(whole) else []
    if len(sessions):
        parts.append(f"{count(len(sessions), 'session')} of {people(sessions['participant'].nunique())}")
    return listed(parts)


def _list_exclusions(table: pd.DataFrame) -> str:
    pairs = zip(table["participant"], table["session"], strict=True)
    return listed(
        (f"{label} session {session}" if session else label for label, session in pairs), MAX_LISTED
    )


def shown(table: pd.DataFrame, results: Results) -> pd.DataFrame:
    columns = {
        "Participant": table["participant"],
        "Session": table["session"].replace("", "all"),
        "Criterion": [capitalised(_get_rule_label(rule)) for rule in table["rule"]],
        "Reason": table["reason"],
    }
    return pd.DataFrame(columns)


def describe_exclusions(results: Results) -> str:
    """For the Methods: everything that was read but not analysed, or not analysed in full."""
    text = sentences(finding(get_exclusions(results), results), *_describe_omissions(results))
    return text or "No participant or session was excluded."


def _describe_omissions(results: Results) -> Iterator[str]:
    for match in filter(None, map(FILTER_NOTE.match, results.dataset.notes)):
        yield f"We excluded {match['rows']}."
    if units := unexplained(results):
        yield (
            f"The individual fits of {listed(map(' '.join, units), MAX_LISTED)} were excluded from group "
            "statistics and model comparison, because the choices were consistent with guessing or with "
            "repeating one response."
        )


def cautions(results: Results) -> list[str]:
    """Changes to the plan, and departures from it. They stand above the primary test."""
    return [*results.declaration.changes, *results.declaration.departures] if results.declaration else []


def standing(results: Results) -> str:
    """Of the tests that follow the study's own question."""
    if results.declaration is None or results.declaration.primary is None:
        return ""
    return "The analyses below were not prespecified, so their tests are exploratory."
