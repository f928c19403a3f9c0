"""Writing the report: its tables, its figures and its page."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from hazardlab.analysis.output import write_csv
from hazardlab.analysis.report import declared, methods, pooling, protocol_methods, simulated, study_methods
from hazardlab.analysis.report.analysis import Analysis, Sections, say
from hazardlab.analysis.report.effects import questions, unanswered
from hazardlab.analysis.report.failures import Failure, describe_for_methods, summarise_failures
from hazardlab.analysis.report.glossary import glossary
from hazardlab.analysis.report.page import Section, write_page
from hazardlab.analysis.report.participants import participants_part
from hazardlab.analysis.report.plotted import save_with_values
from hazardlab.analysis.report.population_methods import describe_population_model
from hazardlab.analysis.report.session_protocols import read_session_protocols, read_studies
from hazardlab.analysis.report.task_report import task_report
from hazardlab.analysis.results import Results
from hazardlab.analysis.words import count, people, sentences

# Offered for download if they were written. trials.csv and draws.csv are too large to embed.
RESULT_FILES = {
    "individual fits": "fits.csv",
    "population effects": "effects.csv",
    "cell estimates": "cells.csv",
    "partially pooled estimates": "pooled.csv",
}


def write_report(results: Results, sections: Sections, folder: Path) -> Path:
    """Write report.html, tables/ and figures/ into the folder, and return the page."""
    tables = [(analysis, sections.tables[analysis.name]) for analysis in sections.analyses]
    written = [_write_section(analysis, table, results, folder) for analysis, table in tables]
    browser = pooling.browser_remark(results)
    participants = participants_part(results, sections.tables["data_quality"], folder, sections.full)
    failures = summarise_failures(results, [*sections.failures, *participants.failures])
    paragraphs, methods_tables = compose_methods(results, tables, failures)
    references = [*task_report(results).references, *methods.fitting_references(results)]
    references += [reference for analysis in sections.analyses for reference in analysis.references]
    notes = [pooling.conditions_remark(results), *results.notes]
    write_page(
        folder / "report.html",
        title=f"The {results.task.name} task",
        subtitle=_size(results),
        introduction=task_report(results).introduction,
        simulated=results.simulated,
        failures=failures,
        cautions=list(filter(None, [*declared.cautions(results), *unanswered(results), browser])),
        standing=declared.standing(results),
        notes=list(filter(None, dict.fromkeys(notes))),
        sections=written,
        skipped=_by_reason(sections.skipped),
        overview=participants.overview,
        participants=participants.sections,
        methods=paragraphs,
        references=references,
        meanings=glossary(results),
        methods_tables=methods_tables,
        result_files=RESULT_FILES,
        private_columns=_list_private_columns(results),
    )
    return folder / "report.html"


def compose_methods(
    results: Results, tables: Sequence[tuple[Analysis, pd.DataFrame]] = (), failures: Sequence[Failure] = ()
) -> tuple[dict[str, str], dict[str, pd.DataFrame]]:
    """The paragraphs of the Methods, and the tables that follow some of them, both by heading."""
    protocols, studies = read_session_protocols(results), read_studies(results)
    paragraphs = {
        "Data and task": sentences(
            methods.data_methods(results),
            pooling.browser_remark(results),
            protocol_methods.describe_missing_protocols(protocols),
        ),
        "Design": study_methods.describe_design(studies),
        **protocol_methods.describe_protocols(results, protocols),
        "Simulation": simulated.simulation_methods(results),
        "Analysis plan": study_methods.describe_analysis_plan(results, studies),
        "Exclusions": declared.describe_exclusions(results),
        "Models": methods.model_methods(results),
        "Fitting": methods.fitting_methods(results),
        "Failures": describe_for_methods(failures),
        "Population model": describe_population_model(results, questions(results)),
        "Statistics": methods.STATISTICS if len(results.participants) > 1 else "",
    }
    for analysis, table in tables:
        if analysis.title != "Exclusions":  # that paragraph is written whether or not there is a section
            own = say(analysis.methods, table, results)
            paragraphs[analysis.title] = sentences(paragraphs.get(analysis.title), own)
    if protocols.variants:
        paragraphs["Protocol settings"] = "The table lists every setting and text of the saved protocols."
    return paragraphs, {
        "Simulation": simulated.true_values_table(results),
        "Models": methods.parameters_table(results),
        "Protocol settings": protocol_methods.tabulate_settings(results, protocols),
    }


def _write_section(analysis: Analysis, table: pd.DataFrame, results: Results, folder: Path) -> Section:
    file = f"tables/{analysis.name}.csv"
    (folder / "tables").mkdir(parents=True, exist_ok=True)
    write_csv(table, folder / file)
    figure, finding = analysis.figure(table, results), say(analysis.finding, table, results)
    return Section(
        analysis.title,
        finding.splitlines(),
        save_with_values(figure, folder / "figures" / analysis.name) if figure else None,
        say(analysis.caption, table, results),
        [analysis.shown(table, results)] if analysis.shown else [],
        file,
        analysis.leads,
    )


def _list_private_columns(results: Results) -> list[str]:
    used = {name for each in results.populations.values() for own in each.variables.values() for name in own}
    return [name for name in results.dataset.participants.columns if name not in used]


def _by_reason(skipped: dict[str, str]) -> dict[str, str]:
    """Analyses that were left out for one reason share a line."""
    titles: dict[str, list[str]] = {}
    for title, reason in skipped.items():
        titles.setdefault(reason, []).append(title)
    return {
        "; ".join(own): reason.replace("It needs", "Each needs") if len(own) > 1 else reason
        for reason, own in titles.items()
    }


def _size(results: Results) -> str:
    trials = sum(map(len, results.units.values()))
    sessions = count(len(results.dataset.sessions), "session")
    return f"{people(len(results.participants))}, {sessions}, {count(trials, 'trial')}"
