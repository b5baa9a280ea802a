"""What a live strategy has drawn and spent on one problem."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from thinkworth.records import Probe, Reply
from thinkworth.strategies.protocol import Candidate, StopPoint


class DrawnReply(NamedTuple):
    reply: Reply
    stopped_at: StopPoint | None = None
    probe: Probe | None = None
    """The probe whose answer the trace was stopped with."""


@dataclass
class Ledger:
    read_answer: Callable[[Reply], str | None]
    drawn: list[DrawnReply] = field(default_factory=list)
    probes: list[Probe] = field(default_factory=list)
    overshoot_tokens: int = 0
    """The tokens that were generated and then thrown away, as those after a stop are."""
    added_tokens: int = 0
    """The tokens that a reader's reply counts, though they were added and not generated."""
    reused_probe_tokens: int = 0

    def add(self, drawn: DrawnReply) -> Candidate:
        self.drawn.append(drawn)
        return Candidate(len(self.drawn) - 1, self.read_answer(drawn.reply))

    @property
    def probe_tokens(self) -> int:
        return sum(probe.tokens or 0 for probe in self.probes)

    @property
    def tokens(self) -> int | None:
        counts = [one.reply.tokens for one in self.drawn if one.reply.tokens is not None]
        if len(counts) < len(self.drawn):
            return None
        return sum(counts) - self.added_tokens + self.probe_tokens + self.overshoot_tokens

    @property
    def reused_tokens(self) -> int:
        return sum(one.reply.reused_tokens for one in self.drawn) + self.reused_probe_tokens

    @property
    def prompt_tokens(self) -> int | None:
        return sum(one.prompt_tokens or 0 for one in self._requests()) or None

    @property
    def cached_tokens(self) -> int | None:
        counts = [one.cached_tokens for one in self._requests() if one.cached_tokens is not None]
        return sum(counts) if counts else None

    def _requests(self) -> list[Reply | Probe]:
        return [*(one.reply for one in self.drawn), *self.probes]
