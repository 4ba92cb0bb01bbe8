"""The hand-written Levenberg-Marquardt and BFGS kernels against SciPy."""

import numpy as np
import pytest
from scipy.optimize import minimize

from admixscope import Runner, simulate_network
from admixscope.network.graph.moves import generate_interchanges
from admixscope.network.objectives import pairwise_time_fitting, triple_kernels
from admixscope.network.objectives.pairwise_times import TimeObjective
from admixscope.network.objectives.parameterisation import pack_parameters
from admixscope.network.statistics.from_gene_trees import count_coalescence_times, count_triples


@pytest.fixture(scope="module")
def simulation():
    return simulate_network(populations=4, loci=200, depth=0.6, theta=0.1, rho=0, seed=2)


@pytest.fixture(params=["true", "rearranged"])
def network(request, simulation):
    return simulation.network if request.param == "true" else next(generate_interchanges(simulation.network))


def test_levenberg_marquardt_reaches_scipys_minimum(simulation, network):
    objective = TimeObjective.from_counts(
        count_coalescence_times(simulation.gene_trees, simulation.populations, Runner())
    )
    topology, target, start = objective._pack_parameters(network)
    cost, optimum = pairwise_time_fitting.minimise_cost(topology, target, start, np.inf)
    scale = np.sqrt(pairwise_time_fitting.compute_hessian(topology, target, optimum).diagonal())

    def compute_cost(scaled):
        return pairwise_time_fitting.evaluate_cost.py_func(topology, target, scaled / scale)[0]

    assert compute_cost(start * scale) > cost + 1
    assert cost == pytest.approx(minimize(compute_cost, optimum * scale, method="BFGS").fun, abs=0.1)


def test_bfgs_reaches_scipys_minimum(simulation, network):
    counts = count_triples(simulation.gene_trees, simulation.populations, Runner()).sums.sum(axis=0)
    parent, child, start = pack_parameters(network)
    expected = minimize(lambda x: triple_kernels.compute_cost_and_gradient(parent, child, counts, x), start, jac=True)
    assert triple_kernels.minimise_cost(parent, child, counts, start, np.inf)[0] == pytest.approx(
        expected.fun, abs=0.05
    )
