"""How likely a choice was to be right at the moment when it was made."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hazardlab.analysis.figures import (
    COLOURS,
    MARKERS,
    add_legend,
    draw_paired,
    new_panels,
    set_title,
)
from hazardlab.analysis.report.analysis import Analysis
from hazardlab.analysis.report.medians import describe_signed_rank
from hazardlab.analysis.results import Results, Unsupported
from hazardlab.analysis.statistics import ALPHA, median_interval
from hazardlab.analysis.summaries.signed_rank import signed_rank
from hazardlab.analysis.thresholds.tokens import P_RIGHT
from hazardlab.analysis.tokens.trials import prepare
from hazardlab.analysis.words import listed

CONDITIONS = ("slow", "fast")
LEAST_CHOICES = 3  # for a participant's mean at one decision token to be drawn
LABEL = "Probability of success\nat the decision"


def success_probability(results: Results) -> pd.DataFrame:
    """The probability that the chosen side would win, given the jumps seen at the decision.

    Parameters
    ----------
    results
        What `fit` returned. No fitted model is used.

    Returns
    -------
    DataFrame
        A row per participant, condition and `decision_token`, with `n` choices and their mean `p_success`.

    Examples
    --------
    >>> success_probability(results).query("decision_token == 7")
    """
    tables = []
    for unit, trials in results.units.items():
        data = prepare(trials)
        p_right = P_RIGHT[data.token, data.sequences.rights[data.sequences.of_trial, data.token]]
        p_success = pd.Series(np.where(data.side == 1, p_right, 1 - p_right))[data.answered]
        means = p_success.groupby(data.token[data.answered]).agg(n="size", p_success="mean")
        tables.append(means.rename_axis("decision_token").reset_index().assign(**results.identify(unit)))
    table = pd.concat(tables, ignore_index=True)
    if table.empty:
        raise Unsupported("It needs trials with a choice.")
    return table[[*results.per, "decision_token", "n", "p_success"]]


def _means(table: pd.DataFrame, *by: str) -> pd.DataFrame:
    totals = (
        table.assign(total=table["n"] * table["p_success"])
        .groupby(["participant", *by])[["total", "n"]]
        .sum()
    )
    return totals.assign(p_success=totals["total"] / totals["n"]).reset_index()


def _by_condition(table: pd.DataFrame) -> pd.DataFrame:
    means = _means(table, "condition").pivot(index="participant", columns="condition", values="p_success")
    return means[[name for name in CONDITIONS if name in means]]


def _figure(table: pd.DataFrame, results: Results) -> Figure:
    figure, (overall, by_token) = new_panels(2, panel=(3.8, 3.1))
    means = _by_condition(table)
    styles = [CONDITIONS.index(str(condition)) for condition in means]
    draw_paired(overall, means, [COLOURS[style] for style in styles])
    for style in styles:
        _draw_by_token(by_token, table[table["condition"] == CONDITIONS[style]], style)
    overall.set_xticks(
        range(means.shape[1]), [f"{str(name).title()} blocks\nn = {means[name].count()}" for name in means]
    )
    overall.set(ylabel=LABEL, xlim=(-0.5, means.shape[1] - 0.5))
    by_token.set(xlabel="Jumps seen at the decision", ylabel=LABEL, xticks=range(0, 16, 3))
    set_title(overall, "Each participant's mean")
    set_title(by_token, f"By the time of the decision\n{table['n'].sum():,} choices")
    add_legend(figure)
    return figure


def _draw_by_token(ax: Axes, rows: pd.DataFrame, style: int) -> None:
    means = _means(rows, "decision_token")
    tokens = means[means["n"] >= min(LEAST_CHOICES, means["n"].max())].groupby("decision_token")["p_success"]
    places = tokens.median().index + 0.25 * (style - 0.5)
    low, high = np.transpose([median_interval(own) for _, own in tokens])
    ax.vlines(places, low, high, COLOURS[style], linewidth=0.8)
    label = f"{CONDITIONS[style].title()} blocks"
    ax.plot(
        places, tokens.median(), marker=MARKERS[style], color=COLOURS[style], markersize=4, lw=1, label=label
    )


def _finding(table: pd.DataFrame, results: Results) -> str:
    means = _by_condition(table)
    averages = listed(f"{means[name].mean():.2f} in {name} blocks" for name in means)
    finding = f"At the moment of decision, the chosen side's probability of winning averaged {averages}."
    paired = means.dropna()
    if paired.shape[1] < 2 or len(paired) < 2:
        return finding
    test = signed_rank(paired["fast"] - paired["slow"])
    support = describe_signed_rank(test, "fast minus slow")
    if test.p >= ALPHA:
        return f"{finding} The difference was not significant ({support})."
    return f"{finding} It was {'higher' if test.direction > 0 else 'lower'} in fast blocks ({support})."


SECTIONS = (
    Analysis(
        "Probability of success at the decision",
        success_probability,
        _figure,
        "The probability that the chosen side would end with more tokens, given the jumps seen at the "
        "decision. On the left, a line joins each participant's two means. "
        "On the right, points are medians over the participants with at least "
        f"{LEAST_CHOICES} such choices, and bars are 95% CIs if n ≥ 6. "
        "Late decisions tend to come on harder trials, so this curve is not the participants' threshold.",
        _finding,
        methods=(
            "The probability of success at the decision was averaged within each participant, and compared "
            "between slow and fast blocks by a Wilcoxon signed-rank test where both were run."
        ),
    ),
)
