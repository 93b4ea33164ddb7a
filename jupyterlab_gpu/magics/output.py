"""Lays a magic's result out twice: as HTML for a notebook, and as text for a terminal."""

import html
from typing import Collection, Dict, List, NamedTuple, Sequence, Union

from IPython.display import display

MimeBundle = Dict[str, str]


class Picture(NamedTuple):
    """A table cell that is drawn in a notebook. Its `html` is used as it is, so never a user's."""

    html: str
    text: str = ""


Cell = Union[str, Picture]


class Table(NamedTuple):
    headings: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    numeric: Collection[int] = ()  # the columns to align to the right


#: A table, or a paragraph of plain text.
Block = Union[Table, str]


def show(blocks: Sequence[Block]) -> None:
    display(mime_bundle(blocks), raw=True)


def mime_bundle(blocks: Sequence[Block]) -> MimeBundle:
    text = "\n".join(b if isinstance(b, str) else _table_as_text(b) for b in blocks)
    body = "".join(_paragraph(b) if isinstance(b, str) else _table_as_html(b) for b in blocks)
    # Jupyter's classes, which an output gets by itself and a widget does not. The last two keep
    # MathJax from taking a user's dollar signs for a formula.
    classes = "jp-RenderedHTMLCommon rendered_html tex2jax_ignore mathjax_ignore"
    return {"text/plain": text, "text/html": f'<div class="{classes}">{body}</div>'}


def _table_as_text(table: Table) -> str:
    rows: List[List[str]] = [
        [cell if isinstance(cell, str) else cell.text for cell in row]
        for row in (table.headings, *table.rows)
    ]
    widths = [max(map(len, column)) for column in zip(*rows)]
    pads = [str.rjust if at in table.numeric else str.ljust for at in range(len(widths))]
    return "\n".join(
        "  ".join(pad(cell, width) for pad, cell, width in zip(pads, row, widths)).rstrip()
        for row in rows
    )


def _paragraph(text: str) -> str:
    return f'<p style="margin: 0.3em 0">{html.escape(text)}</p>'


def _table_as_html(table: Table) -> str:
    def element(tag: str, column: int, cell: Cell) -> str:
        is_number = column in table.numeric
        style = f"text-align: {'right' if is_number else 'left'}"
        if is_number and tag == "td":
            style += "; white-space: nowrap"
        content = html.escape(cell) if isinstance(cell, str) else cell.html
        return f'<{tag} style="{style}">{content}</{tag}>'

    def line(tag: str, cells: Sequence[Cell]) -> str:
        return f"<tr>{''.join(element(tag, at, cell) for at, cell in enumerate(cells))}</tr>"

    head, body = line("th", table.headings), "".join(line("td", row) for row in table.rows)
    return f'<table style="margin: 0.5em 0"><thead>{head}</thead><tbody>{body}</tbody></table>'
