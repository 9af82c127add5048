"""Lays like objects side by side, as one object whose floats are lanes."""

import copy
from collections.abc import Hashable, Sequence
from typing import Any, TypeVar

import numpy as np

from onlinegym.arguments import Array
from onlinegym.compiler.lanes import LANES_DTYPE, WIDTH, LaneValues
from onlinegym.compiler.memory import aligned_empty
from onlinegym.compiler.objects import FIELD_VALUES, Compilable, attributes_in_play
from onlinegym.described import is_built_in

Part = TypeVar("Part", bound=Compilable)


def empty_lanes(*shape: int) -> Any:
    return aligned_empty(*shape, dtype=LANES_DTYPE)  # compiled code assumes the alignment


def by_lane(lanes: Any) -> Array:
    """A view whose first axis is the lane."""
    return lanes["lanes"].transpose(-1, *range(lanes.ndim))


def likeness(part: Compilable) -> Hashable | None:
    """Objects of one likeness differ only in their floats. With None, it can join no bundle."""
    if not (part._in_lanes and is_built_in(type(part))):
        return None
    if part._immutable:
        return id(part)
    traits: list[Hashable] = [type(part)]
    for _, value in attributes_in_play(part):
        if isinstance(value, Compilable):
            traits.append(likeness(value))
            if traits[-1] is None:
                return None
        elif isinstance(value, np.ndarray):
            traits.append(value.shape)
        elif isinstance(value, FIELD_VALUES):
            traits.append("lanes" if isinstance(value, float) else repr(value))
    return tuple(traits)


def bundle(parts: Sequence[Part]) -> Part:
    """Of up to WIDTH objects of one likeness, which are left as they are."""
    if parts[0]._immutable:
        return parts[0]
    together, parts = copy.copy(parts[0]), [*parts, *[parts[0]] * (WIDTH - len(parts))]
    for name, first in attributes_in_play(parts[0]):
        values = [getattr(part, name) for part in parts]
        if isinstance(first, Compilable):
            vars(together)[name] = bundle(values)
        elif isinstance(first, np.ndarray):
            vars(together)[name] = lanes = empty_lanes(*first.shape)
            by_lane(lanes)[...] = values
        elif isinstance(first, float):
            vars(together)[name] = LaneValues(values)
    return together


def unbundle(together: Part, parts: Sequence[Part]) -> None:
    """Give each object the state that its lane has reached."""
    for name, value in () if together._immutable else attributes_in_play(together):
        if isinstance(value, Compilable):
            unbundle(value, [getattr(part, name) for part in parts])
        elif isinstance(value, np.ndarray):
            for part, lane in zip(parts, by_lane(value), strict=False):
                getattr(part, name)[...] = lane
        elif isinstance(value, tuple | int):
            for lane, part in enumerate(parts):
                vars(part)[name] = value[lane] if isinstance(value, tuple) else value
