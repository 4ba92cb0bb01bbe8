"""The base class of the results that are stored as `result.json`, and the registry of their types."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar

import msgspec

from admixscope.provenance import Provenance

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

# Converts a decoded JSON document, in place, from one format version to the next.
type Migration = Callable[[dict[str, Any]], None]

# The class of each value of the "analysis" key. Its report is `admixscope.report.ANALYSIS.renderer.RENDERER`.
RESULT_TYPES = {
    "call": "admixscope.data.call_result:CallResult",
    "history": "admixscope.data.history_result:HistoryResult",
    "scan": "admixscope.data.scan_result:ScanResult",
    "network": "admixscope.data.network_result:NetworkResult",
    "fstats": "admixscope.data.fstats_result:FStatsResult",
}


class Result(msgspec.Struct, frozen=True, kw_only=True, tag_field="analysis"):
    """The result of an analysis. Its fields are the keys of `result.json`.

    Attributes:
        format_version: The version of the stored format, which each type of result counts separately.
        provenance: The command, parameters, versions and input checksums that reproduce the run.
        blemishes: The number of occurrences of each kind of defect in the input.
        warnings: The messages that the command prints before the headline.
    """

    # `migrations[i]` upgrades format version i + 1, so the current version is one more than their number.
    migrations: ClassVar[tuple[Migration, ...]] = ()

    format_version: int = 1
    provenance: Provenance
    blemishes: dict[str, int] = {}
    warnings: tuple[str, ...] = ()

    @property
    def analysis(self) -> str:
        """The command that produced the result."""
        return str(self.__struct_config__.tag)

    @property
    def headline(self) -> str:
        """The conclusion, as the terminal and the report state it."""
        from admixscope.report.common.renderer import get_renderer

        return get_renderer(self).write_headline(self)

    def tables(self) -> dict[str, pd.DataFrame]:
        """Return the tables as data frames, keyed by the name of their file without `.tsv`."""
        from admixscope.report.common.renderer import get_renderer

        return get_renderer(self).build_tables(self)

    def plot(self) -> Figure:
        """Draw the main figure of the report."""
        from admixscope.report.common.figure_files import draw_main_figure

        return draw_main_figure(self)

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.headline}>"

    def _repr_html_(self) -> str:
        from admixscope.report.common.page import render_notebook_html

        return render_notebook_html(self)
