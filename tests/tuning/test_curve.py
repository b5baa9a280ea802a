import json
import random
from pathlib import Path

import pytest

from tests.recorded import learnable, make_run, reply, write_lines


def scores_file(scores, benchmark="sums"):
    rows = [{"benchmark": benchmark, "problem_id": n, "score": s} for n, s in enumerate(scores)]
    return write_lines("scores.jsonl", rows)


def test_anyones_scores_and_the_papers_table(cli):
    rows = [
        reply(n, "short", n == 2, 100, sample=s, response=text)
        for n in range(3)
        for s, text in enumerate(
            [
                [r"\boxed{8}", r"\boxed{9}"],
                [r"\boxed{8}", r"\boxed{8.0}"],
                [r"\boxed{2}", r"\boxed{2}"],
            ][n]
        )
    ]
    rows += [reply(n, "long", True, tokens) for n, tokens in enumerate([400, 700, 1000])]
    make_run("run", rows)
    found = cli(
        "curve", "run", "--scores", scores_file([3, 2, 1]), "--threshold", 2.5, "--json"
    ).json
    points = [value for p in found["pooled"]["points"] for value in (p["tokens"], p["accuracy"])]
    assert points == pytest.approx([100, 1 / 3, 200, 2 / 3, 400, 1, 700, 1])
    assert found["pooled"]["auc_ac_tokens"] == pytest.approx(50 + 500 / 3 + 300)
    table = {
        row["name"]: (row["average"]["tokens"], row["average"]["accuracy"])
        for row in found["table"]
    }
    assert table["scores"] == pytest.approx((200, 2 / 3))
    assert table["random at the cost of scores"] == pytest.approx((200, 1 / 3 + 1 / 9))
    assert table["think if two drafts disagree"] == pytest.approx((200 + 400 / 3, 2 / 3))
    assert table["long, cut at 512"] == pytest.approx(((400 + 2 * 512) / 3, 1 / 3))
    assert table["oracle"] == pytest.approx((400, 1))


def test_curve_and_replay_give_a_method_the_same_figures(cli):
    rng = random.Random(0)
    rows = [
        reply(n, mode, True, rng.randint(10, 99), sample=s, response=f"\\boxed{{{n + wrong}}}")
        for n in range(30)
        for mode in ("short", "long")
        for s, wrong in enumerate(rng.choices([0, 1, 2], [4, 2, 1], k=5))
    ]
    make_run("run", rows)
    table = cli("curve", "run", "--scores", scores_file(range(30)), "--json").json["table"]
    curve = {row["name"]: row["average"] for row in table}
    replay = {row["strategy"]: row for row in cli("replay", "run", "--json").json["rows"]}
    for name, strategy in (("think if two drafts disagree", "drafts=2"), ("oracle", "oracle")):
        assert curve[name]["accuracy"] == pytest.approx(replay[strategy]["accuracy"])
        assert curve[name]["tokens"] == pytest.approx(replay[strategy]["mean_tokens"])


def test_the_average_weighs_tasks_and_pooled_weighs_problems(cli):
    small = [
        reply(9, mode, mode == "long", 10 + 90 * (mode == "long"), benchmark="gsm8k")
        for mode in ("short", "long")
    ]
    large = [
        reply(n, mode, True, 10 + 90 * (mode == "long"))
        for n in range(3)
        for mode in ("short", "long")
    ]
    make_run("run", small + large)
    path = scores_file([0, 0, 0])
    assert "no score for 1 of the run's 4" in cli("curve", "run", "--scores", path).error
    path.write_text(path.read_text() + '{"benchmark": "GSM8K", "problem_id": "9", "score": 1}\n')
    result = cli("curve", "run", "--scores", path, "--json")
    starts = [result.json[view]["points"][0]["accuracy"] for view in ("average", "pooled")]
    assert starts == pytest.approx([0.5, 0.75])
    assert "suite" not in result.err
    make_run("asked", small, task="thinkswitcher")
    assert "1 of the 7 tasks of the suite" in cli("curve", "asked", "--scores", path).err


def test_where_thinking_is_no_dearer_the_areas_are_undefined(cli):
    make_run("run", [reply(0, mode, True, 10) for mode in ("short", "long")])
    result = cli("curve", "run", "--scores", scores_file([1]), "--json")
    assert result.json["pooled"]["nauc_ac"] is None
    assert "undefined" in result.err


def test_problems_that_were_trained_on_are_left_out(cli):
    cli("train", make_run("seen", learnable(range(60))), "--out", "switcher", "--think-share", 0.34)
    assert "every problem" in cli("curve", "seen", "--switcher", "switcher").error
    respelled = [
        row | {"problem": row["problem"].upper() + "\n"} for row in learnable(range(50, 110))
    ]
    result = cli(
        "curve", make_run("run", respelled), "--switcher", "switcher", "--json", "--plot", "c.png"
    )
    assert "left out 10 problems" in result.err
    pooled = result.json["pooled"]
    assert pooled["problems"] == 50
    assert 0 < pooled["ci95"]["nauc_ac"][0] < pooled["nauc_ac"] < pooled["ci95"]["nauc_ac"][1]
    assert "saves 6" in result.json["advice"]
    assert Path("c.png").read_bytes().startswith(b"\x89PNG")


def test_cross_validation_learns_nothing_from_noise_even_with_copies(cli):
    rng, rows = random.Random(0), []
    for number in range(150):
        text, right = (
            " ".join("".join(rng.choices("abcdefgh", k=5)) for _ in range(8)),
            rng.random() < 0.5,
        )
        for copy in (number, number + 1000, number + 2000):
            rows += [
                reply(copy, "short", right, 10, problem=text),
                reply(copy, "long", True, 99, problem=text),
            ]
    assert (
        abs(
            cli("curve", make_run("run", rows), "--cross-validate", 3, "--json").json["pooled"][
                "nauc_ac"
            ]
        )
        < 0.04
    )


def test_on_real_replies_where_thinking_loses_the_advice_is_not_to(cli, shared):
    path = shared / "replies/paired/qwen3.5-27b_gsm8k200_cap4096.jsonl.gz"
    cli("score", path, "--verdict-column", "source_correct", "--out", "run")
    assert "Do not think" in cli("curve", "run", "--cross-validate", 5).out


@pytest.mark.parametrize(
    ("long_is_right", "advice"), [(False, "cheaper but worse"), (True, "Always think")]
)
def test_the_advice_where_thinking_takes_fewer_tokens(cli, long_is_right, advice):
    rows = [reply(n, "short", not long_is_right, 500) for n in range(30)]
    make_run("run", rows + [reply(n, "long", long_is_right, 100) for n in range(30)])
    assert (
        advice in cli("curve", "run", "--scores", scores_file(range(30)), "--json").json["advice"]
    )


@pytest.mark.parametrize(
    ("delimiter", "scores"),
    [(";", ["1.234,5", "999,5", "0,5"]), ("\t", ["1,234.5", "999.5", "−2"])],
)
def test_scores_are_read_as_a_spreadsheet_writes_them(cli, delimiter, scores):
    make_run("run", learnable(range(3)))
    rows = [("benchmark", "problem_id", "score"), *(("sums", n, s) for n, s in enumerate(scores))]
    Path("scores.csv").write_text("".join(delimiter.join(map(str, row)) + "\n" for row in rows))
    clean, saved = (
        cli("curve", "run", "--scores", path, "--json").json["pooled"]["auc_ac"]
        for path in (scores_file([3, 2, 1]), "scores.csv")
    )
    assert saved == clean


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ({"problem_id": 0, "score": 9}, "repeated with another score"),
        ({"problem_id": 2, "score": None}, "a finite score"),
        ({"problem_id": 2, "score": "high"}, "must be a number"),
    ],
)
def test_a_score_that_cannot_be_used_is_named_by_its_line(cli, row, cause):
    make_run("run", learnable(range(3)))
    with scores_file([1, 2]).open("a") as file:
        print(json.dumps({"benchmark": "sums"} | row), file=file)
    error = cli("curve", "run", "--scores", "scores.jsonl").error
    assert ("line 3" in error, cause in error) == (True, True)
