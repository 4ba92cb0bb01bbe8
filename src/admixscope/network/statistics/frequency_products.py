"""From allele counts by site to the sums of `AlleleSums`, and the test for ascertained SNPs."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from admixscope.compiled import kernel
from admixscope.data.allele_sums import PairTerm
from admixscope.data.arrays import Bools, Floats, Ints
from admixscope.network.statistics.allele_counting import SiteCounts

# SNPs count as ascertained below these ratios of singletons to their expectation: overall, and in any one population.
MIN_SINGLETON_RATIO = 0.5
_MIN_POPULATION_SINGLETON_RATIO = 0.05
_MIN_EXPECTED_SINGLETONS = 50
# Below this ratio the SNPs count as filtered by their frequency in all samples. A panel leaves its own singletons.
MAX_FILTERED_SINGLETON_RATIO = 0.1


class SiteSums(NamedTuple):
    """The sums over some sites. The site sets are `AlleleSums.pairwise` and `AlleleSums.complete`.

    Attributes:
        terms: Shape (segments, site sets, `PairTerm`, populations, populations).
        variable_sites: Shape (segments, site sets).
        singletons: Shape (site sets, 2, populations + 1): observed and expected, in each population and overall.
    """

    terms: Floats
    variable_sites: Floats
    singletons: Floats


def find_variable_sites(counts: SiteCounts) -> Bools:
    alternative = counts.alternative.sum(axis=1)
    return (alternative > 0) & (alternative < counts.called.sum(axis=1))


def sum_site_products(counts: SiteCounts, segments: Sequence[slice], is_active: Bools) -> SiteSums:
    """Sum each segment of sites. A site is complete if every population in `is_active` has a call."""
    alternative, called = counts.alternative.astype(float), counts.called.astype(float)
    is_called, frequency = called > 0, alternative / np.maximum(called, 1)
    differences, pairs = alternative * (called - alternative), called * (called - 1) / 2
    outbred_pairs = pairs - counts.individual_pairs
    heterozygosity = differences / np.maximum(pairs, 1)
    outbred = (differences - counts.individual_differences) / np.maximum(outbred_pairs, 1)
    # Each `PairTerm` but the control ones is the product of one of these factors with the call indicator.
    factors = np.hstack([frequency, is_called, heterozygosity, pairs > 0, outbred, outbred_pairs > 0])
    is_variable, is_complete = find_variable_sites(counts), is_called[:, is_active].all(axis=1)

    population_count = len(is_active)
    terms = np.empty((len(segments), 2, len(PairTerm), population_count, population_count))
    variable_sites = np.empty((len(segments), 2))
    for index, segment in enumerate(segments):
        rows = np.arange(segment.start, segment.stop)
        terms[index] = _sum_pair_terms(factors[segment], counts, rows)
        variable_sites[index] = is_variable[segment].sum()
        if not is_complete[segment].all():
            rows = rows[is_complete[segment]]
            terms[index, 1] = _sum_pair_terms(factors[rows], counts, rows)
            variable_sites[index, 1] = is_variable[rows].sum()
    singletons = count_singletons(counts, np.array([np.ones_like(is_complete), is_complete]))
    return SiteSums(terms, variable_sites, singletons)


def _sum_pair_terms(factors: Floats, counts: SiteCounts, rows: Ints) -> Floats:
    population_count = counts.called.shape[1]
    frequency, is_called = factors[:, :population_count], factors[:, population_count : 2 * population_count]
    terms = np.empty((len(PairTerm), population_count, population_count))
    terms[: PairTerm.CONTROL_CALLED] = (factors.T @ is_called).reshape(-1, population_count, population_count)
    terms[PairTerm.DIFFERENCE] += terms[PairTerm.DIFFERENCE].T - 2 * (frequency.T @ frequency)
    np.fill_diagonal(terms[PairTerm.DIFFERENCE], terms[PairTerm.HETEROZYGOSITY].diagonal())
    np.fill_diagonal(terms[PairTerm.SITES], terms[PairTerm.HETEROZYGOSITY_SITES].diagonal())
    control_counts = np.zeros((2, population_count, population_count), np.int32)
    common_count = _count_control_sites(counts.alternative, counts.called, rows, control_counts)
    terms[PairTerm.CONTROL_CALLED :] = control_counts + common_count
    return terms


@kernel
def _count_control_sites(alternative: Ints, called: Ints, rows: Ints, totals: Ints) -> int:
    """Add `CONTROL_CALLED` and `CONTROL_SITES` for these rows of the counts (sites, populations) to `totals`.

    Return the number of sites that count for every pair, which `totals` omits.
    """
    population_count = called.shape[1]
    flags = np.empty((3, population_count), np.int32)
    has_one, has_zero, has_call = flags[0], flags[1], flags[2]
    everywhere = 0
    for row in rows:
        one_count = zero_count = pair_count = 0
        for a in range(population_count):
            has_one[a], has_zero[a] = alternative[row, a] > 0, called[row, a] > alternative[row, a]
            has_call[a] = called[row, a] > 0
            one_count, zero_count = one_count + has_one[a], zero_count + has_zero[a]
            pair_count += called[row, a] > 1
        if min(one_count, zero_count) > 2 and pair_count == population_count:
            everywhere += 1
        elif one_count and zero_count:
            for a in range(population_count):
                other_ones, other_zeros = np.int32(one_count - has_one[a]), np.int32(zero_count - has_zero[a])
                is_called, called_row, site_row = has_call[a], totals[0, a], totals[1, a]
                called_diagonal, site_diagonal = called_row[a], site_row[a]
                for b in range(population_count):
                    varies = (other_ones > has_one[b]) & (other_zeros > has_zero[b])
                    called_row[b] += varies & is_called & has_call[b]
                    site_row[b] += varies
                varies = (other_ones > 0) & (other_zeros > 0)
                called_row[a], site_row[a] = called_diagonal + (varies & (called[row, a] > 1)), site_diagonal + varies
    return everywhere


def count_singletons(counts: SiteCounts, site_sets: Bools) -> Floats:
    """Return `SiteSums.singletons`. `site_sets` has shape (site sets, sites).

    Among n alleles of a neutral population a proportion n / (n - 1) / (1 + 1/2 + ... + 1/(n - 1)) of the SNPs are
    singletons, and each allele carries about heterozygosity / n of them per site. Fixed differences between
    populations are no evidence, and do not count.
    """
    from scipy.special import digamma

    alternative, called = counts.alternative.sum(axis=1), counts.called.sum(axis=1)
    is_singleton = np.minimum(alternative, called - alternative) == 1
    minor = np.where((alternative == 1)[:, None], counts.alternative, counts.called - counts.alternative)
    size = np.maximum(called, 2)
    proportion = np.minimum(size / (size - 1) / (digamma(size) + np.euler_gamma), 1)
    # The heterozygosity of each population, times its number of called alleles.
    diversity = 2.0 * counts.alternative * (counts.called - counts.alternative) / np.maximum(counts.called - 1, 1)
    is_informative = is_singleton | diversity.any(axis=1)
    observed = np.column_stack([(site_sets & is_singleton) @ minor.astype(float), site_sets @ (is_singleton * 1.0)])
    expected = (site_sets / size) @ diversity, site_sets @ (proportion * is_informative)
    return np.stack([observed, np.column_stack(expected)], axis=1)


def assess_ascertainment(singletons: Floats) -> tuple[float, bool]:
    """Return `PairSums.singleton_ratio` and `PairSums.is_ascertained` from one site set of `SiteSums.singletons`."""
    observed, expected = singletons
    ratio = observed / np.maximum(expected, 1e-9)
    thresholds = np.r_[np.full(len(ratio) - 1, _MIN_POPULATION_SINGLETON_RATIO), MIN_SINGLETON_RATIO]
    return float(ratio[-1]), bool(((ratio < thresholds) & (expected >= _MIN_EXPECTED_SINGLETONS)).any())


def permits_haplotype_statistics(singleton_ratio: float, is_ascertained: bool) -> bool:
    """Return False for SNPs from a panel, but not for a frequency filter, which treats all populations alike."""
    return not is_ascertained or singleton_ratio < MAX_FILTERED_SINGLETON_RATIO


def sum_quartet_products(counts: SiteCounts) -> Floats:
    """Return the sums of `AlleleSums.quartets` for each two pairs a <= b, of shape (3, pairs, pairs)."""
    a, b = np.triu_indices(counts.called.shape[1])
    is_called = counts.called.T > 0
    frequency = counts.alternative.T / np.maximum(counts.called.T, 1)
    is_variable, is_complete = find_variable_sites(counts), is_called.all(axis=0)

    complete = frequency[:, is_complete]
    contrasts = np.eye(len(frequency))[a] - np.eye(len(frequency))[b]
    numerator = contrasts @ (complete @ complete.T) @ contrasts.T
    partial, partial_called = frequency.compress(~is_complete, axis=1), is_called.compress(~is_complete, axis=1)
    has_pair = partial_called[a] & partial_called[b]
    difference, indicator = (partial[a] - partial[b]) * has_pair, has_pair.astype(np.float32)

    # Single precision halves the cost of the largest product, and its relative error is below 1e-6.
    ones, zeros = (
        np.ascontiguousarray(array[:, is_variable], np.float32) for array in (frequency, is_called - frequency)
    )
    mismatch = ones[a] * zeros[b] + ones[b] * zeros[a]
    site_count = (indicator @ indicator.T).astype(float) + is_complete.sum()
    return np.array([numerator + difference @ difference.T, mismatch @ mismatch.T, site_count])


def expand_quartets(products: Floats, population_count: int) -> Floats:
    """Return `AlleleSums.quartets` from the total of `sum_quartet_products`."""
    a, b = np.triu_indices(population_count)
    pair_index = np.empty((population_count, population_count), int)
    pair_index[a, b] = pair_index[b, a] = np.arange(len(a))
    quartets = products[:, pair_index[:, :, None, None], pair_index]
    sign = np.sign(np.subtract.outer(np.arange(population_count), np.arange(population_count)))
    quartets[0] *= np.multiply.outer(sign, sign)
    return quartets
