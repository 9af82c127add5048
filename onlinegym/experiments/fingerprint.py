"""A digest of all that can change a run's numbers: settings, data, and the code that it reaches.

Users' code is followed from function to function rather than read as a file, so that a new agent
or a comment in the same file leaves the others' results standing.
"""

import contextlib
import copyreg
import functools
import hashlib
import random
from collections.abc import Iterator, Mapping
from pathlib import PurePath
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from onlinegym.adversaries import Adversary, Replay
from onlinegym.compiler.bytecode import attributes_read, globals_read, imports
from onlinegym.compiler.cache import BUILD_DIGEST
from onlinegym.described import Described, arguments_of, is_built_in
from onlinegym.domains import GameDomain
from onlinegym.experiments.contest import Contest
from onlinegym.experiments.ownership import is_users, library_version, packages_of
from onlinegym.losses import Loss

ATOMS = (type(None), bool, int, float, complex, str, bytes, np.generic, np.dtype, PurePath)
METHODS = (FunctionType, staticmethod, classmethod, functools.partialmethod)
LOOKUPS_BY_NAME = {"globals", "eval", "exec", "modules", "import_module", "__subclasses__"}


class _Digests:
    def __init__(self, own: set[str]) -> None:
        self._own = own
        self._known: dict[int, tuple[bytes, Any]] = {}

    def of(self, value: Any) -> bytes:
        if isinstance(value, ATOMS):
            return hashlib.sha256(repr(value).encode(errors="backslashreplace")).digest()
        if id(value) not in self._known:
            self._known[id(value)] = b"a cycle", value  # which also keeps the id in use
            digest = hashlib.sha256(type(value).__name__.encode())
            for piece in self._pieces(value):
                digest.update(piece)
            self._known[id(value)] = digest.digest(), value
        return self._known[id(value)][0]

    def _pieces(self, value: Any) -> Iterator[Any]:
        if isinstance(value, np.ndarray) and not value.dtype.hasobject:
            yield self.of((value.dtype, value.shape, getattr(value, "mask", None)))
            yield np.ascontiguousarray(value).reshape(-1).view(np.uint8)
        elif isinstance(value, set | frozenset):
            yield from sorted(self.of(item) for item in sorted(value, key=repr))
        else:
            yield from map(self.of, self._parts(value))

    def _parts(self, value: Any) -> Any:
        if type(value) in (list, tuple):
            return value
        if type(value) is dict:
            return list(value.items())
        if value is np.random.mtrand._rand or value is random._inst:
            return ()  # unseeded, and held by library objects that are given another to draw from
        if isinstance(value, CodeType):
            return value.co_code, value.co_consts, value.co_names, value.co_exceptiontable
        if isinstance(value, ModuleType | type):
            return self._namespace(value)
        if isinstance(value, FunctionType):
            return self._function(vars(value).get("compiled_source", value))
        if isinstance(value, MethodType):
            return value.__func__, value.__self__
        if isinstance(value, property):
            return value.fget, value.fset
        if isinstance(value, functools.cached_property):
            return (value.func,)
        if is_built_in(type(value)) and (parts := _built_in(value)):
            return type(value), *parts
        ours = isinstance(value, functools.partial) or is_users(type(value).__module__, self._own)
        if isinstance(value, classmethod | staticmethod) or (callable(value) and not ours):
            with contextlib.suppress(AttributeError):  # a cache or a compiler, with its own state
                return type(value), value.__wrapped__
        return type(value), _state(value)

    def _namespace(self, value: Any) -> Any:
        module = value.__name__ if isinstance(value, ModuleType) else value.__module__
        if not is_users(module, self._own):
            return module, value.__name__, library_version(module)
        members = {
            name: member
            for name, member in vars(value).items()
            if isinstance(member, METHODS) or not name.startswith(("__", "_abc_"))
        }
        return type(value), getattr(value, "__bases__", ()), members

    def _function(self, function: FunctionType) -> Any:
        cells = []
        for cell in function.__closure__ or ():
            with contextlib.suppress(ValueError):  # it is empty
                cells.append(cell.cell_contents)
        module, name = function.__globals__.get("__name__"), function.__code__.co_qualname
        if not is_users(module, self._own):
            return module, name, library_version(module), cells
        names = globals_read(function)
        read = [function.__globals__.get(name) for name in names]
        if not LOOKUPS_BY_NAME.isdisjoint(names + attributes_read(function)):
            read += [value for n, value in function.__globals__.items() if not n.startswith("_")]
        defaults = function.__defaults__, function.__kwdefaults__
        return function.__code__, defaults, vars(function), cells, read, self._imported(function)

    def _imported(self, function: FunctionType) -> list[Any]:
        """What a function takes from users' modules that it imports only when it runs."""
        taken = []
        for module, names, level in imports(function):
            with contextlib.suppress(Exception):  # it will fail in play too
                if level or is_users(module, self._own):
                    found = __import__(module, function.__globals__, None, names, level)
                    taken += [getattr(found, name) for name in names] if names else [found]
        return taken


def _built_in(value: Any) -> tuple[Any, ...]:
    """What defines one of our own objects, without its caches and working space."""
    if isinstance(value, Adversary):
        stream = (value._parts, value.first) if isinstance(value, Replay) else arguments_of(value)
        return stream, value.domain, value.horizon, value.constants, value.feedback
    if isinstance(value, Described):
        return (arguments_of(value),)
    if isinstance(value, Loss):
        return value._arrays(), value._settings(), len(value)
    if isinstance(value, GameDomain):
        return repr(value), vars(value).get("inner")
    return ()


def _state(value: Any) -> Any:
    """What pickling would keep. A file or a lock has nothing, and holds no number either."""
    if isinstance(value, np.ndarray):
        return value.tolist()
    with contextlib.suppress(Exception):
        if hasattr(value, "__dlpack__"):  # a tensor, which pickles with its address
            return np.from_dlpack(value)
    with contextlib.suppress(Exception):
        reducer = copyreg.dispatch_table.get(type(value))
        reduced = reducer(value) if reducer else value.__reduce_ex__(4)
        if isinstance(reduced, str):
            return reduced
        return [list(part) if isinstance(part, Iterator) else part for part in reduced]
    return dict(value) if isinstance(value, Mapping) else getattr(value, "__dict__", None)


def fingerprint(value: Any) -> str:
    return _Digests(packages_of([value])).of(value).hex()[:24]


def rules_of(contest: Contest) -> str:
    """The fingerprint of how a contest is played and measured."""
    rules = contest.withheld, contest.queries, contest.checks_guarantees, contest.practice
    return fingerprint((BUILD_DIGEST, contest.measures, rules))
