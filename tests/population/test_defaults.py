"""The default model: every parameter gets the design, groups have their own SDs, and order is adjusted."""

import numpy as np
import pandas as pd
import pytest
from populations import DRUG, GROUP, population, simulate

from hazardlab.analysis.population.design import make_design
from hazardlab.analysis.population.formulas import parse_formulas
from hazardlab.analysis.population.order import encode_order, is_order_confounded


def build_design(orders, *formulas, label=lambda participant, number: str(number)):
    """Each order, such as "ab", gives one participant's drugs. A hyphen is a missed session."""
    rows = [
        (f"p{index}", label(index, number), drug, "xy"[index % 2], float(20 + index))
        for index, order in enumerate(orders)
        for number, drug in enumerate(order, 1)
        if drug != "-"
    ]
    visits = pd.DataFrame(rows, columns=["participant", "session", "drug", "group", "age"])
    cell_indices = visits.groupby(["participant", "drug"], sort=False).ngroup()
    cells = visits.drop(columns="session").drop_duplicates(ignore_index=True)
    return make_design(cells, parse_formulas(formulas), encode_order(visits).groupby(cell_indices).mean())


def get_terms(design, parameter):
    return list(design.build_adjusted_matrix(parameter))[1:]


def test_a_parameter_without_a_formula_gets_all_terms_and_an_explicit_one_only_its_own():
    design = build_design(
        ["ab", "ab", "ba", "ba"] * 2, "first ~ group + age", "second ~ drug + group", "third ~ 1"
    )
    assert get_terms(design, "other") == ["group[T.y]", "age", "drug[T.b]"]
    assert get_terms(design, "third") == []
    conditions = [design.conditions_of(name) for name in ("first", "second", "third", "other")]
    assert conditions == [[], ["drug"], [], ["drug"]]
    assert [design.list_group_variables(name) for name in ("first", "other")] == [["group"], []]


@pytest.mark.parametrize(
    ("orders", "expected"),
    [
        (["ab"] * 4 + ["ba"] * 4, []),
        (["ab"] * 7 + ["ba"], ["session[T.2]"]),
        (["ab"] * 8, []),
        (["ab"] * 7 + ["-b"], []),
        (["ab"] * 4 + ["ba"] * 4 + ["a-"], []),
        (["aaaabbbb"] * 5 + ["aaaabb"] * 2, []),
        (["abc", "bca", "cab"] * 2, []),
        (["abc", "bca", "cab", "abc", "abc", "abc"], ["session[T.2]", "session[T.3]"]),
        (["abab"] * 5 + ["baba"] * 2, ["session[T.2]"]),
        (["aaaabbbb"] * 5 + ["bbbbaaaa"] * 2, ["session"]),
    ],
)
def test_session_is_added_where_it_is_unbalanced_and_estimable(orders, expected):
    design = build_design(orders, "first ~ drug", "second ~ group")
    assert [term for term in get_terms(design, "first") if "session" in term] == expected
    assert [term for term in get_terms(design, "other") if "session" in term] == expected
    assert get_terms(design, "second") == ["group[T.y]"]


def test_a_baseline_that_always_comes_first_keeps_its_own_mean():
    design = build_design(["abc"] * 6 + ["acb"] * 2, "first ~ drug")
    by_session = 0.5 + design.order.to_numpy() @ [0.1, 0.4]  # and no effect of the drugs
    matrix = design.build_adjusted_matrix("first")
    assert np.linalg.lstsq(matrix, by_session)[0][:3] == pytest.approx([0.5, 0.25, 0.25])


@pytest.mark.parametrize(
    ("orders", "formula", "expected"),
    [
        (["ab"] * 8, "drug", True),
        (["abc"] * 7 + ["-bc"], "drug", True),
        (["ab", "ba"] * 4, "group * drug", True),
        (["ab", "ba"] * 4, "group + drug", False),
        (["ab"] * 6 + ["ba"] * 2, "group * drug", False),
        (["abc", "bca", "cab"] * 2, "drug", False),
    ],
)
def test_an_effect_that_cannot_be_told_from_practice_is_found(orders, formula, expected):
    design = build_design(orders, f"first ~ {formula}")
    assert is_order_confounded(design.matrix("first"), *design.get_order("first")) == expected


def test_dates_give_the_order_too():
    design = build_design(["ab"] * 6 + ["ba"] * 2, "first ~ drug", label=lambda i, n: f"202603{3 * i + n:02}")
    assert get_terms(design, "first") == ["drug[T.b]", "session[T.2]"]


def get_effect(found, parameter, term):
    return found.effects.set_index(["parameter", "term"]).loc[parameter, term]


def test_a_drug_that_changes_only_noise_is_found_there():
    truth = {"choice_noise": {DRUG: 1.0, "Intercept": -0.8}, "adaptivity": {"sd_participant": 0.1}}
    trials, _ = simulate("descriptive", truth, 24, 800, seed=1)
    found = population(trials, "descriptive", "adaptivity ~ drug")
    for parameter, expected in (("choice_noise", 1), ("adaptivity", 0)):
        effect = get_effect(found, parameter, DRUG)
        assert effect["mean"] == pytest.approx(expected, abs=3.5 * effect["sd"])
    constrained = population(trials, "descriptive", "adaptivity ~ drug", "choice_noise ~ 1", "lapse ~ 1")
    assert (
        get_effect(constrained, "adaptivity", DRUG)["upper"] < 0
    )  # the false effect that the default prevents


def test_practice_in_an_unbalanced_order_is_not_attributed_to_the_drug():
    truth = {"adaptivity": {"Intercept": 0.3, DRUG: 0.5, "sd_participant": 0.1}}
    trials, _ = simulate("descriptive", truth, 16, 400, seed=1)
    # The simulated effect becomes that of the second session, and most people take the drug in that one.
    is_second, is_drug_second = trials["drug"] == "verum", trials["participant"] >= "p004"
    trials = trials.assign(
        session=is_second + 1, drug=(is_second == is_drug_second).map({True: "verum", False: "none"})
    )
    found = population(trials, "descriptive", "adaptivity ~ drug")
    for term, expected in (("session[T.2]", 0.5), (DRUG, 0)):
        effect = get_effect(found, "adaptivity", term)
        assert effect["mean"] == pytest.approx(expected, abs=3.5 * effect["sd"]) and effect["sd"] < 0.1
    assert found.cells.query("parameter == 'adaptivity'")["estimate"].tolist() == pytest.approx(
        [0.55] * 2, abs=0.2
    )
    assert "adjusted for session" in found.notes[0]


def test_a_more_variable_group_gets_a_larger_sd():
    parts = [
        simulate("descriptive", {"adaptivity": {"sd_participant": sd}}, 16, 400, seed=seed, drugs=("none",))[
            0
        ]
        .assign(group=group)
        .assign(participant=lambda table: table["group"] + table["participant"])
        for seed, (group, sd) in enumerate([("control", 0.03), ("patient", 0.5)])
    ]
    found = population(pd.concat(parts, ignore_index=True), "descriptive", "adaptivity ~ group")
    control, patient = (
        get_effect(found, "adaptivity", f"sd_participant[group={g}]") for g in ("control", "patient")
    )
    assert control["upper"] < patient["lower"] and patient["lower"] < 0.65
    assert (
        get_effect(found, "adaptivity", GROUP)["sd"] > 2 * get_effect(found, "adaptivity", "Intercept")["sd"]
    )
