"""From a dataset and formulas to each model's population."""

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from hazardlab.analysis.fitting.batch import derive_seed
from hazardlab.analysis.fitting.executors import failure_reason, progress_bars
from hazardlab.analysis.model import Model, MonteCarloModel
from hazardlab.analysis.options import Options
from hazardlab.analysis.population import cache, summary
from hazardlab.analysis.population.chains import CHAIN_COUNT
from hazardlab.analysis.population.design import Design, Withheld, free_parameters, split_into_cells
from hazardlab.analysis.population.emulator import build_scale_tables
from hazardlab.analysis.population.hierarchy import Hierarchy
from hazardlab.analysis.population.likelihoods import ExactLikelihood, SimulatedLikelihood
from hazardlab.analysis.population.person import Person
from hazardlab.analysis.population.sampler import DRAW_COUNT, Posterior, Sampler, Standard
from hazardlab.analysis.population.summary import Population
from hazardlab.analysis.population.workers import Workers
from hazardlab.analysis.tables.reading import Dataset
from hazardlab.analysis.task import TaskAnalysis
from hazardlab.analysis.words import listed

# A posterior is worked on until it meets the aim, and withheld unless it meets the requirement.
AIM, REQUIREMENT = Standard(1.01, 800, 0.1), Standard(1.01, 400, 0.2)
# A model without a formula is there for its evidence, whose error is stated, and needs less.
EVIDENCE_AIM, EVIDENCE_REQUIREMENT = Standard(1.01, 400, 0.3), Standard(1.1, 40, math.inf)


def fit_populations(
    dataset: Dataset,
    trials: pd.DataFrame,
    models: Iterable[Model[Any]],
    formulas: Sequence[str],
    options: Options,
) -> tuple[dict[str, Population], list[str]]:
    """Each model's population, and the reason for each that has none.

    All models see the same people, so that their evidence can be compared. One that has no parameter with a
    formula only pools.
    """
    models = list(models)
    design, parts = split_into_cells(dataset, trials, formulas, models, options.per)
    populations, failures = {}, []
    for model in models:
        place = cache.place_of(dataset.task, model, design, parts, options)
        try:
            population = cache.load(place) if place else None
            if population is None:
                population = fit_population(dataset.task, model, design, parts, options)
                if place:
                    cache.save(population, place)
            populations[model.name] = population
        except Exception as error:  # one model's failure, a user's own above all, must not cost the others
            failures.append(f"The population of {model.name}: {failure_reason(error)}")
    return populations, failures


def fit_population(
    task: TaskAnalysis[Any],
    model: Model[Any],
    design: Design,
    parts: Sequence[pd.DataFrame],
    options: Options,
) -> Population:
    """`parts` has the trials of each of the design's cells."""
    with matched_people(task, model, design, parts, options) as (sampler, notes):
        hierarchy = sampler.hierarchy
        names = [parameter.name for parameter in hierarchy.parameters]
        formulas = [formula.text for name, formula in design.formulas.items() if name in names]
        posterior = sampler.run(_scale_aim(AIM if formulas else EVIDENCE_AIM, options.effort))
    requirement = REQUIREMENT if formulas else EVIDENCE_REQUIREMENT
    if not posterior.meets(requirement):
        raise Withheld(_explain_withheld(posterior, requirement))
    tables = [
        make(hierarchy, posterior)
        for make in (summary.effects_table, summary.cells_table, summary.pooled_table)
    ]
    for table in tables:
        table.insert(0, "model", model.name)
    tables.append(summary.draws_table(model.name, hierarchy, posterior))
    if not posterior.meets(REQUIREMENT):
        tables = [table.head(0) for table in tables]
        notes.append(
            f"For {model.name}, which has no formula, only the evidence is given. To estimate its "
            f'parameters too, give one of them a formula, such as "{names[0]} ~ 1".'
        )
    notes += _describe_order_terms(hierarchy)
    return Population(
        model.name,
        formulas,
        len(sampler.people),
        posterior.log_evidence,
        posterior.log_evidence_se,
        [*design.notes, *notes],
        design.centres,
        {parameter.name: parameter.population_prior.link.name for parameter in hierarchy.parameters},
        {name: design.variables_of(name) for name in names},
        *tables,
    )


@contextmanager
def matched_people(
    task: TaskAnalysis[Any],
    model: Model[Any],
    design: Design,
    parts: Sequence[pd.DataFrame],
    options: Options,
) -> Iterator[tuple[Sampler, list[str]]]:
    """A sampler whose people have their Gaussian likelihoods, and notes on any parameter that is held."""
    free, held, notes = free_parameters(task, model, design, parts, dict(options.fix))
    hierarchy = Hierarchy(design, free)
    is_simulated = isinstance(model, MonteCarloModel)
    likelihood_class, tables = (
        SimulatedLikelihood if is_simulated else ExactLikelihood,
        build_scale_tables(free),
    )

    def build_likelihood(rows: Iterable[int]) -> ExactLikelihood:
        return likelihood_class(
            model, task.prepare(pd.concat([parts[row] for row in rows])), free, held, tables
        )

    people = [
        Person(
            layout,
            [build_likelihood(rows) for rows in layout.cells],
            derive_seed(options.seed, "population", model.name, participant),
        )
        for participant, layout in hierarchy.layouts.items()
    ]
    # Very roughly. A cell costs as much as a thousand trials before any of its own.
    seconds = (sum(map(len, parts)) + 1000 * len(parts)) * (1e-3 if is_simulated else 3e-5)
    rng = np.random.default_rng(derive_seed(options.seed, "population", model.name))
    with progress_bars(shown=options.progress) as progress, threadpool_limits(1):
        title = f"Population of {model.name}"
        workers = Workers(options, seconds, progress, progress.add_task(title), title)
        yield Sampler(hierarchy, people, workers, rng), notes
        progress.update(workers.bar, description=title)


def _scale_aim(aim: Standard, effort: float) -> Standard:
    """Effort multiplies the information. The draws that are kept cannot be worth more than their number."""
    return aim._replace(
        min_ess=min(aim.min_ess * effort, 0.75 * CHAIN_COUNT * DRAW_COUNT),
        max_emulation_error=aim.max_emulation_error / math.sqrt(effort),
        max_thinning=round(aim.max_thinning * effort),
        max_point_factor=aim.max_point_factor * effort,
        max_trainings=aim.max_trainings + round(math.log2(effort)),
    )


def _describe_order_terms(hierarchy: Hierarchy) -> list[str]:
    design = hierarchy.design
    adjusted = [
        name
        for name, term in hierarchy.terms
        if term in design.order and "session" not in design.variables_of(name)
    ]
    conditions = dict.fromkeys(condition for name in adjusted for condition in design.conditions_of(name))
    if not conditions:
        return []
    return [f"The order of {listed(conditions)} is unbalanced, so the effects are adjusted for session."]


def _explain_withheld(posterior: Posterior, standard: Standard) -> str:
    table = posterior.diagnostics
    if posterior.has_converged(standard):
        parameter, term = table.index[int(table["emulation_error"].argmax())]
        problem = (
            f"the error of the likelihoods moves {term} of {parameter} by "
            f"{table['emulation_error'].max():.2f} SD, and the limit is {standard.max_emulation_error}"
        )
    else:
        parameter, term = table.index[int(table[["ess", "ess_tail"]].min(axis="columns").argmin())]
        problem = (
            f"the chains did not converge. R-hat reaches {table['r_hat'].max():.3f} (limit "
            f"{standard.max_r_hat}), and {term} of {parameter} has an ESS of {posterior.min_ess:.0f} "
            f"(minimum {standard.min_ess})"
        )
    return (
        f"its posterior is withheld, because {problem}. That happens when the data fit two very different "
        "values of a parameter. Raise --effort, hold the parameter with --fix, or name fewer conditions."
    )
