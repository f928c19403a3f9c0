"""`analyze`: fit, run every analysis that the data support, and publish them with the report."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from hazardlab.analysis.choosing import Models
from hazardlab.analysis.fits import run_fits, with_intervals
from hazardlab.analysis.fitter import (
    Sources,
    attach_declaration,
    fit,
    note_pooling,
    plan_request,
    read_request,
    split_keywords,
)
from hazardlab.analysis.keywords import with_keywords_of
from hazardlab.analysis.output import fit_provenance, record_destination, result_names, write_results
from hazardlab.analysis.publishing.folder import publishing
from hazardlab.analysis.report.writing import write_report
from hazardlab.analysis.results import Results
from hazardlab.analysis.sections import run_sections
from hazardlab.analysis.units import refuse_simulated_among_real


@dataclass(frozen=True)
class Report:
    path: Path
    results: Results
    tables: dict[str, pd.DataFrame]  # by the name of the function that made each
    skipped: dict[str, str]  # the reason, by title


@with_keywords_of(fit)
def analyze(
    sources: Sources,
    models: Models = None,
    *,
    full: bool = False,
    cross_validate: bool = False,
    declared: bool = True,
    out: str | Path | None = "results",
    **keywords: Any,
) -> Report:
    """Fit as `fit` does, then write the statistics, the figures and report.html.

    Parameters
    ----------
    sources
        A data folder, a log, a trial table or a DataFrame, or a list of them.
    models
        Names, or instances of your own. The task's default set unless given.
    full
        Whether to add the analyses that need many more fits.
    cross_validate
        Whether to compare the models on each left-out session too.
    declared
        Whether a study's logs get the study's exclusion rules, and its model and formulas unless others
        are given.
    out
        The results folder.
    formulas, per, fix, likelihood, runs, effort, practice, jobs, scheduler, seed, progress
        What to fit, and how, as in `fit`.
    exclude, where, columns, values, recode, right, task, encoding
        What to read, and how, as in `fit`.

    Returns
    -------
    Report
        With the report's `path`, the `results` of `fit`, each analysis in `tables`, and the reason for each
        that was `skipped`.

    Examples
    --------
    >>> report = analysis.analyze("data", formulas="adaptivity ~ group * drug", per="drug")
    >>> report.tables["model_comparison"]
    """
    out = Path(out or "results")
    reading, options = split_keywords(keywords | {"out": out})
    request = read_request(sources, models, reading, options, declared=declared, exclusions_only=False)
    if not request.is_rehearsal:
        refuse_simulated_among_real(request.dataset)
    plan = plan_request(request, options)
    names = [*result_names(plan.options), "report.html"]
    with publishing(out, "fit", names, inputs=plan.dataset.inputs) as draft:
        results = with_intervals(attach_declaration(run_fits(plan), request))
        sections = run_sections(results, full=full, cross_validate=cross_validate)
        write_results(results, draft)
        write_report(results, sections, draft.folder)
        results = note_pooling(replace(results, failures=[*results.failures, *sections.failures]))
        asked = {"full": full, "cross_validate": cross_validate, "declared": declared}
        draft.about |= fit_provenance(results, **asdict(reading), **asked)
        draft.is_incomplete = bool(results.failures)
    results = record_destination(results, draft)
    return Report(draft.destination / "report.html", results, sections.tables, sections.skipped)
