"""What the proxy serves, and how that is set up on one upstream. SIGHUP replaces both."""

import asyncio
import logging
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from thinkworth.backends.http.client import Client
from thinkworth.backends.http.dialects import Fields
from thinkworth.backends.http.endpoint import CHAT
from thinkworth.backends.http.failures import KeyRefusedError
from thinkworth.backends.prober import Prober
from thinkworth.backends.protocol import Request, SampleError, ServerCapabilities, TransientError
from thinkworth.errors import ThinkworthError
from thinkworth.measurement import Measurement
from thinkworth.proxy.errors import CONNECTION_FAULTS
from thinkworth.proxy.learning import Tally
from thinkworth.records import Mode
from thinkworth.scorers.protocol import Scorer
from thinkworth.strategies.builtin.early_exit import THRESHOLDS, EarlyExit
from thinkworth.strategies.live_context import check_server
from thinkworth.strategies.load import LoadedStrategy
from thinkworth.strategies.protocol import Strategy
from thinkworth.thinking.modes import ModeSettings, Overrides, Switch, is_built_in, resolve_mode
from thinkworth.thinking.steering import ANY_QUESTION
from thinkworth.thinking.stop_points import Spacing

log = logging.getLogger(__name__)

RUN_TO_END = EarlyExit(loop=True)
"""This lets a request run to its end, unless it loops."""
_EARLY_EXITS = [EarlyExit(confidence=threshold, loop=True) for threshold in THRESHOLDS]
LADDER: dict[str, Strategy] = {str(strategy): strategy for strategy in _EARLY_EXITS}
"""The candidates of ``--learn``, from the most cautious to the boldest."""

_CHECK_SECONDS = 20
_WEIGHT_OF_TUNING = 10_000
"""A tuned saving counts for as much as this many watched tokens."""


@dataclass(frozen=True, eq=False)
class Deployment:
    loaded: LoadedStrategy
    """Under ``--learn`` this is the tuned folder to start from, or else ``loop``."""
    measured: Measurement
    """The model, cue and spacing, with all else that a tuned folder has recorded."""
    scorer: Scorer
    defined: dict[str, Overrides]
    holdout: float | None
    learn: Path | None
    max_changed: float | None
    confidence: float | None
    same_weights: bool

    @property
    def mode_names(self) -> list[str]:
        """The modes that the strategy and its baseline draw on."""
        strategies = (self.loaded.served, self.loaded.baseline)
        names = [name for one in strategies for name in (*one.requires.samples, one.single_mode)]
        return [name for name in dict.fromkeys(names) if name]

    @property
    def ends_loops(self) -> bool:
        """Every tuned folder ends a trace that loops. Learning has ``loop`` in its strategies."""
        stops = self.loaded.served.requires.stops
        return bool(self.loaded.record or (stops and stops.loop))

    def first_tally(self) -> Tally:
        """Return what is known of the strategy before any request has been watched."""
        if not (tuned := self.loaded.record):
            return Tally(str(self.loaded.served))
        name = f"{self.loaded.served} (tuned)"
        tokens = (1 - tuned.figures["saved"]) * _WEIGHT_OF_TUNING
        return Tally(name, tokens=tokens, baseline_tokens=_WEIGHT_OF_TUNING)


class Setup(NamedTuple):
    """A deployment on one upstream, given what that server can do."""

    deployment: Deployment
    client: Client
    prober: Prober
    modes: dict[str, ModeSettings]
    chat_modes: set[str]
    """The modes in which a request can be passed through."""
    sends_sampling: bool
    """Whether to sample as a run does, wherever the client does not say how."""
    ends_loops: bool
    """The deployment ends traces that loop, and this upstream can do that."""
    budget_fields: Fields
    """These give the server's own budget to a request that the strategy cannot solve."""
    refusal: str | None
    """Why the strategy must not be used on this upstream, if that is so."""


async def set_up(deployment: Deployment, client: Client, credentials: dict[str, str]) -> Setup:
    capabilities = await client.open(credentials)
    prober = Prober(capabilities, deployment.measured.spacing or Spacing(), deployment.scorer)
    modes = {mode.value: capabilities.modes[mode] for mode in Mode if mode in capabilities.modes}
    strategy = _EARLY_EXITS[0] if deployment.learn else deployment.loaded.served
    request = Request(messages=ANY_QUESTION, mode=modes[Mode.LONG], headers=credentials)
    budget_fields, refusal = {}, None
    ends_loops = deployment.ends_loops and capabilities.continues and capabilities.family.thinks
    try:
        modes = _measured_modes(deployment, capabilities, list(modes))
        async with asyncio.timeout(_CHECK_SECONDS):
            if deployment.learn and not deployment.loaded.record:
                await _check_thinks_unasked(client, credentials)
                modes[Mode.LONG] = _at_default_effort(modes[Mode.LONG])
            await check_server(strategy, prober, client, request)
            if ends_loops and not strategy.requires.stops:
                ends_loops = await _can_end_loops(prober, client, request)
            budget_fields = await _working_budget(deployment.loaded.served, client, request)
    except KeyRefusedError:
        raise
    except (ThinkworthError, SampleError) as error:
        refusal = str(error)
    except (TransientError, *CONNECTION_FAULTS) as error:
        # That is no reason to refuse, since a probe that fails never stops a trace.
        log.warning("the upstream's probes could not be checked (%s)", type(error).__name__)
    default_prompts = {deployment.scorer.prompt, *(m.prompt for m in capabilities.modes.values())}
    routes, chat_modes = client.routes(credentials), set()
    for name, mode in modes.items():
        if mode.prompt in default_prompts:  # Only a client may ask for an answer in some format.
            modes[name] = replace(mode, prompt="{problem}")
        is_only_a_switch = is_built_in(name) and not mode.budget
        if is_only_a_switch and not (await client.endpoint.opening(routes, mode)).suffix:
            chat_modes.add(name)
    requires = deployment.loaded.served.requires
    has_own_sampling = deployment.measured.modes or not all(map(is_built_in, deployment.mode_names))
    samples_as_a_run = not deployment.learn and (requires.stops or requires.answers)
    sends_sampling = bool(has_own_sampling or samples_as_a_run)
    return Setup(
        deployment,
        client,
        prober,
        modes,
        chat_modes,
        sends_sampling,
        ends_loops,
        budget_fields,
        refusal,
    )


def _measured_modes(
    deployment: Deployment, capabilities: ServerCapabilities, plain: list[str]
) -> dict[str, ModeSettings]:
    """Return each mode as it was tuned, or refuse if the server or a modes file contradicts it."""
    settings, defined = deployment.measured, deployment.defined
    modes = {
        name: resolve_mode(name, capabilities.modes, Overrides(), defined)
        for name in [*plain, *deployment.mode_names]
    }
    modes = settings.apply_to(
        Measurement(settings.model, capabilities.checkpoint, modes=modes),
        deployment.loaded.name,
        defined=defined,
        # Learning goes on under other weights, from the start.
        same_weights=deployment.same_weights or bool(deployment.learn),
    ).modes
    return {name: mode.with_fields(settings.extra_body or {}) for name, mode in modes.items()}


async def _check_thinks_unasked(client: Client, credentials: dict[str, str]) -> None:
    """Learning asks in long mode, which must be no change for a request that sets no mode."""
    if await client.endpoint.is_short_by_default(client.routes(credentials)):
        raise ThinkworthError(
            "this model thinks only when a request asks it to, so learning would raise the bill by "
            "making every request think. If you want that, start from a tuned folder, or turn "
            "thinking on with vLLM's --default-chat-template-kwargs"
        )


def _at_default_effort(long: ModeSettings) -> ModeSettings:
    """Long mode is a model's highest effort, which may be more than the server's default."""
    kwargs = {name: one for name, one in long.switch.kwargs.items() if one != long.switch.effort}
    return replace(long, switch=Switch(kwargs, hint=long.switch.hint))


async def _can_end_loops(prober: Prober, client: Client, request: Request) -> bool:
    try:
        await check_server(RUN_TO_END, prober, client, request)
    except (ThinkworthError, SampleError):
        return False
    return True


async def _working_budget(strategy: Strategy, client: Client, request: Request) -> Fields:
    """Try the server's own budget once, since vLLM refuses it without a reasoning parser."""
    stops, budget_fields = strategy.requires.stops, client.endpoint.dialect.budget
    if not (stops and stops.budget and budget_fields):
        return {}
    fields = budget_fields(stops.budget)
    body = {"model": client.model.name, "messages": request.messages, "max_tokens": 1} | fields
    async with client.session.post(client.url + CHAT, json=body, headers=request.headers) as reply:
        return fields if reply.ok else {}
