"""Files that are embedded in the page as data URLs, so that they download from report.html alone."""

import base64
import io
import re
import zipfile
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from hazardlab.analysis.output import as_text_only

MAX_UNZIPPED_BYTES = 50_000  # a larger CSV file is embedded as a ZIP archive
FILES_WITH_VARIABLES = ("fits.csv", "parameter_estimates.csv")
MEDIA_TYPES = {".csv": "text/csv;charset=utf-8", ".pdf": "application/pdf", ".zip": "application/zip"}


class Download(NamedTuple):
    file_name: str
    file_format: str
    url: str


def embed_file(path: Path, private_columns: Collection[str] = ()) -> Download | None:
    """None if the file was not written.

    A report gets passed on, so `private_columns` of the participants table, such as addresses, stay out.
    """
    if not path.is_file():
        return None
    if path.name not in FILES_WITH_VARIABLES or not private_columns:
        return _embed_bytes(Path(path.name), path.read_bytes())
    table = pd.read_csv(path, dtype="str", keep_default_na=False)
    # A variable with the name of one of the table's own columns has this prefix.
    names = [f"participant_{name}" if f"participant_{name}" in table else name for name in private_columns]
    return _embed_bytes(
        Path(path.name), table.drop(columns=names, errors="ignore").to_csv(index=False).encode()
    )


def embed_table(table: pd.DataFrame, title: str) -> Download:
    """A displayed table, with its numbers unrounded. The byte-order mark makes Excel read it as UTF-8."""
    content = as_text_only(table).to_csv(index=False).encode("utf-8-sig")
    stem = re.sub(r"\W+", "_", title.lower()).strip("_")[:80]
    return _embed_bytes(Path(f"{stem}_table.csv"), content)


def _embed_bytes(name: Path, content: bytes) -> Download:
    file_format = name.suffix.removeprefix(".").upper()
    if file_format == "CSV" and len(content) > MAX_UNZIPPED_BYTES:
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w") as archive:
            archive.writestr(zipfile.ZipInfo(name.name), content, zipfile.ZIP_DEFLATED)
        name, file_format, content = name.with_suffix(".zip"), "zipped CSV", buffer.getvalue()
    url = f"data:{MEDIA_TYPES[name.suffix]};base64,{base64.b64encode(content).decode()}"
    return Download(name.name, file_format, url)
