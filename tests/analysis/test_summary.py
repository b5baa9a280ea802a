"""The figures of a row, from samples that are made by hand."""

import pytest

from thinkworth import Gold, Problem, Scorer
from thinkworth.analysis.compare import compare
from thinkworth.analysis.summary import averages, summarize
from thinkworth.commands.arguments import parse_price
from thinkworth.records import Policy, Price, Reply, Series
from thinkworth.scorers.maths import MATHS
from thinkworth.scorers.replies import grade_reply


class Fraction(Scorer):
    def score(self, answer, problem):
        return float(answer)


def series(texts, golds=None, scorer=MATHS, task="t", fields=lambda number: {}, missing=0):
    """One sample for each problem. Every gold is 1, unless ``golds`` says that there is none."""
    problems, samples = {}, {}
    for number, text in enumerate(texts):
        gold = Gold(("1",)) if golds is None or golds[number] else None
        problem = problems[str(number)] = Problem(str(number), f"Question {number}", gold)
        reply = Reply("m", task, problem.id, "short", 0, text, **{"tokens": 10} | fields(number))
        samples[problem.id] = [grade_reply(reply, problem, scorer)]
    return Series("m", task, task, "short", Policy.AUTO, None, missing, problems, samples, scorer)


RIGHT, WRONG = r"\boxed{1}", r"\boxed{2}"


def test_without_golds_a_row_has_its_costs_and_no_accuracy():
    row = summarize(series([RIGHT, "I give up."], golds=[False, False], missing=1), Price(1, 1))
    assert (row.accuracy, row.ci95, row.accuracy_bounds, row.cost_per_correct) == (None,) * 4
    assert (row.problems, row.without_gold, row.mean_tokens, row.no_answer) == (2, 2, 10, 0.5)
    assert not any(row.outcomes.values())


def test_problems_without_a_gold_count_neither_for_the_accuracy_nor_against_it():
    parts = [
        series([RIGHT, WRONG, WRONG, WRONG], golds=[True, True, False, False]),
        series([WRONG], golds=[False], task="u", fields=lambda _: {"tokens": 30}),
    ]
    rows = [summarize(part) for part in parts]
    assert (rows[0].accuracy, rows[0].without_gold, rows[0].pass_at_k) == (0.5, 2, 0.5)
    (average,) = averages(rows, parts)
    assert (average.accuracy, average.mean_tokens, average.without_gold) == (0.5, 20, 3)


def test_runs_without_golds_are_compared_by_their_tokens():
    a = series([RIGHT] * 3, golds=[False] * 3)
    b = series([WRONG] * 3, golds=[False] * 3, fields=lambda _: {"tokens": 4})
    comparison = compare(("a", "b"), [a], [b])
    for row in (*comparison.rows, *comparison.average):
        assert (row.accuracy_difference, row.beyond_noise, row.token_difference) == (
            None,
            False,
            -6,
        )
    assert [notice.code for notice in comparison.notices] == ["no_golds"]


def test_partial_credit_counts_in_means_and_not_in_pass_rates():
    halves = series(["0.5", "1", "0"], scorer=Fraction())
    row = summarize(halves)
    assert (row.accuracy, row.pass_at_k) == (0.5, pytest.approx(1 / 3))
    comparison = compare(("a", "b"), [halves], [series([RIGHT] * 3)])
    assert comparison.rows[0].accuracy_difference == 0.5
    assert [notice.code for notice in comparison.notices] == ["other_scorer"]


@pytest.mark.parametrize(("price", "cost"), [("2,10", 2100), ("$2, $10, $0.5", 1500)])
def test_cached_tokens_have_their_own_price(price, cost):
    def usage(number):
        return {"prompt_tokens": 1000, "cached_tokens": [800, None][number]}

    row = summarize(series([RIGHT, WRONG], fields=usage), parse_price(price))
    assert row.cost_per_problem == pytest.approx(cost / 1e6)
    assert row.cost_per_correct == pytest.approx(2 * cost / 1e6)


def test_seconds_are_unknown_where_a_reply_began_from_a_stored_trace():
    row = summarize(series([RIGHT] * 21, fields=lambda number: {"seconds": number}))
    assert (row.median_seconds, row.p95_seconds) == (10, 19)
    reused = series([RIGHT] * 2, fields=lambda number: {"seconds": 1, "reused_tokens": number})
    assert summarize(reused).median_seconds is None
