"""Checks that a page's report could have come from the cues that it was sent, before the loop believes it."""

import math
import time

from hazardlab.experiment.cues import Cue
from hazardlab.experiment.web.messages import Frame, PageReport, RefusalError

ROUNDING_S = 0.1  # a screen may end this early, on the nearest frame of a slow display
CLOCK_SLACK_S, CLOCK_DRIFT = 0.25, 0.01  # between the page's clock and ours, over one batch
JOIN_SLACK_S = 60  # the page's first reading of its clock may have taken this long to reach us


def require(condition: bool, otherwise: str) -> None:
    if not condition:
        raise RefusalError("problem", otherwise)


class ReportValidator:
    def __init__(self, joined: float, clock_offset_s: float) -> None:
        self._clock_offset_s = clock_offset_s
        self._cues: list[Cue] = []
        self._sent_at = 0.0
        self._reported = joined  # when the page's last message left, by its own clock
        # Of the cue on show.
        self._cue: Cue | None = None
        self._onset = self._last_frame = 0.0
        self._changes = 0

    def expect(self, cues: list[Cue]) -> None:
        self._cues, self._sent_at = cues, time.monotonic()

    def check(self, report: PageReport) -> None:
        self._check_clock(report)
        seen = {self._cue.number} if self._cue else set()
        coming = iter(self._cues)
        for frame in report.shown:
            require(self._last_frame <= frame.time <= report.sent, "a frame at an impossible time")
            self._last_frame = frame.time
            if frame.change is None:
                require(frame.time >= report.received, "a screen shown before it arrived")
                self._check_onset(frame, next(coming, None))
                seen.add(frame.cue)
            else:
                self._check_change(frame)
        for press in report.presses:
            require(press.cue in seen and press.time <= report.sent, "a key press at an impossible time")
        self._check_outcome(report)
        self._reported = report.sent

    def _check_clock(self, report: PageReport) -> None:
        """The page cannot have had the batch for longer than it has been away from here."""
        now = time.monotonic()
        longest_s = (now - self._sent_at) * (1 + CLOCK_DRIFT) + CLOCK_SLACK_S
        require(self._reported - ROUNDING_S <= report.received <= report.sent, "a clock that runs backwards")
        require(report.sent - report.received <= longest_s, "more time than has passed")
        require(report.sent <= now + self._clock_offset_s + JOIN_SLACK_S, "a clock that runs ahead")

    def _check_onset(self, frame: Frame, due: Cue | None) -> None:
        require(due is not None and frame.cue == due.number, "screens out of order")
        if self._cue and self._cue.screen.question is None:
            lasted_s = frame.time - self._onset
            require(lasted_s >= self._cue.screen.duration_s - ROUNDING_S, "a wait that was cut short")
        self._cue, self._onset, self._changes = due, frame.time, 0

    def _check_change(self, frame: Frame) -> None:
        cue = self._cue
        require(cue is not None and frame.cue == cue.number, "a change to a screen that is not on show")
        assert cue
        require(self._changes < len(cue.screen.changes), "more changes than the screen has")
        require(frame.change == self._changes, "changes out of order")
        require(frame.time >= self._onset + frame.planned_s - ROUNDING_S, "a change that came too soon")
        self._changes += 1

    def _check_outcome(self, report: PageReport) -> None:
        answer, last = report.answer, self._cues[-1]
        if answer is None and not report.timed_out:
            require(bool(report.requests) or report.leaving, "a report without an answer or a pause")
            return
        question = last.screen.question
        require(self._cue is last and not report.leaving, "an answer to a question that was not shown")
        assert question
        deadline = math.inf if question.deadline_s is None else self._onset + question.deadline_s
        if answer is None:
            require(report.sent >= deadline, "a time-out before the deadline")
            return
        require(answer.cue == last.number and not report.timed_out, "an answer to another question")
        require(any(answer.key == option.key for option in question.answers), "a key that answers nothing")
        require(self._onset <= answer.time <= min(deadline, report.sent), "an impossible response time")
