import itertools
import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logit
from scipy.stats import binom

from hazardlab.analysis.thresholds import TokensScenario, solve_tokens, tokens_motif_map

CASES = json.loads((Path(__file__).parent / "reference" / "tokens_cases.json").read_text())["cases"]
LEADS = np.cumsum([(0, *jumps) for jumps in itertools.product((-1, 1), repeat=15)], axis=1)


def play_every_sequence(scenario, max_waiting_lead):
    seen = (abs(LEADS) > max_waiting_lead).argmax(axis=1)
    correct = (1 + np.sign(LEADS[np.arange(len(LEADS)), seen] * LEADS[:, -1])) / 2
    time = seen * scenario.jump_s
    payoff = correct * scenario.reward + (1 - correct) * scenario.error_reward - scenario.cost * time
    return payoff.sum() / (time + (15 - seen) * scenario.seconds_per_late_jump + scenario.inter_trial_s).sum()


@pytest.mark.parametrize("case", CASES)
def test_agrees_with_the_reference(case):
    policy = solve_tokens(TokensScenario(**{key: case[key] for key in ("condition", "reward", "cost")}))
    assert policy.reward_rate == pytest.approx(case["rho_exact"], abs=1e-12)
    assert policy.max_waiting_lead.tolist() == case["max_waiting_lead_exact"]
    assert policy.motif == case["motif_authors"]


@given(st.floats(0, 10), st.floats(0, 1), st.floats(0.001, 0.3))
def test_earns_the_claimed_rate_and_no_neighbouring_policy_earns_more(reward, cost, post_jump_s):
    scenario = TokensScenario(reward=reward, cost=cost, post_jump_s=post_jump_s)
    policy = solve_tokens(scenario)
    assert play_every_sequence(scenario, policy.max_waiting_lead) == pytest.approx(
        policy.reward_rate, abs=1e-10
    )
    for step, change in itertools.product(range(15), (-2, 2)):
        other = policy.max_waiting_lead + change * (np.arange(16) == step)
        assert play_every_sequence(scenario, other) < policy.reward_rate + 1e-10


@given(st.floats(0, 10), st.floats(0, 1), st.sampled_from(["slow", "fast"]))
def test_the_threshold_lies_midway_between_waiting_and_committing(reward, cost, condition):
    policy = solve_tokens(TokensScenario(reward=reward, cost=cost, condition=condition))
    for seen, threshold in enumerate(policy.threshold):
        right = np.arange(seen + 1)
        log_odds = abs(logit(binom.sf(7 - right, 15 - seen, 0.5)))
        waits = abs(2 * right - seen) <= policy.max_waiting_lead[seen]
        if waits.any():
            assert threshold == pytest.approx(
                (log_odds[waits].max() + log_odds[~waits].min(initial=np.inf)) / 2
            )
        else:
            assert threshold == 0


def test_the_map_is_made_of_single_solutions():
    table = tokens_motif_map(TokensScenario(condition="slow"))
    assert len(table) == 10_000
    assert set(table["motif"]) == {"i", "ii", "iii", "iv"}
    for row in table.sample(50, random_state=0).itertuples():
        policy = solve_tokens(TokensScenario(reward=row.reward, cost=row.cost))
        assert (policy.motif, policy.reward_rate) == (row.motif, row.reward_rate)
