"""The figures of a result, drawn in this process or shared among several."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from admixscope.data.result import Result
from admixscope.parallel import Runner, count_usable_cores, open_forked_processes, start_fork_server

if TYPE_CHECKING:
    from admixscope.report.common.renderer import FigureEntry

# The number of figures in a typical report.
_MAX_PROCESSES = 6


def prepare_figure_processes(workers: int | None) -> int:
    """Return the `figure_processes` for a `Runner` of `workers`, and load matplotlib for them in the background."""
    count = min(workers or count_usable_cores(), _MAX_PROCESSES)
    return count if count > 1 and start_fork_server("admixscope.report.common.preload") else 0


@contextmanager
def start_figures(result: Result, directory: Path, runner: Runner) -> Iterator[Callable[[], list[FigureEntry]]]:
    """Start writing `directory/figures`. Yield a function that finishes it, and returns the figures in order."""
    write_figures = partial(_write_unclaimed_figures, result, directory)
    if not runner.figure_processes:
        yield partial(write_figures, runner)
        return
    runner.report("Drawing the figures", 0, None)
    with open_forked_processes(runner.figure_processes) as executor:
        futures = [executor.submit(write_figures, Runner()) for _ in range(runner.figure_processes)]
        yield lambda: sorted(entry for future in futures for entry in future.result())


def _write_unclaimed_figures(result: Result, directory: Path, runner: Runner) -> list[FigureEntry]:
    from admixscope.report.common.figure_files import list_figures, write_figure_files

    return write_figure_files(list_figures(result), directory, runner)
