"""The manual's examples run, and its references are complete."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
import quick
from fake_rig import FakeRig
from pydantic import BaseModel

from hazardlab import experiment
from hazardlab.experiment.task import task_class
from hazardlab.protocols import load_protocol, registry
from hazardlab.protocols.errors import UserError


def page(name):
    return (Path(__file__).parents[2] / "docs" / name).read_text(encoding="utf-8")


def example(name, language):
    return re.search(f"```{language}\n(.*?)```", page(name), re.S)[1]


def task_of(source):
    protocol = load_protocol(source)
    return task_class(protocol.task)(protocol)


def setting_names(model):
    for name, value in model:
        yield from setting_names(value) if isinstance(value, BaseModel) else [name]


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def discs():
    Path("discs.yaml").write_text(example("add-a-task.md", "yaml").replace("100", "10"))
    exec(example("add-a-task.md", "python"), {"__name__": "discs"})
    yield task_class("discs")
    del registry._own_tasks["discs"]


def test_the_added_task_runs_resumes_and_simulates(discs, rig):
    rig.instead(4, lambda: setattr(rig, "closed", True))
    assert rig.run("discs.yaml").trials == 3
    summary = FakeRig(rig.data).run("discs.yaml", resume=True)
    assert (summary.complete, summary.trials) == (True, 10)
    (yoked,) = experiment.simulate(rig.files("discs").protocol, quick.guesser, data="simulated")
    assert quick.read_log(yoked)["ratio"].equals(quick.read_log(summary.log)["ratio"])


def test_the_added_task_is_checked_simulated_fitted_and_recovered_from_its_one_file():
    Path("discs.py").write_text(example("add-a-task.md", "python"))
    Path("discs.yaml").write_text(example("add-a-task.md", "yaml").replace("100", "1000"))
    extra = {
        "check": "",
        "simulate": "--seed 1",
        "fit": "--out fits --jobs 1",
        "recover": "--out recovery --jobs 1",
    }
    for line in example("add-a-task.md", "sh").splitlines():
        _, script, command, *arguments = shlex.split(line)
        if command != "run":  # the window has a test of its own
            call = [sys.executable, script, command, *arguments, *extra[command].split()]
            done = subprocess.run(call, capture_output=True, text=True)
            assert done.returncode == 0, done.stderr
    assert len(list(Path("screens").glob("*-feedback.png"))) == 2
    assert pd.read_csv("fits/fits.csv")["noise"].item() == pytest.approx(0.1, rel=0.2)
    table = pd.read_csv("recovery/parameters.csv")
    assert len(table) == 10 and table["estimate"].tolist() == pytest.approx(table["true"].tolist(), rel=0.3)


def test_an_added_task_may_plan_booleans_and_text_that_looks_like_numbers(discs, rig):
    plan = discs.plan
    discs.plan = lambda task: plan(task).assign(feedback=True, block="01")
    assert rig.run("discs.yaml").complete
    with pytest.raises(UserError, match="letters and digits"):
        experiment.register_task("two-discs", discs)


def test_the_added_task_runs_as_a_script_in_the_window(desk):
    Path("discs.yaml").write_text(example("add-a-task.md", "yaml").replace("100", "2"))
    desk.run("discs.yaml", prelude=example("add-a-task.md", "python"))
    desk.check_keys()
    while desk.next_stimulus():
        desk.press("left")
    assert desk.finish() == 0 and "2 trials, finished" in desk.output


def test_the_simulation_example_is_as_accurate_as_theory_says():
    names = {}
    exec(example("running.md", "python"), names)
    theory = {4.17: 0.981, 3.0: 0.933, 2.44: 0.889}[round(16 / quick.read_log(names["log"])["sigma"][0], 2)]
    assert names["summary"].accuracy == pytest.approx(theory, abs=0.025)


def test_the_yaml_examples_load():
    Path("protocol.yaml").write_text(example("protocols.md", "yaml"), encoding="utf-8")
    assert experiment.check("protocol.yaml")["Main"] == "3 blocks of 300 trials"


def test_every_setting_column_and_sidecar_key_is_in_the_manual(rig):
    rig.run(quick.triangles(3))
    expected = {
        "protocols.md": [
            name for one in ("tokens", "triangles-short") for name in setting_names(load_protocol(one))
        ],
        "logs.md": [
            *rig.files().status(),
            *(name for one in ("tokens", "triangles-short") for name in task_of(one).log_columns()),
        ],
    }
    for name, words in expected.items():
        assert [word for word in words if not re.search(f"[`.]{word}[`.:]", page(name))] == []
