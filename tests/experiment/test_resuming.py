"""A resumed session shows the feedback that is logged as shown, and continues its quiz."""

import pytest
import quick
from stepping import answer_with, first_answer, open_loop

from hazardlab import experiment
from hazardlab.experiment.cues import KeyPress, Report, Shown
from hazardlab.protocols.errors import UserError

QUESTIONS = [{"text": text, "options": ["a", "b"], "correct": 2} for text in ("First?", "Second?")]


def step_until(loop, is_reached, cues=None):
    cues = cues or loop.step(None)
    while not is_reached(cues):
        loop.tidy()
        cues = loop.step(answer_correctly(loop, cues))
    loop.tidy()
    return cues


def answer_correctly(loop, cues):
    return answer_with(cues, loop.progress.upcoming["source"]) if cues[-1].lit else first_answer(cues)


def get_feedback_trials(cues):
    return [cue.trial for cue in cues if cue.screen.marker == "feedback"]


def list_resumed_feedback(protocol, data):
    """The trials whose feedback a resumed run shows before its first stimulus."""
    trials = []
    step_until(
        open_loop(protocol, data, resume=True),
        lambda cues: trials.extend(get_feedback_trials(cues)) or cues[-1].lit,
    )
    return trials


@pytest.mark.parametrize(
    "protocol",
    [
        quick.triangles(3, feedback={"mode": "full"}),
        quick.triangles(3, {"star_s": 0.1}, feedback={"mode": "full"}),  # trial 4 becomes void
        quick.tokens(3),
    ],
)
def test_feedback_that_was_sent_but_never_displayed_is_shown_on_resuming(tmp_path, protocol):
    step_until(open_loop(protocol, tmp_path), lambda cues: get_feedback_trials(cues) == [3])
    assert list_resumed_feedback(protocol, tmp_path) == [3]
    assert list_resumed_feedback(protocol, tmp_path) == [3]  # that run's batch was lost too


@pytest.mark.parametrize(("mode", "is_displayed"), [("full", True), ("none", False)])
def test_feedback_is_neither_repeated_nor_added(tmp_path, mode, is_displayed):
    protocol = quick.triangles(3, feedback={"mode": mode})
    loop = open_loop(protocol, tmp_path)
    cues = step_until(loop, lambda cues: cues[-1].trial == 3 and cues[-1].lit)
    loop.stop("page closed", Report([Shown(cue.number, 2.0) for cue in cues]) if is_displayed else None)
    assert list_resumed_feedback(protocol, tmp_path) == []


@pytest.mark.parametrize("make_protocol", [quick.triangles, quick.tokens])
def test_restarting_after_every_quiz_answer_changes_no_count(tmp_path, make_protocol):
    protocol, asked = make_protocol(3, quiz={"questions": QUESTIONS, "attempts": 2}), []
    for run, key in enumerate(["1", "2", "2", "1", None]):
        loop = open_loop(protocol, tmp_path, resume=run > 0)
        cues = step_until(
            loop,
            lambda cues, loop=loop: (
                cues[-1].screen.question.kind == "option"
                or (cues[-1].lit and loop.progress.upcoming["phase"] == "main")
            ),
        )
        asked.append(cues[-1].screen.text.partition("\n")[0])
        if key:
            loop.step(answer_with(cues, key))
            loop.tidy()
    assert asked == ["First?", "Second?", "First?", "Second?", ""]
    journal = quick.journal(loop.log.files)
    assert [(note["event"], note["attempt"]) for note in journal if "attempt" in note] == [
        (event, attempt) for attempt in (1, 2) for event in ("quiz_answer", "quiz_answer", "quiz_failed")
    ]
    assert sum(note["event"] == "doubt" for note in journal) == 1


def test_a_failed_baseline_is_recorded_as_the_ending(tmp_path):
    loop = open_loop(quick.tokens(1), tmp_path)
    cues = loop.step(None)
    with pytest.raises(UserError, match="No baseline trial"):
        while cues:
            shown = [Shown(cue.number, 1.0) for cue in cues]
            cues = loop.step(Report(shown, timed_out=True) if cues[-1].lit else first_answer(cues))
    assert loop.log.files.status()["Ending"] == "failed baseline"
    assert "--resume" not in experiment.summarise(tmp_path)[0].lines()["Session"]


@pytest.mark.parametrize(
    ("language", "is_early", "expected"),
    [("en", True, "Too early"), ("de", True, "Zu früh"), ("fr", True, "Trop tôt"), ("en", False, "Too slow")],
)
def test_a_baseline_press_before_the_jump_is_too_early(tmp_path, language, is_early, expected):
    loop = open_loop(quick.tokens(1, language=language), tmp_path)
    cues = step_until(loop, lambda cues: cues[-1].lit)
    presses = [KeyPress(cues[-2].number, "left", 0.9)] if is_early else []
    verdict, *_ = loop.step(Report([Shown(cue.number, 1.0) for cue in cues], timed_out=True, presses=presses))
    assert expected in [item.text for item in verdict.screen.items.values() if item.kind == "label"]
