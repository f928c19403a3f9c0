"""A protocol of the tokens task, as clauses for the Methods."""

from hazardlab.analysis.report import protocol_clauses as shared
from hazardlab.analysis.report.protocol_clauses import ProtocolClauses, format_seconds
from hazardlab.analysis.words import count, exact
from hazardlab.protocols.tokens import TokensProtocol


def describe_protocol(protocol: TokensProtocol) -> ProtocolClauses:
    timing, blocks, baseline = protocol.timing, protocol.blocks, protocol.baseline
    stimuli = [
        f"the three circles were {exact(protocol.circle_diameter_cm)} cm in diameter, with each target "
        f"{exact(protocol.target_distance_cm)} cm from the centre",
        _describe_sequences(protocol),
        *shared.describe_display(protocol),
    ]
    procedure = [
        f"each session began with {count(baseline.trials, 'baseline reaction-time trial')}, with a "
        f"foreperiod of {exact(baseline.shortest_wait_s)} to {format_seconds(baseline.longest_wait_s)} "
        f"(uniformly distributed) and up to {count(baseline.attempts, 'attempt')} at a valid baseline",
        "the median baseline reaction time was subtracted from each response time to obtain the number of "
        "jumps seen at the decision",
        *shared.describe_instructions(protocol),
        f"practice comprised {count(protocol.practice_trials, 'trial')} in the first block's condition"
        if protocol.practice_trials
        else "there were no practice trials",
        shared.describe_practice_criterion(protocol),
        f"the main task comprised {count(len(blocks.conditions), 'block')} ({', '.join(blocks.conditions)})",
        f"a block ended after {count(blocks.correct_per_block, 'correct response')} or at most "
        f"{count(blocks.max_trials_per_block, 'trial')}",
        shared.describe_fixation(protocol),
        f"before the response, a token jumped every {format_seconds(timing.jump_s)}",
        f"after the response, the remaining tokens jumped every {format_seconds(timing.slow_post_jump_s)} in "
        f"slow blocks and every {format_seconds(timing.fast_post_jump_s)} in fast blocks",
        shared.describe_response_keys(protocol),
        f"the response deadline was {format_seconds(timing.deadline_after_last_jump_s)} after the last jump",
        shared.describe_confidence(protocol),
        "feedback on accuracy followed the last jump of every trial",
        shared.describe_feedback_timing(timing),
        f"the inter-trial interval, including feedback and any fixation, was "
        f"{format_seconds(timing.inter_trial_s)}{' plus any jitter' if timing.jittered else ''}",
        f"the gap between trials was jittered uniformly by up to {format_seconds(timing.jitter.gap_s)}"
        if timing.jitter.gap_s
        else "",
    ]
    payment = shared.describe_payment(protocol, [protocol.payment.correct_gain_cents])
    return ProtocolClauses(stimuli, procedure, payment)


def _describe_sequences(protocol: TokensProtocol) -> str:
    sequences = protocol.sequences
    if not sequences.listed:
        return "each token jumped left or right with equal probability"
    order = "random" if sequences.shuffle else "fixed"
    return f"the jumps followed {count(len(sequences.listed), 'predefined sequence')} in {order} order"
