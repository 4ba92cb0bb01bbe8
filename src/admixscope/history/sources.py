"""The ancestries that an analysis takes as sources: the common ones, pooled where the calls hardly distinguish them."""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from admixscope.data.arrays import Floats
from admixscope.history.ancestry_decay import INITIAL_DECAY
from admixscope.history.variogram import measure_variogram
from admixscope.tracts.mapped_calls import MappedCalls

# Rarer ancestries, and those beyond the commonest few, are not modelled.
MIN_SOURCE_PROPORTION, MAX_SOURCES = 0.005, 6
# Two sources are merged if their probabilities lack this fraction of the variance between them.
_MAX_UNCERTAINTY = 0.65
_MAX_INDIVIDUALS = 200


def select_sources(autosomes: MappedCalls, proportions: Floats) -> Floats:
    """Return shape (ancestries, sources): 1 where an ancestry belongs to a source. Pooling leaves two or more."""
    commonest = np.argsort(-proportions, kind="stable")[:MAX_SOURCES]
    membership = np.eye(len(proportions))[:, np.sort(commonest[proportions[commonest] >= MIN_SOURCE_PROPORTION])]
    while membership.shape[1] > 2 and not autosomes.calls.hard:
        state_weights = autosomes.calls.shares @ membership
        variogram = measure_variogram(autosomes, state_weights, INITIAL_DECAY, max_individuals=_MAX_INDIVIDUALS)
        if not variogram.uncertainty.max() >= _MAX_UNCERTAINTY:
            break
        first, second = variogram.pairs[variogram.uncertainty.argmax()]
        membership[:, first] += membership[:, second]
        membership = np.delete(membership, second, axis=1)
    return membership


def list_source_ancestries(ancestries: Sequence[str], membership: Floats) -> list[list[str]]:
    return [list(compress(ancestries, column)) for column in membership.T]
