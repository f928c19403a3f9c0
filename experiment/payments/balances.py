"""The unpaid balance of each session: its payout, less the entries in the ledger."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import Enum
from pathlib import Path

from hazardlab.experiment.records.ledger import read_ledger
from hazardlab.experiment.records.summary import Summary, format_payout
from hazardlab.protocols.study_folder import PARTICIPANT_ID, PLATFORM_IDS, read_keyed_rows

PROLIFIC_ID = re.compile(r"[A-Za-z0-9]{24}")


class Category(Enum):
    """Each is totalled separately. The value describes its sessions, with {} for the noun."""

    FINISHED = "finished {}"
    UNFINISHED = "unfinished {}"
    LEGACY = "{} from hazardlab 0.2.0 or earlier, possibly paid without a record"
    PILOT = "pilot {}"
    SIMULATED = "simulated {}"

    @property
    def is_owed(self) -> bool:
        return self not in (Category.PILOT, Category.SIMULATED)

    def describe_count(self, session_count: int) -> str:
        return f"{session_count:,} {self.value.format('session' if session_count == 1 else 'sessions')}"


@dataclass(frozen=True)
class Balance:
    summary: Summary
    category: Category
    platform_id: str  # empty without one
    unpaid_cents: int

    @property
    def currency(self) -> str:
        return self.summary.payment.currency.strip()

    @property
    def unpaid_base_cents(self) -> int:
        """Earlier payments count against the bonus first, because a platform always pays the whole base."""
        return min(self.unpaid_cents, self.summary.payout_cents - self.summary.bonus_cents)

    @property
    def platform_base_cents(self) -> int:
        """A platform pays the base for an approved submission, and nothing for an unfinished one."""
        return self.unpaid_base_cents if self.summary.complete else 0

    @property
    def bonus_list_cents(self) -> int:
        return self.unpaid_cents - self.platform_base_cents


def compute_balances(summaries: Sequence[Summary]) -> list[Balance]:
    """One balance for each summary. Of several copies of a session, only the most advanced is owed."""
    directories = {summary.data_directory for summary in summaries}
    platform_ids = {data: read_platform_ids(data) for data in directories}
    pilots = {data: _find_pilots(platform_ids[data]) for data in directories}
    settled_cents = _sum_settled_cents(directories)
    by_progress = sorted(summaries, key=lambda summary: (not summary.complete, -summary.trials))
    originals = {summary.uid: summary for summary in reversed(by_progress)}
    balances = []
    for summary in summaries:
        data, label = summary.data_directory, summary.participant
        unpaid_cents = max(0, summary.payout_cents - settled_cents[summary.uid])
        balances.append(
            Balance(
                summary,
                _get_category(summary, label in pilots[data], has_entry=summary.uid in settled_cents),
                platform_ids[data].get(label, ""),
                unpaid_cents if originals[summary.uid] is summary else 0,
            )
        )
    return balances


def read_platform_ids(data: Path) -> dict[str, str]:
    rows = read_keyed_rows(data / PLATFORM_IDS, PARTICIPANT_ID)
    return {label: row["platform_id"] for label, row in rows.items() if row.get("platform_id")}


def format_unpaid_totals(balances: Iterable[Balance]) -> str:
    """One line for each category and currency."""
    groups: dict[tuple[int, str], list[Balance]] = defaultdict(list)
    for balance in balances:
        if balance.unpaid_cents:
            groups[list(Category).index(balance.category), balance.currency].append(balance)
    lines = []
    for _, group in sorted(groups.items()):
        base_cents = sum(balance.unpaid_base_cents for balance in group)
        bonus_cents = sum(balance.unpaid_cents for balance in group) - base_cents
        amount = format_payout(group[0].summary.payment, base_cents, bonus_cents)
        prefix = "" if group[0].category.is_owed else "Not owed: "
        lines.append(f"{prefix}{amount} for {group[0].category.describe_count(len(group))}")
    return "\n".join(lines) or "nothing"


def _sum_settled_cents(directories: Iterable[Path]) -> Counter[str]:
    """By session UID. Merged directories share entries, which count once."""
    entries = [entry for data in directories for entry in read_ledger(data)]
    cancelled = {entry.payment_id for entry in entries if entry.cancelled}
    settled_cents = Counter[str]()
    for payment_id, entry in {entry.payment_id: entry for entry in entries}.items():
        if payment_id not in cancelled:
            settled_cents[entry.session_uid] += entry.amount_cents + entry.platform_base_cents
    return settled_cents


def _find_pilots(platform_ids: dict[str, str]) -> set[str]:
    """In a Prolific study, the labels with any other form of ID. Prolific rejects a list that has one."""
    others = {label for label, platform_id in platform_ids.items() if not PROLIFIC_ID.fullmatch(platform_id)}
    return others if len(others) < len(platform_ids) else set()


def _get_category(summary: Summary, has_pilot_id: bool, has_entry: bool) -> Category:
    if summary.simulated:
        return Category.SIMULATED
    if summary.is_preview or has_pilot_id:
        return Category.PILOT
    if summary.predates_ledger and not has_entry:
        return Category.LEGACY
    return Category.FINISHED if summary.complete else Category.UNFINISHED
