"""The population's posterior if every person's likelihood were Gaussian: a linear mixed model."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

from hazardlab.analysis.model import Floats
from hazardlab.analysis.population.gaussians import Gaussian, stack_padded
from hazardlab.analysis.population.hierarchy import Hierarchy
from hazardlab.analysis.population.marginal import ModelArrays, compute_normal_equations

SD_ROOT_BOUNDS, OTHER_BOUNDS = (0.02, 4), (-5, 5)  # of the spread's entries, far outside any posterior
GRADIENT_STEP, CURVATURE_STEP = 1e-5, 0.005


class MixedModel:
    def __init__(self, hierarchy: Hierarchy, likelihoods: Sequence[Gaussian]) -> None:
        """`likelihoods` has a Gaussian over each person's values, in the order of the layouts."""
        self.hierarchy = hierarchy
        layouts = list(hierarchy.layouts.values())
        data = [
            np.column_stack([layout.matrix, likelihood.mean - layout.matrix @ hierarchy.prior_mean])
            for layout, likelihood in zip(layouts, likelihoods, strict=True)
        ]
        covariances = [each.covariance for each in likelihoods]
        log_determinant = sum(np.linalg.slogdet(each)[1] for each in covariances)
        is_present = _stack_people([np.ones(len(layout.parameter)) for layout in layouts])
        padding = np.eye(len(is_present))[:, :, None] * (1 - is_present)
        self.arrays = ModelArrays(
            hierarchy.sd_scales,
            hierarchy.has_conditions,
            hierarchy.prior_mean,
            hierarchy.prior_sd,
            float(log_determinant / 2 - np.log(hierarchy.prior_sd).sum()),
            _stack_people([layout.parameter for layout in layouts]).astype(np.uint64),
            is_present,
            _stack_people([layout.loadings[layout.parameter].T for layout in layouts]),
            _stack_people([matrix.T for matrix in data]),
            _stack_people([each.mean for each in likelihoods]),
            _stack_people(covariances) + padding,
            _stack_people([np.linalg.cholesky(each) for each in covariances]),
            _stack_people([each.precision for each in likelihoods]),
        )

    def condition(self, spreads: Floats) -> tuple[Floats, Floats, Floats]:
        """For each spread: its log posterior before dividing by the evidence, and the mean and precision of
        the coefficients given it. People's values are integrated out."""
        log_weights, products = compute_normal_equations(self.arrays, spreads)
        precision, moment = (
            products[:, :-1, :-1] + np.diag(self.hierarchy.prior_sd**-2.0),
            products[:, -1, :-1],
        )
        shift = np.linalg.solve(precision, moment[:, :, None])[:, :, 0]
        misfit = products[:, -1, -1] - (shift * moment).sum(axis=1)
        log_posterior = self.arrays.constant + log_weights - (np.linalg.slogdet(precision)[1] + misfit) / 2
        return log_posterior, self.hierarchy.prior_mean + shift, precision

    def find_mode(self, start: Floats) -> Floats:
        """The most probable spread."""
        steps = np.vstack([np.zeros(len(start)), GRADIENT_STEP * np.eye(len(start))])
        sd_count = len(self.hierarchy.sd_scales)
        bounds = np.array([SD_ROOT_BOUNDS] * sd_count + [OTHER_BOUNDS] * (len(start) - sd_count))
        # The SDs' roots are several times better determined than the rest.
        units = np.where(np.arange(len(start)) < sd_count, 0.2, 1.0)

        def compute_loss(scaled: Floats) -> tuple[float, Any]:
            values = -self.condition((scaled + steps) * units)[0]
            return float(values[0]), (values[1:] - values[0]) / GRADIENT_STEP

        options: Any = {"gtol": 0.05, "ftol": 0, "maxiter": 200}
        scaled_bounds = (bounds / units[:, None]).tolist()
        found = minimize(
            compute_loss, start / units, jac=True, method="L-BFGS-B", bounds=scaled_bounds, options=options
        )
        return np.asarray(found.x * units)

    def approximate_posterior(self, mode: Floats) -> Gaussian:
        """Laplace's approximation to the posterior of the spread."""
        size = len(mode)
        steps = np.vstack([np.zeros(size), CURVATURE_STEP * np.eye(size)])
        rows, columns = np.triu_indices(size + 1)
        values = np.zeros((size + 1, size + 1))
        grid = mode - CURVATURE_STEP / 2 + steps[rows] + steps[columns]
        values[rows, columns] = values[columns, rows] = self.condition(grid)[0]
        curvature = (values[1:, :1] + values[:1, 1:] - values[1:, 1:] - values[0, 0]) / CURVATURE_STEP**2
        strengths, directions = np.linalg.eigh(curvature)
        return Gaussian(mode, (directions / np.maximum(strengths, 1)) @ directions.T)  # 1 is the priors' own


def _stack_people(arrays: Sequence[NDArray[Any]]) -> NDArray[Any]:
    return np.ascontiguousarray(np.moveaxis(stack_padded(arrays), 0, -1))
