"""``thinkworth replay``."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from msgspec import Struct

from thinkworth.commands.arguments import NameOrObject, NamesOrObjects, Thinking
from thinkworth.commands.command import Alias, command
from thinkworth.commands.output import OUTPUT, print_result
from thinkworth.commands.results import Shown
from thinkworth.records import Mode
from thinkworth.report.strategies import strategy_tables
from thinkworth.report.tables import Table
from thinkworth.runs.folder import Run, one_model
from thinkworth.strategies.named import load_strategy
from thinkworth.strategies.overview import Replayed, overview
from thinkworth.strategies.recorded import recorded


class ReplayResult(Replayed, Shown):
    def tables(self) -> list[Table]:
        is_overview = self.rows[-1].strategy == "oracle"
        return strategy_tables(self.rows, self.against, by_task=not is_overview)

    def cautions(self) -> Sequence[str]:
        return self.notes

    def frame_rows(self) -> Sequence[Struct]:
        return self.rows


@command(print_result)
def replay(
    run: Path,
    /,
    strategy: Annotated[NamesOrObjects, Alias("switcher")] = (),
    *,
    against: NameOrObject = "long",
    model: str | None = None,
    thinking: Thinking | None = None,
    plot: Annotated[Path | None, OUTPUT] = None,
) -> ReplayResult:
    """Show what strategies would score and cost on a stored run. No model is called.

    Args:
        run: A run folder.
        strategy: A mode, drafts=N, confidence=T, budget=N, confidence=T+budget=N, vote=N,
            sure_vote=N:P, or a folder from train or tune. Repeat it for several. Without it,
            all that the run supports is shown.
        against: The baseline; long by default.
        model: Only this model.
        thinking: Score by this policy, not by the run's own.
        plot: Draw accuracy against tokens in this .svg or .png file.
    """
    named, baseline = [*map(load_strategy, strategy)], load_strategy(against)
    opened = Run(run, thinking)
    series = opened.series if opened.series and not model else one_model(opened.series, model)
    if not named and against == Mode.LONG and all(one.mode != against for one in series):
        baseline = load_strategy(recorded([opened], series[0].model).usual_baseline)
    result = ReplayResult([], baseline.name, [])
    for name in dict.fromkeys(one.model for one in series):
        for one in named:
            one.warn_if_foreign(name)
        part = overview(recorded([opened], name), named, baseline)
        result.rows += part.rows
        result.notes += [note for note in part.notes if note not in result.notes]
    order = {one.name: at for at, one in reversed([*enumerate(named)])}
    result.rows.sort(key=lambda row: order.get(row.strategy, len(named)))
    if plot:
        from thinkworth.report import charts

        charts.save(charts.strategies(result.rows), plot)
    return result
