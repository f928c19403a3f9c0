"""The posterior against brute force, dense linear algebra and NUTS."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from populations import BOTH, DRUG, GROUP, TASK, population, simulate
from scipy import stats
from scipy.special import expit, logsumexp, softmax

from hazardlab.analysis.model import Estimate, MonteCarloModel
from hazardlab.analysis.population import posterior
from hazardlab.analysis.population.design import Withheld, make_design
from hazardlab.analysis.population.formulas import parse_formulas
from hazardlab.analysis.population.gaussians import Gaussian
from hazardlab.analysis.population.hierarchy import Hierarchy
from hazardlab.analysis.population.mixed_model import MixedModel
from hazardlab.analysis.population.spread import compute_log_prior

DESCRIPTIVE = TASK.model("descriptive")


def crossover(people=6):
    cells = [(f"p{n}", "ab"[n % 2], drug) for n in range(people) for drug in ("none", "verum")]
    cells = pd.DataFrame(cells[:-1], columns=["participant", "group", "drug"])  # one session is missing
    formulas = parse_formulas(["adaptivity ~ group + drug", "lapse ~ drug"])
    return Hierarchy(make_design(cells, formulas), DESCRIPTIVE.parameters)


def term(found, parameter, name):
    return found.effects.set_index(["parameter", "term"]).loc[parameter, name]


def test_the_prior_is_half_normal_and_lkj():
    hierarchy, rng = crossover(), np.random.default_rng(0)
    scales = np.where(hierarchy.typical_spread > 0, 0.35, 0.5)
    scales[-hierarchy.contrast_count :] = 1
    proposal = stats.norm(hierarchy.typical_spread, scales)
    spreads = proposal.rvs((60_000, len(scales)), rng)
    log_priors = [compute_log_prior(spread, len(hierarchy.sd_scales), 4) for spread in spreads]
    log_weights = log_priors - proposal.logpdf(spreads).sum(axis=1)
    weights, draws = softmax(log_weights), hierarchy.unpack(spreads, np.zeros((len(spreads), 20)))
    assert np.exp(log_weights).mean() == pytest.approx(1, abs=0.03)
    expected_sds = np.array([1, 0.5, 1, 1]) * (2 / np.pi) ** 0.5
    assert weights @ draws.sd_participant == pytest.approx(expected_sds, 0.04)
    # Under LKJ(2) each correlation among d variables has the variance 1 / (d + 3).
    assert weights @ draws.correlation[:, *np.tril_indices(4, -1)] ** 2 == pytest.approx([1 / 7] * 6, 0.05)
    sds = hierarchy.named(draws)
    first, second = (np.log(sds["adaptivity", f"sd_participant[group={level}]"]) for level in "ab")
    assert weights @ (first - second) ** 2 == pytest.approx(2 * 0.71**2, 0.05)
    assert np.exp((first + second) / 2) == pytest.approx(sds["adaptivity", "sd_participant"])


@given(st.integers(0, 10**6))
def test_the_mixed_model_equals_one_large_gaussian(seed):
    hierarchy, rng = HIERARCHY, np.random.default_rng(seed)
    layouts = list(hierarchy.layouts.values())
    roots = [rng.normal(size=(len(layout.parameter),) * 2) for layout in layouts]
    people = [Gaussian(rng.normal(size=len(root)), root @ root.T + 0.1 * np.eye(len(root))) for root in roots]
    spread = np.abs(rng.normal(size=(1, len(hierarchy.typical_spread))))
    log_posterior, found_means, _ = MixedModel(hierarchy, people).condition(spread)
    draws, log_prior = (
        hierarchy.unpack(spread, found_means),
        compute_log_prior(spread[0], len(hierarchy.sd_scales), 4),
    )
    predictors, found = np.vstack([layout.matrix for layout in layouts]), np.hstack([p.mean for p in people])
    covariance, start = predictors * hierarchy.prior_sd**2 @ predictors.T, 0
    for layout, person in zip(layouts, people, strict=True):
        own = slice(start, start := start + len(person.mean))
        covariance[own, own] += draws.covariance(layout)[0] + person.covariance
    expected = stats.multivariate_normal(predictors @ hierarchy.prior_mean, covariance).logpdf(found)
    expected -= sum(stats.multivariate_normal(cov=p.covariance).logpdf(0 * p.mean) for p in people)
    assert log_posterior[0] - log_prior == pytest.approx(expected, abs=1e-6)
    shift = np.linalg.solve(covariance, found - predictors @ hierarchy.prior_mean)
    means = hierarchy.prior_mean + hierarchy.prior_sd**2 * (predictors.T @ shift)
    assert draws.coefficients[0] == pytest.approx(means, abs=1e-6)


HIERARCHY = crossover()


@pytest.mark.parametrize(("people", "intercept", "sd"), [(8, -3, 1), (30, -5, 0), (12, -2, 0.3)])
def test_a_lopsided_likelihood_gives_the_posterior_and_evidence_of_quadrature(people, intercept, sd):
    """Only the lapse rate is free, and many people never lapse, so no Gaussian would do."""
    truth = {"lapse": {"Intercept": intercept, "sd_participant": sd}}
    truth["sensory_noise"] = {"Intercept": np.log(0.05), "sd_participant": 0}
    trials, _ = simulate("memoryless", truth, people, 100, seed=people, drugs=("none",))
    found = population(trials, "memoryless", "lapse ~ 1", fix={"sensory_noise": 0.05})

    linked = np.linspace(-25, 15, 2001)
    lapse = np.clip(expit(linked) / 2, 1e-4, 0.25)[:, None]
    means, sds = np.meshgrid(np.linspace(-12, 2, 141), np.linspace(0.0125, 4.9875, 200))
    nodes, node_weights = np.polynomial.hermite_e.hermegauss(41)
    log_posterior = stats.norm(-4.5, 2).logpdf(means) + stats.halfnorm.logpdf(sds)
    for _, own in trials.groupby("participant"):
        agrees = stats.norm.cdf(np.where(own["choice"] == "right", 1, -1) * own["x"] / (0.05 * 16))
        curve = np.log(lapse + (1 - 2 * lapse) * agrees).sum(axis=1)
        at_nodes = np.interp(means[..., None] + sds[..., None] * nodes, linked, curve)
        log_posterior += logsumexp(at_nodes, b=node_weights / node_weights.sum(), axis=-1)
    weights = softmax(log_posterior)

    assert found.log_evidence == pytest.approx(logsumexp(log_posterior) + np.log(0.1 * 0.025), abs=0.15)
    for name, values in (("Intercept", means), ("sd_participant", sds)):
        mean = (weights * values).sum()
        spread = np.sqrt((weights * (values - mean) ** 2).sum())
        assert term(found, "lapse", name)["mean"] == pytest.approx(mean, abs=0.15 * spread)
        assert term(found, "lapse", name)["sd"] == pytest.approx(spread, rel=0.12)


def test_the_posterior_of_nuts_is_matched():
    folder = Path(__file__).parents[3] / "shared" / "reference"
    if not folder.exists():
        pytest.skip("The study that NUTS was run on is too large to be part of the project")
    nuts = json.loads((folder / "group_posterior_full.json").read_text())
    found = population(folder / "group_trials.csv", "descriptive", nuts["formula"])
    for name, expected in nuts["posterior"].items():
        own = term(found, *name.split(" "))
        assert own["mean"] == pytest.approx(expected["mean"], abs=0.2 * expected["std"]), name
        assert own["sd"] == pytest.approx(expected["std"], rel=0.2), name
    assert found.effects["ess"].min() >= 400


def test_real_effects_are_found_and_absent_ones_are_not():
    effects = {"Intercept": 0.7, GROUP: -0.5, DRUG: 0.3, "sd_participant": 0.1, "sd_condition": 0.05}
    trials, values = simulate("descriptive", {"adaptivity": effects}, 16, 400, seed=3, missing=0.2)
    found = population(trials, "descriptive", "adaptivity ~ group * drug", "choice_noise ~ group")
    assert len(values) < 32 and found.n_participants == 16  # a missing session drops nobody
    assert term(found, "adaptivity", GROUP)["upper"] < 0 < term(found, "adaptivity", DRUG)["lower"]
    for absent in (term(found, "adaptivity", BOTH), term(found, "choice_noise", GROUP)):
        assert absent["lower"] < 0 < absent["upper"]
    assert "sd_condition" not in set(found.effects.query("parameter == 'choice_noise'")["term"])

    cells = found.cells.query("parameter == 'adaptivity'")
    assert cells["estimate"].tolist() == pytest.approx([0.7, 1.0, 0.2, 0.5], abs=0.15)
    assert cells["n"].sum() == len(values)
    noise = found.cells.query("parameter == 'choice_noise'")["estimate"].iloc[0]
    assert noise == pytest.approx(np.exp(term(found, "choice_noise", "Intercept")["mean"]), rel=0.05)
    pooled = found.pooled.query("parameter == 'adaptivity'").astype({"drug": "str"})
    pooled = pooled.merge(values, on=["participant", "drug"], validate="1:1")
    assert len(pooled) == len(values)
    assert pooled["adaptivity"].between(pooled["lower"], pooled["upper"]).mean() > 0.8
    assert found.draws[f"descriptive adaptivity {GROUP}"].mean() == pytest.approx(
        term(found, "adaptivity", GROUP)["mean"], abs=0.01
    )


class Blurred(MonteCarloModel):
    """An exact likelihood with noise that leaves it unbiased, as a particle filter's is."""

    name, task, exact = "blurred", "triangles", TASK.model("memoryless")
    parameters = exact.parameters

    def play(self, data, values, rng):
        return self.exact.play(data, values, rng)

    def estimate(self, data, values, runs, seed):
        exact = self.exact.log_probabilities(data, values)
        # The noise, and so the bias of its logarithm, depends on a parameter.
        variance = min(15 * (0.08 / values["sensory_noise"]) ** 0.5, 30) ** 2 / runs / len(exact)
        return Estimate(
            exact + np.random.default_rng(seed).normal(-variance / 2, variance**0.5, len(exact)), {}
        )


def test_a_simulated_likelihood_gives_the_posterior_of_the_exact_one():
    trials, _ = simulate("memoryless", {}, 8, 1000, seed=1, drugs=("none",))
    exact, blurred = (
        population(trials, model, "sensory_noise ~ group") for model in ("memoryless", Blurred())
    )
    assert ((blurred.effects["mean"] - exact.effects["mean"]) / exact.effects["sd"]).abs().max() < 0.3
    assert (blurred.effects["sd"] / exact.effects["sd"]).between(0.85, 1.15).all()
    assert blurred.log_evidence == pytest.approx(exact.log_evidence, abs=1.5)
    assert abs(blurred.log_evidence - exact.log_evidence) < 4 * blurred.log_evidence_se
    assert blurred.log_evidence_se > exact.log_evidence_se


def test_the_evidence_picks_the_model_that_made_the_data_whether_it_is_the_simpler_or_not():
    models = ["memoryless", "delta"]
    for maker in models:
        trials, _ = simulate(maker, {}, 8, 400, seed=2, drugs=("none",))
        assert max(models, key=lambda model: population(trials, model).log_evidence) == maker


@pytest.mark.parametrize(
    ("limit", "message"),
    [({"min_ess": 10**9}, "ESS of"), ({"max_r_hat": 0.9}, "R-hat"), ({"max_emulation_error": -1}, "moves")],
)
def test_a_posterior_whose_diagnostics_fail_is_withheld(monkeypatch, limit, message):
    monkeypatch.setattr(posterior, "REQUIREMENT", posterior.REQUIREMENT._replace(**limit))
    trials, _ = simulate("memoryless", {}, 6, 100, seed=1, drugs=("none",))
    with pytest.raises(Withheld, match=f"withheld.*{message}"):
        population(trials, "memoryless", "lapse ~ 1")
    only_evidence = population(trials, "memoryless")
    assert only_evidence.effects.empty and only_evidence.draws.empty and only_evidence.log_evidence < 0
