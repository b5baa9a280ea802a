"""The points of the chart of accuracy against tokens. viewer/trade_off.js draws them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from thinkworth.analysis import stats
from thinkworth.analysis.curves import Curve, Curves, Point
from thinkworth.analysis.summary import Result, mean_known
from thinkworth.records import Estimate, Series
from thinkworth.report.page import glossary
from thinkworth.report.page.advice import gain_interval, points
from thinkworth.report.page.study import Study
from thinkworth.report.page.views import Views
from thinkworth.report.results import Report, rows_by_key
from thinkworth.report.subjects import Subject
from thinkworth.report.text import printable
from thinkworth.strategies.rows import StrategyRow
from thinkworth.tasks.catalogue import recognised

MAX_POINTS = 100

Role = Literal["mode", "curve", "advised", "hindsight", "chance"]

_CURVES = {
    "confidence": ("stop when sure", "Stop thinking once a trial answer is sure enough."),
    "budget": ("stop at a budget", "Stop thinking at a fixed number of tokens, and answer."),
    "confidence+budget": ("stop when sure or at a budget", "Whichever of the two comes first."),
    "drafts": ("think if drafts disagree", "Draw short replies, and think only if they disagree."),
    "vote": ("majority vote", "Draw several replies, and take the most common answer."),
    "sure_vote": ("vote until sure", "Draw replies until one answer is likely to stay ahead."),
}


class Mark(Struct):
    name: str
    meaning: str | None
    accuracy: float
    low: float
    high: float
    tokens: float | None
    problems: int
    more: list[tuple[str, str]] = []
    """Further lines of its read-out."""


class Line(Struct):
    subject: int
    kind: str
    meaning: str | None
    role: Role
    points: list[list[Mark]]
    """For each view."""


def trade_off(
    subjects: Sequence[Subject], studies: Sequence[Study], report: Report
) -> dict[str, object]:
    views, rows = Views.of(subjects), rows_by_key(report)
    lines = []
    for number, subject in enumerate(subjects):
        for mode in subject.modes:
            own = [one for one in subject.series if one.mode == mode and one.samples]
            results = [rows[str(subject.run.path), one.model, one.spec, mode] for one in own]
            lines += [_mode_line(number, own, results, views)] if own else []
    for study in studies:
        number = subjects.index(study.subject)
        for line in (
            *_strategy_lines(number, study, views),
            *_switcher_lines(number, study, views),
        ):
            lines.append(_without_unfair_wholes(line, study.subject, views))
    # The advice is for all problems pooled, and the tables give the average.
    first = 0 if any(study.tuning or study.evaluation for study in studies) else 1
    menu = views.menu("All problems, pooled", "Average of tasks", first=first)
    return menu | {"lines": lines, "steps": [subject.step for subject in subjects]}


def _without_unfair_wholes(line: Line, subject: Subject, views: Views) -> Line:
    """A strategy that lacks a hard task would seem to beat the modes that have it."""
    own = {task for mode in subject.modes for task in subject.by_task(mode)}
    by_task = line.points[-len(views.tasks) :]
    drawn = {task for task, marks in zip(views.tasks, by_task, strict=True) if marks}
    if drawn >= own or not views.tasks[1:]:
        return line
    return replace(line, points=[[], [], *by_task])


def _by_view(views: Views, pooled: Mark, by_task: dict[str, list[Mark]]) -> list[list[Mark]]:
    """A task's first mark counts in the average."""
    firsts = [marks[0] for marks in by_task.values()]
    estimate = stats.average([Estimate(one.accuracy, one.low, one.high) for one in firsts])
    tokens = [one.tokens for one in firsts if one.tokens is not None]
    spent = fmean(tokens) if len(tokens) == len(firsts) else None
    average = _mark(pooled.name, pooled.meaning, estimate, spent, pooled.problems)
    wholes = [[pooled], [average]] if views.tasks[1:] else []
    return wholes + [by_task.get(task, []) for task in views.tasks]


def _mark(
    name: str, meaning: str | None, accuracy: Estimate, tokens: float | None, problems: int
) -> Mark:
    return Mark(
        printable(name), meaning, accuracy.value, accuracy.low, accuracy.high, tokens, problems
    )


def _mode_line(subject: int, series: list[Series], results: list[Result], views: Views) -> Line:
    mode = series[0].mode
    meaning = glossary.mode_meaning(mode)
    by_task: defaultdict[str, list[Mark]] = defaultdict(list)
    rates: list[float] = []
    lengths = []
    for one, row in zip(series, results, strict=True):
        if not (marks := by_task[recognised(one.task)]):
            rates += map(one.pass_rate, one.samples)
            lengths.append([mean_known(s.tokens for s in group) for group in one.samples.values()])
        name = mode if one.spec == one.task else f"{mode}, {one.spec}"
        estimate = Estimate(row.accuracy or 0, *row.ci95 or (0, 1))
        marks.append(_mark(name, meaning, estimate, row.mean_tokens, row.problems))
        if row.accuracy_bounds:
            marks[-1].more = [
                ("With what is missing", "{:.1%} to {:.1%}".format(*row.accuracy_bounds))
            ]
    counted = all(mean_known(own) is not None for own in lengths)
    tokens = mean_known(length for own in lengths for length in own) if counted else None
    pooled = _mark(mode, meaning, stats.accuracy(rates), tokens, len(rates))
    by_view = _by_view(views, pooled, by_task)
    if views.tasks[1:] and (missing := sum(row.missing for row in results)):
        for (whole,) in by_view[:2]:
            whole.more = [("Missing samples", f"{missing:,}")]
    return Line(subject, printable(mode), meaning, "mode", by_view)


def _strategy_lines(subject: int, study: Study, views: Views) -> Iterator[Line]:
    if not (replayed := study.replayed):
        return

    def line(kind: str, meaning: str, role: Role, rows: list[StrategyRow]) -> Line:
        each = [
            _by_view(views, mark(row), {recognised(task.task): [mark(task)] for task in row.tasks})
            for row in rows
        ]
        by_view = [[one for marks in view for one in marks] for view in zip(*each, strict=True)]
        return Line(
            subject, kind, meaning, role, [sorted(v, key=lambda m: m.tokens or 0) for v in by_view]
        )

    def mark(row: StrategyRow) -> Mark:
        meaning = glossary.strategy_meaning(row.strategy)
        estimate = Estimate(row.accuracy, *row.ci95)
        gap = f"{points(-row.loss)} points {gain_interval(row)}"
        spent = f"{abs(row.saved):.0%} {'fewer' if row.saved >= 0 else 'more'} tokens"
        more = [(f"Against {printable(replayed.against)}", gap), ("", spent)]
        return replace(
            _mark(row.strategy, meaning, estimate, row.mean_tokens, row.problems), more=more
        )

    if (tuning := study.tuning) and tuning.chosen.strategy != tuning.against:
        meaning = "The advice above, measured on problems that it was not tuned on."
        yield line("advised", meaning, "advised", [tuning.chosen])
    curves = defaultdict(list)
    for row in replayed.rows:
        if row.curve:
            curves[row.curve.partition("=")[0]].append(row)
    for curve, rows in curves.items():
        yield line(*_CURVES.get(curve, (curve, "")), "curve", rows)
    if study.tuning and (oracle := [row for row in replayed.rows[-1:] if row.strategy == "oracle"]):
        yield line("oracle", glossary.TERMS["oracle"], "hindsight", oracle)


def _switcher_lines(subject: int, study: Study, views: Views) -> Iterator[Line]:
    def curves_of(router: Curves) -> list[Curve | None]:
        by_task = {recognised(curve.task): curve for curve in router.tasks}
        wholes = [router.pooled, router.average] if views.tasks[1:] else []
        return [*wholes, *map(by_task.get, views.tasks)]

    def marks(name: str, router: Curves, curve: Curve, chosen: Sequence[Point]) -> list[Mark]:
        # An average of tasks is as uncertain as this many problems of equal weight.
        effective = len(router.tasks) ** 2 / sum(1 / task.problems for task in router.tasks)
        trials = effective if curve is router.average else curve.problems
        return [
            replace(
                _mark(name, None, stats.wilson(one.accuracy, trials), one.tokens, curve.problems),
                more=[("Problems that think", f"{one.thought_share:.0%}")],
            )
            for one in chosen
        ]

    def thinned(curve: Curve) -> list[Point]:
        return [*curve.points[: -1 : 1 + len(curve.points) // MAX_POINTS], curve.points[-1]]

    routers = study.evaluation.routers if study.evaluation else []
    for router in routers:
        name = (
            "trial switcher" if study.is_cross_validated else f"switcher {printable(router.name)}"
        )
        meaning = glossary.TERMS["trial switcher" if study.is_cross_validated else "switcher"]
        swept = [marks(name, router, c, thinned(c)) if c else [] for c in curves_of(router)]
        yield Line(subject, name, meaning, "curve", swept)
        name += " at its threshold"
        set_at = [
            marks(name, router, c, [c.chosen]) if c and c.chosen else [] for c in curves_of(router)
        ]
        yield Line(subject, name, glossary.TERMS["threshold"], "curve", set_at)
    for router in routers[:1]:
        name = "think at random"
        ends = [
            marks(name, router, c, [c.points[0], c.points[-1]]) if c else []
            for c in curves_of(router)
        ]
        yield Line(subject, name, "What a switcher has to beat.", "chance", ends)
