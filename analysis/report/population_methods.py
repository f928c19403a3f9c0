"""The paragraph of the Methods on the hierarchical model."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pandas as pd

from hazardlab.analysis.population.chance import (
    MIN_TRIALS_FOR_TEST,
    SIGNIFICANCE_LEVEL,
    describe_chance_sessions,
    select_scored_trials,
)
from hazardlab.analysis.population.levels import ERROR_SD
from hazardlab.analysis.report.terms import effects_of, is_order_term, ratio_of
from hazardlab.analysis.results import Results
from hazardlab.analysis.words import listed, sentences, spelled
from hazardlab.protocols.study_analysis import GROUP_SD, SD_CONDITION

if TYPE_CHECKING:  # the population model is slow to import, and most reports have none
    from hazardlab.analysis.population.summary import Population

REFERENCES = (
    "Lewandowski, D., Kurowicka, D., & Joe, H. (2009). Generating random correlation matrices based on vines "
    "and extended onion method. Journal of Multivariate Analysis, 100(9), 1989–2001. "
    "https://doi.org/10.1016/j.jmva.2009.04.008",
    "Vehtari, A., Gelman, A., Simpson, D., Carpenter, B., & Bürkner, P.-C. (2021). Rank-normalization, "
    "folding, and localization: An improved R-hat for assessing convergence of MCMC. Bayesian Analysis, "
    "16(2), 667–718. https://doi.org/10.1214/20-BA1221",
)


def describe_population_model(results: Results, asked: dict[str, Population]) -> str:
    """`asked` has the population that answers each parameter's formula."""
    if not asked:
        return ""
    formulas = dict.fromkeys(text for each in results.populations.values() for text in each.formulas)
    centres = {name: at for population in asked.values() for name, at in population.centres.items()}
    return sentences(
        "We fitted a hierarchical Bayesian model to all choices, with the "
        f"{'formula' if len(formulas) == 1 else 'formulas'} {listed(formulas, most=30)}.",
        *_describe_structure(asked),
        "On each parameter's link scale, the intercept had a normal prior with mean c and SD 2s, effects had "
        "normal priors with mean 0 and SD s (per SD of a numeric variable), and SDs had half-normal priors "
        "with scale s. The table of parameters gives each link, c and s.",
        f"We centred {listed(f'{name} at {at:g}' for name, at in centres.items())}." if centres else "",
        _describe_levels(results),
        _describe_chance_rule(results, asked),
        _describe_sampling(asked),
        "We report posterior means of effects, posterior medians of individual and typical values, and "
        "central 95% credible intervals. We state a direction only where the interval excludes 0.",
        "A ratio is the exponential of an effect on the link scale."
        if any(ratio_of(population, name) for name, population in asked.items())
        else "",
    )


def _describe_structure(asked: dict[str, Population]) -> list[str]:
    terms = [
        (population, parameter, term)
        for population in asked.values()
        for parameter, term in zip(population.effects["parameter"], population.effects["term"], strict=True)
    ]
    has_implied = any(
        name not in asked and len(effects_of(each, name)) for each in asked.values() for name in each.links
    )
    by_condition = dict.fromkeys(spelled(name) for _, name, term in terms if term == SD_CONDITION)
    by_group = dict.fromkeys(
        f"{spelled(name)} by {spelled(match[1])}"
        for _, name, term in terms
        if (match := GROUP_SD.fullmatch(term))
    )
    is_adjusted = any(is_order_term(term, population, name) for population, name, term in terms)
    return [
        "Each parameter without a formula received all terms of the formulas." if has_implied else "",
        "Every free parameter had a deviation for each participant. The deviations were jointly normal, with "
        "an LKJ(2) prior on their correlations (Lewandowski et al., 2009).",
        f"There was a further, independent deviation for each condition in {listed(by_condition)}."
        if by_condition
        else "",
        f"Between-participant SDs differed by group ({listed(by_group)}), with a standard normal prior on "
        "the log ratio of two groups' SDs."
        if by_group
        else "",
        "The order of conditions was unbalanced, so session was included as a covariate."
        if is_adjusted
        else "",
    ]


def _describe_levels(results: Results) -> str:
    names = dict.fromkeys(
        spelled(parameter.name)
        for model, population in results.populations.items()
        for parameter in results.models[model].parameters
        if parameter.levels and parameter.name in population.links
    )
    return (
        f"Because {listed(names)} acts through discrete levels, a normal error with SD {ERROR_SD}s was added "
        "before a level was selected."
        if names
        else ""
    )


def _describe_chance_rule(results: Results, asked: dict[str, Population]) -> str:
    if results.chance_sessions is None or select_scored_trials(results.task, results.dataset.trials).empty:
        return ""
    variables = dict.fromkeys(name for key, population in asked.items() for name in population.variables[key])
    return sentences(
        "A session was excluded from this model if its accuracy was at or below chance or, with at least "
        f"{MIN_TRIALS_FOR_TEST} trials, not significantly above chance (one-sided binomial test, "
        f"α = {SIGNIFICANCE_LEVEL}).",
        describe_chance_sessions(results.dataset, results.chance_sessions, list(variables))
        or "No session met this criterion.",
    )


def _describe_sampling(asked: dict[str, Population]) -> str:
    effects, draws = pd.concat([each.effects for each in asked.values()]), next(iter(asked.values())).draws
    return (
        "The posterior was sampled by Hamiltonian Monte Carlo on Gaussian-process emulators of the "
        f"participants' likelihoods ({draws['.chain'].max()} chains of {draws['.iteration'].max():,} draws). "
        f"For all terms, R-hat was at most {effects['r_hat'].max():.3f}, and the bulk and tail effective "
        f"sample sizes were at least {effects['ess'].min():,} and {effects['ess_tail'].min():,} (Vehtari et "
        "al., 2021). The Monte Carlo error of a mean, including the emulators' error, was at most "
        f"{(effects['mcse'] / effects['sd']).max():.2f} posterior SD."
    )
