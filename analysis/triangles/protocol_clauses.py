"""A protocol of the triangles task, as clauses for the Methods."""

from hazardlab.analysis.report import protocol_clauses as shared
from hazardlab.analysis.report.protocol_clauses import ProtocolClauses, format_seconds, format_wait
from hazardlab.analysis.words import count, either, exact, listed
from hazardlab.protocols.triangles import TrianglesProtocol


def describe_protocol(protocol: TrianglesProtocol) -> ProtocolClauses:
    timing = protocol.timing
    stimuli = [
        f"the two triangles measured {exact(protocol.triangle_size_cm)} cm and were "
        f"{exact(protocol.separation_cm)} cm apart",
        f"the star measured {exact(protocol.star_size_cm)} cm",
        "its position was normally distributed about the source, within the display area, with an SD of the "
        "separation divided by d′",
        f"d′ was {either(exact(level.d_prime) for level in protocol.difficulties)}",
        *shared.describe_display(protocol),
    ]
    procedure = [
        *shared.describe_instructions(protocol),
        _describe_animation(protocol),
        _describe_practice(protocol),
        shared.describe_practice_criterion(protocol),
        *_describe_blocks(protocol),
        f"a self-paced break followed every {count(protocol.breaks.step, 'trial')} of the main task"
        if protocol.breaks
        else "there were no scheduled breaks",
        f"each trial began with an interval of {format_wait(timing, 'gap_s')}",
        shared.describe_fixation(protocol),
        f"the star was shown for {format_wait(timing, 'star_s')}, or until an earlier response"
        if timing.star_s
        else "the star remained visible until the response",
        shared.describe_response_keys(protocol),
        f"the response deadline was {format_seconds(timing.deadline_s)} after star onset"
        if timing.deadline_s
        else "there was no response deadline",
        shared.describe_confidence(protocol),
        _describe_feedback(protocol),
        "feedback also stated in words whether the choice was correct" if protocol.feedback.verdict else "",
        shared.describe_feedback_timing(timing),
    ]
    gains_cents = (level.correct_gain_cents for level in protocol.difficulties)
    return ProtocolClauses(stimuli, procedure, shared.describe_payment(protocol, gains_cents))


def _format_rates(rates: list[float]) -> str:
    return listed(map(exact, rates), most=len(rates))


def _describe_animation(protocol: TrianglesProtocol) -> str:
    animation = protocol.animation
    if not animation.hazard_rates:
        return ""
    rates = "each of the hazard rates" if len(animation.hazard_rates) > 1 else "a hazard rate of"
    return (
        f"a demonstration showed {count(animation.stars_per_rate, 'star')} "
        f"({format_seconds(animation.star_s)} each) at {rates} {_format_rates(animation.hazard_rates)}"
    )


def _describe_practice(protocol: TrianglesProtocol) -> str:
    practice = protocol.practice
    if not practice.count:
        return "there were no practice trials"
    return (
        f"practice comprised {count(practice.count, 'block')} of {count(practice.trials_per_block, 'trial')} "
        "with feedback"
    )


def _describe_blocks(protocol: TrianglesProtocol) -> list[str]:
    blocks, rates = protocol.blocks, _format_rates(protocol.blocks.hazard_rates)
    if len(blocks.hazard_rates) == 1:
        order = f"the hazard rate was {rates}"
    elif blocks.shuffle:
        order = f"each block's hazard rate was drawn without replacement from {rates}"
    else:
        order = f"the blocks had the hazard rates {rates}, in that order"
    unsignalled = "block changes were not signalled" if blocks.count > 1 else ""
    return [
        f"the main task comprised {count(blocks.count, 'block')} of "
        f"{count(blocks.trials_per_block, 'trial')}",
        order,
        "the start of each block was announced" if blocks.signalled else unsignalled,
    ]


def _describe_feedback(protocol: TrianglesProtocol) -> str:
    trial_count = protocol.blocks.trials_per_block
    withheld = protocol.feedback.withheld(trial_count)
    if len(withheld) == trial_count:
        return "no feedback was given in the main task"
    exception = (
        f" except trials {withheld.start + 1:,} to {withheld.stop:,} of each block" if withheld else ""
    )
    return f"the true source was shown as feedback after every trial{exception}"
