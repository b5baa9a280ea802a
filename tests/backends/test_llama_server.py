"""Against a real llama-server, where one is installed. LLAMA_SERVER_MODEL may name a GGUF file."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import openai
import pytest

from tests.processes import THINKWORTH, serving
from tests.real_models import CHAT, as_gguf, downloaded
from tests.recorded import learnable, make_run


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    if not shutil.which("llama-server"):
        pytest.skip("needs llama-server on the PATH")
    model = os.environ.get("LLAMA_SERVER_MODEL") or as_gguf(
        downloaded(CHAT), tmp_path_factory.mktemp("gguf") / "chat.gguf", "smollm"
    )
    command = ["llama-server", "-m", model, "--jinja", "-c", 512, "-np", 1, "-t", 1]
    with serving(command, "/health", stderr=subprocess.DEVNULL) as (_, address):
        yield address


def test_a_run_in_both_modes(cli, url):
    common = ("--model", "checkpoint", "--base-url", url, "--max-tokens", 8, "--limit", 2)
    result = cli("run", "demo", *common, "--mode", "both", "--out", "run")
    assert result.status == 0, result.err
    assert "family generic" not in result.err
    replies = [json.loads(line) for line in Path("run/replies.jsonl").read_text().splitlines()]
    assert len(replies) == 4
    assert all(0 < reply["tokens"] <= 8 and reply["token_source"] == "server" for reply in replies)

    result = cli(
        "run", "demo", *common, "--prompt", "word " * 900 + "{problem}", "--out", "long", "--json"
    )
    assert (result.status, result.row["missing"]) == (1, 2)
    assert "context" in result.err


def test_the_openai_client_through_the_proxy(cli, url):
    cli("train", make_run("run", learnable(range(30))), "--threshold", 0.5, "--out", "switcher")
    command = [*THINKWORTH, "serve", "--switcher", "switcher", "--model", "fake", "--base-url", url]
    with serving(command, "/health") as (_, proxy):
        create = openai.OpenAI(
            base_url=proxy, api_key="none"
        ).chat.completions.with_raw_response.create
        for mode, kind in (("short", "simple plain"), ("long", "hard tangled")):
            turn = {"role": "user", "content": f"Problem #1: a {kind} sum of x."}
            request = {"model": "any", "messages": [turn], "max_tokens": 6, "temperature": 0}
            whole, stream = create(**request), create(**request, stream=True)
            assert whole.headers["X-Thinkworth-Mode"] == stream.headers["X-Thinkworth-Mode"] == mode
            message = whole.parse().choices[0].message
            assert message.content or message.reasoning_content
            assert (
                "".join(chunk.choices[0].delta.content or "" for chunk in stream.parse())
                == message.content
            )
