"""What each term of a formula compares, and on which scale."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from hazardlab.analysis.units import level_name
from hazardlab.analysis.words import capitalised, listed, spelled

if TYPE_CHECKING:  # the population model is slow to import, and most reports have none
    from hazardlab.analysis.population.summary import Population

NO_EFFECTS = r"Intercept$|sd_participant(?:$|\[)|sd_condition$|correlation\["
LEVEL = re.compile(r"(?:C\()?([^()\[\]]+)\)?\[(T\.)?(.*)\]")
SCALES = {"none": "", "log": "log units", "logit": "log-odds", "logit of twice the value": "log-odds"}
RATIOS = {
    "none": "",
    "log": "ratio",
    "logit": "odds ratio",
    "logit of twice the value": "odds ratio of twice the rate",
}


class Factor(NamedTuple):
    """One part of a term: a level against the reference level, or a slope, which has neither."""

    variable: str
    level: str = ""
    reference: str = ""

    @property
    def label(self) -> str:
        name = spelled(self.variable)
        return f"{name} ({self.level} vs {self.reference})" if self.level else f"{name} (per unit)"


def effects_of(population: Population, parameter: str) -> pd.DataFrame:
    """Those of its variables, and so without any adjustment for the order of sessions."""
    effects = population.effects[population.effects["parameter"] == parameter]
    is_order = np.array([is_order_term(term, population, parameter) for term in effects["term"]], bool)
    return effects[~effects["term"].str.match(NO_EFFECTS) & ~is_order]


def is_order_term(term: str, population: Population, parameter: str) -> bool:
    return _parts(term)[0][0] == "session" and "session" not in population.variables[parameter]


def cells_of(population: Population, parameter: str) -> pd.DataFrame:
    return population.cells[population.cells["parameter"] == parameter]


def scale_of(population: Population, parameter: str) -> str:
    link = population.links[parameter]
    return SCALES.get(link, link)


def ratio_of(population: Population, parameter: str) -> str:
    """What the exponential of an effect is. Empty if effects are plain differences."""
    return RATIOS.get(population.links[parameter], "")


def factors_of(term: str, population: Population, parameter: str) -> list[Factor]:
    """What a term compares. Empty if it is no plain difference, slope or interaction of them."""
    factors = []
    for variable, level, is_contrast in _parts(term):
        if variable not in population.variables[parameter]:
            return []
        if is_contrast:
            factors.append(Factor(variable, level, _reference(variable, population, parameter)))
        elif not level:
            factors.append(Factor(variable))
    return factors


def _parts(term: str) -> list[tuple[str, str, bool]]:
    """Each variable, its level if it has one, and whether that level is set against the reference."""
    parts = []
    for part in re.split(r":(?![^\[]*\])", term):
        match = LEVEL.fullmatch(part)
        parts.append((match[1], match[3].removesuffix(".0"), bool(match[2])) if match else (part, "", False))
    return parts


def _within(term: str) -> dict[str, str]:
    """The levels within which a nested term, such as group[control]:drug[T.verum], holds."""
    return {variable: level for variable, level, is_contrast in _parts(term) if level and not is_contrast}


def _reference(variable: str, population: Population, parameter: str) -> str:
    """The one level that has no term of its own."""
    parts = {part for term in effects_of(population, parameter)["term"] for part in _parts(term)}
    levels = cells_of(population, parameter)[variable].map(level_name)
    return next((level for level in levels if (variable, level, True) not in parts), "its reference")


def term_label(term: str, population: Population, parameter: str) -> str:
    factors = factors_of(term, population, parameter)
    if not factors:
        return term
    label = capitalised(" × ".join(factor.label for factor in factors))
    return label + describe_held_variables(term, population, parameter)


def describe_held_variables(term: str, population: Population, parameter: str) -> str:
    """Such as ", at drug = placebo". Empty if the term holds everywhere."""
    held = held_variables(term, population, parameter)
    return f", at {listed(f'{spelled(name)} = {level}' for name, level in held.items())}" if held else ""


def held_variables(term: str, population: Population, parameter: str) -> dict[str, str]:
    """Where a term holds. Part of an interaction holds only where its other variables are 0."""
    own = {factor.variable for factor in factors_of(term, population, parameter)}
    if not own:
        return {}
    held = _within(term)
    for wider in effects_of(population, parameter)["term"]:
        if own < {variable for variable, _, _ in _parts(wider)}:
            held |= {
                other.variable: other.reference or f"{population.centres.get(other.variable, 0):g}"
                for other in factors_of(wider, population, parameter)
                if other.variable not in own
            }
    return held


def intercept_label(population: Population, parameter: str) -> str:
    """Whom the intercept describes: each variable's reference level, or the value at which it is centred."""
    places = {
        factor.variable: factor.reference or f"{population.centres.get(factor.variable, 0):g}"
        for term in effects_of(population, parameter)["term"]
        for factor in factors_of(term, population, parameter)
    }
    if not places or set(places) != set(population.variables[parameter]):
        return "Intercept"
    where = ", ".join(f"{spelled(variable)}: {level}" for variable, level in places.items())
    return f"{capitalised(where)} (intercept)"
