"""Files of replies, and runs made from them, for tests that need no server."""

import json
import random
from pathlib import Path

import thinkworth


def write_lines(path, rows):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def stored(folder="run", name="replies.jsonl"):
    return [json.loads(line) for line in Path(folder, name).read_text().splitlines()]


def make_run(out, rows, **options):
    thinkworth.score(write_lines(f"{out}.jsonl", rows), out=out, **options)
    return Path(out)


def reply(number, mode, right, tokens, **fields):
    answer = number if right else -1 - fields.get("sample", 0)
    trace = "<think>Hm.</think>" if mode == "long" else ""
    return {
        "model": "fake",
        "benchmark": "sums",
        "problem_id": number,
        "problem": f"Problem #{number}",
        "gold": number,
        "mode": mode,
        "response": f"{trace}\\boxed{{{answer}}}",
        "tokens": tokens,
        "finish_reason": "stop",
    } | fields


def learnable(numbers, samples=1):
    """Thinking mends the problems that call themselves hard, and is wasted on the others."""
    rows = []
    for number in numbers:
        rng, hard = random.Random(number), number % 3 == 0
        kind = "hard tangled" if hard else "simple plain"
        text = f"Problem #{number}: a {kind} sum of {rng.choice('xyz')}."
        for sample in range(samples):
            fields = {"problem": text, "sample": sample, "level": 1 + hard}
            rows.append(reply(number, "short", not hard, rng.randint(40, 60), **fields))
            rows.append(reply(number, "long", True, rng.randint(900, 1100), **fields))
    return rows


def probed(numbers, samples=1, misleads=0.0):
    """Long replies with probes. A model is right, and sure, from some doubt of its trace on.

    Before that it is wrong and unsure; on the share ``misleads`` of the problems, wrong and sure.
    """
    rows = []
    for number in numbers:
        fooled = random.Random(-number).random() < misleads
        for sample in range(samples):
            rng = random.Random(f"{number} {sample}")
            thinking = rng.randrange(600, 4000)
            knows = rng.randrange(100, thinking)
            places = [("doubt", at) for at in sorted(rng.sample(range(50, thinking), 6))]
            places += [("budget", at) for at in range(512, thinking, 512)]
            probes = [
                {"kind": kind, "at": at, "answer": str(number if at >= knows else -1), "tokens": 5}
                for kind, at in sorted(places, key=lambda place: place[1])
            ]
            for probe in probes:
                if probe["kind"] == "doubt":
                    sure = fooled or probe["at"] >= knows
                    probe["confidence"] = 1 - 10 ** -rng.uniform(*((3, 4) if sure else (0.1, 1.5)))
            box = f"\\boxed{{{number}}}"
            trace = "Hm, let me see. " * 15 + "Wait. "
            fields = {
                "problem": f"Problem #{number}: what is {number} + 0?",
                "response": f"<think>{trace * 6}{box * (number % 2)}</think>{box}",
                "reasoning_tokens": thinking,
                "probes": probes,
                "sample": sample,
            }
            rows.append(reply(number, "long", True, thinking + 300, **fields))
    return rows


def doubting(numbers):
    """Traces of ten like paragraphs, whose probes are right and sure from the second on."""
    trace = "<think>" + "A thought that takes up a tenth of the trace.\n\n" * 10 + "</think>"
    return [
        reply(number, "long", True, 1100, response=f"{trace}\\boxed{{{number}}}")
        | {
            "reasoning_tokens": 1000,
            "probes": [
                {"kind": "doubt", "at": at, "answer": str(answer), "tokens": 5, "confidence": sure}
                for at, answer, sure in ((150, -1, 0.4), (450, number, 0.99), (750, number, 0.999))
            ],
        }
        for number in numbers
    ]


def untimed(row):
    """A report's row without its seconds, which differ from one run to the next."""
    return {key: value for key, value in row.items() if not key.endswith("_seconds")}
