from thinkworth.backends.prober import ProbedTrace, Prober

__all__ = ["ProbedTrace", "Prober"]
