"""Tables in GitHub's Markdown."""

import html
import re

from onlinegym.reporting.report.content import Cell, Grid, Table

# An underscore inside a word is no markup. With the last three, a name could become a link.
MARKUP = re.compile(
    r"[\\`*\[\]|$~#{}^@]|(?<![^\W_])_|_(?![^\W_])|:(?=[a-z/])|(?<=www)\.", re.IGNORECASE
)


def escape(text: str) -> str:
    return html.escape(MARKUP.sub(r"\\\g<0>", text), quote=False)


def _cell(cell: Cell) -> str:
    return f"**{escape(cell.text)}**" if cell.bold and cell.text else escape(cell.text)


def as_markdown(table: Table) -> str:
    grid = Grid(table, grouped=False)
    rule = ["---:" if grid.is_numeric(j) else "---" for j in range(len(grid.headings))]
    rows = [map(escape, grid.headings), rule, *(map(_cell, cells) for _, cells in grid.rows)]
    lines = [f"| {' | '.join(row)} |" for row in rows]
    return "\n".join([f"**{escape(grid.title)}.** {escape(grid.caption)}", "", *lines, ""])
