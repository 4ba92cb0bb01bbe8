"""The parts of a history report."""

from admixscope.data.history_result import HistoryResult
from admixscope.report.common.renderer import Renderer
from admixscope.report.history.page_tables import build_page_tables
from admixscope.report.history.prose import write_headline, write_methods
from admixscope.report.history.tables import build_history_tables

RENDERER: Renderer[HistoryResult] = Renderer(
    title="Admixture history",
    write_headline=write_headline,
    write_methods=write_methods,
    references=(),
    build_tables=build_history_tables,
    build_page_tables=build_page_tables,
)
