"""Simulated studies of two groups in two conditions, whose true effects are known."""

import numpy as np
import pandas as pd

from hazardlab.analysis.options import Options
from hazardlab.analysis.population.chance import find_chance_sessions, is_in_sessions
from hazardlab.analysis.population.design import split_into_cells
from hazardlab.analysis.population.posterior import fit_population
from hazardlab.analysis.tables.adapting import Reading
from hazardlab.analysis.tables.reading import read_dataset
from hazardlab.analysis.task import find_task

TASK = find_task("triangles")
GROUP, DRUG, BOTH = "group[T.patient]", "drug[T.verum]", "group[T.patient]:drug[T.verum]"


def session(trials, rates, d_prime, rng):
    """A block for each hazard rate, with feedback on six trials in ten."""
    hazard = np.repeat(rates, trials // len(rates))
    right = np.cumsum(rng.random(len(hazard)) < np.append(0.5, hazard[1:])) % 2 == 1
    sigma = 16 / d_prime
    return pd.DataFrame(
        {
            "trial": np.arange(1, len(hazard) + 1),
            "x": rng.normal(np.where(right, 8, -8), sigma).round(3),
            "separation": 16.0,
            "sigma": sigma,
            "hazard": hazard,
            "source": np.where(right, "right", "left"),
            "feedback": (np.arange(len(hazard)) // 10 % 5 % 2 == 0).astype(int),
        }
    )


def simulate(model, truth, people, trials, seed, drugs=("none", "verum"), missing=0.0, d_prime=2.44):
    """The trials, and each session's true values on the link scale.

    `truth` has each parameter's terms. One that it leaves out varies over its typical range. The order of
    the drugs and of the blocks is counterbalanced within each group, and `trials` is per session.
    """
    rng, model = np.random.default_rng(seed), TASK.model(model) if isinstance(model, str) else model
    terms = {}
    for parameter in model.parameters:
        low, high = parameter.population_prior.link.forward(np.array(parameter.typical))
        usual = {"Intercept": (low + high) / 2, "sd_participant": (high - low) / 4}
        terms[parameter.name] = usual | truth.get(parameter.name, {})
    tables, values = [], []
    for person in range(people):
        is_patient = person % 2
        own = {name: rng.normal(term["Intercept"], term["sd_participant"]) for name, term in terms.items()}
        order = drugs if person // 2 % 2 else drugs[::-1]
        for number, drug in enumerate(order[: 1 if rng.random() < missing else None], 1):
            is_verum = drug == "verum"
            linked = {
                name: rng.normal(own[name], term.get("sd_condition", 0))
                + term.get(GROUP, 0) * is_patient
                + term.get(DRUG, 0) * is_verum
                + term.get(BOTH, 0) * is_patient * is_verum
                for name, term in terms.items()
            }
            labels = {"participant": f"p{person:03}", "drug": drug}
            table = session(trials, (0.1, 0.9) if person // 4 % 2 else (0.9, 0.1), d_prime, rng)
            table = table.assign(**labels, session=str(number), group="patient" if is_patient else "control")
            natural = {p.name: float(p.from_link(linked[p.name])) for p in model.parameters}
            tables.append(table.assign(choice=model.play(TASK.prepare(table), natural, rng)["choice"]))
            values.append(labels | linked)
    return pd.concat(tables, ignore_index=True), pd.DataFrame(values)


def population(trials, model, *formulas, **options):
    """The posterior alone, without the separate fits that `analysis.fit` adds."""
    dataset = read_dataset(trials, Reading())
    model = dataset.task.model(model) if isinstance(model, str) else model
    is_at_chance = is_in_sessions(dataset.trials, find_chance_sessions(dataset.task, dataset.trials))
    design, parts = split_into_cells(dataset, dataset.trials[~is_at_chance], formulas)
    return fit_population(dataset.task, model, design, parts, Options(**{"jobs": 1} | options))
