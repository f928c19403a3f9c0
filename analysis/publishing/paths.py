"""Making the paths in a provenance record relative, because absolute ones reveal the user's name."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from hazardlab.analysis.tables.logs import bids_folders


def make_paths_relative(content: Mapping[str, object]) -> dict[str, object]:
    """Remove the leading directories from absolute paths, including those quoted in notes and failures.

    A path in the working directory becomes relative to it. Any other keeps only its name, or its path from
    the name of its BIDS dataset onwards.
    """
    paths = [Path(text) for text in _iterate_strings(content) if os.path.isabs(text)]  # noqa: PTH117
    prefixes = sorted(map(str, _find_prefixes(paths)), key=len, reverse=True)
    alternatives = "|".join(re.escape(prefix.rstrip(os.sep) + os.sep) for prefix in prefixes)
    pattern = re.compile(rf"""(?<![^\s'"`(=])(?:{alternatives})(?=\S)""")
    directories = {str(Path.home()): "~", str(Path.cwd()): "."}

    def convert(value: object) -> object:
        if isinstance(value, str | Path):
            return directories.get(str(value)) or pattern.sub("", str(value))
        if isinstance(value, Mapping):
            return {key: convert(item) for key, item in value.items()}
        return [convert(item) for item in value] if isinstance(value, list | tuple) else value

    return {key: convert(value) for key, value in content.items()}


def _find_prefixes(paths: Iterable[Path]) -> set[Path]:
    home, working_directory = Path.home(), Path.cwd()
    is_project = working_directory not in home.parents
    external = [path for path in paths if not (is_project and path.is_relative_to(working_directory))]
    directories = [bids_folders(path) for path in external]
    dataset_roots = {chain[-1] for chain in directories if len(chain) > 1}
    prefixes = {parent for chain in directories for parent in (chain[-1], *chain[-1].parents)}
    return (prefixes - dataset_roots) | {home, working_directory}


def _iterate_strings(value: object) -> Iterator[str]:
    if isinstance(value, str | Path):
        yield str(value)
    elif isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _iterate_strings(item)
