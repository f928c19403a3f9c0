"""The session loop by itself: what it hands to a presenter and when, and responses of other kinds."""

import dataclasses
import json
import os
import shutil
from pathlib import Path
from typing import ClassVar, Literal

import pandas as pd
import pytest
import quick
from fake_rig import FakeRig
from stepping import first_answer, open_loop

from hazardlab import experiment
from hazardlab.experiment.columns import column
from hazardlab.experiment.cues import Report
from hazardlab.protocols import Protocol, registry
from hazardlab.protocols.errors import UserError
from hazardlab.stimuli import triangles
from hazardlab.stimuli.questions import option, rating
from hazardlab.stimuli.screens import Screen

UNFINISHED = Path(__file__).parent / "format-1-unfinished"


def batches(loop):
    cues = loop.step(None)
    while cues:
        yield cues
        loop.tidy()
        cues = loop.step(first_answer(cues))


@pytest.mark.parametrize("protocol", [quick.triangles(3), quick.tokens(2)])
def test_cues_are_json_and_a_trial_takes_one_round_trip(tmp_path, protocol):
    loop = open_loop(protocol, tmp_path)
    sent = [json.loads(json.dumps([dataclasses.asdict(cue) for cue in cues])) for cues in batches(loop)]
    assert all(cue["screen"]["question"] is None for cues in sent for cue in cues[:-1])
    assert sum(not cues[-1]["screen"]["text"] for cues in sent) == loop.progress.finished >= 6
    assert loop.log.files.status()["Complete"]


def test_nothing_that_is_sent_before_a_response_is_on_the_disk_depends_on_its_answer(tmp_path, monkeypatch):
    """Swap one trial's source. The batches must be the same until that trial's row has been fsynced."""
    protocol = quick.triangles(3, {"feedback_delay_s": 0.1}, feedback={"mode": "full"}, confidence={}, seed=1)
    true = list(batches(open_loop(protocol, tmp_path / "true")))

    def swapped(protocol, plan=triangles.plan_session):
        trials = plan(protocol)
        trials.loc[3, "source"] = {"left": "right", "right": "left"}[trials.loc[3, "source"]]
        return trials

    monkeypatch.setattr(triangles, "plan_session", swapped)
    loop, rows_synced = open_loop(protocol, tmp_path / "swapped"), [0]
    events = loop.log.files.events

    def fsync(descriptor):
        if os.path.samestat(os.fstat(descriptor), events.stat()):
            rows_synced.append(events.read_text().count("\n") - 1)

    monkeypatch.setattr(os, "fsync", fsync)
    differing = next(cues for cues, usual in zip(batches(loop), true, strict=True) if cues != usual)
    assert rows_synced[-1] == 4
    delay, feedback = differing[:2]
    assert any(delay in cues for cues in true) and feedback.screen.marker == "feedback"


@pytest.mark.parametrize(("report", "outcome"), [(None, "interrupted"), (Report(), "response")])
def test_a_stimulus_that_may_have_been_seen_is_void_and_one_that_was_not_is_asked(tmp_path, report, outcome):
    loop = open_loop(quick.tokens(2), tmp_path)
    next(cues for cues in batches(loop) if cues[-1].screen.once)
    loop.stop("connection lost", report)
    assert loop.log.files.status()["Ending"] == "connection lost"
    list(batches(open_loop(quick.tokens(2), tmp_path, resume=True)))
    assert quick.read_log(loop.log.files.events)["outcome"][2] == outcome


@pytest.mark.parametrize("refresh_hz", [60, 144])
def test_a_slow_disk_delays_the_verdict_but_no_jump(tmp_path, refresh_hz):
    rig = FakeRig(tmp_path, refresh_hz)
    rig.loop_s = 0.3
    rig.on_stimulus = lambda number: rig.press(rig.trial["source"], 0.3 if number <= 2 else 1.95)
    assert rig.run(quick.tokens(1)).dropped_frames == 0
    jumps = quick.read_log(rig.files("tokens").source_file("jumps.tsv"))
    assert len(jumps) == 30 and (jumps["actual"] - jumps["planned"]).abs().max() < 1 / refresh_hz
    assert rig.shown("feedback")[1].time - rig.shown("stimulus")[3].time >= 1.95 + 0.3


def test_frames_dropped_during_feedback_are_counted_too(rig):
    def stall(number):
        if number == 2:
            rig.time += 3.5 / 60

    rig.on_feedback = stall
    summary = rig.run(quick.triangles(3, {"feedback_s": 0.3}, feedback={"mode": "full"}))
    assert summary.dropped_frames == 3 and not any(row["dropped_frames"] for row in rig.rows())


def test_onsets_keep_their_order_when_the_clock_was_set_back(rig):
    rig.instead(3, lambda: setattr(rig, "closed", True))
    rig.run(quick.triangles(3))
    sidecar = rig.files().read_sidecar()
    sidecar["Hazardlab"]["Started"] = "2999-01-01T00:00:00.000000Z"
    rig.files().sidecar.write_text(json.dumps(sidecar))
    FakeRig(rig.data).run(quick.triangles(3), resume=True)
    assert quick.read_log(rig.files().events)["onset"].is_monotonic_increasing
    assert "clock_set_back" in [note["event"] for note in quick.journal(rig.files())]


def test_an_unfinished_triangles_session_of_version_0_1_0_resumes_with_its_own_texts(tmp_path):
    rig = FakeRig(shutil.copytree(UNFINISHED, tmp_path / "data"))
    before = rig.files().events.read_text()
    assert rig.run("triangles-short", resume=True).complete
    assert rig.asked == list(range(20, 69)) and rig.files().events.read_text().startswith(before)
    assert rig.shown("page")[-1].text.count("Please call the experimenter.") == 1
    unbroken = FakeRig(tmp_path / "unbroken")
    unbroken.run("triangles-short", seed=11)
    scored = ["x", "y", "source", "choice", "bonus"]
    assert quick.read_log(rig.files().events)[scored].equals(quick.read_log(unbroken.files().events)[scored])


def test_an_unfinished_tokens_session_of_version_0_1_0_keeps_its_one_baseline(tmp_path):
    rig = FakeRig(shutil.copytree(UNFINISHED, tmp_path / "data"), participant="008")
    summary = rig.run(rig.files("tokens").protocol, resume=True)
    rows = rig.rows("tokens")
    assert summary.complete and rig.asked == [8, 9, 10]
    assert (rows[6]["outcome"], rows[-1]["baseline_s"]) == ("interrupted", 0.3)
    assert any("baseline is poor (1 of 4 correct" in doubt for doubt in summary.suspect)


class ScaleProtocol(Protocol):
    task: Literal["scale"] = "scale"


class ScaleTask(experiment.Task):
    """A rating and then a question, with no side anywhere."""

    schema = ScaleProtocol
    choices: ClassVar = {0.0: "Dark", 1.0: "Bright"}
    columns: ClassVar = {"reason": column("Why"), "reason_time": column("Its response time", "s")}
    correct_gain_cents = 5

    def plan(self):
        return pd.DataFrame({"source": [0.0, 1.0, 0.0]}).assign(phase="main", block=1, feedback=1)

    def ask(self, trial):
        yield Screen(question=rating({"1": 0.0, "2": 1.0}, "choice"))
        yield Screen(text="Why? Press the b key.", question=option(["a", "b"], "reason"))


@pytest.fixture
def scale(monkeypatch, rig):
    monkeypatch.setitem(registry._own_tasks, "scale", ScaleTask)
    rig.on_stimulus = lambda _: rig.press("1", 0.25)


def test_a_trial_takes_several_responses_and_one_of_zero_is_no_time_out(scale, rig):
    summary = rig.run(ScaleProtocol())
    rows = [[row[name] for name in ("choice", "outcome", "correct", "bonus")] for row in rig.rows("scale")]
    assert rows == [[0.0, "response", 1, 505], [0.0, "response", 0, 485], [0.0, "response", 1, 490]]
    assert {(row["response_time"], row["reason"], row["reason_time"]) for row in rig.rows("scale")} == {
        (0.25, 2, 0.001)
    }
    assert summary.payout_cents == 1290 and summary.suspect == []


def test_a_simulated_player_s_further_responses_are_logged(scale, tmp_path):
    answers = pd.DataFrame({"choice": [0.0, 0.0, None], "reason": [2, 1, 1]})
    (log,) = experiment.simulate(ScaleProtocol(), lambda *_: answers, data=tmp_path / "simulated")
    rows = quick.read_log(log)
    assert (rows["reason"].tolist(), rows["bonus"].tolist()) == ([2, 1, 1], [505, 485, 465])


def test_a_task_without_right_answers_pays_and_charges_nothing(scale, rig, monkeypatch):
    monkeypatch.setattr(ScaleTask, "score", lambda *_: None)
    summary = rig.run(ScaleProtocol())
    assert (summary.payout_cents, summary.accuracy, rig.rows("scale")[0]["correct"]) == (1300, None, None)


@pytest.mark.parametrize(
    ("member", "advice"), [("columns", "reason would not be logged"), ("choices", "among")]
)
def test_an_answer_that_the_log_could_not_hold_stops_the_first_trial(scale, rig, monkeypatch, member, advice):
    monkeypatch.setattr(ScaleTask, member, {})
    with pytest.raises(UserError, match=advice):
        rig.run(ScaleProtocol())
    assert rig.rows("scale") == []
