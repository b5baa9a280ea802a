import random
from itertools import pairwise

import pytest
from msgspec.structs import replace

from thinkworth.records import ProbeKind, Reply, TraceState
from thinkworth.thinking.markers import MARKERS, THINK
from thinkworth.thinking.modes import soft_switch
from thinkworth.thinking.stop_points import PointFinder, Spacing, find_loop, has_loop
from thinkworth.thinking.trace import split
from thinkworth.thinking.transcript import CONTENT, Position, Transcript


def reply(text, **fields):
    return Reply("m", "t", "0", "long", 0, text, **fields)


def prose(seed, words):
    choices = ["Wait,", "awaits", "so.\n\nThen", "x < y", *map(str, range(200))]
    return " ".join(random.Random(seed).choices(choices, k=words))


def points(words, spacing, loop=False):
    transcript = Transcript.of(reply(f"<think>\n{words}\n</think>\n\nWait, it is 5."))
    return PointFinder(transcript, spacing, loop=loop).find(growing=False)


@pytest.mark.parametrize("markers", MARKERS)
def test_the_words_are_the_same_however_a_server_sent_them(markers):
    inline = f"{markers.opening}Maybe 4.{markers.closing}So 5."
    shapes = [
        reply(inline),
        reply(inline.removeprefix(markers.opening), prompt_trace=TraceState.OPEN),
        reply("So 5.", reasoning="\nMaybe 4.\n"),
    ]
    for shape in shapes:
        for transcript in (Transcript.of(shape), Transcript.of(shape, markers)):
            assert transcript.words == "Maybe 4."
            assert transcript.text[transcript.final_start :].strip() == "So 5."


def test_the_thinking_ends_at_the_first_closer():
    assert Transcript.of(reply("<think>It is 3.</think>No, 4.</think>5")).words == "It is 3."
    assert Transcript.of(reply("No, 4.</think>5", reasoning="It is 3.")).words == "It is 3."


def test_a_reply_without_markers_is_a_trace_only_if_it_was_cut():
    assert Transcript.of(reply("So 5.", finish_reason="stop")).words == ""
    assert Transcript.of(reply("So 5.", finish_reason="length")).words == "So 5."


def test_tokens_are_estimated_between_the_nearest_counts():
    transcript = Transcript(THINK, opened=True)
    transcript.add(CONTENT, "x" * 400)
    assert transcript.tokens == 100
    transcript.note_count(100, 10)
    transcript.note_count(400, 160)
    assert [transcript.tokens_before(offset) for offset in (50, 200, 400)] == [5, 60, 160]
    assert [transcript.offset_after(tokens) for tokens in (5, 60, 999)] == [50, 200, 400]
    for _ in range(7):
        transcript.add(CONTENT, "ab")
    assert transcript.tokens == 167
    transcript.cut(Position(200, 61))
    assert (len(transcript.text), transcript.tokens) == (200, 61)


@pytest.mark.parametrize("seed", range(20))
def test_points_do_not_depend_on_how_a_trace_is_chunked(seed):
    chance, markers = random.Random(seed), MARKERS[seed % len(MARKERS)]
    words = prose(seed, 600) + prose(-seed, chance.choice([1, 9, 200])) * chance.choice([4, 700])
    text = f"{markers.opening}{words[:9000]}\n\n{markers.closing}Wait."
    spacing = Spacing(gap=chance.choice([0, 50, 200]), paragraph_gap=chance.choice([0, 300]))
    whole = PointFinder(Transcript.of(reply(text)), spacing, loop=True).find(growing=False)
    transcript, found, at = Transcript(markers, opened=False), [], 0
    finder = PointFinder(transcript, spacing, loop=True)
    while at < len(text):
        searched, size = finder.searched_to, chance.choice([1, 1, 2, 5, 90])
        transcript.add(CONTENT, text[at : at + size])
        new = finder.find(growing=True)
        assert all(transcript.start + point.offset >= searched for point in new)
        found, at = found + new, at + size
    assert whole
    assert [point[:2] for point in found] == [point[:2] for point in whole]


def test_the_gap_grows_and_no_part_of_a_long_trace_goes_unprobed():
    offsets = [point.offset for point in points("Wait, so. " * 10_000, Spacing())]
    assert all(0 <= b - a - max(200, a // 20) < 10 for a, b in pairwise(offsets))
    assert offsets[-1] > 95_000


def test_paragraphs_are_probed_only_where_no_wait_comes():
    paragraph = "x" * 98 + "\n\n"
    assert [point.offset for point in points(paragraph * 25, Spacing())] == [1000, 2200]
    assert len(points((paragraph * 6 + "Wait. ") * 4, Spacing())) == 4


def test_an_old_spacing_keeps_its_points():
    old = Spacing(max_probes=3, growth=0, paragraph_gap=None)
    assert [point.offset for point in points("Wait, so. " * 999, old)] == [0, 200, 400]
    assert not points("So.\n\n" * 999, old)
    assert len(points("Wait, wait, WAIT. Awaiting a waiter.", replace(old, gap=0))) == 3


@pytest.mark.parametrize(
    ("period", "repeats", "loops"),
    [(1, 1900, False), (1, 2300, True), (37, 70, True), (900, 3, False), (900, 5, True)],
)
def test_a_loop_needs_2000_characters_and_four_periods(period, repeats, loops):
    unit = prose(1, period).replace("\n", "")[:period]
    text = f"<think>{prose(2, 300)}#{unit * repeats}#{prose(3, 300)}"
    point = find_loop(Transcript.of(reply(text, tokens=5000)))
    assert bool(point and point.kind is ProbeKind.LOOP) == loops
    words = text.removeprefix("<think>")
    shapes = [reply(text), reply(f"{words}</think>5"), reply("5", reasoning=f"\n{words}")]
    assert [has_loop(split(shape)) for shape in shapes] == [loops] * 3


@pytest.mark.parametrize(
    ("text", "thinks"),
    [
        ("Find the length of ABC /no_think", False),
        ("/no_think Half of 1?", False),
        ("Half of 1? /no_think Thanks.", False),
        ("/no_think\nFind the length of ABC /think", True),
        ("What does this return? GET /think", None),
        ("Is /think a route, or a/no_think?", None),
    ],
)
def test_the_last_soft_switch_decides(text, thinks):
    assert soft_switch(text) is thinks
