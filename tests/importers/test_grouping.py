"""Models are never pooled, and problems are never split, in silence."""

import pytest

from tests.recorded import stored, write_lines


def replies(right, count=3):
    return [
        {
            "id": n,
            "question": f"Sum {n}?",
            "gold": n,
            "response": rf"\boxed{{{n if right else -1}}}",
        }
        for n in range(count)
    ]


@pytest.fixture
def score_paths(cli):
    def call(right, wrong, *flags):
        files = write_lines(right, replies(True)), write_lines(wrong, replies(False))
        return cli("score", *files, "--out", "run", "--json", *flags)

    return call


@pytest.mark.parametrize(
    "path", ["out/{}/preds.jsonl", "out/{}/gsm8k/output-rs0.jsonl", "{}/eval/seed_1/x.jsonl"]
)
def test_folders_name_the_models(score_paths, path):
    result = score_paths(path.format("qwen-7b"), path.format("qwen-32b"))
    rows = [(row["model"], row["accuracy"]) for row in result.json["rows"]]
    assert (rows, "taken for a model" in result.err) == ([("qwen-7b", 1), ("qwen-32b", 0)], True)


def test_the_user_may_pool_them(score_paths):
    assert score_paths("a/x.jsonl", "b/x.jsonl", "--model", "m").row["accuracy"] == 0.5


@pytest.mark.parametrize("path", ["seed{}/x.jsonl", "m/run_{}/x.jsonl", "output-rs{}.jsonl"])
def test_seeds_are_samples(score_paths, path):
    result = score_paths(path.format(1), path.format(2))
    assert (result.row["samples"], "pooled" in result.err) == (6, False)


def test_files_that_may_be_two_models_are_pointed_out(score_paths, score):
    assert "give each file its --model" in score_paths("alpha.jsonl", "beta.jsonl").err
    score(replies(True), name="a/x.jsonl", out="later")
    assert "give each file its --model" in score(replies(False), name="b/x.jsonl", out="later").err


@pytest.mark.parametrize("path", ["{}/output-rs0.jsonl", "{}/seed1/x.jsonl"])
def test_a_seed_in_the_path_does_not_hide_another_model(score, path):
    score(replies(True), name=path.format("alpha"))
    assert "give each file its --model" in score(replies(False), name=path.format("beta")).err


def test_each_file_is_named_after_its_own_benchmark(score_paths):
    rows = score_paths("gsm8k/output.jsonl", "aime24/output.jsonl").json["rows"]
    assert [(row["model"], row["task"]) for row in rows] == [
        ("unknown", "gsm8k"),
        ("unknown", "aime_2024"),
    ]


def test_subsets_are_named_by_what_their_names_share(score_paths):
    assert score_paths("mmlu_anatomy.jsonl", "mmlu_astronomy.jsonl").row["task"] == "mmlu"


def sampled(column, **more):
    return [
        {column: f"q{n // 3}", "gold": n // 3, "response": rf"Try {n}. \boxed{{0}}"}
        | {name: value(n) for name, value in more.items()}
        for n in range(12)
    ]


@pytest.mark.parametrize("column", ["task_id", "item_idx", "promptId", "question_no", "qid"])
def test_an_unfamiliar_id_groups_the_samples(score, column):
    row = score(sampled(column, request_id=str, try_id=lambda n: n % 3)).row
    assert (row["problems"], row["samples"]) == (4, 12)


@pytest.mark.parametrize("lines", [sampled("aufgabe"), sampled("aufgabe", id=str)])
def test_a_column_that_only_behaves_like_an_id_is_pointed_out(score, lines):
    assert "--column id=aufgabe" in score(lines).err
    assert score(lines, "--column", "id=aufgabe", out="named").row["problems"] == 4


def test_rows_with_no_id_or_text_are_marked(score):
    result = score([{"gold": n, "response": r"\boxed{0}"} for n in range(2)])
    assert "neither an id nor a problem's text" in result.err
    assert [line["problem"]["anonymous"] for line in stored("run", "problems.jsonl")] == [True] * 2


def test_ids_that_differ_between_files_do_not_split_a_problem(score):
    score(replies(True), "--model", "m")
    others = [row | {"id": f"request-{row['id']}"} for row in replies(False)]
    row = score(others, "--model", "m", name="b/replies.jsonl").row
    assert (row["problems"], row["samples"]) == (3, 6)


def test_several_texts_under_two_ids_are_pointed_out(score):
    lines = replies(True, 6) + [row | {"id": row["id"] + 10} for row in replies(False, 2)]
    assert "--column id=none" in score(lines).err
    assert score(lines, "--column", "id=none", out="by_text").row["problems"] == 6


def test_folders_name_the_models_even_if_their_prompts_differ(cli):
    wrapped = [row | {"question": f"User: {row['question']}"} for row in replies(False)]
    files = write_lines("a-run1/x.jsonl", replies(True)), write_lines("b-run1/x.jsonl", wrapped)
    rows = cli("score", *files, "--out", "run", "--json").json["rows"]
    assert [(row["model"], row["accuracy"]) for row in rows] == [("a", 1), ("b", 0)]


def test_an_unfamiliar_id_with_several_texts_is_pointed_out(score):
    lines = sampled("item_id", prompt="Wording {}".format)
    assert "--column id=item_id and --column problem=none" in score(lines).err
    flags = "--column", "id=item_id", "--column", "problem=none"
    assert score(lines, *flags, out="named").row["problems"] == 4


def test_a_file_of_results_is_its_benchmarks(score):
    assert score(replies(True), name="GSM8K-test-results.jsonl").row["task"] == "gsm8k"
