"""The interface between a type of result and the report page."""

import importlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from admixscope.data.result import Result

if TYPE_CHECKING:
    import pandas as pd


class PageTable(NamedTuple):
    """A table of the report, with its cells already formatted."""

    title: str
    note: str
    header: Sequence[str]
    rows: Sequence[Sequence[object]]


class FigureEntry(NamedTuple):
    """A rendered figure. `rank` is its position in the report."""

    rank: int
    name: str
    caption: str
    width_in: float
    svg: bytes


@dataclass(frozen=True, kw_only=True)
class Renderer[R: Result]:
    """The functions that turn one type of result into text and tables.

    Attributes:
        title: The heading of the report.
        write_headline: Returns the conclusion in a few sentences.
        write_methods: Returns a methods paragraph that is true of the run.
        references: The publications that the methods paragraph cites.
        build_tables: Returns the `.tsv` tables, keyed by file name without the suffix.
        build_page_tables: Returns the tables of the report, the main one first. Empty ones are omitted.
        build_listings: Returns preformatted text by heading.
    """

    title: str
    write_headline: Callable[[R], str]
    write_methods: Callable[[R], str]
    references: tuple[str, ...]
    build_tables: Callable[[R], dict[str, pd.DataFrame]]
    build_page_tables: Callable[[R], list[PageTable]]
    build_listings: Callable[[R], Mapping[str, str]] = lambda _: {}


def get_renderer[R: Result](result: R) -> Renderer[R]:
    """Return the `RENDERER` of the subpackage of `report` that is named after the result's analysis."""
    return importlib.import_module(f"admixscope.report.{result.analysis}.renderer").RENDERER
