"""The tokens findings, where they hold and where they do not."""

import pandas as pd
import pytest

from hazardlab.analysis.tokens.sections import SECTIONS
from hazardlab.analysis.tokens.summaries import wins


@pytest.mark.parametrize(
    ("sooner_when_fast", "words"),
    [
        ([1, 2, 3, 1, 2, 3, 4, 2], "decided earlier in fast"),
        ([-1, -2, -3, -1, -2, -3, -4, -2], "opposite sign"),
        ([1, -2, 3, -1, 2, -3, 4, 2], "not significant"),
    ],
)
def test_slow_and_fast_blocks_are_said_to_differ_only_if_they_do(sooner_when_fast, words):
    rows = [
        {"participant": f"p{number}", "condition": condition, "decision_token": token}
        for number, sooner in enumerate(sooner_when_fast)
        for condition, token in (("slow", 9), ("fast", 9 - sooner))
    ]
    text = SECTIONS[0].finding(pd.DataFrame(rows).assign(model="observed", share=1.0, n=100), None)
    assert words in text and "9.00 jumps in slow blocks" in text
    assert ("Participants decided" in text) != ("not significant" in text)


def test_wins_count_a_person_once_and_a_tiny_lead_as_a_tie():
    rows = [
        ("p1", "slow", drug, model, aicc, rmse)
        for drug in ("none", "verum")
        for model, aicc, rmse in (("constant", 100, 2.0), ("urgency", 90, 2.001))
    ]
    found = wins(pd.DataFrame(rows, columns=["participant", "condition", "drug", "model", "aicc", "rmse"]))
    assert found[["participants", "best_by_aicc", "best_by_rmse"]].to_numpy().tolist() == [
        [1, 0, 1],
        [1, 1, 1],
    ]
