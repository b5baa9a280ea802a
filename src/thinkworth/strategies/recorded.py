"""One model's stored samples and probes, by problem: all that replay and tuning work from."""

import random
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from statistics import fmean
from typing import NamedTuple

from thinkworth.analysis.votes import group_answers
from thinkworth.grading.verdict import grade_answer
from thinkworth.records import (
    Ending,
    Graded,
    Mode,
    Policy,
    Probe,
    ProbeKind,
    Problem,
    ThinkworthError,
    fingerprint,
)
from thinkworth.runs.folder import Run
from thinkworth.runs.probes import read_probes
from thinkworth.strategies.early_exit import concluding_box
from thinkworth.thinking.trace import split


class Stored(NamedTuple):
    """A sample, scored by its run's policy."""

    graded: Graded
    correct: bool
    answer: str | None
    tokens: int
    thinking: float
    """The tokens of its trace; NaN if they are unknown."""
    probes: list[Probe] | None
    """In order, if all of its trace was probed."""
    run: Run

    def concluding_probe(self) -> Probe | None:
        """The box on which a finished trace ends, as a probe that costs nothing."""
        if self.graded.ending is not Ending.OUTSIDE or not self.thinking > 0:
            return None
        answer = concluding_box(split(self.run.reply(self.graded)).trace)
        return Probe(ProbeKind.BUDGET, int(self.thinking), answer, 0) if answer else None


@dataclass
class Case:
    """A problem, with its samples by mode."""

    task: str
    problem: Problem
    samples: dict[str, list[Stored]] = field(default_factory=dict)
    _verdicts: dict[str | None, bool] = field(default_factory=dict)

    @cached_property
    def mark(self) -> str:
        """What tells it from other problems, in any run."""
        return fingerprint(self.problem.text or f"{self.task} {self.problem.id}")

    @property
    def long(self) -> list[Stored]:
        return self.samples.get(Mode.LONG, [])

    @cached_property
    def answers(self) -> dict[str | None, int | None]:
        """The same number for answers of the same value."""
        given = (sample.answer for group in self.samples.values() for sample in group)
        spelled = [answer for answer in dict.fromkeys(given) if answer is not None]
        return {None: None, **dict(zip(spelled, group_answers(spelled), strict=True))}

    def is_right(self, answer: str | None) -> bool:
        if answer not in self._verdicts:
            self._verdicts[answer] = grade_answer(answer, self.problem.gold, "a probe").correct
        return self._verdicts[answer]


@dataclass
class Recorded:
    model: str
    cases: list[Case]
    runs: Sequence[Run]
    notes: list[str]

    @cached_property
    def modes(self) -> list[str]:
        return list(dict.fromkeys(mode for case in self.cases for mode in case.samples))

    @cached_property
    def marks(self) -> list[int]:
        """The token counts at which traces were probed."""
        return sorted({probe.at for probe in self._probes() if probe.kind is ProbeKind.BUDGET})

    @cached_property
    def has_confidence(self) -> bool:
        """Whether doubt probes, if there are any, say how sure they were."""
        doubts = [probe for probe in self._probes() if probe.kind is ProbeKind.DOUBT]
        generated = any(run.manifest.spacing for run in self.runs)
        return any(probe.confidence is not None for probe in doubts) if doubts else generated

    @property
    def usual_baseline(self) -> str:
        """Long mode, or else the costliest."""

        def tokens(mode: str) -> float:
            return fmean(one.tokens for case in self.cases for one in case.samples.get(mode, ()))

        return Mode.LONG.value if Mode.LONG in self.modes else max(self.modes, key=tokens)

    def only(self, cases: Iterable[Case]) -> "Recorded":
        return Recorded(self.model, list(cases), self.runs, self.notes)

    def _probes(self) -> Iterable[Probe]:
        return (probe for case in self.cases for one in case.long for probe in one.probes or ())


def recorded(runs: Sequence[Run], model: str) -> Recorded:
    """A problem that several runs hold counts once, with all its samples."""
    cases: dict[tuple[str, str], Case] = {}
    notes, uncounted, free = [], 0, False
    for number, run in enumerate(runs):
        probed, seen = read_probes(run.path, lambda key: key.model == model), set()
        made = run.manifest.generation.strategies if run.manifest.generation else {}
        for series in run.series:
            if series.model != model or series.switched or series.mode in made:
                continue
            if series.missing or series.outgrown:
                notes.append(
                    f"{series.spec} ({series.mode}) is incomplete, and what it lacks is left out"
                )
            for graded in series.all_samples():
                if graded.key in seen:  # rows of one run may share samples
                    continue
                seen.add(graded.key)
                if graded.tokens is None:
                    uncounted += 1
                    continue
                trace = probed.get(graded.key)
                probes = trace.in_order() if trace and trace.is_complete(graded) else None
                free = free or bool(probes and probes[0].tokens is None)
                new = Case(series.task, series.problems[graded.key.problem])
                case = cases.get(place := (f"{number} {new.task}", new.problem.id)) or new
                cases[place] = case
                case.samples.setdefault(series.mode, []).append(
                    _stored(graded, series.policy, probes, run)
                )
    if not cases:
        raise ThinkworthError(
            "the replies have no token counts: repeat `thinkworth score` or `thinkworth run` with "
            "--tokenizer and another --out"
            if uncounted
            else "the run holds no replies of a plain mode: repeat `thinkworth run` with --mode"
        )
    notes += [f"samples left out for lack of a token count: {uncounted}"] * bool(uncounted)
    notes += ["the probes have no token counts, so they are taken to cost nothing"] * free
    return Recorded(model, _merged(cases.values()), runs, notes)


def _stored(graded: Graded, policy: Policy, probes: list[Probe] | None, run: Run) -> Stored:
    verdict, tokens, thinking = graded.verdict(policy), graded.tokens or 0, graded.reasoning_tokens
    if thinking is None and (graded.thought is False or graded.ending is Ending.INSIDE):
        thinking = tokens if graded.ending is Ending.INSIDE else 0
    known = float("nan") if thinking is None else min(thinking, tokens)
    return Stored(graded, verdict.correct, verdict.answer, tokens, known, probes, run)


def _merged(cases: Iterable[Case]) -> list[Case]:
    merged: dict[object, Case] = {}
    for case in cases:
        known = merged.setdefault((case.task, case.mark, case.problem.gold.answers), case)
        for mode, samples in case.samples.items() if known is not case else ():
            known.samples.setdefault(mode, []).extend(samples)
    for case in merged.values():
        for samples in case.samples.values():  # a file may list them by length, or by verdict
            random.Random(case.mark).shuffle(samples)
    return list(merged.values())
