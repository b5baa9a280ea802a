"""`thinkworth demo`, on the recording that ships with the package."""

import socket
import subprocess
import sys
from pathlib import Path

import thinkworth
from thinkworth.commands.demo import RECORDING


def test_the_demo_shows_a_saving_and_writes_its_page_with_no_network(cli, monkeypatch):
    def refuse(*_):
        raise AssertionError("the demo used the network")

    monkeypatch.setattr(socket.socket, "connect", refuse)
    result = cli("demo")
    (stopped, _) = thinkworth.replay("runs/smollm3", "confidence=0.95").rows
    assert (result.status, "warning" in result.err) == (0, False)
    assert f"Early exit saved {stopped.saved:.0%}" in result.out
    assert "This is a recording" in result.out and "thinkworth run" in result.out
    assert max(map(len, result.out.splitlines())) <= 100
    assert "SmolLM3-3B" in Path("runs/smollm3/report.html").read_text()


def test_the_recording_has_real_write_ups_whose_tokens_replay_agrees_with(cli):
    cli("demo")
    (stopped, _) = thinkworth.replay("runs/smollm3", "confidence=0.95").rows
    rows = {row.mode: row for row in thinkworth.summarize("runs/smollm3").rows}
    assert {mode: row.problems for mode, row in rows.items()} == dict.fromkeys(
        ["long", "short", "confidence=0.95"], 24
    )
    live = rows["confidence=0.95"]
    assert (stopped.estimated, stopped.accuracy) == (0, live.accuracy)
    assert round(stopped.mean_tokens) == round(live.mean_tokens) < rows["long"].mean_tokens


def test_the_demo_can_be_repeated_and_overwrites_nothing_of_the_users(cli):
    shipped = {path.name: path.read_bytes() for path in RECORDING.iterdir()}
    first = cli("demo")
    assert cli("demo").out == first.out
    assert {path.name: path.read_bytes() for path in RECORDING.iterdir()} == shipped
    Path("mine").mkdir()
    Path("mine/replies.jsonl").write_text("mine\n")
    assert "holds other files" in cli("demo", "--out", "mine").error
    assert [path.read_text() for path in Path("mine").iterdir()] == ["mine\n"]


def test_the_demo_needs_no_torch():
    program = (
        "import sys; from thinkworth.cli import invoke; assert invoke(['demo']) == 0; "
        "assert not {'torch', 'transformers', 'datasets'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", program], check=True, capture_output=True)
