import math
from pathlib import Path

import pytest

from tests.recorded import probed, reply, stored

PROBE = {"kind": "doubt", "at": 50, "answer": "0", "tokens": 5}


def with_probe(probe):
    return [reply(0, "long", True, 100, probes=[probe])]


REFUSED = {
    "no field named answer, only kind, at, ans": {"kind": "doubt", "at": 50, "ans": "0"},
    "at 400, past the end of its reply of 100 tokens": PROBE | {"at": 400},
    "from 0 to 1, not 97": PROBE | {"confidence": 97},
    "from 0 to 1, not -0.2": PROBE | {"confidence": -0.2},
    "from 0 to 1, not inf": PROBE | {"confidence": math.inf},
    "cannot be negative": PROBE | {"tokens": -5},
    "with kind and at": {"kind": "doubt", "position": 50, "answer": "0"},
}


@pytest.mark.parametrize("cause", REFUSED)
def test_probes_that_mean_something_else_stop_the_import(score, cause):
    error = score(probed([1]) + with_probe(REFUSED[cause])).error
    assert ("line 2" in error, cause in error, Path("run").exists()) == (True, True, False)


@pytest.mark.parametrize(
    "unsound",
    [
        {"confidence": math.nan},
        {"logprobs": [-0.1, math.nan]},
        {"logprobs": [-0.1, None]},
        {"logprobs": [-0.1, 0.9]},
    ],
)
def test_a_probe_with_unsound_numbers_has_failed(score, unsound):
    assert "count as failed" in score(with_probe(PROBE | unsound)).err
    (line,) = stored("run", "probes.jsonl")
    assert line["probes"] == [{"kind": "doubt", "at": 50, "tokens": 5, "failed": True}]


@pytest.mark.parametrize("numbered", [True, False])
def test_probes_are_added_to_replies_that_are_in_the_run(score, numbered):
    def without(rows, *names):
        return [{name: value for name, value in row.items() if name not in names} for row in rows]

    rows = [row | {"response": r"\boxed{1}"} for row in probed(range(3))]
    rows = rows if numbered else without(rows, "sample")
    score(rows, out="at_once")
    score(without(rows, "probes"))
    assert score(rows, name="probed.jsonl").row["samples"] == 3
    assert stored("run", "probes.jsonl") == stored("at_once", "probes.jsonl")


def test_only_new_probes_are_added(score):
    first = probed([1])
    score(first)
    score([first[0] | {"probes": [*first[0]["probes"], PROBE | {"at": 1}]}], name="more.jsonl")
    assert [probe["at"] for probe in stored("run", "probes.jsonl")[1]["probes"]] == [1]


@pytest.mark.parametrize(
    ("model", "pieces", "confidence"),
    [
        ("Qwen/Qwen3-8B", ["{", "0", "}", "</think>"], (0.9 * 0.4 * 0.5) ** (1 / 3)),
        ("Qwen/Qwen3-8B", ["{", "0", "}", "Wait"], 0),
        ("deepseek-ai/DeepSeek-R1-Distill-Qwen-7B", ["{", "0", "}", "Wait"], (0.9 + 0.4 + 0.5) / 3),
    ],
)
def test_a_confidence_is_worked_out_by_the_models_own_formula(score, model, pieces, confidence):
    logprobs = [math.log(chance) for chance in (0.1, 0.9, 0.4, 0.5)]
    score(with_probe(PROBE | {"logprobs": logprobs, "pieces": pieces}), "--model", model)
    (line,) = stored("run", "probes.jsonl")
    assert line["probes"][0]["confidence"] == pytest.approx(confidence)
