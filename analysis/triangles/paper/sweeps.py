"""The trade-off that each learner would show, over its settings (Fig. 5 and Supplementary Figs 2 to 4)."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hazardlab.analysis.figures import COLOURS, MARKERS, draw_dots, new_panels, set_title
from hazardlab.analysis.fitting.batch import derive_seed
from hazardlab.analysis.fitting.job import Job
from hazardlab.analysis.parameters import Values
from hazardlab.analysis.report.analysis import Analysis
from hazardlab.analysis.results import Results, Unsupported
from hazardlab.analysis.summaries.further import fit_further, with_failures
from hazardlab.analysis.summaries.limits import person_estimates
from hazardlab.analysis.triangles.models import Descriptive
from hazardlab.analysis.triangles.paper.stars import sample_of_stars
from hazardlab.analysis.triangles.trials import Trials
from hazardlab.analysis.words import rounded

TRIALS = 40_000  # that each simulated observer plays
PRECISIONS = (1, 4, 16, 64, 256, 1024)
VOLATILITIES = (0.001, 0.005, 0.025)
BANK_SIZES = (2, 5, 20, 100)
LEARNING_RATES = (1e-5, 3e-4, 1e-3, 3e-3, 0.01, 0.03, 0.1, 0.3)
USUAL = {"prior_mean": 0.4, "initial_hazard": 0.4, "volatility": 0.005, "sensory_noise": 0.03, "lapse": 0.003}
LEARNERS = ("sampling", "ideal", "delta")
PANELS = {
    "ideal": "Bayesian learner (ideal)",
    "sampling": "Sampling learner, 20 samples",
    "bank": "Sampling learner, volatility 0.005",
    "delta": "Delta rule",
}


class Setting(NamedTuple):
    sweep: str  # a key of PANELS
    line: str  # what the observers on one line have in common
    model: str
    values: Values


def learner_sweeps(results: Results, trials: int = TRIALS) -> pd.DataFrame:
    """Simulate each learner over its settings on the study's own stars, and fit the descriptive model to it.

    Sensory noise and lapses are the participants' medians in the first of the sampling, ideal and delta
    models that was fitted, or else 0.03 and 0.003.

    Parameters
    ----------
    results
        What `fit` returned, for data with at least two hazard rates.
    trials
        How many trials each simulated observer plays.

    Returns
    -------
    DataFrame
        A row per simulated observer, with its `model`, its parameters, and the `adaptivity` and
        `choice_noise` that the descriptive model gives it.

    Examples
    --------
    >>> triangles.learner_sweeps(results).query("sweep == 'delta'")[["learning_rate", "adaptivity"]]
    """
    stars = sample_of_stars(complete_units(results), trials)
    data, held = Trials.from_table(stars), USUAL | typical_noise(results)
    if len(data.hazard_rates[0]) < 2:
        raise Unsupported("It needs at least two hazard rates.")
    options = replace(results.options, fix={}, out=None)  # the fits are quick, and large to store
    settings, jobs, rows = list(_settings()), {}, {}
    for number, setting in enumerate(settings):
        model = results.task.model(setting.model)
        values = {parameter.name: (held | setting.values)[parameter.name] for parameter in model.parameters}
        rng = np.random.default_rng(derive_seed(options.seed, model.name, values))
        played = stars.assign(choice=model.play(data, values, rng)["choice"])
        key = ((f"simulated {setting.model} {number}",), "descriptive")
        jobs[key] = Job(results.task, Descriptive(), played, {}, options.seed)
        rows[key] = {"sweep": setting.sweep, "line": setting.line, "model": setting.model} | values
    fits, failures = fit_further(jobs, options, "Simulated learners")
    found = [
        rows[key] | {name: fit.values[name] for name in ("adaptivity", "choice_noise")} | {"n": fit.n_trials}
        for key, fit in fits.items()
    ]
    return with_failures(pd.DataFrame(found), failures)


def complete_units(results: Results) -> list[pd.DataFrame]:
    needed = ["hazard", "source", "feedback"]
    results.require(*needed)
    tables = [trials for trials in results.units.values() if trials[needed].notna().all(axis=None)]
    if not tables:
        raise Unsupported("It needs a participant with the hazard rate and the source on every trial.")
    return tables


def typical_noise(results: Results) -> Values:
    for name in LEARNERS:
        fits = results.fits[results.fits["model"] == name]
        if len(fits):
            return {parameter: float(fits[parameter].median()) for parameter in ("sensory_noise", "lapse")}
    return {}


def _settings() -> Iterator[Setting]:
    for precision in PRECISIONS:
        for volatility in VOLATILITIES:
            values = {"prior_precision": precision, "volatility": volatility}
            yield Setting("ideal", f"Volatility {volatility}", "ideal", values)
            yield Setting("sampling", f"Volatility {volatility}", "sampling", values)
        for size in BANK_SIZES:
            yield Setting("bank", f"{size} samples", f"sampling-{size}", {"prior_precision": precision})
    for rate in LEARNING_RATES:
        yield Setting("delta", "Learning rate varies", "delta", {"learning_rate": rate})


def _figure(table: pd.DataFrame, results: Results) -> Figure:
    figure, axes = new_panels(len(PANELS), across=2, panel=(4.6, 3.3))
    people = pd.DataFrame(columns=["adaptivity", "choice_noise"])
    if "descriptive" in set(results.fits["model"]):
        people = person_estimates(results, "descriptive")[["adaptivity", "choice_noise"]].dropna()
    for ax, (sweep, title) in zip(axes, PANELS.items(), strict=True):
        if ax is not axes[0]:
            ax.sharex(axes[0])
            ax.sharey(axes[0])
        _draw_lines(ax, table[table["sweep"] == sweep])
        if len(people):
            label = f"Participants (n = {len(people)})"
            draw_dots(ax, people["adaptivity"], people["choice_noise"], "0.35", label=label, s=12, zorder=3)
        ax.set(xlabel="Adaptivity", ylabel="Choice noise")
        ax.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize=8, handletextpad=0.4)
        set_title(ax, title)
    return figure


def _draw_lines(ax: Axes, rows: pd.DataFrame) -> None:
    for number, (line, own) in enumerate(rows.groupby("line", sort=False)):
        style: dict[str, Any] = {
            "color": COLOURS[number],
            "marker": MARKERS[number + 1],
            "linewidth": 1,
            "markersize": 4,
        }
        ax.plot(own["adaptivity"], own["choice_noise"], label=str(line), **style)
        # The end at which learning is most flexible.
        flexible = own.iloc[-1 if own["model"].iloc[0] == "delta" else 0]
        style.update(markersize=8, markerfacecolor="white")
        ax.plot(flexible["adaptivity"], flexible["choice_noise"], **style)


def _caption(table: pd.DataFrame, results: Results) -> str:
    first = table.iloc[0]
    return (
        f"Each point on a line is a simulated observer that completed {first['n']:,} trials drawn from the "
        "study's sessions, and was then fitted by the descriptive model as a participant is. From the large "
        f"open marker, prior precision runs from {PRECISIONS[0]} to {PRECISIONS[-1]:,}, and the delta "
        f"rule's learning rate from {LEARNING_RATES[-1]} down to {LEARNING_RATES[0]:.5f}. All have sensory "
        f"noise {rounded(first['sensory_noise'])} and lapse rate {rounded(first['lapse'])}, and start from "
        f"a mean hazard rate of {USUAL['prior_mean']}. In Glaze et al. (2018) all three learners traded "
        "choice noise for adaptivity, and the sampling learner did so over the widest range, more with "
        "fewer samples."
    )


SECTION = Analysis("The trade-off in simulated learners", learner_sweeps, _figure, _caption, option="full")
