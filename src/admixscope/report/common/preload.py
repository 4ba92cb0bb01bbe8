"""Imported by the fork server alone, so that each figure process starts with matplotlib and its font loaded."""

import gc
import importlib
import io
import signal


def _load_backends() -> None:
    from admixscope.report.common.style import StyledFigure, apply_style

    for name in ("concurrent.futures.process", "admixscope.report.common.figure_files"):
        importlib.import_module(name)
    with apply_style():
        figure = StyledFigure((1, 1))
        figure.text(0, 0, "admixscope")
        for suffix in ("svg", "pdf"):
            figure.savefig(io.BytesIO(), format=suffix)


# Ctrl-C is for the parent process.
signal.signal(signal.SIGINT, signal.SIG_IGN)
# A collection would rescan the imported objects, and in a forked process copy their pages.
gc.disable()
_load_backends()
gc.freeze()
gc.enable()
