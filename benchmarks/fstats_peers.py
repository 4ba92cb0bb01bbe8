"""The speed and the values of `fstats` beside Dsuite and admixpy, on simulated genotypes of 20 populations.

python -m benchmarks.fstats_peers --dsuite PROGRAM --admixpy PYTHON
"""

import argparse
import gzip
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.processes import measure_process
from benchmarks.tables import write_table

NAMES = [*(f"P{index}" for index in range(1, 20)), "Outgroup"]
INDIVIDUALS, CHROMOSOMES, CHROMOSOME_BP = 10, 20, 100_000_000
SAMPLES = [(f"{name}_{index}", name) for name in NAMES for index in range(INDIVIDUALS)]
VCF_SITES, PLINK_SITES = 60_000, 1_200_000
MISSING = 3
OUR_COMMAND = "from admixscope.cli.main import main; main()"
OUR_F2 = """
import sys, admixscope
pairs = [("P1", "P2")]
result = admixscope.compute_fstats(sys.argv[1], include=sys.argv[3], tests=pairs, runner=admixscope.Runner(workers=1))
open(sys.argv[2], "w").writelines(f"{'\\t'.join(row.populations)}\\t{row.estimate}\\n" for row in result.f2)
"""
ADMIXPY_F2 = """
import sys, admixpy
blocks = admixpy.f2_from_geno(sys.argv[1], maxmiss=1, poly_only=False, verbose=False)
admixpy.f2(blocks).iloc[:, :3].to_csv(sys.argv[2], sep="\\t", header=False, index=False)
"""


def simulate_chromosome(site_count, missing_rate, rng):
    """Return genotypes (sites, samples) that drift along a ladder, on which P3 has 20% of its ancestry from P12.

    With a `missing_rate`, that proportion of the sites of each population has no call.
    """

    def apply_drift(frequency):
        return (frequency + 0.12 * np.sqrt(frequency * (1 - frequency)) * rng.standard_normal(site_count)).clip(0, 1)

    ancestor, leaves = rng.uniform(0.05, 0.95, site_count), []
    for _ in NAMES:
        leaves.insert(0, apply_drift(ancestor))
        ancestor = apply_drift(ancestor)
    leaves[2] = 0.8 * leaves[2] + 0.2 * leaves[11]
    frequency = np.array(leaves, np.float32).T.repeat(INDIVIDUALS, axis=1)
    genotypes = (rng.random((2, *frequency.shape), np.float32) < frequency).sum(axis=0, dtype=np.uint8)
    genotypes[(rng.random((site_count, len(NAMES))) < missing_rate).repeat(INDIVIDUALS, axis=1)] = MISSING
    return genotypes


def iterate_chromosomes(site_count, missing_rate, seed):
    rng, count = np.random.default_rng(seed), site_count // CHROMOSOMES
    for chromosome in range(1, CHROMOSOMES + 1):
        yield (
            chromosome,
            range(1, CHROMOSOME_BP, CHROMOSOME_BP // count)[:count],
            simulate_chromosome(count, missing_rate, rng),
        )


def write_vcf(path, chromosomes):
    calls = np.array([b"\t0/0", b"\t0/1", b"\t1/1", b"\t./."])
    header = ["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT", *(name for name, _ in SAMPLES)]
    with gzip.open(path, "wb", compresslevel=1) as file:
        file.write(("##fileformat=VCFv4.2\n" + "\t".join(header) + "\n").encode())
        for chromosome, positions, genotypes in chromosomes:
            rows = zip(positions, calls[genotypes], strict=True)
            file.write(b"".join(b"%d\t%d\t.\tA\tG\t.\t.\t.\tGT%b\n" % (chromosome, p, r.tobytes()) for p, r in rows))


def write_plink(prefix, chromosomes):
    prefix.with_suffix(".fam").write_text("".join(f"{population} {name} 0 0 0 -9\n" for name, population in SAMPLES))
    with prefix.with_suffix(".bed").open("wb") as bed, prefix.with_suffix(".bim").open("w") as bim:
        bed.write(b"\x6c\x1b\x01")
        for chromosome, positions, genotypes in chromosomes:
            codes = np.array([3, 2, 0, 1], np.uint8)[genotypes]
            bed.write(sum(codes[:, slot::4] << 2 * slot for slot in range(4)).tobytes())
            bim.writelines(f"{chromosome}\ts{chromosome}_{p}\t{p / 1e8}\t{p}\tA\tG\n" for p in positions)


def measure_one_thread(*arguments):
    """Return the CPU seconds and the peak memory in MB of a new process."""
    return measure_process(arguments, OMP_NUM_THREADS="1")[1:]


def format_row(task, peer, ours, theirs, agreement):
    times = (f"{ours[0]:.1f}", f"{theirs[0]:.1f}", f"{theirs[0] / ours[0]:.1f}")
    return task, peer, *times, f"{ours[1]:.0f}", f"{theirs[1]:.0f}", agreement


def compute_denominator_ratios(genotypes, trios):
    """Return each trio's unbiased denominator over the expectation of Dsuite's, which resamples with replacement."""
    by_population = genotypes.reshape(len(genotypes), len(NAMES), INDIVIDUALS)
    is_called = dict(zip(NAMES, (by_population[:, :, 0] != MISSING).T, strict=True))
    frequency = dict(zip(NAMES, by_population.mean(axis=2).T / 2, strict=True))
    ratios = []
    for trio in trios[["P1", "P2", "P3"]].to_numpy():
        sites = np.all([is_called[name] for name in (*trio, "Outgroup")], axis=0)
        first, _, donor, outgroup = (frequency[name][sites] for name in (*trio, "Outgroup"))
        biased = (donor - first) @ (donor - outgroup)
        ratios.append(1 - donor @ (1 - donor) / (2 * INDIVIDUALS - 1) / biased)
    return np.array(ratios)


def compare_with_dsuite(program, directory, missing_rate, seed):
    vcf, sets, tree, output = (directory / name for name in ("data.vcf.gz", "sets.txt", "tree.nwk", "out"))
    write_vcf(vcf, iterate_chromosomes(VCF_SITES, missing_rate, seed))
    sets.write_text("".join(f"{name}\t{population}\n" for name, population in SAMPLES))
    tree.write_text("(" * (len(NAMES) - 1) + NAMES[0] + "".join(f",{name})" for name in NAMES[1:]) + ";\n")
    command = [sys.executable, "-c", OUR_COMMAND, "fstats", vcf, "-P", sets, "-r", "Outgroup", "--tree", tree]
    ours = measure_one_thread(*command, "-o", output, "--workers", "1")
    theirs = measure_one_thread(program, "Dtrios", "-c", "-t", tree, "-o", directory / "dsuite", vcf, sets)
    trios = pd.read_table(output / "f4_ratio.tsv").merge(
        pd.read_table(directory / "dsuite_tree.txt"),
        left_on=["population_1", "population_2", "population_3"],
        right_on=["P1", "P2", "P3"],
    )
    genotypes = np.vstack([genotypes for *_, genotypes in iterate_chromosomes(VCF_SITES, missing_rate, seed)])
    resampled = trios["estimate"] * compute_denominator_ratios(genotypes, trios)
    agreement = (
        f"{len(trios)} trios: D {(trios['d'] - trios['Dstatistic']).abs().max():.0e}; "
        f"f4-ratio {(trios['estimate'] - trios['f4-ratio']).abs().max():.2f}, "
        f"or {(resampled - trios['f4-ratio']).abs().max():.3f} with Dsuite's denominator"
    )
    return format_row(f"All trios, VCF, {missing_rate:.0%} missing", "Dsuite", ours, theirs, agreement)


def compare_with_admixpy(python, directory, missing_rate, seed):
    prefix, tables = directory / "data", (directory / "ours.tsv", directory / "theirs.tsv")
    write_plink(prefix, iterate_chromosomes(PLINK_SITES, missing_rate, seed))
    ours = measure_one_thread(sys.executable, "-c", OUR_F2, prefix.with_suffix(".bed"), tables[0], ",".join(NAMES))
    theirs = measure_one_thread(python, "-c", ADMIXPY_F2, prefix, tables[1])
    first, second = ({frozenset(row[:2]): row[2] for row in pd.read_table(t, header=None).values} for t in tables)
    agreement = f"{len(first)} pairs: f2 {max(abs(value - second[pair]) for pair, value in first.items()):.0e}"
    return format_row(f"f2 blocks, PLINK, {missing_rate:.0%} missing", "admixpy", ours, theirs, agreement)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dsuite", required=True, help="The program, compiled with -O2.")
    parser.add_argument("--admixpy", required=True, help="A Python interpreter that has admixpy.")
    parser.add_argument("--seed", type=int, default=7500)
    arguments = parser.parse_args()
    comparisons = [(compare_with_dsuite, arguments.dsuite), (compare_with_admixpy, arguments.admixpy)]
    with tempfile.TemporaryDirectory() as directory:
        rows = [
            compare(peer, Path(directory), missing_rate, arguments.seed + index)
            for compare, peer in comparisons
            for index, missing_rate in enumerate((0, 0.05))
        ]
    write_table(
        "fstats-peers",
        ["Task", "Peer", "CPU s", "Peer, CPU s", "Speed-up", "MB", "Peer, MB", "Largest difference"],
        rows,
        command="python -m benchmarks.fstats_peers --dsuite PROGRAM --admixpy PYTHON",
        method=f"{len(NAMES)} populations of {INDIVIDUALS} diploids; {VCF_SITES:,} SNPs in the VCF and "
        f"{PLINK_SITES:,} in PLINK; one run of each whole process, on one thread.",
    )


if __name__ == "__main__":
    main()
