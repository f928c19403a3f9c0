"""The session commands, as typed."""

import json
import subprocess
import sys

import numpy as np
import pytest
import quick
import study_files

from hazardlab import experiment
from hazardlab.cli.main import main


@pytest.fixture
def hazardlab(tmp_path, monkeypatch, capsys):
    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["hazardlab", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, "".join(capsys.readouterr())

    monkeypatch.chdir(tmp_path)
    return run


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        (
            "triangles-2x1000",
            ["2 blocks of 1,000 trials", "off on trials 401 to 800", "5, every 350", "46 min"],
        ),
        ("triangles-short", ["about 3 min", "$13.60 at most"]),
        ("tokens", ["8 blocks", "at 35 correct", "about $10.82"]),
    ],
)
def test_check_prints_the_plan_duration_and_payout(hazardlab, name, expected):
    status, output = hazardlab("check", name)
    assert status == 0 and all(text in output for text in expected), output


def test_the_forecast_payout_is_the_exact_expectation_of_the_rules():
    accuracy, chance = 0.88877, np.zeros(1000)  # Φ(2.44 / 2); the chance of each bonus in cents
    chance[30] = 1
    for _ in range(400):
        lost = np.concatenate([[chance[:21].sum()], chance[21:], np.zeros(20)])
        chance = accuracy * np.roll(chance, 2) + (1 - accuracy) * lost
    line = experiment.check(quick.triangles(200, payment={"starting_bonus_cents": 30}))["Payout at d' 2.44"]
    assert float(line.split()[1][1:]) == pytest.approx(8 + chance @ np.arange(1000) / 100, abs=0.03)


@pytest.mark.parametrize(("name", "model"), [("triangles-short", "ideal"), ("tokens", "urgency")])
def test_simulate_writes_marked_and_repeatable_logs(hazardlab, tmp_path, name, model):
    for data in ("one", "two"):
        options = ["--set", "sensory_noise=0.1", "--participants", 2, "--sessions", 2, "--seed", 3]
        status, output = hazardlab("simulate", name, "--model", model, *options, "--data", data)
        assert status == 0 and "Wrote 4 simulated sessions" in output, output
    one, two = (sorted((tmp_path / data).rglob("*_events.tsv")) for data in ("one", "two"))
    assert [log.read_text() for log in one] == [log.read_text() for log in two]
    assert len({log.read_text() for log in one}) == 4
    about = json.loads(one[0].with_suffix(".json").read_text())["Hazardlab"]
    assert about["Simulated"] and about["Simulation"].startswith(model)
    assert hazardlab("payout", "one")[1].count("The session is simulated.") == 4


def test_a_study_is_looked_after_from_the_command_line(hazardlab, tmp_path):
    def succeeds(*arguments):
        status, output = hazardlab(*arguments)
        assert status == 0, output
        return output

    study = study_files.write(tmp_path, participants=2, simulate_with="descriptive")
    assert "none>verum" in succeeds("check", study)
    assert "Session 2" in succeeds("enrol", study, "--participant", "07", "--condition", "group=patient")
    assert "07 -> 007" in succeeds("relabel", "07", "007")
    assert "is for real participants, such as 007" in hazardlab("simulate", study, "--data", "data")[1]
    assert "8 simulated sessions of 4 participants" in succeeds("simulate", study, "--data", "simulated")
    succeeds("dropout", "007")
    assert "dropped out" in succeeds("status")
    assert succeeds("payout", "simulated").endswith("for 8 simulated sessions\n")
    assert "participants" in succeeds(
        "amend", study_files.write(tmp_path, participants=3, simulate_with="descriptive")
    )


def test_simulate_adds_a_session_under_another_condition(hazardlab, tmp_path):
    for level in ("placebo", "verum"):
        options = ["--model", "memoryless", "--participant", "sim001", "--condition", f"drug={level}"]
        assert hazardlab("simulate", "triangles-short", *options)[0] == 0
    table = tmp_path / "data/sub-sim001/sub-sim001_sessions.tsv"
    assert table.read_text() == "session_id\tdrug\nses-1\tplacebo\nses-2\tverum\n"


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        ("check nothing.yaml", "no such protocol or study file in"),
        ("status", "no session and no study"),
        ("relabel 7 007", "no such data folder"),
        ("dropout 007", "nobody has been enrolled"),
        ("power glaze2018", "declares no primary test"),
        ("simulate triangles-short", "--model"),
        ("payout nowhere", "no session log here"),
        ("simulate triangles-short --model idael", "Did you mean 'ideal'"),
        ("simulate triangles-short --model ideal --seed -1", "out of range"),
        ("simulate triangles-short --model ideal --participants 0", "1 to 10,000"),
        ("calibrate --ruler-cm 0", "from 2 to 200"),
    ],
)
def test_a_mistake_gets_one_message_and_leaves_nothing(hazardlab, tmp_path, arguments, advice):
    status, output = hazardlab(*arguments.split())
    assert status == 1 and advice in output and output.count("\n") == 1
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("arguments", ["run tokens", "calibrate"])
def test_without_the_lab_extra_the_message_says_what_to_install(hazardlab, monkeypatch, arguments):
    monkeypatch.setitem(sys.modules, "psychopy", None)
    status, output = hazardlab(*arguments.split())
    assert status == 1 and "pip install" in output and ".[lab]" in output


def test_simulating_needs_nothing_from_the_lab_extra(tmp_path):
    code = "import sys; sys.modules.update(psychopy=None, serial=None)\n"
    code += "from hazardlab.cli.main import main; main()"
    command = [sys.executable, "-c", code, "simulate", "triangles-short", "--model", "memoryless"]
    subprocess.run(command, cwd=tmp_path, check=True)
    assert experiment.summarise(tmp_path)[0].trials == 68
