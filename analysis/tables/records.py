"""JSON as programs that run in a browser save it: a record for each row, at any depth."""

import json
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow

from hazardlab.analysis.tables.import_log import ImportLog
from hazardlab.analysis.tables.limits import MAX_COLUMNS, MAX_ROWS, check_limit
from hazardlab.analysis.tables.sheets import Sheet, make_sheet, plain_name
from hazardlab.protocols.errors import UserError

JSON_START = re.compile(r'\s*(\[\s*[\[{]|\{\s*")')
SPACE = re.compile(r"\s*")
MIN_SHORT_NAME_SHARE = 0.05  # of the records; a survey's one answer must not become the trials' `source`
MIN_COLUMN_LENGTH = 10  # shorter lists, such as the keys pressed on one trial, are cells

FieldPath = tuple[str, ...]
Fields = dict[FieldPath, Any]


class _Record(NamedTuple):
    keys: FieldPath  # of the objects and lists that hold it
    fields: Fields


def read_records(
    path: Path, text: str, known: Collection[str], response: str, import_log: ImportLog, may_be_torn: bool
) -> list[Sheet]:
    """Several JSON values may follow each other. `response` is the column that marks a record as a trial."""
    decoder, finder, end = json.JSONDecoder(), _RecordFinder(set(known), response), 0
    records: list[_Record] = []
    try:
        while (start := _skip_space(text, end)) < len(text):
            value, end = decoder.raw_decode(text, start)
            records += finder.find_records(value)
        check_limit(path, len(records), MAX_ROWS, "records")
        names = _name_columns(records, known)
        check_limit(path, len(names), MAX_COLUMNS, "columns")
        check_limit(path, len(names) * len(records), 20 * MAX_ROWS, "cells")
        cells = [[_as_text(record.fields.get(field)) for record in records] for field in names]
        keys = _get_key_columns(records)
        columns = [pyarrow.chunked_array([column], pyarrow.string()) for column in (*cells, *keys.values())]
    except json.JSONDecodeError as error:
        problem = f"{path}, line {error.lineno}, column {error.colno}: is not valid JSON ({error.msg})."
        is_torn = error.pos >= len(text.rstrip()) or not text.rstrip().endswith(("]", "}"))
        if not (may_be_torn and is_torn):
            raise UserError(f"{problem} Export it again.") from None
        import_log.add_note(f"{problem} It seems to have been cut short.")
        return []
    except (RecursionError, ValueError):
        raise UserError(
            f"{path}: is nested too deeply, or holds a value that is no text or number."
        ) from None
    sheet = make_sheet(f"{path}, record", np.arange(1, len(records) + 1), [*names.values(), *keys], columns)
    return [sheet] if sheet.columns.keys() & set(known) else []


@dataclass(frozen=True)
class _RecordFinder:
    known: set[str]
    response: str

    def find_records(self, value: Any) -> list[_Record]:
        if isinstance(value, list):
            return [record for item in value for record in self.find_records(item)]
        if not isinstance(value := _decode(value), dict):
            return self.find_records(value) if isinstance(value, list) else [_Record((), {})]
        fields, inner = self._split_object(value, ())
        return [_Record(record.keys, fields | record.fields) for record in inner] or [_Record((), fields)]

    def _split_object(self, value: dict[str, Any], prefix: FieldPath) -> tuple[Fields, list[_Record]]:
        """The object's fields, with those of nested objects, and the records below it that are rows."""
        fields: Fields = {}
        tables: list[tuple[FieldPath, Any, list[_Record]]] = []
        items = {name: _decode(item) for name, item in value.items()}
        if self._is_table(items):
            return {}, list(self._read_table(items))
        for name, item in items.items():
            field = (*prefix, name)
            if isinstance(item, dict):
                nested, inner = self._split_object(item, field)
                if inner:  # such as one participant among many, whose fields only their own rows share
                    own = {path[len(field) :]: cell for path, cell in nested.items()}
                    tables.append((field, item, [_Record(row.keys, own | row.fields) for row in inner]))
                else:
                    fields |= nested | ({field: item} if plain_name(name) == self.response else {})
            elif isinstance(item, list) and item and _is_container(_decode(item[0])):
                tables.append((field, item, self.find_records(item)))
            else:
                fields[field] = item
        rows = []
        for field, item, inner in tables:
            if self._are_rows(inner, fields):
                rows += [_Record((field[-1], *record.keys), record.fields) for record in inner]
            else:
                fields[field] = item
        return fields, rows

    def _is_table(self, value: dict[str, Any]) -> bool:
        """Whether an object has a list for each column, or a record under each key."""
        columns = [
            name for name, item in value.items() if isinstance(item, list) and len(item) >= MIN_COLUMN_LENGTH
        ]
        if len(columns) > 1 and self.response in map(plain_name, columns):
            return sum(len(value[name]) == self._count_rows(value) for name in columns) > 2
        if len(value) < 2 or not all(isinstance(item, dict) for item in value.values()):
            return False
        return sum(self.response in map(plain_name, item) for item in value.values()) > 1

    def _count_rows(self, columns: dict[str, Any]) -> int:
        return next(len(item) for name, item in columns.items() if plain_name(name) == self.response)

    def _read_table(self, value: dict[str, Any]) -> Iterator[_Record]:
        if all(isinstance(item, dict) for item in value.values()):
            for key, item in value.items():
                yield from (_Record((key, *row.keys), row.fields) for row in self.find_records(item))
            return
        row_count = self._count_rows(value)
        columns = {name: item for name, item in value.items() if isinstance(item, list)}
        for name, column in columns.items():
            if len(column) != row_count and plain_name(name) in self.known:
                raise UserError(f"The JSON list {name} has {len(column)} entries for {row_count} responses.")
        for index in range(row_count):
            cells = {name: column[index] for name, column in columns.items() if len(column) == row_count}
            yield from self.find_records(value | cells)

    def _are_rows(self, records: Sequence[_Record], outer: Fields) -> bool:
        """Rows have the response, or as many known names as their parent. A mouse track has neither."""
        inner_names = self._get_known_names({field for record in records for field in record.fields})
        outer_names = self._get_known_names(field for field, item in outer.items() if not _is_container(item))
        if (self.response in inner_names) != (self.response in outer_names):
            return self.response in inner_names
        return len(inner_names) >= max(1, len(outer_names))

    def _get_known_names(self, fields: Iterable[FieldPath]) -> set[str]:
        return {plain_name(name) for field in fields for name in (field[-1], ".".join(field))} & self.known


def _is_container(value: Any) -> bool:
    return isinstance(value, list | dict)


def _decode(value: Any) -> Any:
    """Databases store a participant's JSON as one string."""
    if isinstance(value, str) and value[:1] in "[{" and JSON_START.match(value):
        try:
            return json.loads(value)
        except json.JSONDecodeError:
            pass
    return value


def _name_columns(records: Sequence[_Record], known: Collection[str]) -> dict[FieldPath, str]:
    """A nested field has its own name if no other field has that name, and otherwise its dotted path."""
    record_counts = Counter(field for record in records for field in record.fields)
    name_counts = Counter(plain_name(field[-1]) for field in record_counts)
    names = {}
    for field, record_count in record_counts.items():
        is_short = (
            name_counts[plain_name(field[-1])] == 1
            and record_count >= MIN_SHORT_NAME_SHARE * len(records)
            and plain_name(".".join(field)) not in known
        )
        names[field] = field[-1] if is_short else ".".join(field)
    return names


def _get_key_columns(records: Sequence[_Record]) -> dict[str, list[str]]:
    """The keys under which records differ, as when each participant's ID is a key: key_1, key_2 and so on."""
    by_depth = zip_longest(*(record.keys for record in records), fillvalue="")
    varying = [list(keys) for keys in by_depth if len(set(keys) - {""}) > 1]
    return {f"key_{index}": keys for index, keys in enumerate(varying, 1)}


def _skip_space(text: str, start: int) -> int:
    found = SPACE.match(text, start)
    return found.end() if found else start


def _as_text(value: Any) -> str:
    if value is None:
        return ""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
