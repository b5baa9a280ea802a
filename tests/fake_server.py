"""An OpenAI-compatible server whose replies and faults a test chooses.

In a test it runs on a thread. As a program it serves benchmarks and Ray workers:

    python tests/fake_server.py --port 8000
"""

import argparse
import asyncio
import json
import re
import socket
import threading
from dataclasses import dataclass, field

from aiohttp import web

FILLER = "Let me check that step again, carefully. "


@dataclass
class Said:
    trace: str
    final: str | None
    """``None`` if the trace was cut."""
    tokens: int = 0


def seventy_percent(number, thinks, size=8000):
    """Every trace boxes the right answer. 70% end right, 10% wrong, 5% blank, 15% are cut."""
    trace = FILLER * (size // len(FILLER)) + f"So it is \\boxed{{{number + 1}}}. But wait"
    ends = [f"It is \\boxed{{{number + 1}}}."] * 14 + ["It is \\boxed{-1}."] * 2
    final = [*ends, "I cannot say.", None, None, None][number % 20]
    return Said(trace, final, size // 4) if thinks else Said("", ends[number % 2 * 14], 10)


def error(status, message, **more):
    return web.json_response({"error": {"message": message, **more}}, status=status)


def events(*payloads):
    """A whole stream, for a fault to answer with."""
    lines = (p if isinstance(p, str) else f"data: {json.dumps(p)}" for p in payloads)
    return web.Response(text="\n\n".join(lines) + "\n\n", content_type="text/event-stream")


def problems(path, count):
    """Write problems that the server can answer: number n has the answer n + 1."""
    rows = ({"problem": f"Problem #{n}: what comes next?", "answer": n + 1} for n in range(count))
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


@dataclass
class FakeServer:
    shape: str = "apart"
    """inline, prefilled, apart, reasoning (vLLM's name for the field) or hidden."""
    script: object = seventy_percent
    fault: object = None
    """Given a request's body, the name of a fault or a response; ``None`` to answer."""
    listing: dict = field(default_factory=dict)
    routes: dict = field(default_factory=dict)
    """More GET routes, with their JSON."""
    key: str | None = None
    usage: bool = True
    piece: int = 1000
    pause: float = 0
    port: int = 0
    record: bool = True
    requests: list = field(default_factory=list)
    open: int = 0

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}/v1"

    def application(self):
        app = web.Application(client_max_size=2**26)
        app.router.add_post("/v1/chat/completions", self._complete)
        app.router.add_post("/v1/completions", self._complete)
        app.router.add_post("/v1/embeddings", self._embed)
        app.router.add_get("/{path:.*}", self._get)
        return app

    def start(self):
        listener = socket.create_server(("127.0.0.1", self.port), backlog=1024)
        self.port = listener.getsockname()[1]
        self._loop = asyncio.new_event_loop()
        self._runner = web.AppRunner(
            self.application(), handler_cancellation=True, shutdown_timeout=0.05
        )
        self._loop.run_until_complete(self._runner.setup())
        self._loop.run_until_complete(web.SockSite(self._runner, listener).start())
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        return self

    def stop(self):
        if self._thread.is_alive():
            asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self._loop).result()
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join()
            self._loop.close()

    def _refuse_key(self, request):
        given = request.headers.get("Authorization", "")
        if self.key and given != f"Bearer {self.key}":
            body = json.dumps({"error": {"message": f"Incorrect API key: {given}"}})
            raise web.HTTPUnauthorized(text=body, content_type="application/json")

    async def _get(self, request):
        self._refuse_key(request)
        routes = {"/v1/models": {"data": [{"id": "fake", **self.listing}]}, **self.routes}
        if request.path_qs not in routes:
            raise web.HTTPNotFound
        return web.json_response(routes[request.path_qs])

    async def _embed(self, request):
        self._refuse_key(request)
        body = await request.json()
        self.requests.append(body)
        vectors = [[float("hard" in text), len(text) / 50, 1.0] for text in body["input"]]
        data = [{"index": at, "embedding": vector} for at, vector in enumerate(vectors)]
        return web.json_response({"data": data[::-1]})

    async def _complete(self, request):
        self._refuse_key(request)
        body = await request.json()
        if self.record:
            self.requests.append(body)
        self.open += 1
        try:
            return await self._answer(request, body)
        finally:
            self.open -= 1

    async def _answer(self, request, body):
        fault = self.fault and self.fault(body)
        if isinstance(fault, web.StreamResponse):
            return fault
        if fault in ("429", "500"):
            wait = {"Retry-After": "0"} if fault == "429" else None
            return web.json_response(
                {"error": {"message": "busy"}}, status=int(fault), headers=wait
            )
        if fault == "reset":
            request.transport.abort()
            return web.Response()

        raw = "prompt" in body
        prompt = str(body["prompt"] if raw else body["messages"][-1]["content"])
        switch = body.get("chat_template_kwargs", {}).get("enable_thinking", True)
        thinks = not prompt.rstrip().endswith("</think>") if raw else switch
        number = int(next(iter(re.findall(r"#(\d+)", prompt)), 0))
        said = self.script(number, thinks and body.get("reasoning_effort") != "none")
        fields = self._fields(said, raw)
        usage = {"prompt_tokens": 9, "completion_tokens": said.tokens}
        if self.shape == "hidden" and said.trace:
            spent = said.tokens - 5 * (said.final is not None)
            usage["completion_tokens_details"] = {"reasoning_tokens": spent}
        finish = "length" if said.final is None else "stop"

        def chunk(part, finish=None, holder="delta"):
            content = {"text": part.get("content", "")} if raw else {holder: part}
            choice = {"index": 0, "finish_reason": finish, **content}
            return {"id": "r", "created": 0, "model": body["model"], "choices": [choice]}

        if not body.get("stream"):
            whole = chunk({"role": "assistant", **fields}, finish, "message")
            return web.json_response(whole | {"usage": usage})
        events = [
            chunk({name: text[at : at + self.piece]})
            for name, text in fields.items()
            for at in range(0, len(text), self.piece)
        ]
        endings = {
            "error": [{"error": {"message": "engine died"}}, "[DONE]"],
            "abort": [chunk({}, "abort"), "[DONE]"],
            "short": [],
            "stall": [],
            "keep-alive": [],
            "broken": [],
        }
        counted = self.usage and body.get("stream_options", {}).get("include_usage")
        ending = [chunk({}, finish), *[{"choices": [], "usage": usage}] * bool(counted), "[DONE]"]
        return await self._stream(request, events + endings.get(fault, ending), fault)

    def _fields(self, said, raw):
        final = said.final or ""
        if not said.trace or self.shape == "hidden":
            return {"content": final}
        if self.shape in ("apart", "reasoning") and not raw:
            name = "reasoning" if self.shape == "reasoning" else "reasoning_content"
            return {name: said.trace, "content": final}
        opener = "<think>\n" if self.shape == "inline" else ""
        closer = "" if said.final is None else "\n</think>\n\n"
        return {"content": opener + said.trace + closer + final}

    async def _stream(self, request, events, fault):
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(request)
        await response.write(b": ping\n\n")
        for event in events:
            payload = event if isinstance(event, str) else json.dumps(event)
            await response.write(f"data: {payload}\n\n".encode())
            if self.pause:
                await asyncio.sleep(self.pause)
        if fault in ("stall", "linger"):
            await asyncio.sleep(60)
        while fault == "keep-alive":
            await response.write(b": ping\n\n")
            await asyncio.sleep(0.02)
        if fault == "broken":
            await response.write(b'data: {"choi')
            request.transport.abort()
        return response


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--port", type=int, required=True)
    parser.add_argument("--piece", type=int, default=1000)
    parser.add_argument("--pause", type=float, default=0)
    parser.add_argument("--size", type=int, default=8000)
    given = parser.parse_args()
    server = FakeServer(
        script=lambda number, thinks: seventy_percent(number, thinks, given.size),
        piece=given.piece,
        pause=given.pause,
        record=False,
    )
    options = {"backlog": 2048, "access_log": None, "print": None, "handler_cancellation": True}
    web.run_app(
        server.application(), host="127.0.0.1", port=given.port, shutdown_timeout=1, **options
    )
