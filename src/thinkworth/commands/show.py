"""``thinkworth show``, and ``thinkworth.samples``, which gives the same samples as a data frame."""

import logging
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from rich.console import Console
from rich.text import Text

from thinkworth.commands.arguments import Count, ScorerOption, Thinking, distinct_folders
from thinkworth.commands.command import Group, command
from thinkworth.commands.output import OUTPUT
from thinkworth.report.export import to_frame
from thinkworth.report.samples import Sample, SampleFilter, select_samples
from thinkworth.report.summary import build_report
from thinkworth.report.text import printable
from thinkworth.runs.folder import Run

if TYPE_CHECKING:
    import pandas

log = logging.getLogger(__name__)

Filters = Annotated[SampleFilter, Group("Filters")]

MAX_CHARACTERS = 900


def print_samples(chosen: Iterator[Sample], *, limit: int = 5, full: bool = False) -> None:
    shown = list(islice(chosen, limit))
    for sample in shown:
        _print_sample(sample, full=full)
    log.info("%d of %d matching samples", len(shown), len(shown) + sum(1 for _ in chosen))


@command(print_samples)
def show(
    run: Path,
    /,
    *,
    filters: Filters,
    thinking: Thinking | None = None,
    scorer: ScorerOption = None,
    limit: Annotated[Count, OUTPUT] = 5,
    full: Annotated[bool, OUTPUT] = False,
) -> Iterator[Sample]:
    """Print chosen samples, with the reasons for their verdicts.

    Args:
        run: A run folder.
        limit: The most samples to print; 5 by default.
        full: Print long texts whole.
    """
    return select_samples([Run(run, thinking, scorer)], filters)


@command()
def samples(
    *runs: Path,
    filters: Filters,
    thinking: Thinking | None = None,
    scorer: ScorerOption = None,
) -> "pandas.DataFrame":
    """Return a data frame with a row for each sample, with its text and its verdict.

    Args:
        runs: Run folders.
    """
    report = build_report([Run(path, thinking, scorer) for path in distinct_folders(runs)])
    report.log_notices()
    return to_frame(select_samples(report.runs, filters))


def _print_sample(sample: Sample, *, full: bool) -> None:
    console, verdict = Console(soft_wrap=True), sample.verdict
    outcome = verdict.outcome.value if sample.is_scored else "no gold"
    heading = printable(", ".join(_facts(sample)))
    console.print(Text.assemble((outcome, "bold reverse"), " ", (heading, "bold")))
    trace, final = sample.texts()
    for label, text in (
        ("Problem", sample.problem.text),
        ("Trace", trace),
        ("Final text", final),
        ("Gold", " or ".join(sample.problem.answers)),
        ("Answer", verdict.answer),
        ("The trace held", sample.trace_verdict and sample.trace_verdict.answer),
        ("Reason", verdict.reason),
    ):
        if text:  # It is indented, so that a model's lines cannot pass for ours.
            shown = printable(text if full else _clipped(text)).replace("\n", "\n    ")
            console.print(Text.assemble((f"{label}: ", "cyan"), shown))
    console.print()


def _facts(sample: Sample) -> Iterator[str]:
    graded, verdict = sample.graded, sample.verdict
    yield from (sample.series.model, sample.series.spec, graded.key.mode)
    yield f"problem {graded.key.problem}, sample {graded.key.sample}"
    if graded.tokens is not None:
        yield f"{graded.tokens:,} tokens"
    if graded.seconds is not None:
        yield f"{graded.seconds:,.1f} s"
    remarks = {
        f"score {verdict.score:g}": 0 < verdict.score < 1,
        "decided by the judge": verdict.judged,
        "made to answer": graded.forced,
        "cut at the cap": graded.cut,
        "trace only": sample.trace_only,
        f"the source says {'correct' if graded.source_correct else 'wrong'}": sample.differs,
    }
    yield from (remark for remark, applies in remarks.items() if applies)


def _clipped(text: str) -> str:
    """Keep a long text's start, and more of its end, which is where the answer is."""
    if len(text) <= MAX_CHARACTERS:
        return text
    start = MAX_CHARACTERS // 3
    gap = f"\n[... {len(text) - MAX_CHARACTERS:,} characters left out ...]\n"
    return text[:start] + gap + text[start - MAX_CHARACTERS :]
