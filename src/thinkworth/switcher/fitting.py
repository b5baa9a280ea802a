"""Fit a switcher to pairs of results, by the method that a recipe names."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from thinkworth.errors import ThinkworthError, option
from thinkworth.records import fingerprint
from thinkworth.switcher import bert, mlp, ridge
from thinkworth.switcher.encoders import Embedding, Encoder
from thinkworth.switcher.pairs import Floats, Pairs
from thinkworth.switcher.recipe import Recipe
from thinkworth.switcher.switcher import Record, Switcher

MIN_PROBLEMS = 20
NEVER, ALWAYS = 1e9, -1e9
"""Thresholds beyond any score, since JSON has no infinity."""
_MAX_THRESHOLDS = 50
_TEXT_FEATURES = {"ridge": ["words", "counts"], "bert": ["fine-tuned encoder"], "thinkswitcher": []}


class Fit(NamedTuple):
    switcher: Switcher
    """It always thinks until its threshold is set."""
    validation: Pairs
    scores: Floats
    """The validation problems' scores, each from a model that was not fitted to that problem."""

    def thresholds(self) -> list[float]:
        """Return thresholds between the scores, from the lowest to one above them all."""
        ranked = np.unique(self.scores)
        between = (ranked[1:] + ranked[:-1]) / 2
        places = np.linspace(0, len(between) - 1, min(_MAX_THRESHOLDS, len(between)))
        return [*between[places.round().astype(int)].tolist(), NEVER]


def fit(pairs: Pairs, recipe: Recipe = Recipe(), encoder: Encoder | None = None) -> Fit:
    """``encoder`` is ``encoder_for``'s, which several fits can share."""
    if recipe.method == "bert":
        trained = bert.fit(pairs, recipe)
    elif recipe.method == "thinkswitcher" and encoder:
        trained = mlp.fit(pairs, encoder, recipe)
    else:
        trained = ridge.fit(pairs, encoder, recipe.seed)
    features = list(_TEXT_FEATURES[recipe.method])
    if encoder:
        features.append("embedding")
    record = Record(
        method=recipe.method,
        model=pairs.origin.model,
        family=pairs.origin.family,
        features=features,
        embedding=encoder.embedding if encoder else None,
        threshold=ALWAYS,
        settings=trained.settings | {"seed": recipe.seed},
        validation={},
        prompts=list(pairs.origin.prompts),
        tasks=dict(Counter(pairs.task)),
        fingerprints=sorted(set(map(fingerprint, pairs.text))),
    )
    return Fit(Switcher(record, trained.predictor), trained.validation, trained.scores)


def encoder_for(model: str, recipe: Recipe) -> Encoder | None:
    embeds = recipe.encoder or recipe.embeddings_url or recipe.method == "thinkswitcher"
    if recipe.method == "bert" or not embeds:
        return None
    layer = -1 if recipe.layer is None else recipe.layer
    return Encoder(Embedding(recipe.encoder or model, layer, recipe.embeddings_url))


def has_enough(pairs: Pairs) -> bool:
    return _distinct(pairs) >= MIN_PROBLEMS


def check_enough(pairs: Pairs, needed: int, purpose: str) -> None:
    if (distinct := _distinct(pairs)) < needed:
        raise ThinkworthError(
            f"{purpose} needs at least {needed} different problems in both modes, and there are "
            f"{distinct}: repeat `thinkworth run --mode both` with a higher {option('limit')} or "
            "more tasks"
        )


def _distinct(pairs: Pairs) -> int:
    return len(set(map(fingerprint, pairs.text)))
