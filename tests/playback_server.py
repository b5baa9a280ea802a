"""A server that plays given traces a token at a time, and can continue and probe them.

A token is a word with the blanks before it, unless a trace brings its own.
"""

import asyncio
import bisect
import itertools
import json
import math
import re
import sys
from dataclasses import dataclass

from aiohttp import web

from tests.fake_server import FakeServer, error

CUE = "\n**Final Answer**\n\\boxed"
TEMPLATE = (
    "{% for m in messages %}<|{{ m.role }}|>{{ m.content }}{% endfor %}<|assistant|>"
    "{% if enable_thinking is false %}<think></think>{% endif %}"
)


def words(text):
    return re.findall(r"\s*\S+|\s+", text)


@dataclass
class Played:
    """One problem's long reply, and what its model says when it is made to answer."""

    tokens: list
    probe: object
    """From the tokens so far, and whether a "wait" follows, to pieces and log-probabilities."""
    short: str = "It is \\boxed{-1}."

    def __post_init__(self):
        self.text = "".join(self.tokens)
        self.ends = list(itertools.accumulate(map(len, self.tokens)))


def settling(number, steps=6):
    """Problem n has the answer n + 1. Its model knows that after n % 4 + 1 of its steps."""
    step = "So far we have counted some of it, and there is more to count. " * 4
    trace = "".join(f"Step {at}: {step}Wait, check that. " for at in range(steps))
    answer = f"It is \\boxed{{{number + 1}}}."
    text = f"<think>\n{trace}{answer}\n</think>\n\n{answer}"

    def probe(tokens, _):
        sure = tokens >= 57 * (number % 4) + 50
        pieces = ["{", str(number + 1 if sure else 0), "}\n", "</think>" if sure else "Wait"]
        return pieces, [0, math.log(0.9999 if sure else 0.6), 0, 0]

    return Played(words(text), probe, f"It is \\boxed{{{number + 1 if number % 2 else -1}}}.")


LOOPING = Played(words("<think>\n" + "So it is one, or is it? " * 500), settling(0).probe)


@dataclass
class PlaybackServer(FakeServer):
    plays: object = settling
    """From a problem's number to what is played."""
    cache: bool = True
    logprobs: bool = True
    continues: bool = True
    """Whether its chat route continues a last assistant turn."""
    thinks_unasked: bool = True
    context: int | None = None
    """The tokens past which it refuses a prompt, and cuts a reply."""
    stall_at: int | None = None
    """A stream stays silent after so many tokens, until it is cancelled."""
    tokenize_fault: object = None
    """It may give a response in place of that of /tokenize."""
    chunks: object = None
    """From a token's text to the pieces in which it is sent."""
    probe_pause: float = 0
    generated: int = 0
    cancelled: int = 0
    kind: str = "unknown"

    @classmethod
    def like(cls, kind, **settings):
        listed = {
            "vllm": {"listing": {"owned_by": "vllm"}},
            "sglang": {"listing": {"owned_by": "sglang"}},
        }
        listed["llama"] = {"routes": {"/props": {"chat_template": TEMPLATE, "total_slots": 4}}}
        return cls(kind=kind, **listed.get(kind, {}), **settings)

    def application(self):
        app = super().application()
        if self.kind in ("vllm", "sglang", "llama"):
            app.router.add_post("/tokenize", self._tokenize)
            app.router.add_post("/detokenize", self._detokenize)
        return app

    async def _tokenize(self, request):
        body = await request.json()
        if isinstance(fault := self.tokenize_fault and self.tokenize_fault(), web.Response):
            return fault
        if "messages" not in body:
            return web.json_response({"tokens": [0] * self.count(body["prompt"])})
        if self.kind != "vllm":
            raise web.HTTPBadRequest
        return web.json_response({"tokens": list(map(ord, self._render(body)))})

    async def _detokenize(self, request):
        return web.json_response({"prompt": "".join(map(chr, (await request.json())["tokens"]))})

    def count(self, text):
        return len(words(text))

    def _render(self, body):
        turns = [turn for turn in body["messages"] if turn["role"] != "assistant"]
        text = "".join(f"<|{turn['role']}|>{turn['content']}" for turn in turns) + "<|assistant|>"
        thinks = body.get("chat_template_kwargs", {}).get("enable_thinking", self.thinks_unasked)
        goes_on = self.continues and body.get("continue_final_message")
        return (
            text
            + ("" if thinks else "<think></think>")
            + (body["messages"][-1]["content"] if goes_on else "")
        )

    def _script(self, prompt):
        """The tokens that follow a prompt, and their log-probabilities."""
        question, _, said = prompt.rpartition("<|assistant|>")
        played = self.plays(int(next(iter(re.findall(r"#(\d+)", question)), 0)))
        if said.startswith("<think></think>"):
            return words(played.short.removeprefix(said.removeprefix("<think></think>"))), None
        trace = said.removesuffix(CUE)
        if said.endswith(CUE):
            waits = played.text[len(trace) :].lower().startswith("wait")
            return played.probe(bisect.bisect_right(played.ends, len(trace)), waits)
        if played.text.startswith(said):
            return played.tokens[bisect.bisect_right(played.ends, len(said)) :], None
        thought, _, answered = said.partition("</think>\n\n")
        _, concluded, box = thought.partition(CUE)
        if not concluded:
            box = "".join(played.probe(len(words(thought)), False)[0][:3])
        return words(f"I would say \\boxed{box.strip()}.".removeprefix(answered)), None

    def _until_stop_string(self, tokens, body):
        """Only vLLM and SGLang can be told to keep the stop string in the text."""
        keeps = body.get("include_stop_str_in_output") or body.get("no_stop_trim")
        for count, text in enumerate(itertools.accumulate(tokens) if "stop" in body else (), 1):
            for stop in (stop for stop in body["stop"] if stop in text):
                trimmed = 0 if keeps else len(text) - text.index(stop)
                last = tokens[count - 1]
                return [*tokens[: count - 1], last[: max(0, len(last) - trimmed)]]
        return tokens

    async def _answer(self, request, body):
        if isinstance(fault := self.fault and self.fault(body), web.StreamResponse):
            return fault
        if fault == "reset":
            request.transport.abort()
            return web.Response()
        raw = "prompt" in body
        prompt = body["prompt"] if raw else self._render(body)
        script, logprobs = self._script(prompt)
        script = self._until_stop_string(script, body)
        size = self.count(prompt.replace("<|assistant|>", "<|assistant|> ").rstrip())
        if self.context and size >= self.context:
            return error(400, "the request exceeds the available context size")
        cap = min(body.get("max_tokens", 10**9), (self.context or 10**9) - size)
        tokens, size = script[:cap], size if self.usage else 0
        usage = {"prompt_tokens": size, "completion_tokens": len(tokens)}
        if self.cache:
            usage["prompt_tokens_details"] = {"cached_tokens": size // 2}
        finish = "stop" if len(script) < cap else "length"
        apart = self.shape == "apart" and not raw and "</think>" not in prompt
        parts = self._parts(tokens, apart)
        if not body.get("stream"):
            self.generated += len(tokens)
            message = {
                name: "".join(part.get(name, "") for part in parts)
                for name in ("content", "reasoning_content")
            }
            choice = {
                "index": 0,
                "message": {"role": "assistant", **message},
                "finish_reason": finish,
            }
            return web.json_response(
                {"id": "r", "created": 0, "model": "fake", "choices": [choice], "usage": usage}
            )

        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(request)

        async def send(**event):
            await response.write(f"data: {json.dumps(event)}\n\n".encode())

        try:
            for at, (token, part) in enumerate(zip(tokens, parts, strict=True)):
                if fault == "broken" and at == 100:
                    request.transport.abort()
                    return response
                if at == self.stall_at:
                    await asyncio.Future()
                if self.chunks and not body.get("logprobs") and "content" in part and not apart:
                    *early, token = self.chunks(token)
                    part = {"content": token}
                    for piece in early:
                        early_part = {"text": piece} if raw else {"delta": {"content": piece}}
                        await send(choices=[{"index": 0, **early_part}])
                choice = {"index": 0, **({"text": token} if raw else {"delta": part})}
                if body.get("logprobs") and logprobs and self.logprobs:
                    choice["logprobs"] = {"tokens": [token], "token_logprobs": [logprobs[at]]}
                await send(choices=[choice])
                self.generated += 1
                await asyncio.sleep(self.probe_pause if prompt.endswith(CUE) else self.pause)
            await send(choices=[{"index": 0, "delta": {}, "finish_reason": finish}], usage=usage)
            await response.write(b"data: [DONE]\n\n")
        except (asyncio.CancelledError, ConnectionResetError):
            self.cancelled += 1
        return response

    def _parts(self, tokens, apart):
        """As a reasoning parser would send each token."""
        parts = []
        for token in tokens:
            if apart:
                before, closer, after = token.replace("<think>", "").partition("</think>")
                parts.append({"reasoning_content": before, "content": after})
                apart = not closer
            else:
                parts.append({"content": token})
        return parts


if __name__ == "__main__":
    server = PlaybackServer.like("vllm", pause=0.005)
    port = int(sys.argv[sys.argv.index("--port") + 1])
    web.run_app(server.application(), host="127.0.0.1", port=port, handler_cancellation=True)
