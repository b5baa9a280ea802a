"""Convert what a caller gives to the type of an option, or say what is wrong with it."""

import json
import math
import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from enum import Enum
from inspect import Parameter
from pathlib import Path
from typing import Annotated, Any, TypeVar, get_args, get_origin

import msgspec
from msgspec import Meta

from thinkworth.errors import ThinkworthError, option

_Metadata = TypeVar("_Metadata")


class ArgumentError(ThinkworthError, TypeError):
    """An argument that is unknown, missing or of the wrong type."""


@dataclass(frozen=True)
class Parser:
    """Reads an option that is text on the command line, but may be an object in Python."""

    parse: Callable[[Any], object]
    repeats: bool = False
    """Whether the flag may be given several times."""


def convert(parameter: Parameter, value: Any) -> Any:
    """Convert a value to a parameter's type, or raise an error that names the option."""
    kind = parameter.annotation
    if parser := metadata(kind, Parser):
        return parser.parse(value)
    by_position = parameter.kind in (Parameter.POSITIONAL_ONLY, Parameter.VAR_POSITIONAL)
    name, given = parameter.name if by_position else option(parameter.name), plain(value)
    if get_origin(kind) is dict:
        return _parse_json_object(name, given)
    if parameter.kind is Parameter.VAR_POSITIONAL:
        kind = tuple[kind, ...]  # type: ignore[valid-type]
        given = [item for group in as_list(given) for item in as_list(group)]
    elif _is_tuple(kind):
        given = as_list(given)
    elif type(given) is int and kind == str | None:  # A problem's id is often its position.
        given = str(given)
    try:
        converted = msgspec.convert(given, kind, strict=False, dec_hook=lambda _, text: Path(text))
        if isinstance(converted, str):
            converted.encode()
    except UnicodeError:
        raise ArgumentError(f"{name} is not valid UTF-8: {given!r:.60}") from None
    except msgspec.ValidationError as error:
        is_right_type = type(given) is int or (type(given) is float and _mentions(kind, float))
        if is_right_type and (allowed := _allowed_range(kind)):
            raise ArgumentError(f"{name} must be {allowed}, not {given!r:.60}") from None
        raise ArgumentError(f"{name} cannot be {given!r:.60}: {error}") from None
    if isinstance(converted, float) and not math.isfinite(converted):
        raise ArgumentError(f"{name} must be a finite number, not {converted}")
    return converted


def metadata(annotation: Any, kind: type[_Metadata]) -> _Metadata | None:
    """Find metadata of one kind anywhere in an annotation, such as ``Annotated[int, x] | None``."""
    if isinstance(annotation, kind):
        return annotation
    return next(filter(None, (metadata(part, kind) for part in get_args(annotation))), None)


def plain(value: Any) -> Any:
    """Return a value with its paths, enums, NumPy values and collections as JSON's types."""
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(name): plain(inner) for name, inner in value.items()}
    if isinstance(value, Iterable) and not isinstance(value, str | bytes):
        return [plain(inner) for inner in value]
    return value


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _is_tuple(kind: Any) -> bool:
    return get_origin(get_args(kind)[0] if get_origin(kind) is Annotated else kind) is tuple


def _allowed_range(kind: Any) -> str | None:
    limits = metadata(kind, Meta)
    if limits is None:
        return None
    if limits.ge is not None and limits.le is not None:
        return f"from {limits.ge} to {limits.le}"
    wordings = (
        (limits.ge, "{} or more"),
        (limits.gt, "above {}"),
        (limits.le, "at most {}"),
        (limits.lt, "below {}"),
    )
    return " and ".join(words.format(limit) for limit, words in wordings if limit is not None)


def _mentions(annotation: Any, kind: type) -> bool:
    return annotation is kind or any(_mentions(part, kind) for part in get_args(annotation))


def _parse_json_object(name: str, given: Any) -> dict[str, Any]:
    try:
        # An empty text is what a script passes from a variable that is not set.
        fields = msgspec.json.decode(given or "{}") if isinstance(given, str) else given
        json.dumps(fields, allow_nan=False)
    except (TypeError, ValueError, RecursionError, msgspec.DecodeError):
        fields = None
    if not isinstance(fields, dict):
        raise ArgumentError(f"{name} must be a JSON object, not {given!r:.60}")
    return fields
