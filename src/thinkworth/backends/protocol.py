"""The one interface that a run needs of a model."""

import importlib.util
from typing import Any, Protocol

from msgspec import Struct

from thinkworth.records import Key, Reply, ThinkworthError
from thinkworth.thinking.families import Family, Sampling
from thinkworth.thinking.template import Message


class Model(Struct, frozen=True):
    """A model, as the user named it."""

    name: str
    family: str | None = None
    tokenizer: str | None = None


class Request(Struct, frozen=True):
    key: Key
    messages: list[Message]
    sampling: Sampling
    max_tokens: int
    seed: int
    extra: dict[str, Any] = {}
    """More fields for the body of an HTTP request."""


class Card(Struct, frozen=True):
    """What a back end found out about its model."""

    family: Family
    checkpoint: dict[str, str]
    """What tells these weights from others that are served under the same name."""
    capacity: int
    """How many requests at a time keep it busy."""


class SampleError(Exception):
    """This sample cannot be had. It stays missing, and the run goes on."""

    def __init__(self, cause: str, exhausted: bool = False) -> None:
        super().__init__(cause)
        self.exhausted = exhausted
        """Nothing that was tried helped, so the fault may not be the sample's."""


class TransientError(Exception):
    """Worth another try, here or elsewhere."""

    def __init__(self, cause: str, wait: float | None = None, down: bool = False) -> None:
        super().__init__(cause)
        self.wait = wait
        """How long a busy server asked to be left alone."""
        self.down = down
        """The back end as a whole did not answer."""


class HaltError(Exception):
    """The run cannot go on now, and can be resumed later."""


class Backend(Protocol):
    """Raises ``ThinkworthError`` for what only the user can put right, such as a wrong key."""

    refused: set[str]
    """Request fields that the model's server would not take."""

    async def open(self) -> Card: ...

    async def generate(self, request: Request) -> Reply: ...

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
