"""The default method: order problems by predicted gain per predicted extra token.

Four ridge regressions share the features of the text. Labels are few and noisy, so each takes as
much shrinkage as leave-one-out error asks for, and the gain is the mean of two estimates: the gain
as regressed, and the chance that short mode fails times the share of failures that thinking mends.
"""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Self

import numpy as np
from safetensors.numpy import load_file, save_file

from thinkworth.switcher.encoders import Encoder
from thinkworth.switcher.features import Vocabulary, analyse
from thinkworth.switcher.pairs import Floats, Pairs
from thinkworth.switcher.predictor import WEIGHTS, Trained, folds
from thinkworth.switcher.regression import Features, best_shrinkage, regress

TERMS = "terms.json"
FOLDS = 5
# The variance of each dense block of features, beside the words' 1.
_COUNTS_WEIGHT, _EMBEDDING_WEIGHT = 0.25, 0.5
# The best shrinkage hardly moves with the number of problems, and finding it is cubic in that.
_MAX_FOR_SHRINKAGE = 1500


class GainPerToken:
    """Scores are accuracy gained for each 1,000 extra tokens."""

    def __init__(
        self, terms: Sequence[str], arrays: dict[str, Floats], encoder: Encoder | None
    ) -> None:
        self._vocabulary = Vocabulary(terms, arrays["idf"])
        self._arrays, self._encoder = arrays, encoder

    @classmethod
    def load(cls, folder: Path, encoder: Encoder | None) -> Self:
        return cls(json.loads((folder / TERMS).read_bytes()), load_file(folder / WEIGHTS), encoder)

    def save(self, folder: Path) -> None:
        (folder / TERMS).write_text(json.dumps(list(self._vocabulary.columns)))
        save_file({k: np.ascontiguousarray(v) for k, v in self._arrays.items()}, folder / WEIGHTS)

    def scores(self, texts: Sequence[str]) -> Floats:
        arrays = self._arrays
        terms, counts = zip(*map(analyse, texts), strict=True)
        dense = _standard(_dense(texts, counts, self._encoder), arrays)
        weights = arrays["weights"]
        predicted = dense @ weights[len(arrays["idf"]) :] + arrays["intercepts"]
        for row, (columns, values) in zip(predicted, map(self._vocabulary.row, terms), strict=True):
            row += values @ weights[columns]
        return _score(predicted, arrays["constants"])


def fit(pairs: Pairs, encoder: Encoder | None, seed: int) -> Trained:
    texts = list(pairs.text)
    terms, counts = zip(*map(analyse, texts), strict=True)
    vocabulary = Vocabulary.fit(terms)
    dense, width = _dense(texts, counts, encoder), len(counts[0])
    weight = np.full(dense.shape[1], _EMBEDDING_WEIGHT / max(1, dense.shape[1] - width))
    weight[:width] = _COUNTS_WEIGHT / width
    spread = dense.std(0)
    spread[spread < 1e-6] = np.inf
    arrays = {"idf": vocabulary.idf, "mean": dense.mean(0), "std": spread, "scale": weight**0.5}

    features = Features(
        [*map(vocabulary.row, terms)], len(vocabulary.idf), _standard(dense, arrays)
    )
    logs = np.log1p([pairs.short_tokens, pairs.long_tokens]).T
    targets = np.c_[pairs.gain, 1 - pairs.short_accuracy, logs]

    some = np.random.default_rng(seed).permutation(len(pairs))[:_MAX_FOR_SHRINKAGE]
    shrinkage = best_shrinkage(features.of(some), targets[some], np.logspace(-0.5, 3.5, 17))

    fold, held_out = folds(pairs, FOLDS, seed), np.zeros_like(targets)
    for number in np.unique(fold):
        others, own = np.flatnonzero(fold != number), np.flatnonzero(fold == number)
        weights, intercepts = regress(features.of(others), targets[others], shrinkage)
        held_out[own] = np.column_stack([*map(features.of(own).times, weights.T)]) + intercepts
    arrays["weights"], arrays["intercepts"] = regress(features, targets, shrinkage)
    arrays["constants"] = _constants(pairs, held_out)
    predictor = GainPerToken(list(vocabulary.columns), arrays, encoder)
    scores = _score(held_out, arrays["constants"])
    return Trained(predictor, pairs, scores, {"shrinkage": shrinkage.tolist()})


def _dense(texts: Sequence[str], counts: Sequence[list[int]], encoder: Encoder | None) -> Floats:
    logged = np.log1p(np.array(counts, float))
    return np.hstack([logged, encoder.embed(texts)]) if encoder else logged


def _standard(dense: Floats, arrays: dict[str, Floats]) -> Floats:
    """Clipped, so that a text unlike any in training is not given an absurd score."""
    scaled: Floats = ((dense - arrays["mean"]) / arrays["std"]).clip(-4, 4) * arrays["scale"]
    return scaled


def _constants(pairs: Pairs, predicted: Floats) -> Floats:
    mended = np.clip(pairs.gain.mean() / max(1 - pairs.short_accuracy.mean(), 1e-6), -1, 1)
    # A regression on logarithms gives a typical length. These factors make it the mean.
    means = np.array([pairs.short_tokens.mean(), pairs.long_tokens.mean()])
    factors = means / np.exp(predicted[:, 2:]).mean(0)
    min_cost = max(0.1 * pairs.extra_tokens.mean(), 1)
    return np.array([mended, *factors, min_cost])


def _score(predicted: Floats, constants: Floats) -> Floats:
    gain, failure, log_short, log_long = predicted.T
    mended, short_factor, long_factor, min_cost = constants
    cost = long_factor * np.exp(log_long) - short_factor * np.exp(log_short)
    expected_gain = (gain + mended * failure.clip(0.02, 1)) / 2
    scores: Floats = 1000 * expected_gain / np.maximum(cost, min_cost)
    return scores
