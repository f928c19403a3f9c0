"""One effect as a sentence, with its size in units that a reader knows."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from hazardlab.analysis.report.terms import Factor, cells_of, factors_of, held_variables, ratio_of, scale_of
from hazardlab.analysis.units import level_name
from hazardlab.analysis.words import capitalised, listed, rounded, spelled

if TYPE_CHECKING:  # the population model is slow to import, and most reports have none
    from hazardlab.analysis.population.summary import Population

NOUNS = ("group", "condition", "arm", "cohort")  # as in "the patient group"


def effect_sentence(effect: Any, population: Population, name: str) -> str:
    """`effect` is a row of `effects`, and `name` its parameter in words."""
    term, parameter = effect["term"], effect["parameter"]
    factors, held = factors_of(term, population, parameter), held_variables(term, population, parameter)
    subject, up, down, comparison = _clause(factors, name, term)
    where = f"{listed(_place(*pair) for pair in held.items())}, " if held else ""
    sign = int(effect["lower"] > 0) - int(effect["upper"] < 0)
    if sign:
        claim = f"{subject} was {up if sign > 0 else down}{comparison}"
    else:
        claim = f"{subject} was not credibly {up} or {down}{comparison}"
    typical = _typical_values(factors, held, cells_of(population, parameter), population.variables[parameter])
    return f"{capitalised(where + claim)}{_size(effect, population, factors, sign)}.{typical}"


def ratios(effect: Any) -> list[str]:
    """The exponentials of an effect and of its interval's ends, with enough decimals to tell them apart."""
    values = np.exp([effect["mean"], effect["lower"], effect["upper"]])
    smallest = max(min(values[2] - values[1], values[1]), 1e-9)
    return [f"{value:,.{max(2, 1 - math.floor(math.log10(smallest)))}f}" for value in values]


def _size(effect: Any, population: Population, factors: list[Factor], sign: int) -> str:
    """`sign` is the direction that the sentence has stated, or 0."""
    slopes = [spelled(factor.variable) for factor in factors if not factor.level]
    per_unit = f" for each unit of {listed(slopes)}" if slopes else ""
    ratio, scale = ratio_of(population, effect["parameter"]), scale_of(population, effect["parameter"])
    is_plain = len(factors) in (1, 2)
    if ratio and is_plain:
        size, low, high = ratios(effect)
        nested = "ratio of the two " + ratio.replace("ratio", "ratios")
        start = f": the {ratio if len(factors) == 1 else nested} was"
    else:
        flip = sign if sign and is_plain else 1
        ends = sorted([flip * effect["lower"], flip * effect["upper"]])
        size, (low, high) = f"{rounded(flip * effect['mean'])} {scale}".strip(), map(rounded, ends)
        start = ": the estimate was" if not is_plain else ", by" if sign else ": the difference was"
    return f"{start} {size}{per_unit} (95% credible interval {low} to {high})"


def _clause(factors: list[Factor], name: str, term: str) -> tuple[str, str, str, str]:
    """What is described, the words for a positive and a negative effect, and what it is compared across."""
    if len(factors) == 1:
        return name, "higher", "lower", _across(factors[0])
    if len(factors) == 2:
        first, second = factors
        detail = f" ({second.level} against {second.reference})" if second.level else ""
        subject = f"the effect of {spelled(second.variable)}{detail} on {name}"
        return subject, "more positive", "more negative", _across(first)
    named = f"interaction of {listed(factor.label for factor in factors)}" if factors else f"term {term}"
    return f"the {named} for {name}", "positive", "negative", ""


def _across(factor: Factor) -> str:
    if factor.level:
        return f" {_place(factor.variable, factor.level)} than {_place(factor.variable, factor.reference)}"
    return f" at higher values of {spelled(factor.variable)}"


def _place(variable: str, level: str) -> str:
    """Such as "in the patient group", "in session 2", "at age 35" or "for drug “verum”"."""
    is_number = level.lstrip("-").replace(".", "", 1).isdigit()
    if variable in (*NOUNS, "session") and (is_number or len(level) == 1):
        return f"in {variable} {level}"
    if variable in NOUNS:
        return f"in the {level} {variable}"
    return f"at {spelled(variable)} {level}" if is_number else f"for {spelled(variable)} “{level}”"


def _typical_values(
    factors: list[Factor], held: dict[str, str], cells: pd.DataFrame, variables: list[str]
) -> str:
    if len(factors) != 1 or not factors[0].level:
        return ""
    for name, value in held.items():
        cells = cells[cells[name].map(level_name) == value]
    variable, level, reference = factors[0]
    own, other = (cells[cells[variable].map(level_name) == name] for name in (level, reference))
    context = [name for name in variables if name != variable]
    if (
        len(own) != 1
        or len(other) != 1
        or own[context].to_numpy().tolist() != other[context].to_numpy().tolist()
    ):
        return ""
    first, second = (rounded(cell["estimate"].iloc[0]) for cell in (own, other))
    return f" For a typical person, that is {first} against {second}."
