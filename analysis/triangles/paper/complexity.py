"""Whether people whose choices are more complex adapt more and choose more noisily (the paper's Fig. 8)."""

import pandas as pd
from matplotlib.figure import Figure

from hazardlab.analysis.figures import add_legend, new_panels
from hazardlab.analysis.fits import with_intervals
from hazardlab.analysis.report.analysis import Analysis
from hazardlab.analysis.results import Results
from hazardlab.analysis.summaries.further import with_failures
from hazardlab.analysis.summaries.halves import split_halves
from hazardlab.analysis.summaries.limits import person_estimates
from hazardlab.analysis.triangles import relations
from hazardlab.analysis.triangles.paper import correlations
from hazardlab.analysis.triangles.trade_offs import measure

PAPER_SIGNS = {("complexity", "adaptivity"): 1, ("complexity", "choice_noise"): 1}


def complexity_correlations(results: Results) -> pd.DataFrame:
    """Test complexity against adaptivity and against choice noise, across participants.

    Parameters
    ----------
    results
        What `fit` returned, with the descriptive model.

    Returns
    -------
    DataFrame
        A row per participant and pair of measures, `first` and `second`, whose values are `x` and `y`. `rho`
        is Spearman's ρ from all choices, and `p` tests `rho_disjoint`, from separate halves of them.
        `rho_within` and `p_within` are the same within the participants' groups, if there are any.

    Examples
    --------
    >>> triangles.complexity_correlations(results).groupby("second")["rho_disjoint"].first()
    """
    correlations.require_people(results)
    results = with_intervals(results)
    halves = split_halves(results, ["descriptive"])
    table = correlations.correlate(results, halves, _measures, list(PAPER_SIGNS))
    return with_failures(table, halves.failures)


def _measures(results: Results) -> pd.DataFrame:
    return person_estimates(results, "descriptive").assign(complexity=measure(results, "complexity"))


def _figure(table: pd.DataFrame, results: Results) -> Figure:
    pairs = relations.each_pair(table)
    figure, axes = new_panels(len(pairs), panel=(3.2, 3.4))
    for ax, rows in zip(axes, pairs, strict=True):
        relations.draw_pair(ax, rows, results)
    add_legend(figure)
    return figure


SECTION = Analysis(
    "Complexity, adaptivity and choice noise",
    complexity_correlations,
    _figure,
    f"Each dot is a participant. {relations.CAPTION} In Glaze et al. (2018) both correlations were "
    "positive. Their text defines complexity from one later choice, where their code and this analysis use "
    "three. Both measures also depend slightly on the hazard rates presented, so a weak correlation can "
    "result from the design.",
    lambda table, results: relations.findings(table, results, PAPER_SIGNS),
    relations.shown,
)
