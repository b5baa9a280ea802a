"""The made-up files in tests/inputs, each of which was once misread or refused."""

import csv
import io
import json
from pathlib import Path

import pytest

from tests.recorded import make_run, reply

INPUTS = Path(__file__).parents[1] / "inputs"


@pytest.fixture
def score(cli):
    return lambda name, *flags: cli("score", INPUTS / name, "--out", "run", "--json", *flags)


RIGHT_RESULTS = {
    "thinking_flag.csv": {"samples": 2, "accuracy": 0},
    "dup_row.jsonl": {"problems": 2, "samples": 3},
    "qwen_repeated_problems.jsonl": {"problems": 4, "samples": 12, "accuracy": 0.75},
    "inspect_cancelled.eval": {"samples": 4, "missing": 6, "accuracy_bounds": [0.3, 0.9]},
    "evalscope_reviews.jsonl": {"samples": 4, "accuracy": 0.75},
    "evalscope_predictions.jsonl": {"samples": 4, "accuracy": 0.75, "mean_tokens": 100},
    "skythought_results.json": {"problems": 4, "samples": 8, "accuracy": 0.375, "mean_tokens": 30},
    "opencompass_predictions.json": {"samples": 4, "accuracy": 0.75},
    "gaokao_bench.json": {"model": "toy", "problems": 4, "samples": 4, "accuracy": 0.75},
    "nested_cases.json": {"problems": 4, "samples": 4, "accuracy": 0.75, "mean_tokens": 50},
    "fraction_format.xlsx": {"accuracy": 1},
    "merged.xlsx": {"model": "m", "mode": "short", "samples": 4},
    "more/ids_by_other_names.jsonl": {"problems": 4, "samples": 20, "accuracy": 0.5},
    "more/evalscope_subset_name/gsm8k_main.jsonl": {"task": "gsm8k", "accuracy": 0.75},
    "more/evalscope_stripped_gold.jsonl": {"accuracy": 1},
    "more/columns_raw_response.jsonl": {"samples": 4, "accuracy": 0.75},
    "more/columns_generated_text.jsonl": {"samples": 4, "accuracy": 0.75},
}


@pytest.mark.parametrize("name", RIGHT_RESULTS)
def test_the_right_result_needs_no_flags(score, name):
    result = score(name)
    assert result.status == 0
    assert {key: result.row[key] for key in RIGHT_RESULTS[name]} == RIGHT_RESULTS[name]


@pytest.mark.parametrize("name", ["subset_name/gsm8k_main", "stripped_gold"])
def test_nothing_is_blamed_on_evalscopes_prompt_or_golds(score, name):
    warnings = score(f"more/evalscope_{name}.jsonl").json["warnings"]
    assert not [warning for warning in warnings if "prompt" in warning or "faulty" in warning]


def test_evalscopes_folders_name_the_models(cli):
    files = sorted(INPUTS.glob("more/evalscope_two_models/reviews/*/*"))
    rows = cli("score", *files, "--out", "run", "--json").json["rows"]
    assert [(row["model"], row["accuracy"]) for row in rows] == [
        ("alpha-7b", 0.25),
        ("beta-32b", 1),
    ]


def test_evalscopes_subsets_make_one_task(cli):
    row = cli("score", *INPUTS.glob("more/evalscope_levels/*"), "--out", "run", "--json").row
    assert (row["task"], row["problems"], row["accuracy"]) == ("math500", 4, 0.75)


def test_parallel_lists(score):
    flags = ["--column", "response=sampled_texts", "--column", "gold=corrects"]
    row = score("more/parallel_lists.json", *flags).row
    assert (row["problems"], row["accuracy"]) == (4, 0.25)


def test_parallel_lists_in_a_nested_object(cli):
    lists = {"texts": [r"\boxed{1}", r"\boxed{1}", r"\boxed{3}"], "refs": ["1", "2", "3"]}
    Path("lists.json").write_text(json.dumps({"result": lists}))
    flags = ["--column", "response=result.texts", "--column", "gold=result.refs"]
    row = cli("score", "lists.json", "--out", "run", "--json", *flags).row
    assert (row["problems"], row["samples"], row["accuracy"]) == (3, 3, pytest.approx(2 / 3))


@pytest.mark.parametrize(
    ("separator", "encoding", "title"),
    [
        (";", "cp1252", "Résultats; essai 2\r\n\r\n"),
        ("\t", "utf-16", ""),
        (",", "utf-8-sig", "Run 2\r\n"),
    ],
)
@pytest.mark.parametrize(
    "name", ["ids_by_other_names", "columns_raw_response", "columns_generated_text"]
)
def test_saving_as_a_table_changes_nothing(cli, name, separator, encoding, title):
    name = f"more/{name}.jsonl"
    rows = [json.loads(line) for line in (INPUTS / name).read_text().splitlines()]
    table = io.StringIO()
    header = [column.replace("_", " ").title() for column in rows[0]]
    csv.writer(table, delimiter=separator).writerows([header, *map(dict.values, rows)])
    Path("saved.csv").write_bytes((title + table.getvalue()).encode(encoding))
    row = cli("score", "saved.csv", "--out", "run", "--json").row
    assert {key: row[key] for key in RIGHT_RESULTS[name]} == RIGHT_RESULTS[name]


def test_two_golds(score):
    assert "--column gold=answer or --column gold=target" in score("two_golds.jsonl").error
    result = score("two_golds.jsonl", "--column", "gold=target")
    assert result.row["accuracy"] == 0
    assert "gold=target, response=response" in result.err


@pytest.mark.parametrize("path", ["", "task_states.cases."])
def test_a_nested_field_is_named_in_full_or_within_its_row(score, path):
    assert score("nested_cases.json", "--column", f"gold={path}answer").row["accuracy"] == 1


def test_a_longer_copy_adds_only_what_is_new(score):
    assert score("first4.jsonl").row["samples"] == 4
    row = score("all8.jsonl").row
    assert (row["samples"], row["missing"]) == (8, 0)


def test_a_cut_cell_is_a_missing_sample(score):
    result = score("cell_32767.xlsx")
    assert (result.status, result.row["samples"], result.row["missing"]) == (1, 1, 1)
    assert "row 2: Excel cut a cell" in result.err


def test_a_damaged_workbook(score):
    assert "bad_xml.xlsx is damaged" in score("bad_xml.xlsx").error


def test_a_bad_byte_costs_one_row(score):
    result = score("one_bad_byte.jsonl")
    assert (result.status, result.row["samples"]) == (1, 999)
    assert result.err.count("does not fit the file's encoding") == 1


def test_a_score_with_a_comma_is_refused(cli):
    rows = [reply(n, m, True, 9, benchmark="mine") for n in range(6) for m in ("short", "long")]
    result = cli("curve", make_run("run", rows), "--scores", INPUTS / "scores_commas.csv")
    assert "line 2: the score '1,250' is ambiguous" in result.error
