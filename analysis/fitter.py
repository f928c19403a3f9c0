"""`fit`: from files to fitted models."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import Any

import pandas as pd

from hazardlab.analysis.choosing import Models
from hazardlab.analysis.declared import Declared, PrimaryTest, apply_declared
from hazardlab.analysis.fits import Plan, plan_fits, run_fits
from hazardlab.analysis.options import Options
from hazardlab.analysis.output import fit_provenance, record_destination, result_names, write_results
from hazardlab.analysis.publishing.folder import publishing
from hazardlab.analysis.results import Results
from hazardlab.analysis.tables.adapting import Reading
from hazardlab.analysis.tables.reading import read_dataset
from hazardlab.analysis.tables.sources import Source
from hazardlab.analysis.words import count
from hazardlab.protocols.errors import suggest

Sources = Source | Iterable[Source]


def read_trials(
    sources: Sources,
    *,
    exclude: Sequence[str] = (),
    where: Mapping[str, str] | None = None,
    columns: Mapping[str, str] | None = None,
    values: Mapping[str, object] | None = None,
    recode: Mapping[str, Mapping[object, object]] | None = None,
    right: str | int | None = None,
    task: str | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """The checked trial table, in order, with the practice trials and every column of the input.

    Parameters
    ----------
    sources
        A data folder, a log, a trial table or a DataFrame, or a list of them.
    exclude, where, columns, values, recode, right, task, encoding
        As in `fit`.

    Examples
    --------
    >>> trials = analysis.read_trials("data")
    >>> trials.groupby("participant")["response_time"].median()
    """
    reading, _ = split_keywords(locals())
    return read_dataset(sources, reading).trials


def fit(
    sources: Sources,
    models: Models = None,
    *,
    formulas: Sequence[str] | str = (),
    per: Sequence[str] | str = (),
    fix: Mapping[str, float] | None = None,
    likelihood: str = "sequential",
    runs: int | None = None,
    effort: float = 1,
    practice: bool = False,
    declared: bool = True,
    exclude: Sequence[str] = (),
    where: Mapping[str, str] | None = None,
    columns: Mapping[str, str] | None = None,
    values: Mapping[str, object] | None = None,
    recode: Mapping[str, Mapping[object, object]] | None = None,
    right: str | int | None = None,
    task: str | None = None,
    encoding: str | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    seed: int = 0,
    out: str | Path | None = None,
    progress: bool = False,
) -> Results:
    """Fit models to each participant and, given a formula, to the population.

    Parameters
    ----------
    sources
        A data folder, a log, a trial table or a DataFrame, or a list of them.
    models
        Names, or instances of your own. The task's default set unless given.
    formulas
        One for each parameter of interest, such as "adaptivity ~ group * drug + age".
    per
        Conditions, such as "drug". Each participant is fitted once for each level.
    fix
        Parameters to hold in every model that has them, such as {"lapse": 0.01}.
    likelihood
        "sequential" is the true one, and "paper" the published one, for the models that have both.
    runs
        Simulated runs behind a reported likelihood. By default, as many as it needs.
    effort
        Multiplies the search's budget, up to 25, to check an optimum.
    practice
        Whether to fit the practice trials too.
    declared
        Whether a study's exclusion rules apply to its logs.
    exclude
        Participants ("007") or sessions ("007/2") to leave out, on the record.
    where
        Read only the rows of a table that have these values, such as {"screen": "response"}.
    columns
        A table's names for hazardlab's columns, such as {"choice": "key_resp.keys"}.
    values
        Constants for columns that a table lacks, such as {"feedback": 0}.
    recode
        Translations of a table's codes, such as {"phase": {"test": "main"}}.
    right
        Which of a table's two codes means right.
    task
        The task's name, if a folder holds more than one.
    encoding
        Of text files that are not Unicode, such as "cp1250".
    jobs
        Processes to use. All cores unless given.
    scheduler
        The address of a Dask scheduler to run on.
    seed
        One seed gives one result, whatever `jobs` is.
    out
        A folder for the results and the cache of fits. Without one, nothing is written.
    progress
        Whether to show progress bars.

    Returns
    -------
    Results
        With the tables `fits` and `trials` and, given a formula, `effects`, `cells`, `pooled`, `draws` and
        `evidence`. Check its `failures`, because one failed fit raises nothing.

    Examples
    --------
    >>> results = analysis.fit("data", "descriptive", formulas="adaptivity ~ group")
    >>> results.effects
    """
    reading, options = split_keywords(locals())
    request = read_request(sources, models, reading, options, declared=declared, exclusions_only=True)
    plan = plan_request(request, options)
    if not out:
        return note_pooling(attach_declaration(run_fits(plan), request))
    with publishing(out, "fit", result_names(options), inputs=plan.dataset.inputs) as draft:
        results = note_pooling(attach_declaration(run_fits(plan), request))
        write_results(results, draft)
        draft.about |= fit_provenance(results, **asdict(reading), declared=declared)
        draft.is_incomplete = bool(results.failures)
    return record_destination(results, draft)


def read_request(
    sources: Sources,
    models: Models,
    reading: Reading,
    options: Options,
    *,
    declared: bool,
    exclusions_only: bool,
) -> Declared:
    """Read the data and, if `declared`, apply what their study declared."""
    sources = [sources] if isinstance(sources, Source) else list(sources)
    dataset = read_dataset(sources, reading)
    if not declared:
        return Declared(dataset, models, options.formulas, None)
    return apply_declared(sources, dataset, models, options, reading, exclusions_only=exclusions_only)


def plan_request(request: Declared, options: Options) -> Plan:
    options = replace(options, formulas=request.formulas)
    return plan_fits(request.dataset, request.models, options, request.is_rehearsal)


def attach_declaration(results: Results, declared: Declared) -> Results:
    """Add the declaration, and a failure if its primary test is absent from the fitted effects."""
    declaration, failures = declared.declaration, [*declared.failures, *results.failures]
    if declaration and (primary := declaration.primary):
        effects = results.effects.reindex(columns=list(PrimaryTest._fields))
        if primary not in effects.itertuples(index=False, name=None):
            message = f"The declared primary test ({primary.term} on {primary.parameter}) has no result."
            failures.append(message)
            if primary.model in results.populations:  # the posterior lacks only this term
                declaration = replace(
                    declaration, primary=None, departures=[*declaration.departures, message]
                )
    return replace(results, declaration=declaration, failures=failures)


def note_pooling(results: Results) -> Results:
    """Add a note if browser sessions were fitted together with others."""
    sessions = results.dataset.sessions
    browser_count = int(sessions["browser"].fillna(False).sum())
    if browser_count in (0, len(sessions)):
        return results
    note = (
        f"These results pool {count(browser_count, 'browser session')} with "
        f"{count(len(sessions) - browser_count, 'other session')}. Stimulus size and timing are less exact "
        "in a browser, which can confound a comparison of groups or conditions."
    )
    return replace(results, notes=[*results.notes, note])


def split_keywords(keywords: Mapping[str, Any]) -> tuple[Reading, Options]:
    """Those that say how to read, and those that say how to fit. None stands for the default."""
    for_reading, for_fitting = ([field.name for field in fields(kind)] for kind in (Reading, Options))
    for name in keywords.keys() - {*for_reading, *for_fitting, "sources", "models", "declared"}:
        raise TypeError(f"There is no keyword '{name}'. {suggest(name, [*for_fitting, *for_reading])}")
    given = {name: value for name, value in keywords.items() if value is not None}
    return (
        Reading(**{name: given[name] for name in for_reading if name in given}),
        Options(**{name: given[name] for name in for_fitting if name in given}),
    )
