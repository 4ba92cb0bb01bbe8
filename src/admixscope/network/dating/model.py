"""The posterior density of the times and sizes of one network, as a nonlinear least-squares problem.

The expected features are those of `objectives.pairwise_time_kernels`. This model adds the ages of the samples,
private sites and hierarchical priors, and takes the log of each duration, in which the posterior is nearly normal.
Times are in units of the mean coalescence time within populations, and a size is the inverse of a coalescence rate.
"""

import itertools
import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from admixscope.data.arrays import Floats
from admixscope.data.network import Network
from admixscope.network.dating.private_sites import PrivateSites, build_pair_membership
from admixscope.network.objectives.model_error import Whitening
from admixscope.network.objectives.pairwise_time_kernels import TopologyArrays, predict_features

# Below a sample's age its branch has this log rate, so that nothing coalesces there.
_NO_COALESCENCE_LOG_RATE = -30.0
# (1 - exp(-k T)) / k is T itself for this k.
LINEAR_RATE = 1e-5
_MAX_ITERATIONS, _COST_TOLERANCE = 100, 0.005
_MAX_STEP, _MAX_DAMPING = 1.5, 1e6


class Parameters(NamedTuple):
    """The parts of a parameter vector, in order.

    Attributes:
        log_gaps: Shape (internal nodes,): of the time from each node's oldest child to the node.
        log_sizes: Shape (edges + 1,), with the root's last.
        logits: Shape (admixtures,): of the proportion from the first edge above each admixture node.
        means: Shape (2,): of the priors on `log_gaps` and on `log_sizes`.
        error_rates: Shape (populations,) with `Predictor.private_sites`, else empty: the probability that an allele at
            a SNP is miscalled.
    """

    log_gaps: Floats
    log_sizes: Floats
    logits: Floats
    means: Floats
    error_rates: Floats


class Prediction(NamedTuple):
    """The expected values at the parameters `x`, and their Jacobian of shape (values, parameters)."""

    x: Floats
    values: Floats
    jacobian: Floats


class Mode(NamedTuple):
    """A local maximum of the posterior. `cost` is half the sum of squared residuals, with those of the prior."""

    prediction: Prediction
    cost: float
    hessian: Floats


@dataclass(frozen=True, eq=False)
class Predictor:
    """The expected features of a network.

    Attributes:
        sample_ages: Shape (populations,).
        feature_scales: Shape (features,): the factor that takes each to the scale of the observed values.
        feature_rates: Shape (features,): the k of each feature (1 - exp(-k T)) / k; 0 for T itself.
        counts_mutations: Whether the one feature measures the branches between two samples, which their ages shorten,
            and not the age of their common ancestor.
        private_sites: The statistics that follow that feature, if any.
    """

    network: Network
    sample_ages: Floats
    feature_scales: Floats
    feature_rates: Floats
    counts_mutations: bool
    private_sites: PrivateSites | None = None

    @cached_property
    def slices(self) -> tuple[slice, ...]:
        """The indices of each field of `Parameters` in a parameter vector."""
        network = self.network
        node_count, admixture_count = network.root + 1 - len(self.sample_ages), len(network.admixture_nodes)
        error_count = 0 if self.private_sites is None else len(self.sample_ages)
        ends = np.cumsum([0, node_count, len(network.edges) + 1, admixture_count, 2, error_count])
        return tuple(itertools.starmap(slice, itertools.pairwise(ends)))

    def unpack_parameters(self, x: Floats) -> Parameters:
        return Parameters(*(x[part] for part in self.slices))

    @cached_property
    def _topology(self) -> TopologyArrays:
        """The network with a further node on each leaf's branch, at the age of its samples."""
        leaves, (parents, children, _, _) = np.arange(len(self.sample_ages)), zip(*self.network.edges, strict=True)
        parent, child = np.r_[leaves, parents] + len(leaves), np.r_[leaves, np.add(children, len(leaves))]
        return TopologyArrays(parent, child, len(leaves), len(self.feature_scales))

    @cached_property
    def _pair_membership(self) -> Floats:
        return build_pair_membership(len(self.sample_ages))

    def compute_times(self, log_gaps: Floats) -> tuple[Floats, Floats]:
        """Return the time of every node, and its Jacobian in `log_gaps`, of shape (nodes, internal nodes)."""
        network, times = self.network, self.sample_ages.tolist()
        jacobian = np.zeros((network.root + 1, len(log_gaps)))
        for index, gap in enumerate(np.exp(log_gaps).tolist()):
            node = len(times)
            child = max((network.edges[edge].child for edge in network.edges_below[node]), key=times.__getitem__)
            times.append(times[child] + gap)
            jacobian[node] = jacobian[child]
            jacobian[node, index] = gap
        return np.array(times), jacobian

    def predict_values(self, x: Floats) -> Prediction:
        """Return the features' upper triangles, end to end, and then the values of `private_sites`."""
        parameters = self.unpack_parameters(x)
        times, time_jacobian = self.compute_times(parameters.log_gaps)
        values, jacobian = self._predict_features(parameters, times)
        if sites := self.private_sites:
            # Two alleles at a SNP are compared wrongly if either is miscalled.
            error_probability = self._pair_membership @ parameters.error_rates
            by_error_probability = sites.values[0] / 2 - 2 * values
            values = values + error_probability * by_error_probability
            jacobian *= 1 - 2 * error_probability[:, None]
            jacobian[:, -len(self.sample_ages) :] = by_error_probability[:, None] * self._pair_membership
        scales = self.feature_scales.repeat(len(self._pair_membership))
        values, jacobian = scales * values, scales[:, None] * jacobian
        if sites:
            site_values, site_jacobian = _predict_private_sites(sites, parameters, times)
            values, jacobian = np.r_[values, site_values], np.vstack([jacobian, site_jacobian])
        return Prediction(x, values, np.hstack([jacobian[:, : len(times)] @ time_jacobian, jacobian[:, len(times) :]]))

    def _predict_features(self, parameters: Parameters, times: Floats) -> tuple[Floats, Floats]:
        """Return the unscaled values and their Jacobian, which has columns for `times` in place of the log gaps."""
        leaf_count, rates = len(self.sample_ages), np.maximum(self.feature_rates, LINEAR_RATE)
        responses = np.column_stack([np.zeros_like(rates), np.ones_like(rates), np.log(rates)]).ravel()
        log_rates = np.concatenate([np.full(leaf_count, _NO_COALESCENCE_LOG_RATE), -parameters.log_sizes])
        kernel_x = np.concatenate([times, log_rates, parameters.logits, responses])
        values, coefficients, basis = predict_features(self._topology, kernel_x, True)
        by_times, _, by_log_rates, by_logits = np.split(
            coefficients[: -len(responses)] @ basis, len(times) + np.array([0, leaf_count, len(log_rates)])
        )
        if self.counts_mutations:
            values = values - self._pair_membership @ self.sample_ages / 2
        by_others = np.zeros((len(parameters.means) + len(parameters.error_rates), len(values)))
        return values, np.vstack([by_times, -by_log_rates, by_logits, by_others]).T


def _predict_private_sites(sites: PrivateSites, parameters: Parameters, times: Floats) -> tuple[Floats, Floats]:
    """Return the values and their Jacobian, as `Predictor._predict_features` does."""
    genealogy = sites.genealogy
    lengths, *derivatives = genealogy.compute_lengths(times, parameters.log_sizes, parameters.logits)
    jacobian = np.hstack([*derivatives, np.zeros((len(lengths), len(parameters.means)))])
    # A SNP that is invariant in a subset appears so only if none of its alleles is miscalled. Subset 0 has all samples.
    copy_counts = genealogy.subsets * genealogy.copy_counts
    no_error_probability = np.exp(-copy_counts @ parameters.error_rates)
    invariant = (lengths[0] - lengths) * no_error_probability
    jacobian = jacobian[0] - (jacobian[0] - jacobian) * no_error_probability[:, None]
    jacobian = np.hstack([jacobian, invariant[:, None] * copy_counts])
    return sites.contrasts @ (lengths[0] - invariant), sites.contrasts @ jacobian


@dataclass(frozen=True, eq=False)
class Posterior:
    """Generalised least squares with normal priors.

    Attributes:
        observed: Shape (values,), with any number in place of a missing value.
        prior_mean: Shape (parameters,). Those of log gaps and log sizes are relative to `Parameters.means`.
        prior_sd: Shape (parameters,).
    """

    predictor: Predictor
    observed: Floats
    whitening: Whitening
    prior_mean: Floats
    prior_sd: Floats

    @cached_property
    def prior_design(self) -> Floats:
        """The matrix that maps parameters to independent variables of unit prior variance."""
        gaps, sizes, _, means, _ = self.predictor.slices
        design = np.eye(len(self.prior_sd))
        design[gaps, means.start] = design[sizes, means.start + 1] = -1
        return design / self.prior_sd[:, None]

    def linearise_residuals(self, prediction: Prediction) -> tuple[Floats, Floats]:
        """Return the standardised residuals of the data and of the prior, and their Jacobian."""
        x, values, jacobian = prediction
        matrix, design = self.whitening.matrix, self.prior_design
        residuals = np.concatenate([matrix @ (values - self.observed), design @ x - self.prior_mean / self.prior_sd])
        return residuals, np.vstack([matrix @ jacobian, design])

    def find_mode(self, prediction: Prediction) -> Mode:
        """Minimise the cost from `prediction` by the Levenberg-Marquardt method."""
        residuals, jacobian = self.linearise_residuals(prediction)
        cost, hessian, damping = residuals @ residuals / 2, jacobian.T @ jacobian, 1.0
        for _ in range(_MAX_ITERATIONS):
            gradient = residuals @ jacobian
            if gradient @ np.linalg.solve(hessian, gradient) / 2 < _COST_TOLERANCE or damping > _MAX_DAMPING:
                break
            step = np.linalg.solve(hessian + damping * np.eye(len(hessian)), gradient)
            with np.errstate(all="ignore"):
                trial = self.predictor.predict_values(prediction.x - step * min(1.0, _MAX_STEP / np.abs(step).max()))
                trial_residuals, trial_jacobian = self.linearise_residuals(trial)
                trial_cost = trial_residuals @ trial_residuals / 2
            if trial_cost < cost:
                prediction, residuals, jacobian, cost = trial, trial_residuals, trial_jacobian, trial_cost
                hessian, damping = jacobian.T @ jacobian, damping / 4
            else:
                damping = max(6 * damping, 0.1)
        return Mode(prediction, float(cost), hessian)

    def compute_log_evidence(self, mode: Mode) -> float:
        """Return the Laplace approximation of the log marginal likelihood, up to a constant."""
        normaliser = self.whitening.log_determinant - math.fsum(np.log(self.prior_sd))
        return float(normaliser - mode.cost - np.linalg.slogdet(mode.hessian)[1] / 2)
