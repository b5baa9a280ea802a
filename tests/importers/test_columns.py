import json
from pathlib import Path

import pytest

from tests.recorded import stored

RIGHT, WRONG = r"\boxed{7}", r"\boxed{8}"
LONG = "Adding the two numbers with all the care that they deserve gives the result "


def rows(*fields):
    return [{"id": n, "question": f"Sum number {n}?"} | each for n, each in enumerate(fields)]


DECIDED = {
    "a certain name wins": ({"answers": "8", "gt": "7", "response": WRONG}, 0),
    "spellings agree": ({"answer": "0.5", "target": "1/2", "response": r"\boxed{.5}"}, 1),
    "a label that is a verdict": ({"answer": "7", "label": 1, "response": RIGHT}, 1),
    "a reference that is a citation": ({"answer": "7", "reference": "Euler", "response": RIGHT}, 1),
    "a solution's box": ({"answer": "7", "solution": r"\boxed{9}", "response": WRONG}, 0),
    "a vague name loses": ({"gold": "7", "output": RIGHT, "model_response": WRONG}, 0),
    "the fuller text wins": ({"gold": "7", "response": RIGHT, "text": f"<think>{RIGHT}"}, 0),
    "an extract": ({"gold": "7", "output": LONG + RIGHT, "prediction": "7.0"}, 1),
    "an extract of a short reply": ({"gold": "7", "output": RIGHT, "model_answer": "7.0"}, 1),
    "a count of right replies": ({"answer": "7", "correct": 2, "responses": [RIGHT, RIGHT]}, 1),
    "DeepEval's names": ({"expectedOutput": "7", "actualOutput": WRONG}, 0),
    "the whole reply beside its extract": (
        {"gold": "7", "prediction": "7.0", "raw_output": f"<think>{LONG}{RIGHT}"},
        0,
    ),
    "a fuller text that holds the prompt": (
        {"gold": "7", "output": "No idea.", "full_output": f"{RIGHT}. Sum number 0? No idea."},
        0,
    ),
    "a reply with no extract": ({"gold": "7", "prediction": None, "raw_output": LONG + WRONG}, 0),
    "a row that is a chat completion": (
        {"gold": 7, "choices": [{"message": {"content": RIGHT}}]},
        1,
    ),
    "Ollama's message": (
        {"gold": 7, "message": {"role": "assistant", "content": "", "thinking": RIGHT}},
        0,
    ),
    "the prompt": ({"gold": "7", "output": RIGHT, "text": "Q: Sum number 0?"}, 1),
    "a level is no trace": (
        {"gold": "7", "reasoning": "high", "response": RIGHT, "finish_reason": "length"},
        0,
    ),
    "a setting is no trace": (
        {"gold": "7", "thinking": "with_thinking", "response": RIGHT, "finish_reason": "length"},
        0,
    ),
    "one word is no trace": (
        {"gold": "7", "reasoning": "CoT", "response": RIGHT, "finish_reason": "length"},
        0,
    ),
    "a part marked as a thought": (
        {"gold": "7", "response": {"role": "model", "parts": [{"text": RIGHT, "thought": True}]}},
        0,
    ),
    "a part that is not": (
        {"gold": "7", "response": {"role": "model", "parts": [{"text": RIGHT}]}},
        1,
    ),
    "a custom_id outside a batch": ({"custom_id": "a", "gold": "7", "response": RIGHT}, 1),
    "names that only resemble a gold's": (
        {"answer": "7", "target_tokens": 99, "correct": True, "true_label": 1, "response": RIGHT},
        1,
    ),
    "a judge's text": ({"gold": "7", "output": RIGHT, "judge_response": LONG + WRONG}, 1),
    "choices": ({"choices": ["red", "blue"], "answer": "blue", "response": r"\boxed{B}"}, 1),
}


@pytest.mark.parametrize("case", DECIDED)
def test_a_certain_rule_decides(score, case):
    fields, accuracy = DECIDED[case]
    assert score(rows(fields)).row["accuracy"] == accuracy


ASKED = {
    "gold=gold or --column gold=ground_truth": {"gold": 7, "ground_truth": 8, "response": RIGHT},
    "gold=answer or --column gold=solution": {"answer": 8, "solution": RIGHT, "response": WRONG},
    "gold=answer or --column gold=gt_answer": {"answer": 8, "gt_answer": 7, "response": WRONG},
    "gold=answer or --column gold=correct": {"answer": 8, "correct": 7, "response": WRONG},
    "gold=answer or --column gold=y_true": {"answer": 8, "y_true": 7, "response": WRONG},
    "gold=meta.truth": {"answer": 8, "meta": {"truth": 7}, "response": WRONG},
    "response=their_reply": {"gold": 7, "output": RIGHT, "their_reply": LONG + WRONG},
    "response=response or": {"gold": 7, "response": RIGHT, "generation": WRONG},
    "reasoning=reasoning or": {"gold": 7, "response": RIGHT, "reasoning": "A.", "thinking": "B."},
    "gold_index=NAME": {"choices": ["red", "blue"], "answer": 1, "response": r"\boxed{B}"},
    "problem=question.FIELD": {"question": {"raw": "Q"}, "gold": 7, "response": RIGHT},
    "holds reasoning, answer": {"gold": 7, "response": {"reasoning": "Add them.", "answer": 7}},
    "response=NAME.FIELD": {"gold": 7, "response": {"said": RIGHT}},
}


@pytest.mark.parametrize("advice", ASKED)
def test_otherwise_the_user_is_asked(score, advice):
    assert advice in score(rows(ASKED[advice])).error
    assert not Path("run").exists()


def test_every_flag_that_is_needed_is_named_at_once(score):
    line = {"answer": 7, "target": 8, "response": RIGHT, "generation": WRONG, "model": {"id": "m"}}
    error = score(rows(line)).error
    assert all(
        flag in error for flag in ("gold=target", "response=generation", "model=model.FIELD")
    )
    error = score(rows({"final_result": 7, "said": RIGHT})).error
    assert all(flag in error for flag in ("gold=final_result", "response=NAME"))


def test_a_disagreement_far_down_is_found(score):
    lines = rows(*({"answer": 7, "target": 7 + n // 299, "response": WRONG} for n in range(300)))
    assert "line 300: the columns answer ('7') and target ('8')" in score(lines).error


def test_a_gold_that_is_never_missed_is_pointed_out(score):
    lines = rows(*({"answer": 7, "official_number": n, "response": RIGHT} for n in (7, 8)))
    assert "--column gold=official_number" in score(lines).err
    assert "own answer" in score(rows(*[{"answer": 7, "response": RIGHT}] * 20), out="b").err
    assert "own answer" not in score(rows(*[{"gold": 7, "response": RIGHT}] * 20), out="c").err


def test_the_loser_does_not_fill_in_for_the_gold(score):
    lines = rows(*({"gold": gold, "answer": "8", "response": WRONG} for gold in ("7", None)))
    assert "--column gold=gold or" in score(lines).error


def test_a_rationale_does_not_close_a_prefilled_trace(score):
    texts = (f"Hm</think>{RIGHT}", f"Hm</think>{RIGHT}", RIGHT)
    lines = rows(*({"gold": 7, "reasoning": "Add them.", "response": text} for text in texts))
    assert "--column reasoning=none" in score(lines).error
    assert score(lines, "--column", "reasoning=none").row["outcomes"]["unfinished"] == 1


def test_nested_fields_in_json_and_in_a_table(score, cli):
    flags = ["--column", "gold=Meta.trueValue", "--column", "response=out[0].said"]
    line = {"Meta": {"trueValue": 7}, "out": [{"said": RIGHT}]}
    assert score([line], *flags).row["accuracy"] == 1
    Path("t.csv").write_text('Meta.trueValue,out\n8,"[{""said"": ""\\\\boxed{7}""}]"\n')
    assert cli("score", "t.csv", *flags, "--out", "other", "--json").row["accuracy"] == 0


def test_a_field_of_another_harness_can_be_replaced(score):
    line = {"doc_id": 0, "doc": {"question": "Q", "truth": 7}, "target": "8", "resps": [[RIGHT]]}
    assert score([line], "--column", "gold=doc.truth").row["accuracy"] == 1
    row = score([line | {"said": ""}], "--column", "response=said", out="empty").row
    assert (row["accuracy"], row["missing"]) == (0, 0)


def test_replies_listed_under_their_problem(score):
    outputs = [
        {"index": 0, "text": RIGHT, "answer": "7", "tokens": 4},
        {"index": 1, "text": RIGHT, "answer": "7", "tokens": 4},
        {"index": 2, "text": WRONG, "answer": "8", "tokens": 7},
    ]
    row = score(rows({"answer": 7, "tokens": 15, "outputs": outputs})).row
    assert (row["problems"], row["samples"], row["mean_tokens"]) == (1, 3, 5)
    assert row["accuracy"] == pytest.approx(2 / 3)


def test_replies_by_model_are_not_pooled(score):
    result = score(rows({"answer": 7, "responses": {"a": {"text": RIGHT}, "b": {"text": WRONG}}}))
    assert [(r["model"], r["accuracy"]) for r in result.json["rows"]] == [("a", 1), ("b", 0)]


def test_one_of_two_collections_is_picked_by_a_full_name(score):
    document = {name: rows({"gold": 7, "response": t}) for name, t in (("a", RIGHT), ("b", WRONG))}
    assert "both a and b hold rows" in score([document]).error
    assert score([document], "--column", "gold=b.gold").row["accuracy"] == 0


def test_a_list_of_tokens_is_counted(score):
    assert score([{"gold": 7, "response": RIGHT, "tokens": [9, 9, 9]}]).row["mean_tokens"] == 3


def test_without_a_text_the_questions_id_outranks_the_rows(score):
    lines = [{"id": n, "question_id": n // 2, "gold": 7, "response": RIGHT} for n in range(4)]
    row = score(lines).row
    assert (row["problems"], row["samples"]) == (2, 4)


def test_a_refusal_is_short(score):
    assert len(score([{f"key {n} " * 50: n for n in range(900)}]).error) < 1500


def test_text_is_stored_as_it_came(score):
    text = "Solve\neq1: x\tan(x)"
    score([{"problem": text, "gold": "\frac{1}{2}", "response": text}])
    problem = json.loads(Path("run/problems.jsonl").read_text())["problem"]
    assert problem["text"] == json.loads(Path("run/replies.jsonl").read_text())["text"] == text
    assert problem["gold"]["answers"] == [r"\frac{1}{2}"]


def test_a_table_holds_a_list_of_replies_as_text(cli):
    Path("r.csv").write_text(f'gold,response,tokens\n7,"{[RIGHT, WRONG]}","[10, 20]"\n')
    row = cli("score", "r.csv", "--out", "run", "--json").row
    assert (row["samples"], row["accuracy"], row["mean_tokens"]) == (2, 0.5, 15)


def test_names_that_look_alike_make_one_row(score):
    names = [("caf\u00e9", "long"), ("cafe\u0301", "\uff4c\uff4f\uff4e\uff47")]
    lines = rows(*({"model": m, "mode": mode, "gold": 7, "response": RIGHT} for m, mode in names))
    assert score(lines).row["samples"] == 2


def test_a_switch_that_is_not_read_is_pointed_out(score):
    lines = rows({"gold": 7, "response": RIGHT, "enable_thinking": False})
    assert "--column mode=enable_thinking" in score(lines).err
    assert score(lines, "--column", "mode=enable_thinking", out="told").row["mode"] == "short"


def twice(column, values):
    return [
        {"id": n, "gold": 7, "response": text, column: value}
        for n in range(3)
        for text, value in zip((RIGHT, WRONG), values, strict=True)
    ]


def test_llm_names_the_model(score):
    report = score(twice("llm", "ab")).json
    assert [(row["model"], row["accuracy"]) for row in report["rows"]] == [("a", 1), ("b", 0)]


@pytest.mark.parametrize(
    ("column", "values"), [("engine", "ab"), ("run", "ab"), ("temperature", (0, 0.6))]
)
def test_a_column_that_divides_every_problem_is_pointed_out(score, column, values):
    assert f"--column model={column}" in score(twice(column, values)).err
    told = score(twice(column, values), "--column", f"model={column}", out="told")
    assert (len(told.json["rows"]), "pooled" in told.err) == (2, False)


def test_so_is_one_of_the_records_around_the_rows(score):
    runs = [{"name": n, "results": rows(*[{"gold": 7, "response": n + RIGHT}] * 2)} for n in "ab"]
    assert "--column model=name" in score(runs).err
    assert len(score(runs, "--column", "model=name", out="told").json["rows"]) == 2


def test_seeds_and_measurements_divide_nothing(score):
    lines = [line | {"latency": at / 7} for at, line in enumerate(twice("seed", (1, 2)))]
    assert "pooled" not in score(lines).err


DOUBTFUL = {
    "--thinking prefilled": {"question": "Q<think>\n", "response": RIGHT},
    "remove the prompts": {"prompt": f"As in {RIGHT}:", "response": f"As in {RIGHT}: no idea"},
    "like error messages": {"response": "ERROR: the request timed out"},
    "--column response=response_2": {"response": RIGHT, "response_2": LONG + WRONG},
    "--column response=raw_response": {"response": RIGHT, "raw_response": f"<think>So {RIGHT}"},
}


@pytest.mark.parametrize("advice", DOUBTFUL)
def test_what_may_be_meant_otherwise_is_pointed_out(score, advice):
    result = score(rows({"gold": 7} | DOUBTFUL[advice]))
    assert (result.status, advice in result.err) == (0, True)


def test_a_rationale_that_passes_for_the_trace_of_a_cut_reply_is_pointed_out(score):
    line = {"gold": 7, "reasoning": "Add them."}
    lines = rows(line | {"response": RIGHT}, line | {"response": LONG + RIGHT, "truncated": True})
    assert "the same trace" in score(lines).err


def test_a_file_of_nothing_but_broken_rows_is_given_up(score):
    assert "(and 10,000 more rows)" in score([{"gold": 7, "responses": []}] * 20_000).error


def test_a_fuller_text_under_an_unfamiliar_name_is_pointed_out(score):
    result = score(rows({"gold": 7, "output": "7", "my_output": f"<think>{LONG}{RIGHT}"}))
    assert "--column response=my_output" in result.err


@pytest.mark.parametrize("more", [{}, {"questions": 2, "question": ["A?", "B?"]}, {"id": [5, 6]}])
def test_parallel_lists_give_each_reply_its_own_gold(score, more):
    row = score([{"answers": ["7", "8"], "responses": [RIGHT, RIGHT], "tokens": [3, 5]} | more]).row
    assert (row["problems"], row["accuracy"], row["mean_tokens"]) == (2, 0.5, 4)


def test_a_prompt_of_token_ids_is_not_taken_for_parallel_lists(score):
    assert "not a list" in score([{"input": [1, 2], "answer": [7, 8], "output": [RIGHT] * 2}]).error


@pytest.mark.parametrize(
    "table",
    [
        f"id,problem,gold,response\n0,Q,7,{RIGHT}\nTotal,,7,\n",
        f"id,problem,gold,response\n0,Q,7,{RIGHT}\nAll,,7,\n",
        f"id,gold,response\n0,7,{RIGHT}\nTotal,7,\n",
        f"problem,gold,response,tokens\nQ,7,{RIGHT},9\nAverage:,7.0,,9\n",
    ],
)
def test_a_row_of_totals_is_no_reply(cli, table):
    Path("t.csv").write_text(table)
    result = cli("score", "t.csv", "--out", "run", "--json")
    assert (result.status, result.row["samples"]) == (1, 1)


def test_a_problem_keeps_its_alternative_answers(score):
    row = score(rows({"answers": ["7", "8"], "responses": [WRONG, RIGHT]})).row
    assert (row["problems"], row["accuracy"]) == (1, 1)


@pytest.mark.parametrize("gold", ["gt_answer", "groundTruthAnswer", "ref_answer", "truth"])
@pytest.mark.parametrize("reply", ["llm_output", "response_text", "full_response"])
def test_plain_variations_of_the_usual_names_need_no_flag(score, gold, reply):
    assert score(rows({gold: 7, reply: RIGHT}, {gold: 8, reply: RIGHT})).row["accuracy"] == 0.5


def test_options_in_columns_reach_the_grader(score):
    options = dict(zip("ABCD", ("Rome", "Paris", "Oslo", "Bern"), strict=True))
    lines = rows(*(options | {"answer": gold, "response": r"\boxed{B}"} for gold in ("B", "Paris")))
    assert score(lines).row["accuracy"] == 1
    golds = [line["problem"]["gold"] for line in stored("run", "problems.jsonl")]
    assert [gold["options"] for gold in golds] == [[*options.values()]] * 2


def test_the_token_ids_of_a_lone_listed_reply_are_counted(score):
    assert score([{"gold": 7, "responses": [RIGHT], "tokens": [9, 9, 9]}]).row["mean_tokens"] == 3


def test_a_broken_item_of_parallel_lists_costs_only_itself(score):
    result = score([{"id": [1, 2, 3], "gold": ["7", "#REF!", "7"], "response": [RIGHT] * 3}])
    assert (result.status, result.row["samples"]) == (1, 2)


def test_lists_beside_the_replies_may_name_their_modes(score):
    result = score(rows({"gold": 7, "responses": [RIGHT, WRONG], "mode": ["short", "long"]}))
    assert [(r["mode"], r["accuracy"]) for r in result.json["rows"]] == [("short", 1), ("long", 0)]


def test_a_column_is_kept_if_it_describes_the_problem(score):
    line = {"id": 0, "gold": 7, "response": RIGHT}
    score([line | {"year": None, "latency": 1}, line | {"year": 2030, "latency": 2}])
    assert stored("run", "problems.jsonl")[0]["problem"]["columns"] == {"year": "2030"}
