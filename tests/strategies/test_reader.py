"""What a client is shown while a strategy watches its reply, whatever becomes of side requests."""

import asyncio
from collections import defaultdict

import pytest
from msgspec.structs import replace

from tests.backends.test_probing import with_client
from tests.fake_server import error
from tests.playback_server import CUE, settling
from thinkworth.backends.growing_reply import Reader
from thinkworth.backends.prober import Prober
from thinkworth.backends.protocol import TransientError
from thinkworth.scorers.maths import MATHS
from thinkworth.strategies.live_context import LiveContext, Samples
from thinkworth.strategies.registry import parse_strategy
from thinkworth.thinking.modes import Overrides, resolve_mode
from thinkworth.thinking.stop_points import Spacing

WHOLE = settling(1)
NEVER, AT_ONCE = 3600, 0.001


def solve(server, spelling, hold=NEVER, bare=False, wrap=lambda client, _: client, **changes):
    shown = defaultdict(str)

    def show(field, text):
        shown[field] += text

    async def work(client, capabilities, request):
        def request_for(mode, _):
            settings = resolve_mode(mode, capabilities.modes, Overrides(), {})
            return replace(request, mode=settings, **{"max_tokens": 999, **changes})

        prober, reader = Prober(capabilities, Spacing(), MATHS), Reader(show, hold, bare)
        strategy, samples = parse_strategy(spelling), Samples(request_for)
        return await LiveContext(strategy, "", wrap(client, shown), prober, samples, reader).solve()

    return with_client(server, work), shown


@pytest.mark.parametrize("kind", ["vllm", "llama"])
def test_a_client_is_shown_nothing_that_a_stop_takes_back(play, kind):
    result, shown = solve(play(kind, shape="inline"), "confidence=0.99")
    assert shown == {"content": result.reply.text}
    assert shown["content"].endswith(f"count. {CUE}{{2}}\n</think>\n\nI would say \\boxed{{2}}.")
    assert (result.stopped_at, result.probes) == ("transition", 2)
    spent = result.reply.forced_at + result.probe_tokens + result.overshoot_tokens
    assert result.tokens == spent + 4  # The write-up has four words.
    assert result.reply.prompt_tokens == pytest.approx(2, abs=1)


@pytest.mark.parametrize(
    ("spelling", "start", "content"),
    [
        ("confidence=0.99", "\nStep 0", "I would say \\boxed{2}."),
        ("budget=120", "\nStep 0", "I would say \\boxed{2}."),
        ("vote=2", "Step 0", "It is \\boxed{2}."),
        ("confidence=1", "\nStep 0", "\n\nIt is \\boxed{2}."),
    ],
)
def test_a_trace_that_came_apart_is_shown_apart(play, spelling, start, content):
    _, shown = solve(play(), spelling)
    assert shown["reasoning_content"].startswith(start)
    assert shown["content"] == content
    assert "think>" not in shown["reasoning_content"]


@pytest.mark.parametrize(("bare", "content"), [(True, ""), (False, "I would say ")])
def test_a_bare_answer_goes_only_to_a_client_who_may_have_one(play, bare, content):
    _, shown = solve(play(), "confidence=0.99+skip_write_up", bare=bare)
    assert shown["content"].rstrip(".") == f"{content}\\boxed{{2}}"


@pytest.mark.parametrize("spelling", ["budget=100", "budget=100+skip_write_up", "confidence=0.99"])
@pytest.mark.parametrize("limit", [20, 100, 102, 123, 135])
def test_the_clients_limit_holds(play, spelling, limit):
    server = play(shape="inline")
    result, shown = solve(server, spelling, bare=True, max_tokens=limit)
    assert server.count(shown["content"]) <= limit
    assert result.reply.tokens <= limit
    assert (result.reply.finish_reason == "stop") == (result.answer is not None)


def test_a_stalled_probe_does_not_keep_the_reply_back(play):
    result, shown = solve(play(shape="inline", probe_pause=NEVER), "confidence=0.99", AT_ONCE)
    assert (shown["content"], result.stopped_at) == (WHOLE.text, None)


def test_failing_probes_and_counts_do_not_end_the_reply(play):
    def fault(body):
        return body["temperature"] == 0 and error(429, "busy")

    server = play(fault=fault, tokenize_fault=lambda: server.requests and error(500, "down"))
    result, shown = solve(server, "confidence=0.99+budget=200+skip_write_up", bare=True)
    assert (result.stopped_at, result.failed_probes) == ("budget", 4)
    assert shown["content"] == "I would say \\boxed{2}."


def test_after_one_stalled_count_and_one_slow_failure_no_more_are_waited_for(play):
    asked = []

    class Stalling:
        def __init__(self, client, _):
            self.client = client

        async def count(self, *_):
            asked.append("count")
            await asyncio.Future()

        async def generate(self, request, listen=None):
            if request.purpose == "reply":
                return await self.client.generate(request, listen)
            asked.append("probe")
            await asyncio.sleep(10 * AT_ONCE)
            raise TransientError("a probe took too long")

    server = play("llama", shape="inline", stall_at=200)
    result, _ = solve(server, "confidence=0.99+budget=190", AT_ONCE, wrap=Stalling)
    assert (sorted(asked), result.stopped_at, result.answer) == (["count", "probe"], "budget", "2")


def test_a_late_probe_stops_the_trace_after_what_was_shown(play):
    class Late:
        def __init__(self, client, shown):
            self.count, self.client, self.shown = client.count, client, shown

        async def generate(self, request, listen=None):
            while request.purpose == "probe" and "Step 3" not in self.shown["content"]:
                await asyncio.sleep(0.001)
            return await self.client.generate(request, listen)

    result, shown = solve(play(shape="inline", stall_at=220), "confidence=0.99", AT_ONCE, wrap=Late)
    assert shown["content"] == result.reply.text
    assert ("Step 3" in result.reply.text, result.stopped_at) == (True, "transition")


def test_an_uncapped_reply_is_continued_within_the_context(play):
    def fault(body):
        return body.get("max_tokens", 0) > 600 and error(400, "exceeds the maximum context length")

    server = play(fault=fault)
    result, _ = solve(server, "confidence=0.99", capped=False)
    assert ("max_tokens" in server.requests[0], result.answer) == (False, "2")
