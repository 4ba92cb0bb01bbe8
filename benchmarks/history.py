"""The accuracy and speed of `history`: `python -m benchmarks.history [PART...] [OPTIONS]`."""

import argparse
import dataclasses
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from msgspec.structs import replace

from admixscope import Runner, call_ancestry, infer_history
from admixscope.data.scenario import CallingErrors, Migration, Scenario, Site
from admixscope.formats.local_ancestry.tract_tables import write_tract_table
from admixscope.selection.detector.sweep_trajectory import compute_trajectory, solve_log_odds
from benchmarks.calling_data import Design
from benchmarks.history_peer import run_tracts
from benchmarks.history_simulation import (
    MODELS,
    convert_to_hard_calls,
    convert_to_probabilities,
    draw_history,
    simulate_called_genome,
    simulate_with_admixscope,
    simulate_with_msprime,
    simulate_with_slim,
)
from benchmarks.processes import measure_process
from benchmarks.scanning import HUMAN_CM, NOISY, build_chromosomes, find_peaks
from benchmarks.tables import SHARED_DATA, write_table

RUNNER = Runner(workers=1)
MAX_S, S_RANGES = 0.5, ((0, 0.15), (0.15, 0.3), (0.3, 0.5))
_AFRICA, _EUROPE, _LEVANT = "Yoruba+BantuKenya+BantuSouthAfrica", "French+BergamoItalian", "Druze+Palestinian+Bedouin"
_SOURCES = (_AFRICA, f"{_EUROPE}+Druze")
_TWO_SOURCES = Design(
    panel=_SOURCES,
    donors=_SOURCES,
    panel_sizes=(22, 40),
    chromosomes=tuple(range(1, 9)),
    individuals=100,
    phase_switches=2,
)
_THREE_SOURCES = dataclasses.replace(
    _TWO_SOURCES, panel=(_AFRICA, _EUROPE, _LEVANT), donors=(_AFRICA, _EUROPE, _LEVANT), panel_sizes=(22, 25, 70)
)
_MISMATCHED = dataclasses.replace(
    _TWO_SOURCES, panel=("Biaka", "French"), donors=(_AFRICA, "Druze"), panel_sizes=(22, 28)
)
# The label, the design, the generations, the founders' proportions, and whether the targets are phased.
CALLED_CASES = (
    ("Africa, West Eurasia", _TWO_SOURCES, 7, (0.75,), True),
    ("Africa, West Eurasia", _TWO_SOURCES, 30, (0.25,), True),
    ("Africa, West Eurasia", _TWO_SOURCES, 60, (0.4,), True),
    ("The same, unphased", _TWO_SOURCES, 12, (0.4,), False),
    ("The same, a mismatched panel", _MISMATCHED, 20, (0.3,), True),
    ("Africa, Europe, the Levant", _THREE_SOURCES, 20, (0.2, 0.4), True),
)


def format_command(part):
    return f"python -m benchmarks.history {part}"


def format_fraction(outcomes):
    return f"{int(np.sum(outcomes))} of {len(outcomes)}"


def measure_fit(calls, scenario, model, **labels):
    """Return one row: the chosen model, and the error and coverage of the first date under the true model."""
    result = infer_history(calls, runner=RUNNER)
    date, truth = result.models[MODELS.index(model)].generations, scenario.generations
    return labels | {
        "truth": model,
        "chosen": result.model,
        "is_supported": result.models[MODELS.index(model)].supported,
        "error": abs(date.value / truth - 1),
        "covers": date.low <= truth <= date.high,
        "width": (date.high - date.low) / truth,
        "headline_covers": result.generations_low <= truth <= result.generations_high,
    }


def summarise_dates(label, rows):
    is_complex = rows["chosen"] != "one_pulse"
    error, width = (f"{rows[column].median():.1%}" for column in ("error", "width"))
    return [label, error, format_fraction(rows["covers"]), width, format_fraction(is_complex)]


def measure_models(options):
    rows = []
    for name, simulate, count, max_generations in (
        ("admixscope", simulate_with_admixscope, 24, 200),
        ("msprime", simulate_with_msprime, 12, 40),
        ("SLiM", partial(simulate_with_slim, options.slim), 6 if options.slim else 0, 25),
    ):
        for model in MODELS:
            for index in range(count * options.scale):
                rng = np.random.default_rng([options.seed, len(name), MODELS.index(model), index])
                scenario = draw_history(model, rng, is_noisy=index % 2, max_generations=max_generations)
                if name == "SLiM":
                    scenario = replace(scenario, population_size=1000)
                calls = simulate(scenario, int(rng.integers(2**31)))
                labels = {"simulator": name, "is_noisy": index % 2}
                rows.append(measure_fit(calls, scenario, model, is_whole=True, **labels))
                if model == "one_pulse":
                    rows.append(measure_fit(calls.only(["6"]), scenario, model, is_whole=False, **labels))
    rows = pd.DataFrame(rows)
    write_table(
        "history-models",
        ["Simulator", "Truth", "One pulse", "Two pulses", "Continuous", "Truth supported", "Date error", "Covered"],
        [
            [
                *(label.replace("_", " ") for label in labels),
                *((part["chosen"] == model).sum() for model in MODELS),
                format_fraction(part["is_supported"]),
                f"{part['error'].median():.1%}",
                format_fraction(part["headline_covers"]),
            ]
            for labels, part in rows.query("is_whole").groupby(["simulator", "truth"], sort=False)
        ],
        command=format_command("models --slim PROGRAM"),
        method="Counts of the chosen model, half on noisy calls. The date error is the median for the first admixture "
        "under the true model; coverage is that of the result's own 95% interval, whichever model it chose.",
    )
    pulses = rows.query("truth == 'one_pulse'")
    write_table(
        "history-dates",
        ["Calls", "Median error", "95% interval covers", "Median width", "Called more complex"],
        [
            summarise_dates(label, pulses.query(query))
            for label, query in (
                ("Genome, clean", "is_whole and is_noisy == 0"),
                ("Genome, noisy", "is_whole and is_noisy == 1"),
                ("One chromosome of 192 cM, clean and noisy", "not is_whole"),
            )
        ],
        command=format_command("models --slim PROGRAM"),
        method="The one-pulse genomes of all simulators. Errors and widths are relative to the true date.",
    )


def measure_robustness(options):
    rows = []
    for label, changes, is_phased in (
        ("Phased probabilities", {}, True),
        ("Unphased probabilities", {}, False),
        ("4 miscalls of 1.5 cM per Morgan", {"errors": CallingErrors(miscalls=4, miscall_cm=1.5)}, None),
        ("300 diploids", {"population_size": 300}, None),
        ("Three sources, noisy", {"sources": ("A", "B", "C"), "proportions": (0.55, 0.35), "errors": NOISY}, None),
    ):
        fits = []
        for index in range(8 * options.scale):
            rng = np.random.default_rng([options.seed, 1, index])
            scenario = replace(draw_history("one_pulse", rng, is_noisy=False, max_generations=50), **changes)
            calls = simulate_with_admixscope(scenario, options.seed + index)
            if is_phased is not None:
                calls = convert_to_probabilities(calls, rng, is_phased=is_phased)
            fits.append(measure_fit(calls, scenario, "one_pulse"))
        rows.append(summarise_dates(label, pd.DataFrame(fits)))
    write_table(
        "history-robustness",
        ["Calls", "Median error", "95% interval covers", "Median width", "Called more complex"],
        rows,
        command=format_command("robustness"),
        method="One pulse 5 to 50 generations ago. Probabilities come from a hidden Markov model over noisy evidence "
        "every 0.25 cM, which assumes 10 switches per Morgan.",
    )


def measure_peer(options):
    rows = []
    for generations, is_noisy in ((8, True), (15, True), (25, True), (50, True), (80, True), (25, False)):
        rng = np.random.default_rng([options.seed, 2, generations])
        scenario = replace(draw_history("one_pulse", rng, is_noisy=is_noisy), generations=generations)
        calls = simulate_with_admixscope(scenario, options.seed)
        date = infer_history(calls, runner=RUNNER).models[0].generations
        peer_date, seconds = run_tracts(options.tracts, calls, "one_pulse", scenario)
        estimate = f"{date.value:.1f} ({date.low:.1f} to {date.high:.1f})"
        rows.append(["Noisy" if is_noisy else "Clean", generations, estimate, f"{peer_date:.1f}", f"{seconds:.0f}"])
    write_table(
        "history-peer",
        ["Calls", "True date", "admixscope", "tracts", "CPU s of tracts"],
        rows,
        command=format_command("peer --tracts PYTHON"),
        method="One genome each, and one pulse fitted to the same calls. tracts 2.0 used its monoecious model, left "
        "out tracts under 2 cM as its examples do, and started once, near the truth.",
    )


def measure_speed(options):
    rng = np.random.default_rng([options.seed, 3])
    scenario = replace(draw_history("continuous", rng, is_noisy=False), generations=20)
    calls = simulate_with_admixscope(scenario, options.seed)
    with tempfile.TemporaryDirectory() as directory:
        write_tract_table(calls, Path(directory) / "tracts.tsv")
        script = "from admixscope.cli.main import main; main()"
        _, seconds, _ = measure_process(
            [sys.executable, "-c", script, "history", "tracts.tsv", "-o", "history"], directory
        )
    peer_seconds = [run_tracts(options.tracts, calls, model, scenario)[1] for model in MODELS]
    write_table(
        "history-speed",
        ["Program", "CPU s"],
        [
            ["`admixscope history`: three models, intervals and the report", f"{seconds:.1f}"],
            ["tracts 2.0: three models from one start each, no intervals", f"{sum(peer_seconds):.0f}"],
        ],
        command=format_command("speed --tracts PYTHON"),
        method="Whole commands on one genome of 100 individuals, with continuous flow over 20 generations.",
    )


def measure_called(options):
    rows = []
    for index, (label, design, generations, proportions, is_phased) in enumerate(CALLED_CASES):
        scenario = Scenario(sources=tuple("ABC"[: len(design.panel)]), generations=generations, proportions=proportions)
        calls = simulate_called_genome(scenario, design, options.seed + index, is_phased=is_phased)
        variants = (calls, convert_to_hard_calls(calls)) if is_phased else (calls,)
        cells = [format_result(infer_history(variant, runner=RUNNER)) for variant in variants]
        rows.append([label, generations, *cells, *[""] * (not is_phased)])
    write_table(
        "history-called",
        ["Sources", "True date", "From the probabilities", "From the most probable ancestry"],
        rows,
        command=format_command("called"),
        method="One genome each: one pulse, 100 individuals and chromosomes 1 to 8. The targets are mosaics of HGDP "
        "haplotypes at 28 SNPs per cM with 2 phase switches per Morgan, and `call` has 22 to 70 references of each "
        "source.",
    )


def format_result(result):
    model = result.model.replace("_", " ")
    return f"{model}, {result.generations:.1f} ({result.generations_low:.1f} to {result.generations_high:.1f})"


def measure_sweeps(options):
    baseline = Scenario(chromosomes=build_chromosomes(HUMAN_CM))
    migration = Migration(source="B", rate=0.015)
    rows = []
    for case, (label, scenario, count) in enumerate(
        (
            ("Clean calls", baseline, 48),
            ("Noisy calls", replace(baseline, errors=NOISY), 32),
            ("1.5% migrants without the allele in each generation", replace(baseline, migrations=(migration,)), 12),
        )
    ):
        estimates, rng = [], np.random.default_rng([options.seed, 4, case])
        for s in MAX_S * (np.arange(count * options.scale) + 0.5) / (count * options.scale):
            index = rng.choice(len(HUMAN_CM), p=np.divide(HUMAN_CM, sum(HUMAN_CM)))
            site = Site(s=float(s), chrom=scenario.chromosomes[index].name)
            calls = simulate_with_admixscope(replace(scenario, sites=(site,)), int(rng.integers(2**31)))
            peaks = [peak for peak in find_peaks(calls)[index] if peak.significant]
            estimates += [
                (s, peak.s - s, peak.s_low <= s <= peak.s_high, peak.s_high - peak.s_low) for peak in peaks[:1]
            ]
        s, error, covers, width = np.transpose(estimates)
        by_range = [np.abs(error[(low <= s) & (s < high)]).mean() for low, high in S_RANGES]
        cells = [f"{value:.3f}" for value in (np.abs(error).mean(), *by_range)]
        rows.append([label, *cells, f"{error.mean():+.3f}", format_fraction(covers), f"{width.mean():.2f}"])
        print(rows[-1], flush=True)
    for label, is_known in (("Bound without drift", False), ("The same, given the founders' proportion", True)):
        bounds = [
            np.mean([compute_error_bound(s, is_proportion_known=is_known) for s in np.linspace(low, high, 20)[1::2]])
            for low, high in ((0, MAX_S), *S_RANGES)
        ]
        rows.append([label, *(f"{bound:.3f}" for bound in bounds), "", "", ""])
    write_table(
        "history-sweeps",
        [
            "Genome",
            "Mean error of s",
            *(f"s {low} to {high}" for low, high in S_RANGES),
            "Bias",
            "Covered",
            "Mean width",
        ],
        rows,
        command=format_command("sweeps"),
        method="The significant sites in genomes with one site, of evenly spaced s, a proportion of 0.5 and 50 "
        "generations. The scan fitted the history. Coverage and width are those of the 95% interval.",
    )


def compute_error_bound(s, *, is_proportion_known):
    """Return the mean absolute error of an efficient, unbiased, normal estimate of s: the Cramer-Rao bound.

    The data are 200 independent haplotypes, as Markov chains over 90 cM on each side of the site, and the exact
    ancestry proportion of the unlinked genome.
    """
    migrants, step_morgans, step = np.array([[0.5, 0.5], *[[0, 0]] * 49]), 0.001, 1e-4
    distance = np.r_[np.arange(step_morgans / 2, 0.9, step_morgans), np.inf]
    coefficients = np.array([s, s + step])
    log_odds = np.zeros(2)
    if not is_proportion_known:
        present = compute_trajectory(migrants, coefficients[:1], distance[-1:]).frequency.item()
        log_odds = solve_log_odds(migrants, coefficients, present, includes_hitchhiking=True)
    frequency, partner = (part[:, :-1] for part in compute_trajectory(migrants, coefficients, distance, log_odds))
    # A haplotype leaves the ancestry at the rate 49 (1 - partner) per Morgan, and enters it at 49 partner.
    weight = frequency[0] / (1 - partner[0]) + (1 - frequency[0]) / partner[0]
    information = 2 * 49 * step_morgans * weight @ ((partner[1] - partner[0]) / step) ** 2
    information += ((frequency[1, 0] - frequency[0, 0]) / step) ** 2 / (frequency[0, 0] * (1 - frequency[0, 0]))
    return np.sqrt(2 / np.pi / (200 * information))


def measure_real_data(options):
    directory = SHARED_DATA / "mozabite"
    mozabite = call_ancestry(
        directory / "target.vcf.gz",
        reference=sorted((directory / "reference").glob("*.vcf.gz")),
        populations=directory / "reference_populations.txt",
        map=SHARED_DATA / "human-maps" / "plink.GRCh38.thinned.map.gz",
        runner=RUNNER,
    ).calls
    rows = []
    for label, calls in (
        ("ASW", SHARED_DATA / "1kg-tracts" / "ASW"),
        ("MXL", SHARED_DATA / "1kg-tracts" / "MXL"),
        ("Mozabite, `call`", mozabite),
        ("Mozabite, `call`, chromosome 6", mozabite.only([list(mozabite.chromosomes)[5]])),
        ("Mozabite, RFMix, chromosome 6", SHARED_DATA / "ancestry-formats" / "rfmix2" / "mozabite_chr6.msp.tsv"),
    ):
        result = infer_history(calls, runner=RUNNER)
        print(label, result.headline, result.warnings)
        cells = [
            f"{date.value:.1f} ({date.low:.1f} to {date.high:.1f}); {model.criterion:.1f}"
            for model in result.models
            for date in [model.generations]
        ]
        rows.append([label, result.individual_count, *cells])
    write_table(
        "history-real",
        ["Calls", "Individuals", "One pulse", "Two pulses", "Continuous flow"],
        rows,
        command=format_command("real"),
        method="Generations since the first admixture with the 95% interval, and the criterion, 0 for the best.",
    )


PARTS = {
    "models": measure_models,
    "robustness": measure_robustness,
    "called": measure_called,
    "peer": measure_peer,
    "speed": measure_speed,
    "sweeps": measure_sweeps,
    "real": measure_real_data,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("parts", nargs="*", choices=PARTS)
    parser.add_argument(
        "--tracts", help="a Python interpreter that has tracts 2.0; without it, peer and speed are skipped"
    )
    parser.add_argument("--slim", help="the SLiM 5 program; without it, its rows are skipped")
    parser.add_argument("--scale", type=int, default=1, help="multiplies the numbers of simulations")
    parser.add_argument("--seed", type=int, default=92_000)
    arguments = parser.parse_args()
    for part in arguments.parts or PARTS:
        if arguments.tracts or part not in ("peer", "speed"):
            PARTS[part](arguments)
