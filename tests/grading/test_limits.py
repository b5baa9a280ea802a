import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

import mpmath
import pytest

from benchmarks.grader_fuzz import FRAMES, trials
from benchmarks.grader_hostile import ANSWERS, CHOICE, GOLDS, replies
from thinkworth import Outcome, grade
from thinkworth.grading.limits import MAX_DEPTH, MAX_LENGTH


def boxed(answer):
    return rf"\boxed{{{answer}}}"


def bracketed(depth):
    return "(" * depth + "5" + ")" * depth


@pytest.mark.parametrize("reply", [pytest.param(r, id=name) for name, r in replies(size=100_000)])
def test_hostile_replies_get_a_short_verdict_and_no_credit(reply):
    for gold in (*GOLDS, CHOICE):
        verdict = grade(reply, gold, last_number=True)
        assert not verdict.correct
        assert len(verdict.answer or "") <= 1_000
        assert len(verdict.reason) <= 200


@pytest.mark.parametrize("name", ANSWERS)
def test_a_hostile_gold_is_told_from_its_successor(name):
    assert not grade(boxed(f"1 + ({ANSWERS[name]})"), ANSWERS[name]).correct


def test_the_last_of_many_boxes_is_found():
    assert grade(r"Try \boxed{1}. Then " * 100_000 + r"it is \boxed{2}.", "2").correct


def test_integers_past_pythons_digit_limit_are_exact():
    assert grade(boxed("1" + "0" * 15_000), "10^{15000}").correct
    assert grade(boxed("1" + "0" * 14_999 + "1"), "10^{15000}").outcome is Outcome.WRONG


@pytest.mark.parametrize(
    ("within", "beyond", "reason"),
    [
        (bracketed(MAX_DEPTH), bracketed(MAX_DEPTH + 1), "too deeply"),
        ("5" + "+0" * 700, "5" + "+0" * 800, "too long"),
        ("0" * (MAX_LENGTH - 1) + "5", "0" * (MAX_LENGTH + 9) + "5", "too long"),
        (r"\sum_{k=1}^{1000} 0.005", r"\sum_{k=1}^{2000}\sum_{j=1}^{9} 1/3600", "too much work"),
    ],
    ids=["depth", "tokens", "length", "steps"],
)
def test_each_limit_is_named_when_it_is_passed(within, beyond, reason):
    assert grade(boxed(within), "5").correct
    assert reason in grade(boxed(beyond), "5").reason


def test_a_caller_deep_in_the_stack_gets_a_verdict():
    def descend(frames):
        return descend(frames - 1) if frames else grade(boxed(bracketed(35)), "5")

    assert descend(sys.getrecursionlimit() - 200).outcome is Outcome.UNDECIDED


def test_damaged_input_never_raises():
    rng = random.Random(0)
    seeds = [*GOLDS, r"\frac{1}{2}", "(1, 2)", "52_8", "4:30", r"\text{(C)}", r"f(x) = \pm x"]
    outcomes = {
        grade(rng.choice(FRAMES).replace("@", answer), gold).outcome
        for answer, gold in islice(trials(seeds, rng), 5_000)
    }
    assert outcomes == set(Outcome) - {Outcome.UNFINISHED}


def test_threads_agree_and_leave_mpmath_alone():
    # Each size needs another precision, so threads that shared one would disturb each other.
    def verdicts(n):
        answer = rf"\sqrt{{2 \cdot 10^{{{2 * n}}}}}"
        return [grade(boxed(answer + tail), rf"10^{{{n}}}\sqrt2").correct for tail in ("", "+1")]

    before = mpmath.mp.prec
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(verdicts, range(1, 200))) == [[True, False]] * 199
    assert mpmath.mp.prec == before


def test_rational_answers_and_towers_do_not_import_mpmath():
    code = (
        "import sys; from thinkworth import grade\n"
        r"assert grade(r'\boxed{2/4}', '0.5').correct and not grade(r'\boxed{9^9^9^9}', 1).correct"
        "\nassert 'mpmath' not in sys.modules"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
