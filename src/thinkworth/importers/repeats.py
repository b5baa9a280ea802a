"""Tell a reply that is given again from another sample that happens to read the same."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from thinkworth.importers.imported import Imported
from thinkworth.records import Key, Reply, squeeze

# Two samples this long do not agree to the letter by chance.
_NO_COINCIDENCE_FROM = 200

ReportRow = tuple[str | None, str | None, str | None]
"""A row of the report: its model, task and mode."""


class Glance(NamedTuple):
    """What is remembered of a reply between the two passes over its file."""

    number: int
    place: str
    reply: Imported
    """Only its model, mode and problem, and whether it failed; a problem's samples share it."""
    sample: int | None
    row_digest: int | None
    digest: int
    is_long: bool


def digest(reply: Imported | Reply) -> int:
    if isinstance(reply, Imported):
        verdict, tokens = reply.verdict, reply.tokens
    else:
        verdict = reply.source_correct
        tokens = reply.tokens if reply.token_source == "source" else None
    return hash((reply.text, reply.reasoning, reply.extracted_answer, tokens, verdict))


def is_long(reply: Imported) -> bool:
    return len(reply.text or "") + len(reply.reasoning or "") >= _NO_COINCIDENCE_FROM


def repeated_rows(glances: Sequence[Glance]) -> set[int]:
    """The replies of rows that are repeated whole, id and all, and have no sample number.

    They stay where they make up an equal number of samples for every problem.
    """
    rows: defaultdict[ReportRow, defaultdict[object, Counter[object]]] = defaultdict(
        lambda: defaultdict(Counter)
    )
    repeated: defaultdict[ReportRow, set[int]] = defaultdict(set)
    for glance in glances:
        reply = glance.reply
        row, mark = (reply.model, reply.task, reply.mode), glance.row_digest
        marks = rows[row][reply.id or reply.problem]
        if mark is not None and marks[mark]:
            repeated[row].add(glance.number)
        marks[("unique", glance.number) if mark is None else mark] += 1

    def are_samples(problems: Iterable[Counter[object]]) -> bool:
        counts = [[*marks.values()] for marks in problems]
        times = math.gcd(*(count for each in counts for count in each))
        return len(set(map(sum, counts))) == 1 == times

    return {n for row in repeated if not are_samples(rows[row].values()) for n in repeated[row]}


def retried(glances: Sequence[Glance]) -> set[int]:
    """The failures of numbered samples that the file also holds a reply for."""
    failed: defaultdict[object, set[int]] = defaultdict(set)
    answered = set()
    for glance in glances:
        reply = glance.reply
        if glance.sample is not None and (problem := reply.id or reply.problem):
            sample = reply.model, reply.task, reply.mode, problem, glance.sample
            if reply.failure:
                failed[sample].add(glance.number)
            else:
                answered.add(sample)
    return {number for sample in answered.intersection(failed) for number in failed[sample]}


def first_ids(glances: Sequence[Glance]) -> dict[tuple[str | None, str], str]:
    """By task and id, the problem's first id, where a file lists its problems once for each sample.

    A benchmark that merely holds a few problems twice keeps them apart, as its authors count them.
    """
    ids: defaultdict[str | None, dict[str, dict[str, object]]] = defaultdict(dict)
    distinct = dict.fromkeys(
        (g.reply.task, g.reply.problem, g.reply.id, g.reply.gold) for g in glances
    )
    for task, text, name, gold in distinct:
        if text and name is not None and gold:
            ids[task].setdefault(squeeze(text), {})[name] = gold.answers
    first: dict[tuple[str | None, str], str] = {}
    for task, by_text in ids.items():
        copied = [names for names in by_text.values() if len(names) > 1]
        one_gold = all(len(set(names.values())) == 1 for names in copied)
        # Ids that come with several texts, as under several prompts, do not count samples.
        one_text = sum(map(len, by_text.values())) == len(set().union(*by_text.values()))
        if one_gold and one_text and len(by_text) > 1 and 2 * len(copied) > len(by_text):
            first |= {(task, name): next(iter(names)) for names in copied for name in names}
    return first


def already_stored(
    arrivals: Mapping[Key, Sequence[Glance]], stored: Mapping[Key, Mapping[int, int]]
) -> set[int] | None:
    """Which of a file's replies for one row of the report were imported before.

    Both mappings are by problem; ``stored`` gives the digest of each sample. The result is ``None``
    where the file holds independent samples, of which some may read the same as earlier ones.
    """
    repeats: set[int] = set()
    shared = nested = surely = 0
    unmatched: set[int] = set()  # sample numbers whose reply the file lacks for some problem
    matched: set[int] = set()
    for problem, glances in arrivals.items():
        earlier = stored.get(problem, {})
        due = [g for g in glances if earlier and g.sample in (None, *earlier)]
        replies = [g for g in due if not g.reply.failure]
        left, again = Counter(earlier.values()), []
        for glance in replies:
            if left[glance.digest]:
                left[glance.digest] -= 1
                again.append(glance)
        # What failed in this file may have succeeded in an earlier one.
        answered = [g for g in due if g.reply.failure][: left.total()]
        repeats.update(glance.number for glance in again + answered)
        if replies:
            shared += 1
            nested += len(again) == min(len(replies), len(earlier))
            surely += any(glance.is_long for glance in again)
            given = {glance.digest for glance in replies}
            for number, content in earlier.items():
                (matched if content in given else unmatched).add(number)
    is_copy = nested == shared and (matched - unmatched or not shared)
    return repeats if is_copy or 2 * surely > shared else None
