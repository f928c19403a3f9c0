"""Refusing a formula that the design cannot answer, with the cause."""

from itertools import product

import numpy as np
import pandas as pd

from hazardlab.analysis.population.formulas import Formula
from hazardlab.analysis.words import count, listed
from hazardlab.protocols.errors import UserError

LEAST_PEOPLE = 5
LEAST_PER_CELL = 3
LEAST_SPARE_PEOPLE = 3  # beyond the terms that differ between people, to show how much people vary
MOST_LEVELS = 50


def is_number(column: pd.Series) -> bool:
    return bool(pd.api.types.is_float_dtype(column))


def is_categorical(column: pd.Series, formula: Formula) -> bool:
    """A number with two values, such as 0 and 1, codes two groups."""
    return column.name in formula.as_labels or not is_number(column) or column.nunique() == 2


def check_people(cells: pd.DataFrame) -> None:
    people = cells["participant"].nunique()
    if people < LEAST_PEOPLE:
        raise UserError(
            f"A formula needs at least {LEAST_PEOPLE} participants, and the data have {people}. "
            "Leave it out to fit each person alone."
        )


def check_cells(formula: Formula, cells: pd.DataFrame) -> None:
    """Every combination of levels that has a term of its own needs people."""
    start = f'The formula "{formula.text}" cannot be answered:'
    for name in formula.variables:
        levels = cells[name].unique()
        if len(levels) < 2:
            raise UserError(f"{start} {name} is {levels[0]} for everyone. Leave it out.")
        if len(levels) > MOST_LEVELS and (name in formula.as_labels or not is_number(cells[name])):
            raise UserError(
                f"{start} {name} has {len(levels)} different labels, such as '{levels[0]}', and the limit is "
                f"{MOST_LEVELS}. If it is meant to be a number, make every cell a plain number."
            )
    for term in formula.terms:
        factors = [name for name in term if is_categorical(cells[name], formula)]
        if not factors:
            continue
        people = cells.drop_duplicates(["participant", *factors]).value_counts(factors)
        for levels in product(*(cells[name].unique() for name in factors)):
            found = int(people.get(levels, 0))
            where = " and ".join(f"{name} is {level}" for name, level in zip(factors, levels, strict=True))
            if found == 0:
                raise UserError(
                    f"{start} there is nobody for whom {where}, so the effects of {listed(factors)} cannot "
                    "be told apart. Collect that cell, or leave out their interaction."
                )
            if found < LEAST_PER_CELL:
                raise UserError(
                    f"{start} {where} for only {count(found, 'participant')}, and each cell needs at least "
                    f"{LEAST_PER_CELL}. Check the labels, collect more, or simplify the formula."
                )


def check_matrix(formula: Formula, matrix: pd.DataFrame, participants: pd.Series) -> None:
    start = f'The formula "{formula.text}" cannot be answered:'
    is_between = matrix.groupby(participants.to_numpy()).nunique().max() == 1
    needed = int(is_between.sum()) + LEAST_SPARE_PEOPLE
    if participants.nunique() < needed:
        raise UserError(
            f"{start} its terms need at least {needed} participants, and the data have "
            f"{participants.nunique()}. Simplify the formula."
        )
    columns = matrix.to_numpy() / np.maximum(np.linalg.norm(matrix, axis=0), 1e-300)
    for index in range(1, columns.shape[1]):
        earlier, column = columns[:, :index], columns[:, index]
        shares = np.linalg.lstsq(earlier, column)[0]
        if np.linalg.norm(column - earlier @ shares) < 1e-6:
            others = [
                str(term) for term in matrix.columns[:index][np.abs(shares) > 1e-6] if term != "Intercept"
            ]
            raise UserError(
                f"{start} {matrix.columns[index]} is confounded with {listed(others) or 'the intercept'}. In "
                "these data one follows from the other, so their effects cannot be told apart. Leave one out."
            )
