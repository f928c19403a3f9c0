"""A parametric bootstrap of adaptivity under the null hypothesis of no adaptation.

With few ambiguous stars, the maximum-likelihood estimate is biased upwards, so a test against 0 would find
adaptation where there is none. A simulated non-adaptive observer on the same stars has the same bias.
"""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from hazardlab.analysis.fitting.batch import derive_seed, make_job
from hazardlab.analysis.results import Results, Unit
from hazardlab.analysis.summaries.further import fit_further, quickly
from hazardlab.analysis.summaries.limits import informative_estimates
from hazardlab.analysis.triangles.trials import Trials

MODEL = "descriptive"


def compute_excess_adaptivity(results: Results) -> tuple["pd.Series[float]", list[str]]:
    """Each participant's adaptivity minus its null estimate, averaged over conditions, and any failures."""
    estimates = informative_estimates(results, MODEL).query("parameter == 'adaptivity'")
    units = list(estimates[list(results.per)].itertuples(index=False, name=None))
    null_estimates, failures = _estimate_null_adaptivity(results, units)
    excess = estimates["estimate"] - [null_estimates.get(unit, np.nan) for unit in units]
    return excess.groupby(estimates["participant"]).mean(), failures


def _estimate_null_adaptivity(results: Results, units: Iterable[Unit]) -> tuple[dict[Unit, float], list[str]]:
    """For each unit, the adaptivity fitted to one simulation of its best non-adaptive fit, and any failures.

    One simulation makes the observed and the null estimate exchangeable, as a signed-rank test assumes.
    """
    task, model, options = results.task, results.models[MODEL], results.options
    fixed = {"adaptivity": 0.0}
    restricted_jobs = {
        (unit, MODEL): quickly(make_job(task, model, results.units[unit], options, fixed)) for unit in units
    }
    restricted_fits, failures = fit_further(restricted_jobs, options, "Without adaptivity")
    jobs = {}
    for (unit, _), fit in restricted_fits.items():
        trials = results.units[unit]
        rng = np.random.default_rng(derive_seed(options.seed, *unit, "null adaptivity"))
        choices = model.play(Trials.from_table(trials), fit.values, rng)["choice"].set_axis(trials.index)
        simulated = trials.assign(choice=choices.where(trials["choice"].notna()))
        jobs[unit, MODEL] = make_job(task, model, simulated, options)
    fits, refit_failures = fit_further(jobs, options, "Null simulations")
    return {unit: fit.values["adaptivity"] for (unit, _), fit in fits.items()}, [*failures, *refit_failures]
