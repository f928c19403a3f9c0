"""The table that maps a platform's ID and a browser's ticket to a neutral participant label."""

import hashlib
import secrets
from pathlib import Path
from typing import NamedTuple

from hazardlab.experiment.records.data_kind import reserve_directory
from hazardlab.experiment.records.keyed_tables import drop_row, put_rows
from hazardlab.experiment.records.locks import tables_lock
from hazardlab.experiment.records.log import utc_text
from hazardlab.experiment.web.links import Link
from hazardlab.protocols.study_folder import PARTICIPANT_ID, PLATFORM_IDS, Cells, read_keyed_rows

MAX_TICKET_COUNT = 50  # per participant; the oldest are dropped
LABEL_LETTERS = "abcdefghjkmnpqrstuvwxyz23456789"  # none that is mistaken for another


class Identity(NamedTuple):
    label: str | None  # None for a new participant
    is_authenticated: bool = True  # False if only the ID matches, which is no secret


class Roster:
    """The table is read anew each time, because `relabel` or the experimenter may have changed it."""

    def __init__(self, data: Path) -> None:
        self._data, self._path = data, data / PLATFORM_IDS
        self._parsed: tuple[bytes, dict[str, Cells]] = (b"", {})

    def get_labels(self) -> set[str]:
        return set(self._read_rows())

    def identify(self, link: Link, ticket: str) -> Identity:
        digests = set(_get_digests(link, ticket))
        for label, row in self._read_rows().items():
            known_digests = row.get("tickets", "").split()
            if digests.intersection(known_digests):
                return Identity(label)
            if link.platform_id and row.get("platform_id", "").lower() == link.platform_id.lower():
                return Identity(label, not known_digests)  # emptying the cell admits any browser
        return Identity(None)

    def has_consented(self, label: str | None) -> bool:
        return bool(self._read_rows().get(label or "", {}).get("consented"))

    def register(self, link: Link, ticket: str, consents: bool) -> str:
        """Record the browser's ticket, and return the participant's label."""
        with tables_lock(self._data):
            rows = self._read_rows()
            label = self.identify(link, ticket).label or self._generate_label(set(rows))
            reserve_directory(self._data, "real", [label])
            row, digests = rows.get(label, {}), _get_digests(link, ticket)
            earlier_digests = [one for one in row.get("tickets", "").split() if one not in digests]
            cells = {
                "platform_id": row.get("platform_id") or link.platform_id,
                "consented": row.get("consented") or (utc_text() if consents else ""),
                "tickets": " ".join([*earlier_digests, *digests][-MAX_TICKET_COUNT:]),
            }
            put_rows(self._path, PARTICIPANT_ID, {label: cells})
        return label

    def remove(self, label: str) -> None:
        with tables_lock(self._data):
            drop_row(self._path, PARTICIPANT_ID, label)

    def _read_rows(self) -> dict[str, Cells]:
        content, parsed = self._path.read_bytes() if self._path.exists() else b"", self._parsed
        if content != parsed[0]:
            self._parsed = parsed = (content, read_keyed_rows(self._path, PARTICIPANT_ID))
        return parsed[1]

    def _generate_label(self, taken: set[str]) -> str:
        while True:
            label = "w" + "".join(secrets.choice(LABEL_LETTERS) for _ in range(7))
            if label not in taken and not (self._data / f"sub-{label}").exists():
                return label


def _get_digests(link: Link, ticket: str) -> list[str]:
    """Hashes, so that the table admits nobody. The leading letter keeps each one text in a spreadsheet."""
    credentials = [f"{link.platform_id.lower()}/{one}" for one in (ticket, link.submission_id) if one]
    return ["t" + hashlib.sha256(credential.encode()).hexdigest()[:32] for credential in credentials]
