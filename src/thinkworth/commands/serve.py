"""``thinkworth serve``."""

import logging
import os
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta, Struct
from msgspec.structs import asdict, replace

from thinkworth.backends.http.client import Client
from thinkworth.backends.protocol import Model
from thinkworth.commands.arguments import Count, NameOrObject, ScorerOption, Share
from thinkworth.commands.command import Alias, Group, command
from thinkworth.errors import ThinkworthError, option
from thinkworth.measurement import Measurement
from thinkworth.proxy.app import run_proxy
from thinkworth.proxy.deployment import Deployment
from thinkworth.proxy.settings import ServerSettings
from thinkworth.scorers.load import recorded_scorer
from thinkworth.scorers.maths import MATHS
from thinkworth.strategies.load import load_strategy
from thinkworth.thinking.families import family_named
from thinkworth.thinking.mode_file import read_modes, read_toml
from thinkworth.thinking.modes import mode_names
from thinkworth.thinking.stop_points import Spacing

log = logging.getLogger(__name__)

VARIABLE_PREFIX = "THINKWORTH_SERVE_"
STRATEGY, LEARNING, LISTENING = Group("Strategy"), Group("Learning"), Group("Listening")

NonNegative = Annotated[int, Meta(ge=0)]
Seconds = Annotated[float, Meta(ge=0.01)]


class ServeOptions(Struct, frozen=True, kw_only=True):
    """An option that is left at its default here is looked for in the environment and the file.

    Args:
        model: The name that the upstream server knows.
        base_url: The upstream server, ending in /v1. Repeat it for several.
        family: How to switch modes, where the chat template does not tell.
        tokenizer: A folder or Hugging Face id with the chat template and the tokenizer.
        same_weights: Accept a model under another name or path as a copy of the same one.
        timeout: The seconds of silence after which a stream is given up; 600 by default.
        learn: Tune on the traffic, and keep what is learned in this folder.
        max_changed: The share of answers that learning may change; 0.02 by default.
        confidence: The probability with which that must hold; 0.9 by default.
        holdout: The share of requests that run to their end, to be compared with the strategy.
            When learning, this is the lowest share, and 0.03 by default.
        watch_concurrency: How many of those requests are probed at a time; 2 by default.
        strategy: A folder from tune or train, or any strategy that `replay` takes. When learning,
            it is a tuned folder to start from.
        threshold: Use this in place of a switcher's own threshold.
        modes: A TOML file that defines the strategy's mode.
        probe_gap: The fewest characters between probes. A tuned folder has its own.
        max_probes: The most probes in one trace. A tuned folder has its own.
        probe_timeout: The seconds after which a probe is given up; 10 by default. A reply waits
            for one for at most a tenth of that.
        host: The address to listen on; 127.0.0.1 by default.
        port: 8100 by default.
        max_body_mb: Refuse larger requests; 16 by default.
        log_prompts: Log each last user turn, with the way that it went.
        config: A TOML file of these options, such as max_changed = 0.01.
    """

    model: str | None = None
    base_url: tuple[str, ...] = ()
    family: str | None = None
    tokenizer: str | None = None
    same_weights: bool = False
    timeout: Seconds | None = None
    learn: Annotated[Path | None, LEARNING] = None
    max_changed: Annotated[Annotated[float, Meta(gt=0, le=0.5)] | None, LEARNING] = None
    confidence: Annotated[Annotated[float, Meta(ge=0.5, le=0.9999)] | None, LEARNING] = None
    holdout: Annotated[Share | None, LEARNING] = None
    watch_concurrency: Annotated[Count | None, LEARNING] = None
    strategy: Annotated[NameOrObject, Alias("switcher"), STRATEGY] = None
    threshold: Annotated[float | None, STRATEGY] = None
    scorer: Annotated[ScorerOption, STRATEGY] = None
    modes: Annotated[Path | None, STRATEGY] = None
    probe_gap: Annotated[NonNegative | None, STRATEGY] = None
    max_probes: Annotated[NonNegative | None, STRATEGY] = None
    probe_timeout: Annotated[Seconds | None, STRATEGY] = None
    host: Annotated[str | None, LISTENING] = None
    port: Annotated[Annotated[int, Meta(ge=0, le=65535)] | None, LISTENING] = None
    max_body_mb: Annotated[Annotated[float, Meta(gt=0)] | None, LISTENING] = None
    log_prompts: Annotated[bool, LISTENING] = False
    config: Annotated[Path | None, LISTENING] = None


@command()
def serve(*, given: Annotated[ServeOptions, Group("Upstream")]) -> None:
    """Serve an OpenAI-compatible proxy that spends fewer tokens on the same replies.

    Any option can also be set in the environment, as THINKWORTH_SERVE_PORT is for --port. If
    THINKWORTH_PROXY_KEY is set, clients must send it. The upstream's key is THINKWORTH_API_KEY.
    """
    options = _completed(given)
    if not (options.model and options.base_url):
        raise ThinkworthError(f"pass {option('model')} and {option('base_url')}")
    if options.family:
        family_named(options.family)
    chosen = {name: getattr(options, name) for name in ServerSettings._fields}
    settings = ServerSettings(**{name: one for name, one in chosen.items() if one is not None})
    model = Model(options.model, options.family, options.tokenizer)
    clients = [Client(url, model, settings.timeout) for url in options.base_url]
    run_proxy(lambda: _deployment(_completed(given)), clients, settings)


def _completed(options: ServeOptions) -> ServeOptions:
    """Fill in the options that were not given, from the environment and then from the file."""
    variables: dict[str, Any] = {
        name.removeprefix(VARIABLE_PREFIX).lower(): value
        for name, value in os.environ.items()
        if name.startswith(VARIABLE_PREFIX) and value
    }
    if "base_url" in variables:
        variables["base_url"] = variables["base_url"].replace(",", " ").split()
    options = _filled(options, variables, f"a variable {VARIABLE_PREFIX}...")
    if options.config is None:
        return options
    table = {name.replace("-", "_"): value for name, value in read_toml(options.config).items()}
    return _filled(options, table, str(options.config))


def _filled(options: ServeOptions, values: dict[str, Any], source: str) -> ServeOptions:
    try:
        values = serve.bind((), values)
    except ThinkworthError as error:
        raise ThinkworthError(f"in {source}: {error}") from None
    defaults = asdict(ServeOptions())
    unset = [name for name in values if getattr(options, name) is defaults[name]]
    return replace(options, **{name: values[name] for name in unset})


def _deployment(options: ServeOptions) -> Deployment:
    if options.strategy is None and options.learn is None:
        raise ThinkworthError(f"pass {option('learn', 'FOLDER')}, or {option('strategy')}")
    loaded = load_strategy(options.strategy or "loop", options.threshold)
    if options.learn:
        if options.strategy and not loaded.record:
            raise ThinkworthError(f"{option('learn')} can start only from a folder from tune")
        if options.holdout == 0:
            raise ThinkworthError(f"{option('learn')} needs a {option('holdout')} above 0")
    elif options.max_changed or options.confidence:
        names = f"{option('max_changed')} and {option('confidence')}"
        raise ThinkworthError(f"{names} need {option('learn')}")

    model = str(options.model)
    measured = loaded.record.measured if loaded.record else Measurement(model)
    if not loaded.record:
        for notice in loaded.notices_for(model):
            log.warning("%s", notice)
    scorer = recorded_scorer(measured.scorer or MATHS.name, options.scorer, loaded.name)
    flags = {"gap": options.probe_gap, "max_probes": options.max_probes}
    spacing = replace(
        measured.spacing or Spacing(), **{name: n for name, n in flags.items() if n is not None}
    )
    asked = Measurement(model, scorer=scorer.name, cue=scorer.probe_cue, spacing=spacing)
    deployment = Deployment(
        loaded=loaded,
        measured=measured.apply_to(asked, loaded.name, same_weights=options.same_weights),
        scorer=scorer,
        defined=read_modes(options.modes) if options.modes else {},
        holdout=options.holdout,
        learn=options.learn,
        max_changed=options.max_changed,
        confidence=options.confidence,
        same_weights=options.same_weights,
    )
    mode_names(deployment.mode_names, deployment.defined)
    return deployment
