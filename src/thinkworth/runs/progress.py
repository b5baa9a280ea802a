"""Running totals of a run, and an early warning when a mode's replies are not what was asked."""

import logging
from collections import defaultdict
from dataclasses import dataclass

from thinkworth.errors import option
from thinkworth.records import Ending, Graded, Policy, Problem
from thinkworth.thinking.families import Family
from thinkworth.thinking.modes import ModeSettings

log = logging.getLogger(__name__)

_REPLIES_TO_JUDGE_BY = 4


@dataclass
class Progress:
    total: int
    stored: int = 0
    scored: int = 0
    """The stored samples whose problem has a gold."""
    score: float = 0
    cut: int = 0
    failed: int = 0
    new_tokens: int = 0
    reused_tokens: int = 0
    unprobed: int = 0
    """The traces that are yet to be probed."""
    failed_probes: int = 0

    @property
    def accuracy(self) -> float | None:
        return self.score / self.scored if self.scored else None

    def count(self, graded: Graded, problem: Problem, policy: Policy) -> None:
        self.stored += 1
        self.cut += bool(graded.cut)
        if problem.answers:
            self.scored += 1
            self.score += graded.verdict(policy).score


@dataclass
class _Tally:
    replies: int = 0
    thought: int = 0
    ended_in_trace: int = 0
    """The replies that ended by themselves, and yet never left their trace."""
    warned: bool = False


class ModeCheck:
    """Servers silently drop a switch that they do not know, so this looks at what comes back."""

    def __init__(self, family: Family, modes: dict[str, ModeSettings]) -> None:
        self._family, self._modes = family, modes
        self._tallies: defaultdict[str, _Tally] = defaultdict(_Tally)

    def count(self, graded: Graded) -> None:
        if graded.thought is None:
            return
        mode, tally = graded.key.mode, self._tallies[graded.key.mode]
        tally.replies += 1
        tally.thought += graded.thought
        tally.ended_in_trace += graded.ending is Ending.INSIDE and graded.cut is False
        # A model that thinks may still skip an easy problem's trace, so that takes more evidence.
        if tally.replies >= _REPLIES_TO_JUDGE_BY * (2 if self._modes[mode].thinks else 1):
            self._warn(mode, tally)

    def finish(self) -> None:
        for mode, tally in self._tallies.items():
            self._warn(mode, tally)

    def _warn(self, mode: str, tally: _Tally) -> None:
        if not tally.warned and (fault := self._fault(mode, tally)):
            tally.warned = True
            log.warning("%s", fault)

    def _fault(self, mode: str, tally: _Tally) -> str | None:
        asked = self._modes[mode]
        if tally.ended_in_trace * 2 > tally.replies:
            return (
                f"{mode.upper()} MODE NEVER LEAVES ITS TRACE: {tally.ended_in_trace} of its first "
                f"{tally.replies} replies ended inside it without being cut, and score 0. The "
                "server may be filing whole replies as reasoning, or dropping the closer: check "
                "its reasoning parser"
            )
        leaves_a_trace = asked.switch.effort not in (None, "none")
        if asked.thinks and self._family.thinks and not tally.thought:
            fault = "DOES NOT THINK"
        elif asked.thinks is False and not leaves_a_trace and tally.thought * 2 > tally.replies:
            fault = "STILL THINKS"
        else:
            return None
        return (
            f"{mode.upper()} MODE {fault}: {tally.thought} of its first {tally.replies} replies "
            f"hold a trace. The model is taken for the family {self._family.name}; check "
            f"{option('family')} and {option('tokenizer')}"
        )
