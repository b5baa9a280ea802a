"""``thinkworth curve``."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from msgspec import Struct

from thinkworth.commands.arguments import Thinking
from thinkworth.commands.command import Group, command
from thinkworth.commands.output import OUTPUT, print_result
from thinkworth.commands.results import Shown
from thinkworth.commands.train import GoalOptions, RecipeOptions
from thinkworth.records import ThinkworthError, option
from thinkworth.report.tables import Table, evaluation_tables
from thinkworth.runs.folder import Run
from thinkworth.switcher import training
from thinkworth.switcher.evaluation import Evaluation, evaluate


class CurveResult(Evaluation, Shown):
    def tables(self) -> list[Table]:
        return evaluation_tables(self)

    def conclusion(self) -> str:
        return self.advice

    def cautions(self) -> Sequence[str]:
        return self.notes

    def frame_rows(self) -> Sequence[Struct]:
        return [*self.tasks, self.average, self.pooled]


@command(print_result)
def curve(
    run: Path,
    /,
    *,
    switcher: tuple[Path, ...] = (),
    scores: tuple[Path, ...] = (),
    cross_validate: int | None = None,
    model: str | None = None,
    thinking: Thinking | None = None,
    goal: Annotated[GoalOptions, Group("Goal")],
    recipe: Annotated[RecipeOptions, Group("Training, for --cross-validate")],
    plot: Annotated[Path | None, OUTPUT] = None,
) -> CurveResult:
    """Draw accuracy against tokens for a router, and say whether thinking pays.

    Args:
        run: A run folder with both modes.
        switcher: A trained switcher. Repeat it to compare several.
        scores: Anyone's router: JSON Lines of benchmark, problem_id and score.
        cross_validate: Score each problem by a switcher trained on the other folds.
        model: Which model, where the run holds several.
        thinking: Score by this policy, not by the run's own.
        plot: Write the pooled curve to this .svg or .png file.
    """
    if not (switcher or scores or cross_validate is not None):
        raise ThinkworthError(
            f"pass {option('switcher')}, {option('scores')} or {option('cross_validate', 5)}"
        )
    is_default = recipe == RecipeOptions() and goal == GoalOptions(threshold=goal.threshold)
    if cross_validate is None and not is_default:
        raise ThinkworthError(
            f"the training options, apart from {option('threshold')}, need "
            f"{option('cross_validate')}"
        )
    labelled = training.labelled([Run(run, thinking)], model)
    evaluation = evaluate(labelled, switcher, scores, cross_validate, recipe, goal)
    if plot:
        from thinkworth.report import charts

        pooled = {router.name: router.pooled for router in evaluation.routers}
        charts.save(charts.trade_off(pooled), plot)
    return CurveResult.of(evaluation)
