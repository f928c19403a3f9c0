import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import quick
from hypothesis import given, settings
from hypothesis import strategies as st

from hazardlab import experiment
from hazardlab.experiment.records.dataset import claim
from hazardlab.experiment.records.lookalikes import lookalike
from hazardlab.experiment.records.relabelling.relabel import relabel
from hazardlab.protocols.errors import UserError
from hazardlab.protocols.study_folder import read_keyed_rows


def make(data, label, sessions=1, seed=1, drugs=(), group=None):
    experiment.simulate(
        quick.triangles(3), quick.guesser, data=data, labels=[label], sessions=sessions, seed=seed
    )
    if drugs:
        rows = "".join(f"ses-{number}\t{drug}\n" for number, drug in enumerate(drugs, start=1))
        (data / f"sub-{label}/sub-{label}_sessions.tsv").write_text(f"session_id\tdrug\n{rows}", newline="\n")
    if group:
        table = data / "participants.tsv"
        before = table.read_text() if table.exists() else "participant_id\tgroup\n"
        table.write_text(f"{before}sub-{label}\t{group}\n", newline="\n")


def contents(data, record=False):
    """Every file and empty folder, by its path."""
    return {
        path.relative_to(data).as_posix(): path.read_bytes() if path.is_file() else None
        for path in data.rglob("*")
        if "locks" not in path.parts
        and (record or path.name != "relabelled.tsv")
        and (path.is_file() or not any(path.iterdir()))
    }


def log(data, label, session):
    return data / f"sub-{label}/ses-{session}/beh/sub-{label}_ses-{session}_task-triangles_events.tsv"


def drugs(data, label):
    rows = read_keyed_rows(data / f"sub-{label}/sub-{label}_sessions.tsv", "session_id")
    return {session: row["drug"] for session, row in rows.items()}


@pytest.fixture
def data(tmp_path):
    data = tmp_path / "data"
    make(data, "007", sessions=2, drugs=["none", "verum"], group="patient")
    make(data, "7", seed=2, drugs=["double"], group="patient")
    (data / "sub-7/ses-1/notes.txt").write_text("sneezed")
    return data


def test_a_person_moves_with_every_file_and_row(data):
    before = contents(data)
    done = relabel("sub-007", "P12", data=data, reason="=typo\tof mine")
    assert done.moved == [("007/1", "P12/1"), ("007/2", "P12/2")]
    after = contents(data)
    assert after.pop("participants.tsv") == b"participant_id\tgroup\nsub-7\tpatient\nsub-P12\tpatient\n"
    del before["participants.tsv"]
    assert after == {path.replace("sub-007", "sub-P12"): held for path, held in before.items()}
    record = read_keyed_rows(data / "sourcedata/relabelled.tsv", "number")
    assert (record["2"]["old"], record["2"]["new"], record["2"]["reason"]) == (
        "007/2",
        "P12/2",
        "'=typo of mine",
    )
    assert [summary.complete for summary in experiment.summarise(data / "sub-P12")] == [True, True]
    with pytest.raises(UserError, match="became P12/2"):
        relabel("007", "P12", data=data)


def test_a_mistyped_visit_joins_its_person_only_when_renumbered(data):
    before, trials = contents(data, record=True), log(data, "7", 1).read_bytes()
    with pytest.raises(UserError, match=r"never overwritten.*renumber.*session 3"):
        relabel("7", "007", data=data)
    assert contents(data, record=True) == before
    assert relabel("7", "007", data=data, renumber=True).moved == [("7/1", "007/3")]
    assert log(data, "007", 3).read_bytes() == trials
    assert (data / "sub-007/ses-3/notes.txt").read_text() == "sneezed"
    assert drugs(data, "007") == {"1": "none", "2": "verum", "3": "double"}
    assert list(read_keyed_rows(data / "participants.tsv", "participant_id")) == ["007"]
    assert not [path for path in contents(data) if "sub-7" in path]


def test_a_session_takes_its_condition_but_not_its_persons_row(data):
    relabel("007/2", "008/1", data=data)
    assert (drugs(data, "007"), drugs(data, "008")) == ({"1": "none"}, {"1": "verum"})
    assert list(read_keyed_rows(data / "participants.tsv", "participant_id")) == ["007", "7"]
    assert "hazardlab relabel 7 008" in relabel("7/1", "008/2", data=data).notes[0]
    assert relabel("7", "008", data=data).moved == [("7", "008")]
    assert list(read_keyed_rows(data / "participants.tsv", "participant_id")) == ["007", "008"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("9", "10", "holds no participant 9"),
        ("007/5", "007/6", "holds no session 007/5"),
        ("7", "../x", "not a BIDS label"),
        ("7", "8/1", "Only a session"),
        ("7/1", "8/0", "no session 0"),
        ("7/1", "8/" + "1" * 5000, "no session 1"),
        ("7/1", "007/2", "never overwritten"),
        ("7", None, "old and the new"),
        (None, None, "no relabelling is unfinished"),
        ("7", "other", "'patient'.*'control'"),
        ("7", "OTHER", "only in case"),
        ("7", "real", "simulated and"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_refusal_changes_nothing(data, old, new, message):
    make(data, "other", group="control")
    make(data, "real")
    relabel("other/1", "other/5", data=data)
    sidecar = log(data, "real", 1).with_suffix(".json")
    sidecar.write_text(sidecar.read_text().replace('"Simulated": true', '"Simulated": false'))
    before = contents(data, record=True)
    with pytest.raises(UserError, match=message):
        relabel(old, new, data=data)
    assert contents(data, record=True) == before


@pytest.mark.parametrize("busy", ["7", "8"])
def test_nobody_is_moved_during_their_session(data, busy):
    with claim(data, busy, "simulated"), pytest.raises(UserError, match="another run is writing"):
        relabel("7", "8", data=data)


def test_only_the_case_of_a_label_changes(data):
    make(data, "ab", drugs=["none"])
    relabel("ab", "AB", data=data)
    assert drugs(data, "AB") == {"1": "none"}
    assert not [path for path in contents(data) if "sub-ab" in path]


@pytest.mark.parametrize("old", ["007/2", "7/2"])
def test_a_session_that_was_moved_by_hand_is_completed_or_put_back(data, tmp_path, old):
    before = contents(data)
    proper = shutil.copytree(data, tmp_path / "proper")
    relabel("007/2", "7/2", data=proper)
    (data / "sub-007/ses-2").rename(data / "sub-7/ses-2")
    undone = shutil.copytree(data, tmp_path / "undone")
    with pytest.raises(UserError, match="hazardlab relabel 007/2 7/2"):
        relabel("7", "8", data=data)
    relabel(old, "7/2", data=data)
    assert contents(data) == contents(proper)
    relabel(old, "007/2", data=undone)
    assert contents(undone) == before


def test_a_folder_that_was_renamed_by_hand_and_its_label_used_again(data):
    first = log(data, "7", 1).read_bytes()
    for root in (data, data / "sourcedata"):
        (root / "sub-7").rename(root / "sub-8")
    make(data, "7", seed=9, drugs=["none"])
    second = log(data, "7", 1).read_bytes()
    relabel("7", "8", data=data)
    assert (log(data, "8", 1).read_bytes(), log(data, "7", 1).read_bytes()) == (first, second)
    assert (drugs(data, "8"), drugs(data, "7")) == ({"1": "double"}, {"1": "none"})


def test_a_log_is_not_put_with_another_sessions_protocol(data):
    shutil.rmtree(data / "sourcedata/sub-7")
    shutil.rmtree(data / "sub-007/ses-2")
    with pytest.raises(UserError, match="never overwritten"):
        relabel("7/1", "007/2", data=data)


@pytest.fixture
def rig2(tmp_path):
    rig2 = tmp_path / "rig2"
    make(rig2, "007", seed=5, drugs=["half"], group="patient")
    make(rig2, "020", seed=6, drugs=["none"], group="control")
    return rig2


def test_two_rigs_are_merged_again_and_again(data, rig2):
    theirs, ours = contents(rig2, record=True), contents(data)
    with pytest.raises(UserError, match="never overwritten"):
        relabel(source=rig2, data=data)
    assert contents(data) == ours
    relabel("007/1", "030/1", source=rig2, data=data)
    assert relabel(source=rig2, data=data).moved == [("020/1", "020/1")]
    assert contents(rig2, record=True) == theirs
    assert log(data, "030", 1).read_bytes() == log(rig2, "007", 1).read_bytes()
    assert (drugs(data, "030"), drugs(data, "007")) == ({"1": "half"}, {"1": "none", "2": "verum"})
    assert read_keyed_rows(data / "participants.tsv", "participant_id")["020"] == {"group": "control"}
    merged = contents(data, record=True)
    assert relabel(source=rig2, data=data).moved == []
    assert contents(data, record=True) == merged
    with log(rig2, "020", 1).open("a") as longer:
        longer.write("one more trial\n")
    with pytest.raises(UserError, match="has trials that the other lacks"):
        relabel(source=rig2, data=data)


def test_a_merge_into_a_new_folder_is_a_copy(data, tmp_path):
    relabel(source=data, data=tmp_path / "all")
    assert contents(tmp_path / "all") == contents(data)


# Each child dies, with no clean-up, just before its n-th change to the disk.
KILLER = """
import itertools, os, shutil, sys
from hazardlab.experiment.records.relabelling.relabel import relabel

original, root, request = sys.argv[1], sys.argv[2], eval(sys.argv[3])
os.fsync = lambda file: None
for last in itertools.count():
    data = shutil.copytree(original, f"{root}/{last}")
    if os.fork() == 0:
        steps = itertools.count()

        def die(event, details):
            writes = event == "open" and details[2] & (os.O_WRONLY | os.O_RDWR)
            if (writes or event in ("os.rename", "os.remove", "os.rmdir")) and next(steps) == last:
                os._exit(9)

        sys.addaudithook(die)
        relabel(data=data, **request)
        os._exit(0)
    status = os.waitstatus_to_exitcode(os.wait()[1])
    if status != 9:
        sys.exit(status)
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="The kills need fork.")
@pytest.mark.parametrize("merge", [False, True])
def test_a_kill_at_every_step_leaves_the_old_state_or_one_that_is_finished(data, rig2, tmp_path, merge):
    request = {"renumber": True} | ({"source": str(rig2)} if merge else {"old": "7", "new": "007"})
    subprocess.run([sys.executable, "-c", KILLER, data, tmp_path / "killed", repr(request)], check=True)
    *killed, whole = sorted((tmp_path / "killed").iterdir(), key=lambda folder: int(folder.name))
    before, after, interrupted = contents(data), contents(whole), 0
    for folder in killed:
        left = {path: held for path, held in contents(folder).items() if "relabel-unfinished" not in path}
        if (folder / "sourcedata/relabel-unfinished/plan.json").exists():
            interrupted += 1
            with pytest.raises(UserError, match="relabelling is unfinished"), claim(folder, "007"):
                pass
        else:
            assert left in (before, after)
        try:
            relabel(data=folder, **request)
        except UserError as error:
            assert "so that is done" in str(error)
        assert contents(folder) == after, f"Killed before step {folder.name}"
        assert len(read_keyed_rows(folder / "sourcedata/relabelled.tsv", "number")) == 1 + merge
    assert interrupted > 10


PLACES = st.sampled_from(["007", "7", "8", "007/1", "007/2", "7/1", "7/2", "8/1", "8/2"])


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    data = tmp_path_factory.mktemp("original") / "data"
    make(data, "007", sessions=2, drugs=["none", "verum"], group="patient")
    make(data, "7", seed=2, drugs=["double"], group="patient")
    return data


@settings(max_examples=25, deadline=None, derandomize=True)
@given(requests=st.lists(st.tuples(PLACES, PLACES, st.booleans()), min_size=1, max_size=6))
def test_any_series_keeps_each_session_with_its_protocol_and_condition(original, tmp_path_factory, requests):
    def sessions(data):
        found = []
        for path in data.glob("sub-*/*/beh/*.tsv"):
            label, number = (part[4:] for part in path.name.split("_")[:2])
            protocol = Path(
                str(data / "sourcedata" / path.relative_to(data)).replace("events.tsv", "protocol.yaml")
            )
            assert path == log(data, label, number)
            found.append((path.read_bytes(), protocol.read_bytes(), drugs(data, label)[number]))
        return sorted(found)

    data = shutil.copytree(original, tmp_path_factory.mktemp("series") / "data")
    for old, new, renumber in requests:
        try:
            relabel(old, new, data=data, renumber=renumber)
        except UserError as error:
            assert "in the way" not in str(error)
    assert sessions(data) == sessions(original)


@pytest.mark.parametrize(
    ("label", "resembles"),
    [("07", "007"), ("OO7", "007"), ("p01", "P1"), ("007", None), ("70", None), ("P10", None), ("8", None)],
)
def test_labels_that_look_alike(tmp_path, label, resembles):
    (tmp_path / "sub-007/ses-1").mkdir(parents=True)
    (tmp_path / "participants.tsv").write_text("participant_id\nsub-P1\n")
    assert lookalike(tmp_path, label) == resembles
