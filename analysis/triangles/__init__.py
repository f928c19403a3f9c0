"""The observers and analyses of the triangles task (Glaze et al. 2018)."""

from typing import TYPE_CHECKING

from hazardlab.protocols.lazy import on_first_use

if TYPE_CHECKING:
    from hazardlab.analysis.triangles.behaviour import (
        after_change,
        complexity,
        predictive_checks,
        switch_curves,
    )
    from hazardlab.analysis.triangles.individuals import (
        bank_sizes,
        predicted_accuracy,
        sampling_against_control,
        subjective_hazard,
        trade_off,
    )
    from hazardlab.analysis.triangles.reliability import practice_against_test, stability
else:
    __getattr__ = on_first_use(
        __name__,
        {
            "behaviour": ["after_change", "complexity", "predictive_checks", "switch_curves"],
            "individuals": [
                "bank_sizes",
                "predicted_accuracy",
                "sampling_against_control",
                "subjective_hazard",
                "trade_off",
            ],
            "reliability": ["practice_against_test", "stability"],
        },
    )

__all__ = [
    "after_change",
    "bank_sizes",
    "complexity",
    "practice_against_test",
    "predicted_accuracy",
    "predictive_checks",
    "sampling_against_control",
    "stability",
    "subjective_hazard",
    "switch_curves",
    "trade_off",
]
