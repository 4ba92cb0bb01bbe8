"""The parts of a scan report."""

from admixscope.data.scan_result import ScanResult
from admixscope.report.common.renderer import Renderer
from admixscope.report.scan.page_tables import build_page_tables
from admixscope.report.scan.prose import REFERENCE, write_headline, write_methods
from admixscope.report.scan.tables import build_scan_tables

RENDERER: Renderer[ScanResult] = Renderer(
    title="Selection scan",
    write_headline=write_headline,
    write_methods=write_methods,
    references=(REFERENCE,),
    build_tables=build_scan_tables,
    build_page_tables=build_page_tables,
)
