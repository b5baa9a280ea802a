"""Find the rows that are nested in a JSON record, as in ``{"data": [...]}``, at any depth.

The caller's ``rank`` says how much a record looks like a row. A record is replaced by the members
of one of its lists or objects if they rank higher than it does.
"""

from collections.abc import Callable, Collection, Iterator
from itertools import islice, zip_longest
from typing import Any, NamedTuple

from thinkworth.files.row import Broken, Row, from_mapping, tidy
from thinkworth.records import option

Rank = Callable[[Row], int]
COMPLETE = 3
"""The rank of a record that has all that the caller needs. It is never searched for other rows."""

_USUAL_NAMES = ("data", "rows", "records", "items", "problems", "results", "samples")
_NEVER_ROWS = ("choices", "options", "probes", "tools")
_MAX_DEPTH, _SAMPLE_SIZE = 4, 20
_Merit = tuple[int, int]
"""The rank of a collection's members and, to break ties, how usual its name is."""


class _Collection(NamedTuple):
    path: str
    members: list[Any] | dict[str, Any]


def rows_in(row: Row | Broken, rank: Rank, depth: int = 0) -> Iterator[Row | Broken]:
    if isinstance(row, Broken) or depth == _MAX_DEPTH or (own := rank(row)) >= COMPLETE:
        yield row
        return
    ranked = list(_collections(row, rank))
    best = max((merit for merit, _ in ranked), default=(0, 0))
    if best[0] <= own and not (own == 0 and best[1]):
        yield row
    elif len(tied := [collection for merit, collection in ranked if merit == best]) > 1:
        first, second = (collection.path for collection in tied[:2])
        yield Broken(
            row.place,
            f"both {first} and {second} hold rows; choose by naming a field in full, as in "
            f"{option('column', f'gold={first}.NAME')}",
        )
    else:
        for member in _members(row, tied[0]):
            yield from rows_in(member, rank, depth + 1)


def by_columns(record: Row, known: Collection[str]) -> list[Row] | None:
    """Read ``{"problem": {"0": ...}, "answer": {"0": ...}}``, which is how pandas saves a table."""
    columns = record.fields
    index = next(iter(columns.values()), None)
    if not (isinstance(index, dict) and index and all(map(str.isdecimal, index))):
        return None
    alike = (isinstance(cells, dict) and cells.keys() == index.keys() for cells in columns.values())
    if not (all(alike) and any(name in columns for name in known)):
        return None
    return [
        Row(f"{record.place}, item {at}", {name: cells[at] for name, cells in columns.items()})
        for at in index
    ]


def is_chat(items: list[Any]) -> bool:
    """Whether a list holds the turns of a conversation, or the parts of one message."""
    kinds = ("text", "output_text", "reasoning", "thinking", "redacted_thinking", "message")
    return any(
        isinstance(item, dict) and ("role" in item or item.get("type") in kinds) for item in items
    )


def _collections(row: Row, rank: Rank) -> Iterator[tuple[_Merit, _Collection]]:
    def search(path: str, value: Any, depth: int) -> Iterator[tuple[_Merit, _Collection]]:
        collection = _Collection(path, value)
        if isinstance(value, list) and value and isinstance(value[0], dict):
            if path in _USUAL_NAMES:
                yield (
                    (best_rank(collection), len(_USUAL_NAMES) - _USUAL_NAMES.index(path)),
                    collection,
                )
            elif not is_chat(value[:1]):
                yield (
                    (best_rank(collection), int(len(row.fields) == 1 and "." not in path)),
                    collection,
                )
        elif isinstance(value, dict) and value and depth < _MAX_DEPTH:
            collection = _Collection(path, members := _without_label(value))
            if _are_alike(members.values()) and (reached := best_rank(collection)):
                yield (reached, 0), collection
                return
            for name, inner in value.items():
                if isinstance(inner, list | dict) and name not in _NEVER_ROWS:
                    yield from search(f"{path}.{tidy(name)}".lstrip("."), inner, depth + 1)

    def best_rank(collection: _Collection) -> int:
        sample = islice(_members(row, collection), _SAMPLE_SIZE)
        return max((rank(member) for member in sample if isinstance(member, Row)), default=0)

    return search("", row.record or row.fields, 0)


def _without_label(members: dict[str, Any]) -> dict[str, Any]:
    """Drop a text that stands among numbered rows, such as OpenCompass's ``"type": "GEN"``."""
    kept = {name: value for name, value in members.items() if not isinstance(value, str)}
    return kept if kept and all(map(str.isdecimal, kept)) else members


def _are_alike(values: Collection[Any]) -> bool:
    """Whether these are objects with mostly the same keys, and not the sections of a document."""
    if not all(isinstance(value, dict) for value in values):
        return False
    sample = list(islice(values, _SAMPLE_SIZE))
    return 2 * len(set(sample[0]).intersection(*sample)) >= max(1, min(map(len, sample)))


def _members(outer: Row, collection: _Collection) -> Iterator[Row | Broken]:
    path = ".".join(filter(None, (outer.path, collection.path)))
    item = f"{collection.path} item".lstrip()
    keys = collection.members if isinstance(collection.members, dict) else None
    values = collection.members if keys is None else keys.values()
    for number, (key, value) in enumerate(zip_longest(keys or (), values), 1):
        member = from_mapping(f"{outer.place}, {item} {number}", value)
        if isinstance(member, Row):
            member = member._replace(outer=outer, path=path, key=key)
        yield member
