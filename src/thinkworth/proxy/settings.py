"""The settings that hold for as long as the proxy runs."""

from typing import NamedTuple


class ServerSettings(NamedTuple):
    host: str = "127.0.0.1"
    port: int = 8100
    max_body_mb: float = 16
    timeout: float = 600
    probe_timeout: float = 10
    watch_concurrency: int = 2
    log_prompts: bool = False
