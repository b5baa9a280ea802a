import csv
import errno
import io
import re
import subprocess
import sys
from pathlib import Path

import pyarrow.parquet
import pytest

import thinkworth
from tests.recorded import learnable, make_run, probed, reply, write_lines
from thinkworth.proxy.learn_folder import LearnRecord, write_record
from thinkworth.proxy.learning import Learner, Tally
from thinkworth.report import export, output
from thinkworth.report.table import Column, Table, Unit

NASTY = "=1+1 \x1b[2J [bold]x[/bold] | a_b & \\input{x}"


@pytest.fixture
def nasty():
    fields = {"model": NASTY, "benchmark": NASTY, "problem": NASTY}
    unfinished = reply(1, "long", True, 1500, response=f"<think>{NASTY} \\boxed{{1}}", **fields)
    return make_run("run", [reply(0, "long", True, 1000, **fields), unfinished])


def test_the_average_is_unweighted_and_pass_at_k_is_unbiased(cli):
    rows = [reply(0, "long", s < 3, 10, sample=s) for s in range(8)]
    rows += [reply(n, "long", True, 30, benchmark="other") for n in range(3)]
    found = cli("report", make_run("run", rows), "--json").json
    assert found["rows"][0]["pass_at"]["4"] == pytest.approx(13 / 14)
    assert found["rows"][0]["maj_at_k"] == 1
    (average,) = found["average"]
    assert (average["accuracy"], average["mean_tokens"]) == ((3 / 8 + 1) / 2, 20)


def test_checkpoints_stand_side_by_side(cli):
    runs = [make_run(f"step{step}", [reply(0, "long", step > 1, 9)]) for step in (1, 2)]
    lines = cli("report", *runs, "--format", "csv").out.splitlines()
    assert [(row["run"], row["accuracy"]) for row in csv.DictReader(lines)] == [
        ("step1", "0.0"),
        ("step2", "100.0"),
    ]


def test_text_stays_text_in_a_terminal(cli, nasty):
    for command in (["report"], ["show", "--trace-only"], ["show", "--outcome", "unfinished"]):
        out = cli(*command, nasty).out
        assert "\x1b" not in out
        assert r"\x1b[2J [bold]x[/bold]" in out
    assert "problem 0" not in out


def test_show_picks_cut_samples_and_gives_what_they_held(cli):
    cut = reply(1, "long", True, 9, response=r"<think>\boxed{7}, or", finish_reason="length")
    shown = cli("show", make_run("run", [reply(0, "long", True, 9), cut]), "--cut")
    assert "The trace held: 7" in shown.out
    assert "1 of 1 matching" in shown.err


def test_tables_for_documents(cli, nasty):
    assert r"x\[/bold] \| a_b \&" in cli("report", nasty, "--format", "markdown").out
    assert r"a\_b \& \textbackslash{}input\{x\}" in cli("report", nasty, "--format", "latex").out
    (row,) = csv.DictReader(io.StringIO(cli("report", nasty, "--format", "csv").out))
    assert (row["task"][:2], float(row["tokens"])) == ("'=", 1250)
    low, _ = cli("report", nasty, "--json").row["ci95"]
    assert float(row["95% interval low"]) == pytest.approx(100 * low, abs=1e-9)


def test_exported_cells_never_become_formulas(cli, nasty):
    cli("report", nasty, "--export", "rows.csv")
    with Path("rows.csv").open(encoding="utf-8-sig", newline="") as file:
        assert [row["problem"] for row in csv.DictReader(file)] == [f"'{NASTY}"] * 2
    cli("report", nasty, "--export", "rows.parquet")
    rows = pyarrow.parquet.read_table("rows.parquet").to_pylist()
    assert [(r["problem"], r["outcome"], r["trace_only"]) for r in rows] == [
        (NASTY, "correct", False),
        (NASTY, "unfinished", True),
    ]


def test_parquet_is_written_in_groups_of_bounded_size(cli, monkeypatch):
    monkeypatch.setattr(export, "_BATCH_CHARACTERS", 25_000)
    rows = [reply(n, "long", True, 5, response="Hm. " * 2500) for n in range(8)]
    cli("report", make_run("run", rows), "--export", "rows.parquet")
    layout = pyarrow.parquet.read_metadata("rows.parquet")
    assert [layout.row_group(at).num_rows for at in range(layout.num_row_groups)] == [3, 3, 2]


def test_a_table_too_wide_for_the_terminal_goes_on_below(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "30")
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    monkeypatch.setenv("TTY_COMPATIBLE", "0")
    columns = [Column("task"), *(Column(name, Unit.COUNT) for name in "abcde")]
    output.print_tables([Table("", columns, [["sums", *range(1_000_000, 1_000_005)]])])
    out = capsys.readouterr().out
    assert max(map(len, out.splitlines())) <= 30
    assert all(f"1,000,00{n}" in out for n in range(5))


def test_a_table_has_few_columns_unless_it_is_wide(cli):
    cut = {"response": r"<think>\boxed{0}", "finish_reason": "length"}
    rows = [
        reply(n, "long", True, 12_345, sample=sample, model=model, benchmark=task)
        | (cut if n == 0 else {})
        for model in ("deepseek-ai/DeepSeek-R1-Distill-Qwen-1.5B", "other")
        for task in ("olympiadbench", "gsm8k")
        for n in range(4)
        for sample in range(2)
    ]
    run = make_run("run", rows)
    plain, wide = cli("report", run), cli("report", run, "--wide")
    assert max(map(len, plain.out.splitlines())) <= 100
    assert plain.out.count("accuracy") == 1
    assert "never stops thinking earns 0 (policy auto)" in plain.out
    assert "trace only: The right answer is only in the thinking" in plain.out
    assert "median tokens" not in plain.out
    assert "median tokens" in wide.out
    assert "median tokens" in cli("report", run, "--format", "csv").out
    assert (plain.err.count("were cut"), wide.err.count("were cut")) == (1, 4)
    assert "and 3 more like it" in plain.err
    found = cli("report", run, "--json").json
    assert [notice["code"] for notice in found["notices"]] == ["cut"] * len(found["warnings"])


def columns(printed):
    """Return the cells of a table that has one part, by their headings."""
    _, header, _, *lines = printed.partition("\n\n")[0].splitlines()
    rows = [re.split(r"\s{2,}", line.strip()) for line in lines]
    return dict(zip(re.split(r"\s{2,}", header), zip(*rows, strict=True), strict=True))


def test_a_price_makes_room_for_itself(cli):
    rows = [
        reply(n, "long", True, 12_345, sample=sample, benchmark=task)
        | ({"response": r"<think>\boxed{0}", "finish_reason": "length"} if n == 0 else {})
        for task in ("math500", "gsm8k")
        for n in range(4)
        for sample in range(2)
    ]
    run = make_run("run", rows)
    assert {"trace only", "pass@k"} <= columns(cli("report", run).out).keys()
    priced = columns(cli("report", run, "--price", "1,2").out)
    assert priced["cost a problem"] == ("0.0247",) * 3
    assert "trace only" not in priced


def test_replay_fits_a_terminal_of_80_columns(cli, monkeypatch):
    run = make_run("run", probed(range(30), samples=3))
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setenv("TTY_COMPATIBLE", "0")
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    printed = cli("replay", run).out
    assert max(map(len, printed.splitlines())) <= 80
    assert {"accuracy", "tokens", "saved", "loss"} <= columns(printed).keys()
    assert "oracle: The best choice for each problem" in printed


def test_loops_get_a_column_only_where_there_are_some(cli):
    loop = {"response": "<think>" + "Let me try that once again. " * 900, "finish_reason": "length"}
    rows = [reply(n, "long", True, 9) for n in range(3)]
    assert "looped" not in cli("report", make_run("plain", rows)).out
    printed = cli("report", make_run("run", [*rows, reply(3, "long", True, 6000, **loop)])).out
    assert columns(printed)["looped"] == ("25.0",)
    assert "looped: The trace fell into repeating itself." in printed


def test_seconds_are_main_columns_where_a_strategy_ran_live(cli, play, run):
    imported = make_run("imported", [reply(n, "long", True, 9, seconds=n) for n in range(21)])
    assert "median s" not in cli("report", imported).out
    wide = columns(cli("report", imported, "--wide").out)
    assert (wide["median s"], wide["p95 s"]) == (("10.0",), ("19.0",))

    rows = run(play(), "--mode", "long", "--strategy", "vote=3").json["rows"]
    printed = columns(cli("report", "run").out)
    assert printed["median s"] == tuple(f"{row['median_seconds']:.1f}" for row in rows)


def test_the_judges_share_is_a_column(cli, judged):
    printed = cli("report", judged).out
    assert columns(printed)["judged"] == ("50.0",)
    assert "judged: The verdict is that of a model" in printed


def test_the_gravest_warning_of_a_kind_is_the_one_that_is_shown(cli):
    cut = {"response": "<think>Hm", "finish_reason": "length"}
    rows = [
        reply(n, "long", True, 9, benchmark=task, **cut if n < count else {})
        for task, count in (("easy", 1), ("hard", 8), ("middling", 3))
        for n in range(10)
    ]
    (warning,) = cli("report", make_run("run", rows)).err.splitlines()
    assert "hard (long): the token cap limits this score: 80%" in warning


def test_the_replay_of_several_models_names_them_in_a_document(cli):
    rows = [row | {"model": model} for model in "ab" for row in learnable(range(6))]
    lines = cli("replay", make_run("run", rows), "--format", "csv").out.splitlines()
    found = [(row["model"], row["strategy"]) for row in csv.DictReader(lines)]
    assert {("a", "short"), ("b", "short"), ("b", "oracle")} <= set(found)


def test_replay_opens_with_the_best_of_each_kind(cli):
    run = make_run("run", probed(range(30), samples=3))
    lines, rows = cli("replay", run).out.splitlines(), cli("replay", run, "--json").json["rows"]
    assert len(lines) <= 24 < len(rows)
    assert max(map(len, lines)) <= 100
    assert "Below 0 is a gain" in " ".join(lines)
    lossless = [row for row in rows if row["curve"] == "confidence" and row["worst_loss"] <= 0.01]
    best = min(lossless, key=lambda row: row["mean_tokens"])
    assert best["strategy"] in [line.split()[0] for line in lines if line]
    assert all(row["strategy"] in cli("replay", run, "--wide").out for row in rows[:3])


def test_without_golds_nothing_is_called_right_or_wrong(cli):
    run = make_run("run", [reply(n, "long", True, 9, gold=None) for n in range(3)])
    printed = cli("report", run, "--export", "rows.parquet")
    assert "accuracy  " not in printed.out
    assert "no golds are not scored" in printed.out
    assert "undecided" not in printed.err
    first = pyarrow.parquet.read_table("rows.parquet").to_pylist()[0]
    assert (first["gold"], first["correct"], first["score"]) == (None, None, None)
    assert thinkworth.samples(run).correct.isna().all()
    assert cli("show", run).out.startswith("no gold")
    (row,) = csv.DictReader(cli("report", run, "--format", "csv").out.splitlines())
    assert (row["accuracy"], float(row["tokens"])) == ("", 9)
    assert "noise" not in cli("compare", run, run).out
    assert "Acc." not in cli("report", run, "--paper", "--format", "latex").out


def test_partial_scores_are_exported():
    class Half(thinkworth.Scorer):
        def score(self, answer, problem):
            return 0.5

    frame = thinkworth.samples(make_run("run", [reply(0, "long", True, 9)]), scorer=Half())
    assert (frame.score[0], frame.correct[0], frame.judged[0]) == (0.5, False, False)


@pytest.mark.parametrize("name", ["rows.csv", "rows.jsonl", "rows.parquet", "page.html"])
def test_a_full_disk_leaves_the_old_file_whole(cli, monkeypatch, name):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    run = make_run("run", [reply(0, "long", True, 9)])
    Path("out").mkdir()
    Path("out", name).write_text("old")
    monkeypatch.setattr("os.fsync", full)
    flag = "--html" if name.endswith("html") else "--export"
    assert "No space left" in cli("report", run, flag, f"out/{name}").error
    assert [(path.name, path.read_text()) for path in Path("out").iterdir()] == [(name, "old")]


def test_a_folder_of_a_learning_proxy(cli):
    learner = Learner(max_changed=0.02, confidence=0.9, ladder=[Tally("confidence=0.99+loop")])
    write_record(Path("learned"), LearnRecord(model="m", conditions={}, learner=learner))
    assert "The proxy is watching, and changes no reply" in cli("report", "learned").out
    status = cli("report", "learned", "--json").json
    assert (status["stage"], status["bound"], status["saved"]) == ("watching", 1, 0)
    assert "holds counts and no replies" in cli("report", "learned", "--html", "x.html").error


def test_run_starts_without_what_only_tables_pages_and_the_proxy_need():
    code = "import sys, thinkworth.commands.run; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {"rich", "jinja2", "thinkworth.proxy", "thinkworth.report.export"}.isdisjoint(loaded)


def test_rows_under_different_caps_or_scorers_are_called_unlike(cli, serve, run, judged):
    run(serve(), "--max-tokens", 3000, out="low")
    run(serve(), "--max-tokens", 4000, out="high")
    assert "the token cap differs: 3,000 for" in cli("report", "low", "high", "--wide").err
    make_run("plain", [reply(0, "long", True, 9)])
    assert "the scorer differs: maths for" in cli("report", "plain", judged, "--wide").err


def test_an_accuracy_that_leaves_out_problems_says_so(cli):
    write_lines("golds.jsonl", [reply(0, "long", True, 9)])
    no_gold = {name: value for name, value in reply(1, "long", False, 9).items() if name != "gold"}
    cli("score", "golds.jsonl", "--out", "run")
    cli("score", write_lines("none.jsonl", [no_gold]), "--out", "run")
    result = cli("report", "run", "--json")
    assert (result.row["accuracy"], result.row["without_gold"]) == (1, 1)
    assert "the accuracy leaves out 1 problems" in result.err
