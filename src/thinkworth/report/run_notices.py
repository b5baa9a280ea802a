"""What a reader of a report should be warned of, in each row and in each run."""

from collections import Counter
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from thinkworth.analysis.summary import Result
from thinkworth.records import Ending, Graded, Mode, Notice, Outcome, Policy, Price, Series
from thinkworth.report.subjects import Subject
from thinkworth.runs.folder import Run
from thinkworth.tasks.catalogue import SUITES, part_of_suite

CAP_MATTERS_FROM = 0.05
"""The share of samples that must be cut, and earn nothing, before the cap gets a warning."""

_DISAGREEMENTS = {
    Outcome.CORRECT: "the file rejects a right answer",
    Outcome.WRONG: "the file credits a wrong answer",
    Outcome.NO_ANSWER: "the file credits a reply with no final answer",
    Outcome.UNFINISHED: "the file credits an unfinished trace",
    Outcome.UNDECIDED: "the file credits what thinkworth cannot decide",
}


def notices_of(runs: Sequence[Run], subjects: Sequence[Subject]) -> Iterator[Notice]:
    for subject in subjects:
        for series in subject.series:
            row, about = subject.row_of(series), f"{series.spec} ({series.mode})"
            if len(subjects) > 1:
                about = f"{subject.name}, {about}"
            place = {"run": row.run, "model": row.model, "task": row.task, "mode": row.mode}
            for notice in _row_notices(row, series, subject.price):
                yield replace(notice, **place, about=about)
    for run in runs:
        for notice in _run_notices(run):
            notice = replace(notice, run=str(run.path))
            yield within(str(run.path), notice) if len(runs) > 1 else notice


def within(name: str, notice: Notice) -> Notice:
    """Say which of several runs or models a notice is about."""
    return replace(notice, about=f"{name}, {notice.about}" if notice.about else name)


def _row_notices(row: Result, series: Series, price: Price | None) -> Iterator[Notice]:
    samples = series.all_samples()
    if row.missing:
        message = f"missing samples: {row.missing}; the figures cover the {row.samples} stored"
        if row.accuracy_bounds:
            low, high = row.accuracy_bounds
            message += (
                ", and with the missing ones the accuracy could be anything from "
                f"{low:.1%} to {high:.1%}"
            )
        yield Notice("missing_samples", message)
    if row.without_gold and row.accuracy is not None:
        message = f"the accuracy leaves out {row.without_gold} problems that have no gold"
        yield Notice("some_golds", message)
    yield from _cut_notices(series)
    if credited := sum(s.whole is None and bool(s.cut and s.source_correct) for s in samples):
        message = (
            f"the source's verdicts stand, and credit {credited} replies that hit the token cap"
        )
        yield Notice("cut_credited", message)
    if undecided := row.outcomes[Outcome.UNDECIDED]:
        message = (
            f"undecided samples, scored 0: {undecided} (`thinkworth show --outcome undecided`)"
        )
        yield Notice("undecided", message)
    if (row.no_answer or 0) > 1 / 3:
        message = (
            "over a third of the replies hold no answer that the scorer can read; check the prompt"
        )
        yield Notice("no_answer", message)
    in_trace = sum(sample.ending is Ending.INSIDE and sample.cut is False for sample in samples)
    if in_trace * 2 > len(samples):
        message = (
            f"{in_trace} replies ended inside their trace without being cut; the server may have "
            "filed whole replies as reasoning"
        )
        yield Notice("ended_in_trace", message)
    yield from _source_disagreements(series.scored().all_samples(), series.policy)
    uncounted = sum(sample.tokens is None for sample in samples)
    if 0 < uncounted < len(samples):
        yield Notice("uncounted", f"mean tokens leave out samples that have no count: {uncounted}")
    if price and price.prompt and row.cost_per_problem and row.mean_prompt_tokens is None:
        yield Notice("uncounted_prompts", "the cost leaves out prompts, whose tokens are unknown")
    with_trace = sum(bool(sample.thought) for sample in samples)
    if row.mode == Mode.SHORT and with_trace * 2 > len(samples):
        yield Notice("short_thinks", f"{with_trace} of {len(samples)} short replies hold a trace")


def _run_notices(run: Run) -> Iterator[Notice]:
    yield from run.notices
    yield from run.scorer.notices(
        sample.verdict(series.policy) for series in run.series for sample in series.all_samples()
    )
    for reason, count in run.failures().most_common(3):
        yield Notice("failed_requests", f"missing samples ({count}): {reason}")
    for source in run.manifest.sources:
        if source.broken:
            count = len(source.broken)
            message = f"broken rows left out of {source.name}: {count} (see manifest.json)"
            yield Notice("broken_rows", message)
    tasks = {series.task for series in run.series}
    for suite in dict.fromkeys(entry.suite for entry in run.manifest.entries):
        if suite in SUITES and (partial := part_of_suite(suite, tasks)):
            yield Notice("partial_suite", partial)
    yield from _faulty_golds(run)


def _cut_notices(series: Series) -> Iterator[Notice]:
    samples, cap = series.all_samples(), series.max_tokens
    lost = [s for s in samples if s.cut and not s.verdict(series.policy).correct]
    if series.outgrown:
        message = (
            f"{series.outgrown} replies are still cut at a lower cap than {cap}; repeat "
            "`thinkworth run` for this mode to continue them"
        )
        yield Notice("cut_at_old_cap", message)
    elif lost and len(lost) >= CAP_MATTERS_FROM * len(samples):
        limit = f"the cap of {cap} tokens" if cap else "the token cap"
        # A server's counts can be a token or two short of the cap.
        early = [s.tokens for s in lost if cap and s.tokens and s.tokens < cap - 2]
        if len(early) * 2 > len(lost):
            limit = f"the server's context, which ended replies by {max(early)} tokens,"
        share = len(lost) / len(samples)
        effect = "limits this score" if series.has_golds else "hides answers"
        earning = " and earn 0" if series.has_golds else ""
        yield Notice("cut", f"{limit} {effect}: {share:.0%} of samples were cut{earning}")


def _source_disagreements(samples: Sequence[Graded], policy: Policy) -> Iterator[Notice]:
    """Say how the verdicts that came with imported replies differ from ours."""
    regraded = [sample for sample in samples if sample.whole and sample.source_correct is not None]
    outcomes = Counter(
        verdict.outcome
        for sample in regraded
        if (verdict := sample.verdict(policy)).correct != sample.source_correct
    )
    if outcomes:
        kinds = ", ".join(f"{_DISAGREEMENTS[kind]}: {n}" for kind, n in outcomes.most_common())
        message = (
            f"{outcomes.total()} of the source's {len(regraded)} verdicts differ from ours, which "
            f"are the ones that count ({kinds}); see `thinkworth show --differs`"
        )
        yield Notice("source_differs", message)


def _faulty_golds(run: Run) -> Iterator[Notice]:
    # A gold that cannot be read leaves samples undecided, so only those problems need a look.
    undecided = {
        (series.task, name): series.problems[name]
        for series in run.series
        for name, samples in series.samples.items()
        if series.problems[name].answers
        and any(sample.final.outcome is Outcome.UNDECIDED for sample in samples)
    }
    faults = [
        f"{task} problem {name} ({fault})"
        for (task, name), problem in undecided.items()
        if (fault := run.scorer.gold_fault(problem))
    ]
    if faults:
        yield Notice(
            "faulty_golds", f"faulty golds in the data: {len(faults)}, such as {faults[0]}"
        )
