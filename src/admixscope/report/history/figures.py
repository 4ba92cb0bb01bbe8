"""The figures of a history: the chosen model, the individuals, and the fit of each model."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.patches import Patch
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullFormatter, PercentFormatter

from admixscope.data.arrays import Floats
from admixscope.data.history_result import FittedModel, HistoryResult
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
from admixscope.report.history.prose import CLASS_LABELS, MODEL_LABELS

_PANEL_IN = 1.6
_MAX_COLUMNS = 3
_MAX_LABELLED_INDIVIDUALS = 30
# Above this many individuals, bars and points are embedded as an image.
_MAX_VECTOR_INDIVIDUALS = 1000
_MODEL_STYLES: dict[str, dict[str, Any]] = {
    "one_pulse": {"color": "#332288", "ls": (0, (4, 2))},
    "two_pulses": {"color": "#cc79a7", "ls": "-"},
    "continuous": {"color": "#999933", "ls": (0, (1, 1))},
}
_CLASS_MARKERS = {"admixed": "o", "unadmixed": "s", "f1": "^", "backcross": "D"}
_PLAIN_NUMBERS = FuncFormatter(lambda value, _: f"{value:,g}")


def list_figures(result: HistoryResult) -> Iterator[CaptionedFigure]:
    yield CaptionedFigure(
        "history",
        partial(draw_history, result),
        f"(a) The population's ancestry through time under the {'chosen' if result.fits else 'closest'} model, "
        f"{MODEL_LABELS[result.model]}; any from later migrants is paler. (b) The dates under each model, with 95% "
        "intervals: the first admixture as a circle, and a second pulse as a triangle. Unsupported models are grey.",
    )
    yield CaptionedFigure(
        "individuals",
        partial(draw_individuals, result),
        "(a) Each individual's autosomal ancestry."
        + (
            " (b) Interancestry heterozygosity against the commonest ancestry. With two ancestries, F1s lie at the "
            "apex, backcrosses on the sides, and the offspring of random mating near the curve."
            if _has_heterozygosity(result)
            else ""
        ),
    )
    yield CaptionedFigure(
        "covariance",
        partial(draw_covariance, result),
        "The covariance of ancestry along a chromosome, less that between chromosomes, with 95% intervals, and its "
        "expectation under each model, scaled to the same amplitude. Below, the differences from the chosen model. "
        "Miscalls act at the shortest distances, which therefore count for little in the fit.",
    )
    if result.tract_lengths:
        yield CaptionedFigure(
            "tracts",
            partial(draw_tract_lengths, result),
            "Tract lengths, and their expectation under each model for exact calls. The models were not fitted to "
            "them: phase errors and miscalls cut long tracts, and callers miss short ones.",
        )


def draw_history(result: HistoryResult) -> StyledFigure:
    figure = StyledFigure((PAGE_IN, _PANEL_IN + 0.95))
    timeline, dates = figure.add_panel(0.55, 0.25, 3.2, _PANEL_IN), figure.add_panel(4.85, 0.25, 2.2, _PANEL_IN)
    times, founders, migrants = _compute_trajectory(result.best)
    sources = result.scenario.sources
    # A source that merges ancestries has the colour of its first.
    names = [source if source in result.ancestries else source.partition("+")[0] for source in sources]
    colours = [get_colour(result.ancestries.index(name) if name in result.ancestries else 0) for name in names]
    layers = np.stack([founders.T, migrants.T], axis=1).reshape(-1, len(times))
    timeline.stackplot(times, layers, colors=[to_rgba(c, alpha) for c in colours for alpha in (1, 0.5)], lw=0)
    timeline.set(title=f"a   {MODEL_LABELS[result.model].capitalize()}", xlabel="Generations ago", ylabel="Ancestry")
    timeline.set(xlim=(times[0], 0), ylim=(0, 1))
    timeline.yaxis.set_major_formatter(PercentFormatter(1))
    _add_legend(figure, [Patch(color=c, label=truncate_label(s, 20)) for s, c in zip(sources, colours, strict=True)])

    for row, model in enumerate(result.models):
        pulses = [arrival.generations for arrival in model.arrivals if arrival.event == "pulse"][:1]
        for date, marker, offset in zip([model.generations, *pulses], "o^", (0, 0.2), strict=False):
            style: dict[str, Any] = {"color": INK if model.supported else "#aaaaaa", "ms": 4}
            dates.plot([date.low, date.high], [row + offset] * 2, **style)
            dates.plot(date.value, row + offset, marker, **style)
    # An unsupported model's interval can be arbitrarily wide, and is cut off.
    oldest = max(
        result.generations_high, *(min(model.generations.high, 3 * result.generations) for model in result.models)
    )
    dates.set(
        title="b   Dates", xlabel="Generations ago", xlim=(1.05 * oldest, 0), ylim=(len(result.models) - 0.5, -0.5)
    )
    dates.set_yticks(range(len(result.models)), [MODEL_LABELS[model.model].capitalize() for model in result.models])
    for axes in (timeline, dates):
        axes.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10], integer=True))
    return figure


def _compute_trajectory(model: FittedModel) -> tuple[Floats, Floats, Floats]:
    """Return times, and the ancestry then from the founders and from later migrants, of shape (times, sources)."""
    founders = {arrival.source: arrival.proportion.value for arrival in model.arrivals if arrival.event == "founding"}
    late = [arrival for arrival in model.arrivals if arrival.event != "founding"]
    migrants = np.array([sum(a.proportion.value for a in late if a.source == source) for source in founders])
    times = np.linspace(model.generations.value, 0, 600)
    if late and late[0].event == "pulse":
        event_counts = (times < late[0].generations.value) * 1.0
    else:
        event_counts = np.minimum(times[0] - times, times[0] - 1)
    resident = (max(1 - migrants.sum(), 0) ** event_counts)[:, None]
    return times, resident * list(founders.values()), (1 - resident) * migrants / max(migrants.sum(), 1e-300)


def _has_heterozygosity(result: HistoryResult) -> bool:
    return any(individual.heterozygosity is not None for individual in result.individuals)


def draw_individuals(result: HistoryResult) -> StyledFigure:
    major = int(np.argmax(result.proportions))
    individuals = sorted(result.individuals, key=lambda one: (one.group or math.inf, -one.proportions[major]))
    is_labelled, is_raster = len(individuals) <= _MAX_LABELLED_INDIVIDUALS, len(individuals) > _MAX_VECTOR_INDIVIDUALS
    figure = StyledFigure((PAGE_IN, _PANEL_IN + (1.3 if is_labelled else 0.95)))
    bars = figure.add_panel(0.55, 0.25, 3.9 if _has_heterozygosity(result) else 6.5, _PANEL_IN)
    proportions = np.array([individual.proportions for individual in individuals])
    colours = [get_colour(index) for index in range(len(result.ancestries))]
    edges = np.arange(len(individuals) + 1)
    bars.stackplot(edges, proportions[[*edges[:-1], -1]].T, colors=colours, lw=0, step="post", rasterized=is_raster)
    for edge in np.flatnonzero(np.diff([individual.group or 0 for individual in individuals])) + 1:
        bars.axvline(edge, color="white", lw=1.2)
    bars.set(title="a   Proportions", ylabel="Ancestry", xlim=(0, len(individuals)), ylim=(0, 1), xticks=[])
    bars.yaxis.set_major_formatter(PercentFormatter(1))
    if is_labelled:
        names = [truncate_label(individual.individual, 13) for individual in individuals]
        bars.set_xticks(edges[:-1] + 0.5, names, rotation=90, fontsize=SMALL_PT - 1)
    else:
        bars.set_xlabel(f"{len(individuals):,} individuals{', by group' if len(result.groups) > 1 else ''}")
    handles: list[Artist] = [
        Patch(color=colour, label=truncate_label(name, 16))
        for name, colour in zip(result.ancestries, colours, strict=True)
    ]
    if _has_heterozygosity(result):
        triangle = figure.add_panel(5.1, 0.25, 1.9, _PANEL_IN)
        grid = np.linspace(0, 1, 51)
        triangle.plot([0, 0.5, 1], [0, 1, 0], color=GREY, lw=0.6)
        triangle.plot(grid, 2 * grid * (1 - grid), color=GREY, lw=0.6, ls=(0, (4, 3)))
        for name, marker in _CLASS_MARKERS.items():
            points = [
                (individual.proportions[major], individual.heterozygosity)
                for individual in individuals
                if (individual.classification or "admixed") == name and individual.heterozygosity is not None
            ]
            if points:
                style: dict[str, Any] = {"color": INK, "mfc": "none", "ms": 2.8, "mew": 0.5, "rasterized": is_raster}
                lines = triangle.plot(*np.transpose(points), marker, label=CLASS_LABELS[name], clip_on=False, **style)
                handles += lines * any(individual.classification for individual in individuals)
        triangle.set(title="b   Triangle plot", xlim=(0, 1), ylim=(0, 1), ylabel="Heterozygosity")
        triangle.set_xlabel(f"{truncate_label(result.ancestries[major], 22)} ancestry")
    _add_legend(figure, handles)
    return figure


def draw_covariance(result: HistoryResult) -> StyledFigure:
    figure, panels = _create_grid(len(result.covariance), _PANEL_IN + 0.7)
    for index, (curve, (left, top, width)) in enumerate(zip(result.covariance, panels, strict=True)):
        axes, residuals = (
            figure.add_panel(left, top, width, _PANEL_IN - 0.1),
            figure.add_panel(left, top + _PANEL_IN, width, 0.7),
        )
        for panel, baseline in ((axes, 0), (residuals, np.array(result.best.covariance[index]))):
            error = 1.96 * np.array(curve.standard_error)
            panel.axhline(0, color=PALE, lw=0.6)
            panel.errorbar(
                curve.distance_cm, np.subtract(curve.observed, baseline), error, fmt="o", color=INK, ms=2, lw=0.5
            )
            for model in result.models:
                _draw_model_line(panel, model, curve.distance_cm, np.subtract(model.covariance[index], baseline))
            panel.set_xscale("log")
            panel.xaxis.set_minor_formatter(NullFormatter())
            panel.yaxis.set_major_locator(MaxNLocator(4 if panel is axes else 3, steps=[1, 2, 5, 10]))
        axes.xaxis.set_major_formatter(NullFormatter())
        residuals.xaxis.set_major_formatter(_PLAIN_NUMBERS)
        axes.set_title(" with ".join(truncate_label(name, 14) for name in curve.ancestries))
        residuals.set_xlabel("Distance (cM)")
        if index % _MAX_COLUMNS == 0:
            axes.set_ylabel("Covariance, negated")
            residuals.set_ylabel("Difference")
    _add_legend(figure, axes.get_legend_handles_labels()[0])
    return figure


def draw_tract_lengths(result: HistoryResult) -> StyledFigure:
    figure, panels = _create_grid(len(result.tract_lengths), _PANEL_IN)
    for index, (histogram, (left, top, width)) in enumerate(zip(result.tract_lengths, panels, strict=True)):
        axes = figure.add_panel(left, top, width, _PANEL_IN)
        middles = np.convolve(histogram.edges_cm, [0.5, 0.5], "valid")
        for model in result.models:
            _draw_model_line(axes, model, middles, model.tract_counts[index])
        axes.plot(middles, np.where(histogram.counts, histogram.counts, np.nan), "o", color=INK, ms=2)
        axes.set(yscale="log", ylim=(0.5, 2 * max(*histogram.counts, *result.best.tract_counts[index], 1)))
        axes.set(title=truncate_label(histogram.ancestry, 28), xlabel="Tract length (cM)", xlim=(0, None))
        axes.yaxis.set_major_formatter(_PLAIN_NUMBERS)
        axes.yaxis.set_minor_formatter(NullFormatter())
        if index % _MAX_COLUMNS == 0:
            axes.set_ylabel("Tracts")
    _add_legend(figure, axes.get_legend_handles_labels()[0])
    return figure


def _create_grid(panel_count: int, height_in: float) -> tuple[StyledFigure, list[tuple[float, float, float]]]:
    """Return a figure, and the left, top and width in inches of each panel."""
    column_count = min(panel_count, _MAX_COLUMNS)
    page_in = PAGE_IN if panel_count > 1 else PAGE_IN * 0.6
    pitch_in, row_in = (page_in - 0.25) / column_count, height_in + 0.7
    figure = StyledFigure((page_in, math.ceil(panel_count / column_count) * row_in + 0.25))
    return figure, [
        (0.7 + index % column_count * pitch_in, 0.25 + index // column_count * row_in, pitch_in - 0.55)
        for index in range(panel_count)
    ]


def _draw_model_line(axes: Axes, model: FittedModel, x: Sequence[float] | Floats, y: Sequence[float] | Floats) -> None:
    axes.plot(x, y, label=MODEL_LABELS[model.model].capitalize(), lw=1.1, **_MODEL_STYLES[model.model])


def _add_legend(figure: StyledFigure, handles: Sequence[Artist]) -> None:
    labels = [str(handle.get_label()) for handle in handles]
    figure.legend(handles, labels, loc="lower center", ncols=min(len(handles), 7), borderaxespad=0.2, columnspacing=1.2)
