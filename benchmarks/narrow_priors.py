"""Does a `sampling` fit reach the likelihood of the true parameters? About 4 minutes on one core.

Each simulated observer has a narrow prior and plays one session of `triangles-efficient`. The estimate and
the truth are both scored with RUN_COUNT runs. Usage: python benchmarks/narrow_priors.py [SEED [COUNT]]
"""

import sys
import time
from dataclasses import replace

import numpy as np
import pandas as pd

from hazardlab import analysis
from hazardlab.analysis.planning.simulated_data import simulate_study
from hazardlab.analysis.triangles.task import TASK

MODEL = TASK.model("sampling")
NARROW_PRECISIONS = (85, 1000)
RUN_COUNT = 2**15
TOLERANCE = 1  # nats


def simulate_observer(seed, index):
    """The precision is log-uniform, and the other parameters come from their typical ranges."""
    rng = np.random.default_rng([seed, index])
    truth = {parameter.name: parameter.draw(rng) for parameter in MODEL.parameters}
    truth["prior_precision"] = replace(MODEL.parameter("prior_precision"), typical=NARROW_PRECISIONS).draw(
        rng
    )
    players = {f"p{index}": analysis.make_player(MODEL, truth)}
    trials = simulate_study(TASK, "triangles-efficient", players, 1, seed).trials
    return truth, trials[trials["phase"] == "main"]


def score_values(trials, values):
    return MODEL.estimate(TASK.prepare(trials), values, RUN_COUNT, seed=0).log_probabilities.sum()


def evaluate_fit(seed, index):
    truth, trials = simulate_observer(seed, index)
    start = time.process_time()
    (fit,) = analysis.fit(trials, MODEL, jobs=1, seed=seed).found.values()
    cpu_s = time.process_time() - start
    covered = {name: low <= truth[name] <= high for name, (low, high) in fit.intervals.items()}
    shortfall = score_values(trials, truth) - score_values(trials, fit.values)
    print(f"Observer {index}: shortfall {shortfall:.2f} nats, {cpu_s:.1f} s", file=sys.stderr, flush=True)
    return {"shortfall": shortfall, "cpu_s": cpu_s} | covered


def main(seed=2028, count=40):
    table = pd.DataFrame(evaluate_fit(seed, index) for index in range(count))
    shortfall, cpu_s = table.pop("shortfall"), table.pop("cpu_s")
    print(
        f"{(shortfall <= TOLERANCE).sum()} of {count} within {TOLERANCE} nat of the truth; median shortfall "
        f"{shortfall.median():.2f}, worst {shortfall.max():.2f}; median CPU time {cpu_s.median():.1f} s"
    )
    print("Intervals that cover the truth:", table.sum().to_dict())


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
