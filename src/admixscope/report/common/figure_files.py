"""The files in `figures/`. Several processes may write those of one report, and each figure is drawn once."""

import importlib
import io
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import png
from matplotlib import rcParams
from matplotlib.backends.backend_agg import FigureCanvasAgg

from admixscope.data.result import Result
from admixscope.parallel import Runner
from admixscope.report.common.renderer import FigureEntry
from admixscope.report.common.style import CaptionedFigure, StyledFigure, apply_style

# Without a date, the same result gives the same files.
_METADATA = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}
_METRES_PER_INCH = 0.0254


def list_figures(result: Result) -> Iterator[CaptionedFigure]:
    """Yield the figures of `result`, the main one first. Iterate and draw under `apply_style`."""
    return importlib.import_module(f"admixscope.report.{result.analysis}.figures").list_figures(result)


@apply_style()
def draw_main_figure(result: Result) -> StyledFigure:
    return next(list_figures(result)).draw()


def _render_vector_image(figure: StyledFigure, suffix: str) -> bytes:
    content = io.BytesIO()
    figure.savefig(content, format=suffix, metadata=_METADATA[suffix])
    return content.getvalue()


def _write_png(figure: StyledFigure, path: Path) -> None:
    """Unlike Pillow, which `savefig` uses, PyPNG tries no row filters. That is three times as fast, at equal size."""
    figure.set_dpi(rcParams["savefig.dpi"])
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    pixels, resolution = np.asarray(canvas.buffer_rgba()), round(figure.dpi / _METRES_PER_INCH)
    writer = png.Writer(
        size=pixels.shape[1::-1],
        greyscale=False,
        alpha=True,
        compression=3,
        x_pixels_per_unit=resolution,
        y_pixels_per_unit=resolution,
        unit_is_meter=True,
    )
    with path.open("wb") as file:
        writer.write_packed(file, (row.data for row in pixels.reshape(len(pixels), -1)))


def _build_entry(rank: int, captioned: CaptionedFigure, figure: StyledFigure) -> FigureEntry:
    svg = _render_vector_image(figure, "svg")
    return FigureEntry(rank, captioned.name, captioned.caption, figure.get_figwidth(), svg)


@apply_style()
def render_main_figure(result: Result) -> FigureEntry:
    captioned = next(list_figures(result))
    return _build_entry(0, captioned, captioned.draw())


@apply_style()
def write_figure_files(figures: Iterable[CaptionedFigure], directory: Path, runner: Runner) -> list[FigureEntry]:
    """Write and return the figures that no other process has claimed, which it does by creating their SVG file."""
    (directory / "figures").mkdir(exist_ok=True)
    entries = []
    for rank, captioned in enumerate(figures):
        runner.report("Drawing the figures", rank, None)
        path = directory / "figures" / f"{captioned.name}.svg"
        try:
            path.touch(exist_ok=False)
        except FileExistsError:
            continue
        figure = captioned.draw()
        entries.append(_build_entry(rank, captioned, figure))
        path.write_bytes(entries[-1].svg)
        path.with_suffix(".pdf").write_bytes(_render_vector_image(figure, "pdf"))
        _write_png(figure, path.with_suffix(".png"))
    return entries
