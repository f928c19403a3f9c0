"""A session of the tokens task."""

import bisect
from functools import cached_property
from typing import ClassVar

import numpy as np
import pandas as pd

from hazardlab.experiment.bundled_task import BundledTask
from hazardlab.experiment.columns import column
from hazardlab.experiment.task import Past, Player, Row, Screens
from hazardlab.experiment.tokens_baseline import Baseline
from hazardlab.protocols import TokensProtocol
from hazardlab.protocols.tokens import TOKENS, TYPICAL_ACCURACY
from hazardlab.stimuli import tokens
from hazardlab.stimuli.questions import side
from hazardlab.stimuli.screens import Response, Screen, View
from hazardlab.stimuli.tokens_scene import TokensScene

# Only for the forecast.
TYPICAL_JUMPS_SEEN = 9
TYPICAL_READING_S = 10


class TokensTask(BundledTask[TokensProtocol]):
    schema = TokensProtocol
    simulated_columns = ("choice", "decision_token")
    columns: ClassVar = {
        "condition": column("Speed of the jumps after the response", levels={"slow": "Slow", "fast": "Fast"}),
        "jumps": column("Where each token goes, in order: L or R"),
        "jump_s": column("Planned time between jumps before the response", "s"),
        "post_jump_s": column("Planned time between jumps after the response", "s"),
        "inter_trial_s": column("Planned time from the last jump to the next trial", "s"),
        "baseline_s": column("Median response time of the correct baseline trials", "s"),
        "decision_token": column("Jumps that had been shown baseline_s before the key went down"),
    }

    def __init__(self, protocol: TokensProtocol) -> None:
        super().__init__(protocol)
        self._baseline = Baseline()
        self._jumped = TOKENS  # of the current trial's tokens, by the time that it is revealed
        self.names = {
            "block": 1,
            "correct_per_block": protocol.blocks.correct_per_block,
            "blocks": len(protocol.blocks.conditions),
        }

    @classmethod
    def forecast(cls, protocol: TokensProtocol) -> dict[str, str]:
        blocks, timing, payment = protocol.blocks, protocol.timing, protocol.payment
        trial_s = [
            TYPICAL_JUMPS_SEEN * timing.jump_s
            + (TOKENS - TYPICAL_JUMPS_SEEN) * timing.post_jump_s(condition)
            + timing.inter_trial_s
            + timing.mean_jitter_s
            for condition in blocks.conditions
        ]
        seconds = (
            blocks.typical_trials * sum(trial_s)
            + protocol.practice_trials * trial_s[0]
            + protocol.baseline.trials * (protocol.baseline.longest_wait_s + timing.inter_trial_s)
            + (len(protocol.texts.instructions) + len(trial_s)) * TYPICAL_READING_S
        )
        gain = (
            TYPICAL_ACCURACY * payment.correct_gain_cents - (1 - TYPICAL_ACCURACY) * payment.error_cost_cents
        )
        bonus = max(0, payment.starting_bonus_cents + gain * blocks.typical_trials * len(trial_s))
        listed = len(protocol.sequences.listed)
        return {
            "Baseline": f"{protocol.baseline.trials} simple reactions",
            "Practice": f"{protocol.practice_trials} trials",
            "Main": f"{len(trial_s)} blocks: {', '.join(blocks.conditions)}",
            "A block ends": f"at {blocks.correct_per_block} correct or {blocks.max_trials_per_block} trials",
            "Sequences": f"{listed} listed" if listed else "random",
            "Duration": f"about {max(1, round(seconds / 60))} min, answering at jump {TYPICAL_JUMPS_SEEN}",
            "Payout": f"about {payment.amount(payment.base_cents + bonus)} at {TYPICAL_ACCURACY:.0%} correct",
        }

    def plan(self) -> pd.DataFrame:
        return tokens.plan_session(self.protocol)

    @property
    def correct_gain_cents(self) -> int:
        return self.protocol.payment.correct_gain_cents

    def correct_to_end(self, phase: str) -> int | None:
        return self.protocol.blocks.correct_per_block if phase == "main" else None

    def play(self, trials: pd.DataFrame, player: Player, rng: np.random.Generator) -> pd.DataFrame:
        """The baseline asks for no decision, so the player is spared it."""
        baseline = trials["phase"] == "baseline"
        played = player(trials[~baseline].drop(columns="wait_s").reset_index(drop=True), rng)
        reactions = pd.DataFrame({"choice": trials.loc[baseline, "source"]})
        return pd.concat([reactions, played], ignore_index=True).convert_dtypes()

    def recall(self, row: Row) -> None:
        super().recall(row)
        self._baseline.recall(row)

    def skips(self, trial: Row) -> bool:
        if trial["phase"] == "baseline":
            return self._baseline.was_sound_before(trial["attempt"])
        return super().skips(trial)

    def doubts(self) -> list[str]:
        return super().doubts() + self._baseline.doubts()

    @property
    def markers(self) -> list[str]:
        return [*super().markers, "jump"]

    @cached_property
    def scene(self) -> TokensScene:
        return TokensScene(self.protocol)

    def built_in_advance(self) -> list[View]:
        return self.scene.everything()

    def introduce(self) -> Screens:
        yield self.page(self.protocol.texts.baseline, self.scene.view("", "left"))

    def lead_in(self, trial: Row, past: Past) -> Screens:
        texts, scene, status = self.protocol.texts, self.scene, self._status(trial)
        if trial["phase"] == "baseline":
            if past.previous and past.starts("attempt"):
                yield self.page(texts.baseline_again, scene.view("", "left"))
            yield Screen(
                scene.view(None), self.protocol.timing.inter_trial_s - self.protocol.timing.feedback_s
            )
            yield Screen(scene.view("", trial["source"]), trial["wait_s"])
            return
        if past.previous and past.previous["phase"] == "baseline":
            self._baseline.require_a_reaction()
            yield from self.instruct(scene.view("LRRLR"))
        yield from self.phase_page(trial, past)
        if trial["phase"] == "main":
            practice_blocks = self.protocol.practice_attempts if self.protocol.practice_trials else 0
            self.names["block"] = trial["block"] - 1 - practice_blocks
            if past.starts("block"):
                yield self.page(texts.slow_block if trial["condition"] == "slow" else texts.fast_block)
        yield Screen(scene.view(None, status=status), self.wait(trial, "gap_s"))
        fixation = scene.view(None, status=status, fixate=True)
        yield Screen(fixation, self.wait(trial, "fixation_s"), marker="fixation")

    def ask(self, trial: Row) -> Screens:
        keys, timing, scene = self.protocol.keys, self.protocol.timing, self.scene
        if trial["phase"] == "baseline":
            jumped = scene.view(trial["source"][0].upper() * TOKENS, trial["source"])
            yield Screen(jumped, question=side(keys, timing.deadline_after_last_jump_s))
            return None
        # Every jump is timed from onset, so that rounding to frames never adds up.
        jumps = [scene.jump(trial["jumps"], index, timing.jump_s * (index + 1)) for index in range(TOKENS)]
        deadline_s = jumps[-1].at_s + timing.deadline_after_last_jump_s
        marks = {name: scene.mark(name) for name in ("left", "right")}
        # The remaining jumps give the answer away, so they wait for a rating.
        hurry_s = None if trial.get("rated") else trial["post_jump_s"]
        response: Response = yield Screen(
            scene.view("", status=self._status(trial)),
            question=side(keys, deadline_s, marks, hurry_s),
            changes=jumps,
            changes_table="jumps",
            once=True,  # a second look at the same jumps would be no decision
        )
        self._jumped = len(response.changes_s) if hurry_s is None else TOKENS
        baseline_s = self._baseline.median_s()
        if response.time_s is None:
            return {"baseline_s": baseline_s}
        seen = bisect.bisect_right(response.changes_s, response.time_s - baseline_s)
        return {"baseline_s": baseline_s, "decision_token": seen}

    def reveal(self, row: Row) -> Screens:
        texts, scene, choice, status = self.protocol.texts, self.scene, row["choice"], self._status(row)
        if row["phase"] == "baseline":
            missed = texts.too_early if row.get("anticipations") else texts.too_slow
            yield Screen(scene.view(None, verdict="" if choice else missed), self.protocol.timing.feedback_s)
            return
        late_jumps = [
            scene.jump(row["jumps"], index, count * row["post_jump_s"])
            for count, index in enumerate(range(self._jumped, TOKENS), start=1)
        ]
        held_up = scene.view(row["jumps"][: self._jumped], choice, status=status)
        yield Screen(held_up, changes=late_jumps, changes_table="jumps", before_feedback=True)
        landed = scene.view(row["jumps"], choice, status=status)
        yield Screen(landed, self.wait(row, "feedback_delay_s"), before_feedback=True)
        mark, verdict = ("correct", texts.correct) if row["correct"] else ("wrong", texts.wrong)
        view = scene.view(row["jumps"], choice, mark, status, verdict if choice else texts.too_slow)
        yield Screen(view, self.wait(row, "feedback_s"), marker="feedback")

    def _status(self, trial: Row) -> str:
        return self.protocol.texts.running_bonus if trial["phase"] == "main" else ""


TASK = TokensTask
