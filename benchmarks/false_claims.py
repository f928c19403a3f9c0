"""How often the report claims what is not there: python benchmarks/false_claims.py [SCENARIO]...

Each scenario fits one pool of simulated observers, and draws its studies of 41 from that pool. The studies
therefore overlap, and a count is less precise than one from independent studies. The report's own sentences
are searched for the claim. The scenario `sampling_parameters` is slow, and runs only when it is named.
"""

import sys
import time
from dataclasses import replace

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from hazardlab.analysis import make_player
from hazardlab.analysis.fits import fit_dataset, with_intervals
from hazardlab.analysis.options import Options
from hazardlab.analysis.planning.simulated_data import simulate_study
from hazardlab.analysis.report.analysis import say
from hazardlab.analysis.sections import all_analyses
from hazardlab.analysis.statistics import median_interval, spearman
from hazardlab.analysis.summaries.halves import Halves, split_halves
from hazardlab.analysis.summaries.quality import data_quality
from hazardlab.analysis.task import find_task
from hazardlab.analysis.triangles import findings, trade_offs
from hazardlab.analysis.triangles.control import sampling_against_control

STUDIES, PEOPLE = 100, 41
LEARNER = {
    "prior_mean": 0.4,
    "prior_precision": 5,
    "volatility": 0.005,
    "sensory_noise": 0.03,
    "lapse": 0.003,
}
EFFECTS = ("differed with", "rose with", "fell with")
rng = np.random.default_rng(0)


def fit_pool(model, values, models):
    players = {f"{model}{number}": make_player(model, own) for number, own in enumerate(values)}
    dataset = simulate_study(find_task("triangles"), "triangles-5x400", players, sessions=1, seed=1)
    return fit_dataset(dataset, models, Options(jobs=1))


def draw(pool, size=PEOPLE):
    return list(rng.choice(pool.participants, size, replace=False))


def among(pool, people):
    people = set(people)
    return replace(
        pool,
        units={unit: trials for unit, trials in pool.units.items() if unit[0] in people},
        found={key: fit for key, fit in pool.found.items() if key[0][0] in people},
    )


def finding(results, name):
    (analysis,) = (analysis for analysis in all_analyses(results) if analysis.name == name)
    return say(analysis.finding, analysis.table(results), results)


def show(claim, truth, claims):
    print(f"{sum(claims):3} of {len(claims):3}  {claim}; {truth}  [{time.process_time():.0f} s]", flush=True)


def trade_off(pool, truth, models=("descriptive",), studies=STUDIES):
    halves, naive, claims = split_halves(pool, models), [], []
    for _ in range(studies):
        people = draw(pool)
        study = among(pool, people)
        own = Halves(among(halves.first, people), among(halves.second, people), [])
        pairs = trade_offs.sampling_pairs(study) if "sampling" in models else [trade_offs.TRADE_OFF]
        table = trade_offs.tested_between_halves(trade_offs.correlations(study, pairs), study, own)
        if "sampling" in models:
            claims.append("was associated with" in findings.sampling_trade_off(table, study))
        else:
            claims.append("who adapted more chose" in findings.trade_off(table, study))
            naive.append(
                spearman(*(trade_offs.measure(study, name) for name in trade_offs.TRADE_OFF)).p < 0.05
            )
    show("a trade-off" if naive else "a sampling parameter goes with a measure", truth, claims)
    if naive:
        show("(a plain Spearman test on all choices, for comparison)", truth, naive)


def with_random_groups(pool):
    people = draw(pool)
    variables = {
        "group": pd.Categorical(np.arange(PEOPLE) % 2 == 0).map(str),
        "age": rng.uniform(18, 80, PEOPLE),
    }
    study = among(pool, people)
    return replace(study, dataset=replace(study.dataset, participants=pd.DataFrame(variables, people)))


def with_a_sham_condition(pool):
    """Two identical observers stand for one person under two conditions."""
    first, second = np.reshape(draw(pool, 2 * PEOPLE), (2, PEOPLE)).tolist()
    renamed = {(label,): (label, "a") for label in first}
    renamed |= {(twin,): (label, "b") for label, twin in zip(first, second, strict=True)}
    return replace(
        pool,
        dataset=replace(pool.dataset, trials=pd.DataFrame({"drug": ["a", "b"]}), conditions=["drug"]),
        options=replace(pool.options, per=("drug",)),
        models={"descriptive": pool.models["descriptive"]},
        units={new: pool.units[old] for old, new in renamed.items()},
        found={(new, "descriptive"): pool.found[old, "descriptive"] for old, new in renamed.items()},
    )


def evenly_mixed(first, second):
    """Each person is as likely to follow one model as the other."""
    number = rng.binomial(PEOPLE, 0.5)
    one, other = among(first, draw(first, number)), among(second, draw(second, PEOPLE - number))
    dataset = replace(one.dataset, sessions=pd.concat([one.dataset.sessions, other.dataset.sessions]))
    return replace(one, dataset=dataset, units=one.units | other.units, found=one.found | other.found)


def count_claims(words, name, make_study):
    return [
        any(word in text for word in words) for text in (finding(make_study(), name) for _ in range(STUDIES))
    ]


def identical_observers():
    models, truth = ["descriptive", "memoryless"], "identical descriptive observers"
    pool = with_intervals(fit_pool("descriptive", [{}] * 300, models))
    trade_off(pool, truth)
    show("a participant is flagged", truth, data_quality(pool)["concerns"] != "")
    estimates, true = trade_offs.measure(pool, "adaptivity"), make_player("descriptive").values["adaptivity"]
    intervals = [median_interval(estimates[draw(pool)].dropna()) for _ in range(STUDIES)]
    show(
        "the median adaptivity's interval misses", truth, [not low <= true <= high for low, high in intervals]
    )
    claims = count_claims(EFFECTS, "group_differences", lambda: with_random_groups(pool))
    show("an effect of group or age", "both drawn at random", claims)


def conditions_and_models():
    models = ["descriptive", "memoryless"]
    pool = with_intervals(fit_pool("descriptive", [{}] * 120, models))
    claims = count_claims(EFFECTS, "group_differences", lambda: with_a_sham_condition(pool))
    show("an effect of a condition", "it changes nothing", claims)
    others = fit_pool("memoryless", [{}] * PEOPLE, models)
    claims = count_claims(["was the most frequent"], "model_comparison", lambda: evenly_mixed(pool, others))
    show("one model is the most common", "two are equally common", claims)


def learners():
    varied = [LEARNER | {"prior_precision": np.exp(power)} for power in np.linspace(0, 7, 60)]
    pool = with_intervals(fit_pool("sampling", varied, ["descriptive"]))
    trade_off(pool, "TRUE: sampling observers who differ in precision", studies=20)
    pool = with_intervals(fit_pool("sampling", [LEARNER] * 150, ["descriptive"]))
    trade_off(pool, "identical sampling observers")


def control():
    pool = fit_pool("noisy-fixed", [{}] * 20, ["sampling", "noisy-fixed"])
    show("sampling fits a person best", "noisy-fixed observers", sampling_against_control(pool)["credited"])


def sampling_parameters():
    models = ("descriptive", "sampling")
    trade_off(with_intervals(fit_pool("sampling", [LEARNER] * 150, models)), "identical learners", models)


if __name__ == "__main__":
    threadpool_limits(1)
    usual = ["identical_observers", "learners", "conditions_and_models", "control"]
    for scenario in sys.argv[1:] or usual:
        rng = np.random.default_rng(0)
        globals()[scenario]()
