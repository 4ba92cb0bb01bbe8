"""One peak or candidate region: the evidence, the ancestry frequency, the call rate, the haplotypes and the genes."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from admixscope.data.arrays import Ints
from admixscope.data.scan_result import PAINTING_SYMBOLS, Artefact, Painting, Peak, RegionTest, ScanResult
from admixscope.report.common.formatting import (
    format_chromosome,
    format_count,
    format_interval,
    format_locus,
    format_megabases,
    format_number,
    format_p_equation,
)
from admixscope.report.common.style import (
    GREY,
    INK,
    PALE,
    SMALL_PT,
    CaptionedFigure,
    StyledFigure,
    get_colour,
    measure_text_width,
    truncate_label,
)
from admixscope.report.scan.axis_labels import fix_label_positions
from admixscope.report.scan.evidence_axis import format_evidence_axis
from admixscope.report.scan.prose import format_ancestry, format_direction

ARTEFACT_COLOUR = "#f3cfe0"

_FIGURE_WIDTH_IN = 5.0
_LEFT_IN = 0.62
_WIDTH_IN = _FIGURE_WIDTH_IN - _LEFT_IN - 0.15
_GENE_ROWS = 3


def list_locus_figures(result: ScanResult) -> Iterator[CaptionedFigure]:
    """Yield a figure for each painting, named after its row in `peaks.tsv`, `depleted.tsv` or the file of regions."""
    regions = list(dict.fromkeys((test.name, test.chrom, test.start, test.end) for test in result.regions))
    loci: dict[tuple[object, ...], tuple[str, Peak | RegionTest, str]] = {}
    for prefix, peaks in (("depleted", result.depleted), ("peak", result.peaks)):
        for rank, peak in enumerate(peaks, start=1):
            loci[None, peak.chrom, peak.ancestry, peak.position] = f"{prefix}-{rank}", peak, _write_title(result, peak)
    ranks = {region: rank for rank, region in enumerate(regions, start=1)}
    for test in result.regions:
        name = f"region-{ranks[test.name, test.chrom, test.start, test.end]}"
        position = test.position or (test.start + test.end) // 2
        loci[test.name, test.chrom, test.ancestry, position] = name, test, _write_region_title(result, test)
    for painting in result.paintings:
        name, locus, title = loci[painting.region, painting.chrom, painting.ancestry, painting.position]
        yield CaptionedFigure(
            name, partial(_draw_locus, result, locus, painting, title), _write_caption(result, painting)
        )


def _write_caption(result: ScanResult, painting: Painting) -> str:
    marks = (
        "The estimated site (vertical line) and its 95% interval (yellow)."
        if painting.region is None
        else "The candidate region (yellow) and its highest score (vertical line)."
    )
    return (
        f"{marks} From the top: the evidence from the score and from the frequency alone, with the genome-wide "
        f"threshold (dashed); the frequency of {format_ancestry(painting.ancestry)} and its neutral band (grey); "
        f"the call rate; and {format_count(len(painting.rows), 'row')} of calls, sorted by their tract at the site, "
        "white where there is no call."
        + (" Below are the genes, those nearest the site named." if painting.genes else "")
        + (" Pink regions were set aside." if _find_artefacts(result, painting) else "")
    )


def _find_artefacts(result: ScanResult, painting: Painting) -> list[Artefact]:
    return [
        a for a in result.artefacts if a.chrom == painting.chrom and a.start < painting.end and a.end > painting.start
    ]


def _draw_locus(result: ScanResult, locus: Peak | RegionTest, painting: Painting, title: str) -> StyledFigure:
    chromosome = next(c for c in result.chromosomes if c.name == locus.chrom)
    ancestry_index = result.ancestries.index(locus.ancestry)
    colour, window = get_colour(ancestry_index), (painting.start / 1e6, painting.end / 1e6)
    heights = [0.75, 0.7, 0.3, 1.2] + [0.17 * _GENE_ROWS + 0.1] * bool(painting.genes)
    tops = 0.55 + np.cumsum([0, *heights]) + 0.12 * np.arange(len(heights) + 1)
    figure = StyledFigure((_FIGURE_WIDTH_IN, tops[-1] + 0.26))
    panels = [figure.add_panel(_LEFT_IN, top, _WIDTH_IN, height) for top, height in zip(tops, heights, strict=False)]
    evidence, frequency, call_rate, haplotypes = panels[:4]

    x = np.array(chromosome.position_bp) / 1e6
    shown = slice(max(0, np.searchsorted(x, window[0]) - 1), np.searchsorted(x, window[1]) + 1)
    track = next(track for track in chromosome.tracks if track.ancestry == locus.ancestry)
    log_p = (
        (track.depletion_log_p, track.depletion_frequency_log_p)
        if (locus.s or 0) < 0
        else (track.log_p, track.frequency_log_p)
    )
    curves = np.array([*log_p, track.frequency, chromosome.called], dtype=float)[:, shown]
    lines = evidence.plot(x[shown], curves[0], color=INK, label="Score", zorder=3)
    lines += evidence.plot(x[shown], curves[1], color=colour, lw=0.7, label="Frequency alone")
    format_evidence_axis(evidence, result, 1.1 * np.nanmax(curves[:2], initial=result.threshold_log_p))
    frequency.axhspan(*track.band, color=PALE, lw=0)
    frequency.plot(x[shown], curves[2], color=colour)
    frequency.set_ylabel("Frequency")
    frequency.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    # The curves are evenly spaced in centimorgans, so they skip a gap without recombination, such as a centromere.
    letters = np.frombuffer("".join(painting.rows).encode(), dtype=np.uint8).reshape(len(painting.rows), -1)
    columns = np.linspace(*window, 2 * letters.shape[1] + 1)[1::2]
    call_rate.plot(columns, np.interp(columns, x[shown], curves[3]) * (letters != ord(".")).any(axis=0), color=GREY)
    call_rate.set(ylim=(0, 1.08), yticks=[0, 1], ylabel="Call\nrate")
    _draw_haplotypes(haplotypes, painting, letters, ancestry_index, colour)
    if painting.genes:
        _draw_genes(panels[4], painting)

    for axes in panels:
        if axes is haplotypes:
            axes.vlines(np.array([locus.start, locus.end]) / 1e6, 0, 1, colors=INK, lw=0.5, linestyles=":")
        else:
            axes.axvspan(locus.start / 1e6, locus.end / 1e6, color="#f0e442", alpha=0.35, lw=0, zorder=1.5)
        if axes in panels[:3]:
            for artefact in _find_artefacts(result, painting):
                axes.axvspan(artefact.start / 1e6, artefact.end / 1e6, color=ARTEFACT_COLOUR, lw=0, zorder=1.2)
        if axes in panels[:4]:
            axes.axvline(painting.position / 1e6, color=INK, lw=0.5)
        axes.set_xlim(window)
        if axes is not panels[-1]:
            axes.set_xticks([])
    panels[-1].xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    panels[-1].set_xlabel(f"Position on {truncate_label(format_chromosome(locus.chrom))} ({result.unit})")
    for axes in panels:
        fix_label_positions(axes, {evidence: 0.44, call_rate: 0.24}.get(axes, 0.36))

    handles = [
        *lines,
        Patch(color=colour, label=truncate_label(locus.ancestry, 20)),
        Patch(color=PALE, label="Other ancestry"),
    ]
    evidence.legend(handles, [h.get_label() for h in handles], loc=(0, 1.04), ncols=4, handlelength=1.2, borderpad=0)
    evidence.set_title(title, pad=15, linespacing=1.3)
    return figure


def _write_title(result: ScanResult, peak: Peak) -> str:
    pattern = "Deficit of" if peak.s < 0 else "Excess of"
    claim = f"Selection {format_direction(peak.s)}" if peak.significant else pattern
    return (
        f"{claim} {format_ancestry(truncate_label(peak.ancestry, 24))} at "
        f"{format_locus(truncate_label(peak.chrom, 16), peak.position, result.unit)} "
        f"({format_megabases(peak.start)}–{format_megabases(peak.end)})\n"
        f"s = {format_number(peak.s, 2)} ({format_interval((peak.s_low, peak.s_high))}); genome-wide "
        f"{format_p_equation(peak.p_genome, result.alpha)}{'' if peak.significant else ' (not significant)'}"
    )


def _write_region_title(result: ScanResult, test: RegionTest) -> str:
    if test.p_adjusted is None:
        verdict = f"Not tested: {test.status.replace('_', ' ')}"
    else:
        verdict = (
            f"s = {format_number(test.s, 2)}; {format_p_equation(test.p_adjusted, result.alpha)}, adjusted for the "
            f"candidate regions{'' if test.significant else ' (not significant)'}"
        )
    return f"{format_ancestry(truncate_label(test.ancestry, 24))} in {truncate_label(test.name)}\n{verdict}"


def _draw_haplotypes(axes: Axes, painting: Painting, letters: Ints, ancestry: int, colour: str) -> None:
    palette = np.tile(to_rgb(PALE), (128, 1))
    palette[ord(".")], palette[ord(PAINTING_SYMBOLS[ancestry])] = 1, to_rgb(colour)
    extent = (painting.start / 1e6, painting.end / 1e6, 0, 1)
    axes.imshow((255 * palette).astype(np.uint8)[letters], extent=extent, aspect="auto", interpolation="none")
    axes.set(yticks=[], ylabel="Haplotypes")


def _draw_genes(axes: Axes, painting: Painting) -> None:
    """All the genes on one line, and under it the names of those nearest the site, as many as fit."""
    spans = np.array([gene[1:] for gene in painting.genes]) / 1e6
    low, high = painting.start / 1e6, painting.end / 1e6
    mb_per_inch = (high - low) / _WIDTH_IN
    axes.broken_barh([(a, max(b - a, 0.004 * mb_per_inch)) for a, b in spans], (-0.65, 0.4), color=GREY, lw=0)
    site = painting.position / 1e6
    occupied: list[list[tuple[float, float]]] = [[] for _ in range(_GENE_ROWS)]
    for index in np.argsort(np.abs(np.clip(site, *spans.T) - site), kind="stable")[:150]:
        name = truncate_label(painting.genes[index][0], 16)
        start = float(np.clip(spans[index].mean(), low, high))
        end = start + (measure_text_width(name, SMALL_PT) + 0.07) * mb_per_inch
        row = next((r for r, used in enumerate(occupied) if all(end < a or b < start for a, b in used)), None)
        if row is not None and end < high:
            occupied[row].append((start, end))
            axes.text(start + 0.02 * mb_per_inch, row + 0.5, name, size=SMALL_PT, style="italic", va="center_baseline")
    marks = np.array([(start, row) for row, used in enumerate(occupied) for start, _ in used]).reshape(-1, 2)
    axes.vlines(marks[:, 0], marks[:, 1] + 0.15, marks[:, 1] + 0.85, colors=GREY, lw=0.6)
    axes.set(ylim=(_GENE_ROWS + 0.1, -0.8), yticks=[], ylabel="Genes")
