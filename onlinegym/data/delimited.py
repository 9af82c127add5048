"""Reads a CSV or TSV file as people save it."""

import csv
import itertools
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from onlinegym.data.columns import Columns
from onlinegym.data.header import HEADER_WITHIN, find_header
from onlinegym.errors import InputError

DELIMITERS = "\t,;|"  # a file of one column counts as the first, and so may hold decimal commas


def _first_rows(path: Path, delimiter: str) -> tuple[list[list[str]], list[int]]:
    """The rows, and the line on which each ends."""
    with path.open(encoding="utf-8-sig", newline="") as file:
        reader = csv.reader(file, delimiter=delimiter, skipinitialspace=True)
        rows, ends = [], []
        for row in itertools.islice(reader, HEADER_WITHIN):
            rows.append([cell.strip() for cell in row])
            ends.append(reader.line_num)
    return rows, ends


def _read_cells(path: Path, skipped: int, delimiter: str, width: int) -> list[pa.ChunkedArray]:
    with path.open(encoding="utf-8", newline="") as file:
        start = len("".join(itertools.islice(file, skipped)).encode())
    labels = [str(i) for i in range(width)]
    chunks: list[list[pa.Array]] = [[] for _ in labels]
    with pa.OSFile(str(path)) as body:
        body.seek(start)
        if start == body.size():
            return []
        batches = pyarrow.csv.open_csv(
            body,
            pyarrow.csv.ReadOptions(column_names=labels, use_threads=False, block_size=2**22),
            pyarrow.csv.ParseOptions(
                delimiter=delimiter,
                newlines_in_values=True,
                invalid_row_handler=lambda row: "error" if row.text.strip(" \t,;|") else "skip",
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(labels, pa.string())),
        )
        for batch in batches:
            for column, cells in zip(chunks, batch.columns, strict=True):
                column.append(pc.utf8_trim_whitespace(cells))
    return [pa.chunked_array(column, pa.string()) for column in chunks]


def _refuse_open_quote(table: Columns, delimiter: str) -> None:
    """A quote that is never closed takes the rows below it into its cell, with no error."""
    width = len(table.header)
    swallowed = rf"[\r\n]([^\r\n{delimiter}]*[{delimiter}]){{{min(width - 1, 1000)}}}"
    numeric = rf"[\r\n{delimiter}][-+]?\d[\d.,]*[\r\n{delimiter}]"
    for index in range(width):
        rows = pc.indices_nonzero(pc.match_substring_regex(table.text(index), r"[\r\n]"))
        broken = table.text(index).take(rows)
        like_rows = pc.and_(*(pc.match_substring_regex(broken, p) for p in (swallowed, numeric)))
        if (at := pc.index(like_rows, True).as_py()) >= 0:
            raise InputError(
                f"In {table.name}, row {rows[at].as_py() + 1} of column {table.title(index)!r} "
                "opens a quote that takes in the rows below. Close it."
            )


def read_delimited(path: Path, landmark: str | None) -> Columns:
    """The header is the widest of the first rows that names the column `landmark`."""
    try:
        heads = {delimiter: _first_rows(path, delimiter) for delimiter in DELIMITERS}
        delimiter, at = find_header(
            path.name, {d: rows for d, (rows, _) in heads.items()}, landmark
        )
        rows, ends = heads[delimiter]
        cells = _read_cells(path, ends[at], delimiter, len(rows[at]))
    except (csv.Error, pa.ArrowInvalid) as error:
        if "invalid UTF8" in str(error):
            raise UnicodeError from None
        raise InputError(f"Cannot read {path.name}: {error}") from None
    table = Columns(path.name, rows[at], cells, delimiter)
    table.drop_margins(rows[:at])
    _refuse_open_quote(table, delimiter)
    return table
