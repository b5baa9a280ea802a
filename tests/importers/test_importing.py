import gzip
import json
import sys
from pathlib import Path

import pytest

from tests.recorded import reply, write_lines

RIGHT, WRONG = r"\boxed{7}", r"\boxed{8}"


@pytest.mark.parametrize(
    ("name", "problems", "samples", "least_right"),
    [
        ("inspect_gsm8k.json.gz", 5, 5, 5),
        ("inspect_math.json.gz", 5, 5, 3),
        ("lighteval_details_aime24.jsonl.gz", 20, 20, 16),
        ("lighteval_details_aime24.parquet", 20, 20, 16),
        ("lm-eval_samples_math_perturbed.jsonl.gz", 10, 10, 0),
        ("nemo-gym_rollouts.jsonl.gz", 5, 5, 2),
        ("nemo-skills_output-rs0.jsonl.gz", 20, 20, 14),
        ("qwen2.5-math-eval_math500.jsonl.gz", 20, 20, 19),
        ("qwen2.5-math-eval_multisample.jsonl.gz", 20, 160, 143),
    ],
)
def test_real_files_of_other_harnesses(cli, shared, name, problems, samples, least_right):
    result = cli("score", shared / "replies/peer_formats" / name, "--out", "run", "--json")
    assert (result.status, result.row["problems"], result.row["samples"]) == (0, problems, samples)
    assert result.row["outcomes"]["correct"] >= least_right


def test_real_verdicts_match_the_sources_own_summary(cli, shared):
    path = shared / "replies/paired/unrecorded-model_gsm8k_cap4096.jsonl.gz"
    assert "--verdict-column" in cli("score", path, "--out", "run").error
    result = cli("score", path, "--verdict-column", "source_correct", "--out", "run", "--json")
    figures = [
        (round(row["accuracy"], 3), round(row["mean_tokens"])) for row in result.json["rows"]
    ]
    assert figures == [(0.814, 264), (0.902, 2148)]
    rows = map(json.loads, gzip.decompress(path.read_bytes()).splitlines())
    credited = sum(row["source_correct"] and row["finish_reason"] == "length" for row in rows)
    assert f"credit {credited} replies that hit the token cap" in result.err


def test_an_inspect_archive(cli):
    if sys.version_info >= (3, 14):
        import zipfile
    else:
        from backports.zstd import zipfile
    parts = [{"type": "reasoning", "reasoning": RIGHT}]
    contents = {
        1: ([*parts, {"type": "text", "text": "attachment://a"}], "stop"),
        2: (parts, "max_tokens"),
    }
    with zipfile.ZipFile("log.eval", "w", zipfile.ZIP_ZSTANDARD) as archive:
        archive.writestr(
            "header.json", json.dumps({"eval": {"model": "m", "task": "evals/aime2024"}})
        )
        for epoch, (content, stop) in contents.items():
            output = {"choices": [{"message": {"content": content}, "stop_reason": stop}]}
            sample = {"id": 1, "epoch": epoch, "input": "Q", "target": ["7"], "output": output}
            archive.writestr(
                f"samples/1_epoch_{epoch}.json", json.dumps(sample | {"attachments": {"a": RIGHT}})
            )
    row = cli("score", "log.eval", "--out", "run", "--json").row
    assert (row["model"], row["task"], row["accuracy"], row["truncated"]) == (
        "m",
        "aime_2024",
        0.5,
        0.5,
    )


def test_lm_evals_line_for_each_filter_counts_once(score):
    line = {
        "doc_id": 0,
        "doc": {"question": "Q"},
        "target": "So.\n#### 7",
        "resps": [["It is 7", WRONG]],
    }
    name = "org__model/samples_gsm8k_2026-01-01T00-00-00.0.jsonl"
    row = score([line | {"filter": "a"}, line | {"filter": "b"}], name=name).row
    assert (row["model"], row["task"], row["samples"], row["accuracy"]) == (
        "org/model",
        "gsm8k",
        2,
        0.5,
    )
    assert row["mean_tokens"] is row["truncated"] is None


def test_olmo_eval(score):
    outputs = [{"text": RIGHT, "num_tokens": 4}, {"text": WRONG, "num_tokens": 6}]
    line = {
        "doc_id": 0,
        "native_id": "x",
        "label": "7",
        "model_output": outputs,
        "final_output": RIGHT,
    }
    name = "predictions/olmo/aime_2025:pass_at_2_0a1b2c-predictions.jsonl"
    write_lines(name.replace("predictions", "requests"), [{"doc_id": 0, "doc": {"query": "Why?"}}])
    row = score([line], name=name).row
    assert "Why?" in Path("run/problems.jsonl").read_text()
    assert (row["model"], row["task"], row["accuracy"], row["mean_tokens"]) == (
        "olmo",
        "aime_2025",
        0.5,
        5,
    )


def test_nemo_skills_seeds_are_samples_and_the_full_text_is_preferred(cli):
    line = {"problem": "Q", "expected_answer": 7, "generation": RIGHT}
    write_lines("aime25/output-rs0.jsonl", [line])
    write_lines("aime25/output-rs1.jsonl", [line | {"_full_generation": f"<think>{RIGHT}"}])
    row = cli("score", *sorted(Path("aime25").iterdir()), "--out", "run", "--json").row
    assert (row["task"], row["problems"], row["accuracy"]) == ("aime_2025", 1, 0.5)


def batch_line(name, text):
    choice = {"message": {"role": "assistant", "content": text}, "finish_reason": "stop"}
    body = {"model": "gpt", "choices": [choice], "usage": {"completion_tokens": 9}}
    return {"custom_id": name, "response": {"status_code": 200, "body": body}, "error": None}


def test_an_openai_batch_is_joined_by_id_only_where_the_order_is_certain(score, tmp_path):
    for name in ("gsm8k_test", "aime_2026"):
        write_lines(
            f"data/{name}.jsonl", [{"question": f"Q{n}", "answer": 7 + n} for n in range(3)]
        )
    failed = {"custom_id": "request-2", "response": None, "error": {"message": "expired"}}
    lines = [batch_line("request-1", WRONG), batch_line("request-0", RIGHT), failed]
    assert score(lines, out="unscored").row["accuracy"] is None
    assert "differ in order" in score(lines, "--task", "aime_2026", "--data-dir", "data").error
    assert "from 0 or from 1" in score(lines[:1], "--task", "gsm8k", "--data-dir", "data").error
    result = score(lines, "--task", "gsm8k", "--data-dir", "data")
    assert (result.row["model"], result.row["accuracy"], result.row["missing"]) == ("gpt", 1, 1)
    assert "expired" in result.err


def test_golds_are_joined_by_the_text_inside_a_prompt(score):
    texts = ["What is three plus four?", "What is five plus three?"]
    write_lines("mine.jsonl", [{"problem": text, "answer": 7 + n} for n, text in enumerate(texts)])
    few_shot = f"Q: {texts[0]} A: 7. Q: {texts[1].upper()}\nBox it."
    rows = [
        {"id": 0, "prompt": few_shot, "output": WRONG},
        {"id": 1, "prompt": texts[0], "output": RIGHT},
    ]
    assert score(rows, "--task", "mine.jsonl").row["accuracy"] == 1


def test_flags_name_other_columns(cli):
    Path("t.csv").write_text(f"Frage;Wahr;Antwort\nQ;7;{RIGHT}\n")
    names = ["--column", "problem=Frage", "--column", "gold=Wahr", "--column", "response=Antwort"]
    row = cli(
        "score", "t.csv", *names, "--mode", "short", "--model", "m", "--out", "run", "--json"
    ).row
    assert (row["model"], row["mode"], row["accuracy"]) == ("m", "short", 1)


def traces(*texts, **fields):
    return [
        reply(n, "long", True, 5, response=text, gold=7) | fields for n, text in enumerate(texts)
    ]


def test_a_prefilled_opener_is_inferred_for_each_model(score):
    result = score(traces(f"Hm</think>{RIGHT}", RIGHT) + traces(RIGHT, RIGHT, model="plain"))
    assert [row["accuracy"] for row in result.json["rows"]] == [0.5, 1]
    assert result.err.count("the opener was prefilled") == 1


def test_a_stray_closer_in_short_mode_infers_nothing(score):
    result = score(traces(f"Hm</think>{RIGHT}", mode="short") + traces(RIGHT))
    assert [row["accuracy"] for row in result.json["rows"]] == [1, 1]
    assert "prefilled" not in result.err


def test_mixed_evidence_is_left_to_the_user(score):
    result = score(traces(f"Hm</think>{RIGHT}", f"<think>Hm</think>{RIGHT}", RIGHT))
    assert result.row["accuracy"] == 1
    assert "--thinking prefilled" in result.err


def test_the_sources_verdicts_are_compared_with_ours(score):
    result = score(traces(f"<think>{RIGHT}", f"<think></think>{RIGHT}", source_correct=True))
    assert "1 of the source's 2 verdicts differ from ours" in result.err
    assert "credits an unfinished trace: 1" in result.err


def test_a_broken_row_is_named_and_the_rest_is_kept(cli):
    good = [json.dumps(reply(n, "long", True, 5)) for n in range(2)]
    odd = [
        reply(2, "long", True, 5, sample="first"),
        reply(3, "long", True, "many"),
        reply(0, "long", True, 5, gold=9),
    ]
    Path("r.jsonl").write_text("\n".join([good[0], "{torn", good[1], *map(json.dumps, odd)]))
    result = cli("score", "r.jsonl", "--out", "run", "--json")
    assert (result.status, result.row["samples"]) == (1, 2)
    for line, cause in [
        (2, "not valid JSON"),
        (4, "the sample"),
        (5, "the token count"),
        (6, "the id 0"),
    ]:
        assert f"r.jsonl, line {line}: {cause}" in result.err
    assert "broken rows left out of r.jsonl: 4" in cli("report", "run").err


def test_one_id_for_two_problems_keeps_them_apart(score):
    result = score([reply(0, "long", True, 5), reply(1, "long", True, 5, problem_id=0)])
    assert (result.row["problems"], result.row["accuracy"]) == (2, 1)
    assert "line 2: the id 0 is repeated" in result.err


def test_a_file_is_imported_once_and_another_extends_the_run(score):
    rows = [reply(0, "long", True, 5, sample=0)]
    assert score(rows).row["samples"] == score(rows).row["samples"] == 1
    assert score([reply(0, "long", False, 5, sample=0)], name="more.jsonl").row["accuracy"] == 0.5


def test_half_a_character_is_no_obstacle(score):
    assert (
        score([reply(0, "long", True, "5E+00", response="\ud83d \\boxed{0}")]).row["accuracy"] == 1
    )


def test_a_failed_import_leaves_nothing(score):
    assert "no tokenizer" in score([reply(0, "long", True, None)], "--tokenizer", ".").error
    assert not Path("run").exists()


def test_a_file_that_is_cut_short_gives_its_rows_and_every_report_says_so(cli):
    rows = [reply(n, "long", True, 9, note=str(7**n % 10**50)) for n in range(3000)]
    whole = gzip.compress(write_lines("whole.jsonl", rows).read_bytes())
    Path("replies.jsonl.gz").write_bytes(whole[: len(whole) * 3 // 4])
    result = cli("score", "replies.jsonl.gz", "--out", "run", "--json")
    assert (result.status, 0 < result.row["samples"] < 3000) == (1, True)
    assert "an unknown number of its rows were never read" in cli("report", "run").err


@pytest.mark.parametrize(
    "spelled", ["12,345", "12.345", "12'345", "12 345", "12,345.00", "1.2345E4"]
)
def test_a_count_of_tokens_is_read_as_a_spreadsheet_writes_it(score, spelled):
    assert score([reply(0, "long", True, spelled)]).row["mean_tokens"] == 12345


def test_rows_that_name_no_mode_beside_rows_that_do_are_pointed_out(score):
    unnamed = {name: value for name, value in reply(0, "long", True, 9).items() if name != "mode"}
    assert "others do not" in score([reply(0, "short", True, 9), unnamed]).err
