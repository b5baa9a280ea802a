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
from thinkworth.strategies.protocol import Requirements, StopConditions, Strategy

PROBLEMS, CAP, BUDGET = 12, 700, 300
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
        seen = SEEN[problem] = []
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
        seen.append(candidate.answer)
        if path := os.environ.get("SEEN"):  # The proxy is another process.
            with Path(path).open("a") as file:
                print(json.dumps([problem, seen]), file=file)
        return candidate


SPY, BARE_SPY = Spy(), Spy(bare=True)


def seen_during(work, *arguments, **options):
    SEEN.clear()
    result = work(*arguments, **options)
    return dict(SEEN), result


def run(server, out, **options):
    problems = str(fake_server.problems(out.parent / "next.jsonl", PROBLEMS))
    return thinkworth.run(
        problems, model="fake", base_url=server.url, out=out, max_tokens=CAP, **options
    )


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
    environment = os.environ | {"SEEN": str(tmp_path / "seen.jsonl")}
    with proxy_client(server.url, "--strategy", name, cwd=ROOT, env=environment) as client:
        for number in range(PROBLEMS):
            question = MATHS.prompt.replace("{problem}", f"Problem #{number}: what comes next?")
            chunks = list(chat(client, question, max_tokens=CAP, stream=True)[1])
            assert texts[number].endswith(streamed(chunks))
            assert streamed(chunks, "reasoning_content").strip() in texts[number]
    served = dict(map(json.loads, (tmp_path / "seen.jsonl").read_text().splitlines()))
    assert served == json.loads(json.dumps(replayed))
