"""What the writers and the readers of a data folder agree on, beyond the session logs."""

import csv
import io
from pathlib import Path

from hazardlab.protocols.errors import UserError
from hazardlab.protocols.log_format import MISSING

PARTICIPANTS = Path("participants.tsv")
STUDY_COPY = Path("sourcedata/study.yaml")
STUDY_HISTORY = Path("sourcedata/study-history")
ASSIGNMENTS = Path("sourcedata/assignments.tsv")
PLATFORM_IDS = Path("sourcedata/platform_ids.tsv")
TRUE_PARAMETERS = Path("sourcedata/true_parameters.tsv")
RELABEL_PLAN = Path("sourcedata/relabel-unfinished/plan.json")

PARTICIPANT_ID, SESSION_ID = "participant_id", "session_id"

Cells = dict[str, str]  # a row of a table, in which a missing value is an empty text


def refuse_half_relabelled(data: Path) -> None:
    """Sessions may be missing from a folder in which `relabel` is at work, or was killed."""
    if (data / RELABEL_PLAN).exists():
        raise UserError(
            f"{data}: a relabelling is unfinished, so some files are on their way. "
            f'Finish it with: hazardlab relabel --data "{data}"'
        )


def read_keyed_rows(path: Path, key: str) -> dict[str, Cells]:
    """A BIDS table's rows by their `key` column, without its prefix `sub-` or `ses-`."""
    if not path.exists():
        return {}
    try:
        text = path.read_bytes().decode("utf-8-sig")
        reader = csv.reader(io.StringIO(text, newline=""), delimiter="\t", strict=True)
        lines = [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
    except (UnicodeDecodeError, csv.Error):
        raise UserError(
            f"{path}: is not tab-separated text in UTF-8, or has an unclosed quote. Save it as such."
        ) from None
    lines = [(number, cells) for number, cells in lines if any(cells)]
    if not lines:
        return {}
    header = lines[0][1]
    names = [name for name in header if name]
    if key not in names or len(set(names)) < len(names):
        raise UserError(
            f"{path}, line {lines[0][0]}: expected column names with tabs between them, each once, "
            f"and {key} among them. Restore that line."
        )
    rows: dict[str, Cells] = {}
    for number, cells in lines[1:]:
        if any(cell and not "".join(header[place : place + 1]) for place, cell in enumerate(cells)):
            raise UserError(f"{path}, line {number}: has a cell in a column without a name. Name the column.")
        given = dict(zip(header, cells, strict=False))
        row = {name: "" if given.get(name) == MISSING else given.get(name, "") for name in names}
        label = row.pop(key).removeprefix("sub-").removeprefix("ses-")
        if not label or label in rows:
            raise UserError(f"{path}, line {number}: its {key} is empty, or on an earlier line too. Mend it.")
        rows[label] = row
    return rows
