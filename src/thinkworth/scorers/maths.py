"""The default scorer: the rules in ``grading``, with answers asked for in a box."""

from collections.abc import Hashable, Sequence

from thinkworth.grading.extract.answer import extract
from thinkworth.grading.extract.boxes import boxes
from thinkworth.grading.verdict import gold_fault, grade_answer, grade_text, same_answer
from thinkworth.grading.version import grader_version
from thinkworth.records import Gold, Outcome, Problem, Verdict
from thinkworth.scorers.protocol import FINAL_ANSWER, Scorer, unscored

_BOX = "\\boxed"
_CONCLUSION_LENGTH = 400
"""A box counts as a trace's conclusion within this many characters of the trace's end."""
_ANY_NUMBER = Gold(("0",))


class Maths(Scorer):
    name = "maths"
    prompt = "{problem}\n\nPlease reason step by step, and put your final answer within \\boxed{}."
    answer_format = _BOX + "{{answer}}"
    probe_cue = FINAL_ANSWER + _BOX  # This is DEER's cue (arXiv:2504.15895).
    probe_lead_tokens = 1  # The first token is the opening brace.
    _max_compared = 16  # More groups share a key only if their answers cannot be evaluated.

    @property
    def version(self) -> str:  # type: ignore[override]
        return grader_version()

    def score(self, answer: str, problem: Problem) -> float | None:
        verdict = self.grade_answer(answer, problem)
        return None if verdict.outcome is Outcome.UNDECIDED else float(verdict.correct)

    def read(self, text: str) -> str | None:
        return self.grade(text, None).answer

    def grade(self, text: str, problem: Problem | None, *, cut: bool = False) -> Verdict:
        if problem and problem.gold and problem.answers:
            return grade_text(text, problem.gold, cut=cut)
        verdict = grade_text(text, _ANY_NUMBER, cut=cut)
        return unscored(verdict.answer) if verdict.answer else verdict

    def grade_answer(self, answer: str | None, problem: Problem | None) -> Verdict:
        if problem and problem.gold and problem.answers:
            return grade_answer(answer, problem.gold, "the answer")
        return super().grade_answer(answer, problem)

    def gold_fault(self, problem: Problem) -> str | None:
        return gold_fault(problem.gold) if problem.gold else None

    def same(self, a: str, b: str) -> bool:
        if _is_integer(a) and _is_integer(b):  # Most answers are, and need no parser.
            return a.lstrip("0") == b.lstrip("0")
        return same_answer(a, b)

    def group(self, answers: Sequence[str]) -> list[int]:
        if all(map(_is_integer, answers)):
            values: dict[str, int] = {}
            return [values.setdefault(answer.lstrip("0"), len(values)) for answer in answers]
        return super().group(answers)

    def _keys(self, answer: str) -> Sequence[Hashable]:
        from thinkworth.grading.compare.fingerprints import fingerprints

        return fingerprints(answer)

    def probe_is_complete(self, output: str) -> bool:
        return output.lstrip().startswith("{") and self.read_probe(output) is not None

    def read_probe(self, output: str) -> str | None:
        return next((box.text for box in boxes(_BOX + output) if box.start == 0), None)

    def read_conclusion(self, trace: str) -> str | None:
        end = trace[-_CONCLUSION_LENGTH:]
        extracted = extract(end) if _BOX in end else None
        return extracted.answer if extracted else None


def _is_integer(answer: str) -> bool:
    return answer.isascii() and answer.isdigit()


MATHS = Maths()
