"""Replies and counts that cannot be taken as they come."""

import pytest
from aiohttp import web

from tests.fake_server import Said, events
from tests.recorded import stored

ONE = ("--limit", 1, "--retries", 1)


def said(usage=None, finish="stop", **delta):
    delta = delta or {"content": "\\boxed{1}"}
    return {"choices": [{"delta": delta, "finish_reason": finish}], "usage": usage}


@pytest.mark.parametrize(
    ("usage", "tokens", "thinking"),
    [
        (
            {"completion_tokens": 10, "completion_tokens_details": {"reasoning_tokens": 900}},
            910,
            900,
        ),
        ({"completion_tokens": 10, "prompt_tokens": 20, "total_tokens": 930}, 910, 900),
        ({"completion_tokens": 910, "reasoning_tokens": 900}, 910, 900),
        ({"completion_tokens": 910, "reasoning_tokens": -5}, 910, None),
        ({"completion_tokens": -10}, None, None),
        ({"completion_tokens": 0}, None, None),
        ({"completion_tokens": 10**30}, None, None),
        ({"completion_tokens": 10**9}, None, None),
        ({"completion_tokens": "many"}, None, None),
    ],
)
def test_counts_are_completed_or_not_believed(serve, run, usage, tokens, thinking):
    result = run(serve(fault=lambda _: events(said(usage))), *ONE)
    (reply,) = stored()
    assert (result.row["mean_tokens"], reply.get("reasoning_tokens")) == (tokens, thinking)
    assert ("counts do not fit" in result.err) == (tokens is None)


def test_a_long_trace_with_a_count_of_its_answer_alone_is_not_believed(serve, run):
    reply = said({"completion_tokens": 10}, reasoning="Let me see. " * 300, content="\\boxed{1}")
    assert run(serve(fault=lambda _: events(reply)), *ONE).row["mean_tokens"] is None


@pytest.mark.parametrize("kind", ["vllm", "sglang", "llama"])
def test_thinking_tokens_are_the_same_with_and_without_a_parser(play, run, kind):
    for shape in ("apart", "inline"):
        run(play(kind, shape=shape), *ONE, out=shape)
    (parsed,), (plain,) = stored("apart"), stored("inline")
    assert parsed["reasoning_tokens"] == plain["reasoning_tokens"] == plain["tokens"] - 3


def test_a_400_inside_a_200_is_not_retried(serve, run):
    refusal = {"error": {"message": "this problem is bad", "code": 400}}
    server = serve(fault=lambda body: "#1:" in str(body) and events(refusal))
    result = run(server, "--limit", 2, "--concurrency", 1)
    assert (result.row["missing"], len(server.requests)) == (1, 2)


def test_a_connection_that_stays_open_after_done_costs_nothing(serve, run):
    server = serve(fault=lambda _: "linger")
    assert run(server, "--timeout", 5, *ONE).row["accuracy"] == len(server.requests) == 1


def test_a_repeating_trace_that_ollama_aborts_is_a_result(serve, run):
    loop = [said(finish=None, reasoning="Hm")] + [said(finish=None, reasoning="1")] * 31
    server = serve(listing={"owned_by": "library"}, fault=lambda _: events(*loop, "data: [DONE]"))
    row = run(server, *ONE).row
    assert (row["missing"], row["outcomes"]["unfinished"], len(server.requests)) == (0, 1, 1)


@pytest.mark.parametrize("piece", [10**5, 10**8])
def test_a_reply_far_past_the_cap_is_not_stored(serve, run, piece):
    server = serve(script=lambda *_: Said("", "x" * 30_000_000), piece=piece)
    result = run(server, "--max-tokens", 1000, *ONE)
    assert (result.row["missing"], len(server.requests)) == (1, 1)
    assert "far more" in result.err


@pytest.mark.parametrize("status", [200, 400])
def test_deep_json_is_a_missing_sample(serve, run, status):
    deep = '{"error":' * 100_000 + "1" + "}" * 100_000
    server = serve(fault=lambda _: web.json_response(text=deep, status=status))
    assert run(server, *ONE).row["missing"] == 1


def test_an_answer_in_both_fields_is_no_trace(serve, run):
    twice = said(reasoning="It is \\boxed{1}.", content="It is \\boxed{1}.")
    result = run(serve(fault=lambda _: events(twice)), "--mode", "short", "--limit", 5)
    assert (result.row["thought_share"], result.row["accuracy"]) == (0, 0.2)
    assert "STILL THINKS" not in result.err


def test_finished_replies_that_are_filed_whole_as_reasoning_are_called_out(serve, run):
    misfiled = said(reasoning="Let me see. It is \\boxed{1}.")
    result = run(serve(fault=lambda _: events(misfiled)), "--limit", 5)
    assert (result.row["accuracy"], "NEVER LEAVES ITS TRACE" in result.err) == (0, True)
