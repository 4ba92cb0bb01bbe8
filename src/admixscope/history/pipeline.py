"""The analysis behind `history`: describe the individuals, fit the three models, and estimate the sex bias."""

from collections.abc import Sequence
from functools import partial
from itertools import compress

import numpy as np

from admixscope.data.arrays import Floats
from admixscope.data.history_result import Estimate, HistoryResult, IndividualAncestry, TractHistogram
from admixscope.errors import DataError
from admixscope.history.ancestry_decay import INITIAL_DECAY, measure_decay
from admixscope.history.cohort import Cohort, describe_cohort, select_autosomes
from admixscope.history.dating import UndatableError, build_objective, estimate_generations, require_informative_date
from admixscope.history.individuals import IndividualSummary, summarise_individuals
from admixscope.history.model_fitting import ModelFit, fit_model, fit_models, select_best
from admixscope.history.model_summary import can_resolve_models, summarise_covariance, summarise_models
from admixscope.history.models import ONE_PULSE
from admixscope.history.neutral_model import compute_population_size
from admixscope.history.scenario_export import build_scenario
from admixscope.history.sex_bias import estimate_sex_bias
from admixscope.history.single_pulse import FixedHistoryParameters, fit_history
from admixscope.history.sources import MAX_SOURCES, MIN_SOURCE_PROPORTION, list_source_ancestries, select_sources
from admixscope.history.tract_lengths import count_tracts
from admixscope.parallel import Runner
from admixscope.provenance import Provenance
from admixscope.tracts.mapped_calls import MappedCalls
from admixscope.tracts.pooling import format_pool_name

_BOOTSTRAP_REPLICATES = 300
_MAX_INDIVIDUALS = 1000
# Individuals are measured at this many points, or fewer in a large sample.
_MIN_POINTS, _MAX_POINTS, _MAX_SAMPLE_POINTS = 2000, 12_000, 20_000_000
_MISFIT_P = 0.001
_MAX_POPULATION_SIZE = 1e6


def infer_admixture_history(
    genome: MappedCalls, provenance: Provenance, runner: Runner, warnings: Sequence[str] = ()
) -> HistoryResult:
    """Fit the models to the autosomes of the largest group in `genome`.

    Raises:
        DataError: The sample is not admixed, or holds too little information for a date.
    """
    calls = genome.calls
    if len(genome.sex_chromosomes) == len(calls.chromosomes):
        raise DataError(
            f"the calls have only the sex chromosome {genome.sex_chromosomes[0]}",
            remedy="Add the autosomes, to which the models are fitted.",
        )
    if len(calls.ancestries) < 2:
        raise DataError(f"every call is {calls.ancestries[0]}", remedy="A history needs two or more ancestries.")
    runner.report("Describing the individuals", 0, None)
    point_count = int(np.clip(_MAX_SAMPLE_POINTS / len(calls.haplotypes), _MIN_POINTS, _MAX_POINTS))
    cohort = describe_cohort(genome, point_count)
    group = cohort.select_group(genome, 0)
    autosomes = select_autosomes(group)
    summary = cohort.summary if group is genome else summarise_individuals(autosomes, point_count)
    membership = select_sources(autosomes, summary.mean_proportions)
    if membership.shape[1] < 2:
        major_index = int(summary.mean_proportions.argmax())
        raise DataError(
            f"the sample is unadmixed: {summary.mean_proportions.max():.1%} of it is {calls.ancestries[major_index]}",
            remedy=f"A history needs two ancestries of at least {MIN_SOURCE_PROPORTION:.1%} each.",
        )
    source_ancestries = list_source_ancestries(calls.ancestries, membership)
    sources = [format_pool_name(names) for names in source_ancestries]

    runner.report("Fitting the models", 0, None)
    state_weights = calls.shares @ membership
    major_weights = np.ascontiguousarray(state_weights[:, (summary.mean_proportions @ membership).argmax()])
    neutral = fit_history(autosomes, major_weights, FixedHistoryParameters(), quick=True)
    decay = neutral.history.decay
    objective = build_objective(
        autosomes, state_weights, decay, max_individuals=_MAX_INDIVIDUALS, neutral_profiles=neutral.neutral_profiles
    )
    fits = fit_models(objective, decay)
    draws = list(runner.map(partial(_draw_parameters, provenance.seed), fits, "Bootstrapping the models"))
    require_informative_date(estimate_generations(fits[0], draws[0]), fits[0])

    tracts = count_tracts(autosomes, state_weights) if calls.ploidy == 1 else None
    proportion_draws = _draw_proportions(summary, membership, objective.variogram.proportions, provenance.seed)
    models = summarise_models(fits, draws, proportion_draws, sources, tracts)
    best_index = fits.index(select_best(fits))
    best = models[best_index]
    # A model that only adds needless parameters to one pulse has an arbitrary first date.
    candidates = [best] if best_index == 0 else [model for model in models if model.supported]
    drift = neutral.history.drift / max(1 - 1 / neutral.history.haplotypes, 0.5)
    population_size = np.clip(compute_population_size(decay + 1, min(drift, 0.99)), 2, _MAX_POPULATION_SIZE)
    dates = [models[0].generations] + [
        _date_group(cohort.select_group(genome, index), major_weights, provenance.seed)
        for index in range(1, len(cohort.groups))
    ]
    omitted = list(compress(calls.ancestries, (summary.mean_proportions > 0) & ~membership.any(axis=1)))
    return HistoryResult(
        provenance=provenance,
        model=best.model,
        generations=best.generations.value,
        generations_low=min(model.generations.low for model in candidates),
        generations_high=max(model.generations.high for model in candidates),
        fits=best.fit_p >= _MISFIT_P,
        resolves_models=can_resolve_models(fits[0]),
        ancestries=calls.ancestries,
        proportions=tuple(summary.mean_proportions.round(4).tolist()),
        individual_count=objective.variogram.individual_count,
        morgans=round(objective.variogram.morgans, 3),
        population_size=float(f"{population_size:.3g}"),
        models=models,
        groups=tuple(cohort.summarise_group(index, date) for index, date in enumerate(dates)),
        sex_bias=estimate_sex_bias(group, summary),
        scenario=build_scenario(best, autosomes, population_size),
        covariance=summarise_covariance(fits[best_index], sources),
        tract_lengths=tuple(
            TractHistogram(
                ancestry=name, edges_cm=tuple((100 * edges).round(4).tolist()), counts=tuple(counts.tolist())
            )
            for name, edges, counts in (zip(sources, tracts.edges, tracts.counts, strict=True) if tracts else ())
        ),
        individuals=_list_individuals(cohort),
        blemishes=dict(calls.blemishes),
        warnings=(*warnings, *_build_warnings(omitted, source_ancestries, fits[best_index])),
    )


def _build_warnings(omitted: Sequence[str], source_ancestries: Sequence[Sequence[str]], best: ModelFit) -> list[str]:
    warnings = [
        f"The models take {' and '.join(names)} as one source, since the calls hardly distinguish them."
        for names in source_ancestries
        if len(names) > 1
    ]
    if omitted:
        warnings.append(
            f"The models leave out {', '.join(omitted)}: they take the {MAX_SOURCES} commonest ancestries that make "
            f"up at least {MIN_SOURCE_PROPORTION:.1%} of the genome."
        )
    if best.objective.has_heavy_errors:
        warnings.append(
            "Below a few cM the calls depart from every model, as with many miscalls or strong smoothing. The dates "
            "therefore rest on longer distances, and an old, minor pulse would be missed."
        )
    return warnings


def _draw_parameters(seed: int, fit: ModelFit) -> Floats:
    return fit.draw_parameters(_BOOTSTRAP_REPLICATES, np.random.default_rng(seed))


def _draw_proportions(summary: IndividualSummary, membership: Floats, proportions: Floats, seed: int) -> Floats:
    """Draw the proportions that the history leads to on average, given the errors of sampling and of drift."""
    influence = summary.compute_influence()
    # One individual's blocks stand in for a sample of individuals.
    units = influence.sum(axis=1) if len(influence) > 1 else influence[0]
    covariance = units.T @ units * len(units) / (len(units) - 1) + summary.estimate_drift_covariance()
    draws = np.random.default_rng([seed, 1]).multivariate_normal(
        proportions, membership.T @ covariance @ membership, _BOOTSTRAP_REPLICATES, check_valid="ignore"
    )
    return draws.clip(1e-6) / draws.clip(1e-6).sum(axis=1, keepdims=True)


def _date_group(group: MappedCalls, state_weights: Floats, seed: int) -> Estimate | None:
    autosomes = select_autosomes(group)
    decay = measure_decay(autosomes, state_weights, INITIAL_DECAY).decay
    try:
        objective = build_objective(
            autosomes, np.column_stack([state_weights, 1 - state_weights]), decay, max_individuals=_MAX_INDIVIDUALS
        )
        fit = fit_model(objective, ONE_PULSE, decay + 1)
        generations = estimate_generations(fit, _draw_parameters(seed, fit))
        require_informative_date(generations, fit)
    except UndatableError:
        return None
    return generations


def _list_individuals(cohort: Cohort) -> tuple[IndividualAncestry, ...]:
    summary = cohort.summary
    group_numbers = {member: number for number, members in enumerate(cohort.groups, 1) for member in members.tolist()}
    return tuple(
        IndividualAncestry(
            individual=name,
            proportions=tuple(summary.proportions[index].round(4).tolist()),
            heterozygosity=round(float(value), 4) if np.isfinite(value := summary.heterozygosity[index]) else None,
            classification=cohort.classes[index],
            group=group_numbers.get(index),
            call_rate=round(float(summary.call_rate[index]), 4),
        )
        for index, name in enumerate(summary.names)
        if summary.call_rate[index] > 0
    )
