"""What failed in a run, what that means for the results, and what to do about it."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from hazardlab.analysis.results import Results, Unit
from hazardlab.analysis.words import capitalised, listed, people, sentences

EXCEPTION = re.compile(r"[A-Z][A-Za-z]+: *(?P<message>.*)", re.DOTALL)  # as `failure_reason` formats one
# The forms of the messages in `Results.failures`, apart from those of failed fits.
POPULATION = re.compile(r"The population of (?P<model>.+?): (?P<reason>.*)", re.DOTALL)
PURPOSE = re.compile(r"(?P<unit>.+?), (?P<model>[^,:]+) \((?P<purpose>[^()]+)\): (?P<reason>.*)", re.DOTALL)
FIGURE = re.compile(r"(?P<unit>.+?), figure: (?P<reason>.*)", re.DOTALL)
DECLARED_PREFIX = "The declared "
MAX_CAUSE_COUNT = 3
FIT_REMEDY = (
    "Correct the cause if it lies in the data or the model, or run the analysis again with another --seed. "
    "Otherwise leave out the model with --model, or the participants with --exclude, and report that."
)
POPULATION_REMEDY = (
    "Run the analysis again with a higher --effort or another --seed. If it fails again, simplify the "
    "formula or fix a poorly constrained parameter with --fix."
)


class Failure(NamedTuple):
    """Sentences. The Methods give the first two."""

    event: str
    consequence: str
    remedy: str
    cause: str = ""


def _get_failed_units(results: Results) -> dict[str, list[Unit]]:
    """For each model with a failed fit, ranked or not, the units that lack its fit."""
    failed = {
        name: [unit for unit in results.units if (unit, name) not in results.found] for name in results.models
    }
    return {name: units for name, units in failed.items() if units}


def describe_failed_fits(results: Results, model: str, units: list[Unit]) -> str:
    """A clause."""
    participant_count, total_count = len({unit[0] for unit in units}), len(results.participants)
    if len(units) == len(results.units):
        extent = f" for all {people(total_count)}" if total_count > 1 else ""
    else:
        extent = f" for {participant_count:,} of {people(total_count)} ({listed(map(' '.join, units))})"
    return f"the fit of the {model} model failed{extent}"


def summarise_failures(results: Results, further_messages: Iterable[str] = ()) -> list[Failure]:
    """One for each model and stage. Every message goes into one of them."""
    messages = list(dict.fromkeys([*results.failures, *further_messages]))
    failures = []
    for model, units in _get_failed_units(results).items():
        prefixes = tuple(f"{', '.join(unit)}, {model}: " for unit in units)
        reasons = [
            text.removeprefix(start) for text in messages for start in prefixes if text.startswith(start)
        ]
        messages = [text for text in messages if not text.startswith(prefixes)]
        consequence = "These fits are missing from all estimates and tests"
        if _is_compared(model, results):
            consequence += ", and the participant-level comparison selects no model"
        event = f"{capitalised(describe_failed_fits(results, model, units))}."
        failures.append(Failure(event, f"{consequence}.", FIT_REMEDY, _describe_causes(reasons)))
    stages: dict[Failure, list[tuple[str, str]]] = {}
    for message in messages:
        stage, unit, reason = _parse_message(message, results)
        stages.setdefault(stage, []).append((unit, reason))
    for stage, items in stages.items():
        labels = listed(filter(None, dict.fromkeys(unit for unit, _ in items)))
        event = f"{stage.event} for {labels}." if labels else f"{stage.event}."
        failures.append(stage._replace(event=event, cause=_describe_causes(reason for _, reason in items)))
    return failures


def _parse_message(message: str, results: Results) -> tuple[Failure, str, str]:
    """The failed stage without its units and cause, then the unit and the reason in `message`."""
    if message.startswith(DECLARED_PREFIX):
        event, _, reason = message.partition(". ")
        consequence = "This report contains no result for it, and other tests do not replace it."
        remedy = "Correct the cause, then run the analysis again."
        return Failure(event.rstrip("."), consequence, remedy), "", reason
    if match := POPULATION.fullmatch(message):
        event = f"The hierarchical fit of the {match['model']} model failed"
        consequence = "There are no population estimates or tests from this model"
        if _is_compared(match["model"], results):
            consequence += ", and the population-level comparison selects no model"
        return Failure(event, f"{consequence}.", POPULATION_REMEDY), "", match["reason"]
    if match := FIGURE.fullmatch(message):
        remedy = "Draw it in Python with analysis.plot to see the traceback."
        stage = Failure("The participant figure could not be drawn", "No result is affected.", remedy)
        return stage, match["unit"], match["reason"]
    if match := PURPOSE.fullmatch(message):
        if match["purpose"] == "intervals":
            event = f"The confidence intervals of the {match['model']} model could not be computed"
            consequence = "These estimates are reported without intervals."
        else:
            event = f"An additional fit of the {match['model']} model ({match['purpose']}) failed"
            consequence = "The analyses that need this fit omit these data."
        return Failure(event, consequence, FIT_REMEDY), match["unit"], match["reason"]
    consequence = "The results that depend on it are missing."
    return Failure("A step of the analysis failed", consequence, FIT_REMEDY), "", message


def _is_compared(model: str, results: Results) -> bool:
    return model in results.ranked and len(results.ranked) > 1


def _describe_causes(reasons: Iterable[str]) -> str:
    causes = [_describe_cause(reason) for reason in dict.fromkeys(reasons) if reason]
    more = "Further causes are listed in provenance.json." if len(causes) > MAX_CAUSE_COUNT else ""
    return sentences(*causes[:MAX_CAUSE_COUNT], more)


def _describe_cause(reason: str) -> str:
    """Of an exception, the page gives only the message. provenance.json has its type too."""
    if match := EXCEPTION.fullmatch(reason):
        detail = f" (“{match['message']}”)" if match["message"] else ""
        return f"The computation stopped with an unexpected error{detail}."
    return f"{capitalised(reason).rstrip('.')}."


def describe_for_methods(failures: Iterable[Failure]) -> str:
    return sentences(*(sentences(failure.event, failure.consequence) for failure in failures))
