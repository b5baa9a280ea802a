"""Requests that a strategy solves. Each gets the reply that it asked for."""

import json
import os
import subprocess
from pathlib import Path

import openai
import pytest
from aiohttp import web

from tests.playback_server import LOOPING, PlaybackServer, Played, settling, words
from tests.processes import wait_for
from tests.proxy.clients import (
    QUESTION,
    TOOLS,
    chat,
    fetch,
    is_probe,
    metric,
    metrics,
    proxy_client,
    streamed,
)

SYSTEM = {"role": "system", "content": "Show your work."}
OWN_STRATEGY = """
async def only_when_asked(context):
    trace = context.think()
    if "briefly" in context.problem and await trace.next_point():
        return await trace.stop(await trace.probe())
    if "crash" in context.problem:
        raise KeyError(context.problem)
    return await trace.finish()
"""
OWN_ROUTE = """
from thinkworth import Requirements, Strategy
from thinkworth.strategies.protocol import Route

class ByLength(Strategy):
    requires = Requirements({"short": 1, "long": 1})
    routes_slowly = True

    def route(self, problem):
        if "crash" in problem:
            raise KeyError(problem)
        return Route("short")

    async def __call__(self, context): ...
"""
OWN_SCORER = """
import thinkworth

class ReadsNothing(thinkworth.Scorer):
    answer_format = "Answer: {answer}"

    def score(self, answer, problem):
        return 0
"""


@pytest.fixture(scope="module")
def _stopping():
    server = PlaybackServer.like("vllm").start()
    with proxy_client(server.url, "--strategy", "confidence=0.99") as client:
        yield server, client
    server.stop()


@pytest.fixture
def upstream(_stopping):
    server, _ = _stopping
    wait_for(lambda: server.open == 0)
    server.requests.clear()
    server.fault, server.plays, server.pause = None, settling, 0
    server.generated = server.cancelled = 0
    return server


@pytest.fixture
def client(_stopping, upstream):
    return _stopping[1]


def user(text):
    return {"role": "user", "content": text}


def content(reply):
    return reply.choices[0].message.content.strip()


@pytest.mark.parametrize("number", [0, 3])
def test_a_stop_ends_the_thinking_and_not_the_reply(client, upstream, number):
    turns = [SYSTEM, user("Hallo"), {"role": "assistant", "content": "Ja?"}]
    turns.append(user(QUESTION.format(number)))
    stops = metric(client, "thinkworth_stops_total")
    headers, reply = chat(client, turns)
    assert headers["X-Thinkworth-Stop"] == reply.thinkworth["stop"] == "confidence"
    assert content(reply) == f"I would say \\boxed{{{number + 1}}}."
    assert reply.choices[0].message.reasoning_content.count("Step") == number + 1
    assert SYSTEM["content"] in upstream.requests[-1]["prompt"]

    chunks = list(chat(client, turns, stream=True, stream_options={"include_usage": True})[1])
    for field in ("content", "reasoning_content"):
        assert streamed(chunks, field) == getattr(reply.choices[0].message, field)
    assert chunks[0].choices[0].delta.role == "assistant"
    assert (chunks[-2].thinkworth["stop"], chunks[-2].choices[0].finish_reason) == (
        "confidence",
        "stop",
    )
    assert chunks[-1].usage.completion_tokens == reply.usage.completion_tokens
    assert metric(client, "thinkworth_stops_total") - stops == 2


def test_usage_counts_the_prompt_once_and_only_the_reply_that_was_sent(client, upstream):
    _, plain = chat(client, QUESTION.format(3), extra_headers={"X-Thinkworth-Mode": "long"})
    upstream.pause = 0.001  # The first request is then cancelled, and never tells its usage.
    _, reply = chat(client, QUESTION.format(3))
    message = reply.choices[0].message
    assert reply.usage.prompt_tokens == pytest.approx(plain.usage.prompt_tokens, abs=1)
    sent = len(words(message.reasoning_content)) + len(words(message.content))
    assert reply.usage.completion_tokens == pytest.approx(sent, abs=10)
    assert (reply.thinkworth["probes"], reply.thinkworth["probe_tokens"]) == (4, 4 * 3)


@pytest.mark.parametrize("limit", [20, 232, 236, 245])
def test_the_clients_limit_holds(client, limit):
    cuts = metric(client, "thinkworth_cuts_total")
    _, reply = chat(client, QUESTION.format(3), max_tokens=limit)
    is_cut = reply.choices[0].finish_reason == "length"
    assert reply.usage.completion_tokens <= limit
    assert is_cut != content(reply).endswith("\\boxed{4}.")
    assert metric(client, "thinkworth_cuts_total") - cuts == is_cut


def test_a_clients_fields_reach_its_reply_and_never_a_probe_or_another_client(client, upstream):
    fields = {"logit_bias": {"7": 5}, "frequency_penalty": 1, "temperature": 0.1, "user": "a"}
    chat(client, QUESTION.format(0), tools=[], tool_choice="none", **fields)
    first, probe, write_up = upstream.requests
    assert fields.items() <= first.items()
    assert fields.items() <= write_up.items()
    assert (probe.keys() & fields.keys(), probe["temperature"]) == ({"temperature"}, 0)
    assert ["priority" in body for body in upstream.requests] == [False, True, False]
    assert not first.keys() & {"tools", "tool_choice", "max_tokens"}

    refusal = {"error": {"message": "top_k must be -1 or at least 1"}}
    upstream.fault = lambda body: body.get("top_k") == -5 and web.json_response(refusal, status=400)
    with pytest.raises(openai.BadRequestError, match="top_k"):
        chat(client, QUESTION.format(0), extra_body={"top_k": -5})
    chat(client, QUESTION.format(0))
    assert "top_k" in upstream.requests[-1]


def test_a_fall_back_is_the_clients_own_request(client, upstream):
    counted = 'thinkworth_fallbacks_total{reason="tools"}'
    before = metrics(client)[counted]
    headers, reply = chat(client, QUESTION.format(1), tools=TOOLS)
    (body,) = upstream.requests
    assert (headers["X-Thinkworth-Fallback"], headers["X-Thinkworth-Mode"]) == ("tools", "long")
    assert content(reply) == "It is \\boxed{2}."
    assert body.keys() <= {
        "model",
        "messages",
        "tools",
        "chat_template_kwargs",
        "skip_special_tokens",
    }
    assert metrics(client)[counted] - before == 1


def test_probes_that_fail_leave_the_reply_whole(client, upstream):
    failed = 'thinkworth_fallbacks_total{reason="probe_failed"}'
    before = metrics(client)[failed]
    upstream.fault = lambda body: is_probe(body) and web.Response(status=500)
    headers, reply = chat(client, QUESTION.format(1))
    assert (headers["X-Thinkworth-Stop"], content(reply)) == ("none", "It is \\boxed{2}.")
    assert metrics(client)[failed] - before == sum(map(is_probe, upstream.requests)) > 0


def test_a_bare_box_goes_only_to_a_request_that_asks_for_one(play):
    with proxy_client(play().url, "--strategy", "confidence=0.99+skip_write_up") as client:
        asking = QUESTION.format(1) + " Put the answer within \\boxed{}."
        assert content(chat(client, asking)[1]) == "\\boxed{2}"
        assert content(chat(client, QUESTION.format(1))[1]) == "I would say \\boxed{2}."


@pytest.mark.parametrize(("strategy", "replies"), [("drafts=2", 2), ("vote=3", 3)])
def test_the_replies_that_were_not_sent_count_apart_from_usage(play, strategy, replies):
    server = play("llama")
    with proxy_client(server.url, "--strategy", strategy) as client:
        _, reply = chat(client, QUESTION.format(1))
        assert content(reply) == "It is \\boxed{2}."
        assert reply.usage.completion_tokens * replies == server.generated
        assert reply.thinkworth["generated_tokens"] == server.generated
        assert metric(client, "thinkworth_completion_tokens_total") == server.generated


def test_the_long_reply_after_drafts_is_streamed_as_it_is_written(play):
    server = play(plays=lambda _: Played(settling(0).tokens, None, "No idea."), stall_at=50)
    with proxy_client(server.url, "--strategy", "drafts=2") as client:
        _, chunks = chat(client, QUESTION.format(0), stream=True, timeout=120)
        assert any(streamed([chunk], "reasoning_content") for chunk in chunks)


@pytest.mark.parametrize("has_own_budget", [True, False])
def test_a_budget_holds_for_tools_too_where_the_server_has_one(play, has_own_budget):
    def fault(body):
        return "thinking_token_budget" in body and not has_own_budget and web.Response(status=400)

    server = play(fault=fault)
    with proxy_client(server.url, "--strategy", "budget=100") as client:
        headers, reply = chat(client, QUESTION.format(1))
        assert (headers["X-Thinkworth-Stop"], content(reply)[:11]) == ("budget", "I would say")
        assert chat(client, QUESTION.format(1), max_tokens=20)[1].usage.completion_tokens == 20
        chat(client, QUESTION.format(1), tools=TOOLS)
    assert server.requests[-1].get("thinking_token_budget") == (100 if has_own_budget else None)


def test_a_budgets_probe_and_counts_may_fail_without_ending_the_stream(play):
    class DropsCounts(PlaybackServer):
        async def _tokenize(self, request):
            if "messages" not in await request.json():
                request.transport.abort()
            return await super()._tokenize(request)

    server = DropsCounts.like(
        "vllm", fault=lambda body: is_probe(body) and web.Response(status=429)
    )
    server.start()
    with proxy_client(server.url, "--strategy", "budget=100+skip_write_up") as client:
        chunks = list(chat(client, "#0, in \\boxed{}", stream=True)[1])
    server.stop()
    assert any(map(is_probe, server.requests))
    assert (streamed(chunks), chunks[-1].thinkworth["stop"]) == (
        "I would say \\boxed{1}.",
        "budget",
    )


def test_a_mode_from_a_file_keeps_the_clients_turns(play):
    Path("modes.toml").write_text('[terse]\nsystem = "Think in notes."\ntemperature = 0.3\n')
    server, question = play(), user(QUESTION.format(1))
    with proxy_client(server.url, "--strategy", "terse", "--modes", "modes.toml") as client:
        chat(client, [SYSTEM, question])
    system = {"role": "system", "content": "Think in notes.\n\nShow your work."}
    assert server.requests[-1]["messages"] == [system, question]
    assert server.requests[-1]["temperature"] == 0.3


def test_a_users_own_strategy_sees_the_problem_and_cannot_fail_a_request(play):
    Path("mine.py").write_text(OWN_STRATEGY)
    with proxy_client(play().url, "--strategy", "mine:only_when_asked") as client:
        replies = [chat(client, f"#0, {how}") for how in ("briefly", "at length", "crash")]
    assert [headers.get("X-Thinkworth-Stop") for headers, _ in replies[:2]] == [
        "confidence",
        "none",
    ]
    assert replies[2][0]["X-Thinkworth-Fallback"] == "error"
    assert all("\\boxed{1}" in content(reply) for _, reply in replies)


def test_drafts_are_read_by_the_users_scorer(play):
    Path("mine.py").write_text(OWN_SCORER)
    server = play()
    flags = ("--strategy", "drafts=2", "--scorer", "mine:ReadsNothing")
    with proxy_client(server.url, *flags) as client:
        assert chat(client, QUESTION.format(1))[0]["X-Thinkworth-Mode"] == "long"


def test_a_held_out_request_draws_what_its_strategy_still_needs(play):
    with proxy_client(play().url, "--strategy", "short", "--holdout", 1) as client:
        for number in range(3):
            assert chat(client, QUESTION.format(number))[0]["X-Thinkworth-Mode"] == "long"
        wait_for(lambda: metric(client, "thinkworth_holdouts_total") == 3)
        assert metrics(client)['thinkworth_holdouts_total{answer="same"}'] == 1


def test_held_out_requests_run_to_the_end_and_are_compared(play):
    def plays(number):
        wrong = settling(number + 4).probe
        return Played(settling(number).tokens, wrong) if number == 0 else settling(number)

    server = play(plays=plays)
    with proxy_client(server.url, "--strategy", "confidence=0.99", "--holdout", 1) as client:
        server.generated = 0
        server.fault = lambda body: (
            is_probe(body) and "#3" in body["prompt"] and web.Response(status=400)
        )
        for number in range(4):
            headers, reply = chat(client, QUESTION.format(number))
            assert headers["X-Thinkworth-Fallback"] == "holdout"
            assert content(reply) == f"It is \\boxed{{{number + 1}}}."
        wait_for(lambda: metric(client, "thinkworth_holdouts_total") == 4)
        counts = metrics(client)
        assert metric(client, "thinkworth_completion_tokens_total") == server.generated
    assert counts['thinkworth_holdouts_total{answer="differs"}'] == 2  # One is unknown.
    extra = counts['thinkworth_completion_tokens_total{mode="holdout"}']
    assert counts["thinkworth_tokens_saved"] == -extra < 0


def test_a_tuned_folder_is_served_as_it_was_measured(play, run, cli):
    server = play()
    server.listing = server.listing | {"root": "/weights/a"}
    run(server, "--probes", "--temperature", 0.1, "--max-tokens", 900)
    saved = cli("tune", "run", "--max-changed", 0.3, "--out", "tuned", "--json").json["chosen"][
        "saved"
    ]
    with proxy_client(server.url, "--strategy", "tuned") as client:
        server.requests.clear()
        headers, reply = chat(client, "Wie geht es weiter? #33")
        assert headers["X-Thinkworth-Stop"] != "none"
        assert server.requests[0]["messages"] == [user("Wie geht es weiter? #33")]
        assert server.requests[0]["temperature"] == 0.1
        assert server.requests[0]["max_tokens"] <= 900
        generated = metric(client, "thinkworth_completion_tokens_total")
        baseline = (generated - reply.thinkworth["overshoot_tokens"]) / (1 - saved)
        assert metric(client, "thinkworth_tokens_saved") == pytest.approx(baseline - generated)

        server.listing = server.listing | {"root": "/weights/b"}
        fetch(client, "/ready")
        assert chat(client, QUESTION.format(1))[0]["X-Thinkworth-Fallback"] == "server"

    command = ("serve", "--strategy", "tuned", "--base-url", server.url, "--port", 0)
    assert "/weights/b" in cli(*command, "--model", "fake").error
    assert "--same-weights" in cli(*command, "--model", "other").error
    assert "gap" in cli(*command, "--model", "fake", "--probe-gap", 7).error


@pytest.mark.parametrize(
    "strategy",
    [
        {"name": "mode", "settings": {"mode": "long"}},
        {"name": "early_exit", "settings": {"budget": 3000}},
        {"name": "drafts", "settings": {"count": 2}},
    ],
    ids=lambda strategy: strategy["name"],
)
def test_any_tuned_folder_ends_a_trace_that_loops(play, run, cli, strategy):
    server, saved = play(), Path("tuned/strategy.json")
    run(server, "--probes")
    cli("tune", "run", "--max-changed", 0.3, "--out", "tuned")
    saved.write_text(json.dumps(json.loads(saved.read_text()) | {"strategy": strategy}))
    server.plays = lambda _: Played(LOOPING.tokens, LOOPING.probe, short="No idea.")
    with proxy_client(server.url, "--strategy", "tuned") as client:
        chunks = list(chat(client, QUESTION.format(0), stream=True)[1])
    assert (streamed(chunks), chunks[-1].thinkworth["stop"]) == ("I would say \\boxed{1}.", "loop")


def test_keys_and_prompts_that_an_upstream_quotes_reach_no_log_and_no_other_party(play):
    def quote(body):
        return web.json_response({"error": {"message": f"bad: {body['messages']}"}}, status=400)

    server = play(key="upper-secret")
    for environment in ({"THINKWORTH_API_KEY": "upper-secret"}, {}):
        server.key, server.fault = "upper-secret", None
        options = {"env": os.environ | environment, "stderr": subprocess.PIPE, "text": True}
        with proxy_client(server.url, "--strategy", "confidence=0.9", **options) as client:
            good = client.with_options(api_key="upper-secret")
            chat(good, QUESTION.format(1))
            server.fault = lambda body: "messages" in body and quote(body)
            with pytest.raises(openai.BadRequestError, match="confidential"):
                chat(good, "A confidential question")
            server.key = "changed"
            for extra in ({}, {"tools": TOOLS}):
                with pytest.raises(openai.AuthenticationError) as caught:
                    chat(client.with_options(api_key="client-secret"), "Hello", **extra)
                assert "upper-secret" not in caught.value.response.text
            client.process.terminate()
            log = client.process.communicate()[1]
        assert "failed on a request" in log
        assert "secret" not in log
        assert "confidential" not in log


def test_a_watched_request_that_cannot_be_examined_counts_as_changed(play):
    Path("mine.py").write_text(OWN_STRATEGY)
    with proxy_client(play().url, "--strategy", "mine:only_when_asked", "--holdout", 1) as client:
        assert content(chat(client, "#0, crash")[1]) == "It is \\boxed{1}."
        wait_for(lambda: metric(client, "thinkworth_holdouts_total") == 1)
        assert metrics(client)['thinkworth_holdouts_total{answer="differs"}'] == 1


def test_a_client_that_stops_reading_does_not_hold_up_what_is_watched(play):
    flood = Played(["<think>\n", *["x" * 500 + " "] * 30_000, "</think>\n\n", "\\boxed{1}"], None)
    server = play(plays=lambda number: settling(number) if number else flood)
    with proxy_client(server.url, "--strategy", "short", "--holdout", 1) as client:
        _, unread = chat(client, QUESTION.format(0), stream=True, max_tokens=10**6)
        chat(client, QUESTION.format(1))
        wait_for(lambda: metric(client, "thinkworth_holdouts_total") == 2)
        unread.close()


def test_a_failure_after_the_stream_has_begun_is_an_error_and_not_a_short_reply(client, upstream):
    def fault(body):
        return body.get("prompt", "").endswith("</think>\n\n") and web.Response(status=400)

    upstream.fault = fault
    with pytest.raises(openai.APIError):
        list(chat(client, QUESTION.format(1), stream=True)[1])


def test_a_probe_that_takes_too_long_has_failed_and_the_reply_is_whole(play):
    server = play("llama")
    with proxy_client(
        server.url, "--strategy", "confidence=0.99", "--probe-timeout", 0.2
    ) as client:
        server.probe_pause = 3000
        headers, reply = chat(client, QUESTION.format(1))
    assert (headers["X-Thinkworth-Stop"], content(reply)) == ("none", "It is \\boxed{2}.")


def test_a_route_that_fails_gives_the_request_to_the_baseline(play):
    Path("mine.py").write_text(OWN_ROUTE)
    with proxy_client(play().url, "--strategy", "mine:ByLength") as client:
        routed, failed = (chat(client, question)[0] for question in ("#1", "#1, crash"))
    assert (routed["X-Thinkworth-Mode"], failed["X-Thinkworth-Mode"]) == ("short", "long")
    assert failed["X-Thinkworth-Fallback"] == "error"


def test_a_developers_turn_is_a_system_turn_where_the_proxy_renders_the_prompt(client, upstream):
    chat(client, [SYSTEM | {"role": "developer"}, user(QUESTION.format(0))])
    assert upstream.requests[-1]["prompt"].startswith("<|system|>Show your work.")
