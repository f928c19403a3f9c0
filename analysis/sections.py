"""The sections of the report, in order, and running their analyses."""

from collections.abc import Callable

import pandas as pd
from matplotlib.figure import Figure
from threadpoolctl import threadpool_limits

from hazardlab.analysis.fits import with_intervals
from hazardlab.analysis.report import comparison, declared, effects, estimates, evidence, groups, quality
from hazardlab.analysis.report.analysis import Analysis, Sections
from hazardlab.analysis.report.other_effects import list_other_effect_analyses
from hazardlab.analysis.report.task_report import task_report
from hazardlab.analysis.results import Results, Unsupported
from hazardlab.analysis.summaries.comparison import model_comparison
from hazardlab.analysis.summaries.cross_validation import cross_validation
from hazardlab.analysis.summaries.estimates import parameter_estimates
from hazardlab.analysis.summaries.evidence import population_evidence
from hazardlab.analysis.summaries.further import FailedFitsError
from hazardlab.analysis.summaries.groups import group_differences
from hazardlab.analysis.summaries.quality import data_quality
from hazardlab.protocols.errors import UserError, suggest

EXCLUSIONS = Analysis(
    "Exclusions",
    declared.exclusions,
    lambda table, results: None,
    declared.CAPTION,
    declared.finding,
    declared.shown,
    methods=declared.finding,
    leads=True,
)
EVIDENCE = Analysis(
    "Models, for the whole population",
    population_evidence,
    evidence.figure,
    evidence.CAPTION,
    evidence.finding,
    methods=evidence.METHODS,
    leads=True,
)
GROUPS = Analysis(
    "Groups and conditions (exploratory)",
    group_differences,
    groups.figure,
    groups.caption,
    groups.finding,
    groups.shown,
    groups.methods,
)
QUALITY = Analysis(
    "Data quality",
    data_quality,
    quality.figure,
    quality.caption,
    quality.finding,
    quality.shown,
    quality.METHODS,
)
COMPARISON = Analysis(
    "Models, participant by participant",
    model_comparison,
    comparison.figure,
    comparison.caption,
    comparison.finding,
    comparison.shown,
    comparison.methods,
    [comparison.RIGOUX],
)
CROSS_VALIDATION = Analysis(
    "Cross-validation",
    cross_validation,
    comparison.held_out_figure,
    comparison.HELD_OUT_CAPTION,
    shown=comparison.held_out_shown,
    methods="Cross-validation left out one session at a time.",
    option="cross-validate",
)
ESTIMATES = Analysis(
    "Parameter estimates",
    parameter_estimates,
    estimates.figure,
    estimates.caption,
    estimates.finding,
    estimates.shown,
)


def all_analyses(results: Results) -> list[Analysis]:
    """A formula asks the user's question, and then nothing is explored in its place."""
    question = effects.effect_analyses(results)
    question += [EXCLUSIONS] if results.declaration or len(declared.get_exclusions(results)) else []
    question += [EVIDENCE] if results.options.formulas else [GROUPS]
    question += list_other_effect_analyses(results)
    return [*question, QUALITY, COMPARISON, CROSS_VALIDATION, *task_report(results).analyses, ESTIMATES]


def run_sections(results: Results, *, full: bool = False, cross_validate: bool = False) -> Sections:
    """The table of every analysis that the data support, and the reason for each that they do not."""
    asked = {None: True, "full": full, "cross-validate": cross_validate}
    sections = Sections(full=full)
    for analysis in all_analyses(results):
        try:
            if not asked[analysis.option]:
                raise Unsupported(f"It needs many more fits, and runs with --{analysis.option}.")
            with threadpool_limits(1):  # on small arrays, more threads only wait for each other
                table = analysis.table(results)
        except Unsupported as reason:
            sections.skipped[analysis.title] = str(reason)
            sections.failures.extend(reason.failures if isinstance(reason, FailedFitsError) else [])
            continue
        sections.analyses.append(analysis)
        sections.tables[analysis.name] = table
        sections.failures.extend(table.attrs.get("failures", []))
    return sections


def plot(
    results: Results, analysis: str | Callable[[Results], pd.DataFrame], table: pd.DataFrame | None = None
) -> Figure:
    """One of the report's figures, to restyle or to save as you like.

    Parameters
    ----------
    results
        What `fit` returned, or the `results` of what `analyze` returned.
    analysis
        The analysis, or its name, which is also that of its file in figures/. "participant" gives the figure
        of one person, from `results.only(label)`.
    table
        What the analysis returned, if you have it already.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> figure = analysis.plot(results, "model_comparison")
    >>> figure.axes[0].set_title("Experiment 1")
    >>> figure.savefig("comparison.svg")
    """
    name = analysis if isinstance(analysis, str) else analysis.__name__
    known = {section.name: section for section in all_analyses(results)}
    if name == "participant":
        if len(results.participants) > 1:
            raise UserError(f"Choose one participant, as in results.only({results.participants[0]!r}).")
        figure = task_report(results).participant_figure(results)
    elif name in known:
        results = with_intervals(results)
        figure = known[name].figure(known[name].table(results) if table is None else table, results)
    else:
        raise UserError(f"There is no figure '{name}'. {suggest(name, [*known, 'participant'])}")
    if figure is None:
        raise Unsupported(f"These data leave nothing to draw for {name}.")
    return figure
