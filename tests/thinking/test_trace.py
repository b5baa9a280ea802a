import pytest

from thinkworth import grade
from thinkworth.records import Ending, Reply, TraceState
from thinkworth.thinking import markers
from thinkworth.thinking.markers import first_marker, may_hold_markers, state_after
from thinkworth.thinking.trace import split

MARKERS = [(known.opener, known.closer) for known in markers.MARKERS]
APRIEL = (markers.APRIEL.opener, markers.APRIEL.closer)
RIGHT, WRONG = r"It is \boxed{7}.", r"It is \boxed{8}."
TAGS = [
    ("<thought>", "</thought>"),
    ("<thinking>", "</thinking>"),
    ("<reasoning>", "</reasoning>"),
    ("<Thought>", "</Thought>"),
    ("<THINK>", "</THINK>"),
    ("<scratchpad>", "</scratchpad>"),
    ("<inner_monologue>", "</inner_monologue>"),
    ("<thought_process>", "</thought_process>"),
    ('<thinking depth="2">', "</thinking>"),
    ("<acme:think>", "</acme:think>"),
    ("<think:open>", "</think:open>"),
    ("<ab|think_fast>", "</ab|think_fast>"),
    ("<|reasoning|>", "<|/reasoning|>"),
    ("<|think|>", "<|/think|>"),
    ("<|BEGIN_REASONING|>", "<|END_REASONING|>"),
    ("<|think_start|>", "<|think_end|>"),
    ("<start_of_thought>", "<end_of_thought>"),
    ("[REASONING]", "[/REASONING]"),
]


def parts(text, mode="long", **fields):
    return split(Reply("m", "t", "0", mode, 0, text, **fields))


@pytest.mark.parametrize(("opener", "closer"), [*MARKERS, *TAGS])
def test_only_what_follows_a_trace_is_scored(opener, closer):
    assert grade(f"{opener}{RIGHT} But", 7).outcome == "unfinished"
    assert grade(f"Let me see.\n{opener}{RIGHT} But", 7).outcome == "unfinished"
    assert grade(f"{opener}{RIGHT}{closer}No idea.", 7).outcome == "no_answer"
    assert grade(f"Let me see.\n{opener}{RIGHT}{closer}No idea.", 7).outcome == "no_answer"
    assert grade(f"\n{opener}{WRONG}{closer}{RIGHT}", 7, "prefilled").correct
    assert grade(f"{WRONG}{closer}{RIGHT}", 7, "prefilled").correct
    assert grade(f"{opener}Hm.{closer}{RIGHT}{opener}Or", 7).outcome == "unfinished"


@pytest.mark.parametrize(("opener", "closer"), [*MARKERS, *TAGS, APRIEL])
def test_a_prompt_opens_and_closes_a_trace_with_any_markers(opener, closer):
    assert state_after(f"Q\n{opener}\n") is TraceState.OPEN
    assert state_after(f"Q\n{opener}\n{closer}\n\n") is TraceState.CLOSED
    assert state_after(f"Use {opener} and {closer}. Q") is TraceState.UNKNOWN
    assert first_marker(f"Hm.{closer}So.") is TraceState.CLOSED


@pytest.mark.parametrize(("opener", "closer"), MARKERS)
def test_a_finished_reply_that_a_parser_filed_whole_as_trace_is_split_again(opener, closer):
    def ending(reasoning, finish_reason="stop"):
        return parts("", reasoning=reasoning, finish_reason=finish_reason).ending

    whole = f"{opener}{WRONG}{closer}{RIGHT}"
    assert parts("", reasoning=whole, finish_reason="stop").final == RIGHT
    assert ending(whole) is ending(whole.removeprefix(opener)) is Ending.OUTSIDE
    assert ending(whole, "length") is ending(f"{opener}{RIGHT}") is Ending.INSIDE


@pytest.mark.parametrize(("opener", "closer"), [*MARKERS, *TAGS])
def test_an_empty_block_is_no_thought(opener, closer):
    assert not parts(f"{opener}\n\n{closer}{RIGHT}", "short").thought
    assert parts(f"{opener}Hm.{closer}{RIGHT}", "short").thought


def test_another_familys_closer_closes_nothing():
    every = [*MARKERS, *TAGS]
    for opener, _ in every:
        own = [closer for other, closer in every if other == opener]
        for _, closer in [*every, APRIEL, ("", "assistantfinal")]:
            if closer not in own:
                text = f"{opener}a {closer} {RIGHT} Wait"
                assert grade(text, 7).outcome == "unfinished", text
                assert grade(f"{text}{own[0]}{RIGHT}", 7).correct, text


@pytest.mark.parametrize(
    "text",
    [
        f"Well. <think>a [/THINK] {RIGHT} Wait",
        f"Well. <think>a </thought> {RIGHT} Wait",
        f"Well. <thought>a </reasoning> {RIGHT} Wait",
        f"<think>a</think>[THINK]b <channel|> {RIGHT} Wait",
        f"<think>a <thought>b</thought> {RIGHT} Wait",
        f"analysisWe try </think> {RIGHT} Wait",
        "".join(f"</x{number}:think>" for number in range(50)) + f"<thought>{RIGHT}",
    ],
)
def test_a_trace_left_open_anywhere_is_unfinished(text):
    assert grade(text, 7).outcome == "unfinished"


@pytest.mark.parametrize(
    "text",
    [
        f"{RIGHT}\n<reasoning>Three and four.</reasoning>",
        f"<think>Hm.</think><reasoning>Three and four. {RIGHT}</reasoning>",
        f"They ask for <reasoning> first.</think>{RIGHT}",
        f"Hm.</think>{RIGHT}</reasoning>",
        f"I need no <thinking> tags. {RIGHT}",
        f"I need no `<thinking>`. {RIGHT}",
        f"{APRIEL[0]}\n1. Add. {RIGHT}",
        f"As 0<cot x and x>1, and [T] is closed: {RIGHT}",
    ],
)
def test_tags_as_layout_and_lookalikes_cost_no_answer(text):
    assert grade(text, 7).correct


def test_a_block_within_the_prompts_trace_does_not_close_it():
    text = f"They want <reasoning>this</reasoning>. {RIGHT} But"
    assert parts(text, prompt_trace=TraceState.OPEN).ending is Ending.INSIDE
    assert grade(text, 7, "prefilled").outcome == "unfinished"
    assert parts(f"<thinking>Hm.</think>{RIGHT}", prompt_trace=TraceState.OPEN).final == RIGHT


@pytest.mark.parametrize(
    "text",
    [
        "Hm.<|END_THINKING|><|START_TEXT|>The answer is 7<|END_TEXT|>",
        "Hm.\n[BEGIN FINAL RESPONSE]\nThe answer is 7[END FINAL RESPONSE]<|end|>",
        "<|content_text|>The answer is 7<|end_message|>",
        "The answer is 7<|close|>response<|sep|><|close|>message<|sep|>",
    ],
)
def test_wrappers_are_no_part_of_the_answer(text):
    assert parts(text).final.strip() == "The answer is 7"


def test_a_closer_far_from_both_ends_is_found():
    filler = "x < y > z. " * 30_000
    assert parts(f"{filler}</think>{filler}").final == filler
    assert parts(f"[THINK]{filler}[/THINK]{filler}").final == filler


@pytest.mark.parametrize("text", [RIGHT, f"\n{RIGHT}", None])
@pytest.mark.parametrize("counts", [{}, {"tokens": 9, "reasoning_tokens": 9}])
def test_a_short_answer_filed_as_reasoning_is_no_thought(text, counts):
    short = parts(text, "short", reasoning=RIGHT, finish_reason="stop", **counts)
    assert (short.final, short.whole, short.trace) == (RIGHT, RIGHT, "")
    assert (short.ending, short.thought) == (Ending.OUTSIDE, False)


def test_a_real_trace_in_short_mode_is_still_a_thought():
    assert parts(RIGHT, "short", reasoning="Three and four.", finish_reason="stop").thought


def test_an_open_trace_sent_in_both_fields_is_unfinished():
    twice = parts(RIGHT, reasoning=RIGHT, finish_reason="stop", prompt_trace=TraceState.OPEN)
    assert twice.ending is Ending.INSIDE


def test_the_quick_look_misses_no_marker():
    closers = [closer for _, closer in (*MARKERS, APRIEL)]
    others = ["[THOUGHT]", "[/REASONING]", "[END FINAL RESPONSE]", "assistantfinal", "<|im_end|>"]
    for marker in (*(opener for opener, _ in MARKERS), *closers, *others):
        assert may_hold_markers(f"so {marker} 5"), marker
    assert not may_hold_markers(r"Given \[ 1 < x \], so [a, b] = 5")
