"""The vocabulary that every other module speaks.

A stored reply, one line of ``replies.jsonl``:

    {"model": "Qwen/Qwen3-8B", "task": "gsm8k", "problem": "17", "mode": "long", "sample": 0,
     "text": "So \\boxed{18}.", "reasoning": "She has...", "finish_reason": "stop", "tokens": 412}
"""

from enum import StrEnum
from typing import NamedTuple

from msgspec import Struct


class ThinkworthError(ValueError):
    """Something that the user can put right. The message names the cause."""


class Mode(StrEnum):
    """Whether the model was asked to think."""

    SHORT = "short"
    LONG = "long"


class Policy(StrEnum):
    """Which part of a reply is scored; docs/scoring.md has the table."""

    WHOLE = "whole"
    LENIENT = "lenient"
    AUTO = "auto"
    PREFILLED = "prefilled"


class TraceState(StrEnum):
    """How a prompt left the trace."""

    OPEN = "open"
    CLOSED = "closed"
    UNKNOWN = "unknown"


class Outcome(StrEnum):
    """How a sample ended. Only ``correct`` scores."""

    CORRECT = "correct"
    WRONG = "wrong"
    NO_ANSWER = "no_answer"
    UNFINISHED = "unfinished"
    UNDECIDED = "undecided"


class Gold(Struct, frozen=True, omit_defaults=True):
    """A reference answer, and the terms on which its benchmark compares it."""

    answers: tuple[str, ...]
    """Alternatives: any one counts."""
    tolerance: float | None = None
    """The absolute error allowed."""
    multiple: bool = False
    """The answer is a list of several values, so its commas never mark thousands."""
    last_number: bool = False
    """A reply with no box and no answer phrase is graded by its last number."""


class Problem(Struct, frozen=True, omit_defaults=True):
    """One question of a task."""

    id: str
    text: str
    gold: Gold
    subject: str | None = None
    level: str | None = None


class Key(NamedTuple):
    """What a sample is stored under."""

    model: str
    task: str
    problem: str
    mode: Mode
    sample: int


class Reply(Struct, frozen=True, omit_defaults=True, gc=False):
    """What a model said, as it was received. What is unknown is ``None``."""

    model: str
    task: str
    problem: str
    mode: Mode
    sample: int
    text: str | None = None
    reasoning: str | None = None
    """The trace, where the server sent it apart."""
    finish_reason: str | None = None
    tokens: int | None = None
    """All generated tokens, the trace's included."""
    reasoning_tokens: int | None = None
    token_source: str | None = None
    """Who counted: ``server``, ``tokenizer``, ``engine`` or ``source``."""
    prompt_trace: TraceState = TraceState.UNKNOWN
    source_correct: bool | None = None
    """The verdict that came with an imported reply."""

    @property
    def key(self) -> Key:
        return Key(self.model, self.task, self.problem, self.mode, self.sample)

    @property
    def cut(self) -> bool | None:
        """Whether the token cap ended the reply."""
        return None if self.finish_reason is None else self.finish_reason == "length"


class Verdict(Struct, frozen=True, gc=False):
    """A grade, the answer that it rests on, and why."""

    outcome: Outcome
    answer: str | None
    reason: str

    @property
    def correct(self) -> bool:
        return self.outcome is Outcome.CORRECT


class Estimate(Struct, frozen=True):
    """A value and its 95% interval."""

    value: float
    low: float
    high: float
