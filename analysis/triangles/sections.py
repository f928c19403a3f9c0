"""The triangles sections of the report, in order."""

from functools import partial

import pandas as pd

from hazardlab.analysis.report import comparison, shares
from hazardlab.analysis.report.analysis import Analysis, if_several
from hazardlab.analysis.results import Results
from hazardlab.analysis.summaries.halves import STRETCHES
from hazardlab.analysis.summaries.splits import cells
from hazardlab.analysis.summaries.within_groups import group_variables
from hazardlab.analysis.triangles import (
    behaviour,
    behaviour_findings,
    control,
    curve_plots,
    findings,
    individuals,
    plots,
    relations,
    reliability,
    trade_offs,
)
from hazardlab.analysis.triangles.logistic import FARTHEST_MIDPOINT, FLOORS, MIN_TRIALS_PER_SIDE, SLOPES
from hazardlab.analysis.triangles.paper import adaptation
from hazardlab.analysis.words import count, exact, listed, people, sentences


def _two_blocks(table: pd.DataFrame, results: Results) -> str:
    rates = table.groupby(list(results.per))["hazard"].agg(["size", "nunique"])
    is_held = results.options.fix.keys() & {"adaptivity", "default_hazard"}
    if is_held or not (rates == 2).all(axis=None):
        return ""
    return "With two blocks, each line passes through its two dots by construction."


def _series(table: pd.DataFrame, results: Results) -> str:
    return sentences(
        shares.SHIFTED if len(cells(table, results)) > 1 or table["hazard_bin"].nunique() > 1 else "",
        "Above each panel, n counts the participants behind the series of that colour."
        if len(results.participants) > 1
        else "",
    )


def _logistic_fits(table: pd.DataFrame, results: Results) -> str:
    names = [name for name in table.columns if name not in ("llr_bin", "n", "llr", "p_switch")]
    slopes = table.drop_duplicates(names)["slope"]
    unfitted, steepest = slopes.isna().sum(), (slopes >= SLOPES[1] * 0.999).sum()
    open_count = table.drop_duplicates(names).dropna(subset="slope")["open_interval"].sum()
    return sentences(
        "A line is the mean of the participants' logistic fits."
        if len(results.participants) > 1
        else "Lines are logistic fits.",
        f"Lines and tests exclude {unfitted} of {count(len(slopes), 'curve')}, which had too few trials."
        if unfitted
        else "",
        f"They include {count(open_count, 'fit')} with an unbounded 95% CI for the midpoint."
        if open_count
        else "",
        f"In {count(steepest, 'fit')} the slope is at its upper bound of {SLOPES[1]}." if steepest else "",
    )


def _switch_methods(table: pd.DataFrame, results: Results) -> str:
    return sentences(
        f"These used trials past the first {behaviour.SETTLING_TRIALS} of a block whose previous trial had "
        f"feedback or strong evidence for the true source. Evidence was strong if |LLR| ≥ "
        f"{behaviour.STRONG}, and otherwise weak. The points pool trials in bins with edges at "
        f"{listed(map(exact, behaviour.EVIDENCE_EDGES), most=30)}.",
        shares.methods(results),
        "Hazard rates were binned as below 0.2, 0.2 to 0.8, and above 0.8. In each bin, a participant's "
        "trials were fitted by f + (1 − 2f) logistic(slope × (evidence − midpoint)), which has a floor f "
        f"of at most {FLOORS[1]}, a ceiling of 1 − f, and a slope of {SLOPES[0]} to {SLOPES[1]}. The search "
        "started from the best curve of a grid. A fit required at least "
        f"{MIN_TRIALS_PER_SIDE} trials with evidence of each sign. All fits in a bin were used, or none if "
        f"for most the midpoint's 95% profile-likelihood interval reached ±{FARTHEST_MIDPOINT} or the end "
        "of the observed evidence.",
        "Midpoints in the highest bin that occurred, minus those in the lowest, were tested by a Wilcoxon "
        "signed-rank test."
        if len(results.participants) > 1
        else "",
    )


def _sample(table: pd.DataFrame, results: Results) -> str:
    if len(results.participants) <= individuals.MOST_IN_REPORT:
        return ""
    return f"The figure and its table show a random sample of {people(table['participant'].nunique())}."


def _halves_methods(table: pd.DataFrame, results: Results) -> str:
    return sentences(
        f"To correlate two estimates from the same participant, we divided the trials into {STRETCHES} "
        "consecutive segments, assigned these alternately to two halves, and refitted the model to each "
        "half's choices. Spearman's ρ "
        "between one estimate in one half and the other estimate in the other half was averaged over both "
        "directions, and this split-half ρ was tested two-sided as a single correlation. Where a section "
        "has several such tests, they were Bonferroni-corrected.",
        "These correlations pool the groups. To find the correlation within groups, we subtracted each "
        "group's mean from the ranks, and used a t test with one degree of freedom less for each further "
        "group."
        if group_variables(results)
        else "",
    )


SECTIONS = (
    Analysis(
        "Sampling against a noisy model that does not learn",
        control.sampling_against_control,
        plots.control_figure,
        "The sampling model carries sensory noise from one belief into the next, which can improve a fit by "
        "itself. The noisy-fixed model has that noise but does not learn, so only an advantage over it is "
        "evidence of sampling. An advantage is clear if it exceeds twice the numerical error. In Glaze et "
        "al. (2018), without this control, the sampling model had the lowest BIC.",
        findings.control,
    ),
    Analysis(
        "Subjective hazard rates",
        partial(individuals.subjective_hazard, most=individuals.MOST_IN_REPORT),
        plots.subjective_hazard_figure,
        lambda table, results: sentences(
            "The subjective hazard rate is the switch rate that a participant's choices imply. Dots are "
            "separate estimates for each block, with horizontal jitter. Lines are fits "
            "of the descriptive model.",
            _two_blocks(table, results),
            adaptation.block_correlation(table, results),
            _sample(table, results),
            findings.sorting_remark(table, results),
        ),
        findings.hazard,
        file="subjective_hazard",
    ),
    Analysis(
        "Adaptivity and choice noise",
        trade_offs.trade_off,
        plots.trade_off_figure,
        f"Each dot is a participant's descriptive fit. {relations.TESTS}",
        findings.trade_off,
        lambda table, results: relations.shown(table.head(1), results, "p"),
        _halves_methods,
    ),
    Analysis(
        "The sampling model's account of the trade-off",
        trade_offs.sampling_trade_off,
        plots.trade_off_figure,
        f"Each dot is a participant. {relations.CAPTION} In Glaze et al. (2018), a higher prior precision "
        "was associated with lower adaptivity and lower choice noise.",
        findings.sampling_trade_off,
        relations.shown,
        option="full",
    ),
    Analysis(
        "Switch curves",
        behaviour.switch_curves,
        curve_plots.switch_curves_figure,
        lambda table, results: sentences(
            "Proportion of choices that differed from the previous one, as a function of the evidence that "
            "the source had switched. An adaptive observer needs less evidence at a high hazard rate.",
            "The evidence is against the last true source, but a switch is from the last choice. After an "
            "error these differ, so the curves level off short of 0 and 1 even without lapses.",
            _logistic_fits(table, results),
            shares.caption(results),
            _series(table, results),
            findings.sorting_remark(table, results),
        ),
        behaviour_findings.switch_curves,
        methods=_switch_methods,
    ),
    Analysis(
        "The models' switch curves",
        behaviour.predictive_checks,
        curve_plots.predictive_checks_figure,
        lambda table, results: (
            "Each fitted model was simulated on the participants' own stars. Lines are these simulations, "
            f"and a good model's line passes through the observed points. {shares.caption(results)} The "
            "models were fitted to these same choices, so these errors are not a model comparison."
        ),
        behaviour_findings.predictive_checks,
        methods=lambda table, results: (
            f"Each fit was simulated {count(behaviour.simulations_each(results), 'time')} on the "
            "participant's own stars. A model's error was the absolute difference between its line and the "
            "points with weak evidence, averaged with the points' trials as weights."
        ),
    ),
    Analysis(
        "Choices after a switch",
        behaviour.after_change,
        curve_plots.after_change_figure,
        lambda table, results: sentences(
            "Proportion of choices for the new source after a switch. The analysis uses trials "
            "with weak evidence and no feedback just before, after a switch that followed strong evidence.",
            f"Lines join the points based on at least {curve_plots.LEAST_JOINED} trials.",
            shares.caption(results),
            _series(table, results),
            findings.sorting_remark(table, results),
        ),
        behaviour_findings.after_change,
        methods=if_several(
            f"The proportion of choices for the new source, on switches with |LLR| < {behaviour.STRONG}, was "
            "compared between the highest and the lowest bin of hazard rates by a Wilcoxon signed-rank test. "
            f"A participant needed {behaviour_findings.LEAST_SWITCHES} such trials in both."
        ),
    ),
    Analysis(
        "Predicted accuracy",
        individuals.predicted_accuracy,
        plots.predicted_accuracy_figure,
        findings.accuracy_caption,
        behaviour_findings.predicted_accuracy,
        methods=lambda table, results: sentences(
            "This was the mean probability of a correct choice under a participant's descriptive fit, "
            "without lapses, on sequences pooled over participants.",
            f"Accuracy at each hazard rate was computed on {individuals.SIMULATED_TRIAL_COUNT:,} simulated "
            "trials with the pooled distribution of d′ and feedback.",
        ),
    ),
    Analysis(
        "Complexity",
        behaviour.complexity,
        plots.complexity_figure,
        if_several(
            "Dots are participants, diamonds medians, and bars their 95% CIs.",
            start=(
                "Complexity is the information that the next three choices carry about a star's side and "
                "the hazard rate, minus that in the next three stars' sides. An observer who always chooses "
                "the star's side scores 0. Noise and lapses lower the score, possibly below 0, so a group "
                "difference can reflect noise alone."
            ),
        ),
        behaviour_findings.complexity,
        methods=if_several(
            "Across participants it was tested against 0 by a Wilcoxon signed-rank test.",
            start="Complexity was I(F; the next three choices) − I(F; the sides of the next three stars), "
            "in bits. I is mutual information, from observed frequencies, and F is a trial's star side "
            f"together with its hazard rate, binned at {listed(map(exact, behaviour.COMPLEXITY_EDGES))}. "
            "Errors that are unrelated to F lower only the first term, so they bias complexity downwards.",
        ),
    ),
    Analysis(
        "Number of samples",
        control.bank_sizes,
        plots.bank_sizes_figure,
        "The sampling model with 5, 10 and 20 samples. Points are medians, and bars span the interquartile "
        "range. In Glaze et al. (2018), 20 samples fitted best.",
        comparison.verdicts,
        comparison.shown,
        option="full",
    ),
    Analysis(
        "Stability across sessions",
        reliability.stability,
        plots.agreement_figure,
        lambda table, results: sentences(
            "Each dot is a participant, whose sessions were split in two at random and fitted separately. A "
            "parameter that is a stable trait lies near the line. ρ is Spearman's correlation of the dots, "
            "with its 95% CI in brackets.",
            "It pools the groups, and a difference between them raises it."
            if group_variables(results)
            else "",
        ),
        methods=(
            "For stability, all parameters were refitted to two random halves of each participant's sessions."
        ),
        option="full",
    ),
)
