"""The paper's loss, and gradient descent on it with early stopping."""

import copy
import math
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from thinkworth.switcher.pairs import Pairs

Rows = NDArray[np.intp]


def pass_rates(pairs: Pairs) -> torch.Tensor:
    return torch.tensor(np.c_[pairs.short_accuracy, pairs.long_accuracy], dtype=torch.float32)


def margin_loss(predicted: torch.Tensor, rates: torch.Tensor, weight: float) -> torch.Tensor:
    """The mean squared error of the two pass rates, plus ``weight`` times that of their gap."""
    errors = predicted - rates
    return errors.square().mean() + weight * (errors[:, 1] - errors[:, 0]).square().mean()


def train_network(
    network: torch.nn.Module,
    loss: Callable[[Rows], Any],
    batches: Callable[[], list[Rows]],
    validation: list[Rows],
    *,
    rate: float,
    epochs: int,
    patience: int,
) -> float:
    """Train with AdamW, leave the network at its best epoch, and return that validation loss."""
    optimizer = torch.optim.AdamW(network.parameters(), rate, fused=True)
    best, best_epoch, state = math.inf, 0, copy.deepcopy(network.state_dict())
    for epoch in range(epochs):
        network.train()
        for rows in batches():
            optimizer.zero_grad()
            loss(rows).backward()
            optimizer.step()
        network.eval()
        with torch.no_grad():
            now = sum(float(loss(rows)) * len(rows) for rows in validation)
        if now < best:
            best, best_epoch, state = now, epoch, copy.deepcopy(network.state_dict())
        elif epoch - best_epoch >= patience:
            break
    network.load_state_dict(state)
    return best / sum(map(len, validation))


def in_batches(rows: Rows, size: int) -> list[Rows]:
    """Batches of nearly equal size, since batch norm cannot take a last batch of one."""
    return np.array_split(rows, math.ceil(len(rows) / size))
