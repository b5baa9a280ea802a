"""One record of a file, and where it came from."""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from thinkworth.records import ThinkworthError


class RowError(ThinkworthError):
    """One row cannot be used. Whoever catches this adds the row's place."""


class Row(NamedTuple):
    place: str
    """Such as ``replies.csv, line 7``."""
    fields: dict[str, Any]
    """By tidied column name."""
    delimiter: str | None = None
    """Set where the file is delimited text, whose cells a spreadsheet may have rewritten."""

    def first(self, names: Iterable[str]) -> Any:
        """The value in the first of these columns that has one."""
        for name in names:
            value = self.fields.get(name)
            if value is not None and value != "":
                return value
        return None


class Broken(NamedTuple):
    place: str
    cause: str

    def __str__(self) -> str:
        return f"{self.place}: {self.cause}"


@lru_cache(maxsize=4096)
def tidy(name: str) -> str:
    """``" Final Answer"`` and ``"finalAnswer"`` both become ``final_answer``."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return "_".join(re.findall(r"[^\W_]+", spaced.lower()))


def from_mapping(place: str, record: object) -> Row | Broken:
    if not isinstance(record, Mapping):
        return Broken(place, f"expected an object with named fields, not {type(record).__name__}")
    return Row(place, {tidy(name): value for name, value in record.items()})
