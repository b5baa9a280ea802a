"""Find the rows that are nested in a JSON record, as in ``{"data": [...]}``, at any depth.

The caller's ``rank`` says how much a record looks like a row. A record is replaced by the members
of one of its lists or objects if they rank higher than it does.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from itertools import islice
from typing import Any

from thinkworth.errors import option
from thinkworth.files.row import Broken, Row, from_mapping, tidy

Rank = Callable[[Row], int]
COMPLETE = 3
"""The rank of a record that has all that the caller needs. It is never searched for other rows."""

_USUAL_NAMES = ("data", "rows", "records", "items", "problems", "results", "samples")
_NEVER_ROWS = ("choices", "options", "probes", "tools")
_MAX_DEPTH, _SAMPLE_SIZE = 4, 20


def rows_in(row: Row | Broken, rank: Rank, depth: int = 0) -> Iterator[Row | Broken]:
    if isinstance(row, Broken) or depth == _MAX_DEPTH or (own := rank(row)) >= COMPLETE:
        yield row
        return
    found: defaultdict[tuple[int, bool], list[tuple[str, Any]]] = defaultdict(list)
    for path, members, reached in _search(row, "", row.record or row.fields, rank):
        is_usual = isinstance(members, list) and (path in _USUAL_NAMES or [*row.fields] == [path])
        if reached > own or (is_usual and not own):
            found[reached, is_usual].append((path, members))
    best = found[max(found)] if found else []
    if not best:
        yield row
    elif len(best) > 1:
        first, second = best[0][0], best[1][0]
        remedy = f"choose by naming a field in full, as in {option('column', f'gold={first}.NAME')}"
        yield Broken(row.place, f"both {first} and {second} hold rows; {remedy}")
    else:
        for member in _members(row, *best[0]):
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


def _search(row: Row, path: str, value: Any, rank: Rank) -> Iterator[tuple[str, Any, int]]:
    """Yield each list or object in a value that may hold rows, with its path and their rank."""

    def rank_of(members: Any) -> int:
        sample = islice(_members(row, path, members), _SAMPLE_SIZE)
        return max((rank(member) for member in sample if isinstance(member, Row)), default=0)

    if isinstance(value, list) and value and isinstance(value[0], dict):
        if path in _USUAL_NAMES or not is_chat(value[:1]):
            yield path, value, rank_of(value)
    elif isinstance(value, dict) and value and path.count(".") + 1 < _MAX_DEPTH:
        # OpenCompass puts a text, "type": "GEN", among its numbered rows.
        members = {k: v for k, v in value.items() if not isinstance(v, str)}
        members = members if members and all(map(str.isdecimal, members)) else value
        if _are_alike(members.values()) and (reached := rank_of(members)):
            yield path, members, reached
            return
        for name, inner in value.items():
            if isinstance(inner, list | dict) and name not in _NEVER_ROWS:
                yield from _search(row, f"{path}.{tidy(name) or '_'}".lstrip("."), inner, rank)


def _are_alike(values: Collection[Any]) -> bool:
    """Whether these are objects with mostly the same keys, and not the sections of a document."""
    if not all(isinstance(value, dict) for value in values):
        return False
    sample = list(islice(values, _SAMPLE_SIZE))
    return 2 * len(set(sample[0]).intersection(*sample)) >= max(1, min(map(len, sample)))


def _members(outer: Row, path: str, members: Any) -> Iterator[Row | Broken]:
    item, full_path = f"{path} item".lstrip(), f"{outer.path}.{path}".strip(".")
    # The outer record is consulted for each row, so it must not hold all of them.
    outer = outer._replace(fields={n: v for n, v in outer.fields.items() if path and n != path})
    keyed = members.items() if isinstance(members, dict) else ((None, each) for each in members)
    for number, (key, value) in enumerate(keyed, 1):
        row = from_mapping(f"{outer.place}, {item} {number}", value)
        yield row._replace(outer=outer, path=full_path, key=key) if isinstance(row, Row) else row
