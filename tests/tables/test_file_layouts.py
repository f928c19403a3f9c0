"""Nested JSON, and directories with mixed extensions."""

import json

import pytest
from exports import SETTINGS, assert_trials, read, refusal, saved, stars
from hypothesis import given, settings
from hypothesis import strategies as st

CLEAN = stars()
RECORDS = {
    label: json.loads(own[["x", "hazard", "source", "choice"]].to_json(orient="records"))
    for label, own in CLEAN.groupby("participant")
}


def map_participants(make_value):
    return [make_value(label, records) for label, records in RECORDS.items()]


def split_record(record):
    stimulus = {name: record[name] for name in ("x", "hazard", "source")}
    return {"stimulus": stimulus, "answer": {"choice": record["choice"]}}


LAYOUTS = {
    "envelope": map_participants(
        lambda label, records: {"data": [{"participant": label, "trialdata": row} for row in [{}, *records]]}
    ),
    "header": map_participants(
        lambda label, records: {"about": {"participant": label, "session": 1}, "result": {"trials": records}}
    ),
    "many names above": map_participants(
        lambda label, records: {"participant": label, "session": 1, "block": 1, "trials": records}
    ),
    "blocks": map_participants(
        lambda label, records: {
            "participant": label,
            "blocks": [{"rows": records[:9]}, {"rows": records[9:]}],
        }
    ),
    "string": map_participants(
        lambda label, records: {"participant": label, "datastring": json.dumps({"data": records})}
    ),
    "groups of fields": map_participants(
        lambda label, records: {"participant": label, "trials": list(map(split_record, records))}
    ),
    "columns": map_participants(
        lambda label, records: (
            {"participant": label} | {name: [row[name] for row in records] for name in records[0]}
        )
    ),
    "mouse track": map_participants(
        lambda label, records: [
            row | {"participant": label, "mouse": [{"x": 1}, {"x": 2}]} for row in records
        ]
    ),
    "survey": map_participants(
        lambda label, records: [
            {"participant": label, "answers": {"session": "first"}},
            *(row | {"participant": label} for row in records),
        ]
    ),
}


def write_json(tmp_path, value):
    (tmp_path / "t.json").write_text(json.dumps(value))
    return tmp_path / "t.json"


@pytest.mark.parametrize("layout", LAYOUTS)
def test_nested_json_is_read(tmp_path, layout):
    dataset = read(write_json(tmp_path, LAYOUTS[layout]), columns={"trial": "row_number"}, values=SETTINGS)
    assert_trials(dataset, CLEAN)


@pytest.mark.parametrize(
    "make_value",
    [
        lambda records: records,
        lambda records: {"age": 30, "trials": records},
        lambda records: {"trials": {f"-k{index}": row for index, row in enumerate(records)}},
    ],
)
def test_keys_can_be_participants(tmp_path, make_value):
    path = write_json(tmp_path, {"users": {label: make_value(records) for label, records in RECORDS.items()}})
    assert_trials(read(path, columns={"participant": "key_1", "trial": "row_number"}, values=SETTINGS), CLEAN)


@settings(max_examples=40, derandomize=True)
@given(
    keys=st.lists(st.sampled_from(["data", "result", "trialdata", "0"]), max_size=3),
    containers=st.lists(st.sampled_from(["list", "object", "string"]), max_size=4),
)
def test_the_depth_of_json_does_not_matter(tmp_path_factory, keys, containers):
    def wrap_participant(label, records):
        for key in keys:
            records = [{key: record} for record in records]
        value = {"participant": label, "trials": records}
        for container in containers:
            value = {"list": [value], "object": {"item": value}, "string": {"text": json.dumps(value)}}[
                container
            ]
        return value

    path = write_json(tmp_path_factory.mktemp("json"), map_participants(wrap_participant))
    assert_trials(read(path, columns={"trial": "row_number"}, values=SETTINGS), CLEAN)


def test_a_list_named_practice_is_left_out(tmp_path):
    people = map_participants(lambda label, rows: {"participant": label, "practice": rows[-3:], "test": rows})
    assert_trials(read(write_json(tmp_path, people), columns={"trial": "row_number"}, values=SETTINGS), CLEAN)


def test_two_nested_fields_of_one_name_need_their_path(tmp_path):
    rows = [
        split_record(row) | {"participant": label, "gaze": {"x": 0.5}}
        for label, records in RECORDS.items()
        for row in records
    ]
    path, columns = write_json(tmp_path, rows), {"trial": "row_number"}
    assert "stimulus.x" in refusal(path, columns=columns, values=SETTINGS)
    columns |= {"x": "stimulus.x", "choice": "answer.choice"}
    assert_trials(read(path, columns=columns, values=SETTINGS), CLEAN)


def test_tables_of_any_extension_are_read_and_other_files_are_named(tmp_path):
    trials = stars([f"p{index}" for index in range(1, 6)])
    first, second, third, fourth, fifth = (own for _, own in trials.groupby("participant"))
    saved(first, tmp_path / "p1.csv")
    saved(second, tmp_path / "p2.iqdat", sep="\t")
    saved(third, tmp_path / "p3", sep=";", encoding="utf-16")
    fourth.to_json(tmp_path / "p4.ndjson", orient="records", lines=True)
    saved(fifth, tmp_path / "p5.log")
    saved(first.assign(choice="left"), tmp_path / "p1.csv.bak")
    saved(stars(["p6"], seed=1), tmp_path / "p6.csv.gz")
    (tmp_path / "p1.psydat").write_bytes(bytes(range(256)))
    (tmp_path / "analyze.py").write_text('names = ["a", "participant", "trial", "choice", "b"]\nprint(1)\n')
    dataset = read(tmp_path)
    assert_trials(dataset, trials)
    (note,) = dataset.notes
    assert all(name in note for name in ("p1.csv.bak", "p6.csv.gz", "analyze.py")) and "psydat" not in note


def test_a_trial_table_can_be_named_sessions(tmp_path):
    path = saved(CLEAN, tmp_path / "sessions.csv")
    for source in (path, tmp_path):
        dataset = read(source)
        assert_trials(dataset, CLEAN)
        assert (dataset.notes, list(dataset.participants)) == ([], [])
