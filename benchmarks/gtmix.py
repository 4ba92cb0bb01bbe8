"""`--method gtmix` beside the GTmix program, on the same gene trees: `python -m benchmarks.gtmix --gtmix PATH`."""

import argparse
import sys
import tempfile
import time
from functools import cache
from pathlib import Path

import numpy as np

from admixscope import Runner, infer_network, local_trees, simulate_network
from admixscope.network.graph.distance import compute_best_match_error
from admixscope.network.gtmix.approximate_likelihood import tabulate_split
from admixscope.network.gtmix.mixture import CompactMixture, compute_exact_mixture
from admixscope.network.gtmix.objective import GeneTreeObjective
from benchmarks.peers import run_gtmix, write_gtmix_input
from benchmarks.processes import measure_process
from benchmarks.tables import write_table

COMMAND = "python -m benchmarks.gtmix --gtmix PATH"
ONE_CORE = Runner(workers=1)
CASES = {
    "4 populations, 50 trees": ({"populations": 4, "loci": 50}, 50),
    "4 populations, 500 trees": ({"populations": 4, "loci": 500}, 5),
    "6 populations, 100 trees": ({"populations": 6, "loci": 100}, 5),
    "4 populations of 8 haplotypes, 50 trees": ({"populations": 4, "haplotypes": 8, "loci": 50}, 5),
    "10 populations, 500 trees, two admixtures": ({"populations": 10, "loci": 500, "admixtures": 2}, 5),
}


def time_command(directory, admixtures):
    arguments = ["network", "trees.txt", "-P", "populations.txt", "-r", "O", "-n", str(admixtures), "--method", "gtmix"]
    options = ["--bootstrap", "0", "--workers", "1", "-o", "out"]
    return measure_process([Path(sys.executable).with_name("admixscope"), *arguments, *options], directory).cpu_seconds


def run_network(config, program, seed, *, times_command):
    simulation = simulate_network(seed=seed, runner=ONE_CORE, **config)
    count = len(simulation.network.admixture_nodes)
    trees = local_trees(simulation.haplotypes, populations=simulation.assignment, per_locus=1, runner=ONE_CORE)
    with tempfile.TemporaryDirectory() as directory:
        write_gtmix_input(trees, simulation.populations, directory)
        started = time.process_time()
        files = {"inputs": Path(directory, "trees.txt"), "populations": Path(directory, "populations.txt")}
        network = infer_network(
            **files, outgroup="O", admixtures=count, method="gtmix", bootstrap=0, runner=ONE_CORE
        ).network
        row = [
            time.process_time() - started,
            compute_best_match_error(simulation.network, network, "O"),
            np.nan,
            np.nan,
            np.nan,
        ]
        if program and config["populations"] < 10:
            peer_network, row[2] = run_gtmix(program, directory, count)
            row[3] = compute_best_match_error(simulation.network, peer_network, "O")
            row[4] = time_command(directory, count) if times_command else np.nan
    return row


def measure_speed(program, seed, case_numbers, max_networks):
    run_network({"populations": 4, "loci": 20}, None, 0, times_command=False)
    rows = []
    for name, (config, case_network_count) in (list(CASES.items())[row - 1] for row in case_numbers):
        count = min(case_network_count, max_networks)
        measurements = [
            run_network(config, program, seed + number, times_command=number == 1) for number in range(count)
        ]
        seconds, error, peer_seconds, peer_error, command_seconds = (
            np.ma.masked_invalid(measurements).mean(axis=0).filled(np.nan)
        )
        cells = [
            f"{peer_seconds:.0f}",
            f"{seconds:.2f}",
            f"{peer_seconds / seconds:.0f}",
            f"{command_seconds:.1f}",
            f"{peer_error:.3f}",
            f"{error:.3f}",
        ]
        rows.append([name, count, *("NA" if cell == "nan" else cell for cell in cells)])
        print(rows[-1], flush=True)
    write_table(
        "gtmix-speed",
        ["Data", "Networks", "GTmix (s)", "Library (s)", "Times faster", "Command (s)", "GTmix's error", "Our error"],
        rows,
        command=f"{COMMAND} --rows {' '.join(map(str, case_numbers))} --networks {max_networks}",
        method="CPU seconds for a whole run without bootstrap, on the same trees, one built from each locus by "
        "`admixscope trees`. Each set has an outgroup too. The command's time adds starting Python and drawing the "
        "report.",
    )


def measure_approximation(seed):
    rows = []
    for populations, haplotypes, depth in ((6, 1, 2.0), (4, 4, 0.2), (6, 4, 0.2), (4, 4, 2.0)):
        simulation = simulate_network(
            seed=seed, populations=populations, haplotypes=haplotypes, depth=depth, loci=200, rho=0, theta=0
        )
        trees = GeneTreeObjective.from_trees(simulation.gene_trees, simulation.populations, 0, ONE_CORE).trees
        splits = cache(lambda first, second, root, trees=trees: tabulate_split(trees, first, second, root=root))
        exact = compute_exact_mixture(simulation.network, trees)
        error = (
            CompactMixture(simulation.network, splits).evaluate(*np.array(simulation.network.edges).T[2:].copy())[0]
            - exact
        )
        rows.append(
            [
                f"{populations} × {haplotypes}",
                depth,
                f"{exact.mean():.1f}",
                f"{error.mean():.4f}",
                f"{np.abs(error).mean():.4f}",
                f"{np.abs(error).max():.3f}",
            ]
        )
    write_table(
        "gtmix-approximation",
        [
            "Populations × haplotypes",
            "Depth",
            "Mean exact log probability",
            "Mean error",
            "Mean absolute error",
            "Largest",
        ],
        rows,
        command=COMMAND,
        method="The compact approximation less the exact value, in natural logs, over 200 true gene trees on their "
        "own network.",
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--gtmix", help="the path of the program")
    parser.add_argument("--seed", type=int, default=20_000)
    parser.add_argument("--rows", type=int, nargs="*", help="of the five cases; without any, measure the approximation")
    parser.add_argument("--networks", type=int, default=50)
    options = parser.parse_args()
    if options.rows:
        measure_speed(options.gtmix, options.seed + 500, options.rows, options.networks)
    else:
        measure_approximation(options.seed)
