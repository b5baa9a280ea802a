"""`run --strategy`. That it gives what `replay` gives is in test_agreement.py."""

import asyncio

import pytest
from msgspec.structs import replace

import thinkworth
from tests.fake_server import error
from tests.playback_server import CUE, Played, settling, words
from tests.processes import wait_for
from tests.proxy.clients import is_probe
from tests.recorded import learnable, make_run, stored, write_lines
from thinkworth.backends.http import dialects
from thinkworth.strategies.protocol import AT_TRANSITIONS, Requirements, Strategy

FEW = ("--limit", 8)
CHECK_TOKENS = 4


def replayed(cli, strategy, folder="probed"):
    return cli("replay", folder, "--strategy", strategy, "--json").json["rows"][0]


def test_a_stop_cancels_the_trace_and_the_model_writes_its_reply(play, run):
    server = play(stall_at=300)
    row = run(server, "--strategy", "confidence=0.99", "--limit", 4).row
    wait_for(lambda: server.open == 0)
    assert (row["accuracy"], server.cancelled) == (1, 4)
    for reply in stored():
        box = f"\\boxed{{{int(reply['problem']) + 1}}}"
        assert reply["text"].endswith(f"**Final Answer**\n{box}\n</think>\n\nI would say {box}.")
        spent = reply["forced_at"] + reply["probe_tokens"] + reply.get("overshoot_tokens", 0)
        assert reply["tokens"] == spent + 4


@pytest.mark.parametrize("kind", ["vllm", "llama"])
def test_the_prompts_of_cancelled_requests_and_probes_are_billed(play, run, kind):
    server = play(kind, stall_at=100)
    run(server, "--strategy", "confidence=0.99", "--limit", 1)
    (reply,), (_check, trace, probe, write_up) = stored(), server.requests
    prompts = [server._render(trace), probe["prompt"], write_up["prompt"]]
    sizes = [
        server.count(text.replace("<|assistant|>", "<|assistant|> ").rstrip()) for text in prompts
    ]
    assert reply["prompt_tokens"] == pytest.approx(sum(sizes), abs=1)
    assert reply["cached_tokens"] == sizes[1] // 2 + sizes[2] // 2


def test_a_server_that_can_hang_on_a_cancel_gets_none(play, run, monkeypatch):
    monkeypatch.setattr(dialects, "LLAMA", replace(dialects.LLAMA, cancels=dialects.OLLAMA.cancels))
    server = play("llama")
    row = run(server, "--strategy", "confidence=0.99", *FEW).row
    assert (row["accuracy"], server.cancelled) == (1, 0)
    assert all(reply.get("overshoot_tokens", 0) < 64 for reply in stored())
    assert sum(reply["tokens"] for reply in stored()) + CHECK_TOKENS == server.generated


def test_a_probed_run_is_asked_only_for_write_ups_and_replay_then_uses_them(play, run, cli):
    server = play()
    run(server, "--probes", *FEW)
    estimate = replayed(cli, "confidence=0.99", "run")["mean_tokens"]
    server.requests.clear()
    row = run(server, "--strategy", "confidence=0.99", *FEW).json["rows"][-1]
    assert [body["prompt"][-10:] for body in server.requests] == ["</think>\n\n"] * 8
    assert row["mean_tokens"] == replayed(cli, "confidence=0.99", "run")["mean_tokens"] != estimate
    run(server, "--strategy", "confidence=0.98", *FEW)
    assert len(server.requests) == 8


def test_a_held_trace_without_probes_gets_only_those_up_to_its_stop(play, run):
    server = play()
    run(server, "--limit", 2)
    server.requests.clear()
    assert (
        run(server, "--strategy", "confidence=0.99", "--limit", 2).json["rows"][-1]["accuracy"] == 1
    )
    asked = [body for body in server.requests if "#" in body["prompt"]]
    assert sorted(body["prompt"].endswith(CUE) for body in asked) == [False] * 2 + [True] * 3


class GivesUp(Strategy, frozen=True):
    """Think to the first point, and then answer without thinking."""

    requires = Requirements({"long": 1, "short": 1}, AT_TRANSITIONS)

    async def __call__(self, context):
        await context.think().next_point()
        return await context.reply("short")


def test_a_trace_that_a_strategy_walks_away_from_is_cancelled_and_paid_for(play, run):
    server = play(stall_at=100)
    run(server, "--strategy", f"{__name__}:GivesUp", "--limit", 1)
    wait_for(lambda: server.open == 0)
    reply = stored()[-1]
    assert (server.cancelled, reply["tokens"] - reply["overshoot_tokens"]) == (1, 59 + 3)
    assert 0 < reply["overshoot_tokens"] <= 100 - 59


def test_a_write_up_that_no_longer_fits_the_context_leaves_a_cut_reply(play, run):
    def fault(body):
        is_write_up = body.get("prompt", "").endswith("</think>\n\n")
        return is_write_up and error(400, "the request exceeds the available context size")

    row = run(play(fault=fault), "--strategy", "confidence=0.99", "--limit", 2).row
    assert (row["missing"], row["truncated"], row["accuracy"]) == (0, 1, 0)


def test_a_loop_is_ended_without_log_probabilities(play, run):
    def looping(number):
        text = "<think>\nSo far so good. " + "And then we add one more. " * 2000
        return Played(words(text), settling(number).probe)

    server = play(plays=looping, logprobs=False, stall_at=900)
    row = run(server, "--strategy", "loop", "--limit", 2).row
    assert (row["accuracy"], row["truncated"]) == (1, 0)
    assert all(reply["forced_at"] < 600 for reply in stored())


def test_a_strategy_beside_its_baseline_draws_each_sample_once(play, run):
    server = play()
    flags = ("--strategy", "vote=3", "--mode", "long", "--samples", 2, "--limit", 2)
    result = run(server, *flags)
    assert (result.status, len(server.requests)) == (0, 12)
    assert [row["samples"] for row in result.json["rows"]] == [4, 4]


def test_a_conversation_is_sent_whole(play, run):
    turns = [("system", "Be brief."), ("user", "2 + 2?"), ("assistant", "4"), ("user", "And #1?")]
    messages = [{"role": role, "content": content} for role, content in turns]
    write_lines("log.jsonl", [{"messages": messages}])
    server = play()
    row = run(server, "--strategy", "confidence=0.99", spec="log.jsonl").row
    assert (row["accuracy"], row["missing"]) == (None, 0)
    assert server.requests[1]["messages"] == messages
    run(server, "--prompt", "{problem} Box it.", "--system", "Hi.", spec="log.jsonl", out="own")
    sent = [turn["content"] for turn in server.requests[-1]["messages"]]
    assert sent == ["Hi.", "2 + 2?", "4", "And #1? Box it."]


@pytest.mark.parametrize("strategy", ["drafts=2", "vote=3", "sure_vote=8:0.9"])
def test_drafts_and_votes_store_what_they_draw(play, run, cli, strategy):
    server = play()
    row = run(server, "--strategy", strategy, *FEW).row
    assert 8 * row["mean_tokens"] == server.generated
    run(server, "--mode", "both", "--samples", 8, *FEW, out="probed")
    expected = replayed(cli, strategy)
    assert (row["accuracy"], row["mean_tokens"]) == (expected["accuracy"], expected["mean_tokens"])
    asked = len(server.requests)
    assert run(server, "--strategy", strategy, *FEW).row == row
    assert len(server.requests) == asked


def test_a_stream_that_breaks_goes_on_from_where_it_broke(play, run):
    whole = run(play(), "--strategy", "confidence=1", "--limit", 2, out="whole").row
    server = play(fault=lambda body: not body.get("prompt", "").endswith(CUE) and "broken")
    row = run(server, "--strategy", "confidence=1", "--limit", 2).row
    assert (row["accuracy"], row["mean_tokens"]) == (1, whole["mean_tokens"])


def test_a_cut_trace_that_was_never_stopped_scores_0(play, run):
    row = run(play(), "--strategy", "confidence=1", "--max-tokens", 200, *FEW).row
    assert (row["accuracy"], row["truncated"], row["outcomes"]["unfinished"]) == (0, 1, 8)


@pytest.mark.parametrize("kind", ["vllm", "llama"])
def test_a_trace_that_fills_the_context_is_cut_and_not_missing(play, run, kind):
    result = run(play(kind, context=137), "--strategy", "confidence=1", "--limit", 2)
    assert (result.row["missing"], result.row["truncated"], result.row["accuracy"]) == (0, 1, 0)


def test_a_tuned_folder_runs_and_a_changed_one_is_refused(play, run, cli):
    server = play()
    run(server, "--probes", "--probe-every", 100, out="probed")
    cli("tune", "probed", "--max-accuracy-loss", 0.2, "--out", "tuned")
    row = run(server, "--strategy", "tuned", *FEW).row
    assert (row["mode"], row["accuracy"] >= 0.8) == ("tuned:tuned", True)
    assert "gap is 9, not 200" in run(server, "--strategy", "tuned", "--probe-gap", 9).error
    cli("tune", "probed", "--max-accuracy-loss", 0.95, "--out", "tuned")
    assert "tuned" in run(server, "--strategy", "tuned", *FEW).error


def test_a_switchers_folder_is_a_strategy(serve, run, cli):
    cli("train", make_run("seen", learnable(range(30))), "--out", "switcher")
    server = serve()
    row = run(server, "--strategy", "switcher").row
    plain = run(server, "--switcher", "switcher", out="plain").row
    assert (row["accuracy"], row["mean_tokens"]) == (plain["accuracy"], plain["mean_tokens"])


def test_a_server_that_cannot_continue_is_refused_before_the_run(serve, run):
    hosted = serve(listing={"supported_parameters": ["reasoning"]})
    assert "continue a trace" in run(hosted, "--strategy", "confidence=0.9").error
    assert not hosted.requests


def test_a_trace_is_paused_while_its_strategy_draws_another_reply(play, run):
    server = play(stall_at=350)

    async def looks_away(context):
        trace = context.think()
        await trace.next_point()
        await context.reply("short")
        await asyncio.to_thread(wait_for, lambda: server.cancelled)
        server.stall_at = None
        return await trace.finish()

    looks_away.requires = Requirements({"long": 1, "short": 1}, AT_TRANSITIONS)
    options = {"model": "fake", "base_url": server.url, "limit": 1}
    thinkworth.run("next.jsonl", strategy=looks_away, out="run", **options)
    assert stored()[-1]["text"].endswith(settling(0).text.removeprefix("<think>"))


def test_the_probes_that_a_strategy_adds_to_a_probed_run_are_stored(play, run):
    server = play()
    run(server, "--probes", "--limit", 1)
    flags = ("--limit", 1, "--strategy")
    run(server, *flags, "budget=100+skip_write_up")
    server.requests.clear()
    row = run(server, *flags, "confidence=1+budget=100+skip_write_up").json["rows"][-1]
    assert (row["accuracy"], [body for body in server.requests if "#" in str(body)]) == (1, [])


def test_a_bare_answer_whose_probe_fails_on_a_held_trace_gets_a_write_up(play, run):
    class Hasty(Strategy):
        async def __call__(self, context):
            trace = context.think()
            await trace.next_point()
            return await trace.answer(await trace.probe())

    def fault(body):
        return "Step" in body.get("prompt", "") and is_probe(body) and error(400, "no")

    server = play(fault=fault)
    run(server, "--limit", 1)
    options = {"model": "fake", "base_url": server.url, "limit": 1}
    thinkworth.run("next.jsonl", strategy=Hasty(), out="run", **options)
    assert stored()[-1]["text"].endswith("I would say \\boxed{1}.")
