"""Feed the grader damaged golds and random tokens, and report any crash or slow verdict.

python -m benchmarks.grader_fuzz [SECONDS] [SEED]
"""

import random
import sys
import time
from collections.abc import Iterator, Sequence

from benchmarks.grader_data import BENCHMARKS, golds
from thinkworth import grade
from thinkworth.grading import vocabulary

PIECES = (
    *(vocabulary.SYMBOLS | vocabulary.LETTERS),
    *(f"\\{name} " for name in vocabulary.FUNCTIONS),
    *"0123456789{}()[]^_,.:;=+-|!&% xyneiABC½²₈٣\n\ud800" * 3,
    *(r"\text{", r"\boxed{", r"\begin{pmatrix}", r"\end{pmatrix}", r"\mathbb{R}", "10^{99}"),
    *(" or ", " and ", " is ", " for all ", " if ", " so ", " since ", " cm", " pm", " million"),
    *("The answer is ", "#### ", "option ", "yes", "twenty", r"\sum_{k=1}^{n}", "1e9", "f(x)"),
)
FRAMES = (r"\boxed{@}", r"\boxed{@}", r"\boxed{@}", "The answer is @.", "Answer: @", "So @")


def trials(seeds: Sequence[str], rng: random.Random) -> Iterator[tuple[str, str]]:
    """Pairs of an answer and a gold that are close enough to be compared in earnest."""

    def damaged(text: str) -> str:
        for _ in range(rng.randint(0, 3)):
            at = rng.randint(0, len(text))
            patch = rng.choice(PIECES if rng.random() < 0.8 else seeds)
            text = text[:at] + patch * rng.randint(0, 1) + text[at + rng.randint(0, 2) :]
        return text

    while True:
        noise = "".join(rng.choices(PIECES, k=rng.randint(1, 8)))
        gold = rng.choice(seeds) if rng.random() < 0.8 else noise
        yield damaged(gold if rng.random() < 0.7 else rng.choice(seeds)), damaged(gold)


def is_slow(reply: str, gold: str) -> bool:
    start = time.process_time()
    grade(reply, gold, last_number=True)
    return time.process_time() - start > 0.1


def main(seconds: int = 120, seed: int = 0) -> int:
    texts = {text for name in BENCHMARKS for gold in golds(name) for text in gold.answers}
    rng = random.Random(seed)
    seeds = sorted(text for text in texts if not text.isdecimal() and len(text) < 200)
    count = faults = 0
    deadline = time.process_time() + seconds
    for answer, gold in trials(seeds, rng):
        if time.process_time() > deadline:
            break
        count += 1
        reply = rng.choice(FRAMES).replace("@", answer)
        try:
            # A second try tells a slow verdict from an import or a garbage collection.
            fault = "slow" if is_slow(reply, gold) and is_slow(reply, gold) else None
        except Exception as error:
            fault = repr(error)
        if fault:
            faults += 1
            print(f"{fault}: {answer!a} against {gold!a}")
    print(f"{count:,} verdicts in {seconds} s, {faults} faults")
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
