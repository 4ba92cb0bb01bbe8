"""The figures of a network result."""

import math
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from matplotlib.ticker import MaxNLocator

from admixscope.data.network_result import NetworkResult, Rival
from admixscope.report.common.formatting import format_list, format_number, format_p_equation
from admixscope.report.common.style import (
    COLUMN_IN,
    GREY,
    INK,
    PAGE_IN,
    SMALL_PT,
    VERMILION,
    CaptionedFigure,
    StyledFigure,
    measure_text_width,
    truncate_label,
)
from admixscope.report.network.dated_figure import list_dated_figures
from admixscope.report.network.drawing import NetworkDrawing
from admixscope.report.network.layout import get_population_order
from admixscope.report.network.prose import describe_group, describe_length_unit

_MAX_GALLERY_NETWORKS = 6
_RESIDUAL_Z_THRESHOLD = 3


def list_figures(result: NetworkResult) -> Iterator[CaptionedFigure]:
    """Yield every figure that the result has data for."""
    drawing = NetworkDrawing(result.network, result.branches, result.admixtures)
    order = get_population_order(drawing.network, drawing.layout)
    yield CaptionedFigure("network", partial(_draw_main_figure, drawing), _write_main_caption(result))
    yield from list_dated_figures(result)
    for name, others, description in [
        ("rivals", result.rivals, "Alternative topologies that are not rejected"),
        ("compared", result.compared, "The given networks, fitted"),
    ]:
        if others:
            shown = (
                f" (the first {_MAX_GALLERY_NETWORKS} of {len(others)})" if len(others) > _MAX_GALLERY_NETWORKS else ""
            )
            yield CaptionedFigure(
                name,
                partial(_draw_gallery, result, others[:_MAX_GALLERY_NETWORKS], order),
                f"{description}{shown}. Δ is the log-likelihood minus the best's; a small p rejects an equal fit.",
            )
    if any(entry.gain is not None for entry in result.evidence):
        yield CaptionedFigure(
            "evidence",
            partial(_draw_evidence, result),
            "The gain in held-out log-likelihood from each further admixture, "
            "with two standard errors either side. Filled points are the admixtures that were kept.",
        )
    if result.residuals:
        yield CaptionedFigure(
            "residuals",
            partial(_draw_residuals, result, order),
            "Residuals in standard errors. Red pairs are closer than the network predicts, blue pairs further apart. "
            f"Those beyond {_RESIDUAL_Z_THRESHOLD} are marked.",
        )


def _draw_main_figure(drawing: NetworkDrawing) -> StyledFigure:
    width = COLUMN_IN if drawing.compute_width(0.3) <= COLUMN_IN else min(PAGE_IN, drawing.compute_width(0.45))
    figure = StyledFigure((width, drawing.height_in))
    drawing.draw(figure, 0, 0, width)
    return figure


def _write_main_caption(result: NetworkResult) -> str:
    parts = ["The best network. Time runs from left to right, not to scale."]
    if result.admixtures:
        interval = ", with its 95% interval" if any(a.interval for a in result.admixtures) else ""
        parts.append(f"A filled circle is an admixture, and its arrow carries the smaller proportion{interval}.")
    if not all(admixture.identified for admixture in result.admixtures):
        parts.append("A question mark is a proportion that the data cannot identify.")
    if any(branch.support is not None for branch in result.branches):
        parts.append("Black numbers are support in percent, for a clade or, after a circle, an admixture.")
    if not all(admixture.direction_identified for admixture in result.admixtures):
        groups = (admixture.populations for admixture in result.admixtures if not admixture.direction_identified)
        parts.append(
            f"The direction of the arrow into {format_list(list(map(describe_group, groups)))} is not identified."
        )
    if result.model and not result.model.root_identified:
        parts.append("The root is not identified.")
    parts.append(f"Grey numbers, where they fit, are the identifiable lengths in {describe_length_unit(result)}.")
    return " ".join(parts)


def _draw_gallery(result: NetworkResult, others: Sequence[Rival], order: list[str]) -> StyledFigure:
    drawings = [
        NetworkDrawing(
            result.network_of(other.branches), other.branches, other.admixtures, population_order=order, brief=True
        )
        for other in others
    ]
    column_count = int(
        np.clip(PAGE_IN // max(drawing.compute_width(0.17) for drawing in drawings), 1, min(3, len(others)))
    )
    width = min(PAGE_IN / column_count, max(COLUMN_IN, drawings[0].compute_width(0.25)))
    height = max(drawing.height_in for drawing in drawings) + 0.25
    figure = StyledFigure((column_count * width, math.ceil(len(others) / column_count) * height))
    for index, (other, drawing) in enumerate(zip(others, drawings, strict=True)):
        left, top = index % column_count * width, index // column_count * height + 0.2
        drawing.draw(figure, left, top, width)
        fit = f"Δ = {format_number(other.log_likelihood - result.log_likelihood, 2)}"
        test = "" if other.p_value is None else f", {format_p_equation(other.p_value)}"
        figure.axes[-1].text(0.05, 0, f"{truncate_label(other.name, 20)}: {fit}{test}", va="bottom")
    return figure


def _draw_evidence(result: NetworkResult) -> StyledFigure:
    steps = [(e.admixtures, e.gain, 2 * (e.gain_error or 0)) for e in result.evidence if e.gain is not None]
    admixture_counts, gain, error = np.array(steps).T
    figure = StyledFigure((COLUMN_IN, 2.1))
    axes = figure.add_panel(0.62, 0.1, COLUMN_IN - 0.72, 1.6)
    kept = admixture_counts <= len(result.admixtures)
    axes.axhline(0, color=GREY, lw=0.6, ls=(0, (3, 2)))
    axes.vlines(
        admixture_counts, gain - error, gain + error, colors=[VERMILION if keep else INK for keep in kept], lw=0.9
    )
    fills, edge_colours = np.where(kept, VERMILION, "white"), np.where(kept, VERMILION, INK)
    axes.scatter(admixture_counts, gain, 18, fills, edgecolors=edge_colours, lw=0.8, zorder=3)
    for x, y, half_width in zip(admixture_counts, gain, error, strict=True):
        if half_width:
            label = f"z = {format_number(2 * y / half_width, 2)}"
            axes.annotate(label, (x, y), (4, 2), textcoords="offset points", size=SMALL_PT, color=GREY)
    axes.set_xticks(admixture_counts, [f"{x - 1:.0f} → {x:.0f}" for x in admixture_counts])
    axes.yaxis.set_major_locator(MaxNLocator(5))
    axes.set(
        xlim=(admixture_counts[0] - 0.5, admixture_counts[-1] + 0.8),
        xlabel="Admixtures",
        ylabel="Gain in held-out log-likelihood",
    )
    return figure


def _draw_residuals(result: NetworkResult, order: list[str]) -> StyledFigure:
    z = np.full((len(order), len(order)), np.nan)
    for residual in result.residuals:
        column, row = sorted(order.index(name) for name in residual.populations)
        z[row, column] = residual.z
    names = [truncate_label(name, 30) for name in order]
    rows, columns = names, names
    if np.isnan(z.diagonal()).all():
        z, rows, columns = z[1:, :-1], names[1:], names[:-1]

    margin = max(measure_text_width(name, SMALL_PT) for name in names) + 0.15
    side = float(np.clip(COLUMN_IN - margin - 0.6, 0.13 * len(z), 0.4 * len(z)))
    side = min(side, PAGE_IN - margin - 0.6)
    figure = StyledFigure((max(COLUMN_IN, margin + side + 0.6), max(side, 1.2) + margin + 0.1))
    axes = figure.add_panel(margin, 0.1, side, side)
    limit = max(_RESIDUAL_Z_THRESHOLD + 1.0, float(np.nanmax(np.abs(z))))
    cells = axes.pcolormesh(z, cmap="RdBu_r", vmin=-limit, vmax=limit, edgecolors="white", linewidth=0.4)
    axes.set_axis_off()
    axes.set_ylim(len(z), 0)
    cell_in = side / len(z)
    gap = 0.04 / cell_in
    # Plain text draws several times faster than tick labels do.
    for index, (row_name, column_name) in enumerate(zip(rows, columns, strict=True)):
        axes.text(-gap, index + 0.5, row_name, ha="right", va="center_baseline", size=SMALL_PT)
        axes.text(index + 0.5, len(z) + gap, column_name, ha="center", va="top", rotation=90, size=SMALL_PT)
    marked = np.argwhere(np.abs(z) > _RESIDUAL_Z_THRESHOLD)
    text_colours = ["white" if abs(z[row, column]) > 0.6 * limit else INK for row, column in marked]
    if cell_in >= 0.22:
        for (row, column), text_colour in zip(marked, text_colours, strict=True):
            label = format_number(z[row, column], 2)
            axes.text(column + 0.5, row + 0.5, label, ha="center", va="center_baseline", size=6, color=text_colour)
    elif text_colours:
        axes.scatter(marked[:, 1] + 0.5, marked[:, 0] + 0.5, 4, text_colours, linewidths=0)
    scale = figure.colorbar(
        cells, figure.add_panel(margin + side + 0.05, 0.1, 0.08, 1.2), ticks=MaxNLocator(4, integer=True)
    )
    scale.set_label("Residual (z)", labelpad=2)
    return figure
