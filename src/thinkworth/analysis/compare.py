"""Two runs, problem by problem. Every difference is B minus A."""

from collections.abc import Iterator, Sequence
from operator import attrgetter

from msgspec import Struct
from msgspec.structs import replace

from thinkworth.analysis import stats
from thinkworth.analysis.summary import accuracy_bounds, mean_known
from thinkworth.errors import ThinkworthError, option
from thinkworth.records import Estimate, Mode, Notice, Problem, Series, fingerprint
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
    accuracy_a: float | None
    accuracy_b: float | None
    accuracy_difference: float | None
    """The accuracies cover the problems that have a gold, and are ``None`` if none has."""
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
    """One for each mode, over its tasks."""
    notices: list[Notice]
    """What else differs between the runs, and so makes the comparison unfair."""

    @property
    def unfair(self) -> list[str]:
        return [str(notice) for notice in self.notices]


def compare(names: tuple[str, str], a: Sequence[Series], b: Sequence[Series]) -> Comparison:
    rows, notices = [], []
    # Imported replies may hold a benchmark under another harness's name for it.
    tasks_of_b = {one.task for one in b}
    names_in_a = {recognised(one.task): one.task for one in a if one.task not in tasks_of_b}
    b = [replace(one, task=names_in_a.get(recognised(one.task), one.task)) for one in b]
    for first, second in _counterparts(a, b):
        joined = join(first, second)
        for code, message in _unfair(first, second, joined):
            notices.append(Notice(code, message, task=first.task, about=first.task))
        if joined:
            rows.append(_difference(first, second, joined))
    if not rows:
        raise ThinkworthError("the runs have no problem in common")
    for task in sorted({one.task for one in a} ^ {one.task for one in b}):
        notices.append(Notice("unshared_task", "only one run has it", task=task, about=task))
    modes = dict.fromkeys(row.mode for row in rows)
    averages = [_average([row for row in rows if row.mode == mode]) for mode in modes]
    return Comparison(*names, rows, averages, list(dict.fromkeys(notices)))


def _counterparts(a: Sequence[Series], b: Sequence[Series]) -> Iterator[tuple[Series, Series]]:
    """Pair the rows of the same mode. Where a task has no mode in common, prefer long mode."""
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
    """Map the ids of A's problems to those of the same problems in B.

    Tools number problems differently, so the whole conversation decides, then its last user turn,
    and only then the id together with the gold.
    """
    if a.problems == b.problems:
        return {name: name for name in a.samples if name in b.samples}
    joined: dict[str, str] = {}
    for identify in (attrgetter("fingerprint"), _last_turn_fingerprint):
        taken = set(joined.values())
        of_b = {name: identify(b.problems[name]) for name in b.samples if name not in taken}
        ids_in_b = {identity: name for name, identity in of_b.items() if identity}
        for name in a.samples.keys() - joined.keys():
            if (identity := identify(a.problems[name])) in ids_in_b:
                joined[name] = name if of_b.get(name) == identity else ids_in_b[identity]
    for name in (a.samples.keys() - joined.keys()) & (b.samples.keys() - set(joined.values())):
        first, second = a.problems[name], b.problems[name]
        has_other_text = first.text and second.text and not (first.answers and second.answers)
        if not has_other_text and not _has_other_gold(a, b, name, name):
            joined[name] = name
    return {name: joined[name] for name in a.samples if name in joined}


def _last_turn_fingerprint(problem: Problem) -> str | None:
    """In a conversation, a last turn such as "Are you sure?" does not tell the problem."""
    has_earlier_turns = any(turn.get("role") == "assistant" for turn in problem.messages)
    return fingerprint(problem.text) if problem.text and not has_earlier_turns else None


def _has_other_gold(a: Series, b: Series, name_in_a: str, name_in_b: str) -> bool:
    first, second = a.problems[name_in_a].answers, b.problems[name_in_b].answers
    return bool(first and second) and not a.scorer.same(first[0], second[0])


def _unfair(a: Series, b: Series, joined: dict[str, str]) -> Iterator[tuple[str, str]]:
    """Yield the code and the message of each way in which two rows are not alike."""
    if len(joined) != len(a.samples) or len(joined) != len(b.samples):
        sizes = f"{len(a.samples)} and {len(b.samples)}"
        yield "other_problems", f"the data differs: {len(joined)} problems are shared, of {sizes}"
    if golds := sum(_has_other_gold(a, b, *pair) for pair in joined.items()):
        yield "other_golds", f"the data differs: {golds} problems have another gold"
    if unscored := sum(not (a.is_scored(x) and b.is_scored(y)) for x, y in joined.items()):
        yield "no_golds", f"{unscored} problems have no gold, so only their tokens are compared"
    prints = ((a.problems[x].fingerprint, b.problems[y].fingerprint) for x, y in joined.items())
    if worded := sum(x != y for x, y in prints if x and y):
        message = f"the data or prompt differs: {worded} problems are worded differently"
        yield "other_wording", message
    if a.max_tokens != b.max_tokens:
        caps = (str(side.max_tokens or "unknown") for side in (a, b))
        yield "other_cap", f"the token cap differs: {' against '.join(caps)}"
    if a.policy != b.policy:
        policies = f"{a.policy} against {b.policy} (see {option('thinking')})"
        yield "other_policy", f"the scoring policy differs: {policies}"
    if a.scorer.name != b.scorer.name:
        scorers = f"{a.scorer.name} against {b.scorer.name} (see {option('scorer')})"
        yield "other_scorer", f"the scorer differs: {scorers}"
    if len({any(sample.whole for sample in side.all_samples()) for side in (a, b)}) > 1:
        yield "source_verdicts", "the scoring differs: one run has its source's verdicts, not ours"
    if a.missing or b.missing:
        message = f"samples are missing: {a.missing} and {b.missing}"
        a, b = a.scored(), b.scored()
        if a.samples and b.samples:
            (a_low, a_high), (b_low, b_high) = accuracy_bounds(a), accuracy_bounds(b)
            ends = (f"{gap * 100:+.1f}" for gap in (b_low - a_high, b_high - a_low))
            message += f"; they allow a gap from {' to '.join(ends)} points"
        yield "missing_samples", message


def _difference(a: Series, b: Series, joined: dict[str, str]) -> Difference:
    def length(side: Series, name: str) -> float | None:
        return mean_known(sample.tokens for sample in side.samples[name])

    rates = [
        Flip(first, a.pass_rate(first), b.pass_rate(second))
        for first, second in joined.items()
        if a.is_scored(first) and b.is_scored(second)
    ]
    lengths = [(length(a, first), length(b, second)) for first, second in joined.items()]
    extra = [y - x for x, y in lengths if x is not None and y is not None]
    accuracy = stats.paired([one.b - one.a for one in rates], bound=1)
    return Difference(
        task=a.task,
        mode=a.mode if a.mode == b.mode else f"{a.mode} to {b.mode}",
        problems=len(joined),
        accuracy_a=mean_known(one.a for one in rates),
        accuracy_b=mean_known(one.b for one in rates),
        accuracy_difference=mean_known(one.b - one.a for one in rates),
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
        return stats.average(known) if known and len(known) == len(parts) else None

    scored = [row for row in rows if row.accuracy_difference is not None]
    accuracy = combined([(row.accuracy_difference, row.ci95) for row in scored])
    tokens = combined([(row.token_difference, row.token_ci95) for row in rows])
    return Difference(
        task="average",
        mode=rows[0].mode,
        problems=sum(row.problems for row in rows),
        accuracy_a=mean_known(row.accuracy_a for row in rows),
        accuracy_b=mean_known(row.accuracy_b for row in rows),
        accuracy_difference=mean_known(row.accuracy_difference for row in rows),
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
