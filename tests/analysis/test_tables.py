import json
import subprocess
import sys
import zipfile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.io import savemat
from studies import command, table

from hazardlab import analysis, experiment
from hazardlab.analysis import read_trials
from hazardlab.analysis.tables import limits
from hazardlab.protocols.errors import UserError

OTHER = {"left": "right", "right": "left"}


@pytest.fixture(scope="module")
def clean():
    trials = table(values=({}, {}), sessions=2, trials=12)
    return trials.assign(
        participant=trials["participant"].map({"p1": "007", "p2": "Zoë"}),
        choice=trials["choice"].mask(trials.index == 3),
    )


def assert_same(found, expected):
    pd.testing.assert_frame_equal(found[expected.columns], expected, check_dtype=False)


SAVINGS = {
    "plain.csv": lambda trials, path: trials.to_csv(path, index=False),
    "indexed.csv": lambda trials, path: trials.to_csv(path),
    "german.csv": lambda trials, path: trials.to_csv(
        path, index=False, sep=";", decimal=",", encoding="utf-8-sig"
    ),
    "windows.csv": lambda trials, path: trials.to_csv(
        path, index=False, encoding="cp1252", lineterminator="\r\n"
    ),
    "unicode.txt": lambda trials, path: trials.to_csv(path, index=False, sep="\t", encoding="utf-16"),
    "from_r.tsv": lambda trials, path: trials.to_csv(path, index=False, sep="\t", na_rep="NA", quoting=2),
    "write_table.txt": lambda trials, path: trials.rename(index=str).to_csv(
        path, sep=" ", na_rep="NA", quoting=2, index_label=False
    ),
    "floats.csv": lambda trials, path: trials.astype({"session": float}).to_csv(path, index=False),
    "typeset.csv": lambda trials, path: path.write_text(
        trials.to_csv(index=False).replace("-", "−"), "utf-8"
    ),
    "capitals.CSV": lambda trials, path: trials.rename(columns=str.upper).to_csv(path, index=False),
    "titled.csv": lambda trials, path: path.write_text(
        f"Trial data\n\n{trials.to_csv(index=False)}\n,,\n", "utf-8"
    ),
    "book.xlsx": lambda trials, path: trials.to_excel(path, index=False, startrow=2, startcol=1),
    "table.parquet": lambda trials, path: trials.set_index(["participant", "session"]).to_parquet(path),
}


@pytest.mark.parametrize("name", SAVINGS)
def test_every_ordinary_way_of_saving_reads_the_same(clean, tmp_path, name):
    SAVINGS[name](clean, tmp_path / name)
    assert_same(read_trials(tmp_path / name), clean)


def test_other_codes_and_a_participant_in_the_file_name(clean, tmp_path):
    theirs = clean.replace({"choice": {"left": "F", "right": "J"}, "source": {"left": 2, "right": 1}})
    for label, trials in theirs.fillna({"choice": "<undefined>"}).groupby("participant"):
        trials.drop(columns="participant").to_csv(tmp_path / f"{label}.csv", index=False)
    with pytest.raises(UserError, match='"participant": "file_name"'):
        read_trials(tmp_path)
    recode = {"choice": {"f": "left", "j": "right", "<undefined>": "n/a"}, "source": {2: "left", 1: "right"}}
    assert_same(read_trials(tmp_path, columns={"participant": "file_name"}, recode=recode), clean)
    codes = [f"--recode={name}:{old}={new}" for name, pairs in recode.items() for old, new in pairs.items()]
    done = command("fit", ".", "--column=participant=file_name", *codes, "--model=memoryless", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert pd.read_csv(tmp_path / "results" / "fits.csv")["n_trials"].tolist() == [23, 24]


def test_thousands_separators_are_not_taken_for_decimal_commas(clean):
    pixels = clean.assign(x=(100 * clean["x"]).map("{:,.0f}".format), separation=1600, sigma=500)
    with pytest.raises(UserError, match="without thousands separators"):
        read_trials(pixels)


@pytest.mark.parametrize(
    ("change", "note"),
    [
        (lambda t: t.assign(source=t["choice"]), "source equals choice"),
        (lambda t: t.assign(feedback=t["choice"] == t["source"]), "feedback is 1 on just the correct"),
        (
            lambda t: t.assign(choice=t["choice"].where(t.index < 4000, t["choice"].map(OTHER))),
            "In p1/3",
        ),
        (lambda t: t.assign(participant=np.where(t["session"] == "1", "p01", "p1")), "leading zeros"),
    ],
)
def test_columns_that_look_mixed_up_get_a_note(change, note):
    trials = table(sessions=3)
    assert analysis.fit(trials, "memoryless").notes == []
    assert note in " ".join(analysis.fit(change(trials), "memoryless").notes)


@given(order=st.permutations(range(48)))
def test_the_order_of_rows_does_not_matter(clean, order):
    assert_same(read_trials(clean.iloc[order]), clean)


@pytest.mark.parametrize(
    ("left", "right", "told"),
    [
        ("L", "R", None),
        ("Left ", "RIGHT", None),
        (-1, 1, None),
        (0, 1, 1),
        (1, 0, 0),
        (1, 2, 2),
        ("f", "j", "J"),
        ("a", "l", "l"),
    ],
)
def test_side_codes(clean, left, right, told):
    coded = clean.assign(
        **{name: clean[name].map({"left": left, "right": right}) for name in ("choice", "source")}
    )
    assert_same(read_trials(coded, right=told), clean)
    if told is not None:
        with pytest.raises(UserError, match="`right="):
            read_trials(coded)


def test_a_third_code_is_never_taken_for_a_side(clean):
    with pytest.raises(UserError, match=r"third code.*'0' \(1 row, from row 4\)\. For a miss, add `recode"):
        read_trials(clean.assign(choice=clean["choice"].map({"left": 1, "right": 2}).fillna(0)), right=2)


def test_other_names_and_constants(clean, tmp_path):
    clean.rename(columns={"x": "Star X", "participant": "subj"}).drop(columns="separation").to_csv(
        tmp_path / "t.csv"
    )
    options = {"columns": {"x": "star x", "participant": "subj"}, "values": {"separation": 16}}
    assert_same(read_trials(tmp_path / "t.csv", **options), clean)
    with pytest.raises(UserError, match='"separation": "CONSTANT"'):
        read_trials(tmp_path / "t.csv", columns=options["columns"])
    with pytest.raises(UserError, match="Did you mean 'subj'"):
        read_trials(tmp_path / "t.csv", columns={"participant": "subjj"})


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (
            lambda trials: trials.drop(index=5),
            "line 7: participant 007, session 1 goes from trial 125 to 127",
        ),
        (
            lambda trials: pd.concat([trials, trials.head(1).assign(x=0)]),
            "line 50: .* trial 121 twice.* line 2",
        ),
        (lambda trials: trials.drop(columns="session"), "twice"),
        (lambda trials: trials.assign(x=trials["x"].mask(trials.index == 2)), "line 4: x is empty"),
        (lambda trials: trials.assign(x="07.Mai"), "line 2: x is '07.Mai'"),
        (lambda trials: trials.assign(x=trials["x"] * 1000), "far beyond both sources"),
        (lambda trials: trials.assign(sigma=0), "sigma is '0', but must be a positive number"),
        (lambda trials: trials.assign(hazard=50), "from 0 to 1"),
        (lambda trials: trials.drop(columns="source"), "feedback was shown, but the source"),
        (lambda trials: trials.assign(X=1), "two columns named x"),
        (lambda trials: trials.head(0), "no trials"),
        (
            lambda trials: trials.fillna({"choice": "-1"}),
            "line 5: choice is '-1', but must be left or right",
        ),
        (
            lambda trials: trials.assign(x=-trials["x"], participant="a", session=trials.index // 12),
            "opposite",
        ),
        (
            lambda trials: pd.concat([trials] * 2).assign(x=30, participant="a", session=1, trial=range(96)),
            "one side",
        ),
        (
            lambda trials: trials.assign(block=trials.index % 12 // 6 * 2, trial=trials.index % 6),
            "block 0 to 2",
        ),
    ],
)
def test_a_table_that_would_be_misread_is_refused_with_its_place(clean, tmp_path, spoil, message):
    spoil(clean).to_csv(tmp_path / "t.csv", index=False)
    with pytest.raises(UserError, match=message):
        read_trials(tmp_path / "t.csv")


def test_a_truncated_table_is_refused(clean, tmp_path):
    (tmp_path / "t.csv").write_text(clean.to_csv(index=False)[:-20], "utf-8")
    with pytest.raises(UserError, match="line 49: has"):
        read_trials(tmp_path / "t.csv")


def test_copied_rows_count_once_and_are_named(clean):
    results = analysis.fit([clean, clean.head(5)], "memoryless")
    assert results.fits["n_trials"].tolist() == [23, 24]
    assert "5 rows are exact copies" in results.notes[0]


def test_trial_numbers_may_restart_in_each_block(clean):
    blocked = clean.assign(block=clean.index % 12 // 6 + 9, trial=clean.index % 6 + 1)
    assert_same(read_trials(blocked.iloc[::-1]), clean.drop(columns="trial"))
    assert not analysis.fit(blocked, "memoryless").trials.loc[:, :"trial"].duplicated().any()


def test_exclusions_are_on_the_record(clean, tmp_path):
    results = analysis.fit(clean, "memoryless", exclude=["Zoë", "sub-007/ses-1"], out=tmp_path)
    assert results.fits[["participant", "n_trials"]].to_numpy().tolist() == [["007", 12]]
    assert (
        json.loads((tmp_path / "provenance.json").read_text())["notes"][0]
        == "Excluded Zoë on request: 24 trials."
    )
    with pytest.raises(UserError, match="matches no trial"):
        read_trials(clean, exclude=["7"])


def test_a_log_that_went_through_excel_gives_the_same_fits(tmp_path):
    (log,) = experiment.simulate(
        "triangles-short", analysis.make_player("delta"), data=tmp_path / "d", seed=1, labels=["007"]
    )
    expected = analysis.fit(tmp_path / "d", "descriptive").fits.drop(columns="simulated")
    opened = pd.read_csv(log, sep="\t")
    opened.to_excel(tmp_path / f"{log.stem}.xlsx", index=False)
    opened.to_csv(tmp_path / f"{log.stem}.csv", sep=";", decimal=",", index=False, encoding="utf-8-sig")
    for suffix in ("xlsx", "csv"):
        assert_same(analysis.fit(tmp_path / f"{log.stem}.{suffix}", "descriptive").fits, expected)


def test_the_gold_labs_files(clean, tmp_path):
    own, sides = clean[clean["participant"] == "007"], {"left": 1, "right": 2}
    structs = {
        f"data{session}": {
            "X": np.column_stack([trials["x"] + 30, np.arange(12)]),
            "muall": [[22, 5], [38, 5]],
            "muinds": trials["source"].map(sides).to_numpy(float)[:, None],
            "pred": trials["choice"].map(sides).to_numpy(float),
            "signaled": trials["feedback"].to_numpy(bool),
            "sigma": trials["sigma"].iloc[0],
            "H": np.column_stack([trials["hazard"] ** (1 if session == "1" else -1), np.zeros(12)]),
        }
        for session, trials in own.groupby("session")
    }
    savemat(tmp_path / "data_007.mat", structs)
    assert_same(read_trials(tmp_path), own.drop(columns="trial"))
    del structs["data2"]["pred"]
    savemat(tmp_path / "data_007.mat", structs)
    with pytest.raises(UserError, match="data2: lacks the field pred"):
        read_trials(tmp_path)


@pytest.mark.parametrize("name", ["t.csv", "t.xlsx", "t.parquet", "data_1.mat"])
@pytest.mark.parametrize("content", [b"", bytes(range(256)) * 4])
def test_a_file_that_is_no_table_gets_a_message(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(UserError, match=name):
        read_trials(tmp_path / name)


@pytest.mark.skipif(sys.platform != "linux", reason="caps memory as Linux does")
def test_files_past_the_limits_are_refused_under_a_cap_on_memory_and_time(tmp_path):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(limits.MAX_BYTES + 1)
    with (
        zipfile.ZipFile(tmp_path / "bomb.xlsx", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("sheet.xml", "w") as part,
    ):
        for _ in range(51):
            part.write(bytes(10**7))
    pd.DataFrame({"trial": np.zeros(limits.MAX_ROWS + 1, np.int8)}).to_parquet(tmp_path / "long.parquet")
    (tmp_path / "wide.csv").write_text("trial,choice" + ",a" * limits.MAX_COLUMNS)
    (tmp_path / "lines.csv").write_text("trial,choice" + "\n" * (limits.MAX_ROWS + 1))
    savemat(tmp_path / "data_1.mat", {f"data{n}": np.zeros(10**7) for n in range(7)}, do_compression=True)
    script = f"""
import resource, pytest
from hazardlab.analysis import read_trials
from hazardlab.protocols.errors import UserError
used = int(open("/proc/self/statm").read().split()[5]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_DATA, (used + 300 * 2**20,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
for name in {[path.name for path in tmp_path.iterdir()]}:
    with pytest.raises(UserError, match="past the limit"):
        read_trials(name)
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_nothing_in_a_folder_is_passed_over_in_silence(clean, tmp_path):
    for seed in (1, 2):
        (log,) = experiment.simulate(
            "triangles-short", analysis.make_player("delta"), data=tmp_path, seed=seed
        )
    log.with_suffix(".json").unlink()
    empty = tmp_path / str(log.relative_to(tmp_path)).replace("ses-1", "ses-2")
    empty.parent.mkdir(parents=True)
    empty.touch()
    clean.to_csv(tmp_path / "more.csv")
    (tmp_path / "participants.tsv").write_text("participant_id\tage\nsub-sim001\t30\n")
    results = analysis.fit(tmp_path, "memoryless")
    expected = [
        "more.csv. To read such a file",
        "holds no trials",
        "no row for sim002",
    ]
    assert all(part in note for part, note in zip(expected, results.notes, strict=True))
    assert results.fits["simulated"].tolist() == [True, True]
    assert results.fits["age"][0] == 30


def test_a_mistake_prints_one_message_and_no_traceback(tmp_path):
    done = command("fit", "nowhere.csv", cwd=tmp_path)
    assert (done.returncode, done.stderr) == (1, "Error: nowhere.csv: no such file or folder.\n")
    assert not list(tmp_path.iterdir())


def test_a_study_file_in_place_of_its_data_is_named_as_such(tmp_path):
    (tmp_path / "study.yaml").write_text("study: patients\n")
    with pytest.raises(UserError, match="Give the data folder"):
        analysis.read_trials(tmp_path / "study.yaml")


@pytest.mark.parametrize(
    ("spoil", "doubt"),
    [
        (lambda trials: trials, None),
        (lambda trials: trials.assign(sigma=trials["sigma"] ** 2), "scatter by sigma"),
        (lambda trials: trials.assign(separation=8), "centre on"),
        (lambda trials: trials.assign(x=trials["x"] / 16), "centre on"),
        (lambda trials: trials.assign(hazard=1 - trials["hazard"]), "do not follow hazard"),
        (
            lambda trials: trials.assign(choice=trials["choice"].map({"left": "R", "right": "L"})),
            "against the stars",
        ),
    ],
)
def test_columns_that_contradict_each_other_are_named(spoil, doubt):
    notes = analysis.fit(spoil(table(trials=1000)), "memoryless").notes
    assert any(doubt in note for note in notes) if doubt else notes == []
