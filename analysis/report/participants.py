"""Each participant's part of the report."""

import re
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from hazardlab.analysis.figures import save_figure
from hazardlab.analysis.fitting.executors import failure_reason, run_all
from hazardlab.analysis.report.comparison import CRITERIA
from hazardlab.analysis.report.estimates import interval_words, remark
from hazardlab.analysis.report.page import Section
from hazardlab.analysis.report.task_report import parameter_words, task_report
from hazardlab.analysis.results import Results
from hazardlab.analysis.summaries.comparison import best_models
from hazardlab.analysis.summaries.limits import judged_estimates
from hazardlab.analysis.summaries.splits import participant_variables
from hazardlab.analysis.units import level_name
from hazardlab.analysis.words import capitalised, rounded, sentences, spelled

SECONDS_PER_FIGURE = 0.8
MOST_IN_DETAIL = 50  # past this, the page would be slow to write and to open
MOST_VARIABLES = 3


class ParticipantsPart(NamedTuple):
    overview: Section
    sections: list[Section]
    failures: list[str]


def participants_part(results: Results, quality: pd.DataFrame, folder: Path, full: bool) -> ParticipantsPart:
    quality, best = quality.set_index("participant"), _best_models(results)
    detailed, caption = results.participants, task_report(results).participant_caption(results)
    if len(detailed) > MOST_IN_DETAIL:
        flagged = [label for label in detailed if quality["concerns"][label]]
        detailed = flagged[:MOST_IN_DETAIL]
        caption = sentences(
            f"With more than {MOST_IN_DETAIL} participants, this page shows in detail only those who were "
            f"flagged, up to {MOST_IN_DETAIL}. All estimates can be downloaded under Parameter estimates, "
            "and --full writes every participant's figure to figures/participants.",
            caption if detailed else "",
        )
    images = _draw_all(results, results.participants if full else detailed, folder, pdf=full)
    tables = _fit_tables(results, detailed)
    sections = [
        Section(
            f"{label}: best model {best[label]}" if label in best else label,
            image=image if isinstance(image := images[label], Path) else None,
            tables=tables.get(label, []),
        )
        for label in detailed
    ]
    failures = [
        f"{label}, figure: {failure_reason(image)}"
        for label, image in images.items()
        if isinstance(image, Exception)
    ]
    overview = Section(
        "Participants", [caption] if caption else [], tables=[_overview(results, quality, best)]
    )
    return ParticipantsPart(overview, sections, failures)


def _overview(results: Results, quality: pd.DataFrame, best: dict[str, str]) -> pd.DataFrame:
    variables = results.dataset.participants[participant_variables(results)[:MOST_VARIABLES]]
    columns = {
        **{
            capitalised(spelled(str(name))): values.dropna()
            .astype(object)
            .map(level_name)
            .reindex(quality.index)
            for name, values in variables.items()
        },
        "Sessions": quality["sessions"],
        "Trials": quality["trials"],
        "Missed": quality["missed"],
        "Correct (%)": 100 * quality["accuracy"],
        "Best model": pd.Series(best, dtype="str").reindex(quality.index),
        "Flagged for": quality["concerns"].where(quality["concerns"] != ""),
    }
    table = pd.DataFrame(columns).dropna(axis="columns", how="all")
    return table.rename_axis("Participant").reset_index(allow_duplicates=True)


def _draw_all(
    results: Results, labels: list[str], folder: Path, pdf: bool
) -> dict[str, Path | Exception | None]:
    # The number keeps apart labels that are the same once they are safe as file names.
    stems = {
        label: folder / "figures" / "participants" / f"{n:03}_{re.sub('[^A-Za-z0-9]+', '-', label)[:40]}"
        for n, label in enumerate(results.participants, 1)
    }
    work = {label: partial(_draw, results.only(label), stems[label], pdf) for label in labels}
    local = replace(results.options, scheduler=None)  # a cluster's workers may not see this folder
    return dict(run_all(work, local, "Figures", SECONDS_PER_FIGURE * len(work)))


def _draw(results: Results, stem: Path, pdf: bool) -> Path | None:
    figure = task_report(results).participant_figure(results) if results.found else None
    return save_figure(figure, stem, pdf) if figure else None


def _fit_tables(results: Results, labels: list[str]) -> dict[str, list[pd.DataFrame]]:
    keys, criterion = [*results.per, "model"], results.task.criterion
    estimates = judged_estimates(results)
    described: dict[tuple[str, ...], list[str]] = {}
    for row in estimates[estimates["participant"].isin(labels)].to_dict("records"):
        remarks = [interval_words(row["low"], row["high"]), remark(row)]
        aside = ", ".join(text for text in remarks if text not in ("", "–"))
        value = "" if pd.isna(row["estimate"]) else rounded(row["estimate"])
        described.setdefault(tuple(row[key] for key in keys), []).append(
            sentences(parameter_words(results, row["parameter"]), value, aside and f"({aside})")
        )
    fits = results.fits[results.fits["participant"].isin(labels)]
    headings = {key: capitalised(spelled(key)) for key in keys[1:]}
    headings |= {"n_trials": "Choices", "log_likelihood": "Log-likelihood", criterion: CRITERIA[criterion]}
    table = fits[list(headings)].rename(columns=headings)
    table["Estimates (95% CI)"] = [
        "; ".join(described.get(key, [])) for key in fits[keys].itertuples(index=False, name=None)
    ]
    return {str(label): [rows] for label, rows in table.groupby(fits["participant"])}


def _best_models(results: Results) -> dict[str, str]:
    best: dict[str, list[str]] = {}
    for (participant, *condition), names in best_models(results).items() if len(results.models) > 1 else ():
        where = f" ({' '.join(condition)})" if condition else ""
        best.setdefault(participant, []).append(" tied with ".join(names) + where)
    return {label: ", ".join(names) for label, names in best.items()}
