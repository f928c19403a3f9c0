"""The Methods, made from the data and the options that were really used."""

from collections.abc import Iterator
from importlib.metadata import version

import pandas as pd

from hazardlab.analysis.fitting.intervals import DROP, compute_correction
from hazardlab.analysis.fitting.job import LEAST_STARTS, MOST_STARTS
from hazardlab.analysis.fitting.noisy_search import USUAL_TRIALS
from hazardlab.analysis.fitting.search import LEVELS_REFINED, SAME_OPTIMUM, SCREENED_PER_START
from hazardlab.analysis.parameters import Parameter
from hazardlab.analysis.report.task_report import parameter_words, task_report
from hazardlab.analysis.results import Results
from hazardlab.analysis.statistics import ALPHA
from hazardlab.analysis.summaries.limits import MAX_WIDE_SHARE, ONE_KEY_SHARE, main_response
from hazardlab.analysis.summaries.splits import levels, split_conditions
from hazardlab.analysis.words import (
    capitalised,
    count,
    exact,
    format_percent,
    format_setting,
    listed,
    rounded,
    sentences,
    spelled,
    two_decimals,
)

SEARCH_REFERENCE = (
    "Byrd, R. H., Lu, P., Nocedal, J., & Zhu, C. (1995). A limited memory algorithm for bound constrained "
    "optimization. SIAM Journal on Scientific Computing, 16(5), 1190–1208. https://doi.org/10.1137/0916069"
)
INCLUSION_RULES = (
    "An estimate was classified as poorly constrained if its interval included the middle of the typical "
    "range and covered more than half of the allowed range, both on the search scale and in the parameter's "
    "own units. Such estimates, and those at a bound, were retained in medians and tests, because removing "
    f"them would bias these statistics. If more than {format_percent(MAX_WIDE_SHARE)} of a parameter's "
    "estimates were poorly constrained, no statistic was computed for that parameter. All estimates of a "
    "fit were excluded from statistics if one response was given on at least "
    f"{format_percent(ONE_KEY_SHARE)} of trials, or if no model had a lower BIC than guessing with a "
    "constant bias."
)
STATISTICS = (
    f"Tests across participants were two-sided, with α = {ALPHA}. Wilcoxon signed-rank tests are reported "
    "with W, the smaller rank sum, and with the Hodges–Lehmann estimate and the 95% confidence interval "
    "(CI) obtained by inverting the test. The CI of a median was based on order statistics and required six "
    "participants. The CI of Spearman's ρ was based on Fisher's z with a variance of (1 + ρ²/2)/(n − 3) and "
    "required eight. CIs were not corrected for multiple comparisons."
)


def span(values: "pd.Series[int]", noun: str) -> str:
    """Such as "400 trials", or "380 to 400 trials"."""
    least, most = int(values.min()), int(values.max())
    return count(most, noun) if least == most else f"{least:,} to {count(most, noun)}"


def data_methods(results: Results) -> str:
    trials = pd.concat(table[["participant", "session"]] for table in results.units.values())
    sessions, per_session = trials.groupby("participant")["session"].nunique(), trials.value_counts()
    who = count(len(sessions), "simulated participant" if results.simulated else "participant")
    each = " each" if len(sessions) > 1 else ""
    return sentences(
        f"We analysed {count(len(trials), 'trial')} from {who}, with {span(sessions, 'session')}{each} "
        f"and {span(per_session, 'analysed trial')} per session.",
        *_groups(results),
        _practice(results),
        _describe_calibration(results),
        task_report(results).procedure(results),
    )


def _groups(results: Results) -> Iterator[str]:
    groups = results.dataset.participants.reindex(results.participants).select_dtypes("category")
    for name, labels in groups.items():
        sizes = labels.value_counts(sort=False)
        if 1 < (sizes > 0).sum() <= len(labels) / 2:
            shares = listed(
                f"{size} ({str(level).replace('>', ' then ')})" for level, size in sizes[sizes > 0].items()
            )
            yield f"By {spelled(str(name))}, the numbers of participants were {shares}."
    for name in split_conditions(results):
        if name != "session" and name not in results.task.fitted_per:
            yield f"Within participants, {spelled(name)} had the levels {listed(levels(results, name))}."


def _practice(results: Results) -> str:
    if (results.dataset.trials["phase"] == "main").all():
        return ""
    return f"Practice trials were {'included' if results.options.practice else 'excluded'}."


def _describe_calibration(results: Results) -> str:
    sessions = results.dataset.sessions
    played = sessions[~sessions["simulated"].fillna(False).astype(bool)]
    uncalibrated_count = (~played["calibrated"].fillna(True).astype(bool)).sum()
    if not uncalibrated_count:
        return ""
    return (
        f"The display was not calibrated in {count(uncalibrated_count, 'session')}, whose sizes are nominal."
    )


def model_methods(results: Results) -> str:
    report, descriptions = task_report(results), []
    for name, model in results.models.items():
        parameters = listed((parameter_words(results, parameter.name) for parameter in model.parameters), 30)
        described = report.model_words.get(name, "").rstrip(".")
        if described:
            descriptions.append(f"The {name} model {described} (parameters: {parameters}).")
        else:
            descriptions.append(
                f"The {name} model has {count(len(model.parameters), 'parameter')} ({parameters})."
            )
    return sentences(*descriptions, report.methods(results))


def parameters_table(results: Results) -> pd.DataFrame:
    """A row for each parameter, shared by the models that declare it alike."""
    owners: dict[Parameter, list[str]] = {}
    for name, model in results.models.items():
        for parameter in model.parameters:
            owners.setdefault(parameter, []).append(name)
    rows = []
    for parameter, models in owners.items():
        held = results.options.fix.get(parameter.name)
        row = {
            "Parameter": capitalised(parameter_words(results, parameter.name)),
            "Meaning": capitalised(task_report(results).meanings.get(parameter.name, "")) or None,
            "Models": ", ".join(models),
            "Bounds": " to ".join(map(format_setting, parameter.bounds))
            if held is None
            else f"fixed at {exact(held)}",
            "Typical range": " to ".join(map(format_setting, parameter.typical))
            + " (log scale)" * parameter.typical_is_log,
        }
        if held is None and set(models) & results.populations.keys():
            link, centre, scale = parameter.population_prior
            row |= {"Link": link.name, "Prior c": rounded(centre), "Prior s": rounded(scale)}
        rows.append(row)
    return pd.DataFrame(rows).dropna(axis="columns", how="all")


def fitting_methods(results: Results, leaves_out: bool = True) -> str:
    """`leaves_out` says whether uninformative estimates were kept out of the statistics."""
    return sentences(*_fitting(results, leaves_out))


def fitting_references(results: Results) -> list[str]:
    fits = results.fits
    return [SEARCH_REFERENCE] if ((fits["n_parameters"] > 0) & (fits["runs"] == 0)).any() else []


def _fitting(results: Results, leaves_out: bool) -> Iterator[str]:
    options, fits, models = results.options, results.fits, results.models
    searched = fits[fits["n_parameters"] > 0]
    verb = "fitted by maximum likelihood" if len(searched) else "evaluated"
    pooled = "" if "session" in results.per else ", with sessions pooled"
    yield (
        f"Each model was {verb} separately for each {listed(map(spelled, results.per))}{pooled}, using "
        f"hazardlab {version('hazardlab')} with seed {options.seed}."
    )
    response = main_response(results)
    if any(response in trials and trials[response].isna().any() for trials in results.units.values()):
        yield "Missed responses did not enter the likelihood."
    if len(searched):
        yield "Parameters were constrained to the bounds in the table of parameters."
    if options.fix:
        held = (f"{parameter_words(results, name)} at {exact(value)}" for name, value in options.fix.items())
        yield f"We fixed {listed(held, most=50)}."
    if fitting_references(results):
        yield _describe_exact_search(results, searched[searched["runs"] == 0])
    if (fits["runs"] > 0).any():
        yield _monte_carlo(fits[fits["runs"] > 0], options.likelihood)
    if (searched["runs"] > 0).any():
        yield "Its maximum and intervals were found on a Gaussian-process surrogate of the log-likelihood."
    if options.effort != 1:
        yield f"The search budget was {exact(options.effort)} times the default."
    paper = [name for name, model in models.items() if not model.has_true_likelihood]
    if len(searched) and len(paper) < len(models):
        yield _describe_intervals(searched[~searched["model"].isin(paper)])
        yield INCLUSION_RULES if leaves_out else ""
    if paper:
        yield f"The original paper's likelihood gives no valid intervals, so {listed(paper)} had none."


def _describe_exact_search(results: Results, fits: pd.DataFrame) -> str:
    default_counts = (USUAL_TRIALS / fits["n_trials"]).clip(LEAST_STARTS, MOST_STARTS)
    start_counts = (results.options.effort * default_counts).round().astype(int)
    discrete = dict.fromkeys(
        parameter_words(results, parameter.name)
        for name in fits["model"].unique()
        for parameter in results.models[name].parameters
        if parameter.levels and parameter.name not in results.options.fix
    )
    return sentences(
        f"Exact likelihoods were maximised by L-BFGS-B (Byrd et al., 1995) from "
        f"{span(start_counts, 'starting point')} per fit, each the best of {SCREENED_PER_START} random "
        "points. Further starts were added, up to twice that number in total, until the two best optima "
        f"agreed within {SAME_OPTIMUM} in log-likelihood. Any starting points that a model specifies were "
        "used in addition.",
        f"For the {listed(discrete)}, each level was screened from one random start, and the full search "
        f"was run at the best {LEVELS_REFINED} levels."
        if discrete
        else "",
        "An evolutionary search over the whole parameter space followed, and its best point was refined by "
        "L-BFGS-B.",
    )


def _describe_intervals(fits: pd.DataFrame) -> str:
    exact_fits = fits[fits["runs"] == 0]
    factors = list(map(compute_correction, exact_fits["log_likelihood"], exact_fits["n_parameters"]))
    text = (
        "The 95% confidence intervals included all values whose profile log-likelihood was within "
        f"{DROP:.2f} of the maximum."
    )
    if not factors:
        return text
    factor_range = " to ".join(dict.fromkeys(map(two_decimals, (min(factors), max(factors)))))
    return (
        f"{text} For exact likelihoods, this threshold was multiplied by a Bartlett-type small-sample "
        f"correction ({factor_range})."
    )


def _monte_carlo(fits: pd.DataFrame, likelihood: str) -> str:
    method = (
        "free simulation" if likelihood == "paper" else "a particle filter conditioned on earlier choices"
    )
    return (
        f"The likelihood of {listed(fits['model'].unique())} was estimated by {method}. Reported "
        f"log-likelihoods were based on {span(fits['runs'], 'simulated run')}, and their standard error was "
        f"at most {rounded(fits['log_likelihood_se'].max())}."
    )
