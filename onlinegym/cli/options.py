"""Options that several commands have."""

from typing import Annotated

from typer import Option

WorkersOption = Annotated[int | None, Option(help="Cores to use. Default: all.")]
SchedulerOption = Annotated[
    str | None,
    Option(
        help="Play on the workers of this Dask scheduler, or scheduler file.", metavar="ADDRESS"
    ),
]
JsonOption = Annotated[bool, Option("--json", help="Print JSON instead of tables.")]
