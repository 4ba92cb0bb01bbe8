"""The self-contained `report.html`, and the HTML of a result in a notebook."""

import base64
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import NamedTuple

import jinja2

from admixscope.data.result import Result
from admixscope.report.common.renderer import FigureEntry, PageTable, get_renderer

_PIXELS_PER_INCH = 128
_MAX_TABLE_ROWS = 300


class _EmbeddedFigure(NamedTuple):
    name: str
    caption: str
    source: str
    width: int


@cache
def _load_templates() -> jinja2.Environment:
    return jinja2.Environment(loader=jinja2.PackageLoader("admixscope.report"), autoescape=True, trim_blocks=True)


def _embed_figure(figure: FigureEntry) -> _EmbeddedFigure:
    # An SVG in an <img> element cannot run scripts, whatever names it contains.
    source = "data:image/svg+xml;base64," + base64.b64encode(figure.svg).decode()
    return _EmbeddedFigure(figure.name, figure.caption, source, round(figure.width_in * _PIXELS_PER_INCH))


def _collect_tables(result: Result) -> list[PageTable]:
    defects = [(defect, f"{count:,}") for defect, count in result.blemishes.items()]
    tables = [
        *get_renderer(result).build_page_tables(result),
        PageTable("Defects in the input", "", ["Defect", "Count"], defects),
    ]
    return [_truncate_table(table) for table in tables if table.rows]


def _truncate_table(table: PageTable) -> PageTable:
    if len(table.rows) <= _MAX_TABLE_ROWS:
        return table
    note = f"The first {_MAX_TABLE_ROWS} of {len(table.rows):,} rows. {table.note}"
    return table._replace(rows=table.rows[:_MAX_TABLE_ROWS], note=note)


def write_page(figures: Iterable[FigureEntry], directory: Path, **context: object) -> None:
    """Write `report.html` into `directory`. `context` holds the template's variables."""
    page = _load_templates().get_template("report.html").render(figures=list(map(_embed_figure, figures)), **context)
    (directory / "report.html").write_text(page, encoding="utf-8")


def write_result_page(result: Result, figures: Iterable[FigureEntry], directory: Path) -> None:
    """Write the report of `result` into `directory`, which has the files of its `figures`."""
    renderer = get_renderer(result)
    write_page(
        figures,
        directory,
        title=renderer.title,
        result=result,
        headline=result.headline,
        tables=_collect_tables(result),
        listings=renderer.build_listings(result).items(),
        methods=renderer.write_methods(result),
        references=renderer.references,
    )


def render_notebook_html(result: Result) -> str:
    """Return the headline, the main figure and the main table as an HTML fragment."""
    from admixscope.report.common.figure_files import render_main_figure

    template = _load_templates().get_template("notebook.html")
    return template.render(
        headline=result.headline,
        result=result,
        figure=_embed_figure(render_main_figure(result)),
        table=_collect_tables(result)[0],
    )
