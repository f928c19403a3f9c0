"""The `sampling` posterior of the demo's data, across sampler seeds and against a pseudo-marginal chain.

    python benchmarks/population_oracle.py DATA [SEEDS [PROPOSALS]]

DATA is the directory of logs that `hazardlab demo` wrote. The chain takes the first seed's draws as
independent proposals, and accepts them by fresh, unbiased estimates of the true likelihood. It therefore
converges to the exact posterior, whatever the emulators' errors.
"""

import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
from scipy.special import logsumexp

from hazardlab.analysis.options import Options
from hazardlab.analysis.population.design import split_into_cells
from hazardlab.analysis.population.diagnostics import compute_ess
from hazardlab.analysis.population.posterior import AIM, matched_people
from hazardlab.analysis.population.summary import effects_table
from hazardlab.analysis.tables.adapting import Reading
from hazardlab.analysis.tables.reading import read_dataset
from hazardlab.cli.demo import FORMULAS


def sample_posterior(dataset, seed):
    design, parts = split_into_cells(dataset, dataset.trials[dataset.trials["phase"] == "main"], FORMULAS)
    start, options = time.process_time(), Options(jobs=1, seed=seed)
    with matched_people(dataset.task, dataset.task.model("sampling"), design, parts, options) as (sampler, _):
        posterior = sampler.run(AIM)
    print(
        f"Seed {seed}: log evidence {posterior.log_evidence:.2f} ± {posterior.log_evidence_se:.2f}, "
        f"meets the aim: {posterior.meets(AIM)}, {time.process_time() - start:.0f} CPU s",
        flush=True,
    )
    return sampler, posterior


def estimate_log_ratio(sampler, values, seed):
    """Of the true likelihood to the emulators', with one cell for each person."""
    total = 0.0
    for index, person in enumerate(sampler.people):
        (cell,), point = person.cells, values[:, index].astype(float)
        natural = {p.name: float(p.from_link(value)) for p, value in zip(cell.free, point, strict=True)}
        runs = 4096 if natural["prior_precision"] < 20 else 1024  # wide priors are noisier
        total += cell.model.estimate(cell.data, natural, runs, seed * len(sampler.people) + index)[0].sum()
        total -= cell(point[None])[0]
    return total


def run_pseudo_marginal(sampler, posterior, count):
    rng = np.random.default_rng(0)
    rows = rng.permutation(len(posterior.values))[:count].tolist()
    with ThreadPoolExecutor(2) as threads:
        log_ratios = list(
            threads.map(lambda row: estimate_log_ratio(sampler, posterior.values[row], row), rows)
        )
    states = [0]
    for index in range(1, count):
        is_accepted = log_ratios[index] - log_ratios[states[-1]] > -rng.exponential()
        states.append(index if is_accepted else states[-1])
    weights = np.exp(np.array(log_ratios) - max(log_ratios))
    print(
        f"Chain: acceptance {len(set(states)) / count:.2f}, log evidence "
        f"{posterior.log_evidence + logsumexp(log_ratios) - np.log(count):.2f} "
        f"± {weights.std() / weights.mean() / np.sqrt(count):.2f} beyond the bridge's error"
    )
    draws = {
        key: each[np.array(rows)[states]] for key, each in sampler.hierarchy.named(posterior.draws).items()
    }
    summaries = [(each.mean(), each.std(), compute_ess(each[None])) for each in draws.values()]
    return pd.DataFrame(summaries, columns=["mean", "sd", "ess"])


def main(data, seeds="10", proposals="1500"):
    dataset = read_dataset(data, Reading())
    first = sample_posterior(dataset, 0)
    exact, tables = run_pseudo_marginal(*first, int(proposals)), [effects_table(first[0].hierarchy, first[1])]
    for seed in range(1, int(seeds)):
        sampler, posterior = sample_posterior(dataset, seed)
        tables.append(effects_table(sampler.hierarchy, posterior))
    means, errors, sds = (np.array([table[name] for table in tables]) for name in ("mean", "mcse", "sd"))
    mean, sd, ess = exact.to_numpy().T
    scores = (means - mean) / np.sqrt(errors**2 + sd**2 / ess)
    print(
        f"Against the chain (median ESS {np.median(ess):.0f}): RMS z {np.sqrt((scores**2).mean()):.2f}, "
        f"largest {np.abs(scores).max():.2f}; "
        f"largest mean difference {np.abs((means.mean(0) - mean) / sd).max():.2f} SD; "
        f"SD ratios {(sds.mean(0) / sd).min():.2f} to {(sds.mean(0) / sd).max():.2f}"
    )
    if len(tables) > 1:
        scores = (means - means.mean(axis=0)) / errors * np.sqrt(len(tables) / (len(tables) - 1))
        print(f"Between seeds: RMS z {np.sqrt((scores**2).mean()):.2f}, largest {np.abs(scores).max():.2f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
