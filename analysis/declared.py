"""The analysis and the exclusion rules that a study declared."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from hazardlab.analysis.choosing import Models, choose_models, find_model
from hazardlab.analysis.exclusion import apply_rules, remove_excluded, rules_in_words
from hazardlab.analysis.model_files import names_a_file
from hazardlab.analysis.options import Options
from hazardlab.analysis.study_logs import find_studies, find_unread_logs
from hazardlab.analysis.tables.adapting import Reading
from hazardlab.analysis.tables.logs import named_identity
from hazardlab.analysis.tables.reading import Dataset, read_dataset
from hazardlab.analysis.tables.sources import Source
from hazardlab.analysis.words import count, listed
from hazardlab.protocols.errors import UserError
from hazardlab.protocols.study import Study
from hazardlab.protocols.study_analysis import DeclaredAnalysis, factors_of
from hazardlab.protocols.study_folder import ASSIGNMENTS, PARTICIPANT_ID, STUDY_COPY, read_keyed_rows
from hazardlab.protocols.study_history import changed_settings, versions

NO_BEARING = ("expect", "simulate_with", "online")  # on the data or their analysis


class PrimaryTest(NamedTuple):
    """A row of effects.csv."""

    model: str
    parameter: str
    term: str


@dataclass(frozen=True)
class Declaration:
    """What a report says about the study's own plan of analysis."""

    study: str  # its name
    primary: PrimaryTest | None  # None if there is none, or if it is not what was run
    rules: list[str]  # what the exclusion rules leave out, such as "unfinished sessions"
    exclusions: pd.DataFrame  # participant, session (empty for a whole person), rule, reason
    changes: list[str]  # sentences on what was changed in the study after its first participant
    departures: list[str]  # sentences on how this analysis differs from the declared one
    is_rehearsal: bool = False  # simulated people beside played sessions, none of which was calibrated


class Declared(NamedTuple):
    """What to fit."""

    dataset: Dataset
    models: Models
    formulas: Sequence[str]
    declaration: Declaration | None
    failures: Sequence[str] = ()  # why the declared formulas cannot be fitted

    @property
    def is_rehearsal(self) -> bool:
        return self.declaration is not None and self.declaration.is_rehearsal


def apply_declared(
    sources: Sequence[Source],
    dataset: Dataset,
    models: Models,
    options: Options,
    reading: Reading,
    *,
    exclusions_only: bool = False,
) -> Declared:
    """Apply the exclusion rules, and take the declared model and formulas unless the user gave others.

    If no input belongs to a study, everything is returned as it was given.
    """
    studies = find_studies(sources, dataset)
    if not studies:
        return Declared(dataset, models, options.formulas, None)
    (directory, study), *others = studies.items()
    for other_directory, other_study in others:
        if other_study.analysis != study.analysis:
            raise UserError(
                f"{directory / STUDY_COPY} and {other_directory / STUDY_COPY} declare different analyses. "
                "Analyse the directories one at a time, or add --no-declared."
            )
    plan, unread_logs = study.analysis, find_unread_logs(studies, dataset)
    exclusions = _find_exclusions(
        studies, dataset, _read_whole_participants(sources, dataset, unread_logs, reading)
    )
    dataset = remove_excluded(dataset, exclusions)
    if dataset.trials.empty:
        first = exclusions.iloc[0]
        raise UserError(
            f"{directory / STUDY_COPY}: its rules exclude everyone. For example, {first['participant']} "
            f"{first['reason']}. To fit the data regardless, add --no-declared."
        )
    departures = _describe_departures(options, reading)
    sessions = dataset.sessions[["simulated", "calibrated"]].fillna({"simulated": False, "calibrated": True})
    is_rehearsal = sessions["simulated"].nunique() > 1 and not sessions["calibrated"].any()
    if is_rehearsal:
        departures.append(
            "This is a rehearsal, and no finding: it pools simulated participants with sessions that were "
            "played without calibration."
        )
    formulas, primary, failures = options.formulas, None, []
    if exclusions_only:
        if plan.formulas:
            departures.append("This is not the study's declared analysis, which `analyze` runs.")
    elif reason := _explain_override(plan, models, options, unread_logs):
        departures.append(f"{reason}, so this is not the declared {_describe_tests(plan)}.")
    else:
        if not models and plan.model and names_a_file(plan.model):
            raise UserError(
                f"{directory / STUDY_COPY}: its model is in a Python file, which is never run unasked. If "
                f"you trust that file, add --model '{plan.model}'."
            )
        models = models or plan.model
        try:
            formulas, primary = plan.formulas, _primary_test(study, dataset, models, options)
        except UserError as error:
            formulas = ()
            failures.append(f"The declared {_describe_tests(plan)} could not be run. {error}")
            departures.append(f"The declared {_describe_tests(plan)} has no result.")
    changes = list(dict.fromkeys(change for path, own in studies.items() for change in _changes(path, own)))
    declaration = Declaration(
        study.study, primary, rules_in_words(plan.exclude), exclusions, changes, departures, is_rehearsal
    )
    return Declared(dataset, models, formulas, declaration, failures)


def _read_whole_participants(
    sources: Sequence[Source], dataset: Dataset, unread_logs: Sequence[Path], reading: Reading
) -> Dataset:
    """The rules see all of a participant's sessions, so their outcome does not depend on `sources`."""
    participants = set(dataset.sessions["participant"])
    logs = [log for log in unread_logs if named_identity(log)["participant"] in participants]
    return read_dataset([*sources, *logs], reading) if logs else dataset


def _find_exclusions(studies: Mapping[Path, Study], dataset: Dataset, whole: Dataset) -> pd.DataFrame:
    """The exclusions in `whole` that concern `dataset`."""
    enrolled = [read_keyed_rows(directory / ASSIGNMENTS, PARTICIPANT_ID) for directory in studies]
    dropouts = {label for rows in enrolled for label, row in rows.items() if row.get("dropped_out")}
    _, exclusions = apply_rules(whole, next(iter(studies.values())).analysis.exclude, dropouts)
    session_key = ["participant", "session"]
    is_read = pd.MultiIndex.from_frame(exclusions[session_key]).isin(
        pd.MultiIndex.from_frame(dataset.sessions[session_key])
    )
    return exclusions[is_read | (exclusions["session"] == "")].reset_index(drop=True)


def _explain_override(
    plan: DeclaredAnalysis, models: Models, options: Options, unread_logs: Sequence[Path]
) -> str | None:
    """How the user asked for something other than the declared analysis, if they did."""
    if unread_logs:
        return f"The given paths omit {count(len(unread_logs), 'session')} of the study"
    if options.formulas and set(options.formulas) != set(plan.formulas):
        return "The formulas were chosen for this run"
    requested = list(models) if isinstance(models, list | tuple) else [models] if models else []
    if requested and plan.model and plan.model not in [getattr(model, "name", model) for model in requested]:
        return "The models were chosen for this run"
    return None


def _describe_tests(plan: DeclaredAnalysis) -> str:
    formulas = listed((f'"{formula}"' for formula in plan.formulas), most=30)
    primary = (
        f", with the primary test of {plan.primary.term} on {plan.primary.parameter}" if plan.primary else ""
    )
    return f"analysis ({formulas}{primary})" if formulas else "analysis"


def matching_term(term: str, terms: Iterable[str]) -> str:
    """The term as the formula spells it. The order of an interaction's variables does not matter."""
    terms = list(terms)
    for other in terms:
        if set(factors_of(other)) == set(factors_of(term)):
            return other
    raise UserError(
        f"The primary term {term} is not one of its formula's, which are {listed(terms, most=30)}."
    )


def _primary_test(study: Study, dataset: Dataset, models: Models, options: Options) -> PrimaryTest | None:
    """Refuses formulas that these data cannot answer."""
    from hazardlab.analysis.population.design import check_formulas, split_into_cells  # slow to import

    plan = study.analysis
    trials = dataset.trials if options.practice else dataset.trials[dataset.trials["phase"] == "main"]
    if plan.formulas:
        chosen = choose_models(dataset.task, models, options.likelihood).values()
        check_formulas(dataset, trials, chosen, plan.formulas, options)
    if plan.primary is None or plan.model is None:
        return None
    design, _ = split_into_cells(dataset, trials, plan.formulas)
    term = matching_term(plan.primary.term, design.matrix(plan.primary.parameter).columns)
    model_name = find_model(dataset.task, plan.model).name if names_a_file(plan.model) else plan.model
    return PrimaryTest(model_name, plan.primary.parameter, term)


def _describe_departures(options: Options, reading: Reading) -> list[str]:
    changes = [f"{name} was fixed at {value:g}" for name, value in options.fix.items()]
    if options.practice:
        changes.append("Practice trials were included")
    if options.likelihood != Options.likelihood:
        changes.append(f"The {options.likelihood} likelihood was used")
    if reading.exclude:
        labels = [reading.exclude] if isinstance(reading.exclude, str) else reading.exclude
        changes.append(f"Data from {listed(labels, most=len(labels))} were excluded manually")
    return [f"{change}, which the study did not declare." for change in changes]


def _changes(folder: Path, current: Study) -> list[str]:
    history = versions(folder)
    if not history:
        return ["The study's history is missing from the data folder, so it may have been changed midway."]
    studies = [*(version.load() for version in history), current]
    moments = [f"after {count(version.enrolled, 'participant')} had been enrolled" for version in history[1:]]
    moments.append(f"by editing {STUDY_COPY.as_posix()}, at an unknown time")
    is_midway = [*(version.enrolled > 0 for version in history[1:]), True]
    found = []
    for step, moment in enumerate(moments):
        changed = changed_settings(studies[step], studies[step + 1]) if is_midway[step] else []
        analysis = [name for name in changed if name.startswith("analysis")]
        design = [name for name in changed if not name.startswith(("analysis", *NO_BEARING))]
        for what, names in (("declared analysis", analysis), ("study", design)):
            if names:
                found.append(f"The {what} was changed {moment}: {listed(names)}.")
    return found
