from thinkworth.thinking.confidence import confidence

__all__ = ["confidence"]
