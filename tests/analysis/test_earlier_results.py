"""No run loses earlier results, and provenance.json has no absolute path."""

import json
from pathlib import Path

import pandas as pd
import pytest
from studies import table

from hazardlab import analysis, experiment
from hazardlab.analysis.fitter import note_pooling
from hazardlab.analysis.publishing.paths import make_paths_relative
from hazardlab.analysis.triangles.models import Memoryless


class FailingModel(Memoryless):
    name = "failing"

    def log_likelihood(self, data, values):
        raise ValueError("injected failure")

    expect = log_likelihood


def read_outputs(directory):
    names = json.loads((directory / "provenance.json").read_text())["outputs"]
    return {name: (directory / name).read_bytes() for name in [*names, "provenance.json"]}


def test_fit_after_analyze_archives_the_report_with_its_tables(tmp_path):
    trials = table(trials=60)
    analysis.analyze(trials, "memoryless", out=tmp_path, jobs=1)
    expected = read_outputs(tmp_path)
    results = analysis.fit(trials, "fixed", out=tmp_path, jobs=1)
    (archive,) = tmp_path.glob("previous-*")
    assert read_outputs(archive) == expected and "report.html" in expected
    assert "report.html" in results.notes[-1] and str(archive) in results.notes[-1]
    assert not (tmp_path / "report.html").exists() and not (tmp_path / "figures").exists()


def test_a_failed_posterior_leaves_the_earlier_results_unchanged(tmp_path, monkeypatch):
    trials = table("memoryless", [{}] * 6, trials=60)
    keywords = {"formulas": "sensory_noise ~ 1", "fix": {"lapse": 0.01}, "out": tmp_path, "jobs": 1}
    assert not analysis.fit(trials, "memoryless", **keywords).failures
    expected = read_outputs(tmp_path)
    failed = ({}, ["The population of memoryless: injected failure"])
    monkeypatch.setattr("hazardlab.analysis.population.posterior.fit_populations", lambda *_, **__: failed)
    results = analysis.fit(trials[trials["participant"] != "p1"], "memoryless", **keywords)
    assert read_outputs(tmp_path) == expected and "effects.csv" in expected
    (incomplete,) = tmp_path.glob("incomplete-*")
    assert results.options.out == incomplete and str(incomplete) in results.notes[-1]
    assert len(pd.read_csv(incomplete / "fits.csv")) == 5


def test_a_failed_run_archives_earlier_results_that_also_had_failures(tmp_path):
    trials = table(trials=60)
    assert analysis.fit(trials, ["fixed", FailingModel()], out=tmp_path, jobs=1).failures
    expected = read_outputs(tmp_path)
    analysis.fit(trials, ["memoryless", FailingModel()], out=tmp_path, jobs=1)
    (archive,) = tmp_path.glob("previous-*")
    assert read_outputs(archive) == expected
    assert pd.read_csv(tmp_path / "fits.csv")["model"].tolist() == ["memoryless"]


@pytest.mark.parametrize("working_directory", ["username", "elsewhere"])
def test_provenance_has_relative_paths_only(tmp_path, monkeypatch, working_directory):
    data, out = tmp_path / "username/my data", tmp_path / "username/results"
    experiment.simulate("triangles-short", analysis.make_player("memoryless"), labels=["a"], data=data)
    (data / "participants.tsv").write_text("participant_id\tage\nsub-a\t30\n")
    (data / "unrelated.csv").write_text("a,b\n1,2\n")
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(tmp_path / working_directory)
    analysis.fit(data, "memoryless", out=out, jobs=1)
    text = (out / "provenance.json").read_text()
    assert "username" not in text and tmp_path.name not in text and "unrelated.csv" in text
    inputs = [Path(entry["path"]) for entry in json.loads(text)["inputs"]]
    assert inputs and all(not path.is_absolute() and (data.parent / path).is_file() for path in inputs)


def test_only_paths_are_shortened(tmp_path):
    unchanged = {"scheduler": "tcp://127.0.0.1:8786", "exclude": ["007/2"], "formula": "a ~ b / c", "seed": 1}
    path = tmp_path / "username/trials.csv"
    converted = make_paths_relative(unchanged | {"input": path, "notes": [f"Line 3 of {path} is empty."]})
    assert converted == unchanged | {"input": "trials.csv", "notes": ["Line 3 of trials.csv is empty."]}


@pytest.mark.parametrize(("browser_labels", "is_noted"), [("", False), ("a", True), ("ab", False)])
def test_fit_notes_that_browser_sessions_are_pooled_with_others(browser_labels, is_noted):
    results = analysis.fit(table(values=[{}, {}], trials=20), "memoryless", jobs=1)
    results.dataset.sessions["browser"] = pd.array([label in browser_labels for label in "ab"], "boolean")
    assert (
        any("pool 1 browser session with 1 other" in note for note in note_pooling(results).notes) == is_noted
    )
