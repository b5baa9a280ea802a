"""Read a problem that is a text or a whole conversation."""

from typing import Any

from thinkworth.files import cells

Turn = dict[str, Any]

# The names that ShareGPT, OpenCompass and Gemini give the roles.
_ROLES = {"human": "user", "gpt": "assistant", "bot": "assistant", "model": "assistant"}
_KEPT_FIELDS = ("name", "tool_calls", "tool_call_id")


def read_prompt(cell: object) -> tuple[str, tuple[Turn, ...]]:
    """Return a problem's text, which is its last user turn, and its turns if there are several.

    Assistant turns at the end are a logged reply, and so are not part of the problem.
    """
    turns = turns_of(cell)
    if not turns:
        return _text(cell), ()
    while turns and turns[-1]["role"] == "assistant":
        turns.pop()
    asked = [turn["content"] for turn in turns if turn["role"] == "user"]
    if not asked:
        return "", ()
    return _text(asked[-1]), tuple(turns) if len(turns) > 1 else ()


def problem_text(cell: object) -> str:
    return read_prompt(cell)[0]


def turns_of(cell: object) -> list[Turn]:
    """Return a conversation in the form of OpenAI's chat API. Any other cell has no turns."""
    turns = []
    for item in cells.as_list(cell) or ():
        if isinstance(item, dict) and (speaker := item.get("role") or item.get("from")):
            role = str(speaker).lower()
            said = (item[name] for name in ("content", "prompt", "value") if name in item)
            turn = {"role": _ROLES.get(role, role), "content": _content(next(said, None))}
            turns.append(turn | {name: item[name] for name in _KEPT_FIELDS if item.get(name)})
    return turns


def _content(content: object) -> object:
    """Join the parts of a turn if all are text, since every server and template takes a string."""
    if isinstance(content, list) and all(isinstance(p, dict) and p.get("text") for p in content):
        return "\n".join(cells.text(part["text"]) or "" for part in content)
    return content if isinstance(content, list) else cells.text(content)


def _text(content: object) -> str:
    if isinstance(content, list) and all(isinstance(part, dict) for part in content):
        content = "\n".join(str(part.get("text") or "") for part in content)
    return (cells.text(content) or "").strip()
