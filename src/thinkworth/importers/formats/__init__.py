"""The table of formats. A module in this folder is added to it by defining a ``Format``."""

import importlib
import pkgutil
from functools import cache

from thinkworth.files.row import Row
from thinkworth.importers.format import Format
from thinkworth.importers.table import Table


def format_of(row: Row) -> type[Format]:
    """Return the harness's format that a row has, or else that of a plain table."""
    for harness in _harnesses():
        if harness.matches(row):
            return harness
    return Table


@cache
def _harnesses() -> list[type[Format]]:
    found = []
    for info in pkgutil.iter_modules(__path__):
        module = importlib.import_module(f"{__name__}.{info.name}")
        classes = (value for value in vars(module).values() if isinstance(value, type))
        found += [c for c in classes if issubclass(c, Format) and c.__module__ == module.__name__]
    return found
