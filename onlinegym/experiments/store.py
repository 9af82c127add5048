"""Results on disk: Parquet tables and a JSON manifest. Reading them runs no code."""

import json
import os
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from onlinegym.errors import InputError
from onlinegym.experiments.result import TRIAL_COLUMNS, Result

FORMAT_VERSION = 2
MANIFEST, JOURNAL = "manifest.json", "onlinegym-journal"
READY = Path(JOURNAL, "ready")  # complete results, on their way to replace those in the folder
TABLES = ("runs", "curves", "guarantees", "tuning")


def save(result: Result, folder: Path) -> None:
    for name in TABLES:
        table = getattr(result, name)
        keys = [column for column in ("adversary", "agent", "seed", "round") if column in table]
        table.to_parquet(folder / f"{name}.parquet", index=False, use_dictionary=keys)
    (folder / MANIFEST).write_text(json.dumps(result.manifest, indent=2) + "\n", encoding="utf-8")


def latest(folder: Path, name: str) -> Path:
    return folder / READY / name if (folder / READY / name).exists() else folder / name


def _from_format_1(manifest: dict[str, Any], runs: pd.DataFrame) -> pd.DataFrame:
    """Fill in what format 2 added, and return its table of trials."""
    manifest |= {"title": None, "baseline": None, "tuning": None}
    for name, game in manifest["adversaries"].items():
        game |= {"family": name, "varied": {}, "oblivious": False}
    theoretical = runs["hindsight"] | runs["settings"].str.contains("theorem")
    runs["parameters"] = runs["settings"].map(lambda given: "given" if given else "default")
    runs.loc[theoretical, "parameters"] = "theoretical"
    return pd.DataFrame(columns=TRIAL_COLUMNS)


def load(path: str | os.PathLike[str]) -> Result:
    """Read the results that `compare` or `run_experiment` wrote to a folder."""
    folder = Path(path).expanduser()
    if not latest(folder, MANIFEST).is_file():
        resume = " Run the same command again to finish them." * (folder / JOURNAL).is_dir()
        raise InputError(f"{folder} holds no finished results: it has no {MANIFEST}.{resume}")

    def table(name: str) -> pd.DataFrame:
        return pd.read_parquet(latest(folder, f"{name}.parquet"))

    try:
        manifest = json.loads(latest(folder, MANIFEST).read_text(encoding="utf-8"))
        if (version := manifest["format_version"]) > FORMAT_VERSION:
            raise InputError(
                f"they are in format {version}, and this release reads up to "
                f"format {FORMAT_VERSION}. Upgrade onlinegym."
            )
        runs, curves, guarantees = map(table, TABLES[:3])
        tuning = _from_format_1(manifest, runs) if version == 1 else table("tuning")
    except (OSError, ValueError, KeyError, TypeError, pa.ArrowException) as error:
        raise InputError(f"Cannot read the results in {folder}: {error}") from error
    return Result(runs, curves, guarantees, tuning, manifest, folder)
