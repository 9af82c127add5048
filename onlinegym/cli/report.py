"""`onlinegym report`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def report_command(
    folder: Annotated[Path, Argument(help="The results of a comparison.", metavar="DIR")],
    out: Annotated[Path | None, Option(help="Where to write. Default: DIR/report.")] = None,
    baseline: Annotated[
        str | None,
        Option(
            help="The agent to set the others against. Default: the experiment's, or the first."
        ),
    ] = None,
    measure: Annotated[str, Option(help="What to rank by and draw.")] = "dynamic_regret",
    title: Annotated[str | None, Option(help="The page's heading.")] = None,
) -> None:
    """Write one HTML page, and figures and tables for a paper, from stored results."""

    from onlinegym.experiments import load
    from onlinegym.reporting.report import report

    result = load(folder)
    page = report(
        result,
        out,
        baseline=baseline and _as_stored(baseline, list(result.manifest["agents"])),
        measure=_as_stored(measure, result.measures),
        title=title,
    )
    print(f"The report is {page}")
    print(f"Beside it are figures/, tables/ and {page.with_name('main.tex').name} for LaTeX.")


def _as_stored(typed: str, names: list[str]) -> str:
    """On the command line, names ignore case and hyphens."""

    def plain(name: str) -> str:
        return name.lower().replace("-", "").replace("_", "")

    alike = [name for name in names if plain(name) == plain(typed)]
    return alike[0] if len(alike) == 1 else typed
