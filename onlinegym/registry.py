"""Finds agents and adversaries by name: built in, registered, or offered by installed packages."""

import contextlib
import importlib
import warnings
from collections.abc import Iterator
from importlib.metadata import EntryPoint, entry_points

from onlinegym.errors import InputError, describe, unknown

# Built-in names that a user may well choose too. Then the name means the user's class.
YIELDING = ("auto", "savedlosses")


def _key(name: str) -> str:
    return name.lower().replace("-", "").replace("_", "")


class Registry:
    """Classes by name. Lookups ignore case, hyphens and underscores.

    Args:
        kind: What the classes are, for messages.
        package: Holds the built-in classes, and names the entry-point group for others.
    """

    def __init__(self, kind: str, package: str) -> None:
        self.kind, self.package = kind, package
        self._classes: dict[str, tuple[str, type]] = {}

    def add(self, cls: type, name: str | None = None) -> None:
        name = name or cls.__name__
        if not cls.__module__.startswith(self.package):
            importlib.import_module(self.package)
        _, earlier = self._classes.get(_key(name), (name, cls))
        built_in = earlier is not cls and earlier.__module__.startswith(self.package)
        if built_in and _key(name) not in YIELDING:
            raise InputError(f"{name} is the name of a built-in {self.kind}; rename your class.")
        # The same module is a notebook cell that was run again.
        if not built_in and earlier.__module__ != cls.__module__:
            warnings.warn(
                f"{cls.__module__}.{name} replaces the {self.kind} {earlier.__module__}.{name}.",
                stacklevel=3,
            )
        self._classes[_key(name)] = (name, cls)

    @contextlib.contextmanager
    def additions(self) -> Iterator[list[str]]:
        """When the block ends, the list holds the names that were registered in it."""
        importlib.import_module(self.package)
        before, added = dict(self._classes), list[str]()
        yield added
        added += [entry[0] for key, entry in self._classes.items() if entry != before.get(key)]

    def offered(self) -> list[EntryPoint]:
        return list(entry_points(group=self.package))

    def names(self) -> list[str]:
        importlib.import_module(self.package)
        offered = {_key(point.name): point.name for point in self.offered()}
        known = {key: name for key, (name, _) in self._classes.items()}
        return list((known | offered | known).values())

    def __contains__(self, name: str) -> bool:
        return _key(name) in map(_key, self.names())

    def get(self, name: str) -> type:
        importlib.import_module(self.package)
        _, known = self._classes.get(_key(name), (name, None))
        yields = _key(name) in YIELDING and known and known.__module__.startswith(self.package)
        offers = self.offered() if known is None or yields else ()
        point = next((p for p in offers if _key(p.name) == _key(name)), None)
        if point is None and known is None:
            raise unknown(self.kind, name, self.names())
        if point is not None:
            try:
                self.add(point.load(), point.name)
            except Exception as error:
                message = f"The {self.kind} {point.name} ({point.value}) cannot be loaded"
                raise InputError(f"{message}: {describe(error)}") from error
        return self._classes[_key(name)][1]


AGENTS = Registry("agent", "onlinegym.agents")
ADVERSARIES = Registry("adversary", "onlinegym.adversaries")

# By name, so that their Gymnasium ids can be registered without importing them.
BUILT_IN_ADVERSARIES = (
    "DriftingLeastSquares",
    "SparseQuadratics",
    "BoundedSmooth",
    "Replay",
    "Table",
    "SavedLosses",
    "RandomSigns",
    "PhasedSigns",
    "Contrarian",
    "DriftingClassification",
    "SwitchingExperts",
    "Market",
    "MovingTarget",
    "Reddi",
)
