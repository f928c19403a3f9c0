import itertools

import numpy as np
import pandas as pd
import pytest

from hazardlab import analysis
from hazardlab.analysis.tokens.success import SECTIONS, success_probability

HELD = {"constant_threshold": 1, "sensory_noise": 1, "motor_noise": 3, "lapse": 0.1}


def results_of(tokens_by_condition, people=8):
    """Everyone chooses the side that leads at a set jump."""
    rng, rows = np.random.default_rng(0), []
    for person, (condition, token), _ in itertools.product(
        range(people), tokens_by_condition.items(), range(40)
    ):
        jumps = "".join(rng.choice(["L", "R"], 15))
        choice = "right" if jumps[:token].count("R") > token / 2 else "left"
        rows.append((f"p{person}", len(rows) + 1, condition, jumps, choice, token))
    trials = pd.DataFrame(
        rows, columns=["participant", "trial", "condition", "jumps", "choice", "decision_token"]
    )
    return analysis.fit(trials, "constant", fix=HELD, jobs=1)


def test_the_probability_is_a_count_over_every_ending():
    results = results_of({"slow": 11}, people=1)
    chances = []
    for trial in results.units["p0", "slow"].itertuples():
        endings = [trial.jumps[:11] + "".join(rest) for rest in itertools.product("LR", repeat=4)]
        chances.append(np.mean([ending.count(trial.choice[0].upper()) > 7 for ending in endings]))
    table = success_probability(results)
    assert table[["n", "p_success"]].to_numpy().tolist() == [[40, pytest.approx(np.mean(chances))]]
    assert all(ax.has_data() for ax in SECTIONS[0].figure(table, results).axes)


@pytest.mark.parametrize(
    ("fast", "said"), [(3, "It was lower in fast"), (7, "not significant"), (13, "It was higher in fast")]
)
def test_a_difference_is_claimed_only_where_there_is_one(fast, said):
    results = results_of({"slow": 7, "fast": fast})
    assert said in SECTIONS[0].finding(success_probability(results), results)
