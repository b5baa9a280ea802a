import numpy as np
import pytest

from thinkworth import grade
from thinkworth.analysis import stats
from thinkworth.analysis.votes import majority


@pytest.mark.parametrize(
    ("right", "ends"), [(15, (0.332, 0.668)), (0, (0, 0.114)), (30, (0.886, 1))]
)
def test_one_sample_a_problem_gives_wilsons_interval(right, ends):
    found = stats.accuracy([1.0] * right + [0.0] * (30 - right))
    assert (found.low, found.high) == pytest.approx(ends, abs=5e-4)


@pytest.mark.parametrize("truth", [0.1, 0.5, 0.9])
def test_intervals_cover_when_problems_differ_in_difficulty(truth):
    rng = np.random.default_rng(0)
    rates = rng.binomial(16, rng.beta(truth, 1 - truth, (2000, 30))) / 16
    found = [stats.accuracy(row) for row in rates.tolist()]
    assert 0.93 <= np.mean([one.low <= truth <= one.high for one in found]) < 0.995


def test_runs_that_agree_on_a_few_problems_are_not_surely_equal():
    found = stats.paired([0.0] * 30, bound=1)
    assert found.low < -0.05 < 0.05 < found.high


def test_pass_at_k():
    assert stats.pass_at(4, 8, 3) == pytest.approx(13 / 14)


@pytest.mark.parametrize(
    ("answers", "credit"),
    [
        (["7", "7.0", "8"], 1),
        (["7", r"\frac12", "0.5"], 0),
        (["7", "8", "9"], 1 / 3),
        (["7", "7", "08", "8"], 1 / 2),
        (["7", "", ""], 1),
        (["", ""], 0),
    ],
)
def test_majority_groups_equal_values_and_shares_ties(answers, credit):
    assert majority([grade(f"\\boxed{{{answer}}}", 7) for answer in answers]) == credit


def test_students_quantile_is_scipys():
    from scipy.special import stdtrit

    for degrees in (*range(1, 40), 499, 1000, 1001, 10**6):
        assert stats.student_quantile(degrees) == pytest.approx(stdtrit(degrees, 0.975), rel=1e-11)
