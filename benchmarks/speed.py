"""Time and peak memory of the commands, the library and the web app: `python -m benchmarks.speed [PART...]`.

Run it on an idle machine. Inputs are simulated into `--directory`, and kept there for the next run.
"""

import argparse
import os
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np

import admixscope
from admixscope import Runner
from admixscope.api.figures import prepare_figure_processes
from admixscope.data.named_scenarios import NAMED_SCENARIOS
from admixscope.simulation.local_ancestry import simulate_ancestry
from benchmarks.processes import measure_process
from benchmarks.slim import simulate_with_slim
from benchmarks.speed_inputs import SEED, create_once, write_human_calls, write_short_chromosomes, write_wide_haplotypes
from benchmarks.tables import SHARED_DATA, write_table

PROGRAM = Path(sys.executable).with_name("admixscope")
HEADER = ["Job", "Seconds", "CPU seconds", "Peak MB"]
MOZABITE = SHARED_DATA / "mozabite"
MOZABITE_FILES = {
    "reference": MOZABITE / "reference",
    "populations": MOZABITE / "reference_populations.txt",
    "map": SHARED_DATA / "human-maps" / "plink.GRCh38.thinned.map.gz",
}


def measure_command(label, *arguments, repeat_count=1, **environment):
    usages = [measure_process([PROGRAM, *arguments], **environment) for _ in range(repeat_count)]
    seconds, cpu_seconds, megabytes = np.median(usages, axis=0)
    print(label, seconds, cpu_seconds, megabytes, flush=True)
    return [label, f"{seconds:.{1 + (seconds < 1)}f}", f"{cpu_seconds:.1f}", f"{megabytes:.0f}"]


def measure_seconds(function):
    start_time = time.perf_counter()
    function()
    return time.perf_counter() - start_time


def create_genome(directory, haplotype_count=200):
    return create_once(directory / f"genome-{haplotype_count}.tsv", partial(write_human_calls, haplotype_count))


def create_network_data(directory):
    data = create_once(directory / "network-data", partial(admixscope.simulate_network, seed=SEED, loci=500))
    return data / "haplotypes.vcf.gz", data / "populations.tsv"


def measure_commands(directory):
    genome, (vcf, populations), output = create_genome(directory), create_network_data(directory), directory / "output"
    images = create_once(
        directory / "images", partial(admixscope.simulate_selection, replicates=200, images=True, seed=SEED)
    )
    haplotypes = SHARED_DATA / "1kg-haplotypes"
    human = (haplotypes, "-P", next(haplotypes.glob("*.panel")), "--include", "YRI,ASW,CEU,IBS,CHB,JPT")
    mozabite = [argument for name, path in MOZABITE_FILES.items() for argument in (f"--{name}", path)]
    simulated = (vcf, "-P", populations)
    analyses = {
        "`call`: Mozabite, 27 targets, 237 references, 100,000 SNPs": ("call", MOZABITE / "target.vcf.gz", *mozabite),
        "`history`: whole genome, 200 haplotypes": ("history", genome),
        "`paint`: the same": ("paint", genome),
        "`scan`: the same, both ancestries": ("scan", genome),
        "`report`: its result": ("report", output / "3"),
        "`scan`: MXL, AFR": ("scan", SHARED_DATA / "1kg-tracts" / "MXL", "--ancestry", "AFR"),
        "`detect`: 200 images": ("detect", images / "images"),
        "`network`: seven simulated populations, 250 Mb, from VCF": ("network", *simulated, "-r", "O"),
        "`fstats`: the same": ("fstats", *simulated, "-r", "O"),
        "`trees`: the same": ("trees", *simulated),
        "`network`: six 1000 Genomes populations, one admixture": ("network", *human, "-n", 1),
    }
    trees = (vcf.with_name("true_network.nwk"), vcf.with_name("gene_trees.nwk"), "-P", populations)
    jobs = {label: (*arguments, "-o", output / str(index)) for index, (label, arguments) in enumerate(analyses.items())}
    jobs |= {
        "`score`: 500 trees of 28 leaves": ("score", *trees),
        "`inspect`: whole genome, 200 haplotypes": ("inspect", genome),
        "`convert`: the same": ("convert", genome, "-o", output / "copy.tsv"),
        "`--help`": ("--help",),
    }
    return [measure_command(label, *arguments, repeat_count=3) for label, arguments in jobs.items()]


def measure_compilation(directory):
    with tempfile.TemporaryDirectory() as cache:
        return [
            measure_command(label, "demo", "-o", directory / "demo", NUMBA_CACHE_DIR=cache)
            for label in ("`demo`, compiling its kernels", "`demo` again")
        ]


def measure_scaling(directory):
    output, jobs = ("-o", directory / "output" / "scaling"), {}
    for count in (2000, 20_000):
        for command in ("scan", "history"):
            jobs[f"`{command}`: whole genome, {count:,} haplotypes"] = (command, create_genome(directory, count))
    for count in (200, 2000):
        path = create_once(directory / f"chromosomes-{count}.tsv", partial(write_short_chromosomes, count))
        jobs[f"`scan`: {count:,} chromosomes of 50 cM"] = ("scan", path)
    for megabases, count in ((10, 20), (10, 200), (100, 200)):
        data = create_once(
            directory / f"wide-{megabases}-{count}", partial(write_wide_haplotypes, 2 * megabases, count)
        )
        arguments = (data / "haplotypes.vcf.gz", "-P", data / "populations.tsv", "-r", "O", "-n", 0, "--bootstrap", 0)
        jobs[f"`network`: a tree of 10 populations of {count} haplotypes, {megabases} Mb"] = ("network", *arguments)
    return [measure_command(label, *arguments, *output) for label, arguments in jobs.items()]


def run_through_web(runner, page, files, settings):
    from fastapi.testclient import TestClient

    from admixscope.web.app import create_app

    with TestClient(create_app(runner=runner), base_url="http://127.0.0.1") as client:
        workspace = f"/api/workspaces/{client.post(f'/api/workspaces?page={page}').json()['key']}"
        for box, location in files.items():
            for index, path in enumerate(sorted(location.iterdir()) if location.is_dir() else [location]):
                client.put(f"{workspace}/boxes/{box}/pending?index={index}&name={path.name}", content=path.read_bytes())
            client.post(f"{workspace}/boxes/{box}").raise_for_status()
        client.put(f"{workspace}/settings", json=settings)
        (job,) = client.post(f"{workspace}/jobs").json()["jobs"]
        while job["state"] in ("queued", "running"):
            time.sleep(0.1)
            job = client.get(f"/api/jobs/{job['key']}").json()
        assert job["state"] == "done", job["message"]


def measure_interfaces(directory):
    genome, (vcf, populations) = create_genome(directory), create_network_data(directory)
    jobs = {
        "call": (admixscope.call_ancestry, MOZABITE / "target.vcf.gz", MOZABITE_FILES, {}),
        "history": (admixscope.infer_history, genome, {}, {}),
        "scan": (admixscope.scan, genome, {}, {}),
        "network": (admixscope.infer_network, vcf, {"populations": populations}, {"outgroup": "O"}),
        "fstats": (admixscope.compute_fstats, vcf, {"populations": populations}, {"outgroup": "O"}),
    }
    rows, server_runner = [], Runner(figure_processes=prepare_figure_processes(None))
    for page, (function, path, files, settings) in jobs.items():
        run = partial(function, path, **files, **settings)
        run()
        seconds = [measure_seconds(partial(run, runner=Runner(workers=workers))) for workers in (1, 2)]
        seconds.append(
            measure_seconds(partial(run_through_web, server_runner, page, {"input": path, **files}, settings))
        )
        rows.append([f"`{page}`", *(f"{value:.1f}" for value in seconds)])
    return rows


def compare_with_slim(slim):
    scenario = NAMED_SCENARIOS["baseline"]
    simulate_ancestry(scenario, 0)
    slim_seconds = np.mean([simulate_with_slim(slim, scenario, SEED + index)[1] for index in range(8)])
    seconds = measure_seconds(lambda: [simulate_ancestry(scenario, (SEED, index)) for index in range(1000)]) / 1000
    return [[f"{1000 * slim_seconds:,.0f}", f"{1000 * seconds:.2f}", f"{slim_seconds / seconds:.0f}"]]


PARTS = {
    "commands": (HEADER, measure_commands, "Whole commands with their reports and default options; medians of three."),
    "compilation": (HEADER, measure_compilation, "The first run starts with an empty cache."),
    "scaling": (
        HEADER,
        measure_scaling,
        "Whole commands. Large samples repeat smaller simulations, which does not change the cost of reading them.",
    ),
    "interfaces": (
        ["Analysis", "Library, one worker (s)", "Two workers (s)", "Web app (s)"],
        measure_interfaces,
        "The first input of each command above. A library call writes no report; the web app is timed from the upload "
        "to the finished report.",
    ),
    "slim": (
        ["SLiM (ms)", "admixscope (ms)", "Times faster"],
        compare_with_slim,
        "One baseline chromosome on one core. SLiM's time excludes the extraction of the tracts.",
    ),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("parts", nargs="*", choices=PARTS)
    parser.add_argument(
        "--directory", type=Path, default=Path(tempfile.gettempdir(), f"admixscope-speed-{os.getuid()}")
    )
    parser.add_argument("--slim", help="the path of SLiM 5, for the part `slim`")
    options = parser.parse_args()
    options.directory.mkdir(exist_ok=True)
    for part in options.parts or [name for name in PARTS if name != "slim"]:
        header, measure, method = PARTS[part]
        rows = measure(options.slim if part == "slim" else options.directory)
        command = f"python -m benchmarks.speed {part}" + " --slim PATH" * (part == "slim")
        write_table(f"speed-{part}", header, rows, command=command, method=method)
