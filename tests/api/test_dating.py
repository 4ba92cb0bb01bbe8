"""Dated networks, against the msprime model that made the data."""

import itertools
import re

import demes
import msprime
import numpy as np
import pytest
from helpers import read_table
from matplotlib.path import Path

import admixscope
from admixscope import DataError, ParameterError
from admixscope.report.common.style import apply_style
from admixscope.report.network.dated_figure import list_dated_figures

MUTATION_RATE, LENGTH, ANCIENT_AGE = 8e-9, 16_000_000, 1500
# By the populations below each split.
SPLIT_TIMES = {"A,B": 3000, "A,B,C": 6000, "A,B,C,O": 12_000}
SIZES = {"A": 4000, "B": 8000, "C": 6000, "O": 5000}
DATING = {"mutation_rate": MUTATION_RATE, "callable_length": LENGTH, "generation_time": 10}
ANCIENT_DATING = DATING | {"sample_ages": {"C": 10 * ANCIENT_AGE}}


def add_switch_errors(lines, rate):
    rng, is_swapped = np.random.default_rng(1), {}
    for line in lines:
        fields = line.rstrip("\n").split("\t")
        for index, call in enumerate(fields):
            if call in ("0|1", "1|0"):
                is_swapped[index] = is_swapped.get(index, False) ^ (rng.random() < rate)
                fields[index] = call[::-1] if is_swapped[index] else call
        yield "\t".join(fields) + "\n"


def add_allele_errors(lines, rate):
    rng = np.random.default_rng(1)
    for line in lines:
        yield re.sub(r"(?<=\|)[01]|[01](?=\|)", lambda match: str(int(match[0]) ^ (rng.random() < rate)), line)


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    """A tree sequence, and VCFs of it with and without phase, errors and a frequency filter. C is ancient."""
    directory, model = tmp_path_factory.mktemp("dating"), msprime.Demography()
    for name, size in {**SIZES, "AB": 7000, "ABC": 4000, "root": 6000}.items():
        model.add_population(name=name, initial_size=size)
    for derived, ancestral, time in zip(
        ["A B", "AB C", "ABC O"], ["AB", "ABC", "root"], SPLIT_TIMES.values(), strict=True
    ):
        model.add_population_split(time, derived=derived.split(), ancestral=ancestral)
    samples = [msprime.SampleSet(3, name, ANCIENT_AGE * (name == "C")) for name in SIZES]
    sequence = msprime.sim_ancestry(
        samples, demography=model, sequence_length=LENGTH, recombination_rate=4e-9, random_seed=1
    )
    sequence = msprime.sim_mutations(sequence.simplify(), MUTATION_RATE, random_seed=1)
    sequence.dump(directory / "genomes.trees")
    names = [f"{name}{number}" for name in SIZES for number in range(3)]
    lines = sequence.as_vcf(individual_names=names, allow_position_zero=True).splitlines(keepends=True)
    (directory / "phased.vcf").write_text("".join(lines))
    (directory / "unphased.vcf").write_text("".join(lines).replace("1|0", "0|1").replace("|", "/"))
    common = (line for line in lines if line[0] == "#" or 1 < line.partition("GT")[2].count("1") < 23)
    (directory / "filtered.vcf").write_text("".join(common))
    (directory / "switched.vcf").write_text("".join(add_switch_errors(lines, 0.02)))
    (directory / "miscalled.vcf").write_text("".join(add_allele_errors(lines, 0.005)))
    tables = sequence.dump_tables()
    tables.time_units = "unknown"
    tables.tree_sequence().dump(directory / "unknown_units.trees")
    (directory / "populations.tsv").write_text("".join(f"{name}\t{name[0]}\n" for name in names))
    return directory


def infer_tree(path, **options):
    populations = path.with_name("populations.tsv") if path.suffix == ".vcf" else None
    return admixscope.infer_network(path, populations=populations, outgroup="O", admixtures=0, bootstrap=0, **options)


def get_split_times(result):
    return result.tables()["times"].set_index("populations").loc[list(SPLIT_TIMES)]


def assert_intervals_cover(result, max_ratio):
    times = get_split_times(result)
    for low, expected, high in zip(times.generations_low, SPLIT_TIMES.values(), times.generations_high, strict=True):
        assert low < expected < high < max_ratio * low


def test_tree_sequence_in_generations_is_dated_without_options(directory):
    result = infer_tree(directory / "genomes.trees")
    assert_intervals_cover(result, max_ratio=2)
    # The standard error of a size is about 10% in a genome of this length.
    assert [size.value for size in result.dates.sizes[:4]] == pytest.approx(list(SIZES.values()), rel=0.2)
    assert [time.value for time in result.dates.times[:4]] == [0, 0, ANCIENT_AGE, 0]


def test_command_writes_dates_and_a_model_that_msprime_simulates(directory, run_cli, tmp_path):
    arguments = ["network", directory / "phased.vcf", "-P", directory / "populations.tsv", "-r", "O", "-n", 0]
    arguments += ["--mutation-rate", MUTATION_RATE, "--callable-length", "1.6e7", "--bootstrap", 0]
    outcome = run_cli(*arguments, "--generation-time", 10, "--sample-ages", f"C={10 * ANCIENT_AGE}", "-o", tmp_path)
    assert outcome.exit_code == 0, outcome.stderr
    result = admixscope.load_result(tmp_path)
    times = get_split_times(result)
    assert_intervals_cover(result, max_ratio=2)
    assert list(times.years) == pytest.approx(list(10 * times.generations))
    assert len(read_table(tmp_path / "sizes.tsv")) == 7
    assert (tmp_path / "figures" / "dated-network.png").is_file()

    graph = demes.load(tmp_path / "network.demes.yaml")
    assert graph["A"].start_time == pytest.approx(times.generations["A,B"])
    # Branch lengths under the model, times the mutation rate, give the expected number of SNPs.
    replicates = msprime.sim_ancestry(
        dict.fromkeys(SIZES, 3), demography=msprime.Demography.from_demes(graph), num_replicates=2000, random_seed=1
    )
    model_length = np.mean([replicate.first().total_branch_length for replicate in replicates])
    snp_count = sum(line[0] != "#" for line in (directory / "phased.vcf").read_text().splitlines())
    assert MUTATION_RATE * LENGTH * model_length == pytest.approx(snp_count, rel=0.03)
    sequence = msprime.sim_ancestry({"A": 1, "C": 1}, demography=msprime.Demography.from_demes(graph), random_seed=1)
    assert list(sequence.nodes_time[:4]) == [0, 0, ANCIENT_AGE, ANCIENT_AGE]


def test_unphased_intervals_cover_and_a_mask_keeps_the_scale(directory, tmp_path):
    (tmp_path / "mask.bed").write_text(f"chr1\t0\t{LENGTH // 2}\nchr1\t100\t5000\nchr2\t0\t{LENGTH}\n")
    whole = infer_tree(directory / "unphased.vcf", **ANCIENT_DATING)
    masked = infer_tree(directory / "unphased.vcf", **ANCIENT_DATING | {"callable_length": tmp_path / "mask.bed"})
    assert masked.dates.callable_length == LENGTH // 2
    for result in (whole, masked):
        assert_intervals_cover(result, max_ratio=3)
    assert masked.dates.sizes[0].value == pytest.approx(whole.dates.sizes[0].value, rel=0.35)


def test_switch_errors_do_not_change_the_dates(directory):
    phased, switched = (infer_tree(directory / name, **ANCIENT_DATING) for name in ("phased.vcf", "switched.vcf"))
    assert phased.log_likelihood != switched.log_likelihood
    assert list(get_split_times(switched).generations) == pytest.approx(list(get_split_times(phased).generations))
    assert list(get_split_times(switched).generations) == pytest.approx(list(SPLIT_TIMES.values()), rel=0.2)


def test_intervals_cover_with_miscalled_alleles(directory):
    assert_intervals_cover(infer_tree(directory / "miscalled.vcf", **ANCIENT_DATING), max_ratio=2.5)


def test_saved_counts_give_the_same_dates_unless_populations_are_dropped(directory, tmp_path):
    expected = infer_tree(directory / "unphased.vcf", output=tmp_path / "all", **ANCIENT_DATING)
    assert not expected.dates.uses_only_differences
    (tmp_path / "ages.tsv").write_text(f"C\t{10 * ANCIENT_AGE}\nA_0\t500\n")
    reloaded = infer_tree(tmp_path / "all" / "counts.npz", **DATING, sample_ages=tmp_path / "ages.tsv")
    assert reloaded.dates == expected.dates
    assert any("names A_0, which the analysis lacks" in warning for warning in reloaded.warnings)
    infer_tree(tmp_path / "all" / "counts.npz", include=["A", "C", "O"], output=tmp_path / "subset")
    subset = infer_tree(tmp_path / "subset" / "counts.npz", **ANCIENT_DATING)
    assert subset.dates.uses_only_differences
    assert any("counted among more populations" in warning for warning in subset.warnings)
    assert subset.dates.times[-1].low < SPLIT_TIMES["A,B,C,O"] < subset.dates.times[-1].high


def test_size_of_a_single_haplotype_is_missing(directory):
    assignment = {"tsk_0.0": "A"} | {f"tsk_{index}": "ABCO"[index // 3] for index in range(3, 12)}
    result = admixscope.infer_network(directory / "genomes.trees", populations=assignment, admixtures=0, bootstrap=0)
    sizes = result.tables()["sizes"].set_index("populations")["size"]
    assert np.isnan(sizes["A"])
    assert sizes["B"] > 0


@pytest.mark.parametrize(
    ("name", "options", "error", "message"),
    [
        ("filtered.vcf", DATING, DataError, "filtered by frequency .singletons are 0%"),
        ("unphased.vcf", DATING | {"callable_length": 20}, DataError, "20 bp, which is too short"),
        ("unphased.vcf", DATING | {"sample_ages": "D=100"}, ParameterError, "names D"),
        ("unphased.vcf", DATING | {"sample_ages": "C=1e9"}, DataError, "an age of 100,000,000 generations"),
        ("unphased.vcf", {"generation_time": 29}, DataError, "not a tree sequence"),
        ("unknown_units.trees", {"generation_time": 29}, DataError, "time units are not stated as generations"),
        ("absent.vcf", {"mutation_rate": 1e-8}, ParameterError, "given together"),
        ("absent.vcf", DATING | {"mutation_rate": 1.25}, ParameterError, "below 0.0001, got 1.25"),
        ("absent.vcf", DATING | {"callable_length": "3Gb"}, ParameterError, "or a BED file, got '3Gb'"),
        ("absent.vcf", DATING | {"sample_ages": "C=7,500"}, ParameterError, "years before the present"),
        ("absent.vcf", DATING | {"statistic": "frequencies"}, ParameterError, "need coalescence times"),
        ("absent.vcf", {"sample_ages": "C=100"}, ParameterError, "need `generation_time`"),
    ],
)
def test_impossible_dates_are_refused_with_the_cause(directory, name, options, error, message):
    with pytest.raises(error, match=message):
        infer_tree(directory / name, **options)


def test_labels_of_the_dated_figure_avoid_arrows_and_each_other():
    data = admixscope.simulate_network(populations=5, admixtures=2, loci=60, depth=0.6, rho=5, seed=2)
    result = admixscope.infer_network(
        data.haplotypes,
        populations=data.assignment,
        start=[data.network],
        fixed=True,
        bootstrap=0,
        mutation_rate=2.5e-9,
        callable_length=60 * 500_000,
    )
    with apply_style():
        figure = next(list_dated_figures(result)).draw()
        figure.draw_without_rendering()
    axes = figure.axes[0]
    boxes = [text.get_window_extent().padded(-1) for text in axes.texts]
    # The first three vertices are the shaft, a quadratic curve.
    shafts = [(patch.get_path().vertices[:3], patch.get_path().codes[:3]) for patch in axes.patches]
    arrows = [axes.transData.transform_path(Path(*shaft)) for shaft in shafts]
    assert len(arrows) == 2
    assert not any(arrow.intersects_bbox(box, filled=False) for arrow in arrows for box in boxes)
    assert not any(first.overlaps(second) for first, second in itertools.combinations(boxes, 2))
