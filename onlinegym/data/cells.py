"""What a cell of text can hold: nothing, a number in some notation, or a name."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from onlinegym.arguments import Array

NO_LABEL = ["", "na", "n/a", "#n/a", "nan", "null", "?"]
NO_VALUE = [*NO_LABEL, "none", "-"]  # among labels, these two are labels
QUANTITY = r"^[^\pL\d]*\d[\d.,'\pZ]*([eE][+-]?\d+)?\D*$"
MINUS = "\N{MINUS SIGN}"
DOUBTFUL = rf"^[+{MINUS}-]?[1-9]\d{{0,2}}[.,]\d{{3}}$"  # a decimal, or a number of thousands


def key(name: str) -> str:
    """What is left of a name when case, underscores and stray spaces are ignored."""
    return " ".join(name.replace("_", " ").split()).casefold()


def is_text(cells: pa.ChunkedArray) -> bool:
    return bool(pa.types.is_string(cells.type))


def is_missing(cells: pa.ChunkedArray, words: Sequence[str] = NO_VALUE) -> pa.ChunkedArray:
    if not is_text(cells):
        return pc.is_null(cells, nan_is_null=True)
    return pc.is_in(pc.utf8_lower(pc.replace_substring(cells, MINUS, "-")), pa.array(words))


def first_values(cells: pa.ChunkedArray, count: int) -> pa.ChunkedArray:
    """The first cells that are not missing."""
    size = count
    while True:
        values = cells[:size].filter(pc.invert(is_missing(cells[:size])))
        if len(values) >= count or size >= len(cells):
            return values[:count]
        size *= 16


def number_pattern(mark: str) -> str:
    point, thousands = re.escape(mark), "," if mark == "." else "[.]"
    groups = rf"[1-9]\d{{0,2}}(({thousands}\d{{3}})+|([ '\x{{2019}}\x{{a0}}\x{{202f}}]\d{{3}})+)"
    return rf"^[+{MINUS}-]?((\d+|{groups})({point}\d*)?|{point}\d+)([eE][+{MINUS}-]?\d+)?$"


def is_number(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.match_substring_regex(cells, "|".join(map(number_pattern, ".,")))


def to_numbers(cells: pa.ChunkedArray, mark: str) -> tuple[Array, int | None]:
    """The numbers, NaN where missing, and the first row that holds something else."""
    numbers, start = np.full(len(cells), np.nan), 0
    for chunk in cells.chunks:
        # Only the few cells that hold more than digits and the mark need the costly steps.
        plain = pc.match_substring_regex(chunk, rf"^-?\d+([{mark}]\d+)?$")
        if plain.false_count:
            odd = pc.invert(plain)
            others = chunk.filter(odd)
            others = pc.if_else(is_missing(others), None, others)
            wrong = pc.index(pc.match_substring_regex(others, number_pattern(mark)), False).as_py()
            if wrong >= 0:
                return numbers, start + pc.indices_nonzero(odd)[wrong].as_py()
            others = pc.replace_substring(others, MINUS, "-")
            others = pc.replace_substring_regex(others, rf"[^\deE\-{mark}]", "")
            chunk = pc.replace_with_mask(chunk, odd, others)
        digits = chunk if mark == "." else pc.replace_substring(chunk, mark, ".")
        numbers[start : start + len(chunk)] = pc.cast(digits, pa.float64())
        start += len(chunk)
    return numbers, None


class Marked(NamedTuple):
    """A cell that holds a point or a comma."""

    row: int
    column: int
    text: str


def first_marked(columns: dict[int, pa.ChunkedArray], decisive: bool) -> Marked | None:
    """The first number with a mark, or the first that only one decimal mark can explain."""
    start, size = 0, 1024
    while any(start < len(cells) for cells in columns.values()):
        found = []
        for column, cells in columns.items():
            rows = pc.indices_nonzero(pc.match_substring_regex(cells[start : start + size], "[.,]"))
            marked = cells[start : start + size].take(rows)
            wanted = is_number(marked)
            if decisive:
                wanted = pc.and_not(wanted, pc.match_substring_regex(marked, DOUBTFUL))
            if (at := pc.index(wanted, True).as_py()) >= 0:
                found.append(Marked(start + rows[at].as_py(), column, marked[at].as_py()))
        if found:
            return min(found)
        start, size = start + size, 4 * size
    return None


def mark_of(number: str) -> str:
    """The decimal mark of a number that is not doubtful."""
    return "." if pc.match_substring_regex(number, number_pattern(".")).as_py() else ","
