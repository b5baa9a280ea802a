"""Find the catalogue's problem for a reply that came without its gold."""

import logging
import re
from collections import Counter, defaultdict

from thinkworth.files.row import RowError
from thinkworth.importers.imported import Imported
from thinkworth.records import Problem, squeeze
from thinkworth.tasks.choices import without_options
from thinkworth.tasks.problems import Dataset

log = logging.getLogger(__name__)

# Every copy of these has one order. The AIME sets, for one, do not.
_FIXED_ORDER = ("gsm8k", "math500")
_ANCHOR = 12


class GoldIndex:
    def __init__(self, name: str, dataset: Dataset, *, is_file: bool) -> None:
        problems, self._shuffled = dataset.problems, dataset.shuffle_seed is not None
        self._name, self._is_file = name, is_file
        self._by_id = {problem.id: problem for problem in problems}
        self._by_text = {squeeze(problem.text): problem for problem in problems}
        if not self._shuffled:
            stems = Counter(squeeze(without_options(problem.text)) for problem in problems)
            for problem in problems:
                if stems[stem := squeeze(without_options(problem.text))] == 1:
                    self._by_text.setdefault(stem, problem)
        self._by_end: defaultdict[str, list[str]] = defaultdict(list)
        for text in self._by_text:
            self._by_end[text[-_ANCHOR:]].append(text)

    def find(self, reply: Imported, lowest_id: float) -> Problem:
        text = squeeze(reply.problem)
        if text and (problem := self._by_text.get(text) or self._within(text)):
            return problem
        if self._shuffled:
            raise RowError(f"no gold, and the options of {self._name} have no fixed letters")
        if text:
            raise RowError(f"no gold, and its problem is not in {self._name}")
        if reply.id is None:
            raise RowError(f"no gold, and no problem text or id to find one in {self._name} by")
        number = position(reply.id)
        if self._is_file and number is None and reply.id in self._by_id:
            return self._by_id[reply.id]
        if not (self._is_file or self._name in _FIXED_ORDER):
            raise RowError(f"no gold or problem text, and copies of {self._name} differ in order")
        if "0" in self._by_id and lowest_id > 0 and number is not None:
            if lowest_id == 1:
                raise RowError("no gold or problem text, and the ids may count from 0 or from 1")
            log.warning("the ids are taken as positions in %s, counted from 0", self._name)
        if problem := self._by_id.get(reply.id) or self._by_id.get(str(number)):
            return problem
        raise RowError(f"no gold, and {self._name} has no problem with the id {reply.id}")

    def _within(self, prompt: str) -> Problem | None:
        """The problem that a prompt holds. After few-shot examples, that is the last one."""
        for end in range(len(prompt), _ANCHOR - 1, -1):
            candidates = self._by_end.get(prompt[end - _ANCHOR : end], ())
            if held := [text for text in candidates if prompt.endswith(text, 0, end)]:
                return self._by_text[max(held, key=len)]
        return None


def position(identity: str) -> int | None:
    """The number in ``17``, ``gsm8k-17`` or ``request_17``."""
    match = re.fullmatch(r"(?:[A-Za-z][A-Za-z0-9]*[-_/:])?(\d{1,9})", identity)
    return int(match[1]) if match else None
