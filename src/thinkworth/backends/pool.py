"""Share requests among back ends by load, and retry what fails."""

import asyncio
import logging
import math
import random
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from msgspec.structs import replace

from thinkworth.backends.protocol import (
    Backend,
    Completion,
    HaltError,
    Listener,
    Positions,
    Request,
    RequestDescription,
    SampleError,
    ServerCapabilities,
    TransientError,
    check_same_checkpoint,
)
from thinkworth.errors import ThinkworthError, option

log = logging.getLogger(__name__)

FIRST_PAUSE, LONGEST_PAUSE, LONGEST_ASKED_PAUSE = 0.25, 16.0, 600.0

_Result = TypeVar("_Result")


@dataclass
class _Member:
    backend: Backend
    capabilities: ServerCapabilities | None = None
    """These are ``None`` until it has been opened, and again once it has gone down."""
    busy: int = 0
    failures: int = 0
    """How often it has failed since its last reply."""
    rests_until: float = 0.0
    limit: float = math.inf
    """How many requests at a time it has room for."""
    opening: asyncio.Lock = field(default_factory=asyncio.Lock)


class Pool:
    def __init__(self, backends: Sequence[Backend], retries: int, same_weights: bool) -> None:
        """``same_weights`` takes the user's word that differing checkpoints are copies."""
        self.refused: set[str] = set()
        self._members = [_Member(backend) for backend in backends]
        self._retries, self._same_weights = retries, same_weights
        self._capabilities: ServerCapabilities | None = None
        self._replies = 0

    async def open(self) -> ServerCapabilities:
        """One live member is enough to start. The others are tried again as the run goes."""
        for attempt in range(self._retries + 1):
            opened = await asyncio.gather(*map(self._open, self._members), return_exceptions=True)
            errors = [error for error in opened if error]
            for error in errors:
                if not isinstance(error, TransientError):
                    raise error
            if self._capabilities:
                for error in errors:
                    log.warning("%s; it will be tried again", error)
                return replace(
                    self._capabilities, capacity=self._capabilities.capacity * len(self._members)
                )
            if attempt >= 2 and all(isinstance(e, TransientError) and e.down for e in errors):
                break  # A wrong address deserves a quick answer.
            await asyncio.sleep(_pause(attempt))
        raise ThinkworthError(str(errors[0]))

    async def close(self) -> None:
        await asyncio.gather(*(member.backend.close() for member in self._members))

    async def attempt(
        self,
        work: Callable[[Backend], Awaitable[_Result]],
        preferred: _Member | None,
        is_reply: bool,
    ) -> tuple[_Result, _Member]:
        """Do one request's work, with retries. ``preferred`` is used as long as it is healthy."""
        tries = 0
        replies_at_start = self._replies
        while True:
            member = preferred if preferred and not preferred.failures else self._choose()
            if member.busy >= member.limit:
                await asyncio.sleep(FIRST_PAUSE / 4)
                continue
            replies_before, limit = self._replies, member.limit
            member.busy += 1
            try:
                await self._open(member)
                result = await work(member.backend)
            except TransientError as error:
                failure = error
            else:
                if is_reply:  # Other work may succeed without ever reaching the server.
                    member.failures, member.rests_until = 0, 0.0
                    self._replies += 1
                self.refused |= member.backend.refused
                return result, member
            finally:
                member.busy -= 1

            if failure.crowded:
                if limit == 1:
                    raise SampleError(str(failure))
                if member.limit == limit:  # The other open requests fail too, but count as one.
                    member.limit = max(1, int(min(limit, member.busy + 1)) // 2)
                    log.warning("%s; going on with %d at once", failure, member.limit)
                continue
            self._note_failure(member, failure)
            if member.rests_until and any(not other.failures for other in self._members):
                continue  # The member is at fault, so a healthy one takes the sample at once.
            if tries >= self._retries:
                if failure.down and self._replies == replies_at_start:
                    raise HaltError(str(failure))
                raise SampleError(f"{failure} (tried {tries + 1} times)", exhausted=True)
            await asyncio.sleep(max(_pause(tries), min(failure.wait or 0, LONGEST_ASKED_PAUSE)))
            # Waiting in the queue of a server that is answering others is no failure.
            if failure.wait is None or self._replies == replies_before:
                tries += 1

    def _choose(self) -> _Member:
        now = time.monotonic()

        def rank(member: _Member) -> tuple[bool, int, int]:
            # A member that failed gets one request at a time until it has answered.
            unfit = member.rests_until > now or bool(member.rests_until and member.busy)
            return unfit, member.busy, member.failures

        return min(self._members, key=rank)

    def _note_failure(self, member: _Member, failure: TransientError) -> None:
        member.failures += 1
        if failure.down and member.capabilities:
            member.capabilities = None  # What comes back at that address may be another model.
            log.warning("%s; its work goes elsewhere or waits", failure)
        if failure.down or member.failures > 3:
            pause = max(_pause(min(member.failures, 4)), failure.wait or 0)
            member.rests_until = time.monotonic() + pause

    async def _open(self, member: _Member) -> None:
        if member.capabilities:
            return
        async with member.opening:
            if member.capabilities:
                return
            capabilities = await member.backend.open()
            self._capabilities = first = self._capabilities or capabilities
            if capabilities.family.name != first.family.name:
                raise ThinkworthError(
                    f"the servers look like different families, {first.family.name} and "
                    f"{capabilities.family.name}; if they hold one model, pass {option('family')}"
                )
            if not self._same_weights:
                check_same_checkpoint(first.checkpoint, capabilities.checkpoint)
            member.capabilities = capabilities


class StickySession:
    """The requests about one trace. They go to one member, whose prefix cache then serves them."""

    def __init__(self, pool: Pool) -> None:
        self._pool = pool
        self._member: _Member | None = None

    async def generate(self, request: Request, listen: Listener | None = None) -> Completion:
        return await self._attempt(lambda one: _generate(one, request, listen), is_reply=True)

    async def count(self, request: Request, text: str) -> int | None:
        return await self._attempt(lambda backend: backend.count(request, text))

    async def locate(
        self, request: Request, text: str, counts: Sequence[int], offsets: Sequence[int] = ()
    ) -> Positions | None:
        return await self._attempt(lambda backend: backend.locate(request, text, counts, offsets))

    async def describe(self, request: Request) -> RequestDescription:
        return await self._attempt(lambda backend: backend.describe(request))

    async def _attempt(
        self, work: Callable[[Backend], Awaitable[_Result]], is_reply: bool = False
    ) -> _Result:
        result, self._member = await self._pool.attempt(work, self._member, is_reply)
        return result


async def _generate(backend: Backend, request: Request, listen: Listener | None) -> Completion:
    """A stream that breaks off is not retried, since the listener would get its text twice."""
    if listen is None:
        return await backend.generate(request)
    heard = False

    def hear(field: str, piece: str) -> None:
        nonlocal heard
        heard = True
        listen(field, piece)

    try:
        return await backend.generate(request, hear)
    except TransientError as error:
        raise SampleError(str(error)) if heard else error from None


def _pause(tries: int) -> float:
    return min(LONGEST_PAUSE, FIRST_PAUSE * 2.0 ** min(tries, 16)) * random.uniform(0.5, 1)
