"""The `admixscope` command: finds a subcommand's module, and turns errors into messages and exit codes."""

import gc
import importlib
import os
import signal
from typing import Any

import click

from admixscope.cli.printing import format_message
from admixscope.errors import AdmixscopeError, ParameterError
from admixscope.formats.common.input_tracking import track_inputs

_GC_THRESHOLD = 200_000


class _LazyGroup(click.Group):
    """A group whose subcommand NAME is the `command` of module `prefix + NAME`, imported on first use."""

    def __init__(self, *args: Any, prefix: str, names: str, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._prefix = prefix
        self._names = names.split()

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [*self._names, *self.commands]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in self._names:
            return importlib.import_module(self._prefix + cmd_name).command
        return self.commands.get(cmd_name)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with track_inputs():
                return super().invoke(ctx)
        except AdmixscopeError as error:
            exception_type = click.UsageError if isinstance(error, ParameterError) else click.ClickException
            raise exception_type(
                format_message(str(error), self.get_command(ctx, ctx.invoked_subcommand or ""))
            ) from error


@click.group(
    cls=_LazyGroup,
    prefix="admixscope.cli.",
    names="call history scan network fstats demo inspect convert report serve paint detect train evaluate trees score",
    context_settings={"help_option_names": ["-h", "--help"], "show_default": True, "max_content_width": 110},
)
@click.version_option(package_name="admixscope", prog_name="admixscope")
def cli() -> None:
    """Find what was selected after admixture (scan), and how the populations mixed (network)."""


@cli.group(cls=_LazyGroup, prefix="admixscope.cli.simulate_", names="selection network")
def simulate() -> None:
    """Simulate data whose truth is known."""


def main() -> None:
    # Job schedulers stop a run with SIGTERM; unwinding as for Ctrl-C deletes its unfinished output.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # Worker processes would otherwise import a file such as select.py from the working directory.
    os.environ["PYTHONSAFEPATH"] = "1"
    # Importing the scientific libraries allocates many permanent objects, which every collection rescans.
    gc.set_threshold(_GC_THRESHOLD)
    try:
        cli(prog_name="admixscope")
    finally:
        # Frozen objects are skipped by the collections at interpreter exit.
        gc.freeze()
