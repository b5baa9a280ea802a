import itertools
import json
import math
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import beta

from tests.playback_server import Played, settling, words
from tests.recorded import learnable, make_run, probed, reply
from thinkworth.runs.folder import Run
from thinkworth.strategies.builtin.early_exit import EarlyExit
from thinkworth.tuning.draws import Replayer, draws_of
from thinkworth.tuning.recordings import gather
from thinkworth.tuning.sweep import EarlyExitSweep
from thinkworth.tuning.table import LONG

PROBES = [
    {"kind": "doubt", "at": 100, "answer": "9", "tokens": 4, "confidence": 0.5},
    {"kind": "doubt", "at": 200, "answer": None, "tokens": 20, "confidence": 0.999},
    {"kind": "doubt", "at": 300, "answer": "9", "tokens": 4, "confidence": 0.9},
    {"kind": "budget", "at": 512, "answer": "9", "tokens": 6},
    {"kind": "doubt", "at": 600, "answer": "\\frac{2}{2}", "tokens": 8, "confidence": 0.99},
]


def one_trace(**fields):
    text = "<think>So \\boxed{1}</think>That gives \\boxed{1}."
    row = reply(1, "long", True, 1000, response=text, reasoning_tokens=900, probes=PROBES)
    return make_run("run", [row | fields])


def first(cli, strategy, *flags):
    return cli("replay", "run", "--strategy", strategy, "--json", *flags).json["rows"][0]


@pytest.mark.parametrize(
    ("strategy", "accuracy", "tokens"),
    [
        ("long", 1, 1000),
        ("confidence=0.4", 0, 100 + 4 + 100),
        ("confidence=0.8", 0, 300 + 28 + 100),
        ("confidence=0.9", 1, 600 + 36 + 100),
        ("confidence=0.99", 1, 1000 + 36),
        ("budget=512", 0, 512 + 100),
        ("budget_512", 0, 512 + 100),
        ("budget=1024", 1, 1000),
        ("confidence=0.9+budget=512", 0, 512 + 28 + 100),
        ("confidence=0.4+budget=512", 0, 100 + 4 + 100),
        ("loop", 1, 1000),
        ("confidence=0.9+skip_write_up", 1, 600 + 36),
        ("budget=512+skip_write_up", 0, 512 + 6),
        ("confidence=0.99+skip_write_up", 1, 900 + 36),
    ],
)
def test_a_stop_pays_for_its_trace_its_probes_and_its_write_up(cli, strategy, accuracy, tokens):
    one_trace()
    row = first(cli, strategy)
    assert (row["strategy"], row["accuracy"], row["mean_tokens"]) == (strategy, accuracy, tokens)
    assert (row["loss"], row["saved"]) == (1 - accuracy, pytest.approx(1 - tokens / 1000))
    assert row["changed"] == row["worst_loss"] == 1 - accuracy


def test_a_saving_is_split_into_thinking_and_write_up(cli):
    one_trace()
    names = ("thinking_saved", "write_up_skipped", "probe_cost", "estimated")
    usual, bare = first(cli, "confidence=0.9"), first(cli, "confidence=0.9+skip_write_up")
    assert [usual[name] for name in names] == pytest.approx([0.3, 0, 0.036, 1])
    assert [bare[name] for name in names] == pytest.approx([0.3, 0.1, 0.036, 0])
    assert "estimate" in cli("replay", "run", "--strategy", "confidence=0.9").err


def test_a_stored_write_up_replaces_the_estimate_and_may_change_the_answer(cli):
    probes = one_trace() / "probes.jsonl"
    key = json.loads(probes.read_text().splitlines()[0])["key"]
    write_up = {"kind": "doubt", "at": 600, "text": "No, \\boxed{2}.", "tokens": 40}
    line = {"key": key, "write_ups": [write_up | {"concluded_with": "\\frac{2}{2}"}]}
    probes.write_text(probes.read_text() + json.dumps(line) + "\n")
    result = cli("replay", "run", "--strategy", "confidence=0.9", "--json")
    row = result.json["rows"][0]
    figures = [row[name] for name in ("accuracy", "changed", "mean_tokens", "estimated")]
    assert figures == [0, 1, 600 + 36 + 40, 0]
    assert "0 of 1 stored write-ups kept" in result.err


def test_a_budget_is_read_from_its_own_mode_where_the_run_has_it(cli):
    make_run("run", [reply(1, "long", True, 1000), reply(1, "budget_512", True, 555)])
    assert first(cli, "budget=512")["mean_tokens"] == 555


def test_prompt_tokens_count_every_request_and_cached_ones_have_their_own_price(cli):
    one_trace(prompt_tokens=50)
    prefixes = sum(50 + at for at in (100, 200, 300, 600, 600))  # four probes and the write-up
    row = first(cli, "confidence=0.9", "--price", "1,4,0.1")
    assert (row["prompt_tokens"], row["cached_tokens"]) == (50 + prefixes + 5 * 7, prefixes)
    assert row["cost_per_problem"] * 1e6 == pytest.approx(85 + prefixes * 0.1 + 736 * 4)
    assert row["cost_saved"] > 0 > first(cli, "confidence=0.9", "--price", "1,4")["cost_saved"]


def test_a_trace_with_very_many_probes_takes_little_memory(cli):
    many = [
        {"kind": "doubt", "at": at, "answer": "0", "tokens": 1, "confidence": at / 5000}
        for at in range(1, 4001)
    ]
    rows = probed(range(150))
    rows[0] |= {"probes": many, "tokens": 5000, "reasoning_tokens": 4900}
    make_run("run", rows)
    tracemalloc.start()
    status = cli("replay", "run", "--json").status
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (status, peak < 15e6) == (0, True)


def test_a_forced_answer_rescues_a_cut_trace_and_leaves_long_at_0(cli):
    one_trace(response="<think>So \\boxed{1}, but", finish_reason="length")
    stopped, long = cli("replay", "run", "--strategy", "confidence=0.9", "--json").json["rows"]
    assert (stopped["accuracy"], stopped["loss"], long["accuracy"]) == (1, -1, 0)
    assert stopped["worst_loss"] == 0


def test_the_sweep_equals_the_strategy():
    rows = probed(range(25), samples=2, misleads=0.3)
    rows[3] |= {"response": "<think>Hm", "finish_reason": "length"}
    rows[4] |= {"probes": [probe for probe in rows[4]["probes"] if probe["kind"] == "budget"]}
    rows[5] |= {"response": "<think>" + "Round and round. " * 400, "finish_reason": "length"}
    draws, _ = draws_of(gather([Run(make_run("run", rows))], "fake").cases, LONG)
    replayer = Replayer(LONG)
    sweep, flags = EarlyExitSweep(replayer, draws), (False, True)
    for settings in itertools.product((None, 0, 0.9, 0.9995, 1), (None, 512, 2048), flags, flags):
        strategy = EarlyExit(*settings)
        np.testing.assert_allclose(sweep.outcomes(strategy), replayer.outcomes(strategy, draws))


def test_drafts_are_charged_and_compared_by_value(cli):
    def short(number, sample, answer):
        return reply(number, "short", True, 10, sample=sample, response=answer)

    rows = [short(1, 0, "\\boxed{1}"), short(1, 1, "\\boxed{\\frac22}")]
    rows += [short(2, 0, "\\boxed{3}"), short(2, 1, "\\boxed{4}")]
    rows += [short(3, 0, "No idea."), short(3, 1, "No idea.")]
    make_run("run", rows + [reply(number, "long", True, 100) for number in (1, 2, 3)])
    row = first(cli, "drafts=2")
    assert (row["accuracy"], row["mean_tokens"]) == (1, pytest.approx((20 + 120 + 120) / 3))


def test_a_sure_vote_stops_where_the_beta_law_says(cli):
    make_run("run", [reply(1, "long", True, 100, sample=n) for n in range(16)])
    for sure in (0.8, 0.95, 0.99):
        needed = next(n for n in range(1, 17) if beta.sf(0.5, n + 1, 1) >= sure)
        row = first(cli, f"sure_vote=16:{sure}", "--against", "vote=16")
        assert (row["mean_tokens"], row["saved"]) == (100 * needed, 1 - needed / 16)


def test_replies_with_no_answer_do_not_outvote_one(cli):
    cut = {"response": "<think>Hm", "finish_reason": "length"}
    rows = [reply(1, "long", True, 100, sample=n, **(cut if n else {})) for n in range(3)]
    make_run("run", rows)
    assert first(cli, "vote=3")["accuracy"] == 1


def test_a_vote_of_all_samples_is_the_reports_majority(cli):
    answers = ([1, 1, 7, 7, 8], [2, 5, 6, 7, 8], [3, 3, 3, 4, 4], [9, 9, 4, 8, 8])
    rows = [
        reply(number, "long", True, 100, sample=at, response=f"<think></think>\\boxed{{{answer}}}")
        for number, given in enumerate(answers, 1)
        for at, answer in enumerate(given)
    ]
    majority = cli("report", make_run("run", rows), "--json").row["maj_at_k"]
    assert first(cli, "vote=5")["accuracy"] == pytest.approx(majority)
    assert majority == pytest.approx((1 / 2 + 1 / 5 + 1 + 0) / 4)


def test_rows_are_sliced_by_a_column(cli):
    make_run("run", learnable(range(6)))
    slices = first(cli, "short", "--by", "level")["slices"]
    assert [(one["by"], one["loss"]) for one in slices] == [
        ({"level": "1"}, 0),
        ({"level": "2"}, 1),
    ]


def test_each_problem_weighs_the_same_and_each_task_has_its_row(cli):
    rows = [reply(1, "long", True, 100, sample=n) for n in range(5)]
    make_run("run", [*rows, reply(2, "long", False, 300, benchmark="other")])
    row = first(cli, "long")
    assert (row["problems"], row["accuracy"], row["mean_tokens"]) == (2, 0.5, 200)
    assert [(task["task"], task["accuracy"]) for task in row["tasks"]] == [
        ("sums", 1),
        ("other", 0),
    ]


def test_without_a_strategy_every_curve_and_the_oracle_are_shown(cli):
    shorts = [reply(n, "short", n % 2, 30, sample=s) for n in range(12) for s in range(2)]
    rows = probed(range(12), samples=4)
    make_run("run", rows + [row | {"problem": rows[4 * row["gold"]]["problem"]} for row in shorts])
    shown = cli("replay", "run", "--json", "--plot", "curves.svg").json["rows"]
    kinds = {row["strategy"].partition("=")[0] for row in shown}
    assert kinds == {
        *["long", "short", "drafts", "confidence", "budget", "loop", "vote", "sure_vote", "oracle"]
    }
    by_name = {row["strategy"]: row for row in shown}
    kept = [row for row in shown if row["loss"] <= 0 and "budget" not in row["strategy"]]
    lossless = [row["mean_tokens"] for row in kept]
    assert by_name["oracle"]["mean_tokens"] == min(lossless)
    for name in ("confidence=0.99", "budget=1024", "sure_vote=4:0.9"):
        alone = first(cli, name)
        assert alone["mean_tokens"] == pytest.approx(by_name[name]["mean_tokens"])
        low, high = alone["saved_ci95"]
        assert low <= alone["saved"] <= high
    assert "oracle" in Path("curves.svg").read_text()
    assert "oracle" in cli("replay", "run").out


@pytest.mark.parametrize(
    ("strategy", "said"),
    [
        ("confidence=0.9", "--probes`"),
        ("budget=512", "--probes --probe-every 512`"),
        ("drafts=2", "--mode short --samples 2`"),
        ("vote=8", "--mode long --samples 8`"),
        ("high", "--mode high`"),
        ("lung", "it has short, long"),
        ("confidence=95", "from 0 to 1"),
        ("vote=0", "from 1 to"),
        ("budget=1+budget=2", "repeated"),
        ("sure=3", "sure_vote=N:P"),
        ("no/folder", "not a folder from"),
    ],
)
def test_what_cannot_be_replayed_gets_the_command_that_is_missing(cli, strategy, said):
    make_run("run", learnable(range(3)))
    assert said in cli("replay", "run", "--strategy", strategy).error


def test_a_budget_between_the_marks_is_refused_with_the_nearest(cli):
    make_run("run", probed(range(8)))
    assert "at 512 and 1024" in cli("replay", "run", "--strategy", "budget=700").error


def test_a_confidence_comes_from_log_probabilities_unless_it_is_given(cli):
    probe = {"kind": "doubt", "at": 100, "answer": "1", "tokens": 3, "closed_think": True}
    probe |= {"pieces": ["{", "1", "}"], "logprobs": [-9, math.log(0.8), 0]}
    one_trace(probes=[probe, probe | {"at": 200, "confidence": 0.999}])
    spent = [first(cli, f"confidence={sure}")["mean_tokens"] for sure in (0.85, 0.95)]
    assert spent == [103 + 100, 206 + 100]


def test_a_switcher_is_replayed_on_the_problems_that_it_has_not_seen(cli):
    cli("train", make_run("seen", learnable(range(60))), "--out", "switcher", "--think-share", 0.34)
    make_run("run", learnable(range(50, 80)))
    result = cli("replay", "run", "--strategy", "switcher", "--json")
    row = result.json["rows"][0]
    assert (row["problems"], row["loss"], row["saved"] > 0.5) == (20, 0, True)
    assert "left out 10" in result.err
    assert "every problem" in cli("replay", "seen", "--strategy", "switcher").error


def test_rescuing_a_reply_that_never_left_its_trace_pays_for_no_loss(play, run, cli):
    def plays(number):
        usual = settling(number)
        if number % 4 == 0:  # The server files the whole reply as reasoning.
            return Played(words(usual.text.replace("</think>", "")), usual.probe)
        return Played(usual.tokens, settling(0).probe) if number == 1 else usual

    run(play(plays=plays), "--probes")
    row = cli("replay", "run", "--strategy", "confidence=0.99", "--json").json["rows"][0]
    assert (row["strategy"], row["worst_loss"]) == ("confidence=0.99", pytest.approx(0.05))
    assert "filed whole replies as reasoning" in cli("report", "run", "--json").out
