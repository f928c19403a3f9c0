"""Sessions at or below chance stay out of the hierarchical model."""

import numpy as np
import pandas as pd
import pytest
from populations import TASK, simulate
from scipy.stats import binomtest

from hazardlab import analysis
from hazardlab.analysis.population.chance import find_chance_sessions
from hazardlab.protocols.errors import UserError

OPPOSITE = {"left": "right", "right": "left"}


@pytest.mark.parametrize("trial_count", [20, 99, 100, 400])
def test_the_rule_is_a_one_sided_binomial_test_from_100_trials(trial_count):
    counts = np.arange(trial_count + 1)
    choices = np.where(np.arange(trial_count) < counts[:, None], "left", "right")
    trials = pd.DataFrame({"participant": counts.repeat(trial_count).astype(str), "choice": choices.ravel()})
    found = find_chance_sessions(TASK, trials.assign(session="1", source="left", x=1.0))
    if trial_count < 100:
        expected = [k for k in counts if 2 * k <= trial_count]
    else:
        expected = [k for k in counts if binomtest(k, trial_count, alternative="greater").pvalue > 0.05]
    assert found["participant"].astype(int).tolist() == expected


def reverse_keys(trials, *participants):
    is_reversed = trials["participant"].isin(participants) & (trials["session"] == "2")
    return trials.assign(choice=trials["choice"].mask(is_reversed, trials["choice"].map(OPPOSITE)))


def test_a_session_with_reversed_keys_is_named_and_changes_no_effect():
    trials, _ = simulate("memoryless", {}, 8, 100, seed=1)
    without = trials[(trials["participant"] != "p001") | (trials["session"] != "2")]
    found, expected = (
        analysis.fit(table, "memoryless", formulas="lapse ~ group", jobs=1)
        for table in (reverse_keys(trials, "p001"), without)
    )
    pd.testing.assert_frame_equal(found.effects, expected.effects)
    assert found.exclusions[["participant", "session", "rule"]].to_numpy().tolist() == [
        ["p001", "2", "chance"]
    ]
    assert "(by group: control 0 of 8, patient 1 of 8): p001/2." in " ".join(found.notes)
    assert expected.exclusions.empty


def test_without_sources_the_stars_show_reversed_keys():
    trials, _ = simulate("memoryless", {}, 8, 100, seed=1)
    found = find_chance_sessions(TASK, reverse_keys(trials, "p003").drop(columns="source"))
    assert found[["participant", "session"]].to_numpy().tolist() == [["p003", "2"]]


def test_a_refusal_that_follows_from_the_exclusion_names_it():
    trials, _ = simulate("memoryless", {}, 8, 100, seed=1)
    trials = reverse_keys(trials[trials["session"] == "2"], "p001", "p003")
    with pytest.raises(UserError, match=r"only 2 participants.*at or below chance.*p001/2 and p003/2"):
        analysis.fit(trials, "memoryless", formulas="lapse ~ group", jobs=1)
