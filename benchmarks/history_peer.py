"""Runs an installed tracts 2.0 on the calls of a simulation."""

import tempfile
from pathlib import Path

import pandas as pd
import yaml

from benchmarks.processes import measure_process

_LATE_EVENTS = {
    "one_pulse": {},
    "two_pulses": {"pulses": [{"sources": ["A"], "dest": "X", "proportions": ["P"], "time": "t2"}]},
    "continuous": {"migrations": [{"source": "A", "dest": "X", "rate": "K", "start_time": "t3", "end_time": "t2"}]},
}


def run_tracts(python, calls, model, scenario):
    """Fit `model` from one start near the truth, with the monoecious model. Returns the first date and CPU seconds."""
    generations = scenario.generations
    starts = {"R": scenario.proportions[0], "t1": 0.9 * generations} | {
        "one_pulse": {},
        "two_pulses": {"P": 0.1, "t2": 0.3 * generations},
        "continuous": {"K": 0.2 / generations, "t3": 0.8 * generations, "t2": 2},
    }[model]
    founding = {"name": "X", "ancestors": ["A", "B"], "proportions": ["R", "RB"], "start_time": "t1"}
    driver = {
        "samples": {
            "directory": "./",
            "individual_names": list(dict.fromkeys(calls.individuals)),
            "filename_format": "{name}_{label}.bed",
            "chromosomes": f"1-{len(calls.chromosomes)}",
        },
        "models": {"model_filename": "./model.yaml", "implicit_population": "B", "ad_model_autosomes": "M"},
        "start_params": {name: float(value) for name, value in starts.items()},
        "optim": {
            "repetitions": 1,
            "seed": 1,
            "maximum_iterations": 1000,
            "exclude_tracts_below_cm": 2,
            "unknown_labels_for_smoothing": ["UNK"],
        },
        "output": {"output_directory": "./output/", "verbose_log": 0, "verbose_screen": 0},
    }
    demography = {"model_name": model, "demes": [{"name": "A"}, {"name": "B"}, founding], **_LATE_EVENTS[model]}
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        _write_bed_files(calls, directory)
        (directory / "driver.yaml").write_text(yaml.safe_dump(driver))
        (directory / "model.yaml").write_text(yaml.safe_dump(demography))
        script = "from tracts.driver import run_tracts; run_tracts('driver.yaml', '.')"
        seconds = measure_process([python, "-c", script], directory).cpu_seconds
        (path,) = directory.rglob("*optimal_parameters.txt")
        return float(dict(line.split() for line in path.read_text().splitlines())["t1"]), seconds


def _write_bed_files(calls, directory):
    """Write one file for each haplotype, with its gaps as tracts of the label UNK."""
    parts = []
    for chrom, tracts in calls.chromosomes.items():
        table = pd.DataFrame({"row": tracts.row, "start": tracts.start_bp, "end": tracts.end_bp})
        table["label"] = [calls.ancestries[state] for state in tracts.state]
        by_row = table.groupby("row")
        gaps = table.assign(start=by_row["end"].shift(fill_value=0), end=table["start"], label="UNK")
        tails = by_row.tail(1).assign(start=lambda last: last["end"], end=tracts.span_bp[1], label="UNK")
        table = pd.concat([table, gaps, tails]).query("end > start").sort_values("start")
        to_cm = calls.genetic_map[chrom].to_cm
        parts.append(table.assign(chrom=chrom, start_cm=to_cm(table["start"]), end_cm=to_cm(table["end"])))
    for row, table in pd.concat(parts).groupby("row"):
        columns = table[["chrom", "start", "end", "label", "start_cm", "end_cm"]]
        columns.to_csv(directory / f"{calls.individuals[row]}_{'AB'[row % 2]}.bed", sep="\t", index=False)
