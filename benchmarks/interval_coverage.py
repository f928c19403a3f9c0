"""The coverage of 95% profile intervals, for simulated participants with 100 to 400 easy trials.

Usage: python benchmarks/interval_coverage.py [COUNT [MODEL]...]. The default is 300 participants for every
exact model, which takes about 30 minutes on one core, half of it for `urgency`.
"""

import sys
import time
from pathlib import Path

import pandas as pd
from threadpoolctl import threadpool_limits

from hazardlab.analysis.model import MonteCarloModel
from hazardlab.analysis.task import find_task

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from easy_sessions import add_intervals, simulate_participant

SEED = 2027


def evaluate_participant(task_name, model_name, index):
    truth, job = simulate_participant(task_name, model_name, SEED, index)
    start = time.process_time()
    first = job.run()
    fitted_at = time.process_time()
    fit = add_intervals(job, first)
    return {name: low <= truth[name] <= high for name, (low, high) in fit.intervals.items()} | {
        "fit_s": fitted_at - start,
        "intervals_s": time.process_time() - fitted_at,
        "gain": fit.log_likelihood - first.log_likelihood,
    }


def report_coverage(task_name, model_name, count):
    table = pd.DataFrame(evaluate_participant(task_name, model_name, index) for index in range(count))
    fit_s, intervals_s, gain = (table.pop(name) for name in ("fit_s", "intervals_s", "gain"))
    coverage = table.astype(float).mean()
    print(
        f"{model_name}: {coverage.mean():.1%} over {count} participants; "
        + ", ".join(f"{name} {share:.1%}" for name, share in coverage.items())
        + f"; median CPU time {fit_s.median():.2f} s for the fit and {intervals_s.median():.2f} s for its "
        f"intervals; the profiles raised {(gain > 0).sum()} peaks, by at most {gain.max():.2f} nats",
        flush=True,
    )


def main(count=300, *model_names):
    threadpool_limits(1)
    for task_name in ("triangles", "tokens"):
        for model in find_task(task_name).models:
            if not isinstance(model, MonteCarloModel) and model.name in (model_names or [model.name]):
                report_coverage(task_name, model.name, int(count))


if __name__ == "__main__":
    main(*sys.argv[1:])
