"""95% profile-likelihood intervals: the values that the data do not reject when the rest is refitted."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from hazardlab.analysis.fitting.curvature import covariance_at, curvature_at, newton
from hazardlab.analysis.fitting.scan import Scan
from hazardlab.analysis.fitting.search import SAME_OPTIMUM, LogLikelihood, refine
from hazardlab.analysis.fitting.space import Space, optimise
from hazardlab.analysis.model import Floats
from hazardlab.analysis.parameters import Parameter, Values

Intervals = dict[str, tuple[float, float]]  # an end that equals the parameter's bound is open
Z = 1.96
DROP = Z**2 / 2  # nats below the maximum at which a value is rejected
# From the estimate, as shares of the parameter's range: without a standard error to go by, and at most.
FIRST_STEP, LONGEST_FIRST_STEP = 0.03, 0.1
NARROW = 0.15  # the same for half of an interval
MOST_STEPS = 12
ROUGH_TOLERANCE = 3e-3  # nats, for optima that need not be exact
# An end is checked this far beyond it: a share of its distance from the estimate, and at least of the range.
END_TOLERANCE, MIN_END_STEP = 0.015, 2e-4
# Beyond an end, this many scanned points are refitted, if they miss acceptance by less than this many nats.
RESTART_COUNT, RESTART_MARGIN = 2, 1.5


class Trust(NamedTuple):
    """How much of the way is taken from the curvature, without a look at the likelihood."""

    z: float
    nats: float


# Only a peak that is narrow in every direction is near enough to Gaussian. Others have ridges and shoulders.
NARROW_PEAK, WIDE_PEAK = Trust(z=0.1, nats=0.03), Trust(z=0.04, nats=ROUGH_TOLERANCE)


def profile_intervals(
    log_likelihood: LogLikelihood,
    space: Space,
    best: Values,
    peak: float,
    scan: Scan | None = None,
    correction: float = 1,
) -> Intervals:
    """Without a `scan`, the intervals cover only the mode of `best`. `correction` multiplies DROP."""
    intervals, curvature = {}, None
    if space.free and not any(parameter.levels for parameter in space.free):
        curvature = curvature_at(lambda point: log_likelihood(space.values(point)), space.point(best))
    for parameter in space.free:
        low, high = (
            _find_end(
                _Profile(log_likelihood, space, parameter, best, peak, curvature, correction), side, scan
            )
            for side in (-1, 1)
        )
        intervals[parameter.name] = (low, high)
    return intervals


def compute_correction(peak: float, free_count: int) -> float:
    """A Bartlett-type factor for DROP, calibrated by simulation.

    The chi-squared limit needs many uncertain responses per parameter, and `abs(peak)` grows with their
    number. Without the factor, 95% intervals cover about 91% in sessions of a few hundred easy trials.
    """
    return 1 + 3 * free_count / (abs(peak) + 20)


def maximise_with_intervals(
    log_likelihood: LogLikelihood, space: Space, best: Values, scan: Scan
) -> tuple[Values, Intervals]:
    """If a profile meets a higher peak than `best`, that peak replaces it and the profiles start again."""
    highest = log_likelihood(best), best

    def record_highest(values: Values) -> float:
        nonlocal highest
        height = log_likelihood(values)
        if height > highest[0]:
            highest = height, values
        return height

    record_highest(scan.get_values(scan.points[0]))
    while True:
        if highest[0] > log_likelihood(best) + SAME_OPTIMUM:
            best = refine(log_likelihood, space, highest[1])
        peak = log_likelihood(best)
        correction = compute_correction(peak, len(space))
        intervals = profile_intervals(record_highest, space, best, peak, scan, correction)
        if highest[0] <= peak + SAME_OPTIMUM:
            return best, intervals


class _Profile:
    """Walks out along one parameter, and refits the others from where the last accepted step left them."""

    def __init__(
        self,
        log_likelihood: LogLikelihood,
        space: Space,
        parameter: Parameter,
        best: Values,
        peak: float,
        curvature: Floats | None,
        correction: float,
    ) -> None:
        self.log_likelihood, self.parameter, self.best, self.peak = log_likelihood, parameter, best, peak
        self.space, self.last, self.correction = space, best, correction
        self.stepped = next((other for other in space.free if other.levels and other is not parameter), None)
        self.first_step, self.curvature_of_rest, self.trust = FIRST_STEP, None, WIDE_PEAK
        self.drift = np.zeros(len(space) - 1)  # how the others' best values move with this parameter
        if curvature is not None:
            is_other = np.array([other is not parameter for other in space.free])
            self.curvature_of_rest = curvature[np.ix_(is_other, is_other)]
            covariance = covariance_at(curvature, space.point(best))
            half_widths, own = Z * np.sqrt(correction * np.diag(covariance)), space.free.index(parameter)
            if half_widths[own]:
                self.first_step = min(half_widths[own], LONGEST_FIRST_STEP)
            if 0 < half_widths.min() <= half_widths.max() < NARROW:
                self.drift, self.trust = covariance[own, is_other] / covariance[own, own], NARROW_PEAK

    def z(self, value: float) -> float:
        """The signed-root deviance, which is linear in a parameter whose likelihood is Gaussian."""
        rest = self.space.holding(self.parameter.name, value)
        spaces = [rest]
        if self.stepped:
            levels, at = self.stepped.levels, self.stepped.levels.index(self.last[self.stepped.name])
            spaces = [rest.holding(self.stepped.name, level) for level in levels[max(at - 1, 0) : at + 2]]
        profiled, values = max((self._refit(space) for space in spaces), key=lambda found: found[0])
        z = math.sqrt(2 * max(self.peak - profiled, 0) / self.correction)
        if z < Z:
            self.last = values
        return z

    def restart(self, start: Values) -> bool:
        """Refit the other parameters from `start`. If that is accepted, the walk continues from there."""
        curvature, last = self.curvature_of_rest, self.last
        self.curvature_of_rest, self.last = None, start
        is_accepted = self.z(start[self.parameter.name]) < Z
        if is_accepted:
            self.trust = WIDE_PEAK  # the curvature at the maximum does not describe this point
        else:
            self.curvature_of_rest, self.last = curvature, last
        return is_accepted

    def _refit(self, space: Space) -> tuple[float, Values]:
        def surface(point: Floats) -> float:
            return self.log_likelihood(space.values(point))

        start, quick = np.clip(space.point(self.last), 0, 1), None
        if self.curvature_of_rest is not None:
            name, to_unit = self.parameter.name, self.parameter.to_unit
            moved = to_unit(space.held[name]) - to_unit(self.last[name])
            expected = np.clip(start + self.drift * moved, 0, 1)
            quick = newton(surface, expected, self.curvature_of_rest, self.trust.nats)
        best, point = quick or optimise(surface, start, ROUGH_TOLERANCE)
        return best, space.values(point)


def _find_end(profile: _Profile, side: int, scan: Scan | None) -> float:
    """The lower (-1) or upper (1) end: walk outwards, and again from any accepted point beyond the result."""
    parameter = profile.parameter
    walk, bound = _last_level if parameter.levels else _crossing, _end(parameter.bounds, side)
    end = walk(profile, side)
    while scan and end != bound and any(map(profile.restart, _propose_restarts(profile, side, scan, end))):
        end = walk(profile, side)
    return end


def _propose_restarts(profile: _Profile, side: int, scan: Scan, end: float) -> Iterator[Values]:
    """Points beyond `end` that may be accepted once they are refitted."""
    parameter = profile.parameter
    edge, centre = parameter.to_unit(end), parameter.to_unit(profile.best[parameter.name])
    values = parameter.from_units(scan.points[:, profile.space.free.index(parameter)])
    if parameter.levels:
        levels = _get_levels_beyond(parameter, end, side)
        if not levels:
            return
        nearest = levels[0]
    else:
        nearest = parameter.from_unit(edge + side * max(END_TOLERANCE * abs(edge - centre), MIN_END_STEP))
    drops = (profile.peak - scan.heights) / profile.correction
    beyond = np.flatnonzero((side * (values - nearest) >= 0) & (drops < DROP + RESTART_MARGIN))
    outermost_first = beyond[np.argsort(-side * values[beyond], kind="stable")]
    accepted = outermost_first[drops[outermost_first] < DROP]
    for index in dict.fromkeys([*accepted[:1], *outermost_first[:1], *beyond[:RESTART_COUNT]]):
        yield scan.get_values(scan.points[index])
    yield scan.find_best_at(parameter, nearest)


def _crossing(profile: _Profile, side: int) -> float:
    """Where z reaches Z, beyond the last accepted point: step out past it, then interpolate."""
    parameter = profile.parameter
    centre = parameter.to_unit(profile.best[parameter.name])
    room = 1 - centre if side > 0 else centre
    inside, outside, step = (0.0, 0.0), None, min(profile.first_step, room)
    if profile.last is not profile.best:
        step = min(abs(parameter.to_unit(profile.last[parameter.name]) - centre), room)
        inside = step, 0.0
    for count in range(MOST_STEPS):
        z = profile.z(parameter.from_unit(centre + side * step))
        if z < Z and step == room:
            break
        # Unless the peak is Gaussian, a z near Z may be a plateau, so the end must be bracketed.
        is_near = abs(z - Z) < profile.trust.z and (z >= Z or bool(outside) or profile.trust is NARROW_PEAK)
        if z < Z:
            inside = step, z
        else:
            outside = step, z
        if outside:
            share = (Z - inside[1]) / (outside[1] - inside[1])
            share = share if is_near else min(max(share, 0.2 if count > 3 else 0.05), 0.95)
            step = inside[0] + share * (outside[0] - inside[0])
        else:
            growth = max(Z / max(z, Z / 5), 1 if is_near else 1 + END_TOLERANCE * 2**count)
            step = min(step * growth, room)
        if is_near and step < room:
            break
    else:  # z is discontinuous, and only a rejected value is certain to be far enough
        step = outside[0] if outside else step
    return _end(parameter.bounds, side) if step == room else parameter.from_unit(centre + side * step)


def _last_level(profile: _Profile, side: int) -> float:
    parameter = profile.parameter
    accepted = profile.last[parameter.name]
    for level in _get_levels_beyond(parameter, accepted, side):
        z = profile.z(level)
        if z > 2 * Z:
            break
        accepted = level if z <= Z else accepted
    is_last = accepted == sorted(parameter.levels)[::side][-1]
    return _end(parameter.bounds if is_last else parameter.span(accepted), side)


def _get_levels_beyond(parameter: Parameter, value: float, side: int) -> list[float]:
    return [level for level in sorted(parameter.levels)[::side] if (level - value) * side > 0]


def _end(ends: tuple[float, float], side: int) -> float:
    return ends[1] if side > 0 else ends[0]
