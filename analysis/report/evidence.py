"""The section that compares models by the evidence of the whole population."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from hazardlab.analysis.figures import COLOURS, new_figure, plain, set_title
from hazardlab.analysis.results import Results
from hazardlab.analysis.summaries.evidence import CLEAR_LEAD
from hazardlab.analysis.words import listed, people, rounded

METHODS = (
    "Models were compared by their evidence (marginal likelihood) for the whole population, estimated by "
    f"bridge sampling. A model was preferred if its lead exceeded {CLEAR_LEAD} log units by more than "
    "twice the Monte Carlo error."
)


def figure(table: pd.DataFrame, results: Results) -> Figure:
    drawing, (ax,) = new_figure(panel=(5.6, 1.3 + 0.35 * len(table)))
    places, behind = np.arange(len(table)), table["below_best"]
    ax.barh(places, behind, 0.6, color=COLOURS[4], xerr=np.where(places > 0, 2 * table["error"], np.nan))
    for place, (distance, error) in enumerate(zip(behind, table["error"], strict=True)):
        label, end = (f"{distance:,.1f}", distance + 2 * error) if place else ("best", 0)
        ax.annotate(label, (end, place), (4, 0), textcoords="offset points", va="center", fontsize=9)
    ax.set_yticks(places, [plain(name, 22) for name in table["model"]])
    ax.set(xlabel="Log evidence below the best model", ylim=(len(table) - 0.5, -0.5))
    ax.set_xlim(0, 1.2 * max((behind + 2 * table["error"]).max(), CLEAR_LEAD))
    set_title(ax, people(results.populations[table["model"].iloc[0]].n_participants))
    return drawing


def finding(table: pd.DataFrame, results: Results) -> str:
    close, best, second = table.loc[~table["clearly_behind"], "model"], table.iloc[0], table.iloc[1]
    if len(close) > 1:
        return f"At the population level, the evidence does not distinguish between {listed(close)}."
    return (
        f"At the population level, the {best['model']} model explains the data best. Its log evidence is "
        f"{rounded(second['below_best'])} above that of the next, {second['model']}."
    )


CAPTION = (
    "The evidence is the probability of all choices under a model, averaged over its parameters, so it "
    f"penalises flexibility. A difference of {CLEAR_LEAD} is a Bayes factor of about 20. Black lines span "
    "twice the Monte Carlo error."
)
