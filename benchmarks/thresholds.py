"""Time the threshold solvers against their targets, and at ten times the usual size."""

import sys
import time
from functools import partial

from published import seconds_per_evaluation

from hazardlab.analysis import thresholds
from hazardlab.protocols.scenario import Axis, TokensMap

REWARD_CHANGES = ("rise", "small-rise", "constant", "small-fall", "fall", "multi")


def cpu_seconds(work, repeats):
    """The median, after one call that loads the compiled code."""
    work()
    times = []
    for _ in range(repeats):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return sorted(times)[repeats // 2]


def job(solver, name, **changes):
    return partial(solver, thresholds.load_scenario(name).model_copy(update=changes))


def main():
    unit = seconds_per_evaluation()
    print(f"B = {unit:.1f} s")
    targets = {
        f"reward-{name}": (job(thresholds.solve_evidence, f"reward-{name}"), 4000) for name in REWARD_CHANGES
    }
    for name in ("tokens-slow", "tokens-fast"):
        targets[f"{name}, 100 × 100 map"] = job(thresholds.tokens_motif_map, name), 200
    missed = False
    for name, (work, target) in targets.items():
        seconds = cpu_seconds(work, 11)
        missed |= seconds > unit / target
        print(f"{name:36} {1000 * seconds:8.1f} ms   B/{unit / seconds:,.0f} (target B/{target:,})")
    large = TokensMap(reward=Axis(lowest=0, highest=10, points=1000))
    others = {
        "quality-rise": job(thresholds.solve_evidence, "quality-rise"),
        "quality-multi": job(thresholds.solve_evidence, "quality-multi"),
        "reward-rise, ten times the steps": job(thresholds.solve_evidence, "reward-rise", step_s=0.0005),
        "tokens-slow, 1,000 × 100 map": job(thresholds.tokens_motif_map, "tokens-slow", map=large),
        "inferred-reward, one reward quality": job(thresholds.solve_inferred_reward, "inferred-reward"),
        "reward-map, 28 × 28": job(thresholds.evidence_motif_map, "reward-map"),
        "observers-rise": job(thresholds.compare_observers, "observers-rise"),
    }
    for name, work in others.items():
        print(f"{name:36} {1000 * cpu_seconds(work, 1):8.1f} ms")
    sys.exit(missed)


if __name__ == "__main__":
    main()
