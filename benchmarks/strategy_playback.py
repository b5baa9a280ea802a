"""`run --strategy` and `serve --strategy` against `replay`, on a server that plays recorded traces.

    python -m benchmarks.strategy_playback [TRACES]

The server writes a trace and a probe at the same pace, and streams on while it is probed, as vLLM
does. As llama-server with few slots, it is paused for each probe instead.
"""

import gzip
import itertools
import json
import re
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.measure import cost
from tests.conftest import SHARED
from tests.playback_server import PlaybackServer, Played
from tests.processes import THINKWORTH
from tests.proxy.clients import chat, proxy_client
from tests.recorded import make_run, stored, write_lines
from thinkworth import grade
from thinkworth.runs.folder import Run
from thinkworth.scorers.maths import MATHS
from thinkworth.strategies.registry import parse_strategy
from thinkworth.tuning.recordings import gather
from thinkworth.tuning.table import OutcomeTable

FILES = {"probes_qwen3-8b": "qwen3", "probes_r1-distill-7b": "hybrid"}
SIDE_TOKENS = ("probe_tokens", "overshoot_tokens")
STRATEGY, AT_ONCE, SECONDS_A_TOKEN = "confidence=0.995+budget=8192+skip_write_up", 24, 0.002
# The files hold no write-ups. Their probes stand at a trace's first 30 "wait"s, and any other probe
# is played as unsure. Probes are left out of the comparison, since live ones end sooner.
SPACING = ("--strategy", STRATEGY, "--probe-gap", 0)


def played(row):
    """The file has no tokens, so the text is cut evenly between the places that it counts."""
    text, probes = row["response"], {(p["at"], p["kind"] == "doubt"): p for p in row["probes"]}
    waits = (match.start() for match in re.finditer(r"(?i) ?\bwait\b", text))
    known = [*zip(waits, (at for at, at_wait in probes if at_wait), strict=False)]
    known += [(text.index("</think>"), row["reasoning_tokens"])] if "</think>" in text else []
    offsets, counts = zip(*sorted([(0, 0), *known, (len(text), row["tokens"])]), strict=True)
    ends = np.interp(range(row["tokens"] + 1), counts, offsets).round().astype(int)

    def probe(tokens, at_wait):
        if not (said := probes.get((tokens, True)) if at_wait else None):
            said = probes[min(probes, key=lambda key: (key[1], abs(key[0] - tokens)))]
            box = f"{{{said['answer']}}}" if said["answer"] else "?"
            return [box] + [" "] * (said["tokens"] - 1), [-1] * said["tokens"]
        closer = ["</think>"] * (said["closed_think"] and "</think>" not in said["pieces"])
        return said["pieces"] + closer, said["logprobs"] + [0] * len(closer)

    return Played([text[start:end] for start, end in itertools.pairwise(ends)], probe)


@dataclass
class Recordings(PlaybackServer):
    traces: tuple = ()

    def count(self, text):
        for trace in self.traces:
            if (start := trace.text.find(text)) >= 0:
                before, after = np.searchsorted(trace.ends, [start, start + len(text)], "right")
                return int(after - before)
        return len(text) // 4


def compare(label, expected, right, bills):
    """A bill is a reply's generated tokens, those of its probes, and its overshoot."""
    tokens, probing, overshoot = np.array(bills).T
    kept, replayed = tokens - probing - overshoot, expected.tokens - expected.probing
    print(
        f"  {label}: the same verdict on {np.sum(expected.score == right)} of {len(right)}; "
        f"{kept.mean():.1f} tokens for replay's {replayed.mean():.1f}, and an overshoot "
        f"of {overshoot.mean():.1f} ({overshoot.sum() / tokens.sum():.1%} of the bill)"
    )


def measure(folder, name, count):
    with gzip.open(SHARED / f"strategies/{name}.jsonl.gz") as file:
        rows = [*map(json.loads, file)]
    rows = [
        row | {"problem": f"What is #{n} + 0?", "problem_id": n, "benchmark": "sums", "sample": 0}
        for n, row in enumerate(rows[:: len(rows) // count][:count])
    ]
    recordings = gather([Run(make_run(folder / "stored", rows))], rows[0]["model"])
    expected = OutcomeTable(recordings, parse_strategy("long")).outcomes(parse_strategy(STRATEGY))
    traces = [*map(played, rows)]
    problems = [{"problem": row["problem"], "answer": row["gold"]} for row in rows]
    settings = {"plays": traces.__getitem__, "traces": traces, "shape": "inline"}
    settings |= {"pause": SECONDS_A_TOKEN, "probe_pause": SECONDS_A_TOKEN, "record": False}
    flags = (*SPACING, "--family", FILES[name])

    def verdict(row, text, finish_reason):
        return grade(text, row["gold"], finish_reason=finish_reason).correct

    for kind in ("vllm", "llama"):
        server, out = Recordings.like(kind, **settings).start(), folder / kind
        run = [*THINKWORTH, "run", write_lines(folder / "sums.jsonl", problems), "--out", out]
        cost(*run, "--model", "fake", "--base-url", server.url, "--concurrency", AT_ONCE, *flags)
        replies = sorted(stored(out), key=lambda reply: int(reply["problem"]))
        compare(
            f"run on {kind}",
            expected,
            [
                verdict(row, r["text"], r["finish_reason"])
                for row, r in zip(rows, replies, strict=True)
            ],
            [[reply.get(key, 0) for key in ("tokens", *SIDE_TOKENS)] for reply in replies],
        )
        with proxy_client(server.url, *flags) as client, ThreadPoolExecutor(AT_ONCE) as pool:
            questions = (MATHS.prompt.replace("{problem}", row["problem"]) for row in rows)
            replies = [*pool.map(lambda question: chat(client, question)[1], questions)]
        choices = zip(rows, (reply.choices[0] for reply in replies), strict=True)
        compare(
            f"serve on {kind}",
            expected,
            [verdict(row, one.message.content, one.finish_reason) for row, one in choices],
            [[r.thinkworth[key] for key in ("generated_tokens", *SIDE_TOKENS)] for r in replies],
        )
        server.stop()


if __name__ == "__main__":
    for name in FILES:
        print(name, flush=True)
        with tempfile.TemporaryDirectory() as scratch:
            measure(Path(scratch), name, int(sys.argv[1]) if sys.argv[1:] else 48)
