"""Read a reply as servers send it: a stream of events, Ollama's lines, or one whole body.

data: {"choices": [{"delta": {"reasoning_content": "Hm"}, "finish_reason": null}]}
"""

import asyncio
import contextlib
import json
import math
import re
import time
from collections.abc import AsyncIterator
from typing import Any

import aiohttp
import msgspec
from msgspec import Struct

from thinkworth.backends.http import sse
from thinkworth.backends.http.failures import ServerError, error_message
from thinkworth.backends.http.usage import Usage
from thinkworth.backends.protocol import Listener, SampleError, TransientError
from thinkworth.files.cells import whole_characters
from thinkworth.thinking.transcript import CONTENT

MAX_CHARACTERS_PER_TOKEN, MAX_BYTES_PER_TOKEN, SPARE_BYTES = 128, 4096, 1 << 20

# With these finish reasons the server gave up on the reply, which says nothing about the model.
_ABANDONED = {"abort", "aborted", "error", "server_interrupted", "insufficient_system_resource"}
_REPEATS = 24
"""Ollama ends a reply, with no reason given, after 30 tokens that are the same."""


class _Delta(Struct, gc=False):
    content: str | None = None
    reasoning: str | None = None
    reasoning_content: str | None = None


class _Token(Struct, gc=False):
    token: str = ""
    logprob: float | None = None


class _Logprobs(Struct, gc=False):
    content: list[_Token] | None = None
    tokens: list[str] | None = None
    token_logprobs: list[float | None] | None = None


class _Choice(Struct, gc=False):
    delta: _Delta | None = None
    message: _Delta | None = None
    text: str | None = None
    logprobs: _Logprobs | float | None = None
    """Together sends the log-probability of a chunk's one token as a bare number."""
    finish_reason: str | None = None


class _Chunk(Struct, gc=False):
    choices: list[_Choice] | None = None
    usage: Usage | None = None
    error: Any = None
    object: str | None = None
    code: Any = None
    token: _Token | None = None
    """Together's completions route puts the log-probability here."""
    # The other fields are those of Ollama's own route.
    response: str | None = None
    logprobs: list[_Token] | None = None
    done_reason: str | None = None
    eval_count: Any = None
    prompt_eval_count: Any = None


class ServerReply(Struct):
    text: str
    reasoning: str
    finish_reason: str
    usage: Usage
    logprobs: list[tuple[str, float]]


_decode = msgspec.json.Decoder(_Chunk).decode


async def receive(
    response: aiohttp.ClientResponse, cap: int, silence: float | None, listen: Listener | None
) -> ServerReply:
    """Collect a reply. Only a finish reason proves that all of it came."""
    text: list[str] = []
    trace: list[str] = []
    tokens: list[_Token] = []
    finish, usage = None, Usage()
    async for payloads in _events(response, cap, silence):
        for payload in payloads:
            try:
                chunk = _decode(payload)
            except (msgspec.DecodeError, UnicodeError, RecursionError):
                chunk = _decode_leniently(payload)
            if chunk.error or chunk.object == "error":
                raise ServerError(_status(chunk), payload)
            usage = chunk.usage or usage
            if chunk.response is not None:
                logprobs = _Logprobs(chunk.logprobs)
                chunk.choices = [_Choice(None, None, chunk.response, logprobs, chunk.done_reason)]
                usage = Usage(chunk.eval_count, chunk.prompt_eval_count)
            for choice in chunk.choices or ():
                delta = choice.delta or choice.message
                if delta and (piece := delta.reasoning or delta.reasoning_content):
                    trace.append(piece)
                    if listen:
                        listen("reasoning" if delta.reasoning else "reasoning_content", piece)
                if piece := delta.content if delta else choice.text:
                    text.append(piece)
                    if listen:
                        listen(CONTENT, piece)
                if choice.logprobs is not None or chunk.token:
                    tokens += _tokens(choice, chunk)
                finish = choice.finish_reason or finish
    if finish is None and _ends_in_repeats(text or trace):
        finish, usage = "repetition", usage if usage.completion_tokens else Usage(len(text + trace))
    if finish is None or finish in _ABANDONED:
        raise TransientError(f"the reply broke off ({finish or 'no finish reason'})")
    content, reasoning = "".join(text), "".join(trace)
    if len(content) + len(reasoning) > cap * MAX_CHARACTERS_PER_TOKEN + SPARE_BYTES:
        raise _too_large(cap)
    # A missing value is kept, as NaN, so that it cannot pass for a certain token.
    values = [(one.token, math.nan if one.logprob is None else one.logprob) for one in tokens]
    return ServerReply(
        whole_characters(content), whole_characters(reasoning), finish, usage, values
    )


async def _events(
    response: aiohttp.ClientResponse, cap: int, silence: float | None
) -> AsyncIterator[list[bytes]]:
    """Yield the JSON payloads of a response, in the batches in which they arrive."""
    is_whole = response.content_type == "application/json"  # The server does not stream.
    read = sse.payload if response.content_type != "application/x-ndjson" else bytes.strip
    lines, size, last_payload_time = sse.Lines(), 0, time.monotonic()
    whole: list[bytes] = []
    while True:
        data = await response.content.readany()
        if (size := size + len(data)) > cap * MAX_BYTES_PER_TOKEN + 16 * SPARE_BYTES:
            raise _too_large(cap)
        complete = [] if is_whole else lines.feed(data)
        payloads = list(filter(None, map(read, complete)))
        if is_whole and data.strip():
            whole.append(data)
        if payloads or whole:
            last_payload_time = time.monotonic()
        elif silence and time.monotonic() - last_payload_time > silence:
            raise TimeoutError  # The server sends nothing but keep-alives.
        yield payloads if data or not is_whole else [b"".join(whole)]
        if not data:
            return
        if any(map(sse.is_done, complete[-3:])):
            break
    # Reading the end of the body lets the connection be used again, but that end may never come.
    if not response.content.is_eof():
        with contextlib.suppress(TimeoutError, aiohttp.ClientError):
            async with asyncio.timeout(0.1):
                await response.content.readany()


def _decode_leniently(payload: bytes) -> _Chunk:
    """A token may be half of a character, which some servers pass on as it is."""
    try:
        return msgspec.convert(json.loads(payload.decode(errors="replace")), _Chunk)
    except (ValueError, msgspec.ValidationError, RecursionError):
        raise TransientError(f"unreadable reply: {error_message(payload)}") from None


def _status(chunk: _Chunk) -> int | None:
    """Return the status that an error would have had, if the 200 had not been sent already."""
    code = chunk.error.get("code") if isinstance(chunk.error, dict) else chunk.code
    return int(str(code)) if re.fullmatch(r"[45]\d\d", str(code)) else None


def _tokens(choice: _Choice, chunk: _Chunk) -> list[_Token]:
    logprobs = choice.logprobs
    if isinstance(logprobs, _Logprobs):
        listed = zip(logprobs.tokens or (), logprobs.token_logprobs or (), strict=False)
        return logprobs.content or [_Token(*token) for token in listed]
    delta = choice.delta or _Delta(choice.text)
    text = delta.content or delta.reasoning or delta.reasoning_content or ""
    if not text and choice.finish_reason:
        return []
    return [_Token(text, chunk.token.logprob if chunk.token else logprobs)]


def _ends_in_repeats(pieces: list[str]) -> bool:
    return (
        len(pieces) >= _REPEATS
        and len({piece.strip() for piece in pieces[-_REPEATS:]}) == 1
        and len(pieces[-1]) <= 16
    )


def _too_large(cap: int) -> SampleError:
    return SampleError(f"the server sent far more than a reply of at most {cap} tokens can hold")
