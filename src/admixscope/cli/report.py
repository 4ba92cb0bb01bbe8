from pathlib import Path

import click

from admixscope.api.figures import prepare_figure_processes
from admixscope.cli import options
from admixscope.cli.printing import print_message
from admixscope.parallel import Runner


@click.command("report")
@click.argument("result", metavar="DIR", type=options.PATH)
@click.option("-o", "--output", type=options.PATH, metavar="DIR", help="Output directory.  [default: DIR]")
@options.workers
def command(result: Path, output: Path | None, workers: int | None) -> None:
    """Redraw the report and figures of a saved result."""
    runner = Runner(figure_processes=prepare_figure_processes(workers))
    from admixscope.api.results import write_report

    print_message(f"Report: {write_report(result, output, runner=runner)}")
