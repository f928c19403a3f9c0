"""Participants and sessions tables as databases and recruitment platforms export them."""

import pandas as pd
import pytest
from exports import get_variable_error, read, saved, stars

PEOPLE = [f"p{index}" for index in range(1, 13)]
CLEAN = stars(PEOPLE, sessions=2, block=3)
AGES = [21, 34, 25, 57, 43, 30, 28, 39, 22, 48]


def read_variable(tmp_path, cells, **options):
    saved(pd.DataFrame({"participant_id": PEOPLE, "value": cells}), tmp_path / "participants.csv")
    return read(saved(CLEAN, tmp_path / "trials.csv"), **options)


def get_values(dataset, name="value"):
    dataset.check_variable(name)
    return [None if pd.isna(value) else value for value in dataset.participants[name]]


@pytest.mark.parametrize(
    ("cells", "code"),
    [
        *((["yes", "no"] * 5, code) for code in ("DATA_EXPIRED", "CONSENT_REVOKED", "Prefer not to say")),
        *((["a", "b"] * 5, code) for code in ("unknown", "Not available", "-99")),
        *((AGES, code) for code in ("DATA_EXPIRED", "#VALUE!", "missing", "-1", "-9", "99", "888")),
        ([1, 2] * 5, "9"),
    ],
)
def test_a_code_for_a_missing_value_is_missing_and_named(tmp_path, cells, code):
    dataset = read_variable(tmp_path, [*cells, code, code])
    assert get_values(dataset) == [*cells, None, None]
    assert f"value is {code} at" in dataset.notes[0] and "line 12 and 13" in dataset.notes[0]


@pytest.mark.parametrize(
    "cells",
    [
        ["known", "unknown"] * 6,
        ["famous", "familiar", "unknown"] * 4,
        ["accepted"] * 10 + ["declined"] * 2,
        [*AGES, 77, 88],
        [65, 70, 72, 80, 91, 55, 84, 60, 75, 93, 98, 99],
        [-1, 1] * 6,
        [0, 1, 2, 3, 4, 5, 6, 3, 2, 1, 0, -1],
        [0, 1, 3, 9] * 3,
        ["CS+", "CS-", "CS"] * 4,
        ["day-1", "day1", "day2"] * 4,
        ["groupA"] * 8 + ["groupB", "groupC"] * 2,
        ["type I"] * 8 + ["type II", "control"] * 2,
        ["typical"] * 8 + ["atypical", "none"] * 2,
        ["pre", "pretest", "post"] * 4,
        ["MD", "MDD", "HC"] * 4,
        ["S", "M", "L"] * 4,
        [f"2026-03-{day}" for day in range(10, 22)],
        [1.234, 0.5, 950] * 4,
        ["5", "10", "20", "placebo"] * 3,
        ["18-25", "26-40", "41+"] * 4,
    ],
    ids=lambda cells: str(cells[-1]),
)
def test_values_that_resemble_codes_or_misspellings_are_kept(tmp_path, cells):
    dataset = read_variable(tmp_path, cells)
    assert (get_values(dataset), dataset.notes) == (cells, [])


def test_a_value_that_is_recoded_to_itself_is_kept(tmp_path):
    assert get_values(read_variable(tmp_path, [*AGES, 99, 20], recode={"value": {99: 99}}))[10] == 99


@pytest.mark.parametrize(
    ("level", "spelling"),
    [("male", "M"), ("yes", "y"), ("placebo", "placebo."), ("no drug", "No_drug"), ("contrôle", "controle")],
)
def test_spellings_of_a_label_are_one_level(tmp_path, level, spelling):
    dataset = read_variable(tmp_path, [level, "other"] * 5 + [spelling] * 2)
    assert get_values(dataset) == [level, "other"] * 5 + [level] * 2
    assert repr(spelling) in dataset.notes[0]


@pytest.mark.parametrize("spelling", ["C", "ctrl", "con", "controls", "contorl", "contrl", "control (late)"])
def test_a_likely_misspelling_is_refused_when_used_and_its_remedies_work(tmp_path, spelling):
    cells = ["control", "patient"] * 5 + ["patient", spelling]
    error = get_variable_error(read_variable(tmp_path, cells), "value")
    assert "line 13" in error and f"value:{spelling}=control" in error
    for level in ("control", spelling):
        assert get_values(read_variable(tmp_path, cells, recode={"value": {spelling: level}}))[-1] == level


def test_numbers_among_conventional_words_are_refused_when_used(tmp_path):
    assert "line 12" in get_variable_error(read_variable(tmp_path, ["male", "female"] * 5 + [1, 2]), "value")


@pytest.mark.parametrize("text", ["89+", ">89", "40 years", "3O", "forty", "20-25"])
def test_text_among_numbers_is_refused_when_used_and_its_remedy_works(tmp_path, text):
    cells = [*AGES, text, 50]
    assert f"line 12: value is '{text}'" in get_variable_error(read_variable(tmp_path, cells), "value")
    assert get_values(read_variable(tmp_path, cells, recode={"Value": {text: 90}})) == [*AGES, 90, 50]


def test_numbers_that_all_have_a_unit_are_refused_when_used(tmp_path):
    dataset = read_variable(tmp_path, [f"{age} y" for age in range(20, 32)])
    assert "line 2: value is '20 y'" in get_variable_error(dataset, "value")


@pytest.mark.parametrize(
    ("cells", "error"), [(["950", "1.200"] * 6, "line 3: value is '1.200'"), ([""] * 12, "has no value")]
)
def test_an_ambiguous_or_empty_column_is_refused_when_used(tmp_path, cells, error):
    assert error in get_variable_error(read_variable(tmp_path, cells), "value")


def make_visits(**columns):
    visits = CLEAN[["participant", "session"]].drop_duplicates(ignore_index=True)
    is_first = visits["session"] == "1"
    drug = (is_first == (visits.index % 4 < 2)).map({True: "verum", False: "placebo"})
    return visits.assign(age=(20 + visits.index // 2).where(is_first), drug=drug, **columns)


def assert_drug(dataset):
    expected = CLEAN.merge(make_visits(), on=["participant", "session"])["drug"]
    assert "drug" in dataset.conditions and dataset.trials["drug"].tolist() == expected.tolist()


def test_a_column_that_differs_between_a_persons_rows_stops_only_its_own_use(tmp_path):
    saved(make_visits().rename(columns={"session": "event"}), tmp_path / "participants.csv")
    dataset = read(saved(CLEAN, tmp_path / "trials.csv"))
    assert get_values(dataset, "age") == list(range(20, 32))
    assert "line 3: participant p1 has drug 'placebo'" in get_variable_error(dataset, "drug")


@pytest.mark.parametrize("name", ["sessions.tsv", "Sessions.csv", "participants.csv"])
@pytest.mark.parametrize("source", ["trials.csv", "."])
def test_a_table_with_a_row_for_each_session_gives_conditions_and_variables(tmp_path, name, source):
    visits = make_visits()[::-1].rename(columns={"participant": "Subject", "session": "session_id"})
    saved(visits.assign(session_id="ses-" + visits["session_id"]), tmp_path / name)
    saved(CLEAN.rename(columns={"participant": "Subject"}), tmp_path / "trials.csv")
    dataset = read(tmp_path / source, columns={"participant": "Subject"})
    assert_drug(dataset)
    assert (get_values(dataset, "age"), dataset.notes) == (list(range(20, 32)), [])


def test_sessions_that_have_no_row_or_two_are_named(tmp_path):
    path, visits = saved(CLEAN, tmp_path / "trials.csv"), make_visits()
    saved(visits[:-1], tmp_path / "sessions.csv")
    assert read(path).notes == ["sessions.csv has no row for p12/2."]
    saved(pd.concat([visits, visits[:1].assign(drug="placebo")]), tmp_path / "sessions.csv")
    assert "line 26: participant p1, session 1" in get_variable_error(read(path), "drug")


def test_each_participants_sessions_file_is_found_beside_a_table(tmp_path):
    for label, own in make_visits().groupby("participant"):
        saved(own[["session", "drug"]], tmp_path / f"sub-{label}" / f"sub-{label}_sessions.tsv", sep="\t")
    assert_drug(read(saved(CLEAN, tmp_path / "trials.csv")))
