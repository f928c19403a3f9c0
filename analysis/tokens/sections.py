"""The tokens sections of the report, in order, with their findings in words."""

import pandas as pd

from hazardlab.analysis.report.analysis import Analysis
from hazardlab.analysis.report.medians import describe_signed_rank
from hazardlab.analysis.results import Results
from hazardlab.analysis.statistics import ALPHA
from hazardlab.analysis.summaries.signed_rank import signed_rank
from hazardlab.analysis.thresholds.tokens import MOTIFS
from hazardlab.analysis.tokens import figures
from hazardlab.analysis.tokens.summaries import (
    OBSERVED,
    fitted_thresholds,
    goodness_of_fit,
    response_times,
    wins,
)
from hazardlab.analysis.words import capitalised, listed, sentences


def _times_finding(table: pd.DataFrame, results: Results) -> str:
    observed = table[table["model"] == OBSERVED]
    choices = observed["share"] * observed["n"]
    keys = [observed["participant"], observed["condition"]]
    means = (
        (choices * observed["decision_token"]).groupby(keys).sum() / choices.groupby(keys).sum()
    ).unstack()
    averages = [f"{means[name].mean():.2f} jumps in {name} blocks" for name in figures.by_speed(table)]
    finding = f"The mean decision time was {listed(averages)}."
    differences = (means["fast"] - means["slow"]).dropna() if len(averages) == 2 else pd.Series()
    if len(differences) < 2 or not differences.any():
        return finding
    test = signed_rank(differences)
    support = describe_signed_rank(test, "fast minus slow", " jumps")
    if test.p >= ALPHA:
        return f"{finding} The difference was not significant ({support})."
    if test.direction < 0:
        return f"{finding} Participants decided earlier in fast blocks ({support})."
    return (
        f"{finding} Participants decided later in fast blocks ({support}). That is the opposite sign to the "
        "finding of Cisek et al. (2009)."
    )


def _thresholds_caption(table: pd.DataFrame, results: Results) -> str:
    return sentences(
        "The probability of being correct at which each fitted model commits, without noise. Each coloured "
        "line is a participant, and the black line is the median.",
        "The normative model allows only a few curves, so participants who share one lie on the same line."
        if "normative" in results.models
        else "",
        "The urgency model's threshold applies to a filtered probability, which lags behind the true one."
        if "urgency" in results.models
        else "",
    )


def _motif_counts(table: pd.DataFrame, results: Results) -> pd.DataFrame:
    first = figures.limited_thresholds(table, results).query("jumps_seen == 0 and motif != ''")
    if first.empty:
        return pd.DataFrame()
    counts = {
        f"Fits in {speed} blocks": [(rows["motif"] == motif).sum() for motif in MOTIFS]
        for speed, rows in figures.by_speed(first).items()
    }
    shapes = [capitalised(meaning) for meaning in MOTIFS.values()]
    return pd.DataFrame({"The normative threshold, as a lead in tokens": shapes, **counts})


def _errors_finding(table: pd.DataFrame, results: Results) -> str:
    table = table.dropna(subset="rmse")
    if table.empty:
        return ""
    if table["model"].nunique() == 1:
        model, error = table["model"].iloc[0], wins(table)["median_rmse"].median()
        return f"The {model} model predicted decision times with a median RMSE of {error:.2f} jumps."
    return sentences(
        *(
            f"In {speed} blocks, the median RMSE was "
            f"{listed(f'{row.median_rmse:.2f} jumps for {row.model}' for row in rows.itertuples())}."
            for speed, rows in figures.by_speed(wins(table)).items()
        )
    )


def _errors_shown(table: pd.DataFrame, results: Results) -> pd.DataFrame:
    headings = {
        "condition": "Blocks",
        "model": "Model",
        "participants": "Participants",
        "best_by_rmse": "Participants with the lowest RMSE (including ties)",
        "median_rmse": "Median RMSE (jumps)",
    }
    return wins(table)[list(headings)].rename(columns=headings)


SECTIONS = (
    Analysis(
        "Decision times",
        response_times,
        figures.times_figure,
        "Observed distribution of the number of jumps before the decision, and each fitted model's "
        "prediction for the same sequences. Proportions are means over participants, with 95% CIs if n ≥ 3.",
        _times_finding,
        methods="Mean decision times in slow and fast blocks were compared by a Wilcoxon signed-rank test "
        "where both were run.",
    ),
    Analysis(
        "Fitted thresholds",
        fitted_thresholds,
        figures.thresholds_figure,
        _thresholds_caption,
        shown=_motif_counts,
    ),
    Analysis(
        "Error of predicted decision times",
        goodness_of_fit,
        figures.errors_figure,
        "The root-mean-square difference between each decision and the model's mean prediction for that "
        "sequence. A line joins one participant's fits. Fitting does not minimise this error and it has no "
        "penalty for parameters, so it describes the models and does not rank them.",
        _errors_finding,
        _errors_shown,
    ),
)
