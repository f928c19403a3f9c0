"""Reading a formula such as "adaptivity ~ group * drug + age"."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import formulaic
from formulaic.errors import FormulaicError
from formulaic.parser import DefaultFormulaParser
from formulaic.parser.types import ASTNode, Factor

from hazardlab.analysis.tables.sheets import plain_name
from hazardlab.protocols.errors import UserError

MAX_CHARACTERS, MAX_NAMES = 500, 14  # a product of n variables has 2 ** n terms
EXAMPLE = '"adaptivity ~ group * drug + age"'
# C(name), or with a reference level as patsy and formulaic spell it: C(name, Treatment('control')).
CATEGORICAL = re.compile(
    r"""C\((?:`(?P<quoted>[^`]+)`|(?P<name>\w+))
    (?:,\s*(?:Treatment|contr\.treatment)\((?:(?:reference|base)=)?['"]?(?P<reference>[^'"()]+)['"]?\))?\)""",
    re.VERBOSE,
)
ADD_A_COLUMN = "Add a column with the values that you mean, and name that."

Term = tuple[str, ...]  # the variables that it multiplies


@dataclass(frozen=True)
class Formula:
    text: str
    parameter: str
    terms: tuple[Term, ...]  # without the intercept
    as_labels: frozenset[str]  # the variables written as C(name), whose numbers only name levels
    references: Mapping[str, str]  # the reference levels that it sets, by variable

    @property
    def variables(self) -> list[str]:
        return list(dict.fromkeys(name for term in self.terms for name in term))

    def format_terms(self, terms: Iterable[Term]) -> str:
        """The right-hand side of a formula with these terms, in formulaic's syntax."""
        spellings = {name: name if name.isidentifier() else f"`{name}`" for name in self.variables}
        spellings |= {name: f"C({spellings[name]})" for name in self.as_labels}
        return " + ".join(":".join(spellings[name] for name in term) for term in terms) or "1"


def parse_formulas(texts: Iterable[str]) -> dict[str, Formula]:
    """By the parameter that each explains."""
    formulas: dict[str, Formula] = {}
    for formula in map(parse_formula, texts):
        other = formulas.setdefault(formula.parameter, formula)
        if (other.terms, other.as_labels) != (formula.terms, formula.as_labels):
            raise UserError(
                f"There are two formulas for {formula.parameter}. Join their variables with + in one."
            )
    return formulas


def list_variables(texts: Iterable[str]) -> list[str]:
    return merge_formulas(parse_formulas(texts).values()).variables


def merge_formulas(formulas: Iterable[Formula]) -> Formula:
    """The union of their terms, which a parameter without a formula gets."""
    formulas = list(formulas)
    terms: dict[frozenset[str], Term] = {}
    for term in (term for formula in formulas for term in formula.terms):
        terms.setdefault(frozenset(term), term)
    as_labels = frozenset(name for formula in formulas for name in formula.as_labels)
    references = {name: level for formula in formulas for name, level in formula.references.items()}
    return Formula("", "", tuple(terms.values()), as_labels, references)


def parse_formula(text: str) -> Formula:
    parameter, tilde, predictors = (part.strip() for part in text.partition("~"))
    names = re.findall(r"`[^`]*`|\w+", CATEGORICAL.sub("name", predictors))
    if len(text) > MAX_CHARACTERS or len(names) > MAX_NAMES:
        raise UserError(
            f"A formula is limited to {MAX_CHARACTERS} characters and {MAX_NAMES} names. Use fewer variables."
        )
    if not (tilde and parameter.isidentifier() and predictors) or "~" in predictors:
        raise UserError(
            f'The formula "{text}" must be one parameter, a tilde and its variables, as in {EXAMPLE}.'
        )
    if "|" in predictors:
        raise UserError(
            f'In the formula "{text}", leave out the part with |. Every parameter differs between '
            "participants already, and between a participant's conditions if a formula names any."
        )
    try:
        parsed = list(formulaic.SimpleFormula.from_spec(predictors))
        tree = DefaultFormulaParser(include_intercept=False).get_ast(predictors)
    except (FormulaicError, SyntaxError, ValueError, TypeError):
        raise UserError(
            f'The formula "{text}" cannot be read. Join its variables with +, * or :, as in {EXAMPLE}.'
        ) from None
    if not parsed or parsed[0].degree:
        raise UserError(f'The formula "{text}" needs its intercept. Remove the "0 +" or "- 1".')
    terms = tuple(tuple(_get_variable(factor, text) for factor in term.factors) for term in parsed[1:])
    _refuse_arithmetic(tree, text)
    labelled = {
        _get_variable(factor, text): match["reference"]
        for term in parsed[1:]
        for factor in term.factors
        if (match := CATEGORICAL.fullmatch(factor.expr))
    }
    references = {name: level for name, level in labelled.items() if level}
    return Formula(text, parameter, terms, frozenset(labelled), references)


def _get_variable(factor: Factor, text: str) -> str:
    """formulaic would run anything else as Python, and formulas arrive in other people's study files."""
    if factor.eval_method is Factor.EvalMethod.LOOKUP:
        return plain_name(factor.expr)  # as the column was named when it was read
    if match := CATEGORICAL.fullmatch(factor.expr):
        return plain_name(match["quoted"] or match["name"])
    raise UserError(
        f'In the formula "{text}", {factor.expr} is not the name of a variable. {ADD_A_COLUMN} '
        "To treat numbers as groups, write C(name)."
    )


def _refuse_arithmetic(node: Any, text: str) -> None:
    """The operators combine sets of terms, so age^2, age * age and age - group all silently mean age."""
    if not isinstance(node, ASTNode):
        return
    symbol = node.operator.symbol
    *_, left, right = [[], *(list(argument.to_terms()) for argument in node.args)]
    if symbol in ("^", "**") and len(left) < 2:
        raise UserError(
            f'In the formula "{text}", {symbol} does not raise a variable to a power. {ADD_A_COLUMN}'
        )
    if symbol == "-" and (absent := [term for term in right if term not in left]):
        raise UserError(
            f'In the formula "{text}", the minus sign removes the term {absent[0]}, which is not there. '
            "Join variables with +. Put a name that has a hyphen in backticks, such as `BIS-11`."
        )
    if symbol in (":", "*", "/", "in"):
        first, second = (
            {_get_variable(f, text) for term in side for f in term.factors} for side in (left, right)
        )
        if shared := sorted(first & second):
            raise UserError(
                f'In the formula "{text}", {shared[0]} is on both sides of {symbol}, which does not square '
                f"it. {ADD_A_COLUMN}"
            )
    for argument in node.args:
        _refuse_arithmetic(argument, text)
