"""What each kind of server states about itself, and the limits that it has."""

import json
from pathlib import Path

import pytest

from tests.fake_server import Said, error
from tests.playback_server import TEMPLATE
from tests.recorded import stored


def generation():
    return json.loads(Path("run/manifest.json").read_text())["generation"]


@pytest.mark.parametrize("owner", ["vllm", "sglang"])
def test_a_cap_above_a_stated_context_stops_before_any_request(serve, run, owner):
    server = serve(listing={"owned_by": owner, "max_model_len": 512})
    fits = run(server).error.partition("lower --max-tokens to ")[2].partition(",")[0]
    assert (server.requests, 400 < int(fits) < 512) == ([], True)
    assert run(server, "--max-tokens", fits).status == 0


@pytest.mark.parametrize(
    "message",
    [
        "max_tokens=32768 cannot be greater than max_model_len=512. Please request fewer tokens.",
        "max_completion_tokens is too large: 32768.This model supports at most 512 tokens.",
    ],
)
def test_so_does_a_refusal_of_the_cap(serve, run, message):
    server = serve(fault=lambda _: error(400, message))
    assert "lower --max-tokens to 4" in run(server, "--concurrency", 1).error
    assert len(server.requests) <= 2


def test_a_reply_that_the_context_cut_does_not_blame_the_cap(serve, run):
    server = serve(script=lambda *_: Said("Hm. " * 300, None, 300))
    assert "context" in run(server, "--max-tokens", 500).err
    assert "context" not in run(server, "--max-tokens", 300, out="capped").err


def test_no_seed_is_sent_on_request(serve, run):
    server = serve()
    run(server, "--no-seed", "--limit", 2)
    assert [body.get("seed") for body in server.requests] == [None, None]
    assert not generation()["sent"]["long"][0]["seeded"]


def test_slots_that_share_a_full_context_are_asked_for_fewer_at_once(serve, run):
    server = serve(
        routes={"/props": {"chat_template": TEMPLATE, "total_slots": 8}},
        fault=lambda _: server.open > 2 and error(500, "Context size has been exceeded."),
        pause=0.002,
    )
    result = run(server, "--retries", 0)
    assert (result.status, result.row["accuracy"]) == (0, 0.7)
    assert "at once" in result.err


def test_llama_servers_router_is_asked_about_the_model(serve, run):
    props = {"chat_template": TEMPLATE, "model_path": "a.gguf"}
    routes = {"/props": {"role": "router"}, "/props?model=fake": props}
    assert "family hybrid" in run(serve(routes=routes), "--limit", 1).err
    assert generation()["checkpoint"] == {"file": "a.gguf"}


@pytest.mark.parametrize("route", ["/model_info", "/get_model_info"])
def test_sglang_tells_its_checkpoint_on_either_route(serve, run, route):
    run(serve(listing={"owned_by": "sglang"}, routes={route: {"model_path": "a"}}), "--limit", 1)
    assert generation()["checkpoint"] == {"path": "a"}


def test_ollamas_digest_tells_other_weights(serve, run):
    def ollama(digest):
        loaded = {"name": "fake:latest", "digest": digest, "context_length": 10**6}
        return serve(listing={"owned_by": "library"}, routes={"/api/ps": {"models": [loaded]}})

    run(ollama("aaa"), "--limit", 1)
    assert "digest is 'bbb', not 'aaa'" in run(ollama("bbb")).error


def test_ollama_gets_one_request_at_a_time(serve, run):
    seen = []
    server = serve(listing={"owned_by": "library"}, fault=lambda _: seen.append(server.open))
    run(server)
    assert seen == [1] * 20


def test_transformers_serve_is_told_to_sample_and_gets_no_token_ids(serve, run, tokenizer):
    server = serve(listing={"status": {"value": "loaded"}})
    assert run(server, "--mode", "short", "--limit", 1, "--tokenizer", tokenizer).status == 0
    (body,) = server.requests
    assert json.loads(body["generation_config"])["do_sample"]
    assert body["prompt"].startswith("Problem")


def test_its_message_for_a_wrong_model_stops_the_run(serve, run):
    server = serve(fault=lambda _: error(400, "Server is pinned to 'other'; requested 'fake'."))
    assert "pinned" in run(server, "--concurrency", 1).error
    assert len(server.requests) == 1


@pytest.mark.parametrize("family", ["gemma4", "kimi-k3"])
@pytest.mark.parametrize("owner", ["vllm", "sglang"])
def test_markers_that_are_special_tokens_are_kept(serve, run, owner, family):
    server = serve(listing={"owned_by": owner})
    run(server, "--family", family, "--limit", 1)
    assert server.requests[0]["skip_special_tokens"] is False


def test_mistrals_raw_prompt_goes_to_vllm_as_token_ids(serve, run, tokenizer):
    template = "[INST]{{ messages[-1].content }}[/INST]"
    Path(tokenizer, "tokenizer_config.json").write_text(json.dumps({"chat_template": template}))
    server = serve(listing={"owned_by": "vllm"})
    flags = ("--family", "magistral", "--mode", "short", "--limit", 1, "--tokenizer", tokenizer)
    run(server, *flags)
    assert all(isinstance(token, int) for token in server.requests[0]["prompt"])
    Path(tokenizer, "tokenizer.json").unlink()
    assert "token ids" in run(server, *flags, out="other").error
    assert len(stored()) == 1
