import json
from itertools import permutations
from pathlib import Path

import pytest

from thinkworth.errors import ThinkworthError
from thinkworth.tasks.catalogue import CATALOGUE, SUITES, canonical, title
from thinkworth.tasks.spec import resolve

PINNED = Path(__file__).parents[1] / "task_hashes.json"
VARIANTS = ("", ":final_answer", ":whole_output", ":strip_thinking", ":pass_at_32:16k:final_answer")


def test_hashes_are_pinned(request):
    specs = resolve(name + variant for name in CATALOGUE for variant in VARIANTS)
    hashes = {str(spec): spec.hash() for spec in specs}
    if request.config.getoption("--update-task-hashes"):
        PINNED.write_text(json.dumps(hashes, indent=2) + "\n")
    assert hashes == json.loads(PINNED.read_text())
    assert len(set(hashes.values())) == len(hashes)


def test_variants_compose_in_any_order():
    orders = permutations(["pass_at_32", "16k", "final_answer"])
    (spec,) = resolve("hmmt_feb_2026:" + ":".join(order) for order in orders)
    assert str(spec) == "hmmt_feb_2026:pass_at_32:16k:final_answer"
    assert (spec.samples, spec.max_tokens, spec.policy) == (32, 16384, "prefilled")


def test_variants_reach_every_member_of_a_suite():
    assert [str(spec) for spec in resolve(["hmmt:4k"])] == [f"{task}:4k" for task in SUITES["hmmt"]]


@pytest.mark.parametrize(
    ("variants", "policy"),
    [
        ("strip_thinking", "lenient"),
        ("strip_thinking:strip_unclosed_thinking", "auto"),
        ("thinking_prefilled", "prefilled"),
        ("strip_thinking=false", "whole"),
        ("strip_unclosed_thinking=false", "lenient"),
        ("thinking_prefilled=false", "auto"),
        ("final_answer:strip_thinking", "prefilled"),
    ],
)
def test_the_three_flags_select_a_policy(variants, policy):
    assert resolve([f"gsm8k:{variants}"])[0].policy == policy


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("gsm8k:finalanswer", "nearest is final_answer"),
        ("gsm8k:pass@4", "nearest is pass_at_4"),
        ("gsm8k:pass_at_0", "unknown variant"),
        ("gsm8k:16K", "nearest is 16k"),
        ("gsm9k", "nearest is gsm8k"),
        ("gone.jsonl", "no file of problems"),
        ("gsm8k:4k:8k", ":8k contradicts :4k"),
        ("gsm8k:final_answer:whole_output", "contradicts"),
        ("gsm8k:strip_thinking=false:thinking_prefilled", "contradicts"),
    ],
)
def test_a_bad_spec_is_refused(text, message):
    with pytest.raises(ThinkworthError, match=message):
        resolve([text])


@pytest.mark.parametrize(
    ("variant", "flags"),
    [
        ("pass_at_4", ["--samples", 2]),
        ("4k", ["--max-tokens", 4000]),
        ("final_answer", ["--thinking", "whole"]),
        ("whole_output", ["--strip-thinking"]),
        ("whole_output", ["--thinking_prefilled"]),
    ],
)
def test_a_flag_may_not_contradict_a_variant(cli, variant, flags):
    result = cli("run", f"demo:{variant}", "--model", "m", "--out", "run", *flags)
    assert f"contradicts :{variant}" in result.error


def test_a_file_never_takes_a_benchmarks_name():
    Path("math500.jsonl").write_text("{}")
    Path("a:b.jsonl").write_text("{}")
    assert [str(s) for s in resolve(["math500.jsonl", "a:b.jsonl:4k"])] == [
        "math500.jsonl",
        "a:b:4k",
    ]


def test_a_files_hash_follows_its_problems_not_its_bytes(cli):
    def hash_of(content):
        Path("mine.txt").write_text(content)
        return cli("tasks", "mine.txt", "--json").json[0]["hash"]

    assert (
        hash_of("problem;answer\nA;1")
        == hash_of('{"question": "A", "answer": 1.0}')
        != hash_of("problem;answer\nA;2")
    )


def test_aliases():
    names = ["aime24", "AIME2025", "MATH-500", "hmmt_feb_25", "omni_math_500_still"]
    assert list(map(canonical, names)) == [
        "aime_2024",
        "aime_2025",
        "math500",
        "hmmt_feb_2025",
        names[-1],
    ]


def test_titles():
    names = ["math500", "hmmt_feb_2025", "gpqa_diamond", "omni_math_500", "my_set"]
    titles = ["MATH-500", "HMMT Feb 2025", "GPQA Diamond", "Omni-MATH-500", "my_set"]
    assert list(map(title, names)) == titles
