"""How a switcher is fitted."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from thinkworth.errors import ThinkworthError, option


class Recipe(Struct, frozen=True):
    """
    Args:
        method: ridge (ours, the default), thinkswitcher (the paper's) or bert (its baseline).
        encoder: Use this model's embedding: in place of the run's model for thinkswitcher, as
            further features for ridge, or in place of ModernBERT for bert.
        layer: Which hidden state to take; the last by default.
        embeddings_url: Get embeddings from this server, ending in /v1, and not in process.
        margin_weight: The weight of the margin loss; 1 by default.
        trials: How many settings thinkswitcher tries; 6 by default.
        epochs: The most epochs; by default 50 for thinkswitcher, and 3 for bert.
        seed: The seed of the folds and the weights.
    """

    method: Literal["ridge", "thinkswitcher", "bert"] = "ridge"
    encoder: str | None = None
    layer: int | None = None
    embeddings_url: str | None = None
    margin_weight: Annotated[float, Meta(ge=0)] = 1.0
    trials: Annotated[int, Meta(ge=1)] = 6
    epochs: Annotated[int, Meta(ge=1)] | None = None
    seed: Annotated[int, Meta(ge=0)] = 0

    def __post_init__(self) -> None:
        embeds = self.method == "thinkswitcher" or (self.method == "ridge" and self.encoder)
        if self.layer is not None and (self.embeddings_url or not embeds):
            raise ThinkworthError(
                f"{option('layer')} needs an embedding that is computed in process"
            )
        if self.embeddings_url and self.method == "bert":
            raise ThinkworthError(f"{option('method', 'bert')} takes no {option('embeddings_url')}")
