"""What ``run`` does with no golds, with a scorer, and with a tuned folder."""

import contextlib
import json
import os
import pty
import re
import subprocess
import sys
from pathlib import Path

import pytest

import thinkworth
from tests import fake_server
from tests.playback_server import PlaybackServer, settling
from tests.processes import THINKWORTH, started
from tests.recorded import write_lines


def test_a_run_needs_no_golds_and_takes_them_later(serve, run, cli):
    with_golds = Path("next.jsonl").read_text()
    rows = [{"problem": json.loads(line)["problem"]} for line in with_golds.splitlines()]
    write_lines("next.jsonl", rows)
    server = serve()
    result = run(server)
    assert (result.status, result.row["accuracy"], result.row["without_gold"]) == (0, None, 20)
    assert (result.row["mean_tokens"] > 0, result.row["truncated"]) == (True, 0.15)
    assert "gold" in result.err
    assert "accuracy" not in result.err.split("warning")[0]  # The progress line claims none.
    assert cli("compare", "run", "run", "--json").row["accuracy_a"] is None

    Path("next.jsonl").write_text(with_golds)
    assert (run(server, "--limit", 1).row["accuracy"], len(server.requests)) == (0.7, 20)
    write_lines("next.jsonl", rows)
    assert run(server).row["accuracy"] == 0.7


def test_a_run_records_its_scorer_and_never_imports_it_unasked(serve, run, cli, monkeypatch):
    Path("halves.py").write_text("def score(answer, problem):\n    return 0.5\n")
    monkeypatch.syspath_prepend(Path.cwd())
    server = serve(script=lambda number, _: fake_server.Said("Hm.", "Anything."))
    row = run(server, "--scorer", "halves:score").row
    assert (row["accuracy"], row["scorer"]) == (0.5, "halves:score")
    assert "boxed" not in server.requests[0]["messages"][-1]["content"]
    del sys.modules["halves"]
    for refused in (cli("report", "run"), run(server)):
        assert "--scorer halves:score" in refused.error
    assert "halves" not in sys.modules
    assert thinkworth.summarize("run", scorer=lambda answer, problem: 0.25).rows[0].accuracy == 0.25


def test_a_strategy_runs_beside_its_baseline_and_both_have_seconds(play, run):
    strategy, long = run(play(), "--strategy", "confidence=0.9", "--mode", "long").json["rows"]
    assert (strategy["mode"], long["mode"]) == ("confidence=0.9", "long")
    assert strategy["mean_tokens"] < long["mean_tokens"]
    for row in (strategy, long):
        assert 0 < row["median_seconds"] <= row["p95_seconds"]


@pytest.fixture(scope="module")
def tuned(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tuned")
    server = PlaybackServer.like("vllm", plays=lambda n: settling(n, steps=5)).start()
    try:
        thinkworth.run(
            fake_server.problems(folder / "next.jsonl", 24),
            out=folder / "run",
            model="fake",
            base_url=server.url,
            probes=True,
            probe_gap=100,
            max_tokens=900,
            temperature=0.1,
            system="Be careful.",
            extra_body={"repetition_penalty": 1.1},
            step=7,
        )
    finally:
        server.stop()
    thinkworth.tune(folder / "run", out=folder / "strategy", max_accuracy_loss=0.3)
    return folder / "strategy"


def test_a_tuned_folder_is_run_as_it_was_measured(tuned, play, run):
    server = play()
    assert run(server, "--strategy", tuned, "--limit", 2).row["mode"] == "tuned:strategy"
    traces = [body for body in server.requests if "Problem #" in str(body) and body["stream"]]
    first = traces[0]
    assert (first["temperature"], first["repetition_penalty"]) == (0.1, 1.1)
    assert "Be careful." in str(first)
    manifest = json.loads(Path("run/manifest.json").read_text())
    assert manifest["tasks"]["next"]["max_tokens"] == 900
    assert manifest["generation"]["strategies"]["tuned:strategy"]["spacing"]["gap"] == 100
    agreeing = ("--temperature", 0.1, "--max-tokens", 900, "--probe-gap", 100)
    assert run(server, "--strategy", tuned, "--limit", 2, *agreeing).status == 0


@pytest.mark.parametrize(
    ("flags", "named"),
    [
        (["--temperature", 0.6], "temperature is 0.6, not 0.1"),
        (["--prompt", "Solve {problem}"], "prompt"),
        (["--max-tokens", 512], "max_tokens is 512, not 900"),
        (["--probe-gap", 200], "gap is 200, not 100"),
        (["--extra-body", '{"a": 1}'], "extra_body"),
        (["--step", 8], "step is 8, not 7"),
    ],
)
def test_what_contradicts_a_tuned_folder_is_refused_before_a_trace(tuned, play, run, flags, named):
    server = play()
    assert named in run(server, "--strategy", tuned, *flags).error
    assert (server.generated, Path("run").exists()) == (0, False)


def test_a_tuned_folder_takes_another_model_only_as_a_copy(tuned, play, run):
    flags = ("--strategy", tuned, "--limit", 1)
    assert "--same-weights" in run(play(), *flags, model="copy").error
    assert run(play(), *flags, "--same-weights", model="copy").status == 0


def test_a_terminal_gets_a_live_bar(serve):
    fake_server.problems(Path("next.jsonl"), 20)
    command = [*THINKWORTH, "run", "next.jsonl", "--model", "fake", "--base-url", serve().url]
    screen, terminal = pty.openpty()
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "120"}
    options = {"stdout": subprocess.DEVNULL, "stderr": terminal, "env": environment}
    with started([*command, "--out", "run"], **options) as process, os.fdopen(screen, "rb") as file:
        os.close(terminal)
        shown = b""
        with contextlib.suppress(OSError):  # This is how a terminal says that it has closed.
            while piece := file.read1():
                shown += piece
        assert process.wait() == 0
    assert re.search("━.* 20/20.*accuracy 70%", shown.decode())
