"""The folder of ``serve --learn``. Its one file holds counts and settings, and never any text."""

from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, Literal

import msgspec
from msgspec import Struct
from msgspec.structs import asdict

from thinkworth.errors import ThinkworthError, option
from thinkworth.files.storage import write_atomically
from thinkworth.proxy.learning import Learner
from thinkworth.version import __version__

FORMAT = 1
RECORD = "learning.json"


class Totals(Struct, kw_only=True):
    """What has become of the requests that a strategy could serve."""

    requests: int = 0
    watched: int = 0
    stopped: int = 0
    tokens: int = 0
    """All that the upstream generated for them, with probes."""
    watching_tokens: int = 0
    """The part of ``tokens`` that was spent on probing watched requests."""
    saved_tokens: float = 0
    """An estimate against the baseline, net of all watching."""


class LearnStatus(Totals, kw_only=True):
    """How far learning has come, for ``thinkworth report`` and the metrics."""

    model: str
    stage: Literal["watching", "stopping"]
    strategy: str | None
    max_changed: float
    confidence: float
    changed: float | None
    """The share of watched answers that the strategy would have changed."""
    bound: float
    """The upper bound on that share. While watching, it is that of the next candidate to pass."""
    evidence: int
    """The watched requests since the evidence was last discarded."""
    restarts: int
    """How often the evidence was discarded, because the traffic or the weights had changed."""
    saved: float
    """``saved_tokens`` as a share of what the baseline would have generated."""


class LearnRecord(Struct, kw_only=True):
    format_version: int = FORMAT
    thinkworth_version: str = __version__
    model: str
    conditions: dict[str, Any]
    """The settings under which the evidence was gathered."""
    checkpoints: list[dict[str, str]] = []
    """What the upstreams said of their weights."""
    started_from: str | None = None
    """The last tuned strategy that it started from, so that one that failed is not tried again."""
    totals: Totals = msgspec.field(default_factory=Totals)
    learner: Learner

    def status(self) -> LearnStatus:
        learner, totals = self.learner, self.totals
        tally = learner.current or learner.next_candidate or learner.ladder[-1]
        baseline_tokens = totals.tokens + totals.saved_tokens
        return LearnStatus(
            model=self.model,
            stage="stopping" if learner.in_use else "watching",
            strategy=learner.in_use,
            max_changed=learner.max_changed,
            confidence=learner.confidence,
            changed=tally.changed / tally.watched if tally.watched else None,
            bound=learner.bound(tally),
            evidence=learner.ladder[0].watched,
            restarts=learner.restarts,
            **asdict(totals) | {"saved_tokens": round(totals.saved_tokens)},
            saved=totals.saved_tokens / baseline_tokens if baseline_tokens > 0 else 0.0,
        )


def is_learn_folder(folder: Path) -> bool:
    return (folder / RECORD).is_file()


def read_record(folder: Path) -> LearnRecord:
    try:
        data = (folder / RECORD).read_bytes()
        version = msgspec.json.decode(data, type=dict[str, Any]).get("format_version")
        if version != FORMAT:
            raise ValueError(f"format version {version} needs a newer thinkworth")
        return msgspec.json.decode(data, type=LearnRecord)
    except (OSError, ValueError, msgspec.DecodeError) as error:
        raise ThinkworthError(f"cannot read {folder / RECORD}: {error}") from None


def write_record(folder: Path, record: LearnRecord) -> None:
    write_atomically(folder / RECORD, msgspec.json.format(msgspec.json.encode(record)) + b"\n")


def lock_folder(folder: Path) -> AbstractContextManager[object]:
    """Make a folder, and keep other proxies out of it. The system frees the lock after a kill."""
    import filelock

    holds_files = folder.is_dir() and any(not one.name.startswith(".") for one in folder.iterdir())
    if folder.is_file() or (holds_files and not is_learn_folder(folder)):
        raise ThinkworthError(
            f"{folder} holds other files: give {option('learn')} a new folder. To start from a "
            f"tuned one, name that with {option('strategy')}"
        )
    folder.mkdir(parents=True, exist_ok=True)
    try:
        return filelock.FileLock(folder / ".lock").acquire(timeout=0)
    except filelock.Timeout:
        raise ThinkworthError(f"another proxy is learning in {folder}: give each its own") from None
