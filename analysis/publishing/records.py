"""The JSON file in a results folder that says which command wrote which files."""

import hashlib
import json
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

from hazardlab.analysis.publishing.paths import make_paths_relative


class Record(NamedTuple):
    command: str
    outputs: Mapping[str, str | None]  # each file's SHA-256, if it was recorded
    made_from: Mapping[str, str] = {}  # for files that are slow to write, a digest of all that went into each
    has_failures: bool = False


def checksum(path: Path) -> str:
    status = path.stat()
    return _checksum(path.resolve(), status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


@lru_cache(maxsize=4096)  # a table of gigabytes is checked before the work and again after it
def _checksum(path: Path, *version: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def write_record(path: Path, record: Record, about: Mapping[str, object]) -> None:
    content = {**make_paths_relative(about), "hazardlab_command": record.command, "outputs": record.outputs}
    if record.made_from:
        content["made_from"] = record.made_from
    path.write_text(json.dumps(content, indent=2, default=str) + "\n", encoding="utf-8")


def read_record(path: Path) -> Record | None:
    """None if there is no such file, or if it is someone else's."""
    try:
        content = json.loads(path.read_bytes())
        if "hazardlab_command" in content:
            record = Record(
                content["hazardlab_command"], content["outputs"], dict(content.get("made_from", {}))
            )
        else:
            record = _from_first_release(content, path.parent)
        outputs = {name: digest for name, digest in record.outputs.items() if _stays_inside(name)}
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        return None
    return record._replace(outputs={**outputs, path.name: None}, has_failures=bool(content.get("failures")))


def _stays_inside(name: str) -> bool:
    path = PureWindowsPath(name)  # which takes both kinds of slash
    return bool(path.parts) and not path.anchor and ".." not in path.parts


def _from_first_release(content: Any, out: Path) -> Record:
    """Version 0.1.0 named no command, and listed only some of its files."""
    if "hazardlab_version" in content:
        return Record("thresholds", dict.fromkeys([*content["files"], "solved-scenario.yaml"]))
    if "hazardlab" not in content["versions"] or "failures" not in content:
        raise ValueError("not ours")
    if "protocol" in content:
        names = ["parameters.csv", "summary.csv", "confusion.csv", "fits.csv", "report.html"]
        for figure in ("parameter_recovery", "confusion"):
            names += [f"figures/{figure}.png", f"figures/{figure}.pdf"]
        return Record("recover", dict.fromkeys(names))
    listing = out / ".report-files"
    report = [listing.name, *listing.read_text(encoding="utf-8").split()] if listing.exists() else []
    return Record("fit", dict.fromkeys(["fits.csv", "trials.csv", *report]))
