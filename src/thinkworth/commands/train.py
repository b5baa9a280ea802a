"""``thinkworth train``."""

import logging
from pathlib import Path
from typing import Annotated

from thinkworth.commands.arguments import ScorerOption, Share, Thinking, distinct_folders
from thinkworth.commands.command import Group, Help, command
from thinkworth.report.curve_result import training_summary
from thinkworth.report.text import printable
from thinkworth.runs.folder import Run, one_model
from thinkworth.runs.pooling import pooled_measurement
from thinkworth.strategies.goal import Goal
from thinkworth.switcher.recipe import Recipe
from thinkworth.switcher.switcher import Switcher, check_destination
from thinkworth.tuning import train as training
from thinkworth.tuning.recordings import gather

log = logging.getLogger(__name__)

GOAL = Group("Threshold")
Threshold = Annotated[float | None, GOAL, Help("In place of a promise, think at this score or up.")]
ThinkShare = Annotated[
    Share | None, GOAL, Help("In place of a promise, let this share of the problems think.")
]


def print_training(switcher: Switcher, *, out: Path) -> None:
    print(printable(training_summary(switcher.record, out)))


@command(print_training)
def train(
    *runs: Path,
    out: Path,
    model: str | None = None,
    thinking: Thinking | None = None,
    scorer: ScorerOption = None,
    allow_overlap: bool = False,
    goal: Annotated[Goal, GOAL],
    threshold: Threshold = None,
    think_share: ThinkShare = None,
    recipe: Annotated[Recipe, Group("Training")],
) -> Switcher:
    """Train a switcher, which decides from a problem's text whether to think.

    Use it for ThinkSwitcher's method, or for a switcher other than the one that `tune` tries.

    Args:
        runs: Run folders of one model, with replies in short and long mode.
        out: The switcher's folder.
        model: Which model, where the runs hold several.
        allow_overlap: Train on Omni-MATH although omni_math_500 was not taken out of it.
    """
    rule = training.ThresholdRule(goal, threshold, think_share).checked()
    check_destination(out)
    opened = [Run(path, thinking, scorer) for path in distinct_folders(runs)]
    if not allow_overlap:
        training.refuse_leaks(opened)
    model = one_model([series for run in opened for series in run.series], model)[0].model
    pooled_measurement(opened, model)  # This refuses runs that were measured in different ways.
    table = training.table_of_modes(gather(opened, model))
    switcher, notices = training.train(table, recipe, rule)
    switcher.save(out)
    for notice in notices:
        log.warning("%s", notice)
    return switcher
