"""The sections that compare models participant by participant."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hazardlab.analysis.figures import (
    GREY,
    NEUTRAL,
    add_legend,
    draw_dots,
    new_figure,
    plain,
    set_title,
    spread,
)
from hazardlab.analysis.report.estimates import interval_words
from hazardlab.analysis.report.failures import describe_failed_fits
from hazardlab.analysis.report.glossary import CRITERION_MEANING
from hazardlab.analysis.report.simulated import making_models
from hazardlab.analysis.report.task_report import task_report
from hazardlab.analysis.results import Results
from hazardlab.analysis.summaries.comparison import (
    EXACT_SEARCH_ERROR,
    NARROW,
    SELECTION_COLUMNS,
    SIMULATED_SEARCH_ERROR,
    Scores,
    by_condition,
    find_failed_fits,
    ranked_models,
    scores,
    task_conditions,
)
from hazardlab.analysis.words import capitalised, format_one_decimal, listed, people, probability, sentences

CRITERIA = {"aic": "AIC", "aicc": "AICc", "bic": "BIC"}
CONVINCING = 0.95
RIGOUX = (
    "Rigoux, L., Stephan, K. E., Friston, K. J., & Daunizeau, J. (2014). Bayesian model selection for group "
    "studies – revisited. NeuroImage, 84, 971–985. https://doi.org/10.1016/j.neuroimage.2013.08.065"
)


def _can_select(table: pd.DataFrame, results: Results) -> bool:
    """False if a candidate's fit failed, in `results` or in the further fits behind `table`."""
    return not (find_failed_fits(results) or table.attrs.get("failures"))


def scores_figure(found: Scores, reference: str, measure: str, with_wins: bool) -> Figure:
    """Each participant's difference from the reference model, and how often each model leads."""
    parts, models = by_condition(found), [plain(name, 22) for name in found.values]
    across = 2 if with_wins and found.values.index.get_level_values(0).nunique() > 1 else 1
    figure, axes = new_figure(len(parts), across, panel=(4.6, 1.3 + 0.35 * len(models)))
    for (condition, part), row in zip(parts, axes.reshape(-1, across), strict=True):
        _draw_differences(row[0], part.values.sub(part.values[reference], axis="index"))
        row[0].set_xlabel(f"{measure} minus that of {plain(reference)}\n{row[0].get_xlabel()}")
        if across == 2:
            draw_wins(row[1], part.wins(), len(part.values))
        for ax in row:
            ax.set_yticks(range(len(models)), models)
            ax.set_ylim(len(models) - 0.5, -0.5)
            set_title(ax, plain(capitalised(_condition_words(condition))))
    add_legend(figure)
    return figure


def _draw_differences(ax: Axes, differences: pd.DataFrame) -> None:
    ax.axvline(0, color=GREY, linewidth=1, zorder=0)
    for place, (_, values) in enumerate(differences.items()):
        if not values.any():
            ax.annotate(
                "reference",
                (0, place),
                (4, 0),
                textcoords="offset points",
                va="center",
                color="0.4",
                fontsize=9,
            )
            continue
        draw_dots(ax, values.sort_values(), place + spread(len(values)), "0.5")
        if len(values) > 1:
            ax.plot(values.median(), place, "|", color="black", markersize=16, zorder=3)
    ax.set_xlabel("(lower is better)")
    if differences.abs().max().max() > 150:
        ax.set_xscale("symlog", linthresh=10)
        ax.xaxis.set_major_formatter(lambda value, _: f"{value:,.0f}".replace("-", "−"))
        if differences.min().min() < 0:  # so that this side has a tick too
            ax.set_xlim(left=min(-12, ax.get_xlim()[0]))
        ax.set_xlabel("(lower is better; logarithmic beyond ±10)")


def draw_wins(ax: Axes, wins: pd.DataFrame, participants: int) -> None:
    places = np.arange(len(wins))
    has_ties = wins["tied_best"].any()
    ax.barh(places, wins["best"], color=NEUTRAL, label="Best" if has_ties else None)
    if has_ties:
        ax.barh(places, wins["tied_best"], left=wins["best"], color=GREY, label="Tied for best")
    ax.set(xlabel=f"Participants fitted best (of {participants:,})", xlim=(0, participants))
    ax.locator_params(axis="x", integer=True)


def figure(table: pd.DataFrame, results: Results) -> Figure:
    criterion, reference = CRITERIA[results.task.criterion], table["reference"].iloc[0]
    return scores_figure(scores(results), reference, criterion, _can_select(table, results))


def caption(table: pd.DataFrame, results: Results) -> str:
    criterion = CRITERIA[results.task.criterion]
    summed = [name for name in results.per[1:] if name not in task_conditions(results)]
    margins = dict.fromkeys(f"{margin:.1f}" for margin in scores(results).tie_margins())
    return sentences(
        f"{criterion} is {CRITERION_MEANING}.",
        "Each dot is a participant, and each black line a median." if table["n"].max() > 1 else "",
        f"A participant's {criterion} is summed over the levels of {listed(summed)}." if summed else "",
        f"Models are tied if they differ by less than about {' to '.join(margins)}, twice the numerical "
        "error.",
        "The table gives Hodges–Lehmann estimates of the differences." if table["n"].max() > 1 else "",
        "The protected exceedance probability is the probability that a model is the most frequent of the "
        "candidates in the population."
        if table["n"].max() > 1 and _can_select(table, results)
        else "",
    )


def finding(table: pd.DataFrame, results: Results) -> str:
    return sentences(verdicts(table, results), _not_among_them(results))


def verdicts(table: pd.DataFrame, results: Results) -> str:
    if not _can_select(table, results):
        failed = find_failed_fits(results).items()
        reasons = (
            listed(describe_failed_fits(results, name, units) for name, units in failed)
            or "the fit of a candidate failed"
        )
        return (
            f"No model is selected, because {reasons}. The differences shown are those between the "
            "completed fits."
        )
    conditions, criterion = task_conditions(results), CRITERIA[results.task.criterion]
    parts = []
    for levels, rows in table.groupby(conditions, sort=False) if conditions else [((), table)]:
        where = _condition_words(dict(zip(conditions, map(str, levels), strict=True)))
        verdict = _verdict(rows, criterion) if rows["n"].iloc[0] > 1 else _verdict_on_one(rows)
        parts.append(f"By {criterion}{f', in the {where}' if where else ''}, {verdict}")
    return sentences(*parts)


def _verdict_on_one(rows: pd.DataFrame) -> str:
    best = rows.loc[rows["best"] + rows["tied_best"] > 0, "model"]
    if len(best) > 1:
        return f"there was a tie between the {listed(best)} models."
    return f"the {best.iloc[0]} model fitted best."


def _verdict(rows: pd.DataFrame, criterion: str) -> str:
    n, winners = rows["n"].iloc[0], rows[rows["best"] > 0].sort_values("best", ascending=False)
    tied = n - rows["best"].sum()
    if winners.empty:
        names = listed(rows.loc[rows["tied_best"] > 0, "model"])
        return f"the best models were tied for all {people(n)} ({names})."
    first, *others = winners.to_dict("records")
    shares = [f"the {first['model']} model fitted best for {first['best']} of {people(n)}"]
    shares += [f"{row['model']} for {row['best']}" for row in others]
    top = rows.iloc[rows["protected_exceedance"].argmax()]
    chance = probability(top["protected_exceedance"])
    if top["protected_exceedance"] >= CONVINCING:
        conclusion = (
            f"The {top['model']} model was the most frequent of the candidates in the population "
            f"(protected exceedance probability {chance})."
        )
    else:
        conclusion = (
            "Random-effects model selection was inconclusive (highest protected exceedance probability "
            f"{chance}, for {top['model']}; criterion {CONVINCING})."
        )
    narrow = rows["narrowly_best"].sum()
    return sentences(
        f"{listed(shares)}.",
        f"The lead was less than {NARROW} {criterion} for {narrow} of them." if narrow else "",
        f"For {tied} there was a tie." if tied else "",
        conclusion,
    )


def _not_among_them(results: Results) -> str:
    """The best of the candidates need not be a good model."""
    roles: dict[str, list[str]] = {}
    for name in making_models(results):
        roles.setdefault(name, []).append("generated these data")
    if main := task_report(results).main_model:
        roles.setdefault(main, []).append("is the original study's main model")
    return sentences(
        *(
            f"The {name} model, which {listed(own)}, was not among the candidates."
            for name, own in roles.items()
            if name not in results.models
        )
    )


def _condition_words(condition: dict[str, str]) -> str:
    return f"{' '.join(condition.values())} condition" if condition else ""


def shown(table: pd.DataFrame, results: Results) -> pd.DataFrame:
    criterion, reference = results.task.criterion, table["reference"].iloc[0]
    headings = {name: capitalised(name) for name in [*task_conditions(results), "model"]}
    if table["n"].max() == 1:
        headings[f"median_{criterion}_difference"] = f"{CRITERIA[criterion]} minus that of {reference}"
    else:
        headings |= {
            "n": "Participants",
            "best": "Best for",
            "tied_best": "Tied for",
            "pseudomedian": f"{CRITERIA[criterion]} minus that of {reference}",
            "interval": "95% CI",
            "wilcoxon_w": "W",
            "wilcoxon_p": "p (Wilcoxon, uncorrected)",
            "frequency": "Estimated model frequency",
            "protected_exceedance": "Protected exceedance probability",
        }
    names = [name for name in headings if _can_select(table, results) or name not in SELECTION_COLUMNS]
    limits = zip(table["pseudomedian_low"], table["pseudomedian_high"], strict=True)
    intervals = [interval_words(low, high, format_one_decimal) for low, high in limits]
    return table.assign(interval=intervals)[names].rename(columns=headings)


def methods(table: pd.DataFrame, results: Results) -> str:
    criterion = CRITERIA[results.task.criterion]
    return sentences(
        f"Models were compared by {criterion} within each participant. A difference counted as a tie if it "
        "lay within twice the combined error of simulation and search. We took the search's error in "
        f"log-likelihood as {EXACT_SEARCH_ERROR} for an exact model and {SIMULATED_SEARCH_ERROR:g} for a "
        "simulated one.",
        "Across participants we used Wilcoxon signed-rank tests, with ties set to 0, and random-effects "
        f"model selection, with −{criterion}/2 as the log evidence (Rigoux et al., 2014). A model was "
        f"selected if its protected exceedance probability was at least {CONVINCING}."
        if table["n"].max() > 1
        else "",
    )


def held_out(table: pd.DataFrame, results: Results) -> Scores:
    """Cross-validation's loss by participant, over the sessions that every ranked model could score."""
    wide = table.set_index(list(dict.fromkeys([*results.per, "session", "model"])))
    loss = -pd.DataFrame(wide["log_likelihood"].unstack()).filter(ranked_models(results)).dropna()
    errors = pd.DataFrame(wide["log_likelihood_se"].unstack()).loc[loss.index, loss.columns]
    search = np.where(errors > 0, SIMULATED_SEARCH_ERROR, EXACT_SEARCH_ERROR)
    person = ["participant", *task_conditions(results)]
    return Scores(loss.groupby(person).sum(), (errors**2 + search**2).groupby(person).sum() ** 0.5)


def held_out_figure(table: pd.DataFrame, results: Results) -> Figure | None:
    loss = held_out(table, results)
    if loss.values.shape[1] < 2 or loss.values.empty:
        return None
    return scores_figure(
        loss, str(loss.values.sum().idxmin()), "Prediction loss", _can_select(table, results)
    )


def held_out_shown(table: pd.DataFrame, results: Results) -> pd.DataFrame:
    loss = held_out(table, results)
    if loss.values.empty or not _can_select(table, results):
        return pd.DataFrame()
    parts = [part.wins().reset_index().assign(**condition) for condition, part in by_condition(loss)]
    headings = {"model": "Model", "best": "Best for", "tied_best": "Tied for"}
    return pd.concat(parts).rename(columns=headings)


HELD_OUT_CAPTION = (
    "Each session was predicted from parameters fitted to the participant's other sessions. The loss is "
    "the negative log-likelihood, summed over sessions. Each dot is a participant, and each black line a "
    "median."
)
