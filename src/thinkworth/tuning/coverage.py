"""The problems on which a strategy can be replayed, and the command that would supply the rest."""

import shlex
from collections.abc import Callable, Iterator
from itertools import compress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from thinkworth.errors import option
from thinkworth.records import Mode
from thinkworth.strategies.protocol import Requirements, StopConditions
from thinkworth.thinking.modes import is_built_in
from thinkworth.tuning.recordings import Recordings
from thinkworth.tuning.samples import Case, Sample

Mask = NDArray[np.bool_]
Need = tuple[Callable[[Case], bool], Callable[[], str]]
"""A test of a problem, and what to tell the user if it fails."""


class Coverage(NamedTuple):
    covered: Mask
    lacking: str
    """What the other problems lack, and how to get it."""


def coverage(data: Recordings, requires: Requirements) -> Coverage:
    cases, lacking = list(range(len(data.cases))), ""
    for has, remedy in _needs(data, requires):
        kept = [at for at in cases if has(data.cases[at])]
        if len(kept) < len(cases):
            cases, lacking = kept, remedy()
    covered = np.zeros(len(data.cases), bool)
    covered[cases] = True
    return Coverage(covered, lacking)


def covers_any(data: Recordings, requires: Requirements, among: Mask) -> bool:
    """This stops at the first problem that is covered, and so costs far less than ``coverage``."""
    tests = [has for has, _ in _needs(data, requires)]
    return any(all(has(case) for has in tests) for case in compress(data.cases, among))


def _needs(data: Recordings, requires: Requirements) -> Iterator[Need]:
    for mode, count in requires.samples.items():
        yield _samples(data, mode, count, with_probes=requires.stops is not None)
    if requires.answers:
        yield (
            lambda case: all(s.answer_is_known for m in requires.samples for s in case.samples[m]),
            lambda: "answers: import the replies with their text or an extracted_answer column",
        )
    if requires.problem_text:
        yield (
            lambda case: bool(case.problem.text),
            lambda: f"problem texts: import them with {option('column', 'problem=NAME')}",
        )
    if requires.stops:
        yield from _trace_needs(data, requires.stops, confidence=requires.confidence)


def _samples(data: Recordings, mode: str, count: int, *, with_probes: bool) -> Need:
    def remedy() -> str:
        held = ", ".join(data.modes)
        if mode not in data.modes and not is_built_in(mode):
            return f"a mode of that name, and there is no such folder; it has {held}"
        what, flags = f"{mode} mode", f"--mode {mode}"
        if count > 1:
            what, flags = f"{count} samples of {what}", f"{flags} --samples {count}"
        if with_probes and mode == Mode.LONG:
            flags += " --probes"
        if mode not in data.modes:
            what += f" (it has {held})"
        return f"{what}: {_command(data, flags)}"

    return lambda case: len(case.samples.get(mode, ())) >= count, remedy


def _trace_needs(data: Recordings, stops: StopConditions, *, confidence: bool) -> Iterator[Need]:
    def every_trace(test: Callable[[Sample], bool]) -> Callable[[Case], bool]:
        return lambda case: all(map(test, case.long))

    flags = f"--probes --probe-every {stops.budget}" if stops.budget else "--probes"
    if stops.transitions or stops.budget:
        yield (
            every_trace(lambda sample: sample.probes is not None),
            lambda: f"probes: {_command(data, flags)}",
        )
    if confidence:
        yield (
            lambda _: data.has_confidence,
            lambda: f"probes with log-probabilities, for a confidence: {_command(data, flags)}",
        )
    if budget := stops.budget:
        # If no trace was probed there, the problems whose traces end sooner are no fair sample.
        is_probed = budget in data.budgets
        is_moot = not is_probed and all(sample.ends_within(budget) for sample in data.traces)
        yield (
            every_trace(lambda sample: is_moot or (is_probed and sample.can_stop_at(budget))),
            lambda: f"probes at {budget} tokens{_nearest(data, budget)}: {_command(data, flags)}",
        )
    if stops.loop:
        yield (
            every_trace(lambda sample: sample.has_text),
            lambda: "the text of their traces, in which loops are found",
        )
    if stops.close:
        yield (
            every_trace(lambda sample: sample.thinking >= 0 or not sample.has_text),
            lambda: f"counts of thinking tokens: make the run with {option('tokenizer')}",
        )


def _nearest(data: Recordings, budget: int) -> str:
    if budget in data.budgets or not data.budgets:
        return ""
    nearest = sorted(sorted(data.budgets, key=lambda other: abs(other - budget))[:2])
    return f" (it has them at {' and '.join(map(str, nearest))})"


def _command(data: Recordings, flags: str) -> str:
    run = data.runs[0]
    specs = dict.fromkeys(entry.spec for entry in run.manifest.entries if entry.model == data.model)
    if run.manifest.generation:
        out, rest = str(run.path), "with the run's other flags"
    else:  # An imported run has no server to go back to.
        out, rest = "NEW_FOLDER", "with your server's --base-url"
    command = shlex.join(["thinkworth", "run", *specs, "--model", data.model, "--out", out])
    return f"`{command} {flags}`, {rest}"
