"""Share requests among back ends by load, and retry what fails."""

import asyncio
import logging
import random
import time
from collections.abc import Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from thinkworth.backends.protocol import (
    Backend,
    Card,
    HaltError,
    Request,
    SampleError,
    TransientError,
    checkpoint_change,
)
from thinkworth.records import Reply, ThinkworthError

log = logging.getLogger(__name__)

FIRST_PAUSE, LONGEST_PAUSE, LONGEST_ASKED_PAUSE = 0.25, 16.0, 600.0


@dataclass
class _Member:
    backend: Backend
    card: Card | None = None
    """``None`` until it has been opened, and again once it has gone down."""
    busy: int = 0
    strikes: int = 0
    """Failures since its last reply."""
    rests_until: float = 0.0
    opening: asyncio.Lock = field(default_factory=asyncio.Lock)


class Pool:
    def __init__(self, backends: Sequence[Backend], retries: int, same_weights: bool) -> None:
        """``same_weights`` takes the user's word that differing checkpoints are copies."""
        self.refused: set[str] = set()
        self._members = [_Member(backend) for backend in backends]
        self._retries, self._same_weights = retries, same_weights
        self._card: Card | None = None
        self._replies = 0

    async def open(self) -> Card:
        """One live member is enough to start. The others are tried again as the run goes."""
        for attempt in range(self._retries + 1):
            opened = await asyncio.gather(*map(self._open, self._members), return_exceptions=True)
            errors = [error for error in opened if error]
            for error in errors:
                if not isinstance(error, TransientError):
                    raise error
            if self._card:
                for error in errors:
                    log.warning("%s; it will be tried again", error)
                return replace(self._card, capacity=self._card.capacity * len(self._members))
            if attempt >= 2 and all(isinstance(e, TransientError) and e.down for e in errors):
                break  # a wrong address deserves a quick answer
            await asyncio.sleep(_pause(attempt))
        raise ThinkworthError(str(errors[0]))

    async def close(self) -> None:
        await asyncio.gather(*(member.backend.close() for member in self._members))

    async def generate(self, request: Request) -> Reply:
        tries = 0
        replies_at_start = self._replies
        while True:
            member, replies_before = self._choose(), self._replies
            member.busy += 1
            try:
                await self._open(member)
                reply = await member.backend.generate(request)
            except TransientError as error:
                failure = error
            else:
                member.strikes, member.rests_until = 0, 0.0
                self._replies += 1
                self.refused |= member.backend.refused
                return reply
            finally:
                member.busy -= 1

            self._strike(member, failure)
            if member.rests_until and any(not other.strikes for other in self._members):
                continue  # the member's fault, not the sample's: a healthy one takes it at once
            if tries >= self._retries:
                if failure.down and self._replies == replies_at_start:
                    raise HaltError(str(failure))
                raise SampleError(f"{failure} (tried {tries + 1} times)", exhausted=True)
            await asyncio.sleep(max(_pause(tries), min(failure.wait or 0, LONGEST_ASKED_PAUSE)))
            # Waiting in the queue of a server that is answering others is no failure.
            tries += failure.wait is None or self._replies == replies_before

    def _choose(self) -> _Member:
        now = time.monotonic()

        def rank(member: _Member) -> tuple[bool, int, int]:
            # A member that failed gets one request at a time until it has answered.
            unfit = member.rests_until > now or bool(member.rests_until and member.busy)
            return unfit, member.busy, member.strikes

        return min(self._members, key=rank)

    def _strike(self, member: _Member, failure: TransientError) -> None:
        member.strikes += 1
        if failure.down and member.card:
            member.card = None  # what comes back at that address may be another model
            log.warning("%s; its work goes elsewhere or waits", failure)
        if failure.down or member.strikes > 3:
            pause = max(_pause(min(member.strikes, 4)), failure.wait or 0)
            member.rests_until = time.monotonic() + pause

    async def _open(self, member: _Member) -> None:
        if member.card:
            return
        async with member.opening:
            if member.card:
                return
            card = await member.backend.open()
            self._card = first = self._card or card
            if card.family.name != first.family.name:
                raise ThinkworthError(
                    f"the servers look like different families, {first.family.name} and "
                    f"{card.family.name}; if they hold one model, pass --family"
                )
            change = checkpoint_change(first.checkpoint, card.checkpoint)
            if change and not self._same_weights:
                raise ThinkworthError(
                    f"a server holds another checkpoint: {change}; if it is a copy, "
                    "pass --same-weights"
                )
            member.card = card


def _pause(tries: int) -> float:
    return min(LONGEST_PAUSE, FIRST_PAUSE * 2.0 ** min(tries, 16)) * random.uniform(0.5, 1)
