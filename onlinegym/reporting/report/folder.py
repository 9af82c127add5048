"""Rewrites a report's folder, and touches no file that a report did not write."""

import contextlib
import hashlib
import json
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path

from onlinegym.errors import InputError, ResultsExistError

# The checksums of what earlier reports wrote. A file that has another one is the user's.
RECORD = ".onlinegym-report.json"
OURS = re.compile(r"((figures|tables)/)?[a-z0-9-]+\.[a-z]+")
Record = dict[str, list[str]]


def _checksum(path: Path) -> str | None:
    if path.is_symlink() or not path.is_file():
        return None
    return hashlib.sha256(path.read_bytes()).hexdigest()


def _read_record(folder: Path) -> Record:
    if not (path := folder / RECORD).exists():
        return {}
    try:
        record = json.loads(path.read_text(encoding="utf-8"))
        return {name: list(map(str, sums)) for name, sums in record.items() if OURS.fullmatch(name)}
    except (ValueError, AttributeError, TypeError):
        raise InputError(f"{path} is damaged. Write the report to another folder.") from None


def _write_record(record: Record, draft: Path, folder: Path) -> None:
    (draft / RECORD).write_text(json.dumps(record, indent=1) + "\n", encoding="utf-8")
    (draft / RECORD).replace(folder / RECORD)


def _publish(draft: Path, folder: Path, old: Record) -> None:
    files = sorted(path for path in draft.rglob("*") if path.is_file())
    new = {path.relative_to(draft).as_posix(): [str(_checksum(path))] for path in files}
    either = {name: old.get(name, []) + new.get(name, []) for name in old | new}
    present = [name for name in either if (folder / name).exists() or (folder / name).is_symlink()]
    theirs = [name for name in present if _checksum(folder / name) not in either[name]]
    if in_the_way := [name for name in theirs if name in new]:
        raise ResultsExistError(
            f"In {folder}, the report would overwrite what it did not write or what was edited "
            f"since: {', '.join(in_the_way)}. Move that away, or choose another folder."
        )
    _write_record(either, draft, folder)  # if this is cut short, both versions are known as ours
    for name in new:
        (folder / name).parent.mkdir(exist_ok=True)
        (draft / name).replace(folder / name)
    for name in set(present) - set(new) - set(theirs):
        (folder / name).unlink()
    _write_record(new, draft, folder)


@contextlib.contextmanager
def rewriting(folder: Path) -> Iterator[Path]:
    """An empty folder to write in, whose files then take the place of the last report's."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        old = _read_record(folder)
        with tempfile.TemporaryDirectory(prefix=".draft-", dir=folder) as draft:
            yield Path(draft)
            _publish(Path(draft), folder, old)
    except ResultsExistError:
        raise
    except OSError as error:
        raise InputError(f"Cannot write the report to {folder}: {error}.") from error
