"""The embedded engine: a transformers model in this process, fed in batches."""

import asyncio
import time
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from msgspec.structs import asdict, replace

from thinkworth.backends.counting import count_tokens, locate_by_ends
from thinkworth.backends.local import weights
from thinkworth.backends.protocol import (
    Completion,
    HaltError,
    Listener,
    Model,
    Positions,
    Request,
    RequestDescription,
    ServerCapabilities,
    TooLongError,
)
from thinkworth.errors import ThinkworthError, option
from thinkworth.records import Mode, Reply, TraceState
from thinkworth.thinking.modes import BUDGET
from thinkworth.thinking.steering import Steering, hinted
from thinkworth.thinking.transcript import CONTENT

if TYPE_CHECKING:
    from thinkworth.backends.local.decoding import Decoding

DEFAULT_BATCH = 32


class _Job(NamedTuple):
    sample: "Decoding"
    done: "asyncio.Future[None]"
    hear: Callable[[int], None] | None


class Engine:
    _model: Any
    _tokenizer: Any
    _steering: Steering

    def __init__(self, model: Model) -> None:
        self.refused: set[str] = set()
        self._given = model
        self._waiting: list[_Job] = []
        self._engine: asyncio.Task[None] | None = None
        self._stops: set[int] = set()

    async def open(self) -> ServerCapabilities:
        given = self._given
        try:
            self._model, self._tokenizer = await asyncio.to_thread(
                weights.load, given.name, "AutoModelForCausalLM", given.tokenizer
            )
        except ThinkworthError as error:
            hint = f"for a model on a server, pass {option('base_url')}"
            raise ThinkworthError(f"{error}; {hint}") from None
        self._steering = weights.steering_for(given, self._tokenizer)
        stops = self._model.generation_config.eos_token_id
        self._stops = {
            *(stops if isinstance(stops, list) else [stops]),
            self._tokenizer.eos_token_id,
        }
        family = self._steering.family
        long = family.modes[Mode.LONG]
        return ServerCapabilities(
            family=family,
            checkpoint=weights.identify(self._model),
            capacity=DEFAULT_BATCH,
            modes=family.all_modes() | ({BUDGET: long} if family.thinks else {}),
            continues=True,
            opened=self._steering.opening(long).trace is TraceState.OPEN,
            tokenizes=True,
            queues=True,
        )

    async def close(self) -> None:
        if self._engine:
            self._engine.cancel()

    async def describe(self, request: Request) -> RequestDescription:
        mode = request.mode
        if mode.extra_body:
            raise ThinkworthError("a mode's extra_body needs a server")
        fields = {
            "messages": hinted(request.messages, mode),
            "chat_template_kwargs": mode.switch.kwargs,
            "appended": self._steering.opening(mode).suffix,
        }
        return RequestDescription(
            fields | asdict(mode.sampling), self._steering.prompt(request.messages, mode)
        )

    async def count(self, request: Request, text: str) -> int:
        return len(self._encode(text))

    async def locate(
        self, request: Request, text: str, counts: Sequence[int], offsets: Sequence[int] = ()
    ) -> Positions:
        spans = self._tokenizer(text, add_special_tokens=False, return_offsets_mapping=True)
        return locate_by_ends([end for _, end in spans["offset_mapping"]], counts, offsets)

    async def generate(self, request: Request, listen: Listener | None = None) -> Completion:
        from thinkworth.backends.local.decoding import Decoding

        start = time.monotonic()
        prompt = self._encode(self._steering.prompt(request.messages, request.mode, request.prefix))
        context = getattr(self._model.config.get_text_config(), "max_position_embeddings", None)
        if context and len(prompt) >= context:
            raise TooLongError(f"the prompt has {len(prompt)} tokens; the context holds {context}")
        if context and len(prompt) + request.max_tokens > context:
            request = replace(request, max_tokens=context - len(prompt))

        sample = Decoding(request, prompt)
        job = _Job(
            sample,
            asyncio.get_running_loop().create_future(),
            listen and self._token_listener(listen),
        )
        self._waiting.append(job)
        if self._engine is None or self._engine.done():
            self._engine = asyncio.create_task(self._work())
        await job.done
        pieces = (self._decode([token]) for token in sample.tokens if request.logprobs)
        reply = self._reply(sample, time.monotonic() - start)
        return Completion(reply, list(zip(pieces, sample.logprobs, strict=True)))

    async def _work(self) -> None:
        from thinkworth.backends.local.decoding import decode

        while True:
            await asyncio.sleep(0.02)  # This lets callers who were just answered join the batch.
            batch, self._waiting = self._waiting, []
            if not batch:
                return
            steps = decode(self._model, [job.sample for job in batch], self._stops)
            try:
                # With one step per call, replies are stored as they end and Ctrl-C acts at once.
                while await asyncio.to_thread(next, steps, False):
                    for sample, done, hear in batch:
                        if done.done():
                            sample.ended = True
                            continue
                        if hear and sample.tokens[-1] not in self._stops:
                            hear(sample.tokens[-1])
                        if sample.ended or self._reached_stop_string(sample):
                            sample.ended = True
                            done.set_result(None)
            except Exception as error:  # Whatever it is, the waiting callers must hear of it.
                hint = f"if memory ran out, lower {option('concurrency')}"
                cause = f"the model failed: {error}; {hint}"
                for job in batch:
                    if not job.done.done():
                        job.done.set_exception(HaltError(cause))

    def _reached_stop_string(self, sample: "Decoding") -> bool:
        stops = sample.request.stop
        return any(stop in self._decode(sample.tokens) for stop in stops)

    def _token_listener(self, listen: Listener) -> Callable[[int], None]:
        from tokenizers.decoders import DecodeStream

        stream = DecodeStream(skip_special_tokens=False)
        tokenizer = self._tokenizer.backend_tokenizer
        return lambda token: listen(CONTENT, stream.step(tokenizer, token) or "")

    def _reply(self, sample: "Decoding", seconds: float) -> Reply:
        request, stopped = sample.request, sample.tokens[-1] in self._stops
        written = sample.tokens[:-1] if stopped else sample.tokens
        if request.prefix:  # Some tokenizers drop the space before a text's first token.
            before = self._decode(sample.prompt[-1:])
            text = self._decode(sample.prompt[-1:] + written)[len(before) :]
        else:
            text = request.mode.switch.prefill + self._decode(written)
        reply = Reply(
            *request.key,
            text=text,
            finish_reason="stop" if stopped or self._reached_stop_string(sample) else "length",
            tokens=len(sample.tokens),
            token_source="engine",
            prompt_trace=self._steering.opening(request.mode).trace,
            prompt_tokens=len(sample.prompt),
            cached_tokens=0,
            seconds=round(seconds, 3),
        )
        return count_tokens(reply, self._encode)

    def _decode(self, tokens: list[int]) -> str:
        return str(self._tokenizer.decode(tokens, clean_up_tokenization_spaces=False))

    def _encode(self, text: str) -> list[int]:
        return list(self._tokenizer.encode(text, add_special_tokens=False))
