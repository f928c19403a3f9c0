import numpy as np
import pandas as pd
import pytest
import quick
from scipy import stats

from hazardlab.protocols import load_protocol
from hazardlab.stimuli import plan_study, tokens, triangles

ALPHA = 0.001


@pytest.fixture(scope="module")
def study():
    return plan_study("triangles-5x400", 60, seed=1)


@pytest.fixture(scope="module")
def main(study):
    trials = study[study["phase"] == "main"]
    before = trials.groupby("session")["source"].shift()
    return trials.assign(
        switched=(trials["source"] != before).where(before.notna()).astype(float),
        offset=trials["x"] - np.where(trials["source"] == "right", 8, -8),
        position=trials.groupby(["session", "block"]).cumcount(),
    )


def test_the_source_switches_at_the_hazard_rate_whatever_came_before(main):
    trials = main.assign(earlier=main["switched"].shift()).dropna()
    groups = trials.groupby(["hazard", "earlier"])["switched"]
    assert len(groups) == 14
    for (hazard, _), switched in groups:
        assert stats.binomtest(int(switched.sum()), len(switched), hazard).pvalue > ALPHA


def test_a_block_change_is_a_trial_like_any_other(main):
    first = main[main["position"] == 0].dropna()
    surprise = (first["switched"] - first["hazard"]) * np.sign(first["hazard"] - 0.5)
    assert abs(surprise.sum()) < 3.3 * np.sqrt((first["hazard"] * (1 - first["hazard"])).sum())


def test_the_first_source_is_a_coin_toss_and_is_drawn_afresh_after_practice():
    protocol = quick.triangles(1, practice={"count": 1, "trials_per_block": 1}, feedback={"mode": "full"})
    sources = plan_study(protocol, 200, seed=2).pivot(index="session", columns="trial", values="source")
    assert stats.chisquare(sources.value_counts([1, 2])).pvalue > ALPHA


def block_rates(shuffle, phase):
    blocks = {"count": 3, "trials_per_block": 5, "hazard_rates": [0.1, 0.9, 0.1], "shuffle": shuffle}
    practice = {"count": 4, "trials_per_block": 2}
    trials = plan_study(quick.triangles(5, blocks=blocks, practice=practice), 40, seed=3)
    firsts = trials[trials["phase"] == phase].drop_duplicates(["session", "block"])
    return set(firsts.groupby("session")["hazard"].agg(tuple))


def test_blocks_can_keep_their_listed_order_and_repeat_a_rate():
    assert block_rates(False, "main") == {(0.1, 0.9, 0.1)}
    assert block_rates(True, "main") == {(0.1, 0.9, 0.1), (0.1, 0.1, 0.9), (0.9, 0.1, 0.1)}
    assert block_rates(False, "practice") == {(0.1, 0.9, 0.1, 0.9), (0.9, 0.1, 0.9, 0.1)}


def test_stars_are_gaussian_round_their_source_and_cut_at_the_field(main):
    assert sorted(set((16 / main["sigma"]).round(2))) == [2.44, 3.0, 4.17]
    for sigma, trials in main.groupby("sigma"):
        outward = trials["offset"] * np.where(trials["source"] == "right", 1, -1)
        assert stats.kstest(outward, stats.truncnorm(-36 / sigma, 20 / sigma, 0, sigma).cdf).pvalue > ALPHA
        assert (
            stats.kstest(trials["y"], stats.truncnorm(-15 / sigma, 15 / sigma, 0, sigma).cdf).pvalue > ALPHA
        )
    assert main["x"].abs().max() <= 28 and main["y"].abs().max() <= 15


def test_only_the_horizontal_position_tells_the_source(main):
    assert stats.pearsonr(main["y"], main["source"] == "right").pvalue > ALPHA
    assert stats.pearsonr(main["offset"][1:], main["offset"][:-1]).pvalue > ALPHA


@pytest.mark.parametrize(
    ("mode", "length", "block"),
    [
        ("mixed", 1000, [1] * 400 + [0] * 400 + [1] * 200),
        ("mixed", 400, [1] * 160 + [0] * 160 + [1] * 80),
        ("none", 10, [0] * 10),
        ("full", 10, [1] * 10),
    ],
)
def test_feedback_follows_its_schedule_and_practice_always_has_it(mode, length, block):
    protocol = quick.triangles(length, feedback={"mode": mode}, practice={"count": 2})
    assert plan_study(protocol, 1, seed=3)["feedback"].tolist() == [1] * 120 + block * 2


def test_rates_and_difficulties_are_drawn_without_replacement(main):
    sessions = main.groupby("session")
    assert (sessions["hazard"].nunique() == 5).all()
    assert stats.chisquare(main.loc[main["position"] == 0, "hazard"].value_counts()).pvalue > ALPHA
    triples = sessions["sigma"].first().to_numpy().reshape(-1, 3).tolist()
    assert all(len(set(triple)) == 3 for triple in triples)
    assert len(set(map(tuple, triples))) > 3


def test_a_longer_practice_leaves_the_main_trials_alone():
    plans = [plan_study(quick.triangles(20, practice={"count": count}), 1, seed=4) for count in (0, 2)]
    assert plans[0]["x"].tolist() == plans[1]["x"].tolist()[120:]


def test_the_animation_is_slow_and_then_fast():
    for seed in range(20):
        stars = triangles.plan_animation(triangles.resolve(load_protocol("triangles-2x1000"), seed, []))
        switched = (stars["source"] != stars["source"].shift()).to_numpy()
        assert switched[1:20].sum() <= 2 and switched[20:].sum() == 18


def test_tokens_jump_like_fair_coins_and_the_majority_wins():
    trials = plan_study("tokens", 10, seed=5)
    right = np.array([list(jumps) for jumps in trials["jumps"]]) == "R"
    assert ((right.sum(axis=1) >= 8) == (trials["source"] == "right")).all()
    pairs = pd.Series((2 * right[:, 0:14:2] + right[:, 1::2]).ravel())
    assert stats.chisquare(pairs.value_counts()).pvalue > ALPHA
    assert trials.groupby("condition")["post_jump_s"].unique().map(list).to_dict() == {
        "fast": [0.02],
        "slow": [0.17],
    }


@pytest.mark.parametrize("shuffle", [True, False])
def test_listed_sequences_are_all_used_before_any_comes_again(shuffle):
    listed = ["L" * n + "R" * (15 - n) for n in range(10)]
    plan = tokens.plan_session(quick.tokens(20, sequences={"listed": listed, "shuffle": shuffle}, seed=6))
    rounds = plan["jumps"].dropna().to_numpy().reshape(4, 10).tolist()
    assert all(sorted(one) == sorted(listed) for one in rounds)
    assert (rounds == [listed] * 4) != shuffle
