from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from thinkworth.options import Thinking, TrainOptions


def train(
    *runs: Path,
    out: Path,
    model: str | None = None,
    thinking: Thinking | None = None,
    allow_overlap: bool = False,
    options: Annotated[TrainOptions, Parameter(name="*")] = TrainOptions(),
) -> None:
    """Train a switcher on runs that have both modes.

    Args:
        runs: Run folders of one model.
        out: The switcher's folder.
        model: Which model, where the runs hold several.
        thinking: Score the labels by this policy, not by each run's own.
        allow_overlap: Train on Omni-MATH although omni_math_500 was not taken out of it.
    """
    from thinkworth.api.switching import train
    from thinkworth.report.tables import training_summary
    from thinkworth.report.text import printable

    given = asdict(options) | {"model": model, "thinking": thinking}
    switcher = train(*runs, out=out, allow_overlap=allow_overlap, **given)
    print(printable(training_summary(switcher.record, out)))
