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
    body = "".join(
        f"<p>{html.escape(b)}</p>" if isinstance(b, str) else _table_as_html(b) for b in blocks
    )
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


def _table_as_html(table: Table) -> str:
    def line(tag: str, cells: Sequence[Cell]) -> str:
        each = (
            f'<{tag} style="text-align: {"right" if at in table.numeric else "left"}">'
            f"{html.escape(cell) if isinstance(cell, str) else cell.html}</{tag}>"
            for at, cell in enumerate(cells)
        )
        return f"<tr>{''.join(each)}</tr>"

    body = "".join(line("td", row) for row in table.rows)
    return f"<table><thead>{line('th', table.headings)}</thead><tbody>{body}</tbody></table>"
