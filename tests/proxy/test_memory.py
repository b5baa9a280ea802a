"""A request is freed as soon as it ends. The garbage collector would free it only much later."""

import asyncio
import gc
import time

import pytest
from aiohttp.test_utils import TestClient, TestServer

import thinkworth
from thinkworth.commands import serve as serve_command
from thinkworth.proxy.app import Proxy
from thinkworth.proxy.chat_request import ChatRequest
from thinkworth.thinking.transcript import Transcript


@pytest.fixture
def _no_collection():
    gc.collect()
    gc.disable()
    yield
    gc.enable()


def held():
    return sum(type(one) in (ChatRequest, Transcript) for one in gc.get_objects())


@pytest.mark.usefixtures("_no_collection")
@pytest.mark.parametrize(
    "options",
    [
        {"strategy": "confidence=0.99"},
        {"strategy": "budget=100"},
        {"strategy": "drafts=2", "holdout": 1},
        {"learn": "learned"},
    ],
    ids=str,
)
def test_a_request_leaves_no_reference_cycle(play, monkeypatch, options):
    async def ask_and_wait():
        async with TestClient(TestServer(Proxy(*started, None).application())) as client:
            before = held()
            for number in range(4):
                body = {"messages": [{"role": "user", "content": f"#{number}"}], "stream": True}
                async with client.post("/v1/chat/completions", json=body) as response:
                    await (response.read() if number else response.content.readany())
            deadline = time.monotonic() + 60
            while held() > before:
                assert time.monotonic() < deadline, "requests are still held"
                await asyncio.sleep(0.1)

    started = []
    monkeypatch.setattr(serve_command, "run_proxy", lambda *arguments: started.extend(arguments))
    thinkworth.serve(model="fake", base_url=play(pause=0.001).url, **options)
    asyncio.run(ask_and_wait())
