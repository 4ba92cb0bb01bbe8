"""Calls aligned to a genetic map, and their values on a grid of genetic positions."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from admixscope.compiled import kernel
from admixscope.data.arrays import Bools, Floats, Ints
from admixscope.data.calls import AncestryCalls, Tracts
from admixscope.data.genetic_map import GeneticMap, normalise_chromosome
from admixscope.tracts.calling_bias import CallingBias
from admixscope.tracts.sex_chromosomes import drop_duplicate_copies, find_sex_chromosomes

# The frequency is not used where the call count is below this fraction of its median.
MIN_CALL_RATE = 0.3


class Profile(NamedTuple):
    """One ancestry at evenly spaced genetic positions of one chromosome.

    `called` counts the chromosome copies with a call, and is 0 where masked. `junctions` counts the changes into or
    out of the ancestry since the point before. `bias_variance` is the error variance of the correction of `frequency`
    for measured calling bias.
    """

    chrom: str
    position_cm: Floats
    position_bp: Floats
    frequency: Floats
    called: Floats
    junctions: Floats
    bias_variance: Floats | float = 0.0


@dataclass(frozen=True, eq=False)
class MappedCalls:
    """Calls with their genetic map.

    Attributes:
        mask: By `normalise_chromosome`, the (start, end) rows of 0-based, half-open regions to leave out.
        specified_sex_chromosomes: The sex chromosomes as the calls spell them; None to find them by their names.
    """

    calls: AncestryCalls
    genetic_map: GeneticMap
    mask: Mapping[str, Ints] = field(default_factory=dict)
    specified_sex_chromosomes: tuple[str, ...] | None = None

    def select_chromosomes(self, names: list[str]) -> MappedCalls:
        return replace(self, calls=self.calls.only(names), specified_sex_chromosomes=self.sex_chromosomes)

    @cached_property
    def sex_chromosomes(self) -> tuple[str, ...]:
        """The X or Z chromosomes among the calls' chromosomes."""
        if self.specified_sex_chromosomes is None:
            return find_sex_chromosomes(self.calls.chromosomes)
        return tuple(chrom for chrom in self.specified_sex_chromosomes if chrom in self.calls.chromosomes)

    @cached_property
    def span_cm(self) -> dict[str, Floats]:
        """The ends of each chromosome's called region."""
        return {name: self.genetic_map[name].to_cm(t.span_bp) for name, t in self.calls.chromosomes.items()}

    def compute_grid(self, chrom: str, step_cm: float) -> tuple[Floats, Floats]:
        """The midpoints of the bins along the called region, in centimorgans and in 0-based base pairs."""
        first, last = self.span_cm[chrom]
        count = max(1, round((last - first) / step_cm))
        position_cm = (first + last) / 2 + step_cm * (np.arange(count) - (count - 1) / 2)
        start, end = self.calls.chromosomes[chrom].span_bp
        return position_cm, self.genetic_map[chrom].to_bp(position_cm).clip(start, end - 1)

    def is_masked(self, chrom: str, position_bp: Floats) -> Bools:
        regions = self.mask.get(normalise_chromosome(chrom))
        if regions is None:
            return np.zeros(len(position_bp), dtype=bool)
        start_counts, end_counts = (np.searchsorted(np.sort(ends), position_bp, side="right") for ends in regions.T)
        return start_counts > end_counts

    def compute_profile(self, chrom: str, shares: Floats, step_cm: float) -> Profile:
        """`shares` has the ancestry's proportion in each state of the calls. Measured calling bias is subtracted."""
        position_cm, position_bp = self.compute_grid(chrom, step_cm)
        means, called, junctions = self._summarise(chrom, shares, position_bp)
        called[self.is_masked(chrom, position_bp)] = 0
        profile = Profile(chrom, position_cm, position_bp, means, called, junctions)
        calibration = self.calls.calibration
        if calibration is None or chrom not in calibration.chromosomes:
            return profile
        ancestry_shares = shares[[self.calls.ancestries.index(name) for name in calibration.ancestries]]
        bias, variance = self._calling_bias.estimate(chrom, ancestry_shares, position_bp, means)
        return profile._replace(frequency=(means - bias).clip(0, 1), bias_variance=variance)

    def compute_means(self, chrom: str, state_values: Floats, position_bp: Floats) -> Floats:
        """Return the mean of `state_values`, which lie between 0 and 1, over the calls at each position."""
        return self._summarise(chrom, state_values, position_bp)[0]

    def compute_call_rates(self, chrom: str, position_bp: Floats) -> Floats:
        """Return the proportion of the chromosome's haplotypes with a call at each position, masked or not."""
        called = self._summarise(chrom, np.zeros(len(self.calls.shares)), position_bp)[1]
        return called / self.count_haplotypes(chrom)

    def count_haplotypes(self, chrom: str) -> int:
        """Return the number of chromosome copies with any call on `chrom`."""
        return int(self._row_weights[self.calls.chromosomes[chrom].called_rows].sum())

    @cached_property
    def _row_weights(self) -> Floats:
        return self.calls.row_ploidies.astype(float)

    @cached_property
    def _calling_bias(self) -> CallingBias:
        return CallingBias.from_calls(self.calls)

    def _summarise(self, chrom: str, state_values: Floats, position_bp: Floats) -> tuple[Floats, Floats, Floats]:
        tracts = self.calls.chromosomes[chrom]
        sums = np.zeros((3, len(position_bp) + 1))
        runs = tracts.offsets, tracts.start_bp, tracts.end_bp, tracts.state
        _accumulate_profile(*runs, state_values, self._row_weights, position_bp, sums)
        total, called = sums[:2, :-1].cumsum(axis=1)
        return (total / np.maximum(called, 1)).clip(0, 1), called, sums[2, :-1]


def get_states_at(tracts: Tracts, rows: Ints, position_bp: Floats) -> Ints:
    """Shape (rows, positions): the state at each of the increasing `position_bp`, or -1 where there is no call."""
    positions = np.asarray(position_bp, dtype=float)
    states = np.full((len(rows), len(positions)), -1, np.int32)
    _look_up_states(tracts.offsets, tracts.start_bp, tracts.end_bp, tracts.state, rows, positions, states)
    return states


def select_evenly(count: int, max_count: int) -> Ints:
    """At most `max_count` of the indices below `count`, spread evenly."""
    return np.arange(min(count, max_count)) * count // min(count, max_count)


def group_rows_by_individual(calls: AncestryCalls) -> dict[str, list[int]]:
    rows = defaultdict(list)
    for row, individual in enumerate(calls.individuals):
        rows[individual].append(row)
    return rows


def drop_duplicate_x(calls: AncestryCalls) -> tuple[AncestryCalls, int]:
    """Apply `drop_duplicate_copies` to the chromosomes that have the name of a sex chromosome."""
    return drop_duplicate_copies(calls, find_sex_chromosomes(calls.chromosomes))


@kernel
def _accumulate_profile(
    offsets: Ints, start: Ints, end: Ints, state: Ints, shares: Floats, weights: Floats, points: Floats, sums: Floats
) -> None:
    """Add to `sums` (3, points + 1) the increments of the ancestry and of the called copies, and the junctions."""
    total, called, junctions = sums[0], sums[1], sums[2]
    for row in range(len(offsets) - 1):
        last = 0
        for tract in range(offsets[row], offsets[row + 1]):
            share, has_previous = shares[state[tract]], tract > offsets[row]
            first = last if has_previous and start[tract] == end[tract - 1] else np.searchsorted(points, start[tract])
            if has_previous:
                junctions[(last + first) // 2] += abs(share - shares[state[tract - 1]])
            last = np.searchsorted(points, end[tract])
            total[first] += weights[row] * share
            total[last] -= weights[row] * share
            called[first] += weights[row]
            called[last] -= weights[row]


@kernel
def _look_up_states(
    offsets: Ints, start: Ints, end: Ints, state: Ints, rows: Ints, points: Floats, states: Ints
) -> None:
    """Fill `states` (rows, points), by merging each row's tracts with the sorted `points` (bp)."""
    for index, row in enumerate(rows):
        point = 0
        for tract in range(offsets[row], offsets[row + 1]):
            while point < len(points) and points[point] < end[tract]:
                if points[point] >= start[tract]:
                    states[index, point] = state[tract]
                point += 1
