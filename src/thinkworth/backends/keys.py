"""Which key goes to which server, and how keys are kept out of files and messages."""

import ipaddress
import os
import re
from typing import Any
from urllib.parse import urlsplit

KEY_VARIABLE, OPENAI_KEY_VARIABLE = "THINKWORTH_API_KEY", "OPENAI_API_KEY"
HIDDEN = "<key>"

_KEY_FIELD = re.compile(
    r"(?i)(^|[-_])key$|api_?key|secret|passw|authoriz|credential|^token$|(access|auth|api|hf)[-_]?token$"
)
_USUAL_SEGMENT = re.compile(r"(v\d+[a-z]*\d*|api|beta|openai|compat|engines?)?")
_RANDOM_LOOKING = re.compile(r"^sk-|(?=[A-Za-z]*\d)[A-Za-z\d]{16}|[\da-f]{8}(-[\da-f]{4}){3}")
_MIN_KEY_LENGTH = 6

_known_keys: set[str] = set()
_hidden_paths: dict[re.Pattern[str], str] = {}


def key_for(url: str) -> str | None:
    """Return the key to send to a server.

    Many people have ``OPENAI_API_KEY`` set for other programs, so it goes only where those would
    send it, and to this machine.
    """
    if key := _variable(KEY_VARIABLE):
        return key
    return _variable(OPENAI_KEY_VARIABLE) if _may_see_openai_key(url) else None


def has_key_in_path(url: str) -> bool:
    return any(map(_RANDOM_LOOKING.search, urlsplit(url).path.split("/")))


def where_the_key_comes_from(url: str) -> str:
    if _may_see_openai_key(url):
        return f"the key is read from {KEY_VARIABLE} or {OPENAI_KEY_VARIABLE}"
    return (
        f"the key is read from {KEY_VARIABLE}; {OPENAI_KEY_VARIABLE} goes only to OpenAI, to the "
        "host of OPENAI_BASE_URL and to this machine"
    )


def note_address(url: str) -> None:
    """Teach ``redact`` an address, since some gateways take their key in its path.

    An unusual segment may just as well be a model's name. So it is hidden only as part of that
    path, unless it looks random.
    """
    parts = urlsplit(url)
    segments = parts.path.rstrip("/").split("/")
    hidden = [segment if _USUAL_SEGMENT.fullmatch(segment) else HIDDEN for segment in segments]
    if HIDDEN in hidden:
        start = rf"(?:(?<={re.escape(parts.netloc)})|(?<![\w.-]))"
        _hidden_paths[re.compile(start + re.escape("/".join(segments)))] = "/".join(hidden)
    _known_keys.update(filter(_RANDOM_LOOKING.search, segments))


def without_keys(fields: Any, name: str = "") -> Any:
    """Return request fields that are safe to store. ``redact`` hides their keys from then on."""
    if isinstance(fields, dict):
        return {inner: without_keys(value, inner) for inner, value in fields.items()}
    if isinstance(fields, list):
        return [without_keys(value, name) for value in fields]
    if not isinstance(fields, str) or fields == HIDDEN:
        return fields
    if _KEY_FIELD.search(name) or fields.startswith(("sk-", "Bearer ")):
        _known_keys.add(fields.removeprefix("Bearer "))
        return HIDDEN
    return HIDDEN if fields in _environment_keys() else fields


def redact(message: str) -> str:
    """Hide every known key. Shorten a message after this, or half of a key would get through."""
    for path, hidden in _hidden_paths.items():
        message = path.sub(hidden, message)
    for key in sorted(_environment_keys() | _known_keys, key=len, reverse=True):
        if len(key) >= _MIN_KEY_LENGTH:
            message = message.replace(key, HIDDEN)
    return message


def _may_see_openai_key(url: str) -> bool:
    parts = urlsplit(url)
    host = parts.hostname or ""
    if parts.scheme == "https" and f".{host}".endswith(".api.openai.com"):
        return True
    if host in ("localhost", urlsplit(_variable("OPENAI_BASE_URL") or "").hostname):
        return True
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def _environment_keys() -> set[str]:
    return {key for name in (KEY_VARIABLE, OPENAI_KEY_VARIABLE) if (key := _variable(name))}


def _variable(name: str) -> str | None:
    return os.environ.get(name, "").strip() or None
