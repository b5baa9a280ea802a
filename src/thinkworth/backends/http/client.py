"""Generate with one OpenAI-compatible server. Each call is one try; ``Pool`` retries."""

import contextlib
import functools
import logging
import time
from collections.abc import Sequence

import aiohttp
import msgspec
from msgspec.structs import replace

from thinkworth.backends.counting import (
    Located,
    count_tokens,
    locate_by_counting,
    locate_by_ends,
    uncounted_answer,
    with_answer_tokens,
)
from thinkworth.backends.http import checks
from thinkworth.backends.http.dialects import Fields
from thinkworth.backends.http.discovery import Routes, discover, steering_for
from thinkworth.backends.http.endpoint import CHAT, GENERATE, Asking, Endpoint
from thinkworth.backends.http.failures import ServerError, meaning, retry_after
from thinkworth.backends.http.negotiation import Negotiation
from thinkworth.backends.http.session import checked_url, connect
from thinkworth.backends.http.usage import counts
from thinkworth.backends.http.wire import Received, receive
from thinkworth.backends.keys import redact, without_keys
from thinkworth.backends.protocol import (
    Completion,
    Listener,
    Model,
    Request,
    Sent,
    ServerCapabilities,
    TooLongError,
    TransientError,
)
from thinkworth.records import Mode, Reply, TraceState

log = logging.getLogger(__name__)

DEFAULT_CONCURRENCY = 32

_JSON = {"Content-Type": "application/json"}
_OF_EACH_SAMPLE = ("model", "prompt", "max_tokens", "max_completion_tokens", "num_predict", "seed")


class Client:
    """Call ``open`` before anything else."""

    endpoint: Endpoint
    session: aiohttp.ClientSession

    def __init__(self, url: str, model: Model, silence: float | None) -> None:
        self.url, self.model = checked_url(url), model
        self.refused: set[str] = set()
        self._silence, self._connected = silence, False
        self._negotiations: dict[bytes, Negotiation] = {}

    async def open(self, headers: dict[str, str] | None = None) -> ServerCapabilities:
        if not self._connected:
            self.session, self._connected = connect(self._silence), True
        routes = self.routes(headers or {})
        stated = await discover(routes, self.model.name)
        endpoint = Endpoint(self.model.name, stated, *await steering_for(self.model, stated))
        modes = await endpoint.modes(routes)
        opened = (await endpoint.opening(routes, modes[Mode.LONG])).trace is TraceState.OPEN
        self.endpoint, slots = endpoint, stated.slots or stated.dialect.slots
        self.refused |= set(stated.dialect.lacks)
        return ServerCapabilities(
            family=endpoint.steering.family,
            checkpoint={name: str(value) for name, value in stated.checkpoint.items() if value},
            capacity=slots or DEFAULT_CONCURRENCY,
            modes=modes,
            continues=endpoint.continues,
            opened=opened if opened or endpoint.renders else None,
            tokenizes=bool(endpoint.tokenizer) or stated.dialect.tokenizes,
            queues=bool(slots),
            cancels=stated.dialect.cancels,
        )

    async def close(self) -> None:
        if self._connected:
            await self.session.close()

    def routes(self, headers: dict[str, str]) -> Routes:
        return Routes(self.session, self.url, headers)

    async def describe(self, request: Request) -> Sent:
        endpoint, routes = self.endpoint, self.routes(request.headers)
        checks.check_cap(request, endpoint, self.url)
        asking = await endpoint.asking(routes, request)
        body = self._negotiation(request, asking).as_sent(asking.body)
        body = body | body.get("options", {})
        fields = {k: v for k, v in body.items() if k not in (*_OF_EACH_SAMPLE, "options")}
        fields |= {"route": asking.route, "seeded": "seed" in body}
        rendered = None
        if endpoint.renders:
            rendered = await endpoint.rendered(routes, request.messages, request.mode)
            rendered += asking.opening.suffix
        if asking.route != CHAT:
            fields |= endpoint.chat_fields(request.messages, request.mode)
            fields["appended"] = asking.opening.suffix
        return Sent(without_keys(fields), rendered)

    async def generate(self, request: Request, listen: Listener | None = None) -> Completion:
        stated = self.endpoint.stated
        if not (stated.context and stated.dialect.past_context == "drops"):
            return await self._generate(request, listen)
        request = replace(request, max_tokens=min(request.max_tokens, stated.context))
        completion = await self._generate(request, listen)
        room = stated.context - (completion.reply.prompt_tokens or 0)
        if room <= 1:
            raise TooLongError(f"the prompt does not fit the server's context of {stated.context}")
        if completion.reply.cut or (completion.reply.tokens or 0) <= room or listen:
            return completion
        # It ended only by forgetting the start of its prompt.
        return await self._generate(replace(request, max_tokens=room), None)

    async def locate(
        self, request: Request, text: str, counts: Sequence[int], offsets: Sequence[int] = ()
    ) -> Located | None:
        endpoint = self.endpoint
        if endpoint.tokenizer:
            return locate_by_ends(endpoint.tokenizer.token_ends(text), counts, offsets)

        async def by_route(start: int, end: int) -> int:
            return await self._tokenize(request, text[start:end])

        prompts: dict[int, int] = {}

        async def by_usage(start: int, end: int) -> int:
            """A request for one token tells the size of its prompt, and fills the prefix cache."""
            for offset in {start, end} - prompts.keys():
                reply = (await self._generate(request.after(text[:offset], 1), None)).reply
                prompts[offset] = reply.prompt_tokens or 0
            return prompts[end] - prompts[start]

        located = endpoint.dialect.tokenizes and await locate_by_counting(
            text, by_route, counts, offsets
        )
        return located or await locate_by_counting(text, by_usage, counts, offsets)

    async def _generate(self, request: Request, listen: Listener | None) -> Completion:
        endpoint, start = self.endpoint, time.monotonic()
        asking = await endpoint.asking(self.routes(request.headers), request)
        negotiation = self._negotiation(request, asking)
        post = functools.partial(self._post, asking.route, request, listen)
        said = await negotiation.send(asking.body, post)
        if negotiation.refused:
            self.refused |= negotiation.refused
            checks.check_effort(request, negotiation.as_sent(asking.body), asking.body)

        tokens, reasoning, prompt, cached = counts(
            said.usage, request.max_tokens, said.text, said.reasoning
        )
        prefill = "" if request.prefix or asking.route == CHAT else request.mode.switch.prefill
        reply = Reply(
            *request.key,
            text=prefill + said.text,
            reasoning=said.reasoning or None,
            finish_reason=said.finish_reason,
            tokens=tokens,
            reasoning_tokens=reasoning,
            token_source=None if tokens is None else "server",
            prompt_trace=asking.opening.trace,
            prompt_tokens=prompt,
            cached_tokens=cached,
            seconds=round(time.monotonic() - start, 3),
        )
        if not request.logprobs:
            reply = await self._counted(request, reply)
        if request.mode.budget or request.mode.extra_body:
            checks.check_budget(request, asking.body, reply)
        if request.prefix and asking.route == CHAT:
            checks.check_continued(request, reply, endpoint.steering.family.markers)
        return Completion(reply, said.logprobs)

    async def _counted(self, request: Request, reply: Reply) -> Reply:
        """A trace that is shown whole is counted as it would be by a server without a parser."""
        trace, tokenizer = reply.reasoning or "", self.endpoint.tokenizer
        is_whole = (trace or request.prefix) and len(trace) >= (reply.reasoning_tokens or 0)
        own = replace(reply, reasoning_tokens=None) if is_whole else reply
        if tokenizer:
            return count_tokens(own, tokenizer.encode)
        if self.endpoint.dialect.tokenizes and (answer := uncounted_answer(own)) is not None:
            with contextlib.suppress(TransientError):  # the reply is worth more than this count
                if (count := await self._tokenize(request, answer) if answer else 0) or not answer:
                    return with_answer_tokens(own, count)
        return reply

    async def _tokenize(self, request: Request, text: str) -> int:
        """0 if the server lacks the route."""
        routes = self.routes(request.headers)
        body = {"model": self.model.name, "prompt": text, "content": text}
        said = await routes.ask(f"{routes.root}/tokenize", body | {"add_special_tokens": False})
        return len(said.get("tokens") or ())

    def _negotiation(self, request: Request, asking: Asking) -> Negotiation:
        mode = request.mode
        key = msgspec.json.encode((asking.route, mode.switch, mode.thinks, mode.extra_body))
        if key not in self._negotiations:
            self._negotiations[key] = Negotiation(redact(self.url))
        return self._negotiations[key]

    async def _post(
        self, route: str, request: Request, listen: Listener | None, body: Fields
    ) -> Received:
        url = (self.url.removesuffix("/v1") if route == GENERATE else self.url) + route
        data, headers = msgspec.json.encode(body), _JSON | request.headers
        try:
            async with self.session.post(url, data=data, headers=headers) as response:
                if response.status != 200:
                    raise ServerError(
                        response.status, await response.read(), retry_after(response.headers)
                    )
                return await receive(response, request.max_tokens, self._silence, listen)
        except ServerError as error:
            failure = meaning(error, self.url, self.model.name, self.endpoint.stated.served)
            if isinstance(failure, TooLongError):
                checks.blame_cap(request, self.endpoint, failure)
            raise failure from None
        except TransientError as error:
            cause, down = f"{self.url}: {error}", False
        except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError) as error:
            cause, down = f"cannot reach {self.url}: {error}", True
        except TimeoutError:
            cause, down = f"{self.url} was silent for {self._silence or 0:g} s", False
        except aiohttp.ClientError as error:
            cause, down = f"{self.url} dropped the connection ({type(error).__name__})", False
        raise TransientError(redact(cause), down=down)
