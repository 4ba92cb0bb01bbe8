"""Running installed peers on simulated data: OrientAGraph, which includes TreeMix's search, and GTmix."""

import gzip
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from admixscope import read_networks
from admixscope.formats.trees.newick import format_gene_trees
from benchmarks.processes import measure_process


def run_orientagraph(program, haplotypes, populations, admixtures, *, treemix=False, max_cpu_seconds=1200):
    """Return the network and the CPU time. Each locus is one block of SNPs, on average."""
    membership = np.eye(len(populations.names), dtype=int)[populations.index]
    loci = [chunk.alleles @ membership for chunk in haplotypes.stretches(list(range(len(membership))))]
    counts, sizes = np.vstack(loci), membership.sum(axis=0)
    counts = counts[(counts.sum(axis=1) > 0) & (counts.sum(axis=1) < len(membership))]
    cells = np.array([f"{count},{sizes[0] - count}" for count in range(sizes[0] + 1)])
    text = "\n".join([" ".join(populations.names), *map(" ".join, cells[counts].tolist()), ""])
    with tempfile.TemporaryDirectory() as directory:
        Path(directory, "in.gz").write_bytes(gzip.compress(text.encode(), 1))
        options = [
            "-i",
            "in.gz",
            "-o",
            "out",
            "-root",
            "O",
            "-m",
            admixtures,
            "-k",
            len(counts) // len(loci),
            "-seed",
            1,
        ]
        _, seconds, _ = measure_process(
            [program, *options, *(["-mlno", 0, "-allmigs", 0] if treemix else ["-mlno", "-allmigs"])],
            directory,
            cpu_limit=max_cpu_seconds,
        )
        return read_networks(Path(directory, "out.edges.gz"))[0], seconds


def write_gtmix_input(trees, populations, directory):
    """Topologies with leaves numbered from 1, and GTmix's population file."""
    numbered = replace(
        trees, taxa=tuple(str(n + 1) for n in range(len(trees.taxa))), length=np.full(len(trees.length), np.nan)
    )
    Path(directory, "trees.txt").write_text("".join(f"{tree[:-1]}\n" for tree in format_gene_trees(numbered)))
    rows = [(name, np.flatnonzero(populations.index == index) + 1) for index, name in enumerate(populations.names)]
    Path(directory, "populations.txt").write_text(
        "".join(f"{name} {len(leaves)} {' '.join(map(str, leaves))}\n" for name, leaves in rows)
    )


def run_gtmix(program, directory, admixtures):
    command = [program, "-n", admixtures, "-r", "O", "-P", "populations.txt", "trees.txt"]
    seconds = measure_process(command, directory).cpu_seconds
    return read_networks(Path(directory, "optimal-network.gml"))[0], seconds
