"""Make a model answer part of the way through a trace."""

import logging
from collections.abc import Sequence
from itertools import accumulate

from msgspec.structs import replace

from thinkworth.backends.protocol import (
    Generator,
    Position,
    Request,
    ServerCapabilities,
    TooLongError,
)
from thinkworth.grading.extract.boxes import boxes
from thinkworth.records import Probe, ProbeKind, Reply
from thinkworth.thinking.modes import Sampling
from thinkworth.thinking.probing import (
    BUDGET_TOKENS,
    CUE,
    DOUBT_TOKENS,
    Doubts,
    Spacing,
    confidence,
)

log = logging.getLogger(__name__)

_GREEDY = Sampling(temperature=0, top_p=1)

Place = tuple[ProbeKind, Position]


class Prober:
    def __init__(self, capabilities: ServerCapabilities, spacing: Spacing) -> None:
        self.capabilities, self.spacing = capabilities, spacing
        self._knows_of_cache = self._knows_of_logprobs = False

    async def places(
        self,
        backend: Generator,
        request: Request,
        reply: Reply,
        marks: Sequence[int],
        *,
        doubts: bool,
    ) -> list[Place]:
        """Where a stored reply is probed, in the order in which a prefix cache serves that best."""
        transcript = self.capabilities.transcript(reply)
        trace = transcript.text[: transcript.trace_end]
        offsets = [*Doubts(self.spacing).scan(trace, len(trace))] if doubts else []
        marks = [mark for mark in marks if mark <= (reply.tokens or mark)]
        if not trace or not (marks or offsets):
            return []
        located = await backend.locate(request, trace, marks, offsets)
        if located is None:
            log.warning(
                "tokens cannot be counted here, so probes' places are estimates: pass --tokenizer"
            )
            size = len(transcript.text) / reply.tokens if reply.tokens else 4
            reached = [
                Position(int(mark * size), mark) for mark in marks if mark * size < len(trace)
            ]
            located = reached, [Position(offset, round(offset / size)) for offset in offsets]
        ends = [position.offset for position in located[0]]
        if transcript.thinking and reply.cut and reply.tokens:  # it got as far as the cap
            ends += [len(trace)] * (len(marks) - len(ends))
        places = [(ProbeKind.DOUBT, position) for position in located[1]]
        places += [(ProbeKind.BUDGET, Position(*place)) for place in zip(ends, marks, strict=False)]
        return sorted(places, key=lambda place: place[1].offset)

    async def ask(
        self,
        backend: Generator,
        request: Request,
        trace: str,
        kind: ProbeKind,
        at: int,
        *,
        warm: bool,
    ) -> tuple[Probe, Reply | None]:
        """A probe after ``trace``, and its reply. ``warm``: the server has just seen it."""
        family, is_doubt = self.capabilities.family, kind is ProbeKind.DOUBT
        request = request.after(
            trace.rstrip("\ufffd") + CUE, DOUBT_TOKENS if is_doubt else BUDGET_TOKENS
        )
        request = replace(request, mode=replace(request.mode, sampling=_GREEDY), logprobs=is_doubt)
        try:
            reply, logprobs = await backend.generate(request)
        except TooLongError:  # the trace has filled the context
            return Probe(kind, at, tokens=0), None
        self._note_cache(reply, warm)
        closer = family.markers.closer
        said = closer.join(filter(None, (reply.reasoning, reply.text)))  # a parser took it out
        first = [box for box in boxes(f"\\boxed{said.partition(closer)[0]}") if box.start == 0]
        answer, closed = first[0].text if first else None, closer in said
        probe = Probe(kind, at, answer, reply.tokens or len(logprobs) or None)
        if not is_doubt:
            return probe, reply
        if not logprobs:
            if not self._knows_of_logprobs:
                log.warning("the server gives no log-probabilities, so no probe has a confidence")
            self._knows_of_logprobs = True
            return replace(probe, closed_think=closed), reply
        before = accumulate((piece for piece, _ in logprobs), initial="")
        kept = [token for token, text in zip(logprobs, before, strict=False) if closer not in text]
        pieces, values = zip(*kept, strict=True)
        sure = confidence(values, closed, closes_when_sure=family.closes_when_sure)
        probe = replace(probe, confidence=sure, closed_think=closed, pieces=pieces, logprobs=values)
        return probe, reply

    def _note_cache(self, reply: Reply, warm: bool) -> None:
        if warm and not reply.cached_tokens and not self._knows_of_cache:
            log.warning(
                "the model shows no prefix cache, and without one each probe pays for the whole "
                "trace again (docs/servers.md says which servers have one and do not show it)"
            )
        self._knows_of_cache |= warm or bool(reply.cached_tokens)
