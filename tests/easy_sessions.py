"""Short sessions of easy trials, whose likelihoods have steps and separate modes. Used by a benchmark."""

from dataclasses import replace

import numpy as np
from scipy.optimize import differential_evolution

from hazardlab.analysis.fitting.job import Job
from hazardlab.analysis.planning.simulated_data import simulate_study
from hazardlab.analysis.players import Player
from hazardlab.analysis.task import find_task
from hazardlab.protocols import TokensProtocol, TrianglesProtocol

BLOCK_COUNT = 4


def make_protocol(task_name, trial_count):
    if task_name == "tokens":
        blocks = {
            "conditions": ["slow"],
            "correct_per_block": trial_count,
            "max_trials_per_block": trial_count,
        }
        return TokensProtocol(task="tokens", blocks=blocks, practice_trials=0)
    return TrianglesProtocol(
        task="triangles",
        difficulties=[{"d_prime": 4.17, "correct_gain_cents": 1}],
        blocks={"count": BLOCK_COUNT, "trials_per_block": trial_count // BLOCK_COUNT},
        practice={"count": 0},
        timing={"break_every_trials": None},
    )


def simulate_participant(task_name, model_name, seed, index):
    """The true values, drawn from the typical ranges, and the job that fits 100 to 400 of their trials."""
    task, rng = find_task(task_name), np.random.default_rng([seed, index])
    model = task.model(model_name)
    protocol = make_protocol(task_name, int(rng.integers(100, 401)))
    hazards = [model.parameter(f"hazard_{block + 1}") for block in range(BLOCK_COUNT)]
    truth = {parameter.name: parameter.draw(rng) for parameter in filter(None, [*model.parameters, *hazards])}
    trials = simulate_study(task, protocol, {f"p{index}": Player(model, truth, task_name)}, 1, seed).trials
    return truth, Job(task, model, trials[trials["phase"] == "main"], {}, index, has_regressors=False)


def add_intervals(job, fit):
    return replace(job, fitted=fit).run()


def get_values_just_outside(job, fit, share=0.03):
    """Each closed end, moved outwards by this share of the interval's width on the parameter's scale."""
    for name, ends in fit.intervals.items():
        parameter = job.model.parameter(name)
        low, high = map(parameter.to_unit, ends)
        for coordinate in (low - share * (high - low), high + share * (high - low)):
            if 0 < coordinate < 1:
                yield name, parameter.from_unit(coordinate)


def maximise_by_differential_evolution(job, fit, name, value):
    """The highest log-likelihood with `name` fixed at `value`, from an optimiser independent of the fit."""
    data = job.task.prepare(job.trials)
    others = [job.model.parameter(other) for other in fit.free if other != name]

    def compute_losses(points):
        columns = {key: np.full(points.shape[1], held) for key, held in (fit.values | {name: value}).items()}
        columns |= {other.name: other.from_units(row) for other, row in zip(others, points, strict=True)}
        return -job.model.log_likelihoods(data, columns)

    settings = {"strategy": "rand1bin", "popsize": 20, "maxiter": 40, "tol": 1e-3, "polish": False, "rng": 0}
    bounds = [(0, 1)] * len(others)
    return -differential_evolution(
        compute_losses, bounds, vectorized=True, updating="deferred", **settings
    ).fun
