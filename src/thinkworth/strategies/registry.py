"""The built-in strategies: every named ``Strategy`` in a file of ``builtin/``."""

import pkgutil
import re
from functools import cache
from importlib import import_module

from thinkworth.errors import ThinkworthError
from thinkworth.strategies import builtin
from thinkworth.strategies.builtin.one_mode import OneMode
from thinkworth.strategies.protocol import Strategy


@cache
def built_in() -> dict[str, type[Strategy]]:
    """Return the classes by name, with plain modes first."""
    classes: dict[str, type[Strategy]] = {OneMode.name: OneMode}
    for module in pkgutil.iter_modules(builtin.__path__, f"{builtin.__name__}."):
        for value in vars(import_module(module.name)).values():
            if isinstance(value, type) and issubclass(value, Strategy) and value.name:
                classes[value.name] = value
    return classes


def parse_strategy(text: str) -> Strategy:
    """Read a built-in strategy's spelling. Other text without ``=`` is taken for a mode's name."""
    spelled = re.sub(r"\s", "", text)
    try:
        for kind in built_in().values():
            if strategy := kind.parse(spelled):
                return strategy
        if "=" in text:
            spellings = ", ".join(kind.spelling for kind in built_in().values())
            raise ValueError(f"it can be {spellings}, a folder from tune, or module:name")
    except ValueError as error:
        raise ThinkworthError(f"cannot read the strategy {text!r}: {error}") from None
    return OneMode(text)


def is_built_in(strategy: Strategy) -> bool:
    return type(strategy) in built_in().values()
