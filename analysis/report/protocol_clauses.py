"""Clauses for the Methods on the settings that tasks share. A clause is empty if its option is off."""

from collections.abc import Iterable
from typing import NamedTuple

from hazardlab.analysis.words import count, exact, format_percent, listed
from hazardlab.protocols.bundled_task import BundledProtocol, Waits
from hazardlab.protocols.common import Protocol

UNFINISHED_PAYMENT = {
    "prorated": "unfinished sessions were paid pro rata",
    "full": "unfinished sessions earned the full base payment and the bonus reached",
    "none": "unfinished sessions were not paid",
}


class ProtocolClauses(NamedTuple):
    """One protocol's clauses for each paragraph. Clauses at the same index describe the same settings."""

    stimuli: list[str]
    procedure: list[str]
    payment: list[str]


def describe_base_protocol(protocol: Protocol) -> ProtocolClauses:
    """For a task that does not describe its own protocol."""
    return ProtocolClauses(
        describe_display(protocol),
        [*describe_instructions(protocol), describe_confidence(protocol)],
        describe_payment(protocol),
    )


def describe_display(protocol: Protocol) -> list[str]:
    colours = listed((f"{name} {colour}" for name, colour in protocol.colours), most=30)
    return [
        f"the display area measured {exact(protocol.field_width_cm)} × {exact(protocol.field_height_cm)} cm",
        f"the sRGB colours were {colours}",
        f"text was presented in {_get_language_name(protocol.language)}, in the {protocol.font} font",
    ]


def _get_language_name(code: str) -> str:
    from babel import Locale  # slow to import

    return Locale.parse(code).english_name or code


def describe_instructions(protocol: Protocol) -> list[str]:
    page_count, quiz = len(protocol.texts.instructions), protocol.quiz
    return [
        f"participants read {count(page_count, 'page')} of instructions" if page_count else "",
        f"a comprehension quiz of {count(len(quiz.questions), 'question')} followed the instructions, with "
        f"up to {count(quiz.attempts, 'attempt')}"
        if quiz
        else "",
    ]


def describe_response_keys(protocol: Protocol) -> str:
    keys = protocol.keys
    return f"participants chose left with the “{keys.left}” key and right with the “{keys.right}” key"


def describe_practice_criterion(protocol: BundledProtocol) -> str:
    if not (criterion := protocol.practice_criterion):
        return ""
    return (
        f"practice was repeated until accuracy reached {format_percent(criterion.accuracy)}, with up to "
        f"{count(criterion.attempts, 'attempt')}"
    )


def describe_fixation(protocol: BundledProtocol) -> str:
    timing, mark = protocol.timing, protocol.fixation
    cross = f"a central fixation cross ({exact(mark.size_cm)} cm)"
    if not (timing.fixation_s or timing.jitter.fixation_s):
        return f"{cross} was visible throughout each trial" if mark.stays else ""
    clause = f"{cross} preceded the stimulus by {format_wait(timing, 'fixation_s')}"
    return f"{clause} and remained visible throughout the trial" if mark.stays else clause


def describe_confidence(protocol: Protocol) -> str:
    if not (confidence := protocol.confidence):
        return ""
    trials = "every trial" if confidence.share == 1 else f"{format_percent(confidence.share)} of trials"
    deadline = (
        f"within {format_seconds(confidence.deadline_s)}" if confidence.deadline_s else "with no deadline"
    )
    return (
        f"participants rated their confidence on a {len(confidence.keys)}-point scale after the choice on "
        f"{trials}, {deadline}"
    )


def describe_feedback_timing(timing: Waits) -> str:
    clause = f"the feedback interval lasted {format_wait(timing, 'feedback_s')}"
    if timing.feedback_delay_s or timing.jitter.feedback_delay_s:
        return f"{clause} and followed a delay of {format_wait(timing, 'feedback_delay_s')}"
    return clause


def describe_payment(protocol: Protocol, gains_cents: Iterable[int] = ()) -> list[str]:
    """`gains_cents` are the task's rewards for a correct response."""
    payment, gains = protocol.payment, " or ".join(map(protocol.payment.amount, dict.fromkeys(gains_cents)))
    return [
        f"the base payment was {payment.amount(payment.base_cents)} per session",
        f"a performance bonus started at {payment.amount(payment.starting_bonus_cents)} and could not fall "
        "below zero",
        f"each correct response in the main task added {gains}" if gains else "",
        f"each error or missed response in the main task cost {payment.amount(payment.error_cost_cents)}"
        if payment.error_cost_cents
        else "errors were not penalised",
        # A protocol that was saved before this setting existed does not say how they were paid.
        UNFINISHED_PAYMENT[payment.unfinished] if "unfinished" in payment.model_fields_set else "",
    ]


def format_seconds(seconds: float) -> str:
    return f"{exact(seconds)} s"


def format_wait(timing: Waits, name: str) -> str:
    """The duration of the setting `name`, as a range if it is jittered."""
    shortest_s, jitter_s = getattr(timing, name), getattr(timing.jitter, name)
    if not jitter_s:
        return format_seconds(shortest_s)
    return f"{exact(shortest_s)} to {format_seconds(shortest_s + jitter_s)} (uniformly distributed)"
