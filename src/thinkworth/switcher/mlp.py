"""ThinkSwitcher (Liang et al. 2025): a five-layer network from an embedding to two pass rates.

The score is the predicted long rate minus the short one. Training needs torch; deciding does not.
"""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any, Self

import numpy as np
from safetensors.numpy import load_file, save_file

from thinkworth.backends.protocol import require
from thinkworth.switcher.encoders import Encoder
from thinkworth.switcher.pairs import Floats, Pairs
from thinkworth.switcher.predictor import WEIGHTS, Trained, folds
from thinkworth.switcher.recipe import Recipe

HIDDEN = (1024, 768, 512, 256)
EPOCHS, PATIENCE = 50, 5


class Network:
    """Linear layers with ReLU between them; batch norm is folded in."""

    def __init__(self, arrays: dict[str, Any], encoder: Encoder) -> None:
        self._arrays, self._encoder = arrays, encoder

    @classmethod
    def load(cls, folder: Path, encoder: Encoder) -> Self:
        return cls(load_file(folder / WEIGHTS), encoder)

    def save(self, folder: Path) -> None:
        save_file(self._arrays, folder / WEIGHTS)

    def scores(self, texts: Sequence[str]) -> Floats:
        arrays = self._arrays
        values = ((self._encoder.embed(texts) - arrays["mean"]) / arrays["std"]).astype(np.float32)
        for layer in range(len(HIDDEN) + 1):
            values = np.maximum(values, 0) if layer else values
            values = values @ arrays[f"{layer}.weight"].T + arrays[f"{layer}.bias"]
        rates: Floats = (1 + np.tanh(values.astype(float) / 2)) / 2  # the logistic function
        return rates[:, 1] - rates[:, 0]


def fit(pairs: Pairs, encoder: Encoder, recipe: Recipe) -> Trained:
    require("local", "--method thinkswitcher", "torch")
    import torch

    from thinkworth.switcher.learning import in_batches, margin_loss, pass_rates, train_network

    held_out = folds(pairs, 5, recipe.seed) == 0
    training, validation = np.flatnonzero(~held_out), np.flatnonzero(held_out)
    embedded = encoder.embed(list(pairs.text))
    scaling = {"mean": embedded[training].mean(0), "std": embedded[training].std(0) + 1e-6}
    inputs = torch.tensor((embedded - scaling["mean"]) / scaling["std"], dtype=torch.float32)
    rates, generator = pass_rates(pairs), np.random.default_rng(recipe.seed)

    def attempt(trial: dict[str, Any]) -> tuple[float, dict[str, Any], dict[str, Any]]:
        torch.manual_seed(recipe.seed)
        network = _build(inputs.shape[1], trial["dropout"])
        loss = train_network(
            network,
            lambda rows: margin_loss(network(inputs[rows]), rates[rows], recipe.margin_weight),
            lambda: in_batches(generator.permutation(training), trial["batch"]),
            [validation],
            rate=trial["rate"],
            epochs=recipe.epochs or EPOCHS,
            patience=PATIENCE,
        )
        return loss, trial, _fold(network)

    tried = map(attempt, _trials(recipe.trials, generator))
    loss, chosen, layers = min(tried, key=lambda result: result[0])
    predictor = Network(scaling | layers, encoder)
    settings = chosen | {"margin_weight": recipe.margin_weight, "validation_loss": loss}
    return Trained(
        predictor, pairs[held_out], predictor.scores(list(pairs.text[held_out])), settings
    )


def _trials(count: int, generator: np.random.Generator) -> list[dict[str, Any]]:
    """The middle of the paper's ranges first, and then random draws from them."""
    drawn = [
        {
            "rate": float(10 ** generator.uniform(-5, -2)),
            "batch": int(generator.choice([16, 32, 64, 128])),
            "dropout": float(generator.uniform(0, 0.5)),
        }
        for _ in range(count - 1)
    ]
    return [{"rate": 3e-4, "batch": 64, "dropout": 0.25}, *drawn]


def _build(width: int, dropout: float) -> Any:
    from torch import nn

    layers: list[nn.Module] = []
    for inputs, outputs in pairwise((width, *HIDDEN)):
        layers += [
            nn.Linear(inputs, outputs),
            nn.BatchNorm1d(outputs),
            nn.ReLU(),
            nn.Dropout(dropout),
        ]
    return nn.Sequential(*layers, nn.Linear(HIDDEN[-1], 2), nn.Sigmoid())


def _fold(network: Any) -> dict[str, Any]:
    from torch.nn.utils.fusion import fuse_linear_bn_eval

    network.eval()
    layers = [fuse_linear_bn_eval(*network[4 * at : 4 * at + 2]) for at in range(len(HIDDEN))]
    return {
        f"{at}.{name}": values.detach().numpy()
        for at, layer in enumerate([*layers, network[-2]])
        for name, values in layer.named_parameters()
    }
