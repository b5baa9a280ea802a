import errno
import os
import shutil
from pathlib import Path

import pytest

from thinkworth.errors import ThinkworthError
from thinkworth.files.storage import output_file, replacing_folder, write_atomically


def save(folder, version, **options):
    with replacing_folder(Path(folder), **options) as draft:
        assert not any(draft.iterdir())
        for name in ("record.json", "weights"):
            (draft / name).write_text(version)


def contents(folder):
    return {path.name: path.read_text() for path in Path(folder).glob("*")}


@pytest.mark.parametrize("folder", ["a/out", "."])
def test_the_users_files_are_kept_and_stale_ones_are_not(folder):
    save(folder, "old")
    for name in ("notes", "terms"):
        Path(folder, name).write_text("kept")
    save(folder, "new", stale=["terms"])
    assert contents(folder) == {"record.json": "new", "weights": "new", "notes": "kept"}
    assert not list(Path(folder).resolve().parent.glob(".*.draft"))


def test_an_error_leaves_the_old_folder():
    save("out", "old")
    with pytest.raises(ZeroDivisionError), replacing_folder(Path("out")) as draft:
        (draft / "weights").write_text(str(1 / 0))
    assert contents("out") == {"record.json": "old", "weights": "old"}


@pytest.mark.parametrize("renames", [0, 1])
def test_a_kill_mixes_nothing_and_a_repeat_loses_nothing(monkeypatch, renames):
    save("out", "old")
    Path("out/notes").write_text("kept")
    rename, left = Path.rename, [None] * renames
    with monkeypatch.context() as patch:
        patch.setattr(Path, "rename", lambda *paths: (left.pop(), rename(*paths)))
        patch.setattr(shutil, "rmtree", lambda *_, **__: None)  # the killed do not tidy up
        with pytest.raises(IndexError):
            save("out", "new")
    assert "new" not in contents("out").values()
    save("out", "new")
    assert contents("out") == {"record.json": "new", "weights": "new", "notes": "kept"}


def test_one_writer_at_a_time():
    with replacing_folder(Path("out")), pytest.raises(ThinkworthError, match="already writing"):
        save("out", "other")


def test_a_full_disk_leaves_the_old_file():
    Path("out.csv").write_text("old")
    with pytest.raises(ThinkworthError, match=r"cannot write out\.csv: No space left"):  # noqa: SIM117
        with output_file(Path("out.csv")) as file:
            file.write(b"half")
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    assert contents(".") == {"out.csv": "old"}


def test_the_users_link_and_permissions_are_kept():
    Path("real").touch(0o600)
    Path("link").symlink_to("real")
    with output_file(Path("link")) as file:
        file.write(b"new")
    assert (Path("real").read_text(), Path("real").stat().st_mode & 0o777) == ("new", 0o600)


def test_a_link_in_a_run_folder_is_not_followed():
    Path("real").write_text("old")
    Path("link").symlink_to("real")
    write_atomically(Path("link"), b"new")
    assert contents(".") == {"real": "old", "link": "new"}


def test_a_pipe_is_written_to_and_not_replaced():
    os.mkfifo("pipe")
    reader = os.open("pipe", os.O_RDONLY | os.O_NONBLOCK)
    with output_file(Path("pipe")) as file:
        file.write(b"new")
    assert os.read(reader, 9) == b"new"
    os.close(reader)
