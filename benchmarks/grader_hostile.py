"""How long the grader takes on input that is made to stall it.

python -m benchmarks.grader_hostile
"""

import time
from collections.abc import Iterator

from thinkworth import Gold, grade

GOLDS = ("5", r"\sqrt2", r"\sqrt2, \sqrt3", "x^2 + |y|", "y = 2x", r"[1, 2) \cup (3, 4)", "C")
CHOICE = Gold(("C",), options=tuple(rf"\sqrt{{{n}}} + x" for n in range(2, 12)))

ANSWERS = {
    "power tower": "9^{" * 12 + "9" + "}" * 12,
    "long power tower": "9^" * 600 + "9",
    "factorial of a factorial": "(((10^9)!)!)!",
    "many factorials": "5000! + " * 200 + "1",
    "large fractions": "3^{44000}/7^{24000} + " * 50 + "1",
    "huge binomial": r"\binom{10^{12}}{10^6}",
    "huge exponent": "1e999999999",
    "long integer": "9" * 19_990,
    "long period": "0." + "7" * 9_000 + r"\overline{" + "13" * 4_000 + "1}",
    "10,000 braces": "{" * 10_000 + "1" + "}" * 10_000,
    "700 brackets": "(" * 700 + "1" + ")" * 700,
    "sines of huge numbers": r"\sin 10^{900} + " * 100 + "1",
    "cancellation": r"\ln(2^{2900} + 1) - \ln(2^{2900})",
    "nested functions": r"\tanh " * 18 + "x",
    "nested signs": r"\{\pm\pm\pm\pm" * 7 + "1" + r"\}" * 7,
    "nested sums": r"\sum_{a=1}^{2000} \sum_{b=1}^{12} \sum_{c=1}^{12} \sqrt{abc}",
    "many variables": " + ".join(f"|x_{{{n}}}|" for n in range(150)),
    "many roots": ", ".join(rf"\sqrt{{{n}}}" for n in range(200)),
    "many intervals": r"\cup".join(rf"(\sqrt{{{n}}}, {n + 1})" for n in range(120)),
    "high degree": "(x + y + z)^{5000}",
}
REPEATED = (
    *(r"\boxed{1} ", r"\boxed{1}, \boxed{2} or ", r"\boxed{}", "\\boxed{", "boxed "),
    *("The answer is ", "The answer is 1 or ", "#", "$", "\\", " ", "1", "1,", "1 or ", "½"),
    *("1个", '{"answer": ', "```", "Thus, 1\n", "\\[1\\]\n\n", "(A) ", "<thought>"),
    *("Answer: a b 1\n", "Answer: If 1, 1. ", "Answer:\n- 1\n- 1\n", "#### 1\n", "1. 1\n"),
    "So " + "it is 1+" * 45 + "1.\n",
)


def replies(size: int = 10**7) -> Iterator[tuple[str, str]]:
    """Hostile replies by name. Those that repeat a text are ``size`` characters long."""
    for name, answer in ANSWERS.items():
        yield name, rf"\boxed{{{answer}}}"
    for text in REPEATED:
        yield f"{text!r} repeated", text * (size // len(text))


def main() -> None:
    times = []
    for name, reply in replies():
        for gold in (*GOLDS, CHOICE):
            start = time.process_time()
            grade(reply, gold, last_number=True)
            times.append((time.process_time() - start, name))
    print(f"{len(times)} verdicts. The slowest, of which one includes importing mpmath:")
    for seconds, name in sorted(times, reverse=True)[:5]:
        print(f"{seconds * 1e3:6.1f} ms  {name}")


if __name__ == "__main__":
    main()
