import asyncio
import json
import random
import resource
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

import thinkworth
from tests import fake_server
from tests.processes import THINKWORTH, lines_in, started, wait_for
from tests.recorded import learnable, make_run, untimed
from thinkworth.runs import verdicts
from thinkworth.runs.sampler import sample_seed
from thinkworth.runs.writer import writing

REPLIES = Path("run/replies.jsonl")


def command(server, *flags):
    return [
        *THINKWORTH,
        "run",
        "next.jsonl",
        "--model",
        "fake",
        "--base-url",
        server.url,
        "--out",
        "run",
        *flags,
    ]


def stored_keys():
    lines = REPLIES.read_bytes().split(b"\n")[:-1]
    return [
        [json.loads(line)[name] for name in ("model", "task", "problem", "mode", "sample")]
        for line in lines
    ]


def test_a_run_grows_and_asks_only_for_what_is_missing(serve, run):
    server = serve()
    for flags, asked in [
        (["--limit", 5], 5),
        (["--limit", 5], 5),
        ([], 20),
        (["--samples", 2], 40),
        (["--samples", 2, "--mode", "both"], 80),
    ]:
        assert run(server, *flags).status == 0
        assert len(server.requests) == asked
    rows = run(server, spec="next.jsonl:final_answer:pass_at_2").json["rows"]
    assert len(server.requests) == 80
    assert [(row["task"], row["mode"], row["samples"]) for row in rows] == [
        ("next", "long", 40),
        ("next", "short", 40),
        ("next:pass_at_2:final_answer", "long", 40),
    ]
    assert run(serve(), "--limit", 2, spec="demo").json["average"][0]["tasks"] == ["next", "demo"]


def test_a_larger_plan_that_was_dropped_leaves_nothing_missing(serve, run):
    server = serve(fault=lambda body: None if len(server.requests) <= 3 else "500")
    assert run(server, "--samples", 9, "--retries", 0, "--concurrency", 1).row["missing"] == 177
    result = run(serve(), "--limit", 5)
    assert (result.row["samples"], result.row["missing"], "missing" in result.err) == (5, 0, False)


def test_the_variants_that_choose_a_policy(serve, run):
    untagged = serve(script=lambda number, _: fake_server.Said("", f"\\boxed{{{number + 1}}}"))
    rows = run(untagged, "--mode", "both", spec="next.jsonl:final_answer").json["rows"]
    assert {row["mode"]: row["accuracy"] for row in rows} == {"short": 1, "long": 0}
    assert run(serve(), spec="next.jsonl:whole_output", out="whole").row[
        "accuracy"
    ] == pytest.approx(0.9)


@pytest.mark.parametrize(
    ("flags", "named"),
    [
        (["--temperature", 0.1], "temperature is 0.1, not 0.6"),
        (["--top-k", 5], "top_k"),
        (["--max-tokens", 100], "max_tokens is 100, not 32768"),
        (["--prompt", "Solve {problem}"], "prompt"),
        (["--system", "Hi"], "system"),
        (["--seed", 1], "seed"),
        (["--family", "qwq"], "family"),
        (["--extra-body", '{"a": 1}'], "extra_body"),
    ],
)
def test_a_changed_setting_is_refused_by_name(serve, run, flags, named):
    server = serve()
    run(server, "--limit", 1)
    before = {path: path.read_bytes() for path in Path("run").iterdir() if path.suffix != ".cache"}
    assert named in run(server, *flags).error
    assert before == {path: path.read_bytes() for path in before}


def test_another_model_checkpoint_or_data_is_refused(serve, run):
    run(serve(listing={"root": "/checkpoints/run/100"}))
    assert "model is 'other'" in run(serve(), model="other").error
    assert "/checkpoints/run/200" in run(serve(listing={"root": "/checkpoints/run/200"})).error
    path = fake_server.problems(Path("next.jsonl"), 21)
    assert run(serve()).row["problems"] == 21
    path.write_text(path.read_text().replace("#3:", "#33:"))
    assert "problem 3 has another text" in run(serve()).error


def test_a_second_writer_and_a_strangers_folder_are_refused(serve, run):
    with writing(Path("run")):
        assert "already writing" in run(serve()).error
    assert "holds other files" in run(serve(), out=".").error
    Path("manifest.json").write_text("{}")
    assert "not the manifest" in run(serve(), out=".").error
    assert Path("manifest.json").read_text() == "{}"


@pytest.mark.parametrize(("lost_bytes", "asked_again"), [(1, 0), (50, 1)])
def test_a_torn_last_line_is_mended(serve, run, cli, lost_bytes, asked_again):
    whole = run(serve()).row
    REPLIES.write_bytes(REPLIES.read_bytes()[:-lost_bytes])
    assert cli("report", "run", "--json").row["missing"] == 1
    server = serve()
    assert untimed(run(server).row) == untimed(whole)
    assert (len(server.requests), len(stored_keys())) == (asked_again, 20)


def test_a_damaged_line_is_named_and_asked_for_again(serve, run):
    whole = run(serve()).row
    REPLIES.write_bytes(b"X" + REPLIES.read_bytes()[1:])
    result = run(serve())
    assert "line 1 is damaged" in result.err
    assert untimed(result.row) == untimed(whole)


def test_verdicts_are_derived(serve, run, cli, monkeypatch):
    row, graded = run(serve()).row, []
    grade_reply = verdicts.grade_reply
    monkeypatch.setattr(
        verdicts, "grade_reply", lambda *given: graded.append(1) or grade_reply(*given)
    )
    for spoil, regraded in [
        (lambda: None, 0),
        (Path("run/verdicts.cache").unlink, 20),
        (lambda: Path("run/verdicts.cache").write_text("junk"), 40),
        (lambda: monkeypatch.setattr(verdicts, "grader_version", lambda: "newer"), 60),
    ]:
        spoil()
        assert cli("report", "run", "--json").row == row
        assert len(graded) == regraded


def test_a_change_to_the_graders_code_regrades_by_itself(serve, run):
    assert run(serve()).row["accuracy"] == 0.7
    shutil.copytree(Path(thinkworth.__file__).parent, "thinkworth")  # `python -m` finds this copy
    with Path("thinkworth/grading/verdict.py").open("a") as file:
        file.write("grade_text = lambda *_, cut: Verdict(Outcome.WRONG, None, 'so it says')\n")
    said = subprocess.check_output([*THINKWORTH, "report", "run", "--json"])
    assert json.loads(said)["rows"][0]["accuracy"] == 0


def test_grading_on_all_cores_gives_the_same(serve, run, cli, monkeypatch):
    row = run(serve()).row
    Path("run/verdicts.cache").unlink()
    monkeypatch.setattr(verdicts, "ALL_CORES_FROM", 1000)
    assert cli("report", "run", "--json").row == row


def test_ctrl_c_keeps_what_came(serve, run):
    def hear_ctrl_c():  # a shell's background job ignores it, and its children inherit that
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    words = command(serve(pause=0.02), "--concurrency", 1)
    with started(words, stderr=subprocess.PIPE, text=True, preexec_fn=hear_ctrl_c) as process:
        wait_for(lambda: lines_in(REPLIES) >= 2)
        process.send_signal(signal.SIGINT)
        said = process.communicate()[1]
    assert (process.returncode, "Traceback" in said, "resumes" in said) == (1, False, True)
    kept, fresh = lines_in(REPLIES), serve()
    assert run(fresh).row["accuracy"] == 0.7
    assert len(fresh.requests) == 20 - kept


def test_a_full_disk_stops_the_run_cleanly(serve, run):
    def little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))

    result = subprocess.run(
        command(serve()), preexec_fn=little_room, capture_output=True, text=True
    )
    assert (result.returncode, "Traceback" in result.stderr) == (1, False)
    assert "cannot write" in result.stderr
    assert REPLIES.read_bytes().endswith(b"\n")
    assert run(serve()).row["accuracy"] == 0.7


def test_faults_and_kills_change_nothing(serve, run):
    fake_server.problems(Path("next.jsonl"), 60)
    flags = ["--mode", "both", "--samples", "2", "--concurrency", "16", "--timeout", "1"]
    clean = run(serve(), *flags, out="clean").json["rows"]

    rng = random.Random(0)
    faults = ["429", "500", "reset", "stall", "error", "abort", "short", "broken"] + [None] * 20
    server, held = serve(fault=lambda body: rng.choice(faults), pause=0.002), set()
    for goal in (20, 70, 120, 170):
        with started(command(server, *flags), stderr=subprocess.DEVNULL):
            wait_for(lambda: lines_in(REPLIES) >= goal)  # noqa: B023
        wait_for(lambda: not server.open)
        assert not held & {body["seed"] for body in server.requests}
        server.requests.clear()
        held = {sample_seed(0, key) for key in stored_keys()}
    rows = run(server, *flags, "--retries", 30).json["rows"]
    assert not held & {body["seed"] for body in server.requests}
    assert [untimed(row) | {"run": "clean"} for row in rows] == [*map(untimed, clean)]
    assert len(stored_keys()) == 240


def test_python_does_what_the_command_does_even_inside_a_loop(serve, run):
    server = serve()

    async def notebook():
        return thinkworth.run(Path("next.jsonl"), model="fake", base_url=server.url, out="api")

    report = asyncio.run(notebook())
    assert report.rows[0].accuracy == run(server).row["accuracy"] == 0.7
    assert thinkworth.summarize("api", thinking="whole").rows[0].accuracy == pytest.approx(0.9)
    with pytest.raises(TypeError, match="temprature"):
        thinkworth.run("demo", model="fake", out="api", temprature=1)


@pytest.mark.parametrize("gold", ['"3, 5"', '"5, 3"', "[5, 3]", "6"])
def test_a_changed_gold_is_refused(serve, run, gold):
    server, problems = serve(), Path("next.jsonl")
    run(server, "--limit", 5)
    problems.write_text(problems.read_text().replace('"answer": 5}', f'"answer": {gold}}}'))
    assert "problem 4 has another answer" in run(server, "--limit", 5).error


def test_a_run_is_not_mixed_with_replies_that_it_cannot_continue(play, run, cli):
    make_run("imported", learnable(range(2)))
    assert "holds imported replies" in run(play(), out="imported").error
    flags = ("--strategy", "confidence=0.99", "--limit", 2)
    run(play(), *flags, "--max-tokens", 50)
    assert "cannot be continued" in run(play(), *flags, "--max-tokens", 500).error
    Path("next.jsonl").write_text(Path("next.jsonl").read_text().splitlines()[0])
    assert "problem 1 is gone" in run(play(), *flags, "--max-tokens", 50).error


def test_a_torn_line_longer_than_a_block_is_dropped_whole():
    Path("lines").write_bytes(b"whole\n" + b"torn" * 50_000)
    assert verdicts.whole_lines(Path("lines")) == len(b"whole\n")
