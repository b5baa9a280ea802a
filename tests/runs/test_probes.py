import itertools
import json
import re
from pathlib import Path

import pytest
from aiohttp import web

from tests.fake_server import error
from tests.playback_server import CUE, Played, settling, words
from tests.recorded import stored
from thinkworth.runs.probes import read_probes

FEW = ("--limit", 4, "--probe-every", 100)


def probes(folder="run"):
    lines = stored(folder, "probes.jsonl")
    return sorted(
        (line["key"][2], probe["at"], probe["kind"], probe.get("answer"), probe.get("confidence"))
        for line in lines
        for probe in line.get("probes", ())
    )


def cues(server):
    texts = (body.get("prompt") or body["messages"][-1]["content"] for body in server.requests)
    return [text for text in texts if text.endswith(CUE) and "#" in text]


@pytest.mark.parametrize("kind", ["vllm", "sglang", "llama", "unknown"])
def test_a_trace_is_probed_at_its_transitions_and_budgets(play, run, cli, kind):
    result = run(play(kind), "--probes", *FEW)
    assert result.status == 0, result.err
    first = [probe[1:] for probe in probes() if probe[0] == stored()[0]["problem"]]
    waits = [probe for probe in first if probe[1] == "doubt"]
    assert [at for at, *_ in waits] == [59 + 61 * n for n in range(6)]
    assert [probe[0] for probe in first if probe[1] == "budget"] == [100, 200, 300]
    row = cli("replay", "run", "--strategy", "confidence=0.99", "--json").json["rows"][0]
    assert (row["accuracy"], row["saved"] > 0.5) == (1, True)


def test_stored_traces_are_probed_in_the_order_of_their_prefixes(play, run):
    server = play()
    run(server, "--limit", 4)
    server.requests.clear()
    result = run(server, "--probes", *FEW)
    assert len(server.requests) - 1 == len(cues(server)) == len(probes()) == 36
    assert int(re.search(r"about (\d+) probes", result.err)[1]) == 36
    for number in range(4):
        sizes = [len(cue) for cue in cues(server) if f"#{number}:" in cue]
        assert sizes == sorted(sizes)
    assert all(body["temperature"] == 0 for body in server.requests)
    assert "prefix cache" not in result.err


def test_probing_resumes_where_it_stopped(play, run, cli):
    run(play(), "--probes", *FEW, out="clean")
    refusal = {"error": {"message": "no"}}
    server = play(
        fault=lambda _: len(server.requests) % 7 == 0 and web.json_response(refusal, status=500)
    )
    assert run(server, "--probes", "--retries", 0, "--concurrency", 1, *FEW).status == 1
    with Path("run/probes.jsonl").open("a") as file:
        file.write('{"key": ["fake", "ne')
    have, server = len(probes_whole()), play()
    assert run(server, "--probes", *FEW).status == 0
    assert len(cues(server)) == 36 - have
    assert probes_whole() == probes("clean")
    assert run(server, "--probes", *FEW).status == 0
    assert len(cues(server)) == 36 - have


def probes_whole():
    """Without the line that was torn."""
    lines = Path("run/probes.jsonl").read_text().splitlines()
    Path("whole").mkdir(exist_ok=True)
    Path("whole/probes.jsonl").write_text("\n".join(line for line in lines if line.endswith("}")))
    return probes("whole")


def test_a_burst_of_waits_is_probed_once(play, run):
    text = "<think>\n" + ("Wait, wait, WAIT. Awaiting a waiter. " + "So on. " * 40) * 3
    played = Played(words(text + "</think>\n\n\\boxed{1}"), settling(0).probe)
    server = play(plays=lambda _: played)
    for out, flags, count in (
        ("a", [], 3),
        ("b", ["--probe-gap", 0], 9),
        ("c", ["--max-probes", 2], 2),
    ):
        run(server, "--probes", "--limit", 1, *flags, out=out)
        assert len(probes(out)) == count
    assert "--probe-gap 200" in run(server, "--probes", "--probe-gap", 5, out="a").error


def test_a_continued_trace_gets_the_probes_of_its_new_part(play, run):
    server = play()
    run(server, "--probes", *FEW, "--max-tokens", 500, out="clean")
    run(server, "--probes", *FEW, "--max-tokens", 150)
    assert run(server, "--probes", *FEW, "--max-tokens", 500).status == 0
    assert [probe for probe in probes() if probe[2] != "end"] == probes("clean")


def test_a_server_that_lacks_something_is_named(play, serve, run):
    assert "no prefix cache" in run(play(cache=False), "--probes", *FEW, out="a").err
    hosted = serve(listing={"supported_parameters": ["reasoning"]})
    assert "continue a trace" in run(hosted, "--probes").error
    assert "add long" in run(play(), "--probes", "--mode", "short").error
    assert json.loads(Path("a/manifest.json").read_text())["spacing"]["every"] == 100


def saying(pieces, logprobs):
    return lambda number: Played(settling(number).tokens, lambda *_: (pieces, logprobs))


@pytest.mark.parametrize("flags", [["--probes"], ["--strategy", "confidence=0.9"]])
@pytest.mark.parametrize(
    ("logprobs", "fault"),
    [
        (None, "no log-probabilities"),
        ([-0.1] * 9 + [None], "missing, positive"),
        ([0.3] * 10, "missing, positive"),
        ([0] * 10, "all 0"),
    ],
)
def test_unsound_log_probabilities_are_refused_before_any_trace(play, run, flags, logprobs, fault):
    server = play(plays=saying(["{", *"12345678", "}"], logprobs))
    assert fault in run(server, *flags).error
    assert len(server.requests) == 1


def test_budgets_alone_are_probed_without_log_probabilities(play, run, cli):
    assert run(play(logprobs=False), "--probes", "--max-probes", 0, *FEW).status == 0
    assert {probe[2] for probe in probes()} == {"budget"}
    assert cli("replay", "run", "--strategy", "budget=200").status == 0


def test_failed_probes_are_marked_and_a_repeat_asks_only_them(play, run):
    run(play(), "--probes", *FEW, out="clean")

    def fault(body):
        is_late = body.get("prompt", "").endswith(CUE) and "Step 4" in body["prompt"]
        return is_late and error(400, "the request exceeds the available context size")

    assert "12 probes failed" in run(play(fault=fault), "--probes", *FEW).err
    traces = read_probes(Path("run")).values()
    assert [sum(probe.failed for probe in trace.probes) for trace in traces] == [3] * 4
    server = play()
    run(server, "--probes", *FEW)
    assert len(cues(server)) == 12
    assert {key: trace.in_order() for key, trace in read_probes(Path("run")).items()} == {
        key: trace.in_order() for key, trace in read_probes(Path("clean")).items()
    }


def test_a_stored_probe_whose_figures_are_no_numbers_has_failed(play, run):
    run(play(), "--probes", "--limit", 1)
    path = Path("run/probes.jsonl")
    path.write_text(path.read_text().replace('"logprobs":[0.0', '"logprobs":[null', 1))
    (trace,) = read_probes(Path("run")).values()
    assert [probe.failed for probe in trace.in_order()] == [True] + [False] * 5


def test_a_trace_that_gives_no_answer_is_probed_at_its_end(play, run):
    run(play(), "--probes", "--limit", 1, "--max-tokens", 90)
    assert probes()[-1][1:4] == (90, "end", "1")


def test_places_are_estimated_where_nothing_counts_tokens(play, run):
    result = run(play("unknown", usage=False), "--probes", "--limit", 1, "--probe-every", 100)
    assert "places of probes are estimates" in result.err
    waits = [probe[1] for probe in probes() if probe[2] == "doubt"]
    assert waits == pytest.approx([59 + 61 * n for n in range(6)], abs=3)


def test_a_busy_tokenize_route_never_counts_as_no_tokens(play, run):
    run(play(), "--probes", *FEW, out="clean")
    turns = itertools.count()
    server = play(tokenize_fault=lambda: next(turns) in (5, 9, 20) and error(429, "busy"))
    assert run(server, "--probes", *FEW, "--concurrency", 1).status == 0
    assert probes() == probes("clean")
