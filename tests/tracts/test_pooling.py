from dataclasses import replace

import numpy as np
import pytest
from helpers import simulate_calls
from hypothesis import given
from hypothesis import strategies as st

from admixscope import Scenario
from admixscope.data.calling_calibration import CallingCalibration, ChromosomeCalibration
from admixscope.tracts.mapped_calls import MappedCalls
from admixscope.tracts.pooling import pool_ancestries


@pytest.fixture(scope="module")
def hard_calls():
    return simulate_calls(Scenario(sources=tuple("ABCD"), proportions=(0.3, 0.3, 0.2), haplotypes=20))


@given(seed=st.integers(0, 1000), pool=st.lists(st.sampled_from("ABCD"), min_size=2, max_size=3, unique=True))
def test_a_pool_has_the_corrected_frequency_of_the_sum_of_its_ancestries(hard_calls, seed, pool):
    rng = np.random.default_rng(seed)
    ((chrom, tracts),) = hard_calls.chromosomes.items()
    confusion = 0.7 * np.eye(4) + 0.3 * rng.dirichlet(np.ones(4), (5, 4))
    loci = ChromosomeCalibration(np.linspace(*tracts.span_bp, 5).astype(int), confusion, 0.02 * rng.random((5, 4, 4)))
    calls = replace(
        hard_calls,
        shares=np.vstack([np.eye(4), rng.dirichlet(np.ones(4), 6)]),
        chromosomes={chrom: replace(tracts, state=rng.integers(0, 10, len(tracts.state), tracts.state.dtype))},
        calibration=CallingCalibration(tuple("DBAC"), {chrom: loci}),
    )
    pooled = pool_ancestries(calls, [pool])
    assert len(pooled.ancestries) == 5 - len(pool)
    summed_shares = calls.shares[:, ["ABCD".index(name) for name in pool]].sum(axis=1)
    pooled_shares = pooled.shares[:, pooled.ancestry_index("+".join(pool))].copy()
    expected = MappedCalls(calls, calls.genetic_map).compute_profile(chrom, summed_shares, 1.0)
    profile = MappedCalls(pooled, calls.genetic_map).compute_profile(chrom, pooled_shares, 1.0)
    assert profile.frequency == pytest.approx(expected.frequency, abs=1e-6)
    assert profile.bias_variance == pytest.approx(expected.bias_variance, abs=1e-8)
