"""The search's time on 30 populations, or beside OrientAGraph's: `python -m benchmarks.network_speed`."""

import argparse
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np

from admixscope import Runner, infer_network, load_result, simulate_network
from admixscope.formats.versioned.counts import write_counts
from admixscope.network.graph.distance import compute_best_match_error
from admixscope.network.simulate import OUTGROUP
from admixscope.network.statistics.summary import summarise_input
from benchmarks.network_stress import load_cached
from benchmarks.peers import run_orientagraph
from benchmarks.processes import measure_process
from benchmarks.tables import write_table

ONE_CORE = Runner(workers=1)
CONFIGS = (
    {"populations": 6, "admixtures": 1, "loci": 500},
    {"populations": 10, "admixtures": 2, "loci": 100, "depth": 0.4, "rho": 10},
    {"populations": 15, "admixtures": 2, "loci": 100, "depth": 0.4, "rho": 10},
)
LARGE_CONFIG = {"populations": 29, "admixtures": 5, "loci": 100, "depth": 0.8}
# Beyond six populations the peer is stopped at this multiple of our CPU time, rounded up to whole seconds.
PEER_TIME_FACTOR = 3


def simulate_counts(config, seed):
    simulation = simulate_network(seed=seed, runner=ONE_CORE, **config)
    return simulation, summarise_input(simulation.haplotypes, simulation.populations, runner=ONE_CORE)


def time_network(config, seed, peer, cache):
    """Return our CPU seconds and error, then the peer's; its error is NaN if it was stopped."""
    simulation, counts = load_cached(
        cache, f"speed{config['populations']}-{seed}", partial(simulate_counts, config, seed)
    )
    infer = partial(infer_network, counts, outgroup=OUTGROUP, bootstrap=0, runner=ONE_CORE)
    infer(admixtures=0, include=counts.populations[-3:])
    started = time.process_time()
    network = infer(admixtures=config["admixtures"]).network
    seconds = time.process_time() - started
    limit = int(PEER_TIME_FACTOR * seconds) + 1 if config["populations"] > 6 else 1200
    try:
        peer_network, peer_seconds = run_orientagraph(
            peer, simulation.haplotypes, simulation.populations, config["admixtures"], max_cpu_seconds=limit
        )
        peer_error = compute_best_match_error(simulation.network, peer_network, [OUTGROUP])
    except TimeoutError:
        peer_seconds, peer_error = limit, np.nan
    return seconds, compute_best_match_error(simulation.network, network, [OUTGROUP]), peer_seconds, peer_error


def compare_config(config, options):
    seeds = range(options.seed, options.seed + options.count)
    figures = [time_network(config, seed, options.orientagraph, options.cache) for seed in seeds]
    seconds, error, peer_seconds, peer_error = np.mean(figures, axis=0)
    bound = "over " * bool(np.isnan(peer_error))
    return [
        f"{config['populations']} populations, {config['admixtures']} admixed, {config['loci']} loci",
        f"{seconds:.2f}",
        f"{bound}{peer_seconds:.2f}",
        f"{bound}{peer_seconds / seconds:.1f}",
        f"{error:.3f}",
        "NA" if bound else f"{peer_error:.3f}",
    ]


def compare_with_peer(options):
    write_table(
        "network-speed",
        ["Data", "CPU s", "OrientAGraph's CPU s", "Ratio", "Error", "OrientAGraph's error"],
        [compare_config(config, options) for config in CONFIGS],
        command="python -m benchmarks.network_speed --orientagraph PATH",
        method=f"Means of {options.count} networks, each with an outgroup as well. admixscope is a library call from "
        "counts without the bootstrap. OrientAGraph runs with `-mlno -allmigs` from its allele counts, and beyond six "
        f"populations is stopped at about {PEER_TIME_FACTOR} times our CPU time.",
    )


def measure_large_networks(options):
    rows = []
    for seed in range(options.seed, options.seed + options.count):
        simulation, counts = load_cached(options.cache, f"large-{seed}", partial(simulate_counts, LARGE_CONFIG, seed))
        with tempfile.TemporaryDirectory() as directory:
            write_counts(counts, Path(directory, "counts.npz"))
            arguments = ["counts.npz", "-r", OUTGROUP, "-n", LARGE_CONFIG["admixtures"], "-o", "out"]
            usage = measure_process([Path(sys.executable).with_name("admixscope"), "network", *arguments], directory)
            network = load_result(Path(directory, "out")).network
        error = compute_best_match_error(simulation.network, network, [OUTGROUP])
        rows.append([seed, *(f"{value:.0f}" for value in usage), f"{error:.3f}"])
        print(rows[-1], flush=True)
    write_table(
        "network-large",
        ["Seed", "Seconds", "CPU seconds", "Peak MB", "Error"],
        rows,
        command="python -m benchmarks.network_speed",
        method="30 populations with the outgroup, five admixtures and 100 loci: the whole command from counts, with "
        "the bootstrap and the report.",
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--orientagraph", help="the path of the program; without it, 30 populations are timed")
    parser.add_argument("--seed", type=int, default=60_000)
    parser.add_argument("--count", type=int, default=5)
    parser.add_argument("--cache", help="a directory that keeps the simulations")
    options = parser.parse_args()
    (compare_with_peer if options.orientagraph else measure_large_networks)(options)
