"""How often the default hierarchical model claims an effect on adaptivity, in simulated studies that break
the assumptions of a simpler one.

    python benchmarks/null_effects.py STUDY_COUNT [SCENARIO ...]

The true effect is 0, except in the two scenarios that measure power.
"""

import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

from hazardlab.protocols.errors import UserError

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from populations import DRUG, GROUP, TASK, population, session

MODEL = TASK.model("descriptive+bias")
HAZARD_RATES = (0.05, 0.1, 0.3, 0.5, 0.7, 0.9, 0.95)
CROSSOVERS = ("drug_noise", "drug_lapse", "unbalanced_order", "drug_fatigue", "power_crossover")
GROUP_STUDIES = ("unequal_variance", "reversed_keys", "heavy_tails", "patient_bias", "power_groups")


def draw_values(rng):
    return {
        "default_hazard": expit(rng.normal(-0.2, 0.5)),
        "adaptivity": rng.normal(0.5, 0.2),
        "choice_noise": rng.lognormal(-0.8, 0.4),
        "lapse": expit(rng.normal(-4, 0.5)) / 2,
        "side_bias": 0.0,
    }


def play_session(values, rng):
    trials = session(400, rng.choice(HAZARD_RATES, 4, replace=False), 2.44, rng)
    return trials.assign(choice=MODEL.play(TASK.prepare(trials), values, rng)["choice"])


def simulate_crossover(scenario, rng):
    for index in range(16):
        baseline = draw_values(rng)
        is_drug_second = index < 13 if scenario == "unbalanced_order" else index % 2
        for number, is_drug in enumerate([not is_drug_second, is_drug_second], 1):
            values = baseline | {"adaptivity": rng.normal(baseline["adaptivity"], 0.05)}
            values["adaptivity"] += 0.2 * (number == 2 and scenario == "unbalanced_order")
            values["adaptivity"] += 0.1 * (is_drug and scenario == "power_crossover")
            values["choice_noise"] *= 2 if is_drug and scenario == "drug_noise" else 1
            values["lapse"] = 0.08 if is_drug and scenario == "drug_lapse" else values["lapse"]
            trials = play_session(values, rng)
            if is_drug and scenario == "drug_fatigue":  # guesses rise from none to 30% within the session
                is_guess = rng.random(400) < np.linspace(0, 0.3, 400)
                trials["choice"] = trials["choice"].mask(is_guess, rng.choice(["left", "right"], 400))
            yield trials.assign(participant=f"p{index}", session=number, drug="verum" if is_drug else "none")


def simulate_groups(scenario, rng):
    patient_count, total_count = (6, 30) if scenario in ("unequal_variance", "heavy_tails") else (12, 24)
    for index in range(total_count):
        values, is_patient = draw_values(rng), index < patient_count
        if scenario == "unequal_variance":
            values["adaptivity"] = rng.normal(0.5, 0.4 if is_patient else 0.12)
        if scenario == "heavy_tails":
            values["adaptivity"] = np.clip(0.5 + 0.15 * rng.standard_t(2), -1.5, 2.5)
        values["adaptivity"] += 0.25 * (is_patient and scenario == "power_groups")
        values["side_bias"] = 0.7 * (is_patient and scenario == "patient_bias")  # which the fit lacks
        trials = play_session(values, rng)
        if scenario == "reversed_keys" and index == 0:
            trials["choice"] = trials["choice"].map({"left": "right", "right": "left"})
        yield trials.assign(participant=f"p{index}", session=1, group="patient" if is_patient else "control")


def estimate_effect(scenario, seed):
    """None if the posterior is withheld."""
    simulate, term = (simulate_crossover, DRUG) if scenario in CROSSOVERS else (simulate_groups, GROUP)
    trials = pd.concat(simulate(scenario, np.random.default_rng(seed)), ignore_index=True)
    try:
        found = population(trials, "descriptive", f"adaptivity ~ {term.partition('[')[0]}", seed=seed)
    except UserError:
        return None
    return found.effects.set_index(["parameter", "term"]).loc["adaptivity", term]


def main(study_count, *scenarios):
    for scenario in scenarios or (*CROSSOVERS, *GROUP_STUDIES):
        start = time.process_time()
        effects = [estimate_effect(scenario, seed) for seed in range(int(study_count))]
        table = pd.DataFrame([effect for effect in effects if effect is not None])
        print(
            f"{scenario}: claimed in {((table['lower'] > 0) | (table['upper'] < 0)).sum()} of {len(table)}, "
            f"{len(effects) - len(table)} withheld; mean estimate {table['mean'].mean():.3f}, mean interval "
            f"width {(table['upper'] - table['lower']).mean():.3f}; {time.process_time() - start:.0f} CPU s",
            flush=True,
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
