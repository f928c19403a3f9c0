"""What the tokens task adds to the report."""

from types import MappingProxyType

import pandas as pd
from matplotlib.figure import Figure

from hazardlab.analysis.report.protocol_clauses import ProtocolClauses
from hazardlab.analysis.report.task_report import TaskReport
from hazardlab.analysis.results import Results
from hazardlab.analysis.tokens import protocol_clauses, success
from hazardlab.analysis.tokens.figures import participant_figure
from hazardlab.analysis.tokens.models import Observer
from hazardlab.analysis.tokens.sections import SECTIONS
from hazardlab.analysis.words import listed, sentences
from hazardlab.protocols.tokens import TOKENS, TokensProtocol

LIKELIHOODS = {
    "sequential": "The likelihood was the probability of each trial's decision token and choice, given its "
    "own sequence of jumps.",
    "paper": "The likelihood was the probability of each decision token under the model's distribution "
    "pooled over all sequences, and ignored the choices.",
}


class TokensReport(TaskReport):
    analyses = (*SECTIONS, *success.SECTIONS)
    introduction = (
        f"On each trial, {TOKENS} tokens jump one by one to the left or the right, and the participant "
        "guesses at any moment which side will end with more. In the fast condition the remaining tokens "
        "jump quickly after the choice, so deciding early saves more time than in the slow one."
    )
    parameter_words = MappingProxyType(
        {"waiting_cost": "cost of waiting", "time_constant_s": "time constant (s)", "lapse": "lapse rate"}
    )
    model_words = MappingProxyType(
        {
            "normative": (
                "commits when the noisy evidence for one side reaches the threshold that maximises reward "
                "rate"
            ),
            "constant": "commits when the noisy evidence for one side reaches a fixed threshold",
            "urgency": "compares a noisy low-pass filter of the evidence, multiplied by elapsed time, with a "
            "fixed threshold",
        }
    )
    meanings = MappingProxyType(
        {
            "waiting_cost": (
                "how much the chance of being right must rise to be worth waiting for one more jump"
            ),
            "constant_threshold": "the log-odds for one side at which a person commits",
            "urgency_threshold": (
                "the product of filtered evidence and elapsed time at which a person commits"
            ),
            "time_constant_s": "how long the filter remembers the evidence",
            "sensory_noise": "the SD of the noise in the evidence, whose unit differs in the urgency model",
            "motor_noise": "the SD, in jumps, of the error in the time of the response",
            "lapse": "the share of responses that come at any time and for either side",
        }
    )
    references = (
        "Barendregt, N. W., Gold, J. I., Josić, K., & Kilpatrick, Z. P. (2022). Normative decision rules in "
        "changing environments. eLife, 11, e79824. https://doi.org/10.7554/eLife.79824",
        "Cisek, P., Puskas, G. A., & El-Murr, S. (2009). Decisions in changing conditions: The "
        "urgency-gating model. Journal of Neuroscience, 29(37), 11560–11571. "
        "https://doi.org/10.1523/JNEUROSCI.1844-09.2009",
    )

    def participant_figure(self, results: Results) -> Figure | None:
        has_observer = any(isinstance(results.models[name], Observer) for _, name in results.found)
        return participant_figure(results) if has_observer else None

    def participant_caption(self, results: Results) -> str:
        return (
            "In each participant's figure, the top row sets the observed decision times against the fitted "
            "models', and the bottom row shows each model's threshold."
        )

    def procedure(self, results: Results) -> str:
        trials = pd.concat(results.units.values()).reindex(columns=["condition", "jump_s"])
        speeds = [f"{1000 * seconds:.0f} ms" for seconds in sorted(trials["jump_s"].dropna().unique())]
        counts = trials["condition"].value_counts(sort=False)
        return sentences(
            f"In the tokens task (Cisek et al., 2009), {TOKENS} tokens jumped one by one to the left or the "
            "right, and the participant guessed at any moment which side would end with more.",
            f"A token jumped every {' or '.join(speeds)}." if speeds else "",
            "After the choice, the remaining tokens jumped more quickly in fast blocks than in slow ones.",
            "There were "
            f"{listed(f'{n:,} trials in {name} blocks' for name, n in counts[counts > 0].items())}.",
        )

    def describe_protocol(self, protocol: TokensProtocol) -> ProtocolClauses:
        return protocol_clauses.describe_protocol(protocol)

    def methods(self, results: Results) -> str:
        if not any(isinstance(model, Observer) for model in results.models.values()):
            return ""
        return sentences(
            "The models follow Barendregt et al. (2022). Each chose the favoured side at the first jump at "
            "which its threshold was reached. Gaussian motor noise blurred the decision token (the number "
            "of jumps seen), and a lapse was any token and either side.",
            "At each jump, the normative threshold lay midway between the highest log-odds at which it is "
            "best to wait and the lowest at which it is best to commit."
            if "normative" in results.models
            else "",
            LIKELIHOODS[results.options.likelihood],
        )


REPORT = TokensReport()
