"""Loads users' Python files, so that what they register can be named."""

import contextlib
import importlib.util
import sys
from collections.abc import Iterable
from pathlib import Path

from onlinegym.errors import InputError, describe


def load_plugins(paths: Iterable[Path] | None) -> None:
    for path in dict.fromkeys(path.resolve() for path in paths or ()):
        # A name of its own keeps a file called agents.py or random.py from hiding a real module.
        name = f"onlinegym_plugin_{path.stem.replace('.', '_')}"
        while name in sys.modules and sys.modules[name].__file__ != str(path):
            name += "_"
        spec = importlib.util.spec_from_file_location(name, path)
        if not path.is_file():
            raise InputError(f"There is no plug-in file {path}.")
        if spec is None:
            raise InputError(f"The plug-in {path} is not a Python file.")
        module = sys.modules[name] = importlib.util.module_from_spec(spec)
        sys.path.append(str(path.parent))  # for the modules beside it
        try:
            with contextlib.redirect_stdout(sys.stderr):
                # From the source: cached bytecode can miss a quick edit.
                exec(compile(path.read_bytes(), path, "exec"), vars(module))
        except Exception as error:
            raise InputError(f"The plug-in {path.name} failed: {describe(error)}") from error
