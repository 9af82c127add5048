"""Keeps compiled code on disk, in a folder named after the sources that it was compiled from.

Numba's own cache looks only at the file of the outermost function, so it would go on serving old
code after a function that it calls had changed.
"""

import contextlib
import hashlib
import importlib.util
import logging
import os
import pickle
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import numpy as np
import platformdirs
from numba.core import caching, compiler, serialize
from numba.core.compiler_lock import global_compiler_lock

from onlinegym.compiler.objects import USER_CODE
from onlinegym.described import is_built_in

COMPILED_PACKAGES = (
    "compiler",
    "domains",
    "losses",
    "data",
    "adversaries",
    "game",
    "measures",
    "envs",
    "agents",
    "reproduction",
)
log = logging.getLogger("onlinegym.compiler")


def _source_digest() -> str:
    digest = hashlib.sha256()
    files = sorted(Path(__file__).parent.parent.glob("*.py"))
    for name in COMPILED_PACKAGES:
        spec = importlib.util.find_spec(f"onlinegym.{name}")
        assert spec is not None
        assert spec.origin is not None
        files += sorted(Path(spec.origin).parent.rglob("*.py"))
    for file in files:
        digest.update(file.read_bytes())
    return digest.hexdigest()[:20]


SOURCE_DIGEST = _source_digest()
_BUILD = f"{SOURCE_DIGEST} {sys.version_info[:3]} {numba.__version__} {np.__version__}"
BUILD_DIGEST = hashlib.sha256(_BUILD.encode()).hexdigest()[:20]


def wait_for_compiler() -> None:
    """Return once no thread is compiling, or loading what was compiled."""
    with global_compiler_lock:
        pass


class DiskCache(caching.NullCache):
    """A file for each signature, so processes that compile at the same time share no index.

    Users' code is never kept: nothing can tell when all that it depends on is unchanged.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function

    def _file(self, signature: Any, codegen: Any) -> Path | None:
        name = f"{self.function.__module__}.{self.function.__qualname__}"
        key = repr((name, signature, codegen.magic_tuple(), numba.config.BOUNDSCHECK))
        if USER_CODE in key or not is_built_in(self.function):
            return None
        root = os.environ.get("ONLINEGYM_CACHE") or platformdirs.user_cache_dir("onlinegym")
        return Path(root, BUILD_DIGEST, hashlib.sha256(key.encode()).hexdigest()[:32])

    def load_overload(self, signature: Any, context: Any) -> Any:
        file = self._file(signature, context.codegen())
        if file is not None:
            with contextlib.suppress(OSError, EOFError, pickle.UnpicklingError):
                payload = pickle.loads(file.read_bytes())
                context.refresh()
                return compiler.CompileResult._rebuild(context, *payload)
        log.info("Compiling %s", self.function.__qualname__)
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        file = self._file(signature, result.codegen)
        # After an edit under a running process, its code may match neither version.
        if file is None or result.library.has_dynamic_globals:
            return
        with contextlib.suppress(OSError):  # a read-only home costs time, not correctness
            if _source_digest() == SOURCE_DIGEST:
                file.parent.mkdir(parents=True, exist_ok=True)
                with tempfile.NamedTemporaryFile(dir=file.parent, delete=False) as partial:
                    partial.write(serialize.dumps(result._reduce()))
                os.replace(partial.name, file)
