"""Formulas as users give them, and the designs that cannot answer them."""

import re

import numpy as np
import pandas as pd
import pytest
from arviz_stats.base import array_stats
from populations import population, simulate
from studies import command

from hazardlab import analysis, experiment
from hazardlab.analysis.parameters import LOG, LOGIT, Parameter
from hazardlab.analysis.population import posterior
from hazardlab.analysis.population.design import split_into_cells
from hazardlab.analysis.tables.adapting import Reading
from hazardlab.analysis.tables.reading import read_dataset
from hazardlab.analysis.triangles.models import beliefs_given
from hazardlab.analysis.triangles.observer import LAPSE, SENSORY_NOISE, Observer
from hazardlab.protocols.errors import UserError


@pytest.fixture(scope="module")
def trials():
    table, _ = simulate("memoryless", {}, 8, 100, seed=1)
    person = table["participant"].str[1:].astype(int)
    return table.assign(
        age=30 + 3 * person, site=table["group"].map({"control": "north", "patient": "south"})
    )


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("lapse ~ gruop", "Did you mean 'group'"),
        ("laps ~ group", "Did you mean 'lapse'"),
        ("lapse group", "one parameter, a tilde"),
        ("lapse ~ group +", "cannot be read"),
        ("lapse ~ group + (1 | participant)", "differs between participants already"),
        ("lapse ~ participant", "Leave participant out"),
        ("lapse ~ 0 + group", "needs its intercept"),
        ("lapse ~ sigma", "sigma"),
        ("lapse ~ age + age^2", "does not raise a variable to a power"),
        ("lapse ~ group + (age)**2", "does not raise a variable to a power"),
        ("lapse ~ age * (group + Age)", "age is on both sides of *"),
        ("lapse ~ age + age:age", "age is on both sides of :"),
        ("lapse ~ age-group", "removes the term group, which is not there"),
        ("lapse ~ -age + group", "removes the term age, which is not there"),
        ("lapse ~ C(group, Treatment('contrl'))", "Did you mean 'control'"),
        ("lapse ~ group + site", "site[T.south] is confounded with group[T.patient]"),
        ("lapse ~ group * site", "nobody for whom group is control and site is south"),
        ("lapse ~ C(age)", "for only 1 participant"),
        ("lapse ~ " + " * ".join(f"v{n}" for n in range(30)), "limited to"),
    ],
)
def test_a_formula_that_cannot_be_answered_is_refused_before_anything_is_written(
    trials, tmp_path, formula, message
):
    with pytest.raises(UserError, match=re.escape(message)):
        analysis.fit(trials, "memoryless", formulas=formula, out=tmp_path / "out")
    assert not list(tmp_path.rglob("*.csv"))


def test_a_formula_is_never_run_as_python(trials):
    for code in ("exit(1)", "{print(1)}", "C(print(1))", "np.log(age)"):
        with pytest.raises(UserError, match="is not the name of a variable"):
            analysis.fit(trials, "memoryless", formulas=f"lapse ~ {code}")


def test_what_else_a_posterior_cannot_be_had_for(trials):
    with pytest.raises(UserError, match="at least 5 participants, and the data have 4"):
        analysis.fit(trials[trials["participant"] < "p004"], "memoryless", formulas="lapse ~ 1")
    with pytest.raises(UserError, match="held at one value"):
        analysis.fit(trials, "memoryless", formulas="lapse ~ group", fix={"lapse": 0.01})
    with pytest.raises(UserError, match="no valid posterior"):
        analysis.fit(trials, "sampling", formulas="lapse ~ group", likelihood="paper")
    with pytest.raises(UserError, match="differ from person to person"):
        analysis.fit(trials, "blockwise", formulas="lapse ~ group")
    first_block = trials[(trials["trial"] <= 50) & (trials["participant"] < "p004")]
    one_rate = pd.concat([first_block, first_block.assign(participant="q" + first_block["participant"])])
    one_rate["x"] += np.random.default_rng(0).normal(0, 0.1, len(one_rate))
    with pytest.raises(UserError, match="No participant's data identify adaptivity"):
        analysis.fit(one_rate, "descriptive", formulas="adaptivity ~ group")


def test_age_is_centred_and_the_output_says_where(trials):
    found = population(trials, "memoryless", "sensory_noise ~ age")
    shifted = population(trials.assign(age=trials["age"] - 40.5), "memoryless", "sensory_noise ~ age")
    assert found.centres == {"age": 40.5} and "centred at 40.5" in found.notes[0]
    assert shifted.centres == {}
    assert found.effects["mean"].tolist() == pytest.approx(shifted.effects["mean"].tolist())


def test_someone_without_a_group_is_named_and_left_out_of_every_model(trials):
    unknown = trials.assign(group=trials["group"].mask(trials["participant"] == "p003"))
    results = analysis.fit(unknown, ["memoryless", "delta"], formulas="learning_rate ~ group", jobs=1)
    assert [found.n_participants for found in results.populations.values()] == [7, 7]
    assert [found.formulas for found in results.populations.values()] == [[], ["learning_rate ~ group"]]
    assert any("without a value of group" in note and "p003" in note for note in results.notes)


def test_a_condition_in_a_fixed_order_is_noted_and_a_counterbalanced_one_is_not(trials):
    fixed_order = trials.assign(drug=trials["session"].map({"1": "none", "2": "verum"}))
    assert "same order" in " ".join(population(fixed_order, "memoryless", "lapse ~ drug").notes)
    assert population(trials, "memoryless", "lapse ~ drug").notes == []


def test_the_cache_gives_the_same_posterior_until_a_label_changes(trials, tmp_path, monkeypatch):
    def fit(table):
        return analysis.fit(table, "memoryless", formulas="lapse ~ group", out=tmp_path, jobs=1)

    first = fit(trials)
    monkeypatch.setattr(posterior, "fit_population", lambda *_: 1 / 0)
    for name in ("effects", "cells", "pooled", "draws"):
        pd.testing.assert_frame_equal(getattr(fit(trials), name), getattr(first, name))
    relabelled = trials.assign(group=trials["group"].mask(trials["participant"] == "p000", "patient"))
    assert "ZeroDivisionError" in fit(relabelled).failures[0]


def test_workers_give_the_same_posterior_as_one_process(trials, monkeypatch):
    here = population(trials, "memoryless", "lapse ~ group")
    monkeypatch.setattr("hazardlab.analysis.fitting.executors.WORKER_START_SECONDS", 1e-6)
    monkeypatch.setattr("hazardlab.analysis.population.sampler.PEOPLE_PER_JOB", 3)
    pd.testing.assert_frame_equal(
        population(trials, "memoryless", "lapse ~ group", jobs=2).effects, here.effects
    )


def test_the_command_writes_the_four_tables(trials, tmp_path):
    trials.to_csv(tmp_path / "trials.csv", index=False)
    done = command("fit", "trials.csv", "--model", "memoryless", "--formula", "lapse ~ drug", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    effects = pd.read_csv(tmp_path / "results" / "effects.csv")
    assert list(effects) == [
        "model",
        "parameter",
        "term",
        "mean",
        "sd",
        "lower",
        "upper",
        "p_positive",
        *("ess", "ess_tail", "r_hat", "mcse"),
    ]
    assert effects.query("parameter == 'lapse'")["term"].tolist() == [
        *("Intercept", "drug[T.verum]", "sd_participant", "sd_condition", "correlation[sensory_noise]")
    ]
    assert len(pd.read_csv(tmp_path / "results" / "pooled.csv")) == 8 * 4
    assert len(pd.read_csv(tmp_path / "results" / "cells.csv")) == 4
    draws = pd.read_csv(tmp_path / "results" / "draws.csv")
    assert draws[".chain"].value_counts().tolist() == [1000] * 4
    for row in effects.itertuples():
        chains = draws[f"memoryless {row.parameter} {row.term}"].to_numpy().reshape(4, -1)
        assert row.mean == pytest.approx(chains.mean())
        assert row.r_hat == pytest.approx(array_stats.rhat(chains), abs=1e-4)
        assert row.ess == pytest.approx(array_stats.ess(chains, method="bulk"), rel=0.03)


class Steady(Observer):
    name = "steady"
    parameters = (Parameter("rate", (0.01, 0.99), (0.2, 0.8), LOGIT), SENSORY_NOISE, LAPSE)

    def beliefs(self, trials, values):
        return beliefs_given(trials, values["rate"])


def test_a_users_model_gets_its_links_and_priors_from_its_scales():
    prior = Parameter("memory", (2, 1000), (5, 50), LOG).population_prior
    assert (prior.link.name, np.exp(prior.centre), np.exp(2 * prior.scale)) == (
        *("log", pytest.approx(250**0.5), pytest.approx(10)),
    )
    truth = {"rate": {"Intercept": -1, "group[T.patient]": 2, "sd_participant": 0.2}}
    table, _ = simulate(Steady(), truth, 6, 200, seed=1, drugs=("none",), d_prime=1.5)
    found = population(table, Steady(), "rate ~ group")
    assert found.links["rate"] == "logit"
    assert found.cells["estimate"][:2].tolist() == pytest.approx([0.27, 0.73], abs=0.08)


def test_the_tokens_tasks_speed_is_a_condition(tmp_path):
    slow, fast = (analysis.make_player("constant", {"constant_threshold": value}) for value in (3.2, 1.6))

    def player(trials, rng):
        return slow(trials, rng).where(trials["condition"] == "slow", fast(trials, rng), axis="index")

    experiment.simulate("tokens", player, participants=5, data=tmp_path, seed=1)
    cells = population(tmp_path, "constant", "constant_threshold ~ condition").cells
    found = cells.query("parameter == 'constant_threshold'").set_index("condition")["estimate"]
    assert (found["slow"], found["fast"]) == pytest.approx((3.2, 1.6), rel=0.15)
    # A formula that ignores the speeds must not blame their difference on motor noise.
    ignoring = population(tmp_path, "constant", "constant_threshold ~ 1")
    noise = [
        table.query("parameter == 'motor_noise'")["estimate"].mean() for table in (cells, ignoring.cells)
    ]
    assert noise[1] == pytest.approx(noise[0], rel=0.1) and "No formula names condition" in ignoring.notes[0]


def design_of(table, formula, model="memoryless"):
    dataset = read_dataset(table, Reading())
    return split_into_cells(dataset, dataset.trials, [formula], [dataset.task.model(model)])[0]


def test_people_without_responses_do_not_fill_a_cell(trials):
    def silenced(*people):
        return trials.assign(choice=trials["choice"].mask(trials["participant"].isin(people)))

    design = design_of(silenced("p000"), "lapse ~ group")
    assert len(design.cells) == 7 and "p000/1 and p000/2" in design.notes[0]
    with pytest.raises(UserError, match="group is control for only 2 participants"):
        design_of(silenced("p000", "p002"), "lapse ~ group")


def test_sessions_count_in_their_natural_order_and_only_numbers_and_dates_give_an_order(trials):
    numbered = design_of(
        trials.assign(session=trials["session"].map({"1": "2", "2": "10"})), "lapse ~ session"
    )
    assert list(numbered.matrix("lapse")) == ["Intercept", "session[T.10]"]
    dates = "2026030" + trials["participant"].str[-1] + trials["session"]
    assert design_of(trials.assign(session=dates), "lapse ~ drug").notes == []
    assert design_of(trials.assign(session=trials["drug"]), "lapse ~ drug").notes == []


def test_groups_that_met_different_hazard_rates_are_not_compared_on_them(trials):
    own_rate = trials[trials["hazard"] == np.where(trials["group"] == "control", 0.1, 0.9)]
    with pytest.raises(UserError, match="default_hazard does not mean the same for everyone"):
        analysis.fit(own_rate, "descriptive", formulas="default_hazard ~ group")


@pytest.mark.parametrize(
    ("predictors", "expected"),
    [
        ("Group + `BIS-11`", ["group[T.patient]", "bis_11"]),
        ("C(group, Treatment('patient'))", ["C(group)[T.control]"]),
        ('C(Group, contr.treatment(base="patient"))', ["C(group)[T.control]"]),
        ("C(`5-HTT`, Treatment(reference=2))", ["C(`5_htt`)[T.1.0]"]),
        ("(group + drug)^2", ["group[T.patient]", "drug[T.verum]", "group[T.patient]:drug[T.verum]"]),
        ("group * drug - group:drug", ["group[T.patient]", "drug[T.verum]"]),
    ],
)
def test_a_formula_keeps_its_terms_however_it_is_spelled(trials, predictors, expected):
    table = trials.assign(**{"BIS-11": trials["age"] * 2, "5-HTT": 1 + (trials["age"] > 40)})
    assert list(design_of(table, f"lapse ~ {predictors}").matrix("lapse")) == ["Intercept", *expected]
