"""The types of the options that several commands share."""

import math
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from msgspec import Meta

from thinkworth.commands.command import Help
from thinkworth.commands.conversion import ArgumentError, Parser, as_list, plain
from thinkworth.errors import ThinkworthError, option
from thinkworth.records import Price


def distinct_folders(runs: Iterable[Path]) -> list[Path]:
    """Return the run folders that were named, each once."""
    unique = {path.resolve(): path for path in runs}
    if not unique:
        raise ThinkworthError("name a run folder")
    return list(unique.values())


def _parse_columns(given: Any) -> dict[str, str]:
    if isinstance(given, Mapping):
        return {str(role): str(name) for role, name in given.items()}
    columns = {}
    for pair in as_list(plain(given)):
        role, _, name = str(pair).partition("=")
        if not name:
            raise ArgumentError(
                f"{option('column')} takes ROLE=NAME, such as gold=truth, not {pair!r}"
            )
        columns[role] = name
    return columns


def _one_or_many(given: Any) -> tuple[Any, ...]:
    is_many = isinstance(given, Iterable) and not (isinstance(given, str) or callable(given))
    return tuple(given) if is_many else (given,)


def _parse_scorer(given: Any) -> Any:
    """Load it once here, so that a mistyped name fails before any work is done."""
    from thinkworth.scorers.load import load_scorer

    load_scorer(given)
    return given


def _parse_label(given: Any) -> str:
    if not (isinstance(given, str) and given.strip() and given.isprintable()):
        raise ArgumentError(f"{option('label')} must be a line of text, not {given!r:.60}")
    return given


def parse_price(given: Any) -> Price:
    """Read ``IN,OUT[,CACHED]``, given as text or as two or three numbers."""
    try:
        parts = given.split(",") if isinstance(given, str) else given
        amounts = [float(str(part).strip().lstrip("$€£")) for part in parts if part is not None]
    except (TypeError, ValueError):
        amounts = []
    if len(amounts) not in (2, 3) or not all(0 <= amount < math.inf for amount in amounts):
        raise ThinkworthError(
            f"{option('price')} takes IN,OUT or IN,OUT,CACHED for a million tokens, such as "
            f"0.15,0.60, not {given!r}"
        )
    return Price(*amounts)


Count = Annotated[int, Meta(ge=1)]
Share = Annotated[float, Meta(ge=0, le=1)]
Thinking = Annotated[
    Literal["whole", "lenient", "auto", "prefilled"],
    Help("Score by this policy, not by each run's own."),
]
Step = Annotated[
    int,
    Meta(ge=0, lt=2**53),
    Help("The training step of this checkpoint. Reports order runs by it, and name the best."),
]
Label = Annotated[
    str,
    Parser(_parse_label),
    Help("What reports call this run, such as the name of a method or of a training."),
]
Columns = Annotated[Mapping[str, str], Parser(_parse_columns, repeats=True)]
PriceOption = Annotated[Price, Parser(parse_price)]

NameOrObject = Annotated[Any, Parser(lambda given: given)]
"""A strategy: its spelling or its folder, or in Python the thing itself."""
ScorerOption = Annotated[
    Any,
    Parser(_parse_scorer),
    Help("maths, judge, or module:name for your own. By default, the one that the run records."),
]
NamesOrObjects = Annotated[tuple[Any, ...], Parser(_one_or_many, repeats=True)]
