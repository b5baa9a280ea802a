"""What a chat template shows when it is rendered: its switch, its effort levels and its markers."""

import re
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import NamedTuple

from thinkworth.errors import ThinkworthError
from thinkworth.records import TraceState
from thinkworth.thinking.markers import APRIEL, Markers, markers_ending, markers_in, state_after
from thinkworth.thinking.modes import Switch
from thinkworth.thinking.template import Message, Template

# A variable with one of these names is a switch if it changes the prompt in any way. A variable
# with another name must open or close the trace.
_SWITCH_NAMES = (
    *("enable_thinking", "thinking", "reasoning", "thinking_mode", "reasoning_mode"),
    *("enable_reasoning", "disable_thinking", "disable_reasoning"),
)
_ON_AND_OFF = (
    *(("enabled", "disabled"), ("thinking", "chat"), ("on", "off"), ("think", "no_think")),
    *(("thinking", "non-thinking"), ("enabled", "none")),
)
_EFFORT_NAMES = ("reasoning_effort", "thinking_effort", "reasoning_strength", "thinking_level")
_NO_EFFORT = ("none", "no_think", "off", "disabled")
# Of two levels that render alike, the earlier is kept.
_LEVELS = ("high", "low", "medium", "minimal")
_UNHEARD_OF = "unheard-of"

_TRACE, _ANSWER = "SOME-TRACE", "SOME-ANSWER"
_TRACED_TURNS: tuple[Message, ...] = (
    {"content": _ANSWER} | dict.fromkeys(("reasoning_content", "reasoning", "thinking"), _TRACE),
    {"content": [{"type": "thinking", "thinking": _TRACE}, {"type": "text", "text": _ANSWER}]},
)


class Toggle(NamedTuple):
    on: Switch
    off: Switch


class Renderings:
    """Finds out how a template behaves, by rendering it with different arguments."""

    def __init__(self, template: Template) -> None:
        self._template = template

    def prompt(self, switch: Switch) -> str | None:
        """Return the prompt under a switch, or ``None`` if the template refuses that."""
        try:
            return self._template.render([_question(switch)], switch.kwargs)
        except ThinkworthError:
            return None

    def state(self, switch: Switch) -> TraceState:
        return state_after(self.prompt(switch) or "")

    def tells_apart(self, on: Switch, off: Switch) -> bool:
        prompts = {self.prompt(on), self.prompt(off)}
        return len(prompts - {None}) == 2 and self.state(on) is not TraceState.CLOSED

    def toggle(self) -> Toggle | None:
        """Return the switch that turns thinking on and off. One that moves a marker is best."""
        working = [toggle for toggle in self._toggles() if self.tells_apart(*toggle)]
        return max(working, key=self._evidence, default=None)

    def levels(self, on: Switch) -> dict[str, Switch]:
        """Return the effort levels at which the model thinks, each added to the switch ``on``."""
        for name in (name for name in _EFFORT_NAMES if name in self._words):
            levels = {level: _with_effort(on, name, level) for level in _LEVELS}
            known = [level for level in _LEVELS if self._knows(on, name, level)]
            if known:
                # The default level renders as an unknown word does, but the template names it.
                known += [level for level in _LEVELS if self._quotes(level)]
            elif self._echoes(on, name):
                known = ["low", "medium", "high"]
            if distinct := self._distinct({level: levels[level] for level in known}):
                return distinct
        flags = {level: f"{level}_effort" for level in _LEVELS}
        return {
            level: switch
            for level, flag in flags.items()
            if flag in self._words
            and self.tells_apart(switch := Switch(on.kwargs | {flag: True}, level), on)
        }

    def names_higher_level(self) -> bool:
        return self._quotes("max") or self._quotes("xhigh")

    def markers(self, on: Switch) -> Markers | None:
        """Return the markers that a prompt ends with or asks for, or that enclose a past trace."""
        return self.prompted_markers(on) or self._written_markers(on)

    def prompted_markers(self, on: Switch) -> Markers | None:
        prompt = self.prompt(on) or ""
        if ending := markers_ending(prompt):
            written = self._written_markers(on)  # A past trace shows which closer goes with it.
            return written if written and written.opener == ending.opener else ending
        asked = (m for m in markers_in(prompt) if m.opener in prompt or m == APRIEL)
        return next((markers for markers in asked if markers.closer in prompt), None)

    def only_strips_traces(self, on: Switch) -> bool:
        """Whether it knows a closer only to cut the traces out of earlier turns."""
        mentioned = self.mentioned_markers()
        return not (self.markers(on) or (mentioned and mentioned.opener in self._template.source))

    def mentioned_markers(self) -> Markers | None:
        """Return the markers in its source. Some write a past trace only beside a tool call."""
        source = self._template.source
        return next((m for m in markers_in(source) if m.closer in source), None)

    def past_trace(self, on: Switch) -> tuple[str, str] | None:
        """Return the text before the trace of a past turn, and between that and the answer."""
        prompt = self.prompt(on) or ""
        for turn in _TRACED_TURNS:
            messages = [_question(on), {"role": "assistant", **turn}]
            try:
                text = self._template.render(messages, on.kwargs, for_reply=False)
            except ThinkworthError:
                continue
            # Quotes between the two show that the template printed the list of parts as it was.
            if match := re.search(f"{_TRACE}([^'\"]*?){_ANSWER}", text):
                before = text[: match.start()]
                return before.removeprefix(prompt) or before, match[1]
        return None

    def _written_markers(self, on: Switch) -> Markers | None:
        before, between = self.past_trace(on) or ("", "")
        opening = markers_ending(before)
        if opening and opening.closer in between:
            return opening
        return next((m for m in markers_in(between) if m.closer in between), None)

    def _toggles(self) -> Iterator[Toggle]:
        others = sorted(word for word in self._words if re.search("think|reason", word))
        for name in dict.fromkeys((*_SWITCH_NAMES, *others)):
            if name not in self._words or name in (*_EFFORT_NAMES, "thinking_budget"):
                continue
            flag = (False, True) if re.match("(disable|no|skip)_", name) else (True, False)
            pairs = (*_ON_AND_OFF, flag) if name.endswith("_mode") else (flag, *_ON_AND_OFF)
            for on, off in pairs:
                toggle = Toggle(Switch({name: on}), Switch({name: off}))
                if name in _SWITCH_NAMES or self._evidence(toggle):
                    yield from self._if_off(toggle)
        for name in (name for name in _EFFORT_NAMES if name in self._words):
            high = _with_effort(Switch(), name, "high")
            for word in _NO_EFFORT:
                # Servers refuse a reasoning_effort that is not one of their own words.
                toggle = Toggle(high, Switch({name: word}, word if word == "none" else None))
                if self._evidence(toggle) or self._knows(Switch(), name, word):
                    yield from self._if_off(toggle)
            # The lowest level may be no effort at all.
            low = _with_effort(Switch(), name, "low")
            if self.state(low) is TraceState.CLOSED:
                yield Toggle(high, low)
        if "thinking_budget" in self._words:
            for budget in ({}, {"thinking_budget": -1}):
                yield from self._if_off(Toggle(Switch(budget), Switch({"thinking_budget": 0})))

    def _if_off(self, toggle: Toggle) -> Iterator[Toggle]:
        if self.state(toggle.off) is not TraceState.OPEN:
            yield toggle

    def _evidence(self, toggle: Toggle) -> int:
        """Count a point if "on" opens the trace, and one if "off" closes it."""
        on, off = map(self.state, toggle)
        return 0 if on is off else (on is TraceState.OPEN) + (off is TraceState.CLOSED)

    def _knows(self, on: Switch, name: str, word: str) -> bool:
        """Whether the template treats a word unlike one that it has never heard of."""
        rendered, unknown = (self.prompt(_with_effort(on, name, w)) for w in (word, _UNHEARD_OF))
        if rendered is None or unknown is None:
            return rendered is not None
        if not self._echoes(on, name):
            return rendered != unknown
        echoed = rendered.lower() == unknown.lower().replace(_UNHEARD_OF, word)
        return not echoed or (word in _NO_EFFORT and rendered == self.prompt(on))

    def _echoes(self, on: Switch, name: str) -> bool:
        return _UNHEARD_OF in (self.prompt(_with_effort(on, name, _UNHEARD_OF)) or "").lower()

    def _quotes(self, word: str) -> bool:
        return re.search(f"""["']{word}["']""", self._template.source) is not None

    def _distinct(self, levels: Mapping[str, Switch]) -> dict[str, Switch]:
        by_prompt: dict[str, str] = {}
        for level in (level for level in _LEVELS if level in levels):
            prompt = self.prompt(levels[level])
            if prompt is not None and state_after(prompt) is not TraceState.CLOSED:
                by_prompt.setdefault(prompt, level)
        return {level: levels[level] for level in by_prompt.values()}

    @cached_property
    def _words(self) -> set[str]:
        return set(re.findall(r"[a-z_]+", self._template.source))


def _question(switch: Switch) -> Message:
    return {"role": "user", "content": f"?{switch.hint}"}


def _with_effort(switch: Switch, name: str, level: str) -> Switch:
    return Switch(switch.kwargs | {name: level}, level, switch.hint)
