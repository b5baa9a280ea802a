"""Two hundred streams at once, under a seeded mix of failures.

The upstream writes each part of a reply in one piece, and then ends it or waits. So no token is in
flight when the proxy cancels a request, and the two counts of tokens can be compared exactly.
"""

import asyncio
import collections
import json
import random
import re

import openai
from aiohttp import web

from tests.playback_server import CUE, words
from tests.processes import wait_for
from tests.proxy.clients import QUESTION, TOOLS, metric, proxy_client

START = "<think>\n" + "We count some of it, and then some more. " * 8
WAIT = "Wait, that needs one more look before we can go on with it. "
REST = "So that is all of it.\n</think>\n\nIt is \\boxed{1}."
WRITE_UP = "We are sure of \\boxed{1}."

STOPPED = ("healthy", "write-up gets a 429")
WHOLE = ("probe stalls", "probe gets a 429", "probe is dropped", "first request gets a 429")
RESUMED = ("trace breaks off", "trace stalls")
LEAVES = ("client leaves", "client with tools leaves")
FAILS = ("every request gets a 429", "stream with tools stalls")
FAULTS = random.Random(0).choices([*STOPPED, *WHOLE, *RESUMED, *LEAVES, *FAILS], k=200)


class Script:
    def __init__(self):
        self.generated = self.open = 0
        self.attempts = collections.Counter()

    def __call__(self, body):
        # A trace is continued on the chat route if its prompt was not rendered in time.
        prompt = body.get("prompt") or "".join(turn["content"] for turn in body["messages"])
        if not (found := re.search(r"#(\d+)", prompt)):
            return None
        step = "write-up" if "</think>" in prompt else "trace" if "<think>" in prompt else "first"
        step = "probe" if prompt.endswith(CUE) else step
        self.attempts[found[1], step] += 1
        fault, is_retry = FAULTS[int(found[1])], self.attempts[found[1], step] > 1
        is_refused_once = fault.startswith(step) and fault.endswith("429") and not is_retry
        if is_refused_once or fault == "every request gets a 429":
            return web.json_response({"error": {"message": "busy"}}, status=429)
        if step == "probe":
            if fault == "probe is dropped":
                return "reset"
            if fault == "probe stalls":
                return self.stream([], "waits")
            return self.stream(["{", "1", "}\n", "</think>"], "stops")
        if step == "write-up":
            return self.stream(words(WRITE_UP), "stops")
        if step == "trace":
            return (
                self.stream(words(REST), "stops") if fault in RESUMED else self.stream([], "waits")
            )
        if fault in WHOLE:
            return self.stream(words(START + WAIT + REST), "stops")
        if fault in STOPPED:
            return self.stream(words(START + WAIT), "waits")
        return self.stream(words(START), "breaks" if fault == "trace breaks off" else "waits")

    def stream(self, tokens, ending):
        logprobs = [{"tokens": [token], "token_logprobs": [-1e-5]} for token in tokens]
        events = [
            {"choices": [{"index": 0, "delta": {"content": token}, "logprobs": logprob}]}
            for token, logprob in zip(tokens, logprobs, strict=True)
        ]
        if ending == "stops":
            usage = {"prompt_tokens": 9, "completion_tokens": len(tokens)}
            events.append({"choices": [{"delta": {}, "finish_reason": "stop"}], "usage": usage})

        async def write():
            self.open += 1
            self.generated += len(tokens)
            try:
                text = "".join(f"data: {json.dumps(event)}\n\n" for event in events)
                yield f": ping\n\n{text}".encode()
                if ending == "waits":
                    await asyncio.Event().wait()
            finally:
                self.open -= 1

        return web.Response(body=write(), content_type="text/event-stream")


async def ask(client, number):
    """Return the text that came, or the kind of error."""
    fault = FAULTS[number]
    messages = [{"role": "user", "content": QUESTION.format(number)}]
    tools = {"tools": TOOLS} if "tools" in fault else {}
    text = ""
    try:
        chunks = await client.chat.completions.create(
            model="any", messages=messages, stream=True, **tools
        )
        async with chunks:
            async for chunk in chunks:
                text += chunk.choices[0].delta.content or ""
                if fault in LEAVES:
                    return "left"
    except openai.APIError as error:
        return type(error).__name__
    return text.rpartition("</think>")[2].strip()


def test_no_request_hangs_or_leaks_and_every_token_is_counted(play):
    async def ask_all(address):
        async with openai.AsyncOpenAI(base_url=address, api_key="none", max_retries=0) as client:
            return await asyncio.gather(*(ask(client, number) for number in range(len(FAULTS))))

    script = Script()
    server = play(fault=script)
    flags = ("--strategy", "confidence=0.99", "--timeout", 12, "--probe-timeout", 30)
    with proxy_client(server.url, *flags) as client:
        results = asyncio.run(ask_all(client.base_url))
        wait_for(lambda: script.open == metric(client, "thinkworth_open_requests") == 0)
        assert metric(client, "thinkworth_requests_total") == len(FAULTS)
        assert metric(client, "thinkworth_completion_tokens_total") == script.generated
    expected = {
        **dict.fromkeys(STOPPED, WRITE_UP),
        **dict.fromkeys(WHOLE + RESUMED, "It is \\boxed{1}."),
        **dict.fromkeys(LEAVES, "left"),
        **dict(zip(FAILS, ("RateLimitError", "APIError"), strict=True)),
    }
    assert set(zip(FAULTS, results, strict=True)) == set(expected.items())
