"""The interface of a network inference method, and the default method."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Protocol

from admixscope.api.inputs.samples import AssignedInput
from admixscope.data.counts import Counts
from admixscope.formats.versioned.counts import write_counts
from admixscope.network.graph.constraints import Constraints
from admixscope.network.objectives.dispatch import build_objective
from admixscope.network.objectives.protocol import Objective
from admixscope.network.search.hill_climbing import TopologySearch
from admixscope.network.search.model_selection import Strategy
from admixscope.network.search.stepwise_addition import StepwiseAddition
from admixscope.network.statistics.hybrid_populations import omit_hybrid_diversity
from admixscope.network.statistics.selection import Statistic
from admixscope.network.statistics.summary import summarise_input
from admixscope.parallel import Runner
from admixscope.provenance import Provenance


class MethodContext(NamedTuple):
    """The settings of a run that are common to all methods. `admixtures` is None if the data choose it."""

    constraints: Constraints
    admixtures: int | None
    provenance: Provenance
    output_directory: Path | None
    runner: Runner


class PreparedMethod(NamedTuple):
    """What a method derives from the input for the search."""

    objective: Objective
    strategy: Strategy
    counts: Counts
    restore_checkpoint: Callable[[TopologySearch], None] | None = None
    allows_outgroup_source: bool = True


class NetworkMethod(Protocol):
    """A dataclass whose fields are the parameters of `infer_network` that only this method takes."""

    def prepare(self, sample: AssignedInput, context: MethodContext) -> PreparedMethod:
        """Reduce the input to an objective."""

    def write_outputs(self, prepared: PreparedMethod, directory: Path) -> None:
        """Write the method's own output files."""


@dataclass(frozen=True, kw_only=True)
class CountsMethod:
    """The default method: summary statistics by genome block, and a search by stepwise addition."""

    statistic: Statistic

    def prepare(self, sample: AssignedInput, context: MethodContext) -> PreparedMethod:
        counts = summarise_input(
            sample.data,
            sample.populations,
            statistic=self.statistic,
            outgroup=context.constraints.outgroup,
            seed=context.provenance.seed,
            runner=context.runner,
        )
        counts = omit_hybrid_diversity(counts)
        return PreparedMethod(build_objective(counts), StepwiseAddition(), counts)

    def write_outputs(self, prepared: PreparedMethod, directory: Path) -> None:
        write_counts(prepared.counts, directory / "counts.npz")
