"""Read a client's chat request, and say which parts of it are sent upstream."""

import re
from typing import Any

import msgspec

from thinkworth.backends.http.endpoint import Endpoint
from thinkworth.errors import ThinkworthError
from thinkworth.records import Mode
from thinkworth.thinking.modes import ModeSettings, merged, soft_switch, stated_effort

Body = dict[str, Any]

_SWITCH_FIELDS = (
    *("enable_thinking", "thinking", "think", "reasoning_effort", "reasoning"),
    *("thinking_budget", "thinking_token_budget", "thinking_budget_tokens"),
    "reasoning_budget_tokens",
)
"""The fields with which a request sets its own mode, in any server's or template's words."""

_FORMAT_FIELDS = {
    *("structured_outputs", "grammar", "json_schema", "regex", "ebnf"),
    *("guided_json", "guided_regex", "guided_choice", "guided_grammar", "structural_tag"),
}
# With one of these, a reply has more than one text in it.
_REPLY_OPTIONS = {"logprobs", "prompt_logprobs", "return_token_ids", "echo", "audio"}
# With one of these, a trace that is continued would not go on as it began.
_GENERATION_OPTIONS = {
    *("stop", "min_tokens", "ignore_eos", "n_predict", "use_beam_search"),
    *("chat_template", "chat_template_kwargs", "documents", "reasoning_format"),
}
# A strategy's requests leave these out, or have their own values for them.
_NOT_PASSED_ON = {
    *("model", "messages", "stream", "stream_options", "seed", "n", "logprobs", "top_logprobs"),
    *("tools", "tool_choice", "parallel_tool_calls", "functions", "function_call"),
    *("add_generation_prompt", "continue_final_message", *_SWITCH_FIELDS),
    *("max_completion_tokens", "max_tokens"),
}
_ASKS_FOR_A_BOX = re.compile(r"\\boxed(?!\s*\{\s*[^\s}.])")


class ChatRequest:
    def __init__(self, data: bytes) -> None:
        try:
            self.body: Body = msgspec.json.decode(data, type=dict)
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            raise ThinkworthError(f"the body must be a JSON object: {error}") from None
        turns = self.body.get("messages")
        if not (isinstance(turns, list) and turns and all(isinstance(t, dict) for t in turns)):
            raise ThinkworthError("messages must be a list of at least one message object")
        for name in ("chat_template_kwargs", "stream_options"):
            if not isinstance(self.body.get(name), dict | None):
                raise ThinkworthError(f"{name} must be an object")
        body = self.body
        self.streams = bool(body.get("stream"))
        self.wants_usage = bool((body.get("stream_options") or {}).get("include_usage"))
        self.limit: Any = body.get("max_completion_tokens") or body.get("max_tokens")
        self._turns: list[Body] = turns
        self._set_fields = {name for name, value in body.items() if value}
        self._uses_tools = not self._set_fields.isdisjoint(("tools", "functions"))
        self._has_media = False
        self.question, system = "", ""
        for turn in turns:
            role, content = turn.get("role"), turn.get("content")
            self._uses_tools |= role in ("tool", "function") or bool(turn.get("tool_calls"))
            self._has_media |= isinstance(content, list) and not all(map(_is_text, content))
            if role == "user":
                self.question = _text(turn)
            elif role in ("system", "developer"):
                system += _text(turn) + "\n"
        self._instructions = system + self.question

    @property
    def asks_for_a_box(self) -> bool:
        """A box that is already filled, as in a quoted solution, does not ask for one."""
        return bool(_ASKS_FOR_A_BOX.search(self._instructions))

    def own_mode(self, lowest_effort: str | None) -> Mode | None:
        """Return the mode that the request sets. ``lowest_effort`` is the model's short mode."""
        for fields in (self.body.get("chat_template_kwargs") or {}, self.body):
            for name in sorted(fields.keys() & _SWITCH_FIELDS, key=_SWITCH_FIELDS.index):
                value = fields[name]
                if isinstance(value, dict):
                    keys = ("enabled", "type", "effort", "max_tokens")
                    value = next((value[key] for key in keys if key in value), None)
                if value is not None:
                    is_off = value in (False, "none", "disabled", lowest_effort)
                    return Mode.SHORT if is_off else Mode.LONG
        thinks = soft_switch(self._instructions)
        if thinks is None:
            return None
        return Mode.LONG if thinks else Mode.SHORT

    def obstacle(self) -> str | None:
        """Say why a strategy cannot solve the request, if it cannot."""
        if self._uses_tools:
            return "tools"
        if self._has_media:
            return "media"
        has_format = self.body.get("response_format") not in (None, {"type": "text"})
        if has_format or self._set_fields & _FORMAT_FIELDS:
            return "format"
        if self._turns[-1].get("role") != "user":
            return "turns"
        if not self.has_plain_reply or self._set_fields & _GENERATION_OPTIONS:
            return "options"
        return None

    @property
    def has_plain_reply(self) -> bool:
        """Whether the proxy can write the reply itself, as one text."""
        body, limit = self.body, self.limit
        return (
            not self._uses_tools
            and self._turns[-1].get("role") == "user"
            and body.get("n") in (None, 1)
            and not self._set_fields & _REPLY_OPTIONS
            and body.get("include_reasoning") is not False
            # The upstream is left to refuse, or to make sense of, any other limit or seed.
            and (limit is None or (type(limit) is int and limit > 0))
            and isinstance(body.get("seed"), int | None)
        )

    @property
    def is_text(self) -> bool:
        """Whether the completions route can stand in for the chat route."""
        return self.has_plain_reply and not self._has_media and "chat_template" not in self.body

    def turns(self, prompt: str, system: str | None) -> list[Body]:
        """Return the conversation as every chat template takes it, with a mode's own prompts.

        Each of those is added only if the client has not already written it.
        """
        if self._has_media:
            return self._turns
        turns = [turn | {"content": _text(turn)} for turn in self._turns]
        for turn in turns:
            if turn.get("role") == "developer":
                turn["role"] = "system"
        if not all(part.strip() in self.question for part in prompt.split("{problem}")):
            turns[-1]["content"] = prompt.replace("{problem}", self.question)
        if system and system not in self._instructions:
            own = [turns.pop(0)["content"]] if turns[0].get("role") == "system" else []
            turns.insert(0, {"role": "system", "content": "\n\n".join([system, *own])})
        return turns

    def in_mode(self, mode: ModeSettings, endpoint: Endpoint) -> Body:
        """Return the body to pass through, with the model's own switch. An effort is kept."""
        body = self.body
        if mode.thinks and mode.switch.effort and (effort := stated_effort(body)):
            mode = mode.with_effort(effort, in_template="reasoning_effort" in mode.switch.kwargs)
        switches = body.keys() & _SWITCH_FIELDS
        kept = [name for name in switches if mode.thinks and _says_how_much(body[name])]
        ours = endpoint.chat_fields(self._turns, mode) | {"model": endpoint.model}
        ours = {name: value for name, value in ours.items() if name not in kept}
        if self.streams:  # The metrics need the usage.
            ours["stream_options"] = {"include_usage": True}
        if endpoint.dialect.raw is None:  # A hosted service refuses other servers' switches.
            body = {k: v for k, v in body.items() if k not in _SWITCH_FIELDS or k in kept}
        elif not mode.thinks:
            body = {k: v for k, v in body.items() if k != "reasoning_effort" or v == "none"}
        return merged(body, ours)

    def own_fields(self) -> Body:
        """Return the fields, such as its sampling, that go with each request for its reply."""
        return {
            name: value
            for name, value in self.body.items()
            if name not in _NOT_PASSED_ON and value not in (None, [], {}, {"type": "text"})
        }


def _is_text(part: object) -> bool:
    return isinstance(part, dict) and part.get("type") == "text"


def _says_how_much(switch: object) -> bool:
    if isinstance(switch, dict):
        return bool(switch.keys() & {"effort", "max_tokens", "budget_tokens"})
    return switch is not None and not isinstance(switch, bool)


def _text(turn: Body) -> str:
    content = turn.get("content")
    if isinstance(content, list):
        parts = (part["text"] for part in content if isinstance(part, dict) and "text" in part)
        return "\n".join(map(str, parts))
    if not isinstance(content, str | None):
        raise ThinkworthError("a message's content must be text or a list of parts")
    return content or ""
