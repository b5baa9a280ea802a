"""The problems that a page holds, each with all its replies, whole."""

import random
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import zip_longest
from typing import Any, NamedTuple

from msgspec import Struct

from thinkworth.grading.verdict import grade_answer
from thinkworth.records import Ending, Gold, Key, Outcome, Probe, Problem, Series, fingerprint
from thinkworth.report.page import prose
from thinkworth.report.page.packing import as_json, pack
from thinkworth.report.samples import Sample
from thinkworth.report.text import printable
from thinkworth.runs.folder import Run
from thinkworth.runs.probes import Probed, read_probes
from thinkworth.tasks.catalogue import recognised

MAX_LISTED_BYTES = 3_000_000
"""Of the list, unpacked, which the viewer reads as it opens."""
MISFITS_TRIED = 20

_MARKUP_BYTES = 80


class Listed(Struct):
    """What searching and filtering need of a problem."""

    task: str
    id: str
    link: str
    """Its id, with a number if another problem of the task has the same."""
    other_ids: list[str]
    text: str
    gold: str
    samples: list[tuple[int, Outcome, str]]
    """Each one's row, outcome and flags: c for cut, t for trace only, d if its source differs."""


class Contents(NamedTuple):
    listed: list[Listed]
    packed: list[str]
    """For each listed problem, its replies."""
    problems: int
    samples: int
    """These two count those that were left out too."""


def contents(samples: Iterable[Sample], rows: Sequence[Series], room: int) -> Contents:
    """As many problems as fit in ``room`` bytes."""
    groups, numbers = _by_problem(samples), {id(series): at for at, series in enumerate(rows)}
    links, writer = _links(groups), _ReplyWriter()
    kept: dict[int, tuple[Listed, str]] = {}
    listed_room, misfits = MAX_LISTED_BYTES, 0
    for at in _fair_order(groups):
        listed = _listed(groups[at], links[at], numbers)
        packed, listed_size = writer.packed(groups[at]), len(as_json(listed))
        size = len(packed) + listed_size * 4 // 3 + _MARKUP_BYTES
        if size <= room and listed_size <= listed_room:
            kept[at], room, listed_room = (listed, packed), room - size, listed_room - listed_size
        elif (misfits := misfits + 1) >= MISFITS_TRIED:
            break
    chosen = [kept[at] for at in sorted(kept)]
    return Contents(
        [listed for listed, _ in chosen],
        [packed for _, packed in chosen],
        len(groups),
        sum(map(len, groups)),
    )


def _by_problem(samples: Iterable[Sample]) -> list[list[Sample]]:
    """Joined across runs by text, since tools number problems differently."""
    marks: dict[tuple[int, str, str], tuple[str, str, int]] = {}
    repeats: Counter[tuple[int, str, str]] = Counter()
    groups: defaultdict[tuple[str, str, int], list[Sample]] = defaultdict(list)
    for sample in samples:
        problem = sample.problem
        if (place := (id(sample.run), sample.series.task, problem.id)) not in marks:
            task = recognised(sample.series.task)
            mark = fingerprint(problem.text or f"{problem.id} {problem.gold.answers}")
            repeats[id(sample.run), task, mark] += 1
            marks[place] = task, mark, repeats[id(sample.run), task, mark]
        groups[marks[place]].append(sample)
    tasks = list(dict.fromkeys(task for task, _, _ in groups))
    return [groups[key] for key in sorted(groups, key=lambda key: tasks.index(key[0]))]


def _links(groups: list[list[Sample]]) -> list[str]:
    seen: Counter[tuple[str, str]] = Counter()
    links = []
    for first, *_ in groups:
        seen[place := (recognised(first.series.task), first.problem.id)] += 1
        links.append(first.problem.id + (f"~{seen[place]}" if seen[place] > 1 else ""))
    return links


def _fair_order(groups: list[list[Sample]]) -> list[int]:
    """One of each task and mix of outcomes in turn, so that rare outcomes are not crowded out."""
    kinds = defaultdict(list)
    for at, group in enumerate(groups):
        outcomes = frozenset((sample.verdict.outcome, sample.trace_only) for sample in group)
        kinds[group[0].series.task, outcomes].append(at)
    generator = random.Random(0)
    drawn = [generator.sample(kind, len(kind)) for kind in kinds.values()]
    return [at for turn in zip_longest(*drawn) for at in turn if at is not None]


def _listed(group: list[Sample], link: str, numbers: dict[int, int]) -> Listed:
    def flags(sample: Sample) -> str:
        return "c" * bool(sample.graded.cut) + "t" * sample.trace_only + "d" * sample.differs

    problem = group[0].problem
    return Listed(
        task=printable(recognised(group[0].series.task)),
        id=printable(problem.id),
        link=printable(link),
        other_ids=sorted({printable(s.problem.id) for s in group if s.problem.id != problem.id}),
        text=printable(problem.text),
        gold=printable(" or ".join(problem.gold.answers)),
        samples=[(numbers[id(s.series)], s.verdict.outcome, flags(s)) for s in group],
    )


class _ReplyWriter:
    def __init__(self) -> None:
        self._probes: dict[Run, dict[Key, Probed]] = {}

    def packed(self, group: list[Sample]) -> str:
        problem = group[0].problem
        golds = [*map(prose.answer, problem.gold.answers)]
        replies = [self._reply(sample, problem) for sample in group]
        topics = {"subject": problem.subject, "level": problem.level}
        facts = [f"{name}: {printable(value)}" for name, value in topics.items() if value]
        whole = {"text": prose.blocks(problem.text), "golds": golds, "facts": facts}
        return pack(as_json(whole | {"replies": replies}))

    def _reply(self, sample: Sample, shown: Problem) -> dict[str, Any]:
        graded, verdict, held, own = sample.graded, sample.verdict, sample.held, sample.problem
        trace, final = sample.texts()
        if graded.ending is Ending.UNTAGGED and verdict.outcome is Outcome.UNFINISHED:
            trace, final = f"{trace}{final}", ""  # the policy takes all of it for a trace
        fields = {
            "sample": graded.key.sample,
            "mode": printable(graded.key.mode),
            "tokens": graded.tokens,
            "thinking": graded.reasoning_tokens if final else graded.tokens,
            "seconds": graded.seconds,
            "forced": graded.forced or None,
            "source": graded.source_correct if sample.differs else None,
            "id": printable(own.id) if own.id != shown.id else None,
            "golds": [*map(prose.answer, own.gold.answers)]
            if own.gold.answers != shown.gold.answers
            else None,
            "answer": verdict.answer and prose.answer(verdict.answer),
            "reason": printable(verdict.reason),
            "held": held and (prose.answer(held.answer or ""), held.correct),
            "trace": prose.blocks(trace),
            "final": prose.blocks(final),
            "probes": [self._probe(probe, own.gold) for probe in self._probes_of(sample)],
        }
        return {name: value for name, value in fields.items() if value is not None}

    def _probes_of(self, sample: Sample) -> list[Probe]:
        if sample.run not in self._probes:
            self._probes[sample.run] = read_probes(sample.run.path)
        probed = self._probes[sample.run].get(sample.graded.key)
        return probed.in_order() if probed else []

    def _probe(self, probe: Probe, gold: Gold) -> tuple[object, ...]:
        answer = probe.answer and printable(probe.answer)
        return probe.kind, probe.at, answer, _is_right(probe.answer, gold), probe.confidence


@lru_cache(maxsize=256)
def _is_right(answer: str | None, gold: Gold) -> bool:
    return grade_answer(answer, gold, "a probe").correct
