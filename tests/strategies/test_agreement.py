"""A strategy sees and gives the same in `replay`, in `run` and in `serve`, on random traces."""

import json
import math
import os
import random
import re
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pytest

import thinkworth
from tests import fake_server
from tests.playback_server import PlaybackServer, Played
from tests.proxy.clients import chat, proxy_client, streamed
from tests.recorded import stored
from thinkworth.scorers.maths import MATHS
from thinkworth.strategies.contract import ENDED_TWICE, NOT_AT_A_POINT
from thinkworth.strategies.protocol import Requirements, StopConditions, Strategy

PROBLEMS, CAP, BUDGET, LONGEST_WRITE_UP = 12, 700, 300, 20
SERVERS = [("vllm", "apart"), ("llama", "inline"), ("sglang", "inline")]
SEEN = {}
ROOT = Path(__file__).parents[2]


def tokens(text, kind):
    """On llama-server the markers take several tokens, as Olmo's do."""
    markers = r"</?(?=think)|think|" if kind == "llama" else ""
    return re.findall(markers + r"\n+| *[^\s]+| +", text)


def random_reply(kind, number):
    """A reply may loop, be cut, conclude its trace with a box, or have a second closer."""
    chance = random.Random(number)
    vocabulary = ["Wait,", "waiting", "so.\n\nThen", "x <", *map("n{}".format, range(60))]
    weights = [chance.choice([0, 1, 3]), 1, 2, 2, *[1] * 60]
    words = " ".join(chance.choices(vocabulary, weights, k=chance.choice([40, 200, 450, 800])))
    if number % 4 == 1:
        words = words[:200] + " Once more and once again." * 200
    conclusion = chance.choice(["", f" It is \\boxed{{{number + 1}}}."])
    again = chance.choice(["", "Wait, \\boxed{0}.\n</think>\n\n"])
    text = f"<think>\n{words}{conclusion}\n</think>\n\n{again}So \\boxed{{{number + 1}}}."
    sure_from = chance.choice([30, 150, 400, 9999])

    def probe(count, _):
        answer, sure = (number + 1, 0.999) if count >= sure_from else (0, 0.6)
        return ["{", str(answer), "}\n", "Wait"], [0, math.log(sure), 0, 0]

    return Played(tokens(text, kind), probe)


@dataclass
class RandomServer(PlaybackServer):
    def count(self, text):
        return len(tokens(text, self.kind))


@pytest.fixture(params=SERVERS, ids="-".join)
def server(request):
    kind, shape = request.param
    chance = random.Random(0)

    def chunks(token):
        at = chance.randint(0, len(token))
        return [token[:at], token[at:]] if "think" in token or chance.random() < 0.1 else [token]

    # A stream that is paused for a probe must break off between tokens, as real ones do.
    options = {"plays": partial(random_reply, kind), "chunks": chunks if kind != "llama" else None}
    server = RandomServer.like(kind, shape=shape, **options).start()
    yield server
    server.stop()


class Spy(Strategy, frozen=True):
    """Stop at the second confident probe, or at the budget, and note all that is seen."""

    bare: bool = False

    @property
    def requires(self):
        stops = StopConditions(True, None if self.bare else BUDGET, loop=True, close=self.bare)
        return Requirements({"long": 1}, stops, confidence=True)

    async def __call__(self, context):
        problem = re.search(r"#\d+", context.problem)[0]
        seen = []
        trace, confident = context.think(self.requires.stops), 0
        while point := await trace.next_point():
            probe = await trace.probe()
            at = None if point == "close" else probe.at  # Replay counts the blanks after a closer.
            seen.append((point, trace.text.rstrip(), at, probe.answer, probe.confidence))
            confident += (probe.confidence or 0) > 0.99
            if confident == 2 or point != "transition":
                candidate = await (trace.answer(probe) if self.bare else trace.stop(probe))
                break
        else:
            candidate = await trace.finish()
        return noted(problem, seen, candidate)


class Wanderer(Strategy, frozen=True):
    """Take random steps on two traces and a short reply, wrong ones too, and note each result."""

    requires = Requirements({"long": 2, "short": 1}, StopConditions(True, BUDGET, loop=True))

    async def __call__(self, context):
        problem = re.search(r"#\d+", context.problem)[0]
        chance, seen, replies = random.Random(problem), [], []
        traces = [context.think(self.requires.stops)]

        async def take(step, trace):
            if step == "think":
                return traces.append(context.think(self.requires.stops))
            if step == "next_point":
                return [await trace.next_point() for _ in range(chance.choice([1, 2, 30]))]
            if step == "probe":
                return (await trace.probe()).answer
            if step == "stop":
                replies.append(await trace.stop(await trace.probe()))
            else:
                replies.append(await (context.reply(step) if step == "short" else trace.finish()))
            return replies[-1].answer

        steps = ["next_point", "think", "probe", "stop", "finish", "short"]
        for step in [
            *chance.choices(steps, [8, 4, 2, 3, 2, 1], k=chance.choice([3, 6, 12])),
            "short",
        ]:
            trace = chance.choice(traces)
            try:
                result = await take(step, trace)
            except thinkworth.ThinkworthError as error:
                result = str(error)
            seen.append([step, result, trace.text.rstrip()])
        return noted(problem, seen, chance.choice(replies))


def noted(problem, seen, candidate):
    SEEN[problem] = [*seen, candidate.answer]
    if path := os.environ.get("SEEN"):  # The proxy is another process.
        with Path(path).open("a") as file:
            print(json.dumps([problem, SEEN[problem]]), file=file)
    return candidate


SPY, BARE_SPY, WANDERER = Spy(), Spy(bare=True), Wanderer()


def seen_during(work, *arguments, **options):
    SEEN.clear()
    result = work(*arguments, **options)
    return dict(SEEN), result


def run(server, out, **options):
    problems = str(fake_server.problems(out.parent / "next.jsonl", PROBLEMS))
    return thinkworth.run(
        problems, model="fake", base_url=server.url, out=out, max_tokens=CAP, **options
    )


def seen_when_served(server, name, texts):
    """Ask a proxy for each problem, and check that the client gets the text of the live run."""
    environment = os.environ | {"SEEN": str(path := Path("seen.jsonl").resolve())}
    with proxy_client(server.url, "--strategy", name, cwd=ROOT, env=environment) as client:
        for number in range(PROBLEMS):
            question = MATHS.prompt.replace("{problem}", f"Problem #{number}: what comes next?")
            chunks = list(chat(client, question, max_tokens=CAP, stream=True)[1])
            assert texts[number].endswith(streamed(chunks))
            assert streamed(chunks, "reasoning_content").strip() in texts[number]
    return dict(map(json.loads, path.read_text().splitlines()))


@pytest.mark.parametrize("strategy", [SPY, BARE_SPY], ids=str)
def test_a_strategy_sees_and_spends_the_same_everywhere(server, tmp_path, strategy):
    run(server, tmp_path / "probed", probes=True, probe_every=BUDGET)
    held, _ = seen_during(run, server, tmp_path / "probed", strategy=strategy)
    replayed, replay = seen_during(thinkworth.replay, tmp_path / "probed", strategy=[strategy])
    live, _ = seen_during(run, server, tmp_path / "live", strategy=strategy)

    points = {step[0] for steps in replayed.values() for step in steps[:-1]}
    assert points >= (
        {"transition", "loop", "close"} if strategy.bare else {"transition", "budget"}
    )
    assert held == replayed
    assert live == replayed
    spent = [reply["tokens"] - reply.get("overshoot_tokens", 0) for reply in stored("live")]
    expected = replay.to_dict()["rows"][0]["mean_tokens"]
    assert sum(spent) / PROBLEMS == pytest.approx(expected, abs=0.5 if strategy.bare else 0.001)

    texts = {int(reply["problem"]): reply["text"] for reply in stored("live")}
    name = f"{__name__}:{'BARE_SPY' if strategy.bare else 'SPY'}"
    assert seen_when_served(server, name, texts) == json.loads(json.dumps(replayed))


def test_any_use_of_a_trace_is_seen_charged_and_refused_alike_everywhere(server, tmp_path):
    server.chunks = None  # Its traces are paused on every server.
    run(server, tmp_path / "probed", mode="both", samples=2, probes=True, probe_every=BUDGET)
    held, _ = seen_during(run, server, tmp_path / "probed", strategy=WANDERER)
    replayed, replay = seen_during(thinkworth.replay, tmp_path / "probed", strategy=[WANDERER])
    live, _ = seen_during(run, server, tmp_path / "live", strategy=WANDERER)

    assert all(refusal in str(replayed) for refusal in (NOT_AT_A_POINT, ENDED_TWICE, "declares 2"))
    assert held == replayed
    assert live == replayed
    from_held, from_live = (
        {int(reply["problem"]): reply for reply in stored(run) if reply["mode"] == str(WANDERER)}
        for run in ("probed", "live")
    )
    total = sum(reply["tokens"] for reply in from_held.values())
    # Replay also starts from the second sample, whose write-ups it has to estimate.
    assert total / PROBLEMS == pytest.approx(replay.rows[0].mean_tokens, abs=0.5)
    for number, reply in from_live.items():
        spent = reply["tokens"] - reply.get("overshoot_tokens", 0)
        # A trace that is left at its end is charged its write-up, which live may be cancelled.
        assert 0 <= from_held[number]["tokens"] - spent <= 2 * LONGEST_WRITE_UP

    texts = {number: reply["text"] for number, reply in from_live.items()}
    assert seen_when_served(server, f"{__name__}:WANDERER", texts) == replayed
