"""Chooses the reader."""

import os
from pathlib import Path
from typing import Any

from onlinegym.arguments import count
from onlinegym.data.columns import Columns
from onlinegym.data.delimited import read_delimited
from onlinegym.data.frames import read_frame, read_npy, read_parquet
from onlinegym.data.libsvm import MAX_WIDTH, looks_like_libsvm, read_libsvm
from onlinegym.data.limits import check_bytes
from onlinegym.errors import InputError

FORMATS = {
    **dict.fromkeys((".parquet", ".pq"), "Parquet"),
    **dict.fromkeys((".xlsx", ".xlsm"), "Excel"),
    **dict.fromkeys((".libsvm", ".svm", ".svmlight"), "libsvm"),
    ".npy": "NumPy",
}
UNREAD = {
    **dict.fromkeys((".gz", ".bz2", ".xz", ".zip", ".zst"), "Unpack it first."),
    **dict.fromkeys((".xls", ".xlsb", ".ods"), "Save it as .xlsx or CSV."),
}


def format_of(source: Any) -> str:
    if not isinstance(source, str | os.PathLike):
        return "memory"
    path = Path(source).expanduser()
    check_bytes(path.name, path.stat().st_size)
    if remedy := UNREAD.get(path.suffix.lower()):
        raise InputError(f"Cannot read a {path.suffix} file such as {path.name}. {remedy}")
    return FORMATS.get(path.suffix.lower()) or ("libsvm" if looks_like_libsvm(path) else "CSV")


def read(
    source: Any, landmark: str | None, target: Any, sheet: str | int | None, width: int | None
) -> tuple[str, Columns]:
    """The source's format and its columns.

    Args:
        landmark: The name of some column, by which the header is known.
        target: The values of one more column, for a source in memory.
    """
    try:
        kind = format_of(source)
        if sheet is not None and kind != "Excel":
            raise InputError("sheet applies only to an Excel workbook.")
        if width is not None and kind != "libsvm":
            raise InputError("width applies only to a libsvm file.")
        if kind == "memory":
            return kind, read_frame(source, f"the {type(source).__name__}", target)
        if target is not None:
            raise InputError("For a file, target must be the name of one column.")
        return kind, _read_file(kind, Path(source).expanduser(), landmark, sheet, width)
    except OSError as error:
        raise InputError(f"Cannot read {source}: {error.strerror or error}.") from None
    except UnicodeError:
        raise InputError(f"{Path(source).name} is not UTF-8 text. Save it in UTF-8.") from None


def _read_file(
    kind: str, path: Path, landmark: str | None, sheet: str | int | None, width: int | None
) -> Columns:
    if kind == "Excel":
        from onlinegym.data.excel import read_excel

        return read_excel(path, landmark, sheet)
    if kind == "libsvm":
        return read_libsvm(path, None if width is None else count("width", width, most=MAX_WIDTH))
    if kind == "CSV":
        return read_delimited(path, landmark)
    return read_parquet(path) if kind == "Parquet" else read_npy(path)
