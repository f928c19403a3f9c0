"""Files as programs for experiments save them, and folders as labs keep them."""

import json

import exports
import pandas as pd
import pytest
from exports import SETTINGS, assert_trials, read, refusal, saved, stars
from studies import command

CLEAN = stars()
GORILLA = {"participant": "Participant Private ID", "trial": "Trial Number", "x": "StarX"}
GORILLA |= {"source": "ANSWER", "choice": "Response"}


def test_psychopy_builder(tmp_path):
    exports.psychopy_builder(CLEAN, tmp_path)
    columns = {"trial": "trials.thisN", "x": "star_x", "source": "side", "choice": "key.keys"}
    assert "add --column block=blocks.thisn" in refusal(tmp_path, columns=columns, values=SETTINGS)
    columns |= {"block": "blocks.thisn", "response_time": "key.rt"}
    dataset = read(tmp_path, columns=columns, values=SETTINGS)
    assert_trials(dataset, CLEAN)
    assert dataset.trials["response_time"][0] == 0.4
    notes = " ".join(dataset.notes)
    assert "p9_stars" in notes and "lines 2, 25 and 46" in notes and "first trial that has one" in notes


@pytest.mark.parametrize("suffix", [".csv", ".json"])
@pytest.mark.parametrize("trial", ["trial_index", "row_number"])
def test_jspsych(tmp_path, suffix, trial):
    exports.jspsych(CLEAN, tmp_path, suffix)
    columns = {"participant": "subject", "trial": trial, "choice": "response"}
    dataset = read(tmp_path, columns=columns, values=SETTINGS, right="j")
    assert_trials(dataset, CLEAN)
    assert "Passed over 84 rows" in " ".join(dataset.notes)
    assert dataset.trials["rt"][0] == 400


def test_gorilla_is_read_by_following_the_messages(tmp_path):
    exports.gorilla(CLEAN, path := tmp_path / "data_exp_1-v2_task-ab12.csv")
    options = {"columns": GORILLA, "values": SETTINGS}
    assert "--where zone_type=VALUE" in refusal(path, **options)
    assert "'response_keyboard'" in refusal(path, **options, where={"zone_type": "response"})
    assert "keep line 37 too" in refusal(path, **options, where={"Zone Type": "response_keyboard"})
    numbered = {"columns": GORILLA | {"trial": "row_number"}, "values": SETTINGS}
    assert "--where zone_type=VALUE,OTHER" in refusal(path, **numbered)
    assert "line 37: --where leaves out" in refusal(
        path, **numbered, where={"zone_type": "response_keyboard"}
    )
    for both in ("response_keyboard,timelimit_screen", ["response_keyboard", "timelimit_screen"]):
        dataset = read(path, **options, where={"zone_type": both})
        assert_trials(dataset, CLEAN)
    assert dataset.participants["randomiser_x7k2"].tolist() == ["A", "B"]
    counts = [int(note.split()[2]) for note in dataset.notes if note.startswith("Passed over")]
    assert sum(counts) + len(dataset.trials) + 1 == len(path.read_text().splitlines())


def test_eprime_from_the_command_line(tmp_path):
    exports.eprime(CLEAN, tmp_path / "stars.txt")
    columns = {"participant": "Subject", "x": "StarX", "source": "Star.CRESP", "choice": "Star.RESP"}
    assert_trials(read(tmp_path, columns=columns, values=SETTINGS, right=2), CLEAN)
    flags = [f"--column={ours}={theirs}" for ours, theirs in columns.items()]
    flags += [f"--value={name}={value}" for name, value in SETTINGS.items()]
    done = command("fit", ".", *flags, "--right=2", "--model=memoryless", "--jobs=1", cwd=tmp_path)
    assert "Passed over 4 rows" in done.stdout + done.stderr
    assert pd.read_csv(tmp_path / "results" / "fits.csv")["n_trials"].tolist() == [38, 38]
    assert not any(
        "results" in note for note in read(tmp_path, columns=columns, values=SETTINGS, right=2).notes
    )


@pytest.mark.parametrize(
    "dump",
    [
        lambda records: "\n".join(map(json.dumps, records)),
        lambda records: "\n".join(json.dumps(row | {"mouse": [{"t": 1}, {"t": 2}]}) for row in records),
        lambda records: json.dumps([{"trials": records[:40]}, {"trials": records[40:]}]),
        lambda records: json.dumps({"version": 7, "trials": records}),
        lambda records: json.dumps(records[:40]) + "\n" + json.dumps(records[40:]),
    ],
)
def test_other_shapes_of_json(tmp_path, dump):
    (tmp_path / "results.txt").write_text(dump(json.loads(CLEAN.to_json(orient="records"))))
    assert_trials(read(tmp_path), CLEAN)


@pytest.mark.parametrize(
    ("text", "message"), [('[{"trial": 1,\n', "line 2"), ("[" * 100_000, "too deeply")], ids=str.__len__
)
def test_damaged_json_is_refused(tmp_path, text, message):
    (tmp_path / "t.json").write_text(text)
    assert message in refusal(tmp_path / "t.json")


def test_aborted_files_are_named_and_stop_nothing(tmp_path):
    saved(CLEAN, tmp_path / "good.csv")
    (tmp_path / "empty.csv").touch()
    (tmp_path / "empty.xlsx").touch()
    saved(CLEAN.head(0), tmp_path / "header.csv")
    saved(CLEAN.head(1).assign(participant="p8", x=None, source=None, choice=None), tmp_path / "welcome.csv")
    saved(CLEAN[["x", "source", "hazard"]], tmp_path / "conditions.csv")
    (tmp_path / "README.txt").write_text("Collected in March.")
    crashed = stars(["p3"], seed=1)
    (tmp_path / "torn.csv").write_text(crashed.to_csv(index=False)[:-20])
    dataset = read(tmp_path)
    assert_trials(dataset, pd.concat([CLEAN, crashed[:-1]]))
    unnamed = [file.name for file in tmp_path.iterdir() if file.name not in " ".join(dataset.notes)]
    assert unnamed == ["good.csv"]


def test_a_whole_session_with_a_misnamed_column_is_not_taken_for_an_aborted_one(tmp_path):
    saved(CLEAN, tmp_path / "a.csv")
    saved(stars(["p3", "p4"], seed=1).rename(columns={"choice": "key"}), tmp_path / "b.csv")
    assert "b.csv, line 2: the header above has no column choice" in refusal(tmp_path)


def test_subfolders_are_read_unless_hidden(tmp_path):
    for label, own in CLEAN.groupby("participant"):
        saved(own.drop(columns="participant"), tmp_path / label / "data.csv")
    for hidden in (".Trash-1000", "__MACOSX", "derivatives"):
        saved(stars(["p3"], seed=1), tmp_path / hidden / "data.csv")
    saved(CLEAN[["x", "source"]], tmp_path / "conditions.csv")
    (tmp_path / "participants.csv").write_text("participant,age\np1,20\np2,30\n")
    assert "--column participant=folder_name" in refusal(tmp_path)
    dataset = read(tmp_path, columns={"participant": "folder_name"})
    assert_trials(dataset, CLEAN)
    assert dataset.participants["age"].tolist() == [20, 30]


def test_tables_in_a_folder_come_before_those_below_it(tmp_path):
    saved(CLEAN, tmp_path / "all.csv")
    saved(stars(["pilot"], seed=1), tmp_path / "old" / "pilot.csv")
    dataset = read(tmp_path)
    assert_trials(dataset, CLEAN)
    assert "pilot.csv" in dataset.notes[0]


def test_another_programs_bids_files_give_participant_and_session(tmp_path):
    trials = stars(sessions=2)
    for (label, session), own in trials.groupby(["participant", "session"]):
        path = tmp_path / f"sub-{label}/ses-{session}/beh/sub-{label}_ses-{session}_task-stars_beh.tsv"
        saved(own.drop(columns=["participant", "session"]), path, sep="\t")
        path.with_suffix(".json").write_text("{}")
    for name in ("sessions", "participants", "task-stars_beh"):
        (tmp_path / f"{name}.json").write_text("{}")
    dataset = read(tmp_path)
    assert_trials(dataset, trials, ["participant", "session", "x"])
    assert dataset.notes == []


def test_sheets_that_are_not_read_are_named(tmp_path):
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        CLEAN.assign(comment='a "tab"\tand a\nbreak').to_excel(book, sheet_name="trials", index=False)
        pd.DataFrame({"remarks": ["none"]}).to_excel(book, sheet_name="remarks")
        pd.DataFrame({"participant": ["p1"], "age": [20]}).to_excel(book, sheet_name="people")
    dataset = read(tmp_path / "book.xlsx")
    assert_trials(dataset, CLEAN)
    assert ["sheet remarks" in dataset.notes[0], "sheet people" in dataset.notes[1]] == [True, True]


def test_an_old_encoding_is_named_and_can_be_given(tmp_path):
    path = saved(stars(["Łukasz"]), tmp_path / "t.csv", encoding="cp1250")
    (note,) = read(path).notes
    assert "Windows-1252" in note and "£ukasz" in note and "--encoding 'cp1250'" in note
    saved(stars(["Zoë"], seed=1), tmp_path / "unicode.csv")
    dataset = read(tmp_path, encoding="cp1250")
    assert (list(dataset.participants.index), dataset.notes) == (["Zoë", "Łukasz"], [])
    assert "--encoding" in read(saved(stars(["Šťastný"]), tmp_path / "c.csv", encoding="cp1250")).notes[0]
    assert "no encoding 'base64'" in refusal(path, encoding="base64")
    assert "is not utf-8 text" in refusal(path, encoding="utf-8")


def test_a_third_code_is_listed_and_its_remedy_works(tmp_path):
    keys = CLEAN.assign(choice=CLEAN["choice"].map({"left": "f", "right": "j"}).fillna("space"))
    path = saved(keys, tmp_path / "t.csv")
    assert "'space' (4 rows, from line 18)" in refusal(path, right="j")
    assert "No choice is 'k'" in refusal(path, right="k")
    assert_trials(read(path, right="j", recode={"choice": {"space": "n/a"}}), CLEAN)


def test_a_slip_in_the_name_of_a_column_is_named():
    assert "Did you mean 'sigma'" in refusal(CLEAN, values={"sigm": 5})
    assert "--column session=THEIRS" in read(CLEAN.rename(columns={"session": "sesion"})).notes[0]


def test_rows_can_stand_for_trial_numbers(tmp_path):
    path = saved(CLEAN.drop(columns="trial"), tmp_path / "t.csv")
    assert "--column trial=row_number" in refusal(path)
    assert_trials(read(path, columns={"trial": "row_number"}), CLEAN, ["participant", "trial", "x"])


def test_a_file_for_each_session_is_read_as_the_message_says(tmp_path):
    trials = stars(["p1"], sessions=2)
    for session, own in trials.groupby("session"):
        saved(own.drop(columns="session"), tmp_path / f"day{session}.csv")
    assert "--column session=file_name" in refusal(tmp_path)
    assert_trials(read(tmp_path, columns={"session": "file_name"}), trials)
