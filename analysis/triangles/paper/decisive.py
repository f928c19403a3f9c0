"""Which participants decide the comparison of the models (the paper's Fig. 6a)."""

import pandas as pd
from matplotlib.figure import Figure

from hazardlab.analysis.figures import GREY, draw_dots, new_panels, plain, set_participants, set_title
from hazardlab.analysis.fits import with_intervals
from hazardlab.analysis.report.analysis import Analysis
from hazardlab.analysis.results import Results, Unsupported
from hazardlab.analysis.summaries.comparison import scores
from hazardlab.analysis.summaries.limits import person_estimates
from hazardlab.analysis.triangles.curve_plots import adaptivity_groups
from hazardlab.analysis.words import people


def bic_against_adaptivity(results: Results) -> pd.DataFrame:
    """How far each model's BIC is behind the sampling model's, beside each participant's adaptivity.

    Parameters
    ----------
    results
        What `fit` returned, with the descriptive and sampling models.

    Returns
    -------
    DataFrame
        A row per participant and `model`. `bic_difference` is positive where the sampling model is better,
        and `error` is its standard error from simulation and search.

    Examples
    --------
    >>> triangles.bic_against_adaptivity(results).query("adaptivity > 0.3").groupby("model").size()
    """
    results.of("descriptive"), results.of("sampling")
    results = with_intervals(results)
    bic, errors = scores(results, "bic")
    adaptivity = person_estimates(results, "descriptive")["adaptivity"].reindex(bic.index).dropna()
    if len(adaptivity) < 2 or "sampling" not in bic:
        raise Unsupported("It needs at least two participants whose adaptivity could be measured.")
    tables = [
        adaptivity.to_frame().assign(
            model=model,
            bic_difference=bic[model] - bic["sampling"],
            error=(errors[model] ** 2 + errors["sampling"] ** 2) ** 0.5,
        )
        for model in bic.columns.drop("sampling")
    ]
    return pd.concat(tables).rename_axis("participant").reset_index()


def _figure(table: pd.DataFrame, results: Results) -> Figure:
    models = table.groupby("model", sort=False)
    figure, axes = new_panels(len(models), panel=(3.2, 2.7))
    for ax, (model, rows) in zip(axes, models, strict=True):
        ax.axhline(0, color=GREY, linewidth=1, zorder=0)
        ends = (rows["bic_difference"] + sign * 1.96 * rows["error"] for sign in (-1, 1))
        intervals = ax.vlines(rows["adaptivity"], *ends, "0.5", linewidth=0.7, zorder=1)
        set_participants(intervals, rows["participant"])
        draw_dots(ax, rows["adaptivity"], rows["bic_difference"], participants=rows["participant"])
        ax.set(xlabel="Adaptivity", ylabel="BIC minus that of sampling")
        set_title(ax, f"{plain(model)} model\n{people(len(rows))}")
    return figure


def _shown(table: pd.DataFrame, results: Results) -> pd.DataFrame:
    medians = {
        f"{name} (n = {rows['participant'].nunique()})": rows.groupby("model", sort=False)[
            "bic_difference"
        ].median()
        for name, rows in adaptivity_groups(table, results)
    }
    return pd.DataFrame(medians).rename_axis("Sampling's median advantage over").reset_index()


SECTION = Analysis(
    "The sampling model's advantage, by adaptivity",
    bic_against_adaptivity,
    _figure,
    "Each dot is a participant, and lies above the line if the sampling model fitted better. Bars are 95% "
    "intervals for the error of simulation and search. Both axes come from the same choices, so this figure "
    "is descriptive. In Glaze et al. (2018), the more adaptive participants determined the comparison.",
    shown=_shown,
)
