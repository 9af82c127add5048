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


def _has_line_breaks(cells: pa.ChunkedArray) -> bool:
    characters = (chunk.buffers()[2] for chunk in cells.chunks)
    return any(b"\n" in raw or b"\r" in raw for raw in map(bytes, filter(None, characters)))


def _ends_open(path: Path) -> bool:
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - 4096, 0))
        return not file.read().rstrip(b" \r\n" + DELIMITERS.encode()).endswith(b'"')


def _check_quotes(table: Columns, path: Path) -> None:
    """A stray quote takes the rows below it into its cell, and the parser sees no fault."""
    for index in range(len(table.header)):
        if not _has_line_breaks(cells := table.text(index)):
            continue
        rows = pc.indices_nonzero(pc.match_substring_regex(cells, r"[\r\n]")).to_pylist()
        if rows[-1:] == [len(table) - 1] and index == len(table.header) - 1 and _ends_open(path):
            raise InputError(
                f"In {table.name}, row {len(table)} of column {table.title(index)!r} opens a "
                "quote that takes in the rows below. Close it."
            )
        if rows:
            table.notes.append(
                f"Quoted cells of {table.title(index)} that span several lines, from row "
                f"{rows[0] + 1:,}: {len(rows):,}."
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
    _check_quotes(table, path)
    return table
