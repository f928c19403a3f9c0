"""Simulated trials, and the files in which programs for experiments would save them."""

import csv
import json

import numpy as np
import pandas as pd
import pytest

from hazardlab.analysis.tables.adapting import Reading
from hazardlab.analysis.tables.reading import read_dataset
from hazardlab.protocols.errors import UserError, naming_flags

SETTINGS = {"separation": 16, "sigma": 6, "feedback": 0}
COMPARED = ["participant", "x", "hazard", "source", "choice"]
OTHER = {"left": "right", "right": "left"}


def stars(people=("p1", "p2"), sessions=1, hazards=(0.1, 0.9), block=20, seed=0):
    """People who choose the side of a noisy glimpse of the star, and miss every 17th trial."""
    rng, tables = np.random.default_rng(seed), []
    for person in people:
        for session in range(1, sessions + 1):
            hazard = np.repeat(hazards, block)
            sign = (-1) ** np.cumsum(rng.random(len(hazard)) < hazard)
            x = (8 * sign + 6 * rng.normal(size=len(hazard))).round(3)
            table = pd.DataFrame({"participant": person, "session": str(session), "x": x, "hazard": hazard})
            tables.append(
                table.assign(
                    trial=table.index + 1,
                    block=table.index // block + 1,
                    source=np.where(sign > 0, "right", "left"),
                    choice=np.where(x + 5 * rng.normal(size=len(x)) > 0, "right", "left"),
                    **SETTINGS,
                )
            )
    trials = pd.concat(tables, ignore_index=True)
    return trials.assign(choice=trials["choice"].mask(trials["trial"] % 17 == 0))


def read(sources, **options):
    with naming_flags():
        return read_dataset(sources, Reading(**options))


def refusal(sources, **options):
    try:
        read(sources, **options)
    except UserError as error:
        return str(error)
    raise AssertionError("It was read.")


def get_variable_error(dataset, name):
    with naming_flags(), pytest.raises(UserError) as error:
        dataset.check_variable(name)
    return str(error.value)


def saved(trials, path, **keywords):
    path.parent.mkdir(parents=True, exist_ok=True)
    trials.to_csv(path, index=False, **keywords)
    return path


def assert_trials(dataset, expected, columns=COMPARED):
    found, expected = dataset.trials[columns], expected[columns].reset_index(drop=True)
    pd.testing.assert_frame_equal(found, expected, check_dtype=False)


def _write(path, rows, encoding="utf-8", end="", **dialect):
    names = list(dict.fromkeys(name for row in rows for name in row))
    with path.open("a", encoding=encoding, newline="") as file:
        writer = csv.DictWriter(file, names, **dialect)
        writer.writeheader()
        writer.writerows(rows)
        file.write(end)


def psychopy_builder(trials, folder):
    """A file for each person, with rows for routines and loops, nested counters and trailing commas."""
    for person, own in trials.groupby("participant"):
        rows = [{"welcome.started": 0.02, "go.keys": "space"}]
        rows += [
            {"star_x": x, "side": "left", "practice.thisN": n, "key.keys": "left"}
            for n, x in enumerate((-7, 2))
        ]
        for block, part in own.groupby("block"):
            for n, trial in enumerate(part.itertuples()):
                answered = pd.notna(trial.choice)
                rows.append(
                    {
                        "star_x": trial.x,
                        "side": trial.source,
                        "hazard": trial.hazard,
                        "blocks.thisN": block - 1,
                    }
                    | {"trials.thisN": n, "key.keys": [trial.choice] if answered else "None"}
                    | {"key.rt": [0.4 + trial.Index / 997] if answered else ""}
                )
            rows.append({"hazard": part["hazard"].iloc[0], "blocks.thisN": block - 1, "rest.keys": "space"})
        about = {"participant": person, "session": "001", "expName": "stars", "frameRate": 59.95, "": ""}
        rows = [{name: "" for row in rows for name in row} | row | about for row in rows]
        _write(folder / f"{person}_stars_2026-01-05_10h02.csv", rows, "utf-8-sig")
        (folder / f"{person}_stars_2026-01-05_10h02.log").write_text("0.02 \tEXP \tCreated window")
    quitter = [{"welcome.started": 0.02, "participant": "p9", "session": "001", "": ""}]
    _write(folder / "p9_stars_2026-01-06_09h00.csv", quitter, "utf-8-sig")


def jspsych(trials, folder, suffix):
    """A record for each screen. Only the first has the participant, and instructions hold HTML."""
    for person, own in trials.groupby("participant"):
        rows = [
            {"trial_type": "survey-text", "response": {"age": "31"}, "subject": person},
            {
                "trial_type": "html-keyboard-response",
                "stimulus": '<p class="a">Look, then,\nif sure, press.</p>',
            },
        ]
        rows[1]["response"] = " "
        for trial in own.itertuples():
            rows.append(
                {"trial_type": "html-keyboard-response", "stimulus": "+", "response": None, "rt": None}
            )
            key = {"left": "f", "right": "j"}.get(trial.choice)
            rows.append(
                {"trial_type": "canvas-keyboard-response", "response": key, "rt": key and 400 + trial.Index}
                | {"x": trial.x, "source": trial.source, "hazard": trial.hazard}
            )
        rows = [row | {"trial_index": index, "time_elapsed": 900 * index} for index, row in enumerate(rows)]
        if suffix == ".json":
            (folder / f"{person}.json").write_text(json.dumps(rows, indent=1))
        else:
            texts = [
                {name: v if isinstance(v, str) else json.dumps(v) for name, v in row.items()} for row in rows
            ]
            _write(folder / f"{person}.csv", texts, quoting=csv.QUOTE_ALL)


def gorilla(trials, path):
    """Everyone in one file, with a row for each event and the trial's spreadsheet row on all of them."""
    rows = []
    for person, own in trials.groupby("participant"):
        events = [{"Trial Number": "BEGIN TASK"}]
        events.append({"Trial Number": 1, "Zone Type": "continue_button", "display": "instructions"})
        for trial in own.itertuples():
            shown = {"Trial Number": trial.trial, "display": "trial", "StarX": trial.x}
            shown |= {"ANSWER": trial.source, "hazard": trial.hazard}
            events.append(shown | {"Zone Type": "fixation", "Reaction Time": 499.9})
            if pd.notna(trial.choice):
                response = {"Zone Type": "response_keyboard", "Response": trial.choice}
            else:
                response = {"Zone Type": "timelimit_screen", "Timed Out": 1}
            events.append(shown | response | {"Reaction Time": 400.5 + trial.Index})
        events.append({"Trial Number": "END TASK"})
        about = {"Participant Private ID": person, "randomiser-x7k2": "AB"[len(rows) > 0]}
        rows += [{"Event Index": index} | about | event for index, event in enumerate(events, 1)]
    _write(path, rows, "utf-8-sig", end="END OF FILE\r\n")


def eprime(trials, path):
    """E-DataAid's export: UTF-16 under the file's name, with NULL rows for rests that take a block number."""
    rows = []
    for (person, block), part in trials.groupby(["participant", "block"]):
        about = {"ExperimentName": "stars", "Subject": person, "Session": 1}
        rows.append(about | {"Block": 2 * block - 1, "Procedure[Block]": "RestProc"})
        for n, trial in enumerate(part.itertuples(), 1):
            rows.append(
                about
                | {"Block": 2 * block, "Procedure[Block]": "BlockProc", "Trial": n, "StarX": trial.x}
                | {"Hazard": trial.hazard, "Star.CRESP": "12"[trial.source == "right"]}
                | {"Star.RESP": {"left": 1, "right": 2}.get(trial.choice, "")}
            )
    path.write_text("C:\\Experiments\\stars.emrg3\r\n", "utf-16")
    _write(path, rows, "utf-16-le", delimiter="\t", restval="NULL")
