"""Staging of outputs: a failed run changes nothing, no output replaces an input, and no stale output remains."""

import contextlib
import itertools
import logging
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from admixscope.data.names import format_name_list
from admixscope.errors import OutputError
from admixscope.formats.common.input_tracking import InputRecord, track_inputs
from admixscope.formats.common.output_manifest import (
    MANIFEST_FILE,
    RESULT_FILE,
    RunFiles,
    find_unrecorded_outputs,
    read_manifest,
    write_manifest,
)
from admixscope.provenance import compute_checksum

_STAGING_PREFIX = ".unfinished-"
_logger = logging.getLogger(__name__)


@contextlib.contextmanager
def stage_directory(output_directory: str | os.PathLike[str], *, is_update: bool = False) -> Iterator[Path]:
    """Yield an empty directory whose files move into `output_directory` only if the block finishes.

    Enter it before reading the inputs, so that they are recorded and an unwritable `output_directory` fails at once.

    A run supersedes each earlier run of which it replaces a file. The other files of a superseded run are deleted if
    the manifest shows that they are as that run wrote them, and are otherwise moved to a subdirectory.

    Args:
        output_directory: Created if it does not exist.
        is_update: The block renders the result that is already in `output_directory`, so no file there is stale.

    Raises:
        OutputError: `output_directory` cannot be written, or the run would replace or supersede one of its inputs.
    """
    directory = Path(output_directory)
    with track_inputs() as inputs, _create_staging_directory(directory) as staging_directory:
        yield staging_directory
        new_run = {name: compute_checksum(staging_directory / name) for name in _list_files(staging_directory)}
        _check_destinations(directory, new_run, inputs)
        earlier_runs = read_manifest(directory)
        superseded = _find_superseded_files(directory, new_run, earlier_runs)
        other_runs = [run for run in earlier_runs if not run.keys() & new_run.keys()]
        if is_update:
            recorded_run = superseded | new_run
        else:
            recorded_run = new_run
            _remove_stale_files(directory, new_run, superseded, inputs)
        write_manifest(staging_directory, [*other_runs, recorded_run])
        _publish_files(staging_directory, directory, [MANIFEST_FILE, *new_run])


@contextlib.contextmanager
def stage_file(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a path whose file becomes `path` only if the block finishes without having read `path`."""
    directory = Path(path).parent
    with track_inputs() as inputs, _create_staging_directory(directory) as staging_directory:
        yield staging_directory / Path(path).name
        names = _list_files(staging_directory)
        _check_destinations(directory, names, inputs)
        _publish_files(staging_directory, directory, names)


@contextlib.contextmanager
def _create_staging_directory(directory: Path) -> Iterator[Path]:
    is_new = not directory.exists()
    try:
        directory.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=_STAGING_PREFIX, dir=directory) as name:
            yield Path(name)
    except OSError as error:
        raise OutputError(
            f"cannot write the output: {error.strerror or error}",
            path=directory,
            remedy="Choose a writable directory with free disk space.",
        ) from error
    finally:
        if is_new and directory.is_dir() and not any(directory.iterdir()):
            directory.rmdir()


def remove_staging_directories(directory: Path) -> None:
    """Delete the unfinished output that a killed process left in `directory`."""
    for path in directory.glob(f"{_STAGING_PREFIX}*"):
        shutil.rmtree(path)


def _list_files(directory: Path) -> list[str]:
    return sorted(path.relative_to(directory).as_posix() for path in directory.rglob("*") if path.is_file())


def _check_destinations(directory: Path, names: Iterable[str], inputs: InputRecord) -> None:
    for name in names:
        destination = directory / name
        if destination in inputs:
            raise OutputError(
                "this file is an input of the run, and the output would replace it",
                path=destination,
                remedy="Nothing was written. Choose another `output`.",
            )
        if destination.is_dir() or destination.parent.is_file():
            raise OutputError(
                "a file and a directory of the same name conflict",
                path=destination,
                remedy="Nothing was written. Choose another `output`.",
            )


def _find_superseded_files(directory: Path, new_run: RunFiles, earlier_runs: list[RunFiles]) -> RunFiles:
    recorded = {name for run in earlier_runs for name in run}
    replaced_unrecorded = [name for name in new_run if name not in recorded and (directory / name).exists()]
    unrecorded = set(find_unrecorded_outputs(directory, replaced_unrecorded)) - recorded
    superseded = {name: run[name] for run in earlier_runs if run.keys() & new_run.keys() for name in run}
    return superseded | dict.fromkeys(sorted(unrecorded), "")


def _remove_stale_files(directory: Path, new_run: RunFiles, superseded: RunFiles, inputs: InputRecord) -> None:
    """Delete or move the `superseded` files that `new_run` does not replace."""
    stale = sorted(superseded.keys() - new_run.keys())
    for name in stale:
        if directory / name in inputs:
            raise OutputError(
                "this file is an input of the run, and belongs to an earlier result that the output would replace",
                path=directory / name,
                remedy="Nothing was written. Choose another `output`.",
            )
    unverified = [name for name in stale if superseded[name] != compute_checksum(directory / name)]
    if unverified:
        candidates = (directory / f"previous-run-{number}" for number in itertools.count(1))
        backup_directory = next(path for path in candidates if not os.path.lexists(path))
        _publish_files(directory, backup_directory, unverified)
        _logger.warning("Files of an earlier run were moved to %s: %s.", backup_directory, format_name_list(unverified))
    for name in stale:
        (directory / name).unlink(missing_ok=True)
    for subdirectory in {(directory / name).parent for name in stale} - {directory}:
        if not any(subdirectory.iterdir()):
            subdirectory.rmdir()


def _publish_files(source_directory: Path, destination_directory: Path, names: Iterable[str]) -> None:
    # The result file marks a finished run, so it is moved last.
    for name in sorted(names, key=lambda name: name == RESULT_FILE):
        destination = destination_directory / name
        destination.parent.mkdir(parents=True, exist_ok=True)
        (source_directory / name).replace(destination)
