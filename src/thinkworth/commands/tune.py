"""``thinkworth tune``."""

import logging
from pathlib import Path
from typing import Annotated

from thinkworth.commands.arguments import (
    NameOrObject,
    NamesOrObjects,
    PriceOption,
    ScorerOption,
    Thinking,
    distinct_folders,
)
from thinkworth.commands.command import Group, command
from thinkworth.commands.output import Format, Json, Wide, print_result
from thinkworth.errors import ThinkworthError, option
from thinkworth.report.replay_result import TuneResult
from thinkworth.runs.folder import Run, one_model
from thinkworth.runs.pooling import pooled_measurement
from thinkworth.strategies import tuned_folder
from thinkworth.strategies.goal import Goal
from thinkworth.strategies.load import load_strategy
from thinkworth.strategies.registry import is_built_in
from thinkworth.tuning import saving
from thinkworth.tuning import tune as tuning
from thinkworth.tuning.recommendation import Verdict
from thinkworth.tuning.recordings import gather
from thinkworth.tuning.table import OutcomeTable

log = logging.getLogger(__name__)

GOAL = Group("Goal")


def print_tuning(
    result: TuneResult, *, json: Json = False, format: Format = "text", wide: Wide = False
) -> int:
    print_result(result, json=json, format=format, wide=wide)
    return 1 if result.recommendation.verdict is Verdict.OVER_BUDGET else 0


@command(print_tuning)
def tune(
    *runs: Path,
    out: Path,
    strategy: NamesOrObjects = (),
    answer_only: bool = False,
    model: str | None = None,
    thinking: Thinking | None = None,
    scorer: ScorerOption = None,
    goal: Annotated[Goal, GOAL],
    against: Annotated[NameOrObject, GOAL] = "long",
    price: Annotated[PriceOption | None, GOAL] = None,
    by: Annotated[str | None, GOAL] = None,
) -> TuneResult:
    """Find and save the cheapest strategy that keeps a promise on the loss. No model is called.

    Use it to get something to serve. It tries all that `replay` shows, and a switcher too.

    Args:
        runs: Run folders of one model. The more modes and probes they hold, the more is tried.
        out: The folder to save the strategy in. Nothing is saved if a token budget cannot be met.
        strategy: Try only this strategy, such as your own as module:name. Repeat it for several.
        answer_only: Let a stop give the bare answer, in place of the model's usual reply.
        model: Which model, where the runs hold several.
        against: The baseline, which is a mode or a strategy; long by default.
        price: Minimise money and not tokens, at IN,OUT[,CACHED] for a million prompt, generated
            and cached prompt tokens.
        by: Protect each value of this column of the problems, as each task is protected.
    """
    tuned_folder.check_destination(out)
    opened = [Run(path, thinking, scorer) for path in distinct_folders(runs)]
    model = one_model([series for run in opened for series in run.series], model)[0].model
    measured = pooled_measurement(opened, model)
    data = gather(opened, model)
    baseline = load_strategy(against, modes=data.modes)
    if baseline.model or not is_built_in(baseline.strategy):
        raise ThinkworthError(f"{option('against')} takes a mode or a built-in strategy's spelling")
    named = [load_strategy(one, modes=data.modes) for one in strategy]
    data = data.without(seen for one in named for seen in one.fingerprints)
    table = OutcomeTable(data, baseline.strategy, price)
    goal = goal.or_default(has_golds=data.has_golds)
    own = [one.strategy for one in named]
    ladders = tuning.ladders_for(table, goal, own, answer_only=answer_only)
    result, chosen = tuning.tune(table, goal, ladders, baseline.name, by)
    if result.recommendation.verdict is not Verdict.OVER_BUDGET:
        saving.save(out, table, measured, result, chosen)
        log.info("saved %s", out)
    return TuneResult.of(result, opened)
