"""``manifest.json``: what a run is, and which of that may never change."""

from collections.abc import Sequence
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import asdict, replace

from thinkworth.backends.keys import without_keys
from thinkworth.backends.protocol import checkpoint_change
from thinkworth.records import Graded, Key, Mode, Notice, Policy, ThinkworthError
from thinkworth.thinking.modes import ModeSettings
from thinkworth.thinking.probing import Spacing
from thinkworth.version import __version__

FORMAT = 2
"""The newest. A run keeps format 1, which thinkworth 0.1 reads, until it holds what 1 cannot."""
SWITCHED = "switched"


class Generation(Struct):
    """How a run's replies are asked for. Replies asked for in two ways must not be mixed."""

    model: str
    family: str
    seed: int
    extra_body: dict[str, Any]
    switcher: dict[str, Any] | None
    modes: dict[str, ModeSettings]
    checkpoint: dict[str, str]
    refused_fields: list[str] = []
    """Fields that a server did not accept, so that its own defaults applied."""
    seeded: bool = True
    strategies: dict[str, dict[str, Any]] = {}
    """Those that were run live, by the name of their rows."""
    sent: dict[str, list[dict[str, Any]]] = {}
    """For each mode, the requests that gave its replies, without what differs between samples."""

    def __post_init__(self) -> None:
        self.extra_body = without_keys(self.extra_body)
        for name, mode in self.modes.items():
            thinks = name != Mode.SHORT and mode.thinks  # format 1 did not have to say
            self.modes[name] = replace(
                mode, thinks=thinks, extra_body=without_keys(mode.extra_body)
            )

    def differences(self, new: "Generation", *, same_weights: bool) -> list[str]:
        names = ("model", "family", "seed", "seeded", "extra_body", "switcher")
        changes = _differences("", asdict(self), asdict(new), names) + _mode_differences(self, new)
        both = tuple(name for name in self.strategies if name in new.strategies)
        changes += (
            _differences("the strategy ", self.strategies, new.strategies, both) if both else []
        )
        change = checkpoint_change(self.checkpoint, new.checkpoint)
        if change and not same_weights:
            changes.append(f"the checkpoint has {change} (if it is a copy, pass --same-weights)")
        return changes


class TaskRecord(Struct):
    checksum: str
    max_tokens: int | None = None
    screened: tuple[str, ...] = ()
    """The test sets whose near duplicates were taken out."""
    first_max_tokens: int | None = None
    """The cap that the run began with, if it has been raised."""
    shuffle_seed: int | None = None
    """Set where the options of multiple-choice problems were shuffled."""

    def is_outgrown(self, sample: Graded) -> bool:
        """Whether a lower cap cut a reply, which has yet to be continued."""
        raised = self.first_max_tokens is not None
        return bool(raised and sample.cut and sample.max_tokens != self.max_tokens)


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

    @property
    def is_switched(self) -> bool:
        """An imported mode of that name is a mode like any other, and has no ``samples``."""
        return self.mode == SWITCHED and self.samples is not None

    def covers(self, key: Key) -> bool:
        routed = self.is_switched and key.mode in tuple(Mode)
        ours = (key.model, key.task) == (self.model, self.task) and (
            routed or self.mode == key.mode
        )
        return ours and (self.samples is None or key.sample < self.samples)


class Source(Struct):
    """A file that was imported."""

    name: str
    sha256: str
    rows: int
    broken: list[str]
    notices: list[Notice] = []
    """What the import noticed about the file. Reports show them."""


class Manifest(Struct):
    format_version: int = 1
    thinkworth_version: str = __version__
    grader_version: str = ""
    generation: Generation | None = None
    sources: list[Source] = []
    tasks: dict[str, TaskRecord] = {}
    entries: list[Entry] = []
    spacing: Spacing | None = None
    """Of the probes that the run generated."""
    label: str | None = None
    step: int | None = None

    def set_name(self, label: str | None, step: int | None) -> None:
        """Neither may change: a script that forgot to vary --out would mix two checkpoints."""
        for flag, old, new in (("--label", self.label, label), ("--step", self.step, step)):
            if None not in (old, new) and old != new:
                raise ThinkworthError(
                    f"this run has {flag} {old}, not {new}. Use another --out, or correct its "
                    "manifest.json"
                )
        self.label = self.label if label is None else label
        self.step = self.step if step is None else step


def decode(data: bytes, place: str) -> Manifest:
    try:
        version = msgspec.json.decode(data, type=dict[str, Any]).get("format_version")
        if version is None:
            raise ThinkworthError(f"{place} is not the manifest of a thinkworth run")
        if version not in (1, FORMAT):
            raise ThinkworthError(f"{place} has format version {version}: upgrade thinkworth")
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


def unlike_generation(
    a: Generation | None, b: Generation | None, modes: Sequence[str] = ()
) -> list[str]:
    """How two runs were prompted and sampled differently, B against A."""
    if a is None or b is None:
        return [] if a is b else ["one run was imported, so its prompt and sampling are unknown"]
    changes = _differences("B's ", {"extra_body": a.extra_body}, {"extra_body": b.extra_body})
    return changes + [f"in B, {difference}" for difference in _mode_differences(a, b, modes)]


def _mode_differences(old: Generation, new: Generation, only: Sequence[str] = ()) -> list[str]:
    changes = []
    for mode in (m for m in old.modes if m in new.modes and set(only) <= {m}):
        before, after = asdict(old.modes[mode]), asdict(new.modes[mode])
        for part in ("sampling", "switch"):
            changes += _differences(
                f"{mode} mode's ", asdict(before.pop(part)), asdict(after[part])
            )
        changes += _differences(f"{mode} mode's ", before, after)
    return changes
