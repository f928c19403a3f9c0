"""From formulas and the study's variables to a design: who was in which cell, and what predicts each cell."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from formulaic import model_matrix

from hazardlab.analysis.model import Model, Unidentified
from hazardlab.analysis.options import Options
from hazardlab.analysis.parameters import Parameter, Values
from hazardlab.analysis.population.estimable import (
    check_cells,
    check_matrix,
    check_people,
    is_categorical,
    is_number,
)
from hazardlab.analysis.population.formulas import Formula, merge_formulas, parse_formulas
from hazardlab.analysis.population.order import (
    encode_order,
    is_order_confounded,
    select_order_terms,
)
from hazardlab.analysis.tables.labels import natural_key
from hazardlab.analysis.tables.reading import Dataset
from hazardlab.analysis.task import TaskAnalysis
from hazardlab.analysis.units import level_name
from hazardlab.analysis.words import listed
from hazardlab.protocols.errors import UserError, suggest

MAX_VALUES_PER_PERSON = 60


class Withheld(UserError):
    """This model has no posterior that could be trusted. The other models are not affected."""


@dataclass(frozen=True)
class Design:
    cells: pd.DataFrame  # a row per participant and combination of conditions, with every variable
    order: pd.DataFrame  # for each cell, the terms of `session`, averaged over its sessions
    formulas: dict[str, Formula]  # those that were given, by parameter
    conditions: list[str]  # the variables that change within a participant
    centres: dict[str, float]  # of the numeric variables that are measured from their mean
    notes: list[str]

    def get_formula(self, parameter: str) -> Formula:
        """One without a formula gets all terms, or a true effect on it would be attributed to the others."""
        return self.formulas.get(parameter) or merge_formulas(self.formulas.values())

    def variables_of(self, parameter: str) -> list[str]:
        return self.get_formula(parameter).variables

    @property
    def unnamed_conditions(self) -> list[str]:
        """Those that are fitted apart, such as the tokens task's speeds, and that no formula names."""
        named = {name for formula in self.formulas.values() for name in formula.variables}
        return [name for name in self.conditions if name not in named]

    def conditions_of(self, parameter: str) -> list[str]:
        """Those between which a person's value of it may differ."""
        named = [name for name in self.variables_of(parameter) if name in self.conditions]
        return named + self.unnamed_conditions if self.formulas else []

    def list_group_variables(self, parameter: str) -> list[str]:
        """The categorical participant variables of its own formula, whose levels have their own SDs."""
        if parameter not in self.formulas:
            return []
        between = [name for name in self.variables_of(parameter) if name not in self.conditions]
        return [name for name in between if is_categorical(self.cells[name], self.formulas[parameter])]

    def matrix(self, parameter: str, rows: pd.DataFrame | None = None) -> pd.DataFrame:
        """A column for each term of the parameter's formula, and a row for each cell or each of `rows`."""
        rows, formula = self.cells if rows is None else rows, self.get_formula(parameter)
        if not formula.terms:
            return pd.DataFrame({"Intercept": 1.0}, index=rows.index)
        centres = {name: at for name, at in self.centres.items() if name not in formula.as_labels}
        rows = rows.assign(**{name: rows[name] - at for name, at in centres.items() if name in rows})
        rows = rows.assign(**{name: _relevel(rows[name], formula) for name in formula.references})
        predictors = formula.format_terms(formula.terms)
        return pd.DataFrame(model_matrix(predictors, rows[formula.variables], context={})).astype(float)

    def build_adjusted_matrix(self, parameter: str) -> pd.DataFrame:
        """`matrix`, followed by the terms of `session` where their order is unbalanced."""
        matrix, order = self.matrix(parameter), self.get_order(parameter)
        return matrix.join(select_order_terms(matrix, *order)) if order else matrix

    def get_order(self, parameter: str) -> tuple[pd.DataFrame, pd.Series, pd.Series] | None:
        """For each cell: the terms of `session`, the participant, and the parameter's condition.

        None if no order can bear on the parameter's effects.
        """
        conditions, participants = self.conditions_of(parameter), self.cells["participant"]
        if not conditions or "session" in conditions or self.order.empty:
            return None
        levels = self.cells.groupby(conditions, observed=True).ngroup()
        return self.order.groupby([participants, levels]).transform("mean"), participants, levels


def _relevel(column: pd.Series, formula: Formula) -> pd.Series:
    """With the formula's reference level first."""
    column, reference = column.astype("category"), formula.references[str(column.name)]
    levels = {level_name(level): level for level in column.cat.categories}
    if reference not in levels:
        raise UserError(
            f"In the formula \"{formula.text}\", {column.name} has no level '{reference}'. "
            f"{suggest(reference, levels)}"
        )
    return column.cat.reorder_categories([levels.pop(reference), *levels.values()])


def make_design(
    cells: pd.DataFrame, formulas: dict[str, Formula], order: pd.DataFrame | None = None
) -> Design:
    """`cells` has `participant` and the formulas' variables. It is refused if it cannot answer them."""
    variables = list(cells.columns.drop("participant"))
    cells = cells.assign(**{name: _as_variable(cells[name]) for name in variables})
    check_people(cells)
    conditions = [name for name in variables if cells.groupby("participant")[name].nunique().max() > 1]
    centres, notes = {}, []
    for name in variables:
        is_slope = any(name in f.variables and name not in f.as_labels for f in formulas.values())
        if is_slope and is_number(cells[name]) and not cells[name].min() <= 0 <= cells[name].max():
            centres[name] = float(f"{cells.drop_duplicates(['participant', name])[name].mean():.4g}")
            notes.append(
                f"{name} is treated as a number and centred at {centres[name]:g}, so the other terms hold at "
                f"that value. If its numbers are codes for groups, write C({name})."
            )
    design = Design(cells, cells[[]] if order is None else order, formulas, conditions, centres, notes)
    if formulas and (unnamed := listed(design.unnamed_conditions)):
        notes.append(
            f"No formula names {unnamed}. The population's effects are therefore averages over its levels."
        )
    for formula in formulas.values():
        check_cells(formula, cells)
        check_matrix(formula, design.matrix(formula.parameter), cells["participant"])
    return design


def split_into_cells(
    dataset: Dataset,
    trials: pd.DataFrame,
    texts: Sequence[str],
    models: Sequence[Model[Any]] = (),
    per: Sequence[str] = (),
) -> tuple[Design, list[pd.DataFrame]]:
    """The design, and the trials of each of its cells that all of these models can score."""
    formulas = parse_formulas(texts)
    named = [name for formula in formulas.values() for name in formula.variables]
    variables = list(dict.fromkeys([*named, *dataset.task.fitted_per[1:], *per]))
    trials, notes = _scorable(trials, models)
    table = pd.DataFrame({name: _column(dataset, trials, name) for name in variables}, index=trials.index)
    table.insert(0, "participant", trials["participant"].astype("str"))
    for name in variables:
        if len(unknown := table.loc[table[name].isna(), "participant"].unique()):
            notes.append(
                f"The population leaves out the trials without a value of {name}, which are from "
                f"{listed(unknown, most=30)}."
            )
    table = table.dropna()
    check_people(table)
    cell_indices = table.groupby(list(table), sort=False, observed=True).ngroup()
    rows = list(cell_indices.groupby(cell_indices).indices.values())
    sessions = trials["session"].astype("str")
    visits = table[["participant"]].assign(session=sessions, cell=cell_indices).drop_duplicates()
    cells = table.iloc[[own[0] for own in rows]].reset_index(drop=True)
    design = make_design(cells, formulas, encode_order(visits).groupby(visits["cell"]).mean())
    if pd.Series(sessions.unique()).str.contains(r"\d").all():  # only numbers and dates give an order
        notes += _describe_confounded_order(design)
    parts = [trials.loc[table.index[own]] for own in rows]
    return replace(design, notes=[*notes, *design.notes]), parts


def free_parameters(
    task: TaskAnalysis[Any], model: Model[Any], design: Design, parts: Sequence[pd.DataFrame], fix: Values
) -> tuple[list[Parameter], Values, list[str]]:
    """Those that vary over the population, the values of the rest, and notes on any that had to be held."""
    if not model.has_true_likelihood:
        raise Withheld(f"The paper's likelihood gives {model.name} no valid posterior. Use the default one.")
    held = {name: float(value) for name, value in fix.items() if model.parameter(name)}
    if list(model.parameters_for(task.prepare(parts[0]))) != list(model.parameters):
        raise Withheld(
            f"The parameters of {model.name} differ from person to person, so they cannot be pooled."
        )
    notes = []
    for name, items in _unidentified_in_everyone(task, model, design, parts, held).items():
        why, meanings = items[0].why, {item.narrows for item in items}
        if name in design.formulas:
            raise Withheld(f"No participant's data identify {name}, because {why}. Drop its formula.")
        held[name] = items[0].held_at
        notes.append(f"In the population, {name} of {model.name} is held at {held[name]:g}, because {why}.")
        for narrowed, where in sorted(filter(None, meanings))[:1]:
            if len(meanings) > 1 and narrowed in design.formulas:
                raise Withheld(
                    f"{narrowed} does not mean the same for everyone, because {why}: for some it holds only "
                    f"{where}. A difference in the design would look like an effect, so drop its formula."
                )
            notes.append(
                f"There {narrowed} holds only {where if len(meanings) == 1 else 'for what was met'}."
            )
    free = [parameter for parameter in model.parameters if parameter.name not in held]
    if not free:
        raise Withheld(f"Every parameter of {model.name} is held, so there is nothing to pool.")
    values = sum(
        design.cells.drop_duplicates(["participant", *design.conditions_of(p.name)])[
            "participant"
        ].value_counts()
        for p in free
    )
    if (most := pd.Series(values).max()) > MAX_VALUES_PER_PERSON:
        raise Withheld(
            f"These formulas give one participant {most} values of {model.name}'s parameters, and the "
            f"limit is {MAX_VALUES_PER_PERSON}. Name fewer conditions, or give some parameters a formula "
            'without them, such as "lapse ~ 1".'
        )
    return free, held, notes


def check_formulas(
    dataset: Dataset,
    trials: pd.DataFrame,
    models: Iterable[Model[Any]],
    formulas: Sequence[str],
    options: Options,
) -> None:
    """Refuse, before anything is fitted, the formulas that these models and data cannot answer."""
    models = list(models)
    known = dict.fromkeys(parameter.name for model in models for parameter in model.parameters)
    for name, formula in parse_formulas(formulas).items():
        if name not in known:
            raise UserError(
                f'In the formula "{formula.text}", {name} is not a parameter of '
                f"{listed((model.name for model in models), most=20)}. {suggest(name, known)}"
            )
        if name in options.fix:
            raise UserError(
                f"{name} is held at one value, so it cannot have a formula too. Drop one of them."
            )
    design, parts = split_into_cells(dataset, trials, formulas, models, options.per)
    for model in models:
        if any(model.parameter(name) for name in design.formulas):
            free_parameters(dataset.task, model, design, parts, dict(options.fix))


def _scorable(trials: pd.DataFrame, models: Sequence[Model[Any]]) -> tuple[pd.DataFrame, list[str]]:
    """Without the sessions that would count as data and hold none."""
    usable = np.ones(len(trials), bool)
    sessions = trials.groupby(["participant", "session"], observed=True).ngroup().to_numpy()
    for model in models:
        lacks_a_column = trials[list(model.needs)].isna().any(axis="columns")
        has_responses = np.bincount(sessions, model.answered(trials)) > 0
        usable &= (has_responses & (np.bincount(sessions, lacks_a_column) == 0))[sessions]
    if usable.all():
        return trials, []
    left_out = trials.loc[~usable, ["participant", "session"]].drop_duplicates().astype("str")
    note = (
        "The population leaves out the sessions that have no response, or lack a column that a model needs: "
        f"{listed(left_out['participant'] + '/' + left_out['session'], most=30)}."
    )
    return trials[usable], [note]


def _unidentified_in_everyone(
    task: TaskAnalysis[Any], model: Model[Any], design: Design, parts: Sequence[pd.DataFrame], held: Values
) -> dict[str, list[Unidentified]]:
    """One person who identifies a parameter is enough, and the first usually does."""
    lost: dict[str, list[Unidentified]] = {p.name: [] for p in model.parameters if p.name not in held}
    for rows in design.cells.groupby("participant", sort=False).indices.values():
        own = model.unidentified(task.prepare(pd.concat([parts[int(row)] for row in rows])), held)
        lost = {item.name: [*lost[item.name], item] for item in own if item.name in lost}
        if not lost:
            break
    return lost


def _column(dataset: Dataset, trials: pd.DataFrame, name: str) -> pd.Series:
    if name == "participant":
        raise UserError(
            "Leave participant out of the formula. Every parameter differs between people already."
        )
    dataset.check_variable(name)
    if name in dataset.conditions:
        return trials[name]
    return dataset.participants[name].reindex(trials["participant"].to_numpy()).set_axis(trials.index)


def _as_variable(column: pd.Series) -> pd.Series:
    """A float, or labels whose first level is the reference."""
    if pd.api.types.is_numeric_dtype(column):
        return column.astype(float)
    if not isinstance(column.dtype, pd.CategoricalDtype):
        column = column.astype(pd.CategoricalDtype(sorted(column.unique(), key=natural_key)))
    return column.cat.remove_unused_categories()


def _describe_confounded_order(design: Design) -> list[str]:
    conditions = dict.fromkeys(
        condition
        for name in design.formulas
        if (order := design.get_order(name)) and is_order_confounded(design.matrix(name), *order)
        for condition in design.conditions_of(name)
    )
    if not conditions:
        return []
    return [
        f"By the sessions' labels, everyone in a group met some levels of {listed(conditions)} in the same "
        "order. If so, the effects that compare those levels include any effect of practice."
    ]
