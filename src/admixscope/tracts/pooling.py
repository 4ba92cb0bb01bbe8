"""Calls in which several ancestries count as one."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from admixscope.data.calling_calibration import CallingCalibration, ChromosomeCalibration
from admixscope.data.calls import AncestryCalls
from admixscope.data.names import fold_name


def format_pool_name(ancestries: Sequence[str]) -> str:
    return "+".join(ancestries)


def pool_ancestries(calls: AncestryCalls, pools: Sequence[Sequence[str]]) -> AncestryCalls:
    """Return `calls` with the ancestries of each of `pools` summed, at the index of the first of them."""
    pool_names = {fold_name(ancestry): format_pool_name(pool) for pool in pools for ancestry in pool}
    new_names = [pool_names.get(fold_name(ancestry), ancestry) for ancestry in calls.ancestries]
    ancestries = tuple(dict.fromkeys(new_names))
    new_indices = np.array([ancestries.index(name) for name in new_names])
    membership, mixed_shares = np.eye(len(ancestries))[new_indices], calls.shares[len(new_indices) :]
    states = np.r_[new_indices, len(ancestries) + np.arange(len(mixed_shares))]
    calibration = None
    if calls.calibration is not None:
        order = [calls.ancestries.index(name) for name in calls.calibration.ancestries]
        sums = membership[order]
        # A pool's row of the confusion matrix is the mean of its ancestries' rows, weighted by their proportions.
        weights = sums.T * (calls.compute_proportions()[order] + 1e-9)
        weights /= np.maximum(weights.sum(axis=1, keepdims=True), 1e-300)
        loci = {
            chrom: ChromosomeCalibration(
                locus.position_bp,
                weights @ locus.confusion @ sums,
                np.sqrt(weights**2 @ locus.standard_error**2 @ sums),
            )
            for chrom, locus in calls.calibration.chromosomes.items()
        }
        calibration = CallingCalibration(ancestries, loci)
    return replace(
        calls,
        ancestries=ancestries,
        codes=(),
        shares=np.vstack([np.eye(len(ancestries)), (mixed_shares @ membership).clip(0, 1)]),
        chromosomes={
            chrom: replace(tracts, state=states.astype(tracts.state.dtype)[tracts.state])
            for chrom, tracts in calls.chromosomes.items()
        },
        calibration=calibration,
    )
