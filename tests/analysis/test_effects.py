"""The words for a population's effects, from posteriors that are written out here."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from reports import finding, section
from studies import table

from hazardlab import analysis
from hazardlab.analysis.declared import Declaration, PrimaryTest
from hazardlab.analysis.population.summary import Population
from hazardlab.analysis.report.declared import standing
from hazardlab.analysis.report.effect_plots import effects_figure
from hazardlab.analysis.report.effects import unanswered
from hazardlab.analysis.report.terms import effects_of, term_label
from hazardlab.analysis.results import Unsupported
from hazardlab.analysis.sections import all_analyses
from hazardlab.analysis.summaries import splits
from hazardlab.analysis.summaries.evidence import population_evidence

GROUP, DRUG = "group[T.patient]", "drug[T.verum]"
CELLS = {
    "group": ["control"] * 2 + ["patient"] * 2,
    "drug": ["none", "verum"] * 2,
    "estimate": [0.7, 0.8, 0.4, 0.5],
}


def population(intervals, cells=CELLS, model="descriptive", evidence=(0, 0.1), link="none"):
    names = {"model": model, "parameter": "adaptivity"}
    effects = [
        names | {"term": term, "mean": (low + high) / 2, "lower": low, "upper": high, "ess": 1000}
        for term, (low, high) in {"Intercept": (0.5, 0.9), **intervals}.items()
    ]
    variables = [name for name in cells if name != "estimate"]
    formulas = [f"adaptivity ~ {' * '.join(variables)}"] if intervals else []
    tables = (pd.DataFrame(effects), pd.DataFrame(names | cells), pd.DataFrame(), pd.DataFrame())
    return Population(
        model,
        formulas,
        24,
        *evidence,
        [],
        {"age": 35},
        {"adaptivity": link},
        {"adaptivity": variables},
        *tables,
    )


@pytest.fixture(scope="module")
def fitted():
    values = analysis.make_player("descriptive").values
    results = analysis.fit(table(trials=50), ["descriptive", "memoryless"], fix=values, jobs=1)

    def with_populations(*populations, declaration=None):
        options = replace(results.options, formulas=("adaptivity ~ group",))
        by_model = {own.model: own for own in populations}
        return replace(results, options=options, populations=by_model, declaration=declaration)

    return with_populations


@pytest.mark.parametrize(
    ("interval", "words"),
    [
        (
            (-0.5, -0.1),
            "Adaptivity was lower in the patient group than in the control group, by 0.30 (95% credible "
            "interval 0.10 to 0.50)",
        ),
        (
            (0.1, 0.5),
            "Adaptivity was higher in the patient group than in the control group, by 0.30 (95% credible "
            "interval 0.10 to 0.50)",
        ),
        (
            (-0.5, 0.1),
            "Adaptivity was not credibly higher or lower in the patient group than in the "
            "control group: the difference was −0.20 (95% credible interval −0.50 to 0.10)",
        ),
    ],
)
def test_a_direction_is_claimed_only_where_the_interval_excludes_zero(fitted, interval, words):
    text = finding(fitted(population({GROUP: interval})), "effects_adaptivity")
    assert text.startswith(words) and "descriptive model, from 24 participants" in text


def test_an_effect_within_an_interaction_says_where_it_holds(fitted):
    terms = {GROUP: (-0.4, -0.2), DRUG: (0.05, 0.15)}
    assert finding(fitted(population(terms)), "effects_adaptivity").startswith("Adaptivity was lower")
    terms[f"{GROUP}:{DRUG}"] = (-0.3, -0.1)
    group, drug, both, _ = finding(fitted(population(terms)), "effects_adaptivity").splitlines()
    assert group.startswith("For drug “none”, adaptivity") and "that is 0.40 against 0.70" in group
    assert drug.startswith("In the control group, adaptivity") and "that is 0.80 against 0.70" in drug
    assert both.startswith(
        "The effect of drug (verum against none) on adaptivity was more negative in the patient group"
    )


def test_slopes_codes_and_other_terms_are_worded_with_their_scale(fitted):
    cells = {"site": [1.0, 2.0], "age": [35.0, 35.0], "estimate": [0.2, 0.6]}
    terms = {"age": (-0.03, -0.01), "C(site)[T.2.0]": (0.1, 0.3), "I(age ** 2)": (0.1, 0.3)}
    slope, code, other, _ = finding(
        fitted(population(terms, cells, link="log")), "effects_adaptivity"
    ).splitlines()
    assert "lower at higher values of age" in slope and "the ratio was 0.980 for each unit of age" in slope
    assert "higher at site 2 than at site 1" in code
    assert other.startswith(
        "The term I(age ** 2) for adaptivity was positive: the estimate was 0.20 log units"
    )


@pytest.mark.parametrize(("link", "name"), [("log", "ratio"), ("logit", "odds ratio")])
def test_an_effect_on_a_link_is_a_ratio_in_the_sentence_and_the_table(fitted, link, name):
    results = fitted(population({GROUP: (np.log(0.25), -1e-9)}, link=link))
    words = (
        f"lower in the patient group than in the control group: the {name} was 0.50 (95% credible interval "
        "0.25 to 1.00)"
    )
    assert words in finding(results, "effects_adaptivity")
    table = results.effects.assign(p_positive=0.02)
    shown = section(results, "effects_adaptivity").shown(table, results)
    assert shown[f"{name.capitalize()} (95% credible interval)"].tolist() == ["–", "0.50 (0.25 to 1.00)"]


def test_the_declared_test_comes_first_with_who_was_excluded(fitted):
    rows = [("p7", "", "accuracy", "was at chance"), ("p8", "2", "finished", "was not finished")]
    excluded = pd.DataFrame(rows, columns=["participant", "session", "rule", "reason"])
    primary = PrimaryTest("descriptive", "adaptivity", DRUG)
    declaration = Declaration("trial", primary, ["unfinished sessions"], excluded, [], [])
    effects = population({GROUP: (-0.4, -0.2), DRUG: (-0.1, 0.1)})
    results = fitted(effects, declaration=declaration)
    assert all_analyses(results)[0].name == "effects_adaptivity"
    rule, first, second, _ = finding(results, "effects_adaptivity").splitlines()
    assert rule.startswith("Primary test") and "Drug (verum vs none)" in rule and "excludes 0" in rule
    assert "exploratory" in standing(results) and standing(fitted(effects)) == ""
    assert "for drug “verum”" in first and second.startswith("Secondary")
    assert "excluded 1 participant and 1 session of 1 participant" in finding(results, "exclusions")
    nobody = fitted(effects, declaration=replace(declaration, exclusions=excluded[:0]))
    assert "No participant or session met" in finding(nobody, "exclusions")


@pytest.mark.parametrize(("lead", "error", "is_clear"), [(10, 0.1, True), (2, 0.1, False), (10, 5, False)])
def test_the_evidence_picks_a_model_only_beyond_its_error(fitted, lead, error, is_clear):
    results = fitted(
        population({GROUP: (0.1, 0.2)}), population({}, model="memoryless", evidence=(lead, error))
    )
    text = finding(results, "population_evidence")
    assert ("memoryless model explains the data best" in text) == is_clear
    assert ("does not distinguish between memoryless and descriptive" in text) != is_clear
    assert ("better explained by memoryless" in finding(results, "effects_adaptivity")) == is_clear


def test_a_formula_without_a_posterior_is_named(fitted):
    assert unanswered(fitted(population({GROUP: (0.1, 0.2)}))) == []
    (warning,) = unanswered(fitted(population({}, model="memoryless")))
    assert warning.startswith("The formula adaptivity ~ group has no result")


def test_the_reference_level_is_named_where_a_cell_of_the_design_is_empty(fitted):
    design = {
        "group": ["control", "patient", "patient"],
        "med": ["off", "drug", "off"],
        "estimate": [0.7, 0.2, 0.4],
    }
    effects = population({GROUP: (-0.4, -0.2), "med[T.off]": (0.1, 0.3)}, design)
    assert "for med “off” than for med “drug”" in finding(fitted(effects), "effects_adaptivity")


def test_a_nested_effect_says_within_which_level_it_holds(fitted):
    terms = {
        GROUP: (-0.4, -0.2),
        f"group[control]:{DRUG}": (0.05, 0.15),
        f"group[patient]:{DRUG}": (0.05, 0.15),
    }
    group, _, patients, _ = finding(fitted(population(terms)), "effects_adaptivity").splitlines()
    assert group.startswith("For drug “none”, adaptivity was lower in the patient group")
    assert (
        patients.startswith("In the patient group, adaptivity was higher") and "0.50 against 0.40" in patients
    )


def test_the_figure_takes_a_condition_that_differs_only_between_people(fitted):
    trials = pd.DataFrame({"participant": ["a", "b", "c"], "drug": ["none", "verum", "verum"]})
    results = fitted()
    results = replace(results, dataset=replace(results.dataset, trials=trials, conditions=["drug"]))
    design = {"drug": ["none", "verum"], "estimate": [0.7, 0.4]}
    effects = population({DRUG: (-0.4, -0.2)}, design)
    pooled = pd.DataFrame(
        {"participant": list("abcc"), "parameter": "adaptivity", "estimate": [0.7, 0.4, 0.2, 0.4]}
    )
    effects = replace(effects, pooled=pooled, cells=effects.cells.assign(n=[1, 2], lower=0, upper=1))
    dots = effects_figure(effects, "adaptivity", results).axes[0].collections[:2]
    assert [sorted(own.get_offsets()[:, 1].round(2)) for own in dots] == [[0.7], [0.3, 0.4]]


def test_levels_keep_their_digits_and_their_natural_order(fitted):
    trials = pd.DataFrame({"session": ["10", "2", "1"], "day": [20260301.0, 20260302.0, 20260302.0]})
    results = fitted()
    results = replace(results, dataset=replace(results.dataset, trials=trials))
    assert splits.levels(results, "session") == ["1", "2", "10"]
    rows = pd.DataFrame({"day": ["20260301", "20260302"]})
    assert [name for name, _ in splits.cells(rows, results, ["day"])] == ["day: 20260301", "day: 20260302"]


def test_a_model_without_a_posterior_leaves_the_comparison_without_a_winner(fitted):
    results = fitted(population({GROUP: (0.1, 0.2)}), population({}, model="ideal", evidence=(-50, 0.1)))
    results = replace(results, models=results.models | {"ideal": results.models["memoryless"]})
    assert results.evidence["model"].tolist() == ["descriptive", "ideal", "memoryless"]
    assert results.evidence["below_best"].isna().all()
    with pytest.raises(Unsupported, match=r"No model is selected.*memoryless"):
        population_evidence(results)


def test_an_effect_under_an_interaction_is_labelled_with_where_it_holds():
    crossed = population({GROUP: (0.1, 0.2), DRUG: (0, 0.1), f"{GROUP}:{DRUG}": (0, 0.1)})
    additive = population({GROUP: (0.1, 0.2), DRUG: (0, 0.1), "session[T.2]": (0.1, 0.2)})
    assert term_label(GROUP, crossed, "adaptivity") == "Group (patient vs control), at drug = none"
    assert term_label(GROUP, additive, "adaptivity") == "Group (patient vs control)"
    assert effects_of(additive, "adaptivity")["term"].tolist() == [GROUP, DRUG]
