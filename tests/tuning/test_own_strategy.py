import sys
from pathlib import Path

import pytest

import thinkworth
from tests.recorded import learnable, make_run, probed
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

    make_run("run", probed([1]))
    for wants, said in (("samples", "declares"), ("budget", "at 100"), ("nothing", "must return")):
        with pytest.raises(ThinkworthError, match=said):
            thinkworth.replay("run", Greedy(wants))
