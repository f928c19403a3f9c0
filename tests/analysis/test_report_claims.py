"""The report's counts, sizes and cautions: each is there where it applies, and only there."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import quick
from reports import finding, section, with_variables
from scipy import stats
from scipy.special import expit
from studies import table

from hazardlab import analysis
from hazardlab.analysis import triangles
from hazardlab.analysis.fits import with_intervals
from hazardlab.analysis.report import methods
from hazardlab.analysis.report.analysis import say
from hazardlab.analysis.statistics import rho_interval
from hazardlab.analysis.summaries.signed_rank import signed_rank
from hazardlab.analysis.triangles import relations
from hazardlab.analysis.triangles.logistic import logistic_fit
from hazardlab.analysis.triangles.methods import procedure
from hazardlab.analysis.words import p_value

BLOCKS = {"count": 2, "trials_per_block": 300, "hazard_rates": [0.1, 0.9], "shuffle": False}


def trials_of(values, d_prime=2, mode="mixed"):
    difficulties = [{"d_prime": d_prime, "correct_gain_cents": 1}]
    protocol = quick.triangles(blocks=BLOCKS, difficulties=difficulties, feedback={"mode": mode})
    return table(values=values, protocol=protocol)


@pytest.fixture(scope="module")
def six():
    trials = trials_of([{"adaptivity": 1, "choice_noise": 0.4}] * 6)
    return with_intervals(analysis.fit(trials, ["descriptive", "memoryless"], jobs=1))


def caption(results, name, rows=None):
    own = section(results, name)
    return say(own.caption, own.table(results) if rows is None else rows, results)


def with_trials(results, change):
    units = {unit: change(trials) for unit, trials in results.units.items()}
    return replace(results, units=units, dataset=replace(results.dataset, trials=pd.concat(units.values())))


def test_a_lopsided_switch_curve_is_fitted_where_it_crosses_a_half():
    rng = np.random.default_rng(0)
    for _ in range(20):  # at a high hazard rate, nearly all the evidence is for a switch
        evidence = rng.normal(np.where(rng.random(600) < 0.95, 4.5, -4.5), 3)
        switched = rng.random(600) < 0.08 + 0.84 * expit(3 * (evidence + 2.2))
        assert logistic_fit(evidence, switched)[0] == pytest.approx(-2.2, abs=1.3)


@pytest.mark.parametrize("share", [0.1, 0.5, 0.92])
def test_a_flat_switch_curve_has_an_open_interval(share):
    rng = np.random.default_rng(0)
    assert logistic_fit(rng.normal(0, 4, 600), rng.random(600) < share).open_interval


def test_a_curve_without_a_fit_is_counted_and_not_tested(six):
    curves = triangles.switch_curves(six).assign(midpoint=lambda own: own["midpoint"].fillna(0), slope=1.0)
    assert "Among the 6 participants" in finding(six, "switch_curves", curves)
    assert not [word for word in ("exclude", "upper bound") if word in caption(six, "switch_curves", curves)]
    curves.loc[curves["participant"] == "p1", ["midpoint", "slope"]] = np.nan
    curves.loc[curves["participant"] == "p2", "slope"] = 20
    assert "Among the 5 participants" in finding(six, "switch_curves", curves)
    text = caption(six, "switch_curves", curves)
    assert "exclude 2 of 12 curves" in text and "In 2 fits the slope is at its upper bound" in text


def test_a_share_after_a_switch_needs_enough_trials(six):
    def said(counts):
        rows = [
            (label, name, 1, trials, share)
            for label, n in zip(six.participants, counts, strict=True)
            for name, trials, share in (("low", n, 0.25), ("high", 40, 0.75))
        ]
        columns = ["participant", "hazard_bin", "position", "n", "p_new_source"]
        return finding(six, "after_change", pd.DataFrame(rows, columns=columns))

    text = said([1, 4, 5, 8, 8, 12])
    assert "Among the 4 participants" in text and "0.25 at a hazard rate of 0.1 (5 to 12 trials each)" in text
    assert "higher minus lower rate: Hodges–Lehmann estimate 0.50" in text
    assert said([4] * 6).startswith("No participant had at least 5")


def test_a_models_miss_is_its_distance_from_the_points(six):
    checks = triangles.predictive_checks(six)
    observed = checks[checks["model"] == "observed"]
    shifted = observed.assign(model="memoryless", p_switch=observed["p_switch"] + 0.1)
    text = finding(
        six, "predictive_checks", pd.concat([observed, shifted, observed.assign(model="descriptive")])
    )
    assert "0.0 percentage points for descriptive and 10.0 percentage points for memoryless" in text


def test_easier_stars_at_one_hazard_rate_do_not_raise_its_predicted_accuracy():
    values = {"adaptivity": 1, "default_hazard": 0.5, "choice_noise": 0.3, "lapse": 0.001}
    easy, hard = (trials_of([values] * 6, d_prime, "full") for d_prime in (4, 1.5))
    trials = pd.concat([easy[easy["hazard"] == 0.1], hard[hard["hazard"] == 0.9].assign(session=2)])
    results = analysis.fit(trials.sort_values(["participant", "session", "trial"]), "descriptive", fix=values)
    low, high = triangles.predicted_accuracy(results).groupby("hazard")["accuracy"].mean()
    # This observer is as good at 0.1 as at 0.9. With feedback its accuracy has a closed form.
    d_prime, prior = np.array([4, 1.5]), np.log(9)
    expected = 0.9 * stats.norm.cdf(d_prime / 2 + prior / d_prime)
    expected += 0.1 * stats.norm.cdf(d_prime / 2 - prior / d_prime)
    assert [low, high] == pytest.approx([expected.mean()] * 2, abs=0.015)
    assert "same mix" in caption(results, "predicted_accuracy")
    assert "d′ was fixed" in procedure(results)


def test_complexity_names_a_group_that_does_not_show_the_overall_result():
    results = analysis.fit(table(values=[{}] * 14, trials=20), "memoryless", jobs=1)
    grouped = with_variables(results, pd.DataFrame({"group": ["old"] * 7 + ["young"] * 7}))

    def said(young):
        rows = pd.DataFrame({"participant": results.participants, "complexity": [*range(11, 18), *young]})
        return finding(grouped, "complexity", rows)

    assert "With the groups pooled, choices carried more" in said(range(1, 8))
    assert "not significant" not in said(range(1, 8))
    assert "not significant for young (Wilcoxon W = 12," in said([1, -2, 3, -4, 5, -6, 7])


def test_the_interval_of_rho_covers_the_true_value():
    rng, truth = np.random.default_rng(0), 6 / np.pi * np.arcsin(0.6 / 2)
    samples = rng.multivariate_normal([0, 0], [[1, 0.6], [0.6, 1]], (600, 20))
    intervals = [rho_interval(np.corrcoef(stats.rankdata(own, axis=0).T)[0, 1], 20) for own in samples]
    assert np.mean([low < truth < high for low, high in intervals]) == pytest.approx(0.95, abs=0.03)
    assert np.isnan([*rho_interval(0.5, 7), *rho_interval(1, 20)]).all()


def test_w_is_the_smaller_sum_of_ranks():
    test = signed_rank([1, -2, 3, 4, -5, 6, 7, np.nan])
    assert (test.w, test.n, test.median, test.median_low, test.median_high) == (2 + 5, 7, 3, -5, 7)


def test_a_p_value_is_never_rounded_onto_its_threshold():
    said = [p_value(p) for p in (0.0497, 0.05004, 0.05, 0.034, 0.995)]
    assert said == ["p = 0.0497", "p = 0.05004", "p = 0.050", "p = 0.034", "p > 0.99"]


@pytest.mark.parametrize("p", [0.01, 0.5])
def test_only_an_established_relation_has_the_opposite_sign(six, p):
    test = {"first": "a", "second": "b", "rho_disjoint": -0.4, "n": 41, "p": p, "p_bonferroni": p}
    text = relations.findings(pd.DataFrame([test]).assign(p_within_bonferroni=np.nan), six, {("a", "b"): 1})
    assert ("opposite" in text) == (p < 0.05) and "95% CI −0.64 to −0.09" in text


def test_narrow_wins_and_missing_candidates_are_named(six):
    def said(leads):
        found = dict(six.found)
        for unit, lead in zip(six.units, leads, strict=True):
            best = found[unit, "descriptive"]
            found[unit, "memoryless"] = replace(best, log_likelihood=best.log_likelihood - lead / 2)
        return finding(replace(six, found=found), "model_comparison")

    assert "less than 2 BIC for 2 of them. For 1 there was a tie" in said([0.1, 1, 1.9, 2.1, 9, 9])
    assert "less than 2" not in said([9] * 6)
    assert "main model, was not among the candidates" in said([9] * 6)
    with_it = replace(six, models=six.models | {"sampling": six.task.model("sampling")})
    assert "candidates" not in finding(with_it, "model_comparison")
    assert "less than about 0.3," in caption(six, "model_comparison")


def test_the_methods_mention_only_what_the_data_had(six):
    assert "120 trials with feedback, then 120 trials without, then 60 trials with" in procedure(six)
    assert "encountered 2 hazard rates" in procedure(six) and "d′ was fixed" not in procedure(six)
    alternating = with_trials(six, lambda own: own.assign(feedback=np.arange(len(own)) % 2))
    assert procedure(alternating).endswith("after 50% of the trials.")
    assert "Missed" not in methods.fitting_methods(six)
    missing = with_trials(six, lambda own: own.assign(choice=own["choice"].shift()))
    assert "Missed responses" in methods.fitting_methods(missing)


def test_two_blocks_are_said_to_fit_by_construction(six):
    blocks = pd.DataFrame({"participant": "p1", "hazard": [0.1, 0.9, 0.5], "blockwise": [0.2, 0.8, 0.5]})
    assert "by construction" in caption(six, "subjective_hazard", blocks.head(2))
    assert "by construction" not in caption(six, "subjective_hazard", blocks)


def test_the_quality_checks_are_qualified_only_if_one_was_skipped(six):
    quality = analysis.data_quality(six)
    assert "that could be run" in finding(six, "data_quality", quality)
    assert "The checks flagged no participant" in finding(six, "data_quality", quality.assign(not_checked=""))
