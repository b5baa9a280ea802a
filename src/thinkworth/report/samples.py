"""Single samples with their text, for ``show``, the page and the export."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from msgspec import Struct
from msgspec.structs import asdict

from thinkworth.errors import ThinkworthError, option
from thinkworth.records import Ending, Graded, Mode, Outcome, Problem, Series, Verdict
from thinkworth.runs.folder import Run
from thinkworth.tasks.catalogue import canonical
from thinkworth.thinking.trace import split


def outcome_name(verdict: Verdict, problem: Problem) -> str:
    """Return the outcome as the page shows it: a key of ``OUTCOMES`` in viewer/elements.js."""
    if verdict.outcome is Outcome.UNDECIDED and not problem.answers:
        return "unscored"
    return "partial" if 0 < verdict.score < 1 else verdict.outcome.value


class Sample(NamedTuple):
    run: Run
    series: Series
    graded: Graded

    @property
    def problem(self) -> Problem:
        return self.series.problems[self.graded.key.problem]

    @property
    def is_scored(self) -> bool:
        return self.series.is_scored(self.graded.key.problem)

    @property
    def verdict(self) -> Verdict:
        return self.graded.verdict(self.series.policy)

    @property
    def trace_only(self) -> bool:
        return bool(self.graded.trace_only(self.series.policy))

    @property
    def differs(self) -> bool:
        """Whether an imported reply came with another verdict than ours."""
        return self.is_scored and self.graded.source_correct not in (None, self.verdict.correct)

    @property
    def trace_verdict(self) -> Verdict | None:
        """The verdict on the answer in a trace that gave no final one."""
        lacks_answer = self.verdict.outcome in (Outcome.UNFINISHED, Outcome.NO_ANSWER)
        whole = self.graded.whole
        return whole if whole and whole.answer and (lacks_answer or self.trace_only) else None

    def texts(self) -> tuple[str, str]:
        """Read the trace and the final text from the run."""
        parts = split(self.run.reply(self.graded))
        if parts.ending is Ending.INSIDE:
            return parts.whole.strip(), ""
        trace, final = parts.trace.strip(), parts.final.strip()
        # A trace may come both apart and inline, so all that precedes the final text is shown.
        if trace and (start := parts.whole.rfind(final)) >= len(trace):
            trace = parts.whole[:start].strip()
        return trace, final


class SampleFilter(Struct, frozen=True, kw_only=True):
    """
    Args:
        model: Only this model.
        task: Only this task or spec.
        mode: Only this mode.
        problem: Only the problem with this id.
        outcome: Only this outcome.
        cut: Only samples that hit the token cap.
        trace_only: Only samples that are right in the trace and earn nothing.
        differs: Only imported samples whose source gave another verdict.
        judged: Only samples whose verdict is the judge's.
    """

    model: str | None = None
    task: str | None = None
    mode: str | None = None
    problem: str | None = None
    outcome: Literal["correct", "wrong", "no_answer", "unfinished", "undecided"] | None = None
    cut: bool = False
    trace_only: bool = False
    differs: bool = False
    judged: bool = False

    @property
    def flags(self) -> str:
        """The filters as they would be typed. It is empty if every sample passes."""
        given = (
            (name, value) for name, value in asdict(self).items() if value not in (None, False)
        )
        return " ".join(option(name, value) for name, value in given)

    def covers(self, series: Series) -> bool:
        tasks = {self.task, canonical(self.task)} if self.task else {series.task}
        return self.model in (None, series.model) and bool(tasks & {series.task, series.spec})

    def passes(self, sample: Sample) -> bool:
        return (
            self.mode in (None, sample.graded.key.mode, sample.series.mode)
            and self.problem in (None, sample.problem.id)
            and self.outcome in (None, sample.verdict.outcome)
            and (not self.cut or bool(sample.graded.cut))
            and (not self.trace_only or sample.trace_only)
            and (not self.differs or sample.differs)
            and (not self.judged or sample.verdict.judged)
        )


def select_samples(runs: Sequence[Run], filters: SampleFilter) -> Iterator[Sample]:
    modes = dict.fromkeys(entry.mode for run in runs for entry in run.manifest.entries)
    if filters.mode is not None and filters.mode not in (*modes, *Mode):
        where = runs[0].path if len(runs) == 1 else "the report"
        raise ThinkworthError(f"{where} has no mode {filters.mode!r}; it has {', '.join(modes)}")
    return (
        sample
        for run in runs
        for series in filter(filters.covers, run.series)
        for graded in series.all_samples()
        if filters.passes(sample := Sample(run, series, graded))
    )
