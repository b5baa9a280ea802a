"""Back ends on a Ray cluster. Ray places and restarts them; replies come back to this process."""

import asyncio
import contextlib
import logging
import math
import os
import sys
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from typing import Any, cast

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
    require,
)
from thinkworth.errors import ThinkworthError, option

PLACEMENT_SECONDS = 120


@contextlib.contextmanager
def workers(
    address: str, count: int | None, make: Callable[[], Backend]
) -> Iterator[list[Backend]]:
    """Start ``count`` workers: by default one for each GPU, or else one for each node."""
    require("ray", option("ray"), "ray")
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    import ray

    starts_ray = not ray.is_initialized()
    if starts_ray:
        options = {"logging_level": logging.ERROR, "log_to_driver": False}
        if address == "local":
            options["include_dashboard"] = False
        try:
            ray.init(address, **options)
        except (ConnectionError, ValueError) as error:
            raise ThinkworthError(f"cannot join the Ray cluster at {address}: {error}") from None
    resources = ray.cluster_resources()
    gpus, cpus = int(resources.get("GPU", 0)), resources.get("CPU", 1)
    count = count or gpus or sum(node["Alive"] for node in ray.nodes())
    share = {"num_gpus": _share(gpus, count), "num_cpus": 0 if gpus else _share(cpus, count)}
    remote = ray.remote(_Host).options(max_restarts=-1, scheduling_strategy="SPREAD", **share)
    actors = [remote.remote(make) for _ in range(count)]
    try:
        # Ray prints news of its workers to standard output, which is for results.
        with contextlib.redirect_stdout(sys.stderr):
            yield [_Worker(actor, number) for number, actor in enumerate(actors, 1)]
    finally:
        for actor in actors:
            ray.kill(actor)
        if starts_ray:
            ray.shutdown()


def _share(amount: float, count: int) -> float:
    """Ray hands out whole devices, or parts of a single one."""
    if amount >= count or not amount:
        return amount // count
    return 1 / math.ceil(count / amount) - 1e-4  # Rounding must not make the parts exceed it.


class _Host:
    """Holds a back end in the cluster. It returns errors, since Ray would wrap raised ones."""

    def __init__(self, make: Callable[[], Backend]) -> None:
        self._backend = make()
        self._opened = False

    async def call(self, method: str, *arguments: object) -> tuple[object, set[str]]:
        if method not in ("open", "close") and not self._opened:
            return TransientError("a worker was restarted", down=True), set()
        try:
            result = await getattr(self._backend, method)(*arguments)
        except (ThinkworthError, SampleError, TransientError, HaltError) as error:
            return error, set()
        self._opened = True
        return result, self._backend.refused

    async def stream(self, request: Request) -> AsyncIterator[object]:
        """Yield lists of the pieces that have arrived, and at the end what ``call`` returns."""
        pieces: list[tuple[str, str]] = []
        work = asyncio.create_task(
            self.call("generate", request, lambda *piece: pieces.append(piece))
        )
        try:
            while not work.done() or pieces:
                await asyncio.wait([work], timeout=0.02)
                if batch := pieces[:]:
                    pieces.clear()
                    yield batch
            yield work.result()
        finally:
            work.cancel()

    async def placed(self) -> None:
        """Returns once Ray has found room for this worker."""


class _Worker:
    def __init__(self, actor: Any, number: int) -> None:
        self.refused: set[str] = set()
        self._actor, self._name = actor, f"Ray worker {number}"
        self._placement_seconds = PLACEMENT_SECONDS

    async def open(self) -> ServerCapabilities:
        try:
            await asyncio.wait_for(self._wait(self._actor.placed.remote()), self._placement_seconds)
        except TimeoutError:
            raise TransientError(f"the cluster has no room for {self._name}", down=True) from None
        finally:
            self._placement_seconds = 5  # From now on, a sample is waiting for the answer.
        capabilities: ServerCapabilities = await self._call("open")
        return capabilities

    async def generate(self, request: Request, listen: Listener | None = None) -> Completion:
        if listen is None:
            return cast("Completion", await self._call("generate", request))
        import ray

        stream = self._actor.stream.remote(request)
        try:
            while isinstance(item := await self._wait(await anext(stream)), list):
                for piece in item:
                    listen(*piece)
        except asyncio.CancelledError:
            ray.cancel(stream)
            raise
        return cast("Completion", self._unpack(*item))

    async def count(self, request: Request, text: str) -> int | None:
        return cast("int | None", await self._call("count", request, text))

    async def locate(
        self, request: Request, text: str, counts: Sequence[int], offsets: Sequence[int] = ()
    ) -> Positions | None:
        return cast("Positions | None", await self._call("locate", request, text, counts, offsets))

    async def describe(self, request: Request) -> RequestDescription:
        return cast("RequestDescription", await self._call("describe", request))

    async def close(self) -> None:
        with contextlib.suppress(TransientError, TimeoutError):
            await asyncio.wait_for(self._call("close"), 30)

    async def _call(self, method: str, *arguments: object) -> Any:
        return self._unpack(*await self._wait(self._actor.call.remote(method, *arguments)))

    def _unpack(self, result: object, refused: set[str]) -> object:
        if isinstance(result, Exception):
            raise result
        self.refused |= refused
        return result

    async def _wait(self, reference: Any) -> Any:
        from ray import exceptions

        try:
            return await reference
        except exceptions.RayError as error:
            cause = str(error).strip().splitlines()
            if isinstance(error, exceptions.RayTaskError):
                raise HaltError(f"{self._name} failed: {cause[-1]}") from None
            raise TransientError(f"{self._name} was lost: {cause[0]}", down=True) from None
