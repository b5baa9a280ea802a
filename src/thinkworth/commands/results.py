"""What every result can do: be a data frame, and show itself in a notebook."""

import html
import logging
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, Self

import msgspec
from msgspec import Struct

from thinkworth.report.tables import Table

if TYPE_CHECKING:
    import pandas

log = logging.getLogger(__name__)


class Shown:
    """Mixed into the record of a command's JSON."""

    __slots__ = ()

    @classmethod
    def of(cls, record: Struct) -> Self:
        return cls(**msgspec.structs.asdict(record))

    def tables(self) -> list[Table]:
        raise NotImplementedError

    def conclusion(self) -> str | None:
        return None

    def cautions(self) -> Sequence[str]:
        raise NotImplementedError

    def frame_rows(self) -> Sequence[Struct]:
        raise NotImplementedError

    def warn(self) -> None:
        for caution in self.cautions():
            log.warning("%s", caution)

    def to_pandas(self) -> "pandas.DataFrame":
        """The figures leave their warnings behind, so those are logged."""
        import pandas

        self.warn()
        return pandas.DataFrame([dict(flattened(row)) for row in self.frame_rows()])

    def _repr_html_(self) -> str:
        said = [self.conclusion(), *(f"Warning: {caution}" for caution in self.cautions())]
        notes = "".join(f"<p>{html.escape(text)}</p>" for text in said if text)
        tables = "".join(map(_html, self.tables()))
        return f'<div class="tex2jax_ignore mathjax_ignore">{tables}{notes}</div>'


def flattened(row: Struct) -> Iterator[tuple[str, Any]]:
    """A row's single values. Each end of an interval and each key of a dict is one."""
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


def _html(table: Table) -> str:
    def line(tag: str, cells: list[str]) -> str:
        sides = ["left"] * table.labels + ["right"] * (len(cells) - table.labels)
        styled = (
            f'<{tag} style="text-align: {side}; white-space: nowrap">{html.escape(cell)}</{tag}>'
            for side, cell in zip(sides, cells, strict=True)
        )
        return f"<tr>{''.join(styled)}</tr>"

    head = f"<caption>{html.escape(table.title)}</caption><thead>{line('th', table.header)}</thead>"
    return f"<table>{head}<tbody>{''.join(line('td', row) for row in table.rows)}</tbody></table>"
