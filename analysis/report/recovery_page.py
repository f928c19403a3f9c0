"""The figures and page that `recover` writes."""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from hazardlab.analysis.figures import GREY, draw_dots, new_figure, plain, save_figure
from hazardlab.analysis.report import methods
from hazardlab.analysis.report.comparison import CRITERIA
from hazardlab.analysis.report.estimates import parameter_panels, scale_both_axes
from hazardlab.analysis.report.failures import describe_for_methods, summarise_failures
from hazardlab.analysis.report.glossary import glossary
from hazardlab.analysis.report.page import Section, write_page
from hazardlab.analysis.report.plotted import save_with_values
from hazardlab.analysis.report.task_report import parameter_words, task_report
from hazardlab.analysis.results import Results
from hazardlab.analysis.statistics import ALPHA, rank_p_value
from hazardlab.analysis.words import capitalised, listed, people, sentences

WELL_RECOVERED = 0.7


def write_recovery_page(
    parameters: pd.DataFrame,
    summary: pd.DataFrame,
    confusion: pd.DataFrame,
    results: Results,
    design: str,
    folder: Path,
) -> None:
    sections = []
    if len(summary):
        known = parameters.dropna(subset="estimate")
        figure = _parameters_figure(known, results) if len(known) else None
        sections.append(
            Section(
                "Parameter recovery",
                _parameter_findings(summary, results),
                save_with_values(figure, folder / "figures" / "parameter_recovery") if figure else None,
                "Each dot is one simulated participant, and the line marks perfect recovery. ρ is the rank "
                "correlation of true and estimated values.",
                [_shown(summary, results)],
                "parameters.csv",
            )
        )
    counts = confusion.set_index("simulated_from")
    if len(counts) > 1:
        image = save_figure(_confusion_figure(counts), folder / "figures" / "confusion")
        caption = (
            "The number of simulated participants whom each model fitted best by "
            f"{CRITERIA[results.task.criterion]}, for each generating model."
        )
        sections.append(
            Section("Model recovery", [_model_finding(counts)], image, caption, [], "confusion.csv")
        )
    simulation = "True parameters were drawn uniformly from the typical ranges in the table of parameters."
    failures = summarise_failures(results)
    write_page(
        folder / "report.html",
        title="Recovery study",
        subtitle=f"Simulated participants: {design}",
        introduction=(
            "Participants were simulated with known parameters and then fitted, to show how well this "
            "design recovers those parameters and discriminates between the models."
        ),
        simulated=True,
        notes=results.notes,
        failures=failures,
        sections=sections,
        methods={
            "Simulation": sentences(simulation, task_report(results).procedure(results)),
            "Models": methods.model_methods(results),
            "Fitting": methods.fitting_methods(results, leaves_out=False),
            "Failures": describe_for_methods(failures),
        },
        references=[*task_report(results).references, *methods.fitting_references(results)],
        meanings=glossary(results),
        methods_tables={"Models": methods.parameters_table(results)},
    )


def _parameter_findings(summary: pd.DataFrame, results: Results) -> list[str]:
    names = summary["parameter"].map(lambda name: parameter_words(results, name))
    names, lost = "the " + summary["model"] + " model's " + names, summary["unidentified"]
    shares = names + " (" + lost.astype("str") + " of " + (lost + summary["n"]).astype("str") + " fits)"
    poor = ~(summary["rho"] >= WELL_RECOVERED) & (summary["n"] > 0)
    findings = []
    if lost.any():
        findings.append(f"This design cannot identify {listed(shares[lost > 0], most=30)}.")
    if poor.any():
        findings.append(
            f"The estimates ranked participants poorly (ρ below {WELL_RECOVERED}) on "
            f"{listed(names[poor], most=30)}."
        )
    if not findings:
        findings.append(f"The estimates ranked participants well (ρ ≥ {WELL_RECOVERED}) on every parameter.")
    ranks = np.arange(summary["n"].max(), dtype=float)
    if len(ranks) and rank_p_value(WELL_RECOVERED, ranks, ranks) >= ALPHA:
        findings.append(
            f"With {len(ranks)} fits a model, chance alone can give a ρ of {WELL_RECOVERED}, so simulate "
            "more participants."
        )
    return findings


def _model_finding(counts: pd.DataFrame) -> str:
    shares = (
        f"{row[str(name)]} of {people(row.sum())} simulated from {name}" for name, row in counts.iterrows()
    )
    return f"The generating model fitted best for {listed(shares, most=30)}."


def _shown(summary: pd.DataFrame, results: Results) -> pd.DataFrame:
    columns = {
        "Model": summary["model"],
        "Parameter": [capitalised(parameter_words(results, name)) for name in summary["parameter"]],
        "Fits": summary["n"],
        "ρ": summary["rho"],
        "Median error": summary["median_bias"],
        "Coverage (%)": 100 * summary["coverage"],
        "Median interval width": summary["median_width"],
        "Intervals that reach a bound (%)": 100 * summary["share_open"],
    }
    return pd.DataFrame(columns)


def _parameters_figure(parameters: pd.DataFrame, results: Results) -> Figure:
    figure, panels = parameter_panels(parameters, results, height=2.1)
    for ax, parameter, rows in panels:
        ax.plot(parameter.typical, parameter.typical, color=GREY, linewidth=1, zorder=0)
        draw_dots(ax, rows["true"], rows["estimate"], participants=rows["participant"])
        scale_both_axes(ax, rows["true"], parameter)
    figure.supxlabel("True value", fontsize=10)
    figure.supylabel("Estimate", fontsize=10)
    return figure


def _confusion_figure(counts: pd.DataFrame) -> Figure:
    figure, (ax,) = new_figure(panel=(2.5 + 0.5 * counts.shape[1], 2 + 0.5 * len(counts)))
    ax.imshow(counts, cmap="Blues", vmin=0)
    for (row, column), value in np.ndenumerate(counts):
        colour = "white" if value > counts.max().max() / 2 else "black"
        ax.text(column, row, value, ha="center", va="center", color=colour)
    ax.set_xticks(range(counts.shape[1]), [plain(name) for name in counts], rotation=40, ha="right")
    ax.set_yticks(range(len(counts)), [plain(name) for name in counts.index])
    ax.set(xlabel="Best model", ylabel="Generating model")
    return figure
