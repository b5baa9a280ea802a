import json
import sys
from pathlib import Path

import numpy as np
import pytest

import thinkworth
from tests.fake_server import Said
from thinkworth import Gold, Problem, Scorer, ThinkworthError
from thinkworth.scorers.load import load_scorer
from thinkworth.scorers.maths import MATHS

MODULE = """
from thinkworth import Scorer

def overlap(answer, problem):
    wanted = problem.answers[0].split()
    return sum(word in answer for word in wanted) / len(wanted)

class Tagged(Scorer):
    prompt = "{problem} Use tags."
    answer_format = "<a>{answer}</a>"

    def score(self, answer, problem):
        return answer in problem.answers
"""
PROBLEM = Problem("0", "Who?", Gold(("Marie Curie",)))


@pytest.fixture
def mine(monkeypatch):
    """A module of scorers in the working directory, and a file of replies."""
    monkeypatch.setattr(sys, "path", list(sys.path))
    Path("mine.py").write_text(MODULE)
    replies = ["<think>Marie Curie?</think>Curie.", "Marie Curie.", "Meitner.", "Curie."]
    rows = [
        {"problem": f"Q{n}", "gold": "Marie Curie", "response": r} for n, r in enumerate(replies)
    ]
    Path("replies.jsonl").write_text("\n".join(map(json.dumps, rows)))
    yield
    sys.modules.pop("mine", None)


def score(cli):
    return cli("score", "replies.jsonl", "--out", "run", "--scorer", "mine:overlap", "--json")


def test_partial_scores_reach_the_report_and_the_comparison(mine, cli):
    row = score(cli).row
    assert (row["accuracy"], row["scorer"]) == (0.5, "mine:overlap")
    assert cli("report", "run", "--scorer", "mine:overlap", "--json").row["accuracy"] == 0.5
    samples = thinkworth.samples("run", scorer="mine:overlap")
    assert list(samples["score"]) == [0.5, 1, 0, 0.5]
    compared = cli("compare", "run", "run", "--scorer", "mine:overlap", "--json").json
    assert compared["rows"][0]["accuracy_a"] == 0.5


@pytest.mark.parametrize("command", ["report", "replay", "show", "compare"])
def test_a_folder_never_makes_thinkworth_import_code(mine, cli, command):
    score(cli)
    del sys.modules["mine"]
    extra = ["run"] if command == "compare" else []
    assert "pass --scorer mine:overlap" in cli(command, "run", *extra).error
    assert "mine" not in sys.modules


def test_verdicts_are_cached_only_under_a_version(mine):
    class Constant(Scorer):
        def __init__(self, value, version=None):
            self.value, self.version = value, version

        def score(self, answer, problem):
            return self.value

    def accuracy(*given):
        return thinkworth.summarize("run", scorer=Constant(*given)).rows[0].accuracy

    thinkworth.score("replies.jsonl", out="run", scorer=Constant(1))
    assert [accuracy(0.25), accuracy(0.5)] == [0.25, 0.5]
    assert [accuracy(0.25, "1"), accuracy(0.5, "1"), accuracy(0.5, "2")] == [0.25, 0.25, 0.5]


def test_run_asks_with_the_scorers_prompt_and_reads_its_format(mine, serve, run):
    server = serve(script=lambda n, _: Said("<a>0</a>", f"\\boxed{{0}} <a>{n + n % 2}</a>", 9))
    assert run(server, "--scorer", "mine:Tagged").row["accuracy"] == 0.5
    assert all(body["messages"][-1]["content"].endswith("Use tags.") for body in server.requests)


@pytest.mark.parametrize("value", [1.5, -1, float("nan"), "1", [1]])
def test_a_score_outside_0_to_1_is_refused(value):
    with pytest.raises(ThinkworthError, match="a score is a number from 0 to 1"):
        load_scorer(lambda *_: value).grade("x", PROBLEM)


@pytest.mark.parametrize(
    ("value", "outcome", "worth"),
    [
        (True, "correct", 1),
        (np.True_, "correct", 1),
        (np.float32(0.5), "wrong", 0.5),
        (None, "undecided", 0),
    ],
)
def test_scores_as_people_return_them(value, outcome, worth):
    verdict = load_scorer(lambda *_: value).grade("x", PROBLEM)
    assert (verdict.outcome, verdict.score) == (outcome, worth)


def test_an_answer_that_is_not_text_is_refused():
    counting = type("Counting", (Scorer,), {"read": staticmethod(len), "score": None})()
    with pytest.raises(ThinkworthError, match="read 0, but an answer is text"):
        counting.grade("", PROBLEM)


def test_a_scorer_that_raises_is_named_with_the_problem():
    with pytest.raises(ThinkworthError, match="failed on problem 0: ZeroDivisionError"):
        load_scorer(lambda *_: 1 / 0).grade("x", PROBLEM)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("exact", "must be maths, judge or module:name"),
        ("mine:absent", "cannot import mine:absent"),
        ("mine:__name__", "must be a function"),
        ("thinkworth:Scorer", "cannot make the scorer"),
    ],
)
def test_what_is_no_scorer_is_refused(mine, given, message):
    with pytest.raises(ThinkworthError, match=message):
        load_scorer(given)


def test_a_subclass_of_the_maths_scorer_does_not_pass_for_it():
    class Lenient(type(MATHS)):
        def score(self, answer, problem):
            return 0.5

    with pytest.raises(ThinkworthError, match="not be named maths"):
        load_scorer(Lenient)


def with_format(answer_format):
    return type("Formatted", (Scorer,), {"answer_format": answer_format, "score": None})()


@pytest.mark.parametrize(
    "scorer", [MATHS, *map(with_format, ["{answer}", "Answer: {answer}", "<a>{answer}</a>"])]
)
def test_what_a_scorer_writes_it_reads(scorer):
    assert scorer.read(scorer.write_answer("12")) == "12"
    conclusion = scorer.write_conclusion("12")
    assert scorer.read_conclusion(f"Perhaps 11.{conclusion}\n") == "12"
    assert scorer.read_conclusion("Perhaps 11.") is None
    output = conclusion.removeprefix(scorer.probe_cue) + "\nBut wait"
    assert scorer.read_probe(output) == "12"
    assert scorer.probe_is_complete(output)
    assert not scorer.probe_is_complete(output[: output.index("2")])


@pytest.mark.parametrize("scorer", [MATHS, with_format("Answer: {answer}")])
@pytest.mark.parametrize("problem", [None, Problem("0", "Q", None)])
def test_with_no_gold_the_answer_is_read_and_not_scored(scorer, problem):
    verdict = scorer.grade("Answer: 0", problem)
    assert (verdict.outcome, verdict.answer, verdict.score) == ("undecided", "0", 0)
    assert scorer.grade("Who knows", problem).outcome == "no_answer"


def test_answers_are_grouped_by_the_scorers_own_idea_of_the_same():
    class ByInitial(Scorer):
        score = None

        def same(self, a, b):
            return a[0] == b[0]

    answers = ["Marie  Curie", "Meitner", "marie curie"]
    assert with_format("{answer}").group(answers) == [0, 1, 0]
    assert ByInitial().group(answers) == [0, 0, 1]
