"""`demo`: every analysis on simulated genotypes, so that the truth can be compared with the results."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from admixscope.api.call import call_ancestry
from admixscope.api.network import infer_network
from admixscope.api.scan import scan
from admixscope.api.simulate_network import simulate_network
from admixscope.api.simulate_selection import simulate_selection
from admixscope.data.call_result import CallResult
from admixscope.data.network import Network
from admixscope.data.network_result import NetworkResult
from admixscope.data.scan_result import ScanResult
from admixscope.data.scenario import Chromosome, Scenario, Site
from admixscope.data.truth import TrueSite
from admixscope.formats.common.atomic_output import remove_staging_directories, stage_directory
from admixscope.formats.common.sources import FilePath
from admixscope.formats.common.table_writer import write_table
from admixscope.formats.genotypes.vcf import write_vcf
from admixscope.network.graph.distance import compute_best_match_error
from admixscope.network.simulate import OUTGROUP
from admixscope.parallel import DEFAULT_SEED, Runner, open_processes
from admixscope.simulation.genotypes import simulate_genotypes

DEMO_RECOMBINATION_RATE = 1.3e-8
DEMO_SCENARIO = Scenario(
    name="demo",
    proportions=(0.3,),
    generations=40,
    chromosomes=tuple(
        Chromosome(name=str(number), length_bp=100_000_000, recombination_rate=DEMO_RECOMBINATION_RATE)
        for number in range(1, 7)
    ),
    sites=(Site(s=0.08, chrom="2", position=(20_000_000, 80_000_000)),),
)
DEMO_LOCI = 200


class Demo(NamedTuple):
    """The results of `demo`. `error` is the best-match distance: 0 if the networks display the same trees."""

    true_site: TrueSite
    scan: ScanResult
    true_network: Network
    network: NetworkResult
    error: float
    call: CallResult


class DemoGenotypes(NamedTuple):
    """The inputs of `call_ancestry` for `DEMO_SCENARIO`, and its selected site."""

    targets: Path
    reference: Path
    populations: Path
    site: TrueSite


def simulate_demo_genotypes(directory: Path, seed: int = DEFAULT_SEED, runner: Runner | None = None) -> DemoGenotypes:
    """Write the true tracts into `directory/selection`, and the genotypes and panel into `directory/genotypes`."""
    (simulation,) = simulate_selection(directory / "selection", scenario=DEMO_SCENARIO, seed=seed, runner=runner)
    genotypes = simulate_genotypes(simulation.calls, seed)
    paths = [directory / "genotypes" / name for name in ("targets.vcf.gz", "reference.vcf.gz", "panel.tsv")]
    targets, reference, panel = paths
    with stage_directory(targets.parent) as staging_directory:
        write_vcf(genotypes.targets, staging_directory / targets.name)
        write_vcf(genotypes.references, staging_directory / reference.name)
        labels = pd.DataFrame(genotypes.populations.items(), columns=["sample", "population"])
        write_table(labels, staging_directory / panel.name)
    return DemoGenotypes(targets, reference, panel, simulation.sites[0])


def demo(output: FilePath, *, seed: int = DEFAULT_SEED, runner: Runner | None = None) -> Demo:
    """Simulate genotypes, and answer both questions from those files.

    Args:
        output: The directory for the simulated `data`, and for the results `call`, `scan` and `network`.
        seed: The random seed.
        runner: Where the work runs.

    Returns:
        The results, the true selected site and the true network.

    Raises:
        OutputError: `output` cannot be written.

    Examples:
        >>> results = admixscope.demo("demo")
        >>> results.true_site.chrom, results.scan.significant[0].chrom, results.error
        ('2', '2', 0.0)
    """
    directory, runner = Path(output), runner or Runner()
    with _start_network_demo(directory, seed, runner) as finish_network_demo:
        genotypes = simulate_demo_genotypes(directory / "data", seed, runner)
        call_result = call_ancestry(
            genotypes.targets,
            directory / "call",
            reference=genotypes.reference,
            populations=genotypes.populations,
            recombination_rate=DEMO_RECOMBINATION_RATE,
            seed=seed,
            runner=runner,
        )
        scan_result = scan(directory / "call", directory / "scan", ancestry="A", seed=seed, runner=runner)
        true_network, network_result = finish_network_demo()
    error = compute_best_match_error(true_network, network_result.network, [OUTGROUP])
    return Demo(genotypes.site, scan_result, true_network, network_result, error, call_result)


@contextmanager
def _start_network_demo(
    directory: Path, seed: int, runner: Runner
) -> Iterator[Callable[[], tuple[Network, NetworkResult]]]:
    """Yield a function that returns the result of `_run_network_demo`, which a second process starts at once.

    A process compiles one kernel at a time, so in a first run a thread would gain little.
    """
    directories = directory / "data" / "network", directory / "network"
    if not runner.can_start_processes:
        yield partial(_run_network_demo, *directories, seed, runner)
        return
    try:
        with open_processes(1) as executor:
            yield executor.submit(_run_network_demo, *directories, seed, Runner(workers=runner.workers)).result
    finally:
        for path in directories:
            remove_staging_directories(path)


def _run_network_demo(data_directory: Path, output: Path, seed: int, runner: Runner) -> tuple[Network, NetworkResult]:
    simulation = simulate_network(data_directory, loci=DEMO_LOCI, seed=seed, runner=runner)
    result = infer_network(
        data_directory / "haplotypes.vcf.gz",
        output,
        populations=data_directory / "populations.tsv",
        outgroup=OUTGROUP,
        admixtures=1,
        seed=seed,
        runner=runner,
    )
    return simulation.network, result
