"""One example of each kind of screen in a session, found by playing it through with scripted answers."""

import dataclasses
import itertools
from collections.abc import Hashable
from typing import Any

from hazardlab.experiment.columns import Row
from hazardlab.experiment.progress import Progress
from hazardlab.experiment.task import Screens, Task
from hazardlab.stimuli.screens import Question, Response, Screen, edited
from hazardlab.stimuli.wording import amount_names, fill_screen, fixed_names

RESPONSE_S = 0.5
SCRIPT = ("right", "wrong", "right", "late", "right")  # what becomes of the trials, in turn


def storyboard(task: Task[Any]) -> list[tuple[str, Screen]]:
    """Each screen with a word for what it is, in the order of their first appearance. Texts are filled in."""
    return _Walk(task).through_session()


class _Walk:
    def __init__(self, task: Task[Any]) -> None:
        self._task, self._progress = task, Progress(task)
        self._names = fixed_names(task.protocol, {})
        self._found: dict[Hashable, tuple[str, Screen]] = {}
        self._bonus_before = self._progress.shown_bonus_cents

    def through_session(self) -> list[tuple[str, Screen]]:
        task, progress, texts = self._task, self._progress, self._task.protocol.texts
        key_check = texts.key_check.replace("{key}", "{left}")
        self._keep("page", task.page(key_check))
        self._play(task.introduce(), "example")
        # A phase that can be repeated is failed the first time, to see what comes then.
        repeated = {trial["phase"] for trial in progress.planned if trial.get("attempt", 1) > 1}
        script = itertools.cycle(SCRIPT)
        while trial := progress.upcoming:
            fails = trial["phase"] in repeated and trial["attempt"] == 1
            failure = "early" if trial["phase"] == "baseline" else "wrong"
            self._trial(trial, failure if fails else next(script))
        for text in (texts.closing, texts.paused, texts.focus_lost, texts.confirm_quit, texts.resumed):
            self._keep("page", task.page(text))
        return list(self._found.values())

    def _trial(self, trial: Row, result: str) -> None:
        task = self._task
        self._play(task.lead_in(trial, self._progress.past()), "wait")
        self._bonus_before = self._progress.shown_bonus_cents
        response = self._play(task.ask(trial), "stimulus", trial, result)
        response["anticipations"] = int(result == "early")
        if response["choice"] is not None:
            response |= self._play(task.follow_up(trial), "question")
        self._play(task.reveal(self._progress.record(response)), "outcome")

    def _play(self, screens: Screens, name: str, trial: Row | None = None, result: str = "right") -> Row:
        """Keep the screens of one of the task's methods, answer them, and return the log's columns."""
        columns: Row = {}
        response = None
        while True:
            try:
                screen = screens.send(response)
            except StopIteration as done:
                return columns | (done.value or {})
            self._keep(name, screen)
            response = screen.question and self._answer(screen, screen.question, trial, result)
            if response and screen.question and screen.question.column:
                columns[screen.question.column] = response.value
                columns.setdefault("response_time", response.time_s)

    def _answer(self, screen: Screen, question: Question, trial: Row | None, result: str) -> Response:
        if result in ("early", "late") and question.deadline_s is not None:
            return Response("timeout", changes_s=[change.at_s for change in screen.changes])
        answer, seen = question.answers[0], screen.changes[: (len(screen.changes) + 1) // 2]
        if trial and question.column == "choice":
            by_score = {self._task.score(trial, {"choice": one.value}): one for one in question.answers}
            answer = by_score.get(result == "right", answer)
        elif question.kind == "option" and (quiz := self._task.protocol.quiz):
            wrong = {
                one.correct % len(one.options) for one in quiz.questions if screen.text.startswith(one.text)
            }
            answer = question.answers[min(wrong, default=0)]
        view = screen.items
        for change in seen:
            view = edited(view, change.items)
        self._keep("stimulus", dataclasses.replace(screen, items=view), stage=len(seen))
        if question.hurry_s is not None:
            self._keep("answered", dataclasses.replace(screen, items=edited(view, answer.items)))
        return Response("response", answer.value, RESPONSE_S, [change.at_s for change in seen])

    def _keep(self, name: str, screen: Screen, stage: int = 0) -> None:
        if not (screen.question or screen.changes or screen.duration_s > 0):
            return
        # Screens that differ only in where things are, or in what is filled into their texts, are one kind.
        looks = [
            (key, getattr(item, "text", None), getattr(item, "colour", None))
            for key, item in screen.items.items()
        ]
        kind = (screen.text, screen.marker, bool(screen.question), stage, *looks)
        if kind in self._found:
            return
        progress, task = self._progress, self._task
        bonus = self._bonus_before if screen.before_feedback else progress.shown_bonus_cents
        names = self._names | amount_names(task.protocol, bonus, task.correct_gain_cents) | task.names
        self._found[kind] = (screen.marker or ("page" if screen.text else name), fill_screen(screen, names))
