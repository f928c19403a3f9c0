"""The population model: its terms, their priors, and how they predict each person's values.

On its link scale, a parameter of participant p in condition c is x[p, c]·β + r[p]·u[p] + e[p, c]. The
coefficients are β. The spread, which `spread.py` lays out, is the SDs of u and e, the correlations of u, and
the groups' factors r.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.linalg import helmert

from hazardlab.analysis.model import Floats
from hazardlab.analysis.parameters import Parameter
from hazardlab.analysis.population.design import Design
from hazardlab.analysis.population.gaussians import Gaussian, moments
from hazardlab.analysis.population.spread import GROUP_LOG_SD_SCALE, unpack_spread
from hazardlab.analysis.units import level_name

TYPICAL_SD_ROOT = 0.82  # the prior's median


class Layout(NamedTuple):
    """One person's unknown values: one for each parameter, or one for each level of its conditions."""

    parameter: NDArray[np.int64]  # whose value each is
    matrix: Floats  # values × coefficients: what the population predicts
    cells: list[NDArray[np.intp]]  # the person's rows of the design, those with the same values together
    of_cell: NDArray[np.int64]  # cells × parameters: which value holds there
    loadings: Floats  # parameters × contrasts: from the contrasts to the person's log r


class Draws(NamedTuple):
    """States of the population, along the first axis."""

    coefficients: Floats
    correlation: Floats
    sd_participant: Floats  # the geometric mean over groups
    sd_condition: Floats  # 0 for a parameter that has no conditions
    contrasts: Floats

    def covariance(self, layout: Layout) -> Floats:
        """Of one person's values about their prediction."""
        which = layout.parameter
        sd = (self.sd_participant * np.exp(self.contrasts @ layout.loadings.T))[:, which]
        shared = self.correlation[:, which[:, None], which] * sd[:, :, None] * sd[:, None, :]
        return np.asarray(shared + self.sd_condition[:, which, None] ** 2 * np.eye(len(which)))

    def predict(self, layouts: Iterable[Layout]) -> list[Gaussian]:
        """What these states, taken together, expect of each person's values before their data are seen."""
        mean, uncertainty = moments(self.coefficients, np.zeros(len(self.coefficients)))
        spreads: dict[bytes, Floats] = {}  # shared by people with the same conditions and groups
        expected = []
        for layout in layouts:
            key = layout.parameter.tobytes() + layout.loadings.tobytes()
            if key not in spreads:
                spreads[key] = self.covariance(layout).mean(axis=0)
            expected.append(
                Gaussian(layout.matrix @ mean, spreads[key] + layout.matrix @ uncertainty @ layout.matrix.T)
            )
        return expected


class Grouping(NamedTuple):
    """A variable whose levels have their own SDs of one parameter."""

    parameter: int
    variable: str
    loadings: pd.DataFrame  # levels × all contrasts


class Hierarchy:
    def __init__(self, design: Design, parameters: Sequence[Parameter]) -> None:
        self.design, self.parameters = design, list(parameters)
        self.matrices = [design.build_adjusted_matrix(parameter.name) for parameter in parameters]
        self.terms = [
            (p.name, str(term)) for p, m in zip(parameters, self.matrices, strict=True) for term in m
        ]
        self.prior_mean, self.prior_sd = np.hstack(
            [_coefficient_prior(p, matrix) for p, matrix in zip(parameters, self.matrices, strict=True)]
        )
        self.has_conditions = np.array([bool(design.conditions_of(p.name)) for p in parameters])
        scales = np.array([parameter.population_prior.scale for parameter in parameters], float)
        self.sd_scales = np.append(scales, scales[self.has_conditions])
        self.groupings = self._build_groupings()
        self.contrast_count = sum(len(grouping.loadings) - 1 for grouping in self.groupings)
        self.layouts = self._layouts()

    @property
    def typical_spread(self) -> Floats:
        pair_count = len(self.parameters) * (len(self.parameters) - 1) // 2
        return np.pad(np.full(len(self.sd_scales), TYPICAL_SD_ROOT), (0, pair_count + self.contrast_count))

    def columns_of(self, parameter: str) -> list[int]:
        """Where its coefficients stand among all."""
        return [index for index, (name, _) in enumerate(self.terms) if name == parameter]

    def unpack(self, spreads: Floats, coefficients: Floats) -> Draws:
        rows = np.ascontiguousarray(spreads)
        states = [unpack_spread(spread, self.sd_scales, self.has_conditions) for spread in rows]
        factor, sd_condition, contrasts = map(np.array, zip(*states, strict=True))
        sd = np.linalg.norm(factor, axis=2)
        unit = factor / sd[:, :, None]
        return Draws(coefficients, unit @ unit.transpose(0, 2, 1), sd, sd_condition, contrasts)

    def named(self, draws: Draws) -> dict[tuple[str, str], Floats]:
        """The draws of every term that is reported, by parameter and term."""
        found = {}
        for index, parameter in enumerate(self.parameters):
            name, sd = parameter.name, draws.sd_participant[:, index]
            for column in self.columns_of(name):
                found[self.terms[column]] = draws.coefficients[:, column]
            found[name, "sd_participant"] = sd
            for _, variable, loadings in (each for each in self.groupings if each.parameter == index):
                for level, row in zip(loadings.index, loadings.to_numpy(), strict=True):
                    term = f"sd_participant[{variable}={level_name(level)}]"
                    found[name, term] = sd * np.exp(draws.contrasts @ row)
            if self.has_conditions[index]:
                found[name, "sd_condition"] = draws.sd_condition[:, index]
            for other_index, other in enumerate(self.parameters):
                if other_index != index:
                    found[name, f"correlation[{other.name}]"] = draws.correlation[:, index, other_index]
        return found

    def _build_groupings(self) -> list[Grouping]:
        """δ − mean δ, for independent normal δ, has the distribution of orthonormal contrasts."""
        variables = [
            (index, name, self.design.cells[name].drop_duplicates().sort_values().tolist())
            for index, parameter in enumerate(self.parameters)
            for name in self.design.list_group_variables(parameter.name)
        ]
        groupings, start = [], 0
        for index, name, levels in variables:
            loadings = np.zeros((len(levels), sum(len(each) - 1 for _, _, each in variables)))
            loadings[:, start : start + len(levels) - 1] = GROUP_LOG_SD_SCALE * helmert(len(levels)).T
            groupings.append(Grouping(index, name, pd.DataFrame(loadings, levels)))
            start += len(levels) - 1
        return groupings

    def _layouts(self) -> dict[str, Layout]:
        cells = self.design.cells
        levels = [
            cells.groupby(["participant", *self.design.conditions_of(p.name)], observed=True)
            .ngroup()
            .to_numpy()
            for p in self.parameters
        ]
        predictors = np.zeros((len(self.parameters), len(cells), len(self.terms)))
        for index, (parameter, matrix) in enumerate(zip(self.parameters, self.matrices, strict=True)):
            predictors[index][:, self.columns_of(parameter.name)] = matrix.to_numpy()
        loadings = np.zeros((len(cells), len(self.parameters), self.contrast_count))
        for grouping in self.groupings:
            loadings[:, grouping.parameter] += np.asarray(
                grouping.loadings.loc[cells[grouping.variable].tolist()]
            )
        layouts = {}
        for participant, indices in cells.groupby("participant", sort=False).indices.items():
            rows = np.asarray(indices)
            which: list[int] = []
            matrices, of_cell = [], []
            for index, level in enumerate(levels):
                _, first, value = np.unique(level[rows], return_index=True, return_inverse=True)
                of_cell.append(len(which) + value)
                which += [index] * len(first)
                matrices.append(predictors[index, rows[first]])
            distinct, kind = np.unique(np.column_stack(of_cell), axis=0, return_inverse=True)
            alike = [rows[kind == index] for index in range(len(distinct))]
            layout = Layout(np.array(which), np.vstack(matrices), alike, distinct, loadings[rows[0]])
            layouts[str(participant)] = layout
        return layouts


def _coefficient_prior(parameter: Parameter, matrix: pd.DataFrame) -> Floats:
    """The means, then the SDs."""
    prior = parameter.population_prior
    units = matrix.std().where(~matrix.isin([0, 1]).all(), 1).to_numpy()
    means, sds = np.zeros(len(units)), prior.scale / units
    means[0], sds[0] = prior.centre, 2 * prior.scale
    return np.array([means, sds])
