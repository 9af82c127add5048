"""`onlinegym compare`"""

import contextlib
import re
import shlex
import sys
import warnings
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

from onlinegym.cli import data as table
from onlinegym.cli import specs
from onlinegym.cli.output import announce_compiling, new_folder, show
from onlinegym.cli.plugins import PluginOption, load_plugins
from onlinegym.registry import ADVERSARIES, AGENTS

BANDIT_AGENTS = ("BanditGD:points=1", "BanditGD:points=2")
DEFAULT_AGENTS = ("OGD", "OMGD", "AdaGrad", "MAdaGrad", "MMAdaGrad", "OAGD")


def _given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def _adversary(spec: str, dim: int | None, horizon: int | None, domain: str | None) -> Any:
    name, settings = specs.parse(spec)
    settings = _given(dim=dim, horizon=horizon, domain=domain) | settings
    if "domain" in settings:
        settings["domain"] = specs.make_domain(str(settings["domain"]), settings.pop("dim", None))
    return specs.make(ADVERSARIES.get(name), settings)


def _tensorboard_command(folder: Path) -> str:
    """The TensorBoard that was installed with onlinegym, which need not be on the PATH."""
    program = Path(sys.executable).with_name("tensorboard")
    with contextlib.suppress(ValueError):
        program = program.relative_to(Path.cwd())
    return shlex.join(
        [str(program) if program.exists() else "tensorboard", "--logdir", str(folder)]
    )


def compare_command(
    adversaries: Annotated[
        list[str] | None,
        typer.Argument(help="Each as Name or Name:setting=value,...", metavar="[ADVERSARY]..."),
    ] = None,
    agent: Annotated[
        list[str] | None,
        Option(
            help="Name:setting=value,... Repeatable. Default: six built-in ones, and plug-ins'."
        ),
    ] = None,
    data: table.File = None,
    target: table.Target = None,
    features: table.Features = None,
    task: table.Task = None,
    lags: table.Lags = None,
    positive: table.Positive = None,
    values: table.Values = None,
    radius: table.Radius = None,
    scale: table.Scale = None,
    categories: table.Categories = None,
    date: table.Date = None,
    date_format: table.DateFormat = None,
    order: table.Order = None,
    decimal: table.Decimal = None,
    sheet: table.Sheet = None,
    width: table.Width = None,
    dim: Annotated[int | None, Option(help="The dimension.")] = None,
    horizon: Annotated[int | None, Option(help="The number of rounds.")] = None,
    domain: Annotated[
        str | None, Option(help="box, ball, simplex or l1-ball, as in ball:radius=2.")
    ] = None,
    feedback: Annotated[
        str | None, Option(help="Any of noise=, bandit=true, delay=, hint_noise=, switching_cost=.")
    ] = None,
    seeds: Annotated[int | None, Option(help="Default: 20, or 1 if nothing is random.")] = None,
    queries: Annotated[int | None, Option(help="One budget a round for all agents.")] = None,
    measure: Annotated[
        list[str] | None,
        Option(help="Repeatable. A measure, 'guarantees', or 'default' to keep the usual ones."),
    ] = None,
    plugin: PluginOption = None,
    workers: Annotated[int | None, Option(help="Threads. Default: one for each core.")] = None,
    out: Annotated[Path | None, Option(help="A new folder. Default: runs/<date and time>.")] = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON instead of tables.")] = False,
) -> None:
    """Compare agents by dynamic regret. With no arguments, run a demonstration."""

    from onlinegym.api import FailedRunWarning, compare
    from onlinegym.reporting import terminal

    announce_compiling()
    known = AGENTS.names()
    load_plugins(plugin)
    # Whatever users' code prints must not end up inside the JSON.
    with contextlib.redirect_stdout(sys.stderr), warnings.catch_warnings():
        warnings.simplefilter("ignore", FailedRunWarning)  # the report says it
        usual = (
            BANDIT_AGENTS if specs.parse(f":{feedback or ''}")[1].get("bandit") else DEFAULT_AGENTS
        )
        named = agent or [*usual, *(name for name in AGENTS.names() if name not in known)]
        agents = [specs.make(AGENTS.get(name), given) for name, given in map(specs.parse, named)]
        chosen = adversaries or ([] if data else ["DriftingLeastSquares"])
        rivals = [_adversary(spec, dim, horizon, domain) for spec in chosen]
        rivals += table.tables(
            data,
            dim,
            horizon,
            domain,
            target=target,
            features=features,
            task=task,
            lags=lags,
            positive=positive,
            values=values,
            radius=radius,
            scale=scale,
            categories=categories,
            date=date,
            date_format=date_format,
            order=order,
            decimal=decimal,
            sheet=sheet,
            width=width,
        )
        if feedback is not None:
            rivals = [rival.with_feedback(**specs.parse(f":{feedback}")[1]) for rival in rivals]
        measures = [
            re.sub("(?<=[a-z1])-(?=[a-z])", "_", name.strip().lower())
            for m in measure or ()
            for name in m.split(",")
        ]
        folder = out or new_folder()
        result = compare(rivals, agents, seeds, folder, workers, measures or None, queries)
    if as_json:
        print(terminal.as_json(result))
        for error in result.failures.drop_duplicates(["adversary", "agent"])["error"]:
            print(error, file=sys.stderr)
    else:
        show(terminal.report(result))
        print(
            f"\nResults are in {folder}. To see the curves (put seeds for mean to see each seed):"
        )
        print(f"  {_tensorboard_command(folder / 'tensorboard' / 'mean')}")
    if len(result.failures):
        raise typer.Exit(1)
