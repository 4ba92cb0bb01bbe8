"""The accuracy and cost of `admixscope call` beside other callers.

    python -m benchmarks.calling peers --flare JAR --recombmix PROGRAM
    python -m benchmarks.calling accuracy
    python -m benchmarks.calling cohort --recombmix PROGRAM [--flare JAR]
    python -m benchmarks.calling unphased --ancestry-hmm PROGRAM
    python -m benchmarks.calling scale

FLARE takes minutes for each set, so `accuracy` reads its errors from the table that `peers` writes. `--cache DIR`
keeps the mosaics and the peers' results.
"""

import argparse
import pickle
import re
import tempfile
import time
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np

from admixscope import load_result
from benchmarks.calling_data import DESIGNS, Design, simulate_mosaics, write_inputs
from benchmarks.calling_peers import expand_calls, run_admixscope, run_ancestry_hmm, run_flare, run_recombmix
from benchmarks.tables import TABLES, write_table

SEED = 2027
COHORT = replace(DESIGNS["sequence"], individuals=1000)
# FLARE is stopped at this multiple of our CPU time on the cohort.
FLARE_TIME_MULTIPLE = 22
SCORE_HEADINGS = ("Error", "Switches over true", "CPU seconds")
_CONTINENTS = ("YRI+LWK+GWD+MSL+ESN+ACB+ASW", "CEU+GBR+FIN+IBS+TSI", "CHB+CHS+CDX+JPT+KHV", "GIH+PJL+BEB+STU+ITU")
SCALE = Design(panel=_CONTINENTS, donors=_CONTINENTS, panel_sizes=(600, 470, 470, 460), individuals=1000)


def load_cached(path, compute):
    if not path.exists():
        path.write_bytes(pickle.dumps(compute()))
    return pickle.loads(path.read_bytes())


def prepare_set(cache, name, design, variant="", **phase):
    mosaics = load_cached(cache / f"mosaics {name}.pickle", lambda: simulate_mosaics(design, SEED))
    directory = cache / f"{name} {variant}".strip()
    if not (directory / "plink.map").exists():
        write_inputs(mosaics, directory, **phase)
    return mosaics, directory


def score_haplotypes(mosaics, calls):
    """Return the fraction of sites with the wrong ancestry, and the ancestry switches over the true number."""
    is_inner = np.diff(mosaics.chromosome) == 0
    called, true = (np.count_nonzero(np.diff(ancestry) * is_inner) for ancestry in (calls, mosaics.truth))
    return np.count_nonzero(calls != mosaics.truth) / calls.size, called / true


def score_dosages(mosaics, dosages):
    """Return half the mean absolute error of the dosages, summed over ancestries, per chromosome copy."""
    one_hot = np.eye(dosages.shape[2], dtype=np.float32)
    pairs = zip(dosages, mosaics.truth[::2], mosaics.truth[1::2], strict=True)
    return np.mean([np.abs(dosage - one_hot[a] - one_hot[b]).sum(axis=1).mean() / 4 for dosage, a, b in pairs])


def score_admixscope(mosaics, directory):
    """Return the error, the switch ratio and the CPU seconds."""
    calls, seconds, _ = run_admixscope(directory)
    states = calls.shares.argmax(axis=1).astype(np.int8)
    return *score_haplotypes(mosaics, expand_calls(calls, mosaics, states)), seconds


def score_peers(arguments, name, design, flare_cpu_limit=None):
    """Return the same for Recomb-Mix and FLARE. The error and the ratio are None for an unfinished run."""
    mosaics, directory = prepare_set(arguments.cache, name, design)
    is_array = design.site_step > 1 or bool(design.chromosomes)
    runs = {"Recomb-Mix": partial(run_recombmix, arguments.recombmix, mosaics, directory, is_array=is_array)}
    if arguments.flare:
        runs["FLARE"] = partial(run_flare, arguments.flare, mosaics, directory, flare_cpu_limit)
    scores = {}
    for peer, run in runs.items():
        calls, seconds = load_cached(arguments.cache / f"{peer} {name}.pickle", run)
        scores[peer] = *((None, None) if calls is None else score_haplotypes(mosaics, calls)), seconds
    return scores


def format_score(error, switch_ratio, seconds):
    if error is None:
        return ["unfinished", "unfinished", f"over {seconds:.0f}"]
    return [f"{error:.4f}", f"{switch_ratio:.2f}", f"{seconds:.0f}"]


def measure_peers(arguments):
    rows = []
    for name, design in DESIGNS.items():
        scores = score_peers(arguments, name, design)
        rows.append([name.capitalize(), *(", ".join(format_score(*scores[peer])) for peer in ("FLARE", "Recomb-Mix"))])
    write_table(
        "calling-peers",
        ["Set", "FLARE", "Recomb-Mix"],
        rows,
        command="python -m benchmarks.calling peers --flare JAR --recombmix PROGRAM",
        method="Each cell has the error, the ancestry switches over the true number, and the CPU seconds.",
    )


def measure_accuracy(arguments):
    flare_errors = dict(re.findall(r"^\| ([\w ]+) \| ([\d.]+),", (TABLES / "calling-peers.md").read_text(), re.M))
    rows, ratios = [], []
    for name, design in DESIGNS.items():
        mosaics, directory = prepare_set(arguments.cache, name, design)
        score, result = score_admixscope(mosaics, directory), load_result(directory / "calls")
        ratios.append(score[0] / float(flare_errors[name.capitalize()]))
        estimates = f"{result.error:.4f}, {result.target_error:.4f}"
        rows.append([name.capitalize(), 2 * design.individuals, *format_score(*score), f"{ratios[-1]:.2f}", estimates])
        print(rows[-1], flush=True)
    write_table(
        "calling-accuracy",
        ["Set", "Haplotypes", *SCORE_HEADINGS, "Error over FLARE's", "Reported error: mosaics, targets"],
        rows,
        command="python -m benchmarks.calling accuracy",
        method=f"The mean ratio of the errors is {np.mean(ratios):.2f}.",
    )


def measure_cohort(arguments):
    score = score_admixscope(*prepare_set(arguments.cache, "cohort", COHORT))
    scores = {"admixscope": score} | score_peers(arguments, "cohort", COHORT, round(FLARE_TIME_MULTIPLE * score[2]))
    write_table(
        "calling-cohort",
        ["Caller", *SCORE_HEADINGS],
        [[caller, *format_score(*score)] for caller, score in scores.items()],
        command="python -m benchmarks.calling cohort --recombmix PROGRAM" + " --flare JAR" * bool(arguments.flare),
        method="The Sequence design with 1,000 individuals. Whole commands, on one thread.",
    )


def score_ancestry_hmm(program, mosaics, directory, design, fits_age):
    dosages, seconds = run_ancestry_hmm(program, mosaics, directory, generations=design.generations, fits_age=fits_age)
    return score_dosages(mosaics, dosages), seconds


def measure_unphased(arguments):
    rows = []
    for individual_count, name in product((50, 500), ("sequence", "mismatched panel")):
        design, cells = replace(DESIGNS[name], individuals=individual_count), []
        key = f"{name} {individual_count}"
        for variant, phased_panel in (("unphased", True), ("unphased panel", False)):
            mosaics, directory = prepare_set(
                arguments.cache, key, design, variant, phased=False, phased_panel=phased_panel
            )
            calls, seconds, _ = run_admixscope(directory)
            cells.append(
                (score_dosages(mosaics, expand_calls(calls, mosaics, 2 * calls.shares.astype(np.float32))), seconds)
            )

        for fits_age in (True, False):
            run_peer = partial(score_ancestry_hmm, arguments.ancestry_hmm, mosaics, directory, design, fits_age)
            cells.append(load_cached(arguments.cache / f"Ancestry_HMM {key} {fits_age}.pickle", run_peer))
        rows.append(
            [name.capitalize(), design.individuals, *(f"{error:.4f}, {seconds:.0f}" for error, seconds in cells)]
        )
        print(rows[-1], flush=True)
    write_table(
        "calling-unphased",
        ["Set", "Individuals", "admixscope", "With an unphased panel", "Ancestry_HMM", "With the true age"],
        rows,
        command="python -m benchmarks.calling unphased --ancestry-hmm PROGRAM",
        method="Each cell has the error of the expected dosage for each chromosome copy, and the CPU seconds.",
    )


def measure_scale(arguments):
    mosaics = simulate_mosaics(SCALE, SEED)
    # The cost does not depend on whether individuals repeat. Shuffling keeps the file as hard to decompress.
    rng = np.random.default_rng(SEED)
    order = np.concatenate([np.arange(SCALE.individuals), *(rng.permutation(SCALE.individuals) for _ in range(9))])
    directory = arguments.cache / "scale"
    write_inputs(replace(mosaics, targets=mosaics.targets[(2 * order[:, None] + [0, 1]).ravel()]), directory)
    start = time.perf_counter()
    calls, seconds, megabytes = run_admixscope(directory, workers=2)
    wall_seconds = time.perf_counter() - start
    states = calls.shares.argmax(axis=1).astype(np.int8)
    error, _ = score_haplotypes(mosaics, expand_calls(calls, mosaics, states, len(mosaics.truth)))
    print(f"{wall_seconds:.0f} s of wall time")
    write_table(
        "calling-scale",
        ["Targets", "References", "SNPs", "Ancestries", "Error", "CPU seconds", "Peak memory"],
        [
            [
                f"{len(order):,}",
                "2,000",
                f"{len(mosaics.position_bp):,}",
                4,
                f"{error:.4f}",
                f"{seconds:.0f}",
                f"{megabytes / 1024:.2f} GB",
            ]
        ],
        command="python -m benchmarks.calling scale",
        method="The whole command with two workers. The targets are 1,000 distinct mosaics, ten times each.",
    )


def main():
    benchmarks = {
        "peers": measure_peers,
        "accuracy": measure_accuracy,
        "cohort": measure_cohort,
        "unphased": measure_unphased,
        "scale": measure_scale,
    }
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("benchmark", choices=benchmarks)
    for option in ("--flare", "--recombmix", "--ancestry-hmm", "--cache"):
        parser.add_argument(option, type=lambda path: Path(path).resolve())
    arguments = parser.parse_args()
    required = {"peers": ["flare", "recombmix"], "cohort": ["recombmix"], "unphased": ["ancestry_hmm"]}
    if missing := [name for name in required.get(arguments.benchmark, []) if not getattr(arguments, name)]:
        parser.error(f"{arguments.benchmark} needs --{missing[0].replace('_', '-')}")
    with tempfile.TemporaryDirectory() as temporary_directory:
        arguments.cache = arguments.cache or Path(temporary_directory)
        arguments.cache.mkdir(exist_ok=True)
        benchmarks[arguments.benchmark](arguments)


if __name__ == "__main__":
    main()
