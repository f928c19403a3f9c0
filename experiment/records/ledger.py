"""The payment ledger of a data directory: one row for each session in each batch of payments.

A row refers to its session by ID, not by label, so it stays valid after `relabel`. Rows are never deleted.
"""

import secrets
from collections.abc import Collection, Iterable
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, NonNegativeInt, ValidationError

from hazardlab.experiment.records.keyed_tables import put_rows
from hazardlab.protocols.errors import UserError
from hazardlab.protocols.study_folder import Cells, read_keyed_rows

LEDGER = Path("sourcedata/payments.tsv")
PAYMENT_ID = "payment_id"

Method = Literal["platform", "direct", "waived"]


class LedgerEntry(BaseModel, frozen=True):
    batch: str
    time: str
    method: Method
    participant: str  # the label at the time of payment
    session: int
    session_uid: str
    currency: str
    amount_cents: NonNegativeInt
    platform_base_cents: NonNegativeInt  # base pay that the platform pays when it approves the submission
    cancelled: str  # the time of cancellation, or empty

    @property
    def payment_id(self) -> str:
        return f"{self.batch}/{self.session_uid}"

    def to_cells(self) -> Cells:
        return {name: str(value) for name, value in self}


def create_batch_id() -> str:
    """The random suffix keeps the batches of two directories distinct after a merge."""
    return f"{datetime.now(UTC):%Y%m%d}-{secrets.token_hex(3)}"


def read_ledger(data: Path) -> list[LedgerEntry]:
    entries = []
    for payment_id, row in read_keyed_rows(data / LEDGER, PAYMENT_ID).items():
        try:
            entries.append(LedgerEntry.model_validate(row))
        except ValidationError as error:
            raise UserError(
                f"{data / LEDGER}: payment {payment_id} has no valid {error.errors()[0]['loc'][0]}. "
                "Restore the file from a backup."
            ) from None
    return entries


def write_entries(data: Path, entries: Iterable[LedgerEntry]) -> None:
    """Add or replace entries in one atomic write. The caller holds `tables_lock`."""
    put_rows(data / LEDGER, PAYMENT_ID, {entry.payment_id: entry.to_cells() for entry in entries})


def get_rows_to_merge(source: Path, data: Path, session_uids: Collection[str]) -> dict[str, Cells]:
    """The entries for these sessions that `data` lacks. A cancellation in either directory is kept."""
    existing = {entry.payment_id for entry in read_ledger(data)}
    return {
        entry.payment_id: entry.to_cells()
        for entry in read_ledger(source)
        if entry.session_uid in session_uids and (entry.cancelled or entry.payment_id not in existing)
    }
