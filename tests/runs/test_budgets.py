from pathlib import Path

import pytest
from aiohttp import web

from tests.fake_server import Said
from tests.playback_server import Played, settling, words
from tests.recorded import stored

SERVERS = ["vllm", "sglang", "llama", "unknown"]
WHOLE = len(settling(0).tokens)
ANSWER = len(words("I would say \\boxed{1}."))
CHECK = {"unknown": 4}
"""The tokens of the check that a server of an unknown kind continues a trace."""


def figures(result, *names):
    return {row["mode"]: tuple(row[name] for name in names) for row in result.json["rows"]}


@pytest.mark.parametrize("shape", ["apart", "inline"])
@pytest.mark.parametrize("kind", SERVERS)
def test_a_budget_closes_the_trace_and_lets_the_model_answer(play, run, kind, shape):
    server = play(kind, shape=shape)
    result = run(server, "--mode", "budget_120", "--limit", 4)
    names = ("accuracy", "mean_tokens", "mean_thinking_tokens", "truncated")
    assert figures(result, *names) == {"budget_120": (0.5, 120 + ANSWER, 120, 0)}
    assert server.generated == 4 * (120 + ANSWER) + CHECK.get(kind, 0)
    assert stored()[0]["text"].startswith(
        "".join(settling(0).tokens[:120]) + "\n</think>\n\nI would"
    )


@pytest.mark.parametrize("kind", SERVERS)
def test_a_sweep_costs_one_trace_and_shows_what_each_mode_costs_alone(play, run, kind):
    modes, server = ["budget_60", "budget_180", "budget_1000"], play(kind)
    sweep = run(server, "--mode", ",".join([*modes, "long"]), "--limit", 4)
    counting = sum(body["max_tokens"] == 1 for body in server.requests)
    assert server.generated == 4 * (WHOLE + 2 * ANSWER) + counting + CHECK.get(kind, 0)
    assert bool(counting) == (kind == "unknown")
    assert f"generated {4 * (WHOLE + 2 * ANSWER)} tokens" in sweep.err
    names = ("accuracy", "mean_tokens", "mean_prompt_tokens")
    for mode in modes:
        alone = figures(run(play(kind), "--mode", mode, "--limit", 4, out=mode), *names)
        assert alone[mode] == figures(sweep, *names)[mode]


def test_a_stored_long_reply_or_larger_budget_is_reused(play, run):
    for first in ("long", "budget_200"):
        run(play(), "--mode", first, "--limit", 2, out=first)
        server = play()
        row = run(server, "--mode", "budget_100", "--limit", 2, out=first).json["rows"][1]
        assert (row["mean_tokens"], server.generated) == (100 + ANSWER, 2 * ANSWER)


def test_a_budget_draws_the_trace_of_long_mode(play, run):
    seeds = []
    for mode in ("long", "budget_50"):
        run(server := play(), "--mode", mode, "--limit", 1, out=mode)
        seeds.append(server.requests[0]["seed"])
    assert seeds[0] == seeds[1] != server.requests[1]["seed"]


def test_a_forced_answer_never_counts_towards_long(play, run):
    result = run(play(), "--mode", "long,budget_250", "--max-tokens", 300, "--limit", 4)
    assert figures(result, "accuracy", "truncated") == {"long": (0, 1), "budget_250": (1, 0)}


def test_a_budget_that_falls_in_the_write_up_forces_nothing(play, run):
    run(play(), "--mode", f"budget_{WHOLE - 1}", "--limit", 1)
    (reply,) = stored()
    assert (reply["text"], reply["tokens"], "forced_at" in reply) == (
        settling(0).text,
        WHOLE,
        False,
    )


def test_a_budget_that_ends_at_the_opener_is_kept_behind_a_parser(play, run):
    assert run(play(), "--mode", "budget_1", "--limit", 1).row["mean_tokens"] == 1 + ANSWER


def test_qwen3_is_closed_in_its_makers_words(play, run):
    server = play("llama")
    run(server, "--mode", "budget_20", "--family", "qwen3", "--limit", 1)
    assert server.requests[1]["prompt"].endswith(
        "based on the thinking directly now.\n</think>\n\n"
    )


@pytest.mark.parametrize("shape", ["inline", "prefilled"])
def test_a_server_that_does_not_continue_is_caught_before_any_trace(serve, run, shape):
    server = serve(shape=shape)
    assert "began a new reply" in run(server, "--mode", "budget_50").error
    assert [body["max_tokens"] for body in server.requests] == [32]


def test_a_cap_is_not_raised_on_a_server_that_would_glue_on_a_second_trace(serve, run):
    server = serve(shape="prefilled")
    run(server, "--max-tokens", 2000)
    before = stored()
    assert "began a new reply" in run(server, "--max-tokens", 4000).error
    assert stored() == before


def test_a_server_that_does_not_keep_the_cap_is_caught(serve, run):
    server = serve(listing={"owned_by": "sglang"})
    assert "cannot keep a thinking budget" in run(server, "--mode", "budget_50").error


def test_the_strategy_budget_is_the_mode(play, run):
    run(play(), "--mode", "budget_120", "--limit", 2)
    server = play()
    assert run(server, "--strategy", "budget=120", "--limit", 2).row["mode"] == "budget_120"
    assert not server.requests


@pytest.mark.parametrize(("tokens", "kept"), [(60, True), (2000, False)])
def test_a_servers_own_budget_is_checked(serve, run, tokens, kept):
    listing = {"supported_parameters": ["reasoning"]}
    server = serve(
        listing=listing,
        shape="hidden",
        script=lambda n, _: Said("Hm", rf"\boxed{{{n + 1}}}", tokens),
    )
    result = run(server, "--mode", "budget_64")
    assert server.requests[0]["reasoning"] == {"max_tokens": 64}
    assert result.row["accuracy"] == 1 if kept else "ignores reasoning.max_tokens" in result.error


def test_an_ignored_budget_field_in_the_extra_body_is_called_out(serve, run):
    assert (
        "ignores thinking_token_budget"
        in run(serve(), "--extra-body", '{"thinking_token_budget": 64}').err
    )


@pytest.mark.parametrize("shape", ["apart", "inline"])
@pytest.mark.parametrize("kind", ["vllm", "llama", "unknown"])
@pytest.mark.parametrize("cap", [2, 100, WHOLE - 1])
def test_a_raised_cap_continues_only_what_was_cut(play, run, kind, shape, cap):
    names, flags = (
        ("accuracy", "mean_tokens", "truncated", "samples"),
        ("--mode", "both", "--limit", 2),
    )
    clean = figures(run(play(kind, shape=shape), *flags, "--max-tokens", 999, out="clean"), *names)
    server = play(kind, shape=shape)
    run(server, *flags, "--max-tokens", cap)
    before = Path("run/replies.jsonl").read_bytes()
    assert figures(run(server, *flags, "--max-tokens", 999), *names) == clean
    assert server.generated == 2 * (WHOLE + 3) + CHECK.get(kind, 0)
    assert Path("run/replies.jsonl").read_bytes().startswith(before)


def test_a_raised_cap_renames_the_rows_and_takes_budgets_along(play, run):
    plays = {"plays": lambda number: settling(number, steps=25)}
    flags = ("--mode", "long,budget_1022", "--limit", 2)
    assert figures(run(play(**plays), *flags, spec="next.jsonl:1k"), "truncated") == {
        "long": (1,),
        "budget_1022": (1,),
    }
    rows = run(play(**plays), *flags, spec="next.jsonl:2k").json["rows"]
    assert [(row["task"], row["accuracy"]) for row in rows] == [("next:2k", 1)] * 2


def test_a_cap_that_is_half_raised_says_so(play, run, cli):
    run(play(), "--max-tokens", 100, "--limit", 3)
    failing = play(fault=lambda body: "#1:" in str(body) and web.Response(status=500))
    result = run(failing, "--max-tokens", 999, "--limit", 3, "--retries", 0)
    assert (result.status, result.row["accuracy"]) == (1, pytest.approx(2 / 3))
    assert "1 replies are still cut at a lower cap" in cli("report", "run").err
    server = play()
    assert (
        run(server, "--max-tokens", 999, "--limit", 3).row["accuracy"],
        len(server.requests),
    ) == (1, 1)


def test_a_cap_is_raised_only_on_purpose_and_where_it_can_be(serve, run):
    hosted = serve(listing={"supported_parameters": ["reasoning"]})
    run(hosted, "--max-tokens", 2000)
    assert "to keep the cap or to raise it" in run(hosted).error
    assert "would bias the sample" in run(hosted, "--max-tokens", 4000).error
    assert run(hosted, "--max-tokens", 2000).status == 0


def test_a_trace_that_the_server_withholds_is_neither_continued_nor_probed(serve, run):
    server = serve(shape="hidden", listing={"owned_by": "sglang"})
    before = run(server, "--max-tokens", 2000).row["accuracy"]
    result = run(server, "--max-tokens", 4000)
    assert "withheld the trace of a cut reply" in result.err
    assert (result.status, result.row["accuracy"]) == (1, before)
    flags = ("--max-tokens", 4000, "--probes", "--max-probes", 0, "--limit", 2)
    assert "cannot be probed" in run(server, *flags, out="probed").err


@pytest.mark.parametrize("kind", SERVERS)
def test_a_stored_trace_that_ends_within_a_budget_is_that_budgets_reply(play, run, kind):
    write_up = " and so on" * 40
    played = Played(
        words(f"<think>\nHm.\n</think>\n\nIt is{write_up} \\boxed{{1}}."), settling(0).probe
    )
    server = play(kind, shape="inline", plays=lambda _: played)
    result = run(server, "--mode", "long,budget_50", "--limit", 1)
    assert set(figures(result, "accuracy", "mean_tokens").values()) == {(1, len(played.tokens))}
