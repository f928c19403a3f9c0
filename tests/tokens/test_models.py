"""The exact probabilities against observers that are simulated jump by jump from their definitions."""

import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.special import logit

from hazardlab.analysis.thresholds import TokensScenario, solve_tokens
from hazardlab.analysis.tokens.curves import curve_for, curves
from hazardlab.analysis.tokens.task import TASK

SEQUENCES = ["RRLRRRLRRLRRRLR", "LRLRLRLRLRLRLRL", "RRRLLLLLRLLLRLL", "RRRLLLRRLRRRLRR", "LLLLLLLLRRRRRRR"]
RUNS = 100_000
CASES = [
    ("normative", {"waiting_cost": 0.0239, "sensory_noise": 0.7, "motor_noise": 1.2, "lapse": 0.03}),
    ("normative", {"waiting_cost": 0.04, "sensory_noise": 0, "motor_noise": 0.4, "lapse": 0}),
    ("constant", {"constant_threshold": 1.6, "sensory_noise": 0.6, "motor_noise": 0, "lapse": 0}),
    ("constant", {"constant_threshold": 0.5, "sensory_noise": 3, "motor_noise": 4, "lapse": 0.2}),
    *(
        ("urgency", dict(zip([p.name for p in TASK.model("urgency").parameters], values, strict=True)))
        for values in [
            (0.35, 0.1, 0.05, 1, 0.02),
            (0.2, 0.5, 0.15, 0, 0),
            (0.1, 4, 0.3, 0, 0),
            (0.02, 0.3, 1, 0, 0),
            (0.3, 0.3, 0, 0.5, 0),
        ]
    ),
]

jumps = st.text("LR", min_size=15, max_size=15)
responses = st.lists(st.tuples(jumps, st.sampled_from(["left", "right"]), st.integers(0, 15)), min_size=1)


@st.composite
def observers(draw):
    model = draw(st.sampled_from(TASK.models))
    return model, {p.name: p.from_unit(draw(st.floats(0, 1))) for p in model.parameters}


def table(rows):
    return pd.DataFrame(rows, columns=["jumps", "choice", "decision_token"])


def p_right(sequence):
    rights = np.cumsum([0] + [jump == "R" for jump in sequence])
    return stats.binom.sf(7 - rights, 15 - np.arange(16), 0.5)


def simulated(name, values, sequence, rng, jump_s=0.2):
    """Counts by decision token and side."""
    p, noise = p_right(sequence), values["sensory_noise"] * rng.standard_normal((RUNS, 16))
    if name == "urgency":
        tau, variable = values["time_constant_s"], np.zeros((RUNS, 16))
        kept = math.exp(-jump_s / tau)
        for n in range(1, 16):
            variable[:, n] = p[n] - 0.5 + kept * (variable[:, n - 1] - p[n] + 0.5)
            variable[:, n] += noise[:, n] * math.sqrt((1 - kept**2) / (2 * tau))
        stop = np.arange(16) * jump_s * abs(variable) >= values["urgency_threshold"]
        stop[:, 15] = True
    else:
        variable = logit(p) + noise
        bound = (
            values["constant_threshold"]
            if name == "constant"
            else curve_for(values["waiting_cost"]).threshold
        )
        stop = abs(variable) >= bound
    decided = stop.argmax(axis=1)
    side, token = variable[np.arange(RUNS), decided] > 0, np.full(RUNS, -1)
    while (again := (token < 0) | (token > 15)).any():
        token[again] = np.rint(decided[again] + values["motor_noise"] * rng.standard_normal(again.sum()))
    lapsed = rng.random(RUNS) < values["lapse"]
    return np.bincount(np.where(lapsed, rng.integers(32, size=RUNS), 2 * token + side), minlength=32)


def assert_drawn_from(counts, chances):
    tail = np.minimum(
        stats.binom.cdf(counts, counts.sum(), chances), stats.binom.sf(counts - 1, counts.sum(), chances)
    )
    assert tail.min() > 1e-6


@pytest.mark.parametrize(("name", "values"), CASES)
def test_exact_probabilities_match_a_simulated_observer(name, values):
    rng = np.random.default_rng(0)
    exact = TASK.model(name).responses(TASK.prepare(pd.DataFrame({"jumps": SEQUENCES})), values)
    for sequence, chances in zip(SEQUENCES, exact, strict=True):
        assert_drawn_from(simulated(name, values, sequence, rng), chances.ravel().clip(0, 1))


def test_urgency_runs_on_the_logged_clock():
    name, values = CASES[5]
    exact = TASK.model(name).responses(
        TASK.prepare(pd.DataFrame({"jumps": SEQUENCES, "jump_s": 0.5})), values
    )
    assert_drawn_from(simulated(name, values, SEQUENCES[1], np.random.default_rng(0), 0.5), exact[1].ravel())


def test_urgency_matches_a_gaussian_integral_at_the_second_jump():
    values = {
        "urgency_threshold": 0.06,
        "time_constant_s": 0.4,
        "sensory_noise": 0.2,
        "motor_noise": 0,
        "lapse": 0,
    }
    kept = math.exp(-0.2 / 0.4)
    sd, drive = 0.2 * math.sqrt((1 - kept**2) / 0.8), (1 - kept) * (p_right(SEQUENCES[0]) - 0.5)
    integral = stats.norm(drive[1], sd).expect(
        lambda first: stats.norm.sf(0.06 / 0.4, kept * first + drive[2], sd), lb=-0.3, ub=0.3
    )
    exact = TASK.model("urgency").responses(TASK.prepare(pd.DataFrame({"jumps": SEQUENCES})), values)
    assert exact[0, 2, 1] == pytest.approx(integral, abs=1e-5)


@pytest.mark.parametrize(("name", "values"), CASES[::2])
def test_play_and_predict_agree_with_the_simulated_observer(name, values):
    rng, model = np.random.default_rng(1), TASK.model(name)
    data = TASK.prepare(pd.DataFrame({"jumps": [SEQUENCES[4]] * 20_000}))
    played, predicted = model.play(data, values, rng), model.predict(data, values)
    shares = simulated(name, values, SEQUENCES[4], rng).reshape(16, 2) / RUNS
    mean, right = shares.sum(axis=1) @ np.arange(16), shares[:, 1].sum()
    assert [played["decision_token"].mean(), predicted["expected_token"][0]] == pytest.approx(
        [mean] * 2, abs=0.1
    )
    assert [(played["choice"] == "right").mean(), predicted["p_right"][0]] == pytest.approx(
        [right] * 2, abs=0.015
    )


@given(observers(), st.lists(jumps, min_size=1))
def test_probabilities_sum_to_one_anywhere_within_the_bounds(observer, sequences):
    model, values = observer
    chances = model.responses(TASK.prepare(pd.DataFrame({"jumps": sequences})), values)
    assert chances.min() >= 0
    assert chances.sum(axis=(1, 2)) == pytest.approx(1, abs=1e-4)


@given(observers(), responses, st.sampled_from(["sequential", "paper"]))
def test_swapping_left_and_right_changes_nothing(observer, rows, likelihood):
    model, values, trials = observer[0].under(likelihood), observer[1], table(rows)
    swapped = trials.assign(
        jumps=trials["jumps"].str.translate(str.maketrans("LR", "RL")),
        choice=trials["choice"].map({"left": "right", "right": "left"}),
    )
    data, mirror = TASK.prepare(trials), TASK.prepare(swapped)
    assert model.log_probabilities(mirror, values) == pytest.approx(model.log_probabilities(data, values))
    assert model.responses(mirror, values)[:, :, ::-1] == pytest.approx(model.responses(data, values))


@given(observers(), responses)
def test_a_trial_is_scored_the_same_alone_and_among_others(observer, rows):
    model, values = observer
    alone = [
        model.responses(TASK.prepare(table([row])), values)[0, row[2], int(row[1] == "right")] for row in rows
    ]
    assert np.exp(model.log_probabilities(TASK.prepare(table(rows)), values)) == pytest.approx(
        alone, abs=1e-12
    )


@given(observers(), responses, jumps)
def test_the_papers_likelihood_pools_the_answered_trials(observer, rows, unanswered):
    model, values = observer
    histogram = model.responses(TASK.prepare(table(rows)), values).sum(axis=2).mean(axis=0)
    scores = model.under("paper").log_probabilities(
        TASK.prepare(table([*rows, (unanswered, None, 3)])), values
    )
    assert np.exp(scores) == pytest.approx([*(histogram[row[2]] for row in rows), 1], abs=1e-12)


@given(st.floats(0, 10), st.floats(0, 1), st.sampled_from(["slow", "fast"]))
def test_the_curves_hold_every_optimal_policy(reward, cost, condition):
    policy = solve_tokens(TokensScenario(reward=reward, cost=cost, condition=condition))
    reached = slice(np.argmax(policy.threshold == 0) + 1)
    assert list(curve_for(policy.waiting_cost).threshold[reached]) == list(policy.threshold[reached])


def test_each_level_stands_for_a_curve_of_its_own():
    levels = TASK.model("normative").parameters[0].levels
    assert len({curve_for(level).threshold.tobytes() for level in levels}) == len(curves()) == 20
