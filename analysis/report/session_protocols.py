"""The protocols and the study file that a data directory saved with the analysed sessions."""

import re
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from hazardlab.analysis.results import Results
from hazardlab.analysis.study_logs import find_studies
from hazardlab.analysis.tables.logs import bids_folders, logged_task, named_identity
from hazardlab.protocols.common import Protocol
from hazardlab.protocols.errors import UserError
from hazardlab.protocols.loading import load_protocol
from hazardlab.protocols.study import Study

SESSION_KEY = ["participant", "session"]
SEED_LINE = re.compile(rb"^seed: *(\d+)\s*$", re.MULTILINE)


class SessionProtocols(NamedTuple):
    variants: list[Protocol]  # distinct apart from their seeds
    # A row per analysed session. `variant` indexes `variants`; it and `seed` are missing without a protocol.
    sessions: pd.DataFrame

    @property
    def missing_count(self) -> int:
        return int(self.sessions["variant"].isna().sum())


def read_session_protocols(results: Results) -> SessionProtocols:
    """Parses each variant once, because parsing YAML for every session of a large study is slow."""
    trials = pd.concat(table[SESSION_KEY] for table in results.units.values())
    sessions = trials.drop_duplicates(ignore_index=True).astype("str")
    log_paths = _find_logs(results)
    variants: list[Protocol] = []
    variant_indices: dict[bytes, int] = {}
    saved = {}
    for index, participant, session in sessions.itertuples():
        if (log_path := log_paths.get((participant, session))) is None:
            continue
        protocol_path = _get_protocol_path(log_path)
        try:
            content = protocol_path.read_bytes()
            if (settings := SEED_LINE.sub(b"", content)) not in variant_indices:
                variants.append(load_protocol(protocol_path))
                variant_indices[settings] = len(variants) - 1
        except (OSError, UserError):  # the Methods count such sessions
            continue
        seed = SEED_LINE.search(content)
        saved[index] = (variant_indices[settings], seed[1].decode() if seed else None)
    columns = pd.DataFrame(list(saved.values()), list(saved), ["variant", "seed"])
    return SessionProtocols(variants, sessions.join(columns))


def read_studies(results: Results) -> list[Study]:
    """The study files of the data directories, whether or not their analysis was applied."""
    try:
        return list(find_studies((), results.dataset).values())
    except UserError:  # only a run with --no-declared gets this far with an unreadable study file
        return []


def _find_logs(results: Results) -> dict[tuple[str, str], Path]:
    """Each log's path, by participant and session."""
    paths = [path for path in map(Path, results.dataset.inputs) if logged_task(path) == results.task.name]
    return {
        (labels["participant"], labels["session"]): path
        for path, labels in zip(paths, map(named_identity, paths), strict=True)
    }


def _get_protocol_path(log_path: Path) -> Path:
    data_directory = bids_folders(log_path)[-1]
    path = data_directory / "sourcedata" / log_path.absolute().relative_to(data_directory)
    return path.with_name(f"{path.name.rpartition('_events')[0]}_protocol.yaml")
