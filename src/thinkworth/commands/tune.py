"""``thinkworth tune``."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct

from thinkworth.commands.arguments import NameOrObject, Share, Thinking, distinct_folders
from thinkworth.commands.command import Group, command
from thinkworth.commands.output import print_result
from thinkworth.commands.results import Shown
from thinkworth.records import ThinkworthError, option
from thinkworth.report.strategies import strategy_table
from thinkworth.report.tables import Table
from thinkworth.runs.folder import Run, one_model
from thinkworth.runs.pooling import warn_if_unlike
from thinkworth.strategies import saving, tuned, tuning
from thinkworth.strategies.ladders import Ladders
from thinkworth.strategies.named import load_strategy
from thinkworth.strategies.recorded import recorded

log = logging.getLogger(__name__)

GOAL = Group("Goal")


class TuneResult(tuning.Tuning, Shown):
    def tables(self) -> list[Table]:
        tables = [strategy_table("What meets the goal, on the problems tuned on", self.rows)]
        if (chosen := self.chosen).strategy != self.against:
            rows = [*chosen.tasks, chosen] if chosen.tasks[1:] else [chosen]
            tables.append(strategy_table("The choice, cross-validated", rows))
        return tables

    def conclusion(self) -> str:
        return self.advice

    def cautions(self) -> Sequence[str]:
        return self.notes

    def frame_rows(self) -> Sequence[Struct]:
        """Only the figures that were measured on unseen problems."""
        return [*self.chosen.tasks, self.chosen]


@command(print_result)
def tune(
    *runs: Path,
    out: Path,
    model: str | None = None,
    thinking: Thinking | None = None,
    max_accuracy_loss: Annotated[Share | None, GOAL] = None,
    token_budget: Annotated[Annotated[float, Meta(ge=1)] | None, GOAL] = None,
    confidence: Annotated[float, Meta(ge=0.5, le=0.9999), GOAL] = 0.9,
    against: Annotated[NameOrObject, GOAL] = "long",
) -> TuneResult:
    """Find and save the cheapest strategy that keeps a promise on the loss.

    Args:
        runs: Run folders of one model. The more modes and probes they hold, the more is tried.
        out: The folder to save the strategy in.
        model: Which model, where the runs hold several.
        thinking: Score by this policy, not by each run's own.
        max_accuracy_loss: Lose at most this against the baseline. The default is 0.01, one point,
            unless only a token budget is given.
        token_budget: Stay within these mean tokens; alone, it asks for the best accuracy there.
        confidence: The probability with which the goal must hold; 0.9 by default.
        against: The baseline: a mode or a strategy; long by default.
    """
    tuned.check_destination(out)
    goal = tuned.Goal(max_accuracy_loss, token_budget, confidence)
    if max_accuracy_loss is None and token_budget is None:
        goal = tuned.Goal(confidence=confidence)
    opened = [Run(path, thinking) for path in distinct_folders(runs)]
    model = one_model([one for run in opened for one in run.series], model)[0].model
    warn_if_unlike(opened)
    baseline = load_strategy(against)
    if baseline.model:
        raise ThinkworthError(
            f"{option('against')} takes a mode or a strategy that is spelled out, not a folder"
        )
    ladders = Ladders(recorded(opened, model), baseline.strategy)
    result, strategy = tuning.tune(ladders, baseline, goal)
    saving.save(out, ladders, result, strategy)
    log.info("saved %s", out)
    return TuneResult.of(result)
