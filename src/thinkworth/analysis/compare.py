"""Two runs, problem by problem. Every difference is B minus A."""

from collections.abc import Iterator, Sequence
from statistics import fmean

from msgspec import Struct
from msgspec.structs import replace

from thinkworth.analysis import stats
from thinkworth.analysis.summary import accuracy_bounds, mean_known
from thinkworth.grading.verdict import same_answer
from thinkworth.records import Estimate, Mode, Series, ThinkworthError, fingerprint
from thinkworth.tasks.catalogue import recognised


class Flip(Struct):
    """A problem that most samples get right in one run, and not in the other."""

    problem_id: str
    a: float
    b: float


class Difference(Struct, kw_only=True):
    task: str
    mode: str
    problems: int
    accuracy_a: float
    accuracy_b: float
    accuracy_difference: float
    ci95: tuple[float, float] | None
    beyond_noise: bool
    token_difference: float | None
    token_ci95: tuple[float, float] | None
    gained: list[Flip]
    lost: list[Flip]


class Comparison(Struct):
    a: str
    b: str
    rows: list[Difference]
    average: list[Difference]
    """For each mode, over its tasks."""
    unfair: list[str]
    """What else differs between the runs."""


def compare(names: tuple[str, str], a: Sequence[Series], b: Sequence[Series]) -> Comparison:
    comparison = Comparison(*names, [], [], [])
    # An older run may hold a benchmark under another harness's name for it.
    theirs = {one.task for one in b}
    names_in_a = {recognised(one.task): one.task for one in a if one.task not in theirs}
    b = [replace(one, task=names_in_a.get(recognised(one.task), one.task)) for one in b]
    for first, second in _counterparts(a, b):
        joined = join(first, second)
        comparison.unfair += [f"{first.task}: {why}" for why in _unfair(first, second, joined)]
        if joined:
            comparison.rows.append(_difference(first, second, joined))
    if not comparison.rows:
        raise ThinkworthError("the runs have no problem in common")
    tasks = [{one.task for one in side} for side in (a, b)]
    comparison.unfair += [f"{task}: only one run has it" for task in sorted(tasks[0] ^ tasks[1])]
    comparison.unfair = list(dict.fromkeys(comparison.unfair))
    for mode in dict.fromkeys(row.mode for row in comparison.rows):
        comparison.average.append(_average([row for row in comparison.rows if row.mode == mode]))
    return comparison


def _counterparts(a: Sequence[Series], b: Sequence[Series]) -> Iterator[tuple[Series, Series]]:
    """Like modes. Where the runs share none, as with a switched run, long mode stands in."""
    for task in dict.fromkeys(one.task for one in a):
        first, second = ({s.mode: s for s in reversed(side) if s.task == task} for side in (a, b))
        if shared := [mode for mode in reversed(first) if mode in second]:
            yield from ((first[mode], second[mode]) for mode in shared)
        elif second:
            yield (
                first.get(Mode.LONG) or next(iter(first.values())),
                second.get(Mode.LONG) or next(iter(second.values())),
            )


def join(a: Series, b: Series) -> dict[str, str]:
    """By text, since tools number problems differently; failing that, by id and gold."""
    if a.problems == b.problems:
        return {name: name for name in a.samples if name in b.samples}
    prints = {name: fingerprint(b.problems[name].text) for name in b.samples}
    by_text = {mark: name for name, mark in prints.items() if b.problems[name].text}
    joined = {}
    for name in a.samples:
        mark = fingerprint(a.problems[name].text)
        if mark in by_text:
            joined[name] = name if prints.get(name) == mark else by_text[mark]
    taken = set(joined.values())
    for name in (a.samples.keys() - joined.keys()) & (b.samples.keys() - taken):
        if _same_gold(a, b, name, name):
            joined[name] = name
    return {name: joined[name] for name in a.samples if name in joined}


def _same_gold(a: Series, b: Series, first: str, second: str) -> bool:
    return same_answer(a.problems[first].gold.answers[0], b.problems[second].gold.answers[0])


def _unfair(a: Series, b: Series, joined: dict[str, str]) -> Iterator[str]:
    if len(joined) != len(a.samples) or len(joined) != len(b.samples):
        sizes = f"{len(a.samples)} and {len(b.samples)}"
        yield f"the data differs: {len(joined)} problems are shared, of {sizes}"
    if golds := sum(not _same_gold(a, b, *pair) for pair in joined.items()):
        yield f"the data differs: {golds} problems have another gold"
    texts = ((a.problems[first].text, b.problems[second].text) for first, second in joined.items())
    if worded := sum(fingerprint(x) != fingerprint(y) for x, y in texts if x and y):
        yield f"the data or prompt differs: {worded} problems are worded differently"
    if a.max_tokens != b.max_tokens:
        caps = (str(side.max_tokens or "unknown") for side in (a, b))
        yield f"the token cap differs: {' against '.join(caps)}"
    if a.policy != b.policy:
        yield f"the scoring policy differs: {a.policy} against {b.policy} (see --thinking)"
    graded = (any(s.whole for s in side.all_samples()) for side in (a, b))
    if len(set(graded)) > 1:
        yield "the scoring differs: one run has its source's verdicts, not ours"
    if a.missing or b.missing:
        lost = f"samples are missing: {a.missing} and {b.missing}"
        if a.samples and b.samples:
            (a_low, a_high), (b_low, b_high) = accuracy_bounds(a), accuracy_bounds(b)
            ends = (f"{gap * 100:+.1f}" for gap in (b_low - a_high, b_high - a_low))
            lost += f"; they allow a gap from {' to '.join(ends)} points"
        yield lost


def _difference(a: Series, b: Series, joined: dict[str, str]) -> Difference:
    def length(side: Series, name: str) -> float | None:
        return mean_known(sample.tokens for sample in side.samples[name])

    rates = [
        Flip(first, a.pass_rate(first), b.pass_rate(second)) for first, second in joined.items()
    ]
    lengths = [(length(a, first), length(b, second)) for first, second in joined.items()]
    extra = [y - x for x, y in lengths if x is not None and y is not None]
    accuracy = stats.paired([one.b - one.a for one in rates], bound=1)
    return Difference(
        task=a.task,
        mode=a.mode if a.mode == b.mode else f"{a.mode} to {b.mode}",
        problems=len(rates),
        accuracy_a=fmean(one.a for one in rates),
        accuracy_b=fmean(one.b for one in rates),
        accuracy_difference=fmean(one.b - one.a for one in rates),
        ci95=_ends(accuracy),
        beyond_noise=_excludes_zero(accuracy),
        token_difference=mean_known(extra),
        token_ci95=_ends(stats.paired(extra)),
        gained=[one for one in rates if one.a <= 0.5 < one.b],
        lost=[one for one in rates if one.b <= 0.5 < one.a],
    )


def _average(rows: list[Difference]) -> Difference:
    def combined(parts: list[tuple[float | None, tuple[float, float] | None]]) -> Estimate | None:
        known = [Estimate(value, *ends) for value, ends in parts if value is not None and ends]
        return stats.average(known) if len(known) == len(parts) else None

    accuracy = combined([(row.accuracy_difference, row.ci95) for row in rows])
    tokens = combined([(row.token_difference, row.token_ci95) for row in rows])
    return Difference(
        task="average",
        mode=rows[0].mode,
        problems=sum(row.problems for row in rows),
        accuracy_a=fmean(row.accuracy_a for row in rows),
        accuracy_b=fmean(row.accuracy_b for row in rows),
        accuracy_difference=fmean(row.accuracy_difference for row in rows),
        ci95=_ends(accuracy),
        beyond_noise=_excludes_zero(accuracy),
        token_difference=tokens.value if tokens else None,
        token_ci95=_ends(tokens),
        gained=[flip for row in rows for flip in row.gained],
        lost=[flip for row in rows for flip in row.lost],
    )


def _ends(estimate: Estimate | None) -> tuple[float, float] | None:
    return (estimate.low, estimate.high) if estimate else None


def _excludes_zero(estimate: Estimate | None) -> bool:
    return estimate is not None and not estimate.low <= 0 <= estimate.high
