"""Generalised least squares on functions of the pairwise coalescence times within and between populations."""

import itertools
import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from admixscope.data.arrays import Floats
from admixscope.data.counts import Counts, TripleCounts
from admixscope.data.network import Edge, Network
from admixscope.errors import DataError
from admixscope.network.objectives.addition_scores import compute_addition_scores
from admixscope.network.objectives.model_error import (
    FREE_CLOCK_ERROR,
    LARGE_ERROR,
    NO_CLOCK_ERROR,
    SMALL_ERROR,
    ModelErrorScale,
    Whitening,
    build_whitening,
)
from admixscope.network.objectives.pairwise_time_fitting import LeastSquaresTarget, compute_hessian, minimise_cost
from admixscope.network.objectives.pairwise_time_kernels import TopologyArrays, predict_features, unpack_edges
from admixscope.network.objectives.protocol import (
    Fit,
    ModelSummary,
    Objective,
    PairResiduals,
    SettingsChange,
    compute_topology_penalty,
)
from admixscope.network.statistics.blocks import MIN_BLOCKS_FOR_FIT
from admixscope.network.statistics.covariance import estimate_shrunk_covariance

# (1 - exp(-k T)) / k is T itself for this k.
_LINEAR_RATE = 1e-3
_LOGIT_PRIOR_SD = 1.6
_LOG_ROOT_RATE_PRIOR_SD = 2.0
# A narrower prior on sizes would appear to identify a proportion that only equal population sizes determine.
_MIN_SIZE_PRIOR_SD_FOR_PROPORTIONS = 0.8
# Up to here a fit is mostly Python code, which threads do not speed up.
_MAX_POPULATIONS_FOR_SERIAL_FITS = 12


class TimeEstimates(NamedTuple):
    """The demographic parameters of a fit, with time in units of `time_unit`.

    Attributes:
        node_times: Shape (nodes,), 0 at the leaves.
        coalescence_rates: Shape (edges + 1,): of a pair of lineages in each edge and, last, above the root.
        proportions: Shape (admixtures,): from the first edge above each of `Network.admixture_nodes`.
        time_unit: The increase in `Counts.sums[:, 0] / Counts.weights[:, 0]` per unit of coalescence time.
        covariance: The Wald covariance of, in order: the internal nodes' times, the log rates, the logits of the
            proportions, and log `time_unit`. Times are identified only together with `time_unit`.
    """

    node_times: Floats
    coalescence_rates: Floats
    proportions: Floats
    time_unit: float
    covariance: Floats


@dataclass(frozen=True, eq=False)
class TimeObjective(Objective):
    """-χ²/2 plus weak priors. Build one with `from_counts` or `from_triples`.

    Attributes:
        mean: Shape (features, populations, populations), each feature divided by its mean; NaN for a pair without data.
        deviations: Shape (blocks, values): each block's contribution to the error of the upper triangles of `mean`.
        covariance: Shape (values, values): of that error.
        scales: The theoretical b of each feature.
        duration: The mode of the prior on the duration of an edge.
        start_values: For the root's log rate, and each feature's a, b and log k.
        log_size_prior_sd: The standard deviation of the prior on log population sizes.
        shift: The change in the values that reweighting the blocks has made.
        third_weights: As in `TopologyArrays`.
    """

    counts: Counts
    mean: Floats
    deviations: Floats
    covariance: Floats
    scales: Floats
    duration: float
    start_values: Floats
    log_size_prior_sd: float = 0.3
    model_error: ModelErrorScale = SMALL_ERROR
    shift: Floats | float = 0.0
    third_weights: Floats | None = None
    _whitenings: dict[ModelErrorScale, Whitening] = field(default_factory=dict, init=False)
    _targets: dict[int, LeastSquaresTarget] = field(default_factory=dict, init=False)

    is_covariance_weighted = True
    # The values among which `tune_settings` selects; the model errors smallest first.
    model_errors: ClassVar[tuple[ModelErrorScale, ...]] = (SMALL_ERROR, LARGE_ERROR, NO_CLOCK_ERROR)
    log_size_prior_sds: ClassVar[tuple[float, ...]] = (0.1, 0.3, 0.8, 2.0)

    @classmethod
    def from_counts(cls, counts: Counts) -> Self:
        if len(counts.sums) < MIN_BLOCKS_FOR_FIT:
            raise DataError(
                f"the data have {len(counts.sums)} independent blocks; at least {MIN_BLOCKS_FOR_FIT} are required",
                remedy="Give more loci, or longer ones.",
            )
        weights = counts.weights.sum(axis=0)
        is_between = ~np.eye(len(counts.populations), dtype=bool)
        with np.errstate(invalid="ignore"):
            raw = counts.sums.sum(axis=0) / weights
            feature_mean = np.nanmean(raw, axis=(1, 2), keepdims=True)
            deviations = np.nan_to_num((counts.sums - counts.weights * raw) / (weights * feature_mean))
        if np.isnan(raw[0][is_between]).any():
            first, second = (counts.populations[index] for index in np.argwhere(np.isnan(raw[0]) & is_between)[0])
            raise DataError(f"{first} and {second} have no locus in common", remedy="Omit one from `include`.")
        mean = raw / feature_mean
        within = mean[0].diagonal()[mean[0].diagonal() > 0]
        unit = within.mean() if len(within) else 0.9 * np.nanmin(mean[0][is_between])
        rates = np.maximum(counts.rates, _LINEAR_RATE)
        scales = np.r_[unit, 1 / feature_mean.ravel()[1:]]
        depth = max(np.mean(mean[0][is_between]) / unit - 1, 0.003)
        start_values = np.r_[0, np.column_stack([np.zeros(len(rates)), scales, np.log(rates)]).ravel()]
        flat = deviations[(..., *np.triu_indices(len(is_between)))].reshape(len(deviations), -1)
        return cls(counts, mean, flat, estimate_shrunk_covariance(deviations), scales, depth / 3, start_values)

    @classmethod
    def from_triples(cls, counts: TripleCounts) -> Self:
        """For undated trees. A pair's feature is the frequency with which it is not the sister pair of a triple."""
        non_sister, weights = counts.pairwise_ratio
        objective = cls.from_counts(replace(counts, sums=non_sister, weights=weights, rates=(0.0,)))
        third_weights = counts.resolved_triples.sum(axis=0)[np.triu_indices(len(counts.populations))]
        with np.errstate(invalid="ignore"):
            feature_mean = np.nanmean(non_sister.sum(axis=0) / weights.sum(axis=0))
        third_weights /= np.maximum(third_weights.sum(axis=1, keepdims=True), 1e-300) * feature_mean
        # A variance floor of one triple, for frequencies that were the same in every gene tree.
        floor = np.eye(len(third_weights)) / (counts.genealogies * len(counts.populations) * feature_mean) ** 2
        duration = math.log1p(min(3 * objective.duration, 1000)) / 3
        return replace(
            objective, covariance=objective.covariance + floor, duration=duration, third_weights=third_weights
        )

    @property
    def statistic(self) -> str:
        return "topologies" if self.third_weights is not None else "times"

    @property
    def has_f4_residuals(self) -> bool:  # type: ignore[override]
        return self.third_weights is None

    @property
    def populations(self) -> tuple[str, ...]:
        return self.counts.populations

    @property
    def supports_replicate_search(self) -> bool:
        return len(self.populations) <= _MAX_POPULATIONS_FOR_SERIAL_FITS

    @property
    def batch_size(self) -> int:  # type: ignore[override]
        return 1000 if self.supports_replicate_search else 12

    @property
    def block_count(self) -> int:
        return len(self.deviations)

    @cached_property
    def _values(self) -> Floats:
        return self.mean[(slice(None), *np.triu_indices(len(self.populations)))].ravel()

    @property
    def _whitening(self) -> Whitening:
        if self.model_error not in self._whitenings:
            self._whitenings[self.model_error] = build_whitening(
                self.mean, self.covariance, self.model_error, is_exact=self.counts.exact
            )
        return self._whitenings[self.model_error]

    def _replace_settings(self, **changes: Any) -> Self:
        """Return a copy that shares the cache of whitening matrices; `changes` must not touch the covariance."""
        objective = replace(self, **changes)
        object.__setattr__(objective, "_whitenings", self._whitenings)
        return objective

    def _get_target(self, admixture_count: int) -> LeastSquaresTarget:
        if admixture_count not in self._targets:
            split_count = len(self.populations) - 1
            priors = [(0.0, math.inf)] * (split_count + 2 * admixture_count)
            priors += [(0.0, self.log_size_prior_sd)] * (2 * split_count + 3 * admixture_count)
            priors += [(0.0, _LOG_ROOT_RATE_PRIOR_SD)] + [(0.0, _LOGIT_PRIOR_SD)] * admixture_count
            for feature, (rate, scale) in enumerate(zip(self.counts.rates, self.scales, strict=True)):
                is_estimated = feature > 0 and not self.counts.exact
                priors += [
                    (0.0, 1.0 if is_estimated else 1e-3),
                    (scale, scale),
                    (math.log(max(rate, _LINEAR_RATE)), 1.0 if feature else 1e-2),
                ]
            means, standard_deviations = np.array(priors).T
            observed = np.nan_to_num(self._values + self.shift)
            self._targets[admixture_count] = LeastSquaresTarget(
                self._whitening.precision, observed, means.copy(), standard_deviations**-2, self.duration
            )
        return self._targets[admixture_count]

    def _pack_parameters(self, network: Network) -> tuple[TopologyArrays, LeastSquaresTarget, Floats]:
        """Return the kernels' arguments, with starting values from `network`."""
        leaf_count, is_dated = len(network.populations), network.times is not None
        times = list(network.times or [0.0] * (network.root + 1))
        parents, children, lengths, proportions = zip(*network.edges, strict=True)
        for parent, child in zip(parents, children, strict=True):
            if times[parent] <= times[child]:
                times[parent] = times[child] + self.duration * (0.2 if is_dated else 1.0)
        max_rate = math.exp(2 * self.log_size_prior_sd)
        log_rates = [
            math.log(min(max(length / (times[parent] - times[child]), 1 / max_rate), max_rate))
            if is_dated and length > 0
            else 0.0
            for parent, child, length in zip(parents, children, lengths, strict=True)
        ]
        logits = [
            math.log(1 / min(max(proportions[index], 0.01), 0.99) - 1)
            for index in range(1, len(children))
            if children[index] == children[index - 1]
        ]
        root_log_rate, *feature_values = self.start_values.tolist()
        topology = TopologyArrays(np.array(parents), np.array(children), leaf_count, len(self.mean), self.third_weights)
        x = np.array([*times[leaf_count:], *log_rates, root_log_rate, *logits, *feature_values])
        return topology, self._get_target(len(logits)), x

    def fit(self, network: Network, score_threshold: float = -math.inf) -> Fit:
        topology, target, x = self._pack_parameters(network)
        penalty = compute_topology_penalty(network)
        cost, x = minimise_cost(topology, target, x, -score_threshold - penalty)
        bottom, top, rate, _, proportions = unpack_edges(topology, x)
        lengths = np.maximum(top - bottom, 0) * rate
        columns = (topology.parent, topology.child, lengths, proportions)
        edges = map(Edge._make, zip(*(column.tolist() for column in columns), strict=True))
        times = (0.0,) * topology.leaf_count + tuple(x[: network.root + 1 - topology.leaf_count].tolist())
        return Fit(Network(network.populations, tuple(edges), times), -cost - penalty if cost < 1e300 else -1e300, x)

    def score_additions(self, fit: Fit) -> Floats | None:
        if self.third_weights is not None:
            return None
        topology, target, _ = self._pack_parameters(fit.network)
        return compute_addition_scores(topology, target, fit.parameters)

    def tune_settings(self, fit: Fit) -> Self:
        """Keep the small model error if `fit` then passes a χ² test. Select the rest by marginal likelihood."""
        strict, strict_fit, _ = self._maximise_evidence(fit, self.model_errors[:1])
        value_count = len(strict._whitening.matrix)
        critical_value = value_count - 0.8 * len(fit.parameters) + 2 * math.sqrt(2 * value_count)
        if -2 * strict.compute_block_scores(strict_fit).sum() < critical_value:
            return strict
        return self._maximise_evidence(fit, self.model_errors[1:])[0]

    def compute_tuning_gain(self, fit: Fit) -> float:
        return max(self._maximise_evidence(fit, self.model_errors)[2] - self._compute_log_evidence(fit), 0.0)

    def compute_robust_gain(self, smaller: Fit, larger: Fit) -> float:
        """Drop the clock for ascertained SNPs, and for mean differences alone, where a filter may go undetected.

        Of the mean differences that leaves f2, which a filter on SNPs distorts far less than it does diversity.
        """
        is_ascertained = self.counts.allele_sums is not None and self.counts.allele_sums.pairwise.is_ascertained
        if self.counts.exact or (len(self.mean) > 1 and not is_ascertained):
            return super().compute_robust_gain(smaller, larger)
        drift = self._replace_settings(model_error=FREE_CLOCK_ERROR, log_size_prior_sd=self.log_size_prior_sds[-1])
        return drift.fit(larger.network).score - drift.fit(smaller.network).score

    def _maximise_evidence(self, fit: Fit, model_errors: tuple[ModelErrorScale, ...]) -> tuple[Self, Fit, float]:
        """Return the objective with the highest marginal likelihood of `fit.network`, its fit, and that value."""
        root_log_rate = fit.parameters[fit.network.root + 1 - len(self.populations) + len(fit.network.edges)]
        start_values = np.r_[root_log_rate, fit.parameters[-3 * len(self.mean) :]]
        candidates = []
        for model_error, sd in itertools.product(model_errors, self.log_size_prior_sds):
            objective = self._replace_settings(start_values=start_values, model_error=model_error, log_size_prior_sd=sd)
            refitted = objective.fit(fit.network)
            candidates.append((objective, refitted, objective._compute_log_evidence(refitted)))
        return max(candidates, key=lambda candidate: candidate[2])

    def compare_settings(self, other: Self) -> SettingsChange:
        if self.model_error != other.model_error or self.log_size_prior_sd > other.log_size_prior_sd:
            return SettingsChange.FULL_SEARCH
        return SettingsChange(self.log_size_prior_sd != other.log_size_prior_sd)

    def summarise_model(self, fit: Fit) -> ModelSummary:
        topology = self._pack_parameters(fit.network)[0]
        _, coefficients, basis = predict_features(topology, fit.parameters, True)
        jacobian = coefficients @ basis @ self._whitening.matrix.T
        # The effective number of parameters is the trace of the hat matrix.
        parameter_count = np.sum(self._compute_covariance(fit) * (jacobian @ jacobian.T))
        return ModelSummary(
            degrees_of_freedom=max(float(jacobian.shape[1] - parameter_count), 0.0),
            clock_error_scale=self.model_error.clock,
            structure_error_scale=self.model_error.structure if len(self.mean) > 1 else self.model_error.drift or None,
            log_size_prior_sd=self.log_size_prior_sd,
            identifies_root=self.model_error != NO_CLOCK_ERROR and self.third_weights is None,
        )

    def _compute_log_evidence(self, fit: Fit) -> float:
        """Return the Laplace approximation of the log marginal likelihood, up to a constant."""
        normaliser = self._whitening.log_determinant - len(fit.network.edges) * math.log(self.log_size_prior_sd)
        return float(fit.score + normaliser - np.linalg.slogdet(self._compute_hessian(fit))[1] / 2)

    def _compute_hessian(self, fit: Fit) -> Floats:
        topology, target, _ = self._pack_parameters(fit.network)
        return compute_hessian(topology, target, fit.parameters)

    def _compute_covariance(self, fit: Fit) -> Floats:
        hessian = self._compute_hessian(fit)
        scale = np.outer(*[hessian.diagonal() ** -0.5] * 2)
        return np.linalg.inv(hessian * scale + 1e-12 * np.eye(len(hessian))) * scale

    def reweight_blocks(self, weights: Floats) -> Self:
        return self._replace_settings(shift=weights @ self.deviations / weights.mean())

    def _predict_values(self, fit: Fit) -> Floats:
        return predict_features(self._pack_parameters(fit.network)[0], fit.parameters, False)[0]

    def compute_block_scores(self, fit: Fit) -> Floats:
        residual = np.nan_to_num(self._predict_values(fit) - self._values)
        weighted = self._whitening.precision @ residual
        return self.deviations @ weighted - residual @ weighted / (2 * self.block_count)

    def compute_distances(self) -> Floats:
        distances = np.nan_to_num(self.mean[0]).copy()
        np.fill_diagonal(distances, 0)
        return distances

    def estimate_times(self, fit: Fit) -> TimeEstimates:
        """Return the node times, coalescence rates and proportions of `fit`, with their covariance."""
        network, x = fit.network, fit.parameters
        first_rate, first_extra = network.root + 1 - len(self.populations), len(x) - 3 * len(self.mean)
        first_logit, scale = first_rate + len(network.edges) + 1, x[first_extra + 1]
        indices, derivatives = np.r_[:first_extra, first_extra + 1], np.r_[np.ones(first_extra), 1 / scale]
        with np.errstate(invalid="ignore"):
            feature_mean = np.nanmean(self.counts.sums[:, 0].sum(axis=0) / self.counts.weights[:, 0].sum(axis=0))
        return TimeEstimates(
            node_times=np.r_[np.zeros(len(self.populations)), x[:first_rate]],
            coalescence_rates=np.exp(x[first_rate:first_logit]),
            proportions=1 / (1 + np.exp(-x[first_logit:first_extra])),
            time_unit=float(scale * feature_mean),
            covariance=self._compute_covariance(fit)[np.ix_(indices, indices)] * np.outer(derivatives, derivatives),
        )

    def compute_standard_errors(self, fit: Fit) -> tuple[Floats, Floats]:
        """Return the standard errors by the delta method, from the Hessian with the priors."""
        sd = max(self.log_size_prior_sd, _MIN_SIZE_PRIOR_SD_FOR_PROPORTIONS)
        network, estimates = fit.network, self.estimate_times(fit)
        relaxed = self._replace_settings(log_size_prior_sd=sd).estimate_times(fit)
        covariances = np.array([estimates.covariance, relaxed.covariance])
        node_count, leaf_count = network.root + 1, len(self.populations)
        jacobian = np.zeros((2, len(network.edges), leaf_count + len(estimates.covariance)))
        for index, (parent, child, length, proportion) in enumerate(network.edges):
            rate = estimates.coalescence_rates[index]
            jacobian[0, index, [parent, child, node_count + index]] = rate, -rate, length
            if child in network.admixture_nodes:
                logit_index = node_count + len(network.edges) + 1 + network.admixture_nodes.index(child)
                jacobian[1, index, logit_index] = proportion * (1 - proportion)
        jacobian = jacobian[:, :, leaf_count:]
        lengths, proportions = np.sqrt((jacobian @ covariances * jacobian).sum(axis=2).clip(0))
        return lengths, proportions

    def compute_pair_residuals(self, fit: Fit) -> PairResiduals:
        count = len(self.populations)
        a, b = np.triu_indices(count)
        matrices = np.empty((self.block_count + 1, count, count))
        matrices[:, a, b] = matrices[:, b, a] = np.vstack([self._predict_values(fit), self.deviations])[:, : len(a)]
        return PairResiduals(self.mean[0], matrices[0], matrices[1:])
