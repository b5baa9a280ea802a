"""Generate with one OpenAI-compatible server. Each call is one try; ``Pool`` retries."""

import asyncio
import contextlib
import functools
import time
from collections.abc import Sequence

import aiohttp
import msgspec
from msgspec.structs import replace

from thinkworth.backends.counting import (
    count_tokens,
    locate_by_counting,
    locate_by_ends,
    uncounted_answer,
    with_answer_tokens,
)
from thinkworth.backends.http import checks, dialects
from thinkworth.backends.http.dialects import Fields
from thinkworth.backends.http.discovery import Routes, discover, steering_for
from thinkworth.backends.http.endpoint import (
    CHAT,
    GENERATE,
    Endpoint,
    PreparedRequest,
    with_client_fields,
)
from thinkworth.backends.http.failures import ServerError, classify, retry_after
from thinkworth.backends.http.negotiation import Negotiation
from thinkworth.backends.http.session import checked_url, connect
from thinkworth.backends.http.usage import MAX_MEAN_TOKEN_LENGTH, counts
from thinkworth.backends.http.wire import ServerReply, receive
from thinkworth.backends.keys import key_for, redact, without_keys
from thinkworth.backends.protocol import (
    Completion,
    Listener,
    Model,
    Positions,
    Request,
    RequestDescription,
    SampleError,
    ServerCapabilities,
    TooLongError,
    TransientError,
)
from thinkworth.records import Mode, Reply, TraceState

DEFAULT_CONCURRENCY = 32

_JSON = {"Content-Type": "application/json"}
_CAP_FIELDS = ("max_tokens", "max_completion_tokens", "num_predict")
_PER_SAMPLE_FIELDS = ("model", "prompt", "seed", *_CAP_FIELDS)


class Client:
    """A back end that is one server. Call ``open`` before anything else."""

    endpoint: Endpoint
    session: aiohttp.ClientSession

    def __init__(self, url: str, model: Model, silence: float | None) -> None:
        self.url, self.model = checked_url(url), model
        self.has_key = key_for(self.url) is not None
        self.refused: set[str] = set()
        self._silence, self._connected = silence, False
        self._negotiations: dict[bytes, Negotiation] = {}
        self._refuses_priority = False

    async def open(self, headers: dict[str, str] | None = None) -> ServerCapabilities:
        if not self._connected:
            self.session, self._connected = connect(self._silence, self.url), True
        routes = self.routes(headers or {})
        facts = await discover(routes, self.model.name)
        steering, tokenizer = await asyncio.to_thread(steering_for, self.model, facts)
        endpoint = Endpoint(self.model.name, facts, steering, tokenizer)
        modes = await endpoint.modes(routes)
        opened = (await endpoint.opening(routes, modes[Mode.LONG])).trace is TraceState.OPEN
        self.endpoint, slots = endpoint, facts.slots or facts.dialect.slots
        self.refused |= set(facts.dialect.lacks)
        return ServerCapabilities(
            family=endpoint.steering.family,
            checkpoint=facts.known_checkpoint(),
            capacity=slots or DEFAULT_CONCURRENCY,
            modes=modes,
            continues=endpoint.continues,
            known_to_continue=facts.dialect is not dialects.UNKNOWN,
            opened=opened if opened or endpoint.renders else None,
            tokenizes=bool(endpoint.tokenizer) or facts.dialect.tokenizes,
            queues=bool(slots),
            cancels=facts.dialect.cancels,
        )

    async def checkpoint(self, headers: dict[str, str] | None = None) -> dict[str, str]:
        """Ask the server again which weights it holds."""
        return (await discover(self.routes(headers or {}), self.model.name)).known_checkpoint()

    async def close(self) -> None:
        if self._connected:
            await self.session.close()

    def routes(self, headers: dict[str, str]) -> Routes:
        return Routes(self.session, self.url, headers)

    async def describe(self, request: Request) -> RequestDescription:
        endpoint, routes = self.endpoint, self.routes(request.headers)
        checks.check_cap(request, endpoint, self.url)
        prepared = await endpoint.prepare(routes, request)
        body = self._negotiation(request, prepared).as_sent(prepared.body)
        body = body | body.get("options", {})
        left_out = (*_PER_SAMPLE_FIELDS, "options")
        fields = {name: value for name, value in body.items() if name not in left_out}
        fields |= {"route": prepared.route, "seeded": "seed" in body}
        rendered = None
        if endpoint.renders:
            rendered = await endpoint.rendered(routes, request.messages, request.mode)
            rendered += prepared.opening.suffix
        if prepared.route != CHAT:
            fields |= endpoint.chat_fields(request.messages, request.mode)
            fields["appended"] = prepared.opening.suffix
        return RequestDescription(without_keys(fields), rendered)

    async def generate(self, request: Request, listen: Listener | None = None) -> Completion:
        """Refuse a prompt or cut a reply at the context, even if the server drops old tokens."""
        facts = self.endpoint.facts
        if not (facts.context and facts.dialect.past_context == "drops"):
            return await self._generate(request, listen)
        request = replace(request, max_tokens=min(request.max_tokens, facts.context))
        completion = await self._generate(request, listen)
        room = facts.context - (completion.reply.prompt_tokens or 0)
        if room <= 1:
            raise TooLongError(f"the prompt does not fit the server's context of {facts.context}")
        if completion.reply.cut or (completion.reply.tokens or 0) <= room or listen:
            return completion
        # The reply could end only because the server forgot the start of its prompt, so cut it.
        return await self._generate(replace(request, max_tokens=room), None)

    async def count(self, request: Request, text: str) -> int | None:
        if tokenizer := self.endpoint.tokenizer:
            return len(tokenizer.encode(text))
        if not (text and self.endpoint.dialect.tokenizes):
            return None if text else 0
        routes = self.routes(request.headers)
        body = {"model": self.model.name, "prompt": text, "content": text}
        received = await routes.ask(
            f"{routes.root}/tokenize", body | {"add_special_tokens": False}, expected=True
        )
        return len(received.get("tokens") or ()) or None

    async def locate(
        self, request: Request, text: str, counts: Sequence[int], offsets: Sequence[int] = ()
    ) -> Positions | None:
        if tokenizer := self.endpoint.tokenizer:
            return locate_by_ends(tokenizer.token_ends(text), counts, offsets)

        async def by_route(start: int, end: int) -> int:
            if (tokens := await self.count(request, text[start:end])) is None:
                raise TransientError(f"{redact(self.url)} has stopped counting tokens")
            return tokens

        prompts: dict[int, int] = {}

        async def by_usage(start: int, end: int) -> int:
            """A request for one token tells the size of its prompt, and fills the prefix cache."""
            for offset in {start, end} - prompts.keys():
                reply = (await self._generate(request.after(text[:offset], 1), None)).reply
                prompts[offset] = reply.prompt_tokens or 0
            return prompts[end] - prompts[start]

        if (total := await self.count(request, text)) is not None:
            return await locate_by_counting(text, total, by_route, counts, offsets)
        total = await by_usage(0, len(text))
        if total * MAX_MEAN_TOKEN_LENGTH < len(text):  # The server does not really count prompts.
            return None
        return await locate_by_counting(text, total, by_usage, counts, offsets)

    async def _generate(self, request: Request, listen: Listener | None) -> Completion:
        endpoint, start = self.endpoint, time.monotonic()
        prepared = await endpoint.prepare(self.routes(request.headers), request)
        negotiation = self._negotiation(request, prepared)
        post = functools.partial(self._post_with_priority, prepared.route, request, listen)
        received = await negotiation.send(prepared.body, post, remember=not request.fields)
        if negotiation.refused:
            self.refused |= negotiation.refused
            checks.check_effort(request, negotiation.as_sent(prepared.body), prepared.body)

        tokens, reasoning, prompt, cached = counts(
            received.usage, request.max_tokens, received.text, received.reasoning
        )
        prefill = "" if request.prefix or prepared.route == CHAT else request.mode.switch.prefill
        reply = Reply(
            *request.key,
            text=prefill + received.text,
            reasoning=received.reasoning or None,
            finish_reason=received.finish_reason,
            tokens=tokens,
            reasoning_tokens=reasoning,
            token_source=None if tokens is None else "server",
            prompt_trace=prepared.opening.trace,
            prompt_tokens=prompt,
            cached_tokens=cached,
            seconds=round(time.monotonic() - start, 3),
        )
        if not (listen or request.prefix):  # A reply in parts is counted by GrowingReply.
            reply = await self._with_counts(request, reply)
        if request.mode.budget or request.mode.extra_body:
            checks.check_budget(request, prepared.body, reply)
        if request.prefix and prepared.route == CHAT:
            checks.check_continued(request, reply, endpoint.steering.family.markers)
        return Completion(reply, received.logprobs)

    async def _with_counts(self, request: Request, reply: Reply) -> Reply:
        """Count the tokens of a visible trace ourselves, since servers' parsers count otherwise."""
        trace, tokenizer = reply.reasoning or "", self.endpoint.tokenizer
        is_whole = trace and len(trace) >= (reply.reasoning_tokens or 0)
        own = replace(reply, reasoning_tokens=None) if is_whole else reply
        if tokenizer:
            return count_tokens(own, tokenizer.encode)
        if self.endpoint.dialect.tokenizes and (answer := uncounted_answer(own)) is not None:
            with contextlib.suppress(TransientError):  # The reply is worth more than this count.
                if (count := await self.count(request, answer)) is not None:
                    return with_answer_tokens(own, count)
        return reply

    def _negotiation(self, request: Request, prepared: PreparedRequest) -> Negotiation:
        mode = request.mode
        key = msgspec.json.encode((prepared.route, mode.switch, mode.thinks, mode.extra_body))
        if key not in self._negotiations:
            self._negotiations[key] = Negotiation(redact(self.url))
        return self._negotiations[key]

    async def _post_with_priority(
        self, route: str, request: Request, listen: Listener | None, body: Fields
    ) -> ServerReply:
        """A trace runs on while its probe waits in a queue, so the probe asks to go first."""
        priority = self.endpoint.dialect.priority
        is_urgent = request.purpose == "probe" and not request.background
        if priority and is_urgent and not self._refuses_priority:
            try:
                return await self._post(route, request, listen, body | priority)
            except (SampleError, TransientError) as error:
                if "priority" not in str(error).lower():
                    raise
                self._refuses_priority = True
        return await self._post(route, request, listen, body)

    async def _post(
        self, route: str, request: Request, listen: Listener | None, body: Fields
    ) -> ServerReply:
        url = (self.url.removesuffix("/v1") if route == GENERATE else self.url) + route
        data = msgspec.json.encode(with_client_fields(body, request.fields))
        headers = _JSON | request.headers
        try:
            async with self.session.post(url, data=data, headers=headers) as response:
                if response.status != 200:
                    raise ServerError(
                        response.status, await response.read(), retry_after(response.headers)
                    )
                return await receive(response, request.max_tokens, self._silence, listen)
        except ServerError as error:
            failure = classify(error, self.url, self.model.name, self.endpoint.facts.served)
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
