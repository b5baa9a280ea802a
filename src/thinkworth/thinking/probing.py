from thinkworth.thinking.confidence import confidence
from thinkworth.thinking.stop_points import Spacing

__all__ = ["Spacing", "confidence"]
