"""The samples that a command wants, and the settings of its modes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

from msgspec import Meta, Struct
from msgspec.structs import asdict, replace

from thinkworth.backends.protocol import ServerCapabilities
from thinkworth.errors import ThinkworthError, option
from thinkworth.measurement import Measurement
from thinkworth.records import Key, Problem
from thinkworth.runs.manifest import Generation
from thinkworth.scorers.protocol import Scorer
from thinkworth.tasks.problems import Dataset
from thinkworth.tasks.spec import Spec
from thinkworth.thinking.mode_file import check_extra_body
from thinkworth.thinking.modes import (
    BOXED,
    EFFORTS,
    ModeSettings,
    Overrides,
    Sampling,
    resolve_mode,
    stated_effort,
)
from thinkworth.thinking.stop_points import Spacing

if TYPE_CHECKING:
    from thinkworth.strategies.load import LoadedStrategy


class RequestOptions(Struct, frozen=True, kw_only=True):
    """
    Args:
        prompt: The user turn, with {problem} where the problem goes.
        system: A system prompt.
        temperature: Overrides the family's.
        top_p: Overrides the family's.
        top_k: Overrides the family's; 0 means no limit.
        min_p: Overrides the family's.
        seed: Mixed with each sample's key to give its seed.
        no_seed: Send no seed, for a server that fails with one.
        extra_body: A JSON object of more fields for each request.
    """

    prompt: str | None = None
    system: str | None = None
    temperature: Annotated[float, Meta(ge=0)] | None = None
    top_p: Annotated[float, Meta(ge=0.001, le=1)] | None = None
    top_k: Annotated[int, Meta(ge=0)] | None = None
    min_p: Annotated[float, Meta(ge=0, le=1)] | None = None
    seed: int = 0
    no_seed: bool = False
    extra_body: dict[str, Any] = {}

    def __post_init__(self) -> None:
        if self.prompt is not None and "{problem}" not in self.prompt:
            raise ThinkworthError(
                f"{option('prompt')} must hold {{problem}}, where the problem goes"
            )
        check_extra_body(self.extra_body, option("extra_body"))

    def overrides(self) -> Overrides:
        sampling = {
            name: value
            for name, value in asdict(self).items()
            if name in Sampling.__struct_fields__ and value is not None
        }
        return Overrides(prompt=self.prompt, system=self.system, sampling=sampling)


class PlannedSample(NamedTuple):
    key: Key
    problem: Problem
    spec: Spec


@dataclass(frozen=True, kw_only=True)
class Plan:
    model: str
    tasks: list[tuple[Spec, Dataset]]
    limit: int | None
    modes: list[str]
    """The modes that get rows of their own."""
    defined: dict[str, Overrides]
    """The modes of the user's file."""
    request: RequestOptions
    scorer: Scorer
    strategy: "LoadedStrategy | None"
    spacing: Spacing
    probes: bool
    """Whether long traces are to be probed."""
    label: str | None = None
    step: int | None = None

    @property
    def strategy_row(self) -> str | None:
        """A strategy that always gives one reply in one mode has that mode's row."""
        if self.strategy is None or self.strategy.strategy.single_mode:
            return None
        return self.strategy.row_name

    @property
    def mode_rows(self) -> list[str]:
        single = self.strategy and self.strategy.strategy.single_mode
        return list(dict.fromkeys([single, *self.modes])) if single else self.modes

    @property
    def rows(self) -> list[str]:
        return [self.strategy_row, *self.mode_rows] if self.strategy_row else self.mode_rows

    @property
    def modes_asked(self) -> list[str]:
        """The modes of the rows, and those that the strategy draws on."""
        drawn = (
            self.strategy.strategy.requires.samples if self.strategy_row and self.strategy else ()
        )
        return list(dict.fromkeys([*self.mode_rows, *drawn]))

    def samples(self, chains: Sequence[Sequence[str]]) -> Iterator[list[PlannedSample]]:
        """Yield first samples first, with the rows side by side, so that any part of a run is fair.

        The rows of a chain share replies, so their samples come together, to be made in turn.
        """
        for number in range(max(spec.samples for spec, _ in self.tasks)):
            due = {spec.task: (spec, data) for spec, data in self.tasks if number < spec.samples}
            for spec, dataset in due.values():
                for problem in dataset.problems[: self.limit]:
                    for chain in chains:
                        keys = (
                            Key(self.model, spec.task, problem.id, row, number) for row in chain
                        )
                        yield [PlannedSample(key, problem, spec) for key in keys]

    def offered_modes(
        self, capabilities: ServerCapabilities, earlier: Generation | None
    ) -> dict[str, ModeSettings]:
        """Return the modes that the model can do here, before the user changes anything."""
        offered = dict(capabilities.modes)
        if self.scorer.prompt != BOXED:  # A family's own wording asks for a box too.
            offered = {
                name: replace(mode, prompt=self.scorer.prompt) for name, mode in offered.items()
            }
        # A run goes on as it began, even if its family's own sampling has become known since.
        usual = replace(Sampling(), **self.request.overrides().sampling)
        stored = earlier.modes if earlier else {}
        for name in offered.keys() & stored.keys():
            if stored[name].sampling == usual:
                offered[name] = replace(offered[name], sampling=Sampling())
        return offered

    def settings(
        self, offered: dict[str, ModeSettings], checkpoint: dict[str, str], *, same_weights: bool
    ) -> dict[str, ModeSettings]:
        """Return the settings of each mode. One that cannot be done here is refused."""
        flags, strategy = self.request.overrides(), self.strategy
        modes = {
            name: resolve_mode(name, offered, flags, self.defined) for name in self.modes_asked
        }
        if strategy and strategy.record:
            modes = strategy.record.measured.apply_to(
                Measurement(self.model, checkpoint, modes=modes),
                strategy.name,
                flags=flags,
                defined=self.defined,
                same_weights=same_weights,
            ).modes
        for name, mode in modes.items():
            self._check_mode(name, mode)
        return modes

    def generation(
        self, capabilities: ServerCapabilities, modes: dict[str, ModeSettings]
    ) -> Generation:
        return Generation(
            model=self.model,
            family=capabilities.family.name,
            seed=self.request.seed,
            seeded=not self.request.no_seed,
            extra_body=self.request.extra_body,
            modes=dict(modes),
            strategies=self._strategy_identity(),
            checkpoint=capabilities.checkpoint,
        )

    def _check_mode(self, name: str, mode: ModeSettings) -> None:
        cap = min(spec.max_tokens for spec, _ in self.tasks)
        if mode.budget and mode.budget >= cap:
            raise ThinkworthError(
                f"the mode {name} leaves no room for an answer under a cap of {cap} tokens: "
                f"raise {option('max_tokens')}"
            )
        effort = stated_effort(self.request.extra_body)
        if name in EFFORTS and effort not in (None, name):
            raise ThinkworthError(
                f"{option('extra_body')} sets the effort {effort}, against {option('mode', name)}"
            )

    def _strategy_identity(self) -> dict[str, dict[str, Any]]:
        if not (self.strategy and self.strategy_row):
            return {}
        identity, stops = self.strategy.identity, self.strategy.strategy.requires.stops
        if stops and stops.transitions:
            identity = identity | {"spacing": self.spacing.transition_settings}
        return {self.strategy_row: identity}
