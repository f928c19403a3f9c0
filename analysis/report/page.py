"""One self-contained HTML page. Every text passes through Jinja's escaping."""

import base64
import io
import re
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
import pandas as pd
from PIL import Image

from hazardlab.analysis.figures import DPI
from hazardlab.analysis.report.downloads import embed_file, embed_table
from hazardlab.analysis.report.glossary import first_uses
from hazardlab.analysis.words import (
    capitalised,
    exact,
    format_one_decimal,
    p_number,
    rounded,
    sentences,
    two_decimals,
)

SCREEN_DPI = 96
REDUCTION = 2  # a figure on the page has half the resolution of its file
MAX_UNBROKEN_LENGTH = 36  # a longer word may wrap anywhere
CELL_PADDING_LENGTH = 1.5  # in characters, on paper
INTERVAL = re.compile(r"–|−?[\d.,]+ to −?[\d.,]+")
ONE_DECIMAL_HEADING = re.compile(r"\(%\)|\b(BIC|AICc?|Log-likelihood)\b")


@dataclass(frozen=True)
class Section:
    title: str
    findings: list[str] = field(default_factory=list)
    image: Path | None = None
    caption: str = ""
    tables: list[pd.DataFrame] = field(default_factory=list)
    file: str = ""  # the CSV that holds its numbers
    leads: bool = False  # it belongs to the user's own question, and so comes before the summary
    terms: dict[str, str] = field(default_factory=dict)  # the meanings of those that it is the first to use

    @property
    def anchor(self) -> str:
        return "section-" + re.sub(r"\W+", "-", self.title.lower())


class Picture(NamedTuple):
    data: str
    width: int
    height: int


class Column(NamedTuple):
    heading: str
    cells: list[str]
    css_class: str
    min_length: int  # in characters, if wrapped wherever its class allows


class TableLayout(NamedTuple):
    columns: list[Column]
    min_length: float  # in characters; it limits the font size on paper


def write_page(
    path: Path,
    sections: list[Section],
    methods: dict[str, str],
    references: list[str],
    meanings: dict[str, str],
    **content: Any,
) -> None:
    """Of the references, only those that the captions or the methods cite are listed."""
    text = sentences(*methods.values(), *(section.caption for section in sections))
    cited = sorted({reference for reference in references if _is_cited(reference, text)})
    content |= {"methods": methods, "references": cited, "output_directory": path.parent}
    content["question"] = [section for section in sections if section.leads]
    content["sections"] = [section for section in sections if not section.leads]
    for part in ("question", "sections"):  # a reader may start at either
        terms = first_uses(
            (sentences(own.title, *own.findings) if own.findings else "" for own in content[part]), meanings
        )
        content[part] = [
            replace(section, terms=own) for section, own in zip(content[part], terms, strict=True)
        ]
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"capitalised": capitalised, "embedded": _embedded}
    environment.filters |= {"embed_table": embed_table, "lay_out": _lay_out_table}
    environment.filters["embed_file"] = partial(
        embed_file, private_columns=content.get("private_columns", ())
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    environment.get_template("report.html").stream(**content).dump(str(path), encoding="utf-8")


def _is_cited(reference: str, text: str) -> bool:
    author, year = reference.partition(",")[0], reference.partition("(")[2][:4]
    return re.search(f"{re.escape(author)}.{{0,40}}?{re.escape(year)}", text) is not None


def _embedded(image: Path) -> Picture:
    """With a palette a figure is a third of the size."""
    packed = io.BytesIO()
    with Image.open(image) as picture:
        picture.convert("RGB").reduce(REDUCTION).quantize(method=Image.Quantize.FASTOCTREE).save(
            packed, "png"
        )
        width, height = (pixels * SCREEN_DPI // DPI for pixels in picture.size)
    return Picture(base64.b64encode(packed.getvalue()).decode(), width, height)


def _lay_out_table(table: pd.DataFrame) -> TableLayout:
    columns = []
    for name, values in table.items():
        heading = str(name)
        cells = [format_cell(value, heading) for value in values.tolist()]
        is_numeric = values.dtype.kind in "iuf" or all(map(INTERVAL.fullmatch, cells))
        words = cells if is_numeric else " ".join(cells).split()
        length = max(map(len, [*heading.split(), *words]), default=1)
        css_class = "long" if length > MAX_UNBROKEN_LENGTH else "number" if is_numeric else ""
        columns.append(Column(heading, cells, css_class, min(length, MAX_UNBROKEN_LENGTH)))
    return TableLayout(columns, sum(column.min_length + CELL_PADDING_LENGTH for column in columns))


def format_cell(value: Any, heading: str) -> str:
    """The heading says which kind of number this is, and so its precision."""
    if pd.isna(value):
        return "–"
    if not isinstance(value, float):
        return f"{value:,}" if type(value) is int else str(value)
    if "p" in heading.split() or "robability" in heading:
        return p_number(value)
    if "ρ" in heading or "frequency" in heading:
        return two_decimals(value)
    if heading == "W":
        return exact(value)
    return format_one_decimal(value) if ONE_DECIMAL_HEADING.search(heading) else rounded(value)
