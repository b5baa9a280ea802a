"""The one interface that runs and the proxy need of a model."""

import importlib.util
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol

from msgspec import Struct
from msgspec.structs import replace

from thinkworth.records import Key, Reply, ThinkworthError
from thinkworth.thinking.families import Family
from thinkworth.thinking.modes import ModeSettings
from thinkworth.thinking.template import Message
from thinkworth.thinking.transcript import Position, Transcript

__all__ = ["Position"]


class Model(Struct, frozen=True):
    """A model, as the user named it."""

    name: str
    family: str | None = None
    tokenizer: str | None = None


class Request(Struct, frozen=True):
    key: Key
    messages: Sequence[Message]
    mode: ModeSettings
    max_tokens: int
    seed: int | None
    prefix: str = ""
    """What the reply has said so far, as a transcript. Only what follows it comes back."""
    logprobs: bool = False
    headers: dict[str, str] = {}
    """A client's own key, for the proxy to pass on."""

    def after(self, prefix: str, max_tokens: int) -> "Request":
        """The same seed would repeat the random draws with which the reply began."""
        seed = None if self.seed is None else (self.seed + len(prefix)) % 2**31
        return replace(self, prefix=prefix, max_tokens=max_tokens, seed=seed)


class Completion(NamedTuple):
    reply: Reply
    logprobs: Sequence[tuple[str, float]] = ()
    """Each token's text and log-probability, where they were asked for and given."""


Listener = Callable[[str, str], None]
"""Hears each piece of a reply as it arrives: the name of its field, and its text."""


class Sent(Struct, frozen=True):
    """What a mode really sends."""

    request: dict[str, Any]
    """Without what differs from sample to sample."""
    rendered: str | None = None
    """The prompt that the model sees, where that is known."""


class ServerCapabilities(Struct, frozen=True, kw_only=True):
    """What a back end found out about its model."""

    family: Family
    checkpoint: dict[str, str]
    """What tells these weights from others that are served under the same name."""
    capacity: int
    """How many requests at a time keep it busy."""
    modes: dict[str, ModeSettings]
    """Those that the model can do here."""
    continues: bool
    """It can go on from the start of a reply."""
    opened: bool | None
    """Whether a thinking prompt ends with the opener, if that is known."""
    tokenizes: bool
    """It counts tokens without asking the model."""
    queues: bool
    """It has few slots, so a probe could have to wait for the very trace that it probes."""
    cancels: bool = True
    """It comes to no harm when a request is cancelled."""

    def transcript(self, reply: Reply | None = None) -> Transcript:
        transcript = Transcript(self.family.markers, self.opened)
        if reply:
            transcript.add_reply(reply)
        return transcript


class SampleError(Exception):
    """This sample cannot be had. It stays missing, and the run goes on."""

    def __init__(self, cause: str, exhausted: bool = False) -> None:
        super().__init__(cause)
        self.exhausted = exhausted
        """Nothing that was tried helped, so the fault may not be the sample's."""


class TransientError(Exception):
    """Worth another try, here or elsewhere."""

    def __init__(
        self, cause: str, wait: float | None = None, down: bool = False, crowded: bool = False
    ) -> None:
        super().__init__(cause)
        self.wait = wait
        """How long a busy server asked to be left alone."""
        self.down = down
        """The back end as a whole did not answer."""
        self.crowded = crowded
        """The requests that were open together did not fit."""


class TooLongError(SampleError):
    """The prompt, or the prompt and the cap, do not fit the context."""


class BrokenStreamError(SampleError):
    """A reply broke off after a listener had heard some of it, so it was not simply asked again."""


class HaltError(Exception):
    """The run cannot go on now, and can be resumed later."""


class Generator(Protocol):
    """Raises ``ThinkworthError`` for what only the user can put right, such as a wrong key."""

    async def generate(self, request: Request, listen: Listener | None = None) -> Completion:
        """Cancelling this ends the model's work on the reply."""

    async def locate(
        self, request: Request, text: str, counts: Sequence[int], offsets: Sequence[int] = ()
    ) -> tuple[list[Position], list[Position]] | None:
        """In the start of a reply, where token counts are reached, and the tokens before offsets.

        Both are given in order. Counts that the text does not pass are left out. It is ``None``
        where tokens cannot be counted.
        """

    async def describe(self, request: Request) -> Sent:
        """What would be sent. It raises if the server states that it cannot take that."""


class Backend(Generator, Protocol):
    refused: set[str]
    """Request fields that the model's server would not take."""

    async def open(self) -> ServerCapabilities: ...

    async def close(self) -> None: ...


def checkpoint_change(old: dict[str, str], new: dict[str, str]) -> str | None:
    """Servers tell different things, so only what both tell can differ."""
    changed = [name for name in old if new.get(name, old[name]) != old[name]]
    return f"{changed[0]} {new[changed[0]]!r}, not {old[changed[0]]!r}" if changed else None


def require(extra: str, purpose: str, *modules: str) -> None:
    """Name the install command of a missing extra."""
    if not all(importlib.util.find_spec(module) for module in modules):
        raise ThinkworthError(
            f"{purpose} needs the extra '{extra}': in thinkworth's folder, run "
            f"pip install '.[{extra}]' (it is thinkworth[{extra}] in a requirement)"
        )
