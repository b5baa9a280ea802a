"""The manual's examples run, page by page, on small made-up benchmarks and a fake server."""

import ast
import contextlib
import functools
import itertools
import os
import re
import shlex
import shutil
import sys
import textwrap
from importlib import import_module
from pathlib import Path

import pytest

import thinkworth
from tests.playback_server import PlaybackServer, settling
from tests.processes import THINKWORTH, serving
from tests.recorded import learnable, write_lines
from thinkworth.cli import COMMANDS
from thinkworth.commands.command import options_of
from thinkworth.tasks.catalogue import CATALOGUE

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
MODEL, SERVER, PROXY = "Qwen/Qwen3-8B", r"http://[\w.]+:80\d\d/v1", "http://127.0.0.1:8100/v1"
NOT_OURS = ("make", "pip", "python")
"""They install, test or measure."""
PAGES_WITH_FLAGS_OF_OTHER_PROGRAMS = ("servers.md", "serving.md", "formats.md")

_BLOCK = re.compile(r"^( *)```(sh|python|toml)\n(.*?)^\1```", re.S | re.M)


def examples(page):
    blocks = ((kind, textwrap.dedent(text)) for _, kind, text in _BLOCK.findall(page.read_text()))
    return [(kind, text) for kind, text in blocks if not text.startswith("# needs")]


@pytest.fixture(scope="module")
def server():
    server = PlaybackServer.like("vllm", plays=lambda n: settling(n % 2 * 4, steps=1)).start()
    yield server
    server.stop()


@pytest.fixture(scope="module")
def start(tmp_path_factory, server):
    """A folder with what the pages take for granted."""
    folder = tmp_path_factory.mktemp("reader")
    for task in (task for task in CATALOGUE.values() if task.hub):
        count = 30 if task.name == "math500" else 2
        rows = [{"problem": f"{task.name} asks: #{n}?", "answer": 1} for n in range(count)]
        write_lines(folder / f"data/{task.name}.jsonl", rows)
    write_lines(folder / "replies.jsonl", learnable(range(3)))
    for step in (100, 200):
        write_lines(folder / f"step_{step}.jsonl", learnable(range(3)))
    common = {"model": MODEL, "base_url": server.url, "data_dir": folder / "data", "mode": "both"}
    thinkworth.run("math500", out=folder / "runs/qwen3", probes=True, **common)
    thinkworth.run("gsm8k", out=folder / "runs/unseen", **common)
    thinkworth.train(folder / "runs/qwen3", out=folder / "switchers/mine")
    thinkworth.tune(folder / "runs/qwen3", out=folder / "strategies/mine", max_accuracy_loss=0.2)
    return folder


@pytest.mark.parametrize("page", [*filter(examples, PAGES)], ids=lambda page: page.name)
def test_the_examples_run(page, start, server, cli, monkeypatch):
    shutil.copytree(start, ".", dirs_exist_ok=True)
    monkeypatch.setenv("THINKWORTH_DATA", str(Path("data").resolve()))
    names, proxy = {}, PROXY
    monkeypatch.syspath_prepend(Path.cwd())
    with contextlib.ExitStack() as running:
        running.callback(forget_own_modules)
        for kind, text in examples(page):
            text = re.sub(SERVER, server.url, text).replace(PROXY, proxy)
            if kind == "toml" or re.match(r"# \w+\.py\n", text):
                Path(text.split()[1]).write_text(text)
                continue
            if kind == "python":
                run_python(text, page.name, names)
                continue
            for line in text.replace("\\\n", " ").splitlines():
                program, *arguments = shlex.split(line, comments=True) or ["make"]
                if program in NOT_OURS:
                    continue
                assert program == "thinkworth", line
                if arguments[0] == "serve":
                    command = [*THINKWORTH, *arguments]
                    _, proxy = running.enter_context(serving(command, "/health", env=os.environ))
                else:
                    globbed = (sorted(Path().glob(a)) if "*" in a else [a] for a in arguments)
                    result = cli(*itertools.chain(*globbed))
                    assert result.status == 0, f"{line}\n{result.err}"
                    check_output(arguments, result)


def forget_own_modules():
    for path in Path().glob("*.py"):
        sys.modules.pop(path.stem, None)


def run_python(text, place, names):
    """An expression that is followed by a literal, as in ``f(x)  # "short"``, must equal it."""
    lines = text.splitlines()
    for statement in ast.parse(text).body:
        if not isinstance(statement, ast.Expr):
            exec(compile(ast.Module([statement], []), place, "exec"), names)
            continue
        value = eval(compile(ast.Expression(statement.value), place, "eval"), names)
        try:
            promised = ast.literal_eval(lines[statement.end_lineno - 1].partition("  # ")[2])
        except (SyntaxError, ValueError):
            continue
        assert value == promised, ast.unparse(statement)


def check_output(arguments, result):
    """A command prints something readable, and writes every file that it was asked for."""
    assert result.out.strip() or arguments[0] == "show", result.err
    assert not re.search(r"\b(None|nan)\b", result.out) or arguments[0] == "show", result.out
    if "--json" in arguments:
        assert result.json
    for flag, value in itertools.pairwise(arguments):
        if flag == "--out":
            assert any(Path(value).iterdir())
        elif flag in ("--html", "--export", "--plot"):
            assert Path(value).stat().st_size


@functools.cache
def known_flags():
    flags = {"--help", "--version"}
    for name in (name for group in COMMANDS.values() for name in group):
        command = getattr(import_module(f"thinkworth.commands.{name}"), name)
        options = [*command.options.values(), *options_of(command.printer or (lambda: None))]
        flags |= {"--" + spelling.replace("_", "-") for one in options for spelling in one.names}
    return flags


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_flag_that_a_page_names_exists(page):
    prose = re.sub(r"```.*?```", "", page.read_text(), flags=re.S)
    starts = ["thinkworth ", *(f"{name} " for group in COMMANDS.values() for name in group)]
    if page.name not in PAGES_WITH_FLAGS_OF_OTHER_PROGRAMS:
        starts.append("--")
    spans = [span for span in re.findall(r"`([^`]*)`", prose) if span.startswith(tuple(starts))]
    named = {flag for span in spans for flag in re.findall(r"--[a-z][\w-]*", span)}
    assert named - known_flags() == set()


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CONTRIBUTING.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.S)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
