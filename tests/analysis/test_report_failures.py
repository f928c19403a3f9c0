"""A failure stands at the top of the report and in the Methods, and never selects another model."""

from dataclasses import replace

import numpy as np
import pytest
from reports import finding, page_text, section
from studies import table

from hazardlab import analysis
from hazardlab.analysis.population import posterior
from hazardlab.analysis.report.failures import summarise_failures
from hazardlab.analysis.triangles.models import Memoryless

SELECTION_WORDS = ("fitted best", "most frequent of the candidates in", "Best for", "Protected exceedance")


class Fragile(Memoryless):
    """Raises for a participant with fewer than 100 trials."""

    name = "fragile"

    def log_probabilities(self, data, values):
        if len(data.llr) < 100:
            raise np.linalg.LinAlgError("Matrix is not positive definite")
        return super().log_probabilities(data, values)


@pytest.fixture(scope="module")
def trials():
    return table("memoryless", [{}] * 3, trials=120).drop(columns="hazard")


@pytest.fixture(scope="module")
def complete(trials):
    return analysis.fit(trials, ["memoryless", "fixed", Fragile()], jobs=1)


def test_a_failed_fit_stands_first_and_no_model_is_selected(trials, tmp_path):
    report = analysis.analyze(trials.iloc[:-40], ["memoryless", Fragile()], out=tmp_path, jobs=1)
    text = page_text(report.path)
    top, methods = text.partition("Contents")[0], text.rpartition("Data and task.")[2]
    event = "The fit of the fragile model failed for 1 of 3 participants (p3)."
    assert event in top and "selects no model" in top and "not positive definite" in top and "Remedy" in top
    assert event in methods and "selects no model" in methods
    assert "LinAlgError" not in text and "No model is selected" in text
    assert not [words for words in SELECTION_WORDS if words in text]
    assert "p1: best model" in text and "p3: best model" not in text


@pytest.mark.parametrize("failed_labels", [(), ("p2",), ("p1", "p2", "p3")])
def test_a_model_is_selected_only_if_every_candidate_was_fitted(complete, failed_labels):
    failed = {((label,), "memoryless") for label in failed_labels}
    results = replace(complete, found={key: fit for key, fit in complete.found.items() if key not in failed})
    comparison = section(results, "model_comparison")
    rows = comparison.table(results)
    assert ("No model is selected" in finding(results, "model_comparison")) == bool(failed)
    assert ("Best for" in comparison.shown(rows, results)) != bool(failed)
    assert len(comparison.figure(rows, results).axes) == (1 if failed else 2)
    assert len(summarise_failures(results)) == bool(failed)


def test_a_failed_posterior_is_stated_with_its_consequence(monkeypatch):
    def fail(*arguments, **keywords):
        raise np.linalg.LinAlgError("Matrix is not positive definite")

    monkeypatch.setattr(posterior, "fit_population", fail)
    trials = table("memoryless", [{}] * 5, trials=100)
    results = analysis.fit(trials, ["memoryless", "fixed"], formulas="lapse ~ 1", jobs=1)
    first, _ = summarise_failures(results)
    assert first.event == "The hierarchical fit of the memoryless model failed."
    assert "selects no model" in first.consequence and "--effort" in first.remedy
    assert "not positive definite" in first.cause and "LinAlgError" not in first.cause


def test_every_kind_of_message_is_reported_once(complete):
    messages = [
        "p1, fixed (intervals): ValueError: x0 is infeasible",
        "p2, fixed (intervals): ValueError: x0 is infeasible",
        "p: 3, fixed (cross-validation): 2 responses are too few for 3 free parameters.",
        "p1, figure: MemoryError: ",
        'The declared analysis ("lapse ~ age") could not be run. There is no variable age.',
        "something unforeseen",
    ]
    failures = summarise_failures(replace(complete, failures=messages), messages[:1])
    assert [failure.event for failure in failures] == [
        "The confidence intervals of the fixed model could not be computed for p1 and p2.",
        "An additional fit of the fixed model (cross-validation) failed for p: 3.",
        "The participant figure could not be drawn for p1.",
        'The declared analysis ("lapse ~ age") could not be run.',
        "A step of the analysis failed.",
    ]
    assert all(failure.cause and failure.remedy and "Error" not in failure.cause for failure in failures)
