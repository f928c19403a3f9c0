"""Many runs of the sampling observer at once. One kernel serves both likelihoods and simulation.

`bank.py` has the records that it works in, and the rules that keep a loop over lanes fast.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy import float32 as f32
from numpy.typing import NDArray
from scipy.special import betainc, expit, ndtri

from hazardlab.analysis.model import Floats
from hazardlab.analysis.triangles import bank
from hazardlab.analysis.triangles.bank import LANES, NOISE_QUANTILES, PRIOR_QUANTILES
from hazardlab.analysis.triangles.lanes import (
    STEPS,
    ZERO,
    Lane,
    Record,
    aligned_zeros,
    compiled,
    fraction,
    in_order,
    inlined,
    log,
    logistic,
    random_bits,
    random_fraction,
    uniform,
)
from hazardlab.analysis.triangles.trials import Flags, Signs

HAZARD_GRID = expit(np.linspace(-np.log(999), np.log(999), 1024))  # 0.001 to 0.999
LEAST_WEIGHT = 1e-15  # its square is still a 32-bit float
TRIES_PER_RELATIVE_SD, MAX_TRY_COUNT = 8, 32


class Shown(NamedTuple):
    """Per trial, what the runs are given."""

    llr: Floats
    noise_sd: Floats
    revealed: Signs
    starts: Flags
    choice: Signs  # runs are weighted by it, and run freely wherever it is 0
    criterion: Floats  # a belief above it chooses right


class Moments(NamedTuple):
    """Per trial, over runs weighted by how well they explain the earlier choices."""

    belief: Floats
    belief_variance: Floats
    share_right: Floats
    hazard: Floats
    first_run_belief: Floats
    # Only with `in_detail`:
    was_right: Floats
    to_left: Floats  # the probability that the source was right and has switched
    bank_variance: Floats
    first_run_hazard: Floats
    first_run_hazard_sd: Floats


def prior_quantiles(mean: float, precision: float) -> Floats:
    """Equally likely hazard rates from the beta prior, clipped to [0.001, 0.999]."""
    cumulative = betainc(mean * precision, (1 - mean) * precision, HAZARD_GRID)
    return np.asarray(np.interp(_midpoints(PRIOR_QUANTILES), cumulative, HAZARD_GRID))


def run_observers(
    shown: Shown,
    *,
    prior: Floats,
    volatility: float,
    lapse: float,
    samples: int,
    runs: int,
    seed: int,
    in_detail: bool = False,
) -> Moments:
    work = aligned_zeros(1, bank.workspace_record(samples))
    rng = np.random.default_rng(seed)
    work["state"] = rng.integers(2**63)
    work["stride"] = 2 * rng.choice(ZERO, LANES, replace=False) + 1 - ZERO
    work["prior"] = np.round(prior[_PRIOR_ORDER] * STEPS) - ZERO
    work["noise"] = _NOISE
    blocks, spare = aligned_zeros(2 * -(-runs // LANES), bank.block_record(samples)).reshape(2, -1)
    moments = Moments(*np.zeros((len(Moments._fields), len(shown.llr))))
    _filter(work, blocks, spare, shown, _needs_pilot(shown), volatility, lapse, in_detail, moments)
    return moments


def _needs_pilot(shown: Shown) -> Flags:
    """The trials whose choice the star hardly supports, so that few runs may match it."""
    return np.asarray((shown.choice != 0) & ((shown.llr - shown.criterion) * shown.choice < 1))


def _midpoints(count: int) -> Floats:
    return (np.arange(count) + 0.5) / count


def _shuffled(count: int) -> NDArray[np.int64]:
    """An order in which any LANES neighbours are a random sample. It wraps round, so all starts are alike."""
    return np.resize(np.random.RandomState(0).permutation(count), count + LANES)


_PRIOR_ORDER = _shuffled(PRIOR_QUANTILES)
_NOISE = ndtri(_midpoints(NOISE_QUANTILES))[_shuffled(NOISE_QUANTILES)].astype(f32)


@compiled
def _filter(
    workspace: NDArray[Any],
    blocks: NDArray[Any],
    spare: NDArray[Any],
    shown: Shown,
    needs_pilot: Flags,
    volatility: float,
    lapse: float,
    in_detail: bool,
    moments: Moments,
) -> None:
    work, runs = workspace[0], len(blocks) * LANES
    rescale = 1.0  # brings the mean weight back to 1
    for n in range(len(needs_pilot)):
        if shown.starts[n]:
            for b in range(len(blocks)):
                _start(work, blocks[b])
            rescale = 1.0
        llr, noise_sd, criterion = f32(shown.llr[n]), f32(shown.noise_sd[n]), f32(shown.criterion[n])
        match_if_right = f32(0.5 + shown.choice[n] * (0.5 - lapse))
        # Sums over runs. A shift is a belief less the LLR.
        weight_before = weight_after = squared_weight_after = 0.0
        shift = squared_shift = chose_right = hazard = was_right = to_left = bank_variance = 0.0
        tries = 1
        for b in range(len(blocks)):
            block = blocks[b]
            block_weight, block_hazard = _load(work, block, f32(rescale))
            weight_before += block_weight
            hazard += block_hazard
            if in_detail:
                block_was_right, block_to_left, block_variance = _describe(work, block)
                was_right += block_was_right
                to_left += block_to_left
                bank_variance += block_variance
                if b == 0:
                    moments.first_run_hazard[n], moments.first_run_hazard_sd[n] = _first_bank(block)
            if b == 0 and needs_pilot[n]:
                tries = _choose_try_count(work, block, llr, noise_sd, criterion, match_if_right)
            for _ in range(tries):
                _perceive(work, llr, noise_sd)
                bank.pick(work)
                try_shift, try_squared, try_right = _decide(work, block, llr, criterion, match_if_right)
                shift += try_shift
                squared_shift += try_squared
                chose_right += try_right
            if b == 0:
                moments.first_run_belief[n] = work.belief[0]
            new_weight, new_squared = _conclude(work, block, shown.revealed[n], f32(1 / tries))
            weight_after += new_weight
            squared_weight_after += new_squared
            bank.renew(work, block, volatility)
        weight_tried = weight_before * tries
        moments.belief[n] = shown.llr[n] + shift / weight_tried
        moments.belief_variance[n] = squared_shift / weight_tried - (shift / weight_tried) ** 2
        moments.share_right[n] = min(chose_right / weight_tried, 1.0)
        moments.hazard[n] = hazard / weight_before
        if in_detail:
            moments.was_right[n], moments.to_left[n] = was_right / weight_before, to_left / weight_before
            moments.bank_variance[n] = bank_variance / weight_before
        rescale = runs / weight_after
        if weight_after**2 < squared_weight_after * runs / 2:  # the effective number of runs has halved
            _resample(work, blocks, spare, weight_after)
            blocks, spare, rescale = spare, blocks, 1.0


@inlined
def _start(work: Record, block: Record) -> None:
    bank.fill(work, block)
    block.was_right[:] = 0.5
    block.weight[:] = 1


@inlined
def _load(work: Record, block: Record, rescale: Lane) -> tuple[Lane, Lane]:
    """Take up a block of runs. Returns their weight, and the weighted sum of their mean hazard rates."""
    bank.take_up(work, block)
    samples = len(block.bank)
    weight = hazard = f32(0)
    for lane in range(LANES):
        block.weight[lane] *= rescale
        weight += block.weight[lane]
        hazard += block.weight[lane] * work.hazard_below[samples, lane]
        work.was_right[lane] = block.was_right[lane]
        work.match[lane] = 0
    return weight, hazard / samples


@in_order
def _describe(work: Record, block: Record) -> tuple[float, float, float]:
    """Weighted sums for `was_right`, `to_left` and `bank_variance`."""
    samples = len(block.bank)
    was_right = to_left = variance = 0.0
    for lane in range(LANES):
        mean, squares = work.hazard_below[samples, lane] / f32(samples), f32(0)
        for slot in range(samples):
            deviation = fraction(block.bank[slot, lane]) - mean
            squares += deviation * deviation
        was_right += block.weight[lane] * block.was_right[lane]
        to_left += block.weight[lane] * block.was_right[lane] * mean
        variance += block.weight[lane] * squares / samples
    return was_right, to_left, variance


@in_order
def _first_bank(block: Record) -> tuple[float, float]:
    total = squares = 0.0
    for slot in range(len(block.bank)):
        total += fraction(block.bank[slot, 0])
        squares += fraction(block.bank[slot, 0]) ** 2
    mean = total / len(block.bank)
    return mean, np.sqrt(max(squares / len(block.bank) - mean**2, 0.0))


@inlined
def _choose_try_count(
    work: Record, block: Record, llr: Lane, noise_sd: Lane, criterion: Lane, match_if_right: Lane
) -> int:
    """How often each run redraws its noise and pick, so that a few matching runs do not take all the weight.

    The count follows the relative SD of a pilot try. That try is discarded, which keeps the filter unbiased.
    """
    _perceive(work, llr, noise_sd)
    bank.pick(work)
    _decide(work, block, llr, criterion, match_if_right)
    match_count = 0
    for lane in range(LANES):
        match_count += work.match[lane] > f32(0.5)
    work.match[:] = 0
    relative_sd = np.sqrt((LANES - match_count) / (match_count + 1))
    return min(1 + int(TRIES_PER_RELATIVE_SD * relative_sd), MAX_TRY_COUNT)


@inlined
def _perceive(work: Record, llr: Lane, noise_sd: Lane) -> None:
    """Add noise to the star, and find how likely it makes it that the source stayed."""
    start = random_bits(work) % NOISE_QUANTILES
    for lane in range(LANES):
        work.noisy_llr[lane] = llr + noise_sd * work.noise[start + lane]
    for lane in range(LANES):
        work.star_right[lane] = logistic(work.noisy_llr[lane])
    for lane in range(LANES):
        star_right, was_right = work.star_right[lane], work.was_right[lane]
        work.stay[lane] = star_right * was_right + (f32(1) - star_right) * (f32(1) - was_right)


@inlined
def _decide(
    work: Record, block: Record, llr: Lane, criterion: Lane, match_if_right: Lane
) -> tuple[Lane, Lane, Lane]:
    """Form each run's belief. Of its tries, a run keeps one in proportion to the match with the choice."""
    bits = random_bits(work)
    shift = squared_shift = chose_right = f32(0)
    for lane in range(LANES):
        star = work.star_right[lane]
        expected = work.was_right[lane] + work.picked[lane] * (f32(1) - f32(2) * work.was_right[lane])
        work.prior_odds[lane] = expected / (f32(1) - expected)
        work.posterior[lane] = star * expected / (star * expected + (f32(1) - star) * (f32(1) - expected))
    for lane in range(LANES):
        work.belief[lane] = work.noisy_llr[lane] + log(work.prior_odds[lane])
    for lane in range(LANES):
        belief, weight = work.belief[lane], block.weight[lane]
        shift += weight * (belief - llr)  # measured from the LLR, which float32 squares would swamp
        squared_shift += weight * (belief - llr) * (belief - llr)
        chose_right += weight if belief > criterion else f32(0)
        match = match_if_right if belief > criterion else f32(1) - match_if_right
        work.match[lane] += match
        keep = fraction(uniform(work, bits, lane)) * work.match[lane] <= match
        posterior = work.posterior[lane]
        stay, kept_stay, kept_right = work.stay[lane], work.kept_stay[lane], work.kept_right[lane]
        work.kept_stay[lane] = stay if keep else kept_stay
        work.kept_right[lane] = posterior if keep else kept_right
    return shift, squared_shift, chose_right


@inlined
def _conclude(work: Record, block: Record, revealed: int, per_try: Lane) -> tuple[Lane, Lane]:
    """Weigh each run by the choice, and let feedback overrule what it saw."""
    if revealed:
        is_right = f32(revealed > 0)
        for lane in range(LANES):
            work.kept_stay[lane] = f32(1) - abs(is_right - work.was_right[lane])
            work.kept_right[lane] = is_right
    total = squared = f32(0)
    for lane in range(LANES):
        weight = max(block.weight[lane] * work.match[lane] * per_try, f32(LEAST_WEIGHT))
        block.weight[lane], block.was_right[lane] = weight, work.kept_right[lane]
        total += weight
        squared += weight * weight
    return total, squared


@compiled
def _resample(work: Record, blocks: NDArray[Any], into: NDArray[Any], total: float) -> None:
    """Systematic resampling of whole runs."""
    runs = len(blocks) * LANES
    offset, parent, reached = random_fraction(work), 0, np.float64(blocks[0].weight[0])
    for run in range(runs):
        while reached < (run + offset) * total / runs and parent < runs - 1:
            parent += 1
            reached += blocks[parent // LANES].weight[parent % LANES]
        source, target = blocks[parent // LANES], into[run // LANES]
        for slot in range(len(source.bank)):
            target.bank[slot, run % LANES] = source.bank[slot, parent % LANES]
        target.was_right[run % LANES], target.weight[run % LANES] = source.was_right[parent % LANES], 1
