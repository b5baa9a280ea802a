"""What the result of every command can do: be JSON, a data frame, or a cell of a notebook."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

import msgspec
from msgspec import Struct

from thinkworth.records import Notice
from thinkworth.report.table import Table
from thinkworth.runs.folder import Run

if TYPE_CHECKING:
    import pandas

log = logging.getLogger(__name__)


class CommandResult:
    """A mixin for a struct that has a field ``notices``.

    Code reads the struct's typed fields. The sentences that the docs promise, such as ``warnings``
    and ``advice``, are properties that are made from those fields.
    """

    text_keys: ClassVar[tuple[str, ...]] = ()
    """The properties that the JSON has beside the struct's fields."""

    warning_lead: ClassVar[str] = ""
    """The words with which each of its warnings begins when it is shown."""

    runs: Sequence[Run] = ()
    """The runs that the result was made from. The struct needs ``dict=True`` to hold them."""

    paper_rows: Sequence[str] | None = None
    """If this is set, the only table is the one for a paper, with these rows or else with all."""

    if TYPE_CHECKING:
        notices: list[Notice]

    @classmethod
    def of(cls, record: Struct, runs: Sequence[Run] = ()) -> Self:
        result = cls(**msgspec.structs.asdict(record))
        result.runs = runs
        return result

    @property
    def notes(self) -> list[str]:
        """The notices as sentences. A report calls them ``warnings``, a comparison ``unfair``."""
        return [*map(str, self.notices)]

    def tables(self, *, wide: bool = True) -> list[Table]:
        """Return the tables. Without ``wide``, a result may leave out its minor rows."""
        raise NotImplementedError

    def conclusions(self) -> list[str]:
        """Return the sentences that follow the tables."""
        return []

    def frame_rows(self) -> Sequence[Struct]:
        raise NotImplementedError

    def to_dict(self) -> dict[str, Any]:
        """Return what ``--json`` prints."""
        fields: dict[str, Any] = msgspec.to_builtins(self, str_keys=True)
        return fields | {key: getattr(self, key) for key in self.text_keys}

    def to_pandas(self) -> "pandas.DataFrame":
        """Return the figures as a frame. A frame cannot carry warnings, so those are logged."""
        import pandas

        self.log_notices()
        return pandas.DataFrame([dict(flatten(row)) for row in self.frame_rows()])

    def write_page(self, path: Path | str) -> None:
        """Write the page of this result's runs, as ``report --html`` does."""
        from thinkworth.report.summary import build_report

        build_report(self.runs).write_page(path)

    def log_notices(self) -> None:
        for notice in self.notices:
            log.warning("%s%s", self.warning_lead, notice)

    def _repr_html_(self) -> str:
        from html import escape

        from thinkworth.report.writers import to_html

        tables = self.tables(wide=False)
        sentences = [note for table in tables for note in table.notes] + self.conclusions()
        sentences += [f"Warning: {self.warning_lead}{notice}" for notice in self.notices]
        parts = [to_html(table.without_details()) for table in tables]
        parts += [f"<p>{escape(sentence)}</p>" for sentence in dict.fromkeys(sentences)]
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def by_kind(notices: Sequence[Notice]) -> list[list[Notice]]:
    """Group notices by their code, with each only once."""
    groups = defaultdict(list)
    for notice in dict.fromkeys(notices):
        groups[notice.code].append(notice)
    return [*groups.values()]


def flatten(row: Struct) -> Iterator[tuple[str, Any]]:
    """Yield a row's values by name. Intervals and dicts give one for each of their parts."""
    return _single_values(msgspec.structs.asdict(row), "")


def _single_values(fields: dict[Any, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    for key, value in fields.items():
        name = f"{prefix}{key}"
        if isinstance(value, dict):
            yield from _single_values(value, f"{name}_")
        elif isinstance(value, tuple) or name.endswith(("ci95", "_bounds")):
            yield from zip((f"{name}_low", f"{name}_high"), value or (None, None), strict=True)
        elif not isinstance(value, list | Struct) and name not in ("tasks", "by"):
            yield name, msgspec.to_builtins(value)
