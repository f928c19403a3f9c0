"""Each participant's subjective hazard rates, and the accuracy that follows from them."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import expit

from hazardlab.analysis.fits import with_intervals, with_models
from hazardlab.analysis.model import Floats
from hazardlab.analysis.parameters import Values
from hazardlab.analysis.results import Results, Unit, Unsupported
from hazardlab.analysis.summaries.further import with_failures
from hazardlab.analysis.summaries.limits import judged_estimates
from hazardlab.analysis.triangles.models import Descriptive
from hazardlab.analysis.triangles.trials import Trials

MOST_PLAYED_TRIALS = 20_000_000  # by all fits together, each of which plays the whole pool
MOST_HAZARD_RATES = 12
SIMULATED_TRIAL_COUNT = 50_000  # per hazard rate, for a Monte Carlo error below 0.2 percentage points
MOST_BLOCKS = 100
MOST_IN_REPORT = 41  # participants whose blocks are fitted one by one, which is slow


def subjective_hazard(results: Results, most: int | None = None) -> pd.DataFrame:
    """The hazard rate that each participant seems to have assumed in each block.

    Parameters
    ----------
    results
        What `fit` returned, with the descriptive model. The blockwise model is fitted if it is missing.
    most
        If there are more participants than this, only a seeded sample of this many is used.

    Returns
    -------
    DataFrame
        A row per block, with its true `hazard`, its `blockwise` estimate and the `descriptive` model's value.

    Examples
    --------
    >>> triangles.subjective_hazard(results).groupby("hazard")["blockwise"].median()
    """
    results.require("hazard", "feedback")
    if most is not None and len(results.participants) > most:
        sample = set(
            np.random.default_rng(results.options.seed).choice(results.participants, most, replace=False)
        )
        results = replace(
            results, units={unit: own for unit, own in results.units.items() if unit[0] in sample}
        )
    descriptive, tables = results.of("descriptive"), []
    prepared = {unit: Trials.from_table(trials) for unit, trials in results.units.items()}
    if max(trials.block[-1] for trials in prepared.values()) >= MOST_BLOCKS:
        raise Unsupported(f"It needs at most {MOST_BLOCKS} blocks of one hazard rate per participant.")
    refitted = with_models(results, ["blockwise"])
    for unit, fit in refitted.of("blockwise").items():
        trials = prepared[unit]
        labels = {name: (name, "first") for name in [*results.per, "session"]}
        blocks = trials.table.groupby(trials.block).agg(
            **labels, n=("choice", "count"), hazard=("hazard", "mean")
        )
        names = [f"hazard_{block + 1}" for block in blocks.index]
        blocks["blockwise"] = [np.nan if name in fit.unidentified else fit.values[name] for name in names]
        if unit in descriptive:
            rates = blocks["hazard"].to_numpy()
            blocks["descriptive"] = Descriptive.subjective_hazard(rates, descriptive[unit].values)
        tables.append(blocks.assign(**results.identify(unit)))
    return with_failures(pd.concat(tables, ignore_index=True), refitted.failures[len(results.failures) :])


def measured_units(results: Results, *parameters: str) -> list[Unit]:
    """The descriptive fits in which the data limit these parameters, unless they were held."""
    table = judged_estimates(results)
    table = table[(table["model"] == "descriptive") & table["parameter"].isin(parameters)]
    unlimited = table[~table["informative"] & (table["status"] != "fixed")]
    left_out = set(unlimited[list(results.per)].itertuples(index=False, name=None))
    return [unit for unit in results.of("descriptive") if unit not in left_out]


def predicted_accuracy(results: Results) -> pd.DataFrame:
    """How accurate each participant's descriptive fit would be, without lapses, on everyone's stars.

    Parameters
    ----------
    results
        What `fit` returned, with the descriptive model.

    Returns
    -------
    DataFrame
        A row per fit and true `hazard`, which is missing in the row for all trials. The rows for each rate
        use 50,000 simulated stars, with the study's mix of d′ and feedback. Fits without an informative
        adaptivity are omitted, unless everyone met the same single hazard rate.

    Examples
    --------
    >>> triangles.predicted_accuracy(results).query("hazard.isna()")
    """
    results.require("source")
    fits = results.of("descriptive")
    pooled = _pooled_trials([results.units[unit] for unit in fits], results.options.seed)
    rates = np.unique(pooled.hazard[pooled.source != 0])
    rates = rates if len(rates) <= MOST_HAZARD_RATES else np.unique(rates.round(1).clip(0.01, 0.99))
    simulated = {rate: _simulate_stars(pooled, rate, results.options.seed) for rate in rates}
    rows = [
        (*unit, rate, p_correct(stars, fits[unit].values).mean())
        for unit in measured_units(
            with_intervals(results), "adaptivity" if len(rates) > 1 else "default_hazard"
        )
        for rate, stars in [(np.nan, pooled), *simulated.items()]
    ]
    if not rows:
        raise Unsupported("It needs participants whose adaptivity could be measured.")
    return pd.DataFrame(rows, columns=[*results.per, "hazard", "accuracy"])


def support(stars: Trials, values: Values) -> Floats:
    """A descriptive observer's log-odds for the true source, on the trials where that is known."""
    return np.asarray((Descriptive().beliefs(stars, values).log_odds * stars.source)[stars.source != 0])


def p_correct(stars: Trials, values: Values) -> Floats:
    """On the same trials, without lapses."""
    return np.asarray(expit(support(stars, values) / values["choice_noise"]))


def _simulate_stars(template: Trials, hazard: float, seed: int) -> Trials:
    """New stars at one hazard rate, with the d′, feedback and session starts of `template`.

    The study's own stars at one rate are too few, and their sampling error would be shared by every fit. All
    rates use the same random numbers, so their accuracies differ only through the rate.
    """
    rng, trial_count = np.random.default_rng(seed), SIMULATED_TRIAL_COUNT
    indices = np.flatnonzero(template.source)
    indices = np.resize(indices, max(trial_count, len(indices)))
    indices = indices[np.linspace(0, len(indices) - 1, trial_count).astype(int)]
    switches = rng.permutation(trial_count) < hazard * trial_count
    source = np.where(np.cumsum(switches) % 2, 1, -1).astype(np.int8)
    d_prime_squared = template.d_prime_squared[indices]
    return Trials(
        pd.DataFrame(index=range(trial_count)),
        llr=source * rng.normal(d_prime_squared / 2, np.sqrt(d_prime_squared)),
        d_prime_squared=d_prime_squared,
        starts=np.diff(template.session[indices], prepend=-1) != 0,
        source=source,
        revealed=np.where(template.revealed[indices] != 0, source, np.int8(0)),
        choice=np.zeros(trial_count, np.int8),
        hazard=np.full(trial_count, hazard),
    )


def _pooled_trials(tables: list[pd.DataFrame], seed: int) -> Trials:
    order = np.random.default_rng(seed).permutation(len(tables))
    within_limit = np.cumsum([len(tables[index]) for index in order]) <= MOST_PLAYED_TRIALS / len(tables)
    chosen = sorted(order[: max(within_limit.sum(), 1)])
    return Trials.from_table(pd.concat([tables[index] for index in chosen]))
