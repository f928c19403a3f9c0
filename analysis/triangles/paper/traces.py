"""How each learner's idea of the hazard rate moves through a session (Supplementary Figs 2 to 4)."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from hazardlab.analysis.figures import COLOURS, add_legend, new_panels, set_title
from hazardlab.analysis.report.analysis import Analysis
from hazardlab.analysis.results import Results
from hazardlab.analysis.triangles.paper.stars import sample_of_stars
from hazardlab.analysis.triangles.paper.sweeps import USUAL, complete_units, typical_noise
from hazardlab.analysis.triangles.sampling import Sampling
from hazardlab.analysis.triangles.trials import Trials

LEARNERS = {"ideal": "Bayesian learner (ideal)", "sampling": "Sampling learner", "delta": "Delta rule"}
SETTINGS = {
    "flexible": {"prior_precision": 2.0, "learning_rate": 0.03},
    "rigid": {"prior_precision": 200.0, "learning_rate": 0.0003},
}


def hazard_traces(results: Results) -> pd.DataFrame:
    """The hazard rate that a flexible and a rigid learner of each kind hold, through one of the sessions.

    Parameters
    ----------
    results
        What `fit` returned. Only its stars and its typical sensory noise are used.

    Returns
    -------
    DataFrame
        A row per `model`, `setting` and `trial`, with the true `hazard` and the learner's `mean` and `sd`.
        The sampling learner's are those of the bank in one run.

    Examples
    --------
    >>> triangles.hazard_traces(results).query("model == 'ideal' and setting == 'flexible'")
    """
    data, tables = Trials.from_table(sample_of_stars(complete_units(results), 1)), []
    for name in LEARNERS:
        model = results.task.model(name)
        for setting, own in SETTINGS.items():
            values = USUAL | typical_noise(results) | own
            if isinstance(model, Sampling):
                mean, sd = model.bank_of_one_run(data, values, results.options.seed)
            else:
                mean = model.predict(data, values)["hazard_estimate"]
                sd = model.regressors(data, values).get("hazard_sd", np.full(len(mean), np.nan))
            columns = {"trial": np.arange(len(mean)) + 1, "hazard": data.hazard, "mean": mean, "sd": sd}
            tables.append(pd.DataFrame({"model": name, "setting": setting} | columns))
    return pd.concat(tables, ignore_index=True)


def _figure(table: pd.DataFrame, results: Results) -> Figure:
    figure, axes = new_panels(len(LEARNERS), across=1, panel=(7.5, 1.9))
    for ax, (model, title) in zip(axes, LEARNERS.items(), strict=True):
        for colour, setting in zip(COLOURS, SETTINGS, strict=False):
            rows = table[(table["model"] == model) & (table["setting"] == setting)]
            low, high = rows["mean"] - rows["sd"], rows["mean"] + rows["sd"]
            ax.fill_between(rows["trial"], low, high, color=colour, alpha=0.25, linewidth=0)
            ax.plot(rows["trial"], rows["mean"], color=colour, linewidth=0.9, label=f"A {setting} learner")
        ax.step(rows["trial"], rows["hazard"], "k--", linewidth=1, label="True hazard rate")
        ax.set(ylabel="Hazard rate", ylim=(-0.03, 1.03))
        set_title(ax, title)
    axes[-1].set_xlabel("Trial")
    add_legend(figure)
    return figure


SECTION = Analysis(
    "Simulated learners through a session",
    hazard_traces,
    _figure,
    "Simulated observers on the stars of one of the study's sessions. Lines are the mean hazard rate that "
    "each holds, and bands one standard deviation of its posterior or its samples to either side. The "
    f"flexible learners have a prior precision of {SETTINGS['flexible']['prior_precision']:g} or a learning "
    f"rate of {SETTINGS['flexible']['learning_rate']}, and the rigid ones "
    f"{SETTINGS['rigid']['prior_precision']:g} or {SETTINGS['rigid']['learning_rate']}. These are "
    "illustrations, not fits.",
    option="full",
)
