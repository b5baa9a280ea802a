import csv
import json
from pathlib import Path

import pytest

from tests.recorded import learnable, make_run, reply, write_lines

LOST = {"response": None, "tokens": None}


def test_bounds_weigh_each_problem_equally(cli):
    rows = [reply(0, "long", True, 5, sample=s) for s in range(4)]
    rows += [reply(1, "long", True, 5), reply(1, "long", True, 5) | LOST]
    rows += [reply(2, "long", True, 5) | LOST, reply(0, "long", True, 5, benchmark="x") | LOST]
    result = cli("report", make_run("run", rows), "--json")
    assert [row["accuracy_bounds"] for row in result.json["rows"]] == [[0.5, 1], [0, 1]]
    assert result.json["average"][0]["accuracy_bounds"] == [0.25, 1]
    assert "anything from 50.0% to 100.0%" in " ".join(result.json["warnings"])
    first, *_ = csv.DictReader(cli("report", "run", "--format", "csv").out.splitlines())
    assert (first["possible range low"], first["possible range high"]) == ("50.0", "100.0")


def test_bounds_of_a_generated_run(serve, run, cli):
    assert run(serve(), "--samples", 2).row["accuracy_bounds"] is None
    lines = Path("run/replies.jsonl").read_text().splitlines(keepends=True)
    Path("run/replies.jsonl").write_text(
        "".join(x for x in lines if int(json.loads(x)["problem"]) > 4)
    )
    row = cli("report", "run", "--json").row
    assert (row["accuracy"], row["accuracy_bounds"]) == (0.6, [0.45, 0.7])  # 9 right, 5 lost


def test_slices_of_imported_replies_leave_out_what_varies_within_a_problem(cli):
    rows = [reply(n, "long", n > 0, 5, sample=s, seed=s, year=n) for n in (0, 1) for s in (0, 1)]
    table = cli("report", make_run("run", rows), "--by", "Year", "--format", "csv").out
    assert [(row["by Year"], row["accuracy"]) for row in csv.DictReader(table.splitlines())] == [
        ("0", "0.0"),
        ("1", "100.0"),
        ("(all)", "50.0"),
    ]
    assert "--by can be year" in cli("report", "run", "--by", "seed").error


def pairs(outcomes, **fields):
    return [
        reply(n, mode, right, tokens, **fields)
        for n, both in enumerate(outcomes)
        for mode, right, tokens in zip(("short", "long"), both, (10, 100), strict=True)
    ]


SAME, GAINS, LOSES = (True, True), (False, True), (True, False)
ADVICE = {
    "Run more problems or samples: ": pairs([GAINS, LOSES] * 5 + [SAME] * 20),
    "Do not think": pairs([SAME] * 400),
    "Think on aime_2024 (+50.0": pairs([SAME] * 1600)
    + pairs([GAINS, SAME] * 8, benchmark="aime24"),
    "Run more problems or samples of x": pairs([SAME] * 400) + pairs([GAINS, SAME], benchmark="x"),
    "Thinking pays": pairs([GAINS, SAME] * 20),
    "Get the missing samples": [
        row | LOST if row["problem_id"] > 299 and row["mode"] == "long" else row
        for row in pairs([SAME] * 300 + [GAINS] * 100)
    ],
}


@pytest.mark.parametrize("advice", ADVICE)
def test_advice_carries_its_interval_and_weighting(cli, advice):
    scores = [row | {"score": 0} for row in ADVICE[advice]]
    run = make_run("run", ADVICE[advice])
    said = cli("curve", run, "--scores", write_lines("s.jsonl", scores), "--json").json["advice"]
    assert said.startswith(advice)
    assert "95% interval" in said
    assert "each weighed equally" in said


def test_advice_counts_problems_that_a_router_cannot_read(cli):
    easy = [row for row in learnable(range(90)) if row["level"] == 1]
    run = make_run("run", easy + pairs([GAINS, SAME] * 15, benchmark="aime24", problem=None))
    said = cli("curve", run, "--cross-validate", 3, "--json").json["advice"]
    assert said.startswith("Thinking pays (+16.7 points")
    assert "on the 60 that it was judged on" in said
