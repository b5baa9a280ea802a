"""What is unknown counts against a strategy, and no group of problems bears the loss."""

import asyncio

import numpy as np
import pytest
from scipy.stats import beta

from tests.recorded import make_run, probed
from thinkworth.records import Key, Probe, ProbeKind, Reply
from thinkworth.runs.folder import Run
from thinkworth.scorers.maths import MATHS
from thinkworth.strategies.goal import Goal
from thinkworth.strategies.registry import parse_strategy
from thinkworth.tuning import bounds
from thinkworth.tuning.choosing import Chooser
from thinkworth.tuning.recordings import gather
from thinkworth.tuning.replay import replay_trace
from thinkworth.tuning.rows import RowMaker
from thinkworth.tuning.samples import Sample
from thinkworth.tuning.table import LONG, OutcomeTable
from thinkworth.tuning.tune import ladders_for


@pytest.fixture
def choice(cli):
    def call(rows, *flags):
        runs = [make_run("run", rows)] if rows else []
        return cli("tune", *runs, *flags, "--out", "tuned", "--json").json["chosen"]

    return call


@pytest.mark.parametrize(("losses", "problems"), [(0, 230), (1, 100), (3, 1000), (40, 300)])
def test_the_bound_is_clopper_and_pearsons_for_losses_of_0_or_1(losses, problems):
    values = (np.arange(problems) < losses).astype(float)
    exact = beta.ppf(0.9, losses + 1, problems - losses)
    assert 0.99 * exact <= bounds.upper_bound(values, 0.1) <= 1.1 * exact


def graded_risk(numbers):
    """A tenth of the traces are wrong at first, with any confidence. The longest are the worst.

    A trace that does not know the answer yet changes its guess every 1,000 tokens.
    """
    rng, rows = np.random.default_rng(0), probed(numbers)
    for row in rows:
        is_fooled = rng.random() < (0.15 if row["tokens"] > 3000 else 0.08)
        for probe in (probe for probe in row["probes"] if probe["answer"] == "-1"):
            probe["answer"] = str(-1 - probe["at"] // 1000)
            if is_fooled and probe["kind"] == "doubt":
                probe["confidence"] = 1 - 10 ** -rng.uniform(1, 3.7)
    return rows


def cut_at(rows, cap):
    def cut(row):
        probes = [probe for probe in row["probes"] if probe["at"] <= cap]
        ending = {"tokens": cap, "reasoning_tokens": cap, "finish_reason": "length"}
        return row | ending | {"response": "<think>Hm", "probes": probes}

    return [cut(row) if row["reasoning_tokens"] > cap else row for row in rows]


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    rows, folder = graded_risk(range(800)), tmp_path_factory.mktemp("runs")
    runs = {cap: Run(make_run(folder / str(cap), cut_at(rows, cap))) for cap in (10_000, 2048)}
    return {cap: OutcomeTable(gather([run], "fake"), LONG) for cap, run in runs.items()}


@pytest.mark.parametrize("cap", [10_000, 2048])
@pytest.mark.parametrize("goal", [Goal(max_accuracy_loss=0.02), Goal(max_changed=0.02)])
def test_the_whole_procedure_keeps_its_promise_on_the_whole_traces(tables, goal, cap):
    whole, seen = tables[10_000], tables[cap]
    maker, ladders = RowMaker(seen), ladders_for(seen, goal)
    losses = []
    for problems in np.random.default_rng(0).integers(800, size=(60, 500)):
        chooser = Chooser(maker, goal, problems)
        if pick := chooser.best(chooser.picks(ladders(problems))):
            losses.append((whole.baseline.score - whole.outcomes(pick.strategy).score).mean())
    assert np.sum(np.array(losses) > 0.02) <= 0.12 * 60
    assert len(losses) > 30 or cap == 2048


def test_rescued_cut_traces_do_not_pay_for_real_losses(choice):
    rows = cut_at(probed(range(400), misleads=0.1), 2048)
    assert choice(rows)["strategy"] == "long"


def test_copies_of_a_problem_count_once(choice):
    rows = [row | {"benchmark": f"copy{n}"} for n in range(7) for row in probed(range(57))]
    chosen = choice(rows)
    assert (chosen["problems"], chosen["strategy"]) == (57, "long")


def test_copies_of_a_sample_count_once():
    first, again = (make_run(name, probed(range(5), samples=2)) for name in ("first", "again"))
    more = make_run("more", probed(range(5), samples=3))
    assert len(gather([Run(first), Run(again)], "fake").traces) == 10
    assert len(gather([Run(first), Run(more)], "fake").traces) == 15


def test_problems_with_no_id_and_no_text_are_refused(cli):
    make_run("run", [row | {"problem_id": None, "problem": None} for row in probed(range(30))])
    assert "--column id=NAME" in cli("tune", "run", "--out", "tuned").error


def _failed(row):
    return row | {"probes": [probe | {"confidence": float("nan")} for probe in row["probes"]]}


def _no_logprobs(row):
    return row | {"probes": [probe | {"confidence": None} for probe in row["probes"]]}


@pytest.mark.parametrize(
    "spoil",
    [_failed, _no_logprobs, lambda row: row | {"probes": None}, lambda row: row | {"tokens": None}],
)
def test_what_is_unknown_of_a_tenth_of_the_problems_fails_the_promise(choice, spoil):
    rows = probed(range(360)) + [spoil(row) for row in probed(range(360, 400), misleads=1)]
    assert choice(rows)["strategy"] == "long"


@pytest.mark.parametrize(
    ("group", "flags"),
    [({"benchmark": "hard"}, []), ({"level": "hard"}, ["--by", "level"]), ({"tokens": 9000}, [])],
)
def test_no_task_slice_or_longest_fifth_bears_the_loss(choice, group, flags):
    easy = [row | {"level": "easy"} for row in probed(range(400))]
    hard = probed(range(900, 940), misleads=1)
    flags = [*flags, "--max-accuracy-loss", 0.09]
    spread = choice(easy + [row | {"level": "easy"} for row in hard], *flags)
    make_run("grouped", easy + [row | group for row in hard])
    assert choice(None, "grouped", *flags)["loss"] < spread["loss"]


def outcome(strategy, text, probes, *, answer=None, cut=False):
    key = Key("m", "t", "1", "long", 0)
    reply = Reply(*key, text=text, tokens=3000, finish_reason="length" if cut else "stop")
    sample = Sample(key=key, read=lambda: reply, answer=answer, tokens=3000, cut=cut, probes=probes)
    return asyncio.run(replay_trace([parse_strategy(strategy)], "?", sample, MATHS))[0]


def sure(answer, at=100):
    return Probe(ProbeKind.TRANSITION, at, answer, 5, confidence=0.99)


@pytest.mark.parametrize(
    ("strategy", "probes", "changed"),
    [
        ("confidence=0.9", [sure("4"), Probe(ProbeKind.BUDGET, 2048, "4", 5)], 0),
        ("confidence=0.9", [sure("4"), Probe(ProbeKind.BUDGET, 2048, "5", 5)], 1),
        ("confidence=0.9", [sure("4"), Probe(ProbeKind.END, 3000, failed=True)], 1),
        ("confidence=0.9", [sure("4")], 1),
        ("budget=512", [Probe(ProbeKind.BUDGET, at, "4", 5) for at in (512, 2048)], 1),
    ],
)
def test_only_a_confident_stop_is_compared_with_a_cut_traces_last_answer(strategy, probes, changed):
    assert outcome(strategy, "<think>Hm", probes, cut=True).changed == changed


def test_ending_a_cut_trace_that_loops_changes_nothing():
    ended = outcome("loop", "<think>" + "Round and round. " * 800, [], cut=True)
    assert (ended.changed, ended.tokens < 600) == (0, True)


@pytest.mark.parametrize(
    ("final", "stop", "changed"),
    [
        ("It is Paris, of course.", "\\text{Paris}", 0),
        ("It is Paris, of course.", "\\text{Lyon}", 1),
        ("A poem about Parisians.", "\\text{Paris}", 1),
    ],
)
def test_a_probe_at_the_end_stands_in_for_an_answer_that_cannot_be_read(final, stop, changed):
    probes = [sure(stop), Probe(ProbeKind.END, 2900, "\\text{Paris}", 5)]
    assert outcome("confidence=0.9", f"<think>Hm</think>{final}", probes).changed == changed
