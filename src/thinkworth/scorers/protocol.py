"""The interface of a scorer. Everything but ``score`` has a default, so a new one is short.

class ExactMatch(Scorer):
    prompt = "{problem}\\n\\nEnd with a line of the form 'Answer: ...'."
    answer_format = "Answer: {answer}"

    def score(self, answer, problem):
        return answer in problem.answers
"""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from functools import cached_property
from numbers import Real

from msgspec.structs import replace

from thinkworth.errors import ThinkworthError
from thinkworth.records import Notice, Outcome, Problem, Verdict

FINAL_ANSWER = "\n**Final Answer**\n"
"""The heading with which reasoning models conclude a trace."""
_MAX_KEPT = 1_000
"""How many characters are kept of an answer that was read from a trace."""


class Scorer(ABC):
    """Reads answers, scores them, and knows how a model is asked for one."""

    prompt = "{problem}"
    """The user turn that asks a problem."""
    answer_format = "{answer}"
    """How an answer stands in a reply. By default the answer is the whole final text."""
    probe_lead_tokens = 0
    """How many of a probe's first tokens are only format, and so do not count for confidence."""
    version: str | None = None
    """Verdicts are cached until this changes. Without one, every command grades afresh."""
    _max_compared: int | None = None
    """The most groups under one key that an answer is compared with."""

    @cached_property
    def name(self) -> str:
        """What a run records as its scorer."""
        return f"{type(self).__module__}:{type(self).__qualname__}"

    @abstractmethod
    def score(self, answer: str, problem: Problem) -> float | None:
        """Return a score from 0 to 1, or ``None`` if the answer cannot be scored."""

    def read(self, text: str) -> str | None:
        """Return the last answer that the final text of a reply gives in ``answer_format``."""
        before, _, after = self.answer_format.partition("{answer}")
        if before:
            _, found, text = text.rpartition(before.rstrip() or before)
            if not found:
                return None
        if after:
            text, found, _ = text.partition(after)
            if not found:
                return None
        elif before:
            text = text.lstrip().partition("\n")[0]
        return text.strip() or None

    def same(self, a: str, b: str) -> bool:
        """Say whether two answers are the same. By default, only case and spacing may differ."""
        return _normalise(a) == _normalise(b)

    def group(self, answers: Sequence[str]) -> list[int]:
        """Number the answers from 0 in order of appearance, with one number for the same answer.

        An answer joins a group if it is the same as the group's first answer, so later answers
        never change an earlier one's number.
        """
        numbers: dict[str, int] = {}
        firsts: list[str] = []
        by_key: defaultdict[Hashable, list[int]] = defaultdict(list)
        for answer in dict.fromkeys(answers):
            keys = self._keys(answer)
            near = sorted({number for key in keys for number in by_key[key][: self._max_compared]})
            numbers[answer] = next((n for n in near if self.same(firsts[n], answer)), len(firsts))
            if numbers[answer] == len(firsts):
                firsts.append(answer)
                for key in keys:
                    by_key[key].append(numbers[answer])
        return [numbers[answer] for answer in answers]

    def _keys(self, answer: str) -> Sequence[Hashable]:
        """Return keys for an answer. Only answers that share a key are compared."""
        return [_normalise(answer) if type(self).same is Scorer.same else None]

    def gold_fault(self, problem: Problem) -> str | None:
        """Say why no answer can be scored against this problem's gold, if that is so."""
        return None

    def notices(self, verdicts: Iterable[Verdict]) -> list[Notice]:
        """Return what a report should say about these verdicts."""
        return []

    def grade(self, text: str, problem: Problem | None, *, cut: bool = False) -> Verdict:
        """Grade the final text of a reply. ``cut`` says that the token cap ended the reply."""
        return self.grade_answer(self.read(text), problem)

    def grade_answer(self, answer: str | None, problem: Problem | None) -> Verdict:
        """Grade an answer that has been read already, such as a probe's."""
        if not isinstance(answer, str | None):
            raise ThinkworthError(f"the scorer {self.name} read {answer!r}, but an answer is text")
        if not answer:
            return Verdict(Outcome.NO_ANSWER, None, "the scorer found no answer")
        if problem is None or not problem.answers:
            return unscored(answer)
        try:
            score = self.score(answer, problem)
        except Exception as error:
            raise ThinkworthError(
                f"the scorer {self.name} failed on problem {problem.id}: {error!r}"
            ) from error
        if score is None:
            return Verdict(Outcome.UNDECIDED, answer, "the scorer could not decide")
        # NumPy's booleans are not Real, but they do equal True or False.
        if not (0 <= score <= 1 if isinstance(score, Real) else score in (True, False)):
            raise ThinkworthError(
                f"the scorer {self.name} gave {score!r} on problem {problem.id}, but a score is a "
                "number from 0 to 1, or None"
            )
        if score == 1:
            return Verdict(Outcome.CORRECT, answer, "the scorer gave 1")
        return Verdict(Outcome.WRONG, answer, f"the scorer gave {float(score):g}", float(score))

    def grade_trace(self, text: str, problem: Problem | None, *, cut: bool = False) -> Verdict:
        """Grade a text that holds a trace, as the policies ``whole`` and ``lenient`` ask for."""
        verdict = self.grade(text, problem, cut=cut)
        # By default the answer is all of the text, and a run's traces do not fit in memory.
        if verdict.answer and len(verdict.answer) > _MAX_KEPT:
            return replace(verdict, answer=verdict.answer[-_MAX_KEPT:])
        return verdict

    @property
    def probe_cue(self) -> str:
        """The words that are added to a trace to make the model answer at once."""
        # A trailing space is left for the model, whose tokens begin with theirs.
        return FINAL_ANSWER + self.answer_format.partition("{answer}")[0].rstrip(" ")

    def probe_is_complete(self, output: str) -> bool:
        """Say whether what a model wrote after ``probe_cue`` already holds a whole answer."""
        return (self.answer_format.partition("{answer}")[2] or "\n") in output.lstrip()

    def read_probe(self, output: str) -> str | None:
        """Return the answer in what a model wrote after ``probe_cue``, up to any closer."""
        before, _, after = self.answer_format.partition("{answer}")
        answer, found, _ = output.lstrip().partition(after or "\n")
        return self.read(before + answer + found)

    def write_answer(self, answer: str) -> str:
        """Return a reply that gives this answer and nothing else."""
        return self.answer_format.replace("{answer}", answer)

    def write_conclusion(self, answer: str) -> str:
        """Return the words that conclude a trace with this answer, ahead of its closer."""
        return FINAL_ANSWER + self.write_answer(answer)

    def read_conclusion(self, trace: str) -> str | None:
        """Return the answer with which a finished trace concludes, if it states one."""
        _, found, conclusion = trace.rpartition(FINAL_ANSWER)
        return self.read(conclusion) if found else None


def _normalise(answer: str) -> str:
    return " ".join(answer.casefold().split())


def unscored(answer: str) -> Verdict:
    return Verdict(Outcome.UNDECIDED, answer, "there is no gold")
