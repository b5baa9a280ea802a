"""Choose the problems that a page holds, and list them for its search."""

import random
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import zip_longest
from typing import NamedTuple

import msgspec
from msgspec import Struct

from thinkworth.records import Series
from thinkworth.report.page.replies import ReplyPacker, Stops
from thinkworth.report.samples import Sample, outcome_name
from thinkworth.report.text import printable
from thinkworth.tasks.catalogue import recognised, title

MAX_LIST_BYTES = 3_000_000
"""The viewer unpacks the whole list as it opens, so this bounds the time that it takes."""
MAX_SKIPPED = 20
"""After this many problems that do not fit, the page is taken to be full."""

_MARKUP_BYTES = 80
"""The size of the element that holds a problem's replies."""


class ListedSample(Struct, omit_defaults=True):
    row: int
    outcome: str
    flags: list[str] = []
    """The names of the checkboxes in page.html that it passes."""


class ListedProblem(Struct):
    """What searching and filtering need of a problem."""

    task: str
    task_title: str
    id: str
    link: str
    """Its id, with a number if another problem of the task has the same one."""
    other_ids: list[str]
    text: str
    gold: str
    samples: list[ListedSample]


class PageProblems(NamedTuple):
    listed: list[ListedProblem]
    packed: list[str]
    """For each listed problem, its replies."""
    left_out: int
    replies_left_out: int


def fit_problems(
    samples: Iterable[Sample], rows: Sequence[Series], stops: Stops, room: int
) -> PageProblems:
    """Return as many problems as fit in ``room`` bytes, each with all its replies."""
    groups, packer = _by_problem(samples), ReplyPacker(stops)
    row_numbers = {id(series): number for number, series in enumerate(rows)}
    listed = [
        _listed(group, link, row_numbers, stops)
        for group, link in zip(groups, _links(groups), strict=True)
    ]
    packed: dict[int, str] = {}
    list_room, skipped = MAX_LIST_BYTES, 0
    for at in _fair_order(listed):
        replies, list_size = packer.pack(groups[at]), len(msgspec.json.encode(listed[at]))
        size = len(replies) + list_size * 4 // 3 + _MARKUP_BYTES  # The list becomes base64.
        if size <= room and list_size <= list_room:
            packed[at], room, list_room = replies, room - size, list_room - list_size
        elif (skipped := skipped + 1) >= MAX_SKIPPED:
            break
    kept = sorted(packed)
    left_out = [group for at, group in enumerate(groups) if at not in packed]
    counts = len(left_out), sum(map(len, left_out))
    return PageProblems([listed[at] for at in kept], [packed[at] for at in kept], *counts)


def _by_problem(samples: Iterable[Sample]) -> list[list[Sample]]:
    """Join the runs' problems by their text, since tools number problems differently."""
    identities: dict[object, tuple[str, str, int]] = {}
    copies: Counter[object] = Counter()
    groups: defaultdict[tuple[str, str, int], list[Sample]] = defaultdict(list)
    for sample in samples:
        place = (sample.run, sample.series.task, sample.problem.id)
        if place not in identities:
            task = recognised(sample.series.task)
            content = sample.problem.fingerprint or f"{sample.problem.id} {sample.problem.answers}"
            copies[sample.run, task, content] += 1  # A run's copies of a problem stay apart.
            identities[place] = task, content, copies[sample.run, task, content]
        groups[identities[place]].append(sample)
    tasks = list(dict.fromkeys(task for task, _, _ in groups))
    return [groups[key] for key in sorted(groups, key=lambda key: tasks.index(key[0]))]


def _links(groups: list[list[Sample]]) -> list[str]:
    seen: Counter[tuple[str, str]] = Counter()
    links = []
    for first, *_ in groups:
        seen[place := (recognised(first.series.task), first.problem.id)] += 1
        links.append(first.problem.id + (f"~{seen[place]}" if seen[place] > 1 else ""))
    return links


def _fair_order(problems: list[ListedProblem]) -> list[int]:
    """Take one of each task and mix of outcomes in turn, so that rare ones are not crowded out."""
    kinds = defaultdict(list)
    for at, problem in enumerate(problems):
        mix = frozenset((sample.outcome, *sample.flags) for sample in problem.samples)
        kinds[problem.task, mix].append(at)
    generator = random.Random(0)
    shuffled = [generator.sample(kind, len(kind)) for kind in kinds.values()]
    return [at for turn in zip_longest(*shuffled) for at in turn if at is not None]


def _listed(group: list[Sample], link: str, rows: dict[int, int], stops: Stops) -> ListedProblem:
    def listed_sample(sample: Sample) -> ListedSample:
        stop = stops.get((sample.run, sample.graded.key))
        flags = {
            "cut": sample.graded.cut,
            "trace_only": sample.trace_only,
            "differs": sample.differs,
            "judged": sample.verdict.judged,
            "changed": stop and stop.changed,
        }
        outcome = outcome_name(sample.verdict, sample.problem)
        return ListedSample(rows[id(sample.series)], outcome, [f for f in flags if flags[f]])

    problem, task = group[0].problem, recognised(group[0].series.task)
    return ListedProblem(
        task=printable(task),
        task_title=printable(title(task)),
        id=printable(problem.id),
        link=printable(link),
        other_ids=sorted({printable(s.problem.id) for s in group if s.problem.id != problem.id}),
        text=printable(problem.text),
        gold=printable(" or ".join(problem.answers)),
        samples=[*map(listed_sample, group)],
    )
