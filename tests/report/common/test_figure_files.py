import io
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from admixscope import Runner, load_result, write_report

STORED_SCAN = Path(__file__).parents[2] / "stored" / "2" / "scan.json"


@pytest.fixture(scope="module")
def report_directory(tmp_path_factory):
    return write_report(load_result(STORED_SCAN), tmp_path_factory.mktemp("report")).parent


def read_files(directory):
    return {path.relative_to(directory): path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def test_figure_processes_write_the_same_files(report_directory, tmp_path):
    write_report(load_result(STORED_SCAN), tmp_path, runner=Runner(figure_processes=2))
    files = read_files(tmp_path)
    assert sum(path.suffix == ".pdf" for path in files) > 2
    assert files == read_files(report_directory)


def test_the_png_has_the_pixels_and_the_resolution_of_savefig(report_directory):
    content = io.BytesIO()
    load_result(STORED_SCAN).plot().savefig(content, format="png")
    with Image.open(report_directory / "figures" / "scan.png") as image, Image.open(content) as expected:
        assert np.array_equal(image, expected)
        assert image.info["dpi"] == expected.info["dpi"]
