"""Decides the task and each column's part in it, from the header and the first values."""

from typing import NamedTuple

from onlinegym.data.columns import Columns
from onlinegym.data.request import Request
from onlinegym.errors import InputError


class Roles(NamedTuple):
    """Columns by their places in the header."""

    task: str
    target: int | None
    features: list[int]
    clock: int | None


def _index(table: Columns, name: str) -> int:
    """An array's columns are named 0, 1, ..., and may be counted from the end."""
    if name.startswith("-") and name[1:].isdecimal() and name not in table.header:
        name = str(len(table.header) + int(name)) if "0" in table.header else name
    return table.index_of(name)


def _clock(table: Columns, request: Request, free: list[int]) -> int | None:
    if request.date is not None:
        return _index(table, request.date)
    clocks = [i for i in free if table.kind(i) == "date"]
    if request.date_format is not None:
        clocks = clocks or [i for i in free if table.has_time_name(i)]
        if not clocks:
            raise InputError(f"Name the column of dates in {table.name}, with --date or date=.")
    return next(iter(clocks), None)


def _only_series(table: Columns, request: Request, free: list[int]) -> int:
    named = [i for i in free if table.header[i] and table.kind(i) != "empty"]
    series = named if len(named) == 1 else [i for i in named if not table.has_time_name(i)]
    if len(series) == 1 and request.task != "experts":
        return series[0]
    losses = ", or --values losses if the columns are losses" * (request.task == "experts")
    raise InputError(
        f"Name the column of {table.name} to predict, with --target (in Python, target=){losses}. "
        f"Choices: {', '.join(table.header[i] for i in named[:40]) or 'none'}."
    )


def _task(table: Columns, request: Request, target: int, others: list[int], libsvm: bool) -> str:
    if table.kind(target) == "text" or (libsvm and table.first_value(target) in ("-1", "0", "1")):
        return "classification"
    # A year or a count is a feature, unless it was plainly not meant as one.
    unnamed_target = request.target is None and table.label is None
    alone = all(
        not table.header[i] or (table.has_time_name(i) and table.kind(i) != "number")
        for i in others
    )
    return "forecast" if request.features is None and (alone or unnamed_target) else "regression"


def assign_roles(table: Columns, request: Request, libsvm: bool) -> Roles:
    name = request.target or table.label
    target = None if name is None else _index(table, name)
    listed = list(dict.fromkeys(_index(table, name) for name in request.features or ()))
    if target in listed:
        raise InputError(f"The target {name!r} cannot also be a feature.")
    free = [i for i in range(len(table.header)) if i != target]
    clock = _clock(table, request, free)
    free = [i for i in free if i != clock and i not in listed]
    if target is None and request.values is None:
        free.remove(target := _only_series(table, request, free))
    if target is not None and target == clock:
        raise InputError(f"The target {name!r} cannot also be the date.")
    task = request.task
    if task is None:
        assert target is not None
        task = _task(table, request, target, free, libsvm)

    if task not in ("regression", "classification"):
        # Nobody means a year or a row number as an expert or an asset.
        counters = [i for i in free if table.has_time_name(i) and table.kind(i) == "number"]
        counters = [i for i in counters if table.header[i] not in ("T", "ID", "DS")]  # tickers
        free = [i for i in free if i not in counters]
        if clock is None and len(counters) == 1:
            clock = counters.pop()
        _note(table, "Left out, as a time or a count", counters)
    if request.features is not None:
        return Roles(task, target, listed, clock)
    if task == "forecast":
        _note(table, "Left out, unless listed as features", [i for i in free if table.header[i]])
        return Roles(task, target, [], clock)
    kinds = ("number", "text") if request.categories and task != "experts" else ("number",)
    used = {i: None for i in free if table.header[i] and table.kind(i) in kinds}
    unused = [i for i in free if i not in used]
    _note(table, "Left out, as not numeric or not named", unused)
    if task in ("regression", "classification") and any(table.kind(i) == "text" for i in unused):
        table.notes[-1] += " Text that is listed among the features is used as categories."
    return Roles(task, target, list(used), clock)


def listing(names: list[str], most: int = 12) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def _note(table: Columns, reason: str, indices: list[int]) -> None:
    if indices:
        table.notes.append(f"{reason}: {listing([table.title(i) for i in indices], 40)}.")
