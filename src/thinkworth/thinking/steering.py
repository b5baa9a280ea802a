"""Put a conversation in a mode. ``run`` and ``serve`` both go through here."""

from collections.abc import Sequence
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from thinkworth.errors import ThinkworthError, option
from thinkworth.records import Mode, TraceState
from thinkworth.thinking.families import Family
from thinkworth.thinking.markers import state_after
from thinkworth.thinking.modes import ModeSettings
from thinkworth.thinking.rendering import Renderings
from thinkworth.thinking.template import Message, Template

ANY_QUESTION = [{"role": "user", "content": "?"}]


class Opening(NamedTuple):
    """How a mode's reply begins."""

    suffix: str
    """The text to append to the rendered prompt. If there is any, the chat route cannot be used."""
    trace: TraceState


class Steering:
    """Builds the prompts of a family, with the template that the model really has."""

    def __init__(self, family: Family, template: Template | None) -> None:
        if template and family.thinks:  # The models of one family may differ in their markers.
            markers = Renderings(template).markers(family.modes[Mode.LONG].switch)
            if markers and markers != family.markers:
                family = replace(family, markers=markers)
        self.family = family
        self.template = template or family.template
        self._openings: dict[bytes, Opening] = {}

    def prompt(self, messages: Sequence[Message], mode: ModeSettings, prefix: str = "") -> str:
        """Return the text that the model continues."""
        return self.continued(self.render(messages, mode), mode, prefix)

    def render(self, messages: Sequence[Message], mode: ModeSettings) -> str:
        if self.template is None:
            raise ThinkworthError(
                f"this mode of the family {self.family.name} needs the model's chat template: "
                f"pass {option('tokenizer')} with its folder or Hugging Face id"
            )
        return self.template.render(hinted(messages, mode), mode.switch.kwargs)

    def continued(self, rendered: str, mode: ModeSettings, prefix: str) -> str:
        """Join a rendered prompt, the mode's opening and what the reply has said so far."""
        suffix, trace = self.opening_after(rendered, mode)
        if trace is TraceState.OPEN and prefix.startswith(self.family.markers.opener):
            prefix = prefix.removeprefix(self.family.markers.opener)
            prefix = prefix.removeprefix("\n") if rendered.endswith("\n") else prefix
        return rendered + suffix + prefix.removeprefix(mode.switch.prefill)

    def opening(self, mode: ModeSettings) -> Opening:
        key = msgspec.json.encode((mode.switch, mode.thinks))
        if key not in self._openings:
            if self.template or mode.switch.close or mode.switch.prefill:
                rendered = self.render(ANY_QUESTION, mode)
            else:
                rendered = self.family.markers.opener if mode.thinks and self.family.opens else ""
            self._openings[key] = self.opening_after(rendered, mode)
        return self._openings[key]

    def opening_after(self, rendered: str, mode: ModeSettings) -> Opening:
        opener, closer, _ = self.family.markers
        switch, state = mode.switch, state_after(rendered)
        if mode.thinks is not False:
            return Opening("", state)
        if switch.effort not in (None, "none"):  # A low effort only shortens the trace.
            return Opening("", state)
        if state is TraceState.OPEN:
            # This also covers a switch that did nothing. The closer is added to the rendered text,
            # because some templates would delete it from a prefilled assistant turn.
            gap = "\n" if rendered.endswith("\n") else "\n\n"
            return Opening(f"{gap}{closer}\n\n", TraceState.CLOSED)
        if switch.close and state is TraceState.UNKNOWN:
            return Opening(f"{opener}\n\n{closer}\n\n", TraceState.CLOSED)
        return Opening(switch.prefill, TraceState.CLOSED)


def hinted(messages: Sequence[Message], mode: ModeSettings) -> list[Message]:
    """Return the conversation with the mode's hint added to the last user turn."""
    turns, hint = list(messages), mode.switch.hint
    users = [at for at, turn in enumerate(turns) if turn.get("role") == "user"]
    if hint and users:
        turn = turns[users[-1]]
        content = turn.get("content") or ""
        added = [{"type": "text", "text": hint}] if isinstance(content, list) else hint
        turns[users[-1]] = {**turn, "content": content + added}  # type: ignore[operator]
    return turns
