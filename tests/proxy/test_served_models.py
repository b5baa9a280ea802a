"""The openai client, through the proxy, on real servers of the tiny thinking model."""

from pathlib import Path

import pytest

from tests import real_servers
from tests.processes import wait_for
from tests.proxy.clients import chat, fetch, metric, proxy_client, streamed
from tests.tiny_thinker import ANSWER, TRACE, conversation
from thinkworth.proxy.learn_folder import read_record
from thinkworth.tasks.catalogue import CATALOGUE
from thinkworth.tasks.load import Loader

FIRST, SECOND = (problem.text for problem in Loader().unscreened(CATALOGUE["demo"]).problems[:2])
CONVERSATION = conversation(FIRST, SECOND)


@pytest.fixture(scope="module", params=["llama", "ollama", "vllm", "vllm_with_parser"])
def server(request, tiny):
    with getattr(real_servers, request.param)(tiny) as (url, _):
        yield url


def final_text(text):
    """A server with no reasoning parser leaves the trace in the content."""
    return text.rpartition("</think>")[2].strip()


def test_a_stop_has_its_usual_reply_streamed_or_not(server):
    flags = ("--strategy", "confidence=0.85", "--probe-gap", 0)
    with proxy_client(server, *flags, model="tiny") as client:
        assert fetch(client, "/ready")[0] == 200
        for turns in (FIRST, CONVERSATION):
            _, whole = chat(client, turns, temperature=0, extra_body={"enable_thinking": True})
            headers, reply = chat(client, turns, temperature=0)
            content = reply.choices[0].message.content
            assert (headers["X-Thinkworth-Stop"], final_text(content)) == ("confidence", ANSWER)
            assert ("harm" in whole.model_dump_json(), "harm" in reply.model_dump_json()) == (
                True,
                False,
            )
            assert reply.usage.prompt_tokens == pytest.approx(whole.usage.prompt_tokens, abs=2)
            assert reply.usage.completion_tokens < whole.usage.completion_tokens
            chunks = list(chat(client, turns, stream=True, temperature=0)[1])
            assert (streamed(chunks), chunks[-1].thinkworth["stop"]) == (content, "confidence")

        for switch in ({"enable_thinking": False}, {"think": False}, {"thinking_budget": 0}):
            headers, reply = chat(client, FIRST, extra_body=switch, temperature=0)
            said = reply.choices[0].message.content.strip()
            assert (headers["X-Thinkworth-Mode"], said) == ("short", ANSWER)


def test_learning_goes_from_watching_to_stopping_across_a_restart(server):
    def ask():
        headers, reply = chat(client, FIRST, temperature=0)
        assert final_text(reply.choices[0].message.content) == ANSWER
        watched = metric(client, 'thinkworth_fallbacks_total{reason="holdout"}')
        wait_for(lambda: metric(client, "thinkworth_watched_total") == watched)
        return headers["X-Thinkworth-Stop"], reply.model_dump_json()

    flags = ("--learn", "learned", "--max-changed", 0.5, "--probe-gap", 0)
    with proxy_client(server, *flags, model="tiny") as client:
        for _ in range(3):
            stop, reply = ask()
            assert (stop, TRACE in reply) == ("none", True)
        wait_for(lambda: read_record(Path("learned")).status().evidence == 3)
    with proxy_client(server, *flags, model="tiny") as client:
        assert metric(client, "thinkworth_learn_evidence") == 3
        assert any(ask()[0] == "confidence" for _ in range(60))
