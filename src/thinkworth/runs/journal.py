"""What a run folder held before an import began, so that a killed import can be taken back.

The journal is written before the first change, and deleting it is what completes the import.
"""

import os
from collections.abc import Iterable
from pathlib import Path

import msgspec
from msgspec import Struct

from thinkworth.errors import ThinkworthError
from thinkworth.files.storage import write_atomically
from thinkworth.runs.verdicts import whole_lines

JOURNAL, LOCK = ".import", ".lock"


class _Snapshot(Struct):
    sizes: dict[str, int]
    """The size of each file that an import appends to."""
    contents: dict[str, bytes | None]
    """The content of each file that an import replaces, or ``None`` if it did not exist."""


def begin(folder: Path, appended: Iterable[str], replaced: Iterable[str]) -> None:
    _remove_temporary_files(folder, [JOURNAL])
    before = _Snapshot(
        {name: whole_lines(folder / name) for name in appended},
        {n: (folder / n).read_bytes() if (folder / n).exists() else None for n in replaced},
    )
    write_atomically(folder / JOURNAL, msgspec.msgpack.encode(before))


def commit(folder: Path) -> None:
    for path in folder.glob("*.jsonl"):
        with path.open("r+b") as file:
            os.fsync(file.fileno())
    (folder / JOURNAL).unlink()


def undo(folder: Path) -> None:
    """Restore the folder, whose lock the caller holds. After a kill, the next call finishes it."""
    if not (folder / JOURNAL).exists():
        return
    try:
        before = msgspec.msgpack.decode((folder / JOURNAL).read_bytes(), type=_Snapshot)
    except msgspec.DecodeError as error:
        raise ThinkworthError(f"{folder / JOURNAL} is damaged: {error}") from None
    # Runs are shared, so a journal may be anyone's: it is obeyed only for the folder's own files.
    own = {path.name: path for path in folder.iterdir() if not path.is_symlink()}
    for name in own.keys() & before.sizes:
        os.truncate(own[name], min(before.sizes[name], own[name].stat().st_size))
    for name in own.keys() & before.contents:
        if (content := before.contents[name]) is None:
            own[name].unlink()
        else:
            write_atomically(own[name], content)
    _remove_temporary_files(folder, before.contents)
    (folder / JOURNAL).unlink()


def undo_if_abandoned(folder: Path) -> None:
    """Undo a killed import before the folder is read, or a report would cover half of it."""
    if not (folder / JOURNAL).exists():
        return
    import filelock

    try:
        with filelock.FileLock(folder / LOCK, timeout=0):
            undo(folder)
    except filelock.Timeout:
        raise ThinkworthError(f"`thinkworth score` is still adding to {folder}") from None


def _remove_temporary_files(folder: Path, names: Iterable[str]) -> None:
    """Remove what a kill in the middle of ``write_atomically`` left of these files."""
    prefixes = tuple(f".{name}." for name in names)
    for path in [path for path in folder.iterdir() if path.name.startswith(prefixes)]:
        path.unlink()
