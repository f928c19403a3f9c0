"""Profile intervals on likelihoods with steps, plateaus and separate modes."""

from dataclasses import replace

import numpy as np
import pytest
from easy_sessions import (
    add_intervals,
    get_values_just_outside,
    maximise_by_differential_evolution,
    simulate_participant,
)

from hazardlab.analysis.fitting.intervals import profile_intervals
from hazardlab.analysis.fitting.scan import Scan
from hazardlab.analysis.fitting.space import Space
from hazardlab.analysis.parameters import Parameter

SEARCH_TOLERANCE = 0.05  # nats
SQUARE = Space([Parameter(name, (0, 1), (0.2, 0.8)) for name in "ab"], {})


def find_interval(log_likelihood, best, space=SQUARE):
    scan = Scan(log_likelihood, space, [best], 2000, np.random.default_rng(0))
    return profile_intervals(log_likelihood, space, best, 0, scan)["a"]


def compute_gaussian(values, a, b):
    return -((values["a"] - a) ** 2 + (values["b"] - b) ** 2) / (2 * 0.02**2)


@pytest.mark.parametrize("index", range(2))
@pytest.mark.parametrize(
    ("task", "model"),
    [*(("triangles", name) for name in ("descriptive", "delta", "hgf", "bounded")), ("tokens", "constant")],
)
def test_a_value_just_outside_an_interval_lowers_the_log_likelihood_by_at_least_1_92(task, model, index):
    _, job = simulate_participant(task, model, seed=0, index=index)
    fit = add_intervals(job, job.run())
    drops = {
        (name, value): fit.log_likelihood - maximise_by_differential_evolution(job, fit, name, value)
        for name, value in get_values_just_outside(job, fit)
    }
    assert min(drops.values()) > 1.92 - SEARCH_TOLERANCE, drops


@pytest.mark.parametrize("index", range(3))
def test_an_interval_ends_at_the_documented_drop(index):
    _, job = simulate_participant("triangles", "descriptive", seed=1, index=index)
    fit = add_intervals(job, job.run())
    expected = 1.92 * (1 + 3 * len(fit.free) / (abs(fit.log_likelihood) + 20))
    refit = replace(job, fixed={"choice_noise": fit.intervals["choice_noise"][1]}).run()
    assert fit.log_likelihood - refit.log_likelihood == pytest.approx(expected, abs=0.1)


@pytest.mark.parametrize(("height", "expected_high"), [(-1, 0.8 + 0.02 * np.sqrt(2 * 0.92)), (-2.2, 0.339)])
def test_a_separate_mode_is_covered_only_if_it_is_within_1_92_of_the_peak(height, expected_high):
    def log_likelihood(values):
        return np.maximum(compute_gaussian(values, 0.3, 0.3), height + compute_gaussian(values, 0.8, 0.9))

    interval = find_interval(log_likelihood, {"a": 0.3, "b": 0.3})
    assert interval == pytest.approx((0.261, expected_high), abs=0.01)


def test_a_separate_mode_at_another_level_is_covered():
    space = Space([replace(SQUARE.free[0], levels=(0.1, 0.3, 0.5, 0.8, 0.9)), SQUARE.free[1]], {})

    def log_likelihood(values):
        return np.maximum(compute_gaussian(values, 0.3, 0.3), compute_gaussian(values, 0.8, 0.9) - 1)

    assert find_interval(log_likelihood, {"a": 0.3, "b": 0.3}, space) == (0.3, 0.8)


def test_a_plateau_just_above_the_threshold_is_covered():
    def log_likelihood(values):
        return np.maximum(compute_gaussian(values, 0.3, 0.3), np.where(values["a"] < 0.7, -1.9, -50))

    assert find_interval(log_likelihood, {"a": 0.3, "b": 0.3}) == pytest.approx((0, 0.7), abs=0.02)


def test_a_higher_peak_that_the_profiles_find_replaces_the_estimate():
    _, job = simulate_participant("triangles", "descriptive", seed=2, index=0)
    best, constrained = job.run(), replace(job, fixed={"adaptivity": -1.5}).run()
    assert constrained.log_likelihood < best.log_likelihood - 1
    corrected = add_intervals(job, replace(constrained, free=best.free))
    assert corrected.log_likelihood == pytest.approx(best.log_likelihood, abs=SEARCH_TOLERANCE)
    expected = job.model.predict(job.task.prepare(job.trials), corrected.values)["p_right"]
    np.testing.assert_array_equal(corrected.predictions["p_right"], expected)
