"""The meanings of terms, which the page gives where it first uses each."""

import re
from collections.abc import Iterable

from hazardlab.analysis.report.task_report import parameter_words, task_report
from hazardlab.analysis.results import Results

CRITERION_MEANING = "−2 × the maximum log-likelihood plus a penalty for each parameter; lower is better"
STATISTICS = {
    "credible interval": "the interval that contains the parameter with the stated posterior probability",
    "split-half ρ": "a rank correlation across participants with each measure estimated from a different "
    "half of the trials, so that shared estimation error cannot produce it",
    "BIC": f"the Bayesian information criterion, {CRITERION_MEANING}",
    "AICc": f"the corrected Akaike information criterion, {CRITERION_MEANING}",
    "Hodges–Lehmann estimate": (
        "the median of all pairwise means, which the Wilcoxon signed-rank test assesses"
    ),
    "protected exceedance probability": "the probability that a model is the most frequent of the candidates",
    "log evidence": (
        "the log marginal likelihood of all participants' choices under a model; higher is better"
    ),
}


def glossary(results: Results) -> dict[str, str]:
    """Each meaning, by the words that a sentence uses."""
    report = task_report(results)
    own = {parameter_words(results, name): meaning for name, meaning in report.meanings.items()}
    models = {
        f"{name} model": f"it {words}" for name, words in report.model_words.items() if name in results.models
    }
    return own | models | STATISTICS


def first_uses(texts: Iterable[str], meanings: dict[str, str]) -> list[dict[str, str]]:
    """For each text, the meanings of the terms that no earlier one has used, in the order of their use."""
    unused, found = dict(meanings), []
    for text in texts:
        places = {}
        for term in unused:
            name = term.removesuffix(" model")  # a list names models without that word
            if match := re.search(rf"(?<![\w-]){re.escape(name)}(?![\w-])", text, re.IGNORECASE):
                places[term] = match.start()
        found.append({term: unused.pop(term) for term in sorted(places, key=places.__getitem__)})
    return found
