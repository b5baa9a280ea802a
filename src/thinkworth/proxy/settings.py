"""The settings that hold for as long as the proxy runs."""

from typing import NamedTuple

import aiohttp

_PATIENCE_WITH_A_WHOLE_REPLY = 6


class ServerSettings(NamedTuple):
    host: str = "127.0.0.1"
    port: int = 8100
    max_body_mb: float = 16
    timeout: float = 600
    probe_timeout: float = 10
    watch_concurrency: int = 2
    log_prompts: bool = False

    def silence(self, *, streams: bool) -> aiohttp.ClientTimeout:
        """Return how long an upstream may send nothing, which it does all through a whole reply."""
        seconds = self.timeout * (1 if streams else _PATIENCE_WITH_A_WHOLE_REPLY)
        return aiohttp.ClientTimeout(total=None, sock_connect=10, sock_read=seconds)
