import json
import re
from collections import Counter
from pathlib import Path

import pytest

from tests.recorded import write_lines
from thinkworth.errors import ThinkworthError
from thinkworth.records import Gold
from thinkworth.tasks.problems import read_problems

INPUTS = Path(__file__).parents[1] / "inputs"
COLOURS = ["red", "green", "blue"]


def load(*rows, **columns):
    lines = [{"question": f"Which, the {n}th time?"} | row for n, row in enumerate(rows)]
    return read_problems(write_lines("problems.jsonl", lines), columns)


def right_option(problem):
    return re.search(rf"^{problem.gold.answers[0]}\. (.*)", problem.text, re.MULTILINE)[1]


LAYOUTS = {
    "a letter": {"choices": COLOURS, "answer": "(c)"},
    "a text": {"options": COLOURS, "answer": "Blue"},
    "a position from 1": {"choices": COLOURS, "answer": 3},
    "an index column": {"options": COLOURS, "answer_index": 2},
    "by letter": {"choices": dict(zip("ABC", COLOURS, strict=True)), "answer": "C"},
    "labels apart": {"choices": {"text": COLOURS, "label": ["1", "2", "3"]}, "answerKey": "3"},
    "labelled": {"options": ["A)red", "B)green", "C)blue"], "answer": "C) blue"},
    "a list as text": {"choices": str(COLOURS), "answer": "C"},
    "NumPy's list": {"choices": "['red' 'green'\n 'blue']", "answer": "C"},
    "columns": {"A": "red", "B": "green", "C": "blue", "answer": "C"},
    "columns and a text": {"A": "red", "B": "green", "C": "blue", "answer": "blue"},
    "columns and a position": {"A": "red", "B": "green", "C": "blue", "answer": 3},
    "columns with any prefix": {"opa": "red", "opb": "green", "opc": "blue", "answer": "C"},
    "named columns": {"option_1": "red", "option_2": "green", "option_3": "blue", "answer": "blue"},
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_shows_the_same(layout):
    (problem,) = load(LAYOUTS[layout]).problems
    assert "?\n\nA. red\nB. green\nC. blue\n\n" in problem.text
    assert problem.gold == Gold(("C",), options=tuple(COLOURS))


def test_the_whole_file_tells_how_its_numbers_are_meant():
    numeric = {"choices": ["2", "1", "0"], "answer": 2}
    with pytest.raises(ThinkworthError, match="text or its position"):
        load(numeric)
    assert right_option(load(numeric, gold_index="answer").problems[0]) == "0"
    assert right_option(load(numeric, {"choices": COLOURS, "answer": 0}).problems[0]) == "0"
    assert right_option(load(numeric, {"choices": ["8", "9"], "answer": 9}).problems[0]) == "2"
    with pytest.raises(ThinkworthError, match="line 1: the answer 'E' is no letter"):
        load({"choices": COLOURS, "answer": "E"})


@pytest.mark.parametrize(
    "row",
    [
        {"choices": COLOURS, "answer": "A"},
        {"correct_answer": "red", "incorrect_answers": ["green", "blue"]},
        {"Correct Answer": "red", "Incorrect Answer 1": "green", "Incorrect Answer 2": "blue"},
    ],
)
def test_a_telling_order_is_shuffled_alike_every_time(row):
    dataset = load(*[row] * 300)
    assert {right_option(problem) for problem in dataset.problems} == {"red"}
    assert max(Counter(problem.answers for problem in dataset.problems).values()) < 125
    assert (dataset.shuffle_seed, dataset) == (0, load(*[row] * 300))


def test_the_options_follow_a_shuffle_and_leave_the_checksum_as_it_was():
    dataset = load(*[{"choices": COLOURS, "answer": "A"}] * 9)
    assert {p.gold.options["ABC".index(p.answers[0])] for p in dataset.problems} == {"red"}
    assert dataset.checksum == "bbe121c3748ee10e"


def test_lettered_columns_are_options_only_if_the_golds_point_to_them():
    def rows(*answers):
        return [{"a": 10, "b": 20, "c": 30, "d": 40, "answer": answer} for answer in answers]

    assert [right_option(p) for p in load(*rows(0, 3, 1)).problems] == ["10", "40", "20"]
    assert [p.answers for p in load(*rows(100, 2, 60)).problems] == [("100",), ("2",), ("60",)]
    assert load(*rows(0), choices="none").problems[0].answers == ("0",)


def test_options_are_shown_without_golds_too():
    (problem,) = load({"A": "red", "B": "green", "C": "blue"}).problems
    assert (problem.gold, "C. blue" in problem.text) == (None, True)


def test_letters_without_options_are_pointed_out(cli):
    write_lines("p.jsonl", [{"question": "Which?", "candidates": COLOURS, "answer": "C"}])
    assert "--column choices=NAME" in cli("tasks", "p.jsonl").err
    assert "choices=NAME" not in cli("tasks", "p.jsonl", "--column", "choices=candidates").err


def test_what_is_no_choice_or_is_shown_already_stays_as_it_is():
    rows = [
        {"question": "Add a and b.", "a": 1, "b": 2, "answer": 3},
        {"question": "Is it (A) red or (B) blue?", "choices": ["red", "blue"], "answer": "B"},
        {"question": "Add.", "options": {"timeout": 3, "tries": 2}, "answer": 3},
    ]
    assert [p.text for p in load(*rows).problems] == [row["question"] for row in rows]
    pinned = load(*[{"choices": ["red", "blue", "None of the above"], "answer": "C"}] * 9)
    assert {problem.gold.answers for problem in pinned.problems} == {("C",)}


@pytest.mark.parametrize(("name", "seed"), [("mcq.jsonl", None), ("gpqa.csv", 0)])
def test_the_model_sees_the_options(serve, run, name, seed):
    server = serve()
    run(server, "--limit", 1, spec=INPUTS / name)
    (problem, *_) = read_problems(INPUTS / name).problems
    assert right_option(problem) == "gluon"
    assert json.dumps(problem.text)[1:-1] in json.dumps(server.requests)
    (task,) = json.loads(Path("run/manifest.json").read_text())["tasks"].values()
    assert task["shuffle_seed"] == seed


def test_shuffled_letters_are_not_joined_to_replies_from_elsewhere(cli):
    write_lines("r.jsonl", [{"id": 0, "response": r"\boxed{A}"}])
    result = cli("score", "r.jsonl", "--task", INPUTS / "gpqa.csv", "--out", "run")
    assert "no fixed letters" in result.error
