"""Expected functions of pairwise coalescence times on a dated network, and their Jacobian.

Feature f of two haplotypes is a[f] + b[f] E[(1 - exp(-k[f] T)) / k[f]], where T is their time of coalescence. On any
network the expectation is a sum over edges: a gain times the probability that both lineages pass through the edge. The
gain follows from the edge's two times and its coalescence rate, which ties the features together.

Grouping that sum by the node at which the two lineages enter a common edge gives a sparse basis with one row for each
node. The Jacobian is returned in that basis.

The parameter vector `x` holds, in order: the times of the internal nodes; the log rate of each edge and of the root's
stem; the logit of each admixture's first proportion; and a, b and log k of each feature. Times are in units of the mean
coalescence time within populations. A value vector holds the features' upper triangles, end to end.
"""

from typing import NamedTuple

import numpy as np

from admixscope.compiled import inlined, vector_kernel
from admixscope.data.arrays import Floats, Ints
from admixscope.network.objectives.triple_kernels import compute_non_sister_probabilities

_DIFFERENCE_STEP = 1e-6


class TopologyArrays(NamedTuple):
    """A binary network, with its edges sorted by child.

    Attributes:
        parent: Shape (edges,): node indices.
        child: Shape (edges,): node indices.
        third_weights: None for times. Undated trees have one feature, the probability that a pair is not the sister
            pair of a triple, summed over third populations with these weights of shape (pairs, populations).
    """

    parent: Ints
    child: Ints
    leaf_count: int
    feature_count: int
    third_weights: Floats | None = None


@vector_kernel
def unpack_edges(topology: TopologyArrays, x: Floats) -> Floats:
    """Return shape (5, edges): lower time, upper time, coalescence rate, exp(-length) and proportion."""
    parent, child, leaf_count = topology.parent, topology.child, topology.leaf_count
    first_rate = child[-1] + 2 - leaf_count
    logit_index = first_rate + len(parent) + 1
    edges = np.zeros((5, len(parent)))
    for e in range(len(parent)):
        edges[0, e] = x[child[e] - leaf_count] if child[e] >= leaf_count else 0.0
        edges[1, e] = x[parent[e] - leaf_count]
        edges[2, e] = np.exp(min(x[first_rate + e], 30.0))
        edges[3, e] = np.exp(-edges[2, e] * (edges[1, e] - edges[0, e]))
        edges[4, e] = 1.0
        if e and child[e] == child[e - 1]:
            edges[4, e] = 1 / (1 + np.exp(x[logit_index]))
            edges[4, e - 1] = 1 - edges[4, e]
            logit_index += 1
    return edges


@vector_kernel
def compute_ancestry(topology: TopologyArrays, proportion: Floats) -> Floats:
    """Return shape (nodes, nodes): at [v, u], the probability that a lineage at node u passes through node v."""
    node_count = topology.child[-1] + 2
    ancestry = np.zeros((node_count, node_count))
    for node in range(node_count):
        ancestry[node, node] = 1.0
    for e in range(len(proportion)):
        for node in range(topology.child[e] + 1):
            ancestry[topology.parent[e], node] += proportion[e] * ancestry[topology.child[e], node]
    return ancestry


@inlined
def _fill_meeting_probabilities(topology: TopologyArrays, proportion: Floats, ancestry: Floats, basis: Floats) -> None:
    """Add to `basis[v, pair]` the probability that the pair's lineages reach node v by different edges."""
    parent, child, leaf_count = topology.parent, topology.child, topology.leaf_count
    for leaf in range(leaf_count):
        basis[leaf, leaf * (2 * leaf_count - leaf + 1) // 2] = 1.0
    for e in range(len(parent)):
        for sibling in range(e):
            for a in range(leaf_count if parent[sibling] == parent[e] else 0):
                first = proportion[e] * proportion[sibling] * ancestry[child[e], a]
                for b in range(leaf_count if first else 0):
                    pair = min(a, b) * (2 * leaf_count - min(a, b) - 1) // 2 + max(a, b)
                    basis[parent[e], pair] += first * ancestry[child[sibling], b] * (2 if a == b else 1)


@vector_kernel
def compute_gains(
    topology: TopologyArrays, edges: Floats, ancestry: Floats, root_rate: float, k: float, derivative_count: int
) -> Floats:
    """Return shape (edges + 1, 1 + derivative_count): the gain of each edge and, last, of the root's stem.

    `derivative_count` is 0, or the number of times and rates plus 1 for the derivatives in those and in log k.
    """
    parent, child, leaf_count = topology.parent, topology.child, topology.leaf_count
    stem, root = len(parent), child[-1] + 1
    gains = np.zeros((stem + 1, 1 + derivative_count))
    for e in range(stem, -1, -1):
        if e == stem:
            low, high, bottom, top, rate, survival = root, root, edges[1, -1], edges[1, -1], root_rate, 0.0
        else:
            low, high, bottom, top, rate, survival = (
                child[e],
                parent[e],
                edges[0, e],
                edges[1, e],
                edges[2, e],
                edges[3, e],
            )
        # The feature's expectation for two lineages at the top of the edge.
        expected_above = 0.0
        for above in range(e + 1, stem + 1):
            weight = 1.0 if above == stem else (edges[4, above] * ancestry[child[above], high]) ** 2
            expected_above += weight * gains[above, 0]
            for column in range(1 + derivative_count if weight else 0):
                gains[e, column] -= (1 - survival) * weight * gains[above, column]
        ratio, decay_bottom, decay_top = rate / (rate + k), np.exp(-k * bottom), np.exp(-k * top)
        laplace = ratio * (decay_bottom - survival * decay_top)
        gains[e, 0] += (1 - survival - laplace) / k
        if derivative_count:
            by_survival = rate * survival * ((ratio * decay_top - 1) / k + expected_above)
            if low >= leaf_count:
                gains[e, 1 + low - leaf_count] += ratio * decay_bottom + by_survival
            gains[e, 1 + high - leaf_count] -= ratio * survival * decay_top + by_survival
            gains[e, 2 + root - leaf_count + e] -= laplace / (rate + k) + by_survival * (top - bottom)
            moment = ratio * (bottom * decay_bottom - survival * top * decay_top)
            gains[e, -1] += laplace / (rate + k) + moment - (1 - survival - laplace) / k
    return gains


@inlined
def _predict_times(topology: TopologyArrays, x: Floats, coefficients: Floats, basis: Floats) -> Floats:
    parent, child, leaf_count, feature_count, _ = topology
    node_count, pair_count = child[-1] + 2, leaf_count * (leaf_count + 1) // 2
    first_logit = node_count - leaf_count + len(parent) + 1
    derivative_count = first_logit + 1 if len(basis) else 0
    edges = unpack_edges(topology, x)
    ancestry = compute_ancestry(topology, edges[4])
    meeting = np.zeros((node_count, pair_count))
    _fill_meeting_probabilities(topology, edges[4], ancestry, meeting)
    values = np.zeros(feature_count * pair_count)
    for feature in range(feature_count):
        index = len(x) - 3 * (feature_count - feature)
        offset, scale = x[index], x[index + 1]
        gains = compute_gains(
            topology, edges, ancestry, np.exp(x[first_logit - 1]), np.exp(x[index + 2]), derivative_count
        )
        # By node, the gains summed along the paths that both lineages share. The last column sums the constant 1.
        sums = np.zeros((node_count, derivative_count + 2))
        sums[-1, -1] = 1.0
        for e in range(len(parent), -1, -1):
            node, weight = (child[e], edges[4, e] ** 2) if e < len(parent) else (node_count - 1, 1.0)
            for column in range(derivative_count + 1):
                sums[node, column] += weight * gains[e, column]
            for column in range(derivative_count + 2 if e < len(parent) else 0):
                sums[node, column] += weight * sums[parent[e], column]
        for node in range(node_count):
            row, coefficient = feature * node_count + node, offset * sums[node, -1] + scale * sums[node, 0]
            feature_values = values[feature * pair_count :]
            for pair in range(pair_count):
                feature_values[pair] += coefficient * meeting[node, pair]
            if derivative_count:
                feature_basis = basis[row, feature * pair_count :]
                for pair in range(pair_count):
                    feature_basis[pair] = meeting[node, pair]
                for parameter in range(first_logit):
                    coefficients[parameter, row] = scale * sums[node, 1 + parameter]
                coefficients[index, row] = sums[node, -1]
                coefficients[index + 1, row] = sums[node, 0]
                coefficients[index + 2, row] = scale * sums[node, -2]
    return values


@vector_kernel
def _predict_triples(
    topology: TopologyArrays, third_weights: Floats, x: Floats, coefficients: Floats, basis: Floats
) -> Floats:
    parent, child, leaf_count, _, _ = topology
    edges = unpack_edges(topology, x)
    values = compute_non_sister_probabilities(parent, child, edges[3], edges[4], third_weights)
    for e in range(len(parent) if len(basis) else 0):
        survival = edges[3, e]
        edges[3, e] *= np.exp(-_DIFFERENCE_STEP)
        longer = compute_non_sister_probabilities(parent, child, edges[3], edges[4], third_weights)
        edges[3, e] = survival
        for pair in range(len(values)):
            basis[e, pair] = (longer[pair] - values[pair]) / _DIFFERENCE_STEP
        coefficients[child[-1] + 2 - leaf_count + e, e] = edges[2, e] * (edges[1, e] - edges[0, e])
        coefficients[parent[e] - leaf_count, e] = edges[2, e]
        if child[e] >= leaf_count:
            coefficients[child[e] - leaf_count, e] = -edges[2, e]
    return values


@vector_kernel
def _predict_values(
    topology: TopologyArrays, third_weights: Floats | None, x: Floats, coefficients: Floats, basis: Floats
) -> Floats:
    # Numba compiles only the first branch if the argument `third_weights` is None.
    if third_weights is None:
        return _predict_times(topology, x, coefficients, basis)
    return _predict_triples(topology, third_weights, x, coefficients, basis)


@vector_kernel
def predict_features(topology: TopologyArrays, x: Floats, needs_jacobian: bool) -> tuple[Floats, Floats, Floats]:
    """Return the expected values, and the Jacobian as `coefficients @ basis`, which are empty unless it is needed.

    The shapes are (values,), (parameters, rows) and (rows, values).
    """
    leaf_count, feature_count = topology.leaf_count, topology.feature_count
    node_count, is_dated = topology.child[-1] + 2, topology.third_weights is None
    admixture_count = len(topology.parent) + 1 - node_count
    first_row = feature_count * node_count if is_dated else len(topology.parent)
    row_count = first_row + admixture_count if needs_jacobian else 0
    coefficients = np.zeros((len(x), row_count))
    basis = np.zeros((row_count, feature_count * leaf_count * (leaf_count + 1) // 2))
    values, shifted = np.zeros(0), x.copy()
    # Pass -1 evaluates at `x`. Each later pass is a forward difference in one logit.
    for admixture in range(-1, admixture_count if needs_jacobian else 0):
        index, rows = len(x) - 3 * feature_count - admixture_count + admixture, row_count if admixture < 0 else 0
        shifted[index] += 0.0 if admixture < 0 else _DIFFERENCE_STEP
        predicted = _predict_values(topology, topology.third_weights, shifted, coefficients, basis[:rows])
        shifted[index] = x[index]
        if admixture < 0:
            values = predicted
            continue
        coefficients[index, first_row + admixture] = 1.0
        for value in range(len(values)):
            difference = predicted[value] - values[value]
            # Rounding errors are set to 0, to keep the row sparse.
            basis[first_row + admixture, value] = difference / _DIFFERENCE_STEP if abs(difference) > 1e-13 else 0.0
    return values, coefficients, basis
