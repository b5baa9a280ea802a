"""Read the TOML file in which a user defines modes. It has a table for each.

[terse]
base = "long"
system = "Think in short notes."
temperature = 0.3
budget = 2048
"""

import math
import re
import tomllib
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from thinkworth.errors import ThinkworthError
from thinkworth.thinking.modes import BUILT_IN, Overrides, Sampling, is_built_in

_SET_BY_THE_RUN = {"model", "messages", "prompt", "n", "stream", "max_tokens", "seed"}
_MAX_DEPTH = 32


class _Table(Struct, forbid_unknown_fields=True):
    base: str = "long"
    prompt: str | None = None
    system: str | None = None
    temperature: Annotated[float, Meta(ge=0)] | None = None
    top_p: Annotated[float, Meta(gt=0, le=1)] | None = None
    top_k: Annotated[int, Meta(ge=0)] | None = None
    min_p: Annotated[float, Meta(ge=0, le=1)] | None = None
    presence_penalty: float | None = None
    budget: Annotated[int, Meta(ge=1)] | None = None
    extra_body: dict[str, Any] = {}


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except OSError as error:
        raise ThinkworthError(f"cannot read {path}: {error.strerror}") from None
    except RecursionError:
        raise ThinkworthError(f"{path} is nested too deeply") from None
    except ValueError as error:
        hint = "; text with a backslash goes in single quotes" if "\\" in str(error) else ""
        raise ThinkworthError(f"{path} is not TOML in UTF-8: {error}{hint}") from None


def read_modes(path: Path) -> dict[str, Overrides]:
    tables = read_toml(path)
    modes: dict[str, Overrides] = {}
    for name, table in (tables["modes"] if _is_wrapped(tables) else tables).items():
        try:
            modes[name] = _mode(name, table, modes)
        except ThinkworthError as error:
            raise ThinkworthError(f"{path}, mode {name}: {error}") from None
    return modes


def check_extra_body(fields: dict[str, Any], source: str) -> None:
    if ours := fields.keys() & _SET_BY_THE_RUN:
        raise ThinkworthError(f"{source} cannot set {min(ours)}: the run sets that")


def _check_values(value: object, depth: int) -> None:
    """TOML can say things that a request, which is JSON, cannot."""
    if depth > _MAX_DEPTH:
        raise ThinkworthError("it is nested too deeply")
    if isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            _check_values(inner, depth + 1)
    elif not isinstance(value, str | int) and not (
        isinstance(value, float) and math.isfinite(value)
    ):
        raise ThinkworthError(f"{value} is neither text nor a finite number")


def _is_wrapped(tables: dict[str, Any]) -> bool:
    """``[modes.terse]`` is as good as ``[terse]``."""
    return [*tables] == ["modes"] and isinstance(tables["modes"], dict)


def _mode(name: str, table: object, above: dict[str, Overrides]) -> Overrides:
    if is_built_in(name) or name in ("both", "switched"):
        raise ThinkworthError("that name is taken; give it another, and this one as its base")
    if not re.fullmatch(r"[\w.-]{1,64}", name):
        raise ThinkworthError("a name may hold only letters, digits and _ . -")
    _check_values(table, depth=0)
    try:
        given = msgspec.convert(table, _Table)
    except msgspec.ValidationError as error:
        keys = ", ".join(_Table.__struct_fields__)
        raise ThinkworthError(f"{error}; a mode is a table of {keys}") from None
    if not (is_built_in(given.base) or given.base in above):
        raise ThinkworthError(f"base must be one of {', '.join((*BUILT_IN, *above))}")
    if given.prompt is not None and "{problem}" not in given.prompt:
        raise ThinkworthError("prompt must hold {problem}, where the problem goes")
    if re.search(r"[\b\f]", f"{given.prompt}{given.system}"):
        raise ThinkworthError(r"in double quotes, \b and \f are control codes: use single quotes")
    check_extra_body(given.extra_body, "extra_body")
    sampling = {key: getattr(given, key) for key in Sampling.__struct_fields__}
    sampling = {key: value for key, value in sampling.items() if value is not None}
    return Overrides(
        given.base, given.prompt, given.system, sampling, given.budget, given.extra_body
    )
