"""The folder that ``tune`` saves: ``strategy.json``, and the strategy's fitted part, if any."""

from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from thinkworth import migrations
from thinkworth.errors import ThinkworthError
from thinkworth.files.storage import occupied, replacing_folder
from thinkworth.measurement import Measurement
from thinkworth.strategies.builtin.switched import SUBFOLDER
from thinkworth.strategies.custom import import_path
from thinkworth.strategies.goal import Goal
from thinkworth.strategies.protocol import Strategy
from thinkworth.strategies.registry import is_built_in
from thinkworth.version import __version__

RECORD = "strategy.json"


class SavedStrategy(Struct, frozen=True):
    name: str
    """A built-in strategy's name, or the ``module:name`` of a user's own."""
    settings: dict[str, Any]

    @classmethod
    def of(cls, strategy: Strategy) -> "SavedStrategy":
        name = strategy.name if is_built_in(strategy) else import_path(strategy)
        return cls(name, strategy.settings())


class TunedRecord(Struct, kw_only=True):
    format_version: int = migrations.TUNED_FORMAT
    thinkworth_version: str = __version__
    strategy: SavedStrategy
    against: SavedStrategy
    goal: Goal
    measured: Measurement
    """The settings under which the promise holds, and which ``run`` and ``serve`` therefore use."""
    figures: dict[str, Any]
    """The cross-validated row of the choice."""
    fingerprints: list[str]
    """These identify the problems that it was tuned on."""


def save_tuned(folder: Path, record: TunedRecord, strategy: Strategy) -> None:
    """A strategy that is already in the folder is replaced once the new one is whole."""
    check_destination(folder)
    with replacing_folder(folder, stale=[SUBFOLDER]) as draft:
        strategy.save_fitted_part(draft)
        (draft / RECORD).write_bytes(msgspec.json.format(msgspec.json.encode(record)) + b"\n")


def read_record(folder: Path) -> TunedRecord:
    try:
        saved = msgspec.json.decode((folder / RECORD).read_bytes(), type=dict[str, Any])
        return msgspec.convert(migrations.tuned_record(saved, RECORD), TunedRecord)
    except (OSError, ValueError, KeyError, msgspec.DecodeError) as error:
        raise ThinkworthError(f"cannot load the strategy {folder}: {error}") from None


def check_destination(folder: Path) -> None:
    holds_files = folder.is_dir() and any(folder.iterdir())
    if folder.is_file() or (holds_files and not (folder / RECORD).exists()):
        raise occupied(folder)
