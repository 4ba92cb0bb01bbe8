"""The headline, the tables and the figures of a stored scan make one claim."""

from pathlib import Path

import numpy as np
import pytest

from admixscope import load_result
from admixscope.report.scan.figures import list_figures
from admixscope.report.scan.prose import format_ancestry
from admixscope.report.scan.renderer import RENDERER

STORED = Path(__file__).parents[2] / "stored"


@pytest.fixture(scope="module")
def result():
    """A scan of ancestry B, with selection against it on chromosome 2 and a block of miscalls on chromosome 3."""
    return load_result(STORED / "2" / "scan.json")


def test_selection_against_an_ancestry_is_in_the_headline_table_and_figures(result):
    assert "One site shows selection after the admixture: against B ancestry at chr2:" in result.headline
    assert RENDERER.build_page_tables(result)[0].rows[0][:2] == ("2", "against B")
    assert [figure.name for figure in list_figures(result)][:3] == ["scan", "depleted-1", "region-1"]


def test_positions_have_the_p_values_of_the_peaks(result):
    positions = result.tables()["positions"]
    for column, peaks in (("p_genome", result.peaks), ("p_genome_depleted", result.depleted)):
        for peak in peaks:
            assert positions[positions.chrom == peak.chrom][column].min() == pytest.approx(peak.p_genome, rel=0.02)
    assert positions.frequency[positions.artefact == "abrupt_block"].isna().all()


def test_the_axis_is_labelled_with_genome_wide_p_values(result):
    axes = result.plot().axes[0]
    labels = [float(label.get_text()) for label in axes.get_yticklabels()]
    assert result.compute_p_genome(np.abs(axes.get_yticks())) == pytest.approx(labels)


def test_the_methods_state_only_what_was_done(result):
    methods, old_methods = (RENDERER.write_methods(r) for r in (result, load_result(STORED / "1" / "scan.json")))
    for phrase in ("A mask excluded", "set aside 1 region", "candidate region", "both directions"):
        assert phrase in methods
        assert phrase not in old_methods
    assert "control" not in methods


def test_a_numeric_ancestry_code_follows_the_noun():
    assert [format_ancestry(name) for name in ("1", "AFR", "p1")] == ["ancestry 1", "AFR ancestry", "p1 ancestry"]
