"""The samples that a command wants, and the settings of its modes."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import msgspec
from msgspec.structs import replace

from thinkworth.backends.protocol import Generator, ServerCapabilities
from thinkworth.records import Key, Mode, Problem, Reply, ThinkworthError
from thinkworth.runs.manifest import SWITCHED, Generation
from thinkworth.tasks.problems import Dataset
from thinkworth.tasks.spec import Spec
from thinkworth.thinking.modes import (
    EFFORTS,
    ModeSettings,
    Overrides,
    Sampling,
    resolve_mode,
    stated_effort,
)
from thinkworth.thinking.probing import Spacing


class Router(NamedTuple):
    """All that a run sees of a switcher."""

    identity: dict[str, Any]
    choose: Callable[[Sequence[str]], list[Mode]]


class PlannedSample(NamedTuple):
    key: Key
    problem: Problem
    spec: Spec


class Solver(Protocol):
    """All that a run sees of a strategy."""

    name: str
    identity: dict[str, Any]

    def begin(self, sampler: Any, concurrency: int) -> None:
        """Take the run's ``Sampler``, or refuse a model that cannot do the strategy."""

    async def solve(self, backend: Generator, wanted: PlannedSample) -> Reply: ...


@dataclass(frozen=True, kw_only=True)
class Plan:
    model: str
    tasks: list[tuple[Spec, Dataset]]
    limit: int | None
    modes: list[str]
    defined: dict[str, Overrides]
    """The modes of the user's file."""
    flags: Overrides
    extra_body: dict[str, Any]
    seed: int
    seeded: bool
    router: Router | None
    solver: Solver | None
    """With one, ``modes`` are those that it draws on."""
    spacing: Spacing | None
    """Set if long traces are to be probed."""
    label: str | None = None
    step: int | None = None

    @property
    def rows(self) -> list[str]:
        return [SWITCHED] if self.router else [self.solver.name] if self.solver else self.modes

    def wanted(self, chains: Sequence[Sequence[str]]) -> Iterator[list[PlannedSample]]:
        """First samples first and modes side by side, so that a part of a run is a fair part.

        The modes of a chain share a trace, so their samples come together, to be made in turn.
        """
        for number in range(max(spec.samples for spec, _ in self.tasks)):
            due = {spec.task: (spec, data) for spec, data in self.tasks if number < spec.samples}
            for spec, dataset in due.values():
                for problem in dataset.problems[: self.limit]:
                    for chain in [[self._chosen[problem.text]]] if self.router else chains:
                        keys = (Key(self.model, spec.task, problem.id, m, number) for m in chain)
                        yield [PlannedSample(key, problem, spec) for key in keys]

    def settings(
        self, capabilities: ServerCapabilities, earlier: Generation | None
    ) -> dict[str, ModeSettings]:
        """Those of each mode. One that the model or its server cannot do is refused."""
        offered = dict(capabilities.modes)
        for name, mode in earlier.modes.items() if earlier else ():
            # A run that began before its family's own sampling was known goes on as it began.
            if name in offered and mode.sampling == replace(Sampling(), **self.flags.sampling):
                offered[name] = replace(offered[name], sampling=Sampling())
        modes = {name: resolve_mode(name, offered, self.flags, self.defined) for name in self.modes}
        cap = min(spec.max_tokens for spec, _ in self.tasks)
        effort = stated_effort(self.extra_body)
        for name, mode in modes.items():
            if mode.budget and mode.budget >= cap:
                raise ThinkworthError(
                    f"the mode {name} leaves no room for an answer under a cap of {cap} tokens: "
                    "raise --max-tokens"
                )
            if name in EFFORTS and effort not in (None, name):
                raise ThinkworthError(
                    f"--extra-body sets the effort {effort}, against --mode {name}"
                )
        return modes

    def generation(
        self, capabilities: ServerCapabilities, modes: dict[str, ModeSettings]
    ) -> Generation:
        return Generation(
            model=self.model,
            family=capabilities.family.name,
            seed=self.seed,
            seeded=self.seeded,
            extra_body=self.extra_body,
            switcher=self.router.identity if self.router else None,
            modes=dict(modes),
            strategies={self.solver.name: self.solver.identity} if self.solver else {},
            checkpoint=capabilities.checkpoint,
        )

    @cached_property
    def _chosen(self) -> dict[str, Mode]:
        texts = [p.text for _, data in self.tasks for p in data.problems[: self.limit]]
        return dict(zip(texts, self.router.choose(texts), strict=True)) if self.router else {}


def sample_seed(seed: int, key: Key) -> int:
    """The same for a key wherever and whenever it runs. Some servers take only 31 bits."""
    return int.from_bytes(hashlib.sha256(msgspec.json.encode([seed, *key])).digest()[:4]) >> 1
