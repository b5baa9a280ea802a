"""Decide which way a chat request goes. The decision is a pure function of its arguments."""

from collections.abc import Collection
from typing import Literal, NamedTuple

from thinkworth.proxy.chat_request import ChatRequest
from thinkworth.records import Mode
from thinkworth.strategies.builtin.one_mode import OneMode
from thinkworth.strategies.protocol import Route, Strategy

Chooser = Literal["client", "strategy", "baseline"]


class Decision(NamedTuple):
    chooser: Chooser
    mode: str = Mode.LONG.value
    """Unless there is a strategy, the request is passed through in this mode."""
    strategy: Strategy | None = None
    """The strategy that solves the request, in which case the proxy writes the reply."""
    fallback: str | None = None
    """Why the baseline has the request."""


class Choices(NamedTuple):
    """The ways in which a request could be served now."""

    strategy: Strategy
    baseline: Strategy
    chat_modes: Collection[str]
    """The modes that are only a switch on the upstream's chat route."""
    sends_sampling: bool
    """The strategy's requests carry settings of its own, so none is simply passed through."""
    refusal: str | None = None
    """A reason why the strategy can serve no request at all."""


def decide(
    chat: ChatRequest, choices: Choices, own_mode: Mode | None, route: Route | None, watched: bool
) -> Decision:
    """``route`` is the mode that the strategy picks from the question alone, if it does that."""
    if own_mode in choices.chat_modes:
        return Decision("client", str(own_mode))
    if own_mode:
        return Decision("client", strategy=OneMode(own_mode.value) if chat.is_text else None)
    passes_through = bool(route and route.mode in choices.chat_modes and not choices.sends_sampling)
    obstacle = chat.obstacle()
    if choices.refusal or (obstacle and not (passes_through and obstacle in ("turns", "options"))):
        return fall_back(chat, choices, choices.refusal or str(obstacle))
    if watched and not obstacle:
        return Decision("baseline", strategy=choices.baseline, fallback="holdout")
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
