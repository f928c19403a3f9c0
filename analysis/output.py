"""The tables and the provenance of a results folder."""

import hashlib
import platform
import re
from dataclasses import asdict, replace
from datetime import UTC, datetime
from pathlib import Path

import pandas as pd
import pyarrow
import pyarrow.csv

from hazardlab.analysis.fitting.executors import code_version
from hazardlab.analysis.fitting.store import LIBRARIES
from hazardlab.analysis.options import Options
from hazardlab.analysis.publishing.folder import Draft
from hazardlab.analysis.results import Results

# A cell that starts like a formula, unless it is only a number.
FORMULA = re.compile(r"[=@\t\r]|[+-].*[^0-9.eE+-]|[+-].*[^eE][+-]")
POPULATION_TABLES = ("effects", "cells", "pooled", "draws", "evidence")


def as_text_only(table: pd.DataFrame) -> pd.DataFrame:
    """An apostrophe keeps a spreadsheet from running a cell as a formula."""
    texts = [name for name, kind in table.dtypes.items() if not pd.api.types.is_numeric_dtype(kind)]
    risky = [
        name for name in texts if any(FORMULA.match(str(cell)) for cell in table[name].unique().tolist())
    ]
    table = table.assign(**{str(name): table[name].map(_disarm, na_action="ignore") for name in risky})
    return table.rename(columns=_disarm)


def _disarm(cell: object) -> str:
    return f"'{cell}" if FORMULA.match(str(cell)) else str(cell)


def write_csv(table: pd.DataFrame, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    as_text_only(table).to_csv(path, index=False)


def provenance(**about: object) -> dict[str, object]:
    """What every provenance.json starts with, and `about`."""
    versions = {"hazardlab": code_version(), "python": platform.python_version(), **LIBRARIES}
    return {"written": datetime.now(UTC).isoformat(timespec="seconds"), "versions": versions, **about}


def fit_provenance(results: Results, **further_options: object) -> dict[str, object]:
    options = {"models": list(results.models), **asdict(results.options), **further_options}
    return provenance(
        task=results.task.name,
        simulated=results.simulated,
        inputs=[{"path": path, "sha256": digest} for path, digest in results.dataset.inputs.items()],
        options={name: value for name, value in options.items() if name != "progress"},
        seed=results.options.seed,
        notes=results.notes,
        failures=results.failures,
        declared=_declared(results),
    )


def _declared(results: Results) -> dict[str, object] | None:
    declaration = results.declaration
    if declaration is None:
        return None
    return {
        "study": declaration.study,
        "primary": declaration.primary._asdict() if declaration.primary else None,
        "rules": declaration.rules,
        "changes": declaration.changes,
        "departures": declaration.departures,
    }


def result_names(options: Options) -> list[str]:
    """The files that `write_results` makes."""
    tables = ("fits", "trials", *POPULATION_TABLES) if options.formulas else ("fits", "trials")
    return [f"{name}.csv" for name in tables]


def write_results(results: Results, draft: Draft) -> None:
    folder, made_from = draft.folder, _trials_made_from(results)
    write_csv(results.fits, folder / "fits.csv")
    if not (made_from and draft.reuse("trials.csv", made_from)):
        _write_trials(results, folder / "trials.csv")
    if results.populations:
        for name in POPULATION_TABLES:
            write_csv(getattr(results, name), folder / f"{name}.csv")


def record_destination(results: Results, draft: Draft) -> Results:
    """After publishing: `options.out` names the directory with these results, and the notes any other."""
    options = replace(results.options, out=draft.destination)
    return replace(results, options=options, notes=[*results.notes, *draft.notes])


def _trials_made_from(results: Results) -> str | None:
    """None if a fit is not stored, since then nothing says that it is the same as last time."""
    digests = [fit.digest for fit in results.found.values()]
    layout = (results.per, list(results.dataset.trials.dtypes.items()))
    return hashlib.sha256(repr((digests, layout)).encode()).hexdigest() if all(digests) else None


def _write_trials(results: Results, path: Path) -> None:
    """One fit at a time, because the whole table can have tens of millions of rows."""
    with path.open("wb") as file:
        for index, key in enumerate(results.found):
            table = as_text_only(results.predictions(*key))
            if index == 0:
                file.write(table.head(0).to_csv(index=False, lineterminator="\n").encode())
            cells = pyarrow.Table.from_pandas(table, preserve_index=False, nthreads=1)
            pyarrow.csv.write_csv(cells, file, pyarrow.csv.WriteOptions(include_header=False))
