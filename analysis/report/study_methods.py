"""The Methods on a study's design and on its prespecified analysis."""

from collections.abc import Iterator, Mapping, Sequence

from hazardlab.analysis.report.declared import cautions
from hazardlab.analysis.report.task_report import parameter_words
from hazardlab.analysis.report.terms import term_label
from hazardlab.analysis.results import Results
from hazardlab.analysis.words import count, exact, listed, people, sentences, spelled
from hazardlab.protocols.study import Study
from hazardlab.protocols.study_analysis import DeclaredAnalysis


def describe_design(studies: Sequence[Study]) -> str:
    """The study files of several rigs may differ, and then each distinct design is given."""
    return sentences(*dict.fromkeys(sentences(*_describe_study(study)) for study in studies))


def _describe_study(study: Study) -> Iterator[str]:
    if study.between:
        yield f"Participants were grouped by {_list_factors(study.between)}."
    if study.assign:
        yield f"Participants were assigned to {_list_factors(study.assign)} by balanced randomisation."
    if study.within:
        yield (
            f"Within participants, {_list_factors(study.within)} varied between sessions, in an order "
            "counterbalanced by a Williams Latin square."
        )
    per_condition = f" ({study.repeats} per condition)" if study.within and study.repeats > 1 else ""
    yield f"Each participant was scheduled for {count(study.sessions_each, 'session')}{per_condition}."
    if study.counterbalance_blocks:
        yield "Block order was counterbalanced across participants."
    if study.yoke:
        yield "Participants were yoked across groups, so that they had the same orders and stimuli."
    if study.participants:
        yield (
            f"The planned sample size was {people(study.participants)}{' per group' if study.groups else ''}."
        )
    if study.dropout_after_hours:
        yield (
            "A participant with sessions remaining counted as a dropout after an absence of "
            f"{exact(study.dropout_after_hours)} h."
        )


def _list_factors(factors: Mapping[str, Sequence[str]]) -> str:
    return listed(
        (f"{spelled(name)} ({', '.join(levels)})" for name, levels in factors.items()), len(factors)
    )


def describe_analysis_plan(results: Results, studies: Sequence[Study]) -> str:
    """The primary test, and every change to the plan and departure from it."""
    plans = [study.analysis for study in studies if study.analysis != DeclaredAnalysis()]
    deviations = cautions(results)
    if plans and results.declaration is None:
        deviations = ["The prespecified analysis and exclusion criteria were not applied."]
    return sentences(
        _describe_primary_test(results, plans[0]) if plans else "",
        f"Deviations from the plan were as follows. {sentences(*deviations)}" if deviations else "",
    )


def _describe_primary_test(results: Results, plan: DeclaredAnalysis) -> str:
    if plan.primary is None:
        return "No primary test was prespecified."
    opening = (
        f"The prespecified primary test was that of the term {plan.primary.term} for "
        f"{parameter_words(results, plan.primary.parameter)} in the {plan.model} model"
    )
    primary = results.declaration.primary if results.declaration else None
    if primary is None or primary.model not in results.populations:
        return f"{opening}. This report has no result for it."
    label = term_label(primary.term, results.populations[primary.model], primary.parameter)
    return (
        f"{opening}, “{label}”. The criterion for an effect was a 95% credible interval that excluded 0 on "
        "the scale of the link function. All other tests were secondary or exploratory."
    )
