"""Decide which way a chat request goes. The decision is a pure function of its arguments."""

from collections.abc import Collection
from typing import Literal, NamedTuple

from thinkworth.proxy.chat_request import ChatRequest
from thinkworth.records import Mode
from thinkworth.strategies.builtin.one_mode import OneMode
from thinkworth.strategies.protocol import Route, Strategy


class Decision(NamedTuple):
    chooser: Literal["client", "strategy", "baseline"]
    mode: str = Mode.LONG.value
    """Unless there is a strategy, the request is passed through in this mode."""
    strategy: Strategy | None = None
    """The strategy that solves the request, in which case the proxy writes the reply."""
    fallback: str | None = None
    """Why the baseline has the request."""


class Choices(NamedTuple):
    """The ways in which a request could be served now."""

    strategy: Strategy
    route: Route | None
    """The mode that the strategy picks from the question alone, if it does that."""
    baseline: Strategy
    is_watched: bool
    """The request has been drawn to go to the baseline, and to be compared afterwards."""
    chat_modes: Collection[str]
    """The modes that are only a switch on the upstream's chat route."""
    may_pass_through: bool
    """It is false if the strategy's requests carry its own sampling, or are watched for loops."""


def decide(
    chat: ChatRequest, choices: Choices, own_mode: Mode | None, refusal: str | None
) -> Decision:
    """``refusal`` is a reason why the strategy can serve no request at all."""
    if own_mode in choices.chat_modes:
        return Decision("client", str(own_mode))
    if own_mode:
        return Decision("client", strategy=OneMode(own_mode.value) if chat.is_text else None)
    route, obstacle = choices.route, chat.obstacle()
    passes_through = route and route.mode in choices.chat_modes and choices.may_pass_through
    if choices.is_watched and not (obstacle or refusal):
        return Decision("baseline", strategy=choices.baseline, fallback="holdout")
    if passes_through and obstacle in ("turns", "options"):  # No trace will be continued.
        obstacle = None
    if reason := refusal or obstacle:
        return fall_back(chat, choices, reason)
    if route is None:
        return Decision("strategy", strategy=choices.strategy)
    return Decision("strategy", route.mode, None if passes_through else OneMode(route.mode))


def fall_back(chat: ChatRequest, choices: Choices, reason: str) -> Decision:
    """Give the baseline a request whole. A baseline such as a vote still needs to be solved."""
    baseline, mode = choices.baseline, choices.baseline.single_mode
    if mode and mode in choices.chat_modes:
        return Decision("baseline", mode, fallback=reason)
    if reason in ("media", "format", "options") and chat.has_plain_reply:
        requires = baseline.requires
        if not requires.stops and all(mode in choices.chat_modes for mode in requires.samples):
            return Decision("baseline", strategy=baseline, fallback=reason)
    return Decision("baseline", fallback=reason)
