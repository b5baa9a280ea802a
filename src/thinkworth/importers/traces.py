"""Infer how the prompts left the trace, from the markers in all of a model's replies."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator

from thinkworth.errors import option
from thinkworth.records import Mode, Notice, Problem, Reply, TraceState
from thinkworth.thinking.markers import first_marker, state_after

log = logging.getLogger(__name__)

# Where a smaller share of the finished replies has a closer and no opener, the closers are strays.
_MIN_CLOSER_SHARE = 0.1


class TraceEvidence:
    """What the replies of one model and mode, in one file, show of their traces."""

    def __init__(self) -> None:
        self.first_markers: Counter[TraceState] = Counter()
        """The first marker of each reply whose prompt is unknown."""
        self.is_prefilled = self.is_stripped = False
        self._may_be_stripped = self._has_closer = self._problem_has_opener = False
        self._has_shared_trace = self._has_cut_text = False
        self._text_after: dict[int, int] = {}
        """For the hash of each trace that came apart, the hash of the text that followed it."""

    def add(self, reply: Reply, problem: Problem, may_be_stripped: bool) -> None:
        if reply.text and reply.reasoning:
            first = self._text_after.setdefault(hash(reply.reasoning), hash(reply.text))
            self._has_shared_trace |= first != hash(reply.text)
            self._has_cut_text |= bool(reply.cut)
        if reply.mode == Mode.SHORT or not reply.text:
            return
        marker = first_marker(reply.text)
        self._may_be_stripped |= may_be_stripped
        self._has_closer |= marker is TraceState.CLOSED or bool(reply.reasoning)
        if reply.prompt_trace is TraceState.UNKNOWN and not reply.reasoning:
            self._problem_has_opener |= state_after(problem.text) is TraceState.OPEN
            if marker is not TraceState.UNKNOWN or not reply.cut:  # a cut trace shows nothing
                self.first_markers[marker] += 1

    def conclude(self, name: str, all_files: Iterable["TraceEvidence"]) -> Iterator[Notice]:
        """Decide for this file, and yield warnings. If it has no markers, the others decide."""
        markers, prefilled = self.first_markers, option("thinking", "prefilled")
        if not (markers[TraceState.OPEN] or markers[TraceState.CLOSED]):
            markers = sum((evidence.first_markers for evidence in all_files), Counter())
        openers, closers = markers[TraceState.OPEN], markers[TraceState.CLOSED]
        if closers and not openers and closers >= _MIN_CLOSER_SHARE * markers.total():
            self.is_prefilled = True
            log.info(
                "%s: the replies show a closer and no opener, so the opener was prefilled; a reply "
                "with no closer is unfinished",
                name,
            )
        elif closers:
            message = (
                f"{closers} replies show only a closer, {openers} an opener and "
                f"{markers[TraceState.UNKNOWN]} neither. If the opener was prefilled, pass "
                f"{prefilled}"
            )
            yield Notice("mixed_markers", f"{name}: {message}")
        elif self._problem_has_opener and not (openers or self._has_closer):
            message = (
                "the prompts open a trace and no reply closes one, so the replies are taken for "
                f"final texts; if they are traces that were cut, pass {prefilled}"
            )
            yield Notice("never_closed", f"{name}: {message}")
        if self._may_be_stripped and not self._has_closer:
            self.is_stripped = True
            message = (
                "no reply closes the trace that its prompt opens, so lm-eval's think_end_token is "
                "taken to have stripped the traces. A reply long enough to fill the token cap is "
                "unfinished; a trace that ended sooner cannot be told from a final text, and is "
                f"scored. If every trace was cut, pass {prefilled}"
            )
            yield Notice("stripped_traces", f"{name}: {message}")
        if self._has_shared_trace and self._has_cut_text:
            message = (
                "different replies have the same trace, which makes those that were cut count as "
                f"finished; if it is not the model's own, pass {option('column', 'reasoning=none')}"
            )
            yield Notice("shared_trace", f"{name}: {message}")

    def prompt_trace(self, reply: Reply, is_stripped: bool) -> TraceState:
        if reply.mode == Mode.SHORT:
            return TraceState.CLOSED
        if is_stripped:
            return TraceState.UNKNOWN
        is_unknown = reply.prompt_trace is TraceState.UNKNOWN and not reply.reasoning
        return TraceState.OPEN if is_unknown and self.is_prefilled else reply.prompt_trace
