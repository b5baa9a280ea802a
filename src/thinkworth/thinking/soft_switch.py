"""Find ``/think`` and ``/no_think``, with which a prompt's own words set the mode."""

import re

_HTTP_METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE")
_SWITCH = re.compile(r"(?m)^[ \t]*/(no_)?think(?!\S)|(?<!\S)/(no_)?think[ \t\r.]*$")


def asks_to_think(text: str) -> bool | None:
    """Return what the last switch in a text asks for, or ``None`` if it has none.

    A switch opens or ends a line. In the middle of one, or after an HTTP method, it is a path.
    """
    if "think" not in text:
        return None
    switches = [
        match
        for match in _SWITCH.finditer(text)
        if not text.endswith(_HTTP_METHODS, 0, max(0, match.start() - 1))
    ]
    return "no_" not in switches[-1][0] if switches else None
