"""The user's question: a section for each parameter that has a formula."""

from __future__ import annotations

import re
from functools import partial
from typing import TYPE_CHECKING

import pandas as pd
from matplotlib.figure import Figure

from hazardlab.analysis.report.analysis import Analysis
from hazardlab.analysis.report.effect_plots import effects_figure, has_cells, participant_estimates
from hazardlab.analysis.report.effect_words import effect_sentence, ratios
from hazardlab.analysis.report.estimates import interval_words
from hazardlab.analysis.report.population_methods import REFERENCES
from hazardlab.analysis.report.task_report import parameter_words
from hazardlab.analysis.report.terms import (
    cells_of,
    effects_of,
    intercept_label,
    is_order_term,
    ratio_of,
    scale_of,
    term_label,
)
from hazardlab.analysis.results import Results
from hazardlab.analysis.summaries.evidence import clearly_better
from hazardlab.analysis.words import capitalised, count, listed, people, rounded, sentences, spelled
from hazardlab.protocols.study_analysis import GROUP_SD

if TYPE_CHECKING:  # the population model is slow to import, and most reports have none
    from hazardlab.analysis.population.summary import Population


def questions(results: Results) -> dict[str, Population]:
    """For each parameter with a formula, the model that answers: the declared one, or else the best."""
    primary = results.declaration.primary if results.declaration else None
    chosen = {}
    if primary and primary.model in results.populations:
        chosen[primary.parameter] = results.populations[primary.model]
    for model in results.evidence.dropna(subset="log_evidence")["model"] if results.populations else ():
        for formula in results.populations[model].formulas:
            chosen.setdefault(_parameter_of(formula), results.populations[model])
    return chosen


def unanswered(results: Results) -> list[str]:
    """A warning for each formula, and for a primary test, that has no posterior."""
    answered, primary = questions(results), results.declaration.primary if results.declaration else None
    missing = [
        f"The formula {text}" for text in results.options.formulas if _parameter_of(text) not in answered
    ]
    if primary and primary.model not in results.populations:
        missing.insert(0, "The study's primary test")
    return [f"{what} has no result. The list of failures says why." for what in missing]


def _parameter_of(formula: str) -> str:
    return formula.partition("~")[0].strip()


def effect_analyses(results: Results) -> list[Analysis]:
    return [
        Analysis(
            capitalised(parameter_words(results, parameter)) + " in the population",
            partial(_table, parameter=parameter),
            partial(_figure, population, parameter),
            partial(_caption, population, parameter),
            partial(_finding, population, parameter),
            _shown,
            references=REFERENCES,
            file=f"effects_{parameter}",
            leads=True,
        )
        for parameter, population in questions(results).items()
    ]


def _table(results: Results, parameter: str) -> pd.DataFrame:
    return results.effects[results.effects["parameter"] == parameter].reset_index(drop=True)


def _figure(population: Population, parameter: str, table: pd.DataFrame, results: Results) -> Figure:
    return effects_figure(population, parameter, results)


def _finding(population: Population, parameter: str, table: pd.DataFrame, results: Results) -> str:
    """A paragraph for each effect, with the declared primary test first."""
    name, primary = parameter_words(results, parameter), results.declaration and results.declaration.primary
    effects = effects_of(population, parameter).to_dict("records")
    paragraphs: list[str] = []
    for effect in effects:
        sentence = effect_sentence(effect, population, name)
        if primary == (population.model, parameter, effect["term"]):
            paragraphs[:0] = [_declared_test(effect["term"], population, parameter, name), sentence]
        else:
            paragraphs.append(f"Secondary: {sentence}" if primary else sentence)
    if not effects:
        cell = cells_of(population, parameter).iloc[0]
        interval = interval_words(cell["lower"], cell["upper"])
        paragraphs.append(
            f"For a typical person, {name} was {rounded(cell['estimate'])} (95% credible interval "
            f"{interval})."
        )
    return "\n".join([*paragraphs, _source(population, parameter, results)])


def _declared_test(term: str, population: Population, parameter: str, name: str) -> str:
    label, no_effect = term_label(term, population, parameter), 1 if ratio_of(population, parameter) else 0
    return (
        f"Primary test, as the study declared it: the effect of “{label}” on {name}. An effect is found if "
        f"its 95% credible interval excludes {no_effect}."
    )


def _source(population: Population, parameter: str, results: Results) -> str:
    better, variables = clearly_better(results, population.model), set(population.variables[parameter])
    notes = [note for note in population.notes if variables & set(re.findall(r"\w+", note))]
    return sentences(
        f"These are estimates of the {population.model} model, from {people(population.n_participants)}.",
        f"The data are better explained by {listed(better)}, so read them with care." if better else "",
        *map(capitalised, notes),
    )


def _caption(population: Population, parameter: str, table: pd.DataFrame, results: Results) -> str:
    number = sum(len(effects_of(own, name)) for name, own in questions(results).items())
    return sentences(
        "A filled dot is a participant's estimate in the hierarchical model, which pulls it towards those of "
        "similar participants. Filled dots therefore understate how much such people differ.",
        "An open dot is a participant fitted separately, where their data limit the estimate."
        if participant_estimates(population, parameter, results)["separate"].notna().any()
        else "",
        "A grey line joins one person's conditions." if _has_lines(population, parameter) else "",
        "A diamond is the value for a typical person, with its 95% credible interval."
        if has_cells(population, parameter)
        else "",
        "The last panel shows each effect, with its 95% credible interval. Its vertical line marks no effect."
        if len(effects_of(population, parameter))
        else "",
        f"The intervals are not corrected for the {count(number, 'effect')} that were estimated."
        if number > 1
        else "",
    )


def _has_lines(population: Population, parameter: str) -> bool:
    pooled = population.pooled[population.pooled["parameter"] == parameter]
    return any(name in pooled and pooled[name].notna().any() for name in population.variables[parameter])


def _shown(table: pd.DataFrame, results: Results) -> pd.DataFrame:
    parameter, rows = table["parameter"].iloc[0], []
    others = {
        "sd_participant": "SD between participants",
        "sd_condition": "SD between a person's conditions",
    }
    for row in table[~table["term"].str.startswith("correlation[")].to_dict("records"):
        population, term = results.populations[row["model"]], row["term"]
        others["Intercept"] = intercept_label(population, parameter)
        if match := GROUP_SD.fullmatch(term):
            others[term] = f"SD between participants, {spelled(match[1])} = {match[2]}"
        elif is_order_term(term, population, parameter):
            others[term] = f"Adjustment for order: {term.replace('[T.', ' ').removesuffix(']')}"
        rows.append(
            {
                "Model": row["model"],
                "Term": others.get(term) or term_label(term, population, parameter),
                "Scale": scale_of(population, parameter) or None,
                "Estimate": row["mean"],
                "95% credible interval": interval_words(row["lower"], row["upper"]),
                "Probability that it is positive": float("nan") if term in others else row["p_positive"],
            }
        )
        if ratio := ratio_of(population, parameter):
            as_ratio = "–" if term in others else "{} ({} to {})".format(*ratios(row))
            rows[-1][f"{capitalised(ratio)} (95% credible interval)"] = as_ratio
    return pd.DataFrame(rows).dropna(axis="columns", how="all")
