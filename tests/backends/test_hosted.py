"""Hosted services, as their docs describe them."""

import json
from pathlib import Path

import pytest

from tests.fake_server import error
from thinkworth.backends.http import dialects


@pytest.fixture
def hosted(serve, monkeypatch):
    """A fake server on loopback that is taken for a service."""

    def start(host, **settings):
        monkeypatch.setitem(dialects.BY_HOST, "127.0.0.1", dialects.BY_HOST[host])
        return serve(**settings)

    return start


def sent(mode):
    return json.loads(Path("run/manifest.json").read_text())["generation"]["sent"][mode][-1]


@pytest.mark.parametrize(
    ("refused", "least"), [(["none"], "minimal"), (["none", "minimal"], "low")]
)
def test_openais_short_mode_is_the_least_effort_that_the_model_takes(hosted, run, refused, least):
    def fault(body):
        if (effort := body.get("reasoning_effort")) in refused:
            return error(400, f"Unsupported value: 'reasoning_effort' does not support '{effort}'")
        return None

    result = run(hosted("api.openai.com", fault=fault, shape="hidden"), "--mode", "both")
    assert result.status == 0, result.err
    assert (sent("short")["reasoning_effort"], sent("long")["reasoning_effort"]) == (
        least,
        "medium",
    )


def test_one_modes_refusal_leaves_the_others_sampling(hosted, run):
    def fault(body):
        refuses = body["reasoning_effort"] != "none" and "temperature" in body
        return refuses and error(400, "Unsupported parameter: 'temperature'")

    server = hosted("api.openai.com", fault=fault)
    assert run(server, "--mode", "long,short", "--concurrency", 1).status == 0
    shorts = [body for body in server.requests if body["reasoning_effort"] == "none"]
    assert [body["temperature"] for body in shorts] == [0.6] * 20
    assert ("temperature" in sent("short"), "temperature" in sent("long")) == (True, False)


def test_what_deepseek_ignores_while_thinking_is_not_recorded_as_used(hosted, run):
    run(hosted("api.deepseek.com"), "--mode", "both", "--limit", 1)
    assert (sent("short")["temperature"], sent("short")["seeded"]) == (0.6, True)
    assert ("temperature" in sent("long"), sent("long")["seeded"]) == (False, False)


def test_openrouter_must_use_the_sampling_that_it_lists(serve, run):
    server = serve(listing={"supported_parameters": ["reasoning", "temperature", "seed"]})
    run(server, "--limit", 1)
    (body,) = server.requests
    assert body["provider"] == {"require_parameters": True}
    assert body.keys() & {"temperature", "top_p", "top_k", "min_p"} == {"temperature"}


def test_a_moderated_problem_is_missing_and_the_run_goes_on(serve, run):
    def fault(body):
        flagged = "#3:" in body["messages"][0]["content"]
        return flagged and error(403, "This model requires moderation. Your input was flagged")

    result = run(serve(listing={"supported_parameters": ["reasoning"]}, fault=fault))
    assert (result.status, result.row["missing"], result.row["samples"]) == (1, 1, 19)


def test_a_model_that_must_reason_has_no_short_mode(serve, run):
    reasoning = {"mandatory": True, "supported_efforts": ["low", "high"]}
    server = serve(listing={"reasoning": reasoning})
    assert "it can do long, low, high" in run(server, "--mode", "both").error
    assert not server.requests


def test_top_p_gives_way_where_a_server_takes_only_one_of_the_two(serve, run):
    def fault(body):
        refusal = "`temperature` and `top_p` cannot both be specified for this model."
        return {"temperature", "top_p"} <= body.keys() and error(400, refusal)

    assert run(serve(fault=fault), "--limit", 3).row["missing"] == 0
    assert ("temperature" in sent("long"), "top_p" in sent("long")) == (True, False)


@pytest.mark.parametrize(
    "host", ["api.groq.com", "generativelanguage.googleapis.com", "api.anthropic.com"]
)
def test_a_service_that_cannot_be_probed_is_refused_before_any_trace(hosted, run, host):
    server = hosted(host)
    assert "continue a trace" in run(server, "--probes").error
    assert not server.requests


def test_groqs_short_mode_is_no_effort(hosted, run):
    run(hosted("api.groq.com"), "--mode", "short", "--family", "qwen3", "--limit", 1)
    assert sent("short")["reasoning_effort"] == "none"
