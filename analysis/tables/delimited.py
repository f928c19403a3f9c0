"""Splitting CSV and its kin into cells, so that every line is a row, is passed over, or is refused."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow
import pyarrow.compute
import pyarrow.csv
from numpy.typing import NDArray

from hazardlab.analysis.tables.headers import LONGEST_LINE, SEPARATORS, find_headers, has_number, split_line
from hazardlab.analysis.tables.import_log import ImportLog
from hazardlab.analysis.tables.limits import MAX_COLUMNS, check_limit
from hazardlab.analysis.tables.sheets import Sheet, is_filled, make_sheet
from hazardlab.analysis.words import count
from hazardlab.protocols.errors import UserError


@dataclass(frozen=True)
class _Part:
    """A header and the lines under it."""

    where: str
    header: list[str]
    separator: str
    body: str
    first_line: int
    may_be_torn: bool

    @property
    def named_width(self) -> int:
        """Without the empty names that separators at the end of the header add."""
        return max(place for place, name in enumerate(self.header, 1) if name.strip())


def read_delimited(
    where: str, text: str, known: Collection[str], import_log: ImportLog, may_be_torn: bool = False
) -> list[Sheet]:
    """A sheet for each header in the text. `may_be_torn` allows a last line that a crash cut short."""
    may_be_torn &= not text.endswith("\n")
    text = text if text.endswith("\n") else f"{text}\n"
    headers = find_headers(text, known)
    if not headers:
        return []
    titles = text[: headers[0].start].split("\n")[:-1]
    for line, title in enumerate(titles, 1):
        cells = [cell for cell in split_line(title, headers[0].separator) if cell.strip()]
        if len(cells) > max(2, len(headers[0].names) * 0.7) and has_number(cells):
            raise UserError(
                f"{where} {line}: looks like a row of the table, but the header is below it, at "
                f"{where.rpartition(' ')[2]} {len(titles) + 1}. Move the header to the top."
            )
    filled = [line for line, title in enumerate(titles, 1) if title.strip(f' "{SEPARATORS}')]
    import_log.record_skipped_rows(where, filled, "above the header")
    sheets, first_line = [], len(titles) + 2
    for header, end in zip(headers, [*(later.start for later in headers[1:]), len(text)], strict=True):
        check_limit(f"{where} {first_line - 1}", len(header.names), MAX_COLUMNS, "columns")
        body = text[header.end : end]
        part = _Part(
            where, header.names, header.separator, body, first_line, may_be_torn and end == len(text)
        )
        sheets.append(_read_part(part, import_log))
        first_line += body.count("\n") + 1
    return sheets


def _read_part(part: _Part, import_log: ImportLog) -> Sheet:
    top = [split_line(line, part.separator) for line in part.body[:LONGEST_LINE].split("\n", 9)[:9]]
    widths = Counter(len(cells) for cells in top if len(cells) >= part.named_width)
    width = widths.most_common(1)[0][0] if widths else part.named_width
    check_limit(f"{part.where} {part.first_line}", width, MAX_COLUMNS, "columns")
    header = part.header
    if width == len(header) + 1 and re.match(r'"\d+"', part.body) and top[0][-1].strip():
        header = ["", *header]  # R quotes its row numbers, and gives them no name
    table, lines, odd_rows = _split(part, width)
    for surplus in table.columns[len(header) :]:
        if (filled := is_filled(surplus)).any():
            raise _wrong_width(part, lines[filled.argmax()], width)
    for place, name in enumerate(header[:width]):
        if place and not name.strip() and is_filled(table[place]).any():
            import_log.add_item(
                f"{part.where} {part.first_line - 1}", "A column without a name was not read: {}."
            )
    if fitted := _fit_odd_rows(part, odd_rows, table, import_log):
        rows = pyarrow.table(list(map(list, zip(*fitted.values(), strict=True))), schema=table.schema)
        lines = np.r_[lines, list(fitted)]
        table, lines = pyarrow.concat_tables([table, rows]).take(lines.argsort()), np.sort(lines)
    return make_sheet(part.where, lines, header[:width], table.columns[: len(header)])


def _split(part: _Part, width: int) -> tuple[Any, NDArray[np.int64], dict[int, str]]:
    """The rows of this width and the lines on which they start, and the text of the others by line."""
    odd_rows = {}

    def set_aside(row: Any) -> str:
        odd_rows[row.number - 1] = row.text
        return "skip"

    schema = pyarrow.schema([(str(place), pyarrow.string()) for place in range(width)])
    if not part.body:
        return schema.empty_table(), np.zeros(0, np.int64), {}
    data = part.body.encode()
    table = pyarrow.csv.read_csv(
        pyarrow.py_buffer(data),
        pyarrow.csv.ReadOptions(column_names=schema.names, use_threads=False, block_size=len(data) + 1),
        pyarrow.csv.ParseOptions(
            delimiter=part.separator,
            ignore_empty_lines=False,
            newlines_in_values=True,
            invalid_row_handler=set_aside,
        ),
        pyarrow.csv.ConvertOptions(column_types=schema),
    )
    spans = np.ones(len(table) + len(odd_rows), np.int64)  # how many lines each row takes up
    regular = np.delete(np.arange(len(spans)), list(odd_rows))
    if len(spans) != data.count(b"\n"):
        for column in table.columns:
            spans[regular] += pyarrow.compute.count_substring(column, "\n").to_numpy()
        for row, text in odd_rows.items():
            spans[row] += text.count("\n")
        _refuse_stray_quotes(part, spans)
    lines = part.first_line + np.cumsum(spans) - spans
    return table, lines[regular], {int(lines[row]): text for row, text in odd_rows.items()}


def _refuse_stray_quotes(part: _Part, spans: NDArray[np.int64]) -> None:
    """A cell may hold line breaks, but not whole rows. In prose a comma is followed by a space and a word."""
    lines, starts = part.body.split("\n"), np.cumsum(spans) - spans
    separator = re.compile(rf"{re.escape(part.separator)}(?! [^\W\d])")
    for start, span in zip(starts[spans > 1], spans[spans > 1], strict=True):
        widths = np.array([len(separator.findall(line)) + 1 for line in lines[start : start + span]])
        is_long = widths >= part.named_width
        if is_long.sum() > 1 and (is_long & (widths <= len(part.header) + 2))[1:].any():
            raise UserError(
                f"{part.where} {part.first_line + start}: a quotation mark opens a cell and is not closed, "
                "so the rows below would be lost. Remove it, or close it on this line."
            )


def _fit_odd_rows(
    part: _Part, odd_rows: dict[int, str], table: Any, import_log: ImportLog
) -> dict[int, list[str]]:
    """Rows that differ from the others only in the separators at their end, brought to their width."""
    named, width, fitted, remarks = part.named_width, table.num_columns, {}, []
    last_line = part.first_line + part.body.count("\n") - 1 if odd_rows else 0
    # If the last column can be empty, a row with one cell too many looks like one that ends in a separator.
    may_be_shifted = bool(odd_rows) and not is_filled(table[named - 1]).all()
    for line, text in odd_rows.items():
        if not text.strip(f' "{SEPARATORS}\x1a'):
            continue
        cells = next(csv.reader(io.StringIO(text), delimiter=part.separator))
        ends_early = not "".join(cells[named:]).strip() and not (
            may_be_shifted and cells[named - 1 : named] != [""]
        )
        if named <= len(cells) and (len(cells) < width or ends_early):
            fitted[line] = [*cells, *("" for _ in range(width))][:width]
        elif line == last_line and part.may_be_torn and len(cells) < named:
            import_log.add_item(f"{part.where} {line}", "A last line is cut short and was left out: {}.")
        elif len(cells) <= named / 3 and len(re.split(f"[{SEPARATORS}]", text)) < named * 0.7:
            remarks.append(line)
        else:
            raise _wrong_width(part, line, len(cells))
    import_log.record_skipped_rows(
        part.where, remarks, "with too few cells to belong to the table, such as a footer"
    )
    return fitted


def _wrong_width(part: _Part, line: int, cells: int) -> UserError:
    if cells < part.named_width:
        remedy = f"Give every column a cell, even an empty one, with {part.separator!r} between them."
    elif cells >= 2 * part.named_width - 1 > 3:
        remedy = "If two lines have run together, as where files were joined, put a line break between them."
    else:
        remedy = f"Put quotes round cells that hold {part.separator!r}, or name every column in the header."
    return UserError(
        f"{part.where} {line}: has {count(cells, 'cell')} under a header of {part.named_width}. {remedy}"
    )
