"""Time `fit` and `analyze` on tokens data, in CPU seconds of the whole command.

Usage: python benchmarks/tokens.py cisek2009_tokens.csv
"""

import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd
from published import seconds_per_evaluation


def cpu_seconds(*arguments):
    def used():
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    start = used()
    subprocess.run([Path(sys.executable).with_name("hazardlab"), *arguments], check=True, capture_output=True)
    return used() - start


def main(table):
    unit = seconds_per_evaluation()
    print(f"B = {unit:.1f} s")
    with tempfile.TemporaryDirectory() as name:
        folder, trials = Path(name), pd.read_csv(table)
        one, pooled = folder / "one.csv", folder / "pooled.csv"
        trials[trials["participant"] == trials["participant"][0]].to_csv(one, index=False)
        trials.assign(participant="all", session=1, trial=range(len(trials))).to_csv(pooled, index=False)
        cpu_seconds("analyze", one, "--out", folder / "compiled")
        jobs = {
            "analyze": ("analyze", table),
            "analyze, one process": ("analyze", table, "--jobs", "1"),
            "analyze, paper likelihood": ("analyze", table, "--likelihood", "paper"),
            "fit": ("fit", table),
            "analyze, the first participant": ("analyze", one),
            "analyze, all trials as one participant": ("analyze", pooled),
        }
        seconds = {}
        for number, (label, arguments) in enumerate(jobs.items()):
            seconds[label] = cpu_seconds(*arguments, "--out", folder / str(number))
            print(f"{label:40} {seconds[label]:6.1f} s   {seconds[label] / unit:.2f} B", flush=True)
    print("The target for analyze is 1 B.")
    sys.exit(seconds["analyze"] > unit)


if __name__ == "__main__":
    main(sys.argv[1])
