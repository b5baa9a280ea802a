"""``thinkworth replay``."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from thinkworth.commands.arguments import (
    NameOrObject,
    NamesOrObjects,
    PriceOption,
    ScorerOption,
    Thinking,
)
from thinkworth.commands.command import Alias, command
from thinkworth.commands.output import Paper, print_result
from thinkworth.records import Notice
from thinkworth.report.replay_result import ReplayResult
from thinkworth.runs.folder import Run, one_model
from thinkworth.strategies.load import LoadedStrategy, load_strategy
from thinkworth.tuning.overview import named_rows, overview
from thinkworth.tuning.recordings import gather, plain_rows
from thinkworth.tuning.table import OutcomeTable


@command(print_result)
def replay(
    run: Path,
    /,
    strategy: Annotated[NamesOrObjects, Alias("switcher")] = (),
    *,
    against: NameOrObject = None,
    price: PriceOption | None = None,
    by: str | None = None,
    model: str | None = None,
    thinking: Thinking | None = None,
    scorer: ScorerOption = None,
    paper: Paper,
) -> ReplayResult:
    """Show what strategies would score and cost on a stored run. No model is called.

    Use it to see what there is to gain, and `tune` to choose one strategy with a promise.

    Args:
        run: A run folder.
        strategy: A mode, confidence=T, budget=N, loop, any of those three and skip_write_up joined
            by +, drafts=N, vote=N, sure_vote=N:P, a folder from tune or train, or your own as
            module:name. Repeat it for several. Without it, all that the run supports is shown.
        against: The baseline. By default it is long mode, or else the costliest mode.
        price: IN,OUT[,CACHED] for a million prompt, generated and cached prompt tokens.
        by: Also slice each row by this column of the problems, such as level.
        model: Only this model.
    """
    opened = Run(run, thinking, scorer)
    models = opened.models
    if model or not models:
        models = [one_model(opened.series, model)[0].model]
    modes = {series.mode for name in models for series in plain_rows(opened, name)}
    named = [load_strategy(one, modes=modes) for one in strategy]
    baseline = load_strategy(against, modes=modes) if against else None
    parts = []
    for name in models:
        data = gather([opened], name)
        baseline = baseline or load_strategy(data.usual_baseline, modes=modes)
        data = data.without(seen for one in (*named, baseline) for seen in one.fingerprints)
        table = OutcomeTable(data, baseline.strategy, price)
        if named:
            parts.append(named_rows(table, named, baseline.name, by))
        else:
            parts.append(overview(table, baseline.name, by))
        parts[-1].notices += _tuned_otherwise(named, opened, name)
        del data, table  # Only one model's probes are in memory at a time.
    result = ReplayResult.of(parts[0], [opened])
    order = [one.name for one in named]
    result.rows = sorted(
        (row for part in parts for row in part.rows),
        key=lambda row: order.index(row.strategy) if row.strategy in order else len(order),
    )
    result.notices = list(dict.fromkeys(notice for part in parts for notice in part.notices))
    paper.apply(result)
    return result


def _tuned_otherwise(named: Sequence[LoadedStrategy], run: Run, model: str) -> list[Notice]:
    notices = []
    for one in named:
        if not one.record:
            notices += one.notices_for(model)
        elif differences := one.record.measured.differences(run.measurement(model)):
            message = f"{one.name} was tuned under other settings: here {'; '.join(differences)}"
            notices.append(Notice("tuned_otherwise", message))
    return notices
