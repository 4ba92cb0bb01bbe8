"""The selection scan: set artefacts aside, fit each ancestry's history, score the genome, and call the peaks."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

import msgspec
import numpy as np

from admixscope.data.arrays import Floats
from admixscope.data.model import Model
from admixscope.data.regions import Gene, Region
from admixscope.data.scan_result import Painting, Peak, Power, RegionTest, ScanResult
from admixscope.errors import DataError, ParameterError
from admixscope.history.chromosome_groups import date_groups
from admixscope.history.cohort import select_autosomes
from admixscope.history.sample_check import check_sample
from admixscope.history.sex_bias import estimate_sex_bias
from admixscope.history.single_pulse import FixedHistoryParameters
from admixscope.history.sources import list_source_ancestries, select_sources
from admixscope.parallel import Runner
from admixscope.provenance import Provenance
from admixscope.selection.baselines import compute_idat, standardise_curves
from admixscope.selection.detector.features import STRIDE
from admixscope.selection.detector.null_distribution import compute_exceedance_probability
from admixscope.selection.scan.artefacts.screening import ScreenedGenome, get_shares, screen_genome
from admixscope.selection.scan.candidate_regions import evaluate_regions
from admixscope.selection.scan.control import MAX_SHARED_P_VALUE, ControlGroup, exclude_shared_peak
from admixscope.selection.scan.covariates import correlate_with_covariates
from admixscope.selection.scan.painting import paint_locus
from admixscope.selection.scan.peaks import PeakContext, call_peaks
from admixscope.selection.scan.power import estimate_power
from admixscope.selection.scan.refit import refit_iteratively
from admixscope.selection.scan.result_assembly import (
    build_chromosome_curves,
    build_history_warnings,
    describe_artefacts,
    measure_masked_length,
    summarise_history,
)
from admixscope.selection.scan.site_detection import AncestryScan, SiteSearch, build_searches, compute_mean_bin_count
from admixscope.tracts.mapped_calls import MappedCalls
from admixscope.tracts.pooling import pool_ancestries

# The neutral chromosomes of each direction: for the first group of chromosomes, and for the sex chromosome.
_SEGMENT_COUNTS = (2048, 1024)
_MAX_CURVE_POINTS = 12_000
_MAX_PAINTED_SITES, _MAX_PAINTED_REGIONS = 6, 12


@dataclass(frozen=True, kw_only=True)
class ScanConfig:
    """The settings of a scan. `ancestries` are indices into the calls' ancestries, and `regions` have names."""

    model: Model
    ancestries: tuple[int, ...]
    fixed_history: FixedHistoryParameters = field(default_factory=FixedHistoryParameters)
    alpha: float = 0.05
    genes: Mapping[str, Sequence[Gene]] = field(default_factory=dict)
    regions: Sequence[tuple[str, Region]] = ()
    may_pool: bool = False
    control: MappedCalls | None = None

    def __post_init__(self) -> None:
        if not 0 < self.alpha < 1:
            raise ParameterError(f"`alpha` must be between 0 and 1, got {self.alpha:g}")
        if self.fixed_history.proportion is not None and len(self.ancestries) != 1:
            raise ParameterError("`proportion` applies to one ancestry", remedy="Name it with `ancestry`.")


class _ScoredGenome(NamedTuple):
    """`step_cm` is that of the stored curves. The peaks are paired with their searches."""

    screened: ScreenedGenome
    scans: list[AncestryScan]
    context: PeakContext
    step_cm: float
    enriched: list[tuple[Peak, SiteSearch]]
    depleted: list[tuple[Peak, SiteSearch]]


def scan_genome(
    genome: MappedCalls, config: ScanConfig, provenance: Provenance, runner: Runner, warnings: Sequence[str] = ()
) -> ScanResult:
    """Scan `genome` for sites at which each ancestry of `config` is enriched or depleted."""
    if len(genome.calls.ancestries) < 2:
        raise DataError(f"every call is {genome.calls.ancestries[0]}", remedy="A scan needs two or more ancestries.")
    if config.regions and not genome.calls.physical:
        raise DataError("`regions` are in base pairs, and the calls have only genetic positions", remedy="Give `map`.")
    runner.report("Fitting the history", 0, None)
    sample = check_sample(genome, config.fixed_history)
    genome, config, pooling_warnings = _pool_confused_ancestries(sample.genome, config)
    warnings = [*warnings, *sample.warnings, *pooling_warnings]
    screened = screen_genome(genome, config.ancestries, config.fixed_history)
    control = ControlGroup.from_calls(config.control, screened) if config.control else None
    shared = list(control.exclusions) if control else []
    while True:
        if shared:
            screened = screen_genome(genome, config.ancestries, config.fixed_history, [*screened.exclusions, *shared])
        scored = _score_genome(genome, screened, control, config, provenance.seed, runner)
        shared = [
            exclude_shared_peak(search, peak)
            for peak, search in scored.enriched + scored.depleted
            if peak.significant and peak.control_p is not None and peak.control_p < MAX_SHARED_P_VALUE
        ]
        if not shared:
            break
    result = _assemble_result(scored, config, provenance, runner, warnings)
    return msgspec.structs.replace(result, groups=sample.groups, paintings=_paint_loci(genome, result, config.genes))


def _pool_confused_ancestries(genome: MappedCalls, config: ScanConfig) -> tuple[MappedCalls, ScanConfig, list[str]]:
    """Pool the ancestries that the calls hardly distinguish, unless the user named those to scan. Add warnings."""
    calls = genome.calls
    if calls.hard or len(calls.ancestries) == 2:
        return genome, config, []
    autosomes = select_autosomes(genome)
    membership = select_sources(autosomes, autosomes.calls.compute_proportions())
    scanned = {calls.ancestries[index] for index in config.ancestries}
    pools = [p for p in list_source_ancestries(calls.ancestries, membership) if len(p) > 1 and scanned.intersection(p)]
    advice = (
        "they are scanned as one. `ancestry` scans one alone."
        if config.may_pool
        else "a site of one may belong to another. Without `ancestry` they are scanned as one."
    )
    warnings = [f"The calls hardly distinguish {' and '.join(pool)}, so {advice}" for pool in pools]
    if pools and config.may_pool:
        genome = replace(genome, calls=pool_ancestries(calls, pools))
        control = config.control and replace(config.control, calls=pool_ancestries(config.control.calls, pools))
        config = replace(config, ancestries=tuple(range(len(genome.calls.ancestries))), control=control)
    return genome, config, warnings


def search_ancestries(screened: ScreenedGenome, config: ScanConfig, seed: int, runner: Runner) -> list[AncestryScan]:
    """Simulate the nulls of each scanned ancestry and group of chromosomes, the autosomes first."""
    genome = screened.genome
    scans: list[AncestryScan] = []
    for index in config.ancestries:
        ancestry = genome.calls.ancestries[index]
        if scans and len(genome.calls.ancestries) == 2:
            return scans + [AncestryScan(ancestry, scan.depletion, scan.enrichment) for scan in scans]
        shares = get_shares(genome, index)
        groups = date_groups(genome, shares, screened.groups[index], seed)
        for group, segment_count in zip(groups, _SEGMENT_COUNTS, strict=False):
            search = partial(build_searches, config.model, genome, shares, segment_count, seed, runner)
            searches = refit_iteratively(genome, shares, group, config.fixed_history, search)
            scans.append(AncestryScan(ancestry, *searches))
    return scans


def _score_genome(
    genome: MappedCalls,
    screened: ScreenedGenome,
    control: ControlGroup | None,
    config: ScanConfig,
    seed: int,
    runner: Runner,
) -> _ScoredGenome:
    scans = search_ancestries(screened, config, seed, runner)
    total_cm = sum(np.ptp(span) for span in genome.span_cm.values())
    finest_cm = min(scan.enrichment.history.step_cm for scan in scans)
    step_cm = max(total_cm / _MAX_CURVE_POINTS, min(total_cm / 1000, STRIDE * finest_cm), finest_cm)
    # With two ancestries, one's depletion is the other's enrichment, and counts once.
    searches = dict.fromkeys(search for scan in scans for search in (scan.enrichment, scan.depletion))
    context = PeakContext(
        genome=genome,
        screened=screened.genome,
        morgans=sum(sum(search.morgans.values()) for search in searches),
        alpha=config.alpha,
        idat={genome.calls.ancestries[i]: _compute_idat_curves(genome, i, step_cm) for i in config.ancestries},
        genes=config.genes,
        control=control,
    )
    return _ScoredGenome(screened, scans, context, step_cm, *(call_peaks(context, scans, sign) for sign in (1, -1)))


def _compute_idat_curves(genome: MappedCalls, index: int, step_cm: float) -> dict[str, tuple[Floats, Floats]]:
    grids = {chrom: genome.compute_grid(chrom, step_cm) for chrom in genome.calls.chromosomes}
    shares = get_shares(genome, index)
    curves = standardise_curves([compute_idat(genome, chrom, shares, bp) for chrom, (_, bp) in grids.items()])
    return {chrom: (grids[chrom][0], curve) for chrom, curve in zip(grids, curves, strict=True)}


def _assemble_result(
    scored: _ScoredGenome, config: ScanConfig, provenance: Provenance, runner: Runner, warnings: Sequence[str]
) -> ScanResult:
    context, scans = scored.context, scored.scans
    genome, calls = context.genome, context.genome.calls
    histories = [summarise_history(scan.ancestry, scan.enrichment) for scan in scans]
    morgans = sum(np.ptp(span) for span in genome.span_cm.values()) / 100
    return ScanResult(
        provenance=provenance,
        alpha=config.alpha,
        ancestries=calls.ancestries,
        scanned=tuple(calls.ancestries[index] for index in config.ancestries),
        haplotypes=calls.haplotype_count,
        individuals=len(set(calls.individuals)),
        detector=config.model.card.scenario,
        physical=calls.physical,
        peaks=tuple(peak for peak, _ in scored.enriched),
        depleted=tuple(peak for peak, _ in scored.depleted),
        histories=tuple(histories),
        power=tuple(
            _estimate_scan_power(scan, context.threshold_rate, provenance.seed, runner)
            for scan in scans
            if scan.enrichment.group.name == scans[0].enrichment.group.name
        ),
        threshold_log_p=float(-np.log10(compute_exceedance_probability(context.threshold_rate, 1))),
        chromosomes=tuple(
            build_chromosome_curves(
                genome,
                chrom,
                scored.step_cm,
                [scan for scan in scans if chrom in scan.enrichment.profiles],
                {ancestry: curves[chrom][1] for ancestry, curves in context.idat.items()},
            )
            for chrom in calls.chromosomes
        ),
        artefacts=describe_artefacts(scored.screened),
        regions=evaluate_regions(config.regions, genome, context.screened, scans, config.alpha),
        correlations=correlate_with_covariates(genome, scans, config.genes, config.alpha),
        sex_bias=estimate_sex_bias(context.screened),
        masked_cm=measure_masked_length(genome),
        has_control=config.control is not None,
        bias_corrected=calls.calibration is not None,
        blemishes=dict(calls.blemishes),
        warnings=(*warnings, *build_history_warnings(histories, config.model.card.scenario == "general", morgans)),
    )


def _estimate_scan_power(scan: AncestryScan, threshold_rate: float, seed: int, runner: Runner) -> Power:
    search = scan.enrichment
    min_score, bin_count = search.null.score.compute_threshold(threshold_rate), compute_mean_bin_count(search.group)
    return estimate_power(scan.ancestry, search.group, bin_count, min_score, seed, runner)


def _paint_loci(genome: MappedCalls, result: ScanResult, genes: Mapping[str, Sequence[Gene]]) -> tuple[Painting, ...]:
    """Paint the first sites, or the strongest peaks if there is none, and the most significant candidate regions."""
    peaks = result.sites[:_MAX_PAINTED_SITES] or dict.fromkeys([result.strongest, result.peaks[0]])
    scanned_chroms = {chromosome.name for chromosome in result.chromosomes if chromosome.tracks}
    regions: dict[tuple[str, int, int], RegionTest] = {}
    for test in sorted(result.regions, key=lambda test: (test.p_value or 1, (test.s or 0) < 0)):
        if test.status != "no_calls" and test.chrom in scanned_chroms:
            regions.setdefault((test.chrom, test.start, test.end), test)
    loci: list[Peak | RegionTest] = [*peaks, *list(regions.values())[:_MAX_PAINTED_REGIONS]]
    return tuple(paint_locus(genome, locus, max(result.histories[0].generations - 1, 1), genes) for locus in loci)
