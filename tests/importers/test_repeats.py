import subprocess
import sys
from pathlib import Path

import pytest

from tests.recorded import reply, write_lines


def draw(*verdicts, start=0, **fields):
    return [reply(n, "long", right, 5, **fields) for n, right in enumerate(verdicts, start)]


def figures(result):
    return result.row["samples"], result.row["missing"]


def test_a_merged_file_adds_nothing_to_its_parts(score):
    a, b = draw(True, False), draw(False, True)
    score(a, name="a.jsonl")
    assert figures(score(b, name="b.jsonl")) == (4, 0)
    assert figures(score(b + a, name="merged.jsonl")) == (4, 0)
    assert figures(score(draw(True, True), name="c.jsonl")) == (6, 0)


def test_other_numbers_and_other_seeds_are_other_samples(score):
    score(draw(True, False, sample=0), name="rs0.jsonl")
    assert figures(score(draw(True, False, sample=1), name="more.jsonl")) == (4, 0)
    assert figures(score(draw(True, False, sample=0), name="rs1.jsonl")) == (6, 0)


def at_length(rows):
    return [row | {"response": f"{'So. ' * 60}{row['response']}"} for row in rows]


def test_long_replies_prove_a_copy(score):
    score(at_length(draw(True, True)), name="a.jsonl")
    score(at_length(draw(False, True)), name="b.jsonl")
    assert figures(score(at_length(draw(False, True)), name="copy_of_b.jsonl")) == (4, 0)


def test_a_file_that_is_equal_in_part_is_another_draw(score):
    score(at_length(draw(True, True, True)), name="a.jsonl")
    result = score(at_length(draw(True, True, False)), name="b.jsonl")
    assert (figures(result), "(2) are the same" in result.err) == ((6, 0), True)


def test_draws_of_short_replies_may_be_equal_throughout(cli):
    files = [
        write_lines(f"{name}.jsonl", draw(*[name != "d"] * size))
        for name, size in zip("abcd", (4, 5, 5, 5), strict=True)
    ]
    row = cli("score", *files, "--out", "run", "--json").row
    assert (row["samples"], row["accuracy"]) == (19, pytest.approx(0.75, abs=0.02))


def test_a_retry_fills_a_gap_and_another_draw_does_not(score):
    failed = draw(True) + draw(True, start=1, response=None)
    assert figures(score(failed, name="a.jsonl")) == (1, 1)
    assert figures(score(draw(True, start=1), name="retry.jsonl")) == (2, 0)
    assert figures(score(failed + draw(True, start=2), name="again.jsonl")) == (3, 0)
    score(failed, name="a.jsonl", out="other")
    assert figures(score(draw(False, True), name="b.jsonl", out="other")) == (3, 1)


def test_no_row_is_dropped_for_its_content(score):
    rows = [row for right in (False, True, True, True) for row in draw(*[right] * 50)]
    row = score(rows[:-1]).row
    assert (row["samples"], row["accuracy"]) == (199, pytest.approx(0.75, abs=0.002))


def test_a_benchmark_keeps_its_few_repeated_problems(score):
    rows = [*draw(True, True, True), reply(0, "long", True, 5, problem_id=9)]
    assert score(rows).row["problems"] == 4


KILLED_AT = """
import os, sys
from pathlib import Path
from thinkworth.cli import main
from thinkworth.runs import journal
from thinkworth.runs.writer import Writer

owner, name, calls = {"append": (Writer, "append", 7), "problems": (Path, "replace", 2),
    "manifest": (Path, "replace", 3), "commit": (journal, "commit", 1)}[sys.argv.pop(1)]
original, left = getattr(owner, name), iter(range(calls - 1, -1, -1))
setattr(owner, name, lambda *given: original(*given) if next(left) else os._exit(9))
main()
"""


@pytest.mark.parametrize("moment", ["append", "problems", "manifest", "commit"])
@pytest.mark.parametrize("earlier", [0, 3])
def test_a_killed_import_is_taken_back(score, cli, moment, earlier):
    rows = draw(*[True] * 19, start=earlier) + draw(True, start=99, response=None)
    for out in ("run", "clean") if earlier else ():
        score(draw(*[False] * earlier), name="first.jsonl", out=out)
    command = [moment, "score", write_lines("replies.jsonl", rows), "--out", "run"]
    assert subprocess.run([sys.executable, "-c", KILLED_AT, *command]).returncode == 9
    if earlier and moment == "commit":
        assert figures(cli("report", "run", "--json")) == (earlier, 0)
    assert figures(score(rows)) == figures(score(rows, out="clean")) == (19 + earlier, 1)
    run, clean = ({p.name: p.read_bytes() for p in Path(f).iterdir()} for f in ("run", "clean"))
    assert run == clean


def test_a_retry_takes_the_place_of_its_failure(score):
    line = {"id": 0, "sample": 0, "gold": 7}
    result = score([line | {"response": None, "error": "504"}, line | {"response": r"\boxed{7}"}])
    assert (result.status, result.row["samples"], result.row["missing"]) == (0, 1, 0)


def test_a_row_that_comes_again_is_pointed_out_by_every_report(score, cli):
    lines = [{"problem": text, "gold": 7, "response": "Let me see. " * 20} for text in "ABA"]
    assert score(lines).row["samples"] == 3
    assert "if they are copies, remove them" in cli("report", "run").err


def test_two_replies_under_one_sample_number_are_not_both_counted(score):
    result = score([*draw(True, True, sample=0), *draw(False, sample=0)])
    assert (result.status, result.row["samples"]) == (1, 2)
    assert "the id 0 and sample 0 are repeated from replies.jsonl, line 1" in result.err
