"""The paper's further analyses: each finds what was put in, and claims nothing where nothing was."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit
from studies import study

from hazardlab import analysis
from hazardlab.analysis import triangles
from hazardlab.analysis.fits import with_intervals
from hazardlab.analysis.planning.simulated_data import simulate_study
from hazardlab.analysis.report.analysis import say
from hazardlab.analysis.results import Unsupported
from hazardlab.analysis.triangles.paper import slopes, sweeps
from hazardlab.analysis.triangles.paper.accuracy import POOLED_TRIALS
from hazardlab.analysis.triangles.paper.practice import matched_trials
from hazardlab.analysis.triangles.paper.stars import sample_of_stars
from hazardlab.analysis.triangles.paper_sections import SECTIONS
from hazardlab.analysis.triangles.task import TASK
from hazardlab.protocols import TrianglesProtocol

BY_NAME = {section.name: section for section in SECTIONS}
FLEXIBILITIES = np.linspace(0, 1, 9)
# Hard stars and long practice, so that few trials tell much.
PROTOCOL = TrianglesProtocol(
    task="triangles",
    blocks={"count": 2, "trials_per_block": 400, "hazard_rates": [0.1, 0.9]},
    difficulties=[{"d_prime": 2, "correct_gain_cents": 2}],
    practice={"trials_per_block": 200},
    feedback={"mode": "full"},
)
HELD = {"lapse": 0.002}


def observer(flexibility):
    values = {"default_hazard": 0.4, "adaptivity": 1.3 * flexibility, "choice_noise": 0.2 * 5**flexibility}
    return analysis.make_player("descriptive", values | HELD)


def fitted(players, out):
    named = {f"p{number}": player for number, player in enumerate(players)}
    trials = simulate_study(TASK, PROTOCOL, named, 2, 1).trials
    return with_intervals(analysis.fit(trials, "descriptive", fix=HELD, jobs=1, out=out))


@pytest.fixture(scope="module")
def differing(tmp_path_factory):
    """They trade noise for adaptivity in the main trials, and are all alike in practice."""

    def player(flexibility):
        practice, main = observer(0.5), observer(flexibility)
        return lambda trials, rng: practice(trials, rng).where(
            trials["phase"] == "practice", main(trials, rng)
        )

    return fitted(map(player, FLEXIBILITIES), tmp_path_factory.mktemp("differing"))


@pytest.fixture(scope="module")
def identical(tmp_path_factory):
    rigid = analysis.make_player("descriptive", {"adaptivity": 0, "choice_noise": 0.7} | HELD)
    return fitted([rigid] * 7, tmp_path_factory.mktemp("identical"))


def section(name, results, table=None):
    """Its table and its finding. Its figure and its other words must be there too."""
    own = BY_NAME[name]
    table = own.table(results) if table is None else table
    figure = own.figure(table, results)
    assert all(ax.has_data() and "_" not in ax.get_xlabel() + ax.get_ylabel() for ax in figure.axes)
    assert "nan" not in say(own.caption, table, results).split()
    assert own.shown is None or len(own.shown(table, results))
    return table, say(own.finding, table, results)


@pytest.mark.parametrize(
    ("name", "claim"),
    [
        ("adaptation", "Participants adapted to the hazard rate"),
        ("complexity_correlations", "complexity was associated with higher adaptivity"),
        ("slope_tests", "adaptivity was associated with lower switch-curve slope"),
    ],
)
def test_a_claim_is_made_where_it_is_true_and_not_among_identical_people(name, claim, differing, identical):
    assert claim in section(name, differing)[1]
    finding = section(name, identical)[1]
    assert claim not in finding and "was associated with" not in finding


def test_the_cost_of_noise_is_given_a_size_and_no_test(differing, identical):
    finding = section("accuracy_correlations", differing)[1]
    assert "follow from the model" in finding and "more adaptive half (4 participants)" in finding
    assert "was associated with higher cost" not in finding and "observed accuracy" in finding
    assert "was associated with" not in section("accuracy_correlations", identical)[1]


def test_a_sign_opposite_to_the_papers_is_named(differing):
    table = triangles.complexity_correlations(differing)
    assert "opposite" not in section("complexity_correlations", differing, table)[1]
    mirrored = table.assign(rho_disjoint=-table["rho_disjoint"])
    assert "lower adaptivity" in (finding := section("complexity_correlations", differing, mirrored)[1])
    assert "opposite sign" in finding


def test_the_correlation_over_blocks_is_pearsons(differing):
    blocks, found = triangles.subjective_hazard(differing), triangles.adaptation(differing).iloc[0]
    assert found["r"] == pytest.approx(stats.pearsonr(blocks["hazard"], blocks["blockwise"]).statistic)
    assert found["r_low"] < found["r"] < found["r_high"]


def test_accuracy_with_the_noise_exchanged_is_the_mean_over_everyones_noise(differing):
    table = triangles.accuracy_correlations(differing).query("first == 'adaptivity' and participant == 'p8'")
    found = table.set_index("second")["y"]
    stars, fits = (
        TASK.prepare(sample_of_stars(list(differing.units.values()), POOLED_TRIALS)),
        differing.of("descriptive"),
    )

    def accuracy(donor, **changes):
        values = fits["p8",].values | {"choice_noise": donor.values["choice_noise"], "lapse": 0} | changes
        p_right = TASK.model("descriptive").predict(stars, values)["p_right"]
        return 100 * np.where(stars.source > 0, p_right, 1 - p_right).mean()

    assert found["accuracy"] == pytest.approx(accuracy(fits["p8",]))
    exchanged = np.mean([accuracy(fit) for fit in fits.values()])
    assert found["accuracy"] + found["noise_cost"] == pytest.approx(exchanged, abs=0.1)
    rigid = accuracy(fits["p8",], adaptivity=0)
    assert found["accuracy"] - found["adapting_gain"] == pytest.approx(rigid)
    trials = differing.units["p8",]
    assert found["observed_accuracy"] == pytest.approx(100 * (trials["choice"] == trials["source"]).mean())
    assert table.set_index("second")["p"][["noise_cost", "adapting_gain"]].isna().all()


def test_the_trade_off_is_found_in_testing_and_not_in_practice(differing):
    _, finding = section("practice_against_test", differing)
    assert "In the practice trials, adaptivity and choice noise were not significantly" in finding
    assert "In the matched main trials, higher adaptivity was associated with higher choice noise" in finding


def test_main_trials_match_practice_in_number_and_hazard_rate():
    trials = study(sessions=4, protocol="triangles-5x400")
    practice, main = (trials[trials["phase"] == phase] for phase in ("practice", "main"))
    matched = matched_trials(practice, main)
    assert list(matched["hazard"]) == list(practice["hazard"])
    assert matched.index.is_unique and matched.index.isin(main.index).all()
    assert (matched.groupby("session")["trial"].diff().dropna() == 1).all()
    nearest = matched_trials(practice.head(60).assign(hazard=0.28), main)
    assert list(nearest["hazard"]) == [0.3] * 60


def test_a_change_between_sessions_is_found_and_no_other(identical, tmp_path):
    def learner(trials, rng):
        early, late = (analysis.make_player("descriptive", {"adaptivity": own} | HELD) for own in (0.1, 1))
        return early(trials, rng).where(trials["session"] == "1", late(trials, rng))

    finding = section("early_against_late", fitted([learner] * 7, tmp_path))[1]
    assert finding.startswith("The descriptive model's adaptivity was higher in later sessions")
    assert finding.count("The descriptive") == 1
    assert "No parameter differed" in section("early_against_late", identical)[1]


def test_the_likelihood_ratio_test_tells_slopes_and_not_midpoints(differing):
    rng = np.random.default_rng(0)

    def p_pooled(curves):
        tables = []
        for participant, (midpoint, slope) in zip(("p0", "p8"), curves, strict=True):
            steps = rng.integers(-300, 300, 5000)
            p_switch = 0.02 + 0.96 * expit(slope * (steps * slopes.EVIDENCE_STEP - midpoint))
            tables.append(
                pd.DataFrame(
                    {"participant": participant, "step": steps, "switched": rng.random(5000) < p_switch}
                )
            )
        return slopes._likelihood_ratio(pd.concat(tables, ignore_index=True), differing)["p_pooled"]

    assert p_pooled([(-1, 1.5), (1, 1.5)]) > 0.01
    assert p_pooled([(0, 1.5), (0, 1.1)]) < 0.001


def test_a_wider_prior_makes_a_simulated_learner_more_adaptive_and_noisier(identical, monkeypatch):
    for name, few in (("PRECISIONS", (1, 1000)), ("VOLATILITIES", (0.005,)), ("BANK_SIZES", (20,))):
        monkeypatch.setattr(sweeps, name, few)
    monkeypatch.setattr(sweeps, "LEARNING_RATES", (1e-5, 0.1))
    table, _ = section("learner_sweeps", identical, triangles.learner_sweeps(identical, trials=8000))
    for sweep, rows in table.groupby("sweep"):
        flexible, rigid = (rows.iloc[::-1] if sweep == "delta" else rows).to_dict("records")
        assert flexible["adaptivity"] > rigid["adaptivity"] + 0.15
        assert flexible["choice_noise"] > rigid["choice_noise"]


def test_only_flexible_learners_follow_the_hazard_rate(identical):
    table, _ = section("hazard_traces", identical)
    errors = (table["mean"] - table["hazard"]).abs().groupby([table["model"], table["setting"]]).median()
    assert (errors.xs("flexible", level=1) < 0.15).all() and (errors.xs("rigid", level=1) > 0.2).all()


@pytest.fixture(scope="module")
def with_sampling(differing):
    """Fits at given values stand in for a search, which is slow."""
    found, model = dict(differing.found), TASK.model("sampling")
    for unit, flexibility in zip(differing.units, FLEXIBILITIES, strict=True):
        values = analysis.make_player(model, {"prior_precision": 1000 ** (1 - flexibility)}).values
        log_likelihood = found[unit, "descriptive"].log_likelihood + 10 * flexibility
        changes = {"values": values, "free": list(values), "intervals": {}, "log_likelihood": log_likelihood}
        found[unit, "sampling"] = replace(found[unit, "descriptive"], **changes)
    return replace(differing, models=differing.models | {"sampling": model}, found=found)


def test_bic_differences_are_set_beside_adaptivity(with_sampling):
    table, _ = section("bic_against_adaptivity", with_sampling)
    np.testing.assert_allclose(table["bic_difference"], 20 * FLEXIBILITIES - 2 * np.log(1600))
    assert stats.spearmanr(table["adaptivity"], FLEXIBILITIES).statistic > 0.9


def test_the_sampling_models_curves_depend_on_the_hazard_rate_where_its_prior_is_wide(with_sampling):
    few = {unit: with_sampling.units[unit] for unit in [("p0",), ("p8",)]}
    found = {key: fit for key, fit in with_sampling.found.items() if key[0] in few}
    table, _ = section("sampling_curves", replace(with_sampling, units=few, found=found))
    weak = table.query("model == 'sampling' and curve == 'switch' and abs(place) < 1.5")
    switched = (weak["share"] * weak["n"]).groupby([weak["precision_group"], weak["hazard_bin"]]).sum()
    shares = (switched / weak.groupby(["precision_group", "hazard_bin"])["n"].sum()).unstack()
    wide, narrow = shares["high"] - shares["low"]
    assert wide > narrow + 0.25


def with_responses(results, make):
    rng, units = np.random.default_rng(0), {}
    for unit, trials in results.units.items():
        predicted = results.found[unit, "descriptive"].predictions
        units[unit] = trials.assign(**make(predicted, rng.normal(size=len(trials))))
    return replace(results, units=units, dataset=replace(results.dataset, trials=pd.concat(units.values())))


@pytest.mark.parametrize(
    ("make", "said", "not_said"),
    [
        (
            lambda model, noise: {"response_time": np.exp(0.3 * noise - np.abs(model["belief"]) / 4)},
            r"faster on trials where the descriptive model was more certain [^)]*\), also among equally",
            "confident",
        ),
        (
            lambda model, noise: {"confidence": np.abs(model["llr"]) + noise > 4},
            r"more confident on trials where the descriptive model was more certain [^)]*\), which the str",
            "also among",
        ),
        (lambda model, noise: {"response_time": np.exp(noise)}, "^$", "Participants"),
    ],
)
def test_responses_follow_the_model_only_where_they_were_made_to(differing, make, said, not_said):
    results = with_responses(
        differing, lambda *given: {name: 1.0 * own for name, own in make(*given).items()}
    )
    finding = section("responses_against_model", results)[1]
    assert re.search(said, finding) and not_said not in finding


@pytest.mark.parametrize("name", sorted(BY_NAME.keys() - {"hazard_traces", "learner_sweeps"}))
def test_one_participant_gets_a_reason(name, identical):
    with pytest.raises(Unsupported, match="It needs"):
        BY_NAME[name].table(identical.only("p0"))
