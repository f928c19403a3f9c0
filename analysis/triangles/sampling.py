"""The sampling observer, and the control that shares its noise but not its learning."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import logit, ndtr

from hazardlab.analysis.fitting.search import maximise
from hazardlab.analysis.fitting.space import Space
from hazardlab.analysis.model import Estimate, Floats, MonteCarloModel, Predictions
from hazardlab.analysis.overriding import cannot_simulate, overrides
from hazardlab.analysis.parameters import Parameter, Values
from hazardlab.analysis.triangles.bank import PRIOR_QUANTILES
from hazardlab.analysis.triangles.models import Ideal
from hazardlab.analysis.triangles.observer import (
    LAPSE,
    PRIOR,
    SENSORY_NOISE,
    TrianglesModel,
    hazard_parameter,
    per_trial,
    predictions,
    score,
    with_lapses,
)
from hazardlab.analysis.triangles.playing import draw_choices, draw_choices_in_turn
from hazardlab.analysis.triangles.regressors import Outlook, regressors
from hazardlab.analysis.triangles.sampling_kernel import Moments, Shown, prior_quantiles, run_observers
from hazardlab.analysis.triangles.trials import Trials

DEFAULT_SAMPLES, MAX_SAMPLES = 20, 200
LEAST_VARIANCE = 0.01
REGRESSOR_RUNS = 1024
NARROW_PRIOR = {"prior_precision": 200.0, "volatility": 0.015}
MEAN_OFFSETS = np.linspace(-0.06, 0.06, 7)


class Sampling(TrianglesModel, MonteCarloModel[Trials]):
    parameters: Sequence[Parameter] = (*PRIOR, SENSORY_NOISE, LAPSE)
    likelihood = "sequential"

    def __init__(self, samples: int = DEFAULT_SAMPLES) -> None:
        self.name = "sampling" if samples == DEFAULT_SAMPLES else f"sampling-{samples}"
        self.samples = samples

    def prior(self, values: Values) -> Floats:
        return prior_quantiles(values["prior_mean"], values["prior_precision"])

    def starts(self, data: Trials) -> Sequence[Values]:
        """A narrow prior fits only with just the right mean, and the ideal observer's lies near that."""
        if not self.parameter("prior_precision"):
            return ()
        space = Space([PRIOR[0], SENSORY_NOISE, LAPSE], NARROW_PRIOR)
        ideal = maximise(partial(Ideal().log_likelihood, data), space, np.random.default_rng(0), starts=1)
        means = np.clip(ideal["prior_mean"] + MEAN_OFFSETS, *PRIOR[0].bounds)
        # The spread of the bank explains a part of what the ideal observer takes for sensory noise.
        low_noise = ideal | {"sensory_noise": max(ideal["sensory_noise"] / 2, SENSORY_NOISE.bounds[0])}
        return [
            start | {"prior_mean": mean} for start in (NARROW_PRIOR, low_noise) for mean in means.tolist()
        ]

    def estimate(self, data: Trials, values: Values, runs: int, seed: int) -> Estimate:
        moments = self._run(data, values, runs, seed, follow_choices=self.has_true_likelihood)
        if self.has_true_likelihood:
            p_right = moments.share_right
        else:
            sd = np.sqrt(np.maximum(moments.belief_variance, LEAST_VARIANCE))
            p_right = ndtr((moments.belief + self.lean(data, values)) / sd)
        predicted = predictions(moments.belief, moments.hazard, p_right, values)
        return Estimate(score(predicted["p_right"], data.choice), predicted)

    def play(self, data: Trials, values: Values, rng: np.random.Generator) -> pd.DataFrame:
        has_own_likelihood = overrides(self, Sampling, "estimate", "log_probabilities", "_run")
        if has_own_likelihood and not overrides(self, Sampling, "play"):
            raise cannot_simulate(
                self.name, "it has a likelihood of its own, which the plain observer does not follow"
            )
        belief = self._run(data, values, 1, int(rng.integers(2**63)), follow_choices=False).first_run_belief

        def p_right(played: Trials) -> Floats:
            return with_lapses(np.where(belief + self.lean(played, values) > 0, 1.0, 0.0), values)

        if "stickiness" in self.choice_terms or overrides(self, Sampling, "lean"):
            return draw_choices_in_turn(self.name, p_right, data, rng)
        return draw_choices(p_right(data), rng)

    def regressors(self, data: Trials, values: Values) -> Predictions:
        """From the mean over runs of what each holds before the star."""
        if overrides(self, Sampling, "estimate"):
            return {}
        runs = self._run(data, values, REGRESSOR_RUNS, 0, self.has_true_likelihood, in_detail=True)
        to_right = runs.hazard - runs.to_left
        prior = logit(runs.was_right + to_right - runs.to_left)
        hazard_sd = np.sqrt(runs.bank_variance) if self.samples > 1 else None
        return regressors(data, Outlook(prior, runs.was_right, to_right, runs.to_left, hazard_sd))

    def bank_of_one_run(self, data: Trials, values: Values, seed: int) -> tuple[Floats, Floats]:
        """The mean and SD of the samples that one simulated observer holds before each star."""
        runs = self._run(data, values, 1, seed, follow_choices=False, in_detail=True)
        return runs.first_run_hazard, runs.first_run_hazard_sd

    def _run(
        self,
        trials: Trials,
        values: Values,
        runs: int,
        seed: int,
        follow_choices: bool,
        in_detail: bool = False,
    ) -> Moments:
        shown = Shown(
            trials.llr,
            values["sensory_noise"] * trials.d_prime_squared,
            trials.revealed,
            trials.starts,
            choice=trials.choice if follow_choices else np.zeros_like(trials.choice),
            criterion=-per_trial(self.lean(trials, values), trials),
        )
        return run_observers(
            shown,
            prior=self.prior(values),
            volatility=float(values.get("volatility", 0)),
            lapse=float(values["lapse"]),
            samples=self.samples,
            runs=runs,
            seed=seed,
            in_detail=in_detail,
        )


class NoisyFixed(Sampling):
    parameters = (hazard_parameter("fixed_hazard"), SENSORY_NOISE, LAPSE)

    def __init__(self) -> None:
        super().__init__(samples=1)
        self.name = "noisy-fixed"

    def prior(self, values: Values) -> Floats:
        return np.full(PRIOR_QUANTILES, values["fixed_hazard"])
