"""The one interface that runs and the proxy need of a model."""

import importlib.util
from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple, Protocol

from msgspec import Struct
from msgspec.structs import replace

from thinkworth.errors import ThinkworthError, option
from thinkworth.records import Key, Reply
from thinkworth.thinking.families import Family
from thinkworth.thinking.modes import ModeSettings
from thinkworth.thinking.template import Message
from thinkworth.thinking.transcript import Position


class Model(Struct, frozen=True):
    """A model as the user named it."""

    name: str
    family: str | None = None
    tokenizer: str | None = None


class Request(Struct, frozen=True, kw_only=True):
    key: Key = Key("", "", "", "", 0)
    """What the reply is stored under, if it is stored."""
    messages: Sequence[Message]
    mode: ModeSettings
    max_tokens: int = 1
    seed: int | None = None
    prefix: str = ""
    """What the reply has said so far, as a transcript. Only what follows it comes back."""
    purpose: Literal["reply", "probe"] = "reply"
    background: bool = False
    """Nobody is waiting for it, so a probe asks for no priority."""
    logprobs: bool = False
    stop: tuple[str, ...] = ()
    """Stop strings that only save tokens. A back end is free to ignore them."""
    headers: dict[str, str] = {}
    """A client's own key, which the proxy passes on."""
    fields: dict[str, Any] = {}
    """A client's own fields, which are sent on top of ours. ``None`` takes one of ours out."""
    server_sampling: bool = False
    """Leave the sampling to the server, and send none of the mode's."""
    capped: bool = True
    """Whether ``max_tokens`` is sent, where a route can do without it."""
    render_seconds: float | None = None
    """If the server takes longer than this to render the prompt, the chat route is used."""

    def after(self, prefix: str, max_tokens: int) -> "Request":
        """Return the request that continues this one's reply from a prefix."""
        # The same seed would repeat the random draws with which the reply began.
        seed = None if self.seed is None else (self.seed + len(prefix)) % 2**31
        return replace(self, prefix=prefix, max_tokens=max_tokens, seed=seed, capped=True)


class Completion(NamedTuple):
    reply: Reply
    logprobs: Sequence[tuple[str, float]] = ()
    """Each token's text and log-probability, where they were asked for and given."""


Listener = Callable[[str, str], None]
"""It is called for each piece of a reply as it arrives, with the name of its field and its text."""


Positions = tuple[list[Position], list[Position]]
"""What ``locate`` returns: a position for each count of tokens, and one for each offset."""


class RequestDescription(Struct, frozen=True):
    """What a mode really sends."""

    request: dict[str, Any]
    """The request's fields, less those that differ from sample to sample."""
    rendered: str | None = None
    """The prompt that the model sees, where that is known."""


class ServerCapabilities(Struct, frozen=True, kw_only=True):
    """What a back end found out about its model."""

    family: Family
    checkpoint: dict[str, str]
    """The facts that tell these weights from others that are served under the same name."""
    capacity: int
    """How many requests at a time keep it busy."""
    modes: dict[str, ModeSettings]
    """The modes that the model can do here."""
    continues: bool
    """It can continue a reply from a prefix."""
    known_to_continue: bool = True
    """It is false for a server of an unknown kind, whose ``continues`` has yet to be checked."""
    opened: bool | None
    """Whether a thinking prompt ends with the opener, if that is known."""
    tokenizes: bool
    """It counts tokens without asking the model."""
    queues: bool
    """It has few slots, so a probe could have to wait for the very trace that it probes."""
    cancels: bool = True
    """A request can be cancelled without the risk that the server hangs."""


class SampleError(Exception):
    """This sample cannot be had. It stays missing, and the run goes on."""

    def __init__(self, cause: str, exhausted: bool = False) -> None:
        super().__init__(cause)
        self.exhausted = exhausted
        """Every retry failed too, so the server may be at fault rather than the sample."""


class TransientError(Exception):
    """The request is worth another try, on this back end or another."""

    def __init__(
        self, cause: str, wait: float | None = None, down: bool = False, crowded: bool = False
    ) -> None:
        super().__init__(cause)
        self.wait = wait
        """How long a busy server asked to be left alone."""
        self.down = down
        """The back end as a whole did not answer."""
        self.crowded = crowded
        """The open requests share one context, and did not fit in it together."""


class TooLongError(SampleError):
    """The prompt, or the prompt and the cap, do not fit the context."""


class HaltError(Exception):
    """The run cannot go on now, and can be resumed later."""


class Generator(Protocol):
    """Raises ``ThinkworthError`` for what only the user can put right, such as a wrong key."""

    async def generate(self, request: Request, listen: Listener | None = None) -> Completion:
        """Cancelling this ends the model's work on the reply."""

    async def count(self, request: Request, text: str) -> int | None:
        """Return the tokens of a text, or ``None`` if they cannot be counted without the model."""

    async def locate(
        self, request: Request, text: str, counts: Sequence[int], offsets: Sequence[int] = ()
    ) -> Positions | None:
        """Find where a reply's text reaches each count of tokens, and the tokens before offsets.

        Both are given in order. Counts that the text does not pass are left out. The result is
        ``None`` where tokens cannot be counted at all.
        """

    async def describe(self, request: Request) -> RequestDescription:
        """Return what would be sent, or raise if the server states that it cannot take that."""


class Backend(Generator, Protocol):
    refused: set[str]
    """Request fields that the model's server would not take."""

    async def open(self) -> ServerCapabilities: ...

    async def close(self) -> None: ...


def checkpoint_change(old: dict[str, str], new: dict[str, str]) -> str | None:
    """Describe how two checkpoints differ, in the facts that both servers stated."""
    changed = [name for name in old if new.get(name, old[name]) != old[name]]
    return f"{changed[0]} {new[changed[0]]!r}, not {old[changed[0]]!r}" if changed else None


def check_same_checkpoint(first: dict[str, str], other: dict[str, str]) -> None:
    """Refuse to share work among servers that hold different weights."""
    if change := checkpoint_change(first, other):
        raise ThinkworthError(
            f"a server holds another checkpoint: {change}; if it is a copy, pass "
            f"{option('same_weights', True)}"
        )


def require(extra: str, purpose: str, *modules: str) -> None:
    """Raise an error that gives the install command, unless the modules are installed."""
    if not all(importlib.util.find_spec(module) for module in modules):
        raise ThinkworthError(
            f"{purpose} needs the extra '{extra}': in thinkworth's folder, run "
            f"pip install '.[{extra}]' (it is thinkworth[{extra}] in a requirement)"
        )
