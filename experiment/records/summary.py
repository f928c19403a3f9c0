"""What the experimenter needs to know after a session, finished or not, worked out from its files."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from hazardlab.experiment.records.conditions import conditions_of
from hazardlab.experiment.records.dataset import SESSION_UID, SessionFiles, get_session_uid, session_at
from hazardlab.experiment.records.log import read_journal
from hazardlab.experiment.records.log_columns import Columns, LogReader
from hazardlab.experiment.records.replay import replay, saved_task
from hazardlab.experiment.task import Row
from hazardlab.experiment.tokens_baseline import FAILED_BASELINE
from hazardlab.protocols.common import Payment
from hazardlab.protocols.errors import UserError
from hazardlab.protocols.study_folder import refuse_half_relabelled
from hazardlab.protocols.study_variables import Levels, in_words

# Ours: when something is worth a look.
FAST_S = 0.1
LOW_ACCURACY = 0.6
ONE_SIDED = 0.9
ENOUGH_TRIALS = 20
CLOCK_STEP_S = 0.05

SIMULATED = "The session is simulated."

JOURNAL_EVENTS = {
    "anticipation": "Presses before the stimulus",
    "extra_press": "Second presses",
    "late_press": "Presses after the deadline",
    "pause": "Pauses",
    "focus_lost": "Losses of window focus",
    "resumed": "Resumes",
    "clock_set_back": "Resumes on a clock that had been set back",
    "refused": "Answers that the server refused as impossible",
    "repeated_report": "Answers that arrived twice and counted once",
    "torn_line": "Half-written lines, moved to the journal",
}


@dataclass(frozen=True)
class Summary:
    """How one session went, and what it pays."""

    log: Path
    complete: bool
    ending: str
    trials: int
    accuracy: float | None  # of the main trials; a time-out counts as an error
    payout_cents: int
    payout: str
    dropped_frames: int
    suspect: list[str]
    participant: str
    session: int
    started: str  # in UTC; empty without a sidecar
    simulated: bool
    bonus_cents: int
    payment: Payment = field(repr=False)
    conditions: Levels
    uid: str  # the same under any label, and in any copy
    ended: str  # in UTC: the time of the last journal entry, or else `started`
    is_preview: bool
    predates_ledger: bool  # written by a release that did not record payments

    @property
    def data_directory(self) -> Path:
        return self.log.parents[3]

    def lines(self) -> dict[str, str]:
        is_final = self.complete or self.ending == FAILED_BASELINE
        ending = self.ending if is_final else f"unfinished ({self.ending}); carry on with --resume"
        return {
            "Log": str(self.log),
            "Session": f"{self.trials:,} trials, {ending}",
            **({"Conditions": in_words(self.conditions)} if self.conditions else {}),
            "Accuracy": "no main trials" if self.accuracy is None else f"{self.accuracy:.1%}",
            "Payout": self.payout,
            "Dropped frames": f"{self.dropped_frames:,}",
            "Suspect": "\n".join(self.suspect) or "nothing",
        }


def summarise(path: str | Path) -> list[Summary]:
    """The summary and payout of sessions, finished or not.

    Parameters
    ----------
    path
        One events file, or a folder with any number of them.

    Examples
    --------
    >>> sum(summary.payout_cents for summary in experiment.summarise("data/sub-007"))
    """
    sessions = find_logs(Path(path))
    if not sessions:
        raise UserError(f"{path}: no session log here. Give a data folder, or an events.tsv file in one.")
    reader = LogReader()
    return [summarise_session(files, reader) for files in sessions]


def summarise_readable(data: Path) -> tuple[list[Summary], dict[SessionFiles, str]]:
    """The summaries of a data directory, and the error message of each session that cannot be read."""
    reader, root, summaries, errors = LogReader(), data.resolve(), [], {}
    for files in find_logs(data):
        try:
            if files.data == root:
                summaries.append(summarise_session(files, reader))
        except UserError as error:
            errors[files] = str(error)
    return summaries, errors


def find_logs(path: Path) -> list[SessionFiles]:
    """Hidden folders are passed over, because a bin or a backup would be paid twice."""
    root = path.resolve()
    logs = root.rglob("sub-*_events.tsv") if root.is_dir() else [root] if root.exists() else []
    sessions = [
        files
        for log in logs
        if len(log.parents) > 3
        and not any(part.startswith(".") or part == "sourcedata" for part in log.parts[len(root.parts) :])
        and (files := session_at(log.parents[3], log))
    ]
    for data in {root, *(files.data for files in sessions)}:
        refuse_half_relabelled(data)
    return sorted(sessions)


def summarise_session(files: SessionFiles, reader: LogReader | None = None) -> Summary:
    status = files.status()
    task, log = (reader or LogReader()).read(files)
    journal, payment = read_journal(files), task.protocol.payment
    logged_bonus = int(log["bonus"][-1]) if len(log["bonus"]) else payment.starting_bonus_cents
    completed_share = 1.0
    if not status.get("Complete"):
        progress, _ = replay(files, saved_task(files))
        completed_share = progress.compute_completed_share()
    base, bonus = payment.compute_payout(logged_bonus, completed_share)
    is_correct = log["correct"][log["scored"] & log["is_main"]] == 1
    accuracy = float(is_correct.mean()) if len(is_correct) else None
    suspect = _doubts(status, log, journal)
    if accuracy is not None and len(is_correct) >= ENOUGH_TRIALS and accuracy < LOW_ACCURACY:
        suspect.append("Accuracy is near or below chance. Were the keys understood?")
    between_trials = sum(note["count"] for note in journal if note["event"] == "dropped_frames")
    return Summary(
        log=files.events,
        complete=bool(status.get("Complete")),
        ending=status.get("Ending") or "killed, or still running",
        trials=len(log["trial"]),
        accuracy=accuracy,
        payout_cents=base + bonus,
        payout=format_payout(payment, base, bonus),
        dropped_frames=int(np.nansum(log["dropped_frames"])) + between_trials,
        suspect=suspect,
        participant=files.participant,
        session=files.session,
        started=status.get("Started", ""),
        simulated=bool(status.get("Simulated")),
        bonus_cents=bonus,
        payment=payment,
        conditions=conditions_of(files.data, files.participant).get(str(files.session), {}),
        uid=get_session_uid(status) if status else f"{files.participant}-{files.session}-{files.task}",
        ended=journal[-1]["time"] if journal else status.get("Started", ""),
        is_preview=is_preview(status),
        predates_ledger=SESSION_UID not in status,
    )


def is_preview(status: Row) -> bool:
    """Whether every run of the session was started with --preview."""
    return {run.get("Display", {}).get("name") for run in status.get("Runs", [])} == {"preview"}


def format_payout(payment: Payment, base_cents: int, bonus_cents: int) -> str:
    total, base, bonus = map(payment.amount, (base_cents + bonus_cents, base_cents, bonus_cents))
    return f"{total} ({base} and a bonus of {bonus})"


def _doubts(status: Row, log: Columns, journal: list[Row]) -> list[str]:
    events = Counter(note["event"] for note in journal)
    counts = {
        "Time-outs": np.count_nonzero(log["timed_out"]),
        "Trials cut short": np.count_nonzero(log["interrupted"]),
        f"Responses faster than {FAST_S:g} s": np.count_nonzero(log["response_time"] < FAST_S),
        "Trials that began with a key held down": np.count_nonzero(log["held_key"] == 1),
        **{label: events[event] for event, label in JOURNAL_EVENTS.items()},
    }
    doubts = [f"{label}: {count:,}" for label, count in counts.items() if count]
    timed = ~np.isnan(log["monotonic"])
    steps = np.diff((log["onset"] - log["monotonic"])[timed])
    jumped = (np.abs(steps) > CLOCK_STEP_S) & ~(log["interruptions"][timed][1:] > 0)
    for step, trial in zip(steps[jumped], log["trial"][timed][:-1][jumped], strict=True):
        doubts.append(f"The clock jumped by {step:+.2f} s, so trial {trial:.0f} may be mistimed.")
    answered = log["times_chosen"].sum()
    if answered >= ENOUGH_TRIALS and log["times_chosen"].max() > ONE_SIDED * answered:
        doubts.append("Nearly all choices were on one side.")
    doubts += dict.fromkeys(note["text"] for note in journal if note["event"] == "doubt")
    if status.get("Simulated"):
        return [SIMULATED, *doubts]
    if status.get("Calibrated") is False:
        doubts.append("The display was not calibrated, so sizes are nominal.")
    if status.get("Vsync") is False:
        doubts.append("The display has no vsync, so onsets are approximate.")
    return doubts
