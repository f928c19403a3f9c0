"""False claims in 100 small studies that are each simulated afresh: python benchmarks/fresh_claims.py

These findings test a mean against 0. In studies from one pool, the pool's own luck would pass for an effect.
"""

from collections import defaultdict

from false_claims import STUDIES, finding, show
from threadpoolctl import threadpool_limits

from hazardlab.analysis import make_player, triangles
from hazardlab.analysis.fits import fit_dataset, with_intervals
from hazardlab.analysis.options import Options
from hazardlab.analysis.planning.simulated_data import simulate_study
from hazardlab.analysis.statistics import ALPHA
from hazardlab.analysis.task import find_task
from hazardlab.protocols import TrianglesProtocol

PEOPLE = 10
SHORT = {
    "task": "triangles",
    "difficulties": [{"d_prime": 2.44, "correct_gain_cents": 2}],
    "blocks": {"count": 2, "trials_per_block": 200, "hazard_rates": [0.1, 0.9]},
    "feedback": {"mode": "full"},
}


def fitted(player, protocol, sessions, seed, **options):
    players = {f"p{number}": player for number in range(PEOPLE)}
    dataset = simulate_study(find_task(player.task), protocol, players, sessions, seed)
    return fit_dataset(dataset, [player.model], Options(jobs=1, **options))


def triangles_claims(seed):
    player = make_player("descriptive", {"adaptivity": 0})
    results = with_intervals(fitted(player, TrianglesProtocol.model_validate(SHORT), 2, seed))
    return {
        "the group adapted": "Participants a" in finding(results, "adaptation"),
        "switch curves depend on the hazard rate": "articipants needed" in finding(results, "switch_curves"),
        "later sessions differ": (triangles.early_against_late(results)["p_bonferroni"] < ALPHA).any(),
        "a trade-off in practice or test": (
            triangles.practice_against_test(results)["p_bonferroni"] < ALPHA
        ).any(),
    }


def tokens_claims(seed):
    player = make_player("constant", task="tokens")
    results = fitted(player, "tokens", 1, seed, fix=player.values)
    return {
        "slow and fast blocks differ in time": "Participants decided" in finding(results, "response_times"),
        "and in the probability of success": "It was " in finding(results, "success_probability"),
    }


if __name__ == "__main__":
    threadpool_limits(1)
    for claims_of, truth in ((tokens_claims, "one threshold in both"), (triangles_claims, "nobody adapts")):
        claims = defaultdict(list)
        for seed in range(STUDIES):
            for claim, is_made in claims_of(seed).items():
                claims[claim].append(is_made)
        for claim, made in claims.items():
            show(claim, truth, made)
