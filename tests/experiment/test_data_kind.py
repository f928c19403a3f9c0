"""Simulated and real participants never share a data directory."""

import shutil

import pytest
import quick
import study_files
from fake_rig import FakeRig
from study_files import recorded

from hazardlab import analysis, experiment
from hazardlab.experiment.records.data_kind import KIND_FILE
from hazardlab.experiment.records.dataset import claim
from hazardlab.experiment.records.keyed_tables import put_rows
from hazardlab.protocols.errors import UserError
from hazardlab.protocols.study_folder import PARTICIPANTS, PLATFORM_IDS

PROTOCOL, PATIENT = quick.triangles(3), {"group": "patient"}


@pytest.fixture
def study(tmp_path):
    return study_files.study(tmp_path, participants=2, simulate_with="memoryless")


def simulate_study(study, data):
    experiment.simulate_study(study, analysis.expected_people(study), data=data, participants=1, seed=1)


def merge_from(write):
    def merge(study, data):
        write(study, data.with_name("source"))
        experiment.relabel(source=data.with_name("source"), data=data)

    return merge


def join_in_browser(_study, data):
    """The server stores the platform ID before it claims the participant."""
    put_rows(data / PLATFORM_IDS, "participant_id", {"w1": {"platform_id": "5f01"}})
    with claim(data, "w1"):
        pass


REAL_WRITERS = {
    "run": lambda study, data: FakeRig(data).run(PROTOCOL),
    "run uncalibrated": lambda study, data: FakeRig(data, measured=False).run(study, conditions=PATIENT),
    "enrol": lambda study, data: experiment.enrol(study, "007", data=data, conditions=PATIENT),
}
REAL_WRITERS["merge"] = merge_from(REAL_WRITERS["enrol"])
SIMULATED_WRITERS = {
    "simulate": lambda study, data: experiment.simulate(
        quick.tokens(), quick.guesser, labels=["x"], data=data
    ),
    "simulate study": simulate_study,
    "merge": merge_from(simulate_study),
}


@pytest.mark.parametrize("has_kind_file", [True, False])
@pytest.mark.parametrize("first", ["run", "run uncalibrated", "enrol", "merge", "browser"])
def test_a_real_directory_refuses_every_simulation(tmp_path, study, first, has_kind_file):
    data = tmp_path / "data"
    (REAL_WRITERS | {"browser": join_in_browser})[first](study, data)
    shutil.rmtree(tmp_path / "source", ignore_errors=True)
    if not has_kind_file:
        (data / KIND_FILE).unlink()
    before = recorded(data)
    for write in SIMULATED_WRITERS.values():
        with pytest.raises(UserError, match="is for real participants"):
            write(study, data)
    assert recorded(data) == before


@pytest.mark.parametrize("has_kind_file", [True, False])
@pytest.mark.parametrize("first", SIMULATED_WRITERS)
def test_a_simulated_directory_refuses_every_real_participant(tmp_path, study, first, has_kind_file):
    data = tmp_path / "data"
    SIMULATED_WRITERS[first](study, data)
    shutil.rmtree(tmp_path / "source", ignore_errors=True)
    if not has_kind_file:
        (data / KIND_FILE).unlink()
    before = recorded(data)
    for write in REAL_WRITERS.values():
        with pytest.raises(UserError, match="has simulated participants"):
            write(study, data)
    assert recorded(data) == before
    with pytest.raises(UserError, match="has simulated participants"):
        join_in_browser(study, data)


@pytest.mark.parametrize(("first", "second"), [("real", "simulated"), ("simulated", "real")])
def test_a_session_reserves_the_directory_before_it_has_files(tmp_path, first, second):
    with (
        claim(tmp_path, "a", first),
        pytest.raises(UserError, match="participants"),
        claim(tmp_path, "b", second),
    ):
        pass


def test_a_simulation_that_failed_leaves_the_directory_usable(rig):
    with pytest.raises(UserError, match="The player"):
        experiment.simulate(PROTOCOL, lambda trials, rng: quick.guesser(trials[:1], rng), data=rig.data)
    assert rig.run(PROTOCOL).complete


def test_a_participants_table_filled_in_advance_counts_as_real(tmp_path, study):
    put_rows(tmp_path / "data" / PARTICIPANTS, "participant_id", {"007": PATIENT})
    with pytest.raises(UserError, match="is for real participants"):
        simulate_study(study, tmp_path / "data")


def test_a_directory_that_is_already_mixed_opens_continues_and_can_be_separated(tmp_path, rig):
    rig.run(PROTOCOL)
    experiment.simulate(PROTOCOL, quick.guesser, data=tmp_path / "simulated")
    shutil.copytree(tmp_path / "simulated", rig.data, dirs_exist_ok=True)
    (rig.data / KIND_FILE).unlink()
    assert "relabel --from" in experiment.status(data=rig.data).suspect[0]
    assert FakeRig(rig.data).run(PROTOCOL).session == 2
    with pytest.raises(UserError, match="relabel --from"):
        FakeRig(rig.data, participant="008").run(PROTOCOL)
    before = recorded(rig.data)
    result = experiment.relabel(source=rig.data, data=tmp_path / "real")
    assert [new for _, new in result.moved] == ["007/1", "007/2"] and "Only the real" in result.notes[0]
    assert FakeRig(tmp_path / "real", participant="008").run(PROTOCOL).complete
    assert recorded(rig.data) == before


def test_previews_and_simulated_people_are_rehearsed_from_two_directories(tmp_path):
    plan = {"model": "memoryless", "formulas": ["sensory_noise ~ group"]}
    study = study_files.study(tmp_path, within=None, protocol=study_files.informative(20), analysis=plan)
    directories = [tmp_path / "previews", tmp_path / "rehearsal"]
    FakeRig(directories[0], name="preview", measured=False).run(study, conditions=PATIENT)
    people = analysis.expected_people(study)
    experiment.simulate_study(study, people, data=directories[1], participants=3, seed=1)
    results = analysis.analyze(directories, out=tmp_path / "results", jobs=1).results
    assert results.declaration.is_rehearsal and results.fits["participant"].nunique() == 7
