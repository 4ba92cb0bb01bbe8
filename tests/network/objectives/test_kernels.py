import itertools

import msprime
import numpy as np
import pytest
from helpers import write_lines
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import approx_fprime

from admixscope import Runner, score, simulate_network
from admixscope.formats.trees.newick import parse_network
from admixscope.network.objectives import pairwise_time_kernels as time_model
from admixscope.network.objectives import triple_kernels as triple_model
from admixscope.network.objectives.pairwise_time_fitting import compute_gram_matrix
from admixscope.network.objectives.pairwise_times import TimeObjective
from admixscope.network.objectives.parameterisation import pack_parameters
from admixscope.network.simulate import NetworkSimulationConfig, build_demography, draw_random_network
from admixscope.network.statistics.from_gene_trees import count_coalescence_times, count_triples

NESTED = parse_network(
    "((A:0.5,((B:0.3,#H2:0.1::0.3):0.2)#H1:0.1::0.6):0.4,(#H1:1::0.4,((C:0.1)#H2:0.4::0.7,D:1):0.8):0.2);"
)


def compute_scores(tmp_path, network, trees, method="mixture"):
    path = write_lines(tmp_path / "trees.nwk", *(f"{tree};" for tree in trees))
    leaves = trees[0].replace("(", "").replace(")", "").split(",")
    return score(network, path, populations={leaf: leaf[0] for leaf in leaves}, method=method).log_probabilities


def test_triples_match_the_whole_tree_probability(tmp_path):
    parent, child, lengths, weights = np.array(NESTED.edges).T
    table = triple_model.compute_triple_probabilities(
        parent.astype(int), child.astype(int), np.exp(-lengths), weights.copy()
    )
    for a, b, c in itertools.product(range(4), repeat=3):
        names = [f"{NESTED.populations[index]}{position}" for position, index in enumerate((a, b, c))]
        assert table[a, b, c] == pytest.approx(
            np.exp(compute_scores(tmp_path, NESTED, ["(({},{}),{})".format(*names)], "network")[0])
        )


def test_the_gradient_of_the_triples():
    parent, child, x = pack_parameters(NESTED)
    counts = np.random.default_rng(0).random((4, 4, 4))
    expected = approx_fprime(x, lambda point: triple_model.compute_cost_and_gradient(parent, child, counts, point)[0])
    assert triple_model.compute_cost_and_gradient(parent, child, counts, x)[1] == pytest.approx(expected, abs=1e-4)


@given(seed=st.integers(0, 1000), row_count=st.integers(1, 8), value_count=st.integers(1, 20))
def test_the_sparse_gram_matrix_is_the_dense_product(seed, row_count, value_count):
    rng = np.random.default_rng(seed)
    basis = rng.normal(size=(row_count, value_count)) * (rng.random((row_count, value_count)) < rng.random())
    factor = rng.normal(size=(value_count, value_count))
    precision = factor @ factor.T
    assert compute_gram_matrix(basis, precision) == pytest.approx(basis @ precision @ basis.T)


def check_jacobian(topology, x):
    _, coefficients, basis = time_model.predict_features(topology, x, True)
    expected = approx_fprime(x, lambda point: time_model.predict_features(topology, point, False)[0], 1e-6).T
    assert coefficients @ basis == pytest.approx(expected, abs=1e-4)


@pytest.fixture(scope="module")
def simulation():
    return simulate_network(populations=4, haplotypes=3, loci=40, rho=0, seed=2)


def test_expected_times_match_msprime(simulation):
    network = draw_random_network(
        NetworkSimulationConfig(populations=4, size_spread=3, proportion=0.7, depth=0.6), np.random.default_rng(1)
    )
    objective = TimeObjective.from_counts(
        count_coalescence_times(simulation.gene_trees, simulation.populations, Runner())
    )
    topology, _, x = objective._pack_parameters(network)
    durations = np.array([network.times[edge.parent] - network.times[edge.child] for edge in network.edges])
    first = network.root + 1 - 5
    x[first : first + len(durations)] = np.log([edge.length for edge in network.edges] / durations)
    x[-9:] = [0, 1, np.log(1e-3), 0, 1, np.log(3), 0, 1, np.log(12)]
    values = time_model.predict_features(topology, x, False)[0].reshape(3, -1)

    samples = [msprime.SampleSet(2, leaf, ploidy=1) for leaf in range(5)]
    trees = (
        ts.first()
        for ts in msprime.sim_ancestry(
            samples, demography=build_demography(network), num_replicates=4000, random_seed=1
        )
    )
    times = (
        np.array([[tree.tmrca(2 * a, 2 * b + 1) for a, b in zip(*np.triu_indices(5), strict=True)] for tree in trees])
        / 20_000
    )
    assert values[0] == pytest.approx(times.mean(axis=0), abs=0.06)
    assert values[1] == pytest.approx((-np.expm1(-3 * times) / 3).mean(axis=0), abs=0.006)

    check_jacobian(topology, x)


def test_the_weighted_fit_of_triples_recovers_the_true_values():
    simulation = simulate_network(populations=3, depth=0.6, loci=1500, theta=0.1, rho=0.01, seed=3)
    counts = count_triples(simulation.gene_trees, simulation.populations, Runner())
    objective = TimeObjective.from_triples(counts)
    fit = objective.fit(simulation.network)
    # Ten distances are fitted, so the chi-square is of that order if the model is exact.
    assert -2 * objective.compute_block_scores(fit).sum() < 15
    lengths = [[edge.length for edge in network.edges] for network in (fit.network, simulation.network)]
    assert (np.abs(np.subtract(*lengths)) < 3 * objective.compute_standard_errors(fit)[0]).all()
    check_jacobian(objective._pack_parameters(fit.network)[0], fit.parameters)
