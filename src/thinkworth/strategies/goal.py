"""What ``tune`` and ``train`` are asked to promise."""

from typing import Annotated

from msgspec import Meta, Struct

DEFAULT_LOSS, DEFAULT_CHANGED, DEFAULT_CONFIDENCE = 0.01, 0.02, 0.9


class Goal(Struct, frozen=True):
    """Every limit that is set must hold, with the given confidence, on problems like the run's.

    Args:
        max_accuracy_loss: Lose at most this much accuracy against the baseline. With golds and no
            other limit, the goal is 0.01, which is one point.
        max_changed: Change at most this share of the baseline's answers. With no golds and no
            other limit, the goal is 0.02.
        token_budget: Stay within these mean tokens. Alone, it asks for the best accuracy there.
        confidence: The probability with which the goal must hold; 0.9 by default.
    """

    max_accuracy_loss: Annotated[float, Meta(ge=0, le=1)] | None = None
    max_changed: Annotated[float, Meta(ge=0, le=1)] | None = None
    token_budget: Annotated[float, Meta(ge=1)] | None = None
    confidence: Annotated[float, Meta(ge=0.5, le=0.9999)] = DEFAULT_CONFIDENCE

    def __str__(self) -> str:
        limits = []
        if (loss := self.max_accuracy_loss) is not None:
            limits.append(f"at most {loss * 100:g} {'point' if loss == 0.01 else 'points'} lost")
        if self.max_changed is not None:
            limits.append(f"at most {self.max_changed * 100:g}% of answers changed")
        if self.token_budget is not None:
            limits.append(f"at most {self.token_budget:,.0f} tokens")
        return f"{' and '.join(limits)}, with {self.confidence * 100:g}% confidence"

    def or_default(self, *, has_golds: bool) -> "Goal":
        """With no limit at all, the goal is one point of accuracy, or else 2% of the answers."""
        if (self.max_accuracy_loss, self.max_changed, self.token_budget) != (None, None, None):
            return self
        if has_golds:
            return Goal(max_accuracy_loss=DEFAULT_LOSS, confidence=self.confidence)
        return Goal(max_changed=DEFAULT_CHANGED, confidence=self.confidence)
