import pytest

from tests.recorded import make_run, reply


def test_a_real_gap_its_flips_and_its_tokens(cli):
    make_run("a", [reply(n, "long", n < 10, 100) for n in range(40)])
    make_run(
        "b", [reply(n, "long", 1 <= n < 30, 150 + n % 2, problem_id=99 - n) for n in range(40)]
    )
    result = cli("compare", "a", "b", "--json")
    assert result.row["accuracy_difference"] == pytest.approx(19 / 40)
    assert result.row["beyond_noise"]
    assert [flip["problem_id"] for flip in result.row["lost"]] == ["0"]
    assert len(result.row["gained"]) == 20
    assert result.row["token_ci95"][0] < result.row["token_difference"] == 50.5
    assert result.json["unfair"] == []
    assert "beyond noise" in cli("compare", "a", "b").out
    assert "within noise" in cli("compare", "a", "a").out


def test_what_makes_a_comparison_unfair_is_named(cli, serve, run):
    run(serve(), out="a")
    flags = ("--limit", 10, "--max-tokens", 99, "--prompt", "Q: {problem}", "--temperature", 1)
    run(serve(), *flags, spec="next.jsonl:whole_output", out="b")
    said = cli("compare", "a", "b").err
    for difference in ("data differs", "cap differs", "policy differs", "prompt is", "temperature"):
        assert difference in said
    assert "policy" not in cli("compare", "a", "b", "--thinking", "auto").err


def test_several_models_need_the_flag_and_unlike_modes_can_meet(cli):
    make_run("a", [reply(n, "short", m == "x", 9, model=m) for n in range(5) for m in "xy"])
    make_run("b", [reply(n, "long", True, 9) for n in range(5)])
    assert "--model" in cli("compare", "a", "b").error
    row = cli("compare", "a", "b", "--model", "y", "--json").row
    assert (row["mode"], row["accuracy_difference"]) == ("short to long", 1)
    assert (
        cli("compare", "a", "a", "--model", "x", "--model", "y", "--json").row[
            "accuracy_difference"
        ]
        == -1
    )
    make_run("c", [reply(9, "long", True, 9)])
    assert "no problem in common" in cli("compare", "b", "c").error


def notices(cli, a, b, **options):
    result = cli("compare", make_run("a", a), make_run("b", b, **options), "--json")
    return {notice["code"]: notice["message"] for notice in result.json["notices"]}


ALL_RIGHT = [reply(n, "long", True, 9) for n in range(4)]


@pytest.mark.parametrize(
    ("change", "code", "said"),
    [
        ({"gold": 77}, "other_golds", "1 problems have another gold"),
        ({"problem": "Riddle #0"}, "other_wording", "1 problems are worded differently"),
    ],
)
def test_a_problem_that_differs_between_the_runs_is_named(cli, change, code, said):
    found = notices(cli, ALL_RIGHT, [ALL_RIGHT[0] | change, *ALL_RIGHT[1:]])
    assert (list(found), said in found[code]) == ([code], True)


def test_a_sources_verdicts_are_not_silently_set_against_ours(cli):
    theirs = [row | {"correct": True} for row in ALL_RIGHT]
    for row in theirs:
        del row["response"]
    assert "source_verdicts" in notices(cli, ALL_RIGHT, theirs, verdict_column="correct")


def test_missing_samples_bound_the_gap(cli):
    failed = ALL_RIGHT[0] | {"response": None, "error": "timeout"}
    found = notices(cli, ALL_RIGHT, [failed, *ALL_RIGHT[1:]])
    assert "0 and 1; they allow a gap from -25.0 to +0.0 points" in found["missing_samples"]
