"""A study's exclusions hold for every command and path, and its declared test never vanishes silently."""

import shutil
from dataclasses import replace
from types import SimpleNamespace

import pandas as pd
import pytest
import study_files
from studies import command
from study_files import DECLARED, informative

from hazardlab import analysis, experiment
from hazardlab.analysis.fitter import attach_declaration, read_request
from hazardlab.analysis.options import Options
from hazardlab.analysis.tables.adapting import Reading
from hazardlab.protocols.errors import UserError

PLAN = DECLARED | {"exclude": {"dropouts": True, "min_sessions": 2}}
EXPECT = {"adaptivity": {"Intercept": 0.8, "sd_participant": 0.1}}


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    directory = tmp_path_factory.mktemp("project")
    study = study_files.study(
        directory, protocol=informative(15), participants=4, analysis=PLAN, expect=EXPECT
    )
    experiment.simulate_study(study, analysis.expected_people(study), data=directory / "data", seed=1)
    experiment.dropout("sim003", data=directory / "data")
    return directory / "data"


def request_analysis(sources, models=None, **options):
    return read_request(sources, models, Reading(), Options(**options), declared=True, exclusions_only=False)


def copy_with_plan(data, directory, old, new):
    copy = shutil.copytree(data, directory / "data")
    study_file = copy / "sourcedata/study.yaml"
    study_file.write_text(study_file.read_text().replace(old, new))
    return copy


@pytest.mark.parametrize(
    "pattern",
    [".", "data", "data/sub-sim00[23]", "data/sub-sim00[23]/ses-1", "data/sub-sim00[23]/*/beh/*_events.tsv"],
)
def test_fit_applies_the_exclusions_for_any_path_to_the_logs(data, pattern):
    sources = [data.parent] if pattern == "." else sorted(data.parent.glob(pattern))
    results = analysis.fit(sources, "memoryless", jobs=1)
    # With only ses-1 given, min_sessions must still count both sessions of sim002.
    assert "sim002" in results.participants and "sim003" not in results.participants
    assert results.declaration.exclusions["participant"].tolist() == ["sim003"]
    assert list(results.models) == ["memoryless"] and not results.failures


def test_exclusions_hold_for_relative_paths_unless_switched_off(data, monkeypatch):
    monkeypatch.chdir(data / "sub-sim003/ses-1")
    with pytest.raises(UserError, match=r"sim003 was marked as a dropout.*declared=False"):
        analysis.fit("..", "memoryless", jobs=1)
    assert analysis.fit("..", "memoryless", declared=False, jobs=1).participants == ["sim003"]


def test_the_fit_command_applies_and_prints_the_exclusions(data, tmp_path):
    done = command("fit", data, "--model", "memoryless", "--jobs", 1, "--out", tmp_path)
    assert done.returncode == 0 and "Excluded: sim003" in done.stdout
    assert "sim003" not in (tmp_path / "fits.csv").read_text()


@pytest.mark.parametrize(
    ("models", "options"),
    [
        ((), {}),
        (("descriptive",), {}),  # as the command line passes it
        (["delta", "descriptive"], {}),
        (None, {"formulas": DECLARED["formulas"]}),
    ],
)
def test_repeating_the_declared_model_or_formulas_keeps_the_primary_test(data, models, options):
    request = request_analysis(sorted(data.glob("sub-*")), models, **options)
    assert request.declaration.primary == ("descriptive", "adaptivity", "group[T.patient]")
    assert request.formulas == DECLARED["formulas"] and not request.failures


@pytest.mark.parametrize(
    ("path", "models", "options"),
    [("sub-sim001", None, {}), (".", "delta", {}), (".", None, {"formulas": "choice_noise ~ group"})],
)
def test_asking_for_another_analysis_names_the_test_that_is_not_run(data, path, models, options):
    declaration = request_analysis([data / path], models, **options).declaration
    assert declaration.primary is None
    assert "primary test of group[T.patient] on adaptivity" in declaration.departures[-1]


def test_a_missing_covariate_is_a_failure_that_names_it(data, tmp_path):
    copy = copy_with_plan(data, tmp_path, "group * drug", "group * drug + height")
    shutil.rmtree(copy / "sub-sim001")
    (failure,) = request_analysis([copy]).failures
    assert "no participant variable or condition 'height'" in failure
    for directory in sorted(copy.glob("sub-*"))[1:]:
        shutil.rmtree(directory)
    report = analysis.analyze(copy, out=tmp_path / "results", jobs=1)
    assert "'height'" in report.results.failures[0] and "'height'" in report.path.read_text().replace(
        "&#39;", "'"
    )


def test_fixing_the_tested_parameter_is_a_failure(data):
    assert "could not be run" in request_analysis([data], fix={"adaptivity": 1}).failures[0]


@pytest.mark.parametrize(("terms", "failure_count"), [(["group[T.patient]"], 0), (["Intercept"], 1), ([], 1)])
def test_a_primary_test_that_is_absent_from_the_effects_is_a_failure(data, terms, failure_count):
    effects = pd.DataFrame({"model": "descriptive", "parameter": "adaptivity", "term": terms})
    results = analysis.fit(data / "sub-sim001", "memoryless", jobs=1)
    results = replace(results, populations={"descriptive": SimpleNamespace(effects=effects)} if terms else {})
    assert len(attach_declaration(results, request_analysis([data])).failures) == failure_count


def test_a_study_directory_without_its_study_file_is_refused(data, tmp_path):
    copy = shutil.copytree(data, tmp_path / "data")
    (copy / "sourcedata/study.yaml").unlink()
    with pytest.raises(UserError, match=r"study\.yaml is missing"):
        analysis.fit(copy, "memoryless", jobs=1)
