"""Where a model is, and the pool of back ends that reaches it."""

import contextlib
from collections.abc import AsyncIterator, Callable, Iterator
from functools import partial
from typing import Annotated

from msgspec import Meta, Struct

from thinkworth.backends.pool import Pool
from thinkworth.backends.protocol import Backend, Model
from thinkworth.errors import ThinkworthError, option
from thinkworth.thinking.families import family_named


class Connection(Struct, frozen=True, kw_only=True):
    """
    Args:
        model: The name that the server knows, or a Hugging Face id or folder to run in process.
        base_url: An OpenAI-compatible server, ending in /v1. Repeat it to share the work.
        family: How to switch modes, where the chat template does not tell.
        tokenizer: A folder or Hugging Face id with the chat template and the tokenizer.
        concurrency: Requests at a time; 32 for each server, or its slots.
        timeout: Seconds of silence after which a request is tried again.
        retries: Further tries for a request that failed.
        same_weights: Accept a checkpoint at another path as a copy of the run's.
        ray: Run workers on this Ray cluster: an address, auto or local.
        workers: How many Ray workers; one for each GPU by default.
        server_command: What each Ray worker starts as its server, with {port} in it.
    """

    model: str
    base_url: tuple[str, ...] = ()
    family: str | None = None
    tokenizer: str | None = None
    concurrency: Annotated[int, Meta(ge=1)] | None = None
    timeout: Annotated[float, Meta(ge=0.01)] = 600
    retries: Annotated[int, Meta(ge=0)] = 8
    same_weights: bool = False
    ray: str | None = None
    workers: Annotated[int, Meta(ge=1)] | None = None
    server_command: str | None = None

    def __post_init__(self) -> None:
        for name in ("workers", "server_command"):
            if getattr(self, name) and not self.ray:
                raise ThinkworthError(f"{option(name)} needs {option('ray')}")
        if self.base_url and self.ray:
            raise ThinkworthError(f"{option('base_url')} and {option('ray')} exclude each other")
        if self.family:
            family_named(self.family)  # Refuse a mistyped name before a model is loaded.

    @contextlib.asynccontextmanager
    async def pool(self) -> AsyncIterator[Pool]:
        with self._backends() as backends:
            pool = Pool(backends, self.retries, self.same_weights)
            try:
                yield pool
            finally:
                await pool.close()

    @contextlib.contextmanager
    def _backends(self) -> Iterator[list[Backend]]:
        from thinkworth.backends.http.client import Client

        model = Model(self.model, self.family, self.tokenizer)
        if self.base_url:
            yield [Client(url, model, self.timeout) for url in self.base_url]
            return
        from thinkworth.backends import ray
        from thinkworth.backends.http.launched import LaunchedServer
        from thinkworth.backends.local.engine import Engine

        make: Callable[[], Backend] = partial(Engine, model)
        if self.server_command:
            make = partial(LaunchedServer, self.server_command, model, self.timeout)
        if self.ray:
            with ray.workers(self.ray, self.workers, make) as workers:
                yield workers
        else:
            yield [make()]
