"""Requests that pass through: those of a switcher, and those to the other routes."""

import contextlib
import os
import signal
import subprocess
import tracemalloc

import openai
import pytest
from aiohttp import web

from tests.fake_server import FakeServer, events
from tests.processes import THINKWORTH, serving, wait_for
from tests.proxy.clients import fetch, metric, proxy_client, streamed
from tests.recorded import learnable, make_run
from thinkworth.backends.http import sse
from thinkworth.cli import invoke

HARD = [{"role": "user", "content": "Problem #2: a hard tangled sum of x."}]
SIMPLE = [{"role": "user", "content": "Problem #4: a simple plain sum of x."}]
TOOLS = [{"type": "function", "function": {"name": "add"}}]


@pytest.fixture(scope="module")
def proxied(tmp_path_factory):
    folder = tmp_path_factory.mktemp("proxy")
    run = make_run(folder / "run", learnable(range(60)))
    assert (
        invoke(["train", str(run), "--max-accuracy-loss", "0.1", "--out", str(folder / "switcher")])
        == 0
    )

    @contextlib.contextmanager
    def start(upstream, *flags, key="none", **options):
        command = [*THINKWORTH, "serve", "--switcher", folder / "switcher", "--model", "fake"]
        with serving([*command, "--base-url", upstream.url, *flags], "/health", **options) as (
            process,
            url,
        ):
            yield process, openai.OpenAI(base_url=url, api_key=key, max_retries=0)

    return start


@pytest.fixture(scope="module")
def _shared_upstream():
    server = FakeServer().start()
    yield server
    server.stop()


@pytest.fixture
def upstream(_shared_upstream):
    _shared_upstream.requests.clear()
    _shared_upstream.fault, _shared_upstream.pause = None, 0
    return _shared_upstream


@pytest.fixture(scope="module")
def client(proxied, _shared_upstream):
    with proxied(_shared_upstream, "--max-body-mb", 1) as (_, client):
        yield client


@pytest.fixture(scope="module")
def r1_client(proxied, _shared_upstream):
    with proxied(_shared_upstream, "--family", "r1") as (_, client):
        yield client


class Mirror(FakeServer):
    """It answers any request with a description of it."""

    def application(self):
        async def describe(request):
            headers = {name.lower(): value for name, value in request.headers.items()}
            body = await request.text()
            return web.json_response({"path": request.path_qs, "body": body, "headers": headers})

        app = web.Application()
        app.router.add_route("*", "/{path:.*}", describe)
        return app


@pytest.fixture(scope="module")
def mirrored():
    server = Mirror().start()
    with proxy_client(server.url.replace("/v1", "/Qwen3-8B/v1"), "--strategy", "long") as client:
        yield client
    server.stop()


def ask(client, messages, **options):
    """The mode that was taken, and the reply."""
    raw = client.chat.completions.with_raw_response.create(
        model="any", messages=messages, **options
    )
    float(raw.headers["X-Thinkworth-Score"])
    return raw.headers["X-Thinkworth-Mode"], raw.parse()


@pytest.mark.parametrize(("messages", "mode", "answer"), [(HARD, "long", 3), (SIMPLE, "short", 5)])
def test_the_last_user_turn_decides_streamed_or_not(client, upstream, messages, mode, answer):
    history = [*HARD, *SIMPLE, {"role": "assistant", "content": "Yes?"}, *messages]
    tokens = f'thinkworth_completion_tokens_total{{mode="{mode}"}}'
    before = metric(client, tokens)
    taken, reply = ask(client, history)
    assert (taken, reply.choices[0].message.content) == (mode, f"It is \\boxed{{{answer}}}.")
    taken, chunks = ask(client, history, stream=True)
    assert (taken, streamed(chunks)) == (mode, reply.choices[0].message.content)
    for body in upstream.requests:
        assert (body["model"], body["chat_template_kwargs"]) == (
            "fake",
            {"enable_thinking": mode == "long"},
        )
    wait_for(lambda: metric(client, tokens) - before == 2 * reply.usage.completion_tokens, 5)


def test_usage_is_streamed_when_asked_for(client, upstream):
    _, chunks = ask(client, SIMPLE, stream=True, stream_options={"include_usage": True})
    assert list(chunks)[-1].usage.completion_tokens == 10


def test_a_stream_passes_byte_for_byte(client, upstream):
    sent = b': ping\r\n\r\ndata: {"choices": [{"delta": {"content": "4"}}]}\n\ndata: [DONE]\n\n'
    upstream.fault = lambda _: web.Response(body=sent, content_type="text/event-stream")
    request = {"model": "any", "messages": [{"role": "user", "content": SIMPLE}], "stream": True}
    with client.chat.completions.with_streaming_response.create(**request) as response:
        assert response.read() == sent


def test_unknown_fields_tools_and_parts_pass_through(client, upstream):
    parts = [
        {"type": "text", "text": HARD[0]["content"]},
        {"type": "image_url", "image_url": {"url": "data:,"}},
    ]
    extra = {"novel": [1], "chat_template_kwargs": {"style": "terse"}}
    messages = [{"role": "user", "content": parts}]
    assert ask(client, messages, tools=TOOLS, extra_body=extra)[0] == "long"
    (body,) = upstream.requests
    assert (body["novel"], body["tools"], body["messages"][0]["content"]) == ([1], TOOLS, parts)
    assert body["chat_template_kwargs"] == {"style": "terse", "enable_thinking": True}
    assert [model.id for model in client.models.list()] == ["fake"]


@pytest.mark.parametrize(
    "fields",
    [
        {"chat_template_kwargs": {"enable_thinking": False}},
        {"reasoning_effort": "none"},
        {"thinking": {"type": "disabled"}},
        {"enable_thinking": False},
        {"think": False},
        {"thinking_budget": 0},
    ],
)
def test_a_request_that_sets_the_mode_gets_the_models_own_switch(client, upstream, fields):
    assert ask(client, HARD, extra_body=fields)[0] == "short"
    off = {"chat_template_kwargs": {"enable_thinking": False}}
    assert upstream.requests == [{"model": "fake", "messages": HARD, **fields, **off}]


@pytest.mark.parametrize(
    ("text", "mode"),
    [
        (HARD[0]["content"] + " /no_think", "short"),
        (SIMPLE[0]["content"] + "\n/think", "long"),
        (SIMPLE[0]["content"] + " GET /think", "short"),
        (SIMPLE[0]["content"] + " Is /think a route?", "short"),
    ],
)
def test_a_soft_switch_is_translated_and_a_path_is_none(client, upstream, text, mode):
    assert ask(client, [{"role": "user", "content": text}])[0] == mode
    assert upstream.requests[0]["chat_template_kwargs"] == {"enable_thinking": mode == "long"}


def test_a_clients_reasoning_budget_is_not_overwritten(proxied, serve):
    upstream = serve(listing={"supported_parameters": ["reasoning"]})
    with proxied(upstream) as (_, client):
        assert ask(client, SIMPLE, extra_body={"reasoning": {"max_tokens": 99}})[0] == "long"
    assert upstream.requests[0]["reasoning"] == {"max_tokens": 99}


def test_a_passed_through_reply_that_hits_the_cap_is_counted(client, upstream):
    cuts = metric(client, "thinkworth_cuts_total")
    _, reply = ask(client, [{"role": "user", "content": "Problem #19: a hard tangled sum of x."}])
    assert reply.choices[0].finish_reason == "length"
    wait_for(lambda: metric(client, "thinkworth_cuts_total") == cuts + 1)


def test_a_client_may_ask_for_a_mode_that_is_no_switch(r1_client, upstream):
    mode, reply = ask(r1_client, HARD, extra_headers={"X-Thinkworth-Mode": "short"})
    assert (mode, reply.choices[0].message.content) == ("short", r"It is \boxed{3}.")
    assert upstream.requests[0]["prompt"].endswith("</think>\n\n")


def test_a_clients_effort_is_kept(proxied, upstream):
    with proxied(upstream, "--family", "gpt-oss") as (_, client):
        assert ask(client, SIMPLE, reasoning_effort="medium")[0] == "long"
    assert "high" not in str(upstream.requests[-1])
    assert "medium" in str(upstream.requests[-1])


def test_a_huge_event_is_joined_once():
    """Joining at every piece took quadratic time, during which no other client was served."""
    lines, piece = sse.Lines(), b"x" * 1024
    tracemalloc.start()
    for _ in range(16 * 1024):
        assert lines.feed(piece) == []
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (peak < 2**20, [*map(len, lines.feed(b"\n"))]) == (True, [2**24])


def test_headers_override_the_threshold_and_the_mode(client, upstream):
    assert ask(client, SIMPLE, extra_headers={"X-Thinkworth-Threshold": "-99"})[0] == "long"
    assert ask(client, HARD, extra_headers={"X-Thinkworth-Mode": "short"})[0] == "short"
    with pytest.raises(openai.BadRequestError, match="must be a number"):
        ask(client, HARD, extra_headers={"X-Thinkworth-Threshold": "nan"})


def test_without_a_switch_short_mode_is_a_completion_that_returns_as_chat(r1_client, upstream):
    mode, reply = ask(r1_client, SIMPLE)
    assert (mode, reply.object, reply.choices[0].message.role) == (
        "short",
        "chat.completion",
        "assistant",
    )
    _, chunks = ask(r1_client, SIMPLE, stream=True, max_completion_tokens=50)
    assert streamed(chunks) == reply.choices[0].message.content == r"It is \boxed{5}."
    assert [body["max_tokens"] for body in upstream.requests] == [32768, 50]
    assert upstream.requests[0]["prompt"].endswith("<think>\n\n</think>\n\n")
    assert ask(r1_client, SIMPLE, tools=TOOLS)[0] == "long"
    assert upstream.requests[-1]["tools"] == TOOLS


def test_upstream_errors_keep_their_status(client, upstream):
    upstream.fault = lambda body: web.json_response({"error": {"message": "teapot"}}, status=418)
    with pytest.raises(openai.APIStatusError, match="teapot") as caught:
        ask(client, HARD, stream=True)
    assert caught.value.status_code == 418
    upstream.fault = lambda body: "reset"
    with pytest.raises(openai.InternalServerError) as caught:
        ask(client, HARD)
    assert caught.value.status_code == 502
    upstream.fault = lambda body: "broken"
    with pytest.raises(openai.APIError, match="broke off"):
        streamed(ask(client, HARD, stream=True)[1])


@pytest.mark.parametrize(
    ("body", "length", "status"),
    [
        (b"{oops", None, 400),
        (b"[]", None, 400),
        (b'{"messages": "hi"}', None, 400),
        (b'{"messages": [{"role": "user", "content": 5}]}', None, 400),
        (b"", 2**21, 413),
    ],
)
def test_a_bad_body_is_refused_in_openais_shape(client, body, length, status):
    headers = {"Content-Length": str(length or len(body))}
    answered, reply = fetch(client, "/v1/chat/completions", body, headers)
    assert (answered, bool(reply["error"]["message"])) == (status, True)


def test_a_client_that_leaves_cancels_its_upstream_request(client, upstream):
    upstream.fault = lambda body: "stall"
    _, chunks = ask(client, HARD, stream=True)
    assert upstream.open == 1
    chunks.close()
    wait_for(lambda: upstream.open == metric(client, "thinkworth_open_requests") == 0, 10)


def test_an_upstream_that_is_down_gives_502_until_it_is_back(proxied, serve):
    upstream = serve()
    upstream.stop()
    with proxied(upstream, key="passed-on") as (_, client):
        for _ in range(2):
            with pytest.raises(openai.InternalServerError) as caught:
                ask(client, HARD)
            assert (caught.value.status_code, caught.value.type) == (502, "upstream_error")
            upstream = serve(port=upstream.port, key="passed-on")
            assert ask(client, HARD)[0] == "long"
            upstream.stop()


def test_keys_a_quiet_log_and_sigterm(proxied, serve):
    upstream = serve(key="upper-secret", pause=0.1)
    keys = os.environ | {"THINKWORTH_PROXY_KEY": "own-secret", "THINKWORTH_API_KEY": "upper-secret"}
    with proxied(upstream, key="own-secret", env=keys, stderr=subprocess.PIPE, text=True) as (
        process,
        client,
    ):
        with pytest.raises(openai.AuthenticationError):
            ask(client.with_options(api_key="guess"), HARD)
        _, chunks = ask(client, HARD, stream=True)
        process.send_signal(signal.SIGTERM)
        assert streamed(chunks) == r"It is \boxed{3}."
        said = process.communicate(timeout=30)[1]
    assert process.returncode == 0
    assert "127.0.0.1" in said
    assert "secret" not in said
    assert "tangled" not in said


@pytest.mark.parametrize(
    ("method", "path"),
    [
        ("POST", "completions"),
        ("POST", "responses"),
        ("POST", "messages?beta=true"),
        ("POST", "embeddings"),
        ("GET", "models"),
        ("GET", "models/Qwen/Qwen3-8B"),
    ],
)
def test_the_other_inference_routes_pass_through_untouched(mirrored, method, path):
    sent = b'{"model":  "mine", "temperature": 2}' if method == "POST" else None
    headers = {"X-Api-Key": "their-key", "anthropic-version": "2023-06-01", "Cookie": "private"}
    status, mirror = fetch(mirrored, f"/v1/{path}", sent, headers)
    assert (status, mirror["path"]) == (200, f"/Qwen3-8B/v1/{path}")
    assert mirror["body"] == (sent or b"").decode()
    passed = [
        name for name, value in headers.items() if mirror["headers"].get(name.lower()) == value
    ]
    assert passed == ["X-Api-Key", "anthropic-version"]


def test_only_an_error_has_keys_taken_out_of_it(serve):
    """Every reply of the responses route has the field ``error``, and a key may be any word."""
    server, environment = serve(), os.environ | {"OPENAI_API_KEY": "ollama"}
    body = b'{"messages": [{"role": "user", "content": "?"}]}'
    with proxy_client(server.url, "--strategy", "long", env=environment) as client:
        for error, shown in ((None, "ollama"), ({"code": 500}, "<key>")):
            reply = web.json_response({"error": error, "text": "ollama"})
            server.fault = lambda _, reply=reply: reply
            assert (
                fetch(client, "/v1/completions", body[:-1] + b', "model": "m"}')[1]["text"] == shown
            )
        server.fault = lambda _: events({"error": {"message": "the key ollama has expired"}})
        with pytest.raises(openai.APIError, match="the key <key> has expired"):
            list(client.completions.create(model="m", prompt="?", stream=True))


@pytest.mark.parametrize(
    "path", ["/v1/load_lora_adapter", "/v1/models/load", "/sleep", "/tokenize", "/v1/files"]
)
def test_administrative_routes_are_not_passed_on(mirrored, path):
    assert fetch(mirrored, path, b"{}")[0] in (404, 405)


def test_a_models_id_cannot_lead_to_another_route(mirrored):
    assert fetch(mirrored, "/v1/models/%2e%2e%2F%2e%2e%2Fslots")[0] == 404
