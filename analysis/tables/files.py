"""Opening a file of any format that is read, as sheets of text."""

import codecs
import csv
import re
import zipfile
import zlib
from collections.abc import Collection
from pathlib import Path
from xml.etree.ElementTree import ParseError

import pandas as pd
import pyarrow
from bs4 import UnicodeDammit

from hazardlab.analysis.tables.delimited import read_delimited
from hazardlab.analysis.tables.headers import find_headers, has_number, split_line
from hazardlab.analysis.tables.import_log import ImportLog
from hazardlab.analysis.tables.limits import MAX_BYTES, MAX_COLUMNS, MAX_ROWS, MAX_UNPACKED_BYTES, check_limit
from hazardlab.analysis.tables.records import JSON_START, read_records
from hazardlab.analysis.tables.sheets import Sheet, frame_sheet, plain_name
from hazardlab.protocols.errors import UserError

SUFFIXES = (".csv", ".tsv", ".txt", ".dat", ".json", ".jsonl", ".xlsx", ".parquet", ".mat", ".xls", ".ods")
DAMAGE = (zipfile.BadZipFile, pyarrow.ArrowException, csv.Error, KeyError, ParseError, zlib.error)
SAMPLE_BYTES = 65_536


def read_sheets(
    path: Path,
    known: Collection[str],
    encoding: str | None,
    import_log: ImportLog,
    may_be_torn: bool = False,
    response: str = "choice",
) -> list[Sheet]:
    """Each table in the file whose header has one of the `known` names. In JSON, `response` marks a trial."""
    suffix = path.suffix.lower()
    try:
        size = path.stat().st_size
        check_limit(path, size, MAX_BYTES, "bytes")
        if not size:
            return []
        if suffix in (".xls", ".ods"):
            raise UserError(f"{path}: {suffix} files cannot be read. Save it as .xlsx or .csv.")
        if suffix == ".xlsx":
            return _read_workbook(path, known, import_log)
        if suffix == ".parquet":
            return [frame_sheet(f"{path}, row", _read_parquet(path))]
        if suffix == ".mat":
            from hazardlab.analysis.tables.gold_lab import read_mat  # SciPy's reader is slow to import

            return [frame_sheet(f"{path}, trial", read_mat(path))]
        text = _read_text(path, encoding, import_log)
        if JSON_START.match(text):
            return read_records(path, text, known, response, import_log, may_be_torn)
        return read_delimited(f"{path}, line", text, known, import_log, may_be_torn)
    except DAMAGE as error:
        raise UserError(f"{path}: cannot be read as {suffix} ({error}). Save it again.") from None
    except OSError as error:
        raise UserError(
            f"{path}: cannot be read ({error.strerror}). Close it, or check its permissions."
        ) from None


def looks_like_table(path: Path, known: Collection[str]) -> bool:
    """Whether a file of any extension starts as JSON or a text table with two of the `known` names."""
    try:
        with path.open("rb") as file:
            sample = file.read(SAMPLE_BYTES)
        text = UnicodeDammit(sample, user_encodings=["utf-8", "latin-1"]).unicode_markup or ""
        if "\0" in text:
            return False
        if JSON_START.match(text):
            return len(set(map(plain_name, re.findall(r'"([^"\\]+)\\*"\s*:', text))).intersection(known)) > 1
        text = "\n".join([*text.splitlines(), "", ""])
        for header in find_headers(text, known)[:1]:
            rows = [split_line(line, header.separator) for line in text[header.end :].split("\n", 9)[:9]]
            has_row = any(abs(len(cells) - len(header.names)) <= 1 and has_number(cells) for cells in rows)
            return has_row and len(set(map(plain_name, header.names)).intersection(known)) > 1
    except (OSError, csv.Error):
        pass  # the caller names the file as not read
    return False


def _read_text(path: Path, encoding: str | None, import_log: ImportLog) -> str:
    data = path.read_bytes()
    check_limit(path, max(data.count(b"\n"), data.count(b"\r")), MAX_ROWS, "lines")
    asked = _codec(encoding or "cp1252")
    # A folder may hold UTF-8 logs beside a table in an old encoding, whose text is hardly ever valid UTF-8.
    likely = [asked] if asked.startswith("utf") else ["utf-8", asked]
    decoded = UnicodeDammit(data, user_encodings=[*likely, "latin-1"])
    text, used = decoded.unicode_markup or "", str(decoded.original_encoding)
    if encoding and not used.startswith("utf") and _codec(used) != asked:
        raise UserError(f"{path}: is not {encoding} text. Give another --encoding, or save it as UTF-8.")
    if not encoding and not used.startswith("utf"):
        word = re.search(r"(?<!\w)\w{0,20}[^\x00-\x7f]\w{0,20}", text)
        import_log.add_item(
            f"{path} (it has {word[0]!r})" if word else path,
            f"Text that is not Unicode was read as {used.replace('cp1252', 'Windows-1252')}: {{}}. "
            "If letters look wrong, name the encoding, as in --encoding 'cp1250' for Central Europe.",
        )
    return text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def _codec(encoding: str) -> str:
    try:
        b"a".decode(encoding, "ignore")  # refuses codecs that are not for text, such as base64
    except (LookupError, ValueError):
        raise UserError(
            f"There is no encoding '{encoding}'. Use a name such as cp1250 or shift_jis."
        ) from None
    return codecs.lookup(encoding).name


def _read_workbook(path: Path, known: Collection[str], import_log: ImportLog) -> list[Sheet]:
    with zipfile.ZipFile(path) as archive:
        unpacked = sum(part.file_size for part in archive.infolist())
    check_limit(path, unpacked, MAX_UNPACKED_BYTES, "unpacked bytes")
    grids = pd.read_excel(
        path, sheet_name=None, header=None, dtype=object, na_filter=False, engine="openpyxl"
    )
    sheets = []
    for name, grid in grids.items():
        # As text with one line for each row, a sheet's headers and footers are found as in any other table.
        text = grid.to_csv(sep="\t", header=False, index=False, lineterminator="\0", escapechar="\1")
        text = text.replace("\r", " ").replace("\n", " ").replace("\0", "\n")
        found = read_delimited(f"{path}, sheet {name}, row", text, known, import_log)
        if not found and not grid.empty:
            import_log.add_item(
                f"{path}, sheet {name}", "These sheets have no known header and were not read: {}."
            )
        sheets += found
    return sheets


def _read_parquet(path: Path) -> pd.DataFrame:
    from pyarrow.parquet import read_metadata

    about = read_metadata(path)
    check_limit(path, about.num_rows, MAX_ROWS, "rows")
    check_limit(path, about.num_columns, MAX_COLUMNS, "columns")
    return pd.read_parquet(path)
