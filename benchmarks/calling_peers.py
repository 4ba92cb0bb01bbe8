"""Running `admixscope call` and installed local-ancestry callers on the files of `calling_data.write_inputs`.

The peers' functions return the calls at every site and the CPU seconds.
"""

import gzip
import sys
from pathlib import Path

import numpy as np
import pandas as pd

from admixscope import read_calls
from admixscope.tracts.mapped_calls import get_states_at
from benchmarks.calling_data import write_genotypes
from benchmarks.processes import measure_process


def run_admixscope(directory, workers=1):
    """Run the whole command, with its report. Returns the `AncestryCalls`, the CPU seconds and the peak memory."""
    inputs = ["targets.vcf.gz", "--reference", "panel.vcf.gz", "-P", "panel.tsv", "--map", "plink.map"]
    command = [Path(sys.executable).with_name("admixscope"), "call", *inputs, "-o", "calls", "--workers", workers]
    usage = measure_process(command, directory)
    return read_calls(directory / "calls"), usage.cpu_seconds, usage.megabytes


def expand_calls(calls, mosaics, state_values, row_count=None):
    """Return the entries of `state_values` for the states of `calls`, by row and site."""
    rows = np.arange(row_count or len(calls.haplotypes))
    positions = {name: mosaics.position_bp[mosaics.chromosome == int(name)] - 1 for name in calls.chromosomes}
    return np.hstack([state_values[get_states_at(calls.chromosomes[name], rows, bp)] for name, bp in positions.items()])


def run_flare(jar, mosaics, directory, cpu_limit=None):
    """Sites that FLARE filters out take the call of the next kept site. At `cpu_limit` the calls are None."""
    files = ["ref=panel.vcf.gz", "ref-panel=panel.tsv", "gt=targets.vcf.gz", "map=plink.map", "out=flare"]
    command = ["java", "-Xmx6g", "-jar", jar, *files, "min-mac=1", "nthreads=1"]
    try:
        seconds = measure_process(command, directory, cpu_limit=cpu_limit or 0).cpu_seconds
    except TimeoutError:
        return None, cpu_limit
    keys, calls = [], []
    with gzip.open(directory / "flare.anc.vcf.gz") as file:
        for line in file:
            if not line.startswith(b"#"):
                fields = line.split(b"\t", 9)
                keys.append(int(fields[0]) << 32 | int(fields[1]))
                # Each sample takes eight bytes: "0|1:AN1:AN2" and a separator.
                calls.append(np.frombuffer(fields[9], np.uint8).reshape(-1, 8)[:, [4, 6]].ravel() - ord("0"))
    index = np.searchsorted(keys, mosaics.chromosome << 32 | mosaics.position_bp).clip(max=len(keys) - 1)
    return np.array(calls, np.int8)[index].T, seconds


def run_recombmix(program, mosaics, directory, *, is_array):
    """Recomb-Mix takes one chromosome a run."""
    calls, seconds = np.zeros_like(mosaics.truth), 0
    for chromosome in np.unique(mosaics.chromosome):
        sites = np.flatnonzero(mosaics.chromosome == chromosome)
        part = mosaics.select_sites(sites)
        write_genotypes(part, part.targets, "T", directory / "query.vcf.gz")
        write_genotypes(part, part.panel, "R", directory / "reference.vcf.gz")
        rows = (f"{chromosome}\t{bp}\t0\t{cm:.7f}\n" for bp, cm in zip(part.position_bp, part.position_cm, strict=True))
        (directory / "hapmap.txt").write_text("Chromosome\tPosition(bp)\tRate(cM/Mb)\tMap(cM)\n" + "".join(rows))
        files = ["-p", "reference.vcf.gz", "-q", "query.vcf.gz", "-a", "panel.tsv", "-g", "hapmap.txt", "-o", "./"]
        command = [program, *files, "-i", "recombmix.txt", "-t", 1, *(["-f", 0.01] if is_array else [])]
        seconds += measure_process(command, directory).cpu_seconds
        lines = [line.split() for line in (directory / "recombmix.txt").read_text().splitlines()]
        codes = {int(fields[1]): int(fields[0][1:]) for fields in lines if len(fields) == 2 and fields[0][0] == "A"}
        for row, fields in enumerate(fields for fields in lines if len(fields) >= 4 and fields[0][0] == "T"):
            start, _, code = np.array(fields[1:], int).reshape(-1, 3).T
            segment = (np.searchsorted(start, part.position_bp, "right") - 1).clip(0)
            calls[row, sites] = np.array([codes[value] for value in code])[segment]
    return calls, seconds


def run_ancestry_hmm(program, mosaics, directory, *, generations, fits_age, spacing_cm=0.02):
    """Return dosages of shape (individuals, sites, ancestries), given equal proportions.

    Ancestry_HMM assumes no linkage disequilibrium within an ancestry, so it gets the SNP with the largest frequency
    difference in each `spacing_cm`.
    """
    ancestry_count = mosaics.panel_ancestry.max() + 1
    membership = np.repeat(mosaics.panel_ancestry, 2) == np.arange(ancestry_count)[:, None]
    counts, sizes = membership.astype(np.float32) @ mosaics.panel, membership.sum(axis=1)[:, None]
    difference = pd.Series(np.ptp(counts / sizes, axis=0))
    sites = difference.groupby([mosaics.chromosome, mosaics.position_cm // spacing_cm]).idxmax().to_numpy()
    genotypes = mosaics.targets[::2, sites] + mosaics.targets[1::2, sites]
    columns = [mosaics.chromosome[sites], mosaics.position_bp[sites]]
    for count, size in zip(counts[:, sites].astype(int), sizes, strict=True):
        columns += [count, size - count]
    columns.append(np.diff(mosaics.position_cm[sites] / 100, prepend=0).clip(1e-8))
    columns += [column for genotype in genotypes for column in (genotype, 2 - genotype)]
    pd.DataFrame(dict(enumerate(columns))).to_csv(directory / "counts.tsv", sep="\t", header=False, index=False)
    (directory / "samples.tsv").write_text("".join(f"T{index}\t2\n" for index in range(len(genotypes))))
    proportions = [1 / ancestry_count] * ancestry_count
    command = [program, "-i", "counts.tsv", "-s", "samples.tsv", "-g", "-a", ancestry_count, *proportions]
    for ancestry, proportion in enumerate(proportions):
        # A negative age is the starting value of an estimate.
        command += [
            "-p",
            ancestry,
            (int(generations) + ancestry - 1) * (-1 if fits_age else 1) if ancestry else 100000,
            proportion,
        ]
    seconds = measure_process(command, directory).cpu_seconds
    nearest = np.interp(np.arange(len(difference)), sites, np.arange(len(sites))).round().astype(int)
    dosages = []
    for index in range(len(genotypes)):
        table = pd.read_csv(directory / f"T{index}.posterior", sep="\t").iloc[:, 2:]
        states = np.array([name.split(",") for name in table.columns], np.float32)
        dosages.append((table.to_numpy(np.float32) @ states)[nearest])
    return np.array(dosages), seconds
