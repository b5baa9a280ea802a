"""What a strategy is, and all that it can see and do. It never sees the gold.

A strategy is an async callable over a ``StrategyContext``. ``replay`` and ``tune`` give it a
context that reads stored replies, and ``run`` and ``serve`` give it one that asks a model.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple, Protocol, Self

import msgspec
from msgspec import Struct

from thinkworth.errors import ThinkworthError
from thinkworth.records import Mode, Probe

if TYPE_CHECKING:
    from thinkworth.switcher.pairs import Pairs

StopPoint = Literal["transition", "budget", "loop", "close"]
"""Where a trace can be stopped.

A transition is a word such as "Wait", or the end of a paragraph. The others are the budget's last
token, the place where the trace is first seen to repeat itself, and the trace's own closer.
"""


class StopConditions(NamedTuple):
    """The points at which a strategy wants the chance to stop a trace."""

    transitions: bool = False
    budget: int | None = None
    loop: bool = False
    close: bool = False
    """The closer is a point only if the trace ends on an answer of its own."""


AT_TRANSITIONS = StopConditions(transitions=True)


class Candidate(NamedTuple):
    """A reply that a strategy has paid for, and may return as its own."""

    number: int
    """Its position among the replies of the context that gave it."""
    answer: str | None
    """What the scorer reads in it."""


class Trace(Protocol):
    """A long reply as it grows. End it with one call of ``stop``, ``answer`` or ``finish``.

    A trace that is not ended is paid for as far as the strategy has followed it.
    """

    @property
    def text(self) -> str:
        """The model's thinking as far as the strategy has followed it, without its markers."""

    async def next_point(self) -> StopPoint | None:
        """Think on to the next point. There is none after the budget, or after the trace's end."""

    async def probe(self) -> Probe:
        """Make the model answer at this point. At the closer, this is the trace's own answer."""

    async def stop(self, probe: Probe | None = None) -> Candidate:
        """Close the trace here, and let the model write its usual reply.

        With a probe, the trace first concludes with that probe's answer. Without one, it is closed
        as a budget closes it.
        """

    async def answer(self, probe: Probe) -> Candidate:
        """Close the trace here, and reply with nothing but the probe's answer."""

    async def finish(self) -> Candidate:
        """Let the trace and its reply run to their end."""


class StrategyContext(Protocol):
    """The model, for one problem. A strategy pays for everything that it asks for."""

    problem: str

    async def reply(self, mode: str, *, final: bool = False) -> Candidate:
        """Draw the next sample of a mode.

        A ``final`` reply must be the one returned, and so a client can see it as it is written.
        """

    async def replies(self, mode: str, count: int) -> list[Candidate]:
        """Draw the next samples of a mode at the same time."""

    def think(self, conditions: StopConditions = AT_TRANSITIONS) -> Trace:
        """Start the next sample of long mode."""

    def same(self, a: str | None, b: str | None) -> bool:
        """Whether two answers have the same value. A missing answer is the same as no other."""

    def group(self, answer: str | None) -> int | None:
        """Return a number that all of this problem's answers of the same value share."""

    def any_of(self, candidates: Sequence[Candidate]) -> Candidate:
        """Break a tie. Live, the first stands; ``replay`` gives each an equal share."""


class Requirements(NamedTuple):
    """What a strategy needs of a stored run, or of a server."""

    samples: Mapping[str, int]
    """The most samples of each mode that it draws."""
    stops: StopConditions | None = None
    """The points at which it may stop a trace, if it watches one."""
    confidence: bool = False
    """It reads the confidence of probes, which takes log-probabilities."""
    answers: bool = False
    """It compares the answers of whole replies."""
    problem_text: bool = False


class Route(NamedTuple):
    """A mode that was decided from the problem alone."""

    mode: str
    score: float | None = None


class RunFacts(NamedTuple):
    """What a strategy is told of a run, so that it can offer settings. It holds no test results."""

    modes: Sequence[str]
    """Costliest first."""
    budgets: Sequence[int]
    """The token counts at which traces were probed, largest first."""
    votes: int
    """The most long samples that a strategy should draw."""
    has_text: bool
    answer_only: bool
    """The user has asked for bare answers in place of worked replies."""
    pairs: "Pairs | None" = None
    """The problems that a strategy may fit itself to, where the run has both modes."""


class Ladder(NamedTuple):
    """Settings of one strategy, from the most cautious to the boldest.

    ``tune`` tests them in this order and stops at the first that fails (fixed-sequence testing), so
    the order must not depend on how well they did.
    """

    name: str
    rungs: "Sequence[Strategy]"
    weight: float = 1
    """Its share of the risk, beside other ladders. At 0 it is only tried under a token budget."""
    shown: "Sequence[Strategy] | None" = None
    """The settings that ``replay`` shows. By default they are a spread of the rungs."""


class Strategy(Struct, frozen=True):
    """A way to spend tokens on a problem. Its fields are its settings, and are saved as data.

    Only ``__call__`` has to be written. The defaults suit a strategy that probes one long trace.
    """

    name: ClassVar[str] = ""
    """What a built-in strategy is saved under."""
    spelling: ClassVar[str] = ""
    """How ``--strategy`` spells it, for help and error messages."""

    async def __call__(self, context: StrategyContext) -> Candidate:
        raise NotImplementedError

    def __str__(self) -> str:
        settings = msgspec.structs.asdict(self).items()
        listed = ", ".join(f"{name}={value}" for name, value in settings)
        return f"{type(self).__name__}({listed})" if listed else type(self).__name__

    @property
    def description(self) -> str:
        """One sentence that says what it does."""
        return (type(self).__doc__ or str(self)).strip().partition("\n")[0]

    @property
    def requires(self) -> Requirements:
        return Requirements({Mode.LONG.value: 1}, AT_TRANSITIONS)

    @property
    def single_mode(self) -> str | None:
        """The mode that this strategy amounts to, if it is always one reply in that mode."""
        return None

    def route(self, problem: str) -> Route | None:
        """Return the mode of its one reply, if the problem alone decides that."""
        return Route(self.single_mode) if self.single_mode else None

    @property
    def routes_slowly(self) -> bool:
        """Whether ``route`` takes so long that a server should call it in a thread."""
        return False

    def with_threshold(self, threshold: float) -> Self:
        raise ThinkworthError(f"only a switcher has a threshold, and {self} is none")

    @classmethod
    def parse(cls, text: str) -> Self | None:
        """Read a spelling. It is ``None`` if that is another's, and a ``ValueError`` if wrong."""
        return None

    @classmethod
    def ladders(cls, run: RunFacts) -> list[Ladder]:
        """Return the settings that are worth trying on a run. Unsupported ones are passed over."""
        return []

    @property
    def identity(self) -> dict[str, Any]:
        """What a run stores beside its rows, so that it is never resumed with another strategy."""
        return {"strategy": str(self)}

    def settings(self) -> dict[str, Any]:
        """Return the data from which ``restore`` makes it again."""
        settings: dict[str, Any] = msgspec.to_builtins(self)
        return settings

    def save_fitted_part(self, folder: Path) -> None:
        """Write whatever is too large to be a setting into a tuned folder."""

    @classmethod
    def restore(cls, settings: dict[str, Any], folder: Path) -> Self:
        return msgspec.convert(settings, cls)
