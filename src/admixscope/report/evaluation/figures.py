"""The figure of an evaluation: precision against recall, and the sites found by their s."""

from collections.abc import Iterator
from functools import partial

import pandas as pd

from admixscope.report.common.style import PAGE_IN, CaptionedFigure, StyledFigure, get_colour, truncate_label


def list_evaluation_figures(by_s: pd.DataFrame, curves: pd.DataFrame) -> Iterator[CaptionedFigure]:
    """Yield one figure for each scenario with selected sites."""
    for number, (scenario, table) in enumerate(by_s.groupby("scenario", sort=False) if len(by_s) else (), start=1):
        yield CaptionedFigure(
            f"evaluation-{number}",
            partial(_draw_scenario, str(scenario), table, curves[curves["scenario"] == scenario]),
            f"Scenario {scenario}. (a) Pixel columns, over all thresholds. (b) At each method's own threshold.",
        )


def _draw_scenario(scenario: str, by_s: pd.DataFrame, curves: pd.DataFrame) -> StyledFigure:
    figure = StyledFigure((PAGE_IN, 2.55))
    left, right = figure.add_panel(0.55, 0.22, 2.2, 1.8), figure.add_panel(3.35, 0.22, 2.6, 1.8)
    for index, (method, rows) in enumerate(by_s.groupby("method", sort=False)):
        curve = curves[curves["method"] == method]
        left.plot(curve["recall"], curve["precision"], color=get_colour(index))
        labels = [f"{low:g}+" for low in rows["s_from"]]
        right.plot(labels, rows["site_in_box"], color=get_colour(index), marker="os^D"[index], ms=2.6, label=method)
    limits = (-0.02, 1.02)
    left.set(title=f"a   {truncate_label(scenario)}", xlabel="Recall", ylabel="Precision", xlim=limits, ylim=limits)
    right.set(title="b", xlabel="Selection coefficient, s", ylabel="Site in box", ylim=limits)
    right.legend(loc="upper left", bbox_to_anchor=(1.02, 1), handlelength=1.4, borderpad=0)
    return figure
