import sys
from pathlib import Path

import pytest

import thinkworth
from tests.recorded import doubting, learnable, make_run, probed
from thinkworth import Requirements, StopConditions, Strategy, ThinkworthError
from thinkworth.strategies.builtin.early_exit import EarlyExit

MODULE = '''
from thinkworth import Ladder, Strategy

class Sure(Strategy):
    """Stop at a confident probe."""

    above: float = 0.5

    async def __call__(self, context):
        trace = context.think()
        while await trace.next_point():
            probe = await trace.probe()
            if probe.confidence > self.above:
                return await trace.stop(probe)
        return await trace.finish()

    @classmethod
    def ladders(cls, run):
        return [Ladder("sure", [cls(above) for above in (0.9995, 0.99, 0.5)])]

def not_async(context): ...

number = 3
'''


@pytest.fixture
def mine(monkeypatch):
    Path("mine.py").write_text(MODULE)
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield
    sys.modules.pop("mine", None)


def test_a_function_sees_the_problem_the_trace_so_far_and_each_probe():
    seen = []

    async def watch(context):
        trace = context.think()
        while await trace.next_point():
            seen.append((context.problem, trace.text, (await trace.probe()).at))
        return await trace.finish()

    (row,) = rows = probed([7])
    result = thinkworth.replay(make_run("run", rows), watch)
    assert (result.rows[0].strategy, result.rows[0].mean_tokens) == ("watch", row["tokens"] + 30)
    problems, texts, places = zip(*seen, strict=True)
    assert set(problems) == {row["problem"]}
    assert list(places) == [probe["at"] for probe in row["probes"] if probe["kind"] == "doubt"]
    assert sorted(texts, key=len) == list(texts)
    assert all(row["response"].startswith(f"<think>{text}") for text in texts)


def test_a_class_is_tuned_and_its_folder_never_imports_it(cli, mine):
    make_run("run", probed(range(300)))
    tuning = cli("tune", "run", "--strategy", "mine:Sure", "--out", "tuned", "--json").json
    assert tuning["chosen"]["strategy"] == "Sure(above=0.99)"
    del sys.modules["mine"]
    make_run("other", probed(range(300, 320)))
    assert "mine:Sure@tuned" in cli("replay", "other", "--strategy", "tuned").error
    assert "mine" not in sys.modules
    flags = ("--strategy", "mine:Sure@tuned", "--strategy", "confidence=0.99", "--json")
    own, built_in, _ = cli("replay", "other", *flags).json["rows"]
    assert own["mean_tokens"] == built_in["mean_tokens"]
    assert own["description"] == "Stop at a confident probe."


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("mine:not_async", "async def"),
        ("mine:number", "async def"),
        ("mine:Other", "cannot import"),
    ],
)
def test_what_is_no_strategy_is_refused(cli, mine, name, said):
    assert said in cli("replay", make_run("run", probed([1])), "--strategy", name).error


def test_a_wrapper_of_early_exit_is_refused_on_a_run_with_no_probes():
    async def wrapper(context):
        return await EarlyExit(0.9)(context)

    with pytest.raises(ThinkworthError, match="lacks probes"):
        thinkworth.replay(make_run("run", learnable(range(3))), wrapper)


def test_asking_for_more_than_was_declared_is_an_error_and_not_a_figure():
    class Greedy(Strategy):
        wants: str = "samples"
        requires = Requirements({"long": 1})

        async def __call__(self, context):
            if self.wants == "samples":
                return (await context.replies("long", 2))[0]
            if self.wants == "budget":
                await context.think(StopConditions(budget=100)).next_point()
            return None

    make_run("run", probed([1], samples=2))
    for wants, said in (("samples", "declares"), ("budget", "at 100"), ("nothing", "must return")):
        with pytest.raises(ThinkworthError, match=said):
            thinkworth.replay("run", Greedy(wants))


def test_a_trace_cannot_be_stopped_in_hindsight():
    async def hindsight(context):
        trace = context.think()
        while await trace.next_point():
            pass
        return await trace.stop()

    with pytest.raises(ThinkworthError, match="only at a point"):
        thinkworth.replay(make_run("run", probed([1])), hindsight)


def test_a_trace_that_is_left_is_paid_for_as_far_as_it_was_followed():
    class StartsAgain(Strategy):
        points: int
        requires = Requirements({"long": 2}, StopConditions(transitions=True))

        async def __call__(self, context):
            trace = context.think()
            for _ in range(self.points):
                await trace.next_point()
            return await context.reply("long")

    make_run("run", [row | {"sample": n} for row in doubting([1]) for n in range(2)])
    rows = thinkworth.replay("run", [StartsAgain(points) for points in (0, 2, 4)]).rows
    assert [row.mean_tokens for row in rows[:3]] == [1100, 1100 + 450, 1100 + 1100]


def test_a_reply_that_was_drawn_as_final_must_be_returned():
    async def fickle(context):
        await context.reply("short", final=True)
        return await context.reply("long")

    fickle.requires = Requirements({"short": 1, "long": 1})
    with pytest.raises(ThinkworthError, match="drew as final"):
        thinkworth.replay(make_run("run", learnable([1])), fickle)


def test_what_a_strategy_reads_without_declaring_it_is_named():
    def watching(conditions, *, reads=False):
        async def strategy(context):
            trace = context.think(conditions)
            await trace.next_point()
            return trace.text if reads else await trace.finish()

        strategy.requires = Requirements({"long": 1})
        return strategy

    rows = [
        {name: value for name, value in row.items() if name != "response"} for row in probed([1])
    ]
    make_run("no_text", [row | {"extracted_answer": "1"} for row in rows])
    make_run("no_probes", learnable([1]))
    for run, strategy, said in (
        ("no_probes", watching(StopConditions(transitions=True)), "lacks probes"),
        ("no_text", watching(StopConditions(loop=True)), "lacks the text"),
        ("no_text", watching(StopConditions(transitions=True), reads=True), "holds no text"),
    ):
        with pytest.raises(ThinkworthError, match=said):
            thinkworth.replay(run, strategy)
