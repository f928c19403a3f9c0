import numpy as np
import pytest
from scipy.special import expit, logit

from hazardlab.analysis.thresholds import (
    EvidenceScenario,
    InferredRewardScenario,
    solve_evidence,
    solve_inferred_reward,
)
from hazardlab.analysis.thresholds.inferred_reward import thresholds_around_flips


def simulate(scenario, threshold_at, trials=150_000):
    """The reward rate and its standard error, with a hidden reward that flips and an exact filter."""
    rng, step = np.random.default_rng(2), scenario.step_s
    flip = (1 - np.exp(-2 * scenario.flip_rate * step)) / 2
    state, p_high, y = rng.choice([-1, 1], trials), np.full(trials, 0.5), np.zeros(trials)
    payoffs, times = [], []
    while len(y):
        stops, time = abs(y) >= threshold_at(p_high), len(times) * step
        reward = np.where(state[stops] > 0, scenario.high_reward, scenario.low_reward)
        payoffs.append(reward * expit(abs(y[stops])) - scenario.cost * time)
        times.append(np.full(len(reward), time + scenario.inter_trial_s))
        state, p_high, y = state[~stops], p_high[~stops], y[~stops]
        y = y + rng.normal(scenario.quality * step, np.sqrt(2 * scenario.quality * step), len(y))
        state = np.where(rng.random(len(y)) < flip, -state, state)
        information = min(scenario.reward_quality * step, 100)
        sample = rng.normal(state * information, np.sqrt(2 * information))
        p_high = expit(logit(p_high + flip * (1 - 2 * p_high)) + sample)
    payoff, time = np.concatenate(payoffs), np.concatenate(times)
    rate = payoff.sum() / time.sum()
    return rate, (payoff - rate * time).std() / time.mean() / np.sqrt(trials)


@pytest.mark.parametrize(
    "settings",
    [
        {"low_reward": 9, "high_reward": 9},
        {"reward_quality": 0},
        {"flip_rate": 10_000, "reward_quality": 1e-6},
    ],
)
def test_meets_the_known_reward_solver_when_nothing_can_be_learnt(settings):
    known = solve_evidence(EvidenceScenario(reward=9, quality=5, step_s=0.02))
    inferred = solve_inferred_reward(InferredRewardScenario(step_s=0.02, **settings))
    assert inferred.reward_rate == pytest.approx(known.reward_rate, abs=1e-6)
    assert inferred.threshold_at(0.5) == pytest.approx(known.threshold[0], abs=1e-4)


def test_meets_the_known_reward_solver_when_the_reward_is_shown_and_stays():
    inferred = solve_inferred_reward(InferredRewardScenario(flip_rate=0, reward_quality=np.inf, step_s=0.02))
    for p_high, reward in ((0, 8), (1, 10)):
        # Time has the same price in both problems when cost plus reward rate is equal.
        price, cost = 1 + inferred.reward_rate, 1
        for _ in range(12):
            known = solve_evidence(EvidenceScenario(reward=reward, quality=5, cost=cost, step_s=0.02))
            cost = price - known.reward_rate
        assert inferred.threshold_at(p_high) == pytest.approx(known.threshold[0], abs=1e-4)


@pytest.mark.parametrize(("low_reward", "reward_quality"), [(8, 5), (3, 1), (3, 20), (5, np.inf)])
def test_simulated_trials_earn_the_claimed_rate_and_other_policies_less(low_reward, reward_quality):
    scenario = InferredRewardScenario(low_reward=low_reward, reward_quality=reward_quality, step_s=0.02)
    policy = solve_inferred_reward(scenario)
    rate, error = simulate(scenario, policy.threshold_at)
    assert abs(rate - policy.reward_rate) < 3.5 * error
    for other in (
        lambda p_high: 0.8 * policy.threshold_at(p_high),
        lambda p_high: 1.25 * policy.threshold_at(p_high),
        lambda p_high: policy.threshold_at(1 - p_high),
    ):
        rate, error = simulate(scenario, other, trials=50_000)
        assert rate < policy.reward_rate + 2 * error


def test_the_threshold_follows_the_expected_reward_across_a_flip():
    scenario = InferredRewardScenario(reward_quality=50, step_s=0.02)
    policy = solve_inferred_reward(scenario)
    assert (np.diff(policy.threshold) < 0).all()
    for flip, course in thresholds_around_flips(scenario, policy).groupby("flip"):
        change = course["expected_reward"].iloc[-1] - course["expected_reward"].iloc[0]
        assert change * (1 if flip == "rise" else -1) > 1.5
        assert course["threshold"].corr(course["expected_reward"]) < -0.99
