"""Options that several commands share, declared once."""

import functools
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import click

from admixscope.api.figures import prepare_figure_processes
from admixscope.cli.progress import display_progress
from admixscope.data.result import RESULT_TYPES
from admixscope.parallel import DEFAULT_SEED, Runner, connect_cluster

# Whether an input exists is the readers' check, so that the command and the library give the same error.
PATH = click.Path(path_type=Path)


class Several(click.Option):
    """An option that takes all arguments up to the next option, as in `--map chr*.map`. Requires `Greedy`."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        kwargs["multiple"] = True
        super().__init__(*args, **kwargs)


class Greedy(click.Command):
    """Repeats each `Several` option before its further values, unless they are needed as the command's inputs."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        flags = {flag for option in self.params if isinstance(option, Several) for flag in option.opts}
        expanded: list[str] = []
        for argument in args:
            if len(expanded) > 1 and expanded[-2] in flags and not argument.startswith("-"):
                expanded.append(expanded[-2])
            expanded.append(argument)
        input_name = next(param.name for param in self.params if isinstance(param, click.Argument))
        input_values = self.make_parser(ctx).parse_args(list(expanded))[0].get(input_name)
        return super().parse_args(ctx, expanded if isinstance(input_values, tuple) and input_values else args)


output_directory = click.option("-o", "--output", type=PATH, required=True, metavar="DIR", help="Output directory.")
seed = click.option("--seed", type=click.IntRange(0, 2**32 - 1), default=DEFAULT_SEED, metavar="N", help="Random seed.")
workers = click.option("--workers", type=click.IntRange(1), metavar="N", help="Cores to use.  [default: all]")
input_format = click.option("--format", metavar="NAME", help="Input format.  [default: detected]")


def combine_options(*decorators: Callable[[Any], Any]) -> Callable[[Any], Any]:
    return lambda command: functools.reduce(lambda inner, decorate: decorate(inner), reversed(decorators), command)


model = click.option("--model", type=PATH, metavar="FILE", help="A detector from `train`.  [default: the shipped one]")
include = click.option("--include", metavar="A,B|FILE", help="The populations to analyse.  [default: all]")
boxes = combine_options(
    click.option("--threshold", type=float, default=0.5, metavar="P", help="Minimum score of a box."),
    click.option("--box-width", type=int, default=11, metavar="N", help="Box width in pixels."),
)
populations = click.option(
    "-P", "--populations", type=PATH, metavar="FILE", help="The population of each sample or leaf."
)
population_column = click.option(
    "--population-column", metavar="HEADING", help="The column of --populations to use, if several could be meant."
)
sample_lists = combine_options(
    click.option("--keep", metavar="A,B|FILE", help="Use only these samples."),
    click.option("--drop", metavar="A,B|FILE", help="Exclude these samples."),
)
genetic_positions = combine_options(
    click.option("--map", cls=Several, type=PATH, metavar="FILE...", help="Genetic maps.  [default: the calls' own]"),
    click.option("--recombination-rate", type=float, metavar="R", help="Crossovers per base pair per generation."),
    click.option(
        "--map-units", type=click.Choice(["cm", "morgans"], False), default="cm", help="The unit of genetic positions."
    ),
    click.option("--force", is_flag=True, help="Continue when a consistency check fails."),
)
history = combine_options(
    click.option("--proportion", type=float, metavar="M", help="The ancestry's proportion at admixture."),
    click.option("--generations", type=float, metavar="T", help="Rounds of mating since the admixture."),
    click.option("--population-size", type=float, metavar="N", help="Diploids in the admixed population."),
)


def runner(command: Callable[..., None]) -> Callable[..., None]:
    """Add `--workers` and `--scheduler`, and pass the command a `runner` that displays its progress."""

    @workers
    @click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster.")
    @functools.wraps(command)
    def invoke_with_runner(*, workers: int | None, scheduler: str | None, **options: Any) -> None:
        writes_report = click.get_current_context().command.name in (*RESULT_TYPES, "demo", "serve")
        with ExitStack() as stack:
            client = stack.enter_context(connect_cluster(scheduler)) if scheduler else None
            progress = stack.enter_context(display_progress())
            figure_processes = prepare_figure_processes(workers) if writes_report else 0
            runner = Runner(workers=workers, client=client, progress=progress, figure_processes=figure_processes)
            command(runner=runner, **options)

    return invoke_with_runner
