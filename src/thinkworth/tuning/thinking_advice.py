"""Whether thinking pays, judged on all the problems that have both modes."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean
from typing import Literal, NamedTuple

from msgspec import Struct

from thinkworth.analysis import stats
from thinkworth.analysis.summary import mean_known, rate_bounds
from thinkworth.records import Estimate, Mode, Series
from thinkworth.tuning.curves import Curves

ONE_POINT = 0.01
SMALL_GAIN = 0.03
"""Thinking is advised against only if the interval rules out a gain larger than this."""


Verdict = Literal["think", "think_on_some_tasks", "do_not_think", "run_more"]


class ThinkingAdvice(Struct, frozen=True):
    verdict: Verdict
    gain: Estimate
    """Long mode's accuracy minus short mode's, with each problem weighed equally."""
    sentence: str

    def __str__(self) -> str:
        return self.sentence


class _Problem(NamedTuple):
    """Long mode minus short."""

    gain: float | None
    """It is unknown where one mode has no sample."""
    lowest: float
    highest: float
    """These two are the gains that its missing samples allow."""
    tokens: float | None


class _Gain(NamedTuple):
    stored: Estimate
    low: float
    high: float
    """The interval, with the missing samples at their worst for each end."""

    def __str__(self) -> str:
        value, low, high = (100 * e for e in (self.stored.value, self.stored.low, self.stored.high))
        text = f"{value:+.1f} points, 95% interval {low:+.1f} to {high:+.1f}"
        if (self.low, self.high) != (self.stored.low, self.stored.high):
            text += f", or {self.low * 100:+.1f} to {self.high * 100:+.1f} with the missing samples"
        return text


def advise(series: Sequence[Series], router: Curves) -> ThinkingAdvice:
    by_task = _problems(series)
    problems = [problem for group in by_task.values() for problem in group]
    gain, count = _gain(problems), sum(problem.gain is not None for problem in problems)
    extra = mean_known(problem.tokens for problem in problems) or 0
    change = f"{gain}, for {extra:+,.0f} tokens a problem; {count:,} problems, each weighed equally"
    task_gains = {task: _gain(group) for task, group in by_task.items()}
    verdict, sentence = _decide(gain, task_gains, extra, change) or (
        "think",
        f"Thinking pays ({change}){_saving(router, count)}.",
    )
    return ThinkingAdvice(verdict, gain.stored, sentence)


def _decide(
    gain: _Gain, task_gains: dict[str, _Gain], extra: float, change: str
) -> tuple[Verdict, str] | None:
    """Return any advice other than that thinking plainly pays."""
    gains_little = gain.stored.value <= ONE_POINT + 1e-9
    paying = [f"{task} ({own})" for task, own in task_gains.items() if own.low > ONE_POINT]
    if paying and (gain.low <= 0 or gains_little):
        return "think_on_some_tasks", (
            f"Think on {' and on '.join(paying)}, though it gains little over all ({change})."
        )
    if extra <= 0 and gain.high < 0:
        return "do_not_think", (
            f"Do not think, unless only tokens matter: long mode is cheaper but worse ({change})."
        )
    if extra <= 0 and gain.low >= -SMALL_GAIN:
        return "think", f"Always think: long mode costs no more than short on this run ({change})."
    if extra > 0 and gains_little and gain.high <= SMALL_GAIN:
        # A large task that gains nothing must not speak for a small one that may gain much.
        promising = [
            f"{t} ({own})" for t, own in task_gains.items() if own.stored.value > SMALL_GAIN
        ]
        if promising:
            return "run_more", (
                f"Run more problems or samples of {' and of '.join(promising)}; over all, "
                f"thinking gains little ({change})."
            )
        return "do_not_think", f"Do not think: thinking does not pay on this run ({change})."
    if gain.low > 0:
        return None
    if gain.stored.low > 0 or gain.stored.high <= SMALL_GAIN < gain.high:
        return "run_more", f"Get the missing samples: they decide whether thinking pays ({change})."
    return "run_more", (
        f"Run more problems or samples: what thinking gains ({change}) is within noise."
    )


def _saving(router: Curves, problems: int) -> str:
    points, chosen = router.pooled.points, router.pooled.chosen
    long, judged = points[-1], router.pooled.problems
    if long.tokens <= points[0].tokens:
        return ""
    part = "" if judged == problems else f"on the {judged:,} that it was judged on, "
    if chosen and chosen.tokens < long.tokens:
        lost = (long.accuracy - chosen.accuracy) * 100
        return (
            f"; {part}at its threshold, {router.name} saves "
            f"{1 - chosen.tokens / long.tokens:.0%} of the tokens of always thinking and "
            f"{'loses' if lost > 0 else 'gains'} {abs(lost):.1f} points"
        )
    if chosen:
        part += "its own threshold saves nothing, and "
    cheapest = min(p.tokens for p in points if p.accuracy >= long.accuracy - ONE_POINT - 1e-9)
    return (
        f"; {part}with a threshold picked in hindsight, {router.name} saves "
        f"{1 - cheapest / long.tokens:.0%} of the tokens within one point of always thinking"
    )


def _problems(series: Sequence[Series]) -> dict[str, list[_Problem]]:
    """Group the problems by task. Where rows share their samples, the fullest counts."""
    rows = {(one.task, one.mode): one for one in sorted(series, key=lambda s: len(s.all_samples()))}
    by_task = defaultdict(list)
    for task in dict.fromkeys(one.task for one in series):
        short, long = rows.get((task, Mode.SHORT)), rows.get((task, Mode.LONG))
        if not (short and long):
            continue
        short_ends, long_ends = rate_bounds(short), rate_bounds(long)
        for name in (name for name in short_ends if name in long_ends):
            gain = tokens = None
            if name in short.samples and name in long.samples:
                gain = long.pass_rate(name) - short.pass_rate(name)
                few, many = (mean_known(s.tokens for s in m.samples[name]) for m in (short, long))
                tokens = None if few is None or many is None else many - few
            (short_low, short_high), (long_low, long_high) = short_ends[name], long_ends[name]
            by_task[task].append(
                _Problem(gain, long_low - short_high, long_high - short_low, tokens)
            )
    return by_task


def _gain(problems: Sequence[_Problem]) -> _Gain:
    def estimate(gains: list[float]) -> Estimate:
        return stats.paired(gains, bound=1) or Estimate(fmean(gains or [0]), -1, 1)

    stored = estimate([problem.gain for problem in problems if problem.gain is not None])
    low = estimate([problem.lowest for problem in problems]).low
    high = estimate([problem.highest for problem in problems]).high
    return _Gain(stored, min(low, stored.low), max(high, stored.high))
