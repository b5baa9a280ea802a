"""``manifest.json``: what a run is, and which of that may never change."""

from typing import Any

import msgspec
from msgspec import Struct

from thinkworth.backends.protocol import checkpoint_change
from thinkworth.records import Mode, Policy, ThinkworthError
from thinkworth.thinking.families import Sampling
from thinkworth.version import __version__

FORMAT = 1
SWITCHED = "switched"


class ModeRecord(Struct):
    prompt: str
    system: str | None
    sampling: Sampling
    switch: dict[str, Any]
    """The family's way into the mode."""


class Generation(Struct):
    """How a run's replies are asked for. Replies asked for in two ways must not be mixed."""

    model: str
    family: str
    seed: int
    extra_body: dict[str, Any]
    switcher: dict[str, Any] | None
    modes: dict[Mode, ModeRecord]
    checkpoint: dict[str, str]
    refused_fields: list[str] = []
    """Fields that a server did not accept, so that its own defaults applied."""

    def differences(self, new: "Generation", *, same_weights: bool) -> list[str]:
        old, now = msgspec.to_builtins(self), msgspec.to_builtins(new)
        found = _differences("", old, now, ("model", "family", "seed", "extra_body", "switcher"))
        for mode in self.modes.keys() & new.modes.keys():
            before, after = old["modes"][mode], now["modes"][mode]
            found += _differences(f"{mode} mode's ", before, after, ("prompt", "system"))
            found += _differences(f"{mode} mode's ", before["sampling"], after["sampling"])
        change = checkpoint_change(self.checkpoint, new.checkpoint)
        if change and not same_weights:
            found.append(f"the checkpoint has {change} (if it is a copy, pass --same-weights)")
        return found


class TaskRecord(Struct):
    checksum: str
    max_tokens: int | None = None
    screened: tuple[str, ...] = ()
    """The test sets whose near duplicates were taken out."""


class Entry(Struct):
    """One row of the report: which stored replies it covers, and how they are scored."""

    model: str
    task: str
    spec: str
    hash: str
    mode: str
    policy: Policy
    expected: int
    """How many samples it has when complete."""
    samples: int | None = None
    """It covers the samples numbered below this; ``None`` covers all."""
    problems: int | None = None
    """It covers this many of the task's first problems; ``None`` covers all."""
    suite: str | None = None


class Source(Struct):
    """A file that was imported."""

    name: str
    sha256: str
    rows: int
    broken: list[str]


class Manifest(Struct):
    format_version: int = FORMAT
    thinkworth_version: str = __version__
    grader_version: str = ""
    generation: Generation | None = None
    sources: list[Source] = []
    tasks: dict[str, TaskRecord] = {}
    entries: list[Entry] = []


def decode(data: bytes, place: str) -> Manifest:
    try:
        version = msgspec.json.decode(data, type=dict[str, Any]).get("format_version")
        if version != FORMAT:
            raise ThinkworthError(
                f"{place} has format version {version}, and this thinkworth reads {FORMAT}: "
                "upgrade it, if this is a run folder"
            )
        return msgspec.json.decode(data, type=Manifest)
    except msgspec.DecodeError as error:
        raise ThinkworthError(f"{place} is damaged: {error}") from None


def _differences(
    owner: str, old: dict[str, Any], new: dict[str, Any], names: tuple[str, ...] = ()
) -> list[str]:
    return [
        f"{owner}{name} is {new[name]!r}, not {old[name]!r}"
        for name in names or old
        if old[name] != new[name]
    ]
