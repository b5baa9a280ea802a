"""Replies that come as a message, or as a whole answer of OpenAI's or Inspect's API."""

import unicodedata
from collections.abc import Iterator
from typing import Any

from thinkworth.files import cells
from thinkworth.files.row import Row, RowError, dig, listing
from thinkworth.tasks.columns import Cells, flag

MESSAGE_FIELDS = frozenset(("role", "content", "reasoning_content", "reasoning"))
FAILED_REASONS = ("error", "failed", "abort", "aborted", "timeout", "cancelled")
_CUT_REASONS = {
    *("length", "max_tokens", "model_length", "max_output_tokens", "max_length", "max_new_tokens"),
    *("limit", "token_limit", "truncated", "incomplete", "model_context_window_exceeded"),
}
_GENERATED = ("usage.completion_tokens", "usage.output_tokens")
_REASONING = [f"{name}_details.reasoning_tokens" for name in _GENERATED]
_PROMPT = ("usage.prompt_tokens", "usage.input_tokens")
_USAGE = {
    "tokens": _GENERATED,
    "reasoning_tokens": (*_REASONING, "usage.reasoning_tokens"),
    "prompt_tokens": _PROMPT,
    "cached_tokens": [f"{name}_details.cached_tokens" for name in _PROMPT],
}


def message(content: Any) -> tuple[str | None, str | None]:
    """Return the text and the reasoning of a string, a message, or a list of messages or parts."""
    if isinstance(content, dict):
        if not is_message(content):
            remedy = f"name one with {flag('response', 'NAME.FIELD')}"
            raise RowError(f"the reply holds {listing(content)}; {remedy}")
        text, reasoning = message(content.get("content", content.get("text", content.get("parts"))))
        thinking = content.get("thinking") if isinstance(content.get("thinking"), str) else None
        apart = content.get("reasoning_content") or content.get("reasoning") or thinking
        return text or "", cells.text(apart) or reasoning
    if not isinstance(content, list):
        return cells.text(content), None
    parts = [part for part in content if isinstance(part, dict)]
    if turns := [part for part in parts if part.get("role") == "assistant"]:
        return message(turns[-1])
    final = (part for part in parts if part.get("type") != "reasoning" and not part.get("thought"))
    text = "".join(part.get("text") or "" for part in final)
    # A redacted part holds a cipher in place of the trace.
    traces = (
        part.get("text") if part.get("thought") else part.get("reasoning") or part.get("thinking")
        for part in parts
        if not part.get("redacted")
    )
    return cells.text(text), cells.text("\n".join(filter(None, traces))) or None


def finish_reason(cell: object) -> str | None:
    """Read why a reply ended. Every server's word for the token cap becomes ``length``."""
    if isinstance(cell, dict):  # as SGLang and HELM give it
        cell = cell.get("type") or cell.get("reason")
    spelled = unicodedata.normalize("NFKC", cells.label(cell) or "unknown").lower()
    if spelled in ("unknown", "none", "nan"):
        return None
    return "length" if spelled in _CUT_REASONS else spelled


def is_message(value: dict[str, Any]) -> bool:
    """``{"reasoning": ..., "answer": ...}`` is not one: it would be read as an unfinished trace."""
    return any(name in value for name in ("role", "content", "text")) or (
        bool(value) and value.keys() <= MESSAGE_FIELDS
    )


def is_completion(value: object) -> bool:
    return isinstance(value, dict) and isinstance(value.get("choices", value.get("output")), list)


def choices_of(found: Cells) -> Iterator[Cells]:
    """Split a whole response of an API into its replies. Any other reply is yielded as it is.

    The response may be a chat completion, a text completion, a response of OpenAI's Responses API,
    or Inspect's model output. What the row itself says takes precedence.
    """
    if not is_completion(body := found["response"]):
        yield found
        return
    usage, choices = Row("", {"usage": body.get("usage")}), body.get("choices") or ()
    stated = {"model": body.get("model"), "error": body.get("error")}
    stated |= {role: usage.first(paths) for role, paths in _USAGE.items()}
    if len(choices) > 1:  # these are summed over the choices
        del stated["tokens"], stated["reasoning_tokens"]
    found = stated | {role: cell for role, cell in found.items() if cell is not None}
    verdict, reason = found.get("verdict"), found.get("finish_reason")
    for number, choice in enumerate(choices):
        yield found | {
            "response": choice.get("message") or choice.get("text"),
            "finish_reason": choice.get("finish_reason") or choice.get("stop_reason") or reason,
            "verdict": dig(verdict, number) if isinstance(verdict, list) else verdict,
        }
    if not choices and "output" in body:
        reason = dig(body, "incomplete_details", "reason") or "stop"
        yield found | {"response": message(body["output"])[0], "finish_reason": reason}
    elif not choices:
        yield found | {"response": None, "error": found["error"] or "the response holds no choice"}
