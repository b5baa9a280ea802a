"""The CPU and the memory that the proxy takes, on Linux.

    python -m benchmarks.proxy_cost [streams] [requests] [memory] [--against SRC]

streams   CPU for each token of a paced stream, beside a bare aiohttp relay
requests  CPU for each short request that is not probed: one that a switcher passes through, and
          one under early exit whose trace has no place to probe
memory    resident memory over 20,000 distinct requests, under --learn and under early exit

CPU is the process's own user and system time, and contenders take turns. SRC is the `src` folder of
another version, to compare with.
"""

import argparse
import asyncio
import contextlib
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import aiohttp
from aiohttp import web

from tests.playback_server import PlaybackServer, Played, settling, words
from tests.processes import THINKWORTH, serving
from tests.recorded import learnable, make_run

THIS = [sys.executable, "-m", "benchmarks.proxy_cost"]
STREAMS, SECONDS_A_TOKEN = 16, 0.01
SENTENCE = "Step {0} adds {1} to what we had, and so the total is now {2}. "
TRACE = "".join(
    SENTENCE.format(step, step * 3, step**2) + ("Wait, check. " if step % 10 == 9 else "")
    for step in range(60)
)
LONG_REPLY = Played(
    words(f"<think>\n{TRACE}\n</think>\n\nIt is \\boxed{{1}}."),
    lambda *_: settling(0).probe(0, True),  # No probe is confident, so every token is watched.
)
UNPROBED_REPLY = Played(
    words("<think>\nThat is one.\n</think>\n\nIt is \\boxed{1}."), LONG_REPLY.probe
)
STOPPING = ("--strategy", "confidence=0.99")


def bare_relay(upstream):
    async def relay(request):
        url, body = f"{upstream}/chat/completions", await request.read()
        headers = {"Content-Type": "application/json"}
        async with request.app["session"].post(url, data=body, headers=headers) as reply:
            response = web.StreamResponse(headers={"Content-Type": reply.content_type})
            await response.prepare(request)
            async for data in reply.content.iter_any():
                await response.write(data)
            return response

    async def session(app):
        async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as app["session"]:
            yield

    async def health(_):
        return web.Response(text="ok")

    app = web.Application()
    app.add_routes([web.post("/v1/chat/completions", relay), web.get("/health", health)])
    app.cleanup_ctx.append(session)
    return app


def cpu_seconds(process):
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def megabytes(process):
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(re.search(r"VmRSS:\s*(\d+)", status)[1]) / 1024


@contextlib.contextmanager
def proxy(upstream, *flags, environment=None):
    command = [*THINKWORTH, "serve", "--model", "fake", "--base-url", upstream, *flags]
    with serving(command, "/health", stderr=subprocess.DEVNULL, env=environment) as started:
        yield started


async def ask(url, numbers, *, streams, at_once):
    """Each request has its own question, user and metadata."""

    async def work(session):
        for number in numbers:
            body = {
                "model": "fake",
                "messages": [
                    {
                        "role": "user",
                        "content": f"Problem #{number}: what is a hard sum like {number} + 1?",
                    }
                ],
                "stream": streams,
                "user": f"user-{number}",
                "metadata": {"trace": f"{number:032x}"},
            }
            async with session.post(f"{url}/chat/completions", json=body) as response:
                assert b"boxed" in await response.read()

    async with aiohttp.ClientSession() as session:
        await asyncio.gather(*(work(session) for _ in range(at_once)))
        # The probing of watched requests is part of their cost.
        while await _is_probing(session, url):
            await asyncio.sleep(0.2)


async def _is_probing(session, url):
    async with session.get(url.replace("/v1", "/metrics")) as response:
        text = await response.text()
    counts = re.findall(r'(?m)^thinkworth_(?:watched_total|fallbacks_total.*"holdout"}) (.*)', text)
    return len(set(counts)) > 1


def compare(contenders, rounds, count, units, unit, **options):
    """Print each contender's CPU for one of the ``units`` that ``count`` requests amount to."""
    before = {name: cpu_seconds(process) for name, (process, _) in contenders.items()}
    for _ in range(rounds):
        for _, url in contenders.values():
            asyncio.run(ask(url, iter(range(count)), **options))
    spent = {name: cpu_seconds(process) - before[name] for name, (process, _) in contenders.items()}
    for name, total in spent.items():
        seconds = total / rounds / units
        print(
            f"  {name}: {seconds * 1e6:,.0f} µs a {unit}, {total / spent['bare relay']:.2f} times "
            f"the bare relay, so {1 / seconds:,.0f} {unit}s a second"
        )


def streams(folder, other):
    with contextlib.ExitStack() as stack:
        start = stack.enter_context
        _, upstream = start(serving([*THIS, "--play", "long"]))
        contenders = {
            "bare relay": start(serving([*THIS, "--relay", upstream], "/health")),
            "passed through": start(proxy(upstream, "--strategy", "long")),
            "probed live": start(proxy(upstream, *STOPPING)),
            "watched by --learn": start(
                proxy(upstream, "--learn", folder / "learned", "--watch-concurrency", 8)
            ),
        }
        if other:
            contenders |= {
                "passed through, other": start(
                    proxy(upstream, "--strategy", "long", environment=other)
                ),
                "probed live, other": start(proxy(upstream, *STOPPING, environment=other)),
            }
        print(f"{STREAMS} streams of {len(LONG_REPLY.tokens):,} tokens:")
        tokens = STREAMS * len(LONG_REPLY.tokens)
        compare(contenders, 3, STREAMS, tokens, "token", streams=True, at_once=STREAMS)


def requests(folder, other):
    run = make_run(folder / "run", learnable(range(300)))
    command = [*THINKWORTH, "train", run, "--out", folder / "switcher"]
    subprocess.run(command, check=True, capture_output=True)
    switching = ("--switcher", folder / "switcher", "--threshold=-99")
    with contextlib.ExitStack() as stack:
        start = stack.enter_context
        _, upstream = start(serving([*THIS, "--play", "unprobed"]))
        contenders = {"bare relay": start(serving([*THIS, "--relay", upstream], "/health"))}
        for name, environment in ({"this": None} | ({"other": other} if other else {})).items():
            for strategy, options in (("switcher", switching), ("early exit", STOPPING)):
                started = start(proxy(upstream, *options, environment=environment))
                contenders[f"{strategy}, {name}"] = started
        for is_streamed in (False, True):
            print(f"short requests, stream={is_streamed}:")
            compare(contenders, 30, 100, 100, "request", streams=is_streamed, at_once=4)


def memory(folder, _):
    for flags in (("--learn", folder / "flat"), STOPPING):
        with (
            serving([*THIS, "--play", "short"]) as (_, upstream),
            proxy(upstream, *flags) as (process, url),
        ):
            print(f"{flags[0]}:")
            for start in range(0, 20_000, 4000):
                asyncio.run(ask(url, iter(range(start, start + 4000)), streams=True, at_once=16))
                print(f"  after {start + 4000:,} requests: {megabytes(process):.1f} MB")


def short_reply(number):
    """Its one probe is confident and right."""
    text = f"<think>\nIt may be {number}. Wait, {'check it again, ' * 8}\n</think>\n\n"
    pieces = ["{", str(number), "}\n", "</think>"]
    return Played(words(f"{text}It is \\boxed{{{number}}}."), lambda *_: (pieces, [-1e-9] * 4))


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("parts", nargs="*", default=["streams", "requests", "memory"])
    parser.add_argument("--against")
    for flag, kind in (("--relay", str), ("--play", str), ("--port", int)):
        parser.add_argument(flag, type=kind, help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.port:
        replies = {"long": lambda _: LONG_REPLY, "unprobed": lambda _: UNPROBED_REPLY}
        plays, pause = replies.get(given.play, short_reply), 0
        if given.play == "long":
            pause = SECONDS_A_TOKEN
        server = PlaybackServer.like("vllm", pause=pause, plays=plays, record=False)
        app = bare_relay(given.relay) if given.relay else server.application()
        options = {"access_log": None, "print": None, "handler_cancellation": True}
        web.run_app(app, host="127.0.0.1", port=given.port, **options)
        return
    other = os.environ | {"PYTHONPATH": given.against} if given.against else None
    with tempfile.TemporaryDirectory() as scratch:
        for part in given.parts:
            {"streams": streams, "requests": requests, "memory": memory}[part](Path(scratch), other)


if __name__ == "__main__":
    main()
