"""A study's simulated people, its declared analysis, and its power."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
import study_files
from scipy import stats
from scipy.special import logit, softmax
from study_files import DECLARED, informative

from hazardlab import analysis, experiment
from hazardlab.analysis.declared import PrimaryTest, apply_declared
from hazardlab.analysis.exclusion import apply_rules
from hazardlab.analysis.options import Options
from hazardlab.analysis.planning import pool as pool_module
from hazardlab.analysis.planning import power as power_module
from hazardlab.analysis.planning.drawn_studies import Lineup
from hazardlab.analysis.planning.needed import Strength, needed_participants
from hazardlab.analysis.planning.planned import assignments_of
from hazardlab.analysis.planning.pool import Members, Pool, kind_of
from hazardlab.analysis.population.formulas import parse_formulas
from hazardlab.analysis.population.gaussians import Gaussian
from hazardlab.analysis.tables.adapting import Reading
from hazardlab.analysis.tables.reading import Dataset, read_dataset
from hazardlab.analysis.task import find_task
from hazardlab.protocols.errors import UserError
from hazardlab.protocols.study_analysis import Exclusion

EXPECT = {"adaptivity": {"Intercept": 0.9, "group[T.patient]": -0.7, "sd_participant": 0.1}}


def test_people_are_drawn_as_expected(tmp_path):
    adaptivity = {
        "Intercept": 0.5,
        "dose:group[T.patient]": -0.03,
        "sd_participant": 0.2,
        "sd_condition": 0.05,
    }
    hazard = {"Intercept": -1, "sd_participant": 0.5, "correlation[adaptivity]": 0.6}
    expect = {"adaptivity": adaptivity, "default_hazard": hazard}
    study = study_files.study(tmp_path, within={"dose": [0, 10]}, expect=expect, simulate_with="descriptive")
    people, rng = analysis.expected_people(study, values={"lapse": 0.02}), np.random.default_rng(1)
    sessions = [{"group": "patient", "dose": dose} for dose in ("0", "10", "0")]
    drawn = [[player.values for player in people(sessions, rng)] for _ in range(2000)]
    first, dosed, again = (pd.DataFrame(list(values)) for values in zip(*drawn, strict=True))
    change = dosed["adaptivity"] - first["adaptivity"]
    assert again.equals(first) and dosed["default_hazard"].equals(first["default_hazard"])
    assert first["adaptivity"].agg(["mean", "std"]).tolist() == pytest.approx([0.5, 0.206], abs=0.012)
    assert change.agg(["mean", "std"]).tolist() == pytest.approx([-0.3, 0.05 * 2**0.5], abs=0.005)
    assert logit(first["default_hazard"]).agg(["mean", "std"]).tolist() == pytest.approx([-1, 0.5], abs=0.03)
    assert logit(first["default_hazard"]).corr(first["adaptivity"]) == pytest.approx(0.6 * 0.97, abs=0.04)
    assert first["choice_noise"].between(0.1, 1).all() and first["choice_noise"].std() > 0.2
    assert set(first["lapse"]) == {0.02}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"expect": {"adaptivty": {}}}, "Did you mean 'adaptivity'"),
        ({"expect": {"choice_noise": {"Intercept": 5}}}, "outside its bounds.*log"),
        ({"analysis": DECLARED | {"model": "descriptiv"}}, "Did you mean 'descriptive'"),
        ({"analysis": DECLARED | {"formulas": ["adaptivity ~ drug"]}}, "not one of its formula's"),
        ({"participants": 2}, "would fail.*at least 5"),
    ],
)
def test_check_refuses_an_analysis_that_cannot_work(tmp_path, changes, message):
    settings = {"protocol": informative(20), "analysis": DECLARED, "participants": 4} | changes
    with pytest.raises(UserError, match=message):
        analysis.check_study(study_files.study(tmp_path, **settings))


def test_each_rule_excludes_whom_it_should():
    sides = ["left", "right"] * 10
    wrong = sides[::-1]
    choices = {
        ("good", "1"): sides,
        ("good", "2"): wrong[:8] + sides[8:],  # exactly at the limit
        ("tired", "1"): sides,
        ("tired", "2"): wrong[:10] + sides[10:],
        ("absent", "1"): [None] * 4 + sides[4:],
        ("stuck", "1"): ["left"] * 20,
        ("hasty", "1"): sides,
        ("gone", "1"): sides,
        ("quit", "1"): sides,
    }
    trials = pd.concat(
        pd.DataFrame(
            {"participant": label, "session": session, "phase": "main", "source": sides, "choice": own}
        )
        for (label, session), own in choices.items()
    ).reset_index(drop=True)
    trials["response_time"] = np.where(trials["participant"] == "hasty", 0.05, 0.5)
    practice = trials[trials["participant"] == "good"].assign(phase="practice", choice=None)
    sessions = trials[["participant", "session"]].drop_duplicates()
    sessions["complete"] = sessions["participant"] != "quit"
    everything = pd.concat([practice, trials], ignore_index=True)
    dataset = Dataset(find_task("triangles"), everything, sessions, pd.DataFrame(), {}, [])
    limits = {"min_accuracy": 0.6, "max_missed": 0.1, "max_one_sided": 0.9, "max_fast": 0.1}

    def excluded(**rules):
        kept, table = apply_rules(dataset, Exclusion(**rules), {"gone"})
        return set(kept.trials["participant"]), {
            " ".join(row).replace("  ", " ") for row in table.to_numpy()[:, :3]
        }

    assert excluded()[1] == set()
    assert excluded(**limits) == (
        {"good", "tired", "gone", "quit"},
        {"absent max_missed", "stuck min_accuracy", "stuck max_one_sided", "hasty max_fast"},
    )
    kept, reasons = excluded(**limits, per="session", dropouts=True, unfinished_sessions=True, min_sessions=2)
    assert kept == {"good"}
    assert {
        "tired 2 min_accuracy",
        "tired min_sessions",
        "gone dropouts",
        "quit 1 unfinished_sessions",
    } < reasons


@pytest.fixture(scope="module")
def simulated(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    plan = DECLARED | {"exclude": {"dropouts": True}}
    settings = {"protocol": informative(80), "participants": 5, "analysis": plan, "expect": EXPECT}
    study = study_files.study(folder, **settings)
    truth = experiment.simulate_study(study, analysis.expected_people(study), data=folder / "data", seed=1)
    experiment.dropout("sim003", data=folder / "data")
    return folder / "data", settings, truth


def declared(data, models=None, formulas=(), **reading):
    reading = Reading(**reading)
    return apply_declared([data], read_dataset(data, reading), models, Options(formulas=formulas), reading)


def test_a_simulated_study_is_analysed_as_declared_and_gives_back_its_effect(simulated, tmp_path):
    data, _, truth = simulated
    saved = pd.read_csv(data / "sourcedata/true_parameters.tsv", sep="\t")
    assert saved["adaptivity"].tolist() == pytest.approx(truth["adaptivity"].tolist()) and len(saved) == 20
    report = analysis.analyze(data, out=tmp_path, jobs=1)
    declaration = report.results.declaration
    assert declaration.primary == ("descriptive", "adaptivity", "group[T.patient]")
    assert declaration.changes == declaration.departures == []
    assert declaration.exclusions["participant"].tolist() == ["sim003"]
    assert "sim003" not in set(report.results.fits["participant"])
    effect = report.results.effects.set_index(["parameter", "term"]).loc["adaptivity", "group[T.patient]"]
    assert effect["lower"] < -0.7 < effect["upper"] < 0
    page = report.path.read_text(encoding="utf-8")
    assert "Primary test" in page and "sim003" in page


def test_changes_and_departures_are_said(simulated, tmp_path):
    data, settings, _ = simulated
    data = shutil.copytree(data, tmp_path / "data")
    chosen = declared(data, ["delta"])
    assert chosen.declaration.primary is None and "not the declared" in chosen.declaration.departures[0]
    young = declared(data, exclude=[f"sim{number:03}" for number in range(5, 11)])
    assert not young.formulas and "at least 5" in young.failures[0]
    experiment.amend(study_files.write(tmp_path, **settings | {"expect": None}), data=data)
    assert declared(data).declaration.changes == []
    experiment.amend(study_files.write(tmp_path, **settings | {"analysis": DECLARED}), data=data)
    copy = data / "sourcedata/study.yaml"
    copy.write_text(copy.read_text().replace("group * drug", "group + drug"))
    amended, edited = declared(data).declaration.changes
    assert "after 10 participants had been enrolled: analysis.exclude.dropouts" in amended
    assert "by editing" in edited and "analysis.formulas" in edited


def test_a_model_file_that_a_folder_names_is_not_run(simulated, tmp_path):
    data = shutil.copytree(simulated[0], tmp_path / "data")
    (tmp_path / "theirs.py").write_text("raise SystemExit")
    copy = data / "sourcedata/study.yaml"
    copy.write_text(copy.read_text().replace("descriptive", f"'{tmp_path / 'theirs.py'}:Model'"))
    with pytest.raises(UserError, match="never run unasked"):
        declared(data)


@pytest.mark.parametrize("effect", [0, 0.2])
def test_drawn_studies_have_the_power_that_quadrature_gives(tmp_path, effect):
    study, size, sd = study_files.study(tmp_path, within=None), 14, 0.2
    deviations = sd * stats.norm.ppf((np.arange(400) + 0.5) / 400)
    members = {}
    for group, mean in (("control", 0.5), ("patient", 0.5 + effect)):
        cells = pd.DataFrame({"participant": ["0"], "group": group})
        likelihoods = [Gaussian(np.array([mean + own]), np.array([[1e-6]])) for own in deviations]
        members[(group,), ("", "")] = Members(cells, cells[[]], likelihoods)
    parameter = find_task("triangles").model("descriptive").parameter("adaptivity")
    primary = PrimaryTest("descriptive", "adaptivity", "group[T.patient]")
    spread = np.array([(sd / parameter.population_prior.scale) ** 0.5, 0])
    pool = Pool(members, parse_formulas(["adaptivity ~ group"]), [parameter], primary, spread, effect)
    kinds = [kind_of(each) for each in assignments_of(study, size, np.random.default_rng(0))]
    found = np.count_nonzero(Lineup(pool, kinds).findings(400, seed=1)) / 400
    # The same model by quadrature over both groups' SDs. The priors of the means are flat on this scale.
    samples = np.random.default_rng(2).normal([[0], [effect]], sd, (2000, 2, size))[:, :, :, None, None]
    sds = np.array(np.meshgrid(*[np.geomspace(0.05, 0.8, 30)] * 2))
    log_ratio, level = np.log(sds[0] / sds[1]), np.sqrt(sds[0] * sds[1])
    log_prior = stats.halfnorm.logpdf(level, scale=0.5) + np.log(level) + stats.norm.logpdf(log_ratio)
    log_likelihood = (-(size - 1) * np.log(sds) - size * samples.var(axis=2) / sds**2 / 2).sum(axis=1)
    difference = np.abs(np.diff(samples.mean(axis=2), axis=1)[:, 0])
    tails = stats.norm.sf(difference / np.sqrt((sds**2).sum(axis=0) / size))
    expected = ((softmax(log_prior + log_likelihood, axis=(1, 2)) * tails).sum(axis=(1, 2)) < 0.025).mean()
    assert found == pytest.approx(expected, abs=0.06 if effect else 0.025)


@pytest.fixture
def small_pool(monkeypatch):
    monkeypatch.setattr(pool_module, "FEWEST_MEMBERS", 64)
    monkeypatch.setattr(pool_module, "MOST_MEMBERS", 64)
    monkeypatch.setattr(power_module, "STUDIES", 50)
    monkeypatch.setattr(power_module, "STUDIES_IF_ASKED", 50)


def test_repeated_visits_and_groups_vary_as_the_study_expects(tmp_path):
    expect = {
        "Intercept": 0.5,
        "sd_participant": 0.1,
        "sd_participant[group=patient]": 0.3,
        "sd_condition": 0.2,
    }
    content = {"study": "retest", "protocol": "triangles-short", "between": {"group": ["control", "patient"]}}
    content |= {"repeats": 2, "simulate_with": "descriptive", "expect": {"adaptivity": expect}}
    (tmp_path / "study.yaml").write_text(json.dumps(content))
    people, rng = analysis.expected_people(tmp_path / "study.yaml"), np.random.default_rng(0)
    for group, sd in (("control", 0.1), ("patient", 0.3)):
        visits = [
            [each.values["adaptivity"] for each in people([{"group": group}] * 2, rng)] for _ in range(3000)
        ]
        assert np.cov(np.transpose(visits)) == pytest.approx(sd**2 + 0.2**2 * np.eye(2), abs=0.012)
    expect["sd_participant[group=patiens]"] = 0.3
    (tmp_path / "study.yaml").write_text(json.dumps(content))
    with pytest.raises(UserError, match="no such group"):
        analysis.expected_people(tmp_path / "study.yaml")


def test_power_rises_with_the_participants_and_is_written(tmp_path, small_pool):
    expect = {"adaptivity": {"Intercept": 0.6, "drug[T.verum]": -0.14, "sd_participant": 0.2}}
    plan = DECLARED | {
        "formulas": ["adaptivity ~ drug + age"],
        "primary": {"parameter": "adaptivity", "term": "drug[T.verum]"},
    }
    study = study_files.study(tmp_path, protocol=informative(60), between=None, analysis=plan, expect=expect)
    found = analysis.power(study, [5, 60], jobs=1, out=tmp_path / "power")
    assert pd.read_csv(tmp_path / "power/power.csv").equals(found.curve)
    assert list(found.curve) == ["participants", "power", "se"] and (tmp_path / "power/power.png").exists()
    assert found.curve["power"][0] < 0.8 < 0.9 < found.curve["power"][1]
    assert 5 < found.needed["participants"][0] < found.needed["participants"][1] < 60
    assert found.true_effect == -0.14 and found.estimated_effect == pytest.approx(-0.14, abs=0.05)
    assert "age" in found.notes[0] and "sd_condition" in found.notes[1]


def test_the_needed_numbers_are_those_of_a_z_test_given_its_curve():
    sizes = np.array([10, 30, 60, 90])
    points = pd.DataFrame({"participants": sizes, "power": stats.norm.cdf(0.4 * sizes**0.5 - 1.96)})
    needed, _ = needed_participants(points, Strength(0.3, 0.01, 1), most=60)
    assert needed["participants"].tolist() == [50, pd.NA]  # (2.80 / 0.4)² is 49.1, and (3.24 / 0.4)² is 65.7
    assert 40 < needed["lower"][0] < 50 < needed["upper"][0] < 62


def test_without_an_effect_no_number_of_participants_is_promised(tmp_path, small_pool):
    expect = {"adaptivity": {"sd_participant": 0.2}, "choice_noise": {"drug[T.verum]": 0.1}}
    study = study_files.study(tmp_path, protocol=informative(30), analysis=DECLARED, expect=expect)
    found = analysis.power(study, 100, jobs=1)
    assert found.curve["power"][0] < 0.16 and found.needed["participants"].isna().all()
    assert "false" in found.notes[0]
