"""What a reader of a report should be warned of, in each row and in each run."""

from collections import Counter
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from thinkworth.analysis.summary import Result
from thinkworth.records import Ending, Graded, Mode, Notice, Outcome, Policy, Price, Series
from thinkworth.report.model_runs import ModelRun
from thinkworth.report.table import percent
from thinkworth.runs.folder import Run
from thinkworth.tasks.catalogue import SUITES, part_of_suite

CAP_MATTERS_FROM = 0.05
"""The share of samples that must be cut, and earn nothing, before the cap gets a warning."""

_Fault = tuple[str, int, str]
"""The code of a notice on one row, how many of its samples that concerns, and the message."""

_DISAGREEMENTS = {
    Outcome.CORRECT: "the file rejects a right answer",
    Outcome.WRONG: "the file credits a wrong answer",
    Outcome.NO_ANSWER: "the file credits a reply with no final answer",
    Outcome.UNFINISHED: "the file credits an unfinished trace",
    Outcome.UNDECIDED: "the file credits what thinkworth cannot decide",
}


def notices_of(runs: Sequence[Run], model_runs: Sequence[ModelRun]) -> Iterator[Notice]:
    """The rows' notices come gravest first, since only the first of a kind is shown in full."""
    with_shares = []
    for model_run in model_runs:
        for series in model_run.series:
            row, about = model_run.row_of(series), f"{series.spec} ({series.mode})"
            if len(model_runs) > 1:
                about = f"{model_run.name}, {about}"
            for code, count, message in _row_faults(row, series, model_run.price):
                notice = Notice(code, message, row.model, row.task, row.mode, row.run, about)
                with_shares.append((count / (row.samples + row.missing), notice))
    yield from (notice for _, notice in sorted(with_shares, key=lambda pair: -pair[0]))
    for run in runs:
        for notice in _run_notices(run):
            notice = replace(notice, run=str(run.path))
            yield within(str(run.path), notice) if len(runs) > 1 else notice


def within(name: str, notice: Notice) -> Notice:
    """Say which of several runs or models a notice is about."""
    return replace(notice, about=f"{name}, {notice.about}" if notice.about else name)


def _row_faults(row: Result, series: Series, price: Price | None) -> Iterator[_Fault]:
    samples = series.all_samples()
    if row.missing:
        message = f"missing samples: {row.missing}; the figures cover the {row.samples} stored"
        if row.accuracy_bounds:
            message += (
                ", and with the missing ones the accuracy could be anything from "
                f"{percent(row.accuracy_bounds)}"
            )
        yield "missing_samples", row.missing, message
    if row.without_gold and row.accuracy is not None:
        message = f"the accuracy leaves out {row.without_gold} problems that have no gold"
        yield "some_golds", row.samples - sum(row.outcomes.values()), message
    yield from _cuts(series)
    if credited := sum(s.whole is None and bool(s.cut and s.source_correct) for s in samples):
        message = f"the source's verdicts credit {credited} replies that hit the token cap"
        yield "cut_credited", credited, message
    if undecided := row.outcomes[Outcome.UNDECIDED]:
        message = (
            f"undecided samples, scored 0: {undecided} (`thinkworth show --outcome undecided`)"
        )
        yield "undecided", undecided, message
    if row.no_answer and row.no_answer > 1 / 3:
        message = (
            "over a third of the replies hold no answer that the scorer can read; check the prompt"
        )
        yield "no_answer", round(row.no_answer * len(samples)), message
    in_trace = sum(sample.ending is Ending.INSIDE and sample.cut is False for sample in samples)
    if in_trace * 20 > len(samples):  # A model may now and then end a trace like this itself.
        message = (
            f"{in_trace} replies ended inside their trace without being cut; the server may have "
            "filed whole replies as reasoning"
        )
        yield "ended_in_trace", in_trace, message
    yield from _source_disagreements(series.scored().all_samples(), series.policy)
    uncounted = sum(sample.tokens is None for sample in samples)
    if 0 < uncounted < len(samples):
        message = f"mean tokens leave out samples that have no count: {uncounted}"
        yield "uncounted", uncounted, message
    if price and price.prompt and row.cost_per_problem and row.mean_prompt_tokens is None:
        message = "the cost leaves out prompts, whose tokens are unknown"
        yield "uncounted_prompts", len(samples), message
    with_trace = sum(bool(sample.thought) for sample in samples)
    if row.mode == Mode.SHORT and with_trace * 2 > len(samples):
        message = f"{with_trace} of {len(samples)} short replies hold a trace"
        yield "short_thinks", with_trace, message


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


def _cuts(series: Series) -> Iterator[_Fault]:
    samples, cap = series.all_samples(), series.max_tokens
    lost = [s for s in samples if s.cut and not s.verdict(series.policy).correct]
    if series.outgrown:
        message = (
            f"{series.outgrown} replies are still cut at a lower cap than {cap}; repeat "
            "`thinkworth run` for this mode to continue them"
        )
        yield "cut_at_old_cap", series.outgrown, message
    elif lost and len(lost) >= CAP_MATTERS_FROM * len(samples):
        limit = f"the cap of {cap} tokens" if cap else "the token cap"
        # A server's counts can be a token or two short of the cap.
        early = [s.tokens for s in lost if cap and s.tokens and s.tokens < cap - 2]
        if len(early) * 2 > len(lost):
            limit = f"the server's context, which ended replies by {max(early)} tokens,"
        share = len(lost) / len(samples)
        effect = "limits this score" if series.has_golds else "hides answers"
        earning = " and earn 0" if series.has_golds else ""
        yield "cut", len(lost), f"{limit} {effect}: {share:.0%} of samples were cut{earning}"


def _source_disagreements(samples: Sequence[Graded], policy: Policy) -> Iterator[_Fault]:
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
        yield "source_differs", outcomes.total(), message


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
