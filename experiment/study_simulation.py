"""A whole study played by simulated people, who are enrolled as real ones would be."""

import typing
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from hazardlab.experiment.records.data_kind import reserve_directory
from hazardlab.experiment.records.dataset import SessionFiles, claim, write_whole
from hazardlab.experiment.records.locks import tables_lock
from hazardlab.experiment.simulation import free_labels, write_session
from hazardlab.experiment.studies.attendance import bids_cells, read_enrolled
from hazardlab.experiment.studies.enrolment import places_held, record
from hazardlab.experiment.studies.study_copy import adopt, check_variable_names, refuse_edited
from hazardlab.experiment.task import Row, task_class
from hazardlab.protocols.errors import UserError
from hazardlab.protocols.log_format import MISSING
from hazardlab.protocols.study import MAX_PARTICIPANTS, Study, StudySource, load_study
from hazardlab.protocols.study_folder import PARTICIPANT_ID, SESSION_ID, TRUE_PARAMETERS
from hazardlab.protocols.study_variables import Levels, combinations
from hazardlab.stimuli.assignment import Assignment, resolved_protocols, schedule
from hazardlab.stimuli.seeds import given_or_fresh, session_seed


class KnownPlayer(typing.Protocol):
    """A player that knows its own parameters."""

    @property
    def values(self) -> Mapping[str, float]: ...

    @property
    def description(self) -> str: ...

    def __call__(self, trials: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame: ...


People = Callable[[list[Levels], np.random.Generator], Sequence[KnownPlayer]]


def simulate_study(
    study: StudySource,
    people: People,
    *,
    data: str | Path,
    participants: int | None = None,
    seed: int | None = None,
) -> pd.DataFrame:
    """Fill a study's open places with simulated people, and return their true parameters by session.

    Those are also saved, in sourcedata/true_parameters.tsv and in each session's sidecar.

    Parameters
    ----------
    study
        A study, its YAML file, or the name of a bundled one.
    people
        What `analysis.expected_people(study)` returns: given the groups and conditions of a person's
        sessions, it draws a player for each.
    data
        The data directory. One with real participants is refused.
    participants
        How many each cell has in the end, in place of the study's number.
    seed
        Fresh unless given, and always recorded.

    Examples
    --------
    >>> people = analysis.expected_people("crossover")
    >>> truth = experiment.simulate_study("crossover", people, data="simulated")
    """
    study, data, seed = load_study(study), Path(data), given_or_fresh(seed)
    check_variable_names(study)
    if data.exists():  # before any message that would suggest amending a real study
        with tables_lock(data):
            reserve_directory(data, "simulated", free_labels(data, 1))
    refuse_edited(study, data)
    assignments = _open_places(
        study, data, study.participants if participants is None else participants, seed
    )
    with tables_lock(data):
        adopt(study, data, "simulated")
    done: dict[str, Assignment] = {}
    truth: list[Row] = []
    try:
        for label, assignment in zip(free_labels(data, len(assignments)), assignments, strict=True):
            with claim(data, label, "simulated"):
                truth += _play_person(study, assignment, people, data, label, seed)
            done[label] = assignment
    finally:  # the tables are written once, and after Ctrl-C too
        with tables_lock(data):
            record(data, done)
            _save_truth(truth, data / TRUE_PARAMETERS)
    return pd.DataFrame(truth)


def _open_places(study: Study, data: Path, places: int | None, seed: int) -> list[Assignment]:
    if places is None:
        raise UserError("The study does not say how many participants it has. Add --participants N.")
    cells = combinations(study.groups)
    if not 1 <= places * len(cells) <= MAX_PARTICIPANTS:
        raise UserError(f"Simulate 1 to {MAX_PARTICIPANTS // len(cells):,} participants in each cell.")
    allocation = places_held(study, data, read_enrolled(study, data).values())
    rng, assignments = np.random.default_rng(seed), []
    while short := [cell for cell in cells if allocation.size(cell) < places]:
        assignments.append(allocation.draw(min(short, key=allocation.size), rng))
        allocation.add(assignments[-1])
    if not assignments:
        raise UserError(
            f"{data}: each cell has its {places:,} participants already. Choose another --data folder, or "
            "ask for more with --participants."
        )
    return assignments


def _play_person(
    study: Study, assignment: Assignment, people: People, data: Path, label: str, seed: int
) -> list[Row]:
    kind, conditions = task_class(study.protocol.task), schedule(study, assignment)
    own_seed = session_seed(seed, 0, label)
    players = people([assignment.groups | levels for levels in conditions], np.random.default_rng(own_seed))
    protocols = resolved_protocols(study, assignment, session_seed(seed, 1, label), kind.resolve)
    truth = []
    for number, (protocol, levels, player) in enumerate(zip(protocols, conditions, players, strict=True), 1):
        about = {"Simulation": player.description, "SimulationSeed": seed, "TrueValues": dict(player.values)}
        files = SessionFiles(data, label, number, protocol.task)
        write_session(kind(protocol), files, player, session_seed(own_seed, number, label), levels, **about)
        truth.append(
            {"participant": label, "session": number, **bids_cells(assignment), **levels, **player.values}
        )
    return truth


def _save_truth(truth: list[Row], path: Path) -> None:
    if not truth:
        return
    table = pd.DataFrame(truth)
    table.insert(0, PARTICIPANT_ID, "sub-" + table.pop("participant"))
    table.insert(1, SESSION_ID, "ses-" + table.pop("session").astype(str))
    if path.exists():
        table = pd.concat([pd.read_csv(path, sep="\t", dtype=str, keep_default_na=False), table])
    write_whole(path, table.to_csv(sep="\t", index=False, na_rep=MISSING, lineterminator="\n"))
