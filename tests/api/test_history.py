from dataclasses import replace
from pathlib import Path

import demes
import msgspec
import numpy as np
import pytest
from helpers import compute_mean_proportions, read_table, simulate_calls

from admixscope import DataError, Scenario, Site, infer_history, load_result, scan, write_report
from admixscope.api.history import export_history
from admixscope.data.scenario import CallingErrors, Chromosome, Migration, Pulse
from admixscope.formats.versioned.scenarios import read_scenario
from admixscope.selection.detector.training_data import simulate_examples
from admixscope.simulation.demography import compute_migrant_proportions
from admixscope.tracts.mapped_calls import get_states_at
from admixscope.tracts.run_length import build_tracts

GENOME = tuple(Chromosome(name=str(name), length_bp=150_000_000, recombination_rate=1e-8) for name in range(1, 21))
NOISY = CallingErrors(miscalls=5, phase_switches=5, gaps=5, shortest_tract_cm=0.2)
HISTORIES = {
    "one_pulse": Scenario(chromosomes=GENOME, proportions=(0.3,), generations=15, errors=NOISY),
    "two_pulses": Scenario(
        chromosomes=GENOME,
        sources=("A", "B b", "3"),
        proportions=(0.4, 0.6),
        generations=25,
        pulses=(Pulse(time=6, source="3", proportion=0.2),),
    ),
    "continuous": Scenario(
        chromosomes=GENOME, proportions=(0.05,), generations=30, migrations=(Migration(source="A", rate=0.025),)
    ),
}


@pytest.fixture(scope="module", params=HISTORIES)
def fitted(request):
    scenario = HISTORIES[request.param]
    return request.param, scenario, infer_history(simulate_calls(scenario))


def test_the_model_and_its_dates_are_recovered(fitted):
    model, scenario, result = fitted
    assert (result.model, result.fits, result.resolves_models) == (model, True, True)
    assert result.generations_low <= scenario.generations <= result.generations_high < 1.5 * result.generations_low
    late = [arrival for arrival in result.best.arrivals if arrival.event != "founding" and arrival.contribution > 0.02]
    expected = [(p.source, p.proportion) for p in scenario.pulses] + [(m.source, m.rate) for m in scenario.migrations]
    assert [(a.source, pytest.approx(a.proportion.value, rel=0.2)) for a in late] == expected
    for arrival, pulse in zip(late, scenario.pulses, strict=False):
        assert arrival.generations.value == pytest.approx(pulse.time, rel=0.15)


def test_both_exports_give_the_fitted_proportions(fitted, tmp_path):
    _, _, result = fitted
    export_history(result, tmp_path)
    assert demes.load(tmp_path / "history.demes.yaml")["admixed"].start_time == result.generations
    scenario, from_demes = (read_scenario(tmp_path / name) for name in ("scenario.yaml", "history.demes.yaml"))
    assert scenario.sites
    assert len(simulate_examples(scenario, 1, range(2))) == 2
    assert from_demes.generations == scenario.generations == round(result.generations)
    assert compute_migrant_proportions(from_demes)[1:].sum() == pytest.approx(
        compute_migrant_proportions(
            msgspec.structs.replace(scenario, proportions=(1.0,) + (0.0,) * (len(scenario.sources) - 1))
        )[1:].sum(),
        rel=0.05,
    )
    observed = compute_mean_proportions(simulate_calls(scenario.without_selection()))
    assert list(observed.values()) == pytest.approx(result.proportions, abs=0.035)


def test_long_miscalls_are_not_an_old_pulse():
    errors = CallingErrors(miscalls=4, miscall_cm=1.5)
    result = infer_history(simulate_calls(Scenario(chromosomes=GENOME, generations=8, errors=errors)))
    assert result.generations == pytest.approx(8, rel=0.2)
    assert "many miscalls" in result.warnings[0]


def test_unphased_uncertain_calls_give_the_same_date():
    calls = simulate_calls(Scenario(chromosomes=GENOME[:10], generations=10))
    edges_bp = np.arange(0, 150_000_001, 250_000)
    chromosomes = {}
    for chrom, tracts in calls.chromosomes.items():
        states = get_states_at(tracts, np.arange(200), edges_bp[:-1])
        chromosomes[chrom] = build_tracts(2 + states[::2] + states[1::2], edges_bp)
    shares, names = np.array([[1, 0], [0, 1], [0.85, 0.15], [0.5, 0.5], [0.15, 0.85]]), calls.individuals[::2]
    result = infer_history(
        replace(calls, chromosomes=chromosomes, shares=shares, haplotypes=names, individuals=names, ploidy=2)
    )
    assert (result.model, result.tract_lengths) == ("one_pulse", ())
    assert result.generations == pytest.approx(infer_history(calls).generations, rel=0.03)


def smooth_calls(calls, noise, seed=1):
    """Return the posterior of the first ancestry against the rest, which share the remainder equally.

    The evidence is one Gaussian observation per 0.5 cM, and the hidden Markov model has the true switch rate of 30.
    """
    rng, edges_bp, chromosomes = np.random.default_rng(seed), np.arange(0, 150_000_001, 500_000), {}
    for chrom, tracts in calls.chromosomes.items():
        sign = np.where(get_states_at(tracts, np.arange(200), edges_bp[:-1]).T == 0, 1, -1)
        evidence = 2 * (sign + noise * rng.standard_normal(sign.shape)) / noise**2
        log_odds = evidence.copy()
        for order in (range(len(sign)), reversed(range(len(sign)))):
            message = 0
            for index in order:
                log_odds[index] += message
                message = 2 * np.arctanh(np.exp(-29 * 0.005) * np.tanh((message + evidence[index]) / 2))
        levels = np.rint(50 / (1 + np.exp(-log_odds.T))).astype(np.int64)
        chromosomes[chrom] = build_tracts(len(calls.ancestries) + levels, edges_bp)
    grid, other_count = np.linspace(0, 1, 51), len(calls.ancestries) - 1
    shares = np.vstack([calls.shares, np.column_stack([grid, *[(1 - grid) / other_count] * other_count])])
    return replace(calls, chromosomes=chromosomes, shares=shares)


@pytest.mark.parametrize("proportions", [(0.5,), (0.5, 0.25)])
def test_smoothed_probabilities_do_not_look_younger(proportions, tmp_path):
    sources = tuple("ABC"[: len(proportions) + 1])
    calls = simulate_calls(Scenario(chromosomes=GENOME[:10], sources=sources, proportions=proportions, generations=30))
    result = infer_history(smooth_calls(calls, noise=2.2))
    assert result.model == "one_pulse"
    assert result.generations_low < 30 < result.generations_high
    assert result.generations == pytest.approx(30, rel=0.1)
    assert result.scenario.sources == ("A", "+".join(sources[1:]))
    if len(sources) == 3:
        assert "B and C as one source" in write_report(result, tmp_path).read_text(encoding="utf-8")


def test_a_default_scan_pools_the_ancestries_that_the_calls_do_not_distinguish():
    scenario = Scenario(
        chromosomes=GENOME[:3],
        sources=tuple("ABC"),
        proportions=(0.5, 0.25),
        generations=30,
        sites=(Site(s=0.2, chrom="2", position=60_000_000),),
    )
    calls = smooth_calls(simulate_calls(scenario), noise=1.0)
    result = scan(calls, control=smooth_calls(simulate_calls(scenario.without_selection()), noise=1.0))
    assert result.scanned == ("A", "B+C")
    assert [(site.ancestry, site.chrom) for site in result.sites] == [("A", "2")]
    named = scan(calls, ancestry="B")
    assert named.scanned == ("B",)
    assert any("hardly distinguish B and C" in warning for warning in named.warnings)


def test_a_history_that_no_model_describes_is_reported():
    # Each pair of sources has its own date, which one founding and one later pulse cannot give.
    pulses = (Pulse(time=14, source="C", proportion=0.3), Pulse(time=3, source="D", proportion=0.25))
    scenario = Scenario(
        chromosomes=GENOME[:12], sources=tuple("ABCD"), proportions=(0.5, 0.5, 0), generations=45, pulses=pulses
    )
    result = infer_history(simulate_calls(scenario))
    assert not result.fits
    assert "None of the three models fits" in result.headline


def test_little_data_cannot_resolve_the_models():
    result = infer_history(simulate_calls(Scenario(chromosomes=GENOME[:1], generations=15, haplotypes=30)))
    assert not result.resolves_models
    assert result.generations_low < 15 < result.generations_high
    assert "too few" in result.headline or "do not exclude" in result.headline


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"chromosomes": (Chromosome(name="X"),)}, "only the sex chromosome"),
        ({"proportions": (0.001,), "chromosomes": GENOME[:4]}, "unadmixed"),
        ({"chromosomes": (Chromosome(length_bp=10_000),), "generations": 5}, "does not change along"),
    ],
)
def test_calls_without_a_history_are_refused(fields, cause):
    with pytest.raises(DataError, match=cause):
        infer_history(simulate_calls(Scenario(**fields)))


def test_a_short_chromosome_gets_a_wide_interval():
    scenario = Scenario(chromosomes=(Chromosome(length_bp=3_000_000, recombination_rate=1e-8),), haplotypes=30)
    dates = [infer_history(simulate_calls(scenario, seed)).models[0].generations for seed in range(6)]
    assert all(date.low < scenario.generations < date.high for date in dates)
    assert max(date.high / date.low for date in dates) > 20


def test_ancestry_without_linkage_has_no_date():
    calls = simulate_calls(Scenario(chromosomes=(Chromosome(length_bp=1_000_000, recombination_rate=1e-8),)))
    states = np.random.default_rng(1).integers(2, size=(200, 1000))
    with pytest.raises(DataError, match="reaches the models' limit"):
        infer_history(replace(calls, chromosomes={"1": build_tracts(states, np.arange(0, 1_000_001, 1000))}))


def test_the_command_on_mexican_calls(shared_data, run_cli, tmp_path):
    outcome = run_cli("history", shared_data / "1kg-tracts" / "MXL", "-o", tmp_path, "--workers", 1)
    assert "One pulse is rejected" in outcome.stdout
    result = load_result(tmp_path)
    # Published dates of the founding are 13 and 15.9 generations.
    assert 10 < result.generations_low < 13 < result.generations_high < 20
    european = result.sex_bias[result.ancestries.index("EUR")]
    assert european.female_fraction.high < 0.4
    assert read_table(tmp_path / "models.tsv")["model"].tolist() == list(HISTORIES)
    individuals = read_table(tmp_path / "individuals.tsv")
    assert (len(individuals), individuals["AFR"].mean()) == (67, pytest.approx(0.037, abs=0.003))
    assert {path.stem for path in (tmp_path / "figures").iterdir()} == {
        "history",
        "individuals",
        "covariance",
        "tracts",
    }


def test_a_stored_result_opens(tmp_path):
    path = Path(__file__).parents[1] / "stored" / "2" / "history.json"
    assert load_result(path).best.model == "one_pulse"
    assert "sex-biased" in write_report(path, tmp_path).read_text(encoding="utf-8")


@pytest.mark.parametrize(("recombinant_count", "expected_class"), [(1, "backcross"), (2, "admixed")])
def test_second_generation_crosses_are_two_generations_old(recombinant_count, expected_class):
    calls = simulate_calls(Scenario(chromosomes=GENOME, generations=2, haplotypes=600))
    is_recombinant = sum(np.diff(tracts.offsets) for tracts in calls.chromosomes.values()) > len(GENOME)
    first = calls.chromosomes["1"]
    is_pure_b = ~is_recombinant & (first.state[first.offsets[:-1]] == 1)
    is_selected = (is_recombinant.reshape(-1, 2).sum(axis=1) == recombinant_count) & ~is_pure_b.reshape(-1, 2).any(
        axis=1
    )
    result = infer_history(calls.select_rows(np.repeat(is_selected, 2)))
    assert (result.model, result.generations) == ("one_pulse", pytest.approx(2, abs=0.3))
    assert np.mean([individual.classification == expected_class for individual in result.individuals]) > 0.9
