"""What the triangles task adds to the report."""

from collections.abc import Sequence
from types import MappingProxyType

from matplotlib.figure import Figure

from hazardlab.analysis.report.analysis import Analysis
from hazardlab.analysis.report.protocol_clauses import ProtocolClauses
from hazardlab.analysis.report.task_report import TaskReport
from hazardlab.analysis.results import Results
from hazardlab.analysis.triangles import methods, paper_sections, participant, protocol_clauses, sections
from hazardlab.protocols.triangles import TrianglesProtocol

# A further analysis comes after the section whose measure it goes on with.
FOLLOWS = {
    "bic_against_adaptivity": "sampling_against_control",
    "adaptation": "subjective_hazard",
    "slope_tests": "switch_curves",
    "accuracy_correlations": "predicted_accuracy",
    "complexity_correlations": "complexity",
}


def _in_order(main: Sequence[Analysis], further: Sequence[Analysis]) -> list[Analysis]:
    places = {analysis.name: place for place, analysis in enumerate(main)}
    return sorted([*main, *further], key=lambda own: places.get(FOLLOWS.get(own.name, own.name), len(main)))


class TrianglesReport(TaskReport):
    analyses = _in_order(sections.SECTIONS, paper_sections.SECTIONS)
    introduction = (
        "On each trial, one of two sources (triangles) emits a stimulus (a star), and the participant "
        "indicates which. The hazard rate is the probability that the source switches from one trial to the "
        "next."
    )
    best_observer = "an ideal observer who knows the true hazard rate"
    main_model = "sampling"
    parameter_words = MappingProxyType(
        {
            "default_hazard": "default hazard rate",
            "initial_hazard": "initial hazard rate",
            "fixed_hazard": "assumed hazard rate",
            "lapse": "lapse rate",
            "prior_mean": "prior mean hazard rate",
        }
    )
    model_words = MappingProxyType(
        {
            "descriptive": (
                "is given each block's true hazard rate and assumes one that depends on it, without "
                "specifying how it is learnt"
            ),
            "blockwise": "assumes a separate hazard rate in each block",
            "ideal": "learns the hazard rate by exact Bayesian inference from a beta prior",
            "sampling": "approximates Bayesian learning of the hazard rate with 20 samples",
            "delta": (
                "moves its hazard rate a fixed fraction of the way towards each trial's outcome (a delta "
                "rule)"
            ),
            "memoryless": "uses only the current stimulus",
            "noisy-fixed": "assumes one hazard rate and carries its sensory noise into the next belief; it "
            "is a control that the original study did not have",
            "fixed": "assumes one hazard rate throughout (Glaze et al., 2015)",
            "leaky": "lets the last belief decay by a constant fraction (Glaze et al., 2015)",
            "bounded": "carries the last belief over up to a limit (Glaze et al., 2015)",
            "hgf": "learns the hazard rate with a Hierarchical Gaussian Filter (Mathys et al., 2011)",
        }
    )
    meanings = MappingProxyType(
        {
            "adaptivity": (
                "the slope of the hazard rate that a participant assumes against the true one, in log-odds "
                "(0 ignores the true rate, 1 follows it fully, above 1 overshoots, and below 0 goes against "
                "it)"
            ),
            "default_hazard": "the hazard rate that a participant assumes when the true one is 0.5",
            "choice_noise": "the stochasticity of choices given the belief (0 is deterministic)",
            "sensory_noise": (
                "the SD of the error in the perceived stimulus position, as a fraction of the distance "
                "between the sources"
            ),
            "lapse": "the probability of an error even when the belief is certain",
            "initial_hazard": "the hazard rate that a learner assumes at the start of a session",
            "fixed_hazard": "the one hazard rate that a participant assumes throughout",
            "learning_rate": "the step size with which a learner updates its hazard rate on each trial",
            "prior_mean": "the hazard rate that a learner expects before any evidence",
            "prior_precision": "the concentration of a learner's prior over the hazard rate",
            "volatility": ("the subjective probability per trial that the hazard rate itself changes"),
            "tonic_volatility": "the log variance of the drift that a learner assumes for the hazard rate",
            "side_bias": "a constant bias towards the right, in log-odds",
            "stickiness": "a bias towards the previous choice, in log-odds",
            "trade-off": (
                "the finding of Glaze et al. (2018) that higher adaptivity accompanies higher choice noise"
            ),
            "complexity": (
                "the information that subsequent choices carry about an earlier star's side and the hazard "
                "rate, beyond that carried by the stars' sides"
            ),
            "predicted accuracy": (
                "the expected accuracy of a participant's descriptive fit on stimuli common to "
                "all participants"
            ),
            "gain from adapting": (
                "the predicted accuracy that a participant would lose with an adaptivity of 0"
            ),
            "cost of choice noise": (
                "the predicted accuracy that a participant would gain if they were as noisy as a participant "
                "picked at random"
            ),
        }
    )
    references = (
        "Glaze, C. M., Filipowicz, A. L. S., Kable, J. W., Balasubramanian, V., & Gold, J. I. (2018). A "
        "bias–variance trade-off governs individual differences in on-line learning in an unpredictable "
        "environment. Nature Human Behaviour, 2(3), 213–224. https://doi.org/10.1038/s41562-018-0297-4",
        "Glaze, C. M., Kable, J. W., & Gold, J. I. (2015). Normative evidence accumulation in unpredictable "
        "environments. eLife, 4, e08825. https://doi.org/10.7554/eLife.08825",
        "Mathys, C., Daunizeau, J., Friston, K. J., & Stephan, K. E. (2011). A Bayesian foundation for "
        "individual learning under uncertainty. Frontiers in Human Neuroscience, 5, 39. "
        "https://doi.org/10.3389/fnhum.2011.00039",
    )

    def participant_figure(self, results: Results) -> Figure:
        return participant.participant_figure(results)

    def participant_caption(self, results: Results) -> str:
        return participant.CAPTION

    def procedure(self, results: Results) -> str:
        return methods.procedure(results)

    def describe_protocol(self, protocol: TrianglesProtocol) -> ProtocolClauses:
        return protocol_clauses.describe_protocol(protocol)

    def methods(self, results: Results) -> str:
        return methods.equations(results)


REPORT = TrianglesReport()
