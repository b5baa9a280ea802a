"""`serve --learn`, from the outside."""

from pathlib import Path

import openai
import pytest

from tests.fake_server import events
from tests.playback_server import LOOPING, Played, settling, words
from tests.processes import wait_for
from tests.proxy.clients import (
    QUESTION,
    TOOLS,
    chat,
    fetch,
    metric,
    metrics,
    proxy_client,
    streamed,
)
from thinkworth.proxy.learn_folder import read_record

LEARN = ("--learn", "learned", "--max-changed", 0.3)
FROM_TUNED = ("--learn", "learned", "--strategy", "tuned")


def tuned_server(play, run, cli):
    server = play()
    server.listing = server.listing | {"root": "/weights/a"}
    run(server, "--probes", "--temperature", 0.1)
    cli("tune", "run", "--max-changed", 0.3, "--out", "tuned")
    return server


def status():
    return read_record(Path("learned")).status()


def ask_until(client, is_done, numbers=range(1000)):
    """Each watched request is examined before the next is sent, so none is passed over."""
    for number in numbers:
        headers, reply = chat(client, QUESTION.format(number))
        watched = metric(client, 'thinkworth_fallbacks_total{reason="holdout"}')
        wait_for(lambda: metric(client, "thinkworth_watched_total") >= watched)  # noqa: B023
        if is_done(headers):
            return reply
    raise AssertionError("it never happened")


def is_stopped(headers):
    return headers["X-Thinkworth-Stop"] == "confidence"


def test_it_watches_then_stops_survives_a_kill_and_backs_off(play, cli):
    server = play()
    with proxy_client(server.url, *LEARN) as client:
        server.requests.clear()
        _, first = chat(client, QUESTION.format(1))
        assert first.choices[0].message.content.strip() == "It is \\boxed{2}."
        assert not server.requests[0].keys() & {"temperature", "top_p", "top_k", "max_tokens"}
        assert metrics(client)["thinkworth_learn_stage"] == 0
        command = ("serve", *LEARN, "--model", "fake", "--base-url", server.url, "--port", 0)
        assert "another proxy" in cli(*command).error

        reply = ask_until(client, is_stopped)
        assert reply.choices[0].message.content.strip().startswith("I would say")
        counts = metrics(client)
        assert counts["thinkworth_learn_stage"] == 1
        assert counts["thinkworth_learn_bound"] <= 0.3
        wait_for(lambda: status().stopped == 1)
    # That proxy was killed.
    before = status()
    assert (before.stage, before.saved_tokens) == (
        "stopping",
        round(counts["thinkworth_tokens_saved"]),
    )
    assert 0 < before.watching_tokens < before.tokens
    assert "Problem" not in Path("learned/learning.json").read_text()
    assert "about fake, not other" in cli(*command[:-6], "--model", "other", *command[-4:]).error

    with proxy_client(server.url, "--learn", "learned") as client:
        assert metrics(client)["thinkworth_learn_evidence"] == before.evidence
        ask_until(client, is_stopped)
        server.plays = lambda number: Played(settling(number).tokens, settling(number + 4).probe)
        ask_until(client, lambda _: metrics(client)["thinkworth_learn_restarts"])
        assert not any(is_stopped(chat(client, QUESTION.format(n))[0]) for n in range(3))


def test_it_starts_from_a_tuned_folder_until_the_weights_change(play, run, cli):
    server = tuned_server(play, run, cli)
    with proxy_client(server.url, *FROM_TUNED) as client:
        assert (status().stage, status().max_changed, status().evidence) == ("stopping", 0.3, 0)
        ask_until(client, lambda headers: headers["X-Thinkworth-Stop"] != "none")
        assert server.requests[-1]["temperature"] == 0.1

        server.listing = server.listing | {"root": "/weights/b"}
        fetch(client, "/ready")
        assert chat(client, QUESTION.format(1))[0]["X-Thinkworth-Fallback"] == "holdout"
        wait_for(lambda: (status().stage, status().restarts) == ("watching", 1))


@pytest.mark.parametrize("shape", ["apart", "inline"])
def test_a_watched_reply_is_the_servers_own_to_the_last_blank(play, shape):
    def fields(chunks):
        return streamed(chunks, "reasoning_content"), streamed(chunks)

    text = "<think> \n So it is one. Wait, yes.\n\n</think>\n \nIt is \\boxed{1}.\n"
    server = play(shape=shape, plays=lambda _: Played(words(text), settling(0).probe))
    direct = openai.OpenAI(base_url=server.url, api_key="none")
    with proxy_client(server.url, *LEARN) as client:
        own, watched = (list(chat(one, "#0", stream=True)[1]) for one in (direct, client))
    assert fields(watched) == fields(own)


def test_it_makes_no_request_think_more_than_the_server_would(play, cli):
    server = play(thinks_unasked=False)
    command = ("serve", *LEARN, "--model", "fake", "--base-url", server.url, "--port", 0)
    assert "only when a request asks" in cli(*command).error

    server = play()
    with proxy_client(server.url, *LEARN, "--family", "gpt-oss") as client:
        server.requests.clear()
        chat(client, QUESTION.format(1))
        chat(client, QUESTION.format(1), tools=TOOLS)
    assert not any("reasoning_effort" in str(body) for body in server.requests)


def test_a_trace_that_loops_is_ended_from_the_first_request(play):
    with proxy_client(play(plays=lambda _: LOOPING).url, *LEARN) as client:
        headers, reply = chat(client, QUESTION.format(0))
    assert (headers["X-Thinkworth-Stop"], reply.choices[0].finish_reason) == ("loop", "stop")
    assert reply.choices[0].message.content.strip() == "I would say \\boxed{1}."
    assert reply.usage.completion_tokens < 1000


@pytest.mark.parametrize(
    ("write_up", "overrules"),
    [
        ("It is \\boxed{\\frac{4}{2}}.", False),
        ("Two sheep. That makes 2, in all", False),
        ("On second thought, \\boxed{3}.", True),
        ("I cannot say.", True),
    ],
)
def test_write_ups_that_overrule_their_probes_end_the_stopping(play, run, cli, write_up, overrules):
    def fault(body):
        last = {"choices": [{"text": write_up, "finish_reason": "stop"}]}
        return body.get("prompt", "").endswith("</think>\n\n") and events(last)

    server = tuned_server(play, run, cli)
    with proxy_client(server.url, *FROM_TUNED) as client:
        server.fault = fault
        stages = []
        for _ in range(8):
            ask_until(client, is_stopped, [1] * 100)
            stages.append(metrics(client)["thinkworth_learn_stage"])
            if not stages[-1]:
                break
    assert (0 in stages) == overrules


def test_evidence_is_discarded_when_the_settings_change(play, cli):
    server = play()
    with proxy_client(server.url, *LEARN) as client:
        ask_until(client, lambda _: True)
        wait_for(lambda: status().evidence == 1)
    with proxy_client(server.url, *LEARN, "--probe-gap", 50):
        assert (status().evidence, status().restarts) == (0, 1)
    assert "is watching, and changes no reply" in cli("report", "learned").out


def test_a_tuned_start_is_not_used_on_other_weights_nor_tried_again(play, run, cli):
    server = tuned_server(play, run, cli)
    for root in ("/weights/b", "/weights/a"):
        server.listing = server.listing | {"root": root}
        with proxy_client(server.url, *FROM_TUNED) as client:
            assert chat(client, QUESTION.format(1))[0]["X-Thinkworth-Fallback"] == "holdout"
            assert metrics(client)["thinkworth_learn_stage"] == 0
