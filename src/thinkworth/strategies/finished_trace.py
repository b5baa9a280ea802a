"""A trace that has already been written, shown to a strategy as if it were growing.

Both ``replay`` and a live run use it, so they offer the same points in the same order.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple, Protocol

from thinkworth.records import Probe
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

    def text_before(self, place: Place) -> str: ...

    async def probe(self, place: Place) -> Probe: ...

    async def stop(self, place: Place, probe: Probe | None) -> Candidate: ...

    async def answer(self, place: Place, probe: Probe) -> Candidate: ...

    async def finish(self) -> Candidate: ...


class FinishedTrace:
    def __init__(self, source: TraceSource, conditions: StopConditions) -> None:
        self._source, self._conditions = source, conditions
        self._places: Iterator[Place] | None = None
        self._place: Place | None = None

    @property
    def text(self) -> str:
        return self._source.text_before(self._place) if self._place else ""

    async def next_point(self) -> StopPoint | None:
        if self._places is None:
            places = await self._source.places(self._conditions)
            self._places = iter(sorted(places, key=_position))
        if self._place and self._place.point == "budget":
            return None
        if (place := next(self._places, None)) is None:
            return None
        self._place = place
        return place.point

    async def probe(self) -> Probe:
        return await self._source.probe(self._current())

    async def stop(self, probe: Probe | None = None) -> Candidate:
        return await self._source.stop(self._current(), probe)

    async def answer(self, probe: Probe) -> Candidate:
        return await self._source.answer(self._current(), probe)

    async def finish(self) -> Candidate:
        return await self._source.finish()

    def _current(self) -> Place:
        if self._place is None:
            raise RuntimeError("a trace can be probed or stopped only after next_point() gave one")
        return self._place


def _position(place: Place) -> tuple[int, int]:
    return place.tokens, _ORDER_OF_TIES.index(place.point)
