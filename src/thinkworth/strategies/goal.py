"""What ``tune`` and ``train`` are asked to promise."""

from msgspec import Struct

DEFAULT_LOSS, DEFAULT_CHANGED, DEFAULT_CONFIDENCE = 0.01, 0.02, 0.9


class Goal(Struct, frozen=True):
    """Every limit that is set must hold, with the given confidence, on problems like the run's."""

    max_accuracy_loss: float | None = None
    token_budget: float | None = None
    confidence: float = DEFAULT_CONFIDENCE
    max_changed: float | None = None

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
