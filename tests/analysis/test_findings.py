"""Each sentence of the report, on data where it is true and on data where it is false."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import quick
from reports import finding, with_variables
from studies import table

from hazardlab import analysis
from hazardlab.analysis import triangles
from hazardlab.analysis.fits import with_intervals
from hazardlab.analysis.report import pooling
from hazardlab.analysis.results import Unsupported
from hazardlab.analysis.summaries.limits import person_estimates
from hazardlab.analysis.triangles import findings
from hazardlab.analysis.triangles.models import Memoryless

SHORT_BLOCKS = {"count": 2, "trials_per_block": 200, "hazard_rates": [0.1, 0.9], "shuffle": False}


def short(values, model="descriptive", d_prime=2, **keywords):
    difficulties = [{"d_prime": d_prime, "correct_gain_cents": 1}]
    return table(
        model, values, protocol=quick.triangles(blocks=SHORT_BLOCKS, difficulties=difficulties), **keywords
    )


def fit(trials, models="descriptive", **keywords):
    return with_intervals(analysis.fit(trials, models, jobs=1, **keywords))


@pytest.fixture(scope="module")
def eight():
    """The first four do not adapt, and the last four do."""
    values = [{"adaptivity": value, "choice_noise": 0.4} for value in [0] * 4 + [1] * 4]
    return fit(short(values), ["memoryless", "descriptive"])


def test_sound_data_flag_nobody_and_the_checks_that_could_not_run_are_named(eight):
    text = finding(eight, "data_quality")
    assert "flagged no participant" in text and "anticipations, because they were not recorded" in text
    assert "accuracy, because" not in text


@pytest.mark.parametrize(
    ("choices", "concern"),
    [
        (np.random.default_rng(0).choice(["left", "right"], 400), "no model predicts the choices better"),
        (np.random.default_rng(0).choice(["left", "right"], 400, p=[0.8, 0.2]), "no model predicts"),
        (["left"] * 399 + ["right"], "nearly always the same response"),
    ],
)
def test_choices_that_ignore_the_stars_are_flagged_and_favour_no_model(choices, concern):
    trials = short([{}]).assign(choice=choices, feedback=0).drop(columns="source")
    results = fit(trials, ["descriptive", "memoryless"])
    assert concern in analysis.data_quality(results)["concerns"][0]
    text = finding(results, "data_quality")
    assert "flagged the data of 1 participant" in text and "accuracy, because" in text
    assert not analysis.parameter_estimates(results)["informative"].any()
    with pytest.raises(Unsupported):
        analysis.model_comparison(results)


def test_sampling_is_not_credited_for_one_key_or_for_a_lead_within_the_search_error(eight):
    def pretend(results, lead):
        """Two simulated models in place of the exact ones, with sampling ahead by this log-likelihood."""
        found = {}
        for unit, own in results.of("descriptive").items():
            found[unit, "noisy-fixed"] = replace(own, runs=1000)
            found[unit, "sampling"] = replace(own, runs=1000, log_likelihood=own.log_likelihood + lead)
        return replace(results, found=found, models={name: results.task.model(name) for _, name in found})

    assert "for 8 of 8 participants" in finding(pretend(eight, 5), "sampling_against_control")
    assert "for 0 of 8 participants" in finding(pretend(eight, 2), "sampling_against_control")
    one_key = replace(
        eight, units={unit: trials.assign(choice="left") for unit, trials in eight.units.items()}
    )
    assert triangles.sampling_against_control(pretend(one_key, 50))["credited"].tolist() == [False] * 8


def test_estimates_that_the_data_do_not_limit_give_no_median_and_no_test():
    results = fit(short([{}] * 3, d_prime=12))
    assert person_estimates(results, "descriptive")["adaptivity"].isna().all()
    text = findings.hazard(None, results)
    assert "Adaptivity could not be estimated" in text and "median" not in text
    assert "No medians or tests are reported" in finding(results, "parameter_estimates")
    with pytest.raises(Unsupported, match="could be measured"):
        triangles.trade_off(results)


def test_a_median_names_its_model_and_meets_the_paper_only_on_its_block_lengths(eight):
    text = findings.hazard(None, eight)
    assert "In the descriptive model, the median adaptivity of 8 participants" in text
    assert "not comparable" in text and "0.29" not in text and "longer blocks" in text
    for adaptivity, is_opposite in ((0.6, False), (-0.6, True)):
        text = findings.hazard(None, fit(table(values=[{"adaptivity": adaptivity}], trials=800)))
        assert "median adaptivity of 0.29" in text
        assert ("opposite sign" in text) == is_opposite


class Twin(Memoryless):
    name = "twin"


def test_models_that_differ_by_less_than_the_search_error_tie():
    results = analysis.fit(short([{}] * 3, "memoryless", trials=150), ["memoryless", Twin()], jobs=1)
    nudged = {
        key: replace(fit, log_likelihood=fit.log_likelihood + 1e-3) if key[1] == "twin" else fit
        for key, fit in results.found.items()
    }
    results = replace(results, found=nudged)
    comparison = analysis.model_comparison(results)
    assert comparison["best"].tolist() == [0, 0] and comparison["tied_best"].tolist() == [3, 3]
    assert comparison["wilcoxon_p"].isna().all()
    assert "were tied" in finding(results, "model_comparison")


class Rater(Memoryless):
    name = "rater"
    scores = ("choice", "x")


def test_a_model_of_other_responses_is_not_ranked(eight):
    found = {
        (unit, "rater"): replace(fit, log_likelihood=0.0) for unit, fit in eight.of("memoryless").items()
    }
    results = replace(eight, models=eight.models | {"rater": Rater()}, found=eight.found | found)
    assert analysis.model_comparison(results)["model"].tolist() == ["memoryless", "descriptive"]


def test_a_model_is_called_the_most_common_only_if_it_clearly_is(eight):
    def with_winners(number):
        found = {}
        for (unit, name), fit in eight.found.items():
            wins = (name == "descriptive") == (eight.participants.index(unit[0]) < number)
            found[unit, name] = replace(fit, log_likelihood=-20.0 if wins else -60.0)
        return finding(replace(eight, found=found), "model_comparison")

    assert "for 8 of 8 participants. The descriptive model was the most" in with_winners(8)
    assert "for 5 of 8 participants and memoryless for 3. Random-effects" in with_winners(5)


def correlation_test(rho, p, rho_within=np.nan, p_within=np.nan):
    overall = {"rho": [0.9], "rho_disjoint": rho, "p": p, "p_bonferroni": p, "n": 41}
    return pd.DataFrame(overall).assign(
        rho_within=rho_within, p_within=p_within, p_within_bonferroni=p_within
    )


@pytest.mark.parametrize(
    ("rho_within", "p_within", "words"),
    [
        (0.4, 0.01, "also significant (ρ = 0.40, 95% CI 0.09 to 0.64"),
        (0.1, 0.5, "a difference between the groups may account for the pooled correlation"),
        (-0.4, 0.01, "Within groups, the correlation was negative"),
        (0.4, np.nan, "too small for a within-group test"),
    ],
)
def test_a_correlation_over_groups_says_what_is_left_within_them(eight, rho_within, p_within, words):
    grouped = with_variables(eight, pd.DataFrame({"arm": list("aaaabbbb")}))
    text = findings.trade_off(correlation_test(0.5, 0.001, rho_within, p_within), grouped)
    assert text.startswith("With the groups by arm pooled, ") and words in text
    assert ("also significant" in text) == ("also significant" in words) and ("may account" in text) == (
        "may account" in words
    )


@pytest.mark.parametrize(
    ("rho", "p", "words"),
    [
        (0.5, 0.001, ["chose more noisily", "ρ = 0.90 here and 0.73 in Glaze"]),
        (-0.5, 0.001, ["chose less noisily", "opposite sign"]),
        (0.2, 0.2, ["not significantly"]),
        (-0.2, 0.2, ["not significantly"]),
    ],
)
def test_the_trade_off_is_worded_by_the_disjoint_test_alone(eight, rho, p, words):
    tested = correlation_test(rho, p)
    text = findings.trade_off(tested, eight)
    assert all(part in text for part in words) and ("noisily" in text) == (p < 0.05)
    assert "groups" not in text and ("opposite" in text) == (p < 0.05 and rho < 0)
    text = findings.sampling_trade_off(tested.assign(first="prior_precision", second="adaptivity"), eight)
    assert ("was associated with" in text) == (p < 0.05) and ("opposite" in text) == (p < 0.05 and rho > 0)


def test_exploration_tests_only_the_best_model_and_claims_only_what_survives(eight):
    unrelated = with_variables(eight, pd.DataFrame({"arm": list("abbaabba")}))
    tests = analysis.group_differences(unrelated)
    assert set(tests["model"]) == {"descriptive"}
    text = finding(unrelated, "group_differences")
    assert "exploratory" in text and "No test was significant" in text
    estimates = person_estimates(eight, "descriptive")["adaptivity"].to_numpy()
    text = finding(with_variables(eight, pd.DataFrame({"age": 40 - 10 * estimates})), "group_differences")
    assert "Adaptivity decreased with age (ρ = −1.00" in text


def test_a_column_that_cannot_be_tested_is_named_with_the_reason(eight):
    variables = {"site": [1.0, 2, 3, 1, 2, 3, 1, 2], "age": ["20", "30", "30", "50", "60", "89+", "20", "25"]}
    results = with_variables(eight, pd.DataFrame(variables))
    assert set(analysis.group_differences(results)["test"]) == {"Kruskal-Wallis"}
    assert "age ('89+' is not a plain number)" in finding(results, "group_differences")


def test_hazard_rates_that_hold_at_one_true_rate_are_not_pooled_with_default_ones():
    both = short([{"adaptivity": 0.8}] * 4)
    results = fit(both[both["participant"].isin(["p1", "p2"]) | (both["hazard"] == 0.1)])
    estimates = person_estimates(results, "descriptive")
    assert estimates["default_hazard"].notna().tolist() == [True, True, False, False]
    assert "excludes 2 participants, because only one hazard rate" in findings.hazard(None, results)


def test_browser_sessions_are_never_pooled_unremarked(eight):
    def remark(browser):
        sessions = eight.dataset.sessions.assign(browser=pd.array(browser, "boolean"))
        return pooling.browser_remark(replace(eight, dataset=replace(eight.dataset, sessions=sessions)))

    assert remark([False] * 4 + [None] * 4) == ""
    assert remark([True] * 8).startswith("Every session was run in a web browser")
    assert "3 sessions of 3 participants ran in a web browser" in remark([True] * 3 + [False] * 5)


def test_a_person_fitted_once_per_condition_counts_once():
    visits = [
        short([{"adaptivity": value, "choice_noise": 0.4}] * 4, seed=seed).assign(session=seed, drug=drug)
        for seed, drug, value in ((1, "none", 0.3), (2, "verum", 1))
    ]
    trials = pd.concat(visits).sort_values(["participant", "session", "trial"])
    trials["group"] = np.where(trials["participant"] < "p3", "control", "patient")
    results = fit(trials, ["descriptive", "memoryless"], per=["drug"])
    assert len(results.units) == 8
    comparison = analysis.model_comparison(results).set_index("model")
    bic = results.fits.groupby(["participant", "model"])["bic"].sum().unstack()
    assert comparison["n"].tolist() == [4, 4]
    assert comparison["median_bic_difference"]["memoryless"] == pytest.approx(
        (bic["memoryless"] - bic["descriptive"]).median()
    )
    tests = analysis.group_differences(results).query("parameter == 'adaptivity'").set_index("column")
    assert tests["n"].to_dict() == {"group": 4, "drug": 4}
    assert tests["p"]["drug"] == pytest.approx(2 / 2**4)  # all four rose
    assert len(analysis.data_quality(results)) == 4
    assert "median adaptivity of 4 participants" in findings.hazard(None, results)
    legend = analysis.plot(results, triangles.switch_curves).legends[-1]
    assert [text.get_text() for text in legend.get_texts()] == [
        f"Drug: {drug}, group: {group} (n = 2)"
        for drug in ("none", "verum")
        for group in ("control", "patient")
    ]
    assert pooling.conditions_remark(results) == ""
    assert "pool the levels of drug" in pooling.conditions_remark(
        replace(results, options=replace(results.options, per=()))
    )


@pytest.mark.parametrize(
    ("adaptivity", "switching", "following", "information"),
    [
        (1, "needed less evidence", "more readily", "more information"),
        (0, "not differ significantly", "not differ significantly", "less information"),
        (-1, "needed more evidence", "less readily", None),
    ],
)
def test_behaviour_is_said_to_follow_the_hazard_rate_only_where_it_does(
    adaptivity, switching, following, information
):
    values = {"adaptivity": adaptivity, "default_hazard": 0.5, "choice_noise": 0.5, "lapse": 0.002}
    blocks = SHORT_BLOCKS | {"trials_per_block": 600}
    hard = [{"d_prime": 2.4, "correct_gain_cents": 1}]
    protocol = quick.triangles(blocks=blocks, difficulties=hard, feedback={"mode": "none"})
    results = analysis.fit(table(values=[values] * 8, protocol=protocol), "descriptive", fix=values, jobs=1)
    assert switching in finding(results, "switch_curves")
    assert following in finding(results, "after_change")
    assert information is None or information in finding(results, "complexity")
    for name in ("switch_curves", "after_change", "complexity"):
        alone = finding(results.only("p1"), name)
        assert " was " in alone and "Wilcoxon" not in alone and "median" not in alone


def test_complexity_and_accuracy_are_described_by_their_medians(eight):
    grouped = with_variables(eight, pd.DataFrame({"arm": list("aaaabbbb")}))
    around_zero = pd.DataFrame({"participant": eight.participants, "complexity": [-0.2] * 4 + [0.2] * 4})
    text = finding(grouped, "complexity", around_zero)
    assert "not differ significantly" in text and "−0.20 bits (a) and 0.20 bits (b)" in text

    def accuracy(at_each_rate):
        rows = [
            (label, *row)
            for label in eight.participants
            for row in zip([np.nan, 0.1, 0.9], at_each_rate, strict=True)
        ]
        return finding(
            eight, "predicted_accuracy", pd.DataFrame(rows, columns=["participant", "hazard", "accuracy"])
        )

    text = accuracy([0.85, 0.8, 0.9])
    assert "8 participants was 85.0%" in text and "80.0% at 0.1 and 90.0% at 0.9" in text
    assert "lowest" not in text and "By group" not in text
