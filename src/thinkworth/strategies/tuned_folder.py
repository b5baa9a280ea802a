"""The folder that ``tune`` saves: ``strategy.json``, and the strategy's fitted part, if any."""

from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from thinkworth.files.storage import replacing_folder
from thinkworth.records import ThinkworthError, option
from thinkworth.strategies.builtin.switched import SUBFOLDER
from thinkworth.strategies.custom import import_path
from thinkworth.strategies.goal import Goal
from thinkworth.strategies.protocol import Strategy
from thinkworth.strategies.registry import is_built_in
from thinkworth.thinking.probing import Spacing
from thinkworth.version import __version__

FORMAT = 2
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
    format_version: int = FORMAT
    thinkworth_version: str = __version__
    strategy: SavedStrategy
    against: SavedStrategy
    model: str
    goal: Goal
    spacing: Spacing
    """The spacing of the probes that it was tuned on, which live probes must share."""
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
        return msgspec.convert(_current(saved), TunedRecord)
    except (OSError, ValueError, KeyError, msgspec.DecodeError) as error:
        raise ThinkworthError(f"cannot load the strategy {folder}: {error}") from None


def check_destination(folder: Path) -> None:
    holds_files = folder.is_dir() and any(folder.iterdir())
    if folder.is_file() or (holds_files and not (folder / RECORD).exists()):
        raise ThinkworthError(
            f"{folder} holds other files: give {option('out')} a new or empty folder"
        )


def _current(record: dict[str, Any]) -> dict[str, Any]:
    version = record.get("format_version")
    if version not in (1, FORMAT):
        raise ValueError(f"format version {version} needs a newer thinkworth")
    if version == 1:
        record["strategy"] = _strategy_from_spelling(record["strategy"])
        record["against"] = _strategy_from_spelling(record["against"])
    return record


def _strategy_from_spelling(spelling: str) -> dict[str, Any]:
    """Format 1 saved a strategy as it was typed. Its early exits all gave the bare answer."""
    if spelling == "switcher":
        return {"name": "switcher", "settings": {}}
    parts = dict(part.partition("=")[::2] for part in spelling.replace(" ", "").split("+"))
    if parts.keys() <= {"confidence", "budget", "skip_write_up"}:
        numbers = {name: float(value) for name, value in parts.items() if value}
        if "budget" in numbers:
            numbers["budget"] = int(numbers["budget"])
        return {"name": "early_exit", "settings": {**numbers, "skip_write_up": True}}
    name, _, value = spelling.partition("=")
    if name not in ("drafts", "vote", "sure_vote"):
        return {"name": "mode", "settings": {"mode": spelling}}
    count, _, probability = value.partition(":")
    settings = {"count": int(count), "probability": float(probability or 0)}
    return {"name": name, "settings": settings}
