"""Killing a session at random moments and resuming it, with checks after each. The benchmark uses it too."""

import signal
import threading

import quick
from fake_rig import FakeRig, usual_answer

from hazardlab.protocols import load_protocol

SIGNALS = ("SIGKILL", "SIGTERM", "SIGHUP")
SCORED = ["trial", "phase", "block", "x", "y", "sigma", "hazard", "source", "choice", "correct", "bonus"]


def protocol(trials):
    """With feedback on every trial, the event codes tell how many trials were finished."""
    return quick.triangles(trials, feedback={"mode": "full"}, payment={"error_cost_cents": 1}, seed=5)


def whole_lines(files):
    return files.events.read_text().split("\n")[1:-1] if files.events.exists() else []


def play_in_window(desk, path, kill, within_s):
    """Returns the events that were sent. `kill` is the name of a signal, or None to play to the end."""
    files, desk.events = desk.files(), []
    number, last = len(whole_lines(files)), load_protocol(path).main_trials
    desk.run(path, *["--resume"] * files.protocol.exists())
    desk.check_keys()
    while desk.next_stimulus():
        if kill and desk.events.count("stimulus") == 1:
            threading.Timer(within_s, desk.process.send_signal, [getattr(signal, kill)]).start()
        number += 1
        if number < last or not kill:  # however late the kill comes, it finds the session running
            desk.press(usual_answer(number))
    return desk.events


def kill_and_resume(play, files, delays_s):
    """`play(signal, delay)` runs or resumes the session, and returns the events that it sent."""
    for index, delay_s in enumerate([*delays_s, None]):
        before = whole_lines(files)
        events = play(delay_s and SIGNALS[index % len(SIGNALS)], delay_s)
        after = whole_lines(files)
        assert after[: len(before)] == before
        # A resumed run can begin with the pending feedback of the last logged trial.
        feedback_count = events[events.index("stimulus") :].count("feedback")
        assert events.count("feedback") - feedback_count <= bool(before), events
        assert feedback_count <= len(after) - len(before) <= events.count("stimulus"), events
        assert bool(files.status().get("Complete")) == (delay_s is None), f"Run {index}, trial {len(after)}"


def assert_as_if_unbroken(files, protocol, folder):
    unbroken = FakeRig(folder)
    unbroken.on_stimulus = lambda number: unbroken.press(usual_answer(number))
    unbroken.run(protocol)
    assert quick.read_log(files.events)[SCORED].equals(quick.read_log(unbroken.files().events)[SCORED])
