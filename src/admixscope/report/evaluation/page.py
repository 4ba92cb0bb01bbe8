"""The report of a detector evaluation."""

from pathlib import Path

import pandas as pd

from admixscope.parallel import Runner
from admixscope.report.common.figure_files import write_figure_files
from admixscope.report.common.formatting import format_number
from admixscope.report.common.page import write_page
from admixscope.report.common.renderer import PageTable
from admixscope.report.evaluation.figures import list_evaluation_figures


def write_evaluation_page(metrics: pd.DataFrame, by_s: pd.DataFrame, curves: pd.DataFrame, directory: Path) -> None:
    """Write `report.html` and `figures/` into `directory`, from the three tables of an `Evaluation`."""
    header = [name.replace("_", " ").capitalize() for name in metrics.columns]
    rows = [
        [format_number(cell) if isinstance(cell, float) else cell for cell in row]
        for row in metrics.itertuples(index=False)
    ]
    first = metrics.iloc[0]
    detection_rate = first["all_sites_boxed"]
    detected = "" if pd.isna(detection_rate) else f"boxed the selected sites in {detection_rate:.1%} of images, and "
    headline = (
        f"In scenario {first['scenario']} the detector {detected}put a box on {first['neutral_with_box']:.2%} of "
        f"{first['neutral_images']:,} neutral images."
    )
    write_page(
        write_figure_files(list_evaluation_figures(by_s, curves), directory, Runner()),
        directory,
        title="Detector evaluation",
        headline=headline,
        tables=[PageTable("Metrics", "Precision and recall count pixel columns.", header, rows)],
        result=None,
    )
