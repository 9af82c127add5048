"""Tells users' code from libraries, which are known by their version and are on every worker."""

import sys
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any


def _package(module: str | None) -> str:
    return (module or "").partition(".")[0]


def packages_of(parties: Iterable[Any]) -> set[str]:
    """Those that define these agents or adversaries. Installed or not, they are plug-ins."""
    return {_package(cls.__module__) for party in parties for cls in type(party).__mro__}


def is_installed(file: str) -> bool:
    return not {"site-packages", "dist-packages"}.isdisjoint(Path(file).parts)


def is_users(module: str | None, own: Collection[str]) -> bool:
    package = _package(module)
    if package == "onlinegym" or package in sys.stdlib_module_names:
        return False
    found = vars(sys.modules.get(module or "") or sys.modules.get(package) or Path)
    place = found.get("__file__") or next(iter(found.get("__path__", ())), "")
    return package in own or package == "__main__" or not is_installed(place)


def library_version(module: str | None) -> str:
    return str(vars(sys.modules.get(_package(module)) or Path).get("__version__"))
