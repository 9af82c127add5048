"""Finished runs, kept as they come in, so that no run is played twice.

Each is filed under a fingerprint of all that it depends on, so it can answer only for itself.
"""

import contextlib
import json
import os
import uuid
import zipfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from onlinegym.arguments import Array
from onlinegym.experiments.play import Outcome
from onlinegym.measures.guarantees import Verdict


def _encoded(outcomes: dict[str, Outcome]) -> tuple[str, Array]:
    """An index, and the rows of numbers that it points to. Equal rows are stored once."""
    rows: dict[bytes, int] = {}

    def place(row: Any) -> int | None:
        return None if row is None else rows.setdefault(row.tobytes(), len(rows))

    index = {
        key: vars(outcome)
        | {
            "curves": {name: list(map(place, curve)) for name, curve in outcome.curves.items()},
            "verdicts": [
                vars(verdict) | {"rounds": None, "curve": place(verdict.curve)}
                for verdict in outcome.verdicts
            ],
        }
        for key, outcome in outcomes.items()
    }
    return json.dumps(index), np.frombuffer(b"".join(rows)).reshape(len(rows), -1)


def _decoded(entry: dict[str, Any], rows: Array) -> Outcome:
    curves = {name: rows[places] for name, places in entry["curves"].items()}
    verdicts = [
        Verdict(**verdict | {"curve": None if verdict["curve"] is None else rows[verdict["curve"]]})
        for verdict in entry["verdicts"]
    ]
    return replace(Outcome(**entry), curves=curves, verdicts=verdicts)


class Journal:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._kept: dict[str, tuple[dict[str, Any], Array]] = {}
        for file in sorted(folder.glob("*.npz")):
            # After a power cut a file may fail its checksum. Its runs are then played again.
            unreadable = contextlib.suppress(zipfile.BadZipFile, EOFError, KeyError, ValueError)
            with unreadable, file.open("rb") as stream, np.load(stream) as arrays:
                index, rows = json.loads(arrays["index"].tobytes()), arrays["rows"]
                self._kept |= {key: (entry, rows) for key, entry in index.items()}

    def get(self, key: str) -> Outcome | None:
        return _decoded(*self._kept[key]) if key in self._kept else None

    def add(self, outcomes: dict[str, Outcome]) -> None:
        if not outcomes:
            return
        index, rows = _encoded(outcomes)
        partial = self._folder / f"{uuid.uuid4().hex}.partial"
        try:
            with partial.open("xb") as stream:
                np.savez(stream, index=np.frombuffer(index.encode(), np.uint8), rows=rows)
            os.replace(partial, partial.with_suffix(".npz"))
        finally:
            partial.unlink(missing_ok=True)
