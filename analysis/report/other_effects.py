"""The effects on the parameters without a formula, which the hierarchical model estimates as well."""

import pandas as pd

from hazardlab.analysis.report.analysis import Analysis
from hazardlab.analysis.report.effects import questions
from hazardlab.analysis.report.estimates import interval_words
from hazardlab.analysis.report.task_report import parameter_words
from hazardlab.analysis.report.terms import effects_of, scale_of, term_label
from hazardlab.analysis.results import Results
from hazardlab.analysis.words import capitalised

CAPTION = (
    "These parameters have no formula. They receive the formulas' terms so that an effect on one of them is "
    "not attributed to a parameter of interest. The estimates are exploratory, and their intervals are not "
    "corrected for multiple comparisons."
)


def list_other_effect_analyses(results: Results) -> list[Analysis]:
    if not questions(results) or collect_other_effects(results).empty:
        return []
    title = "Effects on the other parameters"
    return [
        Analysis(
            title, collect_other_effects, lambda *_: None, CAPTION, shown=_format_table, file="other_effects"
        )
    ]


def collect_other_effects(results: Results) -> pd.DataFrame:
    asked = questions(results)
    populations = {population.model: population for population in asked.values()}.values()
    tables = [effects_of(each, name) for each in populations for name in each.links if name not in asked]
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()


def _format_table(table: pd.DataFrame, results: Results) -> pd.DataFrame:
    rows = []
    for row in table.to_dict("records"):
        population, parameter = results.populations[row["model"]], row["parameter"]
        rows.append(
            {
                "Model": row["model"],
                "Parameter": capitalised(parameter_words(results, parameter)),
                "Term": term_label(row["term"], population, parameter),
                "Scale": scale_of(population, parameter) or None,
                "Estimate": row["mean"],
                "95% credible interval": interval_words(row["lower"], row["upper"]),
            }
        )
    return pd.DataFrame(rows).dropna(axis="columns", how="all")
