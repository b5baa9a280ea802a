"""Modes, as data: a mode is a name for one way to ask.

short, long                 without thinking, and with it
minimal, low, medium, high  an effort level
concise, native             asked to think briefly; not told whether to think
budget_N                    long, with the trace closed after N tokens
"""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from thinkworth.errors import ThinkworthError, option
from thinkworth.records import Mode

BOXED = "{problem}\n\nPlease reason step by step, and put your final answer within \\boxed{}."
BRIEFLY = "\n\nThink briefly: keep your reasoning as short as the problem allows."
EFFORTS = ("minimal", "low", "medium", "high")
BUDGET = "budget_N"
BUILT_IN = (*Mode, *EFFORTS, "concise", "native", BUDGET)

# "/think" could be a path, so it counts only at the start or end of a line, and not after "GET".
_SOFT_SWITCH = re.compile(
    r"(?<!\S)/(no_)think(?![\w/])|^ */think(?!\S)|(?<!GET)(?<!PUT)(?<!POST) /think *$", re.MULTILINE
)


class Sampling(Struct, frozen=True):
    """Every field is sent, since servers' own defaults differ. A ``top_k`` of 0 means no limit."""

    temperature: float = 0.6
    top_p: float = 0.95
    top_k: int = 0
    min_p: float = 0.0
    presence_penalty: float = 0.0


class Switch(Struct, frozen=True, omit_defaults=True):
    """What puts a model in a mode."""

    kwargs: dict[str, Any] = {}
    """The arguments for the chat template."""
    effort: str | None = None
    """The request's ``reasoning_effort``."""
    hint: str = ""
    """Words that are appended to the last user turn."""
    close: bool = False
    """Append a closed, empty trace to the rendered prompt."""
    prefill: str = ""
    """Start the visible reply with these words."""


class ModeSettings(Struct, frozen=True):
    """All that a request needs to know of its mode."""

    switch: Switch = Switch()
    sampling: Sampling = Sampling()
    thinks: bool | None = True
    """It is ``None`` where the model decides."""
    prompt: str = BOXED
    system: str | None = None
    budget: int | None = None
    extra_body: dict[str, Any] = {}

    def messages(self, problem: str) -> list[dict[str, str]]:
        system = [{"role": "system", "content": self.system}] if self.system else []
        return [*system, {"role": "user", "content": self.prompt.replace("{problem}", problem)}]

    def conversation(self, turns: Sequence[Mapping[str, Any]]) -> list[dict[str, Any]]:
        """Return a whole conversation, with the prompt around its last user turn.

        The mode's system prompt takes the place of the conversation's own.
        """
        messages = [dict(turn) for turn in turns]
        last = next((turn for turn in reversed(messages) if turn.get("role") == "user"), None)
        if last and isinstance(last.get("content"), str):
            last["content"] = self.prompt.replace("{problem}", last["content"])
        if not self.system:
            return messages
        others = [turn for turn in messages if turn.get("role") not in ("system", "developer")]
        return [{"role": "system", "content": self.system}, *others]

    def with_effort(self, level: str, *, in_template: bool) -> "ModeSettings":
        kwargs = self.switch.kwargs | ({"reasoning_effort": level} if in_template else {})
        return replace(self, switch=replace(self.switch, kwargs=kwargs, effort=level))

    def with_fields(self, fields: Mapping[str, Any]) -> "ModeSettings":
        """Add a run's extra fields. An effort that they state replaces the mode's own."""
        extra = merged(fields, self.extra_body)
        kwargs = extra.get("chat_template_kwargs")
        switch = self.switch
        if isinstance(kwargs, dict):
            switch = replace(switch, kwargs=switch.kwargs | kwargs)
        mode = replace(self, switch=switch, extra_body=extra)
        if (level := stated_effort(extra)) and switch.effort:
            return mode.with_effort(level, in_template="reasoning_effort" in switch.kwargs)
        return mode


class Overrides(Struct, frozen=True):
    """What the user sets in place of a base mode's own settings."""

    base: str = Mode.LONG.value
    prompt: str | None = None
    system: str | None = None
    sampling: dict[str, Any] = {}
    budget: int | None = None
    extra_body: dict[str, Any] = {}

    def on(self, mode: ModeSettings) -> ModeSettings:
        return replace(
            mode,
            prompt=self.prompt or mode.prompt,
            system=mode.system if self.system is None else self.system,
            sampling=replace(mode.sampling, **self.sampling),
            budget=self.budget or mode.budget,
            extra_body=merged(mode.extra_body, self.extra_body),
        )


def mode_names(given: Sequence[str], defined: Mapping[str, Overrides]) -> list[str]:
    """Return the names in lists such as ``both,budget_512``, and refuse unknown ones."""
    names = [name.strip() for text in given for name in text.split(",")]
    names = [str(mode) for name in names for mode in (Mode if name == "both" else [name])]
    for name in names:
        if name not in defined and not is_built_in(name):
            raise ThinkworthError(
                f"unknown mode {name!r}; the modes are {', '.join((*BUILT_IN, *defined))}, "
                f"and {option('modes', 'FILE.toml')} defines more"
            )
    return list(dict.fromkeys(names))


def is_built_in(name: str) -> bool:
    return _budget(name) is not None or (name in BUILT_IN and name != BUDGET)


def resolve_mode(
    name: str,
    offered: Mapping[str, ModeSettings],
    flags: Overrides,
    defined: Mapping[str, Overrides],
) -> ModeSettings:
    """Return a mode as it is offered, with the user's options and then the user's file on top."""
    own = defined.get(name)
    budget = own.budget if own else _budget(name)
    built_in_base = Mode.LONG.value if budget else name
    base = own.base if own else built_in_base
    if base not in (*offered, *defined) and not _budget(base):
        raise _not_offered(name, offered)
    if base == name:
        return flags.on(offered[name])
    mode = (own or Overrides(budget=budget)).on(resolve_mode(base, offered, flags, defined))
    if mode.budget and BUDGET not in offered:
        raise _not_offered(name, offered)
    if mode.budget and mode.thinks is False:
        raise ThinkworthError(f"the mode {name} has a budget, but its base {base} does not think")
    return mode


def stated_effort(fields: Mapping[str, Any]) -> str | None:
    """Return the effort that a request's fields name, in any server's or template's words."""
    places = (
        (fields, "reasoning_effort"),
        (fields.get("chat_template_kwargs"), "reasoning_effort"),
        (fields.get("reasoning"), "effort"),
    )
    for parent, name in places:
        if isinstance(parent, Mapping) and isinstance(parent.get(name), str):
            return str(parent[name])
    return None


def soft_switch(text: str) -> bool | None:
    """Return whether the last ``/think`` or ``/no_think`` in a prompt asks for thinking."""
    switches = _SOFT_SWITCH.findall(text)
    return not switches[-1] if switches else None


def merged(fields: Mapping[str, Any], more: Mapping[str, Any]) -> dict[str, Any]:
    """Put more request fields on top of others. Objects are merged, and not replaced."""
    result = dict(fields)
    for name, value in more.items():
        both = isinstance(value, dict) and isinstance(result.get(name), dict)
        result[name] = result[name] | value if both else value
    return result


def _budget(name: str) -> int | None:
    match = re.fullmatch(r"budget_([1-9][0-9]{0,7})", name)
    return int(match[1]) if match else None


def _not_offered(name: str, offered: Mapping[str, ModeSettings]) -> ThinkworthError:
    can = ", ".join(mode for mode in BUILT_IN if mode in offered)
    return ThinkworthError(f"this model on this server cannot do the mode {name}; it can do {can}")
