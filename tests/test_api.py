"""The Python functions do what their commands do."""

import inspect
import json
import pickle
from pathlib import Path

import numpy as np
import pandas
import pytest

import thinkworth
from tests.recorded import learnable, make_run, probed, reply, stored, write_lines
from thinkworth import ThinkworthError

PROBLEMS = [{"question": f"Problem #{n}: what comes next?", "answer": n + 1} for n in range(3)]


def as_json(result):
    return json.loads(json.dumps(result.to_dict()))


def test_each_function_gives_its_commands_json(cli):
    write_lines("replies.jsonl", learnable(range(40)))
    assert (
        as_json(thinkworth.score("replies.jsonl", out="run")) == cli("report", "run", "--json").json
    )
    for result, command in (
        (thinkworth.compare("run", mode=["short", "long"]), "compare run --mode short,long"),
        (
            thinkworth.curve("run", cross_validate=2, seed=1),
            "curve run --cross-validate 2 --seed 1",
        ),
        (thinkworth.replay("run", "short"), "replay run --strategy short"),
        (thinkworth.tune("run", out="a", confidence=0.8), "tune run --out b --confidence 0.8"),
    ):
        assert as_json(result) == cli(*command.split(), "--json").json
        frame = result.to_pandas()
        assert len(frame) >= 1
        assert not frame.map(lambda cell: isinstance(cell, list | tuple | dict)).any(axis=None)
        assert "<table>" in result._repr_html_()
    cli("train", "run", "--out", "theirs", "--think-share", 0.5)
    switcher = thinkworth.train("run", out="ours", think_share=0.5)
    assert switcher.threshold == thinkworth.Switcher.load("theirs").threshold
    assert Path("ours/switcher.json").read_text() == Path("theirs/switcher.json").read_text()


def test_a_frame_has_a_column_for_each_figure():
    frame = thinkworth.summarize(make_run("run", learnable(range(9)))).to_pandas()
    short = frame.set_index("mode").loc["short"]
    assert (short.accuracy, short.outcomes_wrong) == (pytest.approx(2 / 3), 3)
    assert short.ci95_low < short.accuracy < short.ci95_high
    curves = thinkworth.replay(make_run("probed", probed(range(9)))).to_pandas()
    assert curves[curves.curve == "budget"].saved.is_monotonic_increasing


def test_samples_are_a_frame_with_a_row_each():
    make_run("run", learnable(range(6), samples=2), step=5)
    frame = thinkworth.samples("run")
    assert (len(frame), set(frame.step), frame.correct.sum()) == (24, {5}, 20)
    assert frame[frame["mode"] == "long"].response.str.contains("</think>").all()
    assert len(thinkworth.samples("run", mode="short", outcome="wrong", problem=3)) == 2
    assert thinkworth.samples("run", cut=True).columns.equals(frame.columns)
    with pytest.raises(ThinkworthError, match="outcome= cannot be"):
        thinkworth.samples("run", outcome="right")


def test_warnings_stay_with_the_figures_and_names_stay_text(caplog):
    cut = {"response": "<think>Hm", "finish_reason": "length", "model": "<img src=x>"}
    report = thinkworth.summarize(make_run("run", [reply(1, "long", True, 9, **cut)]))
    shown = report._repr_html_()
    assert ("limits this score" in shown, "<img" in shown, "&lt;img" in shown) == (
        True,
        False,
        True,
    )
    for detach in (report.to_pandas, report.metrics):
        caplog.clear()
        detach()
        assert "limits this score" in caplog.text


def test_metrics_are_flat_numbers_with_names_that_trackers_take():
    make_run("a", learnable(range(9)))
    metrics = thinkworth.summarize("a").metrics()
    assert (metrics["sums/long/accuracy"], metrics["sums/short/outcomes_wrong"]) == (1, 3)
    assert {type(value) for value in metrics.values()} == {int, float}
    make_run("b", [reply(1, "budget=5", False, 9)])
    both = thinkworth.summarize(["a", "b"]).metrics()
    assert (both["a/sums/long/accuracy"], both["b/sums/budget_5/accuracy"]) == (1, 0)


@pytest.mark.parametrize("kind", ["list", "frame", "dataset", "generator"])
def test_problems_that_a_program_holds(serve, kind):
    import datasets

    made = {"frame": pandas.DataFrame, "dataset": datasets.Dataset.from_list, "generator": iter}
    server = serve()
    for _ in range(2):
        problems = made.get(kind, list)(PROBLEMS)
        report = thinkworth.run(problems, model="fake", base_url=server.url, out="run")
    (row,) = report.rows
    assert (row.task, row.accuracy, len(server.requests)) == ("problems", 1, 3)
    with pytest.raises(ThinkworthError, match="another answer"):
        thinkworth.run([PROBLEMS[0] | {"answer": 5}], model="fake", base_url=server.url, out="run")


def test_a_frames_own_types_are_read_as_a_files_are(serve):
    frame = pandas.DataFrame(PROBLEMS).rename(columns={"answer": "truth"})
    frame["truth"] = [np.array([1, 9]), 2.0, "#### 3"]
    frame["level"] = pandas.array([1, None, 2], dtype="Int64")
    options = {"column": {"gold": "truth"}, "limit": np.int64(3), "mode": thinkworth.Mode.LONG}
    report = thinkworth.run(frame, model="fake", base_url=serve().url, out=Path("run"), **options)
    assert report.rows[0].accuracy == 1
    assert [line["problem"].get("level") for line in stored(name="problems.jsonl")] == [
        "1",
        None,
        "2",
    ]


def test_paths_may_be_strings(serve):
    thinkworth.train(str(make_run("seen", learnable(range(40)))), out="sw")
    report = thinkworth.run(PROBLEMS, model="fake", base_url=serve().url, out="run", switcher="sw")
    assert report.rows[0].samples == 3
    thinkworth.curve("seen", cross_validate=2, plot="curve.svg")
    assert "<svg" in Path("curve.svg").read_text()


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (
            lambda: thinkworth.run("demo", model="m", out="o", limit="many"),
            "limit= cannot be 'many'",
        ),
        (lambda: thinkworth.run("demo", model="m", out="o", thinking="deep"), "thinking"),
        (lambda: thinkworth.run("demo", model=None, out="o"), "model is required"),
        (lambda: thinkworth.run("demo", model="m", out=3), "out= cannot be"),
        (lambda: thinkworth.run("demo", model="m", out="o", limt=1), "limt"),
        (lambda: thinkworth.run(None, model="m", out="o"), "row 0"),
        (lambda: thinkworth.run([], model="m", out="o"), "name a task"),
        (lambda: thinkworth.run({"train": PROBLEMS}, model="m", out="o"), "one Dataset"),
        (lambda: thinkworth.run([{"problem": "Q", "result": 1}], model="m", out="o"), "no answer"),
        (lambda: thinkworth.score("nowhere.csv", out="o"), "nowhere.csv"),
        (lambda: thinkworth.score(5, out="o"), "files cannot be"),
        (lambda: thinkworth.summarize(5), "runs cannot be"),
        (lambda: thinkworth.summarize("run", price="cheap"), "price= takes"),
        (lambda: thinkworth.summarize("run", price=(-1, 1)), "price= takes"),
        (lambda: thinkworth.compare("run"), "second run"),
        (lambda: thinkworth.curve("run", cross_validate="five"), "cross_validate= cannot be"),
        (lambda: thinkworth.train("run", out="o", method="magic"), "method= cannot be"),
        (lambda: thinkworth.run("demo", model="m", out="o", strategy=0.9), "0.9"),
        (lambda: thinkworth.tune(out="o"), "name a run folder"),
        (lambda: thinkworth.tune("run", out="o", confidence=90), "confidence= must be"),
    ],
)
def test_bad_input_raises_the_one_error_and_leaves_nothing(call, cause):
    with pytest.raises(ThinkworthError, match=cause):
        call()
    assert not Path("o").exists()


def test_a_message_names_keywords_in_python_and_flags_on_the_command_line(cli):
    make_run("run", [reply(1, "long", True, 9, model=name) for name in "ab"])
    with pytest.raises(ThinkworthError, match="pick one with model=: a, b"):
        thinkworth.tune("run", out="o")
    assert "pick one with --model: a, b" in cli("tune", "run", "--out", "o").error


def test_a_function_shows_its_flat_options():
    assert {"temperature", "base_url", "strategy"} <= {
        *inspect.signature(thinkworth.run).parameters
    }
    assert "temperature: " in inspect.getdoc(thinkworth.run)


def test_a_function_can_be_sent_to_another_process():
    assert pickle.loads(pickle.dumps(thinkworth.summarize)) is thinkworth.summarize


def test_a_strategy_may_be_an_object(serve):
    async def always_short(context):
        return await context.reply("short")

    class Short(thinkworth.Strategy, frozen=True):
        requires = thinkworth.Requirements({"short": 1})
        __call__ = staticmethod(always_short)

    report = thinkworth.run(PROBLEMS, model="fake", base_url=serve().url, out="o", strategy=Short())
    assert (report.rows[0].samples, report.rows[0].thought_share, report.complete) == (3, 0, True)


def test_an_incomplete_run_returns_and_says_so(serve):
    server = serve(fault=lambda body: "500" if "#2" in str(body) else None)
    report = thinkworth.run(PROBLEMS, model="fake", base_url=server.url, out="o", retries=0)
    assert (report.complete, report.rows[0].missing) == (False, 1)
