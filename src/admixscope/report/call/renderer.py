"""The parts of a calling report."""

from admixscope.data.call_result import CallResult
from admixscope.report.call.prose import REFERENCES, write_headline, write_methods
from admixscope.report.call.tables import build_call_tables, build_page_tables
from admixscope.report.common.renderer import Renderer

RENDERER: Renderer[CallResult] = Renderer(
    title="Local ancestry",
    write_headline=write_headline,
    write_methods=write_methods,
    references=REFERENCES,
    build_tables=build_call_tables,
    build_page_tables=build_page_tables,
)
