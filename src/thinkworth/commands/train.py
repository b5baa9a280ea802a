"""``thinkworth train``."""

from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta

from thinkworth.commands.arguments import Count, Share, Thinking, distinct_folders
from thinkworth.commands.command import Group, command
from thinkworth.records import ThinkworthError, option
from thinkworth.report.tables import training_summary
from thinkworth.report.text import printable
from thinkworth.runs.folder import Run
from thinkworth.switcher import training
from thinkworth.switcher.recipe import Recipe, ThresholdGoal
from thinkworth.switcher.switcher import Switcher, check_destination


class RecipeOptions(Recipe, frozen=True):
    """
    Args:
        method: ridge (ours, the default), thinkswitcher (the paper's) or bert (its baseline).
        encoder: Use this model's embedding: in place of the run's model for thinkswitcher, as
            further features for ridge, in place of ModernBERT for bert.
        layer: Which hidden state to take; the last by default.
        embeddings_url: Get embeddings from this server, ending in /v1, not in process.
        margin_weight: The weight of the margin loss; 1 by default.
        trials: How many settings thinkswitcher tries; 6 by default.
        epochs: The most epochs: 50 for thinkswitcher, 3 for bert.
        seed: For the folds and the weights.
    """

    method: Literal["ridge", "thinkswitcher", "bert"] = "ridge"
    margin_weight: Annotated[float, Meta(ge=0)] = 1.0
    trials: Count = 6
    epochs: Count | None = None
    seed: Annotated[int, Meta(ge=0)] = 0

    def __post_init__(self) -> None:
        embeds = self.method == "thinkswitcher" or (self.method == "ridge" and self.encoder)
        if self.layer is not None and (self.embeddings_url or not embeds):
            raise ThinkworthError(
                f"{option('layer')} needs an embedding that is computed in process"
            )
        if self.embeddings_url and self.method == "bert":
            raise ThinkworthError(f"{option('method', 'bert')} takes no {option('embeddings_url')}")


class GoalOptions(ThresholdGoal, frozen=True):
    """
    Args:
        threshold: Think at this score or above.
        max_accuracy_loss: Set the threshold to lose at most this against always thinking. The
            default is 0.01, one point.
        token_budget: Set the threshold for the best accuracy within these mean tokens.
        think_share: Set the threshold so that this fraction of problems thinks.
        confidence: Keep the loss or the token budget with this probability, such as 0.9. By
            default only the mean on the validation problems must meet it.
    """

    max_accuracy_loss: Share | None = None
    token_budget: Annotated[float, Meta(ge=1)] | None = None
    think_share: Share | None = None
    confidence: Annotated[float, Meta(ge=0.5, le=0.9999)] | None = None

    def __post_init__(self) -> None:
        goals = ("threshold", "max_accuracy_loss", "token_budget", "think_share")
        given = [option(name) for name in goals if getattr(self, name) is not None]
        if len(given) > 1:
            raise ThinkworthError(f"{given[0]} and {given[1]} exclude each other")
        if self.confidence and (self.threshold, self.think_share) != (None, None):
            raise ThinkworthError(
                f"{option('confidence')} goes with {option('max_accuracy_loss')} or "
                f"{option('token_budget')}"
            )


def print_training(switcher: Switcher, *, out: Path) -> None:
    print(printable(training_summary(switcher.record, out)))


@command(print_training)
def train(
    *runs: Path,
    out: Path,
    model: str | None = None,
    thinking: Thinking | None = None,
    allow_overlap: bool = False,
    goal: Annotated[GoalOptions, Group("Goal")],
    recipe: Annotated[RecipeOptions, Group("Training")],
) -> Switcher:
    """Train a switcher on runs that have both modes.

    Args:
        runs: Run folders of one model.
        out: The switcher's folder.
        model: Which model, where the runs hold several.
        thinking: Score the labels by this policy, not by each run's own.
        allow_overlap: Train on Omni-MATH although omni_math_500 was not taken out of it.
    """
    check_destination(out)
    opened = [Run(path, thinking) for path in distinct_folders(runs)]
    if not allow_overlap:
        training.refuse_leaks(opened)
    switcher = training.train(training.labelled(opened, model).with_text(), recipe, goal)
    switcher.save(out)
    return switcher
