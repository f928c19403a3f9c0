"""What the choices show without any model: switch curves, choices after a change, and complexity."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import entr

from hazardlab.analysis.fitting.batch import derive_seed
from hazardlab.analysis.model import Floats
from hazardlab.analysis.results import Results, Unit, Unsupported
from hazardlab.analysis.summaries.splits import each_part
from hazardlab.analysis.triangles.logistic import logistic_fit
from hazardlab.analysis.triangles.trials import Flags, Trials

HAZARD_BINS = ("low", "medium", "high")
STRONG = 2.5  # |LLR|
SETTLING_TRIALS = 100
EVIDENCE_EDGES = np.array([-6, -4, -2.5, -1.5, -0.5, 0.5, 1.5, 2.5, 4, 6])
SIMULATIONS, ENOUGH_FOR_ONE = 4, 50  # past this many participants, one simulation each gives smooth curves
MAX_OPEN_SHARE = 0.5  # of the midpoints in a hazard bin; the median's breakdown point
WORD = 3
COMPLEXITY_EDGES = (0.33, 0.66)
OBSERVED = "observed"
NEEDED = ["hazard", "source", "feedback"]

TOO_SHORT = f"It needs blocks with usable trials past their first {SETTLING_TRIALS}."

Integers = NDArray[np.int64]


def hazard_bin(hazard: Floats, edges: tuple[float, float] = (0.2, 0.8)) -> Integers:
    return np.asarray((hazard >= edges[0]).astype(np.int64) + (hazard > edges[1]))


def each_curve(results: Results) -> Iterator[tuple[Unit, dict[str, str], Trials]]:
    """Each participant's trials in each condition, if they have what a curve needs, and their names."""
    results.require(*NEEDED)
    for unit, names, trials in each_part(results):
        if all(trials[name].notna().any() for name in NEEDED):
            yield unit, names, Trials.from_table(trials)


def switch_curves(results: Results) -> pd.DataFrame:
    """How often a choice differs from the last, by the evidence for the source that was not active then.

    Parameters
    ----------
    results
        What `fit` returned.

    Returns
    -------
    DataFrame
        A row per participant, condition, `hazard_bin` and `llr_bin`, with `n` trials and `p_switch`.
        `midpoint`, `slope` and `floor` are the logistic fit to the participant's trials in that hazard bin.
        `open_interval` marks a midpoint whose 95% interval reaches an end of the observed evidence. If that
        holds for most fits in a hazard bin, all fits in the bin are missing.

    Examples
    --------
    >>> triangles.switch_curves(results).groupby("hazard_bin")["midpoint"].median()
    """
    tables, all_fits = [], []
    for _, names, trials in each_curve(results):
        bins, evidence, switched = switch_trials(trials)
        fits = {
            name: logistic_fit(evidence[bins == n], switched[bins == n]) for n, name in enumerate(HAZARD_BINS)
        }
        table = _named(binned_switches(bins, evidence, switched), names)
        fitted = pd.DataFrame(list(fits.values()), list(fits))
        tables.append(table.join(fitted, on="hazard_bin"))
        all_fits.append(fitted.dropna())
    curves = _joined(tables, TOO_SHORT)
    open_share = pd.concat(all_fits)["open_interval"].groupby(level=0).mean()
    curves.loc[curves["hazard_bin"].map(open_share) > MAX_OPEN_SHARE, ["midpoint", "slope", "floor"]] = np.nan
    return curves


def simulations_each(results: Results) -> int:
    return SIMULATIONS if len(results.participants) <= ENOUGH_FOR_ONE else 1


def predictive_checks(results: Results) -> pd.DataFrame:
    """The observed switch curves, and each fitted model's, simulated on the participant's own stars.

    Parameters
    ----------
    results
        What `fit` returned.

    Returns
    -------
    DataFrame
        The rows of `switch_curves` for each `model`, where "observed" stands for the participant.

    Examples
    --------
    >>> triangles.predictive_checks(results).query("model == 'observed'")
    """
    tables, repeats = [], simulations_each(results)
    for unit, names, trials in each_curve(results):
        observed = binned_switches(*switch_trials(trials))
        if observed.empty:
            continue
        tables.append(_named(observed, names | {"model": OBSERVED}))
        whole = Trials.from_table(results.units[unit])
        own = whole.table.index.get_indexer(trials.table.index)
        for name, model in results.models.items():
            if (fit := results.found.get((unit, name))) is None:
                continue
            rng = np.random.default_rng(derive_seed(results.options.seed, *unit, name))
            simulations = []
            for _ in range(repeats):
                is_right = (model.play(whole, fit.values, rng)["choice"] == "right").to_numpy()[own]
                choice = np.where(is_right, 1, -1) * np.abs(trials.choice)  # a miss stays a miss
                simulations.append(switch_trials(replace(trials, choice=choice)))
            pooled = map(np.concatenate, zip(*simulations, strict=True))
            tables.append(_named(binned_switches(*pooled), names | {"model": name}))
    return _joined(tables, TOO_SHORT)


def after_change(results: Results) -> pd.DataFrame:
    """How often the new source is chosen on weak evidence, in the trials after the source has switched.

    Parameters
    ----------
    results
        What `fit` returned.

    Returns
    -------
    DataFrame
        A row per participant, condition, `hazard_bin` and `position`, with `n` trials and `p_new_source`.
        Position 1 is the trial of the switch, and 4 is the fourth or later.

    Examples
    --------
    >>> triangles.after_change(results).groupby("position")["p_new_source"].mean()
    """
    tables = []
    for _, names, trials in each_curve(results):
        changed = (trials.source * np.roll(trials.source, 1) < 0) & ~trials.starts
        change = _latest(changed | trials.starts | (trials.source == 0))
        used = (changed & np.roll(trials.llr * trials.source >= STRONG, 1))[change] & ~np.isnan(trials.hazard)
        used &= (np.abs(trials.llr) < STRONG) & (np.roll(trials.revealed, 1) == 0) & (trials.choice != 0)
        table = pd.DataFrame(
            {
                "hazard_bin": np.take(HAZARD_BINS, hazard_bin(trials.hazard)),
                "position": np.minimum(np.arange(len(change)) - change + 1, 4),
                "chose": trials.choice == trials.source,
            }
        )
        counts = table[used].groupby(["hazard_bin", "position"])["chose"].agg(n="size", p_new_source="mean")
        tables.append(_named(counts.reset_index(), names))
    return _joined(
        tables, "It needs trials with weak evidence after a switch, and without feedback before them."
    )


def complexity(results: Results) -> pd.DataFrame:
    """What the next three choices tell about a star's side and hazard rate, beyond the next three stars.

    Parameters
    ----------
    results
        What `fit` returned.

    Returns
    -------
    DataFrame
        A row per participant, and per condition that was fitted apart, with `complexity` in bits.

    Examples
    --------
    >>> triangles.complexity(results)["complexity"].median()
    """
    results.require("hazard")
    rows = []
    for unit, table in results.units.items():
        trials = Trials.from_table(table)
        feature = 2 * hazard_bin(trials.hazard, COMPLEXITY_EDGES) + (trials.llr > 0)
        following = np.arange(len(feature) - WORD)[:, None] + np.arange(1, WORD + 1)
        whole = ~(trials.starts | (trials.choice == 0) | np.isnan(trials.hazard))[following].any(axis=1)
        if whole.any():
            following, past = following[whole], feature[following[whole, 0] - 1]
            choices, stars = (
                _information(past, right[following]) for right in (trials.choice > 0, trials.llr > 0)
            )
            rows.append(results.identify(unit) | {"n": len(past), "complexity": choices - stars})
    return _joined([pd.DataFrame(rows)], f"It needs {WORD} choices in a row.")


def _joined(tables: list[pd.DataFrame], why_none: str) -> pd.DataFrame:
    tables = [table for table in tables if len(table)]
    if not tables:
        raise Unsupported(why_none)
    return pd.concat(tables, ignore_index=True)


def _named(table: pd.DataFrame, names: dict[str, str]) -> pd.DataFrame:
    return pd.DataFrame(names | {name: values.to_numpy() for name, values in table.items()})


def _latest(events: Flags) -> Integers:
    """For each trial, the index of the last event up to and including it."""
    return np.maximum.accumulate(np.where(events, np.arange(len(events)), 0))


def switch_trials(trials: Trials) -> tuple[Integers, Floats, Flags]:
    last_source, last_choice = np.roll(trials.source, 1), np.roll(trials.choice, 1)
    was_clear = np.roll((trials.revealed != 0) | (trials.llr * trials.source >= STRONG), 1)
    settled = np.arange(len(last_source)) - _latest(trials.block_starts) >= SETTLING_TRIALS
    used = was_clear & settled & (trials.choice * last_choice != 0) & ~np.isnan(trials.hazard)
    return (
        hazard_bin(trials.hazard[used]),
        -(last_source * trials.llr)[used],
        (trials.choice != last_choice)[used],
    )


def binned_switches(bins: Integers, evidence: Floats, switched: Flags) -> pd.DataFrame:
    steps = len(EVIDENCE_EDGES) + 1
    cell = bins * steps + np.digitize(evidence, EVIDENCE_EDGES)
    n = np.bincount(cell)
    filled = np.flatnonzero(n)
    means = {
        name: np.bincount(cell, values)[filled] / n[filled]
        for name, values in (("llr", evidence), ("p_switch", switched))
    }
    return pd.DataFrame(
        {
            "hazard_bin": np.take(HAZARD_BINS, filled // steps),
            "llr_bin": filled % steps,
            "n": n[filled],
            **means,
        }
    )


def _information(feature: Integers, words: Flags) -> float:
    word = words @ 2 ** np.arange(WORD)
    return _entropy(feature) + _entropy(word) - _entropy(feature * 2**WORD + word)


def _entropy(codes: Integers) -> float:
    """In bits."""
    return float(entr(np.bincount(codes) / len(codes)).sum() / np.log(2))
