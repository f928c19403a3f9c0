"""Stepping the session loop without a presenter."""

from hazardlab.experiment.cues import KeyPress, Report, Shown
from hazardlab.experiment.loop import SessionLoop
from hazardlab.experiment.opening import find_session


def open_loop(protocol, data, **options):
    session = find_session(protocol, data, "007", **options)
    session.begin({}, calibrated=False, vsync=False)
    return SessionLoop(session, 0.0)


def answer_with(cues, key):
    return Report([Shown(cue.number, 1.0) for cue in cues], KeyPress(cues[-1].number, key, 1.5))


def first_answer(cues):
    return answer_with(cues, cues[-1].screen.question.answers[0].key)
