"""Fit a switcher to a table of outcomes, and set its threshold as ``tune`` would choose it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import asdict

from thinkworth.errors import ThinkworthError, option
from thinkworth.records import Mode, Notice
from thinkworth.runs.folder import Run
from thinkworth.strategies.builtin.switched import Switched
from thinkworth.strategies.goal import Goal
from thinkworth.switcher import fitting
from thinkworth.switcher.fitting import ALWAYS, NEVER, Fit
from thinkworth.switcher.pairs import Pairs
from thinkworth.switcher.predictor import folds
from thinkworth.switcher.recipe import Recipe
from thinkworth.switcher.switcher import Switcher
from thinkworth.tasks.load import omni_math_overlap
from thinkworth.tuning.areas import areas, sweep
from thinkworth.tuning.choosing import Chooser
from thinkworth.tuning.curves import Scores, point
from thinkworth.tuning.recordings import Recordings
from thinkworth.tuning.rows import RowMaker
from thinkworth.tuning.table import LONG, OutcomeTable


class ThresholdRule(NamedTuple):
    """How a threshold is set: outright, by the share that thinks, or else by a promise."""

    goal: Goal = Goal()
    threshold: float | None = None
    think_share: float | None = None

    def checked(self) -> "ThresholdRule":
        settings = asdict(self.goal) | self._asdict()
        given = [name for name in ("threshold", "think_share") if settings[name] is not None]
        if given:
            given += [name for name, usual in asdict(Goal()).items() if settings[name] != usual]
        if len(given) > 1:
            raise ThinkworthError(f"{option(given[0])} and {option(given[1])} exclude each other")
        return self


def table_of_modes(data: Recordings) -> OutcomeTable:
    """Return the table against long mode, for a run that a switcher can learn from."""
    if not any(case.samples.keys() >= set(Mode) for case in data.cases):
        raise ThinkworthError(
            "no problem has replies in both modes, short and long: repeat `thinkworth run` with "
            f"{option('mode', 'both')}"
        )
    if not data.has_golds:
        raise ThinkworthError(
            "a switcher's curve is one of accuracy, so it needs golds; `thinkworth tune` does not"
        )
    return OutcomeTable(data, LONG)


def pairs_with_text(table: OutcomeTable) -> Pairs:
    pairs = table.pairs(table.paired & (table.texts != ""))
    if not len(pairs):
        raise ThinkworthError(
            "the problems have no text: repeat `thinkworth score` with "
            f"{option('column', 'problem=NAME')}"
        )
    return pairs


def refuse_leaks(runs: Sequence[Run]) -> None:
    for run in runs:
        for task, record in run.manifest.tasks.items():
            if task in ("omni_math", "omni_math_rule") and "omni_math_500" not in record.screened:
                raise ThinkworthError(f"{run.path}: {omni_math_overlap()}")


def train(
    table: OutcomeTable, recipe: Recipe, rule: ThresholdRule
) -> tuple[Switcher, list[Notice]]:
    pairs = pairs_with_text(table)
    fitting.check_enough(pairs, fitting.MIN_PROBLEMS, "training")
    fit = fitting.fit(pairs, recipe, fitting.encoder_for(table.data.model, recipe))
    threshold, notices = _threshold(table, fit, rule)
    swept = sweep(fit.validation, fit.scores)
    area = areas(swept.tokens, swept.accuracy)
    reached = point(fit.validation, fit.scores >= threshold, np.ones(len(fit.scores)))
    switcher = fit.switcher
    switcher.threshold = switcher.record.threshold = threshold
    switcher.record.validation = {
        "tokens": reached.tokens,
        "accuracy": reached.accuracy,
        "thought_share": reached.thought_share,
        "problems": len(fit.scores),
        "long_accuracy": float(swept.accuracy[-1]),
        "long_tokens": float(swept.tokens[-1]),
        "nauc_ac": area.nauc_ac if area else None,
    }
    return switcher, [*table.data.notices, *table.shortfalls([Switched.of(switcher)]), *notices]


def cross_validate(
    table: OutcomeTable, pairs: Pairs, count: int, recipe: Recipe, rule: ThresholdRule
) -> Scores:
    """Score each problem by a switcher whose fit and threshold both owe nothing to it."""
    if count < 2:
        raise ThinkworthError(f"{option('cross_validate')} needs at least 2 folds, not {count}")
    needed = max(count, -(-fitting.MIN_PROBLEMS * count // (count - 1)))
    fitting.check_enough(pairs, needed, f"{count}-fold validation")
    encoder, fold = fitting.encoder_for(table.data.model, recipe), folds(pairs, count, recipe.seed)
    scores, thinks = np.zeros(len(pairs)), np.zeros(len(pairs), bool)
    for held_out in (fold == number for number in range(count)):
        fit = fitting.fit(pairs[~held_out], recipe, encoder)
        scores[held_out] = fit.switcher.scores(list(pairs.text[held_out]))
        thinks[held_out] = scores[held_out] >= _threshold(table, fit, rule)[0]
    return Scores(f"{recipe.method} ({count}-fold)", scores, thinks)


def _threshold(table: OutcomeTable, fit: Fit, rule: ThresholdRule) -> tuple[float, list[Notice]]:
    if rule.threshold is not None:
        return rule.threshold, []
    if rule.think_share is None:
        return _promised_threshold(table, fit, rule.goal.or_default(has_golds=True))
    swept = sweep(fit.validation, fit.scores)
    at = np.argmin(np.abs(swept.share - rule.think_share))
    if at == 0:
        return NEVER, []
    if at == len(swept.threshold) - 1:
        return ALWAYS, []
    return float(swept.threshold[at : at + 2].mean()), []


def _promised_threshold(table: OutcomeTable, fit: Fit, goal: Goal) -> tuple[float, list[Notice]]:
    # Problems that lack a mode or a text count against the promise, in the share that is tested.
    learnable = table.paired & (table.texts != "")
    unknown = np.flatnonzero(~learnable)[:: round(learnable.sum() / len(fit.scores))]
    chooser = Chooser(RowMaker(table), goal, np.append(fit.validation.position, unknown))
    # No other problem is tested, so none needs to go through an encoder.
    ladders = [Switched.ladder(fit, score_others=lambda _: 0)]
    if best := chooser.best(chooser.picks(ladders)):
        return best.strategy.settings()["threshold"], []
    if not chooser.fits(table.baseline):
        raise ThinkworthError(
            f"no threshold meets the goal ({goal}); short mode alone takes "
            f"{fit.validation.short_tokens.mean():,.0f} tokens"
        )
    message = (
        f"{len(fit.scores):,} validation problems cannot show that any threshold meets the goal "
        f"({goal}), so the switcher always thinks"
    )
    if needed := chooser.problems_needed(ladders):
        message += f"; it would take about {needed:,}"
    return ALWAYS, [Notice("no_threshold", message)]
