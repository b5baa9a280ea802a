from pathlib import Path

import pytest

from tests.fake_server import error
from thinkworth.backends import keys
from thinkworth.backends.http.embeddings import embed

KEY = "k3y-" + "s3cr3t" * 6


def everything(*results):
    files = (path.read_text() for path in Path().glob("run*/*.json*"))
    return "".join([*files, *(result.out + result.err for result in results)])


@pytest.mark.parametrize("padding", [480, 4980])
def test_a_key_is_hidden_before_an_error_is_shortened(serve, run, monkeypatch, padding):
    monkeypatch.setenv("THINKWORTH_API_KEY", KEY)
    result = run(serve(fault=lambda _: error(400, "x" * padding + KEY)), "--limit", 1)
    assert "xxx" in result.err
    assert "s3cr3t" not in everything(result)


@pytest.mark.parametrize(
    "fields", ['{"api_key": "%s"}', '{"provider": {"auth_token": "%s"}}', '{"user": "sk-%s"}']
)
def test_a_key_in_the_extra_body_is_sent_and_not_kept(serve, run, cli, fields):
    server = serve(fault=lambda body: "#1:" in str(body) and error(400, f"bad {body}"))
    first = run(server, "--extra-body", fields % KEY, "--limit", 2)
    assert KEY in str(server.requests[0])
    resumed = run(serve(), "--extra-body", fields % f"{KEY}-new", "--limit", 2)
    other = run(serve(), "--limit", 2, out="run2")
    compared = cli("compare", "run", "run2")
    assert resumed.status == compared.status == 0
    assert "s3cr3t" not in everything(first, resumed, other, compared)


@pytest.mark.parametrize("is_up", [True, False])
def test_a_key_in_the_addresss_path_is_not_printed(serve, cli, is_up):
    server = serve()
    url = server.url.replace("/v1", f"/{KEY}/v1")
    if not is_up:
        server.stop()
    result = cli("run", "demo", "--model", "m", "--base-url", url, "--out", "run")
    assert "/<key>/v1" in result.error
    assert "s3cr3t" not in everything(result)


@pytest.mark.parametrize(
    ("url", "is_sent"),
    [
        ("https://api.openai.com/v1", True),
        ("https://gateway.example/v1", True),
        ("http://localhost:8000/v1", True),
        ("http://127.0.0.1:8000/v1", True),
        ("http://[::1]:8000/v1", True),
        ("http://api.openai.com/v1", False),
        ("https://api.openai.com.example/v1", False),
        ("https://notapi.openai.com/v1", False),
        ("http://127.0.0.1.example/v1", False),
        ("http://gpu.example:8000/v1", False),
    ],
)
def test_openais_key_goes_only_where_openais_own_client_would_send_it(monkeypatch, url, is_sent):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("OPENAI_BASE_URL", "https://gateway.example/openai")
    assert keys.key_for(url) == (KEY if is_sent else None)
    monkeypatch.setenv("THINKWORTH_API_KEY", "ours")
    assert keys.key_for(url) == "ours"


def test_a_withheld_key_reaches_neither_a_run_nor_embeddings(serve, run, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    server = serve(key=KEY)
    assert run(server, "--limit", 1).status == 0
    assert embed(server.url, "fake", ["a"])
    monkeypatch.setattr(keys, "_may_see_openai_key", lambda _: False)
    assert "OPENAI_API_KEY goes only to OpenAI" in run(server, out="run2").error
    with pytest.raises(ValueError, match="OPENAI_API_KEY goes only to OpenAI"):
        embed(server.url, "fake", ["a"])


@pytest.mark.parametrize("variable", ["THINKWORTH_API_KEY", "OPENAI_API_KEY"])
def test_a_saved_address_gets_a_key_only_once_the_user_names_it(serve, monkeypatch, variable):
    monkeypatch.setenv(variable, KEY)
    server = serve(key=KEY)
    with pytest.raises(ValueError, match="set THINKWORTH_EMBEDDINGS_URL"):
        embed(server.url, "fake", ["a"], is_saved=True)
    monkeypatch.setenv("THINKWORTH_EMBEDDINGS_URL", server.url)
    assert embed(server.url, "fake", ["a"], is_saved=True)


def test_a_models_name_in_the_path_is_hidden_only_in_the_address():
    keys.note_address("http://gpu.example/Qwen3-8B/v1")
    assert keys.redact('{"id": "Qwen/Qwen3-8B"}') == '{"id": "Qwen/Qwen3-8B"}'
    assert keys.redact("http://gpu.example/Qwen3-8B/v1: 500") == "http://gpu.example/<key>/v1: 500"
