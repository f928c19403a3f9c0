"""Remarks on sessions that differ in kind, and were analysed together."""

from hazardlab.analysis.results import Results
from hazardlab.analysis.summaries.splits import MOST_CELLS, levels
from hazardlab.analysis.words import count, listed, people


def browser_remark(results: Results) -> str:
    sessions = results.dataset.sessions
    online = sessions.reindex(columns=["browser"])["browser"].astype("boolean").fillna(False)
    if not online.any():
        return ""
    limits = "where stimulus size depends on the participant's own calibration and timing is less precise"
    if online.all():
        return f"Every session was run in a web browser, {limits}."
    kinds = [
        f"{count(len(part), 'session')} of {people(part['participant'].nunique())}"
        for part in (sessions[online], sessions[~online])
    ]
    return (
        f"This report pools browser sessions with others: {kinds[0]} ran in a web browser, {limits}, and "
        f"{kinds[1]} did not. This may confound differences between groups or conditions."
    )


def conditions_remark(results: Results) -> str:
    in_formulas = {
        name
        for population in results.populations.values()
        for names in population.variables.values()
        for name in names
    }
    pooled = [
        name
        for name in results.dataset.conditions
        if name not in {"session", *results.per, *in_formulas}
        and 1 < len(levels(results, name)) <= MOST_CELLS
    ]
    if not pooled:
        return ""
    return (
        f"The fits pool the levels of {listed(pooled)}. To compare them, name the variable in a --formula, "
        "or fit them separately with --per."
    )
