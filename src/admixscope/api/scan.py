"""`scan`: from local-ancestry calls to calibrated peaks."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

from admixscope.api.inputs.calls import CallOptions
from admixscope.api.inputs.mapped_calls import MappedCallOptions
from admixscope.api.inputs.names import Names, format_arguments
from admixscope.api.output import stage_optional_output
from admixscope.api.results import save_result
from admixscope.data.calls import AncestryCalls
from admixscope.data.genetic_map import GeneticMap, normalise_chromosome
from admixscope.data.names import fold_name, require_shared_names
from admixscope.data.scan_result import ScanResult
from admixscope.formats.annotations.regions import read_genes, read_named_regions
from admixscope.formats.common.sources import FilePath, Paths
from admixscope.formats.versioned.models import read_model
from admixscope.history.single_pulse import FixedHistoryParameters
from admixscope.parallel import DEFAULT_SEED, Runner
from admixscope.provenance import record_provenance
from admixscope.selection.scan.pipeline import ScanConfig, scan_genome
from admixscope.tracts.map_alignment import align_calls_to_map
from admixscope.tracts.mapped_calls import MappedCalls
from admixscope.tracts.validation import InputChecks


def scan(
    calls: AncestryCalls | Paths,
    output: FilePath | None = None,
    *,
    map: GeneticMap | Paths | None = None,
    recombination_rate: float | None = None,
    map_units: Literal["cm", "morgans"] = "cm",
    ancestry: str | Sequence[str] = (),
    proportion: float | None = None,
    generations: float | None = None,
    population_size: float | None = None,
    mask: FilePath | None = None,
    genes: FilePath | None = None,
    regions: FilePath | None = None,
    sexes: FilePath | None = None,
    sex_chromosome: str | Sequence[str] = (),
    control: AncestryCalls | Paths | None = None,
    model: FilePath | None = None,
    alpha: float = 0.05,
    force: bool = False,
    format: str | None = None,
    positions: FilePath | None = None,
    sample_names: FilePath | None = None,
    ancestry_names: Names | None = None,
    ploidy: int | None = None,
    keep: Names | None = None,
    drop: Names | None = None,
    seed: int = DEFAULT_SEED,
    runner: Runner | None = None,
) -> ScanResult:
    """Find and localise the sites where an ancestry was selected, for or against, after the admixture.

    Regions that look like calling artefacts are set aside first, and listed in the result's `artefacts`.

    Args:
        calls: Files or directories of local-ancestry calls, or calls from `read_calls`.
        output: A directory for `result.json`, the tables, the figures and the report. Without it nothing is written.
        map: A genetic map. Without it or `recombination_rate`, the calls' own genetic positions are used.
        recombination_rate: Crossovers per base pair per generation.
        map_units: The unit of the map's or the calls' genetic positions.
        ancestry: The names or codes to scan. By default all, with those pooled that the calls hardly distinguish.
        proportion: The one scanned ancestry's proportion at admixture. What is not given is estimated.
        generations: Rounds of mating since the admixture.
        population_size: The number of diploids.
        mask: A BED file of regions to leave out.
        genes: A GFF3, GTF or BED file, or a table, for the genes in each interval and for the gene density.
        regions: A BED file of candidate loci, which are tested with a correction for those tests alone.
        sexes: A table of samples and sexes, for the sex chromosome.
        sex_chromosome: The X or Z chromosomes, if they have other names than X, Z or PLINK's 23.
        control: Calls of a group that should show no selection, made in the same way. Its peaks are set aside.
        model: A detector from `train`, in place of the shipped one.
        alpha: The genome-wide significance level, over all scanned ancestries and both directions.
        force: Continue with a warning when a check across the files fails.
        format, positions, sample_names, ancestry_names, ploidy, keep, drop: As for `read_calls`.
        seed: The seed of the neutral simulations.
        runner: The workers and the progress callback.

    Returns:
        The result. Its `sites` are the significant sites in both directions.

    Raises:
        FormatError: A file cannot be read.
        DataError: The files do not belong together, or the calls cannot support a scan.
        ParameterError: A parameter is out of range, or contradicts another.

    Examples:
        >>> scenario = admixscope.Scenario(sites=(admixscope.Site(s=0.2, position=20_000_000),))
        >>> calls = admixscope.simulate_selection(scenario=scenario, seed=1)[0].calls
        >>> site = admixscope.scan(calls, ancestry="A").sites[0]
        >>> round(site.position / 1e6)
        20
    """
    fixed_history = FixedHistoryParameters(proportion, generations, population_size)
    inputs = MappedCallOptions(
        reader=CallOptions(
            format=format,
            positions=positions,
            sample_names=sample_names,
            ancestry_names=ancestry_names,
            ploidy=ploidy,
            keep=keep,
            drop=drop,
        ),
        map=map,
        recombination_rate=recombination_rate,
        map_units=map_units,
        mask=mask,
        sexes=sexes,
        sex_chromosome=sex_chromosome,
        force=force,
    )
    control_reader = CallOptions(positions=positions, ancestry_names=ancestry_names)
    ancestries = [ancestry] if isinstance(ancestry, str) else list(ancestry)
    runner = runner or Runner()
    with stage_optional_output(output) as staging_directory:
        runner.report("Reading the calls", 0, None)
        genome = inputs.read(calls)
        sample = genome.calls
        config = ScanConfig(
            model=read_model(model),
            ancestries=tuple(dict.fromkeys(sample.ancestry_index(name) for name in ancestries or sample.ancestries)),
            fixed_history=fixed_history,
            alpha=alpha,
            may_pool=not ancestries,
            genes=read_genes(genes) if genes else {},
            regions=read_named_regions(regions) if regions else (),
            control=_read_control(control, control_reader, genome) if control else None,
        )
        for parameter, path, chroms in (
            ("genes", genes, config.genes),
            ("regions", regions, [region.chrom for _, region in config.regions]),
        ):
            if path:
                _require_shared_chromosomes(parameter, chroms, sample, path)
        auxiliary_paths = {"genes": genes, "regions": regions, "model": model}
        options = {
            **inputs.to_options(),
            "ancestry": ancestries,
            "proportion": proportion,
            "generations": generations,
            "population_size": population_size,
            **auxiliary_paths,
            "control": format_arguments(control or None, AncestryCalls, "CONTROL"),
            "alpha": alpha,
        }
        files = [*inputs.files, *control_reader.files]
        files += [Path(path) for path in auxiliary_paths.values() if path]
        arguments = ["scan", *format_arguments(calls, AncestryCalls, "CALLS"), "-o", "results"]
        provenance = record_provenance(arguments, options, seed=seed, files=files)
        result = scan_genome(genome, config, provenance, runner, inputs.warnings)
        if staging_directory:
            save_result(result, staging_directory, runner)
    return result


def _read_control(control: AncestryCalls | Paths, reader: CallOptions, genome: MappedCalls) -> MappedCalls:
    calls = (CallOptions() if isinstance(control, AncestryCalls) else reader).read(control)
    require_shared_names("control", calls.ancestries, genome.calls.ancestries, noun="ancestry", normalise=fold_name)
    _require_shared_chromosomes("control", calls.chromosomes, genome.calls)
    control_genome = align_calls_to_map(calls, genome.genetic_map, None, InputChecks(force=True))
    sex_linked = set(map(normalise_chromosome, genome.sex_chromosomes))
    return replace(
        control_genome,
        mask=genome.mask,
        specified_sex_chromosomes=tuple(c for c in calls.chromosomes if normalise_chromosome(c) in sex_linked),
    )


def _require_shared_chromosomes(
    parameter: str, chroms: Iterable[str], calls: AncestryCalls, path: FilePath | None = None
) -> None:
    require_shared_names(
        parameter, chroms, calls.chromosomes, noun="chromosome", path=path, normalise=normalise_chromosome
    )
