"""``manifest.json``: what a run is, and which of that may never change."""

from collections.abc import Collection
from pathlib import Path
from typing import Any, Self

import msgspec
from msgspec import Struct
from msgspec.structs import asdict, replace

from thinkworth import migrations
from thinkworth.backends.keys import without_keys
from thinkworth.errors import ThinkworthError, option
from thinkworth.measurement import Measurement, changed_fields
from thinkworth.migrations import RUN_FORMAT
from thinkworth.records import Graded, Key, Mode, Notice, Policy
from thinkworth.thinking.modes import ModeSettings
from thinkworth.thinking.stop_points import Spacing
from thinkworth.version import __version__

MANIFEST = "manifest.json"


class Generation(Struct, kw_only=True):
    """How a run's replies are asked for. Replies that were asked for in two ways must not mix."""

    model: str
    family: str
    seed: int
    seeded: bool = True
    extra_body: dict[str, Any]
    modes: dict[str, ModeSettings]
    checkpoint: dict[str, str]
    strategies: dict[str, dict[str, Any]] = {}
    """What identifies each strategy that was run live, by the name of its rows."""
    refused_fields: list[str] = []
    """The fields that a server did not accept, so that its own defaults applied."""
    sent: dict[str, list[dict[str, Any]]] = {}
    """For each mode, the requests that gave its replies, without what differs between samples."""

    def __post_init__(self) -> None:
        self.extra_body = without_keys(self.extra_body)
        for name, mode in self.modes.items():
            self.modes[name] = replace(mode, extra_body=without_keys(mode.extra_body))

    @property
    def measurement(self) -> Measurement:
        return Measurement(
            self.model, self.checkpoint, modes=self.modes, extra_body=self.extra_body
        )

    def differences(self, new: Self, *, same_weights: bool) -> list[str]:
        """Describe each change that would make new replies unlike the stored ones."""
        fixed = {name: getattr(self, name) for name in ("model", "family", "seed", "seeded")}
        found = [*changed_fields(fixed, asdict(new))]
        found += self.measurement.request_differences(new.measurement)
        for name in (name for name in self.modes if name in new.modes):
            before, after = self.modes[name].switch, new.modes[name].switch
            found += changed_fields(asdict(before), asdict(after), f"{name} mode's ")
        found += changed_fields(self.strategies, new.strategies, "the strategy ")
        if not same_weights:
            hint = f" (if it is a copy, pass {option('same_weights', True)})"
            weights = changed_fields(self.checkpoint, new.checkpoint, "the checkpoint's ")
            found += [change + hint for change in weights][:1]
        return found


class TaskRecord(Struct):
    checksum: str
    max_tokens: int | None = None
    screened: tuple[str, ...] = ()
    """The test sets whose near duplicates were taken out."""
    first_max_tokens: int | None = None
    """The cap that the run began with, if it has been raised."""
    shuffle_seed: int | None = None
    """The seed with which the options of multiple-choice problems were shuffled, if they were."""
    repaired_backslashes: bool = False
    """Its problems were stored, and sent, with their lone backslashes repaired."""

    def is_outgrown(self, sample: Graded) -> bool:
        """Whether a lower cap cut this reply, which has yet to be continued."""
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
    switched: bool = False
    """Its replies are stored as short or long, whichever a switcher picked for the problem."""

    def covers(self, key: Key) -> bool:
        has_mode = key.mode in tuple(Mode) if self.switched else key.mode == self.mode
        in_range = self.samples is None or key.sample < self.samples
        return has_mode and in_range and (key.model, key.task) == (self.model, self.task)


class Source(Struct):
    """A file that was imported."""

    name: str
    sha256: str
    rows: int
    broken: list[str]
    notices: list[Notice] = []
    """What the import noticed about the file. Reports show them."""


class Manifest(Struct):
    format_version: int = RUN_FORMAT
    thinkworth_version: str = __version__
    grader_version: str = ""
    scorer: str = "maths"
    generation: Generation | None = None
    sources: list[Source] = []
    tasks: dict[str, TaskRecord] = {}
    entries: list[Entry] = []
    spacing: Spacing | None = None
    probe_cue: str | None = None
    """These two describe the probes that the run generated, if any."""
    label: str | None = None
    step: int | None = None
    notices: list[Notice] = []
    """Caveats that every report of the run shows."""

    def set_name(self, label: str | None, step: int | None) -> None:
        """Neither may change, or a script that forgot to vary its folder would mix checkpoints."""
        for name, old, new in (("label", self.label, label), ("step", self.step, step)):
            if None not in (old, new) and old != new:
                raise ThinkworthError(
                    f"this run has {option(name, old)}, not {new}. Use another {option('out')}, "
                    f"or correct its {MANIFEST}"
                )
        self.label = self.label if label is None else label
        self.step = self.step if step is None else step


def read_manifest(folder: Path) -> Manifest | None:
    """Return a folder's manifest in the current format, or ``None`` if it has none."""
    path = folder / MANIFEST
    if not path.is_file():
        return None
    try:
        stored = msgspec.json.decode(path.read_bytes(), type=dict[str, Any])
        if "format_version" not in stored:
            raise ThinkworthError(f"{path} is not the manifest of a thinkworth run")
        return msgspec.convert(migrations.run_manifest(stored, path), Manifest)
    except (msgspec.DecodeError, RecursionError) as error:
        raise ThinkworthError(f"{path} is damaged: {error}") from None
    except (LookupError, TypeError, AttributeError) as error:  # An old format, in the wrong shape.
        raise ThinkworthError(f"{path} is damaged: {error!r}") from None


def generation_notices(
    a: Generation | None, b: Generation | None, modes: Collection[str] = ()
) -> list[Notice]:
    """Say how run B was prompted and sampled unlike run A, in ``modes`` if any are named."""
    if a is None or b is None:
        message = "one run was imported, so its prompt and sampling are unknown"
        return [] if a is b else [Notice("unknown_generation", message)]

    def is_compared(name: str) -> bool:
        return set(modes) <= {name}

    compared = replace(a.measurement, modes={n: m for n, m in a.modes.items() if is_compared(n)})
    strategies = {name: one for name, one in a.strategies.items() if is_compared(name)}
    changes = [
        *compared.request_differences(b.measurement),
        *changed_fields(strategies, b.strategies, "the strategy "),
    ]
    return [Notice("other_generation", f"in B, {'; '.join(changes)}")] if changes else []
