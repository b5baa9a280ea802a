"""What the proxy serves, and which requests it is for."""

from typing import NamedTuple

from thinkworth.backends.protocol import ServerCapabilities
from thinkworth.proxy import routing
from thinkworth.records import Mode
from thinkworth.strategies.ask import Strategy
from thinkworth.strategies.guard import Guard
from thinkworth.thinking.modes import Overrides
from thinkworth.thinking.probing import Spacing


class Served(NamedTuple):
    strategy: Strategy
    baseline: Strategy
    guard: Guard | None
    """Without one, as for ``--switcher``, the strategy takes every request."""
    spacing: Spacing
    defined: dict[str, Overrides]
    holdout: float
    expected_saving: float | None
    """What tuning measured."""

    def modes(self, capabilities: ServerCapabilities) -> list[str]:
        """Those that it draws on, and those that a client may ask for itself."""
        plain = [mode.value for mode in Mode if mode in capabilities.modes]
        return list(dict.fromkeys([*plain, *self.strategy.needs, *self.baseline.needs]))

    def why_not(self, body: routing.Body, question: str) -> str | None:
        """Why a request goes to the baseline."""
        if self.guard is None:
            return None
        roles = [turn.get("role") for turn in body["messages"]]
        shape = body.get("response_format")
        if body.get("tools") or body.get("functions"):
            return "tools"
        if roles not in (["user"], ["system", "user"], ["developer", "user"]):
            return "turns"
        if (shape and shape != {"type": "text"}) or any(map(_constrains, body)):
            return "format"
        if body.get("n") not in (None, 1) or body.get("logprobs") or body.get("stop"):
            return "options"
        if not routing.is_plain_text(body):
            return "media"
        return None if self.guard.admits(question) else "unlike"


def _constrains(field: str) -> bool:
    """Servers' own ways to ask for a response format."""
    return field.startswith("guided_") or field in (
        "structured_outputs",
        "grammar",
        "json_schema",
        "regex",
        "ebnf",
    )
