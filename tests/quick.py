"""Protocols with hardly any waiting, and readers of what a session leaves. The benchmarks use them too."""

import json

import numpy as np
import pandas as pd

from hazardlab.protocols import TokensProtocol, TrianglesProtocol
from hazardlab.protocols.yaml_file import to_yaml


def triangles(trials=6, timing=None, **changes):
    """Two blocks of `trials`, and nothing before them but one page."""
    settings = {
        "task": "triangles",
        "blocks": {"trials_per_block": trials},
        "practice": {"count": 0},
        "animation": {"hazard_rates": []},
        "texts": {"instructions": []},
        "timing": {"feedback_s": 0.01, "gap_s": 0.01, "break_every_trials": None} | (timing or {}),
    }
    return TrianglesProtocol(**settings | changes)


def tokens(trials=2, timing=None, **changes):
    """Two baseline trials, then a slow and a fast block of at most `trials`."""
    settings = {
        "task": "tokens",
        "blocks": {
            "conditions": ["slow", "fast"],
            "correct_per_block": trials,
            "max_trials_per_block": trials,
        },
        "baseline": {"trials": 2, "shortest_wait_s": 0.01, "longest_wait_s": 0.02},
        "practice_trials": 0,
        "timing": {"inter_trial_s": 0.04, "feedback_s": 0.02} | (timing or {}),
    }
    return TokensProtocol(**settings | changes)


def save(protocol, folder):
    path = folder / "protocol.yaml"
    path.write_text(to_yaml(protocol), encoding="utf-8")
    return path


def guesser(trials, rng):
    choices = rng.choice(["left", "right"], len(trials))
    return pd.DataFrame({"choice": choices, "decision_token": np.full(len(trials), 7)})


def read_log(path):
    return pd.read_csv(path, sep="\t", na_values="n/a", keep_default_na=False)


def journal(files):
    return [json.loads(line) for line in files.journal.read_text().splitlines()]
