"""How requests to OpenAI-compatible servers differ, as data.

``discovery`` finds out which dialect a server speaks, through each server's own routes.
"""

from collections.abc import Callable
from typing import Any, Literal

from msgspec import Struct

from thinkworth.thinking.modes import EFFORTS

Fields = dict[str, Any]

_EXTENSIONS = ("chat_template_kwargs", "top_k", "min_p")


def _reasoning_effort(level: str) -> Fields:
    return {"reasoning_effort": level}


class Dialect(Struct, frozen=True):
    name: str
    think: Fields = {}
    """The server's own fields that turn thinking on."""
    no_think: Fields = {}
    """The server's own fields that turn thinking off."""
    effort: Callable[[str], Fields] = _reasoning_effort
    efforts: tuple[str, ...] = EFFORTS
    budget: Callable[[int], Fields] | None = None
    """The server's own fields for a thinking budget."""
    priority: Fields = {}
    """The fields that put a request ahead of others, if the server was started to allow that."""
    with_stop_strings: Fields | None = {}
    """The fields that go with stop strings, or ``None`` if those cost a log-probability."""
    always: Fields = {}
    lacks: tuple[str, ...] = ()
    """The fields that it refuses, or silently ignores."""
    lacks_while_thinking: tuple[str, ...] = ()
    raw: Literal["completions", "generate"] | None = "completions"
    """The route that takes a rendered prompt as it is."""
    own_template: bool = False
    """It does not use the model's Jinja template."""
    template_defaults: Fields = {}
    """The arguments that it gives the chat template where a request sets none."""
    renders: Literal["tokenize", "debug"] | None = None
    """How it can be asked for the prompt that it would make of a conversation."""
    tokenizes: bool = False
    takes_token_ids: bool = True
    adds_start_token: bool = True
    """It puts the start token before a raw prompt, and cannot be told not to."""
    mistral_needs_ids: bool = False
    """It runs Mistral's own tokenizer, which takes no control token from a text."""
    keeps_special_tokens: Fields = {}
    """The fields that keep every special token in the text, since some markers are such tokens."""
    keeps_listed_tokens: str | None = None
    """The field that keeps the special tokens that it lists."""
    no_top_k: int = -1
    """The ``top_k`` that means no limit."""
    past_context: Literal["refuses", "cuts", "drops"] = "cuts"
    """What it does when the cap exceeds its context. To drop is to forget the oldest tokens."""
    context_setting: str = "its context"
    """What a user sets to give it a larger context."""
    slots: int | None = None
    """How many requests it serves at once by default, if it queues the rest and does not say."""
    cancels: bool = True
    """Whether a stream can safely be dropped. Ollama then sometimes never frees its slot."""
    generation_config: bool = False
    """It samples only if told to in that field, which also holds top-k and min-p."""


def _hosted(name: str, **facts: Any) -> Dialect:
    """A service that takes only conversations, and so cannot continue a trace."""
    return Dialect(name, **{"lacks": _EXTENSIONS, "raw": None, "own_template": True, **facts})


_NO_EFFORT = _reasoning_effort("none")
_THINKING = {"thinking": {"type": "enabled"}}

UNKNOWN = Dialect("unknown")
VLLM = Dialect(
    "vllm",
    budget=lambda tokens: {"thinking_token_budget": tokens},
    priority={"priority": -1},
    with_stop_strings={"include_stop_str_in_output": True},
    renders="tokenize",
    tokenizes=True,
    adds_start_token=False,
    mistral_needs_ids=True,
    keeps_special_tokens={"skip_special_tokens": False},
    past_context="refuses",
)
SGLANG = Dialect(
    "sglang",
    budget=lambda tokens: {"custom_params": {"thinking_budget": tokens}},
    priority={"priority": 1},
    with_stop_strings={"no_stop_trim": True},
    tokenizes=True,
    keeps_special_tokens={"skip_special_tokens": False},
    past_context="refuses",
)
LLAMA = Dialect(
    "llama-server",
    budget=lambda tokens: {"reasoning_budget_tokens": tokens},
    template_defaults={"enable_thinking": True},
    tokenizes=True,
    keeps_listed_tokens="preserved_tokens",
    no_top_k=0,
)
OLLAMA = Dialect(
    "ollama",
    no_think=_NO_EFFORT,
    efforts=("low", "medium", "high"),
    with_stop_strings=None,
    lacks=_EXTENSIONS,
    raw="generate",
    own_template=True,
    renders="debug",
    past_context="drops",
    context_setting="OLLAMA_CONTEXT_LENGTH",
    slots=1,
    cancels=False,
)
TRANSFORMERS = Dialect(
    "transformers serve",
    with_stop_strings=None,
    lacks=("presence_penalty", "reasoning_effort", "add_special_tokens", "logprobs"),
    takes_token_ids=False,
    no_top_k=0,
    slots=1,
    generation_config=True,
)
OPENAI = _hosted("openai", think=_reasoning_effort("medium"), no_think=_NO_EFFORT)
ANTHROPIC = _hosted("anthropic", efforts=(), lacks=(*_EXTENSIONS, "top_p"))
GEMINI = _hosted("gemini", no_think=_NO_EFFORT)
GROQ = _hosted("groq", no_think=_NO_EFFORT, efforts=("low", "medium", "high"))
DEEPSEEK = _hosted(
    "deepseek",
    think=_THINKING,
    no_think={"thinking": {"type": "disabled"}},
    effort=lambda level: _THINKING | _reasoning_effort(level),
    efforts=("low", "high"),
    lacks_while_thinking=("temperature", "top_p", "presence_penalty", "seed"),
)
OPENROUTER = _hosted(
    "openrouter",
    think={"reasoning": {"enabled": True}},
    no_think={"reasoning": {"enabled": False}},
    effort=lambda level: {"reasoning": {"effort": level}},
    budget=lambda tokens: {"reasoning": {"max_tokens": tokens}},
    always={"provider": {"require_parameters": True}},  # Otherwise a provider may ignore sampling.
    lacks=("chat_template_kwargs",),
    no_top_k=0,
)

_BY_OWNER = {"vllm": VLLM, "sglang": SGLANG, "llamacpp": LLAMA, "library": OLLAMA}
BY_HOST = {
    "api.openai.com": OPENAI,
    "api.anthropic.com": ANTHROPIC,
    "generativelanguage.googleapis.com": GEMINI,
    "api.groq.com": GROQ,
    "api.deepseek.com": DEEPSEEK,
    "openrouter.ai": OPENROUTER,
}

BUDGET_FIELDS = (
    ("thinking_token_budget",),
    ("reasoning_budget_tokens",),
    ("thinking_budget_tokens",),
    ("custom_params", "thinking_budget"),
    ("reasoning", "max_tokens"),
)
"""Where a request can state a thinking budget, on any server."""


def by_listing(entry: Fields) -> Dialect | None:
    """Return the dialect that a model's entry in ``/v1/models`` gives away."""
    if dialect := _BY_OWNER.get(str(entry.get("owned_by"))):
        return dialect
    if "supported_parameters" in entry or isinstance(entry.get("reasoning"), dict):
        return OPENROUTER
    return TRANSFORMERS if isinstance(entry.get("status"), dict) else None
