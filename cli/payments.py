"""Commands that list and record payments: payout and payments, and the output of `status --bonuses`."""

import sys
from collections import Counter, defaultdict
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hazardlab.cli.sessions import Data, print_lines
from hazardlab.protocols.errors import UserError, quoted

if TYPE_CHECKING:
    from hazardlab.experiment.payments.balances import Balance
    from hazardlab.experiment.payments.batches import BonusList, IssuedBonuses
    from hazardlab.experiment.records.ledger import LedgerEntry

app = typer.Typer()

MAX_NAMED_SESSIONS = 10
SessionNumber = Annotated[
    int | None, typer.Option(metavar="N", min=1, help="Only sessions with this number.")
]
Unfinished = Annotated[bool, typer.Option("--unfinished", help="Pay the unfinished sessions instead.")]


@app.command()
def payout(
    path: Annotated[Path, typer.Argument(help="A log, or a directory of them.")] = Path("data"),
    show_all: Annotated[bool, typer.Option("--all", help="Also print the sessions that are paid.")] = False,
    record: Annotated[bool, typer.Option("--record", help="Record the finished sessions as paid.")] = False,
    waive: Annotated[bool, typer.Option("--waive", help="Record that they will not be paid.")] = False,
    unfinished: Unfinished = False,
    session: SessionNumber = None,
    before: Annotated[
        datetime | None, typer.Option(metavar="TIME", help="Only sessions that ended before this local time.")
    ] = None,
    legacy: Annotated[bool, typer.Option("--legacy", help="Only sessions from 0.2.0 or earlier.")] = False,
) -> None:
    """Print the summary and payout of each unpaid session, or record their payment."""
    from hazardlab import experiment
    from hazardlab.experiment.payments.balances import compute_balances, format_unpaid_totals
    from hazardlab.experiment.payments.batches import select_unpaid

    if record + waive + show_all > 1:
        raise UserError("Give only one of --record, --waive and --all.")
    if record or waive:
        entries = experiment.record_payment(
            path, session=session, before=before, unfinished=unfinished, legacy=legacy, waive=waive
        )
        print(f"Recorded {_describe_batch(entries)}")
        return
    balances = compute_balances(experiment.summarise(path))
    unpaid = [
        balance
        for balance in select_unpaid(balances, session, before, legacy)
        if not (unfinished and balance.summary.complete)
    ]
    printed = balances if show_all else unpaid
    for balance in printed:
        lines = balance.summary.lines()
        if balance.unpaid_cents != balance.summary.payout_cents:
            lines["Payout"] += f", of which {balance.summary.payment.amount(balance.unpaid_cents)} is unpaid"
        print_lines(lines)
        print()
    if len(printed) < len(balances):
        print(f"Printed {len(printed):,} of {len(balances):,} sessions. Add --all for the others.")
    print_lines({"Total unpaid": format_unpaid_totals(unpaid)})


@app.command()
def payments(
    batch: Annotated[str | None, typer.Argument(help="Print the bonus list of this batch again.")] = None,
    cancel: Annotated[bool, typer.Option("--cancel", help="Record that the batch was never paid.")] = False,
    data: Data = Path("data"),
) -> None:
    """List the recorded batches of payments, print a bonus list again, or cancel a batch."""
    from hazardlab import experiment
    from hazardlab.experiment.payments.batches import read_bonus_list
    from hazardlab.experiment.records.ledger import read_ledger

    if batch and cancel:
        print(f"Unpaid again: {_describe_batch(experiment.cancel_payment(batch, data=data))}")
    elif batch:
        _print_note("This list was issued before. Paste it only if the platform has not paid it.")
        _print_bonus_list(read_bonus_list(data, batch))
    elif cancel:
        raise UserError("--cancel needs a batch ID. `hazardlab payments` lists them.")
    else:
        batches = defaultdict(list)
        for entry in read_ledger(data):
            batches[entry.batch].append(entry)
        print("\n".join(map(_describe_batch, batches.values())) or f"No payment is recorded in {data}.")


def print_issued_bonuses(issued: "IssuedBonuses", data: Path) -> None:
    """Only the lists go to stdout, so that it can be pasted as it is."""
    option = f"--data {quoted(str(data))}"
    for bonus_list in issued.lists:
        _print_bonus_list(bonus_list)
        if bonus_list.batch:
            _print_note(
                f"Recorded as paid. To print it again: hazardlab payments {bonus_list.batch} {option}\n"
                "If it is never paid, add --cancel to that command.\n"
            )
    if not issued.lists:
        _print_note(f"No bonus to list. For the earlier lists: hazardlab payments {option}")
    omitted = defaultdict(list)
    for balance in issued.omitted:
        omitted[_explain_omission(balance, data)].append(balance.summary)
    for reason, summaries in omitted.items():
        names = [f"{summary.participant}/{summary.session}" for summary in summaries[:MAX_NAMED_SESSIONS]]
        _print_note(f"Not listed ({len(summaries):,}, such as {', '.join(names)}): {reason}")
    for error in issued.errors:
        _print_note(f"Not listed: {error}")


def format_amounts(cents_by_currency: dict[str, int]) -> str:
    return " and ".join(f"{currency}{cents / 100:.2f}" for currency, cents in cents_by_currency.items())


def _explain_omission(balance: "Balance", data: Path) -> str:
    from hazardlab.experiment.payments.balances import Category

    if balance.category is Category.SIMULATED:
        return "simulated."
    if balance.category is Category.PILOT:
        return "pilots, which are previews or have an ID that is not one of Prolific's."
    if not balance.platform_id:
        return "no platform ID. `hazardlab payout` gives their amounts."
    if balance.category is Category.LEGACY:
        option = "" if balance.summary.complete else " --unfinished"
        return (
            "run with hazardlab 0.2.0 or earlier, which did not record payments.\n"
            f"  If they were paid: hazardlab payout {quoted(str(data))} --record --legacy{option}\n"
            "  If only some were, add --session N or --before TIME to that command.\n"
            f"  To list those that were not, add --legacy{option} to this command."
        )
    if balance.category is Category.UNFINISHED:
        return "unfinished. --unfinished lists those that are no longer running."
    return "finished, but outside this selection."


def _print_bonus_list(bonus_list: "BonusList") -> None:
    total = format_amounts({bonus_list.currency: sum(bonus_list.cents.values())})
    _print_note(
        f"Session {bonus_list.session}: {total} in total. The amounts are in "
        f"{bonus_list.currency or 'an unnamed currency'}, which must be the study's currency on the platform."
    )
    if bonus_list.cents:
        print(bonus_list.format_csv(), flush=True)


def _describe_batch(entries: "list[LedgerEntry]") -> str:
    cents = Counter[str]()
    for entry in entries:
        cents[entry.currency] += entry.amount_cents
    first = entries[0]
    state = f"{first.method}, cancelled" if first.cancelled else first.method
    return (
        f"{first.batch} ({first.time[:16].replace('T', ' ')} UTC, {state}): "
        f"{format_amounts(cents)} for {len(entries):,} session{'' if len(entries) == 1 else 's'}"
    )


def _print_note(text: str) -> None:
    print(text, file=sys.stderr, flush=True)
