"""The guarantee that a search tests, made afresh for each game."""

import copy
import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from onlinegym.errors import InputError, unknown
from onlinegym.measures import Guarantee
from onlinegym.search.families import plain

# Given a way to ask for the agent's own guarantees, one that has watched no game yet.
Source = Callable[[Callable[[], Sequence[Guarantee]]], Guarantee]


def matching(part: str, names: Sequence[str]) -> list[str]:
    """The name that is `part`, or else those that contain it, whatever the case and punctuation."""
    found = [name for name in names if plain(part) == plain(name)]
    found = found or [name for name in names if plain(part) in plain(name)]
    if not found:
        raise unknown("guarantee", part, names)
    return found


def own(name: str, reading: Mapping[str, Any]) -> Source:
    def source(stated: Callable[[], Sequence[Guarantee]]) -> Guarantee:
        guarantee = next((g for g in stated() if g.name == name), None)
        if guarantee is None:
            raise InputError(f"The agent does not state {name!r} in this game.")
        return _read(guarantee, reading) if reading else guarantee

    return source


def _read(guarantee: Guarantee, reading: Mapping[str, Any]) -> Guarantee:
    restate = getattr(guarantee, "restate", None)
    if restate is None:
        raise InputError(f"The guarantee {guarantee.name!r} takes no settings.")
    settings = inspect.signature(restate).parameters
    for name in reading.keys() - settings.keys():
        raise unknown(f"setting of {guarantee.name}", name, settings)
    return restate(**reading)


@contextmanager
def borrowed(guarantee: Guarantee) -> Iterator[Source]:
    """A user's guarantee, whose watcher is rewound before each game and at the end.

    It is rewound in place because the bound is usually a closure over that very watcher.
    """
    if guarantee.watcher is None:
        yield lambda stated: guarantee
        return
    state, copied = vars(guarantee.watcher), dict[int, Any]()
    original = dict(state)
    copy.deepcopy(original, copied)
    if inspect.isfunction(guarantee.bound):
        outside = inspect.getclosurevars(guarantee.bound)
        for name, value in {**outside.globals, **outside.nonlocals}.items():
            if id(value) in copied:
                raise InputError(
                    f"The bound of {guarantee.name!r} shares `{name}` with its watcher, so it "
                    "cannot start afresh for each game. Have it read the watcher's attribute."
                )

    def rewind(to: dict[str, Any]) -> Guarantee:
        state.clear()
        state.update(to)
        return guarantee

    try:
        yield lambda stated: rewind(copy.deepcopy(original))
    finally:
        rewind(original)
