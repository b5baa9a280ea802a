import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.recorded import learnable, make_run

COMMANDS = (
    "tasks",
    "run",
    "score",
    "report",
    "show",
    "compare",
    "train",
    "curve",
    "replay",
    "tune",
    "serve",
)
RUN = ("run", "demo", "--model", "m", "--out", "run")


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help(cli, command):
    assert f"thinkworth {command}" in cli(command, "--help").out


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["fly"], "fly"),
        (["run", "demo", "--out", "run"], "--model"),
        ([*RUN, "--mode", "short,middling"], "middling"),
        ([*RUN, "--samples", "0"], "--samples must be 1 or more"),
        ([*RUN, "--top-p", "2"], "--top-p must be from"),
        ([*RUN, "--temperature", "inf"], "--temperature must be a finite number"),
        ([*RUN, "--extra-body", '{"a": NaN}'], "--extra-body must be a JSON object"),
        ([*RUN, "--prompt", "Solve it"], "{problem}"),
        ([*RUN, "--base-url", "localhost:8000"], "http://"),
        ([*RUN, "--base-url", "http://me:secret@127.0.0.1/v1"], "must hold no key"),
        ([*RUN, "--workers", "2"], "--workers needs --ray"),
        ([*RUN, "--data-dir", "nowhere"], "does not exist"),
        ([*RUN, "--family", "qwen9"], "unknown family"),
        ([*RUN, "--switcher", "nowhere"], "not a switcher"),
        (["report", "nowhere"], "not a run folder"),
        (["score", "nowhere.jsonl", "--out", "run"], "nowhere.jsonl"),
        (["curve", "run"], "--cross-validate"),
    ],
)
def test_a_mistake_gets_one_line_and_leaves_nothing(cli, arguments, cause):
    result = cli(*arguments)
    assert cause in result.error
    assert (result.out, result.err.count("\n")) == ("", 1)
    assert not Path("run").exists()


@pytest.mark.parametrize(("flags", "extra"), [([], "local"), (["--ray", "local"], "ray")])
def test_a_missing_extra_names_its_install_command(cli, monkeypatch, flags, extra):
    monkeypatch.setattr("importlib.util.find_spec", lambda name: None)
    assert f"pip install '.[{extra}]'" in cli(*RUN, *flags).error


@pytest.mark.parametrize(
    "statement",
    ["from thinkworth import grade", "import thinkworth.cli", "from thinkworth import run"],
)
def test_nothing_heavy_is_imported_before_its_use(statement):
    code = f"{statement}; import sys; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "torch", "datasets", "mpmath", "jinja2", "matplotlib"} & set(loaded)


def test_a_run_from_the_future_asks_for_an_upgrade(cli):
    manifest = make_run("run", learnable(range(2))) / "manifest.json"
    manifest.write_text(json.dumps({"format_version": 99}))
    assert "upgrade" in cli("report", "run").error
