"""The figures of a calling result."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import pairwise

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Patch
from matplotlib.ticker import PercentFormatter

from admixscope.data.call_result import CallResult, Karyogram
from admixscope.report.common.genome_axis import GenomeAxis
from admixscope.report.common.style import (
    GREY,
    INK,
    PAGE_IN,
    PALE,
    SMALL_PT,
    CaptionedFigure,
    StyledFigure,
    get_colour,
    truncate_label,
)

_MAX_NAMED_INDIVIDUALS = 60
_LEGEND_COLUMNS = 4
_LEGEND_IN = 0.4


def list_figures(result: CallResult) -> Iterator[CaptionedFigure]:
    yield CaptionedFigure("proportions", partial(draw_proportions, result), "The ancestry of each individual.")
    copies = "" if result.phased else " The targets are unphased, so the order of the two copies is arbitrary."
    yield CaptionedFigure(
        "karyogram",
        partial(draw_karyograms, result),
        "The most probable ancestry along the chromosomes of the individuals with the median, lowest and highest "
        f"proportion of the most variable ancestry. Grey is no call.{copies}",
    )
    yield CaptionedFigure(
        "accuracy",
        partial(draw_accuracy, result),
        f"Accuracy on {result.mosaic_count} mosaics of held-out references. Left: how each true ancestry is called. "
        "Right: the calibration of the probabilities; points on the diagonal are right as often as they claim.",
    )
    yield CaptionedFigure(
        "genome",
        partial(draw_genome, result),
        "The frequency of each ancestry in the targets, and the error rate on the mosaics at the same positions.",
    )


def _create_figure(result: CallResult, height_in: float) -> StyledFigure:
    """Return a page-wide figure with the legend of the ancestries in its top `_LEGEND_IN`."""
    figure = StyledFigure(figsize=(PAGE_IN, _LEGEND_IN + height_in))
    handles = [Patch(color=get_colour(index)) for index in range(len(result.ancestries))]
    figure.legend(
        handles, [truncate_label(n, 28) for n in result.ancestries], loc="upper center", ncols=_LEGEND_COLUMNS
    )
    return figure


def draw_proportions(result: CallResult) -> StyledFigure:
    order = int(np.std([t.proportions for t in result.individuals if t.proportions], axis=0).argmax())
    targets = sorted((t for t in result.individuals if t.proportions), key=lambda target: target.proportions[order])
    is_named = len(targets) <= _MAX_NAMED_INDIVIDUALS
    figure = _create_figure(result, 2.7 if is_named else 2.1)
    axes = figure.add_panel(0.6, _LEGEND_IN, PAGE_IN - 0.75, 1.7)
    bounds = np.cumsum([(0, *target.proportions) for target in [*targets, targets[-1]]], axis=1).T
    edges = np.arange(len(targets) + 1)
    for index in range(len(result.ancestries)):
        axes.fill_between(edges, *bounds[index : index + 2], step="post", color=get_colour(index), lw=0)
    axes.set(xlim=(0, len(targets)), ylim=(0, 1), ylabel="Proportion of ancestry", xticks=[])
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    if is_named:
        axes.vlines(edges[1:-1], 0, 1, color="white", lw=0.5)
        axes.set_xticks(edges[:-1] + 0.5, [truncate_label(target.name, 17) for target in targets], rotation=90)
    else:
        axes.set_xlabel(f"{len(targets):,} individuals, sorted by {truncate_label(result.ancestries[order])} ancestry")
    return figure


def draw_karyograms(result: CallResult) -> StyledFigure:
    names = list(dict.fromkeys(copy.chromosome for karyogram in result.karyograms for copy in karyogram.copies))
    height_in = max(0.5, 0.16 * len(names))
    figure = _create_figure(result, height_in + 0.6)
    width_in = (PAGE_IN - 0.7) / len(result.karyograms)
    for column, karyogram in enumerate(result.karyograms):
        axes = figure.add_panel(0.65 + column * width_in, _LEGEND_IN + 0.15, width_in - 0.15, height_in)
        _paint_karyogram(axes, result, karyogram, names, 72 * height_in / len(names))
        axes.set(xlim=(0, max(c.end for c in result.chromosomes) / 1e6), ylim=(len(names) - 0.5, -0.5))
        axes.set(title=truncate_label(karyogram.individual, 30), xlabel="Position (Mb)")
        axes.set_yticks(range(len(names)), ["" if column else truncate_label(name, 11) for name in names])
        axes.tick_params(axis="y", length=0)
        axes.spines.left.set_visible(False)
    return figure


def _paint_karyogram(axes: Axes, result: CallResult, karyogram: Karyogram, names: Sequence[str], row_pt: float) -> None:
    """Draw each ancestry as one broken line, which renders far faster than a rectangle for each tract."""
    starts = {chromosome.name: chromosome.start for chromosome in result.chromosomes}
    points: dict[int, list[tuple[float, float]]] = defaultdict(list)
    for copy in karyogram.copies:
        y = names.index(copy.chromosome) - 0.2 + 0.4 * copy.copy
        for (left, right), ancestry in zip(
            pairwise([starts[copy.chromosome], *copy.end_bp]), copy.ancestry, strict=True
        ):
            points[ancestry] += [(left / 1e6, y), (right / 1e6, y), (np.nan, np.nan)]
    for ancestry, line in points.items():
        colour = PALE if ancestry < 0 else get_colour(ancestry)
        axes.plot(*np.array(line).T, color=colour, lw=0.36 * row_pt, solid_capstyle="butt", snap=False)


def draw_accuracy(result: CallResult) -> StyledFigure:
    figure = StyledFigure(figsize=(PAGE_IN, 3.1))
    matrix, reliability = figure.add_panel(1.2, 0.1, 2.2, 2.2), figure.add_panel(4.5, 0.1, 2.2, 2.2)
    matrix.pcolormesh(result.confusion, cmap="Blues", vmin=0, vmax=1)
    for (true, called), value in np.ndenumerate(np.array(result.confusion)):
        colour = "white" if value > 0.6 else INK
        matrix.text(
            called + 0.5, true + 0.5, f"{100 * value:.1f}", ha="center", va="center", size=SMALL_PT, color=colour
        )
    ticks, names = np.arange(len(result.ancestries)) + 0.5, [truncate_label(name, 15) for name in result.ancestries]
    matrix.set_xticks(ticks, names, rotation=30, ha="right", rotation_mode="anchor")
    matrix.set_yticks(ticks, names)
    matrix.set(xlabel="Called ancestry (%)", ylabel="True ancestry", ylim=(len(names), 0))
    reliability.plot([0, 1], [0, 1], color=GREY, lw=0.6, ls="--")
    predicted, observed = np.array([(point.predicted, point.observed) for point in result.reliability]).T
    reliability.plot(predicted, observed, "o-", color=INK, ms=3, clip_on=False)
    reliability.set(
        xlim=(0, 1), ylim=(0, 1), xlabel="Called probability of an ancestry", ylabel="Fraction that have it"
    )
    return figure


def draw_genome(result: CallResult) -> StyledFigure:
    figure = _create_figure(result, 2.9)
    frequency = figure.add_panel(0.6, _LEGEND_IN, PAGE_IN - 0.75, 1.4)
    error = figure.add_panel(0.6, _LEGEND_IN + 1.55, PAGE_IN - 0.75, 0.9)
    axis = GenomeAxis(result.chromosomes)
    # A missing value after each chromosome breaks the lines.
    x = np.concatenate([axis.locate(c.name, np.array([*c.position_bp, np.nan])) for c in result.chromosomes])
    for index in range(len(result.ancestries)):
        values = [value for chromosome in result.chromosomes for value in (*chromosome.frequency[index], None)]
        frequency.plot(x, np.array(values, dtype=float), color=get_colour(index), lw=0.6)
    values = [value for chromosome in result.chromosomes for value in (*chromosome.error, None)]
    error.plot(x, np.array(values, dtype=float), color=INK, lw=0.6)
    frequency.set(ylabel="Frequency", ylim=(0, 1))
    error.set(ylabel="Error rate", ylim=(0, None))
    for axes in (frequency, error):
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axis.format_axis(axes, named=axes is error)
    return figure
