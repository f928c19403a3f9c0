"""A data directory is for real participants or for simulated ones, never both."""

import json
import re
from collections.abc import Collection
from pathlib import Path
from typing import Any, Literal

from hazardlab.experiment.records.locks import LOCKS, is_running
from hazardlab.protocols.errors import UserError, quoted
from hazardlab.protocols.log_format import SIDECAR_KEY
from hazardlab.protocols.replacing import replacing
from hazardlab.protocols.study_folder import (
    ASSIGNMENTS,
    PARTICIPANT_ID,
    PARTICIPANTS,
    PLATFORM_IDS,
    read_keyed_rows,
)

DataKind = Literal["real", "simulated"]

# Reserves the directory before its first session exists, and saves reading every sidecar at each arrival.
KIND_FILE = Path("sourcedata/data_kind.txt")
SIMULATED_LABEL = re.compile(r"sim[0-9]{3,}")


def reserve_directory(data: Path, kind: DataKind, labels: Collection[str] = ()) -> None:
    """Refuse a directory of the other kind, or else mark it as this kind. The caller holds `tables_lock`.

    `labels` are the participants about to be written. In a directory that an earlier release mixed, the
    real participants that it already has may continue.
    """
    path = data / KIND_FILE
    marked_kind = path.read_text(encoding="utf-8").strip() if path.exists() else None
    if marked_kind == kind:
        return
    kinds = classify_participants(data)
    real = [label for label in kinds if kinds[label] == "real"]
    if kind == "simulated":
        listed = read_keyed_rows(data / PARTICIPANTS, PARTICIPANT_ID)
        is_prefilled = listed and not kinds and listed.keys().isdisjoint(labels)
        if real or is_prefilled or marked_kind == "real":
            example = f", such as {real[0]}" if real else ""
            raise UserError(
                f"{data} is for real participants{example}, so simulated sessions cannot be written there. "
                'Choose another directory, as in --data "simulated".'
            )
    elif len(real) < len(kinds) or (marked_kind == "simulated" and _has_running_session(data)):
        enrolled = read_keyed_rows(data / ASSIGNMENTS, PARTICIPANT_ID)
        continuing = {label for label in real if label in enrolled or (data / f"sub-{label}").exists()}
        if labels and continuing.issuperset(labels):
            return
        remedy = format_separation_advice(data) if continuing else "Choose another directory with --data."
        raise UserError(f"{data} has simulated participants, so real ones cannot be added there. {remedy}")
    with replacing(path) as partial:
        partial.write_text(f"{kind}\n", encoding="utf-8")


def classify_participants(data: Path) -> dict[str, DataKind]:
    """Everyone who has files or is enrolled. The label decides only for someone without a sidecar."""
    labels = [
        *(directory.name.removeprefix("sub-") for directory in sorted(data.glob("sub-*/"))),
        *read_keyed_rows(data / ASSIGNMENTS, PARTICIPANT_ID),
        *read_keyed_rows(data / PLATFORM_IDS, PARTICIPANT_ID),
    ]
    kinds: dict[str, DataKind] = {}
    for label in dict.fromkeys(labels):
        statuses = map(read_status, (data / f"sub-{label}").glob("ses-*/beh/*_events.json"))
        status = next(filter(None, statuses), None)
        is_simulated = status.get("Simulated") if status else SIMULATED_LABEL.fullmatch(label)
        kinds[label] = "simulated" if is_simulated else "real"
    return kinds


def read_status(sidecar: Path) -> dict[str, Any]:
    """Empty unless the file is a sidecar that hazardlab wrote."""
    try:
        return dict(json.loads(sidecar.read_bytes())[SIDECAR_KEY])
    except (OSError, ValueError, KeyError, TypeError):
        return {}


def format_separation_advice(data: Path) -> str:
    return (
        "To copy its real participants into a directory of their own: "
        f"hazardlab relabel --from {quoted(str(data))} --data {quoted(f'{data.resolve().name}-real')}"
    )


def _has_running_session(data: Path) -> bool:
    return any(is_running(data, lock.stem.removeprefix("sub-")) for lock in (data / LOCKS).glob("sub-*.lock"))
