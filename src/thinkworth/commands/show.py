"""``thinkworth show``, and ``thinkworth.samples``, which gives the same samples as a data frame."""

import logging
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from thinkworth.commands.arguments import Count, Thinking, distinct_folders
from thinkworth.commands.command import Group, command
from thinkworth.commands.output import OUTPUT
from thinkworth.report import results
from thinkworth.report.export import COLUMNS, row_of
from thinkworth.report.sample_filter import SampleFilter
from thinkworth.report.samples import Sample, pick
from thinkworth.report.subjects import in_order
from thinkworth.report.terminal import print_sample
from thinkworth.runs.folder import Run

if TYPE_CHECKING:
    import pandas

log = logging.getLogger(__name__)

Filters = Annotated[SampleFilter, Group("Filters")]


def print_samples(chosen: Iterator[Sample], *, limit: int = 5, full: bool = False) -> None:
    shown = list(islice(chosen, limit))
    for sample in shown:
        print_sample(sample, full=full)
    log.info("%d of %d matching samples", len(shown), len(shown) + sum(1 for _ in chosen))


@command(print_samples)
def show(
    run: Path,
    /,
    *,
    wanted: Filters,
    thinking: Thinking | None = None,
    limit: Annotated[Count, OUTPUT] = 5,
    full: Annotated[bool, OUTPUT] = False,
) -> Iterator[Sample]:
    """Print chosen samples, with the grader's reasons.

    Args:
        run: A run folder.
        thinking: Score by this policy, not by the run's own.
        limit: The most samples to print; 5 by default.
        full: Print long texts whole.
    """
    return pick([Run(run, thinking)], wanted)


@command()
def samples(*runs: Path, wanted: Filters, thinking: Thinking | None = None) -> "pandas.DataFrame":
    """Return a data frame with a row for each sample, with its text and its verdict.

    Args:
        runs: Run folders.
        thinking: Score by this policy, not by each run's own.
    """
    import pandas

    opened = in_order([Run(path, thinking) for path in distinct_folders(runs)])
    for warning in results.build(opened).warnings:
        log.warning("%s", warning)
    frame = pandas.DataFrame(map(row_of, pick(opened, wanted)), columns=[*COLUMNS])
    counts = {name: "Int64" for name, kind in COLUMNS.items() if kind == "int64"}
    return frame.astype(counts | {"correct": bool, "trace_only": bool, "seconds": float})
