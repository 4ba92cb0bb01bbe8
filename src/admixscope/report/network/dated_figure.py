"""A network drawn to a time scale."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.ticker import MaxNLocator

from admixscope.data.arrays import Floats
from admixscope.data.dated_network import DatedNetwork
from admixscope.data.network_result import NetworkResult
from admixscope.report.common.style import (
    BLUE,
    GREY,
    PAGE_IN,
    SMALL_PT,
    CaptionedFigure,
    StyledFigure,
    measure_text_width,
)
from admixscope.report.network.dated_text import format_rounded, get_time_unit
from admixscope.report.network.drawing import LABEL_OFFSET_IN, NetworkDrawing, list_branch_positions
from admixscope.report.network.layout import compute_layout, get_population_order

_AXIS_HEIGHT_IN = 0.36
_MIN_TICK_DISTANCE_IN = 0.55
# The scale is linear unless the median node is younger than this proportion of the axis.
_MIN_MEDIAN_FOR_LINEAR_SCALE = 0.12


class _DatedDrawing(NetworkDrawing):
    """One column spans the time axis, which is linear in time to the power `exponent`."""

    def __init__(self, result: NetworkResult, dates: DatedNetwork) -> None:
        self.dates, network = dates, result.network
        times = np.array([time.value for time in dates.times])
        self._max_time = max(time.high if time.identified else time.value for time in dates.times)
        is_linear = np.median(times[len(result.populations) :]) > _MIN_MEDIAN_FOR_LINEAR_SCALE * self._max_time
        self.exponent = 1.0 if is_linear else 0.5
        order = get_population_order(network, compute_layout(network))
        heights = self._scale_times(times)
        super().__init__(network, result.branches, result.admixtures, population_order=order, heights=heights)
        # The root's interval lies to the left of the root.
        self.layout.x[:] = 1 - heights
        self._column_count = 1.0

    def _scale_times(self, generations: Floats) -> Floats:
        return (generations / self._max_time) ** self.exponent

    def _locate_times(self, generations: Floats) -> Floats:
        """Return the inches from the left edge."""
        return self._right_in - self._scale_times(generations) * self._column_in

    def _draw_labels(self, arrow_paths: Sequence[Floats]) -> None:
        self._draw_intervals()
        self._label_arrows(arrow_paths)
        for time, position in zip(self.dates.times, self._positions, strict=True):
            if not time.identified:
                self._place_label("?", position + 0.075 * np.array([[-1, -1], [1, -1], [-1, 1], [1, 1], [1, 0]]), GREY)
        for index, (branch, size) in enumerate(zip(self.branches, self.dates.sizes, strict=False)):
            x0, (x1, y), label = (
                self._positions[branch.parent, 0],
                self._positions[branch.child],
                format_rounded(size.value),
            )
            if size.identified and index not in self.layout.arrows and x1 - x0 > measure_text_width(label, SMALL_PT):
                candidates = list_branch_positions(label, (x0 + x1) / 2, x0, x1, y, -LABEL_OFFSET_IN - 0.01)
                self._place_label(label, candidates, GREY, is_optional=True)

    def _draw_intervals(self) -> None:
        """Draw a bar for each identified time, and a dotted line from each ancient sample to its name."""
        bars, label_lines = [], []
        for node, (time, (x, y)) in enumerate(zip(self.dates.times, self._positions, strict=True)):
            if node >= len(self.names) and time.identified:
                bars.append([(end, y) for end in self._locate_times(np.array([time.low, time.high]))])
                self._axes.plot(x, y, "o", color=BLUE, markersize=3)
            elif node < len(self.names) and time.value:
                label_lines.append([(x, y), (self._right_in, y)])
                self._axes.plot(x, y, "s", color="black", markersize=2.5)
        self._obstacles += [np.linspace(start, end, 80) for start, end in bars + label_lines]
        self._axes.add_collection(LineCollection(bars, colors=BLUE, linewidths=3.5, alpha=0.3, zorder=1), autolim=False)
        self._axes.add_collection(
            LineCollection(label_lines, colors=GREY, linewidths=0.6, linestyles=":"), autolim=False
        )

    def draw_time_axis(self, figure: StyledFigure, width: float) -> None:
        unit, factor = get_time_unit(self.dates)
        max_time = self._max_time * factor
        if self.exponent == 1:
            candidates = np.asarray(MaxNLocator(8, steps=[1, 2, 5, 10]).tick_values(0, max_time))
        else:
            candidates = np.r_[0, np.outer(10.0 ** np.arange(10), [1, 2, 5]).ravel()]
        ticks, positions = list[float](), list[float]()
        for tick in candidates[candidates <= max_time]:
            position = float(self._locate_times(tick / factor))
            if not ticks or positions[-1] - position > _MIN_TICK_DISTANCE_IN:
                ticks.append(tick)
                positions.append(position)
        axes = figure.add_panel(0, self.height_in - 0.01, width, 0.01)
        axes.set_xticks(positions, [f"{tick:,.10g}" for tick in ticks])
        axes.set(xlim=(0, width), yticks=[])
        axes.set_xlabel(f"{unit.capitalize()} ago" + " (square-root scale)" * (self.exponent != 1))
        axes.spines["left"].set_visible(False)
        axes.spines["bottom"].set_bounds(self._right_in - self._column_in, self._right_in)


def _draw_dated_network(result: NetworkResult, dates: DatedNetwork) -> StyledFigure:
    drawing = _DatedDrawing(result, dates)
    figure = StyledFigure((PAGE_IN, drawing.height_in + _AXIS_HEIGHT_IN))
    drawing.draw(figure, 0, 0, PAGE_IN)
    drawing.draw_time_axis(figure, PAGE_IN)
    return figure


def list_dated_figures(result: NetworkResult) -> Iterator[CaptionedFigure]:
    """Yield the figure "dated-network", if `result` has dates."""
    if result.dates is None:
        return
    parts = ["The best network to a time scale. Blue bars are 95% intervals of the dots; grey numbers are sizes."]
    if result.admixtures:
        parts.append("An arrow runs from the split of an admixture's smaller source to the admixture.")
    if any(time.value for time in result.dates.times[: len(result.populations)]):
        parts.append("Squares are ancient samples.")
    if not all(time.identified for time in result.dates.times):
        parts.append("The data do not identify the time of a node with a question mark.")
    yield CaptionedFigure("dated-network", partial(_draw_dated_network, result, result.dates), " ".join(parts))
