"""Sessions played by a model, through the sequences, payment rules and log writer of real ones."""

import itertools
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from hazardlab.experiment.playing import play_session
from hazardlab.experiment.records.conditions import checked_conditions, log_columns_of, record_conditions
from hazardlab.experiment.records.dataset import MAX_SESSION, SessionFiles, check_label, claim, sessions_of
from hazardlab.experiment.records.log import SessionLog
from hazardlab.experiment.records.sessions import next_session
from hazardlab.experiment.studies.study_copy import refuse_outside_study
from hazardlab.experiment.task import Player, Task, task_class
from hazardlab.protocols import load_protocol
from hazardlab.protocols.errors import UserError
from hazardlab.protocols.loading import ProtocolSource
from hazardlab.protocols.study import MAX_PARTICIPANTS
from hazardlab.protocols.study_folder import ASSIGNMENTS, PARTICIPANT_ID, read_keyed_rows
from hazardlab.protocols.study_variables import Levels
from hazardlab.stimuli.seeds import given_or_fresh, session_seed


def simulate(
    protocol: ProtocolSource,
    player: Player,
    *,
    participants: int = 1,
    sessions: int = 1,
    data: str | Path,
    seed: int | None = None,
    labels: Sequence[str] | None = None,
    description: str = "",
    conditions: Mapping[str, object] | None = None,
) -> list[Path]:
    """Write simulated sessions to the BIDS folder `data`, and return their events files.

    Parameters
    ----------
    protocol
        A protocol, its YAML file, or the name of a bundled one. A seed in it fixes everyone's stimuli.
    player
        `player(trials, rng)` gets a session's planned trials, and returns a row of responses for each.
    participants
        How many. They get the first free labels of sim001, sim002 and so on.
    sessions
        For each participant.
    data
        The data directory. One with real participants is refused.
    seed
        Fresh unless given, and always recorded.
    labels
        In place of the free ones. A participant who has sessions already gets further ones.
    description
        Of the player, for the sidecar.
    conditions
        A level for each name, which is recorded for every session.

    Examples
    --------
    >>> player = analysis.make_player("ideal")
    >>> experiment.simulate("triangles-5x400", player, participants=5, data="simulated")
    """
    protocol, data, seed = load_protocol(protocol), Path(data), given_or_fresh(seed)
    if not (1 <= participants <= MAX_PARTICIPANTS and 1 <= sessions <= MAX_SESSION):
        raise UserError(f"Simulate 1 to {MAX_PARTICIPANTS:,} participants and 1 to {MAX_SESSION:,} sessions.")
    if labels is not None and participants not in (1, len(labels)):
        raise UserError(f"{len(labels)} labels for {participants} participants. Give one label each.")
    for label in labels or ():
        check_label(label)
    kind, written = task_class(protocol.task), []
    levels = checked_conditions(conditions, log_columns_of(protocol))
    refuse_outside_study(data, protocol.task)
    for index, label in enumerate(free_labels(data, participants) if labels is None else labels):
        # Seeds do not depend on which labels happened to be free.
        identity = label if labels else f"#{index}" if index else ""
        with claim(data, label, "simulated"):
            first, earlier = next_session(data, label, protocol.task, None, simulated=True)
            for number in range(first.session, first.session + sessions):
                own_seed = session_seed(seed, number, identity)
                task = kind(
                    kind.resolve(protocol, own_seed if protocol.seed is None else protocol.seed, earlier)
                )
                earlier.append(task.protocol)
                files = SessionFiles(data, label, number, protocol.task)
                write_session(
                    task, files, player, own_seed, levels, Simulation=description, SimulationSeed=seed
                )
                written.append(files.events)
    return written


def write_session(
    task: Task[Any], files: SessionFiles, player: Player, seed: int, conditions: Levels, **status: Any
) -> None:
    rows = play_session(task, files, player, np.random.default_rng(seed))
    record_conditions(files, conditions, durable=False)
    log = SessionLog(files, task, durable=False)
    log.create(Simulated=True, **status)
    log.append(rows)
    log.update(Complete=True, Ending="finished")


def free_labels(data: Path, count: int) -> list[str]:
    taken = read_keyed_rows(data / ASSIGNMENTS, PARTICIPANT_ID)
    labels = (f"sim{number:03}" for number in itertools.count(1))
    return list(
        itertools.islice(
            (label for label in labels if label not in taken and not sessions_of(data, label)), count
        )
    )
