"""The speed of reading genotypes, and of counting a large PLINK fileset. Run it on an otherwise idle machine.

python -m benchmarks.genotypes_speed
"""

import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import cyvcf2
import numpy as np

from admixscope import Runner, infer_network
from admixscope.formats.genotypes.registry import read_genotypes
from benchmarks.processes import measure_process
from benchmarks.tables import SHARED_DATA, write_table

HAPLOTYPES = SHARED_DATA / "1kg-haplotypes"
POPULATIONS = "ASW,YRI,CHB,JPT,CEU,IBS,GIH,ITU,MXL,PUR"
SITE_COUNT, POPULATION_COUNT, POPULATION_SIZE, BATCH_SITES = 1_200_000, 20, 50, 20_000
READ_REPEATS, RUN_REPEATS = 11, 2
COUNT_PLINK = """
import sys
from admixscope import Runner
from admixscope.api.inputs.samples import load_assigned_input
from admixscope.network.statistics.summary import summarise_input
sample = load_assigned_input(sys.argv[1], None)
summarise_input(sample.data, sample.populations, runner=Runner(workers=2))
"""


def measure_seconds(function):
    """Return the wall and the CPU time."""
    start = time.perf_counter(), time.process_time()
    function()
    return time.perf_counter() - start[0], time.process_time() - start[1]


def read_all(paths, workers):
    genotypes = read_genotypes(paths)
    return sum(map(len, genotypes.read_chunks(range(len(genotypes.samples)), Runner(workers=workers))))


def read_with_htslib(paths):
    return sum(len(record.genotype.array()) for path in paths for record in cyvcf2.VCF(str(path)))


def run_network(workers):
    panel = next(HAPLOTYPES.glob("*.panel"))
    infer_network(HAPLOTYPES, populations=panel, include=POPULATIONS, admixtures=2, runner=Runner(workers=workers))


def convert_to_bcf(path, directory):
    reader = cyvcf2.VCF(str(path))
    writer = cyvcf2.Writer(str(directory / f"{path.stem}.bcf"), reader, mode="wb")
    for record in reader:
        writer.write_record(record)
    writer.close()
    return directory / f"{path.stem}.bcf"


def write_plink(prefix):
    """Write array-like genotypes of a star of populations, with 2% missing. One batch of sites is repeated."""
    rng = np.random.default_rng(1)
    ancestral = rng.uniform(0.05, 0.95, (BATCH_SITES, 1))
    frequency = rng.beta(20 * ancestral, 20 * (1 - ancestral), (BATCH_SITES, POPULATION_COUNT))
    codes = np.array([3, 2, 0], np.uint8)[rng.binomial(2, frequency.repeat(POPULATION_SIZE, axis=1))]
    codes[rng.random(codes.shape) < 0.02] = 1
    packed = (codes.reshape(BATCH_SITES, -1, 4) << np.array([0, 2, 4, 6], np.uint8)).sum(axis=2, dtype=np.uint8)
    with prefix.with_suffix(".bed").open("wb") as file:
        file.write(b"\x6c\x1b\x01")
        for _ in range(SITE_COUNT // BATCH_SITES):
            file.write(rng.permutation(packed).tobytes())
    with prefix.with_suffix(".bim").open("w") as file:
        file.writelines(f"{i // 60_000 + 1}\trs{i}\t0\t{i % 60_000 * 2500 + 1}\tA\tG\n" for i in range(SITE_COUNT))
    samples = range(POPULATION_COUNT * POPULATION_SIZE)
    prefix.with_suffix(".fam").write_text("".join(f"P{i // POPULATION_SIZE} s{i} 0 0 0 -9\n" for i in samples))
    return prefix.with_suffix(".bed")


def main():
    vcfs, rows = sorted(HAPLOTYPES.glob("*.vcf.gz")), []
    with tempfile.TemporaryDirectory() as directory:
        bcfs = [convert_to_bcf(path, Path(directory)) for path in vcfs]
        for name, function, paths, repeat_count in (
            ("Read VCF", partial(read_all, vcfs), vcfs, READ_REPEATS),
            ("Read BCF", partial(read_all, bcfs), bcfs, READ_REPEATS),
            ("`network`, 10 populations, 2 admixtures", run_network, None, RUN_REPEATS),
        ):
            function(2)
            # Alternating the two makes a change in the machine's speed affect both alike.
            times = [[measure_seconds(partial(function, workers)) for workers in (1, 2)] for _ in range(repeat_count)]
            (one, cpu), (two, _) = np.median(times, axis=0)
            htslib = f"{measure_seconds(partial(read_with_htslib, paths))[1]:.1f}" if paths else ""
            rows.append((name, f"{cpu:.2f}", f"{one:.2f}", f"{two:.2f}", f"{one / two:.2f}", htslib))
        wall, cpu, megabytes = measure_process(
            [sys.executable, "-c", COUNT_PLINK, write_plink(Path(directory, "large"))]
        )
    write_table(
        "genotypes-speed",
        ["Step", "CPU s", "One worker, s", "Two workers, s", "Speed-up", "cyvcf2, CPU s"],
        rows,
        command="python -m benchmarks.genotypes_speed",
        method=f"2,504 samples and 50,844 SNPs of 1000 Genomes in 20 files; medians of {READ_REPEATS} reads and "
        f"{RUN_REPEATS} runs. From PLINK to "
        f"counts, {SITE_COUNT:,} SNPs of 1,000 samples in 20 populations take {wall:.0f} s with two workers "
        f"({cpu:.0f} CPU s) and {megabytes:.0f} MB.",
    )


if __name__ == "__main__":
    main()
