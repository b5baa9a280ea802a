"""The settings of a run, shared by ``thinkworth run`` and ``thinkworth.run``."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from thinkworth.records import ThinkworthError

Thinking = Literal["whole", "lenient", "auto", "prefilled"]


@dataclass(frozen=True, kw_only=True)
class RunOptions:
    """
    Args:
        model: The name that the server knows, or a Hugging Face id or folder to run in process.
        out: The run folder. The same command resumes it.
        base_url: An OpenAI-compatible server, ending in /v1. Repeat it to share the work.
        mode: short (no thinking), long (the default) or both.
        samples: Replies for each problem and mode; 1 unless the spec says pass_at_N.
        max_tokens: The token cap; 32768 unless the spec says Nk.
        limit: Only the first N problems of each task.
        data_dir: Read benchmarks from this folder (or THINKWORTH_DATA), not from the Hub.
        family: How to switch modes, where the chat template does not tell.
        tokenizer: A folder or Hugging Face id with the chat template and the tokenizer.
        switcher: Generate only the mode that this switcher picks for each problem.
        threshold: Use this in place of the switcher's own threshold.
        thinking: What is scored; auto unless the spec says otherwise.
        strip_thinking: Score the text after the last closer (olmo-eval's flag).
        strip_unclosed_thinking: Also give 0 to a trace that never closed.
        thinking_prefilled: Also give 0 to a long reply that has no closer.
        prompt: The user turn, with {problem} where the problem goes.
        system: A system prompt.
        temperature: Overrides the family's.
        top_p: Overrides the family's.
        top_k: Overrides the family's; 0 means no limit.
        min_p: Overrides the family's.
        seed: Mixed with each sample's key to give its seed.
        extra_body: A JSON object of more fields for each request.
        concurrency: Requests at a time; 32 for each server, or its slots.
        timeout: Seconds of silence after which a request is tried again.
        retries: Further tries for a request that failed.
        ray: Run workers on this Ray cluster: an address, auto or local.
        workers: How many Ray workers; one for each GPU by default.
        server_command: What each Ray worker starts as its server, with {port} in it.
        same_weights: Accept a checkpoint at another path as a copy of the run's.
        allow_overlap: Use Omni-MATH although omni_math_500 cannot be taken out of it.
    """

    model: str
    out: Path
    base_url: tuple[str, ...] = ()
    mode: Literal["short", "long", "both"] | None = None
    samples: int | None = None
    max_tokens: int | None = None
    limit: int | None = None
    data_dir: Path | None = None
    family: str | None = None
    tokenizer: str | None = None
    switcher: Path | None = None
    threshold: float | None = None
    thinking: Thinking | None = None
    strip_thinking: bool | None = None
    strip_unclosed_thinking: bool | None = None
    thinking_prefilled: bool | None = None
    prompt: str | None = None
    system: str | None = None
    temperature: float | None = None
    top_p: float | None = None
    top_k: int | None = None
    min_p: float | None = None
    seed: int = 0
    extra_body: str | None = None
    concurrency: int | None = None
    timeout: float = 600
    retries: int = 8
    ray: str | None = None
    workers: int | None = None
    server_command: str | None = None
    same_weights: bool = False
    allow_overlap: bool = False

    def check(self) -> None:
        for name in (
            "samples",
            "max_tokens",
            "limit",
            "concurrency",
            "workers",
            "timeout",
            "top_p",
        ):
            if (value := getattr(self, name)) is not None and not value > 0:
                raise ThinkworthError(f"{flag(name)} must be above 0, not {value}")
        for name in ("temperature", "top_k", "min_p", "retries"):
            if (value := getattr(self, name)) is not None and not value >= 0:
                raise ThinkworthError(f"{flag(name)} must be 0 or more, not {value}")
        for name in ("top_p", "min_p"):
            if (value := getattr(self, name)) is not None and value > 1:
                raise ThinkworthError(f"{flag(name)} must be at most 1, not {value}")
        for name, needs in (
            ("workers", "ray"),
            ("server_command", "ray"),
            ("threshold", "switcher"),
        ):
            if getattr(self, name) is not None and not getattr(self, needs):
                raise ThinkworthError(f"{flag(name)} needs {flag(needs)}")
        for name, other in (("mode", "switcher"), ("base_url", "ray")):
            if getattr(self, name) and getattr(self, other):
                raise ThinkworthError(f"{flag(name)} and {flag(other)} exclude each other")
        if self.mode not in (None, "short", "long", "both"):
            raise ThinkworthError(f"--mode must be short, long or both, not {self.mode!r}")
        if self.prompt is not None and "{problem}" not in self.prompt:
            raise ThinkworthError("--prompt must hold {problem}, where the problem goes")
        if self.extra_body and not (self.base_url or self.server_command):
            raise ThinkworthError("--extra-body needs a server")


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")
