"""The files that describe people and sessions: participants and sessions tables, and the study."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from hazardlab.analysis.tables.adapting import Reading
from hazardlab.analysis.tables.files import read_sheets
from hazardlab.analysis.tables.import_log import ImportLog
from hazardlab.analysis.tables.labels import get_level_keys, loose_label, tidy
from hazardlab.analysis.tables.normalizing import recode_texts
from hazardlab.analysis.tables.sheets import plain_name
from hazardlab.analysis.tables.variables import MAX_SLIP_SHARE, STATEMENT
from hazardlab.protocols.errors import UserError
from hazardlab.protocols.study_folder import PARTICIPANT_ID, SESSION_ID, STUDY_COPY

Statement = tuple[str, str | None, str, str, str]  # a row of STATEMENT
ACQUISITION_TIME = "acq_time"  # BIDS's time of a session, which is no condition


class _Row(NamedTuple):
    label: str  # of a participant or a session
    location: str
    cells: list[tuple[str, str]]  # with their column names


def declared_levels(folders: Sequence[Path]) -> dict[str, list[str]]:
    """Each variable's levels in the order of the study file, if the data folder keeps one."""
    levels: dict[str, list[str]] = {}
    for folder in folders:
        if (folder / STUDY_COPY).is_file():
            from hazardlab.protocols.study import saved_study  # its schema is slow to import

            study = saved_study(folder)
            levels = (study.levels if study else {}) | levels
    return levels


def read_variable_names(files: Sequence[Path], reading: Reading) -> set[str]:
    rows = (row for path in files for row in _read_rows(path, reading, ImportLog()))
    return {name for row in rows for name, _ in row.cells}


def read_statements(
    files: Sequence[Path], sessions: pd.DataFrame, reading: Reading, import_log: ImportLog
) -> pd.DataFrame:
    """Every cell that these files have for these sessions and their participants."""
    by_participant = sessions.groupby("participant", sort=False)["session"]
    session_labels = {str(label): list(rows) for label, rows in by_participant}
    people, statements = [], []
    for path in files:
        if owner := _get_owner(path):
            for person in _match_owner(owner, session_labels):
                rows = list(_read_rows(path, reading, import_log))
                for session, row in _match(rows, session_labels[person], path.name, import_log):
                    statements += _make_statements(person, session, row)
            continue
        rows = list(_read_rows(path, reading, import_log))
        session_names = _get_label_names("session", reading)
        has_sessions = any(name in session_names for row in rows for name, _ in row.cells)
        if has_sessions and (path.stem.lower() == "sessions" or len({row.label for row in rows}) < len(rows)):
            statements += _read_long_table(path, rows, session_labels, session_names, import_log)
        else:
            people += rows
    for person, row in _match(people, session_labels, "The participants file", import_log):
        statements += _make_statements(person, None, row)
    table = pd.DataFrame(statements, columns=STATEMENT, dtype="str")
    for name, meanings in reading.recode.items():
        is_recoded = table["name"] == plain_name(name)
        table.loc[is_recoded, "cell"] = recode_texts(table.loc[is_recoded, "cell"].str.strip(), meanings)
    return table


def _get_owner(path: Path) -> str | None:
    """The participant in the name of a sub-*_sessions file."""
    match = re.fullmatch(r"sub-(.+)_sessions", path.stem, re.IGNORECASE)
    return match[1] if match else None


def _match_owner(owner: str, labels: Collection[str]) -> list[str]:
    """A trial table that went through a spreadsheet has 7 for sub-007, but logs keep their labels."""
    if exact := [label for label in (owner, f"sub-{owner}") if label in labels]:
        return exact
    return [label for label in labels if owner.isdigit() and label == owner.lstrip("0")]


def _get_label_names(name: str, reading: Reading) -> list[str]:
    """The names that the column of participant or session labels can have."""
    return [
        {"participant": PARTICIPANT_ID, "session": SESSION_ID}[name],
        name,
        reading.renamed.get(name, name),
    ]


def _make_statements(person: str, session: str | None, row: _Row) -> list[Statement]:
    return [
        (person, session, name, cell, row.location) for name, cell in row.cells if name != ACQUISITION_TIME
    ]


def _read_long_table(
    path: Path,
    rows: Sequence[_Row],
    session_labels: Mapping[str, list[str]],
    session_names: Collection[str],
    import_log: ImportLog,
) -> list[Statement]:
    """A table with a row for each session. A column that varies within nobody describes the person."""
    by_person = defaultdict(list)
    for person, row in _match(rows, session_labels, path.name, import_log):
        session = next((cell for name, cell in row.cells if name in session_names), "")
        cells = [(name, cell) for name, cell in row.cells if name not in session_names]
        by_person[person].append(_Row(tidy(session), row.location, cells))
    of_people, of_sessions = [], []
    for person, own_rows in by_person.items():
        of_people += [statement for row in own_rows for statement in _make_statements(person, None, row)]
        for session, row in _match(own_rows, session_labels[person], path.name, import_log, f"{person}/"):
            of_sessions += _make_statements(person, session, row)
    conditions = _find_varying_names(of_people, import_log) if of_sessions else set()
    return [
        *(statement for statement in of_people if statement[2] not in conditions),
        *(statement for statement in of_sessions if statement[2] in conditions),
    ]


def _find_varying_names(statements: Sequence[Statement], import_log: ImportLog) -> set[str]:
    names = set()
    for name, cells in pd.DataFrame(statements, columns=STATEMENT, dtype="str").groupby("name", sort=False):
        counts = get_level_keys(cells["cell"]).groupby(cells["participant"]).agg(["nunique", "count"])
        varies = counts.loc[counts["count"] > 1, "nunique"] > 1
        if varies.any():
            names.add(str(name))
            if varies.mean() <= MAX_SLIP_SHARE:
                person = varies.idxmax()
                import_log.add_note(
                    f"{cells.loc[cells['participant'] == person, 'place'].iloc[0]}: {name} changes within "
                    f"participant {person}, though not within most others, so it is a condition. If it is a "
                    "participant variable, correct the cell."
                )
    return names


def _read_rows(path: Path, reading: Reading, import_log: ImportLog) -> Iterator[_Row]:
    label_names = _get_label_names("session" if _get_owner(path) else "participant", reading)
    sheets = read_sheets(path, label_names, reading.encoding, import_log)
    if not sheets and path.stem.lower() == "sessions":
        import_log.add_item(path, f"Not read, for lack of a column {label_names[0]}: {{}}.")
        return
    if not sheets and path.stat().st_size:
        raise UserError(
            f"{path}: has no column {label_names[0]}. Give the column of labels that name, with tabs or "
            "commas between columns."
        )
    if not any(len(sheet.lines) for sheet in sheets):
        import_log.add_item(path, "Nobody is described in {}, which has no rows.")
    for sheet in sheets:
        labels = sheet.columns[next(name for name in label_names if name in sheet.columns)].to_pylist()
        columns = [*sheet.columns.items(), *sheet.doubled.items()]
        texts = [(name, cells.to_pylist()) for name, cells in columns if name not in label_names]
        for index, (label, line) in enumerate(zip(map(tidy, labels), sheet.lines, strict=True)):
            cells = [(name, column[index]) for name, column in texts]
            if label and cells:
                yield _Row(label, f"{sheet.where} {line}", cells)
            elif any(cell.strip() for _, cell in cells):
                import_log.record_skipped_rows(sheet.where, line, f"without a {label_names[0]}")


def _match(
    rows: Sequence[_Row], labels: Collection[str], file: str, import_log: ImportLog, prefix: str = ""
) -> Iterator[tuple[str, _Row]]:
    """A spreadsheet turns 007 into 7, so a row also fits the one label that it can be a spelling of."""
    exact = {_strip_prefix(label): label for label in labels}
    written = {_strip_prefix(row.label) for row in rows}
    spellings = Counter(map(loose_label, labels))
    loose = {loose_label(label): label for label in labels if _strip_prefix(label) not in written}
    unmatched = dict.fromkeys(labels if rows else ())
    for row in rows:
        label, key = exact.get(_strip_prefix(row.label)), loose_label(row.label)
        if label is None and spellings[key] == 1 and (label := loose.get(key)):
            import_log.add_item(
                f"{row.label} for {label}", f"{file} spells labels differently, and was read with {{}}."
            )
        if label is not None:
            unmatched.pop(label, None)
            yield label, row
    for label in unmatched:
        import_log.add_item(f"{prefix}{label}", f"{file} has no row for {{}}.")


def _strip_prefix(label: str) -> str:
    return re.sub("^(sub|ses)-", "", label)
