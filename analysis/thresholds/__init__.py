"""When to commit: the thresholds that maximise reward rate, after Barendregt et al. (2022)."""

from hazardlab.analysis.thresholds.evidence import EvidencePolicy, evidence_motif_map, solve_evidence
from hazardlab.analysis.thresholds.inferred_reward import InferredRewardPolicy, solve_inferred_reward
from hazardlab.analysis.thresholds.observers import (
    Observer,
    compare_observers,
    make_observers,
    simulate_observer,
)
from hazardlab.analysis.thresholds.solution import Solution, solve
from hazardlab.analysis.thresholds.tokens import TokensPolicy, solve_tokens, tokens_motif_map
from hazardlab.protocols.scenario import (
    EvidenceScenario,
    InferredRewardScenario,
    TokensScenario,
    load_scenario,
)

__all__ = [
    "EvidencePolicy",
    "EvidenceScenario",
    "InferredRewardPolicy",
    "InferredRewardScenario",
    "Observer",
    "Solution",
    "TokensPolicy",
    "TokensScenario",
    "compare_observers",
    "evidence_motif_map",
    "load_scenario",
    "make_observers",
    "simulate_observer",
    "solve",
    "solve_evidence",
    "solve_inferred_reward",
    "solve_tokens",
    "tokens_motif_map",
]
