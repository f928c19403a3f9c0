"""Recording payments in batches: a bonus list for a platform, or a direct payment. Cancelling a batch."""

import contextlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from hazardlab.experiment.payments.balances import Balance, Category, compute_balances, read_platform_ids
from hazardlab.experiment.records.ledger import (
    LedgerEntry,
    Method,
    create_batch_id,
    read_ledger,
    write_entries,
)
from hazardlab.experiment.records.locks import is_running, tables_lock
from hazardlab.experiment.records.log import utc_text
from hazardlab.experiment.records.summary import Summary, summarise, summarise_readable
from hazardlab.protocols.errors import UserError, suggest
from hazardlab.protocols.study_folder import refuse_half_relabelled


@dataclass(frozen=True)
class BonusList:
    """The amounts for one session number in one currency, to pay through a recruiting platform."""

    batch: str  # empty after a dry run
    session: int
    currency: str
    cents: dict[str, int]  # by platform ID; none is 0, which Prolific rejects

    def format_csv(self) -> str:
        return "\n".join(f"{platform_id},{cents / 100:.2f}" for platform_id, cents in self.cents.items())


@dataclass(frozen=True)
class IssuedBonuses:
    lists: list[BonusList]
    omitted: list[Balance]  # unpaid sessions that are in no list
    errors: list[str]  # one for each session that could not be read


def issue_bonuses(
    data: str | Path = "data",
    *,
    session: int | None = None,
    currency: str | None = None,
    unfinished: bool = False,
    legacy: bool = False,
    dry_run: bool = False,
) -> IssuedBonuses:
    """List the unpaid bonuses by platform ID and record them as paid, so that no later list repeats them.

    Returns `lists`, with one for each session number, the unpaid sessions that are `omitted` from them, and
    the `errors` of sessions that could not be read.

    Parameters
    ----------
    data
        The data directory.
    session
        Only sessions with this number.
    currency
        Only sessions in this currency. Required if the unpaid sessions have several.
    unfinished
        List the unfinished sessions instead, with their base pay, which the platform does not pay.
    legacy
        Include sessions from hazardlab 0.2.0 or earlier, which did not record payments.
    dry_run
        Record nothing.

    Examples
    --------
    >>> for bonus_list in experiment.issue_bonuses("data").lists:
    ...     print(bonus_list.batch, bonus_list.currency, bonus_list.cents)
    """
    data = Path(data)
    if not read_platform_ids(data):
        raise UserError(f"{data}: no participant has a platform ID. Check --data, or use `hazardlab payout`.")
    summaries, errors = summarise_readable(data)
    categories = {Category.FINISHED, Category.UNFINISHED, *([Category.LEGACY] if legacy else [])}
    with _lock_ledger(data):
        by_session: dict[int, list[Balance]] = defaultdict(list)
        omitted: list[Balance] = []
        for balance in select_unpaid(compute_balances(summaries), session=session):
            summary = balance.summary
            is_selected = (
                balance.platform_id
                and balance.category in categories
                and summary.complete != unfinished
                and (currency is None or currency.strip() == balance.currency)
                and (summary.complete or not is_running(data, summary.participant))
            )
            (by_session[summary.session] if is_selected else omitted).append(balance)
        _require_one_currency(balance for group in by_session.values() for balance in group)
        lists, entries = [], []
        for _, group in sorted(by_session.items()):
            batch = "" if dry_run else create_batch_id()
            batch_entries = [_create_entry(batch, "platform", balance) for balance in group]
            lists.append(_create_bonus_list(batch_entries, [balance.platform_id for balance in group]))
            entries += batch_entries
        if not dry_run:
            write_entries(data, entries)
    return IssuedBonuses(lists, omitted, list(errors.values()))


def record_payment(
    path: str | Path,
    *,
    session: int | None = None,
    before: datetime | None = None,
    unfinished: bool = False,
    legacy: bool = False,
    waive: bool = False,
) -> list[LedgerEntry]:
    """Record that finished sessions were paid in full, and return the new entries of the ledger.

    Pilots are included only if `path` contains nothing else.

    Parameters
    ----------
    path
        One events file, a participant's directory, or the data directory.
    session
        Only sessions with this number.
    before
        Only sessions that ended before this time, which is local unless it has a time zone.
    unfinished
        Only the unfinished sessions instead.
    legacy
        Only sessions from hazardlab 0.2.0 or earlier, which did not record payments.
    waive
        Record that the amount will not be paid, as for a pilot or a rejected submission.

    Examples
    --------
    >>> experiment.record_payment("data/sub-007")
    """
    summaries = summarise(path)
    data, *others = {summary.data_directory for summary in summaries}
    if others:
        raise UserError(f"{path}: contains {len(others) + 1} data directories. Record payments in each.")
    with _lock_ledger(data):
        batch, balances = create_batch_id(), compute_balances(summaries)
        payable = [balance for balance in balances if balance.category.is_owed] or balances
        entries = [
            _create_entry(batch, "waived" if waive else "direct", balance)
            for balance in select_unpaid(payable, session, before, legacy)
            if balance.summary.complete != unfinished and balance.category is not Category.SIMULATED
        ]
        if not entries:
            raise UserError(
                f"{path}: no {'unfinished' if unfinished else 'finished'} real session in this selection is "
                "unpaid, so nothing was recorded. Unfinished sessions are selected with --unfinished."
            )
        write_entries(data, entries)
    return entries


def cancel_payment(batch: str, *, data: str | Path = "data") -> list[LedgerEntry]:
    """Mark a batch as never paid, so that its sessions are unpaid again. Returns its entries.

    Parameters
    ----------
    batch
        The ID that was printed when the batch was recorded.
    data
        The data directory.

    Examples
    --------
    >>> experiment.cancel_payment("20270108-3fa9c1", data="data")
    """
    data = Path(data)
    _read_batch(data, batch)  # before the lock, which would create a mistyped directory
    with _lock_ledger(data):
        entries = [entry.model_copy(update={"cancelled": utc_text()}) for entry in _read_batch(data, batch)]
        write_entries(data, entries)
    return entries


def read_bonus_list(data: Path, batch: str) -> BonusList:
    """A list as it was issued. The ledger stores no platform IDs, so they are looked up by session."""
    entries = _read_batch(data, batch)
    balances = compute_balances(summarise_readable(data)[0])
    platform_ids = {balance.summary.uid: balance.platform_id for balance in balances if balance.platform_id}
    for entry in entries:
        if entry.method != "platform":
            raise UserError(f"Batch {batch} is not a bonus list: its method is '{entry.method}'.")
        if entry.session_uid not in platform_ids:
            raise UserError(
                f"{data}: session {entry.participant}/{entry.session} of batch {batch} is missing or "
                "unreadable, or has no platform ID. Restore it from a backup."
            )
    return _create_bonus_list(entries, [platform_ids[entry.session_uid] for entry in entries])


def select_unpaid(
    balances: Iterable[Balance],
    session: int | None = None,
    before: datetime | None = None,
    legacy_only: bool = False,
) -> list[Balance]:
    return [
        balance
        for balance in balances
        if balance.unpaid_cents
        and session in (None, balance.summary.session)
        and (before is None or _ended_before(balance.summary, before))
        and (balance.category is Category.LEGACY or not legacy_only)
    ]


def _ended_before(summary: Summary, time: datetime) -> bool:
    return bool(summary.ended) and datetime.fromisoformat(summary.ended) < time.astimezone()


@contextlib.contextmanager
def _lock_ledger(data: Path) -> Iterator[None]:
    """Read the ledger and write to it under one lock, so that concurrent commands never both pay."""
    with tables_lock(data):
        refuse_half_relabelled(data)
        yield


def _require_one_currency(balances: Iterable[Balance]) -> None:
    currencies = sorted({balance.currency for balance in balances})
    if len(currencies) > 1:
        raise UserError(
            f"The unpaid sessions are in {' and '.join(map(repr, currencies))}, but a platform pays a list "
            f'in one currency. Select one, as in --currency "{currencies[0]}".'
        )


def _create_entry(batch: str, method: Method, balance: Balance) -> LedgerEntry:
    is_listed = method == "platform"
    return LedgerEntry(
        batch=batch,
        time=utc_text(),
        method=method,
        participant=balance.summary.participant,
        session=balance.summary.session,
        session_uid=balance.summary.uid,
        currency=balance.currency,
        amount_cents=balance.bonus_list_cents if is_listed else balance.unpaid_cents,
        platform_base_cents=balance.platform_base_cents if is_listed else 0,
        cancelled="",
    )


def _create_bonus_list(entries: list[LedgerEntry], platform_ids: list[str]) -> BonusList:
    cents = Counter[str]()
    for entry, platform_id in zip(entries, platform_ids, strict=True):
        cents[platform_id] += entry.amount_cents
    return BonusList(entries[0].batch, entries[0].session, entries[0].currency, dict(+cents))


def _read_batch(data: Path, batch: str) -> list[LedgerEntry]:
    ledger = read_ledger(data)
    entries = [entry for entry in ledger if entry.batch == batch]
    if not entries:
        remedy = suggest(batch, {entry.batch for entry in ledger}) if ledger else "Check --data."
        raise UserError(f"{data}: has no batch of payments {batch!r}. {remedy}")
    if entries[0].cancelled:
        raise UserError(f"{data}: batch {batch} was cancelled at {entries[0].cancelled}.")
    return entries
