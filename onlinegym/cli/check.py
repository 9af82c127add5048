"""`onlinegym check`"""

from typing import Annotated

import typer

from onlinegym import specs
from onlinegym.cli.options import PluginOption
from onlinegym.cli.output import announce_compiling
from onlinegym.described import build
from onlinegym.errors import CheckError, InputError, unknown
from onlinegym.plugins import load_plugins
from onlinegym.registry import ADVERSARIES, AGENTS


def check_command(
    names: Annotated[
        list[str] | None,
        typer.Argument(
            help="Agents and adversaries, with settings. Default: all that plug-ins add."
        ),
    ] = None,
    plugin: PluginOption = None,
) -> None:
    """Check agents and adversaries for the usual mistakes."""
    from onlinegym.checks import check_adversary, check_agent

    announce_compiling()
    with AGENTS.additions() as agents, ADVERSARIES.additions() as adversaries:
        load_plugins(plugin)
    if not (names := names or [*agents, *adversaries]):
        raise InputError("Name an agent or adversary, or give a --plugin that registers one.")
    failed = False
    for name, settings in map(specs.parse, names):
        if name not in AGENTS and name not in ADVERSARIES:
            raise unknown("agent or adversary", name, [*AGENTS.names(), *ADVERSARIES.names()])
        party = build((AGENTS if name in AGENTS else ADVERSARIES).get(name), settings)
        try:
            passed = check_agent(party) if name in AGENTS else check_adversary(party)
            print(f"{type(party).__name__} passes: {', '.join(passed)}")
        except CheckError as error:
            print(error)
            failed = True
    raise typer.Exit(int(failed))
