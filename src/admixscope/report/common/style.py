"""What all figures share: journal sizes, colours safe for colour-blind readers, and placement in inches.

Panels are placed by arithmetic, since matplotlib's layout engines would draw each figure several times over.
"""

import io
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import matplotlib
import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

from admixscope.report.common.palette import COLOURS

COLUMN_IN = 3.5
PAGE_IN = 7.2
TEXT_PT = 7.5
SMALL_PT = 6.5

INK = "#222222"
GREY = "#666666"
PALE = "#e2e2e2"
BLUE, VERMILION = COLOURS[:2]

_SETTINGS: dict[Any, Any] = {
    "font.family": ["sans-serif", "DejaVu Sans"],
    "font.sans-serif": ["Arial", "Liberation Sans", "DejaVu Sans"],
    "font.size": TEXT_PT,
    "text.color": INK,
    # Dollar signs in users' names must not start mathtext.
    "text.parse_math": False,
    "axes.titlesize": TEXT_PT + 0.5,
    "axes.titlelocation": "left",
    "axes.titley": 1.0,
    "axes.titlepad": 4,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "lines.linewidth": 0.9,
    "legend.frameon": False,
    "legend.fontsize": SMALL_PT,
    **{f"{axis}tick.{key}": value for axis in "xy" for key, value in [("major.width", 0.6), ("major.size", 2.5)]},
    **{f"{axis}tick.{key}": value for axis in "xy" for key, value in [("major.pad", 2), ("labelsize", SMALL_PT)]},
    "savefig.dpi": 300,
    # Journals want text that stays editable, and refuse Type 3 fonts.
    "svg.fonttype": "none",
    "pdf.fonttype": 42,
    "svg.hashsalt": "admixscope",
}


@contextmanager
def apply_style() -> Iterator[None]:
    """Draw in the project's style regardless of the user's matplotlib settings. Also usable as a decorator."""
    with matplotlib.style.context(["default", _SETTINGS]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        yield


class StyledFigure(Figure):
    """A figure that keeps its style when saved, and shows itself in a notebook without pyplot."""

    def add_panel(self, left: float, top: float, width: float, height: float) -> Axes:
        """Add axes, measured in inches from the top left corner."""
        figure_width, figure_height = self.get_size_inches()
        return self.add_axes(
            (left / figure_width, 1 - (top + height) / figure_height, width / figure_width, height / figure_height)
        )

    def savefig(self, *args: Any, **kwargs: Any) -> None:
        with apply_style():
            super().savefig(*args, **kwargs)

    def _repr_png_(self) -> bytes:
        content = io.BytesIO()
        self.savefig(content, format="png", dpi=150)
        return content.getvalue()


class CaptionedFigure(NamedTuple):
    """A figure's file name, less the suffix, the function that draws it, and its caption."""

    name: str
    draw: Callable[[], StyledFigure]
    caption: str


def get_colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def truncate_label(name: str, limit: int = 40) -> str:
    """Return `name` on one line, truncated in the middle because long names often differ only at the end."""
    name = "".join(character if character.isprintable() else " " for character in name)
    half = (limit - 1) // 2
    return name if len(name) <= limit else f"{name[:half]}…{name[-half:]}"


def measure_text_width(text: str, size_pt: float = TEXT_PT) -> float:
    """Return the width of `text` in inches."""
    return text_to_path.get_text_width_height_descent(text, FontProperties(size=size_pt), ismath=False)[0] / 72
