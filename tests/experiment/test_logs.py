"""The data folder: studies, reruns, simulations, BIDS, and logs of earlier releases."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
import quick
from fake_rig import FakeRig
from hypothesis import given
from hypothesis import strategies as st
from validator import valid_subjects

from hazardlab import experiment
from hazardlab.experiment.records.dataset import SessionFiles
from hazardlab.protocols.errors import UserError
from hazardlab.stimuli import plan_study

FORMAT_1 = Path(__file__).parent / "format-1"
STIMULI = ["phase", "block", "x", "y", "sigma", "hazard", "source", "feedback"]


def test_sessions_are_numbered_and_each_has_another_difficulty(tmp_path):
    logs = [FakeRig(tmp_path).run(quick.triangles(3)).log for _ in range(4)]
    assert [log.name for log in logs] == [f"sub-007_ses-{n}_task-triangles_events.tsv" for n in (1, 2, 3, 4)]
    tables = [quick.read_log(log) for log in logs]
    assert sorted(round(16 / table["sigma"][0], 2) for table in tables[:3]) == [2.44, 3.0, 4.17]
    assert len({table["x"][0] for table in tables}) == 4


def test_a_saved_protocol_gives_another_participant_the_same_stimuli(rig):
    first = quick.read_log(rig.run(quick.triangles(3)).log)
    yoked = FakeRig(rig.data, participant="008").run(rig.files().protocol).log
    simulated = experiment.simulate(
        rig.files().protocol, quick.guesser, participants=2, data=rig.data.with_name("simulated")
    )
    assert all(quick.read_log(log)[STIMULI].equals(first[STIMULI]) for log in (yoked, *simulated))
    with pytest.raises(UserError, match="fixes the seed"):
        FakeRig(rig.data).run(rig.files().protocol, seed=2**40)


def test_one_seed_means_the_same_to_run_simulate_and_plan_study(rig):
    protocol = quick.triangles(5)
    planned = plan_study(protocol, 3, seed=9)
    logs = experiment.simulate(
        protocol, quick.guesser, sessions=3, data=rig.data.with_name("simulated"), seed=9
    )
    assert pd.concat(map(quick.read_log, logs))["x"].tolist() == planned["x"].tolist()
    assert quick.read_log(rig.run(protocol, seed=9).log)["x"].tolist() == planned["x"].tolist()[:10]


@pytest.mark.parametrize(("participant", "task"), [("007", "triangles"), ("008", "tokens")])
def test_a_format_1_protocol_still_gives_its_stored_sequence(tmp_path, participant, task):
    stored = SessionFiles(FORMAT_1, participant, 1, task)
    (again,) = experiment.simulate(stored.protocol, quick.guesser, data=tmp_path)
    columns = STIMULI if task == "triangles" else ["phase", "condition", "jumps", "source"]
    assert quick.read_log(again)[columns].equals(quick.read_log(stored.events)[columns])


def test_format_1_logs_still_give_their_payout():
    summaries = experiment.summarise(FORMAT_1)
    assert [summary.trials for summary in summaries] == [34, 23]
    for summary in summaries:
        assert summary.payout_cents == 800 + quick.read_log(summary.log)["bonus"].iloc[-1]
        assert summary.suspect[0] == "The session is simulated."


def test_a_later_format_is_refused(tmp_path):
    sidecar = SessionFiles(shutil.copytree(FORMAT_1, tmp_path / "data"), "007", 1, "triangles").sidecar
    sidecar.write_text(sidecar.read_text().replace('"FormatVersion": 1', '"FormatVersion": 2'))
    with pytest.raises(UserError, match="Upgrade hazardlab"):
        experiment.summarise(tmp_path)


def test_simulations_add_participants_under_free_labels(rig):
    protocol = quick.triangles(3)
    logs = [
        *experiment.simulate(protocol, quick.guesser, participants=2, data=rig.data, description="guessing"),
        *experiment.simulate(protocol, quick.guesser, data=rig.data),
    ]
    assert [log.name[:10] for log in logs] == ["sub-sim001", "sub-sim002", "sub-sim003"]
    status = json.loads(logs[0].with_suffix(".json").read_text())["Hazardlab"]
    assert (status["Simulated"], status["Simulation"], status["Complete"]) == (True, "guessing", True)


@pytest.mark.parametrize("choices", [["left"], [0, 1] * 3])
def test_a_player_with_unusable_answers_writes_nothing(tmp_path, choices):
    with pytest.raises(UserError, match="The player"):
        experiment.simulate(quick.triangles(3), lambda *_: pd.DataFrame({"choice": choices}), data=tmp_path)
    assert not list(tmp_path.rglob("*.tsv"))


@pytest.mark.parametrize("label", ["", "../x", "=1+1", "a b", "sub-007", "José", "x" * 41, "007\n", 7])
def test_a_participant_must_be_a_bids_label(tmp_path, label):
    with pytest.raises(UserError, match="not a BIDS label"):
        FakeRig(tmp_path / "data", participant=label).run(quick.triangles(3))
    assert not (tmp_path / "data").exists()


def test_labels_that_differ_only_in_case_are_refused(tmp_path):
    FakeRig(tmp_path, participant="ab").run(quick.triangles(3))
    with pytest.raises(UserError, match="only in case"):
        FakeRig(tmp_path, participant="AB").run(quick.triangles(3))


@given(
    choices=st.lists(st.sampled_from(["left", "right", None]), min_size=8, max_size=8),
    after=st.floats(0.001, 0.09),
    seed=st.integers(0, 2**63 - 1),
)
def test_any_session_is_logged_as_it_was_played(tmp_path_factory, choices, after, seed):
    rig, protocol = FakeRig(tmp_path_factory.mktemp("data")), quick.triangles(4, {"deadline_s": 0.1})
    rig.on_stimulus = lambda number: choices[number - 1] and rig.press(choices[number - 1], after)
    log = rig.run(protocol, seed=seed).log
    header, *lines = (line.split("\t") for line in log.read_text().splitlines())
    assert all(len(cells) == len(header) and all(cells) for cells in lines)
    assert header[:2] == ["onset", "duration"]
    assert all("Description" in rig.files().read_sidecar()[name] for name in header)
    table = quick.read_log(log)
    assert table["choice"].fillna("n/a").tolist() == [choice or "n/a" for choice in choices]
    assert table["response_time"].dropna().to_numpy() == pytest.approx(after, abs=1e-6)
    assert list(zip(table["x"], table["y"], strict=True)) == [f.items[-1].at for f in rig.shown("stimulus")]


def test_fault_the_official_validator_accepts_every_kind_of_session(tmp_path):
    data = tmp_path / "data"
    for protocol in (quick.triangles(3, {"deadline_s": 0.5}), quick.tokens(2)):
        experiment.simulate(protocol, quick.guesser, data=tmp_path / "simulated")
        finished = FakeRig(data, participant="finished")
        finished.instead(3, lambda: None)
        finished.run(protocol)
        for label in ("aborted", "resumed", "empty"):
            rig = FakeRig(data, participant=label)
            rig.instead(1 if label == "empty" else 4, lambda rig=rig: setattr(rig, "closed", True))
            assert not rig.run(protocol).complete
        assert FakeRig(data, participant="resumed").run(protocol, resume=True).complete
    assert len(valid_subjects(data)) == 4 and len(valid_subjects(tmp_path / "simulated")) == 2
