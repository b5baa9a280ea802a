"""The folders in tests/formats were saved when their formats were new, and are never made again."""

import json
import re
import shutil
from pathlib import Path

import pytest

from thinkworth import Switcher
from thinkworth.runs.folder import Run
from thinkworth.strategies.load import load_strategy

FORMATS = Path(__file__).with_name("formats")


def test_format_1_still_opens_and_resumes(cli, serve, run):
    shutil.copytree(FORMATS / "1", ".", dirs_exist_ok=True)
    rows = cli("report", "run", "--json").json["rows"]
    assert [(row["mode"], row["accuracy"]) for row in rows] == [("short", 0.5), ("long", 1)]
    server = serve()
    assert run(server, "--mode", "both", "--limit", 3).status == 0
    assert len(server.requests) == 2
    scores = Switcher.load("switcher").scores(["a hard tangled sum", "a simple plain sum"])
    assert scores == pytest.approx(json.loads(Path("scores.json").read_text()))


def test_format_2_still_opens_replays_and_resumes(cli, play, run):
    shutil.copytree(FORMATS / "2", ".", dirs_exist_ok=True)
    figures = json.loads(Path("figures.json").read_text())

    def assert_same(command):
        # These spellings gave the bare answer when the figures were saved.
        upgraded = re.sub(r"(budget|confidence)=\S+", r"\g<0>+skip_write_up", command)
        rows = cli(*upgraded.split(), "--json").json["rows"]
        assert [[row["accuracy"], row["mean_tokens"]] for row in rows] == figures[command]

    for command in figures:
        assert_same(command)
    server = play()
    flags = ("--modes", "modes.toml", "--max-tokens", 512, "--limit", 2)
    assert run(server, *flags, "--mode", "long,budget_100,terse", "--probes").status == 0
    assert run(server, *flags, "--strategy", "strategy").status == 0
    assert server.requests == []


@pytest.fixture
def retired():
    """Runs of format 2 with rows of kinds that are no longer written."""
    shutil.copytree(FORMATS / "2-retired", ".", dirs_exist_ok=True)
    shutil.copytree(FORMATS / "1/switcher", "switcher")


def figures_of(cli, folder):
    keys = ("mode", "accuracy", "mean_tokens", "thought_share")
    return [[row[key] for key in keys] for row in cli("report", folder, "--json").json["rows"]]


@pytest.mark.parametrize("folder", ["bare_stops", "switched", "verdicts_only"])
def test_retired_rows_keep_their_figures_and_reading_changes_no_file(cli, retired, folder):
    before = {path: path.read_bytes() for path in Path(folder).iterdir()}
    figures = json.loads(Path("figures.json").read_text())
    assert figures_of(cli, folder) == figures[f"report {folder}"]
    assert before == {path: path.read_bytes() for path in before}


def test_a_stop_that_gave_the_bare_answer_never_mixes_with_one_that_writes_up(
    cli, play, run, retired
):
    server, old = play(), figures_of(cli, "bare_stops")
    flags = ("--strategy", "confidence=0.99", "--limit", 3)
    assert "another --out" in run(server, *flags, out="bare_stops").error
    assert run(server, "--limit", 2, out="bare_stops").status == 0  # This saves it as format 3.
    assert json.loads(Path("bare_stops/manifest.json").read_text())["format_version"] == 3
    assert figures_of(cli, "bare_stops")[:2] == old
    assert "another --out" in run(server, *flags, out="bare_stops").error
    assert [notice.code for notice in Run("bare_stops").notices] == ["bare_stop"] * 2
    run(server, *flags, out="new")
    assert "the strategy confidence=0.99" in cli("compare", "bare_stops", "new", "--wide").err


def test_a_switched_row_takes_no_replies_but_those_of_its_switcher(cli, play, run, retired):
    server, old = play(), figures_of(cli, "switched")
    where = {"spec": "mixed.jsonl", "out": "switched"}
    assert "switcher" in run(server, "--mode", "both", **where).error
    assert "switcher" in run(server, "--switcher", "switcher", "--threshold", 9, **where).error
    assert run(server, "--switcher", "switcher", "--limit", 2, **where).status == 0
    assert not any(request.get("stream") for request in server.requests)
    assert figures_of(cli, "switched")[0] == old[0]


@pytest.mark.parametrize("version", ["1", "2"])
def test_an_old_run_refuses_a_changed_gold(play, run, version):
    shutil.copytree(FORMATS / version / "run", "run")
    problems = Path("next.jsonl")
    problems.write_text(problems.read_text().replace('"answer": 1}', '"answer": "3, 1"}'))
    cap = ("--max-tokens", 512) if version == "2" else ()
    assert "problem 0 has another answer" in run(play(), "--limit", 2, *cap).error


def test_the_first_releases_boxed_golds_and_repaired_texts_still_resume(serve, run):
    shutil.copytree(FORMATS / "1/run", "run")
    stored, given = Path("run/problems.jsonl"), Path("next.jsonl")
    boxed = stored.read_text().replace('["1"]', r'["\\boxed{1}"]')
    stored.write_text(boxed.replace("#1: what", r"#1: \\frac12 what"))
    given.write_text(given.read_text().replace("#1: what", r"#1: \frac12 what"))
    assert run(serve(), "--mode", "both", "--limit", 2).status == 0


@pytest.mark.parametrize("generation", [{"model": "m"}, [], 5, {"modes": {"short": None}}])
def test_an_old_manifest_in_the_wrong_shape_is_called_damaged(cli, generation):
    shutil.copytree(FORMATS / "1/run", "run")
    manifest = Path("run/manifest.json")
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"generation": generation}))
    assert "manifest.json is damaged" in cli("report", "run").error


def test_format_3_still_opens_replays_and_resumes(cli, play, run):
    shutil.copytree(FORMATS / "3", ".", dirs_exist_ok=True)
    figures = json.loads(Path("figures.json").read_text())
    learned = figures.pop("report learned")
    assert cli("report", "learned", "--json").json.items() >= learned.items()
    for command, expected in figures.items():
        rows = cli(*command.split(), "--json").json["rows"]
        assert [[row["accuracy"], row["mean_tokens"]] for row in rows] == expected
    server = play()
    flags = ("--strategy", "strategy", "--mode", "long,budget_100", "--probes", "--limit", 2)
    assert run(server, *flags).status == 0
    assert server.requests == []


@pytest.mark.parametrize(
    ("saved", "today"),
    [
        ("budget=128", "budget=128+skip_write_up"),
        ("confidence=0.9+budget=128", "confidence=0.9+budget=128+skip_write_up"),
        ("skip_write_up", "skip_write_up"),
        *((same, same) for same in ("short", "budget_100", "drafts=3", "vote=4")),
        ("sure_vote=8:0.95", "sure_vote=8:0.95"),
    ],
)
def test_every_kind_of_strategy_that_format_1_saved_still_loads(saved, today):
    shutil.copytree(FORMATS / "2/strategy", "strategy")
    record = Path("strategy/strategy.json")
    record.write_text(json.dumps(json.loads(record.read_text()) | {"strategy": saved}))
    assert str(load_strategy("strategy").strategy) == today


def test_a_file_that_an_old_release_could_not_read_to_its_end_is_still_called_damaged(cli):
    shutil.copytree(FORMATS / "2/imported", "run")
    path = Path("run/manifest.json")
    manifest = json.loads(path.read_text())
    manifest["sources"][0]["broken"] = ["imported.jsonl, line 9: cut short; the rest is unread"]
    path.write_text(json.dumps(manifest))
    assert "an unknown number of its rows were never read" in cli("report", "run").err


@pytest.mark.parametrize(
    ("folder", "file", "change", "command"),
    [
        ("learned", "learning.json", {"format_version": 99}, ["report"]),
        (
            "strategy",
            "strategy.json",
            {"strategy": {"name": "telepathy", "settings": {}}},
            ["replay", "run", "--strategy"],
        ),
    ],
)
def test_what_a_later_release_saved_is_refused_and_not_misread(cli, folder, file, change, command):
    shutil.copytree(FORMATS / "3", ".", dirs_exist_ok=True)
    path = Path(folder, file)
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    assert "needs a newer thinkworth" in cli(*command, folder).error
