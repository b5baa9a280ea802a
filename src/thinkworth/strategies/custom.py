"""A user's own strategy: a subclass of ``Strategy``, an async function, or an object like one."""

import hashlib
import inspect
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

from thinkworth.errors import ThinkworthError
from thinkworth.strategies.protocol import Candidate, Requirements, Strategy, StrategyContext


class FunctionStrategy(Strategy, frozen=True):
    """Gives a plain async callable the defaults of a strategy."""

    function: Callable[[StrategyContext], Awaitable[Candidate]]

    async def __call__(self, context: StrategyContext) -> Candidate:
        return await self.function(context)

    def __str__(self) -> str:
        return str(definition_of(self).__name__)

    @property
    def description(self) -> str:
        return (inspect.getdoc(self.function) or str(self)).partition("\n")[0]

    @property
    def requires(self) -> Requirements:
        return getattr(self.function, "requires", None) or super().requires

    def settings(self) -> dict[str, Any]:
        return {}


def as_strategy(given: object) -> Strategy:
    """A class is called with no arguments, so its settings need defaults."""
    try:
        made = given() if isinstance(given, type) else given
    except TypeError as error:
        raise ThinkworthError(f"the strategy {given!r} needs default settings: {error}") from None
    if not callable(made) or not (
        inspect.iscoroutinefunction(made) or inspect.iscoroutinefunction(type(made).__call__)
    ):
        raise ThinkworthError(
            f"{given!r} is no strategy: it must be an `async def` that takes a context, or a class "
            "with an `async def __call__(self, context)`"
        )
    return made if isinstance(made, Strategy) else FunctionStrategy(made)


def with_saved_settings(strategy: Strategy, settings: dict[str, Any], folder: Path) -> Strategy:
    """Return a user's strategy at the settings that ``tune`` chose for it."""
    return type(strategy).restore(settings, folder) if settings else strategy


def definition_of(strategy: Strategy) -> Any:
    """Return the function or the class that the user wrote."""
    own = strategy.function if isinstance(strategy, FunctionStrategy) else strategy
    return own if inspect.isroutine(own) else type(own)


def import_path(strategy: Strategy) -> str:
    definition = definition_of(strategy)
    return f"{definition.__module__}:{definition.__qualname__}"


def source_digest(strategy: Strategy) -> str | None:
    """Return a hash of the user's code, so that two versions of it never share a row."""
    try:
        source = inspect.getsource(definition_of(strategy))
    except (OSError, TypeError):  # It was typed at a prompt, which keeps no source.
        return None
    return hashlib.sha256(source.encode()).hexdigest()[:16]
