"""The rows of the results table. Rates are fractions, and what is unknown is ``None``."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from statistics import fmean, quantiles

from msgspec import Struct

from thinkworth.analysis import stats
from thinkworth.analysis.votes import majority
from thinkworth.records import Estimate, Graded, Mode, Outcome, Policy, Series
from thinkworth.records import Price as Price


class Result(Struct, kw_only=True):
    model: str
    task: str
    """The full spec, or ``average``."""
    mode: str
    policy: Policy | None = None
    problems: int
    samples: int
    """Over all problems."""
    missing: int
    accuracy: float | None = None
    ci95: tuple[float, float] | None = None
    accuracy_bounds: tuple[float, float] | None = None
    """Where samples are missing: the accuracy if all of them were wrong, and if all were right."""
    mean_tokens: float | None = None
    mean_thinking_tokens: float | None = None
    mean_answer_tokens: float | None = None
    truncated: float | None = None
    unfinished: float | None = None
    no_answer: float | None = None
    trace_only: float | None = None
    thought_share: float | None = None
    """Of the replies that show it; in a switched run, of the problems sent to long mode."""
    median_tokens: float | None = None
    p95_tokens: float | None = None
    mean_tokens_correct: float | None = None
    mean_tokens_wrong: float | None = None
    """These four are over samples. Wrong is all that earns 0."""
    mean_prompt_tokens: float | None = None
    cost_per_problem: float | None = None
    """Of asking once, in the currency of the price."""
    cost_per_correct: float | None = None
    outcomes: dict[Outcome, int]
    k: int | None = None
    """The most samples that a problem has. Problems with fewer count with what they have."""
    pass_at_k: float | None = None
    maj_at_k: float | None = None
    pass_at: dict[int, float] = {}
    """pass@1, pass@2, pass@4 and so on, up to ``k``."""
    tasks: list[str] | None = None
    """In an average, what it covers."""
    run: str | None = None
    label: str | None = None
    step: int | None = None
    """These two are the run's."""
    by: dict[str, str | None] | None = None
    """In a slice, the column and its value."""


_MEANS = (
    *("mean_tokens", "mean_thinking_tokens", "mean_answer_tokens", "truncated", "unfinished"),
    *("no_answer", "trace_only", "thought_share", "pass_at_k", "maj_at_k"),
    *("mean_tokens_correct", "mean_tokens_wrong", "mean_prompt_tokens", "cost_per_problem"),
)


def summarize(series: Series, price: Price | None = None) -> Result:
    policy, problems = series.policy, list(series.samples.values())
    verdicts = [[sample.verdict(policy) for sample in samples] for samples in problems]
    outcomes = Counter(verdict.outcome for group in verdicts for verdict in group)
    row = Result(
        model=series.model,
        task=series.spec,
        mode=series.mode,
        policy=policy,
        problems=len(problems),
        samples=outcomes.total(),
        missing=series.missing,
        outcomes={outcome: outcomes[outcome] for outcome in Outcome},
    )
    row.accuracy_bounds = accuracy_bounds(series) if series.missing else None
    if not problems:
        return row
    right = [sum(verdict.correct for verdict in group) for group in verdicts]
    estimate = stats.accuracy([c / len(group) for c, group in zip(right, verdicts, strict=True)])
    row.accuracy, row.ci95 = estimate.value, (estimate.low, estimate.high)

    row.mean_tokens = _by_problem(problems, lambda sample: sample.tokens)
    everything = series.all_samples()
    if row.mean_tokens is not None and None not in map(_thinking_tokens, everything):
        row.mean_thinking_tokens = _by_problem(problems, _thinking_tokens)
        row.mean_answer_tokens = row.mean_tokens - (row.mean_thinking_tokens or 0)
    row.truncated = mean_known(sample.cut for sample in everything)
    row.trace_only = mean_known(sample.trace_only(policy) for sample in everything)
    if series.switched:
        row.thought_share = fmean(samples[0].key.mode == Mode.LONG for samples in problems)
    else:
        row.thought_share = _by_problem(problems, lambda sample: sample.thought)
    _add_costs(row, series, price)

    row.k = max(map(len, problems))
    row.pass_at_k = fmean(count > 0 for count in right)
    tallies = Counter(zip(map(len, verdicts), right, strict=True))
    row.pass_at = {
        k: sum(stats.pass_at(min(k, n), n, c) * times for (n, c), times in tallies.items())
        / len(problems)
        for k in sorted({row.k, *(2**power for power in range(row.k.bit_length()))})
    }
    if any(sample.whole for sample in everything):  # the source's bare verdicts tell none of this
        row.unfinished = outcomes[Outcome.UNFINISHED] / row.samples
        row.no_answer = outcomes[Outcome.NO_ANSWER] / row.samples
        row.maj_at_k = fmean(map(majority, verdicts))
    return row


def rate_bounds(series: Series) -> dict[str, tuple[float, float]]:
    """Each problem's pass rate if its missing samples were all wrong, and if all were right."""
    bounds = {}
    for name in {**series.samples, **series.gaps}:
        stored, lost = series.samples.get(name, ()), series.gaps.get(name, 0)
        right = sum(sample.verdict(series.policy).correct for sample in stored)
        bounds[name] = right / (len(stored) + lost), (right + lost) / (len(stored) + lost)
    return bounds


def accuracy_bounds(series: Series) -> tuple[float, float]:
    """A missing sample whose problem is unknown counts as a problem of its own."""
    unplaced = max(0, series.missing - sum(series.gaps.values()))
    lows, highs = zip(*rate_bounds(series).values(), *[(0.0, 1.0)] * unplaced, strict=True)
    return fmean(lows), fmean(highs)


def averages(rows: Sequence[Result], series: Sequence[Series]) -> list[Result]:
    """The unweighted mean over tasks for each model and mode. A task counts once, as first run."""
    groups: defaultdict[tuple[str, str], dict[str, Result]] = defaultdict(dict)
    for row, source in zip(rows, series, strict=True):
        groups[row.model, row.mode].setdefault(source.task, row)
    return [_average(list(group.values())) for group in groups.values()]


def mean_known(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return sum(known) / len(known) if known else None


def _add_costs(row: Result, series: Series, price: Price | None) -> None:
    samples = series.all_samples()
    if lengths := sorted(sample.tokens for sample in samples if sample.tokens is not None):
        cuts = quantiles(lengths * 2 if len(lengths) == 1 else lengths, n=20, method="inclusive")
        row.median_tokens, row.p95_tokens = cuts[9], cuts[18]
    row.mean_tokens_correct, row.mean_tokens_wrong = (
        mean_known(s.tokens for s in samples if s.verdict(series.policy).correct is right)
        for right in (True, False)
    )
    row.mean_prompt_tokens = _by_problem([*series.samples.values()], lambda s: s.prompt_tokens)
    if price and row.mean_tokens is not None:
        spent = (row.mean_prompt_tokens or 0) * price.prompt + row.mean_tokens * price.generated
        row.cost_per_problem = spent / 1e6
        row.cost_per_correct = _cost_per_correct(row)


def _cost_per_correct(row: Result) -> float | None:
    known = row.cost_per_problem is not None and row.accuracy
    return (row.cost_per_problem or 0) / (row.accuracy or 1) if known else None


def _average(rows: list[Result]) -> Result:
    first = rows[0]
    average = Result(
        model=first.model,
        task="average",
        mode=first.mode,
        policy=first.policy if len({row.policy for row in rows}) == 1 else None,
        problems=sum(row.problems for row in rows),
        samples=sum(row.samples for row in rows),
        missing=sum(row.missing for row in rows),
        outcomes={outcome: sum(row.outcomes[outcome] for row in rows) for outcome in Outcome},
        run=first.run,
        label=first.label,
        step=first.step,
    )
    if average.missing:
        ends = [row.accuracy_bounds or (row.accuracy or 0,) * 2 for row in rows]
        average.accuracy_bounds = fmean(e[0] for e in ends), fmean(e[1] for e in ends)
    scored = [row for row in rows if row.samples]
    average.tasks = [row.task for row in scored]
    if not scored:
        return average
    estimate = stats.average([Estimate(row.accuracy or 0, *row.ci95) for row in scored if row.ci95])
    average.accuracy, average.ci95 = estimate.value, (estimate.low, estimate.high)
    for name in _MEANS:
        values = [getattr(row, name) for row in scored]
        setattr(average, name, None if None in values else fmean(values))
    average.cost_per_correct = _cost_per_correct(average)
    if len({row.k for row in scored}) == 1:
        average.k = scored[0].k
    else:
        average.pass_at_k = average.maj_at_k = None
    return average


def _thinking_tokens(sample: Graded) -> int | None:
    if sample.reasoning_tokens is None and sample.thought is False:
        return 0
    return sample.reasoning_tokens


def _by_problem(
    problems: list[list[Graded]], measure: Callable[[Graded], float | None]
) -> float | None:
    return mean_known(mean_known(map(measure, samples)) for samples in problems)
