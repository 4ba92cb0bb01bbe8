"""Saving a result with its tables, figures and report, and loading it again."""

import pkgutil
from pathlib import Path

from admixscope.api.figures import start_figures
from admixscope.api.output import stage_report
from admixscope.data.result import Result
from admixscope.formats.common.atomic_output import RESULT_FILE
from admixscope.formats.common.sources import FilePath
from admixscope.formats.common.table_writer import write_table
from admixscope.formats.versioned.results import read_result, write_json
from admixscope.parallel import Runner
from admixscope.report.common.page import write_result_page

# By analysis, the function `(result, directory)` that writes the result in the formats of other programs.
_EXPORTERS = {
    "history": "admixscope.api.history:export_history",
    "network": "admixscope.api.network:export_network",
}


def save_result(result: Result, staging_directory: Path, runner: Runner) -> None:
    """Write `result.json`, the tables, the exports, the figures and `report.html` into `staging_directory`."""
    write_json(result, staging_directory / RESULT_FILE)
    with start_figures(result, staging_directory, runner) as finish_figures:
        for name, table in result.tables().items():
            write_table(table, staging_directory / f"{name}.tsv")
        if result.analysis in _EXPORTERS:
            pkgutil.resolve_name(_EXPORTERS[result.analysis])(result, staging_directory)
        write_result_page(result, finish_figures(), staging_directory)


def load_result(folder: FilePath) -> Result:
    """Load a stored result, written by this release or an earlier one.

    Args:
        folder: The output directory of an analysis, or its `result.json`.

    Returns:
        The subclass of `Result` that the analysis returned.

    Raises:
        FormatError: The file is missing, invalid, or from a later release.

    Examples:
        >>> calls = admixscope.simulate_selection(seed=1)[0].calls
        >>> result = admixscope.scan(calls, "results", ancestry="A")
        >>> admixscope.load_result("results").peaks == result.peaks
        True
    """
    path = Path(folder)
    return read_result(path / RESULT_FILE if path.is_dir() else path)


def write_report(result: Result | FilePath, output: FilePath | None = None, *, runner: Runner | None = None) -> Path:
    """Write the report, figures and tables of a result.

    Args:
        result: A result, an output directory, or a `result.json`.
        output: The directory to write. The default is that of a stored result, or else the working directory.
        runner: Where the figures are drawn.

    Returns:
        The path of `report.html`.

    Raises:
        FormatError: A stored result cannot be read.
        OutputError: `output` cannot be written.

    Examples:
        >>> result = admixscope.scan(admixscope.simulate_selection(seed=1)[0].calls, ancestry="A")
        >>> admixscope.write_report(result, "results").name
        'report.html'
    """
    if not isinstance(result, Result):
        output = output or (Path(result) if Path(result).is_dir() else Path(result).parent)
        result = load_result(result)
    with stage_report(result, output or ".") as staging_directory:
        save_result(result, staging_directory, runner or Runner())
    return Path(output or ".") / "report.html"
