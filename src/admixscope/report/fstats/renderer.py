"""The parts of an f-statistics report."""

from admixscope.data.fstats_result import FStatsResult
from admixscope.report.common.renderer import Renderer
from admixscope.report.fstats.page_tables import build_page_tables
from admixscope.report.fstats.prose import REFERENCES, write_headline, write_methods
from admixscope.report.fstats.tables import build_fstats_tables

RENDERER: Renderer[FStatsResult] = Renderer(
    title="f-statistics",
    write_headline=write_headline,
    write_methods=write_methods,
    references=REFERENCES,
    build_tables=build_fstats_tables,
    build_page_tables=build_page_tables,
    build_listings=lambda result: {"The ingroup's tree": result.tree} if result.tree else {},
)
