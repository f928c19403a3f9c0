"""Model comparison by the evidence of the whole population."""

import numpy as np
import pandas as pd

from hazardlab.analysis.results import Results, Unsupported
from hazardlab.analysis.summaries.comparison import TIE_ERRORS
from hazardlab.analysis.words import listed

CLEAR_LEAD = 3  # in log evidence, so a Bayes factor of about 20


def population_evidence(results: Results) -> pd.DataFrame:
    """The ranked models, best first. `clearly_behind` allows for the error of both evidences."""
    if failed := [name for name in results.failed_populations if name in results.ranked]:
        raise Unsupported(f"No model is selected, because the hierarchical fit of {listed(failed)} failed.")
    table = results.evidence.dropna(subset="below_best") if results.populations else pd.DataFrame()
    if len(table) < 2:
        raise Unsupported("It needs a formula, and at least two models that score the same responses.")
    error = np.hypot(table["log_evidence_se"], table["log_evidence_se"].iloc[0])
    return table.assign(error=error, clearly_behind=table["below_best"] > CLEAR_LEAD + TIE_ERRORS * error)


def clearly_better(results: Results, model: str) -> list[str]:
    """The best model, if this one is clearly behind it."""
    try:
        table = population_evidence(results)
    except Unsupported:
        return []
    return [table["model"].iloc[0]] if model in set(table.loc[table["clearly_behind"], "model"]) else []
