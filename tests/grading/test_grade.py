import numpy as np
import pytest

from thinkworth import ThinkworthError, grade
from thinkworth.records import Gold, Mode, Policy, Problem, Reply, TraceState
from thinkworth.scorers.maths import MATHS
from thinkworth.scorers.replies import grade_reply
from thinkworth.thinking.markers import MARKERS

RIGHT, WRONG = r"It is \boxed{7}.", r"It is \boxed{8}."


def outcomes(text, mode="long", **fields):
    """The first letters of the outcomes under whole, lenient, auto and prefilled."""
    reply = Reply("m", "t", "0", Mode(mode), 0, text, **fields)
    graded = grade_reply(reply, Problem("0", "", Gold(("7",))), MATHS)
    return "".join(graded.verdict(policy).outcome[0] for policy in Policy)


@pytest.mark.parametrize(
    ("text", "fields", "expected"),
    [
        (f"<think>{WRONG}</think>{RIGHT}", {}, "cccc"),
        (f"<think>{RIGHT} No, that was wrong.</think>{WRONG}", {}, "wwww"),
        (f"<think>{RIGHT}</think>I give up.", {}, "cnnn"),
        (f"<think>{RIGHT} But wait", {}, "ccuu"),
        (f"{RIGHT}</think>I give up.", {}, "cnnn"),
        (f"Hm.</think>{WRONG} No, a slip.</think>{RIGHT}", {}, "cccc"),
        (RIGHT, {}, "cccu"),
        (RIGHT, {"mode": "short"}, "cccc"),
        (RIGHT, {"mode": "short", "finish_reason": "length"}, "cccc"),
        (f"{RIGHT}</think>Nothing.", {"mode": "short"}, "cnnn"),
        (f"<think>{RIGHT}", {"mode": "short"}, "ccuu"),
        (RIGHT, {"finish_reason": "length"}, "ccuu"),
        (RIGHT, {"prompt_trace": TraceState.OPEN, "finish_reason": "stop"}, "ccuu"),
        (f"<think>Hm.</think>{RIGHT}<think>Or is it", {}, "ccuu"),
        (f"<think>Hm.</think>{RIGHT} And", {"finish_reason": "length"}, "cccc"),
        (RIGHT, {"reasoning": "Hm."}, "cccc"),
        (RIGHT, {"reasoning": "\n", "prompt_trace": TraceState.OPEN}, "cccc"),
        ("", {"reasoning": RIGHT, "finish_reason": "length"}, "ccuu"),
        (None, {"reasoning": RIGHT, "finish_reason": "stop"}, "ccuu"),
        ("No idea.", {"reasoning": RIGHT}, "cnnn"),
        (f"{RIGHT}</think>No idea.", {"reasoning": "Hm."}, "cnnn"),
        (RIGHT, {"reasoning": RIGHT, "finish_reason": "length"}, "ccuu"),
        (None, {"reasoning": RIGHT, "mode": "short", "finish_reason": "stop"}, "cccc"),
        (None, {"reasoning": RIGHT, "mode": "short", "finish_reason": "length"}, "ccuu"),
        (RIGHT, {"reasoning_tokens": 90, "tokens": 99}, "cccc"),
        ("", {"reasoning_tokens": 99, "tokens": 99}, "nnuu"),
        (RIGHT, {"reasoning_tokens": 99, "tokens": 99, "finish_reason": "length"}, "ccuu"),
    ],
)
def test_each_policy_scores_what_the_table_says(text, fields, expected):
    assert outcomes(text, **fields) == expected


@pytest.mark.parametrize(
    ("opener", "closer", "end"),
    [
        ("[THINK]", "[/THINK]", ""),
        ("◁think▷", "◁/think▷", ""),
        ("<seed:think>", "</seed:think>", ""),
        ("<|channel>thought\n", "<channel|>", ""),
        (
            "<|open|>think<|sep|>",
            "<|close|>think<|sep|><|open|>response<|sep|>",
            "<|close|>response<|sep|>",
        ),
        (
            "<|channel|>analysis<|message|>",
            "<|end|><|start|>assistant<|channel|>final<|message|>",
            "<|return|>",
        ),
        ("analysis", "assistantfinal", ""),
    ],
)
def test_other_families_markers(opener, closer, end):
    assert outcomes(f"{opener}{WRONG}{closer}The answer is 7{end}")[1:] == "ccc"
    assert outcomes(f"{opener}{RIGHT}{closer}No idea.{end}") == "cnnn"
    assert outcomes(f"{opener}{RIGHT} But") == "ccuu"


@pytest.mark.parametrize(("opener", "closer"), [markers[:2] for markers in MARKERS])
def test_every_marker_is_seen_alone(opener, closer):
    assert outcomes(opener + RIGHT) == "ccuu"
    assert outcomes(RIGHT + closer) == "cnnn"


def test_an_end_token_closes_only_a_harmony_trace():
    assert outcomes(f"{RIGHT}<|end|>") == "cccu"
    assert outcomes(f"<|channel|>analysis<|message|>{RIGHT}<|end|>") == "cnnn"


@pytest.mark.parametrize("gold", [7, 7.0, "7", ["9", 7], Gold(("7",))])
def test_grade_takes_any_form_of_gold(gold):
    assert grade(RIGHT, gold).correct


def test_grade_takes_what_the_server_said():
    assert grade(RIGHT, 7, finish_reason="length").outcome == "unfinished"
    assert grade("", 7, "whole", reasoning=RIGHT).correct
    assert grade(RIGHT, 7, "prefilled", mode="short").correct
    assert grade(f"<think>Hm.</think>{RIGHT}", 7, mode="high").correct
    assert not grade(RIGHT, 7, "prefilled", mode="high").correct
    assert grade("She has 7 left.", 7, last_number=True).correct
    assert grade("She has 7 left.", 7).outcome == "no_answer"


def test_a_wrong_policy_is_named():
    with pytest.raises(ThinkworthError, match="whole, lenient, auto, prefilled"):
        grade(RIGHT, 7, "strict")


class NotAvailable:
    """Behaves as pandas' NA does, which the tests need not install."""

    def __ne__(self, other):
        return self

    def __bool__(self):
        raise TypeError("boolean value of NA is ambiguous")


@pytest.mark.parametrize("missing", [float("nan"), np.float32("nan"), NotAvailable()])
def test_an_empty_cell_of_a_data_frame_is_unknown(missing):
    assert grade(missing, 7) == grade(None, 7)
    assert grade(RIGHT, missing).reason.endswith("the gold is empty")
    assert grade(RIGHT, [missing, 7]).correct
    assert grade(RIGHT, 7, reasoning=missing, finish_reason=missing, mode=missing).correct
    assert grade(RIGHT, 7, "prefilled", reasoning=missing).outcome == "unfinished"
    # Only a reply known to have stopped has its text taken from its trace.
    assert (
        grade("", 7, mode="short", reasoning=RIGHT, finish_reason=missing).outcome == "unfinished"
    )
    assert grade("She has 7 left.", 7, last_number=missing).outcome == "no_answer"


@pytest.mark.parametrize(
    "gold", [np.float32(0.1), np.array([3, 0.1]), np.array(0.1), np.str_("1/10\n#### 0.1")]
)
def test_a_gold_may_come_from_numpy(gold):
    assert grade(r"\boxed{0.1}", gold).correct


@pytest.mark.parametrize("name", ["response", "reasoning", "finish_reason"])
def test_what_is_neither_text_nor_missing_is_named(name):
    with pytest.raises(ThinkworthError, match=f"{name} must be text, not float"):
        grade(**{"response": RIGHT, "gold": 7, name: 7.5})
