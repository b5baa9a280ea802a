"""Pack a problem with all its replies, whole, for viewer/problem.js."""

from collections.abc import Mapping
from functools import cache
from typing import Any

import msgspec

from thinkworth.records import Ending, Key, Outcome, Problem
from thinkworth.report.page import prose
from thinkworth.report.page.assets import pack
from thinkworth.report.samples import Sample, outcome_name
from thinkworth.report.text import printable
from thinkworth.runs.folder import Run
from thinkworth.runs.probes import read_probes
from thinkworth.tuning.tune import Stop

Stops = Mapping[tuple[Run, Key], Stop]


class ReplyPacker:
    def __init__(self, stops: Stops) -> None:
        self._stops = stops
        self._read_probes = cache(read_probes)

    def pack(self, group: list[Sample]) -> str:
        first = group[0]
        topics = {"subject": first.problem.subject, "level": first.problem.level}
        problem = {
            "text": prose.blocks(_whole_text(first.problem)),
            "golds": [*map(prose.answer, first.problem.answers)],
            "facts": [f"{name}: {printable(value)}" for name, value in topics.items() if value],
            "replies": [self._reply(sample, first) for sample in group],
        }
        return pack(msgspec.json.encode(problem))

    def _reply(self, sample: Sample, first: Sample) -> dict[str, Any]:
        """``first`` is the sample whose id and golds the page shows for the problem."""
        graded, verdict, in_trace = sample.graded, sample.verdict, sample.trace_verdict
        trace, final = sample.texts()
        if graded.ending is Ending.UNTAGGED and verdict.outcome is Outcome.UNFINISHED:
            trace, final = f"{trace}{final}", ""  # The policy takes all of it for a trace.
        stop = self._stops.get((sample.run, graded.key))
        return _known(
            sample=graded.key.sample,
            mode=printable(graded.key.mode),
            tokens=graded.tokens,
            thinking=graded.reasoning_tokens if final else graded.tokens,
            seconds=graded.seconds,
            forced=graded.forced or None,
            score=verdict.score if 0 < verdict.score < 1 else None,
            source=graded.source_correct if sample.differs else None,
            id=printable(sample.problem.id) if sample.problem.id != first.problem.id else None,
            golds=[*map(prose.answer, sample.problem.answers)]
            if sample.problem.answers != first.problem.answers
            else None,
            answer=verdict.answer and prose.answer(verdict.answer),
            reason=printable(verdict.reason),
            trace_answer=in_trace and prose.answer(in_trace.answer or ""),
            trace_is_right=in_trace.correct if in_trace and sample.problem.answers else None,
            trace=prose.blocks(trace),
            final=prose.blocks(final),
            probes=self._probes(sample),
            stop=stop and _known(at=stop.at, answer=_text(stop.answer), changed=stop.changed),
        )

    def _probes(self, sample: Sample) -> list[dict[str, Any]]:
        probed = self._read_probes(sample.run.path).get(sample.graded.key)
        probes = probed.in_order() if probed else []
        scorer, problem = sample.run.scorer, sample.problem
        outcomes = {
            answer: outcome_name(scorer.grade_answer(answer, problem), problem)
            for answer in {probe.answer for probe in probes}
        }
        return [
            _known(
                at=p.at, answer=_text(p.answer), outcome=outcomes[p.answer], confidence=p.confidence
            )
            for p in probes
        ]


def _whole_text(problem: Problem) -> str:
    """A problem that is a conversation is shown with all its turns."""
    if len(problem.messages) < 2:
        return problem.text
    return "\n\n".join(
        f"**{turn.get('role')}**: {turn.get('content')}" for turn in problem.messages
    )


def _text(answer: str | None) -> str | None:
    return answer and printable(answer)


def _known(**fields: object) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}
