"""The genome-wide figures of a scan, and the list of all its figures."""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.ticker import MaxNLocator

from admixscope.data.arrays import Floats
from admixscope.data.scan_result import ChromosomeCurves, Peak, ScanResult
from admixscope.report.common.formatting import format_locus
from admixscope.report.common.genome_axis import GenomeAxis, compute_lengths_mb
from admixscope.report.common.style import (
    GREY,
    INK,
    PAGE_IN,
    PALE,
    SMALL_PT,
    CaptionedFigure,
    StyledFigure,
    get_colour,
    measure_text_width,
    truncate_label,
)
from admixscope.report.scan.axis_labels import fix_label_positions
from admixscope.report.scan.calibration_figures import draw_calibration, draw_power
from admixscope.report.scan.evidence_axis import format_evidence_axis
from admixscope.report.scan.peak_figure import ARTEFACT_COLOUR, list_locus_figures
from admixscope.report.scan.prose import format_ancestry

_LEFT_IN = 0.62
_PANEL_GAP_IN = 0.4
_MAX_LABELS = 8
_WIDTH_IN = PAGE_IN - _LEFT_IN - 0.12


def list_figures(result: ScanResult) -> Iterator[CaptionedFigure]:
    """Yield every figure that the result has data for."""
    directions = (
        ", upward for an excess of the ancestry and downward for a deficit" if _has_depletion_axis(result) else ""
    )
    yield CaptionedFigure(
        "scan",
        partial(draw_scan, result),
        f"Evidence for selection along the genome{directions}. The axis gives the genome-wide p-value of the tables, "
        f"and a dashed line its threshold (α = {result.alpha:g}). Filled points are the significant sites; if there is "
        "none, an open point marks the strongest peak." + (" Pink regions were set aside." if result.artefacts else ""),
    )
    yield from list_locus_figures(result)
    for index, ancestry in enumerate(result.scanned, start=1):
        yield CaptionedFigure(
            f"ancestry-{index}",
            partial(_draw_ancestry_frequency, result, ancestry),
            f"Frequency of {format_ancestry(ancestry)} along each chromosome. Without selection 95% of positions "
            "lie in the grey band, so some leave it by chance. Triangles mark significant enrichment (▼) or "
            "depletion (▲).",
        )
    if any(history.quantiles for history in result.histories):
        yield CaptionedFigure(
            "calibration",
            partial(draw_calibration, result),
            "How well the null matches the calls. (a) Scores along the genome against those of neutral genomes: a "
            "good null follows the diagonal, and selection lifts only the upper end. (b) Correlation of the ancestry "
            "frequency between positions, in the calls (points) and under the null (lines).",
        )
    if result.power:
        yield CaptionedFigure(
            "power",
            partial(draw_power, result),
            "The probability that a selected site would be significant in data like these. The dashed line is 80%.",
        )


def _has_depletion_axis(result: ScanResult) -> bool:
    return result.screened and not result.is_mirrored


def draw_scan(result: ScanResult) -> StyledFigure:
    """Draw the evidence along the genome, in a panel for each scanned ancestry."""
    genome = GenomeAxis(result.chromosomes, unit=result.unit)
    fields = {1: "log_p", -1: "depletion_log_p"} if _has_depletion_axis(result) else {1: "log_p"}
    panel_in = (1.6 if len(result.scanned) == 1 else 0.95) * (1.3 if len(fields) == 2 else 1)
    figure = StyledFigure((PAGE_IN, len(result.scanned) * (panel_in + _PANEL_GAP_IN) + 0.22))
    curves = {
        (name, sign): _build_curve(genome, name, field) for name in result.scanned for sign, field in fields.items()
    }
    limits = [
        1.25 * max(np.nanmax(curves[name, sign][1], initial=result.threshold_log_p) for name in result.scanned)
        for sign in fields
    ]
    # A mirrored axis is too short for its labels if the other direction has a far higher peak.
    limits = [max(limit, 0.3 * max(limits)) for limit in limits]
    marked = result.sites or [result.strongest]
    for row, ancestry in enumerate(result.scanned):
        axes = figure.add_panel(_LEFT_IN, 0.22 + row * (panel_in + _PANEL_GAP_IN), _WIDTH_IN, panel_in)
        for parity, colour in enumerate([get_colour(result.ancestries.index(ancestry)), "#8c8c8c"]):
            for sign, field in fields.items():
                x, log_p = _build_curve(genome, ancestry, field, parity)
                axes.plot(x, sign * log_p, color=colour, lw=0.7)
        format_evidence_axis(axes, result, *limits)
        _shade_artefacts(axes, genome, result)
        axes.set_title(
            format_ancestry(truncate_label(ancestry)) + (": excess above, deficit below" if len(fields) == 2 else "")
        )
        is_last = row == len(result.scanned) - 1
        genome.format_axis(axes, named=is_last)
        if is_last and len(result.chromosomes) > 1:
            axes.set_xlabel("Chromosome")
        fix_label_positions(axes, 0.44)
        for sign in fields:
            peaks = [peak for peak in marked if peak.ancestry == ancestry and sign * peak.s > 0]
            _mark_peaks(axes, genome, curves[ancestry, sign], sign, peaks)
    return figure


def _build_curve(
    genome: GenomeAxis[ChromosomeCurves], ancestry: str, field: str, parity: int | None = None
) -> tuple[Floats, Floats]:
    """Return one field of an ancestry's tracks as a line with breaks. `parity` selects every second chromosome."""
    x, y = [np.empty(0)], [np.empty(0)]
    for chromosome in genome.chromosomes if parity is None else genome.chromosomes[parity::2]:
        for track in chromosome.tracks:
            if track.ancestry == ancestry:
                x.append(genome.locate(chromosome.name, [*chromosome.position_bp, np.nan]))
                y.append(np.array([*getattr(track, field), None], dtype=float))
    return np.concatenate(x), np.concatenate(y)


def _shade_artefacts(axes: Axes, genome: GenomeAxis[ChromosomeCurves], result: ScanResult) -> None:
    spans = [
        (float(genome.locate(a.chrom, a.start)), (a.end - a.start) / 1e6) for a in result.artefacts if a.chrom in genome
    ]
    if spans:
        axes.broken_barh(spans, (0, 1), transform=axes.get_xaxis_transform(), color=ARTEFACT_COLOUR, lw=0.3, zorder=0)


def _mark_peaks(
    axes: Axes, genome: GenomeAxis[ChromosomeCurves], curve: tuple[Floats, Floats], sign: int, peaks: list[Peak]
) -> None:
    """Put a point on each peak, and label the strongest ones while the labels do not overlap."""
    x, log_p = curve
    low, high = genome.limits
    points, labels = [], list[tuple[float, float]]()
    for peak in peaks:
        position = genome.locate(peak.chrom, peak.position)
        distance = np.where(np.isnan(log_p), np.inf, np.abs(x - position))
        height = sign * np.nanmax(log_p[distance <= distance.min() + (peak.end - peak.start) / 2e6], initial=0)
        points.append((position, height))
        if len(labels) == _MAX_LABELS:
            continue
        label = format_locus(truncate_label(peak.chrom, 16), peak.position, genome.unit)
        half_width = (measure_text_width(label, SMALL_PT) + 0.06) / 2 * (high - low) / _WIDTH_IN
        centre = float(np.clip(position, low + half_width, high - half_width))
        if all(abs(centre - other) > half_width + other_half_width for other, other_half_width in labels):
            labels.append((centre, half_width))
            axes.annotate(
                label,
                (centre, height),
                (0, 6.5 * sign),
                textcoords="offset points",
                ha="center",
                va="center",
                size=SMALL_PT,
                bbox={"facecolor": "white", "linewidth": 0, "pad": 0.3},
            )
    if points:
        axes.plot(*np.transpose(points), "o", ms=3.2, mfc=INK if peaks[0].significant else "white", mec=INK, mew=0.7)


def _draw_ancestry_frequency(result: ScanResult, ancestry: str) -> StyledFigure:
    """The frequency with its neutral band, the genome wrapped over a few rows of one scale."""
    lengths = compute_lengths_mb(result.chromosomes)
    genome_fraction = (np.cumsum(lengths) - lengths / 2) / lengths.sum()
    row_of = (genome_fraction * min(3, math.ceil(len(lengths) / 5))).astype(int)
    rows = [np.flatnonzero(row_of == row) for row in np.unique(row_of)]
    span_mb = max(lengths[row].sum() for row in rows) if len(rows) > 1 else None
    genomes = [
        GenomeAxis([result.chromosomes[index] for index in row], span_mb=span_mb, unit=result.unit) for row in rows
    ]
    curves = [_build_curve(genome, ancestry, "frequency") for genome in genomes]
    bands = {c.name: track.band for c in result.chromosomes for track in c.tracks if track.ancestry == ancestry}
    values = np.concatenate([*(y for _, y in curves), *bands.values()])
    low, high = np.nanmin(values), np.nanmax(values)
    pad = 0.1 * (high - low) + 0.001

    panel_in = 1.3 if len(rows) == 1 else 0.8
    figure = StyledFigure((PAGE_IN, len(rows) * (panel_in + 0.22) + 0.4))
    for row, (genome, curve) in enumerate(zip(genomes, curves, strict=True)):
        axes = figure.add_panel(_LEFT_IN, 0.22 + row * (panel_in + 0.22), _WIDTH_IN, panel_in)
        boxes = [
            [(start, band[0]), (end, band[0]), (end, band[1]), (start, band[1])]
            for chromosome, start, end in zip(genome.chromosomes, genome.starts, genome.ends, strict=True)
            if (band := bands.get(chromosome.name))
        ]
        axes.add_collection(PolyCollection(boxes, facecolors=PALE, linewidths=0), autolim=False)
        axes.plot(*curve, color=get_colour(result.ancestries.index(ancestry)), lw=0.7)
        for peaks, marker, height in [(result.peaks, "v", high + pad / 2), (result.depleted, "^", low - pad / 2)]:
            shown = [p for p in peaks if p.significant and p.ancestry == ancestry and p.chrom in genome]
            if shown:
                x_positions = [genome.locate(peak.chrom, peak.position) for peak in shown]
                axes.plot(x_positions, [height] * len(shown), marker, color=INK, ms=3, clip_on=False)
        axes.set(ylim=(max(0, low - pad), min(1, high + pad)), ylabel="Frequency")
        axes.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
        axes.spines["bottom"].set(color=GREY, visible=len(lengths) == 1)
        _shade_artefacts(axes, genome, result)
        genome.format_axis(axes)
    figure.axes[0].set_title(format_ancestry(truncate_label(ancestry)))
    if len(lengths) > 1:
        axes.set_xlabel("Chromosome")
    for axes in figure.axes:
        fix_label_positions(axes, 0.36)
    return figure
