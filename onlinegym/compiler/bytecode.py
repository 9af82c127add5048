"""What a function reads and assigns, from its bytecode."""

import dis
import functools
import itertools
from collections.abc import Callable, Iterator
from types import CodeType, ModuleType
from typing import Any

import numpy as np

from onlinegym.described import is_built_in


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _instructions(constant)


@functools.cache
def _names(function: Callable[..., Any], *operations: str) -> tuple[str, ...]:
    steps = _instructions(function.__code__)
    return tuple(sorted({step.argval for step in steps if step.opname in operations}))


def attributes_read(function: Callable[..., Any]) -> tuple[str, ...]:
    return _names(function, "LOAD_ATTR", "LOAD_METHOD")


def globals_read(function: Callable[..., Any]) -> tuple[str, ...]:
    return _names(function, "LOAD_GLOBAL", "LOAD_NAME")


def attributes_assigned(function: Callable[..., Any]) -> tuple[str, ...]:
    return _names(function, "STORE_ATTR")


def has_sum(function: Callable[..., Any]) -> bool:
    """Whether it adds to a local variable, or has NumPy add things up."""
    pairs = itertools.pairwise(_instructions(function.__code__))
    adds = any(a.argrepr in ("+=", "-=") and "STORE_FAST" in b.opname for a, b in pairs)
    return adds or not {"sum", "mean"}.isdisjoint(attributes_read(function))


def imports(function: Callable[..., Any]) -> Iterator[tuple[str, Any, int]]:
    """For each import statement: the module, the names taken from it, and its leading dots."""
    steps = [step for step in _instructions(function.__code__) if step.opname != "EXTENDED_ARG"]
    for level, names, step in zip(steps, steps[1:], steps[2:], strict=False):
        if step.opname == "IMPORT_NAME":
            yield step.argval, names.argval, level.argval


def frozen_values(function: Callable[..., Any], seen: tuple[Any, ...] = ()) -> tuple[Any, ...]:
    """All that a user's function reads from outside, also through modules and the kernels it calls.

    Numba freezes these when it compiles, so compiled code is good only while they stay the same.
    Any of those kernels that has gone stale is renewed on the way.
    """
    pending: list[Any] = [function.__globals__.get(name) for name in globals_read(function)]
    pending += [cell.cell_contents for cell in function.__closure__ or ()]
    frozen: list[Any] = []
    modules = set()
    for value in pending:
        if isinstance(value, ModuleType):
            if value not in modules:
                modules.add(value)
                pending += [vars(value).get(name) for name in attributes_read(function)]
        elif isinstance(value, np.ndarray):
            frozen.append((value.shape, value.tobytes()))
        elif isinstance(value, int | float | str | tuple | np.generic):
            frozen.append(repr(value))
        elif hasattr(value, "renew") and not is_built_in(value) and value not in seen:
            frozen.append((value, value.renew((*seen, value))))
        elif hasattr(value, "py_func"):  # one of Numba's own
            frozen.append(value)
    return tuple(frozen)
