"""The one session loop of every task and presenter. It never draws or waits, so anything can step it."""

import dataclasses
import itertools
from collections.abc import Generator, Mapping
from typing import Any, TypeVar

from hazardlab.experiment.columns import Row
from hazardlab.experiment.cues import REQUESTS, Cue, Report, Shown
from hazardlab.experiment.opening import Session
from hazardlab.experiment.records.recorder import Recorder
from hazardlab.experiment.resuming import QuizReplay, find_pending_feedback
from hazardlab.experiment.tokens_baseline import FAILED_BASELINE, BaselineError
from hazardlab.protocols.errors import UserError
from hazardlab.stimuli.screens import Answer, Question, Response, Screen
from hazardlab.stimuli.wording import amount_names, fill_screen, fixed_names

SETTLE_S = 0.5  # at least, from the end of a pause to the next stimulus

T = TypeVar("T")
Steps = Generator[list[Cue], Report, T]


class _QuitError(Exception):
    """The participant or the experimenter has confirmed that the session is to stop."""


class SessionLoop:
    """Plays a session's trials, and scores and logs them. `cues.py` says what a presenter does.

    Parameters
    ----------
    session
        From `opening.find_session`, after its `begin`.
    clock_s
        What the presenter's clock reads at this moment.
    printed
        What keys are called on the participant's keyboard, where that differs from their names.
    attended
        Whether there is an experimenter to call at the end.

    Examples
    --------
    >>> loop = SessionLoop(session, presenter.now())
    >>> cues = loop.step(None)
    >>> while cues:
    ...     presenter.start(cues)
    ...     loop.tidy()
    ...     cues = loop.step(presenter.report())
    """

    def __init__(
        self,
        session: Session,
        clock_s: float,
        printed: Mapping[str, str] | None = None,
        attended: bool = True,
    ) -> None:
        self.task, self.log, self.progress = session.task, session.log, session.progress
        self.ending: str | None = None  # "finished" as soon as the closing page has been handed over
        self._session, self._texts = session, session.task.protocol.texts
        self._recorder = Recorder(session.log, session.progress.previous, clock_s)
        self.zero = self._recorder.zero  # the start of the session, on the presenter's clock
        self._names = fixed_names(self.task.protocol, printed or {}, attended)
        self._bonus_before = self.progress.shown_bonus_cents  # as it was shown before the latest trial
        self._numbers = itertools.count(1)
        self._waiting: list[Cue] = []  # timed screens, which go out with the next question
        self._lead_in: list[Screen] = []  # shown again if a pause comes before the response
        self._response: Row | None = None  # of the trial that is being asked
        self._trial = 0
        self._presses_are = "stray_press"
        self._ending_is_saved = False
        self._pending_feedback, self._quiz_replay = find_pending_feedback(session), QuizReplay(session)
        self._steps = self._conduct()

    def step(self, report: Report | None) -> list[Cue]:
        """Take the report on the last batch (None at first), and return the next. Empty at the end.

        A response is on the disk before this returns anything that gives the answer away.
        """
        try:
            return next(self._steps) if report is None else self._steps.send(report)
        except StopIteration:
            self.stop("finished")
        except _QuitError:
            self.stop("quit")
        except Exception as error:
            self.stop(FAILED_BASELINE if isinstance(error, BaselineError) else "error")
            raise
        return []

    def tidy(self) -> None:
        """Write what can wait. Call it once the presenter has its batch."""
        while self.task.notes:
            note: Row = self.task.notes.pop(0) | {"before_trial": self.progress.finished + 1}
            if not self._quiz_replay.is_recorded(note):
                self.log.note(**note)
        self._recorder.save()
        if self.ending and not self._ending_is_saved:
            for text in self.task.doubts():
                self.log.note("doubt", text=text)
            self._session.end(self.ending)
            self._ending_is_saved = True

    def observe(self, shown: list[Shown]) -> None:
        """Log frames at once, so that a kill cannot lose them. The next report leaves them out."""
        self._recorder.take_frames(shown)
        self._recorder.save()

    def stop(self, reason: str, report: Report | None = None) -> None:
        """End this run at any point. `report` has what happened since the last, if that is known."""
        self._steps.close()
        self.ending = self.ending or reason
        if report:
            self._recorder.take(report)
        self.tidy()

    def _conduct(self) -> Steps[None]:
        if self.progress.upcoming and (self.progress.finished or self._quiz_replay.is_active):
            self._recorder.interruptions += bool(self.progress.finished)
            yield from self._show(self.task.page(self._texts.resumed))
        if self.progress.finished == 0:
            yield from self._play(self.task.introduce())
        if row := self._pending_feedback:
            self._trial = row["trial"]
            yield from self._play(self.task.reveal(row))
        while trial := self.progress.upcoming:
            yield from self._run_trial(trial)
        self.ending = "finished"
        yield from self._hand_over(self._cue(self.task.page(self._texts.closing), ended_by=("quit",)))

    def _run_trial(self, trial: Row) -> Steps[None]:
        self._trial, self._presses_are, self._lead_in = self.progress.finished + 1, "anticipation", []
        yield from self._play(self.task.lead_in(trial, self.progress.past()))
        self._bonus_before = self.progress.shown_bonus_cents
        response: Row = {}
        self._response = response
        response |= (yield from self._play(self.task.ask(trial))) or {}
        if "choice" not in response:
            raise UserError(f"{type(self.task).__name__}.ask yields no question. Yield a screen with one.")
        self.task.require_columns(response)
        if response["choice"] is not None:
            yield from self._play(self.task.follow_up(trial))
        self._response = None
        row = self.progress.record(response)
        self.log.append([row])  # before anything that gives the answer away
        if row["outcome"] != "interrupted":
            yield from self._play(self.task.reveal(row))

    def _play(self, screens: Generator[Screen, Any, T]) -> Steps[T]:
        """Show the screens of one of the task's methods, and send it each response."""
        response = None
        while True:
            try:
                screen = screens.send(response)
            except StopIteration as done:
                result: T = done.value
                return result
            if self._quiz_replay.is_active:
                response = self._quiz_replay.get_response(screen.question)
            else:
                response = yield from self._show(screen)

    def _show(self, screen: Screen) -> Steps[Response | None]:
        if screen.question is None:
            if screen.duration_s > 0 or screen.changes:
                self._waiting.append(self._cue(screen, withheld_by=REQUESTS if screen.pausable else ()))
                self._lead_in.append(screen)
            return None
        if self._response is None or screen.question.column is None:
            self._lead_in = []
            return (yield from self._put(screen, is_stimulus=False))
        is_stimulus, column = not self._response, screen.question.column
        if is_stimulus:
            self.task.require_choices(screen.question)
        else:  # the trial has no row yet, and what was answered must outlast a crash
            self.task.require_columns([column])
            self.log.note("answered", trial=self._trial, response=dict(self._response))
            self.log.save_notes()
        response = yield from self._put(screen, is_stimulus)
        if is_stimulus:
            self._response |= self._recorder.stimulus_columns()
            self._presses_are = "extra_press" if response.outcome == "response" else "late_press"
        self._response[column] = response.value
        if not is_stimulus:
            self._response[f"{column}_time"] = response.time_s
        self._lead_in = []
        return response

    def _put(self, screen: Screen, is_stimulus: bool) -> Steps[Response]:
        """Put a question until it has an outcome, with whatever pauses come in between."""
        assert screen.question
        # A pause waits for the end of a stimulus that is seen only once, if that end is sure to come.
        ends_by_itself = screen.once and screen.question.deadline_s is not None
        ended_by = ("focus_lost",) if ends_by_itself else REQUESTS
        while True:
            if self._recorder.request:
                yield from self._pause(is_stimulus)
            cue = self._cue(screen, REQUESTS, ended_by, is_stimulus)
            if screen.once:
                self._recorder.announce_once(cue)
            yield from self._hand_over(cue)
            if response := self._recorder.response(cue):
                return response
            if is_stimulus and self._recorder.was_shown(cue):
                self.log.note("stimulus_withdrawn", trial=self._trial)

    def _pause(self, before_stimulus: bool) -> Steps[None]:
        """Deal with a pause, a quit or lost focus, and line up the screens that lead back to the task."""
        keys = self.task.protocol.keys
        later = [] if self._waiting and not self._waiting[0].withheld_by else self._waiting
        if later:
            self._waiting = []
        while request := self._recorder.request:
            if request == "quit":
                answers = [Answer(keys.proceed, "proceed"), Answer(keys.confirm_quit, "quit")]
                cue = self._cue(Screen(text=self._texts.confirm_quit, question=Question("proceed", answers)))
            else:
                text = self._texts.paused if request == "pause" else self._texts.focus_lost
                cue = self._cue(self.task.page(text), ended_by=("quit",))
            yield from self._hand_over(cue)
            if response := self._recorder.response(cue):
                if response.value == "quit":
                    raise _QuitError
                self._recorder.request = None
                self.log.note("carried_on", trial=self._trial)
        self._waiting = later + self._waiting
        if before_stimulus and not self._waiting:
            first, *others = self._lead_in or [Screen()]
            settled = dataclasses.replace(first, duration_s=max(first.duration_s, SETTLE_S))
            self._waiting = [self._cue(screen) for screen in (settled, *others)]

    def _hand_over(self, last: Cue) -> Steps[None]:
        batch = [*self._waiting, last]
        self._recorder.take((yield batch))
        self._waiting = [cue for cue in batch[:-1] if not self._recorder.was_shown(cue)]

    def _cue(
        self,
        screen: Screen,
        withheld_by: tuple[str, ...] = (),
        ended_by: tuple[str, ...] = (),
        is_stimulus: bool = False,
    ) -> Cue:
        bonus = self.progress.bonus_cents if self.ending else self.progress.shown_bonus_cents
        if screen.before_feedback:
            bonus = self._bonus_before
        amounts = amount_names(self.task.protocol, bonus, self.task.correct_gain_cents)
        screen = fill_screen(screen, self._names | amounts | self.task.names)
        if screen.marker is None and (is_stimulus or screen.text):
            screen = dataclasses.replace(screen, marker="stimulus" if is_stimulus else "page")
        cue = Cue(next(self._numbers), self._trial, screen, is_stimulus, withheld_by, ended_by)
        self._recorder.expect(
            cue, "stray_press" if screen.marker == "page" else self._presses_are, is_stimulus
        )
        return cue
