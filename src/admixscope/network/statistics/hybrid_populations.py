"""Populations that are more heterozygous than random mating allows, such as a sample of F1 hybrids.

At every site (p - a)(p - b) is at least -(a - b)² / 4, so f3(P; A, B) is at least -f2(A, B) / 4 for any populations.
An F1 of A and B, whose two alleles are not independent draws, gives twice that. No network can fit it, and a search
would add spurious admixtures.
"""

import itertools
from dataclasses import replace

import numpy as np

from admixscope.data.counts import Counts, FrequencyCounts, TimeCounts
from admixscope.network.statistics.blocks import MIN_BLOCKS_FOR_FIT

_MAX_P_VALUE = 0.01
# The excess over the bound must reach these fractions of f2(A, B) and of the population's diversity. One F1 has an
# excess of f2 / 4, and two have f2 / 12.
_MIN_FRACTION_OF_F2, _MIN_FRACTION_OF_DIVERSITY = 1 / 16, 0.02


def omit_hybrid_diversity(counts: Counts) -> Counts:
    """Return `counts` without the values within each such population, and with a warning that names it."""
    if not isinstance(counts, TimeCounts | FrequencyCounts) or not (parents := _find_hybrid_parents(counts)):
        return counts
    sums, weights, indices = counts.sums.copy(), counts.weights.copy(), list(parents)
    sums[..., indices, indices] = weights[..., indices, indices] = 0
    names = counts.populations
    warnings = [
        f"{names[hybrid]} is more heterozygous than random mating allows, as F1 hybrids of {names[first]} and "
        f"{names[second]} or a contaminated sample would be. Its own diversity was left out of the fit."
        for hybrid, (first, second) in parents.items()
    ]
    return replace(counts, sums=sums, weights=weights, warnings=tuple(dict.fromkeys([*counts.warnings, *warnings])))


def _find_hybrid_parents(counts: Counts) -> dict[int, tuple[int, int]]:
    """Return, by the index of each population that breaks the bound, the pair with which it does so most."""
    from scipy.special import stdtrit

    block_count, count = len(counts.sums), len(counts.populations)
    if block_count < MIN_BLOCKS_FOR_FIT or count < 3:
        return {}
    sums, weights = counts.sums[:, 0], counts.weights[:, 0]
    with np.errstate(invalid="ignore", divide="ignore"):
        # The mean differences over all blocks, and then without each block.
        distance = np.concatenate([sums.sum(axis=0)[None], sums.sum(axis=0) - sums])
        distance /= np.concatenate([weights.sum(axis=0)[None], weights.sum(axis=0) - weights])
    diversity = distance.diagonal(axis1=1, axis2=2)
    f2 = distance - (diversity[:, :, None] + diversity[:, None]) / 2
    first, second = np.array(list(itertools.combinations(range(count), 2))).T
    critical_t = -stdtrit(block_count - 1, _MAX_P_VALUE / (len(first) * (count - 2)))
    parents = {}
    for index in range(count):
        pair_f2 = f2[:, first, second]
        excess = pair_f2 / 4 - (f2[:, index, first] + f2[:, index, second]) / 2
        standard_error = np.sqrt(block_count - 1) * excess[1:].std(axis=0)
        min_excess = np.maximum(_MIN_FRACTION_OF_F2 * pair_f2[0], _MIN_FRACTION_OF_DIVERSITY * diversity[0, index])
        is_broken = (excess[0] > np.maximum(min_excess, critical_t * standard_error)) & (pair_f2[0] > 0)
        if is_broken.any():
            pair = np.where(is_broken, excess[0], 0).argmax()
            parents[index] = int(first[pair]), int(second[pair])
    return parents
