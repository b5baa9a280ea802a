import pytest

from tests.fake_server import Said
from tests.recorded import write_lines
from thinkworth import grade
from thinkworth.grading.golds import gold_answers
from thinkworth.rewards import accuracy_reward

ROOTS = r"The roots are \boxed{2} and \boxed{3}."


@pytest.mark.parametrize(
    ("cell", "answers"),
    [
        (ROOTS, ("2, 3",)),
        (r"Then $x = \boxed{2}$ or $x = \boxed{3}$.", ("2, 3",)),
        (r"So $\boxed{x+11}$ or $\boxed{11+x}$.", ("11+x",)),
        (r"First \boxed{4}. Doubling it gives \boxed{8}, if $t$ is whole.", ("8",)),
        (r"\boxed{f(x)=cx}, c \in \mathbb{R}", (r"\boxed{f(x)=cx}, c \in \mathbb{R}",)),
        (r"\boxed{5} is the answer", ("5",)),
        ("9 + 9 = 18\n#### 18", ("18",)),
        ("080 or 081 (both were accepted)", ("080", "081")),
        ([7, "x", None, float("nan")], ("7", "x")),
    ],
)
def test_what_a_cell_gives(cell, answers):
    assert gold_answers(cell) == answers == gold_answers(answers)


@pytest.mark.parametrize(("answer", "right"), [("3, 2", True), ("3", False)])
def test_a_run_a_reward_and_grade_read_a_solution_alike(serve, run, answer, right):
    reply = f"</think>\\boxed{{{answer}}}"
    write_lines("roots.jsonl", [{"problem": "Roots?", "solution": ROOTS}])
    assert (
        run(serve(script=lambda *_: Said("", reply)), spec="roots.jsonl").row["accuracy"] == right
    )
    assert accuracy_reward([reply], [ROOTS]) == [right]
    assert grade(reply, ROOTS).correct == right
