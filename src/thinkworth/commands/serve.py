"""``thinkworth serve``."""

import ipaddress
import logging
import os
from pathlib import Path
from typing import Annotated

from aiohttp import web
from msgspec import Meta

from thinkworth.backends.http.client import Client
from thinkworth.backends.protocol import Model
from thinkworth.commands.arguments import NameOrObject, Share
from thinkworth.commands.command import Group, command
from thinkworth.proxy.app import Proxy
from thinkworth.proxy.served import Served
from thinkworth.records import ThinkworthError, option
from thinkworth.strategies.guard import Guard
from thinkworth.strategies.named import load_strategy, load_switcher
from thinkworth.strategies.parse import parse_strategy
from thinkworth.thinking.mode_file import read_modes
from thinkworth.thinking.modes import mode_names

log = logging.getLogger(__name__)

KEY_VARIABLE = "THINKWORTH_PROXY_KEY"
DRAIN_SECONDS = 3600

UPSTREAM, STRATEGY, LISTENING = Group("Upstream"), Group("Strategy"), Group("Listening")


@command()
def serve(
    *,
    model: Annotated[str, UPSTREAM],
    base_url: Annotated[str, UPSTREAM],
    family: Annotated[str | None, UPSTREAM] = None,
    tokenizer: Annotated[str | None, UPSTREAM] = None,
    strategy: Annotated[NameOrObject, STRATEGY] = None,
    switcher: Annotated[Path | None, STRATEGY] = None,
    threshold: Annotated[float | None, STRATEGY] = None,
    holdout: Annotated[Share, STRATEGY] = 0,
    modes: Annotated[Path | None, STRATEGY] = None,
    probe_gap: Annotated[Annotated[int, Meta(ge=0)] | None, STRATEGY] = None,
    max_probes: Annotated[Annotated[int, Meta(ge=0)] | None, STRATEGY] = None,
    host: Annotated[str, LISTENING] = "127.0.0.1",
    port: Annotated[int, Meta(ge=0, le=65535), LISTENING] = 8100,
    max_body_mb: Annotated[float, Meta(gt=0), LISTENING] = 16,
    log_prompts: Annotated[bool, LISTENING] = False,
) -> None:
    """Serve an OpenAI-compatible proxy that spends fewer tokens on maths problems.

    If THINKWORTH_PROXY_KEY is set, clients must send it. The upstream's key is read from
    THINKWORTH_API_KEY or OPENAI_API_KEY.

    Args:
        model: The name that the upstream server knows.
        base_url: The upstream server, ending in /v1.
        strategy: A folder from tune or train, or any strategy that `replay` takes. Requests that
            are unlike its problems go to the baseline.
        switcher: A trained switcher, to pick the mode for every request.
        holdout: The share of requests that run to the end, to be compared with the strategy.
        modes: A TOML file that defines the strategy's mode.
        probe_gap: As for `run`; a folder from tune has its own.
        max_probes: The same.
        threshold: Use this in place of the switcher's own threshold.
        host: The address to listen on; loopback by default.
        port: 8100 by default.
        family: How to switch modes, where the chat template does not tell.
        tokenizer: A folder or Hugging Face id with the chat template and the tokenizer.
        max_body_mb: Refuse larger requests; 16 by default.
        log_prompts: Log each last user turn, with its mode and score.
    """
    spacing = {name: n for name, n in (("gap", probe_gap), ("most", max_probes)) if n is not None}
    served = _served(model, strategy, switcher, threshold, holdout, modes, spacing)
    key = os.environ.get(KEY_VARIABLE) or None
    if not key and not _is_loopback(host):
        log.warning(
            "listening on %s with no key: anyone there can use it. Set %s", host, KEY_VARIABLE
        )
    proxy = Proxy(served, Client(base_url, Model(model, family, tokenizer), None), key, log_prompts)
    web.run_app(
        proxy.application(int(max_body_mb * 2**20)),
        host=host,
        port=port,
        backlog=1024,
        access_log=None,
        handler_cancellation=True,
        shutdown_timeout=DRAIN_SECONDS,
        print=lambda said: log.info("%s", said.partition("\n")[0].strip("= ")),
    )


def _served(
    model: str,
    strategy: str | None,
    switcher: Path | None,
    threshold: float | None,
    holdout: float,
    modes: Path | None,
    spacing: dict[str, int],
) -> Served:

    if (strategy is None) == (switcher is None):
        raise ThinkworthError(f"pass either {option('strategy')} or {option('switcher')}")
    if switcher is None and threshold is not None:
        raise ThinkworthError(f"{option('threshold')} needs {option('switcher')}")
    if holdout and switcher:
        raise ThinkworthError(f"{option('holdout')} needs {option('strategy')}")
    named = (
        load_switcher(str(switcher), switcher, threshold)
        if switcher
        else load_strategy(strategy or "")
    )
    named.warn_if_foreign(model)
    record, defined = named.record, read_modes(modes) if modes else {}
    baseline = parse_strategy(record.against if record else "long")
    mode_names([*named.strategy.needs, *baseline.needs], defined)
    return Served(
        strategy=named.strategy,
        baseline=baseline,
        guard=None if switcher else record.guard if record else Guard(),
        spacing=named.spacing(spacing),
        defined=defined,
        holdout=holdout,
        expected_saving=record.figures.get("saved") if record else None,
    )


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
