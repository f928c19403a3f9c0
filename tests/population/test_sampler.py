"""The sampler's parts, against finite differences, ArviZ and closed forms."""

from dataclasses import replace

import numpy as np
import pytest
from arviz_stats.base import array_stats
from hypothesis import given
from hypothesis import strategies as st
from populations import TASK, simulate
from scipy import stats
from scipy.signal import lfilter

from hazardlab.analysis.model import Model
from hazardlab.analysis.options import Options
from hazardlab.analysis.parameters import NO_LINK, Parameter, Prior
from hazardlab.analysis.population import sampler as sampler_module
from hazardlab.analysis.population.density import compute_gradients, evaluate_people, evaluate_population
from hazardlab.analysis.population.design import split_into_cells
from hazardlab.analysis.population.diagnostics import diagnose_draws
from hazardlab.analysis.population.emulator import build_scale_tables
from hazardlab.analysis.population.evidence import solve_bridge
from hazardlab.analysis.population.levels import sum_over_levels
from hazardlab.analysis.population.likelihoods import ExactLikelihood
from hazardlab.analysis.population.posterior import matched_people
from hazardlab.analysis.population.sampler import Standard
from hazardlab.analysis.tables.adapting import Reading
from hazardlab.analysis.tables.reading import read_dataset

DESCRIPTIVE = TASK.model("descriptive")


def run_briefly(trials, formulas):
    """With the least work that the sampler ever does."""
    dataset = read_dataset(trials, Reading())
    design, parts = split_into_cells(dataset, dataset.trials, formulas)
    with matched_people(TASK, DESCRIPTIVE, design, parts, Options(jobs=1)) as (sampler, _):
        return sampler.run(Standard(2, 0, 10))


def test_the_gradient_equals_finite_differences(monkeypatch):
    """With a missing session, SDs by group, and a parameter that has no conditions."""
    targets, rng = [], np.random.default_rng(0)
    monkeypatch.setattr(
        sampler_module, "estimate_evidence", lambda target, *_: (targets.append(target) or 0, 0)
    )
    trials, _ = simulate(DESCRIPTIVE, {}, 8, 100, seed=1)
    trials = trials[(trials["participant"] != "p002") | (trials["session"] == "1")]
    run_briefly(trials, ["adaptivity ~ group + drug", "choice_noise ~ group"])
    (target,) = targets

    def compute_log_density(point, noise):
        population = evaluate_population(target, point)
        return population.log_weight + evaluate_people(target, population, noise, False).log_ratios.sum()

    point, noise = 0.5 * rng.standard_normal(len(target.reference_mean)), rng.standard_normal((2 * 7 + 4, 8))
    population = evaluate_population(target, point)
    people = evaluate_people(target, population, noise, True)
    by_point, by_noise = compute_gradients(target, point, noise, population, people)
    point_steps, noise_steps = 1e-5 * np.eye(point.size), 1e-5 * np.eye(noise.size).reshape(-1, *noise.shape)
    steps = [(step, 0) for step in point_steps] + [(0, step) for step in noise_steps]
    expected = [
        (compute_log_density(point + a, noise + b) - compute_log_density(point - a, noise - b)) / 2e-5
        for a, b in steps
    ]
    assert [*by_point, *by_noise.ravel()] == pytest.approx(expected, rel=0.01, abs=0.003)


def test_the_emulation_error_shows_an_emulator_with_too_few_evaluations(monkeypatch):
    trials, _ = simulate(DESCRIPTIVE, {}, 8, 400, seed=1, drugs=("none",))
    errors = []
    for point_count in (32, 2):
        monkeypatch.setattr(sampler_module, "POINTS_PER_PARAMETER", point_count)
        errors.append(run_briefly(trials, ["adaptivity ~ group"]).diagnostics["emulation_error"].max())
    assert errors[0] < 0.1 < errors[1]


def test_an_emulator_matches_the_likelihood_at_fresh_points_and_has_no_distant_peak():
    truth = {"adaptivity": {"sd_participant": 0}, "choice_noise": {"sd_participant": 0}}
    trials, values = simulate(DESCRIPTIVE, truth, 1, 400, seed=1, drugs=("none",))
    free, rng = DESCRIPTIVE.parameters, np.random.default_rng(0)
    exact, emulated = (
        ExactLikelihood(DESCRIPTIVE, TASK.prepare(trials), free, {}, build_scale_tables(free))
        for _ in range(2)
    )
    centre, sds = values[[parameter.name for parameter in free]].to_numpy(), np.array([0.2, 0.1, 0.2, 0.7])
    trained, fresh = centre + sds * rng.standard_normal((2, 256, 4))
    emulated.train(trained, 256, rng)
    is_likely = exact(fresh) > exact(fresh).max() - 4
    assert np.abs(emulated(fresh) - exact(fresh))[is_likely].mean() < 0.05
    distant = centre + 20 * sds * rng.standard_normal((2000, 4))
    assert emulated(distant).max() < exact(trained).max() + 2


@given(st.integers(0, 10**6), st.floats(0, 0.9), st.sampled_from([0, 0.5]), st.sampled_from([1, 3]))
def test_the_diagnostics_equal_those_of_arviz(seed, autocorrelation, shift, scale):
    chains = lfilter([1], [1, -autocorrelation], np.random.default_rng(seed).standard_t(5, (4, 1000)))
    chains[0] = scale * chains[0] + shift * chains.std()
    found = diagnose_draws(chains)
    assert found.r_hat == pytest.approx(array_stats.rhat(chains), abs=1e-6)
    assert found.ess == pytest.approx(array_stats.ess(chains, method="bulk"), rel=0.05)
    assert found.ess_tail == pytest.approx(
        array_stats.ess(chains, method="tail", prob=(0.05, 0.95)), rel=0.05
    )
    if shift or scale > 1:
        assert found.r_hat > 1.01


def test_the_sum_over_levels_equals_the_likelihood_averaged_over_the_error():
    parameter = Parameter("size", (0, 10), (2, 8), levels=(1, 2, 3, 7), prior=Prior(NO_LINK, 5, 4))

    def evaluate(points):
        nearest = np.abs(points[:, [1]] - parameter.levels).argmin(axis=1)
        return np.array([-3.0, 0.0, -2.0, -1.0])[nearest] - points[:, 0] ** 2

    points = np.column_stack([np.linspace(-1, 1, 30), np.linspace(0, 8, 30)])
    errors = np.outer(0.4 * stats.norm.ppf((np.arange(20_000) + 0.5) / 20_000), [0, 1])
    expected = [np.log(np.exp(evaluate(point + errors)).mean()) for point in points]
    assert sum_over_levels(evaluate, points, 1, parameter) == pytest.approx(expected, abs=0.005)
    dense = replace(parameter, levels=tuple(np.linspace(0, 8, 60)))
    assert sum_over_levels(lambda rows: 0 * rows[:, 0], points, 1, dense) == pytest.approx(0, abs=1e-4)


def test_an_emulator_of_a_narrow_curved_ridge_gets_no_false_peak():
    class Ridge(Model):
        name, parameters = "ridge", tuple(Parameter(name, (-10, 10), (-1, 1)) for name in "abc")

        def log_probabilities(self, data, values):
            a, b, c = (values[name] for name in "abc")
            return np.array([-(a**2 + c**2) / 2 - 50 * (b - a - 0.2 * np.sin(2 * c)) ** 4])

    for seed in range(5):
        rng, free = np.random.default_rng(seed), Ridge.parameters
        exact, emulated = (ExactLikelihood(Ridge(), None, free, {}, build_scale_tables(free)) for _ in "ab")
        draws = rng.standard_normal((500, 3)) * [1, 0.2, 1]
        draws[:, 1] += draws[:, 0] + 0.2 * np.sin(2 * draws[:, 2])
        emulated.train(draws, 48, rng)
        emulated.train(draws, 48, rng)
        points = rng.uniform(-5, 5, (20_000, 3))
        weights = np.exp(emulated(points))
        assert weights @ (exact(points) < -12) < 0.02 * weights.sum()


def test_chains_that_never_move_fail_both_diagnostics():
    found = diagnose_draws(np.arange(4.0)[:, None].repeat(100, axis=1))
    assert found.r_hat > 2 and found.ess < 10


def test_the_bridge_finds_a_normalising_constant_within_its_stated_error():
    rng, target, reference = np.random.default_rng(0), stats.norm(1.5, 0.6), stats.norm()
    scores = []
    for _ in range(200):
        draws = target.rvs((4, 64), rng), reference.rvs(256, rng)
        estimate, error = solve_bridge(*(target.logpdf(x) - 300 - reference.logpdf(x) for x in draws))
        scores.append((estimate + 300) / error)
    assert abs(np.mean(scores)) < 0.3 and 0.8 < np.std(scores) < 1.2
