"""What an operator does: several upstreams, readiness, reloading, settings and keys."""

import os
import signal
import socket
import subprocess
from pathlib import Path

import openai
import pytest

import thinkworth
from tests.playback_server import settling
from tests.processes import wait_for
from tests.proxy.clients import QUESTION, TOOLS, chat, fetch, metrics, proxy_client
from thinkworth.commands import serve as serve_command
from thinkworth.proxy import app


def test_each_requests_probes_go_to_the_server_of_its_trace(play):
    servers = [play(), play()]
    flags = ("--base-url", servers[1].url, "--strategy", "confidence=0.99")
    with proxy_client(servers[0].url, *flags) as client:
        servers[0].pause = 60
        _, open_stream = chat(client, QUESTION.format(0), stream=True, tools=TOOLS)
        assert chat(client, QUESTION.format(1))[0]["X-Thinkworth-Stop"] == "confidence"
        open_stream.close()
        assert "#1" not in str(servers[0].requests)
        assert sum("#1" in str(body) for body in servers[1].requests) == 4

        servers[0].stop()
        for _ in range(2):
            assert chat(client, QUESTION.format(1))[0]["X-Thinkworth-Stop"] == "confidence"
        assert fetch(client, "/ready") == (200, {"status": "ready", "upstreams_up": 1})
        assert metrics(client)['thinkworth_upstream_up{upstream="1"}'] == 0
        servers[1].stop()
        assert (fetch(client, "/ready")[0], fetch(client, "/health")[0]) == (503, 200)
        play(port=servers[0].port)
        assert fetch(client, "/ready")[0] == 200


def test_sighup_reloads_the_strategy_and_a_bad_one_changes_nothing(play):
    def strategy_after_reload(text, awaited):
        settings.write_text(text)
        client.process.send_signal(signal.SIGHUP)
        wait_for(lambda: awaited in log.read_text())
        return chat(client, QUESTION.format(1))[0]["X-Thinkworth-Strategy"]

    settings, log = Path("serve.toml"), Path("log")
    settings.write_text('strategy = "short"')
    with (
        log.open("w") as stderr,
        proxy_client(play().url, "--config", settings, stderr=stderr) as client,
    ):
        assert chat(client, QUESTION.format(1))[0]["X-Thinkworth-Strategy"] == "short"
        assert strategy_after_reload('strategy = "vote=2"', "reloaded") == "vote=2"
        assert strategy_after_reload('strategy = "lung"', "reload failed") == "vote=2"
        assert strategy_after_reload('learn = "learned"', "needs a restart") == "vote=2"


def test_the_log_says_when_most_requests_fall_back_and_why(play):
    server = play(plays=lambda number: settling(number, steps=1))
    options = {"stderr": subprocess.PIPE, "text": True}
    with proxy_client(server.url, "--strategy", "loop", **options) as client:
        counters = [value for name, value in metrics(client).items() if "_total{" in name]
        assert (len(counters) > 20, any(counters)) == (True, False)
        for number in range(20):
            chat(client, "Hello", **{"tools": TOOLS} if number >= 5 else {})
        client.process.terminate()
        log = client.process.communicate()[1]
    assert "15 of the last 20 requests fell back: 15 because they carry tools" in log


def test_a_malformed_request_is_refused_and_not_quoted_in_the_log(play):
    options = {"stderr": subprocess.PIPE, "text": True}
    with proxy_client(play().url, "--strategy", "long", **options) as client:
        for rest in (
            b"Authorization: Bearer secret\x01\r\n\r\n",
            b"Transfer-Encoding: chunked\r\n\r\nA secret question\r\n",
            b"Content-Encoding: gzip\r\nContent-Length: 6\r\n\r\nsecret",
        ):
            with socket.create_connection((client.base_url.host, client.base_url.port)) as peer:
                peer.sendall(b"POST /v1/chat/completions HTTP/1.1\r\nHost: proxy\r\n" + rest)
                assert b" 400 " in peer.recv(100)
        client.process.terminate()
        log = client.process.communicate()[1]
    assert ("could not be handled" in log, "secret" in log) == (True, False)


def test_a_flag_overrides_the_environment_which_overrides_the_file(cli, monkeypatch):
    started = []
    monkeypatch.setattr(serve_command, "run_proxy", lambda *arguments: started.extend(arguments))
    Path("serve.toml").write_text(
        'model = "m"\nhost = "0.0.0.0"\nport = 1\nmax-body-mb = 2\nlearn = "learned"\n'
    )
    monkeypatch.setenv("THINKWORTH_SERVE_CONFIG", "serve.toml")
    monkeypatch.setenv("THINKWORTH_SERVE_PORT", "2")
    monkeypatch.setenv("THINKWORTH_SERVE_LOG_PROMPTS", "true")
    monkeypatch.setenv("THINKWORTH_SERVE_BASE_URL", "http://127.0.0.1:1/v1, http://127.0.0.1:2/v1")
    assert cli("serve", "--host", "127.0.0.1").status == 0
    load, clients, settings = started
    assert (settings.host, settings.port, settings.max_body_mb) == ("127.0.0.1", 2, 2)
    assert (len(clients), settings.log_prompts, load().learn) == (2, True, Path("learned"))
    Path("serve.toml").write_text("max_chagned = 0.1")
    assert "max_chagned" in cli("serve").error


def test_python_can_serve_an_object(monkeypatch):
    async def think_to_the_end(context):
        return await context.think().finish()

    started = []
    monkeypatch.setattr(serve_command, "run_proxy", lambda *arguments: started.extend(arguments))
    thinkworth.serve(strategy=think_to_the_end, model="m", base_url="http://127.0.0.1:1/v1")
    assert "think_to_the_end" in str(started[0]().loaded.served)


def test_a_proxy_that_holds_a_key_does_not_listen_to_others_without_its_own(cli, monkeypatch):
    def start(url="http://127.0.0.1:1/v1", host="0.0.0.0"):
        return cli("serve", "--strategy", "long", "--model", "m", "--base-url", url, "--host", host)

    monkeypatch.setattr(app.web, "run_app", lambda *arguments, **options: None)
    assert "no key" in start().err
    assert "THINKWORTH_PROXY_KEY" in start("http://127.0.0.1:1/sk-in-the-path/v1").error
    monkeypatch.setenv("OPENAI_API_KEY", "upper-secret")
    assert "THINKWORTH_PROXY_KEY" in start().error
    assert start(host="127.0.0.1").err == start(host="localhost").err == ""
    assert "THINKWORTH_PROXY_KEY" in start(host="gateway.invalid").error
    assert start("http://gpu.invalid/v1").status == 0  # That key is not sent there.
    monkeypatch.setenv("THINKWORTH_PROXY_KEY", "own-secret")
    assert start().err == ""


def test_an_upstream_that_wants_the_clients_key_is_ready(play):
    server = play(key="theirs")
    environment = os.environ | {"THINKWORTH_SERVE_STRATEGY": "confidence=0.99"}
    with proxy_client(server.url, env=environment) as client:
        assert fetch(client, "/ready")[0] == 200
        with pytest.raises(openai.AuthenticationError):
            chat(client, QUESTION.format(1))
        headers, _ = chat(client.with_options(api_key="theirs"), QUESTION.format(1))
        assert headers["X-Thinkworth-Stop"] == "confidence"


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ([], "--learn FOLDER, or --strategy"),
        (["--strategy", "long", "--holdout", 2], "--holdout must be"),
        (["--strategy", "lung"], "unknown mode"),
        (["--strategy", "long", "--threshold", 1], "only a switcher"),
        (["--strategy", "long", "--max-changed", 0.1], "need --learn"),
        (["--strategy", "loop", "--learn", "learned"], "only from a folder from tune"),
        (["--learn", "."], "holds other files"),
        (["--learn", "learned"], "no log-probabilities"),
        (["--strategy", "prober:any_probes"], "no log-probabilities"),
    ],
)
def test_a_mistake_is_named_before_it_listens(cli, play, flags, cause):
    Path("prober.py").write_text("async def any_probes(context): ...")
    command = ("serve", "--model", "fake", "--base-url", play(logprobs=False).url, "--port", 0)
    assert cause in cli(*command, *flags).error
