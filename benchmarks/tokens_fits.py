"""Which observer wins on a tokens table, whether the three can be told apart, and whether fits are optimal.

Usage: python benchmarks/tokens_fits.py TABLE [PARTICIPANT_TO_LEAVE_OUT]...
"""

import functools
import sys

import numpy as np
import pandas as pd
from scipy.optimize import differential_evolution
from scipy.special import logit

from hazardlab.analysis import fit
from hazardlab.analysis.thresholds.tokens import JUMPS, P_RIGHT, max_waiting_leads
from hazardlab.analysis.tokens.models import Normative
from hazardlab.analysis.tokens.summaries import fitted_thresholds, goodness_of_fit, wins

MODELS = ["normative", "constant", "urgency"]
TOLERANCE = 0.1  # nats


@functools.cache
def authors_threshold(waiting_cost):
    """The next probability above the highest waiting one, among those of all steps."""
    leads, possible = max_waiting_leads(waiting_cost), np.unique(P_RIGHT[np.tril_indices(len(JUMPS))])
    above = possible[np.searchsorted(possible[:-1], P_RIGHT[JUMPS, (JUMPS + leads) // 2], side="right")]
    return logit(np.select([leads < 0, leads == JUMPS], [0.5, 1], above))


class AuthorsPlacement(Normative):
    def log_odds_threshold(self, values):
        return authors_threshold(values["waiting_cost"])


def long_search(model, data):
    """The best log-likelihood that differential evolution finds, for each level of a stepped parameter."""
    free = [parameter for parameter in model.parameters if not parameter.levels]
    held = [{p.name: level} for p in model.parameters for level in p.levels] or [{}]

    def cost(point, values):
        values = values | {p.name: p.from_unit(place) for p, place in zip(free, point, strict=True)}
        return -model.log_probabilities(data, values).sum()

    budget = {"popsize": 10, "maxiter": 40} if len(held) > 1 else {"popsize": 25, "maxiter": 150}
    search = functools.partial(differential_evolution, strategy="rand1bin", tol=1e-6, rng=0, **budget)
    return -min(search(cost, [(0, 1)] * len(free), (values,)).fun for values in held)


def show_wins(label, goodness):
    table = wins(goodness).set_index(["condition", "model"])
    counts = [
        f"{measure} {condition} "
        + "/".join(str(table.loc[(condition, m), f"best_by_{measure}"]) for m in MODELS)
        for measure in ("aicc", "rmse")
        for condition in goodness["condition"].drop_duplicates().sort_values(ascending=False)
    ]
    print(f"{label:58}", *counts, sep="   ", flush=True)


def show_recovery(results):
    """Each fitted observer replays its participant's sequences, and all three are fitted to that."""
    rng, tables = np.random.default_rng(0), []
    for (unit, name), found in results.found.items():
        trials = results.units[unit][["condition", "session", "trial", "jumps"]].reset_index(drop=True)
        played = results.models[name].play(results.task.prepare(trials), found.values, rng)
        tables.append(trials.join(played).assign(participant=f"{name}-{unit[0]}"))
    refitted = fit(pd.concat(tables), likelihood=results.options.likelihood, jobs=1)
    best = goodness_of_fit(refitted).query("aicc_above_best == 0")
    simulated = best["participant"].str.partition("-")[0].rename("simulated")
    print(pd.crosstab(simulated, best["model"]).reindex(index=MODELS, columns=MODELS), flush=True)


def main(path, *left_out):
    print("Wins as", "/".join(MODELS))
    ours = {}
    for likelihood in ("sequential", "paper"):
        results = ours[likelihood] = fit(path, likelihood=likelihood, jobs=1)
        goodness = goodness_of_fit(results)
        show_wins(likelihood, goodness)
        if left_out:
            show_wins(f"  without {', '.join(left_out)}", goodness[~goodness["participant"].isin(left_out)])
        for label, fix in (("", {}), (", no lapse", {"lapse": 0})):
            models = [AuthorsPlacement(), "constant", "urgency"]
            variant = fit(path, models, likelihood=likelihood, fix=fix, exclude=left_out, jobs=1)
            show_wins(f"  and the authors' threshold placement{label}", goodness_of_fit(variant))
        print(wins(goodness).round(2).to_string(index=False))
        motifs = fitted_thresholds(results).query("model == 'normative' and jumps_seen == 0")
        print(pd.crosstab(motifs["condition"], motifs["motif"]))
        show_recovery(results)
    missed = False
    for likelihood, results in ours.items():
        for name, model in results.models.items():
            gaps = pd.Series(
                long_search(model, results.task.prepare(results.units[unit])) - found.log_likelihood
                for unit, found in results.of(name).items()
            )
            missed |= gaps.max() > TOLERANCE
            print(
                f"{likelihood} {name}: the long search is better by over {TOLERANCE} in "
                f"{(gaps > TOLERANCE).sum()} of {len(gaps)} fits (at most {gaps.max():.3f}), "
                f"and worse in {(gaps < -TOLERANCE).sum()}",
                flush=True,
            )
    sys.exit(int(missed))


if __name__ == "__main__":
    main(*sys.argv[1:])
