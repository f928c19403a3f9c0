"""From a dataset to `Results`: check all that was asked, then fit each unit and the population."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from hazardlab.analysis.choosing import Models, choose_models, find_model
from hazardlab.analysis.fitting.batch import make_job, run_jobs
from hazardlab.analysis.model import Model, rivals
from hazardlab.analysis.options import Options
from hazardlab.analysis.population.chance import (
    describe_chance_sessions,
    find_chance_sessions,
    is_in_sessions,
)
from hazardlab.analysis.results import Results, describe_failures
from hazardlab.analysis.tables.reading import Dataset
from hazardlab.analysis.units import (
    refuse_simulated_among_real,
    split_into_units,
    trials_to_fit,
    unit_columns,
)
from hazardlab.analysis.words import listed, sentences
from hazardlab.protocols.errors import UserError, as_called, suggest


@dataclass(frozen=True)
class Plan:
    dataset: Dataset
    options: Options
    trials: pd.DataFrame  # those that are to be fitted
    models: dict[str, Model[Any]]
    notes: list[str]
    chance_sessions: pd.DataFrame | None = None  # given a formula


def plan_fits(dataset: Dataset, models: Models, options: Options, is_rehearsal: bool = False) -> Plan:
    """Refuses every mistake that shows before the work starts.

    Only a rehearsal of a study may pool simulated sessions with played ones.
    """
    chosen, on_models = _usable_models(dataset, models, options)
    trials, on_trials = trials_to_fit(dataset, options)
    _check_fixed(options.fix, chosen.values())
    notes = [as_called(note) for note in (*dataset.notes, *on_models, *on_trials)]
    plan = Plan(dataset, options, trials, chosen, notes)
    if not options.formulas:
        return plan
    if not is_rehearsal:
        refuse_simulated_among_real(dataset)
    return _plan_populations(plan)


def _plan_populations(plan: Plan) -> Plan:
    from hazardlab.analysis.population.design import check_formulas  # slow to import
    from hazardlab.analysis.population.formulas import list_variables

    dataset, formulas = plan.dataset, plan.options.formulas
    sessions = find_chance_sessions(dataset.task, plan.trials)
    note = describe_chance_sessions(dataset, sessions, list_variables(formulas))
    plan = replace(plan, chance_sessions=sessions, notes=[*plan.notes, note] if note else plan.notes)
    try:
        check_formulas(dataset, _select_population_trials(plan), plan.models.values(), formulas, plan.options)
    except UserError as error:
        raise UserError(sentences(str(error), note)) from None
    return plan


def _select_population_trials(plan: Plan) -> pd.DataFrame:
    if plan.chance_sessions is None or plan.chance_sessions.empty:
        return plan.trials
    return plan.trials[~is_in_sessions(plan.trials, plan.chance_sessions)]


def run_fits(plan: Plan) -> Results:
    dataset, options = plan.dataset, plan.options
    units = split_into_units(plan.trials, unit_columns(dataset.task, options))
    jobs, problems = {}, {}
    for unit, trials in units.items():
        for name, model in plan.models.items():
            if problem := _lacking(model, trials, on_every_trial=True):
                problems[unit, name] = f"it {problem}"
            else:
                jobs[unit, name] = make_job(dataset.task, model, trials, options)
    found, failed = run_jobs(jobs, options, "Fitting")
    failures = describe_failures(problems | failed)
    if not found:
        raise UserError("\n".join(["Nothing could be fitted.", *failures[:10]]))
    results = Results(dataset, options, units, plan.models, found, failures, plan.notes)
    return _with_populations(results, plan) if options.formulas else results


def fit_dataset(dataset: Dataset, models: Models, options: Options) -> Results:
    return run_fits(plan_fits(dataset, models, options))


def with_intervals(results: Results) -> Results:
    """Adds the profile-likelihood intervals that `fit` leaves out."""
    jobs = {
        (unit, name): replace(
            make_job(results.task, results.models[name], results.units[unit], results.options), fitted=fit
        )
        for (unit, name), fit in results.found.items()
        if fit.intervals is None
    }
    if not jobs:
        return results
    found, failed = run_jobs(jobs, results.options, "Intervals")
    failures = [*results.failures, *describe_failures(failed, "intervals")]
    return replace(results, found=results.found | found, failures=failures)


def with_models(results: Results, names: Sequence[str]) -> Results:
    """The results for these models alone, fitting those that have not been."""
    models = {
        name: results.models.get(name) or find_model(results.task, name).under(results.options.likelihood)
        for name in names
    }
    wanted = [(unit, name) for unit in results.units for name in names]
    jobs = {
        (unit, name): make_job(results.task, models[name], results.units[unit], results.options)
        for unit, name in wanted
        if name not in results.models and not _lacking(models[name], results.units[unit], on_every_trial=True)
    }
    found, failed = run_jobs(
        jobs, results.options, f"Fitting {', '.join(dict.fromkeys(name for _, name in jobs))}"
    )
    found |= results.found
    return replace(
        results,
        models=models,
        found={key: found[key] for key in wanted if key in found},
        failures=[*results.failures, *describe_failures(failed, "further fit")],
        populations={name: results.populations[name] for name in names if name in results.populations},
    )


def _with_populations(results: Results, plan: Plan) -> Results:
    from hazardlab.analysis.population.posterior import fit_populations  # slow to import

    options = results.options
    populations, failures = fit_populations(
        results.dataset, _select_population_trials(plan), results.models.values(), options.formulas, options
    )
    notes = dict.fromkeys(as_called(note) for one in populations.values() for note in one.notes)
    return replace(
        results,
        populations=populations,
        chance_sessions=plan.chance_sessions,
        notes=[*results.notes, *notes],
        failures=[*results.failures, *failures],
    )


def _usable_models(
    dataset: Dataset, models: Models, options: Options
) -> tuple[dict[str, Model[Any]], list[str]]:
    chosen, notes = choose_models(dataset.task, models, options.likelihood), []
    for name, model in list(chosen.items()):
        if problem := _lacking(model, dataset.trials):
            # A default set can do without a model or two, but not without most of them.
            if models or len(chosen) <= max(len(dataset.task.default_models) / 2, 1):
                raise UserError(f"The {name} model {problem}")
            notes.append(f"The {name} model was not fitted. It {problem}")
            del chosen[name]
    return chosen, [*notes, *_unranked(chosen)]


def _unranked(models: Mapping[str, Model[Any]]) -> Iterable[str]:
    ranked = rivals(models)
    for name, model in models.items():
        if name not in ranked:
            yield (
                f"The {name} model scores {listed(model.scores)}, so it is not ranked against "
                f"{listed(ranked)}, whose likelihood is that of {listed(models[ranked[0]].scores)}."
            )


def _lacking(model: Model[Any], trials: pd.DataFrame, on_every_trial: bool = False) -> str | None:
    for name in model.scores:
        if name not in trials:
            return f"scores the column {name}. Name yours with --column {name}=THEIRS."
    for name in model.needs:
        if name not in trials or (on_every_trial and trials[name].isna().any()):
            return (
                f"needs the column {name}. Name yours with --column {name}=THEIRS, "
                f"or give a constant with --value {name}=CONSTANT."
            )
    return None


def _check_fixed(fix: Mapping[str, float], models: Collection[Model[Any]]) -> None:
    for name, value in fix.items():
        named = {model.name: parameter for model in models if (parameter := model.parameter(name))}
        if not named:
            known = dict.fromkeys(parameter.name for model in models for parameter in model.parameters)
            raise UserError(f"None of these models has a parameter '{name}'. {suggest(name, known)}")
        for model, parameter in named.items():
            parameter.check(value, model)
