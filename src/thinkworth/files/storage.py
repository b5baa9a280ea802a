"""Where caches live, and how a file or folder is replaced without ever being half written."""

import contextlib
import os
import shutil
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import BinaryIO

from thinkworth.errors import ThinkworthError, option


def cache_dir() -> Path:
    if chosen := os.environ.get("THINKWORTH_CACHE"):
        return Path(chosen)
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "thinkworth"


def occupied(folder: Path) -> ThinkworthError:
    """Return the error for an output folder that holds files which are not ours to replace."""
    return ThinkworthError(
        f"{folder} holds other files: give {option('out')} a new or empty folder"
    )


def write_atomically(path: Path, data: bytes) -> None:
    with replacing_file(path) as file:
        file.write(data)


@contextlib.contextmanager
def replacing_file(path: Path) -> Iterator[BinaryIO]:
    """Yield a draft, which takes the file's place if the block ends without an error.

    A link at ``path`` is replaced and not followed, because a run folder may be a stranger's.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        with draft.open("wb") as file:
            if path.is_file():
                shutil.copymode(path, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@contextlib.contextmanager
def output_file(path: Path) -> Iterator[BinaryIO]:
    """Write to a path that the user named, which may be a link or a device such as /dev/stdout."""
    is_stream = path.exists() and not path.is_file()
    try:
        with path.open("wb") if is_stream else replacing_file(path.resolve()) as file:
            yield file
    except BrokenPipeError:
        raise
    except OSError as error:
        raise ThinkworthError(f"cannot write {path}: {error.strerror or error}") from None


@contextlib.contextmanager
def replacing_folder(folder: Path, stale: Collection[str] = ()) -> Iterator[Path]:
    """Yield an empty draft, which takes the folder's place if the block ends without an error.

    A kill leaves the old folder, the new one or, between two renames, none; never a mixture.
    Entries that the draft lacks, such as the user's notes, are kept unless ``stale`` names them.
    """
    import filelock

    folder, scratch = folder.resolve(), draft_of(folder)
    draft, old = scratch / "new", scratch / "old"
    scratch.mkdir(parents=True, exist_ok=True)
    try:
        lock = filelock.FileLock(scratch / "lock").acquire(timeout=0)
    except filelock.Timeout:
        raise ThinkworthError(f"another thinkworth is already writing to {folder}") from None
    try:
        with lock:
            if old.exists() and not folder.exists():  # the last try was killed between its renames
                old.rename(folder)
            for leftover in (draft, old):
                shutil.rmtree(leftover, ignore_errors=True)
            draft.mkdir()
            yield draft
            _put_in_place(draft, folder, old, {*stale, *(entry.name for entry in draft.iterdir())})
    finally:
        if folder.exists() or not old.exists():
            shutil.rmtree(scratch, ignore_errors=True)


def draft_of(folder: Path) -> Path:
    """The scratch folder that exists while ``folder`` is being replaced, and after a kill."""
    return folder.resolve().with_name(f".{folder.resolve().name}.draft")


def _put_in_place(draft: Path, folder: Path, old: Path, replaced: set[str]) -> None:
    for path in filter(Path.is_file, draft.rglob("*")):
        with path.open("r+b") as file:
            os.fsync(file.fileno())
    if Path.cwd().is_relative_to(folder):
        # A rename would leave the user's shell in a deleted folder. All that is old goes first.
        old.mkdir()
        for entry in [entry for entry in folder.iterdir() if entry.name in replaced]:
            entry.rename(old / entry.name)
        for entry in list(draft.iterdir()):
            entry.rename(folder / entry.name)
        return
    if folder.exists():
        shutil.copytree(
            folder,
            draft,
            symlinks=True,
            ignore=lambda parent, _: replaced if Path(parent) == folder else (),
            dirs_exist_ok=True,
        )
        folder.rename(old)
    draft.rename(folder)
