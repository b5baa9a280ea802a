import pytest

from tests import fake_server
from tests.recorded import stored, write_lines

RIGHT = r"\boxed{7}"
QUESTIONS = [f"What is the sum number {n}?" for n in range(4)]
REPLIES = [{"id": f"p{n}", "question": q, "response": RIGHT} for n, q in enumerate(QUESTIONS)]
GOLDS = [7, 7, 7, 8]


def test_replies_are_stored_and_every_report_says_that_they_are_not_scored(score, cli):
    result = score([reply | {"tokens": 9} for reply in REPLIES])
    assert (result.status, result.row["accuracy"], result.row["mean_tokens"]) == (0, None, 9)
    assert "has no golds" in cli("report", "run").err


def test_a_gold_under_an_unfamiliar_name_is_never_passed_over_in_silence(score):
    assert "gold=right_result" in score([reply | {"right_result": 7} for reply in REPLIES]).error
    assert "one of wahr" in score([reply | {"wahr": 7} for reply in REPLIES]).err
    assert score([reply | {"predicted_answer": 7} for reply in REPLIES], out="b").status == 0


def test_a_row_that_lacks_the_gold_that_others_have_is_broken(score):
    result = score([REPLIES[0] | {"gold": 7}, REPLIES[1]])
    assert (result.status, result.row["samples"]) == (1, 1)


LATER = {
    "problems": [{"question": q, "answer": g} for q, g in zip(QUESTIONS, GOLDS, strict=True)][::-1],
    "ids": [{"id": f"p{n}", "answer": gold} for n, gold in enumerate(GOLDS)],
    "the same replies": [r | {"gold": g} for r, g in zip(REPLIES, GOLDS, strict=True)],
}


@pytest.mark.parametrize("kind", LATER)
def test_golds_are_added_later(score, kind):
    score(REPLIES)
    result = score(LATER[kind], name="later.jsonl")
    assert (result.status, result.row["samples"], result.row["accuracy"]) == (0, 4, 0.75)
    assert "no gold" not in result.err


@pytest.mark.parametrize("files", [[], ["replies.jsonl"]])
def test_a_task_gives_its_golds_later(score, cli, files):
    score(REPLIES)
    task = write_lines("mine.jsonl", LATER["problems"])
    assert cli("score", *files, "--task", task, "--out", "run", "--json").row["accuracy"] == 0.75


def test_golds_of_other_problems_are_refused(score):
    score(REPLIES)
    assert score([{"question": "Something else?", "answer": 7}], name="later.jsonl").status == 2


def test_a_generated_run_takes_golds_and_no_replies(serve, run, score, tmp_path):
    fake_server.problems(tmp_path / "full.jsonl", 3)
    problems = stored(".", "full.jsonl")
    bare = write_lines("bare.jsonl", [{"problem": row["problem"]} for row in problems])
    server = serve()
    assert run(server, spec=bare).row["accuracy"] is None
    assert "only golds can be added" in score(REPLIES).error
    assert score(problems, name="golds.jsonl").row["accuracy"] == 1
    assert run(server, spec=bare).row["accuracy"] == 1


def test_a_log_of_requests_and_responses(score):
    def logged(number):
        turns = [
            {"role": "user", "content": f"Take {number}."},
            {"role": "assistant", "content": "OK"},
        ]
        choice = {"message": {"content": RIGHT}, "finish_reason": "stop"}
        return {
            "request": {"messages": [*turns, {"role": "user", "content": "Go on."}]},
            "response": {"model": "m", "choices": [choice], "usage": {"completion_tokens": 5}},
        }

    row = score([logged(1), logged(2), logged(1)]).row
    assert (row["model"], row["problems"], row["samples"], row["mean_tokens"]) == ("m", 2, 3, 5)
    assert len(stored("run", "problems.jsonl")[0]["problem"]["messages"]) == 3


def test_a_conversations_last_turn_is_its_reply(score):
    turns = [{"role": "user", "content": "Q"}, {"role": "assistant", "content": RIGHT}]
    assert score([{"messages": turns, "gold": 7}]).row["accuracy"] == 1


def by_ids_alone(score, ids, gold_ids):
    """The problem with the gold n has the n-th of ``gold_ids``."""
    golds = [{"id": id, "question": f"Sum {n}?", "answer": n} for n, id in enumerate(gold_ids)]
    rows = [{"id": id, "response": f"\\boxed{{{n}}}"} for id, n in ids.items()]
    return score(rows, "--task", write_lines("golds.jsonl", golds))


@pytest.mark.parametrize(
    ("ids", "gold_ids", "warns"),
    [
        ({"q2": 1, "q1": 2}, ["q3", "q2", "q1"], False),
        ({0: 0, 2: 2}, range(3), False),
        ({"request-0": 0, "request-2": 2}, range(3), False),
        ({1: 0, 2: 1}, range(1, 4), False),
        ({2: 2, 3: 3}, range(4), True),
    ],
)
def test_a_reply_with_only_an_id_gets_the_gold_of_that_id(score, ids, gold_ids, warns):
    result = by_ids_alone(score, ids, gold_ids)
    assert (result.row["samples"], result.row["accuracy"]) == (2, 1)
    assert ("taken as positions" in result.err) == warns


@pytest.mark.parametrize(
    ("ids", "cause"),
    [({1: 0, 2: 1}, "may count from 0 or from 1"), ({"x": 0}, "no problem with the id x")],
)
def test_an_id_that_could_find_the_wrong_gold_finds_none(score, ids, cause):
    result = by_ids_alone(score, ids, range(3))
    assert cause in result.err
    assert not result.out or result.row["accuracy"] is None
