"""``thinkworth curve``."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from thinkworth.commands.arguments import ScorerOption, Thinking
from thinkworth.commands.command import Alias, Group, command
from thinkworth.commands.output import Paper, print_result
from thinkworth.commands.train import GOAL, ThinkShare, Threshold
from thinkworth.errors import ThinkworthError, option
from thinkworth.report.curve_result import CurveResult
from thinkworth.runs.folder import Run, one_model
from thinkworth.strategies.goal import Goal
from thinkworth.switcher.recipe import Recipe
from thinkworth.switcher.switcher import Switcher
from thinkworth.tuning.recordings import gather
from thinkworth.tuning.routers import evaluate
from thinkworth.tuning.train import ThresholdRule


@command(print_result)
def curve(
    run: Path,
    /,
    *,
    switcher: Annotated[tuple[Path, ...], Alias("strategy")] = (),
    scores: tuple[Path, ...] = (),
    cross_validate: int | None = None,
    model: str | None = None,
    thinking: Thinking | None = None,
    scorer: ScorerOption = None,
    goal: Annotated[Goal, GOAL],
    threshold: Threshold = None,
    think_share: ThinkShare = None,
    recipe: Annotated[Recipe, Group("Training, for --cross-validate")],
    paper: Paper,
) -> CurveResult:
    """Draw accuracy against tokens for routers, with AUC-AC, and say whether thinking pays.

    Use it to judge ways of choosing between short and long mode, as ThinkSwitcher does.

    Args:
        run: A run folder with both modes.
        switcher: A folder from train. Repeat it to compare several.
        scores: Anyone's router, as JSON Lines of benchmark, problem_id and score.
        cross_validate: Score each problem by a switcher that was trained on the other folds.
        model: Which model, where the run holds several.
    """
    if not (switcher or scores or cross_validate is not None):
        raise ThinkworthError(
            f"pass {option('switcher')}, {option('scores')} or {option('cross_validate', 5)}"
        )
    rule = ThresholdRule(goal, threshold, think_share).checked()
    if cross_validate is None and (recipe, rule) != (Recipe(), ThresholdRule(threshold=threshold)):
        raise ThinkworthError(
            f"the training options, apart from {option('threshold')}, need "
            f"{option('cross_validate')}"
        )
    opened = Run(run, thinking, scorer)
    data = gather([opened], one_model(opened.series, model)[0].model)
    switchers = {
        _short_name(path, switcher): Switcher.load(path, threshold=threshold) for path in switcher
    }
    evaluation = evaluate(data, switchers, scores, cross_validate, recipe, rule)
    result = CurveResult.of(evaluation, [opened])
    paper.apply(result)
    return result


def _short_name(path: Path, all_paths: Sequence[Path]) -> str:
    """Name a switcher by its folder alone, unless another's folder has that name too."""
    namesakes = {other for other in all_paths if other.resolve().name == path.resolve().name}
    return path.resolve().name if len(namesakes) == 1 else str(path)
