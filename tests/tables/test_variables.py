"""Participant variables and conditions: one label is one level, and missing is missing."""

import numpy as np
import pandas as pd
import pytest
from exports import get_variable_error, read, refusal, saved, stars

from hazardlab import analysis, experiment
from hazardlab.analysis.model import Model
from hazardlab.analysis.task import TaskAnalysis
from hazardlab.protocols import registry
from hazardlab.protocols.errors import UserError, naming_flags

PEOPLE = [f"p{number}" for number in range(1, 7)]
CLEAN = stars(PEOPLE, sessions=2, block=10)
DRUG = CLEAN["session"].map({"1": "verum", "2": "none"})


def described(tmp_path, cells, name="participants.tsv", labels=PEOPLE):
    rows = "".join(f"sub-{label}\t{cell}\n" for label, cell in zip(labels, cells, strict=True))
    (tmp_path / name).write_text(f"participant_id\tvalue\n{rows}", "utf-8")
    return saved(CLEAN, tmp_path / "trials.csv")


def values(column):
    return [None if pd.isna(value) else value for value in column]


def test_columns_are_kept_and_sorted_into_variables_and_conditions():
    number = CLEAN["participant"].str[1].astype(int)
    trials = CLEAN.assign(
        Group=np.where(number % 2, "patient", "control"),
        age=(20 + number).where(CLEAN["trial"] == 1),
        drug=DRUG,
        sigma=5 + number / 5,
        response_time=np.linspace(0.3, 1, len(CLEAN)),
        lab="north",
    )
    dataset = read(trials)
    assert list(dataset.participants) == ["group", "age"]
    assert dataset.participants["age"].tolist() == [21, 22, 23, 24, 25, 26]
    assert list(dataset.participants["group"].cat.categories) == ["control", "patient"]
    assert list(dataset.conditions) == ["drug", "session"]
    assert list(dataset.trials["drug"].cat.categories) == ["none", "verum"]
    assert dataset.trials["drug"].tolist() == DRUG.tolist()
    assert dataset.trials["response_time"].tolist() == trials["response_time"].tolist()


@pytest.mark.parametrize(
    ("name", "why"),
    [
        ("drugs", "Did you mean 'drug'"),
        ("hazard", "part of the triangles"),
        ("lab", "the same on every"),
        ("rt", "changes within"),
    ],
)
def test_a_name_that_is_no_variable_is_told_why(name, why):
    dataset = read(CLEAN.assign(drug=DRUG, lab="north", rt=CLEAN.index))
    with pytest.raises(UserError, match=why):
        dataset.check_variable(name)


def test_a_condition_of_blocks_needs_blocks_that_start_afresh():
    trials = CLEAN.assign(stress=CLEAN["block"].map({1: "low", 2: "high"}))
    with naming_flags(), pytest.raises(UserError, match=r"--column session=session\+block"):
        read(trials).check_variable("stress")
    dataset = read(trials, columns={"session": "session+block"})
    assert "stress" in dataset.conditions and len(dataset.sessions) == 24


@pytest.mark.parametrize("slip", [range(25, 26), range(20, 40)])
def test_a_slip_in_a_group_column_is_named(slip):
    group = np.where((CLEAN["participant"] < "p4") & ~CLEAN.index.isin(slip), "patient", "control")
    (note,) = read(CLEAN.assign(group=group, drug=DRUG)).notes
    assert f"row {slip[0] + 1}: group changes within participant p1" in note


def test_a_participants_file_can_be_given_by_its_path(tmp_path):
    described(tmp_path, "aaabbb")
    dataset = read([saved(CLEAN, tmp_path / "elsewhere" / "t.csv"), tmp_path / "participants.tsv"])
    assert values(dataset.participants["value"]) == list("aaabbb")


def test_a_condition_that_tells_sessions_apart_is_named():
    trials = CLEAN.assign(drug=DRUG).drop(columns=["session", "block"])
    assert "--column session=drug" in refusal(trials)
    assert "drug" in read(trials, columns={"session": "drug"}).conditions


@pytest.mark.parametrize("missing", ["", "n/a", "N/A", "na", "NA", "NaN", "#N/A", "NULL", "?", "-", "."])
def test_missing_is_missing(tmp_path, missing):
    groups = read(described(tmp_path, ["a", "b", "a", "b", missing, missing])).participants["value"]
    assert (values(groups), list(groups.cat.categories)) == (["a", "b", "a", "b", None, None], ["a", "b"])
    ages = read(described(tmp_path, [20, "30,5", 40, 50, 60, missing])).participants["value"]
    assert values(ages) == [20, 30.5, 40, 50, 60, None]


def test_one_label_is_one_level(tmp_path):
    spellings = ["contrôle", "contro\u0302le", " Contrôle\u200b", "no\u00a0drug", "no  drug", "none"]
    dataset = read(described(tmp_path, spellings, "PARTICIPANTS.TSV"))
    assert values(dataset.participants["value"]) == ["contrôle"] * 3 + ["no drug"] * 2 + ["none"]
    assert "count as one level" in dataset.notes[0]


def test_text_and_codes_among_numbers_are_named(tmp_path):
    assert (
        "line 4: value is '40 years'" in read(described(tmp_path, [20, 30, "40 years", 50, 60, 70])).notes[0]
    )
    dataset = read(described(tmp_path, [20, 30, -99, 50, 999, 70]))
    assert values(dataset.participants["value"]) == [20, 30, None, 50, None, 70]
    assert "line 4" in dataset.notes[0] and "line 6" in dataset.notes[1]


def test_sources_that_disagree_are_refused_and_those_that_agree_are_not(tmp_path):
    path = described(tmp_path, "aaabbb")
    (tmp_path / "participants.csv").write_text("participant,value,age\np1,A,20\np2,n/a,30\n")
    assert values(read(path).participants["value"]) == list("aaabbb")
    (tmp_path / "participants.csv").write_text("participant,value\np1,a\np2,b\n")
    error = get_variable_error(read(path), "value")
    assert all(f"participants.{kind}, line 3" in error for kind in ("csv", "tsv"))
    (tmp_path / "participants.csv").unlink()
    assert "participant p4 has value" in get_variable_error(
        read(saved(CLEAN.assign(value="a"), path)), "value"
    )
    dataset = read(described(tmp_path, "aaabbb", labels=[*PEOPLE[:5], "p1"]))
    assert "participant p1 has value" in get_variable_error(dataset, "Value")
    assert "value" not in dataset.participants


def test_a_persons_score_may_have_the_name_of_a_measure_of_each_trial(tmp_path):
    path = described(tmp_path, range(6))
    dataset = read(saved(CLEAN.assign(value=CLEAN.index), path))
    assert dataset.participants["participant_value"].tolist() == list(range(6))


def test_labels_that_lost_their_zeros_still_find_their_person(tmp_path):
    (tmp_path / "participants.csv").write_text("participant,group\n7,a\n8,b\n")
    dataset = read(saved(stars(["007", "008", "08"]), tmp_path / "t.csv"))
    assert values(dataset.participants["group"]) == ["a", None, None]
    assert "7 for 007" in " ".join(dataset.notes)


def test_conditions_come_from_sessions_files_and_never_replace_a_column(tmp_path):
    for (label, session), own in CLEAN.groupby(["participant", "session"]):
        path = tmp_path / f"sub-{label}/ses-{session}/beh/sub-{label}_ses-{session}_task-stars_beh.tsv"
        saved(own, path, sep="\t")
    for label in PEOPLE[:5]:
        rows = "session_id\tacq_time\tdrug\thazard\nses-1\t2026\tverum\thigh\nses-2\t2027\tnone\tlow\n"
        (tmp_path / f"sub-{label}" / f"sub-{label}_sessions.tsv").write_text(rows)
    dataset = read(tmp_path)
    assert list(dataset.conditions) == ["drug", "session_hazard", "session"]
    assert values(dataset.trials["drug"]) == values(DRUG.mask(CLEAN["participant"] == "p6"))
    assert dataset.trials["hazard"].tolist() == CLEAN["hazard"].tolist()
    assert read(tmp_path, exclude=["p6"]).trials["drug"].notna().all()


def test_the_study_file_gives_the_reference_level(tmp_path):
    path = described(tmp_path, ["patient", "control"] * 3)
    (tmp_path / "sourcedata").mkdir()
    study = "study: s\nprotocol: triangles-short\nparticipants: 3\nbetween: {Value: [patient, control]}\n"
    (tmp_path / "sourcedata" / "study.yaml").write_text(study)
    assert list(read(path).participants["Value"].cat.categories) == ["patient", "control"]


def test_logs_keep_their_columns_and_offer_none_as_a_variable(tmp_path):
    protocol = tmp_path / "rated.yaml"
    protocol.write_text(
        "task: triangles\nname: rated\nconfidence: {share: 0.5, keys: [1, 2, 3, 4]}\n"
        "practice_criterion: {accuracy: 0.6, attempts: 3}\n"
    )
    logs = experiment.simulate(
        protocol, analysis.make_player("delta"), data=tmp_path / "d", seed=1, labels=["a", "b"]
    )
    dataset, written = read(tmp_path / "d"), pd.concat(pd.read_csv(log, sep="\t") for log in logs)
    assert set(dataset.trials) == {*written, "participant", "session"}
    for name in ("confidence", "attempt", "y", "bonus"):
        assert values(dataset.trials[name]) == values(written[name])
    assert (list(dataset.participants), list(dataset.conditions), dataset.notes) == ([], ["session"], [])


def test_a_task_without_sides_needs_only_its_own_response(monkeypatch):
    class Rater(Model):
        name, parameters, scores = "rater", (), ("rating",)

        def log_probabilities(self, data, values):
            return np.zeros(len(data))

    class Ratings(TaskAnalysis):
        name, models = "ratings", (Rater(),)

    monkeypatch.setitem(registry._own_tasks, "ratings", type("Task", (), {"analysis": Ratings()}))
    trials = pd.DataFrame({"participant": "a", "trial": [1, 2, 3], "rating": [0, None, 7], "source": "book"})
    dataset = read(trials)
    assert (dataset.task.name, values(dataset.trials["rating"])) == ("ratings", [0, None, 7])
