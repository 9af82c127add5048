"""The option by which commands take plug-ins."""

from pathlib import Path
from typing import Annotated

import typer

from onlinegym.plugins import load_plugins

PluginOption = Annotated[
    list[Path] | None,
    typer.Option(
        "--plugin", help="A Python file that registers agents or adversaries.", metavar="FILE"
    ),
]

__all__ = ["PluginOption", "load_plugins"]
