"""Train a switcher from runs, or score each problem by one that never saw it."""

import logging
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import asdict

from thinkworth.analysis.curves import Scores, point
from thinkworth.analysis.pairs import Pairs, pair_up
from thinkworth.analysis.sweep import areas, sweep
from thinkworth.records import Series, ThinkworthError, fingerprint
from thinkworth.runs.folder import Run, one_model
from thinkworth.runs.pooling import warn_if_unlike
from thinkworth.switcher import bert, mlp, ridge
from thinkworth.switcher.calibration import threshold_for
from thinkworth.switcher.encoders import Embedding, Encoder
from thinkworth.switcher.predictor import Fit, folds
from thinkworth.switcher.recipe import Recipe, ThresholdGoal
from thinkworth.switcher.switcher import Record, Switcher
from thinkworth.tasks.load import OMNI_MATH_OVERLAP

log = logging.getLogger(__name__)

FEWEST_PROBLEMS = 20


class Labelled(NamedTuple):
    """One model's paired results, and what a switcher must remember of their runs."""

    model: str
    pairs: Pairs
    family: str | None
    prompts: list[str]
    series: Sequence[Series] = ()
    """All the model's rows, whatever is left out of ``pairs``."""
    suites: Sequence[str] = ()
    """Those that its runs asked for."""

    def with_text(self) -> "Labelled":
        known = self.pairs.text != ""
        if not known.any():
            raise ThinkworthError(
                "the problems have no text: repeat `thinkworth score` with --column problem=NAME"
            )
        if not known.all():
            log.warning("problems left out for lack of their text: %d", np.sum(~known))
        return self._replace(pairs=self.pairs[known])


def labelled(runs: Sequence[Run], model: str | None) -> Labelled:
    series = one_model([one for run in runs for one in run.series], model)
    pairs, notes = pair_up(series)
    for note in notes:
        log.warning("%s", note)
    warn_if_unlike(runs)
    made = [run.manifest.generation for run in runs if run.manifest.generation]
    prompts = sorted({mode.prompt for how in made for mode in how.modes.values()})
    suites = sorted({entry.suite for run in runs for entry in run.manifest.entries if entry.suite})
    family = made[0].family if made else None
    return Labelled(series[0].model, pairs, family, prompts, series, suites)


def refuse_leaks(runs: Sequence[Run]) -> None:
    for run in runs:
        for task, record in run.manifest.tasks.items():
            if task in ("omni_math", "omni_math_rule") and "omni_math_500" not in record.screened:
                raise ThinkworthError(f"{run.path}: {OMNI_MATH_OVERLAP}")


def train(data: Labelled, recipe: Recipe, goal: ThresholdGoal) -> Switcher:
    pairs, encoder = data.pairs, _encoder(data.model, recipe)
    _need(pairs, FEWEST_PROBLEMS, "training")
    fit = _fit(pairs, encoder, recipe)
    threshold = threshold_for(goal, fit.validation, fit.scores)
    swept = sweep(fit.validation, fit.scores)
    area = areas(swept.tokens, swept.accuracy)
    reached = point(fit.validation, fit.scores >= threshold, np.ones(len(fit.scores)))
    validation = asdict(reached) | {
        "problems": len(fit.scores),
        "long_accuracy": float(swept.accuracy[-1]),
        "long_tokens": float(swept.tokens[-1]),
        "nauc_ac": area and area.nauc_ac,
    }
    del validation["threshold"]
    features = {"ridge": ["words", "counts"], "bert": ["fine-tuned encoder"]}.get(recipe.method, [])
    record = Record(
        method=recipe.method,
        model=data.model,
        family=data.family,
        features=features + ["embedding"] * bool(encoder),
        embedding=encoder.embedding if encoder else None,
        threshold=threshold,
        settings=fit.settings | {"seed": recipe.seed},
        validation=validation,
        prompts=data.prompts,
        tasks=dict(Counter(pairs.task)),
        fingerprints=sorted(set(map(fingerprint, pairs.text))),
    )
    return Switcher(record, fit.predictor)


def cross_validate(data: Labelled, count: int, recipe: Recipe, goal: ThresholdGoal) -> Scores:
    """Each fold's threshold too is set without that fold."""
    if count < 2:
        raise ThinkworthError(f"--cross-validate needs at least 2 folds, not {count}")
    pairs, encoder = data.pairs, _encoder(data.model, recipe)
    _need(pairs, max(count, -(-FEWEST_PROBLEMS * count // (count - 1))), f"{count}-fold validation")
    fold = folds(pairs, count, recipe.seed)
    scores, thinks = np.zeros(len(pairs)), np.zeros(len(pairs), bool)
    for held_out in (fold == number for number in range(count)):
        fit = _fit(pairs[~held_out], encoder, recipe)
        scores[held_out] = fit.predictor.scores(list(pairs.text[held_out]))
        thinks[held_out] = scores[held_out] >= threshold_for(goal, fit.validation, fit.scores)
    return Scores(f"{recipe.method} ({count}-fold)", scores, thinks)


def _fit(pairs: Pairs, encoder: Encoder | None, recipe: Recipe) -> Fit:
    if recipe.method == "bert":
        return bert.fit(pairs, recipe)
    if recipe.method == "thinkswitcher" and encoder:
        return mlp.fit(pairs, encoder, recipe)
    return ridge.fit(pairs, encoder, recipe.seed)


def _encoder(model: str, recipe: Recipe) -> Encoder | None:
    asked = recipe.encoder or recipe.embeddings_url or recipe.method == "thinkswitcher"
    if recipe.method == "bert" or not asked:
        return None
    layer = -1 if recipe.layer is None else recipe.layer
    return Encoder(Embedding(recipe.encoder or model, layer, recipe.embeddings_url))


def _need(pairs: Pairs, count: int, purpose: str) -> None:
    if (distinct := len(set(map(fingerprint, pairs.text)))) < count:
        raise ThinkworthError(
            f"{purpose} needs at least {count} different problems in both modes, and there are "
            f"{distinct}: repeat `thinkworth run --mode both` with a higher --limit or more tasks"
        )
