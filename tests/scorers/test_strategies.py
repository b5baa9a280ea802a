"""Probing, replaying, tuning and serving work on answers that are not maths, and not boxed."""

import math
import re
import sys
from pathlib import Path

import pytest

from tests.playback_server import PlaybackServer, words
from tests.proxy.clients import chat, proxy_client
from tests.recorded import write_lines
from tests.scorers.test_judge import fair, flags

MODULE = """
from thinkworth import Scorer

class Tagged(Scorer):
    answer_format = "<a>{answer}</a>"

    def score(self, answer, problem):
        return 1.0 if answer in problem.answers else 0.25
"""
SCORER = ("--scorer", "tagged:Tagged")
STEP = "So far we have recalled some of it, and there is more to recall. " * 4 + "Wait, check. "


class Quiz(PlaybackServer):
    """Answers "Town n" to problem n, and is sure of it after two of its six steps."""

    opening, closing = "<a>", "</a>"

    def _script(self, prompt):
        question, _, said = prompt.rpartition("<|assistant|>")
        if "#" not in question:  # thinkworth is checking that this server can continue a trace.
            return super()._script(prompt)
        right = f"Town {re.findall(r'#([0-9]+)', question)[0]}"
        reply = f"It is {self.opening}{right}{self.closing}."
        if said.endswith(("<a>", "\\boxed")):
            sure = said.count("Wait") >= 1
            pieces = [*words(right if sure else "Nowhere"), f"{self.closing}\n", "</think>"]
            if said.endswith("\\boxed"):
                pieces.insert(0, self.opening.removeprefix("\\boxed"))
            return pieces, [math.log(0.9999 if sure else 0.5)] * len(pieces)
        if "</think>" in said:
            return words(reply.removeprefix(said.partition("</think>")[2].lstrip())), None
        return words(f"<think>\n{STEP * 6}\n</think>\n\n{reply}".removeprefix(said)), None


@pytest.fixture
def quiz(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    Path("tagged.py").write_text(MODULE)
    rows = [{"problem": f"Name town #{n}.", "answer": f"Town {n}"} for n in range(4)]
    write_lines(Path("quiz.jsonl"), [*rows[:3], {**rows[3], "answer": "Elsewhere"}])
    server = Quiz.like("vllm").start()
    yield server
    server.stop()
    sys.modules.pop("tagged", None)


def test_a_users_scorer_is_replayed_run_tuned_and_served(quiz, run, cli):
    assert run(quiz, "--probes", *SCORER, spec="quiz.jsonl").row["accuracy"] == 3.25 / 4
    replayed = cli("replay", "run", "--strategy", "confidence=0.99", *SCORER, "--json").json
    (row,) = (row for row in replayed["rows"] if row["strategy"] == "confidence=0.99")
    assert (row["accuracy"], row["changed"]) == (3.25 / 4, 0)
    assert row["saved"] > 0.5

    live = run(quiz, "--strategy", "confidence=0.99", *SCORER, spec="quiz.jsonl", out="live")
    assert live.row["accuracy"] == 3.25 / 4

    assert cli("tune", "run", *SCORER, "--max-accuracy-loss", 0.9, "--out", "tuned").status == 0
    serving = ("--model", "fake", "--base-url", quiz.url, "--strategy", "tuned")
    assert "pass --scorer tagged:Tagged" in cli("serve", *serving).error

    with proxy_client(quiz.url, "--strategy", "confidence=0.99", *SCORER) as client:
        headers, reply = chat(client, "Name town #2.")
    assert headers["X-Thinkworth-Stop"] == "confidence"
    assert reply.choices[0].message.content.strip() == "It is <a>Town 2</a>."


def test_the_judge_rules_on_probes_so_that_a_replay_need_not_ask(quiz, serve, run, cli):
    quiz.opening, quiz.closing = "\\boxed{\\text{the ", "}}"
    rows = [{"problem": f"Name town #{n}.", "answer": f"the one called Town {n}"} for n in range(2)]
    write_lines(Path("quiz.jsonl"), rows)
    judge = serve(fault=fair)
    assert run(quiz, "--probes", *flags(judge), spec="quiz.jsonl").row["accuracy"] == 1
    asked = len(judge.requests)
    replayed = cli("replay", "run", "--strategy", "confidence=0.99", "--json").json
    (row,) = (row for row in replayed["rows"] if row["strategy"] == "confidence=0.99")
    assert (row["accuracy"], row["saved"] > 0.5, len(judge.requests)) == (1, True, asked)
