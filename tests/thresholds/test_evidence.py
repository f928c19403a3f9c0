import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hazardlab.analysis.thresholds import EvidenceScenario, evidence_motif_map, solve_evidence
from hazardlab.protocols.errors import UserError

REFERENCE = Path(__file__).parent / "reference"
GAUSSIAN = json.loads((REFERENCE / "gaussian_cases.json").read_text())
CASES = {case["id"]: case for case in GAUSSIAN["cases"]}
STEP = 0.005


def schedule(values, times=(0, 0.5)):
    return [{"from": time, "value": value} for time, value in zip(times, values, strict=True)]


def scenario_of(case):
    return EvidenceScenario(
        reward=schedule(case["reward"], [STEP * step for step in case["reward_from_step"]]),
        quality=schedule(case["m"], [STEP * step for step in case["m_from_step"]]),
        horizon_s=5,
        report_until_s=5,
    )


def by_step(changes):
    values = np.empty(1001)
    for change in changes:
        values[round(change.start / STEP) :] = change.value
    return values


def simulate(scenario, lower, upper, trials=60_000):
    """The reward rate and its standard error, from trials played with a hidden side."""
    rng = np.random.default_rng(1)
    rewards, qualities = by_step(scenario.reward), by_step(scenario.quality)
    side, y = rng.choice([-1, 1], trials), np.zeros(trials)
    payoffs, times = [], []
    for step in range(1001):
        stops = ((lower[step] <= abs(y)) & (abs(y) <= upper[step])) | (step == 1000)
        correct = np.where(y[stops] >= 0, 1, -1) == side[stops]
        payoffs.append(np.where(correct, rewards[step], scenario.error_reward) - scenario.cost * step * STEP)
        times.append(np.full(len(correct), step * STEP + scenario.inter_trial_s))
        side, y = side[~stops], y[~stops]
        y = y + rng.normal(side * qualities[step] * STEP, np.sqrt(2 * qualities[step] * STEP))
    payoff, time = np.concatenate(payoffs), np.concatenate(times)
    rate = payoff.sum() / time.sum()
    return rate, (payoff - rate * time).std() / time.mean() / np.sqrt(trials)


def propagate(scenario, lower, upper, spacing=0.02):
    """The reward rate without sampling error: the belief's distribution carried forward, given side +1."""
    rewards, qualities = by_step(scenario.reward), by_step(scenario.quality)
    y, jumps = spacing * np.arange(-900, 901), spacing * np.arange(-100, 101)
    mass, correct, payoff, time = (y == 0) * 1.0, (1 + np.sign(y)) / 2, 0, 0
    for step in range(1001):
        inside = np.minimum(abs(y) - lower[step] if lower[step] else np.inf, upper[step] - abs(y))
        stopped = mass * (inside / spacing + 0.5).clip(0, 1)
        payoff += stopped @ (correct * rewards[step] + (1 - correct) * scenario.error_reward)
        time += stopped.sum() * step * STEP
        kernel = np.exp(-((jumps - qualities[step] * STEP) ** 2) / (4 * qualities[step] * STEP))
        mass = np.convolve(mass - stopped, kernel / kernel.sum(), "same")
        if mass.sum() < 1e-9:
            break
    return (payoff - scenario.cost * time) / (time + scenario.inter_trial_s)


@pytest.mark.parametrize("name", CASES)
def test_agrees_with_the_reference(name):
    policy = solve_evidence(scenario_of(CASES[name]))
    expected = pd.read_csv(REFERENCE / "gaussian_thresholds.csv")[name]
    assert policy.reward_rate == pytest.approx(CASES[name]["rho_precise"], abs=1e-5)
    np.testing.assert_allclose(policy.threshold[:201], expected, atol=5e-4)
    assert policy.motif == CASES[name]["motif"]


@pytest.mark.parametrize("name", CASES)
def test_simulated_trials_earn_the_claimed_rate(name):
    scenario = scenario_of(CASES[name])
    policy = solve_evidence(scenario)
    rate, error = simulate(scenario, policy.threshold, policy.upper_threshold)
    assert abs(rate - policy.reward_rate) < 3.5 * error


@pytest.mark.parametrize("name", CASES)
def test_no_perturbed_policy_earns_more(name):
    scenario = scenario_of(CASES[name])
    policy = solve_evidence(scenario)
    best, steps = policy.threshold, np.arange(1001)
    earned = propagate(scenario, best, policy.upper_threshold)
    assert earned == pytest.approx(policy.reward_rate, abs=2e-4)
    for other in (0.9 * best, 1.1 * best):
        assert propagate(scenario, other, policy.upper_threshold) < earned - 2e-4
    wobble = 1 + 0.2 * np.sin(steps / 10)
    for other in (
        best * wobble,
        best / wobble,
        best.clip(max=3),
        best[(steps - 5).clip(0)],
        np.roll(best, -5),
    ):
        assert propagate(scenario, other, policy.upper_threshold) < earned + 1e-5


def test_a_confident_observer_may_wait_where_a_doubtful_one_commits():
    quality = schedule([5, 0.5], [0, 0.2])
    scenario = EvidenceScenario(
        reward=schedule([5, 8]), quality=quality, cost=4, horizon_s=5, report_until_s=5
    )
    policy = solve_evidence(scenario)
    band = np.isfinite(policy.upper_threshold)
    assert band.sum() > 20
    assert (policy.threshold[band] < policy.upper_threshold[band]).all()
    earned = propagate(scenario, policy.threshold, policy.upper_threshold)
    assert earned == pytest.approx(policy.reward_rate, abs=2e-4)
    assert propagate(scenario, policy.threshold, np.full(1001, np.inf)) < earned - 5e-5


def test_small_steps_approach_the_continuous_solution():
    expected = GAUSSIAN["continuous_time_static_check"]
    policy = solve_evidence(EvidenceScenario(reward=5, quality=5, step_s=0.0005))
    overshoot = 0.5826 * np.sqrt(2 * 5 * 0.0005)  # Siegmund's correction for sampling in steps
    assert policy.threshold[0] + overshoot == pytest.approx(expected["theta"], abs=1e-3)
    assert policy.reward_rate == pytest.approx(expected["rho"], abs=1e-3)


def test_a_wait_for_the_stimulus_is_the_same_as_a_longer_pause():
    delayed = solve_evidence(EvidenceScenario(reward=5, quality=schedule([0, 5], [0, 0.1]), cost=0))
    paused = solve_evidence(EvidenceScenario(reward=5, quality=5, inter_trial_s=1.1, cost=0))
    assert delayed.reward_rate == pytest.approx(paused.reward_rate, abs=1e-5)


def test_a_gap_in_the_evidence_earns_the_claimed_rate():
    quality = schedule([5, 0, 5], [0, 0.1, 0.15])
    scenario = EvidenceScenario(reward=5, error_reward=-5, quality=quality, horizon_s=5, report_until_s=5)
    policy = solve_evidence(scenario)
    rate, error = simulate(scenario, policy.threshold, policy.upper_threshold)
    assert abs(rate - policy.reward_rate) < 3.5 * error


def test_without_a_horizon_slow_decisions_are_not_cut_short():
    slow = EvidenceScenario(reward=5, quality=0.5, cost=0.1, inter_trial_s=10, step_s=0.05)
    fast = EvidenceScenario(reward=5, quality=5)
    assert solve_evidence(slow).reward_rate == pytest.approx(solve_evidence(fast).reward_rate / 10, abs=1e-6)


def test_asks_for_a_horizon_when_waiting_never_ends():
    with pytest.raises(UserError, match="Set horizon_s"):
        solve_evidence(EvidenceScenario(reward=1, error_reward=-50, quality=schedule([1, 0]), step_s=0.1))


@given(st.floats(1, 10), st.floats(1, 10), st.floats(0.5, 10), st.floats(0.01, 100))
def test_the_unit_of_payoff_does_not_change_the_policy(before, after, quality, unit):
    plain = solve_evidence(EvidenceScenario(reward=schedule([before, after]), quality=quality, step_s=0.02))
    scaled = solve_evidence(
        EvidenceScenario(
            reward=schedule([before * unit, after * unit]), quality=quality, cost=unit, step_s=0.02
        )
    )
    assert scaled.reward_rate == pytest.approx(plain.reward_rate * unit, rel=1e-7)
    np.testing.assert_allclose(scaled.threshold, plain.threshold, atol=1e-5)


@given(st.floats(1, 10), st.floats(0.5, 5), st.booleans())
def test_the_threshold_anticipates_a_change_of_quality(worse, gain, improves):
    qualities = [worse, worse + gain][:: 1 if improves else -1]
    policy = solve_evidence(EvidenceScenario(reward=5, quality=schedule(qualities), step_s=0.02))
    assert policy.motif == ("rising" if improves else "falling")
    assert (policy.threshold[24] > policy.threshold[0]) == improves


def test_the_map_orders_the_motifs_by_the_size_of_the_change():
    table = evidence_motif_map(EvidenceScenario(reward=schedule([3, 8]), quality=5, map={"points": 10}))
    row = table[table["before"] == 6].sort_values("after", ascending=False)
    assert row["motif"].unique().tolist() == ["i", "ii", "iii", "iv", "v"]
    worth_waiting = table["after"] - table["before"] > (1 + table["reward_rate"]) / 2
    assert worth_waiting[table["motif"] == "i"].all()
    assert row.set_index("after")["reward_rate"][5] == pytest.approx(CASES["rc_6_5"]["rho_precise"], abs=1e-5)
