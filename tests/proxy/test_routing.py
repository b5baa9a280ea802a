"""Which way a request goes."""

import json

import pytest

from tests.proxy.clients import TOOLS
from thinkworth.proxy.chat_request import ChatRequest
from thinkworth.proxy.routing import Choices, Decision, decide
from thinkworth.records import Mode
from thinkworth.strategies.registry import parse_strategy

USER = {"role": "user", "content": "What is 6 times 7?"}
PICTURE = {"role": "user", "content": [{"type": "image_url", "image_url": {"url": "data:,"}}]}
STOP, LONG, VOTE = map(parse_strategy, ("confidence=0.9", "long", "vote=3"))


def request(*turns, **fields):
    return ChatRequest(json.dumps({"messages": turns or [USER], **fields}).encode())


def way(chat, strategy=STOP, baseline=LONG, chat_modes=("short", "long"), watched=False):
    route = strategy.route(chat.question)
    choices = Choices(strategy, route, baseline, watched, chat_modes, may_pass_through=True)
    return decide(chat, choices, chat.own_mode(None), refusal=None)


@pytest.mark.parametrize(
    "chat",
    [
        request({"role": "system", "content": "Reply only in JSON."}, USER),
        request(USER, {"role": "assistant", "content": "42"}, USER),
        request({"role": "user", "content": [{"type": "text", "text": "写一首诗"}]}),
        request(tools=[], tool_choice="none", n=1, stop=None, response_format={"type": "text"}),
    ],
)
def test_any_conversation_in_text_gets_the_strategy(chat):
    assert way(chat) == Decision("strategy", strategy=STOP)
    assert chat.own_fields() == {}
    assert way(chat, watched=True) == Decision("baseline", strategy=LONG, fallback="holdout")


@pytest.mark.parametrize(
    ("reason", "chat"),
    [
        ("tools", request(tools=TOOLS)),
        ("tools", request(USER, {"role": "tool", "content": "42"}, USER)),
        ("media", request(PICTURE)),
        ("format", request(response_format={"type": "json_object"})),
        ("format", request(guided_regex="[0-9]+")),
        ("turns", request(USER, {"role": "assistant", "content": "It is"})),
        ("options", request(n=2)),
        ("options", request(stop=["."])),
        ("options", request(max_tokens=-1)),
        ("options", request(seed="random")),
        ("options", request(chat_template_kwargs={"style": "terse"})),
    ],
)
def test_what_a_strategy_cannot_solve_goes_to_the_baseline_whole(reason, chat):
    assert way(chat) == way(chat, watched=True) == Decision("baseline", "long", fallback=reason)


def test_one_plain_mode_is_passed_through_whatever_the_options():
    short = parse_strategy("short")
    assert way(request(n=2), short) == Decision("strategy", "short")
    assert way(request(tools=TOOLS), short).fallback == "tools"
    assert way(request(), short, chat_modes=["long"]).strategy == short


def test_a_baseline_that_votes_still_votes_where_there_is_a_text_to_vote_on():
    assert way(request(PICTURE), baseline=VOTE).strategy == VOTE
    assert way(request(tools=TOOLS), baseline=VOTE).strategy is None


@pytest.mark.parametrize(
    "chat",
    [
        request({"role": "developer", "content": "/no_think"}, USER),
        request({"role": "user", "content": "Find the length of ABC /no_think"}),
        request(reasoning={"enabled": False}, tools=TOOLS),
    ],
)
def test_a_request_may_set_its_own_mode(chat):
    assert way(chat) == Decision("client", Mode.SHORT)


@pytest.mark.parametrize(
    ("text", "asks"),
    [
        (r"Put the answer within \boxed{}.", True),
        (r"用 \boxed 给出答案", True),
        (r"I got \boxed{41}. Where did I go wrong?", False),
        ("Show your work.", False),
    ],
)
def test_only_an_empty_box_asks_for_one(text, asks):
    assert request({"role": "user", "content": text}).asks_for_a_box is asks
