import json
import re
from pathlib import Path

import pytest

from thinkworth import Gold, Outcome, grade
from thinkworth.grading.golds import gold_answers
from thinkworth.grading.verdict import gold_fault, grade_text, same_answer

CASES = Path(__file__).parent / "cases"


SIGNS = {"==": "correct", "!=": "wrong", "??": "undecided", "--": "no_answer", "!!": "unfinished"}


def table(name):
    """The rows of a table of cases, as (gold, text, outcome), named by kind and line."""
    for number, line in enumerate((CASES / name).read_text("utf-8").splitlines(), start=1):
        if line.startswith("## "):
            kind = line[3:]
        elif line and not line.startswith("# "):
            gold, sign, text = re.split(r"  (==|!=|\?\?|--|!!)  ", line)
            yield pytest.param(gold, text.replace("⏎", "\n"), SIGNS[sign], id=f"{kind}:{number}")


def faults(name):
    for line in (CASES / name).read_text("utf-8").splitlines():
        case = json.loads(line)
        yield pytest.param(case, id=case["kind"])


@pytest.mark.parametrize("case", [*faults("known_faults.jsonl"), *faults("more_faults.jsonl")])
def test_faults_of_other_graders(case):
    verdict = grade(case["response"], case["gold"], **case.get("options", {}))
    assert verdict.correct == case["correct"], verdict
    assert verdict.outcome == case.get("outcome", "correct" if case["correct"] else "wrong")


@pytest.mark.parametrize("case", list(faults("prose_cases.jsonl")))
def test_answers_in_prose(case):
    verdict = grade(case["response"], case["gold"], **case.get("options", {}))
    assert verdict.correct == case["correct"], verdict


@pytest.mark.parametrize(
    ("gold", "reply", "outcome"),
    [*table("replies.txt"), *table("wordings.txt"), *table("prose.txt")],
)
def test_replies(gold, reply, outcome):
    verdict = grade(reply, gold)
    assert verdict.outcome == outcome, verdict


@pytest.mark.parametrize(("gold", "answer", "outcome"), list(table("values.txt")))
def test_values(gold, answer, outcome):
    assert gold_fault(Gold((gold,))) is None
    verdict = grade(rf"So we get $\boxed{{{answer}}}$.", gold)
    assert verdict.outcome == outcome, verdict


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("So she has 12 apples left.", "12"),
        ("3 * 4 = 12\n", "12"),
        ("The total is $1,200.50.", r"\$1,200.50"),
        ("It falls to -7 degrees.", "-7"),
        ("That leaves 20-8", "8"),
        ("She eats 2 1/2 pies.", "2 1/2"),
        (r"She eats $\frac{3}{4}$ of it.", r"\frac{3}{4}"),
        ("The area is 12 m^2.", "12"),
        ("It costs 2 million.", "2 million"),
        ("She has 12 or 13 apples.", "13 or 12"),
        ("There are 12. " + "And so on. " * 100, "12"),
        ("She has 12 apples. The answer is 13.", "13"),
        (r"There are 12 cases. \boxed{}", None),
        (r"There are 12 cases. \boxed{1", None),
        ("Answer:\nStep 1: add 3 and 9.\nStep 2: she has 12 apples.", "12"),
        ("Answer: She has 3 apples. She buys 9. Now she has 12.", "12"),
        ("Here is the answer:\n\n1. Add 3 and 9.\n2. She has 12 apples.", "12"),
        ("The answer is 12 apples after 3 days.", "12 apples"),
        ("The answer is 12! I hope that answer is helpful.", "12"),
        ("I have no idea.", None),
        ("She has 12.\n\n### Step 3: Conclusion\nThat is all.", "12"),
        ("1. There are 12 left.\n2. The rest are red:\n\\[", None),
        ("先有3个，最后剩下12个苹果。", "12"),
        ("温度是-12度。", "-12"),
        ("一共有12万人。", "12万"),
        ("结果是11或12。", "12 or 11"),
        ("결과는12개입니다.", "12"),
        ("结果不是12。", None),
        ("合計は12個です。", "12"),
        ("所以总数为１２人。", "１２"),
        ("总共是112元。", "112"),
        ("We take 2 times 6.\n\nThus, she pays \\(12\\) for the 2 hats.", r"\(12\)"),
        ("So she does not have exactly 3, and not 12.", None),
    ],
)
def test_last_number(reply, answer):
    assert grade_text(reply, Gold(("12",), last_number=True)).answer == answer


def test_a_cut_reply_has_no_conclusion():
    reply, gold = "We add 5 and 7.\n\nThus, the total is $12$.", Gold(("12",))
    assert grade_text(reply, gold).reason == "the conclusion equals the gold"
    assert grade_text(reply, gold, cut=True).outcome is Outcome.NO_ANSWER


def test_last_number_needs_a_task_that_allows_it_and_a_whole_reply():
    reply, gold = "So she has 12 apples left.", Gold(("12",), last_number=True)
    assert grade_text(reply, gold).correct
    assert grade_text(reply, gold, cut=True).outcome is Outcome.NO_ANSWER
    assert grade_text(reply, Gold(("12",))).outcome is Outcome.NO_ANSWER
    assert grade_text(r"So \boxed{12}. Next", gold, cut=True).correct


@pytest.mark.parametrize(
    ("reply", "outcome", "reason"),
    [
        (r"\boxed{12}", "correct", "the last box equals the gold"),
        ("The answer is 13.", "wrong", "the last answer phrase differs from the gold"),
        ("She has 12.", "correct", "the last number equals the gold"),
        (r"\boxed{11} or \boxed{12}", "wrong", "with what is offered beside it"),
        ("The answer is 12 or 13, depending on the reading.", "wrong", "differs"),
        (r"\boxed{\oint 12}", "undecided", r"'\oint' is unexpected"),
        (r"\boxed{?}", "no_answer", "the last box is empty"),
        (r"\boxed{12", "no_answer", "unclosed"),
        ("", "no_answer", "no box and no answer phrase"),
    ],
)
def test_outcomes_and_reasons(reply, outcome, reason):
    verdict = grade_text(reply, Gold(("12",), last_number=True))
    assert verdict.outcome == outcome
    assert reason in verdict.reason


@pytest.mark.parametrize(
    ("answer", "correct"),
    [("4.3", True), ("4.1", True), (r"\sqrt{17}", True), ("4.31", False), ("x", False)],
)
def test_tolerance_is_absolute_and_inclusive(answer, correct):
    assert grade_text(rf"\boxed{{{answer}}}", Gold(("4.2",), tolerance=0.1)).correct == correct


NUMBERS = ("2", "2.4", r"\frac{1}{2}", "5 m", "5 cm")
CITIES = ("Lyon", "Paris", "The old port of Marseille", "Nice")


@pytest.mark.parametrize(
    ("reply", "options", "outcome", "answer"),
    [
        (r"So the mean is \boxed{2.4}.", NUMBERS, "correct", "B"),
        (r"\boxed{\frac{12}{5}}", NUMBERS, "correct", "B"),
        ("The answer is 2.40.", NUMBERS, "correct", "B"),
        ("2.4", NUMBERS, "correct", "B"),
        ("They add up to 12. So the mean is 2.4.", NUMBERS, "correct", "B"),
        ("They add up to 12.\n\nThus, each pupil gets $2.4$ sweets.", NUMBERS, "correct", "B"),
        (r"\boxed{0.5}", NUMBERS, "wrong", "C"),
        (r"\boxed{5 \text{ cm}}", NUMBERS, "wrong", "E"),
        (r"\boxed{5}", NUMBERS, "undecided", "5"),
        (r"\boxed{7}", NUMBERS, "wrong", "7"),
        (r"\boxed{2} or \boxed{2.4}", NUMBERS, "wrong", "2 or 2.4"),
        (r"\boxed{2.4}, so the answer is (A).", NUMBERS, "wrong", "(A)"),
        ("So the mean is not 2.4.", NUMBERS, "no_answer", None),
        ("A. 2\nB. 2.4", NUMBERS, "no_answer", None),
        (r"\boxed{x + 2\sqrt3}", tuple(rf"\sqrt{{{n}}} + x" for n in range(3, 13)), "wrong", "J"),
        (r"\boxed{\text{paris}}", CITIES, "correct", "B"),
        ("Paris.", CITIES, "correct", "B"),
        ("The capital of France is **Paris**.", CITIES, "correct", "B"),
        ("It lies on the Seine.\n\nParis", CITIES, "correct", "B"),
        ("Answer: The old port of Marseille", CITIES, "wrong", "C"),
        ("The answer is Lyon.\nThe larger city is Paris.", CITIES, "wrong", "A"),
        ("The capital is Lyon or Paris.", CITIES, "no_answer", None),
        ("Lyon\nNice\nParis", CITIES, "no_answer", None),
    ],
)
def test_an_options_value_is_its_choice(reply, options, outcome, answer):
    verdict = grade(reply, Gold(("B",), options=options))
    assert (verdict.outcome, verdict.answer) == (outcome, answer)


def test_commas_of_a_multiple_answer_never_mark_thousands():
    gold = Gold(("108,135",), multiple=True)
    assert grade_text(r"\boxed{135, 108}", gold).correct
    assert grade_text(r"\boxed{108135}", gold).outcome is Outcome.WRONG
    assert grade_text(r"\boxed{108135}", Gold(("108,135",))).correct


def test_any_one_alternative_counts_but_not_both():
    for gold in (
        Gold(("80", r"\oint", "81")),
        Gold(gold_answers("080 or 081 (both were accepted)")),
    ):
        assert grade_text(r"\boxed{80}", gold).correct
        assert grade_text(r"\boxed{81}", gold).correct
        assert grade_text(r"\boxed{80, 81}", gold).outcome is Outcome.WRONG


@pytest.mark.parametrize(
    ("gold", "answer"),
    [
        ("$69$,$84$", "84, 69"),
        ("$221,$8$", "8, 221"),
        (r"$(-\infty, 0) \cup\{1\}$.", r"x < 0 \text{ or } x = 1"),
        (r"\frac{sqrt{7} + 1}{2}", r"\frac{1+\sqrt7}{2}"),
        ("\\[\n\\boxed{k = 4}\n\\]", "4"),
        ("\frac{7}{12} \text{ cm}", "7/12"),
        (r"\frac{11}{2^{20}", r"11 \cdot 2^{-20}"),
    ],
)
def test_golds_as_benchmarks_spell_them(gold, answer):
    assert grade_text(rf"\boxed{{{answer}}}", Gold((gold,))).correct


@pytest.mark.parametrize(
    ("answers", "fault"),
    [
        ((), "the gold is empty"),
        (("",), "the gold is empty"),
        (("$ $",), "the gold is empty"),
        (("Bob has a winning strategy for 5 piles.",), "the gold is prose"),
        ((r"\oint 5",), r"the gold cannot be read: '\oint' is unexpected"),
    ],
)
def test_faulty_golds_are_undecided(answers, fault):
    assert gold_fault(Gold(answers)) == fault
    verdict = grade_text(r"\boxed{5}", Gold(answers))
    assert verdict.outcome is Outcome.UNDECIDED
    assert fault in verdict.reason


def test_a_prose_gold_is_matched_by_its_text():
    gold = Gold(("Bob wins by taking 5 stones.",))
    assert grade_text(r"\boxed{\text{Bob wins by taking } 5 \text{ stones}}", gold).correct
    other = grade_text(r"\boxed{\text{Bob wins by taking } 6 \text{ stones}}", gold)
    assert other.outcome is Outcome.UNDECIDED


@pytest.mark.parametrize(
    ("a", "b", "same"),
    [
        (r"\frac12", "0.5", True),
        ("x = 3", "3", True),
        ("1,000", "1000", True),
        (r"\text{so the total is } 3", "3", True),
        (r"\oint", r"\oint", True),
        (r"\oint", r"\int", False),
        ("(1, 2)", "(2, 1)", False),
        ("3", "3 or 4", False),
    ],
)
def test_same_answer_is_symmetric(a, b, same):
    assert same_answer(a, b) == same_answer(b, a) == same
