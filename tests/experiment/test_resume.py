"""Nothing is lost or repeated, however a session ends."""

import errno
import os
import shutil
import signal
from pathlib import Path

import kills
import pytest
import quick
from fake_rig import FakeRig

from hazardlab import experiment
from hazardlab.protocols.errors import UserError

PROTOCOL = kills.protocol(3)


def quit_at(rig, number, protocol=PROTOCOL):
    rig.instead(number, lambda: rig.press("escape"))
    rig.on_page = lambda text: rig.press("y") if "Stop" in text else FakeRig.on_page(rig, text)
    return rig.run(protocol)


def resume(data):
    rig = FakeRig(data)
    assert rig.run(PROTOCOL, resume=rig.files().protocol.exists()).complete
    kills.assert_as_if_unbroken(rig.files(), PROTOCOL, data.with_name(f"{data.name}-unbroken"))
    return rig


def test_fault_escape_leaves_every_finished_trial_and_records_the_ending(rig):
    summary = quit_at(rig, 4)
    assert (summary.complete, summary.ending, summary.trials) == (False, "quit", 3)
    assert summary.payout_cents == 400 + rig.rows()[-1]["bonus"] - 250  # half of the base and starting bonus
    assert experiment.summarise(rig.data)[0].payout == summary.payout
    assert resume(rig.data).asked == [4, 5, 6]
    second = rig.files().status()["Runs"][1]
    assert (second["FirstTrial"], second["After"]) == (4, "quit") and "GapSeconds" in second
    assert [row["interruptions"] for row in rig.rows()] == [0, 0, 0, 1, 0, 0]


def test_fault_a_crash_during_feedback_keeps_that_trial(rig):
    rig.on_feedback = lambda number: 1 / (number - 2)
    with pytest.raises(ZeroDivisionError):
        rig.run(PROTOCOL)
    assert rig.files().status()["Ending"] == "error"
    assert resume(rig.data).asked == [3, 4, 5, 6]


@pytest.mark.parametrize("name", [name for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)])
def test_a_signal_ends_the_session_in_good_order(rig, name):
    number = getattr(signal, name)
    handler = signal.getsignal(number)
    rig.instead(3, lambda: signal.raise_signal(number))
    assert rig.run(PROTOCOL).ending == name
    assert signal.getsignal(number) is handler
    assert resume(rig.data).asked == [3, 4, 5, 6]


def test_a_session_resumes_from_the_state_at_every_write(rig, tmp_path, monkeypatch):
    states = {}

    def copy_state(_descriptor):
        copy = shutil.copytree(rig.data, tmp_path / str(len(states)), ignore=shutil.ignore_patterns("*.lock"))
        states[copy] = len(rig.shown("feedback"))

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", copy_state)
        rig.run(PROTOCOL)
    assert len(states) > 12
    for data, answers_shown in states.items():
        if not FakeRig(data).files().status().get("Complete"):
            assert all(number > answers_shown for number in resume(data).asked)


@pytest.mark.parametrize(("cut", "asked"), [(1, 4), (2, 3), (28, 3), (29, 3), (100, 3)])
def test_a_torn_last_line_is_completed_or_moved_to_the_journal(rig, cut, asked):
    quit_at(rig, 4)
    rig.files().events.write_bytes(rig.files().events.read_bytes()[:-cut])
    with rig.files().journal.open("a") as journal:
        journal.write('{"time": "20')
    assert resume(rig.data).asked[0] == asked
    torn = [note["file"] for note in quick.journal(rig.files()) if note["event"] == "torn_line"]
    assert (rig.files().events.name in torn) == (asked == 3)


def test_a_full_disk_stops_the_session_before_the_answer_is_shown(rig, monkeypatch):
    def open_on_full_disk(path, mode="r", real=Path.open, **options):
        if len(rig.asked) >= 3 and mode[0] in "aw":
            with real(path, mode, **options) as file:
                file.write(b"12.5\t0.")
            raise OSError(errno.ENOSPC, "No space left on device")
        return real(path, mode, **options)

    with monkeypatch.context() as patch, pytest.raises(UserError, match=r"No space left.*resume"):
        patch.setattr(Path, "open", open_on_full_disk)
        rig.run(PROTOCOL)
    assert len(rig.shown("feedback")) == 2 == experiment.summarise(rig.data)[0].trials
    assert resume(rig.data).asked == [3, 4, 5, 6]


def test_a_pulled_event_cable_stops_the_session_after_the_row_is_written(rig):
    rig.on_feedback = lambda number: setattr(rig, "failure", "no port" if number == 2 else None)
    summary = rig.run(PROTOCOL)
    assert (summary.ending, summary.trials) == ("no port", 2)


def test_a_resume_needs_no_seed_and_keeps_the_difficulty(rig):
    quit_at(rig, 3, quick.triangles(3))
    assert FakeRig(rig.data).run(quick.triangles(3), resume=True).complete
    assert len({row["sigma"] for row in rig.rows()}) == 1


@pytest.mark.parametrize(
    ("protocol", "options", "advice"),
    [
        (PROTOCOL, {}, "unfinished.*resume"),
        (PROTOCOL, {"session": 1}, "never overwritten"),
        (PROTOCOL, {"session": 2, "resume": True}, "no triangles session 2"),
        (PROTOCOL, {"seed": 6, "resume": True}, "another protocol or seed"),
        (kills.protocol(4), {"resume": True}, "another protocol or seed"),
    ],
)
def test_fault_an_existing_session_is_never_overwritten(rig, protocol, options, advice):
    quit_at(rig, 3)
    before = {path: path.read_bytes() for path in rig.data.rglob("sub-*_*")}
    with pytest.raises(UserError, match=advice):
        FakeRig(rig.data).run(protocol, **options)
    assert {path: path.read_bytes() for path in rig.data.rglob("sub-*_*")} == before


def test_a_finished_session_is_not_resumed(rig):
    rig.run(PROTOCOL)
    with pytest.raises(UserError, match="finished"):
        FakeRig(rig.data).run(PROTOCOL, resume=True)


@pytest.mark.parametrize(
    "edit", [lambda text: text.replace("\t", ";"), lambda text: text.replace("main", "x", 1)]
)
def test_an_edited_log_is_not_resumed(rig, edit):
    quit_at(rig, 3)
    rig.files().events.write_text(edit(rig.files().events.read_text()))
    with pytest.raises(UserError, match=r"line [12]: .*restore the original"):
        FakeRig(rig.data).run(PROTOCOL, resume=True)


def test_a_log_saved_with_windows_line_ends_still_resumes(rig):
    quit_at(rig, 3)
    rig.files().events.write_bytes(rig.files().events.read_bytes().replace(b"\n", b"\r\n"))
    assert resume(rig.data).asked[0] == 3


def test_two_runs_cannot_write_one_participant(rig):
    def second_run():
        with pytest.raises(UserError, match="another run"):
            FakeRig(rig.data).run(PROTOCOL, resume=True)
        rig.press("left")

    rig.instead(2, second_run)
    assert rig.run(PROTOCOL).trials == 6
