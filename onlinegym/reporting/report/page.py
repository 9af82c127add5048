"""The report as one HTML file that needs no other file, no network and no script."""

import base64
import itertools
from html import escape

from onlinegym.reporting.report.content import Cell, Document, Grid, Picture, Table, as_text

POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
LONG = 60  # rows, from which a table scrolls
PROSE = 36  # letters, from which a cell may be broken into lines
STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1b1b1b; background: #fff;
       max-width: 68rem; margin: 2rem auto; padding: 0 1.2rem; overflow-wrap: break-word }
h1 { font-size: 1.7rem; line-height: 1.2 }
h2 { font-size: 1.2rem; margin: 2.6rem 0 .3rem }
p { max-width: 52rem; margin: .3rem 0 .7rem }
a { color: #0072b2 }
nav { display: flex; flex-wrap: wrap; gap: .1rem 1.1rem; padding: .6rem 0;
      border-block: 1px solid #ddd }
.caption { color: #4a4a4a }
.files { font-size: .8rem; font-weight: normal; margin-left: .8rem; word-spacing: .3rem }
.table { overflow: auto }
.long { max-height: 85vh }
img { width: 100%; max-width: 56rem }
table { border-collapse: collapse; font-size: .9rem; font-variant-numeric: tabular-nums;
        border-block: 2px solid }
th, td { padding: .2rem .65rem; text-align: left; vertical-align: top }
thead th { position: sticky; top: 0; background: #fff; box-shadow: 0 1px; vertical-align: bottom }
tbody th { background: #eef1f4; font-weight: 600 }
tbody tr:hover { background: #f6f8fa }
.prose { min-width: 14rem; overflow-wrap: anywhere }
.number { text-align: right }
td:not(.prose) { white-space: nowrap }
@media print { nav, .files { display: none } .long { max-height: none } }
"""


def _cell(tag: str, cell: Cell, numeric: bool) -> str:
    text = f"<b>{escape(cell.text)}</b>" if cell.bold else escape(cell.text)
    kind = "prose" if len(cell.text) > PROSE else "number" if numeric else None
    return f'<{tag} class="{kind}">{text}</{tag}>' if kind else f"<{tag}>{text}</{tag}>"


def _table(table: Table) -> str:
    grid = Grid(table, table.grouped)
    numeric = [grid.is_numeric(j) for j in range(len(grid.headings))]

    def row(tag: str, cells: list[Cell]) -> str:
        return f"<tr>{''.join(map(_cell, itertools.repeat(tag), cells, numeric))}</tr>"

    lines = [f"<thead>{row('th', list(map(Cell, grid.headings)))}</thead>"]
    for group, rows in itertools.groupby(grid.rows, key=lambda pair: pair[0]):
        lines.append("<tbody>")
        if group is not None:
            heading = f'<th colspan="{len(numeric)}" scope="rowgroup">{escape(group)}</th>'
            lines.append(f"<tr>{heading}</tr>")
        lines += [*(row("td", cells) for _, cells in rows), "</tbody>"]
    kind = "table long" if len(grid.rows) > LONG else "table"
    return "\n".join([f'<div class="{kind}"><table>', *lines, "</table></div>"])


def _section(name: str, part: Table | Picture) -> str:
    title = escape(as_text(part.title))
    if isinstance(part, Picture):
        folder, formats = "figures", {"PDF": "pdf", "PNG": "png"}
        formats |= {} if part.data is None else {"CSV": "csv"}
        body = (
            f'<img alt="{title}" src="data:image/png;base64,{base64.b64encode(part.png).decode()}">'
        )
    else:
        folder, formats = "tables", {"LaTeX": "tex", "Markdown": "md", "CSV": "csv"}
        body = _table(part)
    links = " ".join(f'<a href="{folder}/{name}.{end}">{text}</a>' for text, end in formats.items())
    return (
        f'<section id="{name}">\n<h2>{title} <span class="files">{links}</span></h2>\n'
        f'<p class="caption">{escape(as_text(part.caption))}</p>\n{body}\n</section>'
    )


def as_html(document: Document) -> str:
    title, parts = escape(as_text(document.title)), document.parts.items()
    contents = (f'<a href="#{name}">{escape(as_text(part.title))}</a>' for name, part in parts)
    return "\n".join(
        [
            '<!DOCTYPE html>\n<html lang="en">\n<head>\n<meta charset="utf-8">',
            '<meta name="viewport" content="width=device-width, initial-scale=1">',
            f'<meta http-equiv="Content-Security-Policy" content="{POLICY}">',
            f"<title>{title}</title>\n<style>{STYLE}</style>\n</head>\n<body>\n<h1>{title}</h1>",
            *(f"<p>{escape(as_text(paragraph))}</p>" for paragraph in document.summary),
            f"<nav>{' '.join(contents)}</nav>",
            *itertools.starmap(_section, parts),
            "</body>\n</html>\n",
        ]
    )
