"""The parts of a back end whose branches are too many to reach through a run."""

import asyncio
import random
import re

import pytest

from thinkworth.backends.counting import locate_by_counting, locate_by_ends
from thinkworth.backends.http import dialects
from thinkworth.backends.http.discovery import ServerFacts
from thinkworth.backends.http.endpoint import Endpoint
from thinkworth.backends.http.failures import RejectedError
from thinkworth.backends.http.negotiation import Negotiation
from thinkworth.backends.protocol import Request
from thinkworth.thinking.families import family_named
from thinkworth.thinking.steering import Steering
from thinkworth.thinking.template import Template

TOKEN = re.compile(r" ?\w+| ?[^\w\s]|\s")


@pytest.mark.parametrize("seed", range(10))
def test_counting_spans_finds_what_a_tokenizer_would(seed):
    chance = random.Random(seed)
    text = " ".join(chance.choices(["Wait,", "x", "supposing", "so.\nThen", "12"], k=400))
    ends = [match.end() for match in TOKEN.finditer(text)]
    counts = [*sorted(chance.sample(range(1, len(ends)), 5)), len(ends), len(ends) + 9]
    offsets = [match.start() for match in re.finditer("Wait", text)]
    spans = []

    async def count(start, end):
        spans.append(end - start)
        return len(TOKEN.findall(text[start:end]))

    located = asyncio.run(locate_by_counting(text, len(ends), count, counts, offsets))
    assert located == locate_by_ends(ends, counts, offsets)
    assert sum(spans) < 5 * len(text)


BODY = {"top_k": 20, "min_p": 0, "seed": 1, "max_tokens": 9, "chat_template_kwargs": {"a": 1}}


def negotiate(negotiation, refusal, **options):
    async def post(body):
        if message := refusal(body):
            raise RejectedError(message)
        return body

    return asyncio.run(negotiation.send(BODY, post, **options))


@pytest.mark.parametrize(
    ("field", "message", "dropped"),
    [
        ("min_p", "unknown field min_p", {"min_p"}),
        ("min_p", "bad request", {"top_k", "min_p"}),
        ("chat_template_kwargs", "enable_thinking is not allowed", {"chat_template_kwargs"}),
        ("seed", "Unsupported parameter: seed", {"seed"}),
        ("max_tokens", "use max_completion_tokens", {"max_tokens"}),
    ],
)
def test_only_what_a_server_refuses_is_dropped(field, message, dropped):
    negotiation = Negotiation("server")
    sent = negotiate(negotiation, lambda body: field in body and message)
    assert BODY.keys() - sent.keys() == negotiation.refused == dropped
    assert 9 in (sent.get("max_tokens"), sent.get("max_completion_tokens"))


@pytest.mark.parametrize("message", ["bad request", "seed is out of range"])
def test_a_request_that_never_goes_through_teaches_nothing(message):
    negotiation = Negotiation("server")
    with pytest.raises(RejectedError):
        negotiate(negotiation, lambda _: message)
    assert not negotiation.refused


def test_a_clients_request_is_negotiated_for_itself_alone():
    negotiation = Negotiation("server")
    sent = negotiate(negotiation, lambda body: "min_p" in body and "min_p?", remember=False)
    assert ("min_p" in sent, negotiation.refused) == (False, set())


@pytest.mark.parametrize("is_new", [False, True])
def test_a_new_ollama_gets_no_second_start_token_and_no_markers_that_it_would_lose(is_new):
    def endpoint(family):
        stated = ServerFacts(dialects.OLLAMA, [], raw_route_is_plain=is_new, adds_start_token=True)
        return Endpoint("m", stated, Steering(family_named(family), Template("<s>Q")), None)

    assert (endpoint("qwen3").continues, endpoint("magistral").continues) == (True, not is_new)
    request = Request(messages=[], mode=family_named("qwen3").modes["long"], prefix="<think>Hm")
    body = asyncio.run(endpoint("qwen3").prepare(None, request)).body
    assert body["prompt"] == ("Q<think>Hm" if is_new else "<s>Q<think>Hm")
