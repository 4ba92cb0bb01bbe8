"""Pairwise coalescence times along a locus, from a hidden Markov model of two haplotypes' differences.

Time is in units of the mean within populations. A window is a fixed number of segregating sites, so gaps, filters and
changes in the mutation rate are not mistaken for recent coalescences; the recombination probability follows its length.
"""

from typing import NamedTuple

import numpy as np

from admixscope.compiled import kernel, vector_kernel
from admixscope.data.arrays import Bools, Floats, Ints
from admixscope.data.haplotypes import MISSING

TIMES = np.geomspace(0.03, 3, 8)
# The expected differences in a window between two haplotypes of one population.
DIFFERENCES_PER_WINDOW = 0.6
_MAX_SITES_PER_WINDOW = 200
# A window's length is capped at this multiple of the median.
_MAX_RELATIVE_LENGTH = 8
_RECOMBINATIONS_PER_MUTATION = 0.7
# The differences at time T are proportional to T / (1 + this × T), since a window has a fixed number of sites.
_SATURATION = 0.1
_LANES = 64


class Windows(NamedTuple):
    """`first_site` has a final entry for the end, and `length` is relative to the mean window."""

    first_site: Ints
    length: Floats
    expected_differences: float


def build_windows(position: Floats, diversity: float) -> Windows:
    """`diversity` is the proportion of these sites at which two haplotypes of one population differ."""
    site_count = int(np.clip(round(DIFFERENCES_PER_WINDOW / diversity), 1, _MAX_SITES_PER_WINDOW))
    first_site = np.r_[np.arange(0, max(len(position) - site_count // 2, 1), site_count), len(position)]
    length = np.diff(np.r_[position[0], (position[1:] + position[:-1]) / 2, position[-1]][first_site])
    length = np.minimum(length, _MAX_RELATIVE_LENGTH * np.median(length)) + 1e-12
    return Windows(first_site, length / length.mean(), site_count * diversity)


def compute_posterior_means(alleles: Ints, windows: Windows, values: Floats, segment: Ints, pairs: Ints) -> Floats:
    """Return posterior means of functions of the time, summed over windows by length: (segments, functions, pairs).

    Args:
        alleles: Shape (sites, haplotypes).
        values: Shape (functions, `TIMES`).
        segment: The segment of each window; -1 for none.
        pairs: Shape (2, pairs), of haplotypes.
    """
    edges = np.r_[0, np.sqrt(TIMES[1:] * TIMES[:-1]), np.inf]
    prior = -np.diff(np.exp(-edges))
    rate = windows.expected_differences * TIMES / (1 + _SATURATION * TIMES)
    emission = np.exp(-rate) * rate ** np.arange(4)[:, None]
    distance = np.r_[0, windows.length[1:] + windows.length[:-1]] / 2
    leave_probability = -np.expm1(
        -np.outer(0.5 + distance / 2, TIMES) * _RECOMBINATIONS_PER_MUTATION * windows.expected_differences
    )
    arrival_distribution = prior * TIMES / (prior @ TIMES)
    output = np.zeros((segment.max() + 1, len(values), pairs.shape[1]), dtype=np.float32)
    tables = [
        np.ascontiguousarray(t, dtype=np.float32)
        for t in (prior, arrival_distribution, leave_probability, emission, values, windows.length)
    ]
    site_counts = np.diff(windows.first_site).astype(np.float32)
    derived, called = np.zeros((2, len(site_counts), -(-int(site_counts.max()) // 32), alleles.shape[1]), np.uint32)
    _pack_windows(np.ascontiguousarray(alleles > 0), windows.first_site, derived)
    _pack_windows(np.ascontiguousarray(alleles != MISSING), windows.first_site, called)
    is_uniform, pairs = called.min(axis=2) == called.max(axis=2), np.ascontiguousarray(pairs)
    _run_forward_backward(derived, called, is_uniform, site_counts, pairs, segment, output, *tables)
    return output


@kernel
def _pack_windows(bits: Ints, first_site: Ints, packed: Ints) -> None:
    """Pack `bits`, of shape (sites, haplotypes), into the uint32 zeros `packed` (windows, words, haplotypes)."""
    for window in range(len(packed)):
        for index in range(first_site[window + 1] - first_site[window]):
            for haplotype in range(bits.shape[1]):
                packed[window, index // 32, haplotype] |= bits[first_site[window] + index, haplotype] << (index % 32)


@vector_kernel
def _count_bits(word: int) -> int:
    word = word - ((word >> 1) & 0x55555555)
    word = (word & 0x33333333) + ((word >> 2) & 0x33333333)
    return (((word + (word >> 4)) & 0x0F0F0F0F) * 0x01010101 >> 24) & 0xFF


@vector_kernel
def _run_forward_backward(
    derived: Ints,
    called: Ints,
    is_uniform: Bools,
    site_counts: Floats,
    pairs: Ints,
    segment: Ints,
    output: Floats,
    prior: Floats,
    arrival_distribution: Floats,
    leave_probability: Floats,
    emission: Floats,
    values: Floats,
    length: Floats,
) -> None:
    """Run the forward-backward algorithm for `_LANES` pairs at once, and fill `output` (segments, functions, pairs).

    `derived` and `called` come from `_pack_windows`, and `is_uniform` (windows, words) says where all haplotypes have
    the same `called`. A recombination, of probability `leave_probability` (windows, states), draws a new state from
    `arrival_distribution`. `emission` (4, states) is the likelihood of 0, 1, 2 and more differences. `site_counts`,
    `segment` and `length` have one entry per window.
    """
    window_count, state_count, one = len(derived), len(prior), np.float32(1)
    shape = window_count, state_count, _LANES
    forward, emitted = np.empty(shape, np.float32), np.empty(shape, np.float32)
    message = np.empty((state_count, _LANES), np.float32)
    scratch = np.empty((4, _LANES), np.float32)
    differences, compared, total, recombined = scratch[0], scratch[1], scratch[2], scratch[3]
    sums = np.empty((output.shape[0], output.shape[1], _LANES), np.float32)
    for first in range(0, pairs.shape[1], _LANES):
        lane_count = min(_LANES, pairs.shape[1] - first)
        for state in range(state_count):
            message[state] = prior[state]
        for window in range(window_count):
            scratch[:] = 0
            for word in range(derived.shape[1]):
                bits, called_bits = derived[window, word], called[window, word]
                if is_uniform[window, word]:
                    called_count = np.float32(_count_bits(called_bits[0]))
                    for lane in range(lane_count):
                        compared[lane] += called_count
                        differences[lane] += _count_bits(bits[pairs[0, first + lane]] ^ bits[pairs[1, first + lane]])
                    continue
                for lane in range(lane_count):
                    a, b = pairs[0, first + lane], pairs[1, first + lane]
                    differences[lane] += _count_bits((bits[a] ^ bits[b]) & called_bits[a] & called_bits[b])
                    compared[lane] += _count_bits(called_bits[a] & called_bits[b])
            for state in range(state_count):
                leave = leave_probability[window, state]
                for lane in range(_LANES):
                    recombined[lane] += message[state, lane] * leave
            for state in range(state_count):
                none, once, twice, more = emission[0, state], emission[1, state], emission[2, state], emission[3, state]
                stay, arrival, per_site = (
                    one - leave_probability[window, state],
                    arrival_distribution[state],
                    one / site_counts[window],
                )
                for lane in range(_LANES):
                    count = differences[lane]
                    likelihood = once if count < 2 else twice if count < 3 else more
                    likelihood = one - compared[lane] * per_site * (one - none) if count < 1 else likelihood
                    emitted[window, state, lane] = likelihood
                    value = likelihood * (message[state, lane] * stay + recombined[lane] * arrival)
                    message[state, lane] = value
                    total[lane] += value
            for lane in range(_LANES):
                total[lane] = one / total[lane]
            for state in range(state_count):
                for lane in range(_LANES):
                    message[state, lane] *= total[lane]
                    forward[window, state, lane] = message[state, lane]
                    emitted[window, state, lane] *= total[lane]
        message[:], sums[:] = 1, 0
        for window in range(window_count - 1, -1, -1):
            if segment[window] >= 0:
                for function in range(len(values)):
                    target = sums[segment[window], function]
                    for state in range(state_count):
                        weight = values[function, state] * length[window]
                        for lane in range(_LANES):
                            target[lane] += weight * forward[window, state, lane] * message[state, lane]
            recombined[:] = 0
            for state in range(state_count):
                for lane in range(_LANES):
                    message[state, lane] *= emitted[window, state, lane]
                    recombined[lane] += message[state, lane] * arrival_distribution[state]
            for state in range(state_count):
                leave = leave_probability[window, state]
                for lane in range(_LANES):
                    message[state, lane] += leave * (recombined[lane] - message[state, lane])
        for index in range(output.shape[0]):
            for function in range(output.shape[1]):
                for lane in range(lane_count):
                    output[index, function, first + lane] = sums[index, function, lane]
