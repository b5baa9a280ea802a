"""How OpenAI-compatible servers differ, as data. Each server's facts are here and nowhere else."""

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
    """The server's own switch, on."""
    skip: Fields = {}
    """The same, off."""
    effort: Callable[[str], Fields] = _reasoning_effort
    efforts: tuple[str, ...] = EFFORTS
    budget: Callable[[int], Fields] | None = None
    """Its own thinking budget, for want of a way to continue a trace."""
    always: Fields = {}
    lacks: tuple[str, ...] = ()
    """Fields that it refuses, or drops without a word."""
    lacks_while_thinking: tuple[str, ...] = ()
    raw: Literal["completions", "generate"] | None = "completions"
    """The route that takes a rendered prompt as it is."""
    own_template: bool = False
    """It does not use the model's Jinja template."""
    renders: Literal["tokenize", "debug"] | None = None
    """How it tells the prompt that it would make of a conversation."""
    tokenizes: bool = False
    takes_token_ids: bool = True
    keeps_markers: Callable[[list[str]], Fields] | None = None
    """Fields that keep these special tokens, with which some families mark a trace, in the text."""
    no_top_k: int = -1
    """The ``top_k`` that means no limit."""
    past_context: Literal["refuses", "cuts", "drops"] = "cuts"
    """What it does when the cap exceeds its context. To drop is to forget the oldest tokens."""
    slots: int | None = None
    """How many requests it serves at once by default, if it queues the rest and does not say."""
    cancels: bool = True
    """Whether a stream can safely be dropped. Ollama then sometimes never frees its slot."""
    generation_config: bool = False
    """It samples only if told to in that field, which also holds top-k and min-p."""


def _all_special_tokens(_: list[str]) -> Fields:
    return {"skip_special_tokens": False}


_NO_EFFORT = _reasoning_effort("none")
_THINKING = {"thinking": {"type": "enabled"}}

UNKNOWN = Dialect("unknown")
VLLM = Dialect(
    "vllm",
    renders="tokenize",
    tokenizes=True,
    keeps_markers=_all_special_tokens,
    past_context="refuses",
)
SGLANG = Dialect(
    "sglang", tokenizes=True, keeps_markers=_all_special_tokens, past_context="refuses"
)
LLAMA = Dialect(
    "llama-server",
    tokenizes=True,
    keeps_markers=lambda tokens: {"preserved_tokens": tokens},
    no_top_k=0,
)
OLLAMA = Dialect(
    "ollama",
    skip=_NO_EFFORT,
    efforts=("low", "medium", "high"),
    lacks=_EXTENSIONS,
    raw="generate",
    own_template=True,
    renders="debug",
    past_context="drops",
    slots=1,
    cancels=False,
)
TRANSFORMERS = Dialect(
    "transformers serve",
    lacks=("presence_penalty", "reasoning_effort", "add_special_tokens", "logprobs"),
    takes_token_ids=False,
    no_top_k=0,
    slots=1,
    generation_config=True,
)
OPENAI = Dialect(
    "openai",
    _reasoning_effort("medium"),
    _NO_EFFORT,
    lacks=_EXTENSIONS,
    raw=None,
    own_template=True,
)
DEEPSEEK = Dialect(
    "deepseek",
    _THINKING,
    {"thinking": {"type": "disabled"}},
    effort=lambda level: _THINKING | _reasoning_effort(level),
    efforts=("low", "high"),
    lacks=_EXTENSIONS,
    lacks_while_thinking=("temperature", "top_p", "presence_penalty", "seed"),
    raw=None,
    own_template=True,
)
OPENROUTER = Dialect(
    "openrouter",
    {"reasoning": {"enabled": True}},
    {"reasoning": {"enabled": False}},
    effort=lambda level: {"reasoning": {"effort": level}},
    budget=lambda tokens: {"reasoning": {"max_tokens": tokens}},
    always={"provider": {"require_parameters": True}},  # or a provider may ignore the sampling
    lacks=("chat_template_kwargs",),
    raw=None,
    own_template=True,
    no_top_k=0,
)

_BY_OWNER = {"vllm": VLLM, "sglang": SGLANG, "llamacpp": LLAMA, "library": OLLAMA}
BY_HOST = {"api.openai.com": OPENAI, "api.deepseek.com": DEEPSEEK, "openrouter.ai": OPENROUTER}

BUDGET_FIELDS = (
    ("thinking_token_budget",),
    ("reasoning_budget_tokens",),
    ("thinking_budget_tokens",),
    ("custom_params", "thinking_budget"),
    ("reasoning", "max_tokens"),
)


def by_listing(entry: Fields) -> Dialect | None:
    """What a model's entry in ``/v1/models`` gives away."""
    if dialect := _BY_OWNER.get(str(entry.get("owned_by"))):
        return dialect
    if "supported_parameters" in entry or isinstance(entry.get("reasoning"), dict):
        return OPENROUTER
    return TRANSFORMERS if isinstance(entry.get("status"), dict) else None
