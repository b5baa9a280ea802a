import csv
import json
from pathlib import Path

import pytest

from tests.recorded import write_lines
from thinkworth.errors import ThinkworthError
from thinkworth.tasks.problems import read_problems

TURNS = [
    {"role": "system", "content": "Be brief."},
    {"role": "user", "content": "Take 3."},
    {"role": "assistant", "content": "Done."},
    {"role": "user", "content": "Now double it."},
]
SPEAKERS = {"system": "system", "user": "human", "assistant": "gpt"}

LOGS = {
    "a request": {"model": "m", "messages": TURNS, "temperature": 0.6},
    "a prompt column": {"prompt": TURNS},
    "a batch's input": {"custom_id": "r1", "method": "POST", "body": {"messages": TURNS}},
    "a gateway's log": {"request": {"messages": TURNS}, "response": {"choices": []}},
    "a request as text": {"request": json.dumps({"messages": TURNS})},
    "with its reply": {"messages": [*TURNS, {"role": "assistant", "content": "6"}]},
    "the system prompt apart": {"system": "Be brief.", "messages": TURNS[1:]},
    "parts": {"input": [t | {"content": [{"type": "text", "text": t["content"]}]} for t in TURNS]},
    "ShareGPT": {
        "conversations": [{"from": SPEAKERS[t["role"]], "value": t["content"]} for t in TURNS]
    },
}


def load(*rows, **columns):
    return read_problems(write_lines("problems.jsonl", rows), columns)


@pytest.mark.parametrize("layout", LOGS)
def test_a_conversation_is_kept_whole(layout, caplog):
    (problem,) = load(LOGS[layout]).problems
    assert (problem.text, list(problem.messages), problem.gold) == ("Now double it.", TURNS, None)
    assert "has no golds" in caplog.text


def test_a_conversation_in_a_cell():
    with Path("log.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("messages", "answer"), (json.dumps(TURNS), 6), (TURNS, 6)])
    assert [list(p.messages) for p in read_problems(Path("log.csv")).problems] == [TURNS] * 2


def test_earlier_turns_are_part_of_a_problems_identity():
    other = [TURNS[0], {"role": "user", "content": "Take 4."}, *TURNS[2:]]
    first, second = load({"messages": TURNS}), load({"messages": other})
    assert first.checksum != second.checksum
    assert first.problems[0].fingerprint != second.problems[0].fingerprint


def test_a_single_turn_is_a_plain_problem():
    assert load({"prompt": TURNS[-1:], "answer": 6}) == load(
        {"prompt": "Now double it.", "answer": 6}
    )


def test_tools_are_pointed_out(caplog):
    load({"messages": TURNS, "tools": [{"type": "function", "function": {"name": "add"}}]})
    assert "1 requests offer tools" in caplog.text


@pytest.mark.parametrize("name", ["result", "numeric_answer", "Ideal", "output", "key"])
def test_a_column_that_looks_like_an_answer_is_asked_about(name):
    with pytest.raises(ThinkworthError, match=f"gold={name.lower()} .* gold=none"):
        load({"question": "Q", name: 7})
    assert load({"question": "Q", name: 7}, gold="none").problems[0].gold is None


def test_any_other_column_is_named_in_the_warning(caplog):
    load({"question": "Q", "Antwort": 7})
    assert "if they are in one of antwort" in caplog.text
