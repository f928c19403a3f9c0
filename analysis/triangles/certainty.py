"""Response times and confidence against the certainty and the surprise of the best model."""

import math

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy import stats

from hazardlab.analysis.figures import NEUTRAL, new_panels, set_title
from hazardlab.analysis.model import Floats
from hazardlab.analysis.report.analysis import Analysis
from hazardlab.analysis.report.medians import describe_signed_rank
from hazardlab.analysis.results import Results, Unit, Unsupported
from hazardlab.analysis.statistics import ALPHA, with_bonferroni
from hazardlab.analysis.summaries.comparison import best_model
from hazardlab.analysis.summaries.limits import unexplained
from hazardlab.analysis.summaries.signed_rank import SignedRank, signed_rank
from hazardlab.analysis.triangles.trials import Trials
from hazardlab.analysis.words import capitalised, people, sentences

RESPONSES = {"response_time": "response time", "confidence": "confidence"}
AXES = {"response_time": "Median response time (s)", "confidence": "Mean confidence"}
HIGHER = {"response_time": ("slower", "faster"), "confidence": ("more confident", "less confident")}
STATES = {"certainty": "certain", "surprise": "surprised"}
ALSO_BEYOND = "also among equally strong stars"
PAIR = ["response", "regressor"]
BINS, LEAST_TRIALS = 5, 50
MOST_KNOTS, TRIALS_PER_KNOT = 20, 8

Session = dict[str, Floats]


def responses_against_model(results: Results) -> pd.DataFrame:
    """Relate response times and confidence to the best model's certainty and surprise, trial by trial.

    Certainty is the size of the model's log-odds after the star. Trials are ranked within each session.

    Parameters
    ----------
    results
        What `fit` returned, for data with a `response_time` or a `confidence` column.

    Returns
    -------
    DataFrame
        A row per participant, `response`, `regressor` and `fifth` of that regressor, with the response's
        typical `value`. `rho` is the participant's rank correlation, and `rho_beyond_star` the same with the
        strength of the star's evidence held constant. `p` and `p_beyond_star` test them across participants.

    Examples
    --------
    >>> triangles.responses_against_model(results).groupby(["response", "regressor"])["rho"].median()
    """
    known = results.dataset.trials.filter(list(RESPONSES)).select_dtypes("number")
    responses = [name for name in RESPONSES if name in known and known[name].nunique() > 1]
    if not responses:
        raise Unsupported("It needs the column response_time or confidence, with numbers that vary.")
    model, useless, by_person = best_model(results), unexplained(results), dict[str, list[Session]]()
    for unit, fit in results.of(model).items():
        if unit not in useless and {"belief", "surprise"} <= fit.predictions.keys():
            by_person.setdefault(unit[0], []).extend(_sessions(results, unit, model, responses))
    rows = [
        {"participant": participant, "model": model, "response": response} | row
        for participant, sessions in by_person.items()
        for response in responses
        for row in _relations(sessions, response)
    ]
    if not rows:
        raise Unsupported(
            f"It needs {LEAST_TRIALS} such responses from a participant, and a model with beliefs."
        )
    table = pd.DataFrame(rows)
    return table.merge(_tests(table.drop_duplicates(["participant", *PAIR])), on=PAIR)


def _sessions(results: Results, unit: Unit, model: str, responses: list[str]) -> list[Session]:
    trials, predicted = Trials.from_table(results.units[unit]), results.found[unit, model].predictions
    columns = {name: trials.table[name].to_numpy(float) for name in responses}
    columns |= {"certainty": np.abs(predicted["belief"]), "surprise": predicted["surprise"]}
    columns["star"] = np.abs(trials.llr)
    answered = [(trials.session == number) & (trials.choice != 0) for number in range(trials.session[-1] + 1)]
    return [{name: values[rows] for name, values in columns.items()} for rows in answered]


def _relations(sessions: list[Session], response: str) -> list[dict[str, object]]:
    tables = [np.column_stack([own[name] for name in (response, *STATES, "star")]) for own in sessions]
    tables = [complete for table in tables if len(complete := table[~np.isnan(table).any(axis=1)])]
    if sum(map(len, tables)) < LEAST_TRIALS:
        return []
    by_session = [(stats.rankdata(table, axis=0) - 0.5) / len(table) for table in tables]
    ranks, beyond = np.concatenate(by_session), np.concatenate([_beyond_star(own) for own in by_session])
    given = np.concatenate(tables)[:, 0]
    typical = np.median if response == "response_time" else np.mean
    rows: list[dict[str, object]] = []
    for column, regressor in enumerate(STATES, 1):
        found = {
            "rho": _pearson(ranks[:, 0], ranks[:, column]),
            "rho_beyond_star": _pearson(beyond[:, 0], beyond[:, column]),
        }
        fifths = (ranks[:, column] * BINS).astype(int) + 1
        for fifth in np.unique(fifths):
            own = given[fifths == fifth]
            rows.append(
                {"regressor": regressor, "fifth": fifth, "value": typical(own), "trials": len(own)} | found
            )
    return rows


def _beyond_star(ranks: Floats) -> Floats:
    """What is left of each column after a flexible curve in the last, the star's strength, is taken out."""
    knots = min(max(len(ranks) // TRIALS_PER_KNOT, 1), MOST_KNOTS)
    curve = np.column_stack([np.ones(len(ranks)), np.maximum(ranks[:, -1:] - np.arange(knots) / knots, 0)])
    return np.asarray(ranks - curve @ np.linalg.lstsq(curve.T @ curve, curve.T @ ranks)[0])


def _pearson(first: Floats, second: Floats) -> float:
    return float(np.corrcoef(first, second)[0, 1]) if min(first.std(), second.std()) > 1e-6 else math.nan


def _tests(persons: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for (response, regressor), own in persons.groupby(PAIR):
        plain, beyond = signed_rank(own["rho"]), signed_rank(own["rho_beyond_star"])
        found = {"p_beyond_star": beyond.p, "direction_beyond_star": beyond.direction}
        rows.append({"response": response, "regressor": regressor} | plain._asdict() | found)
    return with_bonferroni(with_bonferroni(pd.DataFrame(rows)), "p_beyond_star")


def _figure(table: pd.DataFrame, results: Results) -> Figure:
    pairs = table.groupby(PAIR, sort=False)
    figure, axes = new_panels(len(pairs), across=2, panel=(3.6, 3))
    for ax, ((response, regressor), rows) in zip(axes, pairs, strict=True):
        _draw(ax, rows.pivot(index="participant", columns="fifth", values="value"))
        ax.set(xlabel=f"The model's {regressor}, by quintile", ylabel=AXES[str(response)])
        ax.set_xticks(range(1, BINS + 1), ["Lowest", "2", "3", "4", "Highest"])
        set_title(ax, f"{people(rows['participant'].nunique())}, {rows['trials'].sum():,} trials")
    return figure


def _draw(ax: Axes, values: pd.DataFrame) -> None:
    """Each person's own level is taken out of the intervals, which are for comparing the fifths."""
    levelled = values.sub(values.mean(axis="columns"), axis="index") + values.stack().mean()
    people_count = len(values)
    half_width = (
        levelled.sem() * math.sqrt(BINS / (BINS - 1)) * stats.t.isf(ALPHA / 2, max(people_count - 1, 1))
    )
    ax.plot(levelled.T, color="0.5", linewidth=0.5, alpha=min(0.5, 2 / people_count**0.6), zorder=1)
    ax.errorbar(levelled.columns, levelled.mean(), half_width, fmt="o-", color=NEUTRAL, markersize=4)


def _summaries(table: pd.DataFrame) -> pd.DataFrame:
    persons = table.drop_duplicates(["participant", *PAIR]).groupby(PAIR, sort=False)
    return persons.first().assign(**persons[["rho", "rho_beyond_star"]].median()).reset_index()


def _finding(table: pd.DataFrame, results: Results) -> str:
    claims = []
    for test in _summaries(table).to_dict("records"):
        if test["p_bonferroni"] < ALPHA:
            higher, lower = HIGHER[test["response"]]
            holds = (
                test["p_beyond_star_bonferroni"] < ALPHA
                and test["direction_beyond_star"] == test["direction"]
            )
            support = describe_signed_rank(SignedRank.from_row(test), "ρ", corrected_p=test["p_bonferroni"])
            claims.append(
                f"Participants were {higher if test['direction'] > 0 else lower} on trials where the "
                f"{test['model']} model was more {STATES[test['regressor']]} ({support}), "
                f"{ALSO_BEYOND if holds else 'which the strength of the star may explain'}."
            )
    return sentences(*claims)


def _shown(table: pd.DataFrame, results: Results) -> pd.DataFrame:
    tests = _summaries(table)
    columns = {
        "Response": tests["response"].map(RESPONSES).map(capitalised),
        "Regressor": tests["regressor"].map(capitalised),
        "Median ρ": tests["rho"],
        "W": tests["w"],
        "Corrected p": tests["p_bonferroni"],
        "Median ρ among equally strong stars": tests["rho_beyond_star"],
        "Corrected p among equally strong stars": tests["p_beyond_star_bonferroni"],
    }
    return pd.DataFrame(columns)


SECTION = Analysis(
    "Responses against the model's certainty and surprise",
    responses_against_model,
    _figure,
    lambda table, results: (
        f"Certainty is the magnitude of the {table['model'].iloc[0]} model's log-odds after the star, and "
        "surprise is how improbable the star's position was under the model. The model was fitted to the "
        "choices alone. Grey lines are participants, centred on the group mean. Points are means, with "
        "within-participant 95% CIs."
    ),
    _finding,
    _shown,
    methods="Response times or confidence were rank-correlated with the best model's certainty and surprise "
    "within each session, and participants' correlations were tested against 0 with Wilcoxon signed-rank "
    "tests.",
)
