"""What differs between people (participant variables), and between a person's sessions (conditions)."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from hazardlab.analysis.tables.columns import SESSION
from hazardlab.analysis.tables.import_log import ImportLog
from hazardlab.analysis.tables.labels import as_variable, get_level_keys, tidy
from hazardlab.analysis.tables.levels import describe_ambiguous_number, describe_spurious_level
from hazardlab.analysis.tables.missing_codes import find_missing_codes
from hazardlab.analysis.tables.rows import place
from hazardlab.analysis.tables.sheets import plain_name
from hazardlab.analysis.task import TaskAnalysis
from hazardlab.analysis.words import listed

# A statement is one cell that says something of a person or a session, with the place where it stands.
STATEMENT = [*SESSION, "name", "cell", "place"]
Levels = Mapping[str, Sequence[str]]  # each variable's levels, in the study file's order
MAX_SLIP_SHARE = 0.25  # of the participants; a variable that changes within no more may have a typing error


class Variables(NamedTuple):
    trials: pd.DataFrame  # with their conditions filled in
    participants: pd.DataFrame
    conditions: list[str]
    errors: dict[str, str]  # by plain name: why a variable cannot be used


def find_variables(
    trials: pd.DataFrame,
    own_columns: Collection[str],
    statements: pd.DataFrame,
    task: TaskAnalysis[Any],
    levels: Levels,
    recode: Mapping[str, Mapping[object, object]],
    import_log: ImportLog,
) -> Variables:
    """`statements` come from participants and sessions files. One about a person has no session."""
    people = pd.Index(trials["participant"].unique(), name="participant")
    if statements.empty and not own_columns:
        return Variables(trials, pd.DataFrame(index=people), [*task.fitted_per[1:], "session"], {})
    session = trials.groupby(SESSION, sort=False).ngroup().to_numpy()
    shared = set(own_columns) & set(statements["name"])
    by_trial = {name for name in shared if trials[name].groupby(session).nunique().median() > 1}
    statements = _with_free_names(statements, (set(trials.columns) - set(own_columns)) | by_trial, import_log)
    of_people = set(statements.loc[statements["session"].isna(), "name"])
    described = set(statements["name"])
    person = trials["participant"].factorize()[0]
    found, conditions = [statements], {}
    for name in own_columns:
        codes = _level_codes(trials[name])
        if name not in described:
            if codes.max() < 1:
                continue  # the same for everyone
            if _is_constant(codes, person):
                of_people.add(name)
            else:
                _note_slip(trials, name, codes, person, import_log)
                if not _is_constant(codes, session):
                    if _is_block_condition(trials, codes, task):
                        conditions[name] = _by_trial(trials[name])
                    continue
        found.append(_statements_in(trials, name, codes, session))
    sessions = pd.MultiIndex.from_frame(trials[SESSION].drop_duplicates())
    participants, errors, declared = {}, {}, {plain_name(name): name for name in levels}
    recoded = {plain_name(name): list(map(str, meanings.values())) for name, meanings in recode.items()}
    for key, cells in pd.concat(found, ignore_index=True).groupby("name", sort=False):
        name = declared.get(str(key), str(key))  # a formula in the study file spells it as that file does
        units = people if key in of_people else sessions
        cells, error = _parse_variable(
            cells, name, levels.get(name, ()), recoded.get(str(key), ()), import_log
        )
        distinct = cells.drop_duplicates([*units.names, "value"])
        if conflict := _describe_conflict(distinct, name, list(map(str, units.names))):
            errors[str(key)] = conflict
            import_log.add_item(
                f"{name} ({distinct.loc[distinct.duplicated(units.names), 'place'].iloc[0]})",
                "These columns have several values for one participant or session, and are no variables: {}.",
            )
            continue
        if cells.empty:
            errors[str(key)] = f"The variable {name} has no value for any participant. Fill in its column."
        elif error:
            errors[str(key)] = error
            import_log.add_note(error)
        values = distinct.set_index(units.names)["value"].reindex(units)
        if key in of_people:
            participants[name] = values
        else:
            conditions[name] = values.array.take(session)
    names = [*task.fitted_per[1:], *conditions, "session"]
    return Variables(trials.assign(**conditions), pd.DataFrame(participants, index=people), names, errors)


def _with_free_names(statements: pd.DataFrame, taken: Collection[str], import_log: ImportLog) -> pd.DataFrame:
    """A condition called `block` must not replace the task's column of that name."""
    prefix = statements["session"].isna().map({True: "participant_", False: "session_"}).astype("str")
    clashes = statements["name"].isin(taken)
    names = statements["name"].mask(clashes, prefix + statements["name"])
    for old, new in dict(zip(statements["name"][clashes], names[clashes], strict=True)).items():
        import_log.add_note(
            f"The trials have a column {old} already, so the variable of that name is called {new}."
        )
    return statements.assign(name=names)


def _is_block_condition(trials: pd.DataFrame, codes: Any, task: TaskAnalysis[Any]) -> bool:
    """Where one trial shapes the next, a session's blocks cannot be fitted apart."""
    if task.carries_over or "block" not in trials:
        return False
    return _is_constant(codes, trials.groupby([*SESSION, "block"], dropna=False).ngroup().to_numpy())


def _by_trial(column: "pd.Series[Any]") -> Any:
    codes, distinct = pd.factorize(column)
    return as_variable(pd.Series(distinct)).array.take(codes, allow_fill=True)


def _level_codes(column: "pd.Series[Any]") -> Any:
    """Equal for equal labels, and -1 where there is none."""
    codes, distinct = pd.factorize(column)
    if column.dtype == float or len(distinct) > len(column) / 2 > 1000:  # far too many to be levels
        return codes
    return np.append(pd.factorize(get_level_keys(pd.Series(distinct)))[0], -1)[codes]


def _is_constant(codes: Any, group: Any) -> bool:
    codes, group = codes[codes >= 0], group[codes >= 0]
    one_of_each = np.zeros(group.max() + 1, int)
    one_of_each[group] = codes
    return bool((one_of_each[group] == codes).all())


def _note_slip(trials: pd.DataFrame, name: str, codes: Any, person: Any, import_log: ImportLog) -> None:
    """One mistyped cell would turn a group into a condition, or into no variable at all."""
    known = np.flatnonzero(codes >= 0)
    first = np.full(person.max() + 1, -1)
    first[person[known[::-1]]] = codes[known[::-1]]
    differing = known[codes[known] != first[person[known]]]
    varies = np.bincount(person[differing], minlength=len(first)) > 0
    steady_levels = set(first[~varies & (first >= 0)])
    if varies.mean() <= MAX_SLIP_SHARE and len(steady_levels) > 1 and len(known) > 0.9 * len(codes):
        import_log.add_note(
            f"{place(trials.index[differing[0]])}: {name} changes within participant "
            f"{trials['participant'].iloc[differing[0]]}, though not within most others, so it is no "
            "participant variable. If that is a slip, correct it."
        )


def _statements_in(trials: pd.DataFrame, name: str, codes: Any, session: Any) -> pd.DataFrame:
    is_new = ~pd.DataFrame({"session": session, "code": codes}).duplicated().to_numpy()
    rows = trials[[*SESSION, name]].take(np.flatnonzero(is_new & (codes >= 0)))
    return rows[SESSION].assign(name=name, cell=rows[name].astype("str"), place=list(map(place, rows.index)))


def _parse_variable(
    statements: pd.DataFrame, name: str, levels: Sequence[str], recoded: Sequence[str], import_log: ImportLog
) -> tuple[pd.DataFrame, str | None]:
    """The statements that have a `value`, and why the variable cannot be used, if it cannot.

    The study's `levels` and the values that the user has `recoded` to are taken as they are.
    """
    trusted_values = [*levels, *recoded]
    is_code = find_missing_codes(statements["cell"], trusted_values)
    codes = statements.loc[is_code, "cell"].map(tidy).astype("str").str.removesuffix(".0")
    for code, locations in statements.loc[is_code, "place"].groupby(codes, sort=False):
        import_log.add_note(
            f"{name} is {code} at {_format_locations(list(locations))}, which was taken as a code for a "
            "missing value."
        )
    statements = statements[~is_code]
    statements = statements.assign(value=as_variable(statements["cell"], levels)).dropna(subset="value")
    if statements["value"].dtype == float:
        return statements, describe_ambiguous_number(statements, name)
    _note_spellings(statements, name, levels, import_log)
    return statements, describe_spurious_level(statements, name, trusted_values)


def _format_locations(locations: Sequence[str]) -> str:
    """Later lines of the first file are given by their numbers alone."""
    prefix = f"{locations[0].rpartition(' ')[0]} "
    return prefix + listed(location.removeprefix(prefix) for location in locations)


def _describe_conflict(distinct: pd.DataFrame, name: str, unit_names: list[str]) -> str | None:
    """`distinct` has a row for each value of each participant or session."""
    clashing = distinct[distinct.duplicated(unit_names, keep=False)].sort_values(unit_names, kind="stable")
    if clashing.empty:
        return None
    first, second = clashing.iloc[0], clashing.iloc[1]
    unit = ", ".join(f"{column} {first[column]}" for column in unit_names)
    message = (
        f"{second['place']}: {unit} has {name} {second['cell'].strip()!r}, but {first['cell'].strip()!r} "
        f"at {first['place']}. Correct one, or rename one of the columns if they mean different things."
    )
    if "session" in unit_names:
        return message
    return f"{message} If the rows describe sessions, give the file a column session with the trials' labels."


def _note_spellings(
    statements: pd.DataFrame, name: str, levels: Sequence[str], import_log: ImportLog
) -> None:
    pairs = pd.DataFrame(
        {"level": statements["value"].astype("str"), "spelling": statements["cell"].map(tidy)}
    )
    pairs = pairs.drop_duplicates()
    for level, spellings in pairs[pairs.duplicated("level", keep=False)].groupby("level")["spelling"]:
        import_log.add_note(f"In {name}, {listed(map(repr, spellings))} count as one level, {level}.")
    if levels:
        for value, location in statements.loc[
            ~statements["value"].isin(levels), ["value", "place"]
        ].to_numpy():
            import_log.add_item(
                location, f"{name} is {value!r} at {{}}, which is none of the study file's levels."
            )
