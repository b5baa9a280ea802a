from itertools import permutations

import pytest

from tests.grading.test_verdict import table
from thinkworth.scorers.maths import MATHS, Maths


def test_groups_are_numbered_in_order_of_appearance():
    answers = ["7", r"\frac12", "07", r"\sqrt8", "0.5", r"\oint", r"2\sqrt2", "-7", r"\oint", ""]
    assert MATHS.group(answers) == [0, 1, 0, 2, 1, 3, 2, 4, 3, 5]
    assert MATHS.group(["8", "08", "0", "00"]) == [0, 0, 1, 1]
    assert MATHS.group([]) == []


def test_two_answers_share_a_group_just_when_they_agree():
    pairs = [case.values[:2] for case in table("values.txt")]
    differing = [pair for pair in pairs if (MATHS.group(pair) == [0, 0]) != MATHS.same(*pair)]
    # What is too large to evaluate is compared only with its like.
    assert differing == [("1", "1^{9^{9^{9^9}}}")]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (r"2\sqrt{@}", r"\sqrt{4 \cdot @}"),
        (r"(1, \sqrt{@})", r"x = 1, y = @^{1/2}"),
        ("y = @x + 1", "2y - 2 = 2(@)x"),
        ("n^2 + @n", "n(n + @)"),
        (r"[0, @\pi)", r"0 \le t < \pi \cdot @"),
        ("10^{30} + @", "@ + 100^{15}"),
    ],
)
def test_distinct_answers_are_not_compared_with_each_other(monkeypatch, one, other):
    compared = []
    same = MATHS.same
    monkeypatch.setattr(Maths, "same", lambda _, *pair: compared.append(pair) or same(*pair))
    answers = [form.replace("@", str(n)) for form in (one, other) for n in range(2, 130)]
    assert MATHS.group(answers) == [*range(128)] * 2
    assert len(compared) <= len(answers)


def test_tuples_of_the_same_numbers_find_their_own_group():
    tuples = [str(order) for order in permutations(range(4))]
    assert MATHS.group(tuples + [t.replace("3", r"\sqrt9") for t in tuples]) == [*range(24)] * 2
