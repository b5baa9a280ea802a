import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from tests.recorded import learnable, make_run, write_lines
from thinkworth import Switcher, ThinkworthError
from thinkworth.switcher.regression import Features, best_shrinkage, regress

HARD, SIMPLE = "Problem #999: a hard tangled sum of x.", "Problem #998: a simple plain sum of x."


@pytest.fixture
def train(cli):
    make_run("run", learnable(range(270)))

    def call(*flags):
        result = cli("train", "run", "--out", "switcher", *flags)
        assert result.status == 0, result.err
        return Switcher.load("switcher")

    return call


def test_the_default_learns_and_is_only_json_and_safetensors(train):
    switcher = train()
    assert (switcher.decide(HARD), switcher.decide(SIMPLE)) == ("long", "short")
    assert {path.suffix for path in Path("switcher").iterdir()} == {".json", ".safetensors"}
    assert (switcher.record.model, len(switcher.record.fingerprints)) == ("fake", 270)
    assert np.isfinite(switcher.scores(["", "\ud800", "9" * 10**6])).all()


def test_deciding_imports_nothing_heavy(train):
    train()
    code = (
        "import sys, thinkworth as t; t.Switcher.load('switcher').decide('x'); print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"torch", "sklearn", "scipy", "aiohttp"} & set(loaded)


@pytest.mark.parametrize(
    ("goal", "share"),
    [
        (["--think-share", 0.5], 0.5),
        (["--think-share", 0], 0),
        ([], 1 / 3),
        (["--max-accuracy-loss", 0], 1),
        (["--max-accuracy-loss", 0.1], 1 / 3 - 0.07),
        (["--token-budget", 200, "--confidence", 0.5], 0.15),
        (["--threshold", -5], 1),
    ],
)
def test_the_threshold_meets_its_goal_on_validation_problems(train, goal, share):
    # Problems with equal features tie, so the share moves in steps of a few problems.
    assert train(*goal).record.validation["thought_share"] == pytest.approx(share, abs=0.04)


def test_too_few_problems_for_the_promise_make_a_switcher_that_always_thinks(cli):
    result = cli("train", make_run("run", learnable(range(60))), "--out", "switcher")
    assert Switcher.load("switcher").decide(SIMPLE) == "long"
    assert "it would take about" in result.err
    assert (
        "exclude" in cli("train", "run", "--out", "s", "--confidence", 0.8, "--threshold", 0).error
    )
    assert "no threshold meets" in cli("train", "run", "--out", "s", "--token-budget", 5).error


def test_cheap_thinking_comes_first_where_the_gain_is_equal(cli):
    rows = learnable(range(0, 270, 3))
    for row in rows:
        dear = row["problem_id"] % 2
        row["problem"] += " endless" if dear else " brief"
        row["tokens"] *= 10 if dear and row["mode"] == "long" else 1
    cli("train", make_run("run", rows), "--out", "switcher")
    brief, endless = Switcher.load("switcher").scores([f"{HARD} brief", f"{HARD} endless"])
    assert brief > 3 * endless > 0


def test_a_servers_embeddings_are_batched_and_cached(train, serve):
    server = serve()
    switcher = train("--embeddings-url", server.url)
    assert max(len(body["input"]) for body in server.requests) > 1
    server.requests.clear()
    train("--embeddings-url", server.url)
    assert sum(len(body["input"]) for body in server.requests) == 1  # the probe
    assert switcher.decide(HARD) == "long"


def test_a_saved_address_gets_no_key_unless_the_user_names_it(train, serve, monkeypatch):
    monkeypatch.setenv("THINKWORTH_API_KEY", "upper-secret")
    server = serve(key="upper-secret")
    train("--embeddings-url", server.url)
    with pytest.raises(ValueError, match="THINKWORTH_EMBEDDINGS_URL"):
        Switcher.load("switcher").decide(HARD)
    monkeypatch.setenv("THINKWORTH_EMBEDDINGS_URL", server.url)
    assert Switcher.load("switcher").decide(HARD) == "long"


def test_the_papers_network(train, serve):
    pytest.importorskip("torch")
    flags = ("--method", "thinkswitcher", "--embeddings-url", serve().url, "--threshold", 0.3)
    switcher = train(*flags, "--trials", 2, "--epochs", 15)
    assert (switcher.decide(HARD), switcher.decide(SIMPLE)) == ("long", "short")


def test_the_margin_loss():
    torch = pytest.importorskip("torch")
    from thinkworth.switcher.learning import margin_loss

    predicted, rates = torch.tensor([[0.5, 0.5]]), torch.tensor([[0.0, 1.0]])
    assert [float(margin_loss(predicted, rates, weight)) for weight in (0, 2)] == [0.25, 2.25]


@pytest.mark.parametrize(
    ("rows", "advice"),
    [
        ([row for row in learnable(range(40)) if row["mode"] == "long"], "--mode both"),
        (learnable(range(5)), "higher --limit"),
        ([row | {"tokens": None} for row in learnable(range(40))], "--tokenizer"),
        ([row | {"problem": None} for row in learnable(range(40))], "--column problem"),
        ([row | {"model": m} for row in learnable(range(40)) for m in "ab"], "--model"),
    ],
)
def test_an_unfit_run_is_told_what_to_do(cli, rows, advice):
    make_run("run", rows)
    assert advice in cli("train", "run", "--out", "switcher").error
    assert advice in cli("curve", "run", "--cross-validate", 5).error


def test_unscreened_omni_math_is_refused_unless_overridden(cli):
    make_run("run", [row | {"benchmark": "Omni-MATH"} for row in learnable(range(40))])
    assert "omni_math_500" in cli("train", "run", "--out", "switcher").error
    assert cli("train", "run", "--out", "switcher", "--allow-overlap").status == 0


def test_a_newer_or_damaged_switcher_is_refused(train):
    train()
    Path("switcher/weights.safetensors").write_text("junk")
    with pytest.raises(ThinkworthError, match="cannot load"):
        Switcher.load("switcher")
    Path("switcher/switcher.json").write_text(json.dumps({"format_version": 2}))
    with pytest.raises(ThinkworthError, match="newer thinkworth"):
        Switcher.load("switcher")


def test_a_switched_run_generates_one_mode_a_problem(train, cli, serve, run):
    train()
    texts = [HARD, SIMPLE, SIMPLE + " ", SIMPLE + "  "]
    write_lines("live.jsonl", [{"problem": text, "answer": 1} for text in texts])
    server, where = serve(), {"spec": "live.jsonl", "out": "live"}
    row = run(server, "--switcher", "switcher", **where).row
    assert (row["mode"], row["thought_share"]) == ("switcher:switcher", 0.25)
    assert (row["mean_tokens"], len(server.requests)) == ((2000 + 3 * 10) / 4, 4)
    assert "switcher" in run(server, "--switcher", "switcher", "--threshold", 9, **where).error
    assert "--mode" in cli("train", "live", "--out", "other").error


def test_the_regression_solves_the_normal_equations_and_its_search_is_leave_one_out():
    rng = np.random.default_rng(0)
    sparse = rng.random((30, 50)) * (rng.random((30, 50)) < 0.2)
    dense = rng.normal(size=(30, 2))
    matrix = np.c_[sparse, dense]
    targets = np.c_[matrix @ rng.normal(size=52), rng.normal(size=30)]
    features = Features([(np.flatnonzero(row), row[row > 0]) for row in sparse], 50, dense)

    def exact(rows, target, shrinkage):
        x, y = matrix[rows], target[rows]
        centred = x - x.mean(0)
        weights = np.linalg.solve(centred.T @ centred + shrinkage * np.eye(52), centred.T @ y)
        return (matrix - x.mean(0)) @ weights + y.mean()

    def error(target, shrinkage):
        each = [exact(np.arange(30) != at, target, shrinkage)[at] for at in range(30)]
        return np.mean((each - target) ** 2)

    candidates = np.logspace(-1, 3, 5)
    best = best_shrinkage(features, targets, candidates)
    assert list(best) == [min(candidates, key=lambda s: error(target, s)) for target in targets.T]
    weights, intercepts = regress(features, targets, best)
    expected = [exact(slice(None), *both) for both in zip(targets.T, best, strict=True)]
    np.testing.assert_allclose(matrix @ weights + intercepts, np.transpose(expected), atol=2e-3)
