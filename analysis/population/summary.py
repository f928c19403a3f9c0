"""A population's posterior as tables."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from hazardlab.analysis.population.chains import CHAIN_COUNT
from hazardlab.analysis.population.estimable import is_number
from hazardlab.analysis.population.hierarchy import Hierarchy
from hazardlab.analysis.population.sampler import Posterior

LOWER, UPPER = 0.025, 0.975
QUANTILES = (0.5, LOWER, UPPER)
MOST_NUMBERS_AS_CELLS = 4  # a numeric variable with more values than this is held at its mean


@dataclass(frozen=True)
class Population:
    """The posterior of one model's parameters over a study's participants.

    Attributes
    ----------
    effects
        Each term on its parameter's link scale: the posterior `mean` and `sd`, the 95% interval from
        `lower` to `upper`, the probability that it is positive, and the diagnostics `ess`, `ess_tail`,
        `r_hat` and `mcse`.
    cells
        The value for a typical person in each cell of the design, in the parameter's own units.
    pooled
        Each participant's partly pooled values, in the parameters' own units.
    draws
        The Markov chains' draws of the effects.
    log_evidence, log_evidence_se
        The log of the probability of everyone's responses under this model, and its Monte Carlo error.
    centres
        The value from which each centred variable is measured.
    links, variables
        Each parameter's link, and the variables on which it depends.
    """

    model: str
    formulas: list[str]
    n_participants: int
    log_evidence: float
    log_evidence_se: float
    notes: list[str]
    centres: dict[str, float]
    links: dict[str, str]
    variables: dict[str, list[str]]
    effects: pd.DataFrame
    cells: pd.DataFrame
    pooled: pd.DataFrame
    draws: pd.DataFrame


def effects_table(hierarchy: Hierarchy, posterior: Posterior) -> pd.DataFrame:
    draws = np.array(list(hierarchy.named(posterior.draws).values()))
    diagnostics, sd = posterior.diagnostics, draws.std(axis=1, ddof=1)
    lower, upper = np.quantile(draws, [LOWER, UPPER], axis=1)
    columns = {"mean": draws.mean(axis=1), "sd": sd, "lower": lower, "upper": upper}
    table = pd.DataFrame(columns | {"p_positive": (draws > 0).mean(axis=1)}, diagnostics.index)
    table[["ess", "ess_tail"]] = diagnostics[["ess", "ess_tail"]].round().astype(int)
    table["r_hat"] = diagnostics["r_hat"]
    table["mcse"] = sd * np.hypot(diagnostics["mcse"], diagnostics["emulation_error"])
    return table.reset_index()


def cells_table(hierarchy: Hierarchy, posterior: Posterior) -> pd.DataFrame:
    design, tables = hierarchy.design, []
    for parameter in hierarchy.parameters:
        variables = design.variables_of(parameter.name)
        cells = design.cells[["participant", *variables]].copy()
        for name in variables:
            is_slope = is_number(cells[name]) and name not in design.get_formula(parameter.name).as_labels
            if is_slope and cells[name].nunique() > MOST_NUMBERS_AS_CELLS:
                cells[name] = design.centres.get(name, cells[name].mean())
        if variables:
            table = cells.groupby(variables, observed=True)["participant"].nunique().reset_index(name="n")
        else:
            table = pd.DataFrame({"n": [cells["participant"].nunique()]})
        matrix = design.matrix(parameter.name, table).to_numpy()
        # Any terms of the sessions' order come last. They are centred, so omitting them averages over them.
        columns = hierarchy.columns_of(parameter.name)[: matrix.shape[1]]
        linked = posterior.draws.coefficients[:, columns] @ matrix.T
        table[["estimate", "lower", "upper"]] = parameter.from_link(np.quantile(linked, QUANTILES, axis=0).T)
        tables.append(table.assign(parameter=parameter.name))
    table = pd.concat(tables, ignore_index=True)
    variables = [name for name in design.cells.columns if name in table]
    return table[["parameter", *variables, "n", "estimate", "lower", "upper"]]


def pooled_table(hierarchy: Hierarchy, posterior: Posterior) -> pd.DataFrame:
    """A parameter without conditions has one row a person, with the conditions empty."""
    design, cell_rows, names, quantiles = hierarchy.design, [], [], []
    for index, layout in enumerate(hierarchy.layouts.values()):
        linked = np.quantile(posterior.values[:, :, index], QUANTILES, axis=0).astype(float)
        for value, which in enumerate(layout.parameter):
            parameter = hierarchy.parameters[which]
            cell_rows.append(layout.cells[np.argmax(layout.of_cell[:, which] == value)][0])
            names.append(parameter.name)
            quantiles.append(parameter.from_link(linked[:, value]))
    conditions = [c for c in design.conditions if any(c in design.conditions_of(name) for name in set(names))]
    table = design.cells.iloc[cell_rows][["participant", *conditions]].reset_index(drop=True)
    for condition in conditions:
        applies = np.array([condition in design.conditions_of(name) for name in names], bool)
        table[condition] = table[condition].where(applies)
    table["parameter"] = names
    table[["estimate", "lower", "upper"]] = np.array(quantiles)
    return table


def draws_table(model: str, hierarchy: Hierarchy, posterior: Posterior) -> pd.DataFrame:
    indices = np.arange(len(posterior.values))
    chain, iteration = np.divmod(indices, len(indices) // CHAIN_COUNT)
    counters = {".chain": chain + 1, ".iteration": iteration + 1, ".draw": indices + 1}
    terms = hierarchy.named(posterior.draws)
    return pd.DataFrame(counters | {f"{model} {name} {term}": draws for (name, term), draws in terms.items()})
