"""Find a benchmark's problem for one that came without its gold."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable

from thinkworth.files.row import RowError, Warn
from thinkworth.records import Problem, squeeze
from thinkworth.tasks.choices import without_options
from thinkworth.tasks.problems import Dataset

# Every copy of these benchmarks has the same order. The AIME sets, for example, do not.
_FIXED_ORDER = ("gsm8k", "math500")
_END_LENGTH = 12


class GoldIndex:
    """Looks problems up by their text, also inside a prompt, or else by their id."""

    def __init__(self, name: str, dataset: Dataset, *, is_file: bool) -> None:
        problems, self._shuffled = dataset.problems, dataset.shuffle_seed is not None
        self.name, self._is_file = name, is_file
        self._by_id = {problem.id: problem for problem in problems}
        self._by_fingerprint = {problem.fingerprint: problem for problem in problems}
        texts = [(squeeze(problem.text), problem) for problem in problems]
        if not self._shuffled:
            texts += [(squeeze(without_options(problem.text)), problem) for problem in problems]
        # A text that several problems share, such as a conversation's last turn, finds none.
        owners = Counter(text for text, _ in {(text, p.fingerprint) for text, p in texts})
        self._by_text = {text: problem for text, problem in texts if owners[text] == 1}
        self._by_end: defaultdict[str, list[str]] = defaultdict(list)
        for text in self._by_text:
            self._by_end[text[-_END_LENGTH:]].append(text)

    def find(self, wanted: Problem, lowest_id: int | None, warn: Warn) -> Problem:
        """``lowest_id`` is the lowest number in all the wanted ids, and hints where they start."""
        if text := squeeze(wanted.text):
            same_id = self._by_id.get(wanted.id)
            if same_id and same_id.fingerprint in (wanted.fingerprint, None):
                return same_id
            found = self._by_fingerprint.get(wanted.fingerprint) or self._by_text.get(text)
            if found := found or self._within(text):
                return found
        if self._shuffled:
            raise RowError(f"no gold, and the options of {self.name} have no fixed letters")
        if text:
            raise RowError(f"no gold, and its problem is not in {self.name}")
        if not wanted.id or wanted.anonymous:
            raise RowError(f"no gold, and no problem text or id to find one in {self.name} by")
        return self._find_by_id(wanted.id, lowest_id, warn)

    def _find_by_id(self, name: str, lowest_id: int | None, warn: Warn) -> Problem:
        number = _position(name)
        if self._is_file and name != str(number) and name in self._by_id:
            return self._by_id[name]
        if not (self._is_file or self.name in _FIXED_ORDER):
            raise RowError(f"no gold or problem text, and copies of {self.name} differ in order")
        if "0" in self._by_id and lowest_id and number is not None:
            if lowest_id == 1:
                raise RowError("no gold or problem text, and the ids may count from 0 or from 1")
            message = f"the ids are taken as positions in {self.name}, counted from 0"
            warn("ids_as_positions", message)
        if problem := self._by_id.get(name) or self._by_id.get(str(number)):
            return problem
        raise RowError(f"no gold, and {self.name} has no problem with the id {name}")

    def _within(self, prompt: str) -> Problem | None:
        """Return the problem that a prompt holds. After few-shot examples, that is the last one."""
        for end in range(len(prompt), _END_LENGTH - 1, -1):
            candidates = self._by_end.get(prompt[end - _END_LENGTH : end], ())
            if held := [text for text in candidates if prompt.endswith(text, 0, end)]:
                return self._by_text[max(held, key=len)]
        return None


def lowest_id(problems: Iterable[Problem]) -> int | None:
    numbers = (_position(problem.id) for problem in problems)
    return min((number for number in numbers if number is not None), default=None)


def _position(name: str) -> int | None:
    """Return the number in an id such as ``17``, ``gsm8k-17`` or ``request_17``."""
    match = re.fullmatch(r"(?:[A-Za-z][A-Za-z0-9]*[-_/:])?(\d{1,9})", name)
    return int(match[1]) if match else None
