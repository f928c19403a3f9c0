"""A user's model, named as FILE.py:CLASS."""

import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from loky.backend.reduction import dumps
from studies import command, table

from hazardlab import analysis
from hazardlab.analysis.model_files import load_model
from hazardlab.protocols.errors import UserError

SOURCE = """
import numba
import numpy as np

from hazardlab.analysis.parameters import Parameter
from hazardlab.analysis.triangles.observer import LAPSE, SENSORY_NOISE, Beliefs, Observer


@numba.njit(cache=True)
def pulled(llr, last_choice, pull):
    return llr + pull * last_choice


class Sticky(Observer):
    name = "sticky"
    parameters = (Parameter("pull", (-5, 5), (0, 2)), SENSORY_NOISE, LAPSE)

    def beliefs(self, trials, values):
        return Beliefs(pulled(trials.llr, trials.last_choice, float(values["pull"])), 0.5)


class Unfinished(Observer):
    name = "unfinished"


ready = Sticky()
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    (tmp_path / "my models.py").write_text(SOURCE, encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.parametrize("is_deleted", [False, True])
def test_a_worker_runs_the_sent_source_if_the_file_is_edited_or_deleted(folder, is_deleted):
    model = analysis.make_player("my models.py:ready+bias").model
    (folder / "sent").write_bytes(dumps((model, table(trials=30))))
    (folder / "my models.py").write_text(SOURCE.replace("llr + pull", "llr - pull"), encoding="utf-8")
    if is_deleted:
        (folder / "my models.py").unlink()
    worker = """
import pickle
from hazardlab.analysis.triangles.trials import Trials
model, trials = pickle.load(open("sent", "rb"))
values = dict(pull=1, sensory_noise=0.1, lapse=0.01, side_bias=0)
data = Trials.from_table(trials.assign(x=0, choice="right"))
print(model.name, round(model.predict(data, values)["belief"][1]))
"""
    done = subprocess.run([sys.executable, "-c", worker], capture_output=True, text=True)
    assert done.stdout.split() == ["sticky+bias", "1"], done.stderr
    assert not list(folder.rglob("*.nbi")), "code compiled from the old source was cached for the new file"


@pytest.mark.parametrize(
    ("reference", "message"),
    [
        ("absent.py:Sticky", "no file absent.py"),
        ("my models.py", "Say which model"),
        ("my models.py:Stickie", "no model 'Stickie'.*Sticky"),
        ("my models.py:np", "no model 'np'"),
        ("my models.py:Unfinished", r"Unfinished\(\) failed.*beliefs"),
        ("broken.py:Sticky", r"broken\.py, line 2: NameError"),
        ("empty.py:Sticky", "defines no model"),
    ],
)
def test_mistakes_are_named(folder, reference, message):
    (folder / "broken.py").write_text("\nmissing\n", encoding="utf-8")
    (folder / "empty.py").touch()
    with pytest.raises(UserError, match=message):
        load_model(reference)


def test_an_edited_file_is_run_again(folder):
    assert load_model("my models.py:Sticky").name == "sticky"
    (folder / "my models.py").write_text(SOURCE.replace('"sticky"', '"edited"'), encoding="utf-8")
    assert load_model("my models.py:Sticky").name == "edited"


def test_the_manuals_commands_recover_a_habit(folder):
    manual = (Path(__file__).parents[2] / "docs" / "add-a-model.md").read_text(encoding="utf-8")
    source, commands = manual.split("## From the command line")[1].split("```")[1:4:2]
    (folder / "my_models.py").write_text(source.removeprefix("python"), encoding="utf-8")
    for line in commands.strip().splitlines():
        done = command(*line.split()[1:])
        assert done.returncode == 0, done.stderr
    fits = pd.read_csv(folder / "habit-fits" / "fits.csv")
    assert fits["habit"].median() == pytest.approx(1.5, abs=0.4)
    assert fits.loc[fits["bic"].idxmin(), "model"] == "sticky"
