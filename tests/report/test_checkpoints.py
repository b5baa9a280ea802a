import csv

import pytest

import thinkworth
from tests.recorded import make_run, reply, stored, write_lines


def checkpoint(step, right, problems=range(40), out=None, **options):
    rows = [reply(n, "long", n < right, 100 + step, model=f"ckpt-{step}") for n in problems]
    return make_run(out or f"s{step}", rows, step=step, **options)


def test_runs_are_ordered_by_step_and_the_best_is_named(cli):
    runs = [checkpoint(*each) for each in ((1000, 29), (200, 30), (30, 10))]
    base = make_run("base", [reply(n, "long", False, 9) for n in range(40)], label="Base")
    report = cli("report", *runs, base, "--json").json
    assert [(row["label"], row["step"]) for row in report["rows"]] == [
        *(("Base", None), (None, 30), (None, 200), (None, 1000))
    ]
    (ranking,) = report["checkpoints"]
    assert (ranking["best"]["step"], ranking["best"]["accuracy"]) == (200, 0.75)
    (tied,), (worse,) = ranking["tied"], ranking["worse"]
    assert (tied["step"], worse["step"]) == (1000, 30)
    assert worse["gap_ci95"] == pytest.approx(cli("compare", "s200", "s30", "--json").row["ci95"])
    assert "cannot tell step 1000 from it; it finds step 30 worse" in cli("report", *runs).out
    assert "is step 200, with 75.0%" in thinkworth.summarize(runs)._repr_html_()
    assert "best" not in cli("report", *runs, "--format", "csv").out


def test_a_checkpoint_that_has_only_the_easy_problems_is_not_the_best(cli):
    runs = checkpoint(1, 18, range(20)), checkpoint(2, 25)
    report = cli("report", *runs, "--json").json
    (ranking,) = report["checkpoints"]
    assert (ranking["best"]["step"], ranking["problems"]) == (2, 20)
    assert "20 in common" in report["warnings"][0]
    apart = cli("report", runs[0], checkpoint(3, 25, range(20, 40)), "--json").json
    assert apart["checkpoints"] == []
    assert "share no problem" in apart["warnings"][-1]


def test_a_label_names_a_training_unless_each_checkpoint_has_its_own(cli):
    runs = [
        checkpoint(step, right * step, out=f"{label}{step}", label=label)
        for label, right in (("A", 9), ("B", 0))
        for step in (1, 2)
    ]
    rankings = cli("report", *runs, "--json").json["checkpoints"]
    assert [(one["name"], one["best"]["run"]) for one in rankings] == [("A", "A2"), ("B", "B1")]
    (ranking,) = cli("report", "A1", "B2", "--json").json["checkpoints"]
    assert ranking["best"]["run"] == "A1"


def test_a_folder_keeps_its_step(cli, run, serve):
    server = serve()
    assert run(server, "--label", "Ours", "--step", 0).row["step"] == 0
    assert run(server).row["label"] == "Ours"
    assert "has --step 0, not 5" in run(server, "--step", 5).error

    checkpoint(1, 9)
    more = write_lines("more.jsonl", [reply(99, "long", True, 9)])
    assert "has --step 1, not 2" in cli("score", more, "--out", "s1", "--step", 2).error
    assert len(stored("s1")) == 40
    assert "0 or more" in cli("score", more, "--out", "new", "--step=-1").error


@pytest.fixture
def methods():
    def rows(task, right, tokens, count):
        return [reply(n, "long", n < right, tokens, benchmark=task) for n in range(count)]

    return [
        make_run("a", rows("small", 1, 2000, 2) + rows("big", 9, 100, 10), label="Base"),
        make_run("b", rows("small", 2, 1000, 2), label="Ours & co"),
        make_run("c", rows("big", 8, 50, 10), label="Ours & co"),
        make_run("d", rows("big", 5, None, 10), label="Part"),
    ]


def test_the_papers_table_in_every_format(cli, methods):
    def printed(format):
        return cli("report", *methods, "--paper", "--format", format).out.splitlines()

    assert printed("markdown")[2:] == [
        "| Base | 50.0 | 2,000 | **90.0** | 100 | 70.0 | 1,050 |",
        r"| Ours \& co | **100.0** | **1,000** | 80.0 | **50** | **90.0** | **525** |",
        "| Part | - | - | 50.0 | - | - | - |",
    ]
    base, _, part = csv.DictReader(printed("csv"))
    assert (base["average accuracy"], base["average tokens"]) == ("70.0", "1050.0")
    assert (part["big accuracy"], part["big tokens"], part["small accuracy"]) == ("50.0", "", "")
    latex = "\n".join(printed("latex"))
    assert r"& \multicolumn{2}{c}{small} & \multicolumn{2}{c}{big} & " in latex
    assert r"Base & 50.0 & 2,000 & \textbf{90.0} & 100 & 70.0 & 1,050 \\" in latex
    assert "Base 50.0 2,000 90.0 100 70.0 1,050" in (" ".join(x.split()) for x in printed("text"))


def test_export_filters_samples_and_names_their_runs(cli, methods):
    cli("report", *methods, "--export", "rows.jsonl", "--outcome", "correct", "--task", "small")
    rows = stored(".", "rows.jsonl")
    assert [(row["run"], row["label"], row["problem_id"]) for row in rows] == [
        *(("a", "Base", "0"), ("b", "Ours & co", "0"), ("b", "Ours & co", "1"))
    ]
    assert rows[0]["response"] == r"<think>Hm.</think>\boxed{0}"
    assert "warning: 0 samples match --cut" in cli("report", "a", "--export", "x.csv", "--cut").err
    assert "needs --html or --export" in cli("report", "a", "--mode", "long").error
