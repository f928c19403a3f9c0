"""Finding a participant's new or unfinished session, and recording each run of it, whatever presents it."""

import contextlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from hazardlab.experiment.columns import Row
from hazardlab.experiment.progress import Progress
from hazardlab.experiment.records.conditions import (
    checked_conditions,
    conditions_of,
    record_conditions,
    refuse_other_conditions,
)
from hazardlab.experiment.records.dataset import SESSION_UID, SessionFiles, get_session_uid
from hazardlab.experiment.records.log import SessionLog, read_journal, utc_text
from hazardlab.experiment.records.replay import replay, saved_task
from hazardlab.experiment.records.sessions import next_session, unfinished_session
from hazardlab.experiment.studies.enrolment import known_levels
from hazardlab.experiment.studies.study_copy import refuse_edited, refuse_outside_study
from hazardlab.experiment.studies.visits import Visit, admit, due_visit
from hazardlab.experiment.task import Task, task_class
from hazardlab.protocols import Protocol
from hazardlab.protocols.errors import UserError
from hazardlab.protocols.study import Study
from hazardlab.protocols.study_variables import Levels
from hazardlab.stimuli.seeds import given_or_fresh


@dataclass
class Session:
    """A session as far as it has got. Nothing is written until `begin`."""

    task: Task[Any]
    log: SessionLog
    progress: Progress
    resume: bool
    conditions: Levels = field(default_factory=dict)
    unrevealed: Row | None = None  # a trial that was answered in the last run, and still needs its feedback

    def begin(self, run: Row, *, calibrated: bool, vsync: bool, **status: Any) -> None:
        """Make or mend the files, and record a new run.

        `run` describes the presenter, and joins the sidecar's `Runs`. `status` adds to a new sidecar.
        """
        log, first_trial = self.log, self.progress.finished + 1
        run = {"Started": utc_text(), "FirstTrial": first_trial} | run
        record_conditions(log.files, self.conditions)  # first, so that no log is ever without them
        if not log.files.status():
            log.create(Calibrated=calibrated, Vsync=vsync, Runs=[], Ending=None, **status)
        earlier = log.files.status()
        log.mend()
        journal = read_journal(log.files)
        if self.resume:
            run |= {"GapSeconds": self._gap_s(), "After": earlier["Ending"] or "killed"}
        log.update(
            Calibrated=earlier["Calibrated"] and calibrated,
            Vsync=earlier["Vsync"] and vsync,
            Runs=[*earlier["Runs"], run],
            Ending=None,
            **{SESSION_UID: get_session_uid(earlier)},  # a resumed session of 0.2.0 is new to the ledger
        )
        log.note("resumed" if self.resume else "started", trial=first_trial)
        log.save_notes()
        self._settle_open_trial([note for note in journal if note.get("trial") == first_trial])

    def end(self, reason: str) -> None:
        # After an error the last row may not have reached the disk, so only a resume can tell if all is done.
        complete = reason != "error" and self.progress.upcoming is None
        self.log.update(Complete=complete, Ending="finished" if complete else reason)
        self.log.note("ended", reason=reason)
        self.log.mend()

    def _gap_s(self) -> float:
        last_written = datetime.fromtimestamp(self.log.files.events.stat().st_mtime, UTC)
        last_onset = self.progress.previous and self.progress.previous.get("timestamp")
        since = datetime.fromisoformat(last_onset) if last_onset else last_written
        return round((datetime.now(UTC) - since).total_seconds(), 3)

    def _settle_open_trial(self, notes: list[Row]) -> None:
        """Log the trial at which the last run ended, if it must not be asked again."""
        answered = [note["response"] for note in notes if note["event"] == "answered"]
        showings = [note["event"] for note in notes if note["event"] in ("shown_once", "not_shown")]
        if answered:
            self.unrevealed = self.progress.record(answered[-1])
            self.log.append([self.unrevealed])
        elif showings and showings[-1] == "shown_once":
            self.log.append([self.progress.record({"choice": None, "outcome": "interrupted"})])


def find_session(
    protocol: Protocol | Study,
    data: Path,
    participant: str,
    *,
    session: int | None = None,
    seed: int | None = None,
    resume: bool = False,
    conditions: Mapping[str, object] | None = None,
) -> Session:
    """The participant's next session, or their unfinished one. Hold `dataset.claim` while it runs.

    A study enrols a newcomer, and sets the protocol and the conditions. It raises `CellFull` or `AllDone`.
    """
    if isinstance(protocol, Study):
        given = known_levels(protocol, conditions)
        protocol, conditions = _from_study(protocol, data, participant, session, seed, resume, given)
    elif not resume:
        refuse_outside_study(data, protocol.task)
    find = _unfinished if resume else _new
    files, task = find(protocol, data, participant, session, seed)
    levels = checked_conditions(conditions, task.log_columns())
    if resume:
        refuse_other_conditions(files, levels)
    else:
        conditions_of(data, participant)  # a damaged table is refused before the window opens
    progress, _ = replay(files, task)
    return Session(task, SessionLog(files, task), progress, resume, levels)


def _from_study(
    study: Study,
    data: Path,
    participant: str,
    session: int | None,
    seed: int | None,
    resume: bool,
    given: Levels,
) -> Visit:
    refuse_edited(study, data)
    task = study.protocol.task
    if resume:
        files = unfinished_session(data, participant, task, session)
        admit(study, data, participant, given)
        # Its own protocol, because the study's may have been amended since.
        return Visit(
            saved_task(files).protocol, {name: given[name] for name in given if name in study.within}
        )
    if study.yoke and seed is not None:
        raise UserError("The study yokes its stimuli across groups, and so sets each seed. Drop --seed.")
    next_session(data, participant, task, session, simulated=False)  # any refusal comes before the enrolment
    return due_visit(study, data, admit(study, data, participant, given), given)


@contextlib.contextmanager
def explaining_failed_writes(files: SessionFiles) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UserError(
            f"{files.events}: the session stopped, because writing failed ({error.strerror}). "
            "Earlier trials are safe. Free some space, reconnect the disk or close the program that "
            "has the log open, then use --resume."
        ) from None


def _new(
    protocol: Protocol, data: Path, participant: str, session: int | None, seed: int | None
) -> tuple[SessionFiles, Task[Any]]:
    if None not in (seed, protocol.seed) and seed != protocol.seed:
        raise UserError(f"The protocol fixes the seed at {protocol.seed}. Remove it there, or drop --seed.")
    files, earlier = next_session(data, participant, protocol.task, session, simulated=False)
    kind = task_class(protocol.task)
    return files, kind(
        kind.resolve(protocol, given_or_fresh(protocol.seed if seed is None else seed), earlier)
    )


def _unfinished(
    protocol: Protocol, data: Path, participant: str, session: int | None, seed: int | None
) -> tuple[SessionFiles, Task[Any]]:
    files = unfinished_session(data, participant, protocol.task, session)
    task = saved_task(files)
    seeds = {seed, protocol.seed} - {None, task.protocol.seed}
    if seeds or not task.could_resolve_to(protocol, task.protocol):
        raise UserError(
            f"{files.events}: this session began with another protocol or seed. "
            f"Resume it with its own, {files.protocol}, and without --seed."
        )
    return files, task
