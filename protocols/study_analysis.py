"""The parts of a study file that declare its analysis, and the population that it expects."""

import re
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from hazardlab.protocols.errors import suggest
from hazardlab.protocols.study_variables import Variables, are_numbers
from hazardlab.protocols.yaml_file import Strict, invalid

INTERCEPT, SD_PARTICIPANT, SD_CONDITION = "Intercept", "sd_participant", "sd_condition"
CORRELATION = re.compile(r"correlation\[(\w+)\]")
GROUP_SD = re.compile(r"sd_participant\[(\w+)=(.+)\]")  # the variable, and its level

Share = Annotated[float, Field(ge=0, le=1)]


class Primary(Strict):
    parameter: str
    term: str


class Exclusion(Strict):
    """Rules that leave data out of the declared analysis. They look at the main trials."""

    per: Literal["participant", "session"] = "participant"  # what the four shares are taken over
    min_accuracy: Share | None = None
    max_missed: Share | None = None
    max_one_sided: Annotated[float, Field(ge=0.5, le=1)] | None = None
    max_fast: Share | None = None
    fast_s: float = Field(default=0.1, gt=0, le=60)
    unfinished_sessions: bool = False
    min_sessions: Annotated[int, Field(ge=1)] | None = None
    dropouts: bool = False


class DeclaredAnalysis(Strict):
    model: str | None = None
    formulas: list[str] = Field(default=[], max_length=50)
    primary: Primary | None = None
    exclude: Exclusion = Exclusion()

    @model_validator(mode="after")
    def _primary_is_estimated(self) -> Self:
        if self.primary is None:
            return self
        if self.model is None:
            raise invalid("A primary test belongs to one model. Add, say, 'model: descriptive'.", "primary")
        if self.primary.parameter not in [formula.partition("~")[0].strip() for formula in self.formulas]:
            raise invalid(
                f"No formula explains '{self.primary.parameter}'. Add one to formulas, such as "
                f'"{self.primary.parameter} ~ group".',
                *("primary", "parameter"),
            )
        return self


def effects_in(terms: dict[str, float]) -> dict[str, float]:
    """The terms of an expectation that are effects of the study's variables."""
    return {
        term: size
        for term, size in terms.items()
        if term not in (INTERCEPT, SD_PARTICIPANT, SD_CONDITION)
        and not (CORRELATION.fullmatch(term) or GROUP_SD.fullmatch(term))
    }


def factors_of(term: str) -> list[tuple[str, str | None]]:
    """Each variable in a term such as `group[T.patient]:dose`, with its level unless it is a number."""
    factors = [factor.strip().removesuffix("]").partition("[T.") for factor in term.split(":")]
    return [(name, level or None) for name, _, level in factors]


def term_problem(term: str, variables: Variables) -> str | None:
    """Why a study with these variables has no such effect."""
    for name, level in factors_of(term):
        if name not in variables:
            return f"The study has no variable '{name}'. {suggest(name, [INTERCEPT, *variables])}"
        levels = variables[name]
        if are_numbers(levels):
            if level is not None:
                return f"The levels of {name} are numbers, so its term is a slope. Write just {name}."
        elif level not in levels[1:]:
            terms = " or ".join(f'"{name}[T.{other}]"' for other in levels[1:])
            return f"A term of {name} compares a level with its first one, {levels[0]}. Write {terms}."
    return None


def find_group_sd_problem(term: str, terms: dict[str, float], groups: Variables) -> str | None:
    """Why a term such as `sd_participant[group=patient]` cannot stand among one parameter's `terms`."""
    known = {f"{SD_PARTICIPANT}[{name}={level}]": name for name, own in groups.items() for level in own}
    if term not in known:
        return f"The study has no such group. {suggest(term, [SD_PARTICIPANT, *known])}"
    if any(known[other] != known[term] for other in terms if other in known):
        return "Give a parameter's SDs for the levels of one variable only."
    return "An SD cannot be negative." if terms[term] < 0 else None
