import itertools
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.special import expit, logit, ndtr
from studies import table

from hazardlab import analysis
from hazardlab.analysis.model import MonteCarloModel
from hazardlab.analysis.triangles.models import beliefs_given
from hazardlab.analysis.triangles.task import TASK
from hazardlab.protocols.errors import UserError

REFERENCE = Path(__file__).parent / "reference"
CASES = [
    (case, pd.read_csv(REFERENCE / f"{name}_trials.csv"))
    for name in ("triangles", "triangles_noisy")
    for case in json.loads((REFERENCE / f"{name}_cases.json").read_text())
]
EXPECTED = pd.read_csv(REFERENCE / "triangles_expected.csv")
EXACT = [pytest.param(*case, id=case[0]["id"]) for case in CASES if "log_likelihood" in case[0]]
SIMULATED = [pytest.param(*case, id=case[0]["id"]) for case in CASES if "log_likelihood" not in case[0]]
MODELS = [pytest.param(model, id=model.name) for model in TASK.models]


def anywhere(model, data, seed):
    rng = np.random.default_rng(seed)
    return {
        parameter.name: parameter.from_unit(rng.uniform(-0.2, 1.2))
        for parameter in model.parameters_for(data)
    }


@pytest.mark.parametrize(("case", "trials"), EXACT)
def test_exact_models_match_the_reference_trial_by_trial(case, trials):
    results = analysis.fit(trials, case["model"], fix=case["parameters"])
    assert results.fits.loc[0, ["n_parameters", "n_trials"]].tolist() == [0, 1191]
    assert results.fits["log_likelihood"][0] == pytest.approx(case["log_likelihood"], abs=1e-5)
    for column in ("belief", "p_right"):
        np.testing.assert_allclose(results.trials[column], EXPECTED[f"{case['id']}_{column}"], atol=1e-6)


@pytest.mark.parametrize("likelihood", ["paper", "sequential"])
@pytest.mark.parametrize(("case", "trials"), SIMULATED)
def test_sampling_models_match_the_reference(case, trials, likelihood):
    values = dict(case["parameters"])
    name = f"sampling-{values.pop('samples')}" if "samples" in values else case["model"]
    results = analysis.fit(trials, name, fix=values, likelihood=likelihood, runs=20_000, jobs=1)
    assert results.fits["log_likelihood"][0] == pytest.approx(case[f"{likelihood}_log_likelihood"], abs=1.0)
    assert 0 < results.fits["log_likelihood_se"][0] < 0.5
    if likelihood == "paper" and f"{case['id']}_belief" in EXPECTED:
        for column in ("belief", "p_right"):
            assert np.sqrt(np.mean((results.trials[column] - EXPECTED[f"{case['id']}_{column}"]) ** 2)) < 0.02


def test_the_ideal_observer_matches_a_sum_over_every_history():
    llr, shown, volatility = [1.2, -0.4, 2.0], [0, -1, 0], 0.08
    trials = pd.DataFrame(
        {"x": llr, "separation": 1, "sigma": 1, "source": "left", "feedback": np.abs(shown)}
    )
    values = {
        "prior_mean": 0.3,
        "prior_precision": 4,
        "volatility": volatility,
        "sensory_noise": 0.1,
        "lapse": 0.01,
    }
    grid = np.arange(1, 100) / 100
    prior = stats.beta.pdf(grid, 1.2, 2.8) / stats.beta.pdf(grid, 1.2, 2.8).sum()
    drift = (1 - volatility) * np.eye(99) + volatility * prior
    hazard_paths = prior[:, None, None] * drift[:, :, None] * drift[None]
    hazards = np.meshgrid(grid, grid, grid, indexing="ij", sparse=True)
    expected = []
    for last in range(3):
        mass = {-1: 0.0, 1: 0.0}
        for sources in itertools.product((-1, 1), repeat=last + 2):
            weight = hazard_paths
            for n, (before, now) in enumerate(itertools.pairwise(sources)):
                seen = float(now == shown[n]) if shown[n] and n < last else expit(now * llr[n])
                weight = weight * seen * (hazards[n] if now != before else 1 - hazards[n])
            mass[sources[-1]] += weight.sum()
        expected.append(np.log(mass[1] / mass[-1]))
    np.testing.assert_allclose(
        TASK.model("ideal").predict(TASK.prepare(trials), values)["belief"], expected, atol=1e-10
    )


def test_the_sequential_likelihood_matches_numerical_integration():
    llr, choices, hazard, sd, lapse = [0.5, -0.8, 0.2, -1.5], [1, 1, -1, 1], 0.15, 1.3, 0.02
    belief = np.linspace(-12, 12, 2400)
    shift, weights, expected = np.zeros(1), np.ones(1), 0.0
    for evidence, choice in zip(llr, choices, strict=True):
        density = stats.norm.pdf(belief[:, None], evidence + shift, sd) @ weights * (belief[1] - belief[0])
        weights = density * np.where(belief * choice > 0, 1 - lapse, lapse)
        expected += np.log(weights.sum())
        weights, shift = weights / weights.sum(), logit(expit(belief) + hazard * (1 - 2 * expit(belief)))
    trials = pd.DataFrame(
        {"x": llr, "separation": 1, "sigma": 1, "choice": np.where(np.array(choices) > 0, "right", "left")}
    )
    values = {"fixed_hazard": hazard, "sensory_noise": sd, "lapse": lapse}
    found = TASK.model("noisy-fixed").estimate(TASK.prepare(trials), values, runs=200_000, seed=3)
    assert found.log_probabilities.sum() == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize("model", MODELS)
@given(seed=st.integers(0, 2**32))
def test_no_model_prefers_a_side(model, seed):
    trials = CASES[0][1].iloc[seed % 1000 :][:60]
    swap = {"left": "right", "right": "left"}
    mirrored = trials.assign(
        x=-trials["x"], source=trials["source"].map(swap), choice=trials["choice"].map(swap)
    )
    data = [TASK.prepare(trials), TASK.prepare(mirrored)]
    values = anywhere(model, data[0], seed)
    if isinstance(model, MonteCarloModel):
        first, second = (model.under("paper").estimate(each, values, 8192, seed).predictions for each in data)
        assert np.abs(first["p_right"] + second["p_right"] - 1).mean() < 0.02
    else:
        first, second = (np.exp(model.log_probabilities(each, values)) for each in data)
        np.testing.assert_allclose(first, second, atol=1e-7)


@pytest.mark.parametrize("model", MODELS)
def test_extreme_evidence_and_long_sessions_give_no_nan(model):
    rng, count = np.random.default_rng(0), 100_000
    trials = pd.DataFrame(
        {name: rng.choice(["left", "right"], count) for name in ("source", "choice")}
    ).assign(
        x=rng.choice([-1e9, -400, -3, 0, 3, 400, 1e9], count),
        separation=16,
        sigma=rng.choice([1e-3, 5], count),
        feedback=rng.integers(2, size=count),
        hazard=np.repeat([0, 0.5, 1, 0.1], count // 4),
    )
    data = TASK.prepare(trials)
    for seed, likelihood in itertools.product(range(3), ("paper", "sequential")):
        values = anywhere(model, data, seed)
        if isinstance(model, MonteCarloModel):
            scores, predicted = model.under(likelihood).estimate(data, values, 128, seed)
        else:
            scores, predicted = model.log_probabilities(data, values), model.predict(data, values)
        assert np.isfinite([scores, *predicted.values()]).all(), values


def test_simulated_choices_follow_the_likelihood():
    """For the first choice of a session, the probability is known in closed form."""
    trials = pd.DataFrame({"session": range(20_000), "x": 0.3, "separation": 1, "sigma": 1})
    for name in ("sampling", "noisy-fixed", "ideal", "delta", "memoryless"):
        player = analysis.make_player(name, {"sensory_noise": 0.6, "lapse": 0.1})
        played = player(trials.assign(phase="main"), np.random.default_rng(1))
        assert (played["choice"] == "right").mean() == pytest.approx(0.1 + 0.8 * ndtr(0.5), abs=0.012)


def test_a_missed_response_updates_the_belief_and_is_not_scored():
    trials = table(trials=50)
    missed = trials.assign(choice=trials["choice"].mask(trials.index == 7))
    model, values = TASK.model("delta"), analysis.make_player("delta").values
    whole, holed = (model.log_probabilities(TASK.prepare(each), values) for each in (trials, missed))
    np.testing.assert_array_equal(holed, np.where(trials.index == 7, 0, whole))


def test_exact_fits_to_real_people_reach_the_best_known(human_data):
    best = pd.read_csv(REFERENCE / "rouault2022_best_known.csv")
    fits = analysis.fit(human_data("rouault2022.csv"), list(best["model"].unique()), jobs=1).fits
    both = fits.merge(best, on=["participant", "model"], suffixes=("", "_best"))
    assert len(both) == 132
    assert (both["log_likelihood"] > both["log_likelihood_best"] - 0.1).mean() >= 0.95
    descriptive = fits[fits["model"] == "descriptive"].set_index("participant")
    assert descriptive.loc["s16":, "adaptivity"].isna().all()
    assert descriptive.loc[:"s15", "adaptivity"].notna().all()


def test_a_model_that_gives_too_few_values_is_told_so():
    class Short(type(TASK.model("delta"))):
        def beliefs(self, trials, values):
            return beliefs_given(trials, np.full(len(trials.llr) - 1, 0.2))

    with pytest.raises(UserError, match="values for 50 trials"):
        analysis.fit(table(trials=50), Short())
