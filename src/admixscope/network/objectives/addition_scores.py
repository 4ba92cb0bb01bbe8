"""Rao's score test of every possible further admixture, which selects the few that are worth a full fit."""

import numpy as np

from admixscope.data.arrays import Floats
from admixscope.network.objectives.pairwise_time_fitting import LeastSquaresTarget, compute_gram_matrix, compute_hessian
from admixscope.network.objectives.pairwise_time_kernels import (
    TopologyArrays,
    compute_ancestry,
    compute_gains,
    predict_features,
    unpack_edges,
)


def compute_addition_scores(topology: TopologyArrays, target: LeastSquaresTarget, x: Floats) -> Floats:
    """Return the predicted log-likelihood gain of an admixture from each source edge into each target edge.

    To first order in its proportion, an admixture from node v into an edge changes a pair's expectation by the
    probability that one lineage passes the edge, times the change in its expectation with the other lineage when it
    starts from v. A source within an edge is a non-negative combination of the edge's two ends.

    Args:
        topology: The fitted network.
        target: The data and the priors.
        x: The optimum.

    Returns:
        Shape (edges, edges + 1), indexed by target and source. The last source is the root's stem.
    """
    parent, child, leaf_count, feature_count, _ = topology
    edges = unpack_edges(topology, x)
    ancestry = compute_ancestry(topology, edges[4])
    # Shape (edges + 1, nodes): the probability that a lineage at a node passes an edge.
    passes = np.vstack([edges[4, :, None] * ancestry[child], ancestry[-1:]])
    root_rate = np.exp(x[len(ancestry) - leaf_count + len(parent)])
    extras = x[-3 * feature_count :].reshape(feature_count, 3)
    gains = np.array(
        [
            scale * compute_gains(topology, edges, ancestry, root_rate, np.exp(log_k), 0)[:, 0]
            for _, scale, log_k in extras
        ]
    )
    # Shape (nodes, features, leaves): the expectation of a lineage from a node with one from a leaf.
    expectations = (passes.T[:, None] * gains) @ passes[:, :leaf_count]

    values, coefficients, basis = predict_features(topology, x, True)
    hessian = compute_hessian(topology, target, x)
    factor = np.linalg.cholesky(hessian + 1e-9 * np.diag(hessian.diagonal()))
    nuisance = np.linalg.solve(factor, coefficients @ basis @ target.precision)
    # The precision that remains when the present parameters are refitted.
    profile_precision = target.precision - nuisance.T @ nuisance
    weighted_residual = target.precision @ (target.observed - values)
    a, b = np.triu_indices(leaf_count)
    pair_index = np.zeros((leaf_count, leaf_count), dtype=int)
    pair_index[a, b] = pair_index[b, a] = np.arange(len(a))
    # Shape (features * leaves, leaves): the index of the value of a feature and a leaf with each leaf.
    value_index = np.vstack([pair_index + feature * len(a) for feature in range(feature_count)])
    multiplicity = np.tile(1 + np.eye(leaf_count), (feature_count, 1))

    upper_end, lower_end = np.r_[parent, parent[-1]], np.r_[child, parent[-1]]
    scores = np.zeros((len(parent), len(parent) + 1))
    # The change in the values when a lineage in the target edge adds 1 to a feature with one leaf.
    effects = np.zeros((len(value_index), len(values)))
    for edge, weights in enumerate(passes[:-1, :leaf_count]):
        np.put_along_axis(effects, value_index, multiplicity * weights, axis=1)
        change = (expectations - expectations[parent[edge]]).reshape(len(expectations), -1)
        information = change @ compute_gram_matrix(effects, profile_precision) @ change.T
        scores[edge] = _maximise_on_quadrant(change @ (effects @ weighted_residual), information, upper_end, lower_end)
    return scores


def _maximise_on_quadrant(score: Floats, information: Floats, first: Floats, second: Floats) -> Floats:
    """Maximise `score @ w - w @ information @ w / 2` over non-negative w, on each pair of `first` and `second`."""
    # The ridge is a normal prior of SD 1 on the proportion, which also settles directions with no information.
    variance = information.diagonal().clip(0) + 1
    single = score.clip(0) ** 2 / variance
    covariance = information[first, second]
    determinant = (variance[first] * variance[second] - covariance**2).clip(1e-9)
    first_weight = (variance[second] * score[first] - covariance * score[second]) / determinant
    second_weight = (variance[first] * score[second] - covariance * score[first]) / determinant
    joint = (first_weight * score[first] + second_weight * score[second]) * (first_weight > 0) * (second_weight > 0)
    return np.maximum(np.maximum(single[first], single[second]), joint * (first != second)) / 2
