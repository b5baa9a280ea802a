import json
import re
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

from tests.recorded import learnable, make_run
from thinkworth import cli as cli_module

COMMANDS = [name for group in cli_module.COMMANDS.values() for name in group]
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
        ([*RUN, "--system", "a\udc80"], "--system is not valid UTF-8"),
        ([*RUN, "--prompt", "Solve it"], "{problem}"),
        ([*RUN, "--base-url", "localhost:8000"], "http://"),
        ([*RUN, "--base-url", "http://me:secret@127.0.0.1/v1"], "must hold no key"),
        ([*RUN, "--workers", "2"], "--workers needs --ray"),
        ([*RUN, "--data-dir", "nowhere"], "does not exist"),
        ([*RUN, "--family", "qwen9"], "unknown family"),
        ([*RUN, "--switcher", "no/where"], "not a folder from"),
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
    assert not {"numpy", "torch", "datasets", "mpmath", "jinja2", "aiohttp"} & set(loaded)


def test_a_run_from_the_future_asks_for_an_upgrade(cli):
    manifest = make_run("run", learnable(range(2))) / "manifest.json"
    manifest.write_text(json.dumps({"format_version": 99}))
    assert "upgrade" in cli("report", "run").error


def test_help_says_when_to_use_each_way_of_saving_tokens(cli):
    page = " ".join(cli("--help").out.replace("│", " ").split())
    assert all(f" {name} " in page for name in COMMANDS)
    assert "replay Start here" in page


@pytest.mark.parametrize("name", COMMANDS)
def test_every_option_has_help(name):
    command = getattr(import_module(f"thinkworth.commands.{name}"), name)
    assert [one for one in command.options if f"\n    {one}: " not in command.__doc__] == []


def test_the_flags_of_run_come_in_small_groups(cli):
    panels = cli("run", "--help").out.split("╭─")[1:]
    assert max(len(re.findall(r"│ [* ]*--", panel)) for panel in panels) <= 12


def test_flags_are_read_in_a_program_that_has_imported_pydantic(serve, run):
    """Cyclopts then validates every default with it."""
    import pydantic  # noqa: F401

    assert run(serve(), "--limit", 1, "--extra-body", '{"a": 1}', "--label", "x").status == 0
    assert run(serve(), "--limit", 1, out="other").status == 0
