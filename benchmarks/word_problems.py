"""Write seeded arithmetic problems that range from easy to hard for a very small model.

python benchmarks/word_problems.py FOLDER    writes sums_train.jsonl and sums_test.jsonl
"""

import json
import random
import sys
from pathlib import Path

THINGS = ["apples", "stamps", "coins", "shells", "pencils", "cards", "bricks", "tickets"]
PLACES = ["shop", "school", "club", "farm", "library", "museum"]
COUNTS = {"sums_train": 360, "sums_test": 160}


def problem(rng: random.Random) -> dict[str, object]:
    steps = rng.choice([0, 0, 1, 1, 2, 2, 3, 4])
    top = rng.choice([9, 20, 99])
    if steps == 0:
        a, b = sorted((rng.randint(2, top), rng.randint(2, top)), reverse=True)
        word, value = rng.choice([("plus", a + b), ("minus", a - b), ("times", a * b)])
        return {"problem": f"What is {a} {word} {b}?", "answer": value, "level": 0}
    things, place, value = rng.choice(THINGS), rng.choice(PLACES), rng.randint(4, top + 4)
    text = f"A {place} has {value} {things}."
    for _ in range(steps):
        more, fewer = rng.randint(2, top), rng.randint(1, max(1, value - 1))
        boxes, each = rng.randint(2, 6), rng.randint(2, 9)
        events = [
            (f"It gets {more} more.", value + more),
            (f"It buys {boxes} boxes with {each} {things} in each.", value + boxes * each),
        ]
        if value > 2:
            events.append((f"It gives away {fewer}.", value - fewer))
        if value % 2 == 0:
            events.append(("It sells half of them.", value // 2))
        sentence, value = rng.choice(events)
        text += f" {sentence}"
    return {
        "problem": f"{text} How many {things} does it have now?",
        "answer": value,
        "level": steps,
    }


def write(folder: Path) -> None:
    rng, seen = random.Random(0), set()
    folder.mkdir(parents=True, exist_ok=True)
    for name, count in COUNTS.items():
        lines = []
        while len(lines) < count:
            one = problem(rng)
            if one["problem"] not in seen:
                seen.add(one["problem"])
                lines.append(json.dumps(one | {"last_number": True}) + "\n")
        (folder / f"{name}.jsonl").write_text("".join(lines))


if __name__ == "__main__":
    write(Path(sys.argv[1]))
