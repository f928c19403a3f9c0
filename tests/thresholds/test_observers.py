import numpy as np
import pytest
from scipy import stats

from hazardlab.analysis.thresholds import (
    EvidenceScenario,
    Observer,
    compare_observers,
    load_scenario,
    make_observers,
    simulate_observer,
)
from hazardlab.protocols.scenario import Observers

RISE = load_scenario("observers-rise")


def rate_of(trials):
    return trials["payoff"].sum() / (trials["response_time"] + 1).sum()


@pytest.mark.parametrize(
    ("name", "published"), [("observers-rise", [4.38, 3.33, 4.10]), ("observers-fall", [5.33, 5.28, 5.06])]
)
def test_without_noise_the_tuned_observers_earn_at_least_the_published_rates(name, published):
    scenario = load_scenario(name)
    rates = [rate_of(simulate_observer(scenario, o, trials=40_000, seed=1)) for o in make_observers(scenario)]
    assert rates[0] == pytest.approx(published[0], abs=0.05)
    assert rates[0] == max(rates)
    assert (np.array(rates) > np.array(published) - 0.05).all()


@pytest.mark.parametrize("rise_s", [0.2, 1.5])
def test_the_normative_observer_wins_without_noise_when_evidence_is_slow(rise_s):
    reward = [{"from": 0, "value": 3}, {"from": rise_s, "value": 8}]
    scenario = EvidenceScenario(reward=reward, quality=1, step_s=0.02, observers={})
    played = [simulate_observer(scenario, o, trials=100_000, seed=1) for o in make_observers(scenario)]
    assert scenario.deadline_step * 0.02 == pytest.approx(max(1, 2 * rise_s))
    assert rate_of(played[0]) > max(map(rate_of, played[1:])) - 0.005


def test_the_published_heuristics_earn_the_published_rates():
    constant, urgency = Observer("constant", 5), Observer("urgency", 0.744 / 3, time_constant_s=0.1)
    assert rate_of(simulate_observer(RISE, constant, trials=40_000, seed=1)) == pytest.approx(3.33, abs=0.04)
    assert rate_of(simulate_observer(RISE, urgency, trials=40_000, seed=1)) == pytest.approx(4.10, abs=0.04)


def test_sensory_noise_grows_with_the_root_of_time():
    trials = simulate_observer(RISE, Observer("constant", np.inf), sensory_noise=4, trials=40_000, seed=1)
    assert (trials["response_time"] == 1).all()
    assert trials["correct"].mean() == pytest.approx(stats.norm.cdf(5 / np.sqrt(10 + 16)), abs=0.006)


def test_motor_noise_is_redrawn_into_the_trial_and_decides_the_reward():
    at_once = Observer("constant", 0)
    trials = simulate_observer(RISE, at_once, motor_noise_s=0.6, seed=1)
    assert stats.kstest(trials["response_time"], stats.truncnorm(0, 1 / 0.6, scale=0.6).cdf).pvalue > 0.01
    reward = np.where(trials["response_time"] >= 0.5, 8, 3) * trials["correct"]
    np.testing.assert_allclose(trials["payoff"], reward - trials["response_time"])


def test_the_noisy_urgency_observer_matches_a_step_by_step_simulation():
    rng, trials, tau, noise = np.random.default_rng(3), 10_000, 0.2, 0.1
    y, estimate, times = np.zeros(trials), np.zeros(trials), np.ones(trials)
    for time in 0.005 * np.arange(1, 201):
        y += rng.normal(5 * 0.005, np.sqrt(10 * 0.005), trials)
        for _ in range(5):
            estimate += ((1 / (1 + np.exp(-y)) - 0.5 - estimate) * 0.001) / tau
            estimate += rng.normal(0, noise * np.sqrt(0.001), trials) / tau
        times[(times == 1) & (time * abs(estimate) >= 0.2)] = time
    observer = Observer("urgency", 0.2, time_constant_s=tau)
    simulated = simulate_observer(RISE, observer, sensory_noise=noise, seed=1)["response_time"]
    assert stats.ks_2samp(simulated.round(6), times.round(6)).pvalue > 0.01


def test_the_comparison_covers_every_observer_and_level():
    fixed = {"constant_threshold": 5, "urgency_threshold": 0.25, "urgency_time_constant_s": 0.1}
    scenario = RISE.model_copy(update={"observers": Observers(noise_levels=[0, 1], count=10, **fixed)})
    comparison = compare_observers(scenario)
    rates = comparison.reward_rates.set_index(["observer", "noise_level"])["reward_rate"]
    for observer in comparison.observers:
        noisiest = simulate_observer(scenario, observer, sensory_noise=5, motor_noise_s=0.25, seed=1)
        assert rates[observer.name, 1] == pytest.approx(rate_of(noisiest), abs=0.1)
        assert rates[observer.name, 0] > rates[observer.name, 1]
    totals = comparison.response_times.groupby(["observer", "noise_level"])["probability"].sum()
    np.testing.assert_allclose(totals, np.ones(6))
