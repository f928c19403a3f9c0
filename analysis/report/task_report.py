"""What a task adds to the report."""

from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Any

from matplotlib.figure import Figure

from hazardlab.analysis.report.analysis import Analysis
from hazardlab.analysis.report.protocol_clauses import ProtocolClauses, describe_base_protocol
from hazardlab.analysis.results import Results
from hazardlab.analysis.words import spelled
from hazardlab.protocols.registry import bundled_part, own_task


class TaskReport:
    analyses: Sequence[Analysis] = ()  # the task's own sections
    introduction = ""  # the task in a sentence or two, under the page's title
    best_observer = "the best possible observer"  # whose accuracy the task's `ideal_accuracy` gives
    main_model = ""  # of the study that the task comes from
    parameter_words: Mapping[str, str] = MappingProxyType({})  # where a name without underscores will not do
    model_words: Mapping[str, str] = MappingProxyType({})  # a sentence on each model, by its name
    meanings: Mapping[str, str] = MappingProxyType({})  # of parameters by their names, and of other terms
    references: Sequence[str] = ()  # of the works that the methods cite

    def participant_figure(self, results: Results) -> Figure | None:
        """`results` holds one participant."""
        return None

    def participant_caption(self, results: Results) -> str:
        return ""

    def procedure(self, results: Results) -> str:
        """The task as the trials show it, for the Methods."""
        return ""

    def describe_protocol(self, protocol: Any) -> ProtocolClauses:
        """The settings of one of the task's saved protocols, for the Methods."""
        return describe_base_protocol(protocol)

    def methods(self, results: Results) -> str:
        """How the models were applied, for the Methods."""
        return ""


def task_report(results: Results) -> TaskReport:
    name = results.task.name
    task = own_task(name)
    report: TaskReport | None = (
        getattr(task, "report", None)
        if task
        else bundled_part(name, "hazardlab.analysis.{task}.report", "REPORT")
    )
    return report or TaskReport()


def parameter_words(results: Results, name: str) -> str:
    """A parameter as a sentence or an axis names it. A remark after its name is kept."""
    name, _, remark = name.partition(" ")
    return f"{task_report(results).parameter_words.get(name, spelled(name))} {remark}".strip()
