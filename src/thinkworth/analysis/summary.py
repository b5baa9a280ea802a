"""The rows of the results table. Rates are fractions, and what is unknown is ``None``."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import repeat
from statistics import fmean, quantiles

from msgspec import Struct

from thinkworth.analysis import stats
from thinkworth.analysis.votes import majority
from thinkworth.records import Estimate, Graded, Mode, Outcome, Policy, Price, Series


class Result(Struct, kw_only=True):
    model: str
    task: str
    """The full spec, or ``average``."""
    mode: str
    policy: Policy | None = None
    scorer: str | None = None
    problems: int
    without_gold: int = 0
    """How many of the problems have no gold. The accuracy and the outcomes leave them out."""
    samples: int
    missing: int
    accuracy: float | None = None
    ci95: tuple[float, float] | None = None
    accuracy_bounds: tuple[float, float] | None = None
    """Where samples are missing: the accuracy if all of them were wrong, and if all were right."""
    mean_tokens: float | None = None
    mean_thinking_tokens: float | None = None
    mean_answer_tokens: float | None = None
    truncated: float | None = None
    looped: float | None = None
    judged: float | None = None
    """The share of the verdicts that are a judge's, if any are."""
    unfinished: float | None = None
    no_answer: float | None = None
    trace_only: float | None = None
    thought_share: float | None = None
    """The share of replies that hold a trace, among those that show whether they do."""
    median_tokens: float | None = None
    p95_tokens: float | None = None
    mean_tokens_correct: float | None = None
    mean_tokens_wrong: float | None = None
    median_seconds: float | None = None
    p95_seconds: float | None = None
    """These six are taken over samples, and not by problem. Wrong is all that is not correct."""
    mean_prompt_tokens: float | None = None
    mean_cached_tokens: float | None = None
    """The part of the prompt tokens that the server's prefix cache held."""
    cost_per_problem: float | None = None
    """The cost of asking once, in the currency of the price."""
    cost_per_correct: float | None = None
    outcomes: dict[Outcome, int]
    k: int | None = None
    """The most samples that a problem has. Problems with fewer count with what they have."""
    pass_at_k: float | None = None
    maj_at_k: float | None = None
    pass_at: dict[int, float] = {}
    """pass@1, pass@2, pass@4 and so on, up to ``k``."""
    tasks: list[str] | None = None
    """The tasks that an average covers."""
    run: str | None = None
    label: str | None = None
    step: int | None = None
    """The label and the step of the run."""
    by: dict[str, str | None] | None = None
    """The column and the value that a slice stands for."""


_MEANS = (
    "mean_tokens",
    "mean_thinking_tokens",
    "mean_answer_tokens",
    "mean_prompt_tokens",
    "mean_cached_tokens",
    "cost_per_problem",
    "truncated",
    "looped",
    "unfinished",
    "no_answer",
    "thought_share",
)
_MEANS_WITH_GOLDS = (
    "trace_only",
    "pass_at_k",
    "maj_at_k",
    "mean_tokens_correct",
    "mean_tokens_wrong",
)


def summarize(series: Series, price: Price | None = None) -> Result:
    scored, samples = series.scored(), series.all_samples()
    outcomes = Counter(sample.verdict(series.policy).outcome for sample in scored.all_samples())
    row = Result(
        model=series.model,
        task=series.spec,
        mode=series.mode,
        policy=series.policy,
        scorer=series.scorer.name,
        problems=len(series.samples),
        without_gold=len(series.samples) - len(scored.samples),
        samples=len(samples),
        missing=series.missing,
        outcomes={outcome: outcomes[outcome] for outcome in Outcome},
    )
    if scored.missing and series.has_golds:
        row.accuracy_bounds = accuracy_bounds(scored)
    if scored.samples:
        _add_scores(row, scored)
    if samples:
        _add_endings(row, series)
        _add_costs(row, series, price)
    return row


def rate_bounds(series: Series) -> dict[str, tuple[float, float]]:
    """Each problem's pass rate if its missing samples were all wrong, and if all were right."""
    bounds = {}
    for name in {**series.samples, **series.gaps}:
        stored, lost = series.samples.get(name, ()), series.gaps.get(name, 0)
        right = sum(sample.verdict(series.policy).score for sample in stored)
        bounds[name] = right / (len(stored) + lost), (right + lost) / (len(stored) + lost)
    return bounds


def accuracy_bounds(series: Series) -> tuple[float, float]:
    """A missing sample whose problem is unknown counts as a problem of its own."""
    unplaced = series.missing - sum(series.gaps.values())
    return _mean_bounds([*rate_bounds(series).values(), *repeat((0.0, 1.0), unplaced)])


def _mean_bounds(bounds: Sequence[tuple[float, float]]) -> tuple[float, float]:
    return fmean(low for low, _ in bounds), fmean(high for _, high in bounds)


def averages(rows: Sequence[Result], series: Sequence[Series]) -> list[Result]:
    """The unweighted mean over tasks for each model and mode. A task counts once, as first run."""
    groups: defaultdict[tuple[str, str], dict[str, Result]] = defaultdict(dict)
    for row, source in zip(rows, series, strict=True):
        groups[row.model, row.mode].setdefault(source.task, row)
    return [average(list(group.values())) for group in groups.values()]


def average(rows: list[Result]) -> Result:
    """Return the unweighted mean of the rows of several tasks."""
    first = rows[0]
    mean = Result(
        model=first.model,
        task="average",
        mode=first.mode,
        policy=first.policy if len({row.policy for row in rows}) == 1 else None,
        scorer=first.scorer,
        problems=sum(row.problems for row in rows),
        without_gold=sum(row.without_gold for row in rows),
        samples=sum(row.samples for row in rows),
        missing=sum(row.missing for row in rows),
        outcomes={outcome: sum(row.outcomes[outcome] for row in rows) for outcome in Outcome},
        run=first.run,
        label=first.label,
        step=first.step,
    )
    present = [row for row in rows if row.samples]
    scored = [row for row in present if row.ci95]
    mean.tasks = [row.task for row in present]
    if any(row.accuracy_bounds for row in rows):
        bounds = [
            row.accuracy_bounds or (row.accuracy or 0, row.accuracy or 0)
            for row in rows
            if row.accuracy_bounds or row.ci95
        ]
        mean.accuracy_bounds = _mean_bounds(bounds)
    for names, covered in ((_MEANS, present), (_MEANS_WITH_GOLDS, scored)):
        for name in names:
            values = [getattr(row, name) for row in covered]
            setattr(mean, name, fmean(values) if values and None not in values else None)
    if not scored:
        return mean
    estimate = stats.average([Estimate(row.accuracy or 0, *row.ci95) for row in scored if row.ci95])
    mean.accuracy, mean.ci95 = estimate.value, (estimate.low, estimate.high)
    if any(row.judged for row in scored):
        mean.judged = fmean(row.judged or 0 for row in scored)
    if len(scored) == len(present):
        mean.cost_per_correct = _cost_per_correct(mean)
    if len({row.k for row in scored}) == 1:
        mean.k = scored[0].k
    else:
        mean.pass_at_k = mean.maj_at_k = None
    return mean


def mean_known(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return sum(known) / len(known) if known else None


def _add_scores(row: Result, series: Series) -> None:
    policy, samples = series.policy, series.all_samples()
    verdicts = [[sample.verdict(policy) for sample in group] for group in series.samples.values()]
    estimate = stats.accuracy([sum(one.score for one in group) / len(group) for group in verdicts])
    row.accuracy, row.ci95 = estimate.value, (estimate.low, estimate.high)
    row.trace_only = mean_known(sample.trace_only(policy) for sample in samples)
    if judged := sum(verdict.judged for group in verdicts for verdict in group):
        row.judged = judged / len(samples)
    row.mean_tokens_correct = mean_known(s.tokens for s in samples if s.verdict(policy).correct)
    row.mean_tokens_wrong = mean_known(s.tokens for s in samples if not s.verdict(policy).correct)

    # Problems with the same numbers of samples and of right ones have the same pass@k.
    tallies = Counter((len(group), sum(one.correct for one in group)) for group in verdicts)
    row.k = max(map(len, verdicts))
    row.pass_at_k = sum(times for (_, right), times in tallies.items() if right) / len(verdicts)
    row.pass_at = {
        k: sum(stats.pass_at(min(k, n), n, right) * times for (n, right), times in tallies.items())
        / len(verdicts)
        for k in sorted({row.k, *(2**power for power in range(row.k.bit_length()))})
    }
    if any(sample.whole for sample in samples):  # A source's bare verdicts hold no answers.
        row.maj_at_k = fmean(majority(group, series.scorer) for group in verdicts)


def _add_endings(row: Result, series: Series) -> None:
    samples = series.all_samples()
    row.truncated = mean_known(sample.cut for sample in samples)
    row.looped = mean_known(sample.looped for sample in samples)
    if series.switched:
        row.thought_share = _by_problem(series, lambda sample: sample.key.mode == Mode.LONG)
    else:
        row.thought_share = _by_problem(series, lambda sample: sample.thought)
    if any(sample.whole for sample in samples):  # A source's bare verdicts do not tell.
        outcomes = Counter(sample.verdict(series.policy).outcome for sample in samples)
        row.unfinished = outcomes[Outcome.UNFINISHED] / len(samples)
        row.no_answer = outcomes[Outcome.NO_ANSWER] / len(samples)


def _add_costs(row: Result, series: Series, price: Price | None) -> None:
    samples = series.all_samples()
    row.mean_tokens = _by_problem(series, lambda sample: sample.tokens)
    if row.mean_tokens is not None and None not in map(_thinking_tokens, samples):
        row.mean_thinking_tokens = _by_problem(series, _thinking_tokens)
        row.mean_answer_tokens = row.mean_tokens - (row.mean_thinking_tokens or 0)
    row.median_tokens, row.p95_tokens = _median_and_p95(sample.tokens for sample in samples)
    # A reply that began from a stored trace took less time than a user would wait for it.
    if not any(sample.reused_tokens for sample in samples):
        row.median_seconds, row.p95_seconds = _median_and_p95(sample.seconds for sample in samples)
    row.mean_prompt_tokens = _by_problem(series, lambda sample: sample.prompt_tokens)
    if any(sample.cached_tokens is not None for sample in samples):
        row.mean_cached_tokens = _by_problem(series, _cached_tokens)
    if price and row.mean_tokens is not None:
        row.cost_per_problem = price.cost(
            row.mean_prompt_tokens or 0, row.mean_tokens, row.mean_cached_tokens or 0
        )
        row.cost_per_correct = _cost_per_correct(row)


def _cost_per_correct(row: Result) -> float | None:
    if row.cost_per_problem is None or not row.accuracy:
        return None
    return row.cost_per_problem / row.accuracy


def _median_and_p95(values: Iterable[float | None]) -> tuple[float | None, float | None]:
    known = [value for value in values if value is not None]
    if len(known) < 2:
        return (float(known[0]), float(known[0])) if known else (None, None)
    twentieths = quantiles(known, n=20, method="inclusive")
    return twentieths[9], twentieths[18]


def _thinking_tokens(sample: Graded) -> int | None:
    if sample.reasoning_tokens is None and sample.thought is False:
        return 0
    return sample.reasoning_tokens


def _cached_tokens(sample: Graded) -> int | None:
    """A prompt of which the server reported no cached tokens pays in full."""
    if sample.prompt_tokens is None:
        return None
    return min(sample.cached_tokens or 0, sample.prompt_tokens)


def _by_problem(series: Series, measure: Callable[[Graded], float | None]) -> float | None:
    """Average within each problem first, so that every problem weighs the same."""
    return mean_known(mean_known(map(measure, samples)) for samples in series.samples.values())
