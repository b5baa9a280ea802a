"""Give each imported reply a key, without merging what differs or counting one reply twice."""

import contextlib
from collections import Counter, defaultdict
from pathlib import Path

import msgspec
from msgspec.structs import replace

from thinkworth.files.row import RowError
from thinkworth.grading.verdict import same_answer
from thinkworth.importers.imported import Imported
from thinkworth.importers.repeats import digest
from thinkworth.records import Gold, Key, Problem, Reply, fingerprint, squeeze
from thinkworth.runs.folder import REPLIES, read_failures

NO_GOLD = Gold(("",))


class Keys:
    def __init__(self, problems: dict[str, dict[str, Problem]], folder: Path) -> None:
        self._problems = problems
        self.stored: defaultdict[Key, dict[int, int]] = defaultdict(dict)
        """For a key with the sample 0, the digest of each sample's reply."""
        self.failed = set(read_failures(folder))
        self.renamed: list[str] = []
        """Where an id came again with another problem's text."""
        self._varying: set[str] = set()
        """Columns that differ between a problem's replies, and so are not the problem's."""
        with (folder / REPLIES).open("rb") as file:
            for line in file:
                with contextlib.suppress(msgspec.DecodeError, UnicodeError):
                    reply = msgspec.json.decode(line, type=Reply)
                    self.stored[reply.key._replace(sample=0)][reply.sample] = digest(reply)
        self.next_file()

    def next_file(self) -> None:
        """Files of different seeds each number their samples from 0."""
        self._next: Counter[Key] = Counter()
        self._in_file: dict[tuple[Key, str | None], tuple[int, str]] = {}
        self._failed_in_file: set[Key] = set()

    def problem(self, task: str, problem: Problem, place: str) -> str:
        """Store a problem, and return the id that it has in the run."""
        stored = self._problems.setdefault(task, {})
        known = stored.setdefault(problem.id, problem)
        if known == problem or (problem.gold == NO_GOLD and not problem.text):
            return problem.id
        if known.gold == NO_GOLD and not known.text:  # so far, only its id was known
            stored[problem.id] = problem
            return problem.id
        reworded = known.text and problem.text and known.text != problem.text
        if reworded and squeeze(known.text) != squeeze(problem.text):
            own = f"{problem.id}-{fingerprint(problem.text)[:6]}"
            if own not in stored:
                self.renamed.append(f"{place}: the id {problem.id} is repeated, now as {own}")
            return self.problem(task, replace(problem, id=own), place)
        was, now = known.gold.answers[0], problem.gold.answers[0]
        if was and now and was != now and not same_answer(was, now):
            raise RowError(f"the id {problem.id} is repeated with the gold {now!r}, after {was!r}")
        self._varying.update(n for n, v in known.columns.items() if problem.columns.get(n, v) != v)
        stored[problem.id] = replace(
            known,
            text=known.text or problem.text,
            gold=known.gold if was else problem.gold,
            columns=problem.columns | known.columns,
        )
        return problem.id

    def drop_varying_columns(self) -> None:
        for stored in self._problems.values() if self._varying else ():
            for name, problem in stored.items():
                kept = {n: v for n, v in problem.columns.items() if n not in self._varying}
                stored[name] = replace(problem, columns=kept)

    def key(self, group: Key, reply: Imported, place: str, *, fills: bool) -> Key | None:
        """``None`` for a reply that the file has already given.

        With ``fills``, a reply may take the place of one that an earlier file lacked.
        """
        key, content = group._replace(sample=reply.sample or 0), digest(reply)
        if reply.sample is not None:
            first, first_place = self._in_file.setdefault((key, reply.id), (content, place))
            if first != content:
                raise RowError(
                    f"the id {key.problem} and sample {key.sample} are repeated from {first_place}"
                )
            if first_place != place:
                return None
        stored, failed = self.stored[group], self._failed_in_file if fills else self.failed
        while key.sample in stored or key in failed:
            key = key._replace(sample=self._next[group])
            self._next[group] += 1
        if reply.failure:
            self._failed_in_file.add(key)
        else:
            stored[key.sample] = content
        return key
