"""A trace that has already been written, shown to a strategy as if it were growing.

Both ``replay`` and a live run use it, so they offer the same points in the same order.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple, Protocol

from thinkworth.errors import ThinkworthError
from thinkworth.records import Probe, ProbeKind
from thinkworth.strategies.contract import ENDED_TWICE, NOT_AT_A_POINT
from thinkworth.strategies.protocol import Candidate, StopConditions, StopPoint

_ORDER_OF_TIES: tuple[StopPoint, ...] = ("budget", "loop", "transition", "close")


class Place(NamedTuple):
    """A point of a finished trace."""

    point: StopPoint
    tokens: int
    """The tokens of the trace before it."""
    probe: Probe | None = None
    """The probe that is already known for it."""
    offset: int | None = None
    """The characters before it, where the source knows them."""


class TraceSource(Protocol):
    """One finished long reply. Its methods are those of ``Trace``, at a given place."""

    async def places(self, conditions: StopConditions) -> Iterable[Place]:
        """Return the points that meet the conditions, in any order."""

    def text_before(self, place: Place | None) -> str:
        """Without a place, return all of the trace."""

    async def probe(self, place: Place) -> Probe: ...

    async def stop(self, place: Place, probe: Probe | None) -> Candidate: ...

    async def answer(self, place: Place, probe: Probe) -> Candidate: ...

    async def finish(self) -> Candidate: ...


class FinishedTrace:
    def __init__(self, source: TraceSource, conditions: StopConditions) -> None:
        self._source, self._conditions = source, conditions
        self._places: Iterator[Place] | None = None
        self._reached: Place | None = None
        """The last place that the strategy came to, unless it has gone on to the trace's end."""
        self._is_at_point = self._has_started = self._has_ended = False

    @property
    def text(self) -> str:
        return self._source.text_before(self._reached) if self._has_started else ""

    async def next_point(self) -> StopPoint | None:
        self._has_started, self._is_at_point = True, False
        if self._has_ended or (self._reached and self._reached.point == "budget"):
            return None
        if self._places is None:
            places = await self._source.places(self._conditions)
            self._places = iter(sorted(places, key=_position))
        self._reached = place = next(self._places, None)
        self._is_at_point = place is not None
        return place.point if place else None

    async def probe(self) -> Probe:
        return await self._source.probe(self._current())

    async def stop(self, probe: Probe | None = None) -> Candidate:
        return await self._source.stop(self._end_here(), probe)

    async def answer(self, probe: Probe) -> Candidate:
        return await self._source.answer(self._end_here(), probe)

    async def finish(self) -> Candidate:
        if self._has_ended:
            raise ThinkworthError(ENDED_TWICE)
        self._has_started = self._has_ended = True
        self._reached, self._is_at_point = None, False
        return await self._source.finish()

    async def abandon(self) -> None:
        if self._has_ended or not self._has_started:
            return
        if place := self._reached:
            await self._source.answer(place, Probe(ProbeKind.END, place.tokens))
        else:
            await self._source.finish()

    def _current(self) -> Place:
        if not (self._is_at_point and self._reached):
            raise ThinkworthError(NOT_AT_A_POINT)
        return self._reached

    def _end_here(self) -> Place:
        place = self._current()
        self._is_at_point, self._has_ended = False, True
        return place


def _position(place: Place) -> tuple[int, int]:
    return place.tokens, _ORDER_OF_TIES.index(place.point)
