"""The Levenberg-Marquardt fit of the model of `pairwise_time_kernels`, by generalised least squares with priors.

Beyond about 20 populations the time goes into reading the precision matrix from memory, so the kernels read only its
lower triangle, and the Gauss-Newton Hessian is computed in the sparse basis of the Jacobian.
"""

from typing import NamedTuple

import numpy as np

from admixscope.compiled import inlined, vector_kernel
from admixscope.data.arrays import Floats
from admixscope.network.objectives.pairwise_time_kernels import TopologyArrays, predict_features

_MAX_ITERATIONS = 60
# Below this fraction of the typical duration, the prior on durations continues as a parabola.
_MIN_DURATION_RATIO = 0.02
_DURATION_PRIOR_WEIGHT = 0.5
# The curvature of the penalty on a negative duration, relative to the typical one: in effect a bound.
_BOUND_CURVATURE = 1e7
# A fit stops when its cost exceeds the threshold by this multiple of the predicted reduction.
_EARLY_STOP_FACTOR = 2.0


class LeastSquaresTarget(NamedTuple):
    """The data and the priors of a fit.

    Attributes:
        precision: Shape (values, values): the inverse covariance, with rows of 0 for missing values.
        observed: Shape (values,).
        prior_mean: Shape (parameters,): of independent normal priors.
        prior_precision: Shape (parameters,).
        duration: The mode of the prior on each edge's duration, which keeps durations positive.
    """

    precision: Floats
    observed: Floats
    prior_mean: Floats
    prior_precision: Floats
    duration: float


@vector_kernel
def compute_gram_matrix(basis: Floats, precision: Floats) -> Floats:
    """Return `basis @ precision @ basis.T` for a symmetric `precision`, skipping the zeros of `basis`."""
    row_count, value_count = basis.shape
    columns, offsets = np.empty(basis.size, np.int64), np.empty(row_count + 1, np.int64)
    weights, entry_count = np.empty(basis.size), 0
    for row in range(row_count):
        offsets[row] = entry_count
        for column in range(value_count):
            if basis[row, column]:
                columns[entry_count], weights[entry_count] = column, basis[row, column]
                entry_count += 1
    offsets[row_count] = entry_count
    gram = np.zeros((row_count, row_count))
    for row in range(row_count):
        # The row's product with the lower triangle, whose diagonal is halved.
        product, end = np.zeros(value_count), 0
        for entry in range(offsets[row], offsets[row + 1]):
            weight, end = weights[entry], columns[entry] + 1
            precision_row = precision[end - 1]
            for column in range(end):
                product[column] += weight * precision_row[column]
            product[end - 1] -= weight * precision_row[end - 1] / 2
        for other in range(row_count):
            total, entry = 0.0, offsets[other]
            while entry < offsets[other + 1] and columns[entry] < end:
                total += weights[entry] * product[columns[entry]]
                entry += 1
            gram[row, other] += total
            gram[other, row] += total
    return gram


@vector_kernel
def _weight_residual(target: LeastSquaresTarget, values: Floats) -> tuple[float, Floats]:
    """Return χ² and the product of the precision matrix with the residual. `values` is overwritten."""
    weighted, chi_square = np.zeros(len(values)), 0.0
    for row in range(len(values)):
        residual, precision_row, total = values[row] - target.observed[row], target.precision[row], 0.0
        values[row] = residual
        for column in range(row):
            total += precision_row[column] * values[column]
            weighted[column] += precision_row[column] * residual
        weighted[row] = total + precision_row[row] * residual
        chi_square += residual * (total + weighted[row])
    return chi_square, weighted


@vector_kernel
def _add_data_derivatives(
    coefficients: Floats, basis: Floats, gram: Floats, weighted_residual: Floats, gradient: Floats, hessian: Floats
) -> None:
    """Add the gradient and the Gauss-Newton Hessian of χ²/2, skipping the zeros of `coefficients`."""
    parameter_count, row_count = coefficients.shape
    row_gradient, transposed = np.zeros(row_count), np.zeros((row_count, parameter_count))
    for row in range(row_count):
        total = 0.0
        for value in range(len(weighted_residual)):
            total += basis[row, value] * weighted_residual[value]
        row_gradient[row] = total
    for parameter in range(parameter_count):
        product = np.zeros(row_count)
        for row in range(row_count):
            coefficient = coefficients[parameter, row]
            if coefficient:
                gradient[parameter] += coefficient * row_gradient[row]
                for column in range(row_count):
                    product[column] += coefficient * gram[row, column]
        for row in range(row_count):
            transposed[row, parameter] = product[row]
    for parameter in range(parameter_count):
        for row in range(row_count):
            coefficient = coefficients[parameter, row]
            if coefficient:
                for other in range(parameter_count):
                    hessian[parameter, other] += coefficient * transposed[row, other]


@vector_kernel
def _compute_duration(topology: TopologyArrays, x: Floats, e: int) -> float:
    low = topology.child[e] - topology.leaf_count
    return x[topology.parent[e] - topology.leaf_count] - (x[low] if low >= 0 else 0.0)


@vector_kernel
def _add_duration_derivatives(
    topology: TopologyArrays, e: int, slope: float, curvature: float, gradient: Floats, hessian: Floats
) -> None:
    high, low = topology.parent[e] - topology.leaf_count, topology.child[e] - topology.leaf_count
    gradient[high] += slope
    hessian[high, high] += curvature
    if low >= 0:
        gradient[low] -= slope
        hessian[low, low] += curvature
        hessian[low, high] -= curvature
        hessian[high, low] -= curvature


@vector_kernel
def _add_priors(
    topology: TopologyArrays, target: LeastSquaresTarget, x: Floats, gradient: Floats, hessian: Floats
) -> float:
    """Return minus the log prior, and add its derivatives to `gradient` and `hessian`."""
    cost = 0.0
    for index in range(len(x)):
        deviation = x[index] - target.prior_mean[index]
        cost += 0.5 * target.prior_precision[index] * deviation * deviation
        gradient[index] += target.prior_precision[index] * deviation
        hessian[index, index] += target.prior_precision[index]
    for e in range(len(topology.parent)):
        ratio = _compute_duration(topology, x, e) / target.duration
        clipped = max(ratio, _MIN_DURATION_RATIO)
        slope, curvature, shortfall = 2 / (1 + clipped) - 1 / clipped, 1 / (clipped * clipped), ratio - clipped
        penalty = np.log((1 + clipped) ** 2 / (4 * clipped)) + (slope + curvature * shortfall / 2) * shortfall
        bound = _BOUND_CURVATURE if ratio < 0 else 0.0
        cost += _DURATION_PRIOR_WEIGHT * penalty + bound * ratio * ratio / 2
        slope = (_DURATION_PRIOR_WEIGHT * (slope + curvature * shortfall) + bound * ratio) / target.duration
        curvature = (_DURATION_PRIOR_WEIGHT * curvature + bound) / target.duration**2
        _add_duration_derivatives(topology, e, slope, curvature, gradient, hessian)
    return cost


@inlined
def evaluate_cost(
    topology: TopologyArrays, target: LeastSquaresTarget, x: Floats
) -> tuple[float, Floats, Floats, Floats]:
    """Return χ²/2 minus the log prior, the weighted residual, and the prior's gradient and Hessian."""
    # A literal flag would make Numba compile `predict_features` once for each value.
    chi_square, weighted_residual = _weight_residual(target, predict_features(topology, x, len(x) < 0)[0])
    gradient, hessian = np.zeros(len(x)), np.zeros((len(x), len(x)))
    return chi_square / 2 + _add_priors(topology, target, x, gradient, hessian), weighted_residual, gradient, hessian


def compute_hessian(topology: TopologyArrays, target: LeastSquaresTarget, x: Floats) -> Floats:
    """Return the Gauss-Newton Hessian of the cost, priors included."""
    _, coefficients, basis = predict_features(topology, x, True)
    hessian = coefficients @ compute_gram_matrix(basis, target.precision) @ coefficients.T
    _add_priors(topology, target, x, np.zeros(len(x)), hessian)
    return hessian


@vector_kernel
def _solve_damped(hessian: Floats, damping: Floats, gradient: Floats) -> tuple[Floats, float]:
    """Return the step, to be subtracted, and its predicted reduction, with `damping` added to the diagonal.

    At these sizes an inline Cholesky factorisation costs less than a call to LAPACK.
    """
    size = len(gradient)
    lower, step = np.zeros((size, size)), gradient.copy()
    for row in range(size):
        for column in range(row + 1):
            total = hessian[row, column] + (damping[row] if row == column else 0.0)
            for inner in range(column):
                total -= lower[row, inner] * lower[column, inner]
            lower[row, column] = np.sqrt(total) if row == column else total / lower[column, column]
        for inner in range(row):
            step[row] -= lower[row, inner] * step[inner]
        step[row] /= lower[row, row]
    reduction = 0.0
    for row in range(size - 1, -1, -1):
        step[row] /= lower[row, row]
        reduction += step[row] * (gradient[row] + damping[row] * step[row]) / 2
        for inner in range(row):
            step[inner] -= lower[row, inner] * step[row]
    return step, reduction


@vector_kernel
def _solve_bounded(
    topology: TopologyArrays, duration: float, x: Floats, gradient: Floats, hessian: Floats, damping: float
) -> tuple[Floats, float]:
    """Like `_solve_damped`, with an active set: an edge whose duration would turn negative shrinks tenfold instead."""
    gradient, hessian, scales = gradient.copy(), hessian.copy(), np.zeros(len(x))
    for index in range(len(x)):
        scales[index] = damping * hessian[index, index]
    is_held, offset, curvature = np.zeros(len(topology.parent), np.bool_), 0.0, _BOUND_CURVATURE / duration**2
    while True:
        step, reduction = _solve_damped(hessian, scales, gradient)
        is_feasible = True
        for e in range(len(is_held)):
            current = _compute_duration(topology, x, e)
            if not is_held[e] and 0 <= current < _compute_duration(topology, step, e):
                excess = 0.9 * current
                _add_duration_derivatives(topology, e, curvature * excess, curvature, gradient, hessian)
                is_held[e], is_feasible, offset = True, False, offset + curvature * excess * excess / 2
        if is_feasible:
            return step, reduction - offset


@vector_kernel
def minimise_cost(
    topology: TopologyArrays, target: LeastSquaresTarget, x: Floats, cost_threshold: float
) -> tuple[float, Floats]:
    """Return the minimum and its parameters. Stops early once the quadratic model stays above `cost_threshold`."""
    cost, weighted_residual, gradient, hessian = evaluate_cost(topology, target, x)
    damping, is_new_point = 1e-5, True
    for iteration in range(_MAX_ITERATIONS):
        if is_new_point:
            _, coefficients, basis = predict_features(topology, x, len(x) > 0)
            gram = compute_gram_matrix(basis, target.precision)
            _add_data_derivatives(coefficients, basis, gram, weighted_residual, gradient, hessian)
        step, predicted_reduction = _solve_bounded(topology, target.duration, x, gradient, hessian, damping)
        is_out_of_reach = cost - (_EARLY_STOP_FACTOR + (iteration == 0)) * abs(predicted_reduction) > cost_threshold
        if damping < 1e-3 and (abs(predicted_reduction) < 0.01 or is_out_of_reach):
            break
        # Backtrack along the step before raising the damping.
        fraction, trial, previous_cost, is_new_point = 1.0, np.zeros(len(x)), cost, False
        while fraction > 0.1:
            for index in range(len(x)):
                trial[index] = x[index] - fraction * step[index]
            evaluation = evaluate_cost(topology, target, trial)
            # An overflow in the quadratic form can give any sign.
            if 0 <= evaluation[0] < cost:
                (cost, weighted_residual, gradient, hessian), x, is_new_point = evaluation, trial, True
                break
            fraction *= 0.4
        if not is_new_point:
            damping = max(damping * 30, 1e-5)
            if damping > 1e3:
                break
        elif previous_cost - cost < 0.003:
            break
        else:
            damping = damping / 10 if fraction == 1 else max(damping * 3, 1e-7)
    return cost, x
