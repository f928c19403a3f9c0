"""The triangles task as it was run, and its models' equations, for the Methods."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from hazardlab.analysis.overriding import is_bundled
from hazardlab.analysis.report.methods import span
from hazardlab.analysis.report.simulated import making_models
from hazardlab.analysis.results import Results
from hazardlab.analysis.triangles.findings import block_lengths, has_one_difficulty
from hazardlab.analysis.triangles.rivals import Leaky
from hazardlab.analysis.triangles.sampling import Sampling
from hazardlab.analysis.triangles.trials import Trials
from hazardlab.analysis.words import count, either, format_setting, listed, sentences

MOST_STRETCHES = 4  # with and without feedback in a block, that are still worth listing
MOST_LISTED = 7
SETTINGS = ["participant", "session", "separation", "sigma", "hazard", "feedback"]
BELIEFS = (
    "Following Glaze et al. (2018), the belief L was the log-odds that the source was on the right, L = LLR "
    "+ logit(q + h(1 − 2q)). Here LLR = xd/σ² is the log-likelihood ratio of a stimulus at x, for sources at "
    "±d/2 with an SD of σ. The assumed hazard rate is h, and q is the probability of right carried over from "
    "the last trial: 0.5 at the start of a session, 0 or 1 after feedback, and otherwise the last belief."
)
HAZARD_RULES = {
    "memoryless": "In the memoryless model h = 0.5, so that L = LLR.",
    "delta": (
        "In the delta model, h began each session at the initial hazard rate. After each trial it moved by "
        "learning rate × (ω − h), where ω was the posterior probability that the source had just switched."
    ),
    "ideal": (
        "The ideal model kept a posterior over the source and h, on a grid from 0.01 to 0.99. On each trial, "
        "h was drawn afresh from the beta prior with a probability equal to the volatility."
    ),
    "sampling": (
        "The sampling model kept samples of h, first drawn from a beta prior. On each trial it used one, "
        "picked in proportion to its likelihood. It then redrew each sample from the old ones in that "
        "proportion or, with a probability equal to the volatility, from the prior."
    ),
}
CHOICE_RULES = {
    "logistic": "the probability of choosing right before lapses was p = logistic(L / choice noise)",
    "probit": (
        "the probability of choosing right before lapses was p = Φ(L / v), where Φ is the normal "
        "distribution function and v the sensory noise times d′²"
    ),
    "sampled": (
        "Gaussian noise with an SD of the sensory noise times d′² was added to each log-likelihood ratio, "
        "and p was the probability that the resulting L was positive"
    ),
}


def procedure(results: Results) -> str:
    trials = pd.concat(own.reindex(columns=SETTINGS) for own in results.units.values())
    # A table may come from any task of this form, so only a log is known to have shown stars.
    if results.dataset.sessions["complete"].notna().all():
        task = "In the triangles task (Glaze et al., 2018), one of two triangles emitted a star"
    else:
        task = "As in the triangles task (Glaze et al., 2018), one of two sources emitted a stimulus"
    rates = trials["hazard"].dropna()
    return sentences(
        f"{task} on each trial, and the participant indicated which.",
        f"The sources were {_values(trials['separation'] / trials['sigma'])} standard deviations apart (d′).",
        _difficulty(trials, results),
        f"The source switched from one trial to the next with a probability (the hazard rate) of "
        f"{_values(rates)}, in blocks of {span(block_lengths(results), 'trial')}."
        if len(rates)
        else "",
        _rates_met(trials),
        _feedback(trials["feedback"].mean(), results),
    )


def _difficulty(trials: pd.DataFrame, results: Results) -> str:
    if has_one_difficulty(results):
        return ""
    d_prime = (trials["separation"] / trials["sigma"]).groupby([trials["participant"], trials["session"]])
    is_fixed = np.allclose(d_prime.min(), d_prime.max(), rtol=1e-3)
    return "Within a session, d′ was fixed." if is_fixed else "Within a session, d′ could change."


def _rates_met(trials: pd.DataFrame) -> str:
    if trials["hazard"].nunique() < 2 or trials["participant"].nunique() < 2:
        return ""
    return (
        "Each participant encountered "
        f"{span(trials.groupby('participant')['hazard'].nunique(), 'hazard rate')}."
    )


def _feedback(share: float, results: Results) -> str:
    if np.isnan(share):
        return ""
    if share in (0, 1):
        return "The true source was shown after every trial." if share else "There was no feedback."
    shown = f"The true source was shown after {share:.0%} of the trials"
    patterns = {pattern for own in results.units.values() for pattern in _stretches(Trials.from_table(own))}
    if len(patterns) > 1 or () in patterns:
        return f"{shown}." if () in patterns else f"{shown}, in contiguous runs."
    stretches = (
        f"{count(length, 'trial')} {'with feedback' if is_shown else 'without'}"
        for length, is_shown in patterns.pop()
    )
    return f"{shown}. Each block had {', then '.join(stretches)}."


def _stretches(trials: Trials) -> Iterator[tuple[tuple[int, bool], ...]]:
    """For each block, the length of each stretch and whether it had feedback. Empty if there are many."""
    for shown in np.split(trials.revealed != 0, np.flatnonzero(trials.block_starts)[1:]):
        starts = np.flatnonzero(np.r_[True, shown[1:] != shown[:-1]])
        lengths = np.diff(starts, append=len(shown))
        yield tuple(zip(lengths, shown[starts], strict=True)) if len(starts) <= MOST_STRETCHES else ()


def equations(results: Results) -> str:
    names = [*results.models, *making_models(results)]
    bases = {name.partition("+")[0].rstrip("0123456789").removesuffix("-") for name in names}
    rules = (rule for name, rule in HAZARD_RULES.items() if name in bases)
    return sentences(BELIEFS, *rules, *_choice_rules(results))


def _choice_rules(results: Results) -> Iterator[str]:
    """Only for the bundled models, because a user's own may choose in any way."""
    by_rule: dict[str, list[str]] = {}
    for name, model in results.models.items():
        if not is_bundled(model):
            continue
        if isinstance(model, Sampling):
            by_rule.setdefault("sampled", []).append(name)
        else:
            by_rule.setdefault("logistic" if model.parameter("choice_noise") else "probit", []).append(name)
    if rivals := [name for name, model in results.models.items() if isinstance(model, Leaky)]:
        yield f"The second term of L was replaced as described above in {listed(rivals)}."
    if any(model.parameter("adaptivity") for model in results.models.values()):
        yield (
            "A model with adaptivity was given the true rate H, which participants and learning models have "
            "to infer, and set logit h = logit(default hazard rate) + adaptivity × logit H."
        )
    for rule, names in by_rule.items():
        yield f"In the {listed(names, 30)} {'model' if len(names) == 1 else 'models'}, {CHOICE_RULES[rule]}."
    if len(by_rule) > 1:
        yield "A difference in fit can therefore come from the choice rule as well as from h."
    if any(getattr(model, "choice_terms", ()) for model in results.models.values()):
        yield "A side bias, or stickiness times the last choice (±1), was added to L for the choice alone."
    if by_rule:
        yield "With a lapse rate λ, the probability of choosing right was λ + (1 − 2λ)p."


def _values(values: "pd.Series[float]") -> str:
    distinct = list(dict.fromkeys(format_setting(value) for value in np.unique(values.round(5))))
    if len(distinct) > MOST_LISTED:
        return f"{distinct[0]} to {distinct[-1]}"
    return either(distinct)
