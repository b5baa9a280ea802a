"""Respelling a value keeps it equal, and a small change makes it differ."""

import random
import re
from decimal import Decimal
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.grader_data import BENCHMARKS, golds
from benchmarks.grader_golds import TARGETS, typed_share
from tests.grading.test_verdict import table
from thinkworth import Gold, Outcome
from thinkworth.grading.compare.answers import against_gold
from thinkworth.grading.extract.answer import BOX, Extraction, extract
from thinkworth.grading.extract.plain import plain_ending
from thinkworth.grading.limits import Budget
from thinkworth.grading.parse.parser import parse
from thinkworth.grading.parse.plain import read_plain
from thinkworth.grading.parse.tokens import tokenize
from thinkworth.grading.verdict import gold_fault, grade_answer, grade_text

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=60)
fractions = st.fractions(min_value=-(10**9), max_value=10**9, max_denominator=10**6)


def outcome(answer, gold):
    gold = gold if isinstance(gold, Gold) else Gold((gold,))
    return grade_text(rf"\boxed{{{answer}}}", gold).outcome


def spellings(value):
    sign, (top, bottom) = "-" * (value < 0), abs(value).as_integer_ratio()
    yield f"{sign}{top}/{bottom}"
    yield rf"{sign}\dfrac{{{3 * top:,}}}{{{3 * bottom}}}"
    yield rf"{sign}{top} \cdot {bottom}^{{-1}}"
    yield rf"x = {sign}\sqrt{{\frac{{{top**2}}}{{{bottom**2}}}}}"
    yield rf"{sign}\frac{{{100 * top}}}{{{bottom}}}\%"
    if top % bottom:
        yield rf"{sign}{top // bottom}\tfrac{{{top % bottom}}}{{{bottom}}}"


@seeded
@given(fractions, st.integers(1, 60))
def test_fractions(value, digits):
    for answer in spellings(value):
        assert outcome(answer, str(value)) is Outcome.CORRECT, answer
        assert outcome(answer, str(value + Fraction(1, 7 * 10**digits))) is Outcome.WRONG, answer


@pytest.mark.parametrize(
    "frame",
    ["@", "-@", r"\$@", r"\$-@", r"-@^\circ", r"@\%", r"-@\%", r"@\text{ days}", r"@\ \text{cats}"],
)
def test_the_short_cut_reads_as_the_parser_does(frame):
    numbers = r"0 1 007 12.50 0.003 1,\!200.5 3{,}100 3,000,050 \frac{6}{4} \dfrac{0}{7}"
    for number in numbers.split():
        text = frame.replace("@", number)
        assert read_plain(text) == parse(tokenize(text, grouped=True), Budget())


@seeded
@given(st.integers(1, 10**30), st.integers(-60, 60))
def test_decimals(digits, exponent):
    gold = format(Decimal(f"{digits}e{exponent}"), "f")
    for answer in (f"{digits}e{exponent}", rf"{digits} \times 10^{{{exponent}}}"):
        assert outcome(answer, gold) is Outcome.CORRECT
    assert outcome(f"{digits + 1}e{exponent}", gold) is Outcome.WRONG


def _grow(parts):
    """Each rule writes one value in two ways, from two values written in two ways."""
    rules = (
        ("A + B", "B + A"),
        ("(A) - (B)", "-(B) + (A)"),
        (r"(A) \cdot (B)", r"\left(B\right)\left(A\right)"),
        ("(A + B)^2", "(A)^2 + 2(A)(B) + (B)^2"),
        (r"\frac{A}{(B)^2 + 1}", "(A) / (1 + (B)²)"),
        (r"\sqrt{4(A)^2}", r"2\left|A\right|"),
        (r"\ln((A)^2 + 2)^2", r"\frac{1}{4}(2\ln(2 + (A)(A)))^2"),
        (r"\sin(2(A))", r"2\sin(A)\cos(A)"),
    )

    def build(rule, a, b):
        return tuple(rule[n].replace("A", a[n]).replace("B", b[n]) for n in (0, 1))

    return st.builds(build, st.sampled_from(rules), parts, parts)


leaves = st.sampled_from(
    [("x", "x"), ("y", "y"), ("3", "3.0"), (r"\frac12", "½"), (r"\pi", "π"), (r"\sqrt8", "2√2")]
)


@seeded
@given(st.recursive(leaves, _grow, max_leaves=4), st.sampled_from(["1", "10^{-25}", "x/1000"]))
def test_expressions(pair, change):
    gold, answer = pair
    assert outcome(answer, gold) is Outcome.CORRECT
    assert outcome(f"{answer} + {change}", gold) is Outcome.WRONG


@seeded
@given(st.lists(fractions, min_size=2, max_size=6, unique=True))
def test_order_counts_in_tuples_only(values):
    forwards, backwards = (", ".join(map(str, items)) for items in (values, values[::-1]))
    assert outcome(backwards, forwards) is Outcome.CORRECT
    assert outcome(f"({backwards})", f"({forwards})") is Outcome.WRONG
    assert outcome(backwards.partition(", ")[2], forwards) is Outcome.WRONG


@seeded
@given(st.lists(fractions, min_size=2, max_size=2, unique=True), st.sampled_from("(["))
def test_an_inequality_equals_the_interval_with_its_ends(ends, opener):
    low, high = sorted(ends)
    for sign, bracket in (("<", "("), (r"\le", "[")):
        verdict = outcome(f"{low} {sign} t < {high}", f"{opener}{low}, {high})")
        assert (verdict is Outcome.CORRECT) == (bracket == opener)


@pytest.mark.parametrize("benchmark", BENCHMARKS)
def test_real_golds_are_typed(shared, benchmark):
    assert typed_share(list(golds(benchmark, shared))) >= TARGETS[benchmark]


def sample(benchmark, shared):
    """Readable golds, with few of the plain integers that most are."""
    distinct = {Gold(g.answers[:1], multiple=g.multiple) for g in golds(benchmark, shared)}
    readable = sorted((gold for gold in distinct if not gold_fault(gold)), key=repr)
    random.Random(0).shuffle(readable)
    return sorted(readable, key=lambda gold: gold.answers[0].isdecimal())[:600]


# A number of its own: not a name's subscript, a base, a time, a date or digits among others.
NUMBER = re.compile(r"(?:^|(?<=[{(\[=+\-$ ]))(?<!_\{)(?<!\\,)[1-9]\d{0,8}(?=[})\]+\-$]|, |$)")
# Golds where a number is part of the notation, or has no effect, as the n of "n choose 0".
NOT_ARITHMETIC = re.compile(
    r"text|mbox|mathrm|boxed|overline|dots|accepted"
    r"|[_:\f]|\\!|\d ?\\[dt]?frac|frac ?\d| \d+ \d|\}\{0\}"
)


@pytest.mark.parametrize("benchmark", BENCHMARKS)
def test_real_golds_respelled_and_changed(shared, benchmark):
    tried = 0
    for gold in sample(benchmark, shared):
        text = gold.answers[0]
        numbers = list(NUMBER.finditer(text))
        if not numbers or NOT_ARITHMETIC.search(text):
            continue
        tried += 1
        n, (start, end) = int(numbers[-1][0]), numbers[-1].span()
        respelled = f"{text[:start]}{{({n + 3}-3)}}{text[end:]}".replace(r"\frac", r"\dfrac")
        assert outcome(respelled, gold) is Outcome.CORRECT, text
        assert outcome(f"{text[:start]}{n + 1}{text[end:]}", gold) is not Outcome.CORRECT, text
    assert tried > 30


def test_the_short_cut_finds_what_the_full_rules_do():
    replies = [case.values[1] for name in ("replies.txt", "wordings.txt") for case in table(name)]
    replies += [rf"It is $\boxed{{{case.values[1]}}}$." for case in table("values.txt")]
    replies = ["We work through the problem. " * 3 + reply for reply in replies]
    plain = {reply: answer for reply in replies if (answer := plain_ending(reply))}
    assert len(plain) > 400
    for reply, answer in plain.items():
        assert extract(reply) == Extraction(answer, BOX), reply


@pytest.mark.parametrize(
    "frame", ["@", r"\$@", "n = @", "@.00", r"@^\circ", r"x=@^\circ", r"\$@.0"]
)
def test_the_short_cut_compares_integers_as_the_parser_does(frame):
    sizes = ("7", "70", "1200", "1,200", r"1,\!200", "1{,}200", "12,00", "1,200,000")
    for number in (sign + size for size in sizes for sign in ("", "-")):
        for gold in (Gold((text,)) for text in ("7", "200", "1200", "1200000")):
            answer = frame.replace("@", number)
            assert grade_answer(answer, gold, "it").outcome is against_gold(answer, gold)[0], answer
