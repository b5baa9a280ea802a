"""The samples of one client's request, from the upstream."""

from collections.abc import Sequence

from msgspec.structs import replace

from thinkworth.backends.continuation import Show, generate_reply
from thinkworth.backends.counting import Located
from thinkworth.backends.http.client import Client
from thinkworth.backends.protocol import (
    Completion,
    Listener,
    Request,
    SampleError,
    Sent,
    ServerCapabilities,
    TooLongError,
    TransientError,
)
from thinkworth.grading.grade import grade_reply
from thinkworth.proxy import routing
from thinkworth.proxy.metrics import Metrics
from thinkworth.records import Gold, Key, Policy, Probe, Reply, ThinkworthError
from thinkworth.strategies.live import Taken
from thinkworth.thinking.modes import ModeSettings, Sampling, is_built_in

_OURS = (
    *("model", "messages", "stream", "stream_options", "max_tokens", "max_completion_tokens"),
    *("seed", "n", "logprobs", "response_format", "tools", "stop", *Sampling.__struct_fields__),
)


class Upstream:
    """A doubt probe that fails gives no answer, so that the reply goes on without it."""

    def __init__(self, client: Client, metrics: Metrics) -> None:
        self.client, self._metrics = client, metrics

    async def generate(self, request: Request, listen: Listener | None = None) -> Completion:
        try:
            return await self.client.generate(request, listen)
        except (TransientError, SampleError, ThinkworthError) as error:
            if not request.logprobs:
                raise
            self._metrics.fall_back("probe_failed")
            raise TooLongError(str(error)) from None

    async def locate(
        self, request: Request, text: str, counts: Sequence[int], offsets: Sequence[int] = ()
    ) -> Located | None:
        return await self.client.locate(request, text, counts, offsets)

    async def count(self, request: Request, text: str) -> int | None:
        return None

    async def describe(self, request: Request) -> Sent:
        return await self.client.describe(request)


class ClientSamples:
    """With the client's sampling where it gave any, and else that which a run measures."""

    def __init__(
        self,
        body: routing.Body,
        headers: dict[str, str],
        upstream: Upstream,
        capabilities: ServerCapabilities,
        modes: dict[str, ModeSettings],
    ) -> None:
        self.last_mode = ""
        self._body, self._headers, self._upstream = body, headers, upstream
        self._capabilities, self._modes = capabilities, modes
        self._turns = routing.plain_turns(body)
        size = sum(len(turn["content"].encode(errors="replace")) for turn in self._turns)
        self._cap = routing.cap_of(body, upstream.client.endpoint.stated.context, size)
        self._sampling = {
            name: body[name] for name in Sampling.__struct_fields__ if body.get(name) is not None
        }
        if not all(
            isinstance(v, int | float) for v in (*self._sampling.values(), body.get("seed") or 0)
        ):
            raise ThinkworthError("the sampling settings and the seed must be numbers")
        self._taken: dict[tuple[str, int], Taken] = {}

    def request(self, mode: str, number: int) -> Request:
        self.last_mode, settings, body = mode, self._modes[mode], self._body
        # A mode from a file is its prompt too.
        turns = self._turns if is_built_in(mode) else settings.messages(self._turns[-1]["content"])
        settings = replace(settings, sampling=replace(settings.sampling, **self._sampling))
        settings = settings.with_fields({k: v for k, v in body.items() if k not in _OURS})
        seed = None if body.get("seed") is None else int(body["seed"]) + number
        return Request(
            Key("", "", "", mode, number), turns, settings, self._cap, seed, headers=self._headers
        )

    def held(self, mode: str, number: int) -> tuple[Reply, Sequence[Probe]] | None:
        return (self._taken[mode, number].reply, ()) if (mode, number) in self._taken else None

    async def take(self, mode: str, number: int, show: Show | None) -> Taken:
        if (mode, number) in self._taken:
            return self._taken[mode, number]._replace(is_new=False)
        reply = await generate_reply(
            self._upstream, self._capabilities, self.request(mode, number), None, show
        )
        self._taken[mode, number] = Taken(reply, answer_of(reply), True)
        return self._taken[mode, number]


def answer_of(reply: Reply) -> str | None:
    return grade_reply(reply, Gold(("0",))).verdict(Policy.AUTO).answer
