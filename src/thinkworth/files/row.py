"""One record of a file, and where it came from."""

import logging
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import islice
from typing import Any, NamedTuple

from thinkworth.files import cells
from thinkworth.files.cells import RowError as RowError

log = logging.getLogger(__name__)

_MAX_LISTED = 24

Warn = Callable[[str, str], None]
"""Receives the code and the message of a warning. An import stores it, and other callers log it."""


def log_warning(code: str, message: str) -> None:
    log.warning("%s", message)


class Row(NamedTuple):
    place: str
    """Such as ``replies.csv, line 7``."""
    fields: dict[str, Any]
    """The values by column name, as ``tidy`` spells it."""
    delimiter: str | None = None
    """Set where the file is delimited text, whose cells a spreadsheet may have rewritten."""
    outer: "Row | None" = None
    """The record that this one is nested in."""
    path: str = ""
    """The path from the file's top record to the list of rows, such as ``task_states.cases``."""
    key: str | None = None
    """The row's key, where the rows are the values of a JSON object."""
    record: Mapping[str, Any] | None = None
    """The values under their original names, since tidying can make two names alike."""

    @property
    def in_table(self) -> bool:
        """Whether the row is from delimited text or a worksheet, where a list is held as text."""
        return self.record is None

    def get(self, name: str) -> Any:
        """Return a column, or a nested field such as ``metadata.answer`` or ``choices.0.text``."""
        if "." not in name:
            return self.fields.get(name)
        if (flattened := tidy(name)) in self.fields:  # a table has a column for each nested field
            return self.fields[flattened]
        if self.path and name.startswith(f"{self.path}."):
            return self.get(name.removeprefix(f"{self.path}."))
        column, *steps = name.split(".")
        return dig(self.fields.get(column), *steps)

    def first(self, names: Iterable[str]) -> Any:
        """Return the value in the first of these columns that is not empty."""
        for name in names:
            value = self.get(name) if "." in name else self.fields.get(name)
            if value is not None and value != "":
                return value
        return None

    def has(self, name: str) -> bool:
        return name in self.fields or tidy(name) in self.fields or self.get(name) is not None

    def paths(self) -> Iterator[str]:
        """Yield the names of the columns. An object is replaced by the fields directly in it."""
        for name, value in self.fields.items():
            if isinstance(value, dict):
                yield from (f"{name}.{tidy(inner)}" for inner in value)
            else:
                yield name


class Broken(NamedTuple):
    """A row that cannot be read."""

    place: str
    cause: str
    ends_file: bool = False
    """The fault also makes everything after this row unreadable."""

    def __str__(self) -> str:
        return f"{self.place}: {self.cause}" + ("; the rest is unread" if self.ends_file else "")


def from_mapping(place: str, record: object) -> Row | Broken:
    if not isinstance(record, dict | Mapping):
        return Broken(place, f"expected an object with named fields, not {type(record).__name__}")
    return Row(place, {tidy(name): value for name, value in record.items()}, record=record)


def dig(value: Any, *steps: str | int) -> Any:
    """Follow keys and list positions into a value, or return ``None`` if they lead nowhere.

    A key also matches by its tidied spelling, and JSON in a table's cell is followed too. The step
    ``*`` follows every item of a list.
    """
    for at, step in enumerate(steps):
        if isinstance(value, str):
            value = cells.parse(value)
        if isinstance(value, dict):
            respelled = (inner for name, inner in value.items() if tidy(name) == step)
            value = value[step] if step in value else next(respelled, None)
        elif isinstance(value, list) and step == "*":
            return [dig(item, *steps[at + 1 :]) for item in value]
        elif isinstance(value, list) and str(step).isdecimal() and int(step) < len(value):
            value = value[int(step)]
        else:
            return None
    return value


@lru_cache(maxsize=4096)
def tidy(name: str) -> str:
    """``" Final Answer"`` and ``"finalAnswer"`` both become ``final_answer``."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(name))
    return "_".join(re.findall(r"[^\W_]+", spaced.lower()))


def tidy_path(name: str) -> str:
    """Turn a field's name as a user types it, such as ``Out[0].said``, into ``out.0.said``."""
    return ".".join(filter(None, map(tidy, re.split(r"[.\[]", name))))


def listing(names: Iterable[str]) -> str:
    """List column names for a message, which stays short however many there are."""
    remaining = iter(names)
    listed = ", ".join(name[:40] for name in islice(remaining, _MAX_LISTED))
    more = sum(1 for _ in remaining)
    return f"{listed} and {more} more" if more else listed
