"""The order in which rows are played."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from onlinegym.data.columns import Columns
from onlinegym.errors import InputError

CHOOSE_ORDER = "Give --order date to sort the rows, or --order file (in Python, order=)."
GIVE_FORMAT = "Give its format, as in --date-format %d/%m/%Y (in Python, date_format=)."


class Timeline(NamedTuple):
    """The table's rows in the order of play, and its dates in the order of the table."""

    rows: NDArray[np.intp]
    dates: NDArray[Any] | None = None


def _steps(times: NDArray[Any]) -> tuple[NDArray[np.intp], NDArray[Any]]:
    """The rows that have a time, but for the first, and how far each is from the one before."""
    dated = np.flatnonzero(~np.isnan(times))
    return dated[1:], np.diff(times[dated]).astype(float)


def _direction(times: NDArray[Any]) -> int:
    """1 if they never fall, -1 if they only fall, and otherwise 0."""
    steps = _steps(times)[1]
    return 1 if (steps >= 0).all() else -1 if (steps <= 0).all() else 0


def ambiguous_dates(table: Columns, clock: int) -> InputError:
    return InputError(
        f"In {table.name}, {table.first_value(clock)!r} in column {table.title(clock)!r} could "
        f"have the day or the month first. {GIVE_FORMAT}"
    )


def unreadable_date(table: Columns, row: int, clock: int) -> InputError:
    return table.fault(row, clock, f"which is not a date like the others. {GIVE_FORMAT}")


def timeline(
    table: Columns, clock: int | None, order: str | None, date_format: str | None, series: bool
) -> Timeline:
    """Oldest first if the dates run one way. Sorting moves rows far, so it must be asked for.

    Args:
        clock: The column of dates, or of numbers that stand for them.
        series: Each row is compared with the one before, so a wrong order is an error.
    """
    rows = np.arange(len(table))
    if clock is None:
        if order == "date":
            raise InputError(f"{table.name} has no dates to sort by. Name a column with --date.")
        return Timeline(rows)
    title, strict = table.title(clock), order == "date" or (series and order is None)
    if date_format or table.kind(clock) == "date":
        readings, unread = table.dates(clock, date_format)
        if len(unread) and (strict or date_format):
            raise unreadable_date(table, unread[0], clock)
        if len(unread):
            table.notes.append(f"Cells of {title} that are not dates: {len(unread):,}.")
    elif table.kind(clock) == "number":
        readings = table.numbers([clock])  # type: ignore[assignment]
    else:
        raise table.fault(0, clock, f"which is not a known form of date. {GIVE_FORMAT}")

    # Where days and months cannot be told apart, the order may still be plain.
    directions = {_direction(times) for times in readings}
    if order != "file" and (
        directions == {1, -1} or (len(readings) > 1 and strict and 0 in directions)
    ):
        raise ambiguous_dates(table, clock)
    times = max(readings, key=lambda times: abs(_direction(times)))
    shown = times if len(readings) == 1 else table.text(clock).to_numpy()
    direction, (dated, steps) = _direction(times), _steps(times)
    if order == "file" and direction != 1:
        table.notes.append(f"Played in file order, which is not that of {title}.")
    elif direction == -1:
        rows = rows[::-1]
        table.notes.append(f"The newest {title} comes first, so the rows are played last to first.")
    elif direction == 0 and order == "date":
        if (undated := np.isnan(times)).any():
            raise table.fault(int(undated.argmax()), clock, "so the rows cannot be sorted.")
        rows = np.argsort(times, kind="stable")
        table.notes.append(f"The rows are sorted by {title}.")
    elif direction == 0:
        falling = (steps < 0).sum() > 3 * (steps > 0).sum()
        stray = dated[np.argmax(steps > 0 if falling else steps < 0)]
        if series or falling:
            raise table.fault(stray, clock, f"which is out of order. {CHOOSE_ORDER}")
        table.notes.append(
            f"Played in file order, though {title} goes back at row {stray + 1:,}; "
            "order=date sorts the rows."
        )
    if series and order != "file":
        _check_spacing(table, clock, times, rows, known=len(readings) == 1)
    return Timeline(rows, shown)


def _check_spacing(
    table: Columns, clock: int, times: NDArray[Any], rows: NDArray[np.intp], known: bool
) -> None:
    dated, steps = _steps(times[rows])
    if (steps == 0).any():
        raise table.fault(
            rows[dated[np.argmax(steps == 0)]],
            clock,
            "as another row does. A series has one row for each date; "
            "--order file (in Python, order=) plays the rows as they are.",
        )
    if known and len(steps) and (gaps := np.sum(steps > 1.5 * np.median(steps))):
        table.notes.append(f"Gaps in {table.title(clock)}, each taken as one step: {gaps:,}.")
