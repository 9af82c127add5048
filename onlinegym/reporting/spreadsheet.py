"""Writes CSV files whose text a spreadsheet will not take for formulas."""

import os
import re
from pathlib import Path
from typing import Any

import pandas as pd

FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")


def _as_text(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and FORMULA.match(cell) else cell


def write_csv(frame: pd.DataFrame, path: str | os.PathLike[str]) -> None:
    """Write the columns, without the index, in UTF-8 and with numbers at full precision.

    A name or text cell that starts with = + - or @ gets an apostrophe in front. The file appears
    whole or not at all.
    """
    safe = frame.set_axis(range(frame.shape[1]), axis="columns")
    for column in safe.select_dtypes(exclude=["number", "bool", "datetime", "datetimetz"]):
        safe[column] = pd.Series(list(map(_as_text, safe[column])), safe.index, dtype=object)
    names = [_as_text(str(name)) for name in frame.columns]
    path = Path(path)
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        # With this line ending, a cell that holds either of its characters is quoted.
        safe.to_csv(partial, header=names, index=False, lineterminator="\r\n")
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
