"""Conditions, enrolment and the state of a study, on the fake rig."""

import os
import shutil
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
import quick
import study_files
from fake_rig import FakeRig
from study_files import PROTOCOL, recorded
from validator import valid_subjects

from hazardlab import experiment
from hazardlab.cli.sessions import ask_about_newcomer
from hazardlab.cli.status_text import status_text
from hazardlab.experiment.records.dataset import SessionFiles
from hazardlab.experiment.records.replay import replay, saved_task
from hazardlab.experiment.studies.enrolment import CellFull
from hazardlab.experiment.studies.status import COPIES
from hazardlab.experiment.studies.visits import AllDone
from hazardlab.protocols.errors import UserError
from hazardlab.protocols.study_folder import read_keyed_rows

PATIENT, CONTROL = {"group": "patient"}, {"group": "control"}


@pytest.fixture
def data(tmp_path):
    return tmp_path / "data"


def play(study, data, label="007", stop_at=None, **options):
    rig = FakeRig(data, participant=label)
    if stop_at:
        rig.instead(stop_at, lambda: setattr(rig, "closed", True))
    return rig.run(study, **options)


def sessions_table(data, label="007"):
    return data / f"sub-{label}/sub-{label}_sessions.tsv"


def test_conditions_are_recorded_and_hold_through_a_resume(data):
    protocol = quick.triangles(3)
    play(protocol, data)
    play(protocol, data, stop_at=3, conditions={"drug": "placebo", "dose": 2.5})
    with pytest.raises(UserError, match="has drug=placebo, not verum"):
        play(protocol, data, resume=True, conditions={"drug": "verum"})
    assert play(protocol, data, resume=True).lines()["Conditions"] == "drug=placebo, dose=2.5"
    play(protocol, data)
    expected = "session_id\tdrug\tdose\nses-1\tn/a\tn/a\nses-2\tplacebo\t2.5\nses-3\tn/a\tn/a\n"
    assert sessions_table(data).read_text() == expected


@pytest.mark.parametrize(
    ("conditions", "message"),
    [
        ({"feedback": "none"}, "has a column"),
        ({"drug": "a\tb"}, "cannot be a level"),
        ({"a b": 1}, "formula"),
    ],
)
def test_an_unusable_condition_is_refused(data, conditions, message):
    with pytest.raises(UserError, match=message):
        play(quick.triangles(3), data, conditions=conditions)
    with pytest.raises(UserError, match=message):
        experiment.simulate(quick.triangles(3), quick.guesser, data=data, conditions=conditions)
    assert not list(data.glob("sub-*"))


def test_7_beside_007_is_refused_unless_it_is_meant(data, monkeypatch):
    protocol = quick.triangles(3)
    play(protocol, data)
    with pytest.raises(UserError, match=r"looks like 007.*new_participant"):
        play(protocol, data, "7")
    monkeypatch.setattr("sys.stdin.isatty", lambda: True)
    for answer, expected in ((True, ("007", False, {})), (False, ("7", True, {}))):
        monkeypatch.setattr("typer.confirm", lambda *_, answer=answer, **__: answer)
        assert ask_about_newcomer(protocol, "7", data, False, {}) == expected
    assert play(protocol, data, "7", new_participant=True).complete
    assert play(protocol, data, "7").session == 2
    assert "007 and 7 look alike" in " ".join(experiment.status(data=data).suspect)


def test_a_participant_gets_their_sessions_in_the_assigned_orders(tmp_path, data):
    settings = {"drug": {"verum": {"feedback": {"mode": "none"}}}}
    study = study_files.study(tmp_path, counterbalance_blocks=True, settings=settings)
    summaries = [play(study, data, conditions=PATIENT), play(study, data)]
    row = read_keyed_rows(data / "participants.tsv", "participant_id")["007"]
    drugs = [each["drug"] for each in read_keyed_rows(sessions_table(data), "session_id").values()]
    assert (row["group"], row["condition_order"]) == ("patient", ">".join(drugs))
    for summary, drug in zip(summaries, drugs, strict=True):
        log = quick.read_log(summary.log)
        assert ">".join(map(str, log["hazard"].unique())) == row["block_order"]
        assert log["feedback"].any() == (drug == "none")
    with pytest.raises(AllDone):
        play(study, data)


def test_a_resume_changes_no_assignment_and_a_restart_repeats_the_condition(tmp_path, data):
    study = study_files.study(tmp_path, counterbalance_blocks=True)
    first = play(study, data, stop_at=2, conditions=PATIENT).conditions
    tables = [data / "participants.tsv", data / "sourcedata/assignments.tsv", sessions_table(data)]
    before = [table.read_bytes() for table in tables]
    with pytest.raises(UserError, match="unfinished"):
        play(study, data)
    assert play(study, data, stop_at=3, resume=True).trials == 2
    assert [table.read_bytes() for table in tables] == before
    assert play(study, data, session=2).conditions == first
    assert play(study, data).conditions != first
    state = experiment.status(data=data)
    assert state.participants["state"].tolist() == ["finished"]
    assert sum("/1 was given up" in doubt for doubt in state.suspect) == 1


def test_yoked_people_see_the_same_even_after_a_restart(tmp_path, data):
    study = study_files.study(tmp_path, yoke=True, counterbalance_blocks=True)
    ours = [play(study, data, "p1", conditions=PATIENT), play(study, data, "p1")]
    other = play(study, data, "p2", conditions=PATIENT)
    experiment.dropout("p2", data=data)
    play(study, data, "c1", stop_at=2, conditions=CONTROL)
    theirs = [play(study, data, "c1", session=2), play(study, data, "c1")]
    stars = [quick.read_log(each.log)[["x", "sigma", "hazard"]].to_csv() for each in (*ours, *theirs, other)]
    assert stars[:2] == stars[2:4] and len(set(stars)) == 3
    assert [each.conditions for each in ours] == [each.conditions for each in theirs]


@pytest.fixture
def begun(tmp_path, data):
    study = study_files.study(tmp_path, participants=1)
    play(study, data, conditions=PATIENT)
    return study


@pytest.mark.parametrize(
    ("label", "conditions", "message"),
    [
        ("008", {"group": "patinet"}, "no group 'patinet'. Did you mean 'patient'"),
        ("008", {"grup": "control"}, "Did you mean 'group'"),
        ("008", {}, "needs their group"),
        ("008", PATIENT, "full for group=patient.*hazardlab dropout"),
        ("007", CONTROL, "was enrolled with group=patient"),
    ],
)
def test_a_wrong_level_or_a_full_cell_changes_nothing(begun, data, label, conditions, message):
    before = recorded(data)
    with pytest.raises(UserError, match=message):
        play(begun, data, label, conditions=conditions)
    assert recorded(data) == before


def test_the_study_alone_sets_the_condition_and_what_its_folder_holds(begun, data):
    before, done = recorded(data), experiment.summarise(data)[0].conditions
    with pytest.raises(UserError, match="is due for drug="):
        play(begun, data, conditions=done)
    with pytest.raises(UserError, match="holds the study trial"):
        play(begun.protocol, data)
    with pytest.raises(UserError, match="is for real participants"):
        experiment.simulate_study(begun, None, data=data)
    assert recorded(data) == before


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"within": {"drug": ["verum", "none"]}}, "within.drug.*cannot change"),
        ({"counterbalance_blocks": True}, "orders of the blocks cannot change"),
        ({"participants": 2}, "in: participants.*hazardlab amend"),
        ({"protocol": PROTOCOL | {"star_size_cm": 2}}, "protocol.star_size_cm.*hazardlab amend"),
    ],
)
def test_a_study_that_was_edited_midway_runs_only_once_it_is_amended(tmp_path, begun, data, changes, message):
    play(begun, data, stop_at=2)
    edited, before = study_files.study(tmp_path, **{"participants": 1} | changes), recorded(data)
    for options in ({"resume": True}, {"label": "008", "conditions": CONTROL}):
        with pytest.raises(UserError, match=message):
            play(edited, data, **options)
    assert "differs from" in experiment.status(edited, data=data).suspect[0]
    assert recorded(data) == before
    if "cannot change" in message:
        with pytest.raises(UserError, match=message):
            experiment.amend(edited, data=data)
        assert recorded(data) == before
    else:
        assert len(experiment.amend(edited, data=data)) == 1
        assert play(edited, data, resume=True).complete
        assert (data / "sourcedata/study-history/version-2_after-1-participants.yaml").exists()


def test_a_changed_group_in_participants_tsv_is_noticed(begun, data):
    table = data / "participants.tsv"
    table.write_text(table.read_text().replace("patient", "control"))
    with pytest.raises(UserError, match="enrolled with 'patient'"):
        play(begun, data)
    assert "enrolled with 'patient'" in experiment.status(data=data).suspect[0]


def test_a_table_that_was_filled_in_advance_gives_the_group_and_keeps_its_cells(tmp_path, data):
    data.mkdir()
    (data / "participants.tsv").write_text(
        "participant_id\tage\tgroup\nsub-007\t031\tpatient\nsub-9\t40\tn/a\n"
    )
    assert experiment.enrol(study_files.study(tmp_path), "007", data=data).assignment.groups == PATIENT
    rows = read_keyed_rows(data / "participants.tsv", "participant_id")
    assert (rows["007"]["age"], rows["9"]["age"]) == ("031", "40")


def test_a_dropouts_place_goes_to_the_next_person(tmp_path, data):
    study = study_files.study(tmp_path, participants=4, counterbalance_blocks=True)
    people = [experiment.enrol(study, f"p{number}", data=data, conditions=PATIENT) for number in range(4)]
    experiment.dropout("p2", data=data, reason="moved")
    assert experiment.enrol(study, "p4", data=data, conditions=PATIENT).assignment == people[2].assignment
    with pytest.raises(UserError, match="--undo"):
        play(study, data, "p2")
    experiment.dropout("p2", data=data, undo=True)
    assert play(study, data, "p2").conditions == people[2].schedule[0]


def test_someone_who_stays_away_loses_their_place_unless_they_had_finished(tmp_path, data):
    study = study_files.study(tmp_path, within=None, participants=1, dropout_after_hours=2)
    logs = [play(study, data, "a", conditions=CONTROL).log, play(study, data, "b", 2, conditions=PATIENT).log]
    table = data / "sourcedata/assignments.tsv"
    table.write_text(table.read_text().replace("\t20", "\t19"))  # a century ago
    with pytest.raises(CellFull):
        experiment.enrol(study, "c", data=data, conditions=PATIENT)
    for log in logs:
        os.utime(log, (0, 0))
    with pytest.raises(CellFull):
        experiment.enrol(study, "c", data=data, conditions=CONTROL)
    experiment.enrol(study, "c", data=data, conditions=PATIENT)
    assert experiment.status(data=data).participants["state"].tolist() == ["finished", "stayed away", "due"]


def test_people_who_enrol_at_once_fill_the_study_exactly(tmp_path, data):
    study = study_files.study(tmp_path, between=None, assign={"arm": ["a", "b"]}, participants=6)

    def arrive(number):
        try:
            return experiment.enrol(study, f"w{number}", data=data).assignment
        except CellFull:
            return None

    with ThreadPoolExecutor(8) as pool:
        taken = [each for each in pool.map(arrive, range(20)) if each]
    assert list(Counter((each.cell, each.orders) for each in taken).values()) == [3] * 4
    assert len(read_keyed_rows(data / "participants.tsv", "participant_id")) == 12


def test_relabelling_takes_the_assignment_along(tmp_path, data):
    study = study_files.study(tmp_path, within={"drug": ["a", "b", "c", "d"]})
    schedule = experiment.enrol(study, "070", data=data, conditions=PATIENT).schedule
    play(study, data, "070")
    experiment.relabel("070", "007", data=data)
    assert play(study, data).conditions == schedule[1]
    experiment.relabel("007/2", "008/1", data=data)
    assert experiment.enrol(study, "008", data=data, conditions=CONTROL).schedule[0] == schedule[1]
    experiment.relabel("008/1", "007/2", data=data)
    with pytest.raises(UserError, match=r"'control'.*'patient'"):
        experiment.relabel("008", "007", data=data)
    assert play(study, data).conditions == schedule[2]


def test_status_and_the_official_validator_on_a_study_with_every_mishap(tmp_path, data):
    study = study_files.study(tmp_path, participants=3, counterbalance_blocks=True)
    done = [play(study, data, "a", conditions=PATIENT), play(study, data, "a")]
    done += [play(study, data, "b", conditions=PATIENT), play(study, data, "c", 3, conditions=CONTROL)]
    done += [play(study, data, "x", conditions=CONTROL)]
    experiment.relabel("x", "d", data=data)
    experiment.dropout("d", data=data)
    experiment.enrol(study, "e", data=data, conditions=CONTROL)
    ids = "participant_id\tplatform_id\nsub-a\t5f01\nsub-b\tn/a\nsub-c\t5f03\n"
    (data / "sourcedata/platform_ids.tsv").write_text(ids)
    state = experiment.status(data=data)
    assert state.participants["state"].tolist() == ["finished", "due", "unfinished", "dropped out", "due"]
    assert state.cells.to_numpy().tolist() == [["control", 3, 2, 0, 1], ["patient", 3, 2, 1, 0]]
    assert state.orders["enrolled"].sum() == 4
    finished_cents = sum(each.payout_cents for each in done if each.complete)
    assert state.owed.startswith(f"${finished_cents / 100:.2f} ($32.00 and")
    assert state.owed.endswith("for 1 unfinished session")
    assert state.bonuses == {"5f01": done[0].payout_cents + done[1].payout_cents - 1600}
    assert "session 2 (drug=" in status_text(state) and "given up" not in status_text(state)
    undamaged = shutil.copytree(data, data.with_name("undamaged"))
    done[2].log.write_text(done[2].log.read_text().replace("\t50", "\t90").replace("\t48", "\t98"))
    damaged = experiment.status(data=data)
    assert len(damaged.sessions) == 4 and "missing from what is owed" in damaged.suspect[0]
    assert valid_subjects(undamaged)


def test_status_names_a_session_that_was_copied_by_hand(data):
    play(quick.triangles(3), data)
    for path in list(data.rglob("sub-007_*")):
        copy = data / str(path.relative_to(data)).replace("ses-1", "ses-2")
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, copy)
    assert experiment.status(data=data).suspect == [f"{COPIES}. See 007/1, 007/2."]


@pytest.mark.parametrize("protocol", [quick.triangles(40, payment={"error_cost_cents": 30}), quick.tokens(9)])
def test_the_quick_summary_equals_a_replay_of_every_trial(data, protocol):
    def careless(trials, rng):
        played = quick.guesser(trials, rng)
        return played.assign(choice=played["choice"].where(rng.random(len(played)) > 0.2))

    experiment.simulate(protocol, careless, participants=3, data=data, seed=1)
    shutil.copytree(data / "sub-sim001", data / ".Trash/sub-sim001")
    summaries = experiment.summarise(data)
    for summary in summaries:
        files = SessionFiles(data, summary.participant, 1, protocol.task)
        progress, _ = replay(files, saved_task(files))
        expected = (progress.finished, progress.bonus_cents, progress.main_correct / progress.main_trials)
        assert (summary.trials, summary.bonus_cents, summary.accuracy) == expected
        with summary.log.open("a") as log:
            log.write("n/a\tn/a\t8")
    assert experiment.summarise(data) == summaries
    assert experiment.status(data=data).owed.endswith("for 3 simulated sessions")
