"""One run of a session with one page. Its methods write to the disk, so one thread calls them all."""

import logging
import secrets
import time
from typing import Literal

from hazardlab.experiment.columns import Row
from hazardlab.experiment.cues import Cue, Report
from hazardlab.experiment.loop import SessionLoop
from hazardlab.experiment.opening import Session
from hazardlab.experiment.rig.key_positions import printed_names
from hazardlab.experiment.tokens_baseline import FAILED_BASELINE, BaselineError
from hazardlab.experiment.web.display import (
    LOW_FRAME_RATE,
    MIN_FRAME_RATE_HZ,
    FrameRateMeter,
    describe_display,
)
from hazardlab.experiment.web.links import Link, get_completion
from hazardlab.experiment.web.messages import JoinRequest, PageReport
from hazardlab.experiment.web.providers import SessionProvider
from hazardlab.experiment.web.texts import get_finish_prompt
from hazardlab.experiment.web.validation import ReportValidator, require
from hazardlab.experiment.web.wire import Wire, as_text, look

STOPPED = as_text({"type": "stopped"})

logger = logging.getLogger("hazardlab.serve")


class SessionRun:
    def __init__(
        self, session: Session, provider: SessionProvider, link: Link, request: JoinRequest, offset_s: float
    ) -> None:
        """Record a new run, and make its first batch. The page's clock is `time.monotonic() + offset_s`."""
        protocol, monitor, self.log = session.task.protocol, request.monitor, session.log
        display = describe_display(monitor, protocol)
        if session.resume and request.unseen_trial == session.progress.finished + 1:
            self.log.note("not_shown", trial=request.unseen_trial)
        run = {"Browser": request.browser, "Display": display}
        session.begin(run, calibrated=monitor.measured, vsync=True, Presenter="browser")
        if "Presenter" not in self.log.files.status():  # it began in the lab
            self.log.update(Presenter="browser")
        self._provider, self._link, self._printed = provider, link, printed_names(request.layout)
        self._loop = SessionLoop(session, time.monotonic() + offset_s, self._printed, attended=False)
        self._validator, self._wire = ReportValidator(request.now, offset_s), Wire(protocol)
        self._frame_rate, self._is_frame_rate_flagged = FrameRateMeter(monitor.refresh_hz), False
        self._batch_header = {
            "type": "batch",
            "run": secrets.token_hex(8),
            "look": look(protocol) | {"px_per_cm": monitor.px_per_cm * display["scale"]},
        }
        self._cues: list[Cue] = []
        self._batch_number = 0
        self._answered: tuple[Cue, PageReport] | None = None
        self._waits: list[Row] = []
        self.is_over = False
        self.message = self._step(None)  # the latest, which is sent again if it may have been lost

    def handle_report(self, report: PageReport) -> str:
        """The reply to a report. An answer is on the disk when this returns, so the reply acknowledges it."""
        if report.batch == self._batch_number - 1 or self.is_over:
            self.log.note("repeated_report", batch=report.batch)
            return self.message
        require(report.batch == self._batch_number, "a report out of order")
        self._validator.check(report)
        self._record_wait(report)
        if self._cues[-1].lit and (report.answer or report.timed_out):
            onsets = [frame.time for frame in report.shown if frame.change is None]
            self._frame_rate.add_stimulus(report.sent - onsets[-1], report.dropped_frames)
        if report.leaving:
            self.stop("page closed", report.for_the_loop())
            self.message = STOPPED
        else:
            self.message = self._step(report.for_the_loop())
        return self.message

    def flush(self) -> None:
        """Write what could wait until the reply had been sent."""
        self.log.append_details("waits", self._waits)
        self._waits = []
        self._flag_low_frame_rate()
        self._loop.tidy()

    def stop(self, reason: str, report: Report | None = None) -> str:
        """End the run, unless it has ended, and return how it did."""
        self.is_over = True
        self._loop.stop(reason, report)
        self.flush()
        return self._loop.ending or reason

    def _step(self, report: Report | None) -> str:
        try:
            self._cues = self._loop.step(report)
        except BaselineError:
            self._provider.mark_dropout(self.log.files.participant, FAILED_BASELINE)
            self.is_over = True
            return self._make_final_message("failed_baseline")
        if not self._cues:
            self.is_over = True
            return self._make_final_message("finished") if self._loop.ending == "finished" else STOPPED
        self._batch_number += 1
        self._validator.expect(self._cues)
        batch = self._wire.batch(self._cues)
        if self._loop.ending:  # the closing page, which here must be turned to get the completion code
            batch["cues"][-1]["text"] += "\n\n" + get_finish_prompt(self._loop.task.protocol, self._printed)
        return as_text(self._batch_header | {"batch": self._batch_number} | batch)

    def _make_final_message(self, ending: Literal["finished", "failed_baseline"]) -> str:
        message = {"type": "ended", "ending": ending, "language": self._loop.task.protocol.language}
        return as_text(message | get_completion(self._provider.online, ending, self._link))

    def _flag_low_frame_rate(self) -> None:
        rate_hz = round(self._frame_rate.rate_hz, 1)
        if rate_hz < MIN_FRAME_RATE_HZ and not self._is_frame_rate_flagged:
            self._is_frame_rate_flagged = True
            self.log.update(LowFrameRateHz=rate_hz)
            self.log.note("doubt", text=LOW_FRAME_RATE)
            logger.warning(
                f"sub-{self.log.files.participant}: the browser draws {rate_hz:.0f} frames a second"
            )

    def _record_wait(self, report: PageReport) -> None:
        """How long the screen after a response took to come. Only the next report can tell."""
        first = next((frame for frame in report.shown if frame.change is None), None)
        if self._answered and first:
            cue, earlier = self._answered
            assert earlier.answer and cue.screen.question
            self._waits.append(
                {
                    "trial": cue.trial,
                    "response": cue.screen.question.column,
                    "wait": round(first.time - earlier.answer.time, 6),
                    "round_trip": round(report.received - earlier.sent, 6),
                }
            )
        asked = self._cues[-1]
        is_logged = asked.screen.question is not None and asked.screen.question.column is not None
        self._answered = (asked, report) if report.answer and is_logged else None
