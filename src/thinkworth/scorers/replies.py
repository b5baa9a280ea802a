"""Apply a scorer to a whole reply, trace and all."""

from typing import NamedTuple

from thinkworth.records import Ending, Graded, Mode, Outcome, Policy, Problem, Reply, Verdict
from thinkworth.scorers.protocol import Scorer
from thinkworth.thinking.stop_points import has_loop
from thinkworth.thinking.trace import split


def answer_of(reply: Reply, scorer: Scorer, policy: Policy = Policy.AUTO) -> str | None:
    """Return the answer that a reply gives, without scoring it."""
    parts = split(reply)
    if not parts.ending.is_scored(policy):
        return None
    text = parts.whole if policy is Policy.WHOLE else parts.final
    return scorer.grade(text, None, cut=bool(reply.cut)).answer


def grade_reply(reply: Reply, problem: Problem | None, scorer: Scorer, offset: int = 0) -> Graded:
    """Grade a stored reply for every policy at once. With no gold, its answer is only read."""
    has_text = reply.text is not None or reply.reasoning is not None
    grade = _grade_text if has_text else _grade_without_text
    final, whole, ending, thought, looped = grade(reply, problem, scorer)
    return Graded(
        key=reply.key,
        final=final,
        whole=whole,
        ending=ending,
        thought=thought,
        cut=reply.cut,
        tokens=reply.tokens,
        reasoning_tokens=reply.reasoning_tokens,
        source_correct=reply.source_correct,
        offset=offset,
        prompt_tokens=reply.prompt_tokens,
        cached_tokens=reply.cached_tokens,
        seconds=reply.seconds,
        max_tokens=reply.max_tokens,
        forced=reply.forced_at is not None,
        reused_tokens=reply.reused_tokens,
        has_text=has_text,
        looped=looped,
    )


class _Grades(NamedTuple):
    final: Verdict
    whole: Verdict | None
    ending: Ending
    thought: bool | None
    looped: bool | None = None


def _grade_text(reply: Reply, problem: Problem | None, scorer: Scorer) -> _Grades:
    parts, cut = split(reply), bool(reply.cut)
    is_inside = parts.ending is Ending.INSIDE
    grade = scorer.grade_trace if is_inside else scorer.grade
    final = whole = grade(parts.final, problem, cut=cut)
    # A judge never sees a trace, so its verdict on the final text stands for the whole.
    if parts.whole != parts.final and not final.judged:
        whole = scorer.grade_trace(parts.whole, problem, cut=cut)
    # A cut reply without tags may be a trace whose opener was in the prompt, or may not.
    thought = None if is_inside and not parts.thought else parts.thought
    return _Grades(final, whole, parts.ending, thought, has_loop(parts))


def _grade_without_text(reply: Reply, problem: Problem | None, scorer: Scorer) -> _Grades:
    """Grade an imported reply of which only the source's answer, or its verdict, is known."""
    thought = True if reply.reasoning_tokens else None
    if reply.extracted_answer is None:
        outcome = Outcome.CORRECT if reply.source_correct else Outcome.WRONG
        verdict = Verdict(outcome, None, "the source's verdict; there is no text")
        return _Grades(verdict, None, Ending.OUTSIDE, thought)
    verdict = scorer.grade_answer(reply.extracted_answer, problem)
    # The source may have read a cut reply's answer from its trace.
    ending = Ending.INSIDE if reply.cut and reply.mode != Mode.SHORT else Ending.OUTSIDE
    return _Grades(verdict, verdict, ending, thought)
