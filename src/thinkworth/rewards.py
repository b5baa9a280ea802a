"""The grader as a reward for reinforcement learning: 1 for a correct reply, else 0.

    GRPOTrainer(reward_funcs=accuracy_reward, ...)                     # TRL
    reward.custom_reward_function.path=pkg://thinkworth.rewards        # verl, by compute_score

Trainers pass no finish reason, so a trace cut before its closer looks like a reply with no trace.
The default policy, ``prefilled``, gives it nothing, unless the prompt closed the trace. For a model
that does not think, choose another: ``trl_reward("auto")`` or ``verl_reward("auto")``.
"""

import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial, update_wrapper
from typing import Any, overload

from thinkworth.errors import ThinkworthError, choice
from thinkworth.grading.golds import gold_answers
from thinkworth.grading.grade import grade
from thinkworth.grading.verdict import gold_fault
from thinkworth.records import Ending, Gold, Mode, Outcome, Policy, Reply
from thinkworth.thinking.markers import markers_ending, markers_in
from thinkworth.thinking.modes import soft_switch
from thinkworth.thinking.trace import split

log = logging.getLogger(__name__)

TrainerReply = str | Sequence[Mapping[str, Any]]

# "solution" is tried last, because beside another column it is the working and may box nothing.
_GOLD_COLUMNS = ("answer", "ground_truth", "gold", "answers", "final_answer", "solution")
_TRACE_FIELDS = ("reasoning_content", "reasoning", "thinking")
_SYSTEM_ROLES = ("system", "developer")
_UNCLOSED_IN_A_ROW = 200


class _Rewarder:
    """Scores replies, and warns once about a set-up that leaves them all without reward."""

    def __init__(self) -> None:
        self._unclosed = 0
        self._warned_of_closers = self._warned_of_golds = False

    def gold(self, cells: Iterable[object]) -> Gold | None:
        """Return the first of the cells that holds a readable gold."""
        fault = None
        for cell in cells:
            gold = cell if isinstance(cell, Gold) else Gold(gold_answers(cell))
            if not (reason := gold_fault(gold)):
                return gold
            fault = fault or f"{reason}: {str(cell)[:80]!r}"
        if not self._warned_of_golds:
            self._warned_of_golds = True
            log.warning(
                "a sample can earn no reward, as %s. More such samples will not be reported", fault
            )
        return None

    def score(
        self,
        completion: TrainerReply,
        gold: Gold,
        thinking: str,
        last_number: bool,
        prompt: TrainerReply = "",
    ) -> float:
        text, trace = (completion, None) if isinstance(completion, str) else _last_reply(completion)
        opener, closed = _trace_state_after(prompt)
        if opener and trace is None:
            # Putting the opener back means that only this model's own closer can end the trace.
            text = opener + text
            thinking = Policy.PREFILLED if thinking == Policy.AUTO else thinking
        mode = Mode.SHORT if closed or trace == "" else Mode.LONG
        verdict = grade(text, gold, thinking, mode=mode, reasoning=trace, last_number=last_number)
        self._count(thinking == Policy.PREFILLED and verdict.outcome is Outcome.UNFINISHED)
        return float(verdict.correct)

    def _count(self, unclosed: bool) -> None:
        self._unclosed = self._unclosed + 1 if unclosed else 0
        if self._unclosed >= _UNCLOSED_IN_A_ROW and not self._warned_of_closers:
            self._warned_of_closers = True
            log.warning(
                "%d replies in a row show no closer, such as </think>, and so earn 0. If the model "
                'does not think, pass thinking="auto". If its closer is a special token, which '
                'trainers strip, pass thinking="lenient" and have the trainer mask cut replies. '
                "If all are cut, raise the trainer's token cap",
                self._unclosed,
            )


class _TrlReward:
    """A class and not a closure, so that it can be pickled for a worker. TRL logs its name."""

    __name__ = "accuracy_reward"

    def __init__(self, thinking: str, column: str | None, last_number: bool) -> None:
        self._thinking, self._last_number = thinking, last_number
        self._names = (column,) if column else _GOLD_COLUMNS
        self._rewarder = _Rewarder()

    def __call__(
        self,
        completions: Sequence[TrainerReply],
        solution: Sequence[object] | None = None,
        **columns: Any,
    ) -> list[float | None]:
        columns["solution"] = solution
        golds = [columns[name] for name in self._names if columns.get(name) is not None]
        if not golds:
            raise ThinkworthError(
                f"the dataset needs a column of golds: {' or '.join(self._names)}"
            )
        for column in golds:
            _check_length(completions, column, "golds")
        prompts = columns.get("prompts")
        prompts = [""] * len(completions) if prompts is None else prompts
        _check_length(completions, prompts, "prompts")
        rewarder = self._rewarder
        return [
            rewarder.score(completion, gold, self._thinking, self._last_number, prompt or "")
            if (gold := rewarder.gold(cells))
            else None
            for completion, prompt, *cells in zip(completions, prompts, *golds, strict=True)
        ]


_TRL, _VERL = _TrlReward(Policy.PREFILLED, None, False), _Rewarder()


def accuracy_reward(
    completions: Sequence[TrainerReply],
    solution: Sequence[object] | None = None,
    **columns: Any,
) -> list[float | None]:
    """Score a batch for TRL. An unreadable gold gives ``None``, which TRL leaves out."""
    return _TRL(completions, solution, **columns)


@overload
def compute_score(
    *, solution_strs: Sequence[str], ground_truths: Sequence[object], **options: Any
) -> list[float]: ...


@overload
def compute_score(
    data_source: object = None,
    solution_str: str = "",
    ground_truth: object = None,
    extra_info: object = None,
    **options: Any,
) -> float: ...


def compute_score(
    data_source: object = None,
    solution_str: Any = "",
    ground_truth: Any = None,
    extra_info: object = None,
    *,
    solution_strs: Sequence[str] | None = None,
    ground_truths: Sequence[object] | None = None,
    thinking: str = "prefilled",
    last_number: bool = False,
    **_: object,
) -> float | list[float]:
    """Score a reply for verl, whose ``reward_kwargs`` can set ``thinking`` and ``last_number``.

    Its ``batch`` manager passes ``solution_strs`` and ``ground_truths``, and gets a list.
    """

    def score(text: str, truth: object) -> float:
        gold = _VERL.gold([truth])
        return _VERL.score(text, gold, thinking, last_number) if gold else 0.0

    if solution_strs is None:
        if isinstance(solution_str, str) or not any(isinstance(s, str) for s in solution_str):
            return score(solution_str, ground_truth)
        solution_strs, ground_truths = solution_str, ground_truth  # a batch, passed by position
    truths = () if ground_truths is None else ground_truths
    _check_length(solution_strs, truths, "golds")
    return list(map(score, solution_strs, truths))


def trl_reward(
    thinking: str = "prefilled", *, column: str | None = None, last_number: bool = False
) -> Callable[..., list[float | None]]:
    """Return ``accuracy_reward`` under another policy, or with its golds in another column."""
    # A misspelt policy fails now, and not at the first training step.
    return _TrlReward(choice(Policy, thinking, "thinking"), column, last_number)


def verl_reward(thinking: str = "prefilled", *, last_number: bool = False) -> Callable[..., Any]:
    """Return ``compute_score`` under another policy."""
    policy = choice(Policy, thinking, "thinking")
    reward = partial(compute_score, thinking=policy, last_number=last_number)
    return update_wrapper(reward, compute_score)


def _check_length(completions: Sequence[object], values: Any, name: str) -> None:
    is_list = hasattr(values, "__len__") and not isinstance(values, str)
    if not is_list or len(values) != len(completions):
        raise ThinkworthError(f"{len(completions)} completions need a list of as many {name}")


def _trace_state_after(prompt: TrainerReply) -> tuple[str, bool]:
    """Return the opener of any trace that a prompt leaves open, and whether it closes the trace."""
    if isinstance(prompt, str):
        if (markers := markers_ending(prompt)) is None:
            return "", False
        closed = prompt.rstrip().endswith(markers.closer)
        return "" if closed else markers.opener, closed
    if prompt[-1].get("role") == "assistant":  # TRL has the model continue this turn
        text, trace = _last_reply(prompt)
        ending = split(Reply("", "", "", Mode.LONG, 0, text)).ending
        if ending is Ending.INSIDE:
            return next((markers.opener for markers in markers_in(text)), ""), False
        return "", ending is Ending.OUTSIDE or trace is not None
    # TRL passes chat prompts unrendered, so only a switch in their words can be seen.
    turns = [*(turn for turn in prompt if turn.get("role") in _SYSTEM_ROLES), prompt[-1]]
    return "", soft_switch("\n".join(map(_text, turns))) is False


def _last_reply(messages: Sequence[Mapping[str, Any]]) -> tuple[str, str | None]:
    """Return the text and any parsed trace of the model's last message, and never a tool's."""
    spoken = [message for message in messages if message.get("role", "assistant") == "assistant"]
    message = spoken[-1] if spoken else {}
    traces = [message[name] for name in _TRACE_FIELDS if isinstance(message.get(name), str)]
    return _text(message), max(traces, key=len, default=None)


def _text(message: Mapping[str, Any]) -> str:
    content = message.get("content") or ""
    return content if isinstance(content, str) else "".join(p.get("text") or "" for p in content)
