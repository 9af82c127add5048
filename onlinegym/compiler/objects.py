"""Describes a plain Python object to Numba: its attributes as fields, its methods as they are."""

import functools
import hashlib
import itertools
from collections.abc import Callable, Iterable, Iterator
from types import FunctionType
from typing import Any, TypeVar

import numba
import numpy as np
from numba.core import types

from onlinegym.compiler.bytecode import attributes_assigned, attributes_read, frozen_values
from onlinegym.compiler.lanes import LANES, LANES_DTYPE, LaneValues
from onlinegym.described import is_built_in, parameters_of

Function = TypeVar("Function", bound=Callable[..., Any])

# These run in Python, before the object is handed to compiled code.
SET_UP_METHODS = ("__init__", "queries_for", "reset", "guarantees")
FIELD_VALUES = (int, float, np.number, np.bool_, np.ndarray, np.random.Generator)
_USUAL_TYPES = {bool: types.boolean, int: types.int64, float: types.float64, LaneValues: LANES}
KEPT_RECORD = "_record_"
BOOKKEEPING = {"_numba_type_", KEPT_RECORD, "_arguments", "_as_made"}


class Compilable:
    """An object that compiled code can use, if its class sets `compiled = True`.

    Its numbers, arrays, generators and `Compilable` parts become fields, and its methods compile
    when first called. A subclass that adds or overrides a method must set `compiled` again.
    """

    compiled = False

    @functools.cached_property
    def _numba_type_(self) -> "ObjectType | None":
        typ = _object_type(self)
        if typ is not None and typ.frozen:
            vars(self).setdefault(KEPT_RECORD, bytearray(typ.most_bytes()))
        return typ

    def _forget_type(self) -> None:
        """Call this after Python code has given an attribute another type."""
        vars(self).pop("_numba_type_", None)
        for value in vars(self).values():
            if isinstance(value, Compilable) and not value._immutable:
                value._forget_type()

    _immutable = False
    _in_lanes = False  # its play compiles for lanes, and gives each what it would get alone
    _frozen = False  # assignment is refused, so compiled calls may share one copy of its fields

    def __getstate__(self) -> dict[str, Any]:
        return {
            name: value
            for name, value in vars(self).items()
            if name not in ("_numba_type_", KEPT_RECORD)
        }


def python_only(method: Function) -> Function:
    """Mark a method that runs between compiled calls, so what it assigns is constant within one."""
    vars(method)["python_only"] = True
    return method


def is_compilable(value: Compilable) -> bool:
    return value._numba_type_ is not None


class ObjectType(types.Type):
    """Classes with the same methods and fields share a type, and so their compiled code."""

    def __init__(
        self,
        name: str,
        methods: dict[str, Any],
        fields: dict[str, Any],
        assigned: frozenset[str],
        frozen: bool,
    ) -> None:
        self.methods, self.fields, self.assigned = methods, fields, assigned
        self.frozen = frozen
        super().__init__(name)

    def most_bytes(self) -> int:
        """Of its record. An array takes five words and two an axis, and anything else one."""
        return 8 * (1 + sum(5 + 2 * getattr(field, "ndim", 0) for field in self.fields.values()))

    def __reduce__(self) -> tuple[Any, ...]:
        # Cached code is loaded only for types that this process has already described.
        return _type_named, (self.name,)


USER_CODE = "user-code"
_types: dict[Any, ObjectType] = {}
_serial_numbers = itertools.count()


def _type_named(name: str) -> ObjectType:
    return next(known for known in list(_types.values()) if known.name == name)


def source_of(member: Any) -> Callable[..., Any]:
    """The function that compiled code runs for a method or property."""
    function: Any = member.fget if isinstance(member, property) else member
    return getattr(function, "compiled_source", function)


def _methods_in(owner: type) -> dict[str, Any]:
    return {
        name: member
        for name, member in vars(owner).items()
        if isinstance(member, FunctionType | property)
        and name not in SET_UP_METHODS
        and not name.startswith("__")
        and not hasattr(member, "python_only")
    }


def _attributes_read(members: Iterable[Any]) -> set[str]:
    functions = [member for member in members if isinstance(member, FunctionType | property)]
    return {name for function in functions for name in attributes_read(source_of(function))}


class _Class:
    """What is the same for every instance of a class."""

    def __init__(self, cls: type) -> None:
        self.methods: dict[str, Any] = {}
        self.constants: set[str] = set()
        self.opted_in = True
        in_set_up: set[str] = set()
        for owner in reversed(cls.__mro__[:-1]):
            added = _methods_in(owner)
            self.methods |= added
            self.constants |= {n for n, v in vars(owner).items() if isinstance(v, FIELD_VALUES)}
            self.opted_in = "compiled" in vars(owner) or (self.opted_in and not added)
            in_set_up |= _attributes_read(vars(owner).get(name) for name in SET_UP_METHODS)
        # Private helpers of the set-up may assign anything without making it change in play.
        while helpers := {
            name
            for name in in_set_up - _attributes_read(self.methods.values())
            if name.startswith("_") and name in self.methods
        }:
            in_set_up |= _attributes_read(self.methods.pop(name) for name in helpers)
        self.sources = tuple(source_of(member) for member in self.methods.values())
        self.user_sources = [source for source in self.sources if not is_built_in(source)]
        self.assigned = frozenset(n for source in self.sources for n in attributes_assigned(source))
        read = _attributes_read(self.methods.values())
        # An argument that only the set-up reads would force a compilation for each of its types.
        arguments = set(parameters_of(cls))
        self.left_out = (arguments | self.constants) - read - self.assigned | BOOKKEEPING


_describe_class: Any = functools.cache(_Class)
forget_classes = _describe_class.cache_clear


def opts_in(instance: Compilable) -> bool:
    """Whether the object asks to be compiled. Its parts may still prevent that."""
    cls = _describe_class(type(instance))
    return bool(
        instance.compiled and cls.opted_in and vars(instance).keys().isdisjoint(cls.methods)
    )


def _changing_parts(instance: Compilable, fields: dict[str, Any]) -> Iterator[int]:
    for name, field in fields.items():
        if type(field) is ObjectType and not getattr(instance, name)._immutable:
            part = getattr(instance, name)
            yield from [id(part)] if field.assigned else []
            yield from _changing_parts(part, field.fields)


def attributes_in_play(instance: Compilable) -> list[tuple[str, Any]]:
    cls = _describe_class(type(instance))
    names = sorted((vars(instance).keys() | cls.constants) - cls.left_out)
    return [(name, getattr(instance, name)) for name in names]


def _object_type(instance: Compilable) -> ObjectType | None:
    cls = _describe_class(type(instance))
    if not opts_in(instance):
        return None
    fields = {}
    for name, value in attributes_in_play(instance):
        if type(value) in _USUAL_TYPES:
            fields[name] = _USUAL_TYPES[type(value)]
        elif isinstance(value, np.ndarray):
            if value.dtype.kind in "biuf" or value.dtype == LANES_DTYPE:
                fields[name] = _array_type(value)
        elif isinstance(value, Compilable):
            fields[name] = value._numba_type_
            if fields[name] is None:
                return None
        elif isinstance(value, FIELD_VALUES):
            fields[name] = numba.typeof(value)
    counters = list(_changing_parts(instance, fields))
    if len(set(counters)) < len(counters):  # each path to such a part would get a copy of it
        return None
    frozen = tuple(map(frozen_values, cls.user_sources))
    key = (cls.sources, tuple(fields), tuple(map(id, fields.values())), frozen)  # types hash slowly
    if key not in _types:
        sources = [f"{source.__module__}.{source.__qualname__}" for source in cls.sources]
        digest = hashlib.sha256(repr((sources, fields)).encode()).hexdigest()[:16]
        if cls.user_sources or USER_CODE in repr(fields):
            digest = f"{USER_CODE}-{next(_serial_numbers)}"
        assigned = cls.assigned.intersection(fields)
        plain = all(
            isinstance(f, types.Number | types.Boolean | types.Array) for f in fields.values()
        )
        kept = instance._frozen and plain and not assigned
        _types.setdefault(key, ObjectType(f"Object({digest})", cls.methods, fields, assigned, kept))
    return _types[key]


_array_types: dict[tuple[Any, ...], Any] = {}


def _array_type(array: np.ndarray) -> Any:
    """`numba.typeof`, remembered: a Python adversary makes new arrays every round."""
    key = (array.dtype, array.ndim, array.flags.c_contiguous, array.flags.writeable)
    if key not in _array_types:
        layout = "C" if array.flags.c_contiguous else "A"
        lanes = array.dtype == LANES_DTYPE
        typ = types.Array(LANES, array.ndim, layout) if lanes else numba.typeof(array)
        _array_types[key] = typ.copy(layout=layout)
    return _array_types[key]
