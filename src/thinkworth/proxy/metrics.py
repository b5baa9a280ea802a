"""The proxy's Prometheus metrics, and its warning that most requests bypass the strategy."""

import collections
import contextlib
import functools
import logging
import math
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, generate_latest

from thinkworth.proxy.chat_reply import STOP_NAMES
from thinkworth.proxy.learn_folder import LearnStatus
from thinkworth.proxy.learning import Outcome

log = logging.getLogger(__name__)

_FALLBACKS = {
    "tools": "they carry tools, which some clients add to every chat",
    "media": "they carry images or other media",
    "format": "they ask for a response format",
    "turns": "their last turn is not the user's",
    "options": "they set an option such as n, logprobs or stop",
    "server": "the upstream is no longer fit for the strategy",
    "error": "the strategy failed on them",
}
_BYPASSES = _FALLBACKS | {"client": "they set their own mode"}
_SECONDS = (0.01, 0.05, 0.25, 1, 2.5, 5, 10, 30, 60, 120, 300, 900, 3600)
_FIRST_WINDOW, _LONGEST_WINDOW = 20, 1000
_SECONDS_BETWEEN_WARNINGS = 3600
_CLIENT_LEFT = 499


@dataclass
class Exchange:
    """What the metrics need to know of a request. It is kept current, in case the client leaves."""

    mode: str = "long"
    status: int | None = _CLIENT_LEFT
    """It is ``None`` if the request is tried again in another way, so only its tokens count."""
    tokens: int = 0
    cut: bool = False
    stop: str = "none"


class Metrics:
    def __init__(self) -> None:
        self._registry = CollectorRegistry()
        self._open_requests = self._gauge("open_requests", "Chat requests that are open now")
        self.upstream_up = self._gauge("upstream_up", "Whether an upstream answers", "upstream")
        self.tokens_saved = self._gauge("tokens_saved", "An estimate, net of all watching")
        self._learning: dict[str, Gauge] = {}
        self.tokens = self._counter("completion_tokens", "All that the upstream generated", "mode")
        self.probes = self._counter("probes", "Probes, those of watched requests included")
        self.fallbacks = self._counter("fallbacks", "What the strategy passed over", "reason")
        self.watched = self._counter("watched", "Watched requests that have been examined")
        self._holdouts = self._counter("holdouts", "Held-out requests, compared", "answer")
        self._holdout_tokens = self._counter("holdout_tokens", "Tokens of watched requests", "by")
        self.other_requests = self._counter("other_requests", "Requests to other routes", "route")
        self._requests = self._counter("requests", "Chat requests", "mode", "status")
        self._stops = self._counter("stops", "Traces that were stopped early", "reason")
        self._cuts = self._counter("cuts", "Replies that hit the token limit")
        self._duration = Histogram(
            "thinkworth_request_duration_seconds",
            "Time to the end of the reply",
            ["mode", "stop"],
            buckets=_SECONDS,
            registry=self._registry,
        )
        # Prometheus sees no increase in a series that first appears with a value of 1.
        for counter, labels in (
            (self.fallbacks, [*_FALLBACKS, "holdout", "probe_failed"]),
            (self._stops, [*STOP_NAMES.values()]),
            (self._holdouts, ["same", "differs"]),
            (self._holdout_tokens, ["baseline", "strategy"]),
            (self.tokens, ["holdout"]),
        ):
            for label in labels:
                counter.labels(label)
        for stop in STOP_NAMES.values():
            self._duration.labels("long", stop)
        self._bypasses: collections.Counter[str | None] = collections.Counter()
        self._window, self._warned_at = _FIRST_WINDOW, -math.inf

    def expect_modes(self, modes: Iterable[str]) -> None:
        for mode in modes:
            self.tokens.labels(mode)
            self._duration.labels(mode, "none")
            for status in (200, _CLIENT_LEFT, 502):
                self._requests.labels(mode, status)

    @contextlib.contextmanager
    def recording(self, exchange: Exchange) -> Iterator[Exchange]:
        start = time.monotonic()
        self._open_requests.inc()
        try:
            yield exchange
        finally:
            self._open_requests.dec()
            _series(self.tokens, exchange.mode).inc(exchange.tokens)
            if exchange.status:
                _series(self._requests, exchange.mode, exchange.status).inc()
                seconds = time.monotonic() - start
                _series(self._duration, exchange.mode, exchange.stop).observe(seconds)
            if exchange.cut:
                self._cuts.inc()
            if exchange.stop != "none":
                self._stops.labels(exchange.stop).inc()

    def record_holdout(self, outcome: Outcome, baseline_tokens: float) -> None:
        self._holdouts.labels("differs" if outcome.changed else "same").inc()
        self._holdout_tokens.labels("baseline").inc(baseline_tokens)
        self._holdout_tokens.labels("strategy").inc(outcome.tokens)

    def note_decision(self, chooser: str, fallback: str | None) -> None:
        """Count a fall-back, and warn when most requests bypass the strategy."""
        if fallback:
            self.fallbacks.labels(fallback).inc()
        reason = fallback or chooser
        self._bypasses[reason if reason in _BYPASSES else None] += 1
        total = self._bypasses.total()
        if total < self._window:
            return
        bypassed = total - self._bypasses.pop(None, 0)
        if bypassed > total / 2 and time.monotonic() - self._warned_at > _SECONDS_BETWEEN_WARNINGS:
            self._warned_at = time.monotonic()
            reasons = "; ".join(
                f"{count} because {_BYPASSES[str(reason)]} ({reason})"
                for reason, count in self._bypasses.most_common()
            )
            log.warning("%d of the last %d requests fell back: %s", bypassed, total, reasons)
        self._bypasses.clear()
        self._window = min(2 * self._window, _LONGEST_WINDOW)

    def show_learning(self, status: LearnStatus, watch_share: float) -> None:
        values = {
            "stage": (
                "0 while it only watches, 1 once it stops traces",
                status.stage == "stopping",
            ),
            "bound": ("The upper bound on the share of answers that change", status.bound),
            "max_changed": ("The goal for that share", status.max_changed),
            "evidence": ("The watched requests that the bound rests on", status.evidence),
            "restarts": ("How often the evidence has been discarded", status.restarts),
            "watch_share": ("The share of requests that is being watched", watch_share),
        }
        for name, (description, value) in values.items():
            if name not in self._learning:
                self._learning[name] = self._gauge(f"learn_{name}", description)
            self._learning[name].set(value)

    def text(self) -> bytes:
        return generate_latest(self._registry)

    def _gauge(self, name: str, description: str, *labels: str) -> Gauge:
        return Gauge(f"thinkworth_{name}", description, labels, registry=self._registry)

    def _counter(self, name: str, description: str, *labels: str) -> Counter:
        return Counter(f"thinkworth_{name}", description, labels, registry=self._registry)


@functools.cache
def _series(metric: Counter | Histogram, *labels: object) -> Any:
    """``labels`` takes a lock and converts its arguments on every call."""
    return metric.labels(*labels)
