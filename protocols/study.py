"""The study file: who does which sessions in what order, and how the data will be analysed."""

import functools
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, SerializeAsAny, TypeAdapter, ValidationError, model_validator

from hazardlab.protocols.common import Protocol, Text
from hazardlab.protocols.errors import UserError, suggest
from hazardlab.protocols.loading import bundled_protocols, load_protocol, schema_of
from hazardlab.protocols.study_analysis import (
    CORRELATION,
    GROUP_SD,
    INTERCEPT,
    SD_CONDITION,
    SD_PARTICIPANT,
    DeclaredAnalysis,
    find_group_sd_problem,
    term_problem,
)
from hazardlab.protocols.study_folder import STUDY_COPY
from hazardlab.protocols.study_online import Online
from hazardlab.protocols.study_orders import Settings, balanced_orders, block_orders, merged
from hazardlab.protocols.study_variables import Level, LevelList, Levels, Name, combinations, in_words
from hazardlab.protocols.yaml_file import Strict, file_or_bundled, invalid, read_yaml

BUNDLED = Path(__file__).parent / "studies"
MAX_PARTICIPANTS = 10_000
MAX_CELLS, MAX_CONDITIONS, MAX_BLOCK_KINDS = 64, 24, 12


class Study(Strict):
    """A study file, with its protocol loaded. `docs/studies.md` explains each setting."""

    format_version: Literal[1] = 1
    study: Text
    between: dict[Name, LevelList] = Field(default={})  # given at enrolment
    assign: dict[Name, LevelList] = Field(default={})  # drawn at enrolment
    within: dict[Name, LevelList] = Field(default={})
    repeats: int = Field(default=1, ge=1, le=100)  # sessions in each condition
    participants: Annotated[int, Field(ge=1, le=MAX_PARTICIPANTS)] | None = None  # in each cell
    counterbalance_blocks: bool = False
    settings: dict[str, dict[Level, Settings]] = Field(default={})
    yoke: bool = False
    dropout_after_hours: Annotated[float, Field(gt=0, le=1e6)] | None = None
    analysis: DeclaredAnalysis = DeclaredAnalysis()
    simulate_with: str | None = None
    expect: dict[str, dict[str, float]] = Field(default={})
    online: Online = Online()
    protocol: SerializeAsAny[Protocol]

    @property
    def groups(self) -> dict[str, list[str]]:
        """The variables of which each participant has one level."""
        return self.between | self.assign

    @property
    def levels(self) -> dict[str, list[str]]:
        """The levels of every variable. The first is its reference level."""
        return self.groups | self.within

    @property
    def condition_orders(self) -> dict[str, list[Levels]]:
        """Each counterbalanced order by its name, with the conditions of every session in turn."""
        return {
            ">".join("/".join(condition.values()) for condition in order): order * self.repeats
            for order in balanced_orders(combinations(self.within))
        }

    @property
    def block_orders(self) -> dict[str, list[Any]]:
        """Each order of the blocks by its name. Without counterbalancing there is one, with no name."""
        return block_orders(self.protocol.block_order) if self.counterbalance_blocks else {"": []}

    @property
    def sessions_each(self) -> int:
        return math.prod(map(len, self.within.values())) * self.repeats

    def protocol_for(self, levels: Mapping[str, str], block_order: str = "") -> Protocol:
        """The protocol of a session with these groups and conditions, and this order of blocks."""
        settings = self.protocol.model_dump()
        for name, of_level in self.settings.items():
            changes = of_level.get(levels[name], {})
            if changes.get("language", settings["language"]) != settings["language"]:
                settings.pop("texts", None)  # so that the other language's bundled ones take their place
            settings = merged(settings, changes)
        protocol = type(self.protocol).model_validate(settings)
        return protocol.with_block_order(self.block_orders[block_order]) if block_order else protocol

    def protocols(self) -> list[Protocol]:
        """One for each combination of the levels that change settings."""
        first_order = next(iter(self.block_orders))
        return [self.protocol_for(levels, first_order) for levels in self.changing_levels()]

    def changing_levels(self) -> list[Levels]:
        return combinations({name: self.levels[name] for name in self.settings})

    @model_validator(mode="after")
    def _design_is_sound(self) -> Self:
        names = [*self.between, *self.assign, *self.within]
        for place, name in enumerate(names):
            if name in names[:place]:
                key = "within" if name in self.within else "assign"
                raise invalid(f"'{name}' is under two of between, assign and within. Keep one.", key, name)
        for key, variables, limit in (
            ("between", self.groups, MAX_CELLS),
            ("within", self.within, MAX_CONDITIONS),
        ):
            if math.prod(map(len, variables.values())) > limit:
                raise invalid(f"Gives more than the limit of {limit} combinations. Use fewer levels.", key)
        if self.yoke and not self.groups:
            raise invalid("Yoking matches people across groups. Add between or assign.", "yoke")
        if self.yoke and self.protocol.seed is not None:
            raise invalid("The protocol's seed gives everyone the same stimuli. Remove one of them.", "yoke")
        self.online.check_list_lengths(self.sessions_each)
        return self

    @model_validator(mode="after")
    def _every_session_is_possible(self) -> Self:
        if self.counterbalance_blocks and not 2 <= len(set(self.protocol.block_order)) <= MAX_BLOCK_KINDS:
            raise invalid(
                f"The protocol must list 2 to {MAX_BLOCK_KINDS} kinds of block, and draw none of its own. "
                "In the protocol, list exactly as many values as it has blocks.",
                "counterbalance_blocks",
            )
        for name, changes in self.settings.items():
            if name not in self.levels:
                raise invalid(f"Not a variable of the study. {suggest(name, self.levels)}", "settings", name)
            for level in changes:
                if level not in self.levels[name]:
                    remedy = suggest(level, self.levels[name])
                    raise invalid(f"Not a level of {name}. {remedy}", "settings", name, level)
        for levels in self.changing_levels():
            try:
                protocol = self.protocol_for(levels)
            except ValidationError as error:
                raise self._impossible(levels, error) from None
            if self.counterbalance_blocks and protocol.block_order != self.protocol.block_order:
                raise invalid(
                    f"With {in_words(levels)} the blocks are other ones, so no order suits every session.",
                    "counterbalance_blocks",
                )
        return self

    def _impossible(self, levels: Levels, error: ValidationError) -> Exception:
        problem = error.errors()[0]
        keys = [str(key) for key in (*problem["loc"], *problem.get("ctx", {}).get("keys", ()))]
        cause = f"the protocol's {'.'.join(keys)} is wrong. {problem['msg']}"
        setters = [
            name for name in levels if keys[:1] and keys[0] in self.settings[name].get(levels[name], {})
        ]
        blamed = (setters or list(levels))[-1]
        return invalid(f"With {in_words(levels)}, {cause}", "settings", blamed, levels[blamed], *keys)

    @model_validator(mode="after")
    def _expectations_fit_the_design(self) -> Self:
        for parameter, terms in self.expect.items():
            for term, value in terms.items():
                if term in (SD_PARTICIPANT, SD_CONDITION):
                    problem = "An SD cannot be negative." if value < 0 else None
                elif GROUP_SD.fullmatch(term):
                    problem = find_group_sd_problem(term, terms, self.groups)
                elif CORRELATION.fullmatch(term):
                    problem = "A correlation lies between -1 and 1." if abs(value) >= 1 else None
                else:
                    problem = None if term == INTERCEPT else term_problem(term, self.levels)
                if problem:
                    raise invalid(problem, "expect", parameter, term)
        return self


StudySource = Study | str | Path


def bundled_studies() -> dict[str, Path]:
    """The studies that come with hazardlab, by name."""
    return {path.stem: path for path in sorted(BUNDLED.glob("*.yaml"))}


def load_study(source: StudySource) -> Study:
    """Read a study file, and the protocol that it names.

    Parameters
    ----------
    source
        A YAML file or a bundled study's name. A study that is already loaded is returned as it is.

    Examples
    --------
    >>> load_study("crossover").levels
    {'group': ['control', 'patient'], 'drug': ['placebo', 'verum']}
    """
    if isinstance(source, Study):
        return source
    path = file_or_bundled(source, bundled_studies(), "study")
    with_protocol = BeforeValidator(functools.partial(_with_protocol, path.parent))
    return read_yaml(path, TypeAdapter[Study](Annotated[Study, with_protocol]))


def load_protocol_or_study(source: Protocol | StudySource) -> Protocol | Study:
    """For the commands that take either. A study file is known by its settings `study` and `protocol`."""
    if isinstance(source, Protocol | Study):
        return source
    path = file_or_bundled(source, bundled_protocols() | bundled_studies(), "protocol or study")
    keys = read_yaml(path, TypeAdapter(dict[Any, Any])).keys()
    return load_study(path) if keys & {"study", "protocol"} else load_protocol(path)


def saved_study(data: str | Path) -> Study | None:
    """The copy of its study that a data folder keeps, if it has one."""
    path = Path(data) / STUDY_COPY
    return load_study(path) if path.is_file() else None


def _with_protocol(folder: Path, settings: Settings) -> Settings:
    """A study names its protocol, or holds it whole as the copy in a data folder does."""
    given = settings.get("protocol")
    try:
        if isinstance(given, str):
            beside = folder / given
            is_bundled = given in bundled_protocols() and not beside.is_file()
            return settings | {
                "protocol": load_protocol(bundled_protocols()[given] if is_bundled else beside)
            }
        if isinstance(given, dict):
            schema = schema_of(str(given.get("task")))
            # Validated under its key, so that a mistake is traced to its line.
            return settings | TypeAdapter(dict[str, schema]).validate_python({"protocol": given})  # type: ignore[valid-type]
    except UserError as error:
        raise invalid(str(error), "protocol") from None
    raise invalid("Give the name of a protocol file, or of a bundled protocol.", "protocol")
