"""The rule by which ``serve --learn`` picks a strategy. It sees nothing but numbers.

The candidates form a ladder, from the most cautious to the boldest. A watched request runs to its
end, and shows for each candidate whether the answer would have changed. A candidate passes when an
upper bound on its share of changed answers is within the goal, and all before it have passed.

The bound is a confidence sequence (Robbins 1970), which holds at all times at once, so it can be
tested after every request. Since a wrong pass needs the first bad candidate to pass, the risk of
one bound covers the whole ladder. Two CUSUM detectors (Page 1954) discard the evidence when the
traffic is no longer the traffic that it came from.
"""

import logging
import math
from collections.abc import Mapping
from typing import Annotated, NamedTuple

from msgspec import Meta, Struct

log = logging.getLogger(__name__)

Share = Annotated[float, Meta(gt=0, lt=1)]

_ALTERNATIVES = (0.3, 0.45, 0.6, 0.75, 0.9)
"""The true shares, as fractions of a share under test, for which the bound is tightest."""
_ALARM = 5.0
"""The log-likelihood ratio at which a detector concludes that the traffic has changed."""
_MAX_WATCHED_WHEN_TUNED = 0.2

# These two count requests in units of 1 / max_changed, which is how many it takes to see one
# changed answer at the goal. By default they are 250 and 1,000 requests.
_HALF_LIFE_OF_WATCHING = 5
_ENOUGH_TO_JUDGE = 20


class Outcome(NamedTuple):
    """What a candidate would have made of one watched request."""

    changed: bool
    tokens: float


class Observation(NamedTuple):
    outcomes: Mapping[str, Outcome]
    """By the names of the candidates."""
    baseline_tokens: float


class Tally(Struct):
    """A candidate's outcomes, summed over the watched requests."""

    strategy: str
    watched: int = 0
    changed: int = 0
    tokens: float = 0
    baseline_tokens: float = 0
    bound: float = 1.0
    """The lowest upper bound on its share of changed answers that has been worked out so far."""

    @property
    def saving(self) -> float:
        return 1 - self.tokens / self.baseline_tokens if self.baseline_tokens else 0.0

    def observe(self, observation: Observation) -> None:
        if outcome := observation.outcomes.get(self.strategy):
            self.watched += 1
            self.changed += outcome.changed
            self.tokens += outcome.tokens
            self.baseline_tokens += observation.baseline_tokens


class Learner(Struct, kw_only=True):
    max_changed: Share
    confidence: Share
    ladder: Annotated[list[Tally], Meta(min_length=1)]
    tuned: Tally | None = None
    """The tuned strategy that it started from. It is trusted until traffic contradicts it."""
    in_use: str | None = None
    """The candidate to serve. It is ``None`` while none has both passed and saved tokens."""
    restarts: int = 0
    served: int = 0
    overruled: float = 0.0
    """The recent share of replies in which the write-up gave another answer than the probe."""
    rise: float = 0.0
    """The CUSUM evidence that the candidate in use has begun to change more answers."""
    fall: float = 0.0
    """The CUSUM evidence that the next candidate, which fails, has begun to change fewer."""

    @property
    def candidates(self) -> list[Tally]:
        return [*self.ladder, self.tuned] if self.tuned else self.ladder

    @property
    def current(self) -> Tally | None:
        return next((tally for tally in self.candidates if tally.strategy == self.in_use), None)

    @property
    def next_candidate(self) -> Tally | None:
        """The most cautious candidate that has not passed."""
        passed = len(self._passed())
        return self.ladder[passed] if passed < len(self.ladder) else None

    def watch_share(self, minimum: float) -> float:
        """Return the chance with which to watch the next request."""
        watched = self.ladder[0].watched * self.max_changed
        if self.in_use is None and watched < _ENOUGH_TO_JUDGE:
            return 1.0
        share: float = 0.5 ** (watched / _HALF_LIFE_OF_WATCHING)
        if self.tuned:
            share = min(share, _MAX_WATCHED_WHEN_TUNED)
        # Watching more at the first sign of a change makes the back-off quick.
        return max(minimum, share, (self.rise / _ALARM) ** 2)

    def observe(self, observation: Observation) -> None:
        """Add a watched request. The order of the calls must not depend on the outcomes."""
        goal, outcomes = self.max_changed, observation.outcomes
        if self.in_use and self.in_use in outcomes:
            three_times_the_odds = 3 * goal / (1 + 2 * goal)
            self.rise = _cusum(self.rise, outcomes[self.in_use].changed, goal, three_times_the_odds)
        if failing := self.next_candidate:
            usual = (failing.changed + 1) / (failing.watched + 2)
            if usual > 2 * goal and failing.watched * goal >= _ENOUGH_TO_JUDGE / 4:
                self.fall = _cusum(self.fall, outcomes[failing.strategy].changed, usual, goal)
            else:
                self.fall = 0.0
        if max(self.rise, self.fall) >= _ALARM:
            self.restart("the traffic has changed")
            return
        for tally in self.candidates:
            tally.observe(observation)
        self.choose()

    def note_reply(self, *, overruled: bool) -> None:
        """Count a reply that was served. Watching sees only probes, so write-ups count here."""
        self.served += 1
        memory = min(self.served, _ENOUGH_TO_JUDGE / self.max_changed)
        self.overruled += (overruled - self.overruled) / memory
        if overruled:
            self.choose()

    def restart(self, reason: str) -> None:
        """Discard the evidence, and go back to watching."""
        self.ladder = [Tally(tally.strategy) for tally in self.ladder]
        self.tuned = self.in_use = None
        self.rise = self.fall = 0.0
        self.restarts += 1
        log.warning("%s, so learning starts again (restart %d)", reason, self.restarts)

    def choose(self) -> None:
        """Use the boldest candidate that has passed, or the tuned one if that saves more."""
        allowed = self._passed()[-1:]
        if self.tuned and not self._is_contradicted(self.tuned):
            allowed.append(self.tuned)
        best = max(allowed, key=lambda tally: tally.saving, default=None)
        chosen = best.strategy if best and best.saving > 0 else None
        if chosen != self.in_use:
            log.info("learning now serves %s", chosen or "no early exit")
        self.in_use = chosen

    def bound(self, tally: Tally) -> float:
        """Return the upper bound on the share of answers that a candidate changes."""
        now = upper_bound(tally.changed, tally.watched, 1 - self.confidence)
        tally.bound = min(tally.bound, now)
        return min(1.0, tally.bound + self.overruled)

    def _passed(self) -> list[Tally]:
        for count, tally in enumerate(self.ladder):
            # A bound once reached holds for good, so most need not be worked out again.
            was_within = tally.bound + self.overruled <= self.max_changed
            is_within = was_within or self.bound(tally) <= self.max_changed
            if not is_within or self._is_contradicted(tally):
                return self.ladder[:count]
        return self.ladder[:]

    def _is_contradicted(self, tally: Tally) -> bool:
        """Whether the share that has been seen is over the goal, as after a slow drift."""
        watched = max(tally.watched, _ENOUGH_TO_JUDGE / self.max_changed)
        return tally.changed / watched + self.overruled > self.max_changed


def upper_bound(changed: int, watched: int, risk: float) -> float:
    """Return a share that the true one exceeds, now or at any other time, only with this risk.

    A share is ruled out when the data are ``1 / risk`` times as likely under a mixture of lower
    shares. Under the share itself that ratio is a martingale, so Ville's inequality applies.
    """
    low, high = 0.0, 1.0
    for _ in range(20):
        share = (low + high) / 2
        ratios = (
            _log_ratio(changed, watched - changed, share, share * fraction)
            for fraction in _ALTERNATIVES
        )
        mixture = sum(math.exp(min(ratio, 100)) for ratio in ratios) / len(_ALTERNATIVES)
        if mixture >= 1 / risk:
            high = share
        else:
            low = share
    return high


def _cusum(evidence: float, changed: bool, before: float, after: float) -> float:
    return max(0.0, evidence + _log_ratio(changed, not changed, before, after))


def _log_ratio(changed: int, unchanged: int, null: float, alternative: float) -> float:
    """The log of how much likelier these counts are under one share of changes than another."""
    return changed * math.log(alternative / null) + unchanged * math.log(
        (1 - alternative) / (1 - null)
    )
