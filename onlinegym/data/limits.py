"""How much data is taken. All of it is held in memory."""

from onlinegym.errors import InputError

MAX_BYTES = 2**30
MAX_NUMBERS = 250_000_000  # 2 GB


def check_bytes(name: str, size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(f"{name} is larger than the limit of {MAX_BYTES:,} bytes.")


def check_shape(name: str, rows: int, columns: int) -> None:
    if rows * columns > MAX_NUMBERS:
        raise InputError(
            f"{name} needs {rows:,} rows of {columns:,} numbers, "
            f"but the limit is {MAX_NUMBERS:,} numbers."
        )
