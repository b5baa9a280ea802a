"""The paper's baseline: a text encoder, fine-tuned to predict the two pass rates."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np

from thinkworth.backends.local import weights
from thinkworth.switcher.pairs import Floats, Pairs
from thinkworth.switcher.predictor import Trained, folds
from thinkworth.switcher.recipe import Recipe

DEFAULT_ENCODER = "answerdotai/ModernBERT-base"
KIND = "AutoModelForSequenceClassification"
EPOCHS, RATE, BATCH, MAX_TOKENS = 3, 3e-5, 16, 256


class FineTuned:
    def __init__(self, model: Any, tokenizer: Any) -> None:
        self.model, self._tokenizer = model, tokenizer

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(*weights.load(str(folder / "encoder"), KIND, use_safetensors=True))

    def save(self, folder: Path) -> None:
        self.model.save_pretrained(folder / "encoder")
        self._tokenizer.save_pretrained(folder / "encoder")

    def rates(self, texts: Sequence[str]) -> Any:
        options = {"padding": True, "truncation": True, "max_length": MAX_TOKENS}
        inputs = self._tokenizer(list(texts), return_tensors="pt", **options)
        return self.model(**inputs.to(self.model.device)).logits.float().sigmoid().cpu()

    def scores(self, texts: Sequence[str]) -> Floats:
        import torch

        with torch.inference_mode():
            rates = torch.cat(
                [self.rates(texts[at : at + BATCH]) for at in range(0, len(texts), BATCH)]
            )
        return np.array(rates[:, 1].sub(rates[:, 0]).tolist())


def fit(pairs: Pairs, recipe: Recipe) -> Trained:
    name = recipe.encoder or DEFAULT_ENCODER
    predictor = FineTuned(
        *weights.load(name, KIND, seed=recipe.seed, num_labels=2, dtype="float32")
    )
    from thinkworth.switcher.learning import (
        Rows,
        in_batches,
        margin_loss,
        pass_rates,
        train_network,
    )

    held_out = folds(pairs, 5, recipe.seed) == 0
    rates, generator = pass_rates(pairs), np.random.default_rng(recipe.seed)
    lengths = np.array([len(text) for text in pairs.text])

    def batches(chosen: Any) -> list[Rows]:
        """Problems of roughly one length go together, since padding costs as much as text."""
        rows = np.flatnonzero(chosen)
        order = np.argsort(lengths[rows] * generator.uniform(0.85, 1.15, len(rows)))
        parts = in_batches(rows[order], BATCH)
        return [parts[at] for at in generator.permutation(len(parts))]

    loss = train_network(
        predictor.model,
        lambda rows: margin_loss(
            predictor.rates([*pairs.text[rows]]), rates[rows], recipe.margin_weight
        ),
        lambda: batches(~held_out),
        batches(held_out),
        rate=RATE,
        epochs=recipe.epochs or EPOCHS,
        patience=1,
    )
    settings = {"encoder": name, "margin_weight": recipe.margin_weight, "validation_loss": loss}
    return Trained(
        predictor, pairs[held_out], predictor.scores(list(pairs.text[held_out])), settings
    )
