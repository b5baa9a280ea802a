"""Keys are never stored, logged or passed to a client."""

import os
import re
from typing import Any

KEY_VARIABLES = ("THINKWORTH_API_KEY", "OPENAI_API_KEY")
HIDDEN = "<key>"

_KEY_FIELD = re.compile(
    r"(?i)(^|[-_])key$|api_?key|secret|passw|authoriz|credential|^token$|(access|auth|api|hf)[-_]?token$"
)
_USUAL_IN_A_PATH = re.compile(r"(v\d+[a-z]*\d*|api|beta|openai|compat|engines?)?")
_keys: set[str] = set()


def api_key() -> str | None:
    return next((key for name in KEY_VARIABLES if (key := os.environ.get(name, "").strip())), None)


def note_path(path: str) -> None:
    """Some gateways take their key in the address's path, so ``redact`` hides what is unusual."""
    _keys.update(step for step in path.split("/") if not _USUAL_IN_A_PATH.fullmatch(step))


def without_keys(fields: Any, name: str = "") -> Any:
    """Request fields, fit to be stored. ``redact`` knows their keys from then on."""
    if isinstance(fields, dict):
        return {inner: without_keys(value, inner) for inner, value in fields.items()}
    if isinstance(fields, list):
        return [without_keys(value, name) for value in fields]
    if not isinstance(fields, str) or fields == HIDDEN:
        return fields
    if _KEY_FIELD.search(name) or fields.startswith(("sk-", "Bearer ")):
        _keys.add(fields.removeprefix("Bearer "))
        return HIDDEN
    return HIDDEN if fields == api_key() else fields


def redact(message: str) -> str:
    """Some servers quote the key that they refuse. Shorten a message after this, never before."""
    for key in sorted({api_key() or "", *_keys}, key=len, reverse=True):
        if len(key) > 5:
            message = message.replace(key, HIDDEN)
    return message
