"""Put a client's chat body in a mode, to be passed through. Nothing else in it changes."""

from thinkworth.backends.http.dialects import Fields
from thinkworth.backends.http.endpoint import Endpoint
from thinkworth.proxy.chat_request import SWITCH_FIELDS, Body
from thinkworth.thinking.modes import ModeSettings, merged, stated_effort


def in_mode(body: Body, mode: ModeSettings, endpoint: Endpoint, budget: Fields) -> Body:
    """A switch that the client set is put in the model's own words, but an effort is kept."""
    if mode.thinks and mode.switch.effort and (effort := stated_effort(body)):
        mode = mode.with_effort(effort, in_template="reasoning_effort" in mode.switch.kwargs)
    amounts = {name for name in SWITCH_FIELDS if mode.thinks and _says_how_much(body.get(name))}
    ours = endpoint.chat_fields(body["messages"], mode) | {"model": endpoint.model}
    ours = {name: value for name, value in ours.items() if name not in amounts}
    if body.get("stream"):  # The metrics need the usage. The client sees it only if it asked.
        ours["stream_options"] = {"include_usage": True}
    if endpoint.dialect.raw is None:  # A hosted service refuses other servers' switches.
        body = {k: v for k, v in body.items() if k not in SWITCH_FIELDS or k in amounts}
    elif not mode.thinks:
        body = {k: v for k, v in body.items() if k != "reasoning_effort" or v == "none"}
    return merged(merged(body, ours), budget)


def _says_how_much(switch: object) -> bool:
    if isinstance(switch, dict):
        return bool(switch.keys() & {"effort", "max_tokens", "budget_tokens"})
    return switch is not None and not isinstance(switch, bool)
