"""How a probe is asked and read, and what a client's fields may reach."""

import asyncio
import math

import pytest
from msgspec.structs import replace

from tests.fake_server import error, events
from tests.playback_server import CUE, Played, settling
from thinkworth.backends.http.client import Client
from thinkworth.backends.http.failures import RejectedError
from thinkworth.backends.prober import Prober
from thinkworth.backends.protocol import Model, Request
from thinkworth.records import ProbeKind
from thinkworth.scorers.maths import MATHS
from thinkworth.thinking.stop_points import Point, Spacing

RAMBLING = ["Wait", ",", " let", " me", " see", "."] * 4


def with_client(server, work, family=None):
    async def main():
        client = Client(server.url, Model("fake", family), None)
        try:
            capabilities = await client.open()
            turns = [{"role": "user", "content": "Problem #1"}]
            request = Request(messages=turns, mode=capabilities.modes["long"], max_tokens=50)
            return await asyncio.wait_for(work(client, capabilities, request), 120)
        finally:
            await client.close()

    return asyncio.run(main())


def probes(server, family=None, spacing=None, times=1, **changes):
    async def work(client, capabilities, request):
        prober, point = (
            Prober(capabilities, spacing or Spacing(), MATHS),
            Point(ProbeKind.TRANSITION, 3, 2),
        )
        request = replace(request, **changes)
        return [
            await prober.probe(client, request, "<think>\nHm.", point, None) for _ in range(times)
        ]

    return with_client(server, work, family)


def saying(pieces, chances):
    logprobs = [math.log(chance) for chance in chances] + [-3] * len(pieces)
    return lambda _: Played(settling(0).tokens, lambda *_: (pieces, logprobs))


@pytest.mark.parametrize("kind", ["vllm", "llama"])
@pytest.mark.parametrize(
    ("family", "ending", "confidence", "tokens"),
    [
        ("qwen3", ["}\n", "</think>", "\n\n"], (0.9 * 0.4 * 0.5) ** (1 / 3), 5),
        ("qwen3", ["}\n\n"], 0, 3),
        ("hybrid", ["}\n", "</think>", "\n\n"], (0.9 + 0.4) / 2, 3),
        ("hybrid", ["}", ".\n"], (0.9 + 0.4) / 2, 4),
    ],
)
def test_the_confidence_is_deers_and_the_probe_ends_when_it_is_known(
    play, kind, family, ending, confidence, tokens
):
    server = play(kind, plays=saying(["{", "7", *ending, *RAMBLING], [0.1, 0.9, 0.4, 0.5]))
    (probe,) = probes(server, family)
    assert (probe.answer, probe.confidence) == ("7", pytest.approx(confidence))
    assert probe.tokens == server.generated == tokens


def test_a_probe_of_an_old_spacing_runs_to_its_limit_and_is_read_as_it_was(play):
    server = play(plays=saying(["{", "7", "}\n", "</think>", *RAMBLING], [0.1, 0.9, 0.4, 0.5]))
    (probe,) = probes(server, spacing=Spacing(short_probes=False))
    assert (probe.tokens, probe.confidence) == (20, pytest.approx((0.9 + 0.4 + 0.5) / 3))


def chunk(text, logprob, shape="listed"):
    choice = {"text": text}
    if shape == "together":
        return {"choices": [choice], "token": {"id": 1, "text": text, "logprob": logprob}}
    if shape == "number":
        return {"choices": [{"delta": {"content": text}, "logprobs": logprob}]}
    return {"choices": [choice | {"logprobs": {"tokens": [text], "token_logprobs": [logprob]}}]}


def probe_of(serve, *chunks):
    last = {"choices": [{"text": "", "finish_reason": "stop"}], "usage": {"completion_tokens": 4}}
    return probes(serve(fault=lambda _: events(*chunks, last)))[0]


@pytest.mark.parametrize("shape", ["listed", "together", "number"])
def test_log_probabilities_are_read_in_every_shape(serve, shape):
    probe = probe_of(serve, *(chunk(text, math.log(0.5), shape) for text in "{7}"))
    assert (probe.answer, probe.confidence, probe.failed) == ("7", pytest.approx(0.5), False)


@pytest.mark.parametrize(
    ("middle", "tokens"),
    [
        *((chunk("7", bad), 4) for bad in (None, math.nan, -math.inf, 0.2)),
        ({"choices": [{"text": "7"}]}, 8),
    ],
)
def test_a_probe_with_a_bad_or_absent_log_probability_has_failed(serve, middle, tokens):
    probe = probe_of(serve, chunk("{", -0.1), middle, chunk("}", -0.1))
    assert (probe.failed, probe.answer, probe.confidence, probe.tokens) == (
        True,
        None,
        None,
        tokens,
    )


def test_stop_strings_are_given_up_where_they_cost_a_log_probability(serve):
    def fault(body):
        last = {"choices": [{"text": "}"}]} if "stop" in body else chunk("}\n", -0.1)
        end = {
            "choices": [{"text": "", "finish_reason": "stop"}],
            "usage": {"completion_tokens": 3},
        }
        return events(chunk("{", -0.1), chunk("7", -0.1), last, end)

    found = probes(serve(fault=fault), times=2)
    assert [(probe.answer, probe.tokens) for probe in found] == [("7", 6), ("7", 3)]


def test_a_clients_fields_never_reach_a_probe(play):
    server = play()
    fields = {"frequency_penalty": 2, "logit_bias": {"7": -100}, "cache_salt": "tenant"}
    probes(server, fields=fields, server_sampling=True)
    (body,) = server.requests
    assert (body.keys() & fields, body["temperature"]) == ({"cache_salt"}, 0)


def test_a_probe_asks_for_priority_until_the_server_refuses_it(play):
    refusal = "Got priority -1 but Priority scheduling is not enabled."
    server = play(fault=lambda body: "priority" in body and error(400, refusal))
    assert not any(probe.failed for probe in probes(server, times=2))
    assert [body.get("priority") for body in server.requests] == [-1, None, None]
    assert all(body["prompt"].endswith(CUE) for body in server.requests)
    probes(server := play(), background=True)
    assert "priority" not in server.requests[0]


def test_one_clients_refused_field_changes_nothing_for_the_next(play):
    async def work(client, _, request):
        with pytest.raises(RejectedError):
            await client.generate(replace(request, fields={"top_k": -5, "user": "a"}))
        await client.generate(replace(request, fields={"user": "b"}))
        await client.generate(request)
        return client

    server = play(fault=lambda body: body.get("top_k") == -5 and error(400, "top_k is invalid"))
    client = with_client(server, work, "qwen3")
    assert [body.get("top_k") for body in server.requests[-2:]] == [20, 20]
    assert (client.refused, len(client._negotiations)) == (set(), 1)
