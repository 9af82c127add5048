"""The folder that a comparison writes to. What is in it is extended, and never lost."""

import contextlib
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

import filelock

from onlinegym.errors import InputError, ResultsExistError
from onlinegym.experiments.journal import Journal
from onlinegym.experiments.manifest import Manifest, conflict
from onlinegym.experiments.result import PAIR
from onlinegym.experiments.store import JOURNAL, MANIFEST, READY, latest, load

ELSEWHERE = "Results are never overwritten: choose another folder."


@contextlib.contextmanager
def claimed(folder: Path, resumable: bool = False) -> Iterator[None]:
    """Reserve a folder before the work starts, against other processes too.

    It must be new or empty, or if `resumable`, one that has a journal.
    """
    existed, journal = folder.exists(), folder / JOURNAL
    lock = filelock.FileLock(journal / "lock", blocking=False)  # the system frees it after a kill
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if any(folder.iterdir()) and not (resumable and journal.is_dir()):
            raise FileExistsError
        journal.mkdir(exist_ok=True)
        lock.acquire()
    except FileExistsError:
        message = f"{folder} already exists and is not an empty folder. {ELSEWHERE}"
        raise ResultsExistError(message) from None
    except filelock.Timeout:
        raise ResultsExistError(f"Another process is writing to {folder}.") from None
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror}.") from None
    try:
        yield
    finally:
        lock.release()
        if not any(journal.glob("*.npz")) and not latest(folder, MANIFEST).exists():
            shutil.rmtree(journal, ignore_errors=True)
            if not existed and not any(folder.iterdir()):
                folder.rmdir()


class ResultFolder:
    """A claimed folder.

    Attributes:
        earlier: The manifest of the results that it holds, if any.
    """

    def __init__(self, path: Path, manifest: Manifest) -> None:
        self.path, self.earlier = path, None
        self._publish()
        for partial in (path / JOURNAL).glob("*.partial"):
            partial.unlink()
        if (path / MANIFEST).exists():
            result = load(path)
            finished = result.runs.loc[result.runs["status"] == "ok", PAIR].drop_duplicates()
            if reason := conflict(result.manifest, finished.values.tolist(), manifest):
                raise ResultsExistError(
                    f"{path} holds results that this would replace: {reason}. {ELSEWHERE}"
                )
            self.earlier = result.manifest
        self.journal = Journal(path / JOURNAL)

    @contextlib.contextmanager
    def replacing(self) -> Iterator[Path]:
        """A place to write new results, which then take the old ones' place all at once."""
        draft = self.path / JOURNAL / "draft"
        shutil.rmtree(draft, ignore_errors=True)
        try:
            draft.mkdir()
            yield draft
            draft.rename(self.path / READY)  # from here on, `load` reads the new results
        finally:
            shutil.rmtree(draft, ignore_errors=True)
        self._publish()

    def _publish(self) -> None:
        if (ready := self.path / READY).is_dir():
            for item in sorted(ready.iterdir(), key=lambda item: item.name == MANIFEST):
                if item.is_dir():
                    shutil.rmtree(self.path / item.name, ignore_errors=True)
                os.replace(item, self.path / item.name)
            ready.rmdir()
