"""Finds the row of column names, below any title."""

import itertools
from collections.abc import Mapping, Sequence
from typing import TypeVar

import pyarrow as pa

from onlinegym.data.cells import NO_VALUE, is_number, key
from onlinegym.data.dates import formats_of
from onlinegym.errors import InputError, unknown

HEADER_WITHIN = 100  # rows
Rows = Sequence[Sequence[str]]
Way = TypeVar("Way")


def _holds_values(row: Sequence[str]) -> bool:
    return is_number(pa.array(row, pa.string())).true_count > 0 or any(map(formats_of, row))


def _value_share(rows: Rows) -> float:
    """Split at the wrong mark, such as a decimal comma, many cells are neither number nor date."""
    cells = [cell for row in rows for cell in row if cell]
    return sum(_holds_values([cell]) for cell in cells) / len(cells)


def _width(row: Sequence[str]) -> int:
    return sum(map(bool, row))


def candidates(rows: Rows, landmark: str | None) -> list[int]:
    """The rows that name the landmark or, without one, that hold names with values below."""
    if landmark is not None:
        naming = [i for i, row in enumerate(rows) if key(landmark) in map(key, row)]
        # Below a header, a row of values that happens to hold the same word is data.
        headers = [i for i in naming if _width(rows[i]) > 1 and not _holds_values(rows[i])]
        return [
            i
            for i in naming
            if i in headers or not any(h < i and len(rows[h]) == len(rows[i]) for h in headers)
        ]
    filled = [i for i, row in enumerate(rows) if any(cell.lower() not in NO_VALUE for cell in row)]
    found = []
    for i, below in itertools.pairwise(filled):
        fits = len(rows[i]) == len(rows[below])
        if fits and not _holds_values(rows[i]) and _holds_values(rows[below]):
            found.append(i)
    return found


def find_header(name: str, ways: Mapping[Way, Rows], landmark: str | None) -> tuple[Way, int]:
    """Of the ways to split a file into rows, the one with the widest header, and that row."""
    found = [(way, i) for way, rows in ways.items() for i in candidates(rows, landmark)]
    if landmark is None and len(splits := {w for w, i in found if _width(ways[w][i]) > 1}) > 1:
        cleanest = max((way for way in ways if way in splits), key=lambda w: _value_share(ways[w]))
        found = [(way, i) for way, i in found if way == cleanest]
    if found:
        return max(found, key=lambda at: (_width(ways[at[0]][at[1]]), -at[1]))
    if landmark is None:
        raise InputError(
            f"Cannot find a row of column names above the numbers in {name}. "
            "Add one, or name the target or the features."
        )
    widest = max((row for rows in ways.values() for row in rows), key=_width, default=[])
    raise unknown(f"column of {name}:", landmark, filter(None, widest))
