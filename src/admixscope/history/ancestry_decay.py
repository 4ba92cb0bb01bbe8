"""The effective age of an admixture, from the autocovariance of each individual's ancestry along the chromosomes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from admixscope.compiled import vector_kernel
from admixscope.data.arrays import Floats, Ints
from admixscope.errors import DataError
from admixscope.history.dosages import MIN_INDIVIDUALS_FOR_LOCAL_MEAN, compute_mean_proportions
from admixscope.tracts.mapped_calls import MappedCalls, Profile, get_states_at, group_rows_by_individual, select_evenly

INITIAL_DECAY = 30
_MAX_GENERATION_MORGANS = 250_000
_MAX_INDIVIDUALS = 200
# A few outlying individuals can hold most of a rare ancestry, and the frequency jumps where their calls are missing.
_MAX_BETWEEN_INDIVIDUAL_FRACTION = 0.25
_MAX_ITERATIONS = 6
# Lags are multiples of a quarter of 1 / decay Morgans.
_LAGS_PER_UNIT = 4
_LAG_COUNT = 8
# The decay is estimated between these lags. Short miscalls add no covariance at the first.
_NEAR_LAG, _FAR_LAG = 1, 4
_DECAY_RANGE = (1.0, 5000.0)


class TractDecay(NamedTuple):
    """The decay of the ancestry autocovariance.

    Attributes:
        decay: The rate per Morgan.
        certainty: As in `NeutralModel`.
        between_individual_fraction: The fraction of the variance that is due to genome-wide ancestry proportions.
    """

    decay: float
    certainty: float
    between_individual_fraction: float


def require_grid_within_limit(genome: MappedCalls, decay: float) -> None:
    """Raise `DataError` if a grid that resolves `decay` over `genome` would not fit in memory."""
    morgans = sum(np.ptp(span) for span in genome.span_cm.values()) / 100
    if decay * morgans > _MAX_GENERATION_MORGANS:
        raise DataError(
            f"generations x Morgans is over {_MAX_GENERATION_MORGANS:,}, more than can be scanned: {decay + 1:,.0f} "
            f"generations and {morgans:,.0f} Morgans",
            remedy="Check the units of the genetic positions.",
        )


def measure_decay(
    genome: MappedCalls, state_weights: Floats, initial_decay: float, neutral_profiles: Sequence[Profile] = ()
) -> TractDecay:
    """Fit an exponential to the autocovariance of each individual's ancestry about the local frequency.

    An individual's two haplotypes are summed, so phase errors have no effect. The lags are rescaled by fixed-point
    iteration until they span about 1 / decay Morgans.

    Args:
        genome: The calls.
        state_weights: Shape (states,): the ancestry's proportion in each state of the calls.
        initial_decay: The starting value, per Morgan.
        neutral_profiles: If given, only the positions at which these profiles have calls are used.
    """
    row_pairs = np.array([(rows[0], rows[-1]) for rows in group_rows_by_individual(genome.calls).values()])
    decay = initial_decay
    for _ in range(_MAX_ITERATIONS):
        require_grid_within_limit(genome, decay)
        step_cm = 100 / _LAGS_PER_UNIT / decay
        covariance, unlinked, certainty = _compute_autocovariance(
            genome, state_weights, row_pairs, step_cm, neutral_profiles
        )
        correlation = (covariance - unlinked) / max(covariance[0] - unlinked, 1e-12)
        if 0.1 < correlation[_FAR_LAG] < correlation[_NEAR_LAG]:
            factor = _LAGS_PER_UNIT * np.log(correlation[_NEAR_LAG] / correlation[_FAR_LAG]) / (_FAR_LAG - _NEAR_LAG)
        else:
            factor = -_LAGS_PER_UNIT * np.log(np.clip(correlation[_NEAR_LAG], 0.02, 0.95))
        decay = float(np.clip(decay * factor, *_DECAY_RANGE))
        if 0.7 < factor < 1.4 or decay in _DECAY_RANGE:
            break
    return TractDecay(decay, certainty, min(unlinked / max(covariance[0], 1e-12), _MAX_BETWEEN_INDIVIDUAL_FRACTION))


def _compute_autocovariance(
    genome: MappedCalls, state_weights: Floats, row_pairs: Ints, step_cm: float, neutral_profiles: Sequence[Profile]
) -> tuple[Floats, float, float]:
    """Return the covariance at each lag, the covariance between chromosomes, and the certainty of the calls."""
    products, pair_counts = np.zeros(_LAG_COUNT), np.zeros(_LAG_COUNT)
    # Row 0 sums the deviations and row 1 the called points: by individual, and as squares over the chromosomes.
    genome_sums, squared_sums = np.zeros((2, len(row_pairs))), np.zeros(2)
    variance_sums = np.zeros(2)
    profiles = {profile.chrom: profile for profile in neutral_profiles}
    genome_mean = -1.0
    if len(row_pairs) < MIN_INDIVIDUALS_FOR_LOCAL_MEAN:
        genome_mean = compute_mean_proportions(genome, np.column_stack([state_weights, 1 - state_weights]))[0]
    for chrom, tracts in genome.calls.chromosomes.items():
        position_cm, position_bp = genome.compute_grid(chrom, step_cm)
        is_usable = ~genome.is_masked(chrom, position_bp)
        if chrom in profiles:
            is_usable &= np.interp(position_cm, profiles[chrom].position_cm, profiles[chrom].called) > 0
        individuals = np.flatnonzero(np.diff(tracts.offsets)[row_pairs].any(axis=1))
        individuals = individuals[select_evenly(len(individuals), _MAX_INDIVIDUALS)]
        states = get_states_at(tracts, row_pairs[individuals].ravel(), position_bp)
        states[:, ~is_usable] = -1
        chromosome_sums = _accumulate_products(states, state_weights, genome_mean, products, pair_counts, variance_sums)
        genome_sums[:, individuals] += chromosome_sums
        squared_sums += (chromosome_sums**2).sum(axis=1)
    unlinked_product, unlinked_count = (genome_sums**2).sum(axis=1) - squared_sums
    unlinked = max(0.0, unlinked_product / unlinked_count) if unlinked_count > 0.5 else 0.0
    certainty = 1.0
    if not genome.calls.hard and variance_sums[1] > 0:
        certainty = float(np.clip(np.sqrt(genome.calls.ploidy * variance_sums[0] / variance_sums[1]), 0.1, 1))
    return products / np.maximum(pair_counts, 1), unlinked, certainty


@vector_kernel
def _accumulate_products(
    states: Ints,
    state_weights: Floats,
    genome_mean: float,
    products: Floats,
    pair_counts: Floats,
    variance_sums: Floats,
) -> Floats:
    """Add one chromosome to `products`, `pair_counts` and `variance_sums`.

    Args:
        states: Shape (2 x individuals, points): the state of each haplotype, or -1 for no call.
        state_weights: Shape (states,).
        genome_mean: The value to use in place of the local frequency, unless it is negative.
        products: Shape (lags,): the sum of the products of deviations from the local frequency.
        pair_counts: Shape (lags,): the number of terms in `products`.
        variance_sums: Shape (2,): the sum of squared deviations, and its expectation for hard calls.

    Returns:
        Shape (2, individuals): the sum of each individual's deviations, and the number of its calls.
    """
    row_count, point_count = states.shape
    frequency, call_count = np.zeros(point_count), np.zeros(point_count)
    for row in range(row_count):
        for point in range(point_count):
            if states[row, point] >= 0:
                frequency[point] += state_weights[states[row, point]]
                call_count[point] += 1
    for point in range(point_count):
        frequency[point] = genome_mean if genome_mean >= 0 else frequency[point] / max(call_count[point], 1.0)
        variance_sums[1] += call_count[point] * frequency[point] * (1 - frequency[point])
    sums = np.zeros((2, row_count // 2))
    for individual in range(row_count // 2):
        deviation, copies = np.zeros(point_count), np.zeros(point_count)
        for row in range(2 * individual, 2 * individual + 2):
            for point in range(point_count):
                if states[row, point] >= 0:
                    difference = state_weights[states[row, point]] - frequency[point]
                    deviation[point] += difference
                    copies[point] += 1
                    variance_sums[0] += difference * difference
                    sums[0, individual] += difference
                    sums[1, individual] += 1
        for lag in range(min(len(products), point_count)):
            product, pair_count = 0.0, 0.0
            for point in range(point_count - lag):
                product += deviation[point] * deviation[point + lag]
                pair_count += copies[point] * copies[point + lag]
            products[lag] += product
            pair_counts[lag] += pair_count
    return sums
