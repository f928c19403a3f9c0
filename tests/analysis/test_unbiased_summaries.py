"""No statistic depends on dropping estimates from one end, and no failed fit changes the best model."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import quick
from reports import finding
from scipy import stats
from scipy.special import expit
from studies import table

from hazardlab import analysis
from hazardlab.analysis import triangles
from hazardlab.analysis.report.medians import describe_bounds
from hazardlab.analysis.results import Unsupported
from hazardlab.analysis.summaries.comparison import best_model, best_models, scores
from hazardlab.analysis.summaries.halves import split_halves
from hazardlab.analysis.summaries.limits import is_wide_interval, person_estimates, unexplained
from hazardlab.analysis.summaries.signed_rank import signed_rank
from hazardlab.analysis.task import find_task
from hazardlab.analysis.triangles.logistic import logistic_fit
from hazardlab.analysis.triangles.paper.null_adaptivity import compute_excess_adaptivity
from hazardlab.analysis.triangles.trade_offs import count_at_bound

BLOCKS = {"count": 2, "trials_per_block": 60, "hazard_rates": [0.1, 0.9], "shuffle": False}
PROTOCOL = quick.triangles(
    blocks=BLOCKS, difficulties=[{"d_prime": 2, "correct_gain_cents": 1}], feedback={"mode": "full"}
)
IDEAL = {"adaptivity": 1, "default_hazard": 0.5, "choice_noise": 0.01, "lapse": 0.001}


@pytest.fixture(scope="module")
def results():
    trials = table(values=[IDEAL | {"choice_noise": 0.4}] * 5, sessions=2, protocol=PROTOCOL)
    return analysis.fit(trials, ["memoryless", "fixed", "descriptive"], jobs=1)


def replace_adaptivity(results, wide_count):
    """Estimates of −2 (the lower bound), −1, 0, 1 and 2, of which the lowest have wide intervals."""
    found = dict(results.found)
    for index, (unit, fit) in enumerate(results.of("descriptive").items()):
        value = index - 2.0
        interval = (-2, 3) if index < wide_count else (value - 0.1, value + 0.1)
        found[unit, "descriptive"] = replace(
            fit,
            values=fit.values | {"adaptivity": value},
            intervals={"adaptivity": interval},
            at_bound=("adaptivity",) if index == 0 else (),
        )
    return replace(results, found=found)


@pytest.mark.parametrize(
    ("wide_count", "expected"), [(0, [-2, -1, 0, 1, 2]), (1, [-2, -1, 0, 1, 2]), (2, [])]
)
def test_a_parameters_estimates_are_used_together_or_not_at_all(results, wide_count, expected):
    estimates = person_estimates(replace_adaptivity(results, wide_count), "descriptive")
    assert estimates["adaptivity"].dropna().tolist() == expected


def test_a_precise_lapse_rate_near_zero_is_not_a_wide_interval():
    lapse = find_task("tokens").model("constant").parameter("lapse")
    assert not is_wide_interval(lapse, 0, 0.07) and is_wide_interval(lapse, 0, 0.4)


def test_estimates_at_a_bound_are_counted(results):
    changed = replace_adaptivity(results, 0)
    assert "at a bound of its range in 1 of 5 fits" in describe_bounds(changed, "descriptive", ["adaptivity"])
    assert describe_bounds(changed, "descriptive", ["lapse"]) == ""
    assert count_at_bound(changed, ("adaptivity", "complexity")) == 1
    assert count_at_bound(changed, ("lapse", "complexity")) == 0


def test_a_half_excludes_only_the_participants_that_all_trials_exclude(results):
    half = split_halves(results, ["memoryless"]).first
    one_key = replace(half, units={unit: trials.assign(choice="left") for unit, trials in half.units.items()})
    assert unexplained(one_key) == unexplained(results) == {}


@pytest.mark.parametrize("size", [3, 6, 9, 20, 60])
def test_the_signed_rank_test_matches_scipy_and_its_interval(size):
    rng = np.random.default_rng(size)
    for _ in range(40):
        values = rng.exponential(size=size) - rng.uniform(0.2, 1)
        assert signed_rank(values).p == pytest.approx(stats.wilcoxon(values).pvalue)
        for test in (signed_rank(values), signed_rank(-values), signed_rank(values.round())):
            assert (test.p < 0.05) == (test.pseudomedian_low > 0 or test.pseudomedian_high < 0)


def test_the_hodges_lehmann_interval_ends_where_scipy_starts_to_reject():
    values = np.random.default_rng(0).normal(size=12)
    test = signed_rank(values)
    for end, outwards in ((test.pseudomedian_low, -1e-9), (test.pseudomedian_high, 1e-9)):
        assert stats.wilcoxon(values - end - outwards).pvalue < 0.05
        assert stats.wilcoxon(values - end + outwards).pvalue >= 0.05


def test_switch_curve_midpoints_with_open_intervals_are_kept():
    rng = np.random.default_rng(0)
    fits = []
    for _ in range(200):  # at a low hazard rate, little evidence favours a switch
        evidence = rng.normal(np.where(rng.random(100) < 0.05, 2, -2), 2)
        fits.append(logistic_fit(evidence, rng.random(100) < 0.1 + 0.8 * expit(1.2 * (evidence - 1))))
    fits = pd.DataFrame(fits)
    assert fits["open_interval"].sum() >= 20 and fits["midpoint"].notna().all()
    assert fits["midpoint"].median() == pytest.approx(1, abs=0.25)


@pytest.mark.parametrize("seed", range(3))
def test_predicted_accuracy_does_not_depend_on_the_few_stars_at_one_rate(seed):
    fitted = analysis.fit(
        table(values=[IDEAL], protocol=PROTOCOL, seed=seed), "descriptive", fix=IDEAL, seed=seed
    )
    accuracies = triangles.predicted_accuracy(fitted).groupby("hazard")["accuracy"].mean()
    # With feedback and d′ = 2, the ideal observer's accuracy has a closed form, equal at both rates.
    expected = 0.9 * stats.norm.cdf(1 + np.log(9) / 2) + 0.1 * stats.norm.cdf(1 - np.log(9) / 2)
    assert accuracies.tolist() == pytest.approx([expected] * 2, abs=0.005)


def test_the_null_estimate_removes_the_upward_bias_of_adaptivity_on_easy_trials():
    easy = quick.triangles(
        blocks=BLOCKS, difficulties=[{"d_prime": 5, "correct_gain_cents": 1}], feedback={"mode": "full"}
    )
    fitted = analysis.fit(table(values=[{"adaptivity": 0}] * 40, protocol=easy), "descriptive", jobs=1)
    excess, failures = compute_excess_adaptivity(fitted)
    assert not failures and len(excess) == 40
    assert abs(excess.median()) < 0.1 < fitted.fits["adaptivity"].median()


@pytest.mark.parametrize(
    ("estimate_offset", "excess_offset", "is_claimed"),
    [(5, 5, True), (5, 0, False), (0, 5, False), (5, -5, False)],
)
def test_adaptation_is_claimed_only_if_both_tests_agree(results, estimate_offset, excess_offset, is_claimed):
    values = np.linspace(-1, 1, 8)
    row = signed_rank(values + estimate_offset)._asdict() | {
        "participants": 8,
        "above_zero": 8,
        "intervals_above_zero": 0,
    }
    row |= {f"excess_{name}": value for name, value in signed_rank(values + excess_offset)._asdict().items()}
    assert ("Participants adapted" in finding(results, "adaptation", pd.DataFrame([row]))) == is_claimed


def remove_fits(results, model, participants):
    found = {
        key: fit for key, fit in results.found.items() if key[1] != model or key[0][0] not in participants
    }
    return replace(results, found=found)


@pytest.mark.parametrize("failed_count", [1, 4, 5])
def test_a_failed_fit_leaves_the_best_model_undetermined(results, failed_count):
    assert best_model(results) == "descriptive"
    failed = remove_fits(results, "descriptive", results.participants[:failed_count])
    with pytest.raises(Unsupported, match=r"descriptive \(for p1.* failed"):
        best_model(failed)
    assert list(best_models(failed)) == [(label,) for label in results.participants[failed_count:]]
    selection = analysis.model_comparison(failed)[["best", "tied_best", "frequency", "protected_exceedance"]]
    assert selection.isna().all(axis=None)
    assert "fitted best" not in finding(failed, "model_comparison")
    with pytest.raises(Unsupported, match="failed"):
        analysis.cross_validation(failed)


def test_a_participant_with_one_failed_condition_has_no_score():
    trials = table(values=[IDEAL] * 2, sessions=2, protocol=PROTOCOL)
    fitted = analysis.fit(trials, ["memoryless", "fixed"], per="session", jobs=1)
    found = {key: fit for key, fit in fitted.found.items() if key != (("p1", "2"), "fixed")}
    assert scores(fitted).values.index.tolist() == ["p1", "p2"]
    assert scores(replace(fitted, found=found)).values.index.tolist() == ["p2"]
