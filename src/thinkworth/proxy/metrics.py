"""Prometheus metrics of the proxy."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, generate_latest

_SECONDS = (0.01, 0.05, 0.25, 1, 2.5, 5, 10, 30, 60, 120, 300, 900, 3600)


class Metrics:
    def __init__(self) -> None:
        self._registry = registry = CollectorRegistry()
        self.open = Gauge("thinkworth_open_requests", "Requests upstream now", registry=registry)
        self._requests = Counter(
            "thinkworth_requests", "Chat requests", ["mode", "status"], registry=registry
        )
        self._tokens = Counter(
            "thinkworth_completion_tokens", "Generated tokens", ["mode"], registry=registry
        )
        self._latency = Histogram(
            "thinkworth_request_duration_seconds",
            "Time to the end of the reply",
            ["mode"],
            buckets=_SECONDS,
            registry=registry,
        )

    def record(self, mode: str, status: int, tokens: int, seconds: float) -> None:
        self._requests.labels(mode, status).inc()
        self._tokens.labels(mode).inc(tokens)
        self._latency.labels(mode).observe(seconds)

    def text(self) -> bytes:
        return generate_latest(self._registry)
