"""Gather one model's stored samples and probes by problem, counting every copy once."""

import math
import random
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from statistics import fmean

from thinkworth.errors import ThinkworthError, option
from thinkworth.records import Ending, Graded, Key, Mode, Notice, ProbeKind, Problem, Series
from thinkworth.runs.folder import Run
from thinkworth.runs.probes import TraceProbes, read_probes
from thinkworth.thinking.transcript import estimate_tokens
from thinkworth.tuning.samples import Case, Sample


@dataclass
class Recordings:
    model: str
    cases: list[Case]
    runs: Sequence[Run]
    notices: list[Notice]

    @cached_property
    def modes(self) -> list[str]:
        return list(dict.fromkeys(mode for case in self.cases for mode in case.samples))

    @cached_property
    def traces(self) -> list[Sample]:
        return [sample for case in self.cases for sample in case.long]

    @cached_property
    def budgets(self) -> list[int]:
        """The token counts at which traces were probed, in rising order."""
        probes = (probe for sample in self.traces for probe in sample.probes or ())
        return sorted({probe.at for probe in probes if probe.kind is ProbeKind.BUDGET})

    @cached_property
    def has_confidence(self) -> bool:
        """Whether the probes at transitions, if the traces have any, say how sure they were."""
        probes = [place.probe for sample in self.traces for place in sample.transitions]
        if not probes:
            return any(run.manifest.spacing for run in self.runs)
        return any(probe and probe.confidence is not None for probe in probes)

    @cached_property
    def has_golds(self) -> bool:
        return all(case.problem.answers for case in self.cases if case.samples)

    @property
    def usual_baseline(self) -> str:
        """Long mode, or else the costliest."""
        return Mode.LONG.value if Mode.LONG in self.modes else self.modes_by_cost[0]

    @cached_property
    def modes_by_cost(self) -> list[str]:
        def tokens(mode: str) -> float:
            return fmean(one.tokens for case in self.cases for one in case.samples.get(mode, ()))

        return sorted(self.modes, key=tokens, reverse=True)

    def without(self, fingerprints: Iterable[str]) -> "Recordings":
        """Leave out the problems that a strategy was tuned on, since they would flatter it."""
        seen = set(fingerprints)
        unseen = [case for case in self.cases if case.fingerprint not in seen]
        if len(unseen) == len(self.cases):
            return self
        if not any(case.samples for case in unseen):
            raise ThinkworthError(
                "the strategy was tuned on every problem of this run, so its figures here would "
                "flatter it: use a run of other problems, or the cross-validated figures of tuning"
            )
        count = len(self.cases) - len(unseen)
        notice = Notice("seen_problems", f"left out {count} problems that a strategy was tuned on")
        return Recordings(self.model, unseen, self.runs, [*self.notices, notice])


def gather(runs: Sequence[Run], model: str) -> Recordings:
    found = [case for run in runs for case in _cases_of(run, model)]
    if not any(case.samples for case in found):
        raise _nothing_to_replay(runs, model)
    cases = _without_copies(found)
    write_ups = [s.tokens - s.thinking for c in cases for s in c.long if not s.cut]
    usual_write_up = fmean([size for size in write_ups if size >= 0] or [0])
    for case in cases:
        case.usual_write_up = usual_write_up
        for samples in case.samples.values():  # A file may list them by length, or by verdict.
            random.Random(case.fingerprint).shuffle(samples)
    notices = [notice for run in runs for notice in run.notices]
    return Recordings(model, cases, runs, [*notices, *_notices(cases, len(found) - len(cases))])


def plain_rows(run: Run, model: str) -> list[Series]:
    """Return a model's rows of plain modes. A strategy's own rows cannot be replayed."""
    strategies = run.manifest.generation.strategies if run.manifest.generation else {}
    return [
        series
        for series in run.series
        if series.model == model and not series.switched and series.mode not in strategies
    ]


def _cases_of(run: Run, model: str) -> Iterator[Case]:
    probed = read_probes(run.path, lambda key: key.model == model)
    cases: dict[tuple[str, str], Case] = {}
    taken: set[Key] = set()  # Rows of one run may share samples.
    for series in plain_rows(run, model):
        for name, problem in series.problems.items():
            stored, missing = series.samples.get(name, []), series.gaps.get(name, 0)
            if not (stored or missing):
                continue
            case = cases.setdefault((series.task, name), Case(series.task, problem, run.scorer))
            for graded in stored:
                if graded.tokens is None:
                    missing += 1
                elif graded.key not in taken:
                    taken.add(graded.key)
                    sample = _sample(run, series, graded, probed.get(graded.key))
                    case.samples.setdefault(series.mode, []).append(sample)
            case.missing[series.mode] = max(missing, case.missing.get(series.mode, 0))
        # A missing sample whose problem is unknown counts as a problem of its own.
        for number in range(series.missing - sum(series.gaps.values())):
            unknown = Problem(f"missing {series.mode} {number}", "", None)
            yield Case(series.task, unknown, run.scorer, missing={series.mode: 1})
    yield from cases.values()


def _sample(run: Run, series: Series, graded: Graded, probed: TraceProbes | None) -> Sample:
    problem, verdict = series.problems[graded.key.problem], graded.verdict(series.policy)
    tokens, unclosed = graded.tokens or 0, graded.ending is Ending.INSIDE
    if graded.reasoning_tokens is not None:
        thinking: float = min(graded.reasoning_tokens, tokens)
    elif unclosed:
        thinking = tokens
    else:
        thinking = 0 if graded.thought is False else math.nan
    is_settled = verdict.correct if problem.answers else verdict.answer is not None
    prompt_tokens = graded.prompt_tokens or estimate_tokens(len(problem.text))
    return Sample(
        key=graded.key,
        read=partial(run.reply, graded),
        answer=verdict.answer,
        tokens=tokens,
        thinking=thinking,
        score=verdict.score if problem.answers else math.nan,
        prompt_tokens=prompt_tokens,
        cached_tokens=graded.cached_tokens or 0,
        cut=not is_settled and (unclosed or bool(graded.cut)),
        has_text=graded.has_text,
        may_loop=graded.looped is not False,
        answer_is_known=graded.whole is not None,
        probes=probed.in_order() if probed and probed.is_complete(graded) else None,
        write_ups=probed.write_ups if probed else (),
    )


def _without_copies(cases: Iterable[Case]) -> list[Case]:
    """Join the cases that have the same text and gold, whatever their run, task or id."""
    by_text: defaultdict[str, list[Case]] = defaultdict(list)
    distinct = []
    for case in cases:
        alike = by_text[case.fingerprint]
        if first := next((other for other in alike if _same_gold(other, case)), None):
            _absorb(first, case)
        else:
            alike.append(case)
            distinct.append(case)
    return distinct


def _same_gold(a: Case, b: Case) -> bool:
    first, second = a.problem.answers, b.problem.answers
    return not (first and second) or a.same(first[0], second[0])


def _absorb(case: Case, copy: Case) -> None:
    """Add a copy's samples, except those that the case has: one seed gives one reply every time.

    Equal replies of a single source, as greedy decoding gives them, stay separate samples.
    """
    for mode, samples in copy.samples.items():
        known = case.samples.setdefault(mode, [])
        unmatched = list(known)
        for sample in samples:
            twin = next((other for other in unmatched if _same_reply(other, sample)), None)
            if twin is None:
                known.append(sample)
                continue
            unmatched.remove(twin)
            if twin.probes is None:
                twin.probes, twin.write_ups = sample.probes, sample.write_ups
    case.missing = dict(Counter(case.missing) | Counter(copy.missing))


def _same_reply(a: Sample, b: Sample) -> bool:
    if (a.tokens, a.answer) != (b.tokens, b.answer):
        return False
    first, second = a.read(), b.read()
    return (first.text, first.reasoning) == (second.text, second.reasoning)


def _notices(cases: Sequence[Case], copies: int) -> Iterator[Notice]:
    if copies:
        yield Notice("copied_problems", f"{copies} problems are copies of others, and count once")
    if missing := sum(sum(case.missing.values()) for case in cases):
        yield Notice(
            "missing_samples",
            f"{missing} samples are missing or have no token count: the figures leave them out, "
            "and a promise counts each as a loss. The command that made the run completes it",
        )
    first_probes = (sample.probes[0] for case in cases for sample in case.long if sample.probes)
    if any(probe.tokens is None and not probe.failed for probe in first_probes):
        yield Notice(
            "uncounted_probes", "the probes have no token counts, so they are taken to cost nothing"
        )


def _nothing_to_replay(runs: Sequence[Run], model: str) -> ThinkworthError:
    if any(series.samples for run in runs for series in plain_rows(run, model)):
        return ThinkworthError(
            "the replies have no token counts: repeat `thinkworth score` or `thinkworth run` with "
            f"{option('tokenizer')} and another {option('out')}"
        )
    return ThinkworthError(
        f"the run holds no replies of a plain mode: repeat `thinkworth run` with {option('mode')}"
    )
