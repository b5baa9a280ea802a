"""The errors that a user can put right, and how their messages spell an option."""

from contextvars import ContextVar
from enum import StrEnum
from typing import TypeVar


class ThinkworthError(ValueError):
    """Something that the user can put right. The message names the cause."""


class IncompleteError(ThinkworthError):
    """The work had to stop, through no mistake of the user's. The command exits with 1."""


called_from_python: ContextVar[bool] = ContextVar("called_from_python", default=False)
"""True while a command runs as a Python function, and not from the command line."""


def option(name: str, value: object = None) -> str:
    """Spell an option in a message, as the user would type it.

    ``option("max_tokens", 512)`` is ``--max-tokens 512`` on the command line, and
    ``max_tokens=512`` in Python. Call it when the message is made, and not on import.
    """
    if called_from_python.get():
        typed = value if isinstance(value, int | float) else str(value)
        return f"{name}=" if value is None else f"{name}={typed!r}"
    flag = "--" + name.replace("_", "-")
    return flag if value is None or value is True else f"{flag} {value}"


_Enum = TypeVar("_Enum", bound=StrEnum)


def choice(kind: type[_Enum], value: str, name: str) -> _Enum:
    """Return the member of an enum that an argument names, or an error that lists them all."""
    try:
        return kind(value)
    except ValueError:
        raise ThinkworthError(f"{name} must be one of {', '.join(kind)}, not {value!r}") from None
