"""The figures of an f-statistics result."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial

import numpy as np
from matplotlib.ticker import MaxNLocator

from admixscope.data.arrays import Floats
from admixscope.data.fstats_result import FStatsResult, FTest
from admixscope.report.common.fstatistic_labels import format_statistic
from admixscope.report.common.style import (
    GREY,
    INK,
    SMALL_PT,
    VERMILION,
    CaptionedFigure,
    StyledFigure,
    measure_text_width,
    truncate_label,
)
from admixscope.report.fstats.heat_map import draw_heat_map
from admixscope.report.fstats.page_tables import select_shown_f3, select_shown_f4

_MAX_INTERVAL_ROWS = 20
_INTERVAL_STANDARD_ERRORS = 3


def list_figures(result: FStatsResult) -> Iterator[CaptionedFigure]:
    """Yield every figure that the result has data for, and always that of Fst."""
    leaves = [clade[0] for clade in result.tree_clades if len(clade) == 1]
    ingroup = leaves or [name for name in result.populations if name not in result.outgroup]
    if result.f_branch:
        yield _build_f_branch_figure(result, leaves)
    if result.tree and any(row.d is not None for row in result.f4_ratio):
        yield _build_d_figure(result, leaves)
    groups = [
        [test for test in tests if test.z is not None][:_MAX_INTERVAL_ROWS]
        for tests in (select_shown_f4(result), select_shown_f3(result))
    ]
    if any(groups):
        yield CaptionedFigure(
            "tests",
            partial(_draw_intervals, [group for group in groups if group]),
            f"The first f4 and f3 tests of the tables, with {_INTERVAL_STANDARD_ERRORS} standard errors either side. "
            "Filled points are significant after the correction for all tests.",
        )
    if len(result.outgroup_f3) > 1:
        shared_drift = _fill_symmetric(((row.populations[1:], row.estimate) for row in result.outgroup_f3), ingroup)
        yield CaptionedFigure(
            "outgroup_f3",
            partial(draw_heat_map, shared_drift, ingroup, ingroup, "Outgroup f3", colours="YlOrBr"),
            f"f3({result.outgroup[0]}; row, column). Darker pairs share more drift since the outgroup split off.",
        )
    order = [*ingroup, *result.outgroup]
    fst = _fill_symmetric(((row.populations, row.fst) for row in result.f2), order)
    yield CaptionedFigure(
        "fst",
        partial(draw_heat_map, fst, order, order, "Fst", colours="YlGnBu"),
        "Hudson's Fst. Grey cells have no estimate.",
    )


def _fill_symmetric(pairs: Iterable[tuple[Sequence[str], float | None]], order: list[str]) -> Floats:
    matrix = np.full((len(order), len(order)), np.nan)
    for names, value in pairs:
        indices = [order.index(name) for name in names]
        matrix[indices, indices[::-1]] = value
    return matrix


def _build_f_branch_figure(result: FStatsResult, leaves: list[str]) -> CaptionedFigure:
    clades = result.tree_clades
    values, is_significant = np.full((len(clades), len(leaves)), np.nan), np.zeros((len(clades), len(leaves)), bool)
    for row in result.f_branch:
        cell = clades.index(row.branch), leaves.index(row.population)
        values[cell], is_significant[cell] = row.estimate, row.significant
    labels = [clade[0] if len(clade) == 1 else "" for clade in clades]
    return CaptionedFigure(
        "f_branch",
        partial(
            draw_heat_map,
            values * is_significant,
            labels,
            leaves,
            "f-branch",
            colours="Reds",
            is_marked=is_significant,
            clades=clades,
        ),
        f"f-branch on the {'given' if result.is_tree_given else 'inferred'} tree: the excess of alleles that each "
        "branch (row) shares with each population (column), relative to its sister branch. Only significant values "
        "are coloured, and have a dot. Grey cells cannot be tested or estimated. One gene flow can colour several"
        + ("." if result.is_tree_given else ", and can distort the inferred tree; give the tree if it is known."),
    )


def _build_d_figure(result: FStatsResult, leaves: list[str]) -> CaptionedFigure:
    """Show for each pair (2, 3) the D of the most significant trio in which they share an excess of alleles."""
    trios = [row for row in result.f4_ratio if row.d is not None and row.populations[2] == row.populations[4]]
    trios.sort(key=lambda row: -(1.0 if row.p_value is None else row.p_value))
    strongest = {frozenset(row.populations[1:3]): row for row in trios if {*row.populations[1:3]} <= {*leaves}}.values()
    values = _fill_symmetric(((row.populations[1:3], row.d) for row in strongest), leaves)
    is_significant = _fill_symmetric(((row.populations[1:3], row.significant) for row in strongest), leaves) > 0
    return CaptionedFigure(
        "d",
        partial(draw_heat_map, values, leaves, leaves, "D", colours="Purples", is_marked=is_significant),
        "D of the most significant trio in which a pair shares more alleles than the tree predicts. A dot marks a "
        "significant one. Grey pairs, such as sisters, are in no such trio.",
    )


def _draw_intervals(groups: Sequence[Sequence[FTest]]) -> StyledFigure:
    labels = [
        [format_statistic([truncate_label(name, 16) for name in test.populations]) for test in group]
        for group in groups
    ]
    left = max(measure_text_width(label, SMALL_PT) for group in labels for label in group) + 0.15
    heights = [0.13 * len(group) + 0.06 for group in groups]
    figure, top = StyledFigure((left + 2.4, sum(heights) + 0.45 * len(groups))), 0.05
    for group, group_labels, height in zip(groups, labels, heights, strict=True):
        axes, y = figure.add_panel(left, top, 2.2, height), np.arange(len(group))
        estimate, error = np.array([(test.estimate, test.standard_error) for test in group]).T
        colours = [VERMILION if test.significant else INK for test in group]
        half_width = _INTERVAL_STANDARD_ERRORS * error
        axes.axvline(0, color=GREY, lw=0.6, ls=(0, (3, 2)))
        axes.hlines(y, estimate - half_width, estimate + half_width, colors=colours, lw=0.8)
        fills = [VERMILION if test.significant else "white" for test in group]
        axes.scatter(estimate, y, 12, fills, edgecolors=colours, lw=0.7, zorder=3)
        for row, label in enumerate(group_labels):
            axes.text(-0.02, row, label, ha="right", va="center", size=SMALL_PT, transform=axes.get_yaxis_transform())
        axes.set(ylim=(len(group) - 0.4, -0.6), yticks=[], xlabel=f"f{len(group[0].populations)}")
        axes.spines["left"].set_visible(False)
        axes.xaxis.set_major_locator(MaxNLocator(4))
        top += height + 0.45
    return figure
