"""Every feature, on real servers and in the embedded engine, with the tiny thinking model."""

import contextlib
from typing import NamedTuple

import pytest

from tests import real_servers
from tests.recorded import stored, write_lines
from tests.tiny_thinker import ANSWER, TRACE
from thinkworth.backends.http.embeddings import embed
from thinkworth.tasks.catalogue import CATALOGUE
from thinkworth.tasks.load import Loader

SERVERS = ("engine", "llama", "ollama", "vllm", "vllm_with_parser", "transformers_serve")
PROBLEMS = [problem.text for problem in Loader().unscreened(CATALOGUE["demo"]).problems[:2]]


class Server(NamedTuple):
    kind: str
    url: str | None
    model: str


@pytest.fixture(scope="module", params=SERVERS)
def server(request, tiny):
    in_process = contextlib.nullcontext((None, str(tiny)))
    kind = request.param
    with in_process if kind == "engine" else getattr(real_servers, kind)(tiny) as address:
        yield Server(kind, *address)


@pytest.fixture
def run(cli, server):
    """On two problems whose gold is what the model says when it has thought."""
    write_lines("sums.jsonl", [{"problem": text, "answer": 7} for text in PROBLEMS])

    def call(*flags, cap=128, model=server.model, out="run", temperature=0):
        where = ["--base-url", server.url] if server.url else []
        common = ["--model", model, "--temperature", temperature, "--out", out, "--json", *where]
        return cli("run", "sums.jsonl", *common, *["--max-tokens", cap] * bool(cap), *flags)

    return call


def lacking(server, what, *kinds):
    if server.kind in kinds:
        pytest.skip(f"{server.kind} has no {what}")


def rows(result):
    assert result.status == 0, result.err
    return {row["mode"]: row for row in result.json["rows"]}


def test_short_long_and_budgets(run):
    table = rows(run("--mode", "short,long,budget_16,budget_40,budget_100"))
    assert [row["accuracy"] for row in table.values()] == [1, 1, 0, 1, 1]
    assert [row["thought_share"] for row in table.values()] == [0, 1, 1, 1, 1]
    tokens = [row["mean_tokens"] for row in table.values()]
    assert tokens[0] < tokens[2] < tokens[3] < tokens[4] == tokens[1]
    for reply in stored():
        if reply["mode"] == "budget_16":
            assert 14 <= reply["forced_at"] == reply["reused_tokens"] <= 16


def test_a_budget_alone_gives_what_it_gives_in_a_sweep(run):
    alone = rows(run("--mode", "budget_40"))["budget_40"]
    swept = rows(run("--mode", "long,budget_40", out="swept"))["budget_40"]
    assert (alone["accuracy"], alone["truncated"]) == (1, 0)
    assert alone["mean_tokens"] == pytest.approx(swept["mean_tokens"], abs=2)


def test_a_cut_trace_scores_0_and_goes_on_under_a_higher_cap(run):
    cut = rows(run(cap=45))["long"]
    assert (cut["accuracy"], cut["outcomes"]["unfinished"], cut["mean_tokens"]) == (0, 2, 45)
    raised, whole = rows(run())["long"], rows(run(out="whole"))["long"]
    assert (raised["accuracy"], raised["mean_tokens"]) == (1, whole["mean_tokens"])
    assert TRACE in stored()[-1]["text"]


def test_probes_and_a_live_stop_agree(run, cli, server):
    lacking(server, "log-probabilities", "transformers_serve")
    rows(run("--probes", "--probe-gap", 0, "--probe-every", 32))
    probes = [probe for line in stored(name="probes.jsonl") for probe in line.get("probes", ())]
    sure = [probe["answer"] for probe in probes if probe.get("confidence", 0) > 0.85]
    assert (len(probes), sure) == (8, ["7", "7"])
    rows(run("--strategy", "confidence=0.85"))
    write_ups = [one for line in stored(name="probes.jsonl") for one in line.get("write_ups", ())]
    assert [(one["concluded_with"], one["text"]) for one in write_ups] == [("7", ANSWER)] * 2
    replayed = cli("replay", "run", "--strategy", "confidence=0.85", "--json").json["rows"][0]

    live = rows(run("--strategy", "confidence=0.85", "--probe-gap", 0, out="live"))
    overshoot = sum(reply.get("overshoot_tokens", 0) for reply in stored("live")) / 2
    assert live["confidence=0.85"]["accuracy"] == replayed["accuracy"] == 1
    assert live["confidence=0.85"]["mean_tokens"] - overshoot == pytest.approx(
        replayed["mean_tokens"], abs=3
    )


def test_the_temperature_is_used(run):
    # At this temperature a reply may hold bytes that llama-server's parser fails on.
    run("--top-p", 1, "--samples", 3, "--retries", 0, cap=60, temperature=2)
    assert stored()
    assert not [reply for reply in stored() if TRACE[:200] in str(reply)]


def test_a_short_mode_that_begins_the_reply_is_not_sent_as_long(run):
    rows(run("--family", "smollm2", "--mode", "both", "--limit", 1, cap=8))
    replies = {reply["mode"]: reply for reply in stored()}
    assert replies["short"]["text"].startswith("The answer is")
    assert replies["short"]["prompt_tokens"] > replies["long"]["prompt_tokens"]


def test_a_prompt_past_the_context_is_never_scored(run, server):
    lacking(server, "limit on the context", "transformers_serve")
    result = run("--prompt", "word " * 1100 + "{problem}")
    assert (result.status, result.row["missing"], result.row["samples"]) == (1, 2, 0)
    assert "context" in result.err


def test_the_default_cap_above_the_context(run, server):
    lacking(server, "limit on the context", "transformers_serve")
    result = run(cap=None)
    if not server.kind.startswith("vllm"):
        assert rows(result)["long"]["accuracy"] == 1
        return
    fits = result.error.partition("lower --max-tokens to ")[2].partition(",")[0]
    assert rows(run(cap=fits))["long"]["accuracy"] == 1


def test_a_wrong_model_name_stops_the_run(run, server):
    lacking(server, "names for its one model", "llama")
    assert "tinny" in run(model="tinny").error


def test_llama_server_embeds_the_start_of_a_text_past_its_batch(tiny, caplog):
    short, long = "What is 3 + 4?", "What is 3 + 4? " * 100
    with real_servers.llama(tiny, "--embeddings", "--pooling", "mean", "-c", 1024) as (url, model):
        together, alone = embed(url, model, [short, long]), embed(url, model, [long])
    assert together[1] == pytest.approx(alone[0], abs=1e-3)
    assert together[0] != together[1]
    assert "only the start" in caplog.text
