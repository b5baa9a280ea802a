"""Apply a scorer to a whole reply, trace and all."""

from thinkworth.records import Ending, Graded, Mode, Outcome, Policy, Problem, Reply, Verdict
from thinkworth.scorers.protocol import Scorer
from thinkworth.thinking.trace import split


def answer_of(reply: Reply, scorer: Scorer, policy: Policy = Policy.AUTO) -> str | None:
    """Return the answer that a reply gives, without scoring it."""
    return grade_reply(reply, None, scorer).verdict(policy).answer


def grade_reply(reply: Reply, problem: Problem | None, scorer: Scorer, offset: int = 0) -> Graded:
    """Grade a stored reply for every policy at once. With no gold, its answer is only read."""
    whole: Verdict | None
    thought: bool | None
    if reply.text is not None or reply.reasoning is not None:
        parts = split(reply)
        grade = scorer.grade_trace if parts.ending is Ending.INSIDE else scorer.grade
        final = whole = grade(parts.final, problem, cut=bool(reply.cut))
        # A judge never sees a trace, so its verdict on the final text stands for the whole.
        if parts.whole != parts.final and not final.judged:
            whole = scorer.grade_trace(parts.whole, problem, cut=bool(reply.cut))
        # A cut reply without tags may be a trace whose opener was in the prompt, or may not.
        ending = parts.ending
        thought = parts.thought or (None if ending is Ending.INSIDE else False)
    else:
        ending, thought = Ending.OUTSIDE, True if reply.reasoning_tokens else None
        if reply.extracted_answer is None:
            outcome = Outcome.CORRECT if reply.source_correct else Outcome.WRONG
            final, whole = Verdict(outcome, None, "the source's verdict; there is no text"), None
        else:
            final = whole = scorer.grade_answer(reply.extracted_answer, problem)
            if reply.cut and reply.mode != Mode.SHORT:  # it may have been read from the trace
                ending = Ending.INSIDE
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
    )
