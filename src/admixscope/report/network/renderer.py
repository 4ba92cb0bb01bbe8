"""The parts of a network report."""

from admixscope.data.network_result import NetworkResult
from admixscope.report.common.renderer import Renderer
from admixscope.report.network.methods import REFERENCE, write_methods
from admixscope.report.network.page_tables import build_page_tables
from admixscope.report.network.prose import write_headline
from admixscope.report.network.tables import build_network_tables

RENDERER: Renderer[NetworkResult] = Renderer(
    title="Admixture network",
    write_headline=write_headline,
    write_methods=write_methods,
    references=(REFERENCE,),
    build_tables=build_network_tables,
    build_page_tables=build_page_tables,
    build_listings=lambda result: {"Extended Newick": result.newick},
)
