"""The section on data quality."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hazardlab.analysis.figures import (
    COLOURS,
    GREY,
    add_legend,
    draw_dots,
    new_panels,
    plain,
    set_participants,
)
from hazardlab.analysis.report.task_report import task_report
from hazardlab.analysis.results import Results
from hazardlab.analysis.summaries.limits import unexplained
from hazardlab.analysis.summaries.quality import (
    FEW_CHOICES,
    MANY_ANTICIPATIONS,
    MANY_MISSES,
    STRONG_BIAS,
    response_options,
)
from hazardlab.analysis.words import capitalised, listed, people, sentences

WHY_NOT_CHECKED = {
    "accuracy": "the data do not give the correct answers",
    "side bias": "it needs exactly two response options",
    "anticipations": "they were not recorded",
    "completeness": "there is no session log",
    "calibration": "there is no session log",
}

PANELS = {
    "accuracy": "the percentage of correct responses",
    "side_bias": "side bias (how much more often one option was chosen than it was correct)",
    "missed": "the percentage of missed responses",
}
METHODS = (
    f"Where the data allowed the check, a participant was flagged for fewer than {FEW_CHOICES} choices, "
    "accuracy not above chance (one-sided binomial test, α = 0.05), misses on over "
    f"{MANY_MISSES:.0%} of trials, anticipations on over {MANY_ANTICIPATIONS:.0%}, or a side bias over "
    f"{STRONG_BIAS:.0%} and three standard errors. So was any participant with a session that was "
    "incomplete, uncalibrated or not above chance (α = 0.001), or whose choices were consistent with "
    "guessing. A flag alone did not lead to exclusion."
)


def _panels(table: pd.DataFrame, results: Results) -> dict[str, "pd.Series[float]"]:
    """The percentages that have something to show, by their axis's label."""
    option = "".join(response_options(results)[-1:])
    option = "right-hand" if option == "right" else plain(option, 12)
    measures = {
        "Correct choices (%)": table["accuracy"],
        f"Bias towards the\n{option} option (%)": table["side_bias"],
        "Missed trials (%)": (table["missed"] / table["trials"]).astype(float).rename("missed"),
    }
    return {label: 100 * values for label, values in measures.items() if values.fillna(0).any()}


def figure(table: pd.DataFrame, results: Results) -> Figure | None:
    table = table[table["trials"] > 0].set_index("participant")
    shown = _panels(table, results)
    if len(table) < 2 or not shown:
        return None
    drawing, axes = new_panels(len(shown))
    for ax, (label, values) in zip(axes, shown.items(), strict=True):
        _draw_participants(ax, values.dropna().sort_values(), table["concerns"] != "")
        ax.set_ylabel(label)
        if values.name == "accuracy" and table["ideal_accuracy"].notna().any():
            best = 100 * table["ideal_accuracy"][values.dropna().sort_values().index]
            label = capitalised(task_report(results).best_observer)
            (dashes,) = ax.plot(1 + np.arange(len(best)), best, "_", color="black", markersize=5, label=label)
            set_participants(dashes, best.index)
        if values.name == "side_bias":
            ax.axhline(0, color=GREY, linewidth=1, zorder=0)
            reach = 1.15 * max(100 * STRONG_BIAS, values.abs().max())
            ax.set_ylim(-reach, reach)
    if (table["concerns"] != "").any() or table["ideal_accuracy"].notna().any():
        add_legend(drawing)
    return drawing


def _draw_participants(ax: Axes, values: "pd.Series[float]", has_concern: "pd.Series[bool]") -> None:
    places, flagged = 1 + np.arange(len(values)), has_concern[values.index].to_numpy()
    draw_dots(
        ax, places[~flagged], values[~flagged], "0.5", label="Participant" if not flagged.all() else None
    )
    if flagged.any():
        draw_dots(ax, places[flagged], values[flagged], COLOURS[5], marker="s", label="Flagged by a check")
    ax.set(xlabel=f"{people(len(values))}, in ascending order", xticks=[], xlim=(0, len(values) + 1))


def finding(table: pd.DataFrame, results: Results) -> str:
    return sentences(_accuracy(table, results), _flagged(table), _left_out(results), _not_checked(table))


def _flagged(table: pd.DataFrame) -> str:
    flagged = table[table["concerns"] != ""]
    if flagged.empty:
        return f"The checks {'that could be run ' if _not_checked(table) else ''}flagged no participant."
    reasons = flagged["concerns"].str.split(", ").explode().value_counts().index
    return (
        f"The checks flagged the data of {people(len(flagged))} ({listed(flagged['participant'])}), for: "
        f"{listed(reasons, most=4)}."
    )


def _left_out(results: Results) -> str:
    useless = [" ".join(unit) for unit in unexplained(results)]
    if not useless:
        return ""
    return (
        f"The choices of {listed(useless)} were consistent with guessing or with repeating one response, so "
        "their individual fits were excluded from group statistics and model comparison."
    )


def _accuracy(table: pd.DataFrame, results: Results) -> str:
    known = table.dropna(subset="accuracy")
    if known.empty:
        return ""
    text = f"The median accuracy of {people(len(known))}" if len(known) > 1 else "Accuracy"
    text += f" was {known['accuracy'].median():.1%}."
    if known["ideal_accuracy"].notna().all():
        observer = task_report(results).best_observer
        text += f" On the same trials, {observer} would reach {known['ideal_accuracy'].median():.1%}."
    return text


def _not_checked(table: pd.DataFrame) -> str:
    lacking = table.loc[table["trials"] > 0, "not_checked"]
    by_reason: dict[str, list[str]] = {}
    for check, reason in WHY_NOT_CHECKED.items():
        if number := lacking.str.contains(check).sum():
            who = f" for {people(number)}" if number < len(lacking) else ""
            by_reason.setdefault(reason, []).append(check + who)
    clauses = [f"{listed(checks)}, because {reason}" for reason, checks in by_reason.items()]
    return f"The following could not be checked: {'; '.join(clauses)}." if clauses else ""


def shown(table: pd.DataFrame, results: Results) -> pd.DataFrame:
    flagged = table[table["concerns"] != ""]
    columns = {
        "Participant": flagged["participant"],
        "Trials": flagged["trials"],
        "Correct (%)": 100 * flagged["accuracy"],
        "Flagged for": flagged["concerns"],
    }
    return pd.DataFrame(columns)


def caption(table: pd.DataFrame, results: Results) -> str:
    answered = table[table["trials"] > 0]
    panels = [PANELS[str(values.name)] for values in _panels(answered, results).values()]
    return sentences(
        f"Each dot is a participant. The figure shows {listed(panels)}."
        if panels and len(answered) > 1
        else "",
        "The Methods list the checks and their thresholds.",
        "Flagged participants were retained unless an exclusion is stated."
        if (table["concerns"] != "").any()
        else "",
    )
